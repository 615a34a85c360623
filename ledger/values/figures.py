"""Numbers as people read them."""

import functools
import math
from decimal import Decimal

from ledger import limits
from ledger.values import exact


@functools.lru_cache(maxsize=1024)
def in_full(value: Decimal | int) -> str:
    """An exact number, with thousands marks."""
    return f"{Decimal(value).normalize(exact.EXACT):,f}"


def rounded(value: float, digits: int = 4) -> str:
    """A derived number, to a few significant digits."""
    return in_full(Decimal(f"{value:.{digits}g}"))


def noisy(value: float, error: float | None) -> str:
    """An estimate, down to the second digit of its expected error: later digits are only noise."""
    if not error:
        return in_full(Decimal(repr(value)))
    places = 1 - math.floor(math.log10(abs(error)))
    return f"{Decimal(repr(round(value, places) + 0.0)):,.{max(places, 0)}f}"


def interval(ends: tuple[float, float] | None, error: float | None) -> str:
    return " to ".join(noisy(end, error) for end in ends or ())


def with_unit(figure: str, unit: str | None) -> str:
    return f"{figure} {unit}" if unit else figure


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def meaning(epsilon: Decimal) -> str:
    """What a total epsilon allows: the odds between two values for one person change by at most e^epsilon."""
    chance = 100 / (1 + math.exp(-float(epsilon)))
    shown = "over 99.9" if chance > 99.9 else f"{chance:.1f}"
    return f"epsilon {in_full(epsilon)}: at worst, a 50% guess about one person's value becomes {shown}%"


def weakness(epsilon: Decimal | None) -> str | None:
    if epsilon is None or epsilon <= limits.WEAK_EPSILON:
        return None
    return f"An epsilon above {limits.WEAK_EPSILON} protects next to nothing."
