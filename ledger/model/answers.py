"""What an entry holds of its answers: a figure for each column, and within it for each group."""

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
    """A mean. A dry run has no mean, and a record may lack anything."""

    lower: Decimal | None = None
    upper: Decimal | None = None
    sensitivity: Decimal | None = None
    noise_scale: float | None = None
    group_size: int | None = None
    mean: float | None = None
    mean_error: float | None = None
    interval_95: tuple[float, float] | None = None
    # With blanks ignored, or a private label: the noisy count of those who have a value, and its noisy sum.
    present: float | None = None
    centred_sum: float | None = None

    # These follow from public numbers. They are worked out when an entry is read, and are not stored.
    too_noisy: bool | None = None
    planned_half_width: float | None = None


@dataclass(frozen=True, kw_only=True)
class Group(Figure):
    """The answer for one group. A pool has no public labels. Its bounds are stored only if they go by group."""

    group: str
    labels: dict[str, str] | None = None
    # A group with a private label has no `group_size`. This is that of the public group which it is part of.
    public_size: int | None = None

    @property
    def heading(self) -> str:
        return self.group or BLANK


@dataclass(frozen=True, kw_only=True)
class Column(Figure):
    """The answer for everyone. With `bounds_by`, it has the outermost bounds and the widest range of its groups."""

    column: str | None = None
    # It is stored only if it is not the column's own.
    name: str | None = None
    title: str | None = None
    themes: tuple[str, ...] | None = None
    unit: str | None = None
    ignore_missing: bool | None = None
    fill_missing: Decimal | None = None
    codes: dict[str, Decimal | None] | None = None
    score: dict[str, Decimal] | None = None
    bounds_by: str | None = None
    groups: tuple[Group, ...] | None = None

    @property
    def heading(self) -> str:
        return self.title or self.name or self.column or ""

    @property
    def sums(self) -> int:
        return sums_for(self.ignore_missing, has_private_label=bool(self.groups and self.groups[0].public_size))

    def completed(self, dimensions: int, epsilon: Decimal | None, private_labels: int) -> "Column":
        """With all that is not stored. `private_labels` is how many there are, or 0."""
        name = self.name or self.column
        if not (epsilon and self.sensitivity and self.group_size):
            return replace(self, name=name, too_noisy=False)
        shared = {field: getattr(self, field) for field in ("lower", "upper", "sensitivity", "noise_scale")}
        groups = [group if self.bounds_by else replace(group, **shared) for group in self.groups or ()]
        hidden: Hidden = "label" if private_labels else "blanks" if self.ignore_missing else None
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


def sums_for(ignore_missing: bool | None, *, has_private_label: bool) -> int:
    """How many numbers of each group's draw are one column's: a second one is needed where the count is hidden."""
    return 2 if ignore_missing or has_private_label else 1


@functools.lru_cache(maxsize=1024)
def _planned_interval(
    bounds: tuple[tuple[Decimal | None, Decimal | None], ...],
    size: int,
    dimensions: int,
    epsilon: Decimal,
    hidden: Hidden,
) -> PlannedInterval:
    """Plan a mean over `size` people, who are in groups that have these bounds."""
    draws = Counter((dimensions, weights.of_sums(*pair, epsilon, hidden)) for pair in bounds)
    lower, upper = min(pair[0] or Decimal(0) for pair in bounds), max(pair[1] or Decimal(0) for pair in bounds)
    return PlannedInterval.of(draws, lower, upper, size)
