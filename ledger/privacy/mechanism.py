"""The noisy answer: the only thing that leaves the private part of a release.

Why a release is epsilon-private, for data sets that differ in one person's value:

1. A person's value depends only on their own cells, the header and the options (scanning/cells.py). Other cells can
   only cause a refusal, and a refusal releases nothing. With --per-person, all of a person's rows are first made one
   value, and it is that value which is clamped.
2. Each value becomes a whole number from 0 to GRID_STEPS (grid.py), and those are added exactly. So replacing one
   value moves one group's sum by at most GRID_STEPS, and no other group's at all: labels and sizes are public.
   Small groups are pooled by their sizes alone, so a pool is one more public group.
3. Each sum takes its own Laplace draw of scale GRID_STEPS / epsilon, which makes that sum epsilon-private. The sum is
   whole, so rounding the draw to the midpoint of its step is the same as rounding the noisy sum: post-processing.
4. With --ignore-missing, who has a value is private too, so a group has two sums. With H for half of GRID_STEPS, a
   person with step s adds (s - H, H), and one with no value adds (0, 0). Another value moves the pair by at most
   (2H, 0); a value for a blank moves it by at most (H, H). Either way the two moves add up to at most GRID_STEPS, so
   one draw of that same scale on each sum makes the pair epsilon-private.
5. Everything after that uses only the noisy sums and public numbers (estimates.py).
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from ledger.model.requests import ReleaseRequest
from ledger.model.scenario import Bounds
from ledger.privacy import estimates
from ledger.privacy.estimates import Estimate
from ledger.privacy.grid import GRID_STEPS
from ledger.privacy.sampler import laplace_midpoint

_HALF = GRID_STEPS // 2


@dataclass(frozen=True)
class ColumnSum:
    """The bounds are public. How many of a group have a value, and the sum of their steps, are private."""

    bounds: Bounds
    present: int = field(repr=False)
    steps: int = field(repr=False)


@dataclass(frozen=True)
class GroupSum:
    """`labels` and `size` are public; a pool has no labels."""

    labels: tuple[str, ...] | None
    size: int
    columns: Sequence[ColumnSum]


@dataclass(frozen=True)
class Answer:
    """Without --by-public there is one group."""

    overall: Estimate
    groups: list[tuple[tuple[str, ...] | None, Estimate]]


def noisy_sum(total: int, epsilon: Fraction) -> Fraction:
    """Hide any change of up to GRID_STEPS in a sum."""
    return total + laplace_midpoint(GRID_STEPS / epsilon)


def exact_totals(group: GroupSum, *, ignore_missing: bool) -> tuple[int, ...]:
    """What takes the noise. Replacing one person moves these by at most GRID_STEPS in all."""
    [own] = group.columns
    return (own.steps - own.present * _HALF, own.present * _HALF) if ignore_missing else (own.steps,)


def answer(groups: Sequence[GroupSum], request: ReleaseRequest, *, draw: bool) -> Answer:
    """Without `draw`, the answer has only what is public."""
    epsilon, ignore_missing = Fraction(request.epsilon), bool(request.ignore_missing)
    noisy = [
        [noisy_sum(total, epsilon) for total in exact_totals(group, ignore_missing=ignore_missing)] if draw else []
        for group in groups
    ]
    together = [sum(totals, Fraction(0)) for totals in zip(*noisy, strict=True)]
    return Answer(
        _estimate(request, sum(group.size for group in groups), len(groups), together),
        [
            (group.labels, _estimate(request, group.size, 1, totals))
            for group, totals in zip(groups, noisy, strict=True)
        ],
    )


def _estimate(request: ReleaseRequest, size: int, draws: int, noisy: Sequence[Fraction]) -> Estimate:
    if not noisy:
        return estimates.planned(request.bounds, request.epsilon, size, draws)
    estimate = estimates.of_those_present if request.ignore_missing else estimates.of_everyone
    return estimate(request.bounds, request.epsilon, size, draws, *noisy)
