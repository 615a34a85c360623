"""A measure: one column of values, and all that says how its cells become numbers within bounds."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, NamedTuple

from ledger.model.scenario import Bounds

# The most that the ends of a short scale are apart.
SHORT_SCALE = 10


class Band(NamedTuple):
    """The bounds for people with one label. With no label, they are for everyone else."""

    label: str | None
    bounds: Bounds


@dataclass(frozen=True, kw_only=True)
class Measure:
    """With `bands`, each person is held to the bounds of their label in `band_column`, and `bounds` span them all."""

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
    # What each of a scale's numbers counts as. Codes and the stand-in are numbers of the scale; the bounds are scores.
    score: dict[int, Decimal] | None = None
    title: str | None = None
    themes: tuple[str, ...] = ()
    # The user's word that numbers beyond the bounds are real values, and not codes. It changes no answer.
    clamp: bool = False
    band_column: str | None = None
    bands: tuple[Band, ...] = ()

    @property
    def called(self) -> str | None:
        return self.name or self.column

    def scored(self, number: Decimal) -> Decimal:
        """What a code's number, or the stand-in, counts as."""
        return self.score[int(number)] if self.score else number

    @property
    def allows_missing(self) -> bool:
        return self.ignore_missing or self.fill_missing is not None

    @property
    def has_short_scale(self) -> bool:
        """True for bounds like a questionnaire's: whole numbers at most 10 apart, with no unit."""
        lower, upper = self.bounds.lower, self.bounds.upper
        return not self.unit and lower == int(lower) and upper == int(upper) and self.bounds.range <= SHORT_SCALE

    @property
    def every_bounds(self) -> list[Bounds]:
        """A scan adds up the values within each of these, so that it need not know whose they are."""
        return [band.bounds for band in self.bands] or [self.bounds]
