"""Lets DuckDB add up the ordinary rows of a large table, a piece at a time.

A row is ordinary if the reference has read its like before, and so would learn nothing from it and name no line for it.
Every other row is odd, and goes back to the reference with its line. So DuckDB decides nothing.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ledger.scanning import labels, quick_cells, quick_shapes
from ledger.scanning.causes import BadCell
from ledger.scanning.cells import CellReader
from ledger.scanning.layout import Layout
from ledger.scanning.people import People
from ledger.scanning.quick_people import QuickPeople, is_odd_id
from ledger.scanning.summary import Labels, Summary, Sums
from ledger.sources import duck
from ledger.sources.failures import Unparsable
from ledger.sources.table import ALL, NOT_TEXT_MARK, TAIL_ROWS, Offer, Piece, Progress, Relation, Row

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# A piece that cannot be taken is offered again in smaller parts, down to this share of the largest.
_LEAST_SHARE = 1 / 64
_LEAST_TO_WARN_OF = 100_000


class Quick(ExitStack):
    """`summary`, `readers` and `left_out` are the reference's own."""

    def __init__(
        self, layout: Layout, summary: Summary, readers: list[CellReader], left_out: list[set[Any]], progress: Progress
    ) -> None:
        super().__init__()
        self._layout, self._summary, self._readers, self._left_out = layout, summary, readers, left_out
        # With ids, each piece is held in memory.
        self._progress, self._share = progress, ALL if layout.columns.person is None else 1
        self._has_line_breaks = self._was_unparsable = False
        self._people: QuickPeople | None = None
        self.rows_taken = 0

    @cached_property
    def _connection(self) -> "DuckDBPyConnection":
        connection = self.enter_context(duck.connect(self._layout.table.database))
        self._progress.when_idle()
        return connection

    def take(self, offer: Offer) -> Iterable[Row] | None:
        """Add up the next piece, and give its odd rows. It gives None if the reference must read what comes next."""
        while piece := offer(self._share, TAIL_ROWS + (self._layout.request.skip_footer or 0)):
            try:
                with duck.in_our_words(), self._showing_progress():
                    odd_lines = self._add(piece)
            except (Unparsable, BadCell) as cause:
                odd_lines, self._was_unparsable = None, self._was_unparsable or isinstance(cause, Unparsable)
            if odd_lines is not None:
                self._share = min(2 * self._share, 1)
                return piece.take(odd_lines)
            if self._share <= _LEAST_SHARE:
                break
            self._share = 1 if self._share == ALL else max(self._share / 8, _LEAST_SHARE)
        return None

    @contextmanager
    def _showing_progress(self) -> Iterator[None]:
        """While DuckDB takes all of a table at once, only it knows how far it has come."""
        usual, connection = self._progress.share_done, self._connection
        if self._share == ALL:
            connection.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
            self._progress.share_done = lambda: max(connection.query_progress(), 0) / 100
        try:
            yield
        finally:
            self._progress.share_done = usual

    def _add(self, piece: Piece) -> list[int] | None:
        """Gives the lines of the odd rows; or None, having added nothing, if the piece is not for DuckDB."""
        layout, width = self._layout, len(self._layout.columns.groups)
        overrun = self._sums(piece, piece.overrun) if piece.overrun else {}
        ends_plainly = bool(overrun) and not any(is_odd for is_odd, _ in overrun)
        found = self._sums(piece, piece.relation, is_last=ends_plainly)
        for key, sums in overrun.items():
            found[key] = [ours.plus(theirs, -1) for ours, theirs in zip(found.get(key, sums), sums, strict=True)]
        count = sum(sums[0].size for sums in found.values())
        odd = sum(sums[0].size for (is_odd, _), sums in found.items() if is_odd)
        if count != len(piece.span()) and layout.checks_each_row and '"' in piece.marks and not self._has_line_breaks:
            self._has_line_breaks = not piece.overrun
            return None if piece.overrun else self._add(piece)
        # Where most rows are odd, a few will teach the reference what it lacks. Rows are numbered in pieces only.
        if odd and (4 * odd > count or self._share == ALL):
            return None
        needs_lines = odd or self._people or piece.overrun or layout.table.has_one_column
        if (lines := piece.lines(count) if needs_lines else ()) is None:
            return None
        kept = [cells for (is_odd, cells), sums in found.items() if not is_odd and sums[0].size]
        kept = [cells for cells in kept if layout.filter.keeps(cells[width:])]
        groups: list[Labels] = [tuple(map(labels.of_group, cells[:width])) for cells in kept]
        places = self._odd_places(piece) if odd else []
        for group, cells in zip(groups, kept, strict=True):
            self._summary.add_rows(group, found[False, cells])
        if self._people:
            self._people.keep(kept, groups, lines)
        self.rows_taken += count - odd
        return [lines[place] for place in places]

    def _sums(
        self, piece: Piece, relation: Relation, is_last: bool = False
    ) -> dict[tuple[bool, tuple[Any, ...]], list[Sums]]:
        """By whether the rows are odd, and by their cells in the columns of groups and filters."""
        columns = self._layout.columns
        keys = ["is_odd", *(f"label{at}" for at in range(len(columns.groups) + len(columns.filters)))]
        with relation(self._connection) as source:
            rows = self._classified(piece, source, is_last)
            if columns.person is not None:
                self._people = self._people or QuickPeople(self._connection, self._layout, self._summary)
                rows = self._people.hold(rows)
            query = f"SELECT {', '.join(keys)}, {quick_cells.sums(self._summary.grids)} FROM {rows} GROUP BY ALL"
            found = self._connection.execute(query).fetchall()
        return {(row[0], row[1 : len(keys)]): quick_cells.as_sums(row[len(keys) :]) for row in found}

    def _odd_places(self, piece: Piece) -> list[int]:
        """Numbering the rows takes them in turn, on one thread, so it is done only where some are odd."""
        with nullcontext("") if self._people else piece.relation(self._connection) as relation:
            rows = QuickPeople.HELD if self._people else self._classified(piece, relation)
            numbered = f"SELECT row_number() OVER () - 1 AS place, is_odd FROM {rows}"
            found = self._connection.execute(f"SELECT place FROM ({numbered}) WHERE is_odd ORDER BY place").fetchall()
        return [place for (place,) in found]

    def _classified(self, piece: Piece, relation: str, is_last: bool = False) -> str:
        """A FROM clause with each row's labels, its id, its numbers, and whether it is odd: NULL counts as odd.

        A piece `is_last` if no odd row follows it, and it will be taken only if it has none itself.
        """
        layout, columns = self._layout, self._layout.columns
        values = [
            quick_cells.Column(reader, piece, place, f"read{at}")
            for at, (reader, place) in enumerate(zip(self._readers, columns.values, strict=True))
        ]
        label_cells = [piece.cells[place] for place in (*columns.groups, *columns.filters)]
        selected = [f"{cell} AS label{at}" for at, cell in enumerate(label_cells)]
        selected += [f"{each.number()} AS number{at}" for at, each in enumerate(values)]
        reasons = [duck.any_of(each.is_odd(is_last) for each in values)]
        if columns.person is not None:
            id, is_odd = is_odd_id(piece, columns.person)
            selected.append(f"{id} AS id")
            reasons.append(is_odd)
        if any(self._left_out):
            cells = (piece.cells[place] for place in columns.filters)
            is_left_out = duck.any_of(map(duck.is_one_of, cells, self._left_out))
            shows_a_mark = duck.any_of(each.may_show_a_mark() for each in values)
            reasons = [f"CASE WHEN NOT {duck.any_of(reasons)} THEN false ELSE NOT {is_left_out} OR {shows_a_mark} END"]
        if NOT_TEXT_MARK in piece.marks:
            texts = [*label_cells, *([] if columns.person is None else [piece.cells[columns.person]])]
            reasons += [f"contains({cell}, '{NOT_TEXT_MARK}')" for cell in texts]
        if layout.table.free_form:
            reasons += quick_shapes.reasons(layout, piece.cells, self._summary.top, values, self._has_line_breaks)
        read = ", ".join(f"{each.read()} AS {each.name}" for each in values)
        return (
            f"(SELECT {', '.join(selected)}, coalesce({duck.any_of(reasons)}, true) AS is_odd "
            f"FROM (SELECT *, {read} FROM {relation}))"
        )

    def finish(self, people: People) -> list[tuple[int, int]]:
        """Add everyone to the summary, and give their extra rows: see `People`."""
        table, summary = self._layout.table, self._summary
        if self._was_unparsable and summary.over_rows(0).size > max(2 * self.rows_taken, _LEAST_TO_WARN_OF):
            cause = "it is not strict CSV" if table.separator else "DuckDB cannot read it"
            logging.getLogger("ledger").warning("%s was read row by row, several times slower: %s.", table.name, cause)
        if self._people:
            return self._people.finish(people)
        people.add_to(summary)
        return people.extra_rows()
