"""SQL that turns a column's cells into numbers in DuckDB.

It decides nothing about what a cell means. cells.py reads a sample and names the forms in it; the SQL converts the
cells that have exactly one of those forms, and leaves every other cell for cells.py.
"""

from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING

from ledger.model.requests import ReleaseRequest
from ledger.scanning.causes import BadCell
from ledger.scanning.cells import CellReader, Form
from ledger.scanning.summary import NO_LINE
from ledger.sources import duck, numerals
from ledger.sources.table import Bulk

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_SAMPLE = 2_000
_FORMS_FROM_A_SAMPLE = 8
# The `form` of a cell that DuckDB's own cast reads.
_PLAIN = -1
_WITH_POINT = "17.583"


class Numbers:
    def __init__(self, bulk: Bulk, place: int, request: ReleaseRequest) -> None:
        self._bulk, self._request = bulk, request
        self._typed = bulk.numbers[place]
        self._cell = self._typed or bulk.cells[place]
        self._forms: list[Form] = []
        self._coded = CellReader(request).coded_numbers()
        # SQL for a cell that needs no form, and whether such a cell may hold a point.
        self._plain, self._plain_may_have_point = self._typed or "CAST(NULL AS DOUBLE)", False

    def relation(self) -> str:
        """The table, with `cell`, and its `form` and `number`, which are NULL if cells.py must read it."""
        matches = "".join(f" WHEN {_matches(form)} THEN {index}" for index, form in enumerate(self._forms))
        numbers = "".join(f" WHEN {index} THEN {_number(form)}" for index, form in enumerate(self._forms))
        cells = f"SELECT *, {self._cell} AS cell, {self._plain} AS plain FROM {self._bulk.relation}"
        forms = (
            f"SELECT *, CAST(CASE WHEN isfinite(plain) THEN {_PLAIN}{matches} END AS TINYINT) AS form FROM ({cells})"
        )
        read = f"(SELECT *, CASE form WHEN {_PLAIN} THEN plain{numbers} END AS number FROM ({forms}))"
        if not self._coded:
            return read
        uncoded = f"CASE WHEN number NOT IN ({', '.join(map(duck.double, self._coded))}) THEN {{0}} END AS {{0}}"
        return f"(SELECT * REPLACE ({uncoded.format('form')}, {uncoded.format('number')}) FROM {read})"

    def learn(self, connection: "DuckDBPyConnection") -> None:
        """Add the forms of the first cells that have none yet. This affects speed alone."""
        if self._typed:
            return
        sample = connection.execute(f"SELECT cell FROM {self.relation()} WHERE form IS NULL LIMIT {_SAMPLE}")
        reader, seen = CellReader(self._request), Counter[Form]()
        for (text,) in sample.fetchall():
            prefix, numeral, suffix = numerals.split(text or "")
            if (style := numerals.style_of(numeral, self._request.decimal)) and len(text) < 100 and "\0" not in text:
                with suppress(BadCell):
                    seen[reader.form(prefix, style, suffix)] += 1
        common = [form for form, _ in seen.most_common(_FORMS_FROM_A_SAMPLE)]
        if common and not self._forms and common[0].prefix in ("", "-") and not common[0].suffix:
            self._cast_directly(reader, common)
        self._forms += common

    def _cast_directly(self, reader: CellReader, forms: list[Form]) -> None:
        """Matching a form costs as much as the scan. DuckDB's own cast reads a plain number as cells.py does, but for
        `CAST_TRAPS`, and but for "17.583", which it is given only if the sample leaves no doubt about such a cell."""
        for form in forms:
            reader.note_style(form.style)
        reader.number(_WITH_POINT, NO_LINE)
        self._plain_may_have_point = self._request.decimal != "," and not reader.doubtful_lines
        traps = [trap for trap in self._bulk.traps if trap != "." or not self._plain_may_have_point]
        safe = " AND ".join(f"NOT contains({self._cell}, '{trap}')" for trap in traps) or "true"
        self._plain = f"CASE WHEN {safe} THEN TRY_CAST({self._cell} AS DOUBLE) END"

    def prepare(self, reader: CellReader) -> None:
        """Tell the reader what the sample showed of the file's decimal mark."""
        if self._plain_may_have_point:
            reader.number(_WITH_POINT, NO_LINE)  # Any of the plain cells may be like it.
        for form in self._forms:
            reader.note_style(form.style)

    def note(self, reader: CellReader, form: int) -> None:
        """Tell the reader that a row which counts has this form."""
        if form != _PLAIN:
            reader.note(self._forms[form], NO_LINE)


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
