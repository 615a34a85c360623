"""The answers that an entry holds: a figure for each column, and within each column a figure for each group."""

import functools
from collections import Counter
from dataclasses import dataclass, replace
from decimal import Decimal

from ledger.model import weights
from ledger.model.groups import BLANK
from ledger.model.planned_interval import PlannedInterval
from ledger.model.weights import Hidden


@dataclass(frozen=True, kw_only=True)
class Figure:
    """One noisy mean, with its bounds and its accuracy. A dry run has no mean, and a record may lack any field."""

    lower: Decimal | None = None
    upper: Decimal | None = None
    sensitivity: Decimal | None = None
    noise_scale: float | None = None
    group_size: int | None = None
    mean: float | None = None
    mean_error: float | None = None
    interval_95: tuple[float, float] | None = None
    # These two are set if blanks are ignored or a label is private. They are the noisy count of people who have a
    # value, and the noisy sum of their values, each measured from the middle of the bounds as a share of the range.
    present: float | None = None
    centred_sum: float | None = None

    # These follow from public numbers. They are worked out when an entry is read, and are not stored.
    too_noisy: bool | None = None
    planned_half_width: float | None = None


@dataclass(frozen=True, kw_only=True)
class Group(Figure):
    """The answer for one group of people in one column. Its bounds are stored only if bounds differ by group."""

    group: str
    # The group's label in each label column. The pool of small groups has no public labels.
    labels: dict[str, str] | None = None
    # A group with a private label has no `group_size`. This is the size of the public group that it is part of.
    public_size: int | None = None

    @property
    def heading(self) -> str:
        """The group's name in a table, which is "(blank)" if its label is blank."""
        return self.group or BLANK


@dataclass(frozen=True, kw_only=True)
class PooledMeasure:
    """One of the measures whose answers a drawn theme pools. It has no figure of its own."""

    name: str
    column: str
    title: str | None = None
    codes: dict[str, Decimal | None] | None = None
    score: dict[str, Decimal] | None = None


@dataclass(frozen=True, kw_only=True)
class Column(Figure):
    """The answer for one measure or drawn theme: the figure for everyone, and in `groups` one for each group.

    If bounds differ by group, the column has the outermost bounds of its groups, and the widest range as sensitivity.
    """

    column: str | None = None
    # The measure's name. It is stored only if it differs from the name of the source's column.
    name: str | None = None
    title: str | None = None
    themes: tuple[str, ...] | None = None
    unit: str | None = None
    ignore_missing: bool | None = None
    fill_missing: Decimal | None = None
    codes: dict[str, Decimal | None] | None = None
    score: dict[str, Decimal] | None = None
    # The public label column that decides each group's bounds, if they differ by group.
    bounds_by: str | None = None
    groups: tuple[Group, ...] | None = None
    # Set for a theme that --themes-only drew in place of these measures. Its `column` is then None, its `name` is the
    # theme's, and its `present` and `centred_sum` are averages over the measures.
    measures: tuple[PooledMeasure, ...] | None = None

    @property
    def heading(self) -> str:
        """The column's name in a table: its title, or else its measure's name, or else its source column."""
        return self.title or self.name or self.column or ""

    @property
    def questions(self) -> int:
        """How many measures' answers its figures pool: 1, unless it is a drawn theme."""
        return len(self.measures) if self.measures else 1

    @property
    def measure_columns(self) -> tuple["Column", ...]:
        """A column that describes each of its measures: itself, or for a drawn theme, a column with no figures."""
        if not self.measures:
            return (self,)
        scale = {name: getattr(self, name) for name in ("lower", "upper", "unit", "ignore_missing", "fill_missing")}
        return tuple(Column(**vars(measure), **scale) for measure in self.measures)

    def completed(self, dimensions: int, epsilon: Decimal | None, private_labels: int) -> "Column":
        """Return a copy of this stored column, with the fields that are not stored filled in.

        The column gets its default name. It and its groups get `planned_half_width` (the 95% interval to expect from
        public numbers) and `too_noisy`. Groups also get the column's bounds and noise scale, unless they have their
        own. A column that lacks the numbers to plan with, as a record may, is never too noisy.

        `dimensions` is the number of sums in each group's draw of noise, over all the entry's columns. `private_labels`
        is the number of private labels, or 0 if there are none.
        """
        name = self.name or self.column
        if not (epsilon and self.sensitivity and self.group_size):
            return replace(self, name=name, too_noisy=False)
        shared = {field: getattr(self, field) for field in ("lower", "upper", "sensitivity", "noise_scale")}
        groups = [group if self.bounds_by else replace(group, **shared) for group in self.groups or ()]
        hidden = weights.why_hidden(self.ignore_missing, has_private_label=bool(private_labels))
        for index, group in enumerate(groups):
            size = group.group_size or group.public_size or 1
            plan = _planned_interval(((group.lower, group.upper),), size, dimensions, epsilon, hidden)
            half_width = plan.for_one_of(private_labels).half_width if private_labels else plan.half_width
            groups[index] = replace(group, planned_half_width=half_width, too_noisy=plan.too_noisy)
        group_bounds = tuple((group.lower, group.upper) for group in groups) or ((self.lower, self.upper),)
        # Everyone's count is known, even with private labels, unless blanks are ignored.
        hidden = hidden if self.ignore_missing else None
        plan = _planned_interval(group_bounds, self.group_size, dimensions, epsilon, hidden)
        return replace(
            self, name=name, groups=tuple(groups) or None, planned_half_width=plan.half_width, too_noisy=plan.too_noisy
        )


@functools.lru_cache(maxsize=1024)
def _planned_interval(
    bounds: tuple[tuple[Decimal | None, Decimal | None], ...],
    size: int,
    dimensions: int,
    epsilon: Decimal,
    hidden: Hidden,
) -> PlannedInterval:
    """Return the interval to expect of a mean over `size` people, who are in one or more groups.

    `bounds` has a (lower, upper) pair for each group. Each group adds one draw of noise, which covers `dimensions`
    sums. `hidden` says why the count of people is noisy, or is None if the count is exact.
    """
    draws = Counter((dimensions, weights.of_sums(*pair, epsilon, hidden)) for pair in bounds)
    lower = min(low or Decimal(0) for low, _ in bounds)
    upper = max(high or Decimal(0) for _, high in bounds)
    return PlannedInterval.of(draws, lower, upper, size)
