"""What an entry holds of its answers: a figure for each column, and within it for each group."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from ledger.model import estimates, laplace
from ledger.model.estimates import Part
from ledger.values import figures

EVERYONE = "(all)"
POOL = "(other)"
BLANK = "(blank)"
TOO_NOISY = "too noisy to publish"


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
    # With blanks ignored: the noisy count of those who have a value, and the noisy sum that goes with it.
    present: float | None = None
    centred_sum: float | None = None

    # These follow from public numbers. They are worked out when an entry is read, and are not stored.
    too_noisy: bool | None = None
    planned_half_width: float | None = None

    @property
    def rounded_count(self) -> int | None:
        """`present`, as a number that the group can have."""
        return None if self.present is None else max(0, min(round(self.present), self.group_size or 0))

    @property
    def error_to_round_by(self) -> float | None:
        """In a grid, a group's figures have the same digits, although with blanks ignored their errors differ."""
        return self.planned_half_width / 2 if self.planned_half_width and self.present is not None else self.mean_error

    def as_part(self, dimensions: int, epsilon: Decimal) -> Part:
        lower, upper, size = float(self.lower or 0), float(self.upper or 0), self.group_size or 1
        return Part(dimensions, float(epsilon), lower, upper, size, self.mean, self.present, self.centred_sum)


@dataclass(frozen=True, kw_only=True)
class Group(Figure):
    """The answer for one public group. A pool has no labels. Its bounds are stored only if they go by group."""

    group: str
    labels: dict[str, str] | None = None

    @property
    def name(self) -> str:
        return self.group or BLANK


@dataclass(frozen=True, kw_only=True)
class Column(Figure):
    """The answer for everyone. With `bounds_by`, it has the outermost bounds and the widest range of its groups."""

    column: str | None = None
    title: str | None = None
    unit: str | None = None
    ignore_missing: bool | None = None
    fill_missing: Decimal | None = None
    codes: dict[str, Decimal | None] | None = None
    bounds_by: str | None = None
    groups: tuple[Group, ...] | None = None

    @property
    def name(self) -> str:
        return self.title or self.column or ""

    @property
    def qualifiers(self) -> list[str]:
        """What anyone who reads the mean must know of its blanks."""
        if self.fill_missing is not None:
            return [f"with {figures.in_full(self.fill_missing)} for a missing value"]
        return ["among those who have a value"] if self.ignore_missing else []

    def shown(self, figure: Figure) -> str:
        """Its mean or a group's, with the digits that the noise supports."""
        return (
            "" if figure.mean is None else figures.with_unit(figures.noisy(figure.mean, figure.mean_error), self.unit)
        )

    def marked(self, figure: Figure) -> str:
        """For a list or a page, where the figure stands alone."""
        return with_mark(self.shown(figure), figure.too_noisy)

    def completed(self, dimensions: int, epsilon: Decimal | None) -> "Column":
        """With all that is not stored."""
        if not (epsilon and self.sensitivity and self.group_size):
            return replace(self, too_noisy=False)
        shared = {name: getattr(self, name) for name in ("lower", "upper", "sensitivity", "noise_scale")}
        groups = [group if self.bounds_by else replace(group, **shared) for group in self.groups or ()]
        parts = [group.as_part(dimensions, epsilon) for group in groups] or [self.as_part(dimensions, epsilon)]
        groups = [replace(group, **_planned([part])) for group, part in zip(groups, parts, strict=False)]
        return replace(self, groups=tuple(groups) or None, **_planned(parts))


def with_mark(shown: str, too_noisy: bool | None) -> str:
    return f"{shown} ({TOO_NOISY})" if too_noisy else shown


def _planned(parts: list[Part]) -> dict[str, Any]:
    half_width = laplace.half_width(estimates.planned_draws(parts))
    return {
        "planned_half_width": half_width,
        "too_noisy": estimates.is_too_noisy(half_width, *estimates.bounds_of(parts)),
    }
