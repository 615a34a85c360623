"""Numbers as people read them."""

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
        """Read a printed figure, taken as rounded at its last decimal, or else at its last digit that is not zero."""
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
    """An exact number, with thousands marks."""
    return f"{Decimal(value).normalize(exact.EXACT):,f}"


def rounded(value: float, digits: int = 4) -> str:
    """A derived number, to a few significant digits."""
    return in_full(Decimal(f"{value:.{digits}g}"))


def to_noise(value: float, error: float | None) -> Decimal:
    """An estimate, down to the second digit of its expected error: later digits are only noise."""
    if not error:
        return exact.tidy(Decimal(repr(value)))
    places = 1 - math.floor(math.log10(abs(error)))
    return Decimal(f"{Decimal(repr(round(value, places) + 0.0)):.{max(places, 0)}f}")


def noisy(value: float, error: float | None) -> str:
    return f"{to_noise(value, error):,f}"


def with_unit(figure: str, unit: str | None) -> str:
    return f"{figure} {unit}" if unit else figure


def span(lower: Decimal, upper: Decimal, unit: str | None) -> str:
    return with_unit(f"{in_full(lower)} to {in_full(upper)}", unit)


def columns(column_names: Sequence[object]) -> str:
    """Such as "20 columns", given the column that each measure reads; or "23 measures", if some read the same."""
    return f"{len(column_names)} {'columns' if len(set(column_names)) == len(column_names) else 'measures'}"


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def small(value: Decimal) -> str:
    """A delta: in full, unless that would start with many zeros."""
    return f"{value.normalize(exact.EXACT):e}" if 0 < value < Decimal("0.0001") else in_full(value)


def caveats_for_total(delta: Decimal, exact_releases: int) -> str:
    """What must follow any total of epsilon, for it not to mislead. For most totals, it is nothing."""
    caveats = [f"delta {small(delta)}"] if delta else []
    caveats += [f"{counted(exact_releases, 'figure')} with no noise"] if exact_releases else []
    return f", plus {' and '.join(caveats)}" if caveats else ""


def cost(epsilon: Decimal, delta: Decimal) -> str:
    return f"epsilon {in_full(epsilon)} and delta {small(delta)}" if delta else f"epsilon {in_full(epsilon)}"


def chance(epsilon: Decimal, delta: Decimal) -> str:
    """In percent: a guess between two equally likely values is right (e^epsilon + delta) / (e^epsilon + 1) at best."""
    odds_against = math.exp(-float(epsilon))
    tenths = math.ceil(1000 * (1 + float(delta) * odds_against) / (1 + odds_against))
    return "over 99.9" if tenths > 999 else f"{tenths / 10:.1f}"


def meaning(epsilon: Decimal, delta: Decimal = Decimal(0), exact_releases: int = 0) -> str:
    """What a total allows."""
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
    """What must follow `meaning`, if there are columns that it does not hold for."""
    quoted = ", ".join(f'"{column}"' for column in columns)
    return f". Not protected, because exact counts by it were also published: {quoted}" if columns else ""


def weakness(epsilon: Decimal | None) -> str | None:
    if epsilon is None or epsilon <= limits.WEAK_EPSILON:
        return None
    return f"An epsilon above {limits.WEAK_EPSILON} protects next to nothing."
