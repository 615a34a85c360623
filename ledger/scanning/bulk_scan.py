"""One scan in DuckDB. The rules stay in Python, which sees each distinct odd cell, label and shape."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from ledger.privacy.grid import Grid
from ledger.scanning import bulk_shapes, labels, shapes
from ledger.scanning.bulk_cells import Numbers, Points
from ledger.scanning.causes import INFINITE, NOT_A_NUMBER, BadCell
from ledger.scanning.cells import CellReader
from ledger.scanning.layout import Layout
from ledger.scanning.summary import NO_LINE, Summary, Sums
from ledger.sources import duck
from ledger.sources.table import FILLER, Bulk, Row

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

SAMPLE_CELLS = 2_000


def step(grid: Grid, value: str) -> str:
    """`Grid.step` in SQL. Scaling keeps the order of values, so it may come before the clamp."""
    scaled = f"({value} - {duck.double(grid.lower)}) * {duck.double(grid.steps_per_unit)} + {duck.double(0.5)}"
    top = grid.step(grid.upper)
    return (
        f"CASE WHEN {value} <= {duck.double(grid.lower)} THEN 0 WHEN {scaled} >= {duck.double(top)} THEN {top} "
        f"ELSE CAST(floor({scaled}) AS BIGINT) END"
    )


def sums_of(grid: Grid) -> str:
    """SQL for the fields of `Sums`, from a column named `number`."""
    return (
        f"count(*), count(number), sum({step(grid, 'number')}), "
        f"count_if(number < {duck.double(grid.lower)}), count_if(number > {duck.double(grid.upper)}), "
        "sum(number), count_if(number <> 0)"
    )


class Kind(NamedTuple):
    """What Python made of the rows that share a `signature`. `value` is for those whose cell SQL could not read."""

    signature: int
    group: tuple[str, ...]
    value: float | None


class _Key(NamedTuple):
    """What some rows have in common: as cells, or as the SQL that gives them. None stands for what is not asked."""

    groups: Sequence[Any]
    filters: Sequence[Any]
    form: Any
    odd_cell: Any
    is_empty: Any
    outline: Any
    is_huge: Any

    def flat(self) -> list[Any]:
        return [*self.groups, *self.filters, *self[2:]]

    def filled(self, row: Sequence[Any]) -> "_Key":
        """A key of this shape, from a row that starts with its flat form."""
        groups, end = len(self.groups), len(self.groups) + len(self.filters)
        return _Key(row[:groups], row[groups:end], *row[end : end + len(self) - 2])


class Sample:
    """What a table's first rows suggest about the rest. `is_unparsable` says that DuckDB has stumbled on it."""

    def __init__(self, layout: Layout, top: Sequence[Row]) -> None:
        self.layout = layout
        self.is_unparsable = False
        self.rows = [cells for _, cells in top if len(cells) == layout.width]

    @cached_property
    def numbers(self) -> Numbers:
        numbers = Numbers(self.layout.request, self.layout.columns.value)
        numbers.learn(cells[self.layout.columns.value] for cells in self.rows)
        return numbers


class Scan:
    """`run` fills `summary`, which has no lines, and tells `reader` what it saw. It raises BadCell at a bad row.

    A scan that `is_hopeful` is quicker, and takes any cell that is not a plain number for a bad one. `line` is SQL
    for a number that puts the rows in order.
    """

    def __init__(
        self,
        connection: "DuckDBPyConnection",
        sample: Sample,
        bulk: Bulk,
        reader: CellReader,
        points: Points,
        *,
        is_hopeful: bool = False,
        line: str = str(NO_LINE),
    ) -> None:
        self.connection, self.sample, self.bulk, self.reader = connection, sample, bulk, reader
        self.layout, self.is_hopeful, self.line = sample.layout, is_hopeful, line
        self.relation = sample.numbers.relation(bulk, points, plain_only=is_hopeful)
        self.summary = Summary(self.layout.table.name, of_rows=Sums() if self.layout.request.per_person else None)
        self.rows = 0
        # Some of the cells that had no form.
        self.odd_cells: list[Any] = []
        self.kinds: list[Kind] = []
        # For each filter, the cells that it has kept.
        self.kept_cells: list[set[Any]] = [set() for _ in self.layout.columns.filters]

    def run(self) -> None:
        """With --per-person, this leaves the table `by_person` behind, and a `Tally` makes people of it."""
        for key, signature, sums in self._rows_alike():
            self._add(key, signature, sums)
            self.rows += sums.size

    def ids(self) -> str:
        """After `run`: a query for the `id` and `line` of each row that counts."""
        filtered = (str(self.bulk.cells[each]) for each in self.layout.columns.filters)
        is_kept = " AND ".join(map(duck.is_one_of, filtered, self.kept_cells)) or "true"
        id = self.bulk.cells[self.layout.columns.person or 0]
        return f"SELECT {id} AS id, {self.line} AS line FROM {self.bulk.relation} WHERE {is_kept}"

    def _key(self) -> _Key:
        layout, cells = self.layout, self.bulk.cells
        is_huge = f"abs(number) > {duck.double(layout.huge)}" if layout.checks_each_row else None
        return _Key(
            groups=[cells[place] for place in layout.columns.groups],
            filters=[cells[place] for place in layout.columns.filters],
            form=None if self.is_hopeful else "form",
            odd_cell=None if self.is_hopeful else "CASE WHEN form IS NULL THEN cell END",
            is_empty=self._is_empty(),
            outline=is_huge and bulk_shapes.outline(layout, self.bulk, self.sample.rows, f"coalesce({is_huge}, true)"),
            is_huge=is_huge,
        )

    def _rows_alike(self) -> Iterator[tuple[_Key, int, Sums]]:
        """The sums of the rows that share a key."""
        key, relation = self._key(), self.relation
        asked = {f"k{index}": sql for index, sql in enumerate(key.flat()) if sql}
        named, by = "".join(f", {sql} AS {name}" for name, sql in asked.items()), ", ".join(asked)
        flat = [f"k{index}" if sql else "NULL" for index, sql in enumerate(key.flat())]
        if self.layout.request.per_person:
            same_key = " AND ".join(f"parts.{name} IS NOT DISTINCT FROM alike.{name}" for name in asked) or "true"
            self.connection.execute(
                "RESET memory_limit; CREATE OR REPLACE TEMP TABLE parts AS "
                f"SELECT {self.bulk.cells[self.layout.columns.person or 0]} AS id{named}, count(*) AS size, "
                f"count(number) AS present, sum(number) AS total, count(nullif(number, 0)) AS nonzero, "
                f"min({self.line}) AS line FROM {relation} GROUP BY ALL; "
                f"CREATE OR REPLACE TEMP TABLE alike AS SELECT {', '.join(flat)}, row_number() OVER () AS signature, "
                f"sum(size), sum(present), 0, 0, 0, sum(total), sum(nonzero) FROM parts GROUP BY {by or '()'}; "
                "CREATE OR REPLACE TEMP VIEW by_person AS "
                f"SELECT parts.*, signature FROM parts JOIN alike ON {same_key}"
            )
            result = self.connection.execute("FROM alike")
        else:
            sums, relation = f"0, {sums_of(self.layout.grid)}", f"(SELECT number{named} FROM {relation})"
            result = self.connection.execute(f"SELECT {', '.join(flat)}, {sums} FROM {relation} GROUP BY {by or '()'}")
        while page := result.fetchmany(10_000):
            for row in page:
                signature, *figures = row[len(flat) :]
                yield key.filled(row), signature, Sums._make(figure or 0 for figure in figures)

    def _is_empty(self) -> str | None:
        """Telling an empty row from a missing value reads every column, so it is done only where it may pay."""
        table, is_likely = self.layout.table, self.layout.request.allows_missing or self.bulk.trailing_empty_rows
        if (
            self.is_hopeful
            or not table.free_form
            or not (is_likely or table.has_one_column or self.layout.checks_each_row)
        ):
            return None
        whole_row = f"concat({', '.join(map(str, self.bulk.cells))})"
        return f"CASE WHEN form IS NULL THEN trim({whole_row}, {duck.literal(FILLER)}) = '' END"

    def _add(self, key: _Key, signature: int, sums: Sums) -> None:
        layout, summary = self.layout, self.summary
        if key.is_empty:
            summary.empty_rows.add(NO_LINE, sums.size)
            return
        kept = layout.filter.keeps(key.filters)
        if key.odd_cell is not None and len(self.odd_cells) < SAMPLE_CELLS:
            self.odd_cells.append(key.odd_cell)
        if kept:
            sums = self._add_kept(key, signature, sums)
        elif form := self.sample.numbers.form(key.form):
            self.reader.note_style(form.style)
        else:
            self.reader.note_left_out(key.odd_cell)
        if key.outline:
            is_huge = key.is_huge if key.is_huge is not None else abs(sums.total) > sums.size * layout.huge
            shapes.check(layout, summary, NO_LINE, key.outline, kept=kept, is_huge=is_huge, count=sums.size)

    def _add_kept(self, key: _Key, signature: int, sums: Sums) -> Sums:
        """Gives the rows' sums, with their odd cell read."""
        value, group = None, tuple(map(labels.of_group, key.groups))
        if self.is_hopeful:
            if sums.present < sums.size:
                raise BadCell(NOT_A_NUMBER)
        elif key.form is None:
            value = self.reader.value(key.odd_cell, NO_LINE)
            sums = Sums().plus(Sums.of(self.layout.grid, [value]), times=sums.size)
        else:
            if form := self.sample.numbers.form(key.form):
                self.reader.note(form, NO_LINE)
            if not math.isfinite(sums.total) and not self.bulk.numbers[self.layout.columns.value]:
                raise BadCell(INFINITE)
        self.summary.add_rows(group, sums)
        if self.layout.columns.person is not None:
            self.kinds.append(Kind(signature, group, value))
            for known, cell in zip(self.kept_cells, key.filters, strict=True):
                known.add(cell)
        return sums
