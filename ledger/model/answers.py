"""What an entry holds of its answers: a figure for each column, and within it for each group."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from ledger.model import laplace
from ledger.model.laplace import Draw

EVERYONE = "(all)"
POOL = "(other)"
BLANK = "(blank)"
_LEAST_GROUPS_TO_JUDGE = 10


@dataclass(frozen=True)
class PrivateLabels:
    """A column whose labels are hidden. The list of them is public, and may end in POOL, for all others."""

    column: str
    labels: tuple[str, ...]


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
        # The noise in a private label's count matters too, unless the mean is everyone's and its count is known.
        of_a_group, of_all = 2 if private_labels else 1, 2 if private_labels and self.ignore_missing else 1
        for at, group in enumerate(groups):
            planned = _planned([group], group.group_size or group.public_size or 1, dimensions, epsilon, of_a_group)
            planned["planned_half_width"] *= private_labels or 1  # As if the labels were of equal size.
            groups[at] = replace(group, **planned)
        planned = _planned(groups or [self], self.group_size, dimensions, epsilon, of_all)
        return replace(self, name=name, groups=tuple(groups) or None, **planned)


def sums_for(ignore_missing: bool | None, *, has_private_label: bool) -> int:
    """How many numbers of each group's draw are one column's: a second one is needed where the count is hidden."""
    return 2 if ignore_missing or has_private_label else 1


def is_pooled(key: tuple[str, ...], size: int, pool_below: int | None) -> bool:
    """`key` has a group's folded labels. One that is already called POOL joins the pool, whatever its size."""
    return pool_below is not None and (size < pool_below or key == (POOL,))


def are_mostly_alone(sizes: Sequence[int]) -> bool:
    """True if so many groups have one person that a label may be that person's own private fact."""
    return len(sizes) >= _LEAST_GROUPS_TO_JUDGE and 2 * sizes.count(1) > len(sizes)


def is_too_noisy(planned_half_width: float, lower: Decimal, upper: Decimal) -> bool:
    """True if the planned draws give an interval as wide as the bounds.

    It uses public numbers alone. Hiding a figure for the noise that it drew would leave all the misses in print.
    """
    return 2 * planned_half_width >= float(upper - lower)


def _planned(parts: Sequence[Figure], size: int, dimensions: int, epsilon: Decimal, weights: int) -> dict[str, Any]:
    """For a mean at a bound over these groups, if all `size` people count. Each draw has so many equal `weights`."""
    draws = (Draw(dimensions, (float(part.sensitivity or 0) / float(epsilon) / size,) * weights) for part in parts)
    half_width = laplace.half_width(draws)
    lower, upper = min(part.lower or Decimal(0) for part in parts), max(part.upper or Decimal(0) for part in parts)
    return {"planned_half_width": half_width, "too_noisy": is_too_noisy(half_width, lower, upper)}
