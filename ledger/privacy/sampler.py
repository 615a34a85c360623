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

    It first draws x = quotient * divisor + remainder, with probability proportional to exp(-x / divisor), where
    `divisor` is the scale's numerator. `randbelow(n)` gives a uniform whole number from 0 to n - 1.
    """
    divisor = scale.numerator
    # The remainder is a uniform draw that is kept with probability exp(-remainder / divisor).
    remainder = randbelow(divisor)
    while not _bernoulli_exp(randbelow, remainder, divisor):
        remainder = randbelow(divisor)
    quotient = 0
    while _bernoulli_exp(randbelow, 1, 1):  # Each further whole divisor has probability exp(-1).
        quotient += 1
    # Each k takes `denominator` consecutive values of x, so k + 1 is exp(-1 / scale) times as likely as k.
    return (quotient * divisor + remainder) // scale.denominator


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

    Each number is the midpoint of a unit step, such as -1/2 or 3/2. It draws the radius r of a cube around 0, and then
    a uniform point in that cube. With r = 1, for example, each number is one of -3/2, -1/2, 1/2 and 3/2.

    Why that works: the chance of r is proportional to its cube's number of points times exp(-r / scale). So the chance
    of x is proportional to the sum of exp(-r / scale) over the cubes that hold x, which have r >= max |x| - 1/2. That
    is a geometric series, so it is a fixed multiple of its first term.
    """
    randbelow = _Bits().below
    steps_per_side = _radius(randbelow, dimensions, scale) + 1  # The cube has this many steps on each side of 0.
    step_starts = [randbelow(2 * steps_per_side) - steps_per_side for _ in range(dimensions)]
    return [Fraction(2 * start + 1, 2) for start in step_starts]  # This is start + 1/2.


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
