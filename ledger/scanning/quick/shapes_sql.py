"""SQL that finds the rows which scanning/body.py and checks/shapes.py must see. It may find too many, never too few."""

from collections.abc import Sequence

from ledger.scanning.checks import shapes
from ledger.scanning.layout import Layout
from ledger.scanning.quick.cells_sql import MeasureSql
from ledger.sources import duck, titles
from ledger.sources.table import FILLER, Row
from ledger.values import names

_FEW = 8
# To look at every cell of a row, DuckDB must read every column. In a wider table, Python does that for the few rows.
_NARROW = 30


def reasons(
    layout: Layout, cells: Sequence[str], top: Sequence[Row], values: Sequence[MeasureSql], has_line_breaks: bool
) -> list[str]:
    """Return SQL conditions, of which any one sends a row to Python because it may not be a person.

    They find rows that may be empty, have one filled cell, be a total, or hide other rows in a quoted cell. `cells` is
    the SQL for each column, and `values` for each measure. `top`, the table's first rows, only helps to choose cheap
    tests.
    """
    sample = [row for _, row in top[:100] if len(row) == layout.width]
    # The columns, from the fewest blanks to the most. A blank in the first of them best tells a sparse row apart.
    fullest = sorted(range(layout.width), key=lambda index: sum(not row[index] for row in sample))
    # SQL that is true if the fullest public column may be blank. An empty row has that, and no value either.
    public_may_be_filler = next(
        (_may_be_filler(cells[index]) for index in fullest if index not in layout.protected_indexes), "true"
    )
    value_may_be_filler = _may_be_filler(cells[layout.columns.values[0]])
    may_be_empty = (
        f"CASE WHEN {values[0].name} IS NULL THEN {public_may_be_filler} AND {value_may_be_filler} ELSE false END"
    )
    conditions = [may_be_empty] if layout.request.allows_missing or layout.columns.filters else []
    if not layout.checks_each_row:
        return conditions
    conditions += [public_may_be_filler] if layout.request.allows_missing else []
    if len(layout.indexes_with_header) >= 3:
        # A row with one filled cell is blank in at least two of any three columns.
        first, second, third = (_may_be_blank(cells[index]) for index in fullest[:3])
        conditions.append(f"CASE WHEN {first} THEN {second} OR {third} ELSE {second} AND {third} END")
    if layout.label_indexes:
        conditions += _totals(layout, cells, sample, values)
    if has_line_breaks:
        # A cell may hide rows if it has a line break, and as many fields as a whole row.
        has_rows = f"len(string_split(cell, {duck.literal(str(layout.table.separator))})) >= {layout.width}"
        swallows = f"list_bool_or([regexp_matches(cell, '[\r\n]') AND {has_rows} FOR cell IN [{', '.join(cells)}]])"
        conditions.append(
            f"CASE WHEN regexp_matches(concat({', '.join(cells)}), '[\r\n]') THEN {swallows} ELSE false END"
        )
    return conditions


def _totals(
    layout: Layout, cells: Sequence[str], sample: Sequence[Sequence[str]], values: Sequence[MeasureSql]
) -> list[str]:
    """Return SQL conditions that find every row which may be a total.

    One for each label column looks for a total's label there. The last looks for a total's word in any column that is
    not private, if the row's first label is blank or a value is huge. `sample` is some of the first rows.
    """
    is_narrow, conditions = layout.width <= _NARROW, []
    has_gap = duck.any_of(map(_may_be_blank, cells)) if is_narrow else "true"
    for index in layout.label_indexes:
        cell, first_titled = cells[index], layout.indexes_with_header[0]
        # A label that may also be a name counts only in a sparse row. In the first titled column or before it, any
        # blank makes the row sparse. Further right, the first titled column must be blank.
        is_sparse = has_gap if index <= first_titled else _may_be_blank(cells[first_titled])
        is_total = f"{_matches(cell, titles.TOTAL)} OR ({is_sparse} AND {_matches(cell, titles.MAY_BE_TOTAL)})"
        conditions.append(
            f"CASE WHEN {_is_unusual(cell, [row[index] for row in sample])} THEN {is_total} ELSE false END"
        )
    is_huge = [f"abs({value.number()}) > {duck.double(huge)}" for value, huge in zip(values, layout.huge, strict=True)]
    has_word = duck.any_of(_matches(cells[index], titles.MAY_BE_TOTAL) for index in layout.other_indexes)
    is_unlike_the_rest = duck.any_of([_may_be_blank(cells[layout.label_indexes[0]]), *is_huge])
    return [*conditions, f"CASE WHEN {is_unlike_the_rest} THEN {has_word if is_narrow else 'true'} ELSE false END"]


def _matches(cell: str, pattern: str) -> str:
    """Return SQL that searches the cell for a pattern, ignoring case.

    DuckDB's regular expressions know only ASCII's spaces, so here any character beyond ASCII may be a space.
    """
    spaced = pattern.replace(r"\s", r"[^!-~]")
    return f"regexp_matches({cell}, {duck.literal(f'(?is){spaced}')})"


def _is_unusual(cell: str, sample: Sequence[str]) -> str:
    """Return a cheap SQL test that is false for most cells like those in `sample`, but never for a total's label."""
    usual = {text for text in sample if names.is_unicode(text) and not shapes.may_have_doubts(text)}
    if 0 < len(usual) <= _FEW:  # The column has a few categories, so anything else is unusual.
        return f"{cell} NOT IN ({', '.join(map(duck.literal, usual))})"
    if all(text.replace(".", "", 1).isdecimal() for text in usual):  # It has numbers, so text is unusual.
        return f"TRY_CAST({cell} AS DOUBLE) IS NULL"
    return _matches(cell, titles.MAY_BE_TOTAL)


def _may_be_blank(cell: str) -> str:
    """Return SQL that is true if the cell is empty, or starts with a space or a control character."""
    return f"{cell} < '!'"


def _may_be_filler(cell: str) -> str:
    """Return SQL that is true if the cell is empty (-1), or starts with a character that an empty row may hold."""
    return f"unicode({cell}) IN {(-1, *map(ord, FILLER))}"
