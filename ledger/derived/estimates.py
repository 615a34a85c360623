"""The one kind of value behind every figure: a released mean, a margin, an average or a difference.

Each is a total over a count. A mean over several parts adds their totals and their counts, and divides once. To clamp
a part, or to divide it by its own noisy count, before adding would give a bias that no number of parts can shrink.
"""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import NamedTuple

from ledger.model import laplace, weights
from ledger.model.answers import Figure
from ledger.model.laplace import Draw
from ledger.model.planned_interval import PlannedInterval, is_too_noisy
from ledger.model.weights import Hidden, Weight, WeightedDraw

Interval = tuple[float, float]
# With a noisy count, the noise depends on where the mean lies. It is worked out at this many places across the bounds.
_GRID_STEPS = 2_048


class Coordinate(NamedTuple):
    """One of the numbers in a draw. Each group of an entry has a draw, with `dimensions` numbers: one for each sum."""

    entry: int
    group: int
    dimensions: int
    sum: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Estimate:
    """A dry run has no total. A record may lack its bounds, and has no `noise` if its noise is not known."""

    total: float | None
    count: float
    # What the count would be if everyone had a value.
    full_count: float
    lower: Decimal | None
    upper: Decimal | None
    noise: Mapping[Coordinate, Weight] | None
    # If an entry holds this very figure, its mean, interval and error are taken from there.
    recorded: Figure | None = None
    # True for a mean over some private labels. Then `full_count` is that of the public groups that they are in.
    hides_size: bool = False

    @functools.cached_property
    def has_noisy_count(self) -> bool:
        return any(weight.in_count for weight in (self.noise or {}).values())

    @property
    def mean(self) -> float | None:
        """With an exact count it is not clamped, so that the noise adds no bias."""
        return self._figures[0]

    @property
    def interval(self) -> Interval | None:
        """The 95% interval: each m for which total - m x count could be noise alone."""
        return self._figures[1]

    @property
    def error(self) -> float | None:
        """The expected size of the noise in the mean."""
        return self._figures[2]

    @functools.cached_property
    def planned_half_width(self) -> float:
        """The interval's half-width, if everyone has a value and the mean lies at the noisier bound."""
        if self.recorded and self.recorded.planned_half_width and not self.hides_size:
            return self.recorded.planned_half_width
        return self.planned.half_width

    @property
    def too_noisy(self) -> bool:
        if self.lower is None or self.upper is None:
            return False
        if self.hides_size and self.count <= 0:
            return True
        return is_too_noisy(self.widest_half_width, self.lower, self.upper)

    @property
    def widest_half_width(self) -> float:
        """The planned one; but where the size is hidden, for the noisy count, which is all that is known of it."""
        scale = self.full_count / min(self.count, self.full_count) if self.hides_size and self.count > 0 else 1
        return self.planned_half_width * scale

    @property
    def centred_sum(self) -> float:
        """The total of the values' distances from the middle of the bounds, as shares of the range."""
        lower, upper = float(self.lower or 0), float(self.upper or 0)
        return ((self.total or 0) - (lower + upper) / 2 * self.count) / (upper - lower)

    def noise_at(self, mean: float) -> dict[Coordinate, float]:
        """The noise in the estimate, if this is the true mean."""
        return {
            coordinate: (weight.in_total - mean * weight.in_count) / self.count
            for coordinate, weight in (self.noise or {}).items()
        }

    def weighted_draws(self) -> Counter[WeightedDraw]:
        """Coordinates of one draw share its radius, and nothing else."""
        by_draw = defaultdict(list)
        for coordinate, weight in (self.noise or {}).items():
            by_draw[coordinate[:3]].append(weight)
        return Counter((dimensions, tuple(draw_weights)) for (_, _, dimensions), draw_weights in by_draw.items())

    @functools.cached_property
    def planned(self) -> PlannedInterval:
        return PlannedInterval.of(self.weighted_draws(), self.lower, self.upper, self.full_count)

    @functools.cached_property
    def _figures(self) -> tuple[float | None, Interval | None, float | None]:
        if self.recorded:
            return self.recorded.mean, self.recorded.interval_95, self.recorded.mean_error
        if self.total is None:
            return None, None, self.planned.mean_error
        if self.has_noisy_count:
            return _figures_for_noisy_count(self, self.total)
        # With an exact count, the noise is just what was planned.
        mean, half_width = self.total / self.count, self.planned.half_width
        return mean, (mean - half_width, mean + half_width), self.planned.mean_error


def of_figure(figure: Figure, first: Coordinate, epsilon: Decimal, *, ignores_blanks: bool) -> Estimate:
    """One public group's answer in one column. `first` is the coordinate of the first of its sums."""
    return _from_figure(figure, figure.group_size or 1, first, epsilon, "blanks" if ignores_blanks else None)


def of_private_label(figure: Figure, public_size: int, first: Coordinate, epsilon: Decimal) -> Estimate:
    return _from_figure(figure, public_size, first, epsilon, "label")


def _from_figure(figure: Figure, size: int, first: Coordinate, epsilon: Decimal, hidden: Hidden) -> Estimate:
    sum_weights = enumerate(weights.of_sums(figure.lower, figure.upper, epsilon, hidden), first.sum)
    lower, upper = float(figure.lower or 0), float(figure.upper or 0)
    if figure.present is None or figure.centred_sum is None:
        total = None if figure.mean is None else figure.mean * size
        count = float(size)
    else:
        total, count = (upper - lower) * figure.centred_sum + (lower + upper) / 2 * figure.present, figure.present
    return Estimate(
        total=total,
        count=count,
        full_count=size,
        lower=figure.lower,
        upper=figure.upper,
        noise={Coordinate(*first[:3], index): weight for index, weight in sum_weights},
        recorded=figure if figure.mean_error else None,
        hides_size=hidden == "label",
    )


def of_all_labels(parts: Sequence[Estimate], *, ignores_blanks: bool) -> Estimate:
    """A public group's mean, from those of all its private labels. Unless blanks are ignored, its count is known."""
    size, together = parts[0].full_count, pooled(parts)
    if ignores_blanks:
        count = size if together.total is None else together.count
        return replace(together, count=count, full_count=size, hides_size=False)
    middle = float(((together.lower or 0) + (together.upper or 0)) / 2)
    return replace(
        together,
        total=None if together.total is None else together.total + middle * (size - together.count),
        count=size,
        full_count=size,
        noise={coordinate: weight for coordinate, weight in (together.noise or {}).items() if not weight.in_count},
        hides_size=False,
    )


def pooled(parts: Sequence[Estimate], recorded: Figure | None = None) -> Estimate:
    """The mean of all the answers in these parts, which must share no coordinate."""
    totals = [part.total for part in parts if part.total is not None]
    lowers = [part.lower for part in parts if part.lower is not None]
    uppers = [part.upper for part in parts if part.upper is not None]
    return Estimate(
        total=math.fsum(totals) if totals else None,
        count=math.fsum(part.count for part in parts),
        full_count=math.fsum(part.full_count for part in parts),
        lower=min(lowers) if len(lowers) == len(parts) else None,
        upper=max(uppers) if len(uppers) == len(parts) else None,
        noise={coordinate: weight for part in parts for coordinate, weight in (part.noise or {}).items()},
        recorded=recorded,
        hides_size=any(part.hides_size for part in parts),
    )


def plain_average(parts: Sequence[Estimate]) -> Estimate:
    """The mean of the parts' means. Their counts must be exact."""
    return pooled([_as_one_answer(part) for part in parts])


def _as_one_answer(part: Estimate) -> Estimate:
    noise = {coordinate: Weight(weight.in_total / part.count) for coordinate, weight in (part.noise or {}).items()}
    return Estimate(total=part.mean, count=1, full_count=1, lower=part.lower, upper=part.upper, noise=noise)


# A kind of draw: its dimensions, and its weights in the total and the count, with the bounds taken as 0 and 1.
_Kind = tuple[int, tuple[tuple[float, float], ...]]
# Each kind, with how many draws are of it.
_Design = tuple[tuple[_Kind, int], ...]


def _figures_for_noisy_count(estimate: Estimate, total: float) -> tuple[float, Interval, float]:
    """The interval is the whole range if the count is not positive, or if no mean within the bounds fits."""
    lower, upper, count = float(estimate.lower or 0), float(estimate.upper or 0), estimate.count
    width = upper - lower
    design = tuple(
        (
            (
                dimensions,
                tuple(((weight.in_total - lower * weight.in_count) / width, weight.in_count) for weight in in_draw),
            ),
            times,
        )
        for (dimensions, in_draw), times in estimate.weighted_draws().items()
    )
    scaled_total = (total - lower * count) / width
    best, ends, error = 0.5, [0.0, 1.0], 0.5

    def room(share: float) -> float:
        return _interpolated_noise_size(laplace.half_width, design, share) - abs(scaled_total - share * count)

    if count > 0:
        best = min(max(scaled_total / count, 0.0), 1.0)
        error = min(_interpolated_noise_size(laplace.expected_size, design, best) / count, 0.5)
        if room(best) > 0:
            ends = [end if room(end) >= 0 else laplace.edge(room, best, end, precision=1e-9) for end in ends]
    mean, low, high = (upper if share == 1 else min(lower + share * width, upper) for share in (best, *ends))
    return mean, (low, high), error * width


def _interpolated_noise_size(size_of: Callable[[Iterable[Draw]], float], design: _Design, share: float) -> float:
    point, fraction = divmod(share * _GRID_STEPS, 1)
    return (1 - fraction) * _noise_size_at(size_of, design, point) + fraction * _noise_size_at(
        size_of, design, point + 1
    )


@functools.lru_cache(maxsize=8 * _GRID_STEPS)
def _noise_size_at(size_of: Callable[[Iterable[Draw]], float], design: _Design, point: float) -> float:
    share, draws = point / _GRID_STEPS, []
    for (dimensions, weight_pairs), times in design:
        draws += [Draw(dimensions, tuple(total - share * count for total, count in weight_pairs))] * times
    return size_of(draws)
