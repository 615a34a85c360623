"""The noisy answer: the only thing that leaves the private part of a release.

Why a release is epsilon-private, for data sets that differ in one person's values, in any or all of its columns,
and in their private label:

1. A person's value depends only on their own cells, the header and the options (scanning/cells.py). Other cells can
   only cause a refusal, and a refusal releases nothing. With --per-person, all of a person's rows are first made one
   value, and it is that value which is clamped.
2. Public labels and their groups' sizes are no secret, nor are each group's bounds, which follow from its public label.
   Small groups are pooled by their sizes alone, so a pool is one more public group.
3. Each value becomes a whole number s from 0 to GRID_STEPS within those bounds (grid.py). A column gives a group the
   exact sum of s. Where blanks are ignored it also gives the sum of GRID_STEPS - s, and a blank adds to neither. So
   replacing one person moves each of one group's sums by at most GRID_STEPS, and no other group's at all.
4. Each group takes its own draw, of one number for each sum, with density proportional to exp(-max |x| / scale), where
   the scale is GRID_STEPS / epsilon (sampler.py). Such a move changes that maximum by at most GRID_STEPS, and so the
   chance of any output by at most a factor e^epsilon. For one sum, the draw is plain Laplace noise.
5. With private labels, each public group has a group for every listed label, whether or not anyone has it, and each of
   those takes its own draw. There a column gives two sums: of s - GRID_STEPS / 2, and of GRID_STEPS / 2 for each
   person who has a value. A blank adds to neither, so one person's share of any sum lies within GRID_STEPS / 2 of 0.
   If the replaced person keeps their label, one group's sums move by at most GRID_STEPS each, as in step 4. If their
   label changes, one group loses a share and another gains one, which changes the chance of each of those two groups'
   outputs by at most a factor e^(epsilon / 2). Either way, the factors multiply to at most e^epsilon.
6. Under a private label, the columns that do not ignore blanks all have the same count. It is drawn once for them all.
   That leaves out some of step 5's sums and changes none of the others, so the argument stands.
7. With --themes-only, a theme of m columns takes the place of those columns. Each of its sums is the total of theirs,
   divided by m and rounded down. A person moves that total by at most m x GRID_STEPS, and so moves the result by at
   most GRID_STEPS; a share under a private label is likewise within GRID_STEPS / 2. Both limits are whole numbers, so
   rounding down cannot exceed them. A column may be in several themes, since steps 4 and 5 limit each sum on its own.
8. Everything after that uses only the noisy sums and public numbers (derived/estimates.py).
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from ledger.model.answers import Figure
from ledger.model.drawing import DrawLayout
from ledger.model.requests import ReleaseRequest
from ledger.model.scenario import Bounds
from ledger.privacy.grid import GRID_STEPS, Grid
from ledger.privacy.sampler import laplace_midpoints


@dataclass(frozen=True)
class ColumnSum:
    """One group's exact sum of one column. The bounds are public, and the other two fields are private."""

    bounds: Bounds
    # How many people in the group have a value, and the sum of those values in grid steps.
    present: int = field(repr=False)
    steps: int = field(repr=False)


@dataclass(frozen=True)
class GroupSum:
    """The exact sums for one group: one for each column.

    `labels` and `size` are those of a public group; the pool of small groups has no labels. With a `private_label`, the
    sums are over the people in that public group who have the label.
    """

    labels: tuple[str, ...] | None
    size: int
    columns: Sequence[ColumnSum]
    private_label: str | None = None


class Answer(NamedTuple):
    """The noisy answer for one group: a figure for each column. Without --by-public there is one public group."""

    labels: tuple[str, ...] | None
    private_label: str | None
    # Each figure's `group_size` is that of the public group, even under a private label.
    figures: list[Figure]


def exact_totals(column: ColumnSum, *, ignore_missing: bool) -> list[int]:
    """Return the exact sums to which noise is added, for a column in a group that has no private label.

    The first adds up each value's steps above the lower bound. If blanks are ignored, a second adds up its steps below
    the upper bound, so that the two give the count. Replacing one person moves each sum by at most GRID_STEPS.
    """
    return [column.steps, column.present * GRID_STEPS - column.steps] if ignore_missing else [column.steps]


def centred_totals(column: ColumnSum) -> list[int]:
    """Return the two exact sums to which noise is added, for a column in a group that has a private label.

    The first adds up each value's steps from the middle of the grid. The second adds GRID_STEPS / 2 for each person who
    has a value. One person's share of each sum lies within GRID_STEPS / 2 of 0.
    """
    half_count = column.present * GRID_STEPS // 2
    return [column.steps - half_count, half_count]


def noisy_sums(totals: Sequence[int], epsilon: Fraction) -> list[Fraction]:
    """Return the sums with one draw of noise added, which hides a change of up to GRID_STEPS in all of them at once."""
    noise = laplace_midpoints(len(totals), GRID_STEPS / epsilon)
    return [total + offset for total, offset in zip(totals, noise, strict=True)]


def pooled_totals(totals_by_measure: Sequence[list[int]]) -> list[int]:
    """Return a theme's sums from those of its measures (step 7). For a single measure, they are its own sums.

    It divides the finished sums. Dividing the count and the steps apart would let one person move a sum further.
    """
    return [sum(totals) // len(totals) for totals in zip(*totals_by_measure, strict=True)]


def _noisy_columns(totals_by_column: list[list[int]], layout: DrawLayout, epsilon: Fraction) -> list[list[Fraction]]:
    """Add a single draw of noise to the sums of all columns together, and return them split by column again.

    Columns that share a count give the same exact sum for it, so it takes one place in the draw (step 6).
    """
    all_totals = [0] * layout.dimensions
    for indexes, totals in zip(layout.sum_indexes, totals_by_column, strict=True):
        for index, total in zip(indexes, totals, strict=True):
            all_totals[index] = total
    noisy = noisy_sums(all_totals, epsilon)
    return [[noisy[index] for index in indexes] for indexes in layout.sum_indexes]


def _figure(bounds: Bounds, group_size: int, noisy: list[Fraction], *, has_private_label: bool) -> Figure:
    """Return the figure for one column of a group, given its noisy sums in grid steps. A dry run has no sums.

    One sum gives a mean. There are two if the count of people is hidden. They give a noisy count (`present`), and a
    noisy sum of values measured from the middle of the bounds, as shares of the range (`centred_sum`).
    """
    figure = partial(Figure, lower=bounds.lower, upper=bounds.upper, group_size=group_size)
    if not noisy:
        return figure()
    if has_private_label:
        centred, half_count = (total / GRID_STEPS for total in noisy)
        return figure(present=float(2 * half_count), centred_sum=float(centred))
    if len(noisy) == 2:  # Blanks are ignored. Each value's distances from the two bounds add up to one range.
        above_lower, below_upper = (total / GRID_STEPS for total in noisy)
        return figure(present=float(above_lower + below_upper), centred_sum=float((above_lower - below_upper) / 2))
    [total] = noisy
    return figure(mean=Grid(bounds).value(total / group_size))


def answer(group: GroupSum, request: ReleaseRequest, *, draw: bool) -> Answer:
    """Add one draw of noise to all of a group's sums, and return a figure for each measure or drawn theme.

    If `draw` is False, as in a dry run, the figures have only what is public: the bounds and the group's size.
    """
    has_private_label = group.private_label is not None
    by_measure = [
        centred_totals(column) if has_private_label else exact_totals(column, ignore_missing=measure.ignore_missing)
        for column, measure in zip(group.columns, request.measures, strict=True)
    ]
    by_column = [pooled_totals([by_measure[index] for index in drawn.measure_indexes]) for drawn in request.drawn]
    noisy = _noisy_columns(by_column, request.layout, Fraction(request.epsilon)) if draw else [[]] * len(by_column)
    # A theme's measures all have the same bounds.
    bounds = [group.columns[drawn.measure_indexes[0]].bounds for drawn in request.drawn]
    figures = [
        _figure(column_bounds, group.size, sums, has_private_label=has_private_label)
        for column_bounds, sums in zip(bounds, noisy, strict=True)
    ]
    return Answer(group.labels, group.private_label, figures)
