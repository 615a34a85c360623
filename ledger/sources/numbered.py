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
    """Places count from 0. `relation` gives a range as a FROM clause, whose `cells` and `numbers` are as in `Piece`."""

    count: int
    cells_at: Callable[[Sequence[int]], Iterable[Cells]]
    relation: Callable[[range, Any], AbstractContextManager[str]]
    cells: Sequence[str]
    numbers: Sequence[str | None]
    named_columns: int
    _done: int = 0

    def rows(self, shortcut: Shortcut, progress: Progress) -> Iterator[Row]:
        progress.share_done = lambda: self._done / (self.count or 1)
        while self._done < self.count:
            yield from shortcut(self._offer)
            stretch = range(self._done, min(self._done + STRETCH_ROWS, self.count))
            self._done = stretch.stop
            yield from enumerate(self.cells_at(stretch), stretch.start + 1)

    def _offer(self, share: float, spare: int) -> Piece | None:
        max_rows = self.count if share == ALL else int(share * PIECE_CELLS) // self.named_columns
        indexes = range(self._done, min(self._done + max_rows, self.count - spare))
        span = range(indexes.start + 1, indexes.stop + 1)

        def take(numbers: Sequence[int]) -> Iterable[Row]:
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
