"""Two bounds on many releases together that can be far below their sum. Every approximation here rounds upward."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from ledger import limits
from ledger.errors import InvalidOption, require
from ledger.model.entries import Json
from ledger.model.guarantee import Cost
from ledger.values import exact

CONDITION = "It holds only if the epsilons were fixed in advance, as in a schedule."

# How many releases had each cost.
Costs = Mapping[Cost, int]

# Composing gains next to nothing on an epsilon this large, and its loss distribution is wide: it is simply added.
_ADDED_ABOVE = 20
# The accountant's time and memory grow with the number of distinct epsilons and of points in a distribution.
_MAX_RUNGS = 250
_MAX_POINTS = 200_000
# The odometer's one parameter. Choosing it after seeing the spend would void the bound, so it never changes.
_GAMMA = 0.03


class Bound(NamedTuple):
    epsilon: Decimal
    delta: Decimal


class Composed(NamedTuple):
    tight: Bound
    anytime: Bound

    @classmethod
    def of(cls, costs: Costs, delta: Decimal) -> "Composed":
        return cls(tight(costs, delta), anytime(costs, delta))

    def to_json(self) -> Json:
        bounds = self._asdict().items()
        return {
            f"{name}_{part}": exact.plain(value) for name, bound in bounds for part, value in bound._asdict().items()
        }


def parse_delta(given: object) -> Decimal:
    delta = exact.number("delta", given)
    if not limits.MIN_DELTA <= delta < 1:
        raise InvalidOption("delta", f"must be from {limits.MIN_DELTA:g} to below 1. A usual value is 1e-6.")
    return delta


def summed(costs: Costs) -> Bound:
    """The exact sums, which hold however the releases were chosen."""
    return Bound(
        exact.total_of_counts((cost.epsilon, count) for cost, count in costs.items()),
        exact.total_of_counts((cost.delta, count) for cost, count in costs.items() if cost.delta),
    )


def _capped(bound: Bound, costs: Costs) -> Bound:
    total = summed(costs)
    return bound._replace(epsilon=min(bound.epsilon, total.epsilon)) if total.delta <= bound.delta else bound


def anytime(costs: Costs, delta: Decimal) -> Bound:
    """It holds however the releases were chosen, and whenever one looks.

    This is the mixture odometer of Whitehouse, Ramdas, Rogers and Wu, "Fully-Adaptive Composition in Differential
    Privacy" (2023). Releases that have a delta but no rho are added on top.
    """
    on_top = {cost: count for cost, count in costs.items() if cost.delta and not cost.rho}
    rho = sum(float(cost.rho or cost.epsilon**2 / 2) * count for cost, count in costs.items() if cost not in on_top)
    spread = 2 * rho + _GAMMA
    epsilon = exact.rounded_up(rho + math.sqrt(spread * math.log(spread / (_GAMMA * float(delta) ** 2))) if rho else 0)
    added = summed(on_top)
    return _capped(Bound(exact.add(epsilon, added.epsilon), exact.add(delta, added.delta)), costs)


def tight(costs: Costs, delta: Decimal) -> Bound:
    """It holds for a plan fixed in advance. Noise of an unknown kind counts as the worst kind: randomised response."""
    accountant = require("dp_accounting.pld.privacy_loss_distribution", "tight", "--delta")
    added = {cost: count for cost, count in costs.items() if cost.epsilon > _ADDED_ABOVE}
    gaussian = {cost: count for cost, count in costs.items() if cost.noise == "gaussian" and cost not in added}
    others = {cost: count for cost, count in costs.items() if cost not in added and cost not in gaussian}
    rho = sum(float(cost.rho or 0) * count for cost, count in gaussian.items())
    composed = _composed(accountant, others, rho, float(delta)) if others or rho else 0.0
    if not math.isfinite(composed):
        return summed(costs)
    epsilon = exact.add(exact.rounded_up(composed), summed(added).epsilon)
    return _capped(Bound(epsilon, exact.add(delta, summed(added | others).delta)), costs)


def _composed(accountant: Any, costs: Costs, gaussian_rho: float, delta: float) -> float:
    rungs = {
        is_laplace: _ladder({cost: count for cost, count in costs.items() if (cost.noise == "laplace") == is_laplace})
        for is_laplace in (True, False)
    }
    spread = math.sqrt(2 * gaussian_rho + sum(count * float(cost.epsilon) ** 2 for cost, count in costs.items()))
    width = 20 * spread if gaussian_rho else min(2 * float(summed(costs).epsilon), 20 * spread)
    step = max(width / _MAX_POINTS, min(1e-4, spread / math.sqrt(sum(costs.values()) or 1) / 100))
    # The accountant has no replace-one events; noise for a sensitivity of 1 is the same thing.
    losses = [
        accountant.from_laplace_mechanism(1 / epsilon, value_discretization_interval=step).self_compose(count)
        for epsilon, count in sorted(rungs[True].items())
    ]
    losses += [
        _worst_loss(accountant, epsilon, step).self_compose(count) for epsilon, count in sorted(rungs[False].items())
    ]
    if gaussian_rho:
        losses.append(
            accountant.from_gaussian_mechanism((2 * gaussian_rho) ** -0.5, value_discretization_interval=step)
        )
    while len(losses) > 1:  # Pairwise, so that most of the work is on short distributions.
        paired = [left.compose(right) for left, right in zip(losses[::2], losses[1::2], strict=False)]
        losses = paired + losses[2 * len(paired) :]
    return float(losses[0].get_epsilon_for_delta(delta))


def _worst_loss(accountant: Any, epsilon: float, step: float) -> Any:
    """Randomised response, whose loss is epsilon or -epsilon.

    The accountant's own version rounds each loss up a whole step, which adds up. Here each loss is shared between the
    steps on either side so as to keep the mean of e^-loss, which is still an upper bound (Doroshenko and others, 2022).
    """
    masses: dict[int, float] = defaultdict(float)
    for loss in (epsilon, -epsilon):
        below, mass = math.floor(loss / step), 1 / (1 + math.exp(-loss))
        upper_share = min(max(math.expm1(below * step - loss) / math.expm1(-step), 0), 1)
        masses[below] += mass * (1 - upper_share)
        masses[below + 1] += mass * upper_share
    return accountant.PrivacyLossDistribution(accountant.pld_pmf.create_pmf(masses, step, 0, True).to_dense_pmf())


def _ladder(costs: Costs) -> Counter[float]:
    """Round the epsilons up until few enough are distinct: by 1%, then by more."""
    ratio = 1.01
    rungs = Counter[float]()
    for cost, count in costs.items():
        rungs[float(cost.epsilon)] += count
    given = sorted(rungs.items(), reverse=True)
    while len(rungs) > _MAX_RUNGS:
        rungs, rung = Counter(), math.inf
        for size, count in given:
            rung = size if size * ratio < rung else rung
            rungs[rung] += count
        ratio *= 1.01
    return rungs
