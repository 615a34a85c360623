"""The grid: a value is clamped to the bounds and becomes a whole number from 0 to GRID_STEPS."""

from fractions import Fraction
from typing import Any

import sqlalchemy as sa
from sqlalchemy import func

from ledger.model.scenario import Bounds
from ledger.privacy.sampler import GRID_STEPS

Sql = sa.ColumnElement[Any]


def double(number: float) -> Sql:
    """A float in SQL, from its shortest text, which every engine reads back as the same float."""
    return sa.cast(sa.literal_column(f"'{number!r}'"), sa.Double)


class Grid:
    """Privacy needs only that a step lies in [0, GRID_STEPS], so the last thing done to it is to clamp it.

    `step` and `step_sql` do the same IEEE operations in the same order, so every engine gives the same integer.
    """

    def __init__(self, bounds: Bounds) -> None:
        self._bounds = bounds
        self._lower, self._upper = float(bounds.lower), float(bounds.upper)
        self._per_unit = float(GRID_STEPS / Fraction(bounds.range))

    def step(self, value: float) -> int:
        """`value` must not be NaN."""
        clamped = self._lower if value < self._lower else self._upper if value > self._upper else value
        step = int((clamped - self._lower) * self._per_unit + 0.5)
        return step if step < GRID_STEPS else GRID_STEPS

    def step_sql(self, value: Sql, dialect: str, stand_in: float | None = None) -> Sql:
        """`value` must not be NaN, nor NULL unless there is a `stand_in`: engines disagree on clamping those."""
        least, greatest = (func.min, func.max) if dialect == "sqlite" else (func.least, func.greatest)
        # SQLite reads some decimal texts as a neighbouring float, so it is given its constants as parameters.
        constant = (lambda number: sa.literal(number, sa.Double)) if dialect == "sqlite" else double
        value = value if stand_in is None else func.coalesce(value, constant(stand_in))
        clamped = least(greatest(value, constant(self._lower)), constant(self._upper), type_=sa.Double)
        scaled = (clamped - constant(self._lower)) * constant(self._per_unit) + constant(0.5)
        whole = sa.cast(
            scaled if dialect == "sqlite" else func.floor(scaled), sa.BigInteger
        )  # SQLite's cast truncates.
        return least(whole, sa.literal_column(str(GRID_STEPS)), type_=sa.BigInteger)

    def mean(self, steps: Fraction, size: int) -> float:
        """Back from a noisy sum to the bounds' unit. It is not clamped, so the noise adds no bias."""
        return float(Fraction(self._bounds.lower) + steps * Fraction(self._bounds.range) / GRID_STEPS / size)
