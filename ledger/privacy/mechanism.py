"""The noisy answer: the only thing that leaves this package.

Why a release is epsilon-private, for data sets that differ in one person's value:

1. A person's value depends only on their own cell, the header and the options (cells.py). Other cells can only cause
   a refusal, and a refusal releases nothing.
2. Each value becomes a whole number from 0 to GRID_STEPS (grid.py), and those are added exactly. So replacing one
   value moves one group's sum by at most GRID_STEPS, and no other group's at all: the groups are public.
3. Each sum takes its own Laplace draw of scale GRID_STEPS / epsilon, which makes that sum epsilon-private. The sum is
   whole, so rounding the draw to the midpoint of its step is the same as rounding the noisy sum: post-processing.
4. Everything after that uses only the noisy sums and public numbers.
"""

from dataclasses import dataclass
from fractions import Fraction

from ledger import sources
from ledger.errors import NotArrived, Refusal
from ledger.model.requests import ReleaseRequest
from ledger.privacy.grid import Grid
from ledger.privacy.sampler import GRID_STEPS, laplace_midpoint
from ledger.scanning import bulk, rows
from ledger.scanning.summary import GroupSum
from ledger.sources.table import Reading


@dataclass(frozen=True)
class GroupMean:
    label: str
    size: int
    mean: float | None


@dataclass(frozen=True)
class Answer:
    """Without --by-public there is one group. A dry run has the sizes, which are public, and no means."""

    size: int
    mean: float | None
    groups: list[GroupMean]


def noisy_sum(total: int, epsilon: Fraction) -> Fraction:
    return total + laplace_midpoint(GRID_STEPS / epsilon)


def noisy_answer(source: sources.Source, request: ReleaseRequest, min_size: int, *, draw: bool) -> Answer:
    with sources.discreet(source):
        return _with_noise(exact_sums(source, request, min_size), request, draw)


def _with_noise(sums: list[GroupSum], request: ReleaseRequest, draw: bool) -> Answer:
    size = sum(group.size for group in sums)
    if not draw:
        return Answer(size, None, [GroupMean(group.label, group.size, None) for group in sums])
    grid = Grid(request.bounds)
    noisy = [noisy_sum(group.steps, Fraction(request.epsilon)) for group in sums]
    groups = [
        GroupMean(each.label, each.size, grid.mean(total, each.size)) for each, total in zip(sums, noisy, strict=True)
    ]
    return Answer(size, grid.mean(sum(noisy, Fraction(0)), size), groups)


def exact_sums(source: sources.Source, request: ReleaseRequest, min_size: int = 1) -> list[GroupSum]:
    """Each group's sum of grid steps, by the quickest route that the source allows. All routes give the same sums."""
    if source.is_database:
        from ledger.scanning import pushdown

        sums = pushdown.scan(source, request)
    else:
        columns = (request.column or "", *request.label_columns.values())
        with sources.open_table(source, Reading(columns, request)) as table:
            sums = bulk.scan(table, request, source.progress) or rows.scan(table, request, min_size)

    name = source.typed_name
    which = ' where "{}" is "{}"'.format(*request.where_public) if request.where_public else ""
    if not sums.size:
        raise NotArrived(f"{name} has no rows{which}.")
    if sums.size < min_size:
        raise NotArrived(f"{name} has fewer rows{which} than min_group_size, {min_size:,}.")
    if request.group_size != "auto" and sums.size != request.group_size:
        raise Refusal(
            f"{name} has {'more' if sums.size > request.group_size else 'fewer'} rows{which} than --group-size "
            f"{request.group_size}. Check both, or declare the row count public with --group-size auto."
        )
    return sums.ordered()
