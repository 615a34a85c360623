"""The rows of a CSV file, with their lines. Those of a large file are first offered in pieces to a `Shortcut`."""

import csv
import io
import os
import re
import threading
from array import array
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import chain, islice
from typing import IO

from ledger import limits
from ledger.errors import row_refusal
from ledger.sources.header import Candidate
from ledger.sources.table import Bulk, Piece, Row, Shortcut, is_empty
from ledger.sources.text import csv_records, delimited_bulk

# Below this size, Python has read the file before DuckDB has loaded.
BULK_FROM_BYTES = 1_000_000
BLOCK_CHARS, PIECE_CHARS, SMALL_PIECE_CHARS = 65_536, 16_000_000, 300_000
# DuckDB reads each pipe with one thread.
_PIPES = min(os.cpu_count() or 1, 4)
_LINE_END = re.compile(r"\r\n?|\n")
_BAD_QUOTE = (
    "a quotation mark is not closed, or text follows the closing one. "
    "Mend the quotes; inside a quoted cell, double them."
)


class Lines:
    """A text's lines, read a block at a time, so that no line is held in memory past the limit."""

    def __init__(self, text: IO[str], name: str) -> None:
        self._text, self.name = text, name
        self.count = self.chars = 0

    def block(self, size: int) -> str:
        """Whole lines. If they end inside quotes, a few more are added to close them."""
        block = self._text.read(size) + self._text.readline(limits.MAX_LINE_CHARS + 1)
        is_open = '"' in block and block.count('"') % 2
        more: list[str] = []
        while is_open and len(more) < 20 and (more[-1] if more else block).endswith(("\r", "\n")):
            more.append(self._text.readline(limits.MAX_LINE_CHARS + 1))
            is_open = more[-1].count('"') % 2 == 0
        self.chars += len(block)
        return "".join([block, *more])

    def split(self, block: str) -> list[str]:
        lines = _split(block)
        if len(block) > limits.MAX_LINE_CHARS:
            for number, line in enumerate(lines, self.count + 1):
                if len(line) > limits.MAX_LINE_CHARS:
                    cause = f"it is longer than {limits.MAX_LINE_CHARS:,} characters. Check that this is a CSV file."
                    raise row_refusal(self.name, number, cause)
        self.count += len(lines)
        return lines

    def top(self) -> list[str]:
        """Enough lines to hold the header."""
        top: list[str] = []
        while len(top) <= limits.MAX_HEADER_ROW + 20 and self.chars <= limits.MAX_LINE_CHARS:
            if not (block := self.block(BLOCK_CHARS)):
                break
            top += self.split(block if top else block.removeprefix("\ufeff"))
        return top


def _split(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


class Rows:
    """`read_places` are those of the columns in which a byte that is not text would cause a refusal."""

    def __init__(self, lines: Lines, found: Candidate, shortcut: Shortcut, read_places: Sequence[int]) -> None:
        self._lines, self._found, self._shortcut, self._read_places = lines, found, shortcut, read_places
        # Where the next record starts, and how many lines before it the CSV reader was not given.
        self._line, self._passed = found.last_line + 1, found.last_line

    def after(self, top: list[str]) -> Iterator[Row]:
        records = csv_records(chain(top[self._passed :], chain.from_iterable(self._blocks())), self._found.separator)
        try:
            for cells in records:
                yield self._line, cells
                self._line = self._passed + records.line_num + 1
        except csv.Error:
            raise row_refusal(self._lines.name, self._line, _BAD_QUOTE) from None

    def _blocks(self) -> Iterator[list[str]]:
        can_offer = os.path.isdir("/dev/fd")
        while True:
            is_large = can_offer and self._shortcut.take and self._lines.chars >= BULK_FROM_BYTES
            if not (block := self._lines.block(PIECE_CHARS if is_large else BLOCK_CHARS)):
                return
            yield from map(self._lines.split, self._not_taken(block) if is_large else [block])

    def _not_taken(self, block: str) -> Iterator[str]:
        is_between_records = self._line == self._lines.count + 1
        if is_between_records and (end := self._end_of_piece(block)) and (count := self._offer(block[:end])):
            self._lines.count, self._line, self._passed = (
                self._lines.count + count,
                self._line + count,
                self._passed + count,
            )
            yield block[end:]
        elif len(block) <= SMALL_PIECE_CHARS or len(parts := _parts(block, 8)) == 1:
            yield block
        else:
            for part in parts:
                yield from self._not_taken(part)

    def _end_of_piece(self, block: str) -> int:
        """Where to cut a block so that the spare rows follow the cut; 0 if there is no such place."""
        spare, end, quotes = self._shortcut.spare_rows, len(block), 0
        mark = "\n" if block.endswith("\n") or "\n" in block else "\r"
        for count in range(1, 8 * spare):
            start = block.rfind(mark, 0, end - 1) + 1
            end, quotes = start, quotes + block.count('"', start, end)
            if not end or (count >= 3 * spare and quotes % 2 == 0):
                break
        records = csv_records(_split(block[end:]), self._found.separator) if end else ()
        with suppress(csv.Error):
            if len(list(islice((cells for cells in records if not is_empty(cells)), spare))) == spare:
                return end
        return 0

    def _offer(self, text: str) -> int:
        """Gives the number of lines in the text if it was taken, and else 0."""
        parts, checked = _parts(text, _PIPES), list[int]()
        try:
            data = [part.encode() for part in parts]
        except UnicodeError:
            data, checked = [part.encode(errors="replace") for part in parts], list(self._read_places)
        for each in data:
            # DuckDB would drop a byte-order mark.
            if each.startswith(BOM_UTF8) or delimited_bulk.has_spaces_outside_quotes(each, self._found.separator):
                return 0
        count = sum(map(_count_lines, data))
        piece = Piece(self._line, lambda: self._opened(data, checked), lambda rows: self._lines_of(text, count, rows))
        return count if self._shortcut.take and self._shortcut.take(piece) else 0

    @contextmanager
    def _opened(self, data: Sequence[bytes], checked: Sequence[int]) -> Iterator[Bulk]:
        """Each byte that was not text is now "?". The scan fails if a column in `checked` may have had one."""
        with ExitStack() as pipes:
            paths = [pipes.enter_context(_piped(each)) for each in data]
            bulk = delimited_bulk.as_bulk(str(paths), self._found, set().union(*map(delimited_bulk.marks_in, data)))
            has_mark = " OR ".join(f"contains({bulk.cells[place]}, '?')" for place in checked)
            guarded = f"(FROM {bulk.relation} WHERE CASE WHEN {has_mark} THEN error('') ELSE true END)"
            yield replace(bulk, relation=guarded) if checked else bulk

    def _lines_of(self, text: str, count: int, rows: int) -> Sequence[int] | None:
        if rows == count:
            return range(self._line, self._line + count)
        lines, line = array("q"), self._line
        records = csv_records(io.StringIO(text, newline=""), self._found.separator)
        try:
            for cells in records:
                if cells or len(self._found.cells) == 1:
                    lines.append(line)
                line = self._line + records.line_num
        except csv.Error:
            return None
        return lines if len(lines) == rows else None


def _count_lines(data: bytes) -> int:
    return data.count(b"\n") + (data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0)


def _parts(block: str, count: int) -> list[str]:
    """About `count` parts of whole lines, which end outside quotes if they can."""
    parts, start, has_quotes = [], 0, '"' in block
    while start < len(block):
        end, counted_to, quotes = len(block), start, 0
        for line_end in islice(_LINE_END.finditer(block, start + len(block) // count), 20):
            end = line_end.end()
            counted_to, quotes = end, quotes + (block.count('"', counted_to, end) if has_quotes else 0)
            if quotes % 2 == 0:
                break
        parts.append(block[start:end])
        start = end
    return parts


@contextmanager
def _piped(data: bytes) -> Iterator[str]:
    """A path from which the data can be read once. No file holds it."""
    reading, writing = os.pipe()

    def write() -> None:
        with suppress(BrokenPipeError), open(writing, "wb") as pipe:
            pipe.write(data)

    threading.Thread(target=write, daemon=True).start()
    try:
        yield f"/dev/fd/{reading}"
    finally:
        os.close(reading)
