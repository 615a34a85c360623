"""Summarises a large table in DuckDB. The rules stay in Python, which sees each distinct odd cell, label and shape."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from ledger.scanning import bulk_shapes, grid_sql, labels, shapes
from ledger.scanning.bulk_cells import Numbers
from ledger.scanning.causes import BLANK_OR_REPEATED, DOUBTFUL, INFINITE, BadCell
from ledger.scanning.cells import CellReader
from ledger.scanning.layout import Layout, as_id
from ledger.scanning.summary import NO_LINE, Summary, Sums, TailRow
from ledger.sources import duck
from ledger.sources.failures import Unparsable
from ledger.sources.table import FILLER, Bulk, Progress, Row
from ledger.values import names

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_ATTEMPTS = 3
# Enough for the scan and many odd cells. If they overflow it, they are common enough to learn their forms from.
_MEMORY = "180MB"


class DuckDBFailed(Exception):
    """Why DuckDB could not scan a table that Python may still be able to read."""


class _Key(NamedTuple):
    """What the rows of one group of the query have in common."""

    groups: Sequence[Any]
    filters: Sequence[Any]
    form: int | None
    odd_cell: Any
    is_empty: bool | None
    sampled_id: Any
    outline: list[str] | None
    is_huge: bool | None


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
        self.summary = Summary(layout.table.name, top=top, tail=tail)
        self.id_sample = layout.id_sample(top)
        # For each filter, the cells that it has kept.
        self.kept_cells: list[set[Any]] = [set() for _ in layout.columns.filters]

    def run(self) -> Summary | None:
        summary, rows = self.summary, 0
        self.numbers.prepare(self.reader)
        try:
            for key, sums in self._groups():
                self._add(key, sums)
                rows += sums.size
            if self.reader.doubtful_lines:
                raise BadCell(DOUBTFUL)
            if self.layout.columns.person is not None and not self._each_person_has_one_row():
                raise BadCell(BLANK_OR_REPEATED)
        except BadCell as cause:
            summary.problems.add(str(cause), NO_LINE)
            return summary
        summary.empty_between.add(NO_LINE, max(summary.empty_rows.count - self.bulk.trailing_empty_rows, 0))
        self._count_ids_in_memory()
        # DuckDB may leave out the empty lines of one column, which a stated size can call for.
        is_short = self.layout.table.has_one_column and self.layout.request.group_size != summary.overall.size
        return None if rows < len(summary.top) or (is_short and not self.layout.checks_each_row) else summary

    def _groups(self) -> Iterator[tuple[_Key, Sums]]:
        layout, cells = self.layout, self.bulk.cells
        lower, upper = (f"'{bound!r}'::DOUBLE" for bound in (layout.grid.lower, layout.grid.upper))
        is_huge = f"abs(number) > '{layout.huge!r}'::DOUBLE" if layout.checks_each_row else None
        outline = is_huge and bulk_shapes.outline(layout, self.bulk, f"coalesce({is_huge}, true)")
        groups, filters = (
            [cells[place] for place in places] for places in (layout.columns.groups, layout.columns.filters)
        )
        keys = [
            *groups,
            *filters,
            "form",
            "CASE WHEN form IS NULL THEN cell END",
            self._is_empty(),
            self._sampled_id(),
            outline,
            is_huge,
        ]
        named = ", ".join(f"{key or 'NULL'} AS k{index}" for index, key in enumerate(keys))
        sums = (
            f"count(*), count(number), sum({grid_sql.in_duckdb(layout.grid, 'number')}), count_if(number < {lower}), "
            f"count_if(number > {upper}), sum(number), count_if(number <> 0)"
        )
        by = ", ".join(f"k{index}" for index, key in enumerate(keys) if key)
        result = self.connection.execute(f"SELECT {named}, {sums} FROM {self.numbers.relation()} GROUP BY {by}")
        labels_end = len(groups) + len(filters)
        while page := result.fetchmany(10_000):
            for row in page:
                key = _Key(row[: len(groups)], row[len(groups) : labels_end], *row[labels_end : len(keys)])
                yield key, Sums._make(figure or 0 for figure in row[len(keys) :])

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

    def _add(self, key: _Key, sums: Sums) -> None:
        layout, summary = self.layout, self.summary
        if key.is_empty:
            summary.empty_rows.add(NO_LINE, sums.size)
            return
        kept = layout.filter.keeps(key.filters)
        if key.sampled_id is not None:
            summary.id_counts[layout.id_key(key.sampled_id, key.filters, kept)] += sums.size
        if not kept:
            self.reader.note_left_out(key.odd_cell)
        else:
            if key.form is None:
                sums = Sums().plus(Sums.of(layout.grid, [self.reader.value(key.odd_cell, NO_LINE)]), times=sums.size)
            else:
                self.numbers.note(self.reader, key.form)
            if not math.isfinite(sums.total) and key.form is not None and not self.bulk.numbers[layout.columns.value]:
                raise BadCell(INFINITE)
            summary.add(tuple(map(labels.of_group, key.groups)), sums)
            for known, cell in zip(self.kept_cells, key.filters, strict=True):
                known.add(cell)
        if key.outline:
            is_huge = key.is_huge if key.is_huge is not None else abs(sums.total) > sums.size * layout.huge
            shapes.check(layout, summary, NO_LINE, key.outline, kept=kept, is_huge=is_huge, count=sums.size)

    def _is_kept(self) -> str:
        """SQL for the rows that the filter has kept."""
        cells = (str(self.bulk.cells[place]) for place in self.layout.columns.filters)
        return " AND ".join(map(duck.is_one_of, cells, self.kept_cells)) or "true"

    def _each_person_has_one_row(self) -> bool:
        """Ids in plain ASCII fold here as they do in Python. Any other id is left to rows.py."""
        text = f"trim(CAST({self.bulk.cells[int(self.layout.columns.person or 0)]} AS VARCHAR), ' ')"
        id = f"lower(regexp_replace(id, {duck.literal(names.WHOLE_NUMBER)}, '\\1'))"
        distinct = (
            f"count(DISTINCT CASE WHEN regexp_full_match(id, '[ -~]+') AND id <> 'nan' THEN md5_number({id}) END)"
        )
        self.connection.execute("RESET memory_limit")
        rows = f"SELECT {text} AS id FROM {self.bulk.relation} WHERE {self._is_kept()}"
        return self.connection.execute(f"SELECT {distinct} FROM ({rows})").fetchall() == [(self.summary.overall.size,)]
