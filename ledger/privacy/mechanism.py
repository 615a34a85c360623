"""The noisy answer: the only thing that leaves the private part of a release.

Why a release is epsilon-private, for data sets that differ in one person's value:

1. A person's value depends only on their own cell, the header and the options (scanning/cells.py). Other cells can only
   cause a refusal, and a refusal releases nothing.
2. Each value becomes a whole number from 0 to GRID_STEPS (grid.py), and those are added exactly. So replacing one
   value moves one group's sum by at most GRID_STEPS, and no other group's at all: the groups are public.
3. Each sum takes its own Laplace draw of scale GRID_STEPS / epsilon, which makes that sum epsilon-private. The sum is
   whole, so rounding the draw to the midpoint of its step is the same as rounding the noisy sum: post-processing.
4. Everything after that uses only the noisy sums and public numbers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction

from ledger.model.scenario import Bounds
from ledger.privacy.grid import GRID_STEPS, Grid
from ledger.privacy.sampler import laplace_midpoint


@dataclass
class GroupSum:
    """One group's labels and size, which are public, and its exact sum of grid steps, which is not."""

    labels: tuple[str, ...]
    size: int = 0
    steps: int = field(default=0, repr=False)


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
    """Hide any one value in a sum of grid steps."""
    return total + laplace_midpoint(GRID_STEPS / epsilon)


def answer(sums: Sequence[GroupSum], bounds: Bounds, epsilon: Decimal, *, draw: bool) -> Answer:
    size = sum(group.size for group in sums)
    if not draw:
        return Answer(size, None, [GroupMean("".join(group.labels), group.size, None) for group in sums])
    grid = Grid(bounds)
    noisy = [noisy_sum(group.steps, Fraction(epsilon)) for group in sums]
    groups = [
        GroupMean("".join(each.labels), each.size, grid.value(total / each.size))
        for each, total in zip(sums, noisy, strict=True)
    ]
    return Answer(size, grid.value(sum(noisy, Fraction(0)) / size), groups)
