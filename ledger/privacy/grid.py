"""The grid: a value is clamped to the bounds and becomes a whole number from 0 to GRID_STEPS."""

from fractions import Fraction

from ledger.model.scenario import Bounds

GRID_STEPS = 2**40


class Grid:
    """Converts values within the bounds to whole steps from 0 to GRID_STEPS, so that they add up exactly.

    Privacy needs only that a step lies in [0, GRID_STEPS], so the last thing done to it is to clamp it.
    """

    def __init__(self, bounds: Bounds) -> None:
        self.bounds = bounds
        self.lower, self.upper = float(bounds.lower), float(bounds.upper)
        self.steps_per_unit = float(GRID_STEPS / Fraction(bounds.range))

    def step(self, value: float) -> int:
        """Clamp a value, which must not be NaN, to the bounds, and return the nearest step.

        scanning/pushdown/grid_sql.py and scanning/quick/cells_sql.py do the same in SQL.
        """
        clamped = self.lower if value < self.lower else self.upper if value > self.upper else value
        step = int((clamped - self.lower) * self.steps_per_unit + 0.5)
        return step if step < GRID_STEPS else GRID_STEPS

    def value(self, steps: Fraction) -> float:
        """Return the value, in the unit of the bounds, that lies this many steps above the lower bound."""
        return float(Fraction(self.bounds.lower) + steps * Fraction(self.bounds.range) / GRID_STEPS)
