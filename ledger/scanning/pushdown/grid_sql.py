"""`Grid.step` in a database's SQL. The same IEEE operations in the same order give the same integer."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import func

from ledger.privacy.grid import GRID_STEPS, Grid

Sql = sa.ColumnElement[Any]


def double(number: float, dialect: str) -> Sql:
    """Return SQL for exactly this float, usually as a cast of its shortest text.

    SQLite reads some such texts as a neighbouring float, so it gets a parameter instead. Short whole numbers are still
    written out: it reads them exactly, and a survey's scores would take thousands of parameters, which is slow.
    """
    if dialect != "sqlite":
        return sa.cast(sa.literal_column(f"'{number!r}'"), sa.Double)
    is_short = number.is_integer() and abs(number) < 1e6
    return sa.literal_column(f"{number:.1f}", sa.Double) if is_short else sa.literal(number, sa.Double)


def step(grid: Grid, value: Sql, dialect: str) -> Sql:
    """Return SQL for `Grid.step`: the value clamped to the bounds, as a whole number of steps above the lower one.

    `value` must not be NaN. NULL gives 0, on every engine.
    """
    least, greatest = (func.min, func.max) if dialect == "sqlite" else (func.least, func.greatest)
    lower, upper = double(grid.lower, dialect), double(grid.upper, dialect)
    clamped = least(greatest(func.coalesce(value, lower), lower), upper, type_=sa.Double)
    scaled = (clamped - lower) * double(grid.steps_per_unit, dialect) + double(0.5, dialect)
    whole = sa.cast(scaled if dialect == "sqlite" else func.floor(scaled), sa.BigInteger)  # SQLite's cast truncates.
    return least(whole, sa.literal_column(str(GRID_STEPS)), type_=sa.BigInteger)
