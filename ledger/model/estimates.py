"""From groups' noisy answers to a mean over any of them, with its error and its interval. It sees no exact sum."""

import functools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ledger.model import laplace
from ledger.model.laplace import Draw

Interval = tuple[float, float]
# With blanks ignored, the noise depends on where the mean lies. It is worked out at this many places across the bounds.
_PLACES = 2_048


class Part(NamedTuple):
    """One group's noisy answer in one column: its `mean`, or with blanks ignored, `present` and `centred_sum`.

    `present` counts those who have a value, and `centred_sum` adds up their distances from the middle of the bounds,
    as shares of the range. A dry run has none of the three.
    """

    dimensions: int
    epsilon: float
    lower: float
    upper: float
    size: int
    mean: float | None = None
    present: float | None = None
    centred_sum: float | None = None


class Estimate(NamedTuple):
    """Its fields are named as in an entry."""

    group_size: int
    mean_error: float
    mean: float | None = None
    interval_95: Interval | None = None
    present: float | None = None
    centred_sum: float | None = None


def bounds_of(parts: Iterable[Part]) -> Interval:
    ends = [end for part in parts for end in (part.lower, part.upper)]
    return min(ends), max(ends)


def planned_draws(parts: Sequence[Part]) -> list[Draw]:
    """The noise in the mean of these groups if everyone has a value; with blanks ignored, for a mean at a bound."""
    size = sum(part.size for part in parts)
    return [Draw(part.dimensions, (part.upper - part.lower) / part.epsilon / size) for part in parts]


def is_too_noisy(planned_half_width: float, lower: float, upper: float) -> bool:
    """True if the planned draws give an interval as wide as the bounds.

    It uses public numbers alone. Hiding a figure for the noise that it drew would leave all the misses in print.
    """
    return 2 * planned_half_width >= upper - lower


def estimate(parts: Sequence[Part]) -> Estimate:
    """The mean of everyone in these groups. Unless blanks are ignored it is not clamped, so the noise adds no bias."""
    size = sum(part.size for part in parts)
    if parts[0].present is not None:
        return _of_those_present(parts, size)
    draws = planned_draws(parts)
    if parts[0].mean is None:
        return Estimate(size, laplace.expected_size(draws))
    mean, reach = math.fsum((part.mean or 0) * (part.size / size) for part in parts), laplace.half_width(draws)
    return Estimate(size, laplace.expected_size(draws), mean, (mean - reach, mean + reach))


# Groups that are alike but for their answers: the dimensions, and the bounds on a scale from 0 to 1; with how many.
_Design = tuple[tuple[tuple[int, float, float], int], ...]


def _of_those_present(parts: Sequence[Part], size: int) -> Estimate:
    """The interval spans every mean that the noise could have hidden; or the whole range, if none or if no count.

    On a scale from 0 to 1, the noisy total less the true mean times the noisy count is pure noise.
    """
    (lower, upper), epsilon = bounds_of(parts), parts[0].epsilon
    width = upper - lower
    bands = [(part.dimensions, (part.lower - lower) / width, (part.upper - lower) / width) for part in parts]
    design = tuple(sorted(Counter(bands).items()))
    present = math.fsum(part.present or 0 for part in parts)
    centred = math.fsum(
        (high - low) * (part.centred_sum or 0) + (low + high - 1) / 2 * (part.present or 0)
        for part, (_, low, high) in zip(parts, bands, strict=True)
    )
    best, ends, error = 0.5, [0.0, 1.0], 0.5

    def room(mean: float) -> float:
        return _between_places(laplace.half_width, design, mean) / epsilon - abs(centred - (mean - 0.5) * present)

    if present > 0:
        best = min(max(0.5 + centred / present, 0.0), 1.0)
        error = min(_between_places(laplace.expected_size, design, best) / epsilon / present, 0.5)
        if room(best) > 0:
            ends = [end if room(end) >= 0 else laplace.edge(room, best, end, precision=1e-9) for end in ends]
    mean, low, high = (min(lower + share * width, upper) for share in (best, *ends))
    return Estimate(size, error * width, mean, (low, high), present, centred)


def _between_places(measure: Callable[[Iterable[Draw]], float], design: _Design, mean: float) -> float:
    place, beyond = divmod(mean * _PLACES, 1)
    return (1 - beyond) * _at_place(measure, design, place) + beyond * _at_place(measure, design, place + 1)


@functools.lru_cache(maxsize=8 * _PLACES)
def _at_place(measure: Callable[[Iterable[Draw]], float], design: _Design, place: float) -> float:
    mean = place / _PLACES
    return measure(Counter({Draw(d, high - mean, low - mean): count for (d, low, high), count in design}).elements())
