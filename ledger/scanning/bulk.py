"""Summarises a large table in DuckDB. The rules stay in Python, which sees each distinct odd cell, label and shape."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from ledger.scanning import bulk_people, bulk_shapes, grid_sql, labels, shapes
from ledger.scanning.bulk_cells import Numbers
from ledger.scanning.causes import BLANK_OR_REPEATED, DOUBTFUL, INFINITE, BadCell
from ledger.scanning.cells import CellReader
from ledger.scanning.layout import Layout, as_id
from ledger.scanning.summary import NO_LINE, Summary, Sums, TailRow
from ledger.sources import duck
from ledger.sources.failures import Unparsable
from ledger.sources.table import FILLER, Bulk, Progress, Row

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_ATTEMPTS = 3
# Enough for the scan and many odd cells. If they overflow it, they are common enough to learn their forms from.
_MEMORY = "180MB"


class DuckDBFailed(Exception):
    """Why DuckDB could not scan a table that Python may still be able to read."""


class _Key(NamedTuple):
    """What some rows have in common: as cells, or as the SQL that gives them. None stands for what is not asked."""

    groups: Sequence[Any]
    filters: Sequence[Any]
    form: Any
    odd_cell: Any
    is_empty: Any
    sampled_id: Any
    outline: Any
    is_huge: Any

    def flat(self) -> list[Any]:
        return [*self.groups, *self.filters, *self[2:]]

    def filled(self, row: Sequence[Any]) -> "_Key":
        """A key of this shape, from a row that starts with its flat form."""
        groups, end = len(self.groups), len(self.groups) + len(self.filters)
        return _Key(row[:groups], row[groups:end], *row[end : end + len(self) - 2])


def summarise(layout: Layout, top: Sequence[Row], progress: Progress | None) -> Summary | None:
    """None for a table that is small, or that DuckDB would not read as Python does."""
    request = layout.request
    bulk = None if request.skip_after_header or request.skip_footer else layout.table.bulk()
    if bulk is None:
        return None
    import duckdb

    try:
        with duck.connect(progress) as connection:
            for name, arrays in bulk.arrays.items():
                connection.register(name, arrays)
            # DuckDB needs more buffers with more threads.
            connection.execute(f"SET threads = least(4, current_setting('threads')); SET memory_limit = '{_MEMORY}'")
            numbers = Numbers(bulk, layout.columns.value, request)
            for _ in range(_ATTEMPTS):
                numbers.learn(connection)
                with suppress(duckdb.OutOfMemoryException):
                    return _Scan(connection, layout, bulk, numbers, top).run()
        cause = "its cells are too varied"
    except Unparsable:
        cause = "it is not strict CSV in UTF-8" if layout.table.separator else "DuckDB cannot read it"
    except MemoryError:
        cause = "DuckDB ran out of memory"
    raise DuckDBFailed(cause)


class _Scan:
    def __init__(
        self, connection: "DuckDBPyConnection", layout: Layout, bulk: Bulk, numbers: Numbers, top: Sequence[Row]
    ) -> None:
        self.connection, self.layout, self.bulk, self.numbers = connection, layout, bulk, numbers
        self.reader = CellReader(layout.request)
        tail = [TailRow(NO_LINE, cells, layout.keeps(cells), is_bad=False) for cells in bulk.tail]
        self.summary = Summary(
            layout.table.name, top=top, tail=tail, of_rows=Sums() if layout.request.per_person else None
        )
        self.id_sample = layout.id_sample(top)
        self.kinds: list[bulk_people.Kind] = []
        # For each filter, the cells that it has kept.
        self.kept_cells: list[set[Any]] = [set() for _ in layout.columns.filters]

    def run(self) -> Summary | None:
        summary, layout, rows = self.summary, self.layout, 0
        self.numbers.prepare(self.reader)
        try:
            for key, signature, sums in self._rows_alike():
                self._add(key, signature, sums)
                rows += sums.size
            if self.reader.doubtful_lines:
                raise BadCell(DOUBTFUL)
            if layout.columns.person is not None and self.kinds:
                self._add_people(layout.columns.person)
        except BadCell as cause:
            summary.problems.add(str(cause), NO_LINE)
            return summary
        summary.empty_between.add(NO_LINE, max(summary.empty_rows.count - self.bulk.trailing_empty_rows, 0))
        self._count_ids_in_memory()
        # DuckDB may leave out the empty lines of one column, which a stated size can call for.
        is_short = layout.table.has_one_column and layout.request.group_size not in ("auto", summary.overall.size)
        return None if rows < len(summary.top) or is_short else summary

    def _key(self) -> _Key:
        layout, cells = self.layout, self.bulk.cells
        is_huge = f"abs(number) > {duck.double(layout.huge)}" if layout.checks_each_row else None
        return _Key(
            groups=[cells[place] for place in layout.columns.groups],
            filters=[cells[place] for place in layout.columns.filters],
            form="form",
            odd_cell="CASE WHEN form IS NULL THEN cell END",
            is_empty=self._is_empty(),
            sampled_id=self._sampled_id(),
            outline=is_huge and bulk_shapes.outline(layout, self.bulk, f"coalesce({is_huge}, true)"),
            is_huge=is_huge,
        )

    def _sums(self) -> str:
        """SQL for the fields of `Sums`."""
        grid = self.layout.grid
        return (
            f"count(*), count(number), sum({grid_sql.in_duckdb(grid, 'number')}), "
            f"count_if(number < {duck.double(grid.lower)}), count_if(number > {duck.double(grid.upper)}), "
            "sum(number), count_if(number <> 0)"
        )

    def _rows_alike(self) -> Iterator[tuple[_Key, int, Sums]]:
        """The sums of the rows that share a key. With --per-person, this leaves the table `by_person` behind."""
        key, relation = self._key(), self.numbers.relation()
        asked = {f"k{index}": sql for index, sql in enumerate(key.flat()) if sql}
        named, by = ", ".join(f"{sql} AS {name}" for name, sql in asked.items()), ", ".join(asked)
        if self.layout.request.per_person:
            self.connection.execute(
                f"RESET memory_limit; CREATE TEMP TABLE by_person AS SELECT *, hash({by}) AS signature FROM "
                f"(SELECT {self.bulk.cells[self.layout.columns.person or 0]} AS id, {named}, count(*) AS size, "
                f"count(number) AS present, sum(number) AS total, count_if(number <> 0)::BIGINT AS nonzero "
                f"FROM {relation} GROUP BY id, {by})"
            )
            sums = "any_value(signature), sum(size), sum(present), 0, 0, 0, sum(total), sum(nonzero)"
            relation = "by_person"
        else:
            sums, relation = f"0, {self._sums()}", f"(SELECT {named}, number FROM {relation})"
        flat = [f"k{index}" if sql else "NULL" for index, sql in enumerate(key.flat())]
        result = self.connection.execute(f"SELECT {', '.join(flat)}, {sums} FROM {relation} GROUP BY {by}")
        while page := result.fetchmany(10_000):
            for row in page:
                signature, *figures = row[len(flat) :]
                yield key.filled(row), signature, Sums._make(figure or 0 for figure in figures)

    def _is_empty(self) -> str | None:
        """Telling an empty row from a missing value reads every column, so it is done only where it may pay."""
        table, is_likely = self.layout.table, self.layout.request.allows_missing or self.bulk.trailing_empty_rows
        if not table.free_form or not (is_likely or table.has_one_column or self.layout.checks_each_row):
            return None
        whole_row = f"concat({', '.join(map(str, self.bulk.cells))})"
        return f"CASE WHEN form IS NULL THEN trim({whole_row}, {duck.literal(FILLER)}) = '' END"

    def _sampled_id(self) -> str | None:
        place = self.layout.ids
        if place is None or not self.id_sample or (cell := self.bulk.cells[place]) is None:
            return None
        id = cell if self.bulk.numbers[place] else f"trim({cell}, ' ')"
        return f"CASE WHEN {duck.is_one_of(id, self.id_sample)} THEN {id} END"

    def _count_ids_in_memory(self) -> None:
        layout = self.layout
        if layout.ids is not None and layout.table.column and self.bulk.cells[layout.ids] is None:
            counts = Counter(id for id in map(as_id, layout.table.column(layout.ids)) if id in self.id_sample)
            self.summary.id_counts.update({layout.id_key(id, (), kept=True): count for id, count in counts.items()})

    def _add(self, key: _Key, signature: int, sums: Sums) -> None:
        layout, summary = self.layout, self.summary
        if key.is_empty:
            summary.empty_rows.add(NO_LINE, sums.size)
            return
        kept = layout.filter.keeps(key.filters)
        if key.sampled_id is not None:
            summary.id_counts[layout.id_key(key.sampled_id, key.filters, kept)] += sums.size
        if kept:
            sums = self._add_kept(key, signature, sums)
        else:
            self.reader.note_left_out(key.odd_cell)
        if key.outline:
            is_huge = key.is_huge if key.is_huge is not None else abs(sums.total) > sums.size * layout.huge
            shapes.check(layout, summary, NO_LINE, key.outline, kept=kept, is_huge=is_huge, count=sums.size)

    def _add_kept(self, key: _Key, signature: int, sums: Sums) -> Sums:
        """Gives the rows' sums, with their odd cell read."""
        value, group = None, tuple(map(labels.of_group, key.groups))
        if key.form is None:
            value = self.reader.value(key.odd_cell, NO_LINE)
            sums = Sums().plus(Sums.of(self.layout.grid, [value]), times=sums.size)
        else:
            self.numbers.note(self.reader, key.form)
            if not math.isfinite(sums.total) and not self.bulk.numbers[self.layout.columns.value]:
                raise BadCell(INFINITE)
        self.summary.add_rows(group, sums)
        if self.layout.columns.person is not None:
            self.kinds.append(bulk_people.Kind(signature, group, value))
            for known, cell in zip(self.kept_cells, key.filters, strict=True):
                known.add(cell)
        return sums

    def _add_people(self, place: int) -> None:
        connection, is_typed = self.connection, bool(self.bulk.numbers[place])
        if self.layout.request.per_person:
            rows = "SELECT id, signature, size, present, total FROM by_person"
            for group, sums in bulk_people.per_person(
                connection, self.layout, rows, self.kinds, self._sums(), is_typed=is_typed
            ):
                self.summary.add(group, sums)
            return
        connection.execute("RESET memory_limit")
        filtered = (str(self.bulk.cells[each]) for each in self.layout.columns.filters)
        is_kept = " AND ".join(map(duck.is_one_of, filtered, self.kept_cells)) or "true"
        rows = f"SELECT {self.bulk.cells[place]} AS id FROM {self.bulk.relation} WHERE {is_kept}"
        people = bulk_people.with_keys(connection, rows, is_typed=is_typed)
        if connection.execute(f"SELECT count(DISTINCT person) FROM ({people})").fetchall() != [
            (self.summary.overall.size,)
        ]:
            raise BadCell(BLANK_OR_REPEATED)
