"""Sums a large table in DuckDB.

SQL decides nothing about what a cell means. cells.py reads a sample and names the forms in it; SQL converts the cells
that have exactly one of those forms, and hands every other distinct cell back to cells.py. At any doubt this gives
up, and rows.py gives the verdict.
"""

import math
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING

import sqlalchemy as sa

from ledger.model.requests import ReleaseRequest
from ledger.privacy.grid import Grid
from ledger.scanning import shapes as footers
from ledger.scanning.cells import CellReader, Form
from ledger.scanning.summary import BadCell, Sums
from ledger.sources import duck, numerals
from ledger.sources.table import FILLER, Bulk, Progress, Table, as_text
from ledger.values import names

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_SAMPLE = 2_000
_MOST_FORMS = 24
_ATTEMPTS = 3
_BARE = -1
_WITH_POINT = "17.583"
# Enough for the scan and many odd cells. If they overflow it, they are common enough to learn their forms from.
_MEMORY = "180MB"


class _GiveUp(Exception):
    pass


def scan(table: Table, request: ReleaseRequest, progress: Progress | None) -> Sums | None:
    bulk = None if request.skip_after_header or request.skip_footer else table.bulk()
    if bulk is None:
        return None
    import duckdb

    with suppress(duckdb.Error, MemoryError, BadCell, _GiveUp), duck.connect(progress) as connection:
        for name, arrays in bulk.arrays.items():
            connection.register(name, arrays)
        scanner = _Scanner(connection, table, bulk, request)
        # DuckDB needs more buffers with more threads.
        connection.execute(f"SET threads = least(4, current_setting('threads')); SET memory_limit = '{_MEMORY}'")
        for _ in range(_ATTEMPTS):
            scanner.learn()
            with suppress(duckdb.OutOfMemoryException):
                return scanner.sums()
    return None


class _Scanner:
    def __init__(self, connection: "DuckDBPyConnection", table: Table, bulk: Bulk, request: ReleaseRequest) -> None:
        self.connection, self.table, self.bulk, self.request = connection, table, bulk, request
        self.place, labels = request.resolve_columns(table.index)
        self.typed = bulk.numbers[self.place]
        self.cell = self.typed or bulk.texts[self.place]
        self.labels = {option: bulk.texts[place] for option, place in labels.items()}
        self.grid = Grid(request.bounds)
        self.forms: list[Form] = []
        # SQL for a cell that needs no form, and whether such a cell may hold a point.
        self.bare, self.bare_points = self.typed or "CAST(NULL AS DOUBLE)", False

    def learn(self) -> None:
        """Add the forms of the first cells that have none yet. This affects speed alone."""
        if self.typed:
            return
        sample = self.connection.execute(
            f"{self._classified()} SELECT cell FROM formed WHERE form IS NULL LIMIT {_SAMPLE}"
        )
        reader, seen = CellReader(self.request), Counter[Form]()
        for (text,) in sample.fetchall():
            prefix, numeral, suffix = numerals.split(text or "")
            if (style := numerals.style_of(numeral, self.request.decimal)) and len(text) < 100 and "\0" not in text:
                with suppress(BadCell):
                    seen[reader.form(prefix, style, suffix)] += 1
        common = [form for form, _ in seen.most_common(_MOST_FORMS // _ATTEMPTS)]
        if common and not self.forms and common[0].prefix in ("", "-") and not common[0].suffix:
            self._cast_directly(reader, common)
        self.forms += common

    def _cast_directly(self, reader: CellReader, forms: list[Form]) -> None:
        """Matching a form costs as much as the scan. DuckDB's own cast reads a bare number as cells.py does, but for
        `CAST_TRAPS`, and but for "17.583", which it is given only if the sample leaves no doubt about such a cell."""
        for form in forms:
            reader.glance_at(form.style)
        reader.number(_WITH_POINT, 0)
        self.bare_points = self.request.decimal != "," and not reader.doubtful_lines
        traps = [trap for trap in self.bulk.traps if trap != "." or not self.bare_points]
        safe = " AND ".join(f"NOT contains({self.cell}, '{trap}')" for trap in traps) or "true"
        self.bare = f"CASE WHEN {safe} THEN TRY_CAST({self.cell} AS DOUBLE) END"

    def _classified(self) -> str:
        cases = "".join(
            f" WHEN regexp_full_match(cell, "
            f"{duck.literal(f'{_escaped(form.prefix)}(?:{form.style.pattern}){_escaped(form.suffix)}')}) THEN {index}"
            for index, form in enumerate(self.forms)
        )
        return (
            f"WITH cells AS (SELECT *, {self.cell} AS cell, {self.bare} AS bare FROM {self.bulk.relation}), "
            "formed AS (SELECT *, "
            f"CAST(CASE WHEN isfinite(bare) THEN {_BARE}{cases} END AS TINYINT) AS form FROM cells)"
        )

    def _number_sql(self, form: Form) -> str:
        digits = f"cell[{len(form.prefix) + 1}:{-len(form.suffix) - 1}]" if form.prefix or form.suffix else "cell"
        for old, new in form.style.replacements:
            digits = f"replace({digits}, {duck.literal(old)}, {duck.literal(new)})"
        number, meaning = f"CAST({digits} AS DOUBLE)", form.meaning
        unchanged = (meaning.factor, meaning.offset) == (1, 0)
        return number if unchanged else f"{number} * '{meaning.factor!r}'::DOUBLE + '{meaning.offset!r}'::DOUBLE"

    def _query(self) -> str:
        cases = "".join(f" WHEN {index} THEN {self._number_sql(each)}" for index, each in enumerate(self.forms))
        keys = {"label": self.labels.get("by_public"), "chosen": self.labels.get("where_public"), "form": "form"}
        keys["odd"] = "CASE WHEN form IS NULL THEN cell END"
        # Telling an empty row from a missing value reads every column. Without a stand-in, rows.py can do it.
        whole_row = f"trim(concat({', '.join(self.bulk.texts)}), {duck.literal(FILLER)})"
        tell_empty = self.table.loose and (self.request.fill_missing is not None or self.table.has_one_column)
        keys["empty"] = f"CASE WHEN form IS NULL THEN {whole_row} = '' END" if tell_empty else None
        step = self.grid.step_sql(sa.column("number"), "duckdb").compile(compile_kwargs={"literal_binds": True})
        return (
            f"{self._classified()} SELECT {', '.join(key or 'NULL' for key in keys.values())}, count(*), sum({step}), "
            f"sum(number) FROM (SELECT *, CASE form WHEN {_BARE} THEN bare{cases} END AS number FROM formed) "
            f"GROUP BY {', '.join(filter(None, keys.values()))}"
        )

    def sums(self) -> Sums:
        request, reader, sums = self.request, CellReader(self.request), Sums(self.table.name)
        chosen_labels, total = set(), 0.0
        if self.bare_points:
            reader.number(_WITH_POINT, 0)  # Any of the bare cells may be like it.
        for form in self.forms:
            reader.glance_at(form.style)
        result = self.connection.execute(self._query())
        while page := result.fetchmany(10_000):
            for label, chosen, index, odd, empty, count, steps, subtotal in page:
                if empty:
                    if self.table.has_one_column and (request.group_size == "auto" or request.fill_missing is not None):
                        raise _GiveUp
                    continue
                if not self._is_chosen(as_text(chosen)):
                    reader.glance(odd)
                    continue
                if index is None:
                    value = reader.value(odd, 0)
                    steps, subtotal = count * self.grid.step(value), count * value
                elif index != _BARE:
                    reader.note(self.forms[index], 0)
                group = sums.group(as_text(label))
                group.size += count
                group.steps += steps
                total += subtotal
                chosen_labels.add(chosen)
        if reader.doubtful_lines or not math.isfinite(total) or self._ends_oddly(reader, total, sums.size):
            raise _GiveUp
        if self.table.has_one_column and request.group_size not in ("auto", sums.size):
            raise _GiveUp
        if "person_column" in self.labels:
            self._check_people(chosen_labels)
        return sums

    def _is_chosen(self, label: str) -> bool:
        return not self.request.where_public or names.fold(label) == names.fold(self.request.where_public[1])

    def _ends_oddly(self, reader: CellReader, total: float, count: int) -> bool:
        request, first, last = self.request, self.bulk.first_row, self.bulk.last_row
        if first and (footers.is_units_row(request, first, self.place) or footers.labelled_as_total(first, self.place)):
            return True
        if not last or (
            request.where_public and not self._is_chosen(as_text(last[self.table.index(request.where_public[0])]))
        ):
            return False
        others = total - reader.value(last[self.place], 0)
        return footers.is_footer(self.table, request, last, reader.number(last[self.place], 0), others, count - 1)

    def _check_people(self, chosen_labels: set[str | None]) -> None:
        """Ids in plain ASCII fold here as they do in Python. Any other id, or a repeat, is left to rows.py."""
        person, chosen = self.labels["person_column"], self.labels.get("where_public", "NULL")
        query = (
            "SELECT count(*) = "
            "count(DISTINCT CASE WHEN regexp_full_match(id, '[ -~]+') THEN md5_number(lower(id)) END) "
            f"FROM (SELECT trim({person}, ' ') AS id FROM {self.bulk.relation} "
            f"WHERE list_contains(CAST(? AS VARCHAR[]), coalesce({chosen}, '')))"
        )
        self.connection.execute("RESET memory_limit")
        if self.connection.execute(query, [[label or "" for label in chosen_labels]]).fetchall() != [(True,)]:
            raise _GiveUp


def _escaped(text: str) -> str:
    return "".join(f"\\x{{{ord(char):x}}}" for char in text)
