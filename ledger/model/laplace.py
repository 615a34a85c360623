"""How large the noise in a figure is likely to be. This is arithmetic on public numbers.

The noise in any figure, released or derived, is a sum over independent draws. A draw of D numbers adds
R (w1 U1 + w2 U2 + ...), where R is Gamma(D + 1), and each U is uniform on (-1, 1). For D = 1, that is a Laplace draw of
scale w1. The law is exact for one or two weights. For more, it is that of a like sum with the same variance.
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
    """`weights` are those of the draw's numbers that have a part in the figure."""

    dimensions: int
    weights: tuple[float, ...]


class _Shape(NamedTuple):
    """A draw with the weights a >= b; or with many weights, whose root sum of squares is a."""

    dimensions: int
    a: float
    b: float = 0.0
    has_many_weights: bool = False

    @property
    def variance(self) -> float:
        return variance(self.dimensions) * (self.a**2 + self.b**2)


# Draws whose largest a is 1, each with how often it occurs.
_Sum = tuple[tuple[_Shape, int], ...]


def variance(dimensions: int) -> float:
    """That of one number in a draw of scale 1."""
    return (dimensions + 1) * (dimensions + 2) / 3


def half_width(draws: Iterable[Draw]) -> float:
    """The size that the sum of these draws stays within 95% of the time: ln 20 for one Laplace draw of scale 1."""
    scale, scaled = _at_unit_scale(draws)
    return scale and scale * _half_width(scaled)


def deviation(draws: Counter[Draw]) -> float:
    """The standard deviation of their sum."""
    return math.sqrt(
        sum(count * variance(draw.dimensions) * math.hypot(*draw.weights) ** 2 for draw, count in draws.items())
    )


def expected_size(draws: Iterable[Draw]) -> float:
    scale, scaled = _at_unit_scale(draws)
    return scale and scale * _expected_size(scaled)


def _at_unit_scale(draws: Iterable[Draw]) -> tuple[float, _Sum]:
    shapes = [(_shape(draw), count) for draw, count in Counter(draws).items() if any(draw.weights)]
    scale, scaled = max((shape.a for shape, _ in shapes), default=0.0), Counter[_Shape]()
    for (dimensions, a, b, has_many_weights), count in shapes:
        if a := round(a / scale, 12):
            scaled[_Shape(dimensions, a, round(b / scale, 12), has_many_weights)] += count
    return scale, tuple(sorted(scaled.items()))


def _shape(draw: Draw) -> _Shape:
    largest = max(map(abs, draw.weights))
    # A tiny weight changes nothing, and would cancel in the formulas below.
    sizes = sorted((abs(weight) for weight in draw.weights if abs(weight) > largest / 1e4), reverse=True)
    if len(sizes) > 2:
        return _Shape(draw.dimensions, math.hypot(*sizes), has_many_weights=True)
    return _Shape(draw.dimensions, largest, sizes[1] if len(sizes) > 1 else 0.0)


def _has_a_formula(draws: _Sum) -> bool:
    shape, count = draws[0]
    return len(draws) == 1 and count == 1 and not shape.has_many_weights


@functools.lru_cache(maxsize=4096)
def _half_width(draws: _Sum) -> float:
    has_formula = _has_a_formula(draws)
    step, points = (0.0, []) if has_formula else _characteristic(draws)

    def tail(x: float) -> float:
        if has_formula:
            return _tail(draws[0][0], x)
        return 1 - 2 / math.pi * step * sum([math.sin(x * t) * value / t for t, value in points])

    least, most = (times * _deviation(draws) for times in WIDTH_IN_DEVIATIONS)
    return edge(lambda x: tail(x) - MISS, least, most, precision=1e-12 if has_formula else 1e-6)


@functools.lru_cache(maxsize=4096)
def _expected_size(draws: _Sum) -> float:
    if _has_a_formula(draws):
        dimensions, a, b, _ = draws[0][0]
        return (dimensions + 1) * (a / 2 + b * b / (6 * a))
    step, points = _characteristic(draws)
    return math.pi / step - 2 / math.pi * step * math.fsum(value / t**2 for t, value in points)


def _deviation(draws: _Sum) -> float:
    return math.sqrt(sum(draw.variance * count for draw, count in draws))


def _tail(draw: _Shape, x: float) -> float:
    """The chance that one draw is larger than x in size."""
    dimensions, a, b, _ = draw
    if not b:
        _, middle, top = _gamma_tails(dimensions, x / a)
        return top - x / a * middle / dimensions

    def g(c: float) -> float:
        bottom, middle, top = _gamma_tails(dimensions, x / c) if c else (0, 0, 0)
        return c * c * top - 2 * c * x * middle / dimensions + x * x * bottom / (dimensions * (dimensions - 1))

    return (g(a + b) - g(a - b)) / (4 * a * b)


def _gamma_tails(shape: int, z: float) -> tuple[float, float, float]:
    """The chances that a Gamma of `shape` - 1, of `shape` and of `shape` + 1 exceeds z. Each is a Poisson sum."""
    tails, term = (0.0, 0.0, 0.0), math.exp(-z)
    for count in range(1, shape + 2):
        tails, term = (tails[1], tails[2], tails[2] + term), term * z / count
    return tails


def _characteristic(draws: _Sum) -> tuple[float, list[tuple[float, float]]]:
    """The step, and the sum's characteristic function at each midpoint."""
    step = 2 * math.pi / (_PERIOD_IN_DEVIATIONS * _deviation(draws))
    points = [(index + 0.5) * step for index in range(_STEPS)]
    values = [1.0] * _STEPS
    for draw, count in draws:
        values = [
            value * factor**count for value, factor in zip(values, _characteristic_of_draw(draw, points), strict=True)
        ]
        while abs(values[-1]) < 1e-7 > abs(values[-2]):  # These add nothing, and further draws only lessen them.
            del values[-1], points[-1]
    return step, list(zip(points, values, strict=True))


def _characteristic_of_draw(draw: _Shape, points: list[float]) -> list[float]:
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
    """Where `room` falls to 0, between a point where it is positive and one where it is not (the Illinois method)."""
    (old, old_room), (new, new_room) = (inside, room(inside)), (outside, room(outside))
    close_enough = precision * min(abs(old_room), abs(new_room))
    for _ in range(100):
        if abs(new_room) <= close_enough or new_room == old_room:
            break
        point = new - new_room * (new - old) / (new_room - old_room)
        if point in (old, new):
            return point
        point_room = room(point)
        old, old_room = (new, new_room) if point_room * new_room < 0 else (old, old_room / 2)
        new, new_room = point, point_room
    return new
