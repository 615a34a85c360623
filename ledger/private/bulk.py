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

from ledger import names
from ledger.private import footers
from ledger.private.cells import CellReader, Form
from ledger.private.grid import Grid
from ledger.private.sums import BadCell, Sums
from ledger.requests import ReleaseRequest
from ledger.sources import duck, numerals
from ledger.sources.table import FILLER, Bulk, Progress, Table, as_text

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_SAMPLE = 2_000
_MOST_FORMS = 24
_ATTEMPTS = 3
# Enough for the scan and many odd cells. If they overflow it, they are common enough to learn their forms from.
_MEMORY = "180MB"


class _GiveUp(Exception):
    pass


def scan(table: Table, request: ReleaseRequest, progress: Progress | None) -> Sums | None:
    bulk = None if request.skip_after_header or request.skip_footer else table.bulk()
    if bulk is None:
        return None
    import duckdb

    with suppress(duckdb.Error, BadCell, _GiveUp), duck.connect(progress) as connection:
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
        self.place = table.index(request.column or "")
        self.text, self.typed = bulk.texts[self.place], bulk.numbers[self.place]
        self.labels = {option: bulk.texts[table.index(column)] for option, column in request.label_columns.items()}
        self.grid = Grid(request.bounds)
        self.forms: list[Form] = []

    def learn(self) -> None:
        """Add the forms of the first cells that have none yet. This affects speed alone."""
        if self.typed:
            return
        query = f"SELECT {self.text} FROM {self.bulk.relation} WHERE ({self._form_sql()}) IS NULL LIMIT {_SAMPLE}"
        reader, seen = CellReader(self.request), Counter[Form]()
        for (text,) in self.connection.execute(query).fetchall():
            prefix, numeral, suffix = numerals.split((text or "")[:100])
            if (style := numerals.style_of(numeral, self.request.decimal)) and "\0" not in prefix + suffix:
                with suppress(BadCell):
                    seen[reader.form(prefix, style, suffix)] += 1
        self.forms += [form for form, _ in seen.most_common(_MOST_FORMS // _ATTEMPTS)]

    def _form_sql(self) -> str:
        cases = " ".join(
            f"WHEN regexp_full_match({self.text}, "
            f"{duck.literal(f'{_escaped(form.prefix)}(?:{form.style.pattern}){_escaped(form.suffix)}')}) THEN {index}"
            for index, form in enumerate(self.forms)
        )
        return f"CASE {cases} END" if cases else "CAST(NULL AS INTEGER)"

    def _number_sql(self, form: Form) -> str:
        digits = f"cell[{len(form.prefix) + 1}:{-len(form.suffix) - 1}]" if form.prefix or form.suffix else "cell"
        for old, new in form.style.replacements:
            digits = f"replace({digits}, {duck.literal(old)}, {duck.literal(new)})"
        number, meaning = f"CAST({digits} AS DOUBLE)", form.meaning
        unchanged = (meaning.factor, meaning.offset) == (1, 0)
        return number if unchanged else f"{number} * '{meaning.factor!r}'::DOUBLE + '{meaning.offset!r}'::DOUBLE"

    def _query(self) -> str:
        if self.typed:
            cell, form, number = self.typed, f"CASE WHEN isfinite({self.typed}) THEN 0 END", "cell"
        else:
            cases = " ".join(f"WHEN {index} THEN {self._number_sql(each)}" for index, each in enumerate(self.forms))
            cell, form = self.text, self._form_sql()
            number = f"CASE form {cases} END" if cases else "CAST(NULL AS DOUBLE)"
        # Telling an empty row from a missing value reads every column. Without a stand-in, rows.py can do it.
        empty = "false"
        if self.table.loose and (self.request.fill_missing is not None or self.table.has_one_column):
            whole_row = f"concat({', '.join(self.bulk.texts)})"
            empty = f"CASE WHEN form IS NULL THEN trim({whole_row}, {duck.literal(FILLER)}) = '' END"
        step = self.grid.step_sql(sa.column("number"), "duckdb").compile(compile_kwargs={"literal_binds": True})
        group, chosen = (self.labels.get(option, "NULL") for option in ("by_public", "where_public"))
        return (
            f"WITH cells AS (SELECT *, {cell} AS cell, {form} AS form FROM {self.bulk.relation}), "
            f"numbers AS (SELECT {group} AS label, {chosen} AS chosen, form, {empty} AS empty, "
            f"CASE WHEN form IS NULL THEN cell END AS odd, {number} AS number FROM cells) "
            f"SELECT label, chosen, form, odd, empty, count(*), sum({step}), sum(number) FROM numbers GROUP BY ALL"
        )

    def sums(self) -> Sums:
        request, reader, sums = self.request, CellReader(self.request), Sums(self.table.name)
        chosen_labels, total = set(), 0.0
        result = self.connection.execute(self._query())
        while page := result.fetchmany(10_000):
            for label, chosen, index, odd, empty, count, steps, subtotal in page:
                form = None if index is None or self.typed else self.forms[index]
                if empty:
                    if self.table.has_one_column and (request.group_size == "auto" or request.fill_missing is not None):
                        raise _GiveUp
                    continue
                if not self._is_chosen(as_text(chosen)):
                    reader.glance(odd)
                    reader.glance_at(form and form.style)
                    continue
                if index is None:
                    value = reader.value(odd, 0)
                    steps, subtotal = count * self.grid.step(value), count * value
                elif form:
                    reader.note(form, 0)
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
        if first and footers.is_units_row(request, first):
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
