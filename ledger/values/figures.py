"""Formats numbers and privacy costs for people to read, and parses figures that were printed."""

import functools
import math
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from ledger import limits
from ledger.values import exact

# What stands beside a printed figure: a currency's sign or code before it, or a unit after it.
_UNIT = re.compile(r"[A-Z]{0,2}[$£¥₠-₿] ?|^[A-Z]{3} |(?<=[0-9])(?: ?%| [^\d\s]\S*)$")


class Rounded(NamedTuple):
    """A figure as it was printed somewhere, and the range of numbers that round to it."""

    text: str
    low: float
    high: float

    @classmethod
    def parse(cls, option: str, raw_value: object) -> "Rounded":
        """Parse a printed figure, which may have a unit and thousands marks, and return the range that rounds to it.

        It is taken as rounded at its last decimal, or else at its last digit that is not zero. So "3.50" covers 3.495
        to 3.505, and "$52,300" covers 52,250 to 52,350.
        """
        text = str(raw_value).strip()
        digits = re.sub(r"(?<=[0-9])[, ](?=[0-9]{3}(?![0-9]))", "", _UNIT.sub("", text))
        value = exact.number(option, digits)
        written = Decimal(digits.replace("−", "-"))
        last_place = written.as_tuple().exponent if "." in digits else value.normalize(exact.EXACT).as_tuple().exponent
        half = 10.0 ** min(int(last_place), limits.MAX_EXPONENT) / 2
        return cls(text, float(value) - half, float(value) + half)

    def matches(self, mean: float | None) -> bool:
        return mean is not None and self.low <= mean <= self.high


@functools.lru_cache(maxsize=1024)
def in_full(value: Decimal | int) -> str:
    """Return a number with all its digits and with thousands marks, such as "1,234.5"."""
    return f"{Decimal(value).normalize(exact.EXACT):,f}"


def rounded(value: float, digits: int = 4) -> str:
    """Return a number rounded to `digits` significant digits, with thousands marks."""
    return in_full(Decimal(f"{value:.{digits}g}"))


def to_noise(value: float, error: float | None) -> Decimal:
    """Round an estimate at the second significant digit of its expected error, since later digits are only noise.

    For example, 52345.678 with an error of 200 returns 52350. With no error, the value is not rounded.
    """
    if not error:
        return exact.tidy(Decimal(repr(value)))
    places = 1 - math.floor(math.log10(abs(error)))
    # Adding 0.0 turns -0.0 into 0.0.
    return Decimal(f"{Decimal(repr(round(value, places) + 0.0)):.{max(places, 0)}f}")


def noisy(value: float, error: float | None) -> str:
    """Return an estimate as text, rounded at the second significant digit of its expected error."""
    return f"{to_noise(value, error):,f}"


def with_unit(figure: str, unit: str | None) -> str:
    return f"{figure} {unit}" if unit else figure


def span(lower: Decimal, upper: Decimal, unit: str | None) -> str:
    """Return a range as text, such as "0 to 200,000 USD"."""
    return with_unit(f"{in_full(lower)} to {in_full(upper)}", unit)


def columns(column_names: Sequence[object]) -> str:
    """Return a count such as "20 columns", given the source column of each measure in a release.

    If several measures read the same column, return a count such as "23 measures".
    """
    return f"{len(column_names)} {'columns' if len(set(column_names)) == len(column_names) else 'measures'}"


def counted(count: int, one: str, many: str | None = None) -> str:
    """Return a count with its noun, such as "1 row" or "1,200 rows". `many` is the plural, if it is irregular."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def small(value: Decimal) -> str:
    """Return a small number, such as a delta, as text: in full, or with an exponent if it is below 0.0001."""
    return f"{value.normalize(exact.EXACT):e}" if 0 < value < Decimal("0.0001") else in_full(value)


def caveats_for_total(delta: Decimal, exact_releases: int) -> str:
    """Return the words that must follow a total of epsilon for it not to mislead, or "" if none are needed.

    An example is ", plus delta 1e-6 and 2 figures with no noise".
    """
    caveats = [f"delta {small(delta)}"] if delta else []
    caveats += [f"{counted(exact_releases, 'figure')} with no noise"] if exact_releases else []
    return f", plus {' and '.join(caveats)}" if caveats else ""


def cost(epsilon: Decimal, delta: Decimal) -> str:
    """Return a privacy cost in words, such as "epsilon 1" or "epsilon 1 and delta 1e-6"."""
    return f"epsilon {in_full(epsilon)} and delta {small(delta)}" if delta else f"epsilon {in_full(epsilon)}"


def chance(epsilon: Decimal, delta: Decimal) -> str:
    """Return the best chance of guessing which of two equally likely values a person has, as a percentage in text.

    The chance is (e^epsilon + delta) / (e^epsilon + 1), rounded up to a tenth of a percent: "73.2" for epsilon 1.
    """
    odds_against = math.exp(-float(epsilon))
    tenths = math.ceil(1000 * (1 + float(delta) * odds_against) / (1 + odds_against))
    return "over 99.9" if tenths > 999 else f"{tenths / 10:.1f}"


def meaning(epsilon: Decimal, delta: Decimal = Decimal(0), exact_releases: int = 0) -> str:
    """Return a plain explanation of how much a total privacy cost can reveal about one person.

    `exact_releases` is the number of figures that were published with no noise. The text has no final full stop.
    """
    uncovered = f"no epsilon covers {counted(exact_releases, 'figure')} published with no noise, which may reveal all"
    if exact_releases and not epsilon:
        return uncovered
    sentence = (
        f"{cost(epsilon, delta)}: at worst, a 50% guess about one person's value becomes {chance(epsilon, delta)}%, "
        "for someone who already knows everyone else's"
    )
    if delta:
        sentence += ". Because of the delta, that is an average: a rare outcome may reveal more"
    if exact_releases:
        sentence += f". But {uncovered}"
    return sentence


def not_protected(columns: Sequence[str]) -> str:
    """Return a sentence that names the columns which the guarantee does not cover, or "" if there are none.

    It is appended to the text from `meaning`, so it starts with a full stop.
    """
    quoted = ", ".join(f'"{column}"' for column in columns)
    return f". Not protected, because exact counts by it were also published: {quoted}" if columns else ""


def weakness(epsilon: Decimal | None) -> str | None:
    """Return a warning if the epsilon is so large that it protects next to nothing, or else None."""
    if epsilon is None or epsilon <= limits.WEAK_EPSILON:
        return None
    return f"An epsilon above {limits.WEAK_EPSILON} protects next to nothing."
