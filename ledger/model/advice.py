"""The advice that a dry run gives about a release, before its epsilon is spent. derived/advice.py works it out."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, NamedTuple

from ledger.model.entries import Json, json_value

# The ways to make a release less noisy: draw only its themes, give blanks a stand-in, drop a public or the private
# label, pool small groups, release fewer columns, or raise epsilon.
Change = Literal["themes_only", "stand_in", "without_public", "without_private", "pool_below", "column", "epsilon"]
# The detail of a change: True for themes only, how far 1% of blanks can move a mean with a stand-in, the label column
# to drop, the size to pool below, the measures to keep, or the new epsilon.
Value = bool | str | int | tuple[str, ...] | Decimal


class Width(NamedTuple):
    """The noise to expect in one figure: half the width of its 95% interval, and its expected error."""

    planned_half_width: float
    mean_error: float
    too_noisy: bool


class Scale(NamedTuple):
    """The bounds and the unit of a measure or a theme."""

    lower: Decimal
    upper: Decimal
    unit: str | None


@dataclass(frozen=True)
class Alike:
    """A set of measures, or of themes, that all have the same planned intervals."""

    names: tuple[str, ...]
    is_theme: bool
    scale: Scale
    # One width for each public group, in the order of `Advice.groups`.
    groups: tuple[Width, ...]
    everyone: Width


@dataclass(frozen=True)
class Prospect:
    """A forecast of how noisy a release would be."""

    # How many figures its table would have, including those for themes and for everyone.
    figures: int
    # How many of those figures would be too noisy to show.
    too_noisy: int
    # The median interval over the groups, for a single measure and for a theme.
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
    """One suggested change to a release, and the forecast for the release with that change."""

    change: Change
    value: Value
    prospect: Prospect


@dataclass(frozen=True)
class EveryoneAlone:
    """A separate release with no groups, which would give everyone's figure a narrower interval for less epsilon."""

    epsilon: Decimal
    # The kind of figure that the two intervals are for.
    scale: Scale
    is_theme: bool
    # Everyone's interval in the release as it was asked for, and in the separate one.
    by_groups: Width
    alone: Width

    def to_json(self) -> Json:
        return {
            "epsilon": json_value(self.epsilon),
            "scale": {name: json_value(value) for name, value in self.scale._asdict().items()},
            "is_theme": self.is_theme,
            "half_width_by_groups": self.by_groups.planned_half_width,
            "half_width_alone": self.alone.planned_half_width,
        }


@dataclass(frozen=True)
class Advice:
    """A dry run's forecast for a release, with the changes that would make it less noisy."""

    prospect: Prospect
    # The commonest scale among measures, and among themes. The median intervals in `prospect` are for these scales.
    question_scale: Scale
    theme_scale: Scale | None
    # About how many people a private label needs for its figure to be shown. None if there is no private label.
    least_label_size: int | None
    alternatives: tuple[Alternative, ...]
    everyone_alone: EveryoneAlone | None
    # Each public group's name and size.
    groups: tuple[tuple[str, int], ...]
    intervals: tuple[Alike, ...]

    def to_json(self) -> Json:
        """Return the "advice" object of a dry run's JSON."""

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
            "everyone_alone": self.everyone_alone and self.everyone_alone.to_json(),
            "intervals": list(map(intervals, self.intervals)),
        }
