"""What a dry run says of a release before its epsilon is spent. derived/advice.py works it out."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, NamedTuple

from ledger.model.entries import Json, json_value

Change = Literal["without_public", "without_private", "pool_below", "column", "epsilon"]
# A label's column, a size, the measures to keep, or an epsilon.
Value = str | int | tuple[str, ...] | Decimal


class Width(NamedTuple):
    """The 95% interval to expect of one figure, with its expected error."""

    planned_half_width: float
    mean_error: float
    too_noisy: bool


class Scale(NamedTuple):
    lower: Decimal
    upper: Decimal
    unit: str | None


@dataclass(frozen=True)
class Alike:
    """Measures, or themes of one size, that have the same intervals: one for each public group, and everyone's."""

    names: tuple[str, ...]
    is_theme: bool
    scale: Scale
    groups: tuple[Width, ...]
    everyone: Width


@dataclass(frozen=True)
class Prospect:
    """How a release would turn out. Its figures are those of its table, with themes and everyone's.

    `question` and `theme` are the median intervals over the groups.
    """

    figures: int
    too_noisy: int
    question: Width | None
    theme: Width | None

    def to_json(self) -> Json:
        return {
            "figures": self.figures,
            "too_noisy": self.too_noisy,
            "question_half_width": self.question and self.question.planned_half_width,
            "theme_half_width": self.theme and self.theme.planned_half_width,
        }


@dataclass(frozen=True)
class Alternative:
    """The same release with one change."""

    change: Change
    value: Value
    prospect: Prospect


@dataclass(frozen=True)
class Advice:
    prospect: Prospect
    # The commonest scales, which the typical intervals are of.
    question_scale: Scale
    theme_scale: Scale | None
    least_label_size: int | None
    alternatives: tuple[Alternative, ...]
    # Each public group's name and size.
    groups: tuple[tuple[str, int], ...]
    intervals: tuple[Alike, ...]

    def to_json(self) -> Json:
        def intervals(alike: Alike) -> Json:
            groups = zip(self.groups, alike.groups, strict=True)
            by_group = [{"group": name, "public_size": size, **width._asdict()} for (name, size), width in groups]
            return {
                "names": list(alike.names),
                "is_theme": alike.is_theme,
                **alike.everyone._asdict(),
                "groups": by_group,
            }

        def scale(bounds: Scale | None) -> Json | None:
            return {name: json_value(value) for name, value in bounds._asdict().items()} if bounds else None

        return self.prospect.to_json() | {
            "question_scale": scale(self.question_scale),
            "theme_scale": scale(self.theme_scale),
            "least_label_size": self.least_label_size,
            "alternatives": [
                {"change": alternative.change, "value": json_value(alternative.value), **alternative.prospect.to_json()}
                for alternative in self.alternatives
            ],
            "intervals": list(map(intervals, self.intervals)),
        }
