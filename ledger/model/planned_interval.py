"""The interval to expect of a mean before its noise is drawn. It follows from public numbers alone."""

from collections import Counter
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

from ledger.model import laplace
from ledger.model.laplace import Draw
from ledger.model.weights import WeightedDraw

# A figure is shown only if its planned half-width is less than this share of the range of its bounds.
WIDEST_HALF_WIDTH = 1 / 4


@dataclass(frozen=True)
class PlannedInterval:
    """The noise to expect in a mean, worked out from public numbers before any noise is drawn.

    It assumes that everyone has a value, and that the mean lies at the bound where the noise is larger. Entries,
    tables, dry runs and `plan` all get their planned intervals from here.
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
        """Return the plan for a mean of `size` answers, given the draws of noise that enter its total and its count.

        To first order, the error in total / count is (noise in the total - mean x noise in the count) / size. If the
        count is noisy, that depends on the unknown mean, so the plan takes the bound at which it is larger.

        `lower` and `upper` bound the whole mean, even if its groups have bounds of their own. A group's noisy count
        weighs more, the further its bounds are from the mean.
        """
        lower, upper = lower or Decimal(0), upper or Decimal(0)

        def noise_at(mean: float) -> Counter[Draw]:
            """Return the draws, each weighted as it enters the error if the true mean is `mean`."""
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
        """True if the interval is too wide, for its bounds, for the figure to be shown."""
        return is_too_noisy(self.half_width, self.lower, self.upper)


def is_too_noisy(planned_half_width: float, lower: Decimal, upper: Decimal) -> bool:
    """Return True if the planned interval is at least half as wide as the bounds, so that the figure means nothing.

    It never goes by the mean that was drawn. Hiding a figure for that would leave all the misses in print.
    """
    return planned_half_width >= WIDEST_HALF_WIDTH * float(upper - lower)
