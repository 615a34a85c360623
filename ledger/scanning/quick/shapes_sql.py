"""SQL that finds the rows which scanning/body.py and checks/shapes.py must see. It may find too many, never too few."""

from collections.abc import Sequence

from ledger.scanning.checks import shapes
from ledger.scanning.layout import Layout
from ledger.scanning.quick.cells_sql import MeasureSql
from ledger.sources import duck, titles
from ledger.sources.table import FILLER, Row
from ledger.values import names

_MOST_CATEGORIES = 8
# To look at every cell of a row, DuckDB must read every column. In a wider table, Python does that for the few rows.
_MOST_COLUMNS_TO_SEARCH = 30


def odd_conditions(
    layout: Layout, cells: Sequence[str], top: Sequence[Row], values: Sequence[MeasureSql], has_line_breaks: bool
) -> list[str]:
    """Return SQL conditions, of which any one sends a row to Python because it may not be a person.

    They find rows that may be empty, have one filled cell, be a total, or hide other rows in a quoted cell. `cells` is
    the SQL for each column, and `values` for each measure. `top`, the table's first rows, only helps to choose cheap
    tests.
    """
    sample = [row for _, row in top[:100] if len(row) == layout.width]
    # The columns, from the fewest blanks to the most. Testing the fullest for blanks raises the fewest false alarms.
    fullest = sorted(range(layout.width), key=lambda index: sum(not row[index] for row in sample))
    public_may_be_filler = _public_may_be_filler(layout, cells, fullest)
    conditions = []
    # An empty row needs its own test only if its missing value would not send it to Python anyway.
    if layout.request.allows_missing or layout.columns.filters:
        conditions.append(_may_be_empty(cells[layout.columns.values[0]], values[0].name, public_may_be_filler))
    if not layout.checks_each_row:
        return conditions
    if layout.request.allows_missing:  # A row with nothing but its values is then refused.
        conditions.append(public_may_be_filler)
    if len(layout.indexes_with_header) >= 3:
        conditions.append(_may_have_one_cell([cells[index] for index in fullest[:3]]))
    if layout.label_indexes:
        conditions += _total_conditions(layout, cells, sample, values)
    if has_line_breaks:
        conditions.append(_may_hide_rows(layout, cells))
    return conditions


def _public_may_be_filler(layout: Layout, cells: Sequence[str], fullest: Sequence[int]) -> str:
    """Return SQL that is true if the row's cell may be mere filler, such as spaces or commas, in one public column.

    Every empty row passes this test. Few others do, since it uses the first public column in `fullest`, which lists the
    columns with the fewest blanks first. With no public column, the SQL is always true.
    """
    for index in fullest:
        if index not in layout.protected_indexes:
            return _may_be_filler(cells[index])
    return "true"


def _may_be_empty(value_cell: str, number: str, public_may_be_filler: str) -> str:
    """Return SQL that is true if a row may be empty: it has no number, and its value and a public cell may be blank.

    Each argument is SQL. `number` is what was read from `value_cell`.
    """
    return f"CASE WHEN {number} IS NULL THEN {public_may_be_filler} AND {_may_be_filler(value_cell)} ELSE false END"


def _may_have_one_cell(three_cells: Sequence[str]) -> str:
    """Return SQL that is true if at least two of three cells may be blank, as in any row with one filled cell."""
    first, second, third = map(_may_be_blank, three_cells)
    return f"CASE WHEN {first} THEN {second} OR {third} ELSE {second} AND {third} END"


def _may_hide_rows(layout: Layout, cells: Sequence[str]) -> str:
    """Return SQL that is true if a cell has a line break and as many fields as a whole row, as stray quotes cause."""
    all_cells = ", ".join(cells)
    has_rows = f"len(string_split(cell, {duck.literal(str(layout.table.separator))})) >= {layout.width}"
    some_cell_has_rows = f"list_bool_or([regexp_matches(cell, '[\r\n]') AND {has_rows} FOR cell IN [{all_cells}]])"
    # One search of the joined cells spares most rows the test of each cell.
    return f"CASE WHEN regexp_matches(concat({all_cells}), '[\r\n]') THEN {some_cell_has_rows} ELSE false END"


def _total_conditions(
    layout: Layout, cells: Sequence[str], sample: Sequence[Sequence[str]], values: Sequence[MeasureSql]
) -> list[str]:
    """Return SQL conditions, of which at least one is true for any row that may be a total.

    There is one for each column where a label such as "Total" would stand, and one for such a word elsewhere.
    """
    by_label = [_has_total_label(layout, cells, index, sample) for index in layout.label_indexes]
    return [*by_label, _may_be_total_elsewhere(layout, cells, values)]


def _has_total_label(layout: Layout, cells: Sequence[str], index: int, sample: Sequence[Sequence[str]]) -> str:
    """Return SQL that is true if the cell at `index` may label a total. `sample` is some of the table's first rows.

    A label that could also be a name counts only in a row that has blanks, as a total's row does.
    """
    cell = cells[index]
    is_sparse = _may_be_sparse(layout, cells, index)
    is_total = f"{_matches(cell, titles.TOTAL)} OR ({is_sparse} AND {_matches(cell, titles.MAY_BE_TOTAL)})"
    # Those patterns are slow, so a cheap test first rules out the cells that are like the sample's ordinary ones.
    is_unusual = _is_unusual(cell, [row[index] for row in sample])
    return f"CASE WHEN {is_unusual} THEN {is_total} ELSE false END"


def _may_be_sparse(layout: Layout, cells: Sequence[str], label_index: int) -> str:
    """Return SQL that is true if the row may have the blanks that a row of totals has, as in ",Total,950".

    `label_index` is where "Total" would stand. If that is right of the first column with a header, that first column
    must be blank. Otherwise any blank will do.
    """
    first_titled = layout.indexes_with_header[0]
    if label_index > first_titled:
        return _may_be_blank(cells[first_titled])
    if (
        layout.width > _MOST_COLUMNS_TO_SEARCH
    ):  # Reading every column would be slow, so assume a blank and let Python check.
        return "true"
    return duck.any_of(map(_may_be_blank, cells))


def _may_be_total_elsewhere(layout: Layout, cells: Sequence[str], values: Sequence[MeasureSql]) -> str:
    """Return SQL that is true if a row has a blank first label or a huge value, and may have a word such as "total"."""
    is_huge = [f"abs({value.number()}) > {duck.double(huge)}" for value, huge in zip(values, layout.huge, strict=True)]
    is_unlike_the_rest = duck.any_of([_may_be_blank(cells[layout.label_indexes[0]]), *is_huge])
    if (
        layout.width > _MOST_COLUMNS_TO_SEARCH
    ):  # Reading every column would be slow, so assume the word and let Python check.
        may_have_word = "true"
    else:
        may_have_word = duck.any_of(_matches(cells[index], titles.MAY_BE_TOTAL) for index in layout.other_indexes)
    return f"CASE WHEN {is_unlike_the_rest} THEN {may_have_word} ELSE false END"


def _matches(cell: str, pattern: str) -> str:
    """Return SQL that searches the cell for a pattern, ignoring case.

    DuckDB's regular expressions know only ASCII's spaces, so here any character beyond ASCII may be a space.
    """
    spaced = pattern.replace(r"\s", r"[^!-~]")
    return f"regexp_matches({cell}, {duck.literal(f'(?is){spaced}')})"


def _is_unusual(cell: str, sample: Sequence[str]) -> str:
    """Return a cheap SQL test that is false for most cells like those in `sample`, but never for a total's label."""
    usual = {text for text in sample if names.is_unicode(text) and not shapes.may_have_doubts(text)}
    if 0 < len(usual) <= _MOST_CATEGORIES:  # Anything but the column's few categories is unusual.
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
