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
6. Everything after that uses only the noisy sums and public numbers (derived/estimates.py).
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

from ledger.model.answers import Figure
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


def answer(group: GroupSum, request: ReleaseRequest, *, draw: bool) -> Answer:
    """Add one draw of noise to all of a group's sums, and return a figure for each column.

    If the count of people is public, the figure has a noisy mean. If it is hidden, by a private label or because blanks
    are ignored, the figure has a noisy count (`present`) and a noisy sum of values measured from the middle of the
    bounds, as shares of the range (`centred_sum`). If `draw` is False, as in a dry run, it has only what is public.
    """
    columns = list(zip(group.columns, (measure.ignore_missing for measure in request.measures), strict=True))
    is_private, totals = group.private_label is not None, []
    for column, ignores_blanks in columns:
        totals += centred_totals(column) if is_private else exact_totals(column, ignore_missing=ignores_blanks)
    noisy, figures = iter(noisy_sums(totals, Fraction(request.epsilon)) if draw else ()), []
    for column, ignores_blanks in columns:
        drawn: dict[str, Any] = {}
        if draw and is_private:
            centred, half_count = next(noisy) / GRID_STEPS, next(noisy) / GRID_STEPS
            drawn = {"present": float(2 * half_count), "centred_sum": float(centred)}
        elif draw and ignores_blanks:
            # These are the noisy sums of the distances from the lower bound and from the upper bound.
            s, t = next(noisy) / GRID_STEPS, next(noisy) / GRID_STEPS
            drawn = {"present": float(s + t), "centred_sum": float((s - t) / 2)}
        elif draw:
            drawn = {"mean": Grid(column.bounds).value(next(noisy) / group.size)}
        figures.append(Figure(lower=column.bounds.lower, upper=column.bounds.upper, group_size=group.size, **drawn))
    return Answer(group.labels, group.private_label, figures)
