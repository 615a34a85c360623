"""Estimates: the one kind of value behind a released mean, a mean over several groups, an average or a difference.

An estimate is a total divided by a count. A mean over several parts adds their totals and their counts, and divides
once. Clamping a part, or dividing it by its own noisy count, before adding would give a bias that no number of parts
can shrink.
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
# Identifies one draw of noise: the entry's id, the group's index and the draw's number of dimensions.
DrawId = tuple[int, int, int]
# With a noisy count, the noise depends on where the mean lies. Its size is worked out on a grid of this many steps
# between the bounds, and interpolated.
_GRID_STEPS = 2_048


class Coordinate(NamedTuple):
    """Identifies the random number that was added to one noisy sum.

    Each group of a ledger entry gets one draw of noise. A draw is a vector with a number for each of the group's sums.
    """

    # The entry's id and the group's index, which together identify the draw.
    entry: int
    group: int
    # How many numbers the draw has, and the index of this one.
    dimensions: int
    sum_index: int

    @property
    def draw_id(self) -> DrawId:
        """A key that is equal for all the random numbers of one draw."""
        return self.entry, self.group, self.dimensions


class _Figures(NamedTuple):
    """What an estimate reports: its mean, the 95% interval and the expected size of the noise."""

    mean: float | None
    interval: Interval | None
    error: float | None


@dataclass(frozen=True, kw_only=True, eq=False)
class Estimate:
    """A noisy mean, kept as a total and a count, with a description of the noise in both."""

    # None in a dry run, which plans a release but draws no noise.
    total: float | None
    # How many values are in the total. This is noisy if blanks are ignored or the group's label is private.
    count: float
    # What the count would be if everyone had a value.
    full_count: float
    # The bounds of the values. A record of a figure that was published elsewhere may lack them.
    lower: Decimal | None
    upper: Decimal | None
    # The weight of each random number in the total and the count. It is None if the noise is not known.
    noise: Mapping[Coordinate, Weight] | None
    # If an entry holds this very figure, its mean, interval and error are taken from there.
    recorded: Figure | None = None
    # True for a mean over only some private labels, whose number of people is secret. `full_count` is then the size of
    # the public groups that those people are in.
    hides_size: bool = False

    @functools.cached_property
    def has_noisy_count(self) -> bool:
        return any(weight.in_count for weight in (self.noise or {}).values())

    @property
    def mean(self) -> float | None:
        """The noisy mean, or None in a dry run. It is clamped only if the count is noisy, since clamping adds bias."""
        return self._figures.mean

    @property
    def interval(self) -> Interval | None:
        """The 95% interval: every mean m for which noise alone could explain total - m * count."""
        return self._figures.interval

    @property
    def error(self) -> float | None:
        """The expected size of the noise in the mean."""
        return self._figures.error

    @functools.cached_property
    def planned_half_width(self) -> float:
        """Half the width of the 95% interval, if everyone has a value and the mean lies at the noisier bound."""
        if self.recorded and self.recorded.planned_half_width and not self.hides_size:
            return self.recorded.planned_half_width
        return self.planned.half_width

    @property
    def too_noisy(self) -> bool:
        """True if the figure must be a dash: its planned interval is too wide, or its noisy count is not positive."""
        if self.lower is None or self.upper is None:
            return False
        return self.count <= 0 or is_too_noisy(self.half_width_for_count, self.lower, self.upper)

    @property
    def half_width_for_count(self) -> float:
        """The planned half-width of the 95% interval, widened if the noisy count is less than the public size.

        The plan assumes that all `full_count` people have a value. If the count is a quarter of that, the result is
        four times the planned half-width.
        """
        return self.planned_half_width * (self.full_count / self.count if 0 < self.count < self.full_count else 1)

    @property
    def unclamped_mean(self) -> float | None:
        """The total over the count, as they were drawn, or None in a dry run or if the count is not positive.

        Differences and ratios start from this. Clamping it first would bias them, and their intervals would miss.
        """
        if not self.has_noisy_count:
            return self.mean
        return None if self.total is None or self.count <= 0 else self.total / self.count

    @functools.cached_property
    def interval_to_show(self) -> Interval | None:
        """The 95% interval to print. A mean beyond a bound gets the interval that it would have at that bound.

        That interval holds every mean within the bounds which the noise could explain, so it still covers 95%. Cutting
        the mean's own interval at the bound would leave a sliver, which looks precise just when the noise was large.
        """
        return self.interval and self.within_bounds.interval

    @property
    def within_bounds(self) -> "Estimate":
        """This estimate with its mean moved to the nearer bound, or this very object if the mean need not move."""
        mean = self.unclamped_mean
        if mean is None or self.lower is None or self.upper is None:
            return self
        clamped = min(max(mean, float(self.lower)), float(self.upper))
        return self if clamped == mean else replace(self, total=clamped * self.count, recorded=None)

    @property
    def centred_sum(self) -> float:
        """The sum of the values' signed distances from the middle of the bounds, in units of upper - lower."""
        lower, upper = float(self.lower or 0), float(self.upper or 0)
        return ((self.total or 0) - (lower + upper) / 2 * self.count) / (upper - lower)

    def noise_at(self, mean: float) -> dict[Coordinate, float]:
        """Return the weight of each random number in the estimate's error, supposing that `mean` is the true mean."""
        return {
            coordinate: (weight.in_total - mean * weight.in_count) / self.count
            for coordinate, weight in (self.noise or {}).items()
        }

    def weighted_draws(self) -> Counter[WeightedDraw]:
        """Return a tally of the draws of noise in this estimate, from which the width of its interval is worked out.

        A draw is one group's random vector, tallied by its number of dimensions and the weights that its numbers have
        here. Separate draws are independent, but the numbers within one are not, so they must be kept together.
        """
        by_draw = defaultdict(list)
        for coordinate, weight in (self.noise or {}).items():
            by_draw[coordinate.draw_id].append(weight)
        return Counter((dimensions, tuple(draw_weights)) for (_, _, dimensions), draw_weights in by_draw.items())

    @functools.cached_property
    def planned(self) -> PlannedInterval:
        """The interval to expect from public numbers alone, before any noise is drawn."""
        return PlannedInterval.of(self.weighted_draws(), self.lower, self.upper, self.full_count)

    @functools.cached_property
    def _figures(self) -> _Figures:
        """The mean, its 95% interval and its expected error. A dry run has no total, and so has only the error."""
        if self.recorded:
            return _Figures(self.recorded.mean, self.recorded.interval_95, self.recorded.mean_error)
        if self.total is None:
            return _Figures(mean=None, interval=None, error=self.planned.mean_error)
        if self.has_noisy_count:
            return _figures_for_noisy_count(self, self.total)
        # With an exact count, the noise is just what was planned.
        mean, half_width = self.total / self.count, self.planned.half_width
        return _Figures(mean, (mean - half_width, mean + half_width), self.planned.mean_error)


def of_figure(figure: Figure, first: Coordinate, epsilon: Decimal, *, ignores_blanks: bool) -> Estimate:
    """Return the estimate for one column's answer in a group whose size is public.

    `first` identifies the noise in the first of the column's sums. If blanks are ignored, the count is noisy too.
    """
    coordinates = [first, first._replace(sum_index=first.sum_index + 1)] if ignores_blanks else [first]
    return _from_figure(figure, figure.group_size or 1, coordinates, epsilon, "blanks" if ignores_blanks else None)


def of_private_label(
    figure: Figure, public_size: int, first: Coordinate, epsilon: Decimal, count_index: int | None = None
) -> Estimate:
    """Return the estimate for one column's answer among people who have one private label, whose number is secret.

    `public_size` is the size of the public group that they are in. Both their sum of values and their count are noisy.
    `first` identifies the noise in the sum. The count's noise is at `count_index` in the same draw, by default next.
    """
    count_coordinate = first._replace(sum_index=first.sum_index + 1 if count_index is None else count_index)
    return _from_figure(figure, public_size, [first, count_coordinate], epsilon, "label")


def _from_figure(
    figure: Figure, size: int, coordinates: Sequence[Coordinate], epsilon: Decimal, hidden: Hidden
) -> Estimate:
    """Return the estimate for a stored figure, by recovering its total, its count and the weights of its noise.

    `size` is the public number of people, and `coordinates` identify the noise in the figure's sums. `hidden` says why
    the count is noisy: "blanks" if blanks are ignored, "label" for a private label, or None if the count is exact. A
    figure with a noisy count stores that count as `present`, and its total relative to the middle of the bounds.
    """
    noise = dict(zip(coordinates, weights.of_sums(figure.lower, figure.upper, epsilon, hidden), strict=True))
    if figure.present is None or figure.centred_sum is None:
        count = float(size)
        total = None if figure.mean is None else figure.mean * size
    else:
        lower, upper = float(figure.lower or 0), float(figure.upper or 0)
        width, middle = upper - lower, (lower + upper) / 2
        count = figure.present
        total = width * figure.centred_sum + middle * count
    return Estimate(
        total=total,
        count=count,
        full_count=size,
        lower=figure.lower,
        upper=figure.upper,
        noise=noise,
        recorded=figure if figure.mean_error else None,
        hides_size=hidden == "label",
    )


def of_drawn_theme(as_drawn: Estimate, questions: int) -> Estimate:
    """Return the estimate for a theme that was released as one figure, scaled up to count answers and not people.

    Its sums were divided by its number of `questions` before noise was added. Multiplying back keeps the mean and the
    interval, but makes a theme of 5 questions weigh as much as 5 single ones when they are combined.
    """
    if questions == 1:
        return as_drawn
    return replace(
        as_drawn,
        total=None if as_drawn.total is None else as_drawn.total * questions,
        count=as_drawn.count * questions,
        full_count=as_drawn.full_count * questions,
        noise={coordinate: weight.times(questions) for coordinate, weight in (as_drawn.noise or {}).items()},
    )


def of_all_labels(parts: Sequence[Estimate], *, ignores_blanks: bool) -> Estimate:
    """Return the mean of a whole public group, given an estimate for each of the private labels that divide it.

    Each label's count is noisy, but the whole group's size is public. Unless blanks are ignored, that size replaces the
    sum of the noisy counts.

    A label's total is its noisy centred sum plus its noisy count times the middle of the bounds. Putting the public
    size in place of the counts there too leaves only the noise of the centred sums.
    """
    size, together = parts[0].full_count, pooled(parts)
    if ignores_blanks:
        # A dry run has no total and no noisy count, so it plans for the public size.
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
    """Return the mean of all the answers in `parts`, by adding their totals and their counts.

    For example, 30 / 10 and 100 / 20 give 130 / 30. Parts may share a random number, as columns share a count, and its
    weights then add up. Pass `recorded` if an entry already stores this very mean, so that the stored figure is the one
    that is reported.
    """
    noise: dict[Coordinate, Weight] = {}
    for part in parts:
        for coordinate, weight in (part.noise or {}).items():
            noise[coordinate] = noise[coordinate].plus(weight) if coordinate in noise else weight
    totals = [part.total for part in parts if part.total is not None]
    lowers = [part.lower for part in parts if part.lower is not None]
    uppers = [part.upper for part in parts if part.upper is not None]
    return Estimate(
        total=math.fsum(totals) if totals else None,
        count=math.fsum(part.count for part in parts),
        full_count=math.fsum(part.full_count for part in parts),
        lower=min(lowers) if len(lowers) == len(parts) else None,
        upper=max(uppers) if len(uppers) == len(parts) else None,
        noise=noise,
        recorded=recorded,
        hides_size=any(part.hides_size for part in parts),
    )


def plain_average(parts: Sequence[Estimate]) -> Estimate:
    """Return the mean of the parts' means, with equal weight for each part. Their counts must be exact."""
    return pooled([_as_one_answer(part) for part in parts])


def _as_one_answer(part: Estimate) -> Estimate:
    """Return an estimate with the same mean and a count of 1, so that pooling gives every such part equal weight."""
    noise = {coordinate: Weight(weight.in_total / part.count) for coordinate, weight in (part.noise or {}).items()}
    return Estimate(total=part.mean, count=1, full_count=1, lower=part.lower, upper=part.upper, noise=noise)


# A kind of draw: its dimensions, and each sum's (weight in the total, weight in the count), with the bounds rescaled to
# 0 and 1.
_DrawKind = tuple[int, tuple[tuple[float, float], ...]]
# All the noise in an estimate: each kind of draw, with how many draws are of that kind.
_DrawTally = tuple[tuple[_DrawKind, int], ...]


def _rescaled_noise(estimate: Estimate, lower: float, width: float) -> _DrawTally:
    """Return an estimate's draws of noise as they would be if its bounds, `lower` and `lower + width`, were 0 and 1."""
    tally = []
    for (dimensions, draw_weights), times in estimate.weighted_draws().items():
        rescaled = tuple(
            ((weight.in_total - lower * weight.in_count) / width, weight.in_count) for weight in draw_weights
        )
        kind = (dimensions, rescaled)
        tally.append((kind, times))
    return tuple(tally)


def _figures_for_noisy_count(estimate: Estimate, total: float) -> _Figures:
    """Return the clamped mean, the 95% interval and the expected error of an estimate whose count is noisy.

    The work is done with the bounds rescaled to 0 and 1, and a `share` is a candidate mean on that scale. The interval
    holds every candidate for which noise could explain total - candidate * count. It is the whole range if the count is
    not positive, or if no mean within the bounds fits.
    """
    lower, upper, count = float(estimate.lower or 0), float(estimate.upper or 0), estimate.count
    width = upper - lower
    tally = _rescaled_noise(estimate, lower, width)
    scaled_total = (total - lower * count) / width
    best_share, ends, error = 0.5, [0.0, 1.0], 0.5

    def margin(share: float) -> float:
        """Return the 95% limit of the noise, less |total - share * count|. It is positive if the candidate fits."""
        return _interpolated_noise_size(laplace.half_width, tally, share) - abs(scaled_total - share * count)

    if count > 0:
        best_share = min(max(scaled_total / count, 0.0), 1.0)
        error = min(_interpolated_noise_size(laplace.expected_size, tally, best_share) / count, 0.5)
        if margin(best_share) > 0:
            ends = [end if margin(end) >= 0 else laplace.edge(margin, best_share, end, precision=1e-9) for end in ends]
    mean, low, high = (upper if share == 1 else min(lower + share * width, upper) for share in (best_share, *ends))
    return _Figures(mean, (low, high), error * width)


def _interpolated_noise_size(size_of: Callable[[Iterable[Draw]], float], tally: _DrawTally, share: float) -> float:
    """Return the size of the noise if the true mean lies `share` (0 to 1) of the way between the bounds.

    `size_of` measures the draws that `tally` describes, for example by their 95% half-width. It is slow, so the result
    is interpolated between the two nearest points of a grid, whose values are cached.
    """
    point, fraction = divmod(share * _GRID_STEPS, 1)
    size_below = _noise_size_at(size_of, tally, point)
    size_above = _noise_size_at(size_of, tally, point + 1)
    return (1 - fraction) * size_below + fraction * size_above


@functools.lru_cache(maxsize=8 * _GRID_STEPS)
def _noise_size_at(size_of: Callable[[Iterable[Draw]], float], tally: _DrawTally, point: float) -> float:
    """Return the size of the noise in total - mean * count, if the true mean is `point` / _GRID_STEPS (0 to 1).

    `size_of` measures the sum of the draws in `tally`, for example by its 95% half-width.
    """
    share, draws = point / _GRID_STEPS, []
    for (dimensions, weight_pairs), times in tally:
        draws += [Draw(dimensions, tuple(in_total - share * in_count for in_total, in_count in weight_pairs))] * times
    return size_of(draws)
