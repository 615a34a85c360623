"""Tells a total, a note or a row of units from a person. It can only cause a refusal."""

import math
import re
from collections.abc import Iterable

from ledger.model.requests import ReleaseRequest
from ledger.sources.numerals import looks_numeric
from ledger.sources.table import TOTAL_WORD, Cells, Table, as_text, is_total
from ledger.values import names

_SUMMARY_WORD = re.compile(r"total|\b(sum|all|overall|average|avg|mean)\b")
_NOTE = re.compile(
    r"[*#].*|.*\S: .*|(\S+ ){3,}\S+|(exported|generated|printed|source|notes?|page|end of)\b.*", re.DOTALL
)
_UNITS = re.compile(r"[\[(].*[\])]")


def labelled_as_total(cells: Cells, place: int) -> bool:
    """By its first text. A later column may hold "Total" as a category."""
    texts = (cell for index, cell in enumerate(cells) if index != place and isinstance(cell, str) and cell.strip())
    return is_total(next((text for text in texts if any(map(str.isalpha, text))), ""))


def may_hold_total(rows: Iterable[Cells]) -> bool:
    """A quick look at the first two columns of many rows."""
    texts = [cell for row in rows for cell in row[:2] if type(cell) is str]
    return TOTAL_WORD.search("\n".join(texts).lower()) is not None


def is_footer(
    table: Table, request: ReleaseRequest, cells: Cells, value: float | None, others: float, count: int
) -> bool:
    """Judge the last row, given its value and the sum and count of the rows above it."""
    place = table.index(request.column or "")
    if labelled_as_total(cells, place):
        return True
    if not table.loose:
        return False
    beside = [names.fold(as_text(cell)) for index, cell in enumerate(cells) if index != place and table.header[index]]
    filled = [text for text in beside if text]
    # Weaker signs count only if no stated group size vouches for this row.
    uncounted = request.group_size != count + 1
    if value is None:
        return uncounted and len(filled) == 1 and _NOTE.fullmatch(filled[0]) is not None

    def equals(figure: float) -> bool:
        return (
            count >= 2
            and figure != 0
            and math.isclose(value, figure, rel_tol=1e-9, abs_tol=min(0.5, abs(figure) / 2000))
        )

    if filled and _SUMMARY_WORD.search(filled[0]):
        return equals(others) or equals(others / max(count, 1))
    unlabelled = not any(char.isalpha() for text in filled for char in text)
    if beside and not beside[0] and unlabelled:
        return equals(others) or (not filled and uncounted and equals(others / max(count, 1)))
    return uncounted and unlabelled and (count >= 3 or not filled) and equals(others)


def is_units_row(request: ReleaseRequest, cells: Cells, place: int) -> bool:
    """Judge the first row. If its value is missing, it would otherwise take the stand-in."""
    if any(map(str.isdigit, "".join(map(as_text, cells[place : place + 1])))):
        return False
    filled = [text for cell in cells if (text := as_text(cell)) not in ("", "-")]
    unnamed = place > 0 and not as_text(cells[0]) and not any(map(looks_numeric, filled))
    return request.group_size == "auto" and bool(filled) and (unnamed or all(map(_UNITS.fullmatch, filled)))
