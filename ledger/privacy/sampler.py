"""Exact Laplace noise, in integer arithmetic, from the operating system's generator.

The geometric draw is that of Canonne, Kamath and Steinke, "The Discrete Gaussian for Differential Privacy" (2020).
Noise in the maximum norm is from Hardt and Talwar, "On the Geometry of Differential Privacy" (2010), and from Steinke
and Ullman, "Between Pure and Approximate Differential Privacy" (2016).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from secrets import randbits

from ledger.privacy.grid import GRID_STEPS
from ledger.values import exact

_GRID_SCALE = Fraction(GRID_STEPS)


class _Bits:
    """Random bits for one draw. They are fetched in bulk, used once each, and never kept between draws."""

    __slots__ = ("_bits", "_count")

    def __init__(self) -> None:
        self._bits = self._count = 0

    def below(self, limit: int) -> int:
        """Return a uniform whole number from 0 to limit - 1, by taking just enough bits and rejecting any excess."""
        size = (limit - 1).bit_length()
        while True:
            if self._count < size:
                self._count = size + 400
                self._bits = randbits(self._count)
            number = self._bits & ((1 << size) - 1)
            self._bits >>= size
            self._count -= size
            if number < limit:
                return number


def _bernoulli_exp(randbelow: Callable[[int], int], numerator: int, denominator: int) -> bool:
    """Return True with probability exp(-x), where x = numerator / denominator lies in [0, 1].

    Trial k succeeds with probability x / k, so the first k all succeed with probability x^k / k!.
    The first failure then falls on an odd trial with probability 1 - x + x^2/2! - ... = exp(-x).
    """
    trial = 1
    while randbelow(denominator * trial) < numerator:
        trial += 1
    return trial % 2 == 1


def _geometric(randbelow: Callable[[int], int], scale: Fraction) -> int:
    """Return a whole number k >= 0, with probability proportional to exp(-k / scale).

    It first draws x with probability proportional to exp(-x / width), where `width` is the scale's numerator. The
    remainder x % width is a uniform draw that is kept with probability exp(-remainder / width). The quotient `widths`
    counts successes of probability exp(-1). `randbelow(n)` gives a uniform whole number from 0 to n - 1.
    """
    width = scale.numerator
    remainder = randbelow(width)
    while not _bernoulli_exp(randbelow, remainder, width):
        remainder = randbelow(width)
    widths = 0
    while _bernoulli_exp(randbelow, 1, 1):
        widths += 1
    # The dividend is geometric with ratio exp(-1 / width); pooling its values in runs gives exp(-1 / scale).
    return (widths * width + remainder) // scale.denominator


def _radius(randbelow: Callable[[int], int], dimensions: int, scale: Fraction) -> int:
    """Return a whole number r >= 0, with probability proportional to (r + 1)^D exp(-r / scale), for D dimensions.

    A sum of D + 1 geometric draws has that distribution with (r + 1)(r + 2)...(r + D) in place of (r + 1)^D. Rejection
    sampling corrects it: the sum is kept with probability (r + 1) / (r + i) for each i from 2 to D.
    """
    while True:
        radius = sum(_geometric(randbelow, scale) for _ in range(dimensions + 1))
        if all(randbelow(radius + i) <= radius for i in range(2, dimensions + 1)):
            return radius


def laplace_midpoints(dimensions: int, scale: Fraction) -> list[Fraction]:
    """Return a vector x of `dimensions` numbers, with probability proportional to exp(-max |x| / scale).

    Each number is the midpoint of a unit step, such as -1/2 or 3/2. A radius r is drawn first, and then each number is
    uniform on the 2(r + 1) midpoints up to r + 1/2 in size. So every radius that can give x adds a share proportional
    to exp(-r / scale). Those shares are a geometric series, whose sum is a fixed multiple of the least radius's share.
    """
    randbelow = _Bits().below
    sides = _radius(randbelow, dimensions, scale) + 1
    return [Fraction(2 * (randbelow(2 * sides) - sides) + 1, 2) for _ in range(dimensions)]


@dataclass(frozen=True)
class Laplacian:
    """The Laplace distribution with mean 0 and scale `b`. A Pint quantity gives its magnitude."""

    b: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "b", float(exact.positive("b", getattr(self.b, "magnitude", self.b))))

    @property
    def mean(self) -> float:
        return 0.0

    @property
    def sigma(self) -> float:
        return math.sqrt(2) * self.b

    def sample(self) -> float:
        """Return one random draw. Adding it to a float is not a private release: use `Ledger.release` for that."""
        return self.b * (float(laplace_midpoints(1, _GRID_SCALE)[0]) / GRID_STEPS)
