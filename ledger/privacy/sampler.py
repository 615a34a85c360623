"""Exact Laplace noise, in integer arithmetic, from the operating system's generator.

The method is that of Canonne, Kamath and Steinke, "The Discrete Gaussian for Differential Privacy" (2020), section 5.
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
        """A uniform whole number from 0 to limit - 1."""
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
    """True with probability exp(-x), where x = numerator / denominator lies in [0, 1].

    Trial k succeeds with probability x / k, so the first k all succeed with probability x^k / k!.
    The first failure then falls on an odd trial with probability 1 - x + x^2/2! - ... = exp(-x).
    """
    trial = 1
    while randbelow(denominator * trial) < numerator:
        trial += 1
    return trial % 2 == 1


def _geometric(randbelow: Callable[[int], int], scale: Fraction) -> int:
    """A whole number k >= 0, with probability proportional to exp(-k / scale)."""
    width = scale.numerator
    remainder = randbelow(width)
    while not _bernoulli_exp(randbelow, remainder, width):
        remainder = randbelow(width)
    widths = 0
    while _bernoulli_exp(randbelow, 1, 1):
        widths += 1
    # The dividend is geometric with ratio exp(-1 / width); pooling its values in runs gives exp(-1 / scale).
    return (widths * width + remainder) // scale.denominator


def laplace_midpoint(scale: Fraction) -> Fraction:
    """A Laplace draw of this scale, reported as the midpoint of the unit step that it falls in.

    The size of a Laplace draw is exponential, and the whole part of an exponential is geometric.
    """
    return Fraction(_half_steps(scale), 2)


def _half_steps(scale: Fraction) -> int:
    randbelow = _Bits().below
    odd = 2 * _geometric(randbelow, scale) + 1
    return odd if randbelow(2) else -odd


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
        """One draw. Adding it to a float is not a private release: `Ledger.release` is."""
        return self.b * (_half_steps(_GRID_SCALE) / (2 * GRID_STEPS))
