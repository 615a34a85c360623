"""How large the noise in a figure is likely to be. This is arithmetic on public numbers.

The noise in any figure, released or derived, is a sum over independent draws. A draw of D numbers adds R (w1 U1 + w2 U2
+ ...), where R is Gamma(D + 1), and each U is uniform on (-1, 1). For D = 1, that is a Laplace draw of scale w1. The
distribution used here is exact for one or two weights. For more, it is approximated by a similar one that has the same
variance.
"""

import functools
import math
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

# The share of draws that a 95% interval misses.
MISS = 0.05
# A half-width is 1.65 standard deviations for uniform noise, 2.12 for Laplace noise, and never outside these.
WIDTH_IN_DEVIATIONS = 1.6, 2.3
# Several draws are added through their characteristic functions, by the midpoint rule. It is right to four digits.
_STEPS, _PERIOD_IN_DEVIATIONS = 300, 60


class Draw(NamedTuple):
    """One draw of noise, as it enters a figure."""

    # How many numbers were drawn together.
    dimensions: int
    # What each of those numbers is multiplied by. Numbers that have no part in the figure are left out.
    weights: tuple[float, ...]


class _Shape(NamedTuple):
    """A draw of noise reduced to at most two weights, which is all that the formulas here need.

    If the draw has more than two, `has_many_weights` is set, and `larger` is the root of the sum of their squares.
    """

    dimensions: int
    larger: float
    smaller: float = 0.0
    has_many_weights: bool = False

    @property
    def variance(self) -> float:
        return variance(self.dimensions) * (self.larger**2 + self.smaller**2)


# A sum of independent draws, as (shape, how often it occurs) pairs, scaled so that the greatest `larger` is 1.
_Sum = tuple[tuple[_Shape, int], ...]


def variance(dimensions: int) -> float:
    """Return the variance of one number in a draw of noise that has this many numbers and a scale of 1."""
    return (dimensions + 1) * (dimensions + 2) / 3


def half_width(draws: Iterable[Draw]) -> float:
    """Return the size that the sum of these draws of noise stays within 95% of the time.

    For one Laplace draw of scale 1, that is ln 20. With no noise, it is 0.
    """
    scale, scaled = _at_unit_scale(draws)
    return scale * _half_width(scaled) if scale else 0.0


def deviation(draws: Counter[Draw]) -> float:
    """Return the standard deviation of a sum of independent draws of noise, given how often each occurs."""
    return math.sqrt(
        sum(count * variance(draw.dimensions) * math.hypot(*draw.weights) ** 2 for draw, count in draws.items())
    )


def expected_size(draws: Iterable[Draw]) -> float:
    """Return the expected absolute value of the sum of these draws of noise, or 0 if there is no noise."""
    scale, scaled = _at_unit_scale(draws)
    return scale * _expected_size(scaled) if scale else 0.0


def _at_unit_scale(draws: Iterable[Draw]) -> tuple[float, _Sum]:
    """Return a common scale for draws of noise, and their shapes divided by it, each with how often it occurs.

    A shape is a draw reduced to a larger and a smaller weight; more than two weights become their root sum of squares.
    The scale is the greatest weight in any shape. The shapes are rounded and sorted, so that sums which differ only in
    scale share one cached result. Draws whose weights are all 0, or round to 0, are left out.
    """
    shapes = [(_shape(draw), count) for draw, count in Counter(draws).items() if any(draw.weights)]
    scale = max((shape.larger for shape, _ in shapes), default=0.0)
    scaled = Counter[_Shape]()
    for shape, count in shapes:
        larger = round(shape.larger / scale, 12)
        smaller = round(shape.smaller / scale, 12)
        if larger:
            scaled[_Shape(shape.dimensions, larger, smaller, shape.has_many_weights)] += count
    return scale, tuple(sorted(scaled.items()))


def _shape(draw: Draw) -> _Shape:
    """Return a draw of noise reduced to its one or two absolute weights, with the larger first.

    More than two weights are combined into one: the root of the sum of their squares.
    """
    largest = max(map(abs, draw.weights))
    # A tiny weight changes nothing, and would cancel in the formulas below.
    sizes = sorted((abs(weight) for weight in draw.weights if abs(weight) > largest / 1e4), reverse=True)
    if len(sizes) > 2:
        return _Shape(draw.dimensions, math.hypot(*sizes), has_many_weights=True)
    return _Shape(draw.dimensions, largest, sizes[1] if len(sizes) > 1 else 0.0)


def _has_a_formula(draws: _Sum) -> bool:
    """Return True if the sum is a single draw with one or two weights, whose distribution has a closed form."""
    shape, count = draws[0]
    return len(draws) == 1 and count == 1 and not shape.has_many_weights


@functools.lru_cache(maxsize=4096)
def _half_width(draws: _Sum) -> float:
    """Return the size that a sum of noise, given as (shape, count) pairs, stays within 95% of the time.

    It solves tail(x) = MISS, where tail(x) is the chance that the sum exceeds x in absolute value. That chance comes
    from a closed form if there is one, or else from inverting the characteristic function numerically (Gil-Pelaez).
    """
    has_formula = _has_a_formula(draws)
    first_shape, _ = draws[0]
    step, points = (0.0, []) if has_formula else _characteristic(draws)

    def tail(x: float) -> float:
        if has_formula:
            return _tail(first_shape, x)
        return 1 - 2 / math.pi * step * sum([math.sin(x * t) * value / t for t, value in points])

    least, most = (times * _deviation(draws) for times in WIDTH_IN_DEVIATIONS)
    return edge(lambda x: tail(x) - MISS, least, most, precision=1e-12 if has_formula else 1e-6)


@functools.lru_cache(maxsize=4096)
def _expected_size(draws: _Sum) -> float:
    """Return the expected absolute value of a sum of noise, given as (shape, count) pairs.

    A single draw with one or two weights has a closed form. Otherwise, the result is 2 / pi times the integral of (1 -
    f(t)) / t^2 over t > 0, by the midpoint rule, where f is the sum's characteristic function.
    """
    if _has_a_formula(draws):
        [(shape, _)] = draws
        return (shape.dimensions + 1) * (shape.larger / 2 + shape.smaller * shape.smaller / (6 * shape.larger))
    step, points = _characteristic(draws)
    return math.pi / step - 2 / math.pi * step * math.fsum(value / t**2 for t, value in points)


def _deviation(draws: _Sum) -> float:
    """Return the standard deviation of a sum of independent draws, given as (shape, count) pairs."""
    return math.sqrt(sum(draw.variance * count for draw, count in draws))


def _tail(draw: _Shape, x: float) -> float:
    """Return the chance that one draw of noise exceeds x in absolute value.

    The draw is R (a U1 + b U2), where R is Gamma(dimensions + 1) and each U is uniform on (-1, 1). For a fixed R, the
    chance is piecewise linear in x / R if b is 0, and piecewise quadratic otherwise. Averaging that over R gives these
    formulas in the tails of Gamma distributions.
    """
    dimensions, a, b, _ = draw
    if not b:
        _, middle, top = _gamma_tails(dimensions, x / a)
        return top - x / a * middle / dimensions

    def mean_square_gap(c: float) -> float:
        """Return the expected value of max(c - x / R, 0)^2, where R is Gamma(dimensions + 1)."""
        bottom, middle, top = _gamma_tails(dimensions, x / c) if c else (0, 0, 0)
        return c * c * top - 2 * c * x * middle / dimensions + x * x * bottom / (dimensions * (dimensions - 1))

    return (mean_square_gap(a + b) - mean_square_gap(a - b)) / (4 * a * b)


def _gamma_tails(shape: int, z: float) -> tuple[float, float, float]:
    """Return the three chances that a Gamma variable of shape `shape` - 1, `shape` and `shape` + 1 exceeds z.

    For a whole shape k, that is the chance that a Poisson count of mean z is below k, so the loop adds Poisson terms.
    """
    bottom = middle = top = 0.0
    term = math.exp(-z)
    for count in range(1, shape + 2):
        bottom, middle = middle, top  # These keep the two sums before the latest.
        top += term
        term = term * z / count
    return bottom, middle, top


def _characteristic(draws: _Sum) -> tuple[float, list[tuple[float, float]]]:
    """Return the characteristic function of a sum of independent draws, sampled for integration by the midpoint rule.

    The result is the step between points, and a list of (t, value at t). Each value is the product of the draws' own
    characteristic functions. Points at the end whose values are negligible are dropped.
    """
    step = 2 * math.pi / (_PERIOD_IN_DEVIATIONS * _deviation(draws))
    points = [(index + 0.5) * step for index in range(_STEPS)]
    values = [1.0] * _STEPS
    for draw, count in draws:
        values = [
            value * factor**count for value, factor in zip(values, _characteristic_of_draw(draw, points), strict=True)
        ]
        # Such values add nothing, and further draws only lessen them.
        while abs(values[-1]) < 1e-7 and abs(values[-2]) < 1e-7:
            del values[-1], points[-1]
    return step, list(zip(points, values, strict=True))


def _characteristic_of_draw(draw: _Shape, points: list[float]) -> list[float]:
    """Return the characteristic function of one draw of noise at each of the points.

    The draw is R (a U1 + b U2), where R is Gamma(d + 1) and each U is uniform on (-1, 1). There is a closed form for
    one weight (b is 0) and for two. For more weights, the result is an approximation with the same variance.
    """
    d, a, b, has_many_weights = draw
    if has_many_weights:
        # The weighted uniforms are taken to be normal, and R squared to be Gamma, with its own mean and variance.
        k = (d + 1) * (d + 2) / (4 * d + 10)
        return [(1 + draw.variance * t * t / (2 * k)) ** -k for t in points]
    if not b:
        return [(complex(1, -a * t) ** -d).imag / (d * a * t) for t in points]
    variance, divisor = draw.variance, 2 * d * (d - 1) * a * b
    return [
        (complex(1, (b - a) * t) ** (1 - d) - complex(1, -(a + b) * t) ** (1 - d)).real / (divisor * t * t)
        if variance * t * t > 1e-4
        else math.exp(-variance * t * t / 2)  # Near 0, the difference would cancel.
        for t in points
    ]


def edge(room: Callable[[float], float], inside: float, outside: float, precision: float = 1e-7) -> float:
    """Return the point at which the function `room` falls to 0, by the Illinois variant of false position.

    `room` must be positive at `inside`, and not positive at `outside`. The search stops once the size of `room` is
    within `precision` times the smaller of its sizes at those two points.
    """
    old, old_room = inside, room(inside)
    new, new_room = outside, room(outside)
    close_enough = precision * min(abs(old_room), abs(new_room))
    for _ in range(100):
        if abs(new_room) <= close_enough or new_room == old_room:
            break
        point = new - new_room * (new - old) / (new_room - old_room)
        if point in (old, new):
            return point
        point_room = room(point)
        if point_room * new_room < 0:  # The zero lies between the last two points.
            old, old_room = new, new_room
        else:  # Halving draws the next point towards the end that has not moved.
            old_room /= 2
        new, new_room = point, point_room
    return new
