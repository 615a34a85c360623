"""Exact decimal numbers: parsing them from what a user typed, adding them up, and writing them as text."""

import decimal
import functools
import math
from collections.abc import Iterable
from decimal import Decimal

from ledger import limits
from ledger.errors import InvalidOption

# Wide enough for any sum or product of numbers within the limits; rounding would raise.
EXACT = decimal.Context(prec=4 * (limits.MAX_DIGITS + limits.MAX_EXPONENT), traps=[decimal.Inexact])
_ROUNDING = decimal.Context(prec=limits.MAX_DIGITS, traps=[])
MILLIONTH = Decimal("0.000001")
_READING = decimal.Context(traps=[decimal.InvalidOperation])


def number(option: str, raw_value: object) -> Decimal:
    """Parse a finite number into a Decimal. A float means its shortest decimal form, so 0.1 is one tenth."""
    # Python will not spell out an integer of thousands of digits; a Decimal takes it as it is.
    return _number(option, str(Decimal(raw_value) if type(raw_value) is int else raw_value))


@functools.lru_cache(maxsize=1024)
def _number(option: str, text: str) -> Decimal:
    """Parse text into a finite Decimal within the limits on size and digits, or raise InvalidOption for `option`."""
    try:
        value = Decimal(text.replace("−", "-"), _READING)
    except ArithmeticError:
        value = None
    if value is None or "_" in text:  # Python reads 0_1 as 1.
        raise InvalidOption(option, "must be a plain number such as 2500 or 0.5, with no thousands marks.")
    if not value.is_finite():
        raise InvalidOption(option, "must be a finite number.")
    if not value:
        return Decimal(0)
    if abs(value.adjusted()) > limits.MAX_EXPONENT:
        size = f"1e-{limits.MAX_EXPONENT} and 1e{limits.MAX_EXPONENT}"
        raise InvalidOption(option, f"is too large or too small to compute with. Keep its size between {size}.")
    if _ROUNDING.plus(value) != value:
        raise InvalidOption(option, f"must have at most {limits.MAX_DIGITS} significant digits.")
    return tidy(value)


def positive(option: str, raw_value: object) -> Decimal:
    """Parse a number that must be greater than 0."""
    value = number(option, raw_value)
    if value <= 0:
        raise InvalidOption(option, "must be greater than 0.")
    return value


def epsilon(option: str, raw_value: object) -> Decimal:
    """Parse an epsilon, which must be within the limits."""
    value = number(option, raw_value)
    if not limits.MIN_EPSILON <= value <= limits.MAX_EPSILON:
        span = f"from {limits.MIN_EPSILON:g} to {limits.MAX_EPSILON:,f}"
        raise InvalidOption(option, f"must be a positive number, {span}. Values of 0.1 to 1 are usual.")
    return value


def count(option: str, raw_value: object, least: int = 1, most: int = limits.MAX_COUNT) -> int:
    """Parse a whole number from `least` to `most`."""
    value = number(option, raw_value)
    if value != int(value) or not least <= value <= most:
        raise InvalidOption(option, f"must be a whole number from {least} to {most:,}.")
    return int(value)


def tidy(value: Decimal) -> Decimal:
    """Return the same number with no trailing zeros after the decimal point, so that 1.50 becomes 1.5."""
    return Decimal(plain(value))


def rounded_up(value: float) -> Decimal:
    """Round up to six decimals."""
    return tidy(EXACT.multiply(math.ceil(value * 10**6), MILLIONTH))


def add(left: Decimal, right: Decimal) -> Decimal:
    return tidy(EXACT.add(left, right))


def total(values: Iterable[Decimal]) -> Decimal:
    """Return the exact sum of the values."""
    with decimal.localcontext(EXACT):
        return tidy(sum(values, Decimal(0)))


def total_of_counts(counted: Iterable[tuple[Decimal, int]]) -> Decimal:
    """Return the exact sum of value x count over the (value, count) pairs."""
    return total(EXACT.multiply(value, count) for value, count in counted)


@functools.lru_cache(maxsize=1024)
def plain(value: Decimal) -> str:
    """Return a number's standard text, with no exponent and no needless zeros, such as "1500" or "0.5"."""
    if not value.is_finite() or abs(value.adjusted()) > EXACT.prec:
        raise ValueError("No number within the limits is this large or small.")
    return f"{value.normalize(EXACT):f}" if value else "0"
