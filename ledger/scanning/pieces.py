"""Lets DuckDB take the uneventful pieces of a table that Python is reading row by row.

A piece is taken only if Python would have noted no line and learned nothing from it, so the verdict is the same.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from ledger import limits
from ledger.scanning.bulk_people import Roll
from ledger.scanning.bulk_scan import Sample, Scan
from ledger.scanning.causes import BadCell
from ledger.scanning.cells import CellReader
from ledger.scanning.summary import Summary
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
        # In the roll, a row stands as its piece's first line plus its place in the piece. These give its true line.
        self.lines: dict[int, Sequence[int]] = {}

    @property
    def can_be_taken(self) -> bool:
        """Not if a person's rows must be added up, nor if DuckDB and Python may spell an id differently."""
        place = self._layout.columns.person
        ids = (cells[place] for cells in self._sample.rows) if place is not None else ()
        return not self._layout.request.per_person and set(map(type, ids)) - {type(None)} in (set(), {str}, {int})

    @cached_property
    def _connection(self) -> "DuckDBPyConnection":
        return self.enter_context(duck.connect(database=self._layout.table.database))

    @cached_property
    def _roll(self) -> Roll:
        return Roll(self._connection, is_typed=False)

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
            bulk = replace(bulk, relation="piece")
        numbers, summary = self._sample.numbers, self._summary
        scan = Scan(self._connection, self._sample, bulk, self._reader.copy(), numbers.for_piece(self._reader))
        scan.run()
        numbers.learn(scan.odd_cells)
        if not self._is_uneventful(scan) or (lines := piece.lines(scan.rows)) is None:
            return False
        if self._has_people:
            rows = scan.ids(f"{piece.first_line} + rowid")
            if not self._roll.add(f"SELECT CAST(id AS VARCHAR) AS id, line FROM ({rows})"):
                return False
            self.lines[piece.first_line] = lines
        for labels, sums in scan.summary.parts.items():
            summary.add(labels, sums)
        summary.id_counts.update(scan.summary.id_counts)
        summary.rows_with_one_cell.count += scan.summary.rows_with_one_cell.count
        summary.rows_in_pieces += scan.rows
        return True

    def _is_uneventful(self, scan: Scan) -> bool:
        found, known = scan.summary, self._summary
        wanting_lines = [cause for cause in found.doubts if len(known.doubts.get(cause, ())) <= limits.MAX_LINES_NAMED]
        if found.rows_with_one_cell.count and len(known.rows_with_one_cell.first) <= limits.MAX_LINES_NAMED:
            return False
        return not (wanting_lines or found.empty_rows.count) and scan.reader.knows_as_much_as(self._reader)

    def repeats(self, read_in_python: Iterable[tuple[str, int]]) -> list[tuple[int, int]]:
        """Takes the other rows' ids and lines. Gives the first lines that repeat an id, each with its first line."""
        self._roll.add_known(read_in_python)
        starts = list(self.lines)

        def true_line(line: int) -> int:
            start = starts[max(bisect_right(starts, line) - 1, 0)]
            return self.lines[start][line - start] if 0 <= line - start < len(self.lines[start]) else line

        return [(true_line(line), true_line(first)) for line, first in self._roll.first_repeats()]
