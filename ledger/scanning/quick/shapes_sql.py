"""SQL that finds the rows which body.py and shapes.py must see. It may find too many, and never too few."""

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
    """Conditions, of which any one makes a row odd."""
    sample = [row for _, row in top[:100] if len(row) == layout.width]
    # A sparse row has a blank in these columns, where most others have none.
    fullest = sorted(range(layout.width), key=lambda index: sum(not row[index] for row in sample))
    other = next((_may_be_filler(cells[index]) for index in fullest if index not in layout.protected_indexes), "true")
    value_may_be_filler = _may_be_filler(cells[layout.columns.values[0]])
    may_be_empty = f"CASE WHEN {values[0].name} IS NULL THEN {other} AND {value_may_be_filler} ELSE false END"
    conditions = [may_be_empty] if layout.request.allows_missing or layout.columns.filters else []
    if not layout.checks_each_row:
        return conditions
    conditions += [other] if layout.request.allows_missing else []
    if len(layout.titled) >= 3:
        first, second, third = (_may_be_blank(cells[index]) for index in fullest[:3])
        conditions.append(f"CASE WHEN {first} THEN {second} OR {third} ELSE {second} AND {third} END")
    if layout.label_indexes:
        conditions += _totals(layout, cells, sample, values)
    if has_line_breaks:
        has_rows = f"len(string_split(cell, {duck.literal(str(layout.table.separator))})) >= {layout.width}"
        swallows = f"list_bool_or([regexp_matches(cell, '[\r\n]') AND {has_rows} FOR cell IN [{', '.join(cells)}]])"
        conditions.append(
            f"CASE WHEN regexp_matches(concat({', '.join(cells)}), '[\r\n]') THEN {swallows} ELSE false END"
        )
    return conditions


def _totals(
    layout: Layout, cells: Sequence[str], sample: Sequence[Sequence[str]], values: Sequence[MeasureSql]
) -> list[str]:
    is_narrow, conditions = layout.width <= _NARROW, []
    has_gap = duck.any_of(map(_may_be_blank, cells)) if is_narrow else "true"
    for index in layout.label_indexes:
        cell, is_sparse = cells[index], has_gap if index <= layout.titled[0] else _may_be_blank(cells[layout.titled[0]])
        is_total = f"{_matches(cell, titles.TOTAL)} OR ({is_sparse} AND {_matches(cell, titles.MAY_BE_TOTAL)})"
        conditions.append(
            f"CASE WHEN {_is_unusual(cell, [row[index] for row in sample])} THEN {is_total} ELSE false END"
        )
    is_huge = [f"abs({value.number()}) > {duck.double(huge)}" for value, huge in zip(values, layout.huge, strict=True)]
    has_word = duck.any_of(_matches(cells[index], titles.MAY_BE_TOTAL) for index in layout.other_indexes)
    is_unlike_the_rest = duck.any_of([_may_be_blank(cells[layout.label_indexes[0]]), *is_huge])
    return [*conditions, f"CASE WHEN {is_unlike_the_rest} THEN {has_word if is_narrow else 'true'} ELSE false END"]


def _matches(cell: str, pattern: str) -> str:
    """RE2 knows only ASCII's spaces, so here any character beyond ASCII may be one."""
    spaced = pattern.replace(r"\s", r"[^!-~]")
    return f"regexp_matches({cell}, {duck.literal(f'(?is){spaced}')})"


def _is_unusual(cell: str, sample: Sequence[str]) -> str:
    """A cheap test that clears most cells, if they are like the sample. It clears none that may be a total's label."""
    usual = {text for text in sample if names.is_unicode(text) and not shapes.may_have_doubts(text)}
    if 0 < len(usual) <= _FEW:
        return f"{cell} NOT IN ({', '.join(map(duck.literal, usual))})"
    if all(text.replace(".", "", 1).isdecimal() for text in usual):
        return f"TRY_CAST({cell} AS DOUBLE) IS NULL"
    return _matches(cell, titles.MAY_BE_TOTAL)


def _may_be_blank(cell: str) -> str:
    return f"{cell} < '!'"


def _may_be_filler(cell: str) -> str:
    return f"unicode({cell}) IN {(-1, *map(ord, FILLER))}"
