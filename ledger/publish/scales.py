"""Names the scale that a figure is on, and the unit of a difference between two figures."""

from collections.abc import Sequence
from decimal import Decimal

from ledger.derived.tables import TableLine
from ledger.model.answers import Column
from ledger.values import figures, units


def is_of_answers(column: Column) -> bool:
    """Return True if a column holds answers to a question, as its codes, its score or its themes show."""
    has_coded_answers = any(number is not None for number in (column.codes or {}).values())
    return has_coded_answers or bool(column.score or column.themes or column.measures)


def range_of(lines: Sequence[TableLine]) -> str | None:
    """Return the one range, such as "1 to 5", that all the lines' values lie in, or None if there is no such range.

    There is none if their bounds or units differ, if a record states no bounds, or if bounds vary by group.
    """
    ranges = {_range_text(part.columns[0]) for line in lines for part in line.parts or [line]}
    return ranges.pop() if len(ranges) == 1 else None


def _range_text(column: Column) -> str | None:
    """Return a column's bounds with their unit, or None if it has none or they vary by group."""
    if column.bounds_by or column.lower is None or column.upper is None:
        return None
    return figures.span(column.lower, column.upper, column.unit)


def bounds_of(lines: Sequence[TableLine]) -> tuple[Decimal | None, Decimal | None]:
    """Return the least and the greatest value that any of the lines allows, or two Nones if one has no bounds."""
    columns = [part.columns[0] for line in lines for part in line.parts or [line]]
    ends = [end for column in columns for end in (column.lower, column.upper) if end is not None]
    return (min(ends), max(ends)) if len(ends) == 2 * len(columns) else (None, None)


def unit_of_difference(line: TableLine) -> str | None:
    """Return the unit of a difference between figures like this line's, such as "USD" or "percentage points".

    Answers have no unit of their own, and differ by "points". A share from 0 to 1 does not, since a reader would take
    those for percentage points. Return None if the unit is not known.
    """
    column = line.columns[0]
    if column.unit:
        return units.of_differences(column.unit)
    return "points" if is_of_answers(column) and bounds_of([line]) != (Decimal(0), Decimal(1)) else None
