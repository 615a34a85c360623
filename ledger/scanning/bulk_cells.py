"""SQL that turns a column's cells into numbers in DuckDB.

It decides nothing about what a cell means. cells.py reads a sample and names the forms in it; the SQL converts the
cells that have exactly one of those forms, and leaves every other cell for cells.py.
"""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum, auto
from typing import Any

from ledger.model.requests import ReleaseRequest
from ledger.scanning.causes import BadCell
from ledger.scanning.cells import CellReader, Form
from ledger.scanning.summary import NO_LINE
from ledger.sources import duck, numerals
from ledger.sources.table import Bulk

_FORMS_FROM_A_SAMPLE = 8
_MOST_FORMS = 32
# The `form` of a cell that DuckDB's own cast reads.
_PLAIN = -1
_DOUBTFUL = "17.583"


class Points(Enum):
    """Which cells with a point are left to DuckDB's own cast, which notes nothing about them."""

    NONE = auto()
    # Not those like "17.583".
    SURE = auto()
    ALL = auto()


class Numbers:
    """Matching a form costs as much as the scan, so plain numbers are cast directly wherever that reads them alike."""

    def __init__(self, request: ReleaseRequest, place: int) -> None:
        self._request, self._place = request, place
        self._coded = CellReader(request).coded_numbers()
        self._forms: list[Form] = []

    def learn(self, cells: Iterable[Any]) -> None:
        """Add the commonest forms of these cells. This affects speed alone."""
        reader, seen = CellReader(self._request), Counter[Form]()
        for text in (cell for cell in cells if isinstance(cell, str) and len(cell) < 100 and "\0" not in cell):
            prefix, numeral, suffix = numerals.split(text)
            if style := numerals.style_of(numeral, self._request.decimal):
                with suppress(BadCell):
                    seen[reader.form(prefix, style, suffix)] += 1
        new = [form for form, _ in seen.most_common(_FORMS_FROM_A_SAMPLE) if form not in self._forms]
        self._forms = [*self._forms, *new][:_MOST_FORMS]

    def form(self, index: int | None) -> Form | None:
        return None if index is None or index == _PLAIN else self._forms[index]

    def are_all_plain(self, bulk: Bulk, points: Points) -> bool:
        """Whether DuckDB's own cast will read every cell, if the rest are like the sample."""
        if bulk.numbers[self._place]:
            return True
        marks = (None, "." if points is Points.ALL else None)
        return all(
            form.prefix in ("", "-") and not (form.suffix or form.style.grouping) and form.style.decimal in marks
            for form in self._forms
        )

    def for_whole_table(self) -> tuple[CellReader, Points]:
        """A reader that assumes that any plain cell may be like "17.583", if the sample leaves no doubt about one."""
        sure, assuming = CellReader(self._request), CellReader(self._request)
        for form in self._forms:
            sure.note_style(form.style)
            assuming.note_style(form.style)
        if self._request.decimal == ",":
            return sure, Points.NONE
        assuming.number(_DOUBTFUL, NO_LINE)
        return (sure, Points.NONE) if assuming.doubtful_lines else (assuming, Points.ALL)

    def for_piece(self, reader: CellReader) -> Points:
        """The cells with a point that would tell this reader nothing new."""
        if self._request.decimal == "," or not (reader.has_seen_a_point or self._request.decimal):
            return Points.NONE
        after = reader.copy()
        after.number(_DOUBTFUL, NO_LINE)
        return Points.ALL if after.knows_as_much_as(reader) else Points.SURE

    def relation(self, bulk: Bulk, points: Points, *, plain_only: bool) -> str:
        """The table, with `cell`, and its `form` and `number`, which are NULL if cells.py must read it."""
        typed = bulk.numbers[self._place]
        known, cell = (
            ([] if typed or plain_only else list(enumerate(self._forms))),
            typed or str(bulk.cells[self._place]),
        )
        is_plain = "isfinite(plain)"
        if points is Points.SURE and not typed and "." in bulk.traps:
            is_plain += (
                r" AND CASE WHEN abs(plain) >= 1000 THEN true ELSE NOT regexp_matches(cell, '\.\d{3}(\D|$)') END"
            )
        matches = "".join(f" WHEN {_matches(form)} THEN {index}" for index, form in known)
        numbers = "".join(f" WHEN {index} THEN {_number(form)}" for index, form in known)
        cells = f"SELECT *, {cell} AS cell, {typed or self._cast(cell, bulk, points)} AS plain FROM {bulk.relation}"
        forms = f"SELECT *, CAST(CASE WHEN {is_plain} THEN {_PLAIN}{matches} END AS TINYINT) AS form FROM ({cells})"
        read = f"(SELECT *, CASE form WHEN {_PLAIN} THEN plain{numbers} END AS number FROM ({forms}))"
        if not self._coded:
            return read
        uncoded = f"CASE WHEN number NOT IN ({', '.join(map(duck.double, self._coded))}) THEN {{0}} END AS {{0}}"
        return f"(SELECT * REPLACE ({uncoded.format('form')}, {uncoded.format('number')}) FROM {read})"

    def _cast(self, cell: str, bulk: Bulk, points: Points) -> str:
        """A cast that fails is slow, so there is none if the commonest form is not plain."""
        if self._forms and (self._forms[0].prefix not in ("", "-") or self._forms[0].suffix):
            return "CAST(NULL AS DOUBLE)"
        traps = [trap for trap in bulk.traps if trap != "." or points is Points.NONE]
        is_safe = " AND ".join(f"NOT contains({cell}, '{trap}')" for trap in traps) or "true"
        return f"CASE WHEN {is_safe} THEN TRY_CAST({cell} AS DOUBLE) END"


def _matches(form: Form) -> str:
    before, after = ("".join(f"\\x{{{ord(char):x}}}" for char in text) for text in (form.prefix, form.suffix))
    return f"regexp_full_match(cell, {duck.literal(f'{before}(?:{form.style.pattern}){after}')})"


def _number(form: Form) -> str:
    digits = f"cell[{len(form.prefix) + 1}:{-len(form.suffix) - 1}]" if form.prefix or form.suffix else "cell"
    for old, new in form.style.replacements:
        digits = f"replace({digits}, {duck.literal(old)}, {duck.literal(new)})"
    number, meaning = f"CAST({digits} AS DOUBLE)", form.meaning
    if (meaning.factor, meaning.offset) == (1, 0):
        return number
    return f"{number} * {duck.double(meaning.factor)} + {duck.double(meaning.offset)}"
