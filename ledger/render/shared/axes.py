"""A chart's axis, in percent of the plot, so that the chart fits any width."""

import math
from dataclasses import dataclass
from decimal import Decimal

from ledger.values import figures


@dataclass(frozen=True)
class Axis:
    """A vertical axis with round steps."""

    bottom: float
    step: float
    steps: int

    @classmethod
    def over(cls, lowest: float, highest: float) -> "Axis":
        span = (highest - lowest) * 1.05 or 1
        magnitude = 10.0 ** math.floor(math.log10(span / 4))
        step = next(size * magnitude for size in (1, 2, 5, 10) if size * magnitude * 5 > span)
        bottom = math.floor(lowest / step) * step
        return cls(bottom, step, math.floor((lowest + span - bottom) / step) + 1)

    def height(self, value: float | Decimal) -> float:
        return round(100 - 100 * (float(value) - self.bottom) / (self.steps * self.step), 2)

    @property
    def levels(self) -> list[tuple[float, str]]:
        values = (self.bottom + index * self.step for index in range(self.steps + 1))
        return [(self.height(value), figures.rounded(value, 6)) for value in values]
