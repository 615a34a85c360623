"""From estimates to the figures that people read. Every output gets its digits from here."""

from decimal import Decimal
from typing import NamedTuple

from ledger.derived.differences import Difference
from ledger.derived.estimates import Estimate, Interval
from ledger.values import exact
from ledger.values.figures import to_noise


class Shown(NamedTuple):
    """A figure and the ends of its 95% interval, each with just the digits to print. A dash has none of them."""

    value: Decimal | None = None
    low: Decimal | None = None
    high: Decimal | None = None

    @property
    def excludes_zero(self) -> bool:
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high


def of_mean(estimate: Estimate, *, is_quoted: bool = False) -> Shown:
    """Within the bounds, and a dash if it is too noisy. A mean that `is_quoted` from elsewhere keeps all its digits."""
    if estimate.mean is None or estimate.too_noisy:
        return Shown()
    error = _error_to_round_by(estimate)
    if not error:
        # The last digits of an average of exact figures are those of floating point.
        return Shown(to_noise(estimate.mean if is_quoted else float(f"{estimate.mean:.15g}"), None))
    mean = _round_within_bounds(estimate.mean, None if is_quoted else error, estimate)
    return _with_interval(mean, estimate.interval, error, estimate)


def of_difference(
    a: Shown, b: Shown, difference: Difference | None, sides: tuple[Estimate, Estimate], reach: float | None = None
) -> Shown:
    """The difference of the two means shown. Its interval is cut to what is possible, and widened to hold it.

    `reach` asks what would be shown if the interval had that half-width.
    """
    if a.value is None or b.value is None:
        return Shown()
    value = exact.EXACT.subtract(a.value, b.value)
    if difference is None:
        return Shown(value)
    error = min(filter(None, map(_error_to_round_by, sides)), default=None)
    interval = difference.interval if reach is None else difference.around(reach)
    return _with_interval(value, interval, error, difference) if error else Shown(value, value, value)


def of_ratio(a: Shown, b: Shown, interval: Interval | None, sides: tuple[Estimate, Estimate]) -> Shown:
    """The ratio of the two means shown. It is a dash if it has no interval."""
    if a.value is None or not b.value or interval is None:
        return Shown()
    error = max((interval[1] - interval[0]) / 6, 1e-6 * abs(interval[1])) or None
    value, low, high = (to_noise(number, error) for number in (float(a.value / b.value), *interval))
    if all(side.lower is not None and side.lower >= 0 for side in sides):
        low = max(low, to_noise(0, error))
    return Shown(value, min(low, value), max(high, value))


def count_shown(estimate: Estimate) -> int:
    """How many have a value, as a number that is possible."""
    return max(0, min(round(estimate.count), round(estimate.full_count)))


def _error_to_round_by(estimate: Estimate) -> float | None:
    """With blanks ignored, each figure has its own error. The planned one gives a group's figures the same digits."""
    return estimate.widest_half_width / 2 if estimate.has_noisy_count else estimate.error


def _with_interval(value: Decimal, interval: Interval | None, error: float, bounds: Estimate | Difference) -> Shown:
    if interval is None:
        return Shown(value)
    low, high = (_round_within_bounds(end, error, bounds) for end in interval)
    return Shown(value, min(low, value), max(high, value))


def _round_within_bounds(value: float, error: float | None, bounds: Estimate | Difference) -> Decimal:
    """Rounded, and within the bounds. A value at a bound stays at it, since the truth may well lie exactly there."""
    number, lower, upper = to_noise(value, error), bounds.lower, bounds.upper
    if lower is None or upper is None:
        return number
    # A bound takes the rounded number's digits, unless it needs more.
    zero = exact.EXACT.subtract(number, number)
    if value <= float(lower) or number < lower:
        return exact.EXACT.add(lower, zero)
    return exact.EXACT.add(upper, zero) if value >= float(upper) or number > upper else number
