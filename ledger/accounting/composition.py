"""The tight (epsilon, delta) bound for many Laplace releases. Every approximation here rounds upward."""

import math
from collections import Counter
from collections.abc import Mapping
from decimal import Decimal

from ledger import limits
from ledger.errors import InvalidOption, require
from ledger.values import exact

CONDITION = "It holds only if the epsilons were fixed in advance, as in a schedule."

# Composing gains next to nothing on an epsilon this large, and its loss distribution is wide: it is simply added.
_ADDED_ABOVE = 20
# The accountant's time and memory grow with the number of distinct epsilons and of points in a distribution.
_MAX_RUNGS = 250
_MAX_POINTS = 200_000


def parse_delta(given: object) -> Decimal:
    delta = exact.number("delta", given)
    if not limits.MIN_DELTA <= delta < 1:
        raise InvalidOption("delta", f"must be from {limits.MIN_DELTA:g} to below 1. A usual value is 1e-6.")
    return delta


def summed(spends: Mapping[Decimal, int]) -> Decimal:
    """The exact total of releases, given as a count for each epsilon."""
    return exact.total_of_counts(spends.items())


def tight_epsilon(spends: Mapping[Decimal, int], delta: Decimal) -> Decimal:
    """An epsilon for which all these releases together are (epsilon, delta)-private. It never exceeds their sum."""
    accountant = require("dp_accounting.pld.privacy_loss_distribution", "tight", "--delta")
    composed = {epsilon: count for epsilon, count in spends.items() if epsilon <= _ADDED_ABOVE and count}
    added = summed({epsilon: count for epsilon, count in spends.items() if epsilon > _ADDED_ABOVE})
    if not composed:
        return added
    rungs = _ladder(composed)
    spread = math.sqrt(sum(count * epsilon**2 for epsilon, count in rungs.items()))
    width = min(2 * float(summed(composed)), 20 * spread)
    step = max(width / _MAX_POINTS, min(1e-4, spread / math.sqrt(sum(rungs.values())) / 100))
    # The accountant has no replace-one Laplace event; noise of scale 1 / epsilon on sensitivity 1 is the same thing.
    losses = [
        accountant.from_laplace_mechanism(1 / epsilon, value_discretization_interval=step).self_compose(count)
        for epsilon, count in sorted(rungs.items())
    ]
    while len(losses) > 1:  # Pairwise, so that most of the work is on short distributions.
        paired = [left.compose(right) for left, right in zip(losses[::2], losses[1::2], strict=False)]
        losses = paired + losses[2 * len(paired) :]
    bound = losses[0].get_epsilon_for_delta(float(delta))
    if not math.isfinite(bound):
        return summed(spends)
    return min(exact.total([Decimal(math.ceil(bound * 10**6)).scaleb(-6), added]), summed(spends))


def _ladder(spends: Mapping[Decimal, int]) -> Counter[float]:
    """Round the epsilons up until few enough are distinct: by 1%, then by more."""
    ratio = 1.01
    rungs = Counter[float]()
    for epsilon, count in spends.items():
        rungs[float(epsilon)] += count
    given = sorted(rungs.items(), reverse=True)
    while len(rungs) > _MAX_RUNGS:
        rungs, rung = Counter(), math.inf
        for size, count in given:
            rung = size if size * ratio < rung else rung
            rungs[rung] += count
        ratio *= 1.01
    return rungs
