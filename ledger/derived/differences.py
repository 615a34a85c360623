"""The difference and the ratio of two estimates, which may share some of their noise."""

import functools
import itertools
import math
from collections import Counter, defaultdict
from decimal import Decimal
from typing import NamedTuple

from ledger.derived.estimates import Estimate, Interval
from ledger.model import laplace
from ledger.model.laplace import Draw

# A draw's entry, group and dimensions.
_DrawName = tuple[int, int, int]


class Difference(NamedTuple):
    """Its bounds are those of what is possible."""

    mean: float
    draws: Counter[Draw]
    lower: Decimal | None
    upper: Decimal | None

    @property
    def interval(self) -> Interval:
        return self.around(laplace.half_width(self.draws))

    def around(self, reach: float) -> Interval:
        return self.mean - reach, self.mean + reach


class _Noise(NamedTuple):
    """For each draw, the weight on each of its sums; and how many draws there are with the same weights.

    With the second, holding one group against everyone takes no longer however many groups there are.
    """

    weights: dict[_DrawName, dict[int, float]]
    draws: Counter[Draw]


def difference(a: Estimate, b: Estimate) -> Difference | None:
    """A less B. There is none if a noisy count is not positive."""
    if a.count <= 0 or b.count <= 0:
        return None
    lower = None if a.lower is None or b.upper is None else a.lower - b.upper
    upper = None if a.upper is None or b.lower is None else a.upper - b.lower
    return Difference((a.mean or 0) - (b.mean or 0), _noisiest(a, b, 1, -1), lower, upper)


def ratio_interval(a: Estimate, b: Estimate) -> Interval | None:
    """Every r for which A - rB could be noise alone. There is no such interval if B itself could be noise alone."""
    if a.count <= 0 or b.count <= 0 or a.mean is None or not b.mean:
        return None
    numerator, denominator = a.mean, b.mean

    def half_width(a_factor: float, b_factor: float) -> float:
        return laplace.half_width(_noisiest(a, b, a_factor, b_factor))

    def room(ratio: float) -> float:
        return half_width(1, -ratio) - abs(numerator - ratio * denominator)

    slack, best = abs(denominator) - half_width(0, 1), numerator / denominator
    if slack <= abs(denominator) * 1e-9:
        return None

    def end(direction: int) -> float:
        step = direction * max(room(best) / slack, math.ulp(best))
        while room(best + step) > 0:
            step *= 2
        return laplace.edge(room, best, best + step, precision=1e-4)

    return end(-1), end(1)


@functools.lru_cache(maxsize=8)
def _noise_cases(estimate: Estimate) -> list[_Noise]:
    """With a noisy count, the noise depends on the true mean, which is taken to be at either end of the interval.

    Taking it to be the estimate itself would cover too little.
    """
    true_means = estimate.interval if estimate.has_noisy_count and estimate.interval else (0,)
    cases = []
    for mean in true_means:
        weights: dict[_DrawName, dict[int, float]] = defaultdict(dict)
        for coordinate, weight in estimate.noise_at(mean).items():
            weights[coordinate[:3]][coordinate.sum] = weight
        cases.append(_Noise(weights, Counter(itertools.starmap(_draw, weights.items()))))
    return cases


def _draw(name: _DrawName, weights: dict[int, float]) -> Draw:
    return Draw(name[2], tuple(weights.values()))


def _noisiest(a: Estimate, b: Estimate, a_factor: float, b_factor: float) -> Counter[Draw]:
    """The noise in of_a x A + of_b x B, for the pair of cases in which it is largest."""
    return max(
        (_combined_noise(*pair, a_factor, b_factor) for pair in itertools.product(_noise_cases(a), _noise_cases(b))),
        key=laplace.deviation,
    )


def _combined_noise(a: _Noise, b: _Noise, a_factor: float, b_factor: float) -> Counter[Draw]:
    shared, draws = a.weights.keys() & b.weights.keys(), Counter[Draw]()
    for noise, factor in ((a, a_factor), (b, b_factor)):
        unshared = noise.draws - Counter(_draw(name, noise.weights[name]) for name in shared) if shared else noise.draws
        for draw, count in unshared.items():
            draws[Draw(draw.dimensions, tuple([factor * weight for weight in draw.weights]))] += count
    for name in shared:
        in_a, in_b = a.weights[name], b.weights[name]
        draws[
            _draw(name, {index: a_factor * in_a.get(index, 0) + b_factor * in_b.get(index, 0) for index in in_a | in_b})
        ] += 1
    return draws
