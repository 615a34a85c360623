"""The interval to expect of a mean before its noise is drawn. It follows from public numbers alone."""

from collections import Counter
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

from ledger.model import laplace
from ledger.model.laplace import Draw
from ledger.model.weights import WeightedDraw


@dataclass(frozen=True)
class PlannedInterval:
    """The noise in a mean, if everyone has a value and the mean lies at the bound where that noise is larger.

    Entries, tables, dry runs and `plan` all get their planned intervals from here.
    """

    draws: Counter[Draw]
    lower: Decimal
    upper: Decimal
    # For one of a column's private labels, how many labels share the people. They are taken to be of equal size.
    labels: int = 1

    @classmethod
    def of(
        cls, draws: Counter[WeightedDraw], lower: Decimal | None, upper: Decimal | None, size: float
    ) -> "PlannedInterval":
        """Plan a mean of `size` answers, given the draws of noise that enter its total and its count.

        The bounds are those of the whole mean. A band's noisy count weighs more, the further it is from the mean.
        """
        lower, upper = lower or Decimal(0), upper or Decimal(0)

        def noise_at(mean: float) -> Counter[Draw]:
            noise = Counter[Draw]()
            for (dimensions, weights), times in draws.items():
                noise[Draw(dimensions, tuple([(total - mean * count) / size for total, count in weights]))] += times
            return noise

        if not any(weight.in_count for _, weights in draws for weight in weights):
            return cls(noise_at(0), lower, upper)
        return cls(max(noise_at(float(lower)), noise_at(float(upper)), key=laplace.deviation), lower, upper)

    def for_one_of(self, labels: int) -> "PlannedInterval":
        """Return the plan for one of this many private labels, which share the people equally."""
        return replace(self, labels=labels)

    @cached_property
    def half_width(self) -> float:
        """Half the width of the 95% interval."""
        return laplace.half_width(self.draws) * self.labels

    @property
    def mean_error(self) -> float:
        """The expected size of the noise."""
        return laplace.expected_size(self.draws) * self.labels

    @property
    def too_noisy(self) -> bool:
        return is_too_noisy(self.half_width, self.lower, self.upper)


def is_too_noisy(planned_half_width: float, lower: Decimal, upper: Decimal) -> bool:
    """Return True if the planned interval is as wide as the bounds.

    This uses public numbers alone. Hiding a figure for the noise that it drew would leave all the misses in print.
    """
    return 2 * planned_half_width >= float(upper - lower)
