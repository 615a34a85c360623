"""Rounds estimates to the figures that people read. Every output gets its digits from here."""

from decimal import Decimal
from typing import NamedTuple

from ledger.derived.differences import Difference
from ledger.derived.estimates import Estimate, Interval
from ledger.values import exact
from ledger.values.figures import to_noise


class Shown(NamedTuple):
    """A figure and the ends of its 95% interval, rounded for print. All are None for a figure shown as a dash."""

    value: Decimal | None = None
    low: Decimal | None = None
    high: Decimal | None = None

    @property
    def excludes_zero(self) -> bool:
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high


def of_mean(estimate: Estimate, *, is_quoted: bool = False) -> Shown:
    """Return a mean and its interval, rounded to suit the noise and kept within the bounds.

    The result is empty, and prints as a dash, if the mean is missing or too noisy. A mean that `is_quoted` was
    published elsewhere, and keeps all its digits.
    """
    if estimate.mean is None or estimate.too_noisy:
        return Shown()
    error = _error_to_round_by(estimate)
    if not error:
        # An average of exact figures is cut to 15 digits, since any more are floating-point error.
        return Shown(to_noise(estimate.mean if is_quoted else float(f"{estimate.mean:.15g}"), None))
    mean = _round_within_bounds(estimate.mean, None if is_quoted else error, estimate)
    return _with_interval(mean, estimate.interval_to_show, error, estimate)


def of_difference(
    a: Shown, b: Shown, difference: Difference | None, sides: tuple[Estimate, Estimate], reach: float | None = None
) -> Shown:
    """Return the difference of the rounded means `a` and `b`, with its rounded interval, or a dash if either is one.

    Subtracting the rounded means makes the printed figures agree. `sides` are the estimates behind them, and the less
    noisy one sets the digits. The interval comes from the unrounded `difference`. It is cut to what the bounds allow,
    and widened if need be to include the value. Pass `reach` to see the result for an interval of that half-width.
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
    """Return the ratio of the rounded means `a` and `b`, with `interval` rounded to digits that suit its width.

    The result is empty, and prints as a dash, if a mean is missing, `b` is 0 or there is no interval. `sides` are the
    estimates behind the means. If their bounds rule out negative values, the interval stops at 0.
    """
    if a.value is None or not b.value or interval is None:
        return Shown()
    low_end, high_end = interval
    # A 95% interval is about six expected errors wide. The floor of a millionth limits the ratio to about eight digits.
    error = max((high_end - low_end) / 6, 1e-6 * abs(high_end)) or None
    value, low, high = (to_noise(number, error) for number in (float(a.value / b.value), low_end, high_end))
    if all(side.lower is not None and side.lower >= 0 for side in sides):
        low = max(low, to_noise(0, error))
    return Shown(value, min(low, value), max(high, value))


def count_shown(estimate: Estimate) -> int:
    """Return the noisy count of people who have a value, as a whole number between 0 and the public size."""
    return max(0, min(round(estimate.count), round(estimate.full_count)))


def _error_to_round_by(estimate: Estimate) -> float | None:
    """Return the size of error that decides how many digits of a mean are printed, or None if it is not known.

    With a noisy count, each figure has its own error. Half of the planned interval's half-width is about as large, and
    is used instead, so that all of a group's figures get the same digits.
    """
    if not estimate.has_noisy_count:
        return estimate.error
    if estimate.hides_size:  # A private label has no public size to plan with, so its noisy count is used.
        return estimate.half_width_for_count / 2
    return estimate.planned_half_width / 2


def _with_interval(value: Decimal, interval: Interval | None, error: float, bounds: Estimate | Difference) -> Shown:
    """Return `value` with its interval, which is rounded, cut to the bounds and widened if need be to include it."""
    if interval is None:
        return Shown(value)
    low, high = (_round_within_bounds(end, error, bounds) for end in interval)
    return Shown(value, min(low, value), max(high, value))


def _round_within_bounds(value: float, error: float | None, bounds: Estimate | Difference) -> Decimal:
    """Round `value` to the digits that its expected `error` justifies, and return it clamped to the bounds.

    A value at or beyond a bound becomes exactly that bound, since the truth may well lie there. For example, with
    bounds of 1 and 5 and an error of 0.1, 3.14159 gives 3.14, and 5.2 gives 5.00.
    """
    number, lower, upper = to_noise(value, error), bounds.lower, bounds.upper
    if lower is None or upper is None:
        return number
    # Adding this zero, such as 0.00, pads a bound to the rounded number's digits, and keeps any more that it has.
    zero = exact.EXACT.subtract(number, number)
    if value <= float(lower) or number < lower:
        return exact.EXACT.add(lower, zero)
    return exact.EXACT.add(upper, zero) if value >= float(upper) or number > upper else number
