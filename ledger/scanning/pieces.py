"""Lets DuckDB take the uneventful pieces of a table that Python is reading row by row.

A piece is taken only if Python would have noted no line and learned nothing from it, so the verdict is the same.
"""

from bisect import bisect_right
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from ledger import limits
from ledger.scanning.bulk_people import Roll
from ledger.scanning.bulk_scan import Sample, Scan
from ledger.scanning.causes import BadCell
from ledger.scanning.cells import CellReader
from ledger.scanning.people import People
from ledger.scanning.summary import Summary
from ledger.scanning.tally import Tally
from ledger.sources import duck
from ledger.sources.failures import Unparsable
from ledger.sources.table import Bulk, Piece

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


class Pieces(ExitStack):
    """`summary` and `reader` are those of the row-by-row scan."""

    def __init__(self, sample: Sample, summary: Summary, reader: CellReader) -> None:
        super().__init__()
        self._sample, self._layout, self._summary, self._reader = sample, sample.layout, summary, reader
        self._has_people = self._layout.columns.person is not None
        # In DuckDB, a row stands as its piece's first line plus its place in the piece. These give its true line.
        self._lines: dict[int, Sequence[int]] = {}

    @property
    def can_be_taken(self) -> bool:
        """Not if DuckDB and Python may spell an id differently."""
        place = self._layout.columns.person
        ids = (cells[place] for cells in self._sample.rows) if place is not None else ()
        return set(map(type, ids)) - {type(None)} in (set(), {str}, {int})

    @cached_property
    def _connection(self) -> "DuckDBPyConnection":
        return self.enter_context(duck.connect(database=self._layout.table.database))

    @cached_property
    def _roll(self) -> Roll:
        return Roll(self._connection, is_typed=False)

    @cached_property
    def _tally(self) -> Tally:
        return Tally(self._connection, self._layout)

    def take(self, piece: Piece) -> bool:
        try:
            with piece.open() as bulk, duck.in_our_words():
                return self._take(piece, bulk)
        except BadCell:
            return False
        except Unparsable:
            self._sample.is_unparsable = True
            return False

    def _take(self, piece: Piece, bulk: Bulk) -> bool:
        if self._has_people:  # They take a second query, and a piece may be read only once.
            self._connection.execute(f"CREATE OR REPLACE TEMP TABLE piece AS FROM {bulk.relation}")
            bulk = replace(bulk, relation=f"(SELECT *, {piece.first_line} + rowid AS line FROM piece)")
        numbers, summary, reader = self._sample.numbers, self._summary, self._reader
        scan = Scan(self._connection, self._sample, bulk, reader.copy(), numbers.for_piece(reader), line="line")
        scan.run()
        numbers.learn(scan.odd_cells)
        if not self._is_uneventful(scan) or (lines := piece.lines(scan.rows)) is None:
            return False
        if scan.kinds:
            if not self._keep_people(scan):
                return False
            self._lines[piece.first_line] = lines
        for labels, sums in scan.summary.parts.items():
            summary.add(labels, sums)
        if summary.of_rows and scan.summary.of_rows:
            summary.of_rows = summary.of_rows.plus(scan.summary.of_rows)
        summary.rows_with_one_cell.count += scan.summary.rows_with_one_cell.count
        summary.rows_in_pieces += scan.rows
        return True

    def _keep_people(self, scan: Scan) -> bool:
        """False if an id is blank."""
        if self._layout.request.per_person:
            return self._tally.keep(self._tally.shares(scan.kinds, is_typed=False))
        return self._roll.add(f"SELECT CAST(id AS VARCHAR) AS id, line FROM ({scan.ids()})")

    def _is_uneventful(self, scan: Scan) -> bool:
        found, known = scan.summary, self._summary
        wanting_lines = [cause for cause in found.doubts if len(known.doubts.get(cause, ())) <= limits.MAX_LINES_NAMED]
        if found.rows_with_one_cell.count and len(known.rows_with_one_cell.first) <= limits.MAX_LINES_NAMED:
            return False
        return not (wanting_lines or found.empty_rows.count) and scan.reader.knows_as_much_as(self._reader)

    def finish(self, people: People) -> list[tuple[int, int]]:
        """Joins the pieces' people to those that Python has read, and does for all what `People` does for its own."""
        if not self._lines:
            people.add_to(self._summary)
            return people.first_strays()
        if self._layout.request.per_person:
            self._tally.keep_known(people.met())
            strays = [] if self._tally.add_people(self._summary) else self._tally.first_strays()
        else:
            self._roll.add_known((id, person.line) for id, person in people.met())
            strays = self._roll.first_repeats()
        return [(self._true_line(line), self._true_line(first)) for line, first in strays]

    def _true_line(self, line: int) -> int:
        starts = list(self._lines)
        start = starts[max(bisect_right(starts, line) - 1, 0)]
        return self._lines[start][line - start] if 0 <= line - start < len(self._lines[start]) else line
