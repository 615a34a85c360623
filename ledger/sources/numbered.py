"""The rows of a table that can give any range of them: a Parquet file, or a frame."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from ledger.sources.table import ALL, Cells, Piece, Progress, Row, Shortcut

# Python reads this many rows at a time, and DuckDB this many cells.
STRETCH_ROWS, PIECE_CELLS = 2_000, 16_000_000


@dataclass
class NumberedRows:
    """Reads a table whose rows can be fetched by index, from 0, and offers runs of them to DuckDB."""

    count: int
    # Returns the cells of the rows at these indexes.
    cells_at: Callable[[Sequence[int]], Iterable[Cells]]
    # Takes a range of row indexes and a DuckDB connection, and yields a FROM clause for those rows.
    relation: Callable[[range, Any], AbstractContextManager[str]]
    # For each column of that FROM clause, SQL for its cell and SQL for its nearest float, as in `Piece`.
    cells: Sequence[str]
    numbers: Sequence[str | None]
    # How many columns the scan reads.
    named_columns: int
    # How many rows have been read, by Python or by DuckDB.
    _done: int = 0

    def rows(self, shortcut: Shortcut, progress: Progress) -> Iterator[Row]:
        """Yield the rows that Python must read, numbered from 1.

        Before each batch of rows, `shortcut` may have DuckDB add up the rows that come next. Of those, only the ones
        that it hands back are yielded.
        """
        progress.share_done = lambda: self._done / (self.count or 1)
        while self._done < self.count:
            yield from shortcut(self._offer)
            stretch = range(self._done, min(self._done + STRETCH_ROWS, self.count))
            self._done = stretch.stop
            yield from enumerate(self.cells_at(stretch), stretch.start + 1)

    def _offer(self, share: float, spare: int) -> Piece | None:
        """Return the next rows as a piece for DuckDB to scan, or None if there are too few.

        `share` is the size wanted, as a fraction of the largest piece, or ALL for no limit. The last `spare` rows of
        the table are always left for Python.
        """
        max_rows = self.count if share == ALL else int(share * PIECE_CELLS) // self.named_columns
        indexes = range(self._done, min(self._done + max_rows, self.count - spare))
        span = range(indexes.start + 1, indexes.stop + 1)

        def take(numbers: Sequence[int]) -> Iterable[Row]:
            """Move past the piece, and return the rows with these numbers, which count from 1."""
            self._done = indexes.stop
            return zip(numbers, self.cells_at([number - 1 for number in numbers]), strict=True) if numbers else ()

        if not indexes:
            return None
        return Piece(
            lambda connection: self.relation(indexes, connection),
            self.cells,
            self.numbers,
            lambda: span,
            lambda count: span,
            take,
        )
