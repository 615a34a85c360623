"""Lets DuckDB add up the ordinary rows of a large table, a piece at a time.

A row is ordinary if the reference (scanning/rows.py) has read its like before, and so would learn nothing from it and
name no line for it. Every other row is odd, and goes back to the reference with its line. So DuckDB decides nothing.
"""

import logging
import operator
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from ledger.scanning import labels
from ledger.scanning.causes import BadCell
from ledger.scanning.cells import CellReader
from ledger.scanning.layout import Layout
from ledger.scanning.people import ExtraRows, People
from ledger.scanning.quick import cells_sql, shapes_sql
from ledger.scanning.quick.people_sql import HELD, QuickPeople, id_as_text_sql, id_is_odd_sql
from ledger.scanning.summary import Labels, Summary, Sums
from ledger.sources import duck
from ledger.sources.failures import Unparsable
from ledger.sources.table import ALL, NOT_TEXT_MARK, TAIL_ROWS, Offer, Piece, Progress, Relation, Row

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# A piece that cannot be taken is offered again in smaller parts, down to this share of the largest.
_LEAST_SHARE = 1 / 64
# A table with no more rows than this is quick enough in Python, and gets no warning that it was read slowly.
LEAST_TO_WARN_OF = 100_000


class _Kind(NamedTuple):
    """The key by which rows are added up: whether they are odd, and their `cells` in the group and filter columns."""

    is_odd: bool
    # Whether Python must read an odd row even if the filter leaves it out.
    is_odd_if_left_out: bool
    cells: tuple[Any, ...]


# For each kind of row, the sums on each grid.
_SumsByKind = dict[_Kind, list[Sums]]


def _row_count(sums: list[Sums]) -> int:
    """Return how many rows these sums cover. Every item counts the same rows, so the first is used."""
    return sums[0].size


def _with_numbers_read(relation: str, values: list[cells_sql.MeasureSql]) -> str:
    """Return a query for the relation's rows, with a further column for the number that each measure's cell spells.

    An inner query first looks up the cells whose meaning is already known, so that those need not be parsed.
    """
    lookups = ", ".join(["*", *(column for value in values for column in value.look_up())])
    numbers = ", ".join(f"{value.read()} AS {value.name}" for value in values)
    return f"SELECT *, {numbers} FROM (SELECT {lookups} FROM {relation})"


class Quick(ExitStack):
    """Adds up pieces of a table in DuckDB, and adds their sums to `summary`.

    A piece is a run of consecutive rows. An odd row is one that DuckDB cannot be sure of, so it goes back to the
    reference, which is the Python scan in scanning/rows.py. That scan owns `summary` and `readers`.
    """

    def __init__(self, layout: Layout, summary: Summary, readers: list[CellReader], progress: Progress) -> None:
        super().__init__()
        self._layout, self._summary, self._readers = layout, summary, readers
        self._progress = progress
        # The size of piece to ask for, as a share of the largest. With ids each piece is held in memory, so the whole
        # table (ALL) is asked for only without them.
        self._share = 1 if layout.id_indexes else ALL
        # Whether a quoted cell may hold line breaks, and whether DuckDB has failed to parse a piece.
        self._has_line_breaks = self._was_unparsable = False
        # The names in SQL of the columns of groups and filters.
        self._labels = [f"label{index}" for index in range(len(layout.columns.groups) + len(layout.columns.filters))]
        self._people: list[QuickPeople] = []
        self.rows_taken = 0

    @cached_property
    def _connection(self) -> "DuckDBPyConnection":
        """The connection to DuckDB, which is opened on first use and closed when this object's `with` block ends."""
        connection = self.enter_context(duck.connect(self._layout.table.database))
        # Python will now mostly wait for DuckDB, so the caller's hook may start other work. A release uses it to import
        # SQLAlchemy in a thread, which it needs afterwards to write to the ledger. By default the hook does nothing.
        self._progress.when_idle()
        return connection

    def take(self, offer: Offer) -> Iterable[Row] | None:
        """Add up the next piece, and return its odd rows. Return None if Python must read what comes next.

        `offer` is given a size, as a share of the largest, and how many rows must be left for the footer's checks. A
        piece that DuckDB cannot take is asked for again, smaller. After a success the size doubles, up to the largest.
        """
        footer_rows = TAIL_ROWS + (self._layout.request.skip_footer or 0)
        while piece := offer(self._share, footer_rows):
            try:
                with duck.in_our_words(), self._showing_progress():
                    odd_lines = self._add_piece(piece)
            except (Unparsable, BadCell) as cause:
                odd_lines = None
                self._was_unparsable = self._was_unparsable or isinstance(cause, Unparsable)
            if odd_lines is not None:
                self._share = min(2 * self._share, 1)
                return piece.take(odd_lines)
            if self._share <= _LEAST_SHARE:
                break
            self._share = 1 if self._share == ALL else max(self._share / 8, _LEAST_SHARE)
        return None

    @contextmanager
    def _showing_progress(self) -> Iterator[None]:
        """Let the progress bar ask DuckDB how far it has come, while DuckDB takes all of a table in one query."""
        usual, connection = self._progress.share_done, self._connection
        if self._share == ALL:
            connection.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
            self._progress.share_done = lambda: max(connection.query_progress(), 0) / 100
        try:
            yield
        finally:
            self._progress.share_done = usual

    def _add_piece(self, piece: Piece) -> list[int] | None:
        """Add the piece's ordinary rows to the summary, and return the lines of its odd rows.

        Return None, having added nothing, if too many rows are odd or their lines cannot be told.
        """
        sums_by_kind = self._sums_without_overrun(piece)
        row_count = sum(map(_row_count, sums_by_kind.values()))
        odd_count = sum(_row_count(sums) for kind, sums in sums_by_kind.items() if self._needs_python(kind))
        if self._has_unchecked_line_breaks(piece, row_count):
            return self._add_with_line_breaks(piece)
        if self._has_too_many_odd_rows(odd_count, row_count):
            return None
        # Finding each row's line takes time, so it is done only where lines are reported or must be checked.
        needs_lines = odd_count or self._people or piece.overrun or self._layout.table.has_one_column
        lines = piece.lines(row_count) if needs_lines else ()
        if lines is None:
            return None
        # These two steps may raise BadCell, so they come before anything is added to the summary.
        kept = self._kept_kinds(sums_by_kind)
        odd_indexes = self._odd_row_indexes(piece) if odd_count else []
        self._add_rows(sums_by_kind, kept, lines)
        self.rows_taken += row_count - odd_count
        return [lines[index] for index in odd_indexes]

    def _sums_without_overrun(self, piece: Piece) -> _SumsByKind:
        """Return the sums of the piece's rows, for each kind of row.

        When DuckDB reads a file straight from disk, it also reads the last rows, which are kept for Python's footer
        checks. Those rows, the overrun, are summed apart and subtracted.
        """
        overrun = self._sums(piece, piece.overrun) if piece.overrun else {}
        # `is_last` lets the query skip a test that only a later odd row could make matter. Only an overrun shows what
        # follows the piece, so without one the test stays.
        no_odd_row_follows = bool(overrun) and not any(map(self._needs_python, overrun))
        sums_by_kind = self._sums(piece, piece.relation, is_last=no_odd_row_follows)
        for kind, extra_sums in overrun.items():
            # A kind that the main query lacks is subtracted from itself, which gives zeros.
            pairs = zip(sums_by_kind.get(kind, extra_sums), extra_sums, strict=True)
            sums_by_kind[kind] = [whole.plus(extra, times=-1) for whole, extra in pairs]
        return sums_by_kind

    def _has_unchecked_line_breaks(self, piece: Piece, row_count: int) -> bool:
        """Return True if a quoted cell may hold line breaks, and the queries should test for that but do not yet.

        The sign is that the piece has quotation marks, and its counts of rows and of lines differ.
        """
        may_have_breaks = row_count != len(piece.span()) and '"' in piece.marks
        return may_have_breaks and self._layout.checks_each_row and not self._has_line_breaks

    def _add_with_line_breaks(self, piece: Piece) -> list[int] | None:
        """Switch on the test for line breaks within cells, add the piece again, and return the lines of its odd rows.

        Return None if it cannot be added. A piece read straight from disk (`overrun`) needs each row to be one line.
        """
        if piece.overrun:
            return None
        self._has_line_breaks = True
        return self._add_piece(piece)

    def _has_too_many_odd_rows(self, odd_count: int, row_count: int) -> bool:
        """Return True if so many rows are odd (need Python) that DuckDB should give up this piece."""
        if self._share == ALL:  # The whole table was asked for, and odd rows can be numbered only within a piece.
            return odd_count != 0
        # If over a quarter are odd, Python may learn from a smaller piece how they are written.
        return odd_count != 0 and 4 * odd_count > row_count

    def _kept_kinds(self, sums_by_kind: _SumsByKind) -> list[tuple[_Kind, Labels]]:
        """Return each kind of ordinary row that the filter keeps, with its group. A bad label raises BadCell."""
        kinds = [
            kind for kind, sums in sums_by_kind.items() if not kind.is_odd and _row_count(sums) and self._is_kept(kind)
        ]
        # Each rule turns one group cell into its label. The filters' cells come last, and have no rule.
        return [(kind, tuple(map(operator.call, self._layout.label_rules, kind.cells))) for kind in kinds]

    def _add_rows(self, sums_by_kind: _SumsByKind, kept: list[tuple[_Kind, Labels]], lines: Sequence[int]) -> None:
        """Add the sums and ids of the rows that Python will not see, and note which of the filter's labels they have.

        `kept` has each kind of row to add, with its group. `lines` has the line number of every row in the piece.
        """
        for kind, sums in sums_by_kind.items():
            if _row_count(sums) and not self._needs_python(kind):
                self._note_filter_matches(kind)
        for kind, group in kept:
            self._summary.add_rows(group, sums_by_kind[kind])
        for people in self._people:
            people.add_piece([(kind.cells, group) for kind, group in kept], lines)

    def _note_filter_matches(self, kind: _Kind) -> None:
        """Note which labels wanted by --where-public these rows have, so that one that no row has can be reported.

        Until a filter matches, also note how its column spells dates, which may explain why it never does.
        """
        cells = kind.cells[len(self._layout.columns.groups) :]  # The filters' cells follow the groups'.
        for index, (cell, wanted) in enumerate(zip(cells, self._layout.filter.columns, strict=True)):
            self._summary.matched_labels[index] |= wanted.matches(cell)
            if not self._summary.matched_labels[index]:
                self._summary.spellings[index].note([labels.key(cell)])

    def _is_kept(self, kind: _Kind) -> bool:
        """Return True if the --where-public filter keeps rows of this kind."""
        return self._layout.filter.keeps(kind.cells[len(self._layout.columns.groups) :])

    def _needs_python(self, kind: _Kind) -> bool:
        """Return True if rows of this kind are odd, and the filter keeps them or they matter even if left out."""
        return kind.is_odd and (kind.is_odd_if_left_out or self._is_kept(kind))

    def _sums(self, piece: Piece, relation: Relation, is_last: bool = False) -> _SumsByKind:
        """Query the relation and return its rows' sums, grouped by their labels and by whether they are odd.

        If there are columns of ids, the rows are also stored in the table named `HELD`, for later queries.
        """
        # With no filter, `is_odd_if_left_out` is always true, and grouping by a constant is a few percent quicker.
        keys = ["is_odd", "is_odd_if_left_out" if self._layout.columns.filters else "true", *self._labels]
        with relation(self._connection) as source:
            classified = self._classified(piece, source, is_last)
            rows = self._store_piece(classified) if self._layout.id_indexes else classified
            query = f"SELECT {', '.join(keys)}, {cells_sql.sums(self._summary.grids)} FROM {rows} GROUP BY ALL"
            results = self._connection.execute(query).fetchall()
        sums_by_kind = {}
        for row in results:
            is_odd, is_odd_if_left_out, *label_cells = row[: len(keys)]
            sums_by_kind[_Kind(is_odd, is_odd_if_left_out, tuple(label_cells))] = cells_sql.as_sums(row[len(keys) :])
        return sums_by_kind

    def _store_piece(self, rows: str) -> str:
        """Store a subquery's rows in a table, from which their ids will be copied, and return that table's name.

        The first call also creates a table of people for each column of ids.
        """
        if not self._people:
            id_columns = range(len(self._layout.id_indexes))
            self._people = [QuickPeople(self._connection, self._layout, self._summary, index) for index in id_columns]
        self._connection.execute(f"CREATE OR REPLACE TEMP TABLE {HELD} AS FROM {rows}")
        return HELD

    def _odd_row_indexes(self, piece: Piece) -> list[int]:
        """Return the sorted indexes, within the piece, of the rows that Python must read.

        Numbering the rows takes them in turn, on one thread, so it is done only where some are odd.
        """
        keys = ", ".join(["is_odd_if_left_out", *self._labels])
        # With ids, the classified rows are already in the table `HELD`. Without, the piece must be scanned again.
        with nullcontext("") if self._people else piece.relation(self._connection) as relation:
            rows = HELD if self._people else self._classified(piece, relation)
            numbered = f"SELECT row_number() OVER () - 1 AS place, is_odd, {keys} FROM {rows}"
            query = f"SELECT list(place), {keys} FROM ({numbered}) WHERE is_odd GROUP BY ALL"
            results = self._connection.execute(query).fetchall()
        return sorted(
            index
            for row_indexes, is_odd_if_left_out, *label_cells in results
            if self._needs_python(_Kind(is_odd=True, is_odd_if_left_out=is_odd_if_left_out, cells=tuple(label_cells)))
            for index in row_indexes
        )

    def _classified(self, piece: Piece, relation: str, is_last: bool = False) -> str:
        """Return a subquery with each row's labels, ids and numbers, and `is_odd`, which says that Python must read it.

        A test that gives NULL counts as odd. The column `is_odd_if_left_out` is false if Python needs the odd row only
        when the filter keeps it. For `is_last`, see `MeasureSql.is_odd`.
        """
        layout = self._layout
        values = [
            cells_sql.MeasureSql(reader, piece, column_index, f"read{index}")
            for index, (reader, column_index) in enumerate(zip(self._readers, layout.columns.values, strict=True))
        ]
        may_be_blank = layout.request.checks_titled_ids
        odd_ids = [id_is_odd_sql(piece, index, may_be_blank=may_be_blank) for index in layout.id_indexes]
        odd_values = [value.is_odd(is_last) for value in values]
        odd_shapes = self._odd_shapes(piece, values)
        is_odd = f"coalesce({duck.any_of([*odd_values, *odd_ids, *odd_shapes])}, true) AS is_odd"
        judged = f"SELECT *, {self._named_cells(piece, values)}, {is_odd} FROM ({_with_numbers_read(relation, values)})"
        if_left_out = self._is_odd_if_left_out(values, odd_shapes)
        return f"(SELECT COLUMNS('^(label|number|id|is_odd)'), {if_left_out} AS is_odd_if_left_out FROM ({judged}))"

    def _label_cells(self, piece: Piece) -> list[str]:
        """Return SQL for the cells in the columns of groups, and then in those of filters."""
        columns = self._layout.columns
        return [piece.cells[index] for index in (*columns.groups, *columns.filters)]

    def _named_cells(self, piece: Piece, values: list[cells_sql.MeasureSql]) -> str:
        """Return a SELECT list that names a row's labels, values and ids as label0, number0, id0 and so on."""
        selected = [f"{cell} AS {name}" for cell, name in zip(self._label_cells(piece), self._labels, strict=True)]
        selected += [f"{value.number()} AS number{index}" for index, value in enumerate(values)]
        ids = [id_as_text_sql(piece, column_index) for column_index in self._layout.id_indexes]
        selected += [f"{id} AS id{index}" for index, id in enumerate(ids)]
        return ", ".join(selected)

    def _odd_shapes(self, piece: Piece, values: list[cells_sql.MeasureSql]) -> list[str]:
        """Return SQL conditions, of which any one sends a row to Python whether or not the filter keeps it."""
        layout, conditions = self._layout, []
        if NOT_TEXT_MARK in piece.marks:  # A label or an id may hold bytes that did not decode.
            texts = [*self._label_cells(piece), *(piece.cells[index] for index in layout.id_indexes)]
            conditions += [f"contains({cell}, '{NOT_TEXT_MARK}')" for cell in texts]
        if layout.table.free_form:  # A text file or a sheet may have rows that are not people, such as totals.
            top_rows = self._summary.top
            conditions += shapes_sql.odd_conditions(layout, piece.cells, top_rows, values, self._has_line_breaks)
        return conditions

    def _is_odd_if_left_out(self, values: list[cells_sql.MeasureSql], odd_shapes: list[str]) -> str:
        """Return SQL that tells whether an odd row must go to Python even if the filter leaves it out.

        It must if it meets one of `odd_shapes`, or if its value may show the file's decimal mark. The result matters
        only for odd rows. For the others it is true, which saves making the tests.
        """
        if not self._layout.columns.filters:
            return "true"
        reasons = duck.any_of([*odd_shapes, *(value.may_show_decimal_mark() for value in values)])
        return f"CASE WHEN is_odd THEN coalesce({reasons}, true) ELSE true END"

    def finish(self, people: list[People]) -> list[ExtraRows]:
        """End the scan, and return the rows that repeat an id, for each column of ids.

        `people` are those whom Python read. With --per-person, everyone's values are added to the summary now. This
        also warns if most of a large table had to be read slowly because DuckDB could not parse it.
        """
        table, summary = self._layout.table, self._summary
        if self._was_unparsable and summary.over_rows(0).size > max(2 * self.rows_taken, LEAST_TO_WARN_OF):
            cause = "it is not strict CSV" if table.separator else "DuckDB cannot read it"
            logging.getLogger("ledger").warning("%s was read row by row, several times slower: %s.", table.name, cause)
        if self._people:
            self._connection.execute(f"DROP TABLE IF EXISTS {HELD}")
            return [in_duckdb.finish(in_python) for in_duckdb, in_python in zip(self._people, people, strict=True)]
        for in_python in people:
            in_python.add_to(summary)
        return [in_python.extra_rows() for in_python in people]
