"""From noisy sums to a mean, its expected error and its interval. It sees no value and no true count of values."""

from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from ledger.model import laplace
from ledger.model.scenario import Accuracy, Bounds
from ledger.privacy.grid import GRID_STEPS, Grid


@dataclass(frozen=True)
class Estimate:
    """A dry run has only the size and the error. `present` and `centred_sum` are for --ignore-missing."""

    size: int
    mean_error: float
    mean: float | None = None
    interval: tuple[float, float] | None = None
    present: float | None = None
    centred_sum: float | None = None


def planned(bounds: Bounds, epsilon: Decimal, size: int, draws: int) -> Estimate:
    return Estimate(size, Accuracy(bounds.range, epsilon, size, draws).mean_error)


def of_everyone(bounds: Bounds, epsilon: Decimal, size: int, draws: int, steps: Fraction) -> Estimate:
    """The mean is not clamped, so the noise adds no bias."""
    accuracy, mean = Accuracy(bounds.range, epsilon, size, draws), Grid(bounds).value(steps / size)
    return Estimate(size, accuracy.mean_error, mean, accuracy.interval(mean))


def of_those_present(bounds: Bounds, epsilon: Decimal, size: int, draws: int, a: Fraction, b: Fraction) -> Estimate:
    """`a` is the noisy sum of each value's distance from the middle, and `b` half the noisy count, both in steps."""
    half = Fraction(1, 2)
    t = max(-half, min(half, a / (2 * b))) if b > 0 else Fraction(0)
    centred_sum, present = float(a / GRID_STEPS), float(2 * b / GRID_STEPS)
    noise = laplace.expected_size_of_two(1, 2 * abs(float(t))) * laplace.expected_size(draws) / float(epsilon)
    error = float(bounds.range) * (min(noise / present, 0.5) if b > 0 else 0.5)
    interval = interval_of_those_present(bounds, epsilon, draws, centred_sum, present)
    return Estimate(size, error, Grid(bounds).value((t + half) * GRID_STEPS), interval, present, centred_sum)


def interval_of_those_present(
    bounds: Bounds, epsilon: Decimal, draws: int, centred_sum: float, present: float, miss: float = laplace.MISS
) -> tuple[float, float]:
    """It spans every mean that the noise could have hidden, or the whole range if there is none, or no count.

    For the true mean, at t from the middle, centred_sum - t x present is pure noise: one draw, less 2t times another.
    A sum over several groups has that many pairs of draws, and is bounded as if 2t were 1.
    """

    def is_plausible(t: float) -> bool:
        noise = abs(centred_sum - t * present) * float(epsilon)
        return laplace.tail(noise, 1, 2 * abs(t)) >= miss if draws == 1 else noise <= laplace.quantile(2 * draws, miss)

    best = max(-0.5, min(0.5, centred_sum / present)) if present > 0 else 0.0
    plausible = [t for t in (-0.5, best, 0.5) if is_plausible(t)]
    plausible = sorted([*plausible, best]) if plausible and present > 0 else [-0.5, 0.5]
    low, high = laplace.edge(is_plausible, plausible[0], -0.5), laplace.edge(is_plausible, plausible[-1], 0.5)
    grid = Grid(bounds)
    return grid.value(Fraction(low + 0.5) * GRID_STEPS), grid.value(Fraction(high + 0.5) * GRID_STEPS)
