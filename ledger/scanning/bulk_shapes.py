"""SQL that finds the rows which shapes.py must see. It may find too many, and never too few."""

from collections.abc import Sequence

from ledger.scanning import shapes
from ledger.scanning.layout import Layout
from ledger.sources import duck, titles
from ledger.sources.table import FILLER, Bulk, Cells

_FEW = 8


def _has_word(cell: str) -> str:
    return f"regexp_matches({cell}, '(?i){titles.ANY_TOTAL_WORD}')"


def _quickly(cell: str, sample: Sequence[str]) -> str:
    """`_has_word`, but first a cheaper test that will clear most cells, if they are like the sample."""
    usual = {text for text in sample if not shapes.may_have_doubts(text)}
    if 0 < len(usual) <= _FEW:
        return f"CASE WHEN {duck.is_one_of(cell, usual)} THEN false ELSE {_has_word(cell)} END"
    if all(text.replace(".", "", 1).isdecimal() for text in usual):
        return f"CASE WHEN TRY_CAST({cell} AS DOUBLE) IS NULL THEN {_has_word(cell)} ELSE false END"
    return _has_word(cell)


def _may_be_blank(cell: str) -> str:
    return f"{cell} < '!'"


def outline(layout: Layout, bulk: Bulk, sample: Sequence[Cells], may_be_huge: str) -> str:
    """NULL for most rows. For a row that may be no person, its cells, each cut down to what matters."""
    cells = [str(cell) for cell in bulk.cells]
    starts = [cells[place] for place in shapes.label_places(layout)]
    reasons = [_quickly(cells[place], [row[place] for row in sample]) for place in shapes.label_places(layout)]
    if len(starts) < len(cells) - 1:
        anywhere = _has_word(f"concat_ws(' ', {', '.join(cells)})")
        reasons.append(f"CASE WHEN {_may_be_blank(starts[0])} OR {may_be_huge} THEN {anywhere} END")
    if len(layout.titled) >= 3:
        blanks = ", ".join(f"CAST({_may_be_blank(cell)} AS INTEGER)" for cell in cells)
        some_blank = " OR ".join(map(_may_be_blank, cells[:2]))
        reasons.append(f"CASE WHEN {some_blank} THEN list_sum([{blanks}]) >= {len(cells) - 1} END")
    alike = ", ".join(
        f"CASE WHEN trim({cell}, ' \t') = '' THEN '' WHEN {_has_word(cell)} THEN {cell} "
        f"WHEN regexp_matches({cell}, '\\pL') THEN 'a' ELSE '1' END"
        for cell in cells
    )
    cases = f"WHEN {' OR '.join(reasons) or 'false'} THEN [{alike}]"
    if layout.request.allows_missing:
        others = [cell for place, cell in enumerate(cells) if place != layout.columns.value] or ["''"]
        is_empty = f"trim(concat({', '.join(others)}), {duck.literal(FILLER)}) = ''"
        only_value = ["1" if place == layout.columns.value else "" for place in range(len(cells))]
        may_be_empty = f"unicode({others[0]}) IN {(-1, *map(ord, FILLER))}"
        cases = f"WHEN CASE WHEN {may_be_empty} THEN {is_empty} END THEN {only_value} {cases}"
    if bulk.has_quotes:
        separator = duck.literal(str(layout.table.separator))
        has_rows = " OR ".join(
            f"CASE WHEN contains({cell}, '\n') OR contains({cell}, '\r') "
            f"THEN len(string_split({cell}, {separator})) >= {len(cells)} END"
            for cell in cells
        )
        cases = f"WHEN {has_rows} THEN [{', '.join(cells)}] {cases}"
    return f"CASE {cases} END"
