"""Two bounds on many releases together that can be far below their sum. Every approximation here rounds upward."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from ledger import limits
from ledger.errors import InvalidOption, Named, require
from ledger.model.entries import Json
from ledger.model.guarantee import Cost, epsilon_for
from ledger.values import exact

CONDITION = (
    "It holds only if the epsilons were fixed in advance, as in a schedule. "
    "It covers only the roster's own entries, in the dates shown."
)

# How many releases had each cost.
Costs = Mapping[Cost, int]

# Composing gains next to nothing on an epsilon this large, and its loss distribution is wide: it is simply added.
_ADDED_ABOVE = 20
# The accountant's time and memory grow with the number of distinct epsilons and of points in a distribution.
_MAX_EPSILONS = 250
_MAX_POINTS = 200_000
# The accountant composes by FFT and makes no allowance for rounding, so the delta that it works out can be too low.
# Against extended precision, the error was at most about 1.2e-16 for each release. This allows 80 times as much.
_ROUNDING_PER_RELEASE = 1e-14
# The odometer's one parameter. Choosing it after seeing the spend would void the bound, so it never changes.
_GAMMA = 0.03


class Bound(NamedTuple):
    """An (epsilon, delta) guarantee that covers several releases together."""

    epsilon: Decimal
    delta: Decimal


class Composed(NamedTuple):
    """Two bounds on the combined privacy cost of a set of releases, each with an `epsilon` and a `delta`.

    `tight` holds only if the epsilons were fixed in advance. `anytime` holds however they were chosen.
    """

    tight: Bound
    anytime: Bound

    @classmethod
    def of(cls, costs: Costs, delta: Decimal) -> "Composed":
        return cls(tight(costs, delta), anytime(costs, delta))

    def to_json(self) -> Json:
        """Return the fields tight_epsilon, tight_delta, anytime_epsilon and anytime_delta."""
        bounds = self._asdict().items()
        return {
            f"{name}_{part}": exact.plain(value) for name, bound in bounds for part, value in bound._asdict().items()
        }


def parse_delta(value: object) -> Decimal:
    delta = exact.number("delta", value)
    if not limits.MIN_DELTA <= delta < 1:
        raise InvalidOption("delta", f"must be from {limits.MIN_DELTA:g} to below 1. A usual value is 1e-6.")
    return delta


def summed(costs: Costs) -> Bound:
    """Return the exact sums of the epsilons and of the deltas, which hold however the releases were chosen."""
    return Bound(
        exact.total_of_counts((cost.epsilon, count) for cost, count in costs.items()),
        exact.total_of_counts((cost.delta, count) for cost, count in costs.items() if cost.delta),
    )


def _capped_at_sum(bound: Bound, costs: Costs) -> Bound:
    """Return the bound, lowering its epsilon to the plain sum of `costs` if that is smaller and needs no more delta."""
    total = summed(costs)
    return bound._replace(epsilon=min(bound.epsilon, total.epsilon)) if total.delta <= bound.delta else bound


def anytime(costs: Costs, delta: Decimal) -> Bound:
    """Return a bound that holds however the releases were chosen, and whenever it is checked (a privacy odometer).

    `costs` counts the releases of each cost. This is the mixture odometer of Whitehouse, Ramdas, Rogers and Wu,
    "Fully-Adaptive Composition in Differential Privacy" (2023). It works on rho (zCDP), and a plain epsilon counts as a
    rho of half its square. Releases that have a delta but no rho are added on top.
    """
    with_delta = {cost: count for cost, count in costs.items() if cost.delta and not cost.rho}
    rho = sum(float(cost.rho or cost.epsilon**2 / 2) * n for cost, n in costs.items() if cost not in with_delta)
    spread = 2 * rho + _GAMMA
    epsilon = exact.rounded_up(rho + math.sqrt(spread * math.log(spread / (_GAMMA * float(delta) ** 2))) if rho else 0)
    added = summed(with_delta)
    return _capped_at_sum(Bound(exact.add(epsilon, added.epsilon), exact.add(delta, added.delta)), costs)


def tight(costs: Costs, delta: Decimal) -> Bound:
    """Return a bound on releases whose costs were fixed in advance. `costs` counts the releases of each cost.

    Epsilons are composed by the dp-accounting library, except for very large ones, which are simply added. A release
    made with another tool counts as the worst noise that its guarantee allows: for an epsilon, that is randomised
    response. Rhos (zCDP) are added up and converted, with half of `delta` if epsilons need the other half.
    """
    accountant = require("dp_accounting.pld.privacy_loss_distribution", "tight", Named("delta"))
    large = {cost: count for cost, count in costs.items() if cost.epsilon > _ADDED_ABOVE and not cost.rho}
    ordinary = {cost: count for cost, count in costs.items() if cost not in large and not cost.rho}
    rho = exact.total_of_counts((cost.rho, count) for cost, count in costs.items() if cost.rho)
    delta_share = delta / 2 if rho and ordinary else delta
    composed = _accountant_epsilon(accountant, ordinary, float(delta_share)) if ordinary else 0.0
    epsilon = Decimal("Infinity")
    if math.isfinite(composed):
        epsilon = exact.add(exact.rounded_up(composed), epsilon_for(rho, delta_share) if rho else Decimal(0))
    if ordinary:  # An epsilon is also a rho, of half its square. That gives a bound even where the accountant has none.
        squares = ((exact.EXACT.multiply(cost.epsilon, cost.epsilon), count) for cost, count in ordinary.items())
        total_rho = exact.EXACT.fma(exact.total_of_counts(squares), Decimal("0.5"), rho)  # squares * 0.5 + rho
        epsilon = min(epsilon, epsilon_for(total_rho, delta))
    bound = Bound(exact.add(epsilon, summed(large).epsilon), exact.add(delta, summed(large | ordinary).delta))
    return _capped_at_sum(bound, costs)


def _accountant_epsilon(accountant: Any, costs: Costs, delta: float) -> float:
    """Return the epsilon of all the releases together at `delta`, by composing their privacy loss distributions.

    `accountant` is dp-accounting's privacy_loss_distribution module. The result is infinity if its rounding errors
    could use up the whole delta.
    """
    delta -= _ROUNDING_PER_RELEASE * sum(costs.values())
    if delta <= 0:
        return math.inf
    laplace_counts = _counts_by_epsilon({cost: count for cost, count in costs.items() if cost.is_laplace})
    other_counts = _counts_by_epsilon({cost: count for cost, count in costs.items() if not cost.is_laplace})
    step = _grid_step(costs)
    # The accountant has no replace-one events; noise for a sensitivity of 1 is the same thing.
    losses = [
        accountant.from_laplace_mechanism(1 / epsilon, value_discretization_interval=step).self_compose(count)
        for epsilon, count in sorted(laplace_counts.items())
    ]
    losses += [
        _worst_loss(accountant, epsilon, step).self_compose(count) for epsilon, count in sorted(other_counts.items())
    ]
    while len(losses) > 1:  # Pairwise, so that most of the work is on short distributions.
        paired = [left.compose(right) for left, right in zip(losses[::2], losses[1::2], strict=False)]
        unpaired = [losses[-1]] if len(losses) % 2 else []
        losses = paired + unpaired
    return float(losses[0].get_epsilon_for_delta(delta))


def _grid_step(costs: Costs) -> float:
    """Return the spacing of the grid on which the privacy loss of these releases is worked out.

    It is a hundredth of a typical epsilon, and at most 1e-4, unless the grid would then have too many points.
    """
    spread = math.sqrt(sum(count * float(cost.epsilon) ** 2 for cost, count in costs.items()))
    typical_epsilon = spread / math.sqrt(sum(costs.values()) or 1)
    grid_width = min(2 * float(summed(costs).epsilon), 20 * spread)
    return max(grid_width / _MAX_POINTS, min(1e-4, typical_epsilon / 100))


def _worst_loss(accountant: Any, epsilon: float, step: float) -> Any:
    """Return the privacy loss distribution of randomised response, the worst case for `epsilon`, on a grid of `step`.

    The loss is epsilon or -epsilon. The accountant's own version rounds each loss up a whole step, which adds up. Here
    each loss is shared between the steps on either side so as to keep the mean of e^-loss, which is still an upper
    bound (Doroshenko and others, 2022).
    """
    masses: dict[int, float] = defaultdict(float)
    for loss in (epsilon, -epsilon):
        below, mass = math.floor(loss / step), 1 / (1 + math.exp(-loss))
        upper_share = min(max(math.expm1(below * step - loss) / math.expm1(-step), 0), 1)
        masses[below] += mass * (1 - upper_share)
        masses[below + 1] += mass * upper_share
    return accountant.PrivacyLossDistribution(accountant.pld_pmf.create_pmf(masses, step, 0, True).to_dense_pmf())


def _counts_by_epsilon(costs: Costs) -> Counter[float]:
    """Return the number of releases at each epsilon, rounding epsilons up until at most _MAX_EPSILONS differ.

    An epsilon is rounded up to a larger one that is within 1% of it. If too many remain, it tries 2%, and so on.
    """
    ratio = 1.01
    counts = Counter[float]()
    for cost, count in costs.items():
        counts[float(cost.epsilon)] += count
    largest_first = sorted(counts.items(), reverse=True)
    while len(counts) > _MAX_EPSILONS:
        counts, rounded_up = Counter(), math.inf
        for epsilon, count in largest_first:
            rounded_up = epsilon if epsilon * ratio < rounded_up else rounded_up
            counts[rounded_up] += count
        ratio *= 1.01
    return counts
