"""The guarantee that is stated for a release made elsewhere, and what it costs under replace-one adjacency."""

import functools
import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context, Decimal
from typing import Literal, NamedTuple

from ledger import limits
from ledger.errors import InvalidOption, Named, message
from ledger.values import exact

Mechanism = Literal["laplace", "gaussian", "other"]
Adjacency = Literal["replace-one", "add-remove"]

_DELTA_FOR_RHO = Decimal("1e-9")
_DELTA_DIGITS = Context(prec=5, rounding=ROUND_CEILING)
_FINE = Context(prec=30)


class Cost(NamedTuple):
    """The privacy cost of one release, under replace-one adjacency. `rho` and `is_laplace` tighten composed bounds.

    Only dp-ledger's own noise is known to be continuous Laplace noise. Whole-number noise composes worse.
    """

    epsilon: Decimal
    delta: Decimal = Decimal(0)
    rho: Decimal | None = None
    is_laplace: bool = False


@dataclass(frozen=True, kw_only=True)
class Guarantee:
    """The privacy guarantee of a release made elsewhere, as the user stated it.

    It has exactly one of `epsilon`, `rho` (for zCDP) and `exact` (for a figure with no noise). The rest are optional.
    """

    epsilon: Decimal | None = None
    delta: Decimal | None = None
    rho: Decimal | None = None
    exact: bool | None = None
    mechanism: Mechanism | None = None
    adjacency: Adjacency | None = None

    def __post_init__(self) -> None:
        """Refuse a guarantee that is missing, contradicts itself, or is too weak to protect anything."""
        stated = [name for name in ("epsilon", "rho", "exact") if getattr(self, name)]
        if not stated:
            raise InvalidOption("epsilon", message("is required, unless you give {rho} or {exact=True}."))
        if len(stated) > 1:
            raise InvalidOption(stated[1], message("cannot go with {}. State one guarantee.", Named(stated[0])))
        if self.exact and (self.delta or self.mechanism in ("laplace", "gaussian")):
            raise InvalidOption("exact", "means that no noise was added, so it takes no delta and no mechanism.")
        if self.mechanism == "gaussian" and not (self.delta or self.rho):
            raise InvalidOption(
                "delta", message("is required with Gaussian noise, which no epsilon covers alone. Or give {rho}.")
            )
        if self.delta is not None and not 0 < self.delta < 1:
            raise InvalidOption("delta", "must be from 0 to below 1.")
        if self.cost and self.cost.epsilon > limits.MAX_EPSILON:
            raise InvalidOption(
                stated[0], message("is so large that it protects nothing. Record the release with {exact=True}.")
            )

    @property
    def is_plain(self) -> bool:
        """True if an epsilon is all that was stated."""
        return not (self.delta or self.rho or self.exact or self.mechanism or self.adjacency)

    @property
    def may_be_laplace(self) -> bool:
        """True if nothing stated is at odds with Laplace noise under replace-one."""
        is_pure = self.epsilon is not None and not self.delta
        return is_pure and self.mechanism in (None, "laplace") and self.adjacency != "add-remove"

    @property
    def cost(self) -> Cost | None:
        """The cost under replace-one adjacency, or None for a figure with no noise.

        Replacing a person is removing one and adding one, so an add-remove guarantee applies twice. By group privacy,
        that doubles epsilon, multiplies delta by 1 + e^epsilon, and multiplies rho by 4.
        """
        steps = 2 if self.adjacency == "add-remove" else 1
        if self.rho:
            rho, delta = exact.EXACT.multiply(self.rho, steps**2), self.delta or _DELTA_FOR_RHO
            return Cost(epsilon_for(rho, delta), delta, rho)
        if not self.epsilon:
            return None
        delta = self.delta or Decimal(0)
        if delta and steps == 2:
            growth = _FINE.add(1, _FINE.exp(min(self.epsilon, Decimal(1000))))
            delta = min(_DELTA_DIGITS.multiply(growth, delta), Decimal(1))
        return Cost(exact.tidy(exact.EXACT.multiply(self.epsilon, steps)), exact.tidy(delta))


@functools.lru_cache(maxsize=1024)
def epsilon_for(rho: Decimal, delta: Decimal) -> Decimal:
    """Return the epsilon that rho-zCDP gives at this delta (Canonne, Kamath and Steinke, 2020, corollary 13).

    Each Renyi order a > 1 gives a valid epsilon, so the ternary search for the best order need not be exact. The result
    is rounded up to six decimals.
    """

    def epsilon_at(log_excess: float) -> float:
        """Return the epsilon for the Renyi order a, where `log_excess` is ln(a - 1)."""
        excess = math.exp(log_excess)  # a - 1
        return (1 + excess) * float(rho) - math.log1p(1 / excess) - (math.log1p(excess) + math.log(delta)) / excess

    low, high = -20.0, 40.0
    for _ in range(80):
        third = (high - low) / 3
        if epsilon_at(low + third) < epsilon_at(high - third):
            high -= third
        else:
            low += third
    return max(exact.rounded_up(epsilon_at(low)), exact.MILLIONTH)
