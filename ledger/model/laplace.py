"""How large Laplace noise is likely to be. This is arithmetic on public numbers."""

import functools
import math
from collections.abc import Callable

# The share of draws that a 95% interval misses.
MISS = 0.05


def tail(x: float, a: float, b: float = 0) -> float:
    """The chance that two independent draws, of scales a and b, add up to more than x in size."""
    a, b = max(a, b), min(a, b)
    if not a:
        return float(x <= 0)
    if not b:
        return math.exp(-x / a)
    if a - b < 1e-6 * a:
        return (1 + x / (2 * a)) * math.exp(-x / a)
    return (math.exp(-x / a) - (b / a) ** 2 * math.exp(-x / b)) / (1 - (b / a) ** 2)


def edge(is_inside: Callable[[float], bool], inside: float, outside: float) -> float:
    """Where `is_inside` stops being true, between a point where it is and one where it is not."""
    for _ in range(60):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if is_inside(middle) else (inside, middle)
    return outside


def quantile_of_two(a: float, b: float, miss: float = MISS) -> float:
    return edge(lambda x: tail(x, a, b) >= miss, 0, 20 * max(a, b))


def expected_size_of_two(a: float, b: float) -> float:
    return (a * a + a * b + b * b) / (a + b)


def expected_size(draws: int) -> float:
    """Of a sum of k draws of scale 1: 2k C(2k, k) / 4^k, which is 1 for one draw."""
    return 2 * draws * math.comb(2 * draws, draws) / (1 << 2 * draws)


@functools.cache
def quantile(draws: int, miss: float = MISS) -> float:
    """The size that a sum of `draws` draws of scale 1 exceeds with the chance `miss`: ln 20 for one draw and 5%.

    That size is Gamma(j + 1) with probability C(n, draws - 1) / 2^n, where n = 2 draws - 2 - j, and a Gamma(j + 1)
    exceeds t as often as a Poisson(t) is at most j.
    """
    if draws == 1:
        return math.log(1 / miss)
    weights = [
        math.exp(math.lgamma(n + 1) - math.lgamma(draws) - math.lgamma(n - draws + 2) - n * math.log(2))
        for n in range(2 * draws - 2, draws - 2, -1)
    ]

    def is_exceeded_often(t: float) -> bool:
        chance = poisson = 0.0
        for j, weight in enumerate(weights):
            poisson += math.exp(j * math.log(t) - t - math.lgamma(j + 1))
            chance += weight * poisson
        return chance > miss

    return edge(is_exceeded_often, 0, 5 * math.sqrt(draws))
