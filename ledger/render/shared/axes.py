"""A chart's axis, in percent of the plot, so that the chart fits any width."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from ledger.values import figures


@dataclass(frozen=True)
class Axis:
    """A chart's vertical axis, which starts at the value `bottom` and rises by `steps` round steps of size `step`."""

    bottom: float
    step: float
    steps: int

    @classmethod
    def over(cls, lowest: float, highest: float) -> "Axis":
        """Return an axis that covers the values from `lowest` to `highest`, with 5% of room above.

        Its step is 1, 2 or 5 times a power of ten, chosen to give about five steps. For 0 to 9, it runs to 10 by 2.
        """
        span = (highest - lowest) * 1.05 or 1
        magnitude = 10.0 ** math.floor(math.log10(span / 4))
        step = next(size * magnitude for size in (1, 2, 5, 10) if size * magnitude * 5 > span)
        bottom = math.floor(lowest / step) * step
        return cls(bottom, step, math.floor((lowest + span - bottom) / step) + 1)

    def height(self, value: float | Decimal) -> float:
        """Return a value's vertical position, in percent down from the top as in SVG: the axis's bottom is 100."""
        return round(100 - 100 * (float(value) - self.bottom) / (self.steps * self.step), 2)

    @property
    def levels(self) -> list[tuple[float, str]]:
        """The position and the label of each grid line, from the bottom up."""
        values = (self.bottom + index * self.step for index in range(self.steps + 1))
        return [(self.height(value), figures.rounded(value, 6)) for value in values]


@dataclass(frozen=True)
class BoundedAxis:
    """An axis from `low` to `high` that never passes the bounds of its figures. It has a tick every `step`."""

    low: Decimal
    high: Decimal
    step: Decimal

    @classmethod
    def over(cls, values: Sequence[Decimal], lower: Decimal | None, upper: Decimal | None) -> "BoundedAxis":
        """Return an axis that covers the values. It ends at round numbers, or at a bound if that comes first."""
        least, greatest = min(values), max(values)
        step = Decimal(f"{Axis.over(0, float(greatest - least or abs(greatest))).step:.1g}")
        low, high = (math.ceil(least / step) - 1) * step, (math.floor(greatest / step) + 1) * step
        if lower is not None:
            low = max(low, min(lower, least))
        if upper is not None:
            high = min(high, max(upper, greatest))
        return cls(low, high, step)

    def position(self, value: Decimal) -> float:
        """Return how far along the axis a value lies, in percent from its low end."""
        return round(float(100 * (value - self.low) / (self.high - self.low)), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """The position and the label of each round number on the axis, from the low end."""
        multiples = range(math.ceil(self.low / self.step), math.floor(self.high / self.step) + 1)
        return [(self.position(count * self.step), figures.in_full(count * self.step)) for count in multiples]
