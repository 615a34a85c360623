"""The difference and the ratio of two estimates, which may share some of their noise."""

import functools
import itertools
import math
from collections import Counter, defaultdict
from decimal import Decimal
from typing import NamedTuple

from ledger.derived.estimates import DrawId, Estimate, Interval
from ledger.model import laplace
from ledger.model.laplace import Draw


class Difference(NamedTuple):
    """The unrounded difference of two estimates, with the draws of noise that are in it."""

    mean: float
    # The same difference, with each mean that was drawn beyond a bound taken to lie at that bound.
    mean_within_bounds: float
    draws: Counter[Draw]
    # The least and the greatest difference that the two estimates' bounds allow.
    lower: Decimal | None
    upper: Decimal | None

    @property
    def interval(self) -> Interval:
        return self.around(laplace.half_width(self.draws))

    def around(self, reach: float) -> Interval:
        """Return the difference's interval for a half-width of `reach`, widened if noise took a mean beyond its bounds.

        In that case most of the plain interval may be impossible, and the sliver left to print would look precise. So
        the result also covers `mean_within_bounds`, the difference with that mean moved to its bound, give or take
        `reach`.
        """
        return min(self.mean, self.mean_within_bounds) - reach, max(self.mean, self.mean_within_bounds) + reach


class _Noise(NamedTuple):
    """The noise in one estimate, arranged by draw."""

    # For each draw, the weight of each of its sums, by the sum's index.
    weights_by_draw: dict[DrawId, dict[int, float]]
    # How many draws have each set of weights. With this tally, comparing one group with everyone takes no longer
    # however many groups there are.
    tally: Counter[Draw]

    def scaled_without(self, draw_ids: set[DrawId], factor: float) -> list[tuple[Draw, int]]:
        """Return the tally's (draw, count) pairs without the draws in `draw_ids`, and with weights times `factor`."""
        left_out = Counter(_draw(draw_id, self.weights_by_draw[draw_id]) for draw_id in draw_ids)
        return [
            (Draw(draw.dimensions, tuple([factor * weight for weight in draw.weights])), remaining)
            for draw, count in self.tally.items()
            if (remaining := count - left_out.get(draw, 0))
        ]


def difference(a: Estimate, b: Estimate) -> Difference | None:
    """Return A minus B, with its noise and its possible range, or None if a noisy count is not positive."""
    if a.count <= 0 or b.count <= 0:
        return None
    lower = None if a.lower is None or b.upper is None else a.lower - b.upper
    upper = None if a.upper is None or b.lower is None else a.upper - b.lower
    as_drawn = (a.unclamped_mean or 0) - (b.unclamped_mean or 0)
    within_bounds = (a.within_bounds.unclamped_mean or 0) - (b.within_bounds.unclamped_mean or 0)
    return Difference(as_drawn, within_bounds, _noisiest(a, b, 1, -1), lower, upper)


def ratio_interval(a: Estimate, b: Estimate) -> Interval | None:
    """Return the 95% interval of A / B, or None if it is unbounded or a mean is missing.

    Noise can take a mean beyond its bounds, such as to -3 on a scale from 0. Nearly all the ratios that fit it are then
    impossible, and the few that remain would look like a precise answer. So the interval is worked out a second time,
    with such a mean moved to its bound, and the result spans both.
    """
    as_drawn = _ratios_that_fit(a, b)
    if as_drawn is None or (a.within_bounds is a and b.within_bounds is b):
        return as_drawn
    within_bounds = _ratios_that_fit(a.within_bounds, b.within_bounds)
    if within_bounds is None:
        return None
    return (min(*as_drawn, *within_bounds), max(*as_drawn, *within_bounds))


def _ratios_that_fit(a: Estimate, b: Estimate) -> Interval | None:
    """Return the range of ratios r for which noise alone could explain A - r * B, 95% of the time.

    Return None if B cannot be told from 0, since the interval would then be unbounded. Also return None if a mean is
    missing or a noisy count is not positive.
    """
    numerator, denominator = a.unclamped_mean, b.unclamped_mean
    if numerator is None or not denominator:
        return None

    def half_width(a_factor: float, b_factor: float) -> float:
        """Return the 95% limit of the noise in a_factor * A + b_factor * B."""
        return laplace.half_width(_noisiest(a, b, a_factor, b_factor))

    @functools.cache  # The searches for the two ends try some ratios several times.
    def margin(ratio: float) -> float:
        """Return the 95% limit of the noise, less |A - ratio * B|. It is positive if the ratio fits."""
        return half_width(1, -ratio) - abs(numerator - ratio * denominator)

    b_gap_from_zero, best_ratio = abs(denominator) - half_width(0, 1), numerator / denominator
    if b_gap_from_zero <= abs(denominator) * 1e-9:
        return None

    def end(direction: int) -> float:
        """Return the low (-1) or high (1) end: double the step until it leaves the interval, then find the edge."""
        step = direction * max(margin(best_ratio) / b_gap_from_zero, math.ulp(best_ratio))
        while margin(best_ratio + step) > 0:
            step *= 2
        return laplace.edge(margin, best_ratio, best_ratio + step, precision=1e-4)

    return end(-1), end(1)


@functools.lru_cache(maxsize=8)
def _noise_cases(estimate: Estimate) -> list[_Noise]:
    """Return the estimate's noise under each assumption about the true mean that must be tried.

    With an exact count, the noise does not depend on the true mean, so there is one case. With a noisy count there are
    two: the true mean is taken to be at either end of the interval. Taking it to be the estimate itself would give
    intervals that miss too often.
    """
    true_means = estimate.interval_to_show if estimate.has_noisy_count and estimate.interval_to_show else (0,)
    cases = []
    for mean in true_means:
        weights: dict[DrawId, dict[int, float]] = defaultdict(dict)
        for coordinate, weight in estimate.noise_at(mean).items():
            weights[coordinate.draw_id][coordinate.sum_index] = weight
        tally = Counter(_draw(draw_id, draw_weights) for draw_id, draw_weights in weights.items())
        cases.append(_Noise(weights_by_draw=weights, tally=tally))
    return cases


def _draw(draw_id: DrawId, weights: dict[int, float]) -> Draw:
    """Return the draw of noise that has this id, given the weight of each of its sums by the sum's index."""
    _entry, _group, dimensions = draw_id
    return Draw(dimensions, tuple(weights.values()))


def _noisiest(a: Estimate, b: Estimate, a_factor: float, b_factor: float) -> Counter[Draw]:
    """Return the draws of noise in a_factor * A + b_factor * B, in the worst case, so that an interval is wide enough.

    Where a count is noisy, the noise depends on the unknown true mean, which is tried at each end of its interval. This
    picks the case with the largest standard deviation.

    A draw that is in only one side is scaled by that side's factor. A draw can also be in both, as when a group is
    compared with everyone. Its weights are then added sum by sum, so that the shared noise can cancel.
    """
    a_cases, b_cases = _noise_cases(a), _noise_cases(b)
    # The cases of one estimate differ only in their weights, so they all share the same draws.
    shared_ids = a_cases[0].weights_by_draw.keys() & b_cases[0].weights_by_draw.keys()
    a_sides = [(case.weights_by_draw, case.scaled_without(shared_ids, a_factor)) for case in a_cases]
    b_sides = [(case.weights_by_draw, case.scaled_without(shared_ids, b_factor)) for case in b_cases]
    candidates = []
    for (a_weights, only_in_a), (b_weights, only_in_b) in itertools.product(a_sides, b_sides):
        combined = Counter[Draw]()
        for draw, count in (*only_in_a, *only_in_b):
            combined[draw] += count
        for draw_id in shared_ids:
            in_a, in_b = a_weights[draw_id], b_weights[draw_id]
            added = {index: a_factor * in_a.get(index, 0) + b_factor * in_b.get(index, 0) for index in in_a | in_b}
            combined[_draw(draw_id, added)] += 1
        candidates.append(combined)
    return max(candidates, key=laplace.deviation)
