"""Reads the rows of a CSV file, and offers runs of them to DuckDB wherever it will see the same rows as Python."""

import csv
import os
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ledger import limits
from ledger.errors import row_refusal
from ledger.sources import duck
from ledger.sources.header import Candidate
from ledger.sources.table import ALL, Piece, Row, Shortcut, is_empty
from ledger.sources.text import csv_records
from ledger.sources.text.chunks import Chunk, Chunks, ascii_marks

# A smaller buffer is a tenth slower on a whole file. A piece needs a small buffer, so that all threads share the work.
_WHOLE_FILE_BUFFER = 16_000_000
_BAD_QUOTE = (
    "a quotation mark is not closed, or text follows the closing one. "
    "Mend the quotes; inside a quoted cell, double them."
)


class Rows:
    """The rows below a CSV file's header. Python reads them, or offers a run of them (a piece) for DuckDB to scan.

    `top` holds the lines that have been read so far, the header's among them, and `chunks` gives the rest of the file.
    """

    def __init__(self, name: str, chunks: Chunks, top: list[str], header: Candidate) -> None:
        self._name, self._chunks, self._separator = name, chunks, header.separator
        self._first, self._columns = top[header.last_line :], [f"c{index}" for index in range(len(header.cells))]
        # Python drops the spaces after a separator. No rule heeds them, but they would make each cell an unknown one.
        is_padded = f"{header.separator} " in re.sub('"[^"]*"', "", "".join(self._first[:5]))
        self._cells = [f"ltrim({column}, ' ')" for column in self._columns] if is_padded else self._columns
        # DuckDB and Python read spaces outside quotes differently. Among quotes, the space is the rarer byte.
        edge = re.escape(f"{header.separator}\r\n".encode())
        space_outside_quotes = re.compile(b' (?:(?<=" ) *(?:$|["%s])|(?<![^%s] ) +")' % (edge, edge))
        chunks.is_plain = lambda data: not (b'"' in data and space_outside_quotes.search(data))

    def rows(self, shortcut: Shortcut) -> Iterator[Row]:
        """Yield the rows that Python must read, each with its line number.

        Between chunks of the file, `shortcut` may have DuckDB add up the rows that come next. Of those, only the ones
        that it hands back are yielded.
        """
        yield from self._read(self._first)
        while True:
            yield from shortcut(self._offer)
            if not (lines := self._chunks.next_lines()):
                return
            yield from self._read(lines)

    def _read(self, lines: list[str]) -> Iterator[Row]:
        """Yield (line number, cells) for each record in `lines`, which are the lines last read from the file.

        If a quoted cell runs on past them, read further chunks, until a record ends where a chunk does.
        """
        chunks = self._chunks
        line = first = chunks.line - len(lines)
        records = csv_records(chain(lines, chain.from_iterable(iter(chunks.next_lines, []))), self._separator)
        try:
            for cells in records if lines else ():
                yield line, cells
                if (line := first + records.line_num) == chunks.line:
                    return
        except csv.Error:
            raise row_refusal(self._name, line, _BAD_QUOTE) from None

    def _offer(self, share: float, spare: int) -> Piece | None:
        """Return the next rows as a piece for DuckDB to scan, or None if Python must read them.

        `share` is the size wanted, as a fraction of the largest piece, or ALL for the rest of the file. At least
        `spare` rows with content must be left after the piece.
        """
        if share == ALL and self._chunks.path and (piece := self._all_the_rest(self._chunks.path, spare)):
            return piece
        if not (chunks := self._chunks.for_piece(share, spare, self._count_rows)):
            return None
        span = self._chunks.span_of(chunks)

        def take(wanted: Sequence[int]) -> Iterator[Row]:
            """Move past the piece, and return the rows that start on the wanted lines."""
            wanted_lines = self._chunks.take(len(chunks), wanted)
            return ((line, next(csv_records(lines, self._separator))) for line, lines in wanted_lines)

        marks = frozenset[str]().union(*(chunk.marks for chunk in chunks))
        relation, lines = partial(self._relation, chunks), partial(self._row_start_lines, chunks, span)
        return Piece(relation, self._cells, [None] * len(self._cells), lambda: span, lines, take, marks)

    def _all_the_rest(self, path: Path, spare: int) -> Piece | None:
        """Return the rest of the file as one piece that DuckDB reads straight from disk, or None if it does not suit.

        The file's last chunk, which must hold `spare` rows, is left for Python. DuckDB reads it too, so the piece gives
        it as `overrun`, for the caller to subtract.

        While DuckDB scans, another thread counts the lines. The piece is used only if every line turns out to be one
        row, and no line has a mark (a character that needs extra checks, such as a quote) that both ends of the file
        lack.
        """
        from ledger.sources.text import in_place

        chunks, first, target = self._chunks, self._chunks.line, duck.exact_path(path)
        if not target or path.stat().st_size < chunks.offset + in_place.FROM_BYTES or not os.path.isdir("/dev/fd"):
            return None
        last = chunks.chunk(in_place.last_lines(path))
        if self._count_rows(last, spare) < spare or any(line.count('"') % 2 for line in last.lines()):
            return None
        marks, span = last.marks | ascii_marks("".join(self._first).encode(errors="replace")), range(first, first)

        def is_as_expected(data: bytes) -> bool:
            return ascii_marks(data) <= marks and chunks.is_plain(data)

        @contextmanager
        def relation(connection: Any) -> Iterator[str]:
            """Yield the FROM clause for the rest of the file, and afterwards set `span` to the piece's lines."""
            nonlocal span
            with in_place.counting_lines(path, chunks.offset, is_as_expected) as counting:
                yield self._read_csv(target, skip=first - 1, buffer=_WHOLE_FILE_BUFFER)
                span = range(first, first + counting.result() - last.line_count)

        def take(wanted: Sequence[int]) -> Iterable[Row]:
            chunks.skip_to(last, span.stop)
            return ()

        def lines(count: int) -> range | None:
            return span if 0 < count == len(span) else None

        numbers, overrun = [None] * len(self._cells), partial(self._relation, [last])
        return Piece(relation, self._cells, numbers, lambda: span, lines, take, marks, overrun)

    def _count_rows(self, chunk: Chunk, limit: int) -> int:
        """Return the number of rows with content in the chunk, up to `limit`, or 0 if they cannot be parsed."""
        with suppress(csv.Error):
            return len(
                list(islice((row for row in csv_records(chunk.lines(), self._separator) if not is_empty(row)), limit))
            )
        return 0

    @contextmanager
    def _relation(self, chunks: list[Chunk], connection: Any) -> Iterator[str]:
        """Yield a FROM clause with which DuckDB reads these chunks from memory."""
        with self._chunks.as_path(chunks) as path:
            yield self._read_csv(duck.literal(path))

    def _read_csv(self, target: str, skip: int = 0, buffer: int = 2 * limits.MAX_LINE_CHARS) -> str:
        """Return a strict DuckDB `read_csv` call that gives every column as text. `target` is the path, in SQL."""
        # With an empty nullstr, DuckDB ignores extra empty fields; without one, it drops the blank lines of one column.
        nullstr = "\x01\x02" if len(self._columns) > 1 else ""
        return (
            f"read_csv({target}, skip={skip}, auto_detect=false, header=false, strict_mode=true, "
            f"""delim={duck.literal(self._separator)}, quote='"', escape='"', nullstr={duck.literal(nullstr)}, """
            f"compression='none', buffer_size={buffer}, max_line_size={limits.MAX_LINE_CHARS}, "
            f"hive_partitioning=false, columns={dict.fromkeys(self._columns, 'VARCHAR')})"
        )

    def _row_start_lines(self, chunks: list[Chunk], span: range, count: int) -> Sequence[int] | None:
        """Return the line on which each row of the chunks starts, or None unless Python also finds `count` rows.

        `count` is the number of rows that DuckDB found, and `span` is the chunks' lines. The two differ if a quoted
        cell has a line break, or if there are blank lines, which DuckDB skips unless the file has one column.
        """
        if count == len(span):
            return span
        lines, line = array("q"), span.start
        records = csv_records(chain.from_iterable(chunk.lines() for chunk in chunks), self._separator)
        with suppress(csv.Error):
            for cells in records:
                if cells or len(self._columns) == 1:
                    lines.append(line)
                line = span.start + records.line_num
            return lines if len(lines) == count else None
        return None
