"""A measure: one column of values, and all that says how its cells become numbers within bounds."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, NamedTuple

from ledger.model.scenario import Bounds

# The most that the ends of a short scale are apart.
SHORT_SCALE = 10


class Band(NamedTuple):
    """The bounds for people who have one public label. If `label` is None, they are for everyone else."""

    label: str | None
    bounds: Bounds


@dataclass(frozen=True, kw_only=True)
class Measure:
    """One column of values to release, with its bounds and the rules that turn its cells into numbers.

    If bounds differ by group, `bands` has the bounds for each label in `band_column`. Each person is then clamped to
    the bounds of their label, and `bounds` spans all the bands.
    """

    column: str | None
    # None if the measure is called by its column's name.
    name: str | None = None
    bounds: Bounds
    unit: str | None = None
    ignore_missing: bool = False
    fill_missing: Decimal | None = None
    codes: dict[str, Decimal | None] | None = None
    # True if `codes` come from the codebook. They then take the place of the request's, which are `replaced_codes`.
    has_codebook_codes: bool = False
    replaced_codes: tuple[str, ...] = ()
    code_other: Decimal | Literal["missing"] | None = None
    # Maps each answer on a scale to the value that is averaged. Codes and `fill_missing` are answers, before scoring;
    # the bounds apply after scoring.
    score: dict[int, Decimal] | None = None
    title: str | None = None
    themes: tuple[str, ...] = ()
    # True if the user says that numbers beyond the bounds are real values, and not codes. It changes no answer.
    clamp: bool = False
    band_column: str | None = None
    bands: tuple[Band, ...] = ()

    @property
    def called(self) -> str | None:
        """The measure's name, which defaults to the name of its column."""
        return self.name or self.column

    def scored(self, number: Decimal) -> Decimal:
        """Return the score of a code's number or of `fill_missing`, or the number itself if there is no score."""
        return self.score[int(number)] if self.score else number

    @property
    def allows_missing(self) -> bool:
        """True if a missing value is ignored or filled in, and so is not refused."""
        return self.ignore_missing or self.fill_missing is not None

    @property
    def has_short_scale(self) -> bool:
        """True for bounds like a questionnaire's: whole numbers at most 10 apart, with no unit."""
        lower, upper = self.bounds.lower, self.bounds.upper
        return not self.unit and lower == int(lower) and upper == int(upper) and self.bounds.range <= SHORT_SCALE

    @property
    def every_bounds(self) -> list[Bounds]:
        """The bounds of each band, or the measure's one pair of bounds if it has no bands.

        A scan adds up the values within each of these, so that it need not know which band a row is in.
        """
        return [band.bounds for band in self.bands] or [self.bounds]
