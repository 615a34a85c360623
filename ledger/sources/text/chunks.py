"""Cuts a text file into chunks of whole lines, in UTF-8. Python reads one at a time, and DuckDB many as one piece."""

import codecs
import io
import os
import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from itertools import islice
from typing import IO, NamedTuple

from ledger import limits
from ledger.errors import row_refusal
from ledger.sources.files import File
from ledger.sources.table import MARKS, NOT_TEXT_MARK

CHUNK_BYTES, PIECE_CHUNKS = 65_536, 384
# Below this size, Python has read the file before DuckDB has loaded.
QUICK_FROM_BYTES = 1_000_000

_LINE_END = re.compile(rb"\r\n|\n|\r(?=[^\n])")
_LONE_RETURN = re.compile(rb"\r(?!\n)")
# No line within the limit has more bytes than this.
_LONGEST_LINE = 4 * limits.MAX_LINE_CHARS + 1


class Chunk(NamedTuple):
    """A run of whole lines of a text file, as UTF-8 bytes."""

    data: bytes
    line_count: int
    # The characters from MARKS that occur in the chunk.
    marks: frozenset[str]
    # False if DuckDB may read the chunk differently from Python.
    is_plain: bool

    def lines(self) -> list[str]:
        """Return the chunk's lines, with their line endings.

        Bytes that do not decode are kept as surrogates, because they matter only in the cells that are read.
        """
        return io.StringIO(self.data.decode(errors="surrogateescape"), newline="").readlines()

    def as_utf8(self) -> bytes:
        """Return the bytes as valid UTF-8 for DuckDB, with U+FFFD in place of any that do not decode."""
        return self.data.decode(errors="replace").encode() if NOT_TEXT_MARK in self.marks else self.data


class Chunks(ExitStack):
    """An open text file, read as a queue of chunks of whole lines.

    The next chunk starts on line number `line`, at byte `offset`. Python reads chunks one at a time, and DuckDB scans
    many at once, as a piece. Once the reader has seen the header, it sets `is_plain` to a function that says whether
    DuckDB will read some bytes as Python does.
    """

    def __init__(self, file: File, encoding: str | None) -> None:
        super().__init__()
        self._name, self._is_on_disk, self._bytes_read = file.name, file.path is not None, 0
        self._unread = self._read_chunks(_in_utf8(self.enter_context(file.open()), encoding))
        self._waiting: deque[Chunk] = deque()
        self._await_reading: Callable[[], object] = lambda: None
        self.is_plain: Callable[[bytes], bool] = lambda data: False
        self.line, self.offset = 1, 0
        # Set if the file on disk has the very bytes of the chunks.
        self.path = file.path if _is_utf8(encoding) and not file.is_gzipped else None

    def _read_chunks(self, read: Callable[[int], bytes]) -> Iterator[Chunk]:
        """Yield the file as chunks that end at the end of a line. `read(size)` returns the file's next bytes."""
        rest = b""
        while more := read(4 * CHUNK_BYTES):
            data, start, self._bytes_read = rest + more, 0, self._bytes_read + len(more)
            while end := _end_of_chunk(data, start):
                yield self.chunk(data[start:end])
                start = end
            rest = data[start:]
        if rest:
            yield self.chunk(rest)

    def chunk(self, data: bytes) -> Chunk:
        """Return the bytes as a `Chunk`, with their line count, their special characters and whether DuckDB suits."""
        marks = ascii_marks(data)
        if not data.isascii() and NOT_TEXT_MARK in data.decode(errors="replace"):
            marks |= {NOT_TEXT_MARK}
        return Chunk(data, count_lines(data), marks, len(data) <= limits.MAX_LINE_CHARS and self.is_plain(data))

    def _fill(self, count: int) -> None:
        """Read until `count` chunks are waiting or the file ends, after letting any background read finish."""
        self._await_reading()
        self._waiting += islice(self._unread, max(count - len(self._waiting), 0))

    def _read_ahead(self, count: int) -> None:
        """Start a thread that reads until `count` chunks are waiting, so that reading overlaps with DuckDB's scan.

        This is done only for a file on disk, since a pipe could keep the thread waiting for ever.
        """
        from concurrent.futures import ThreadPoolExecutor

        if self._is_on_disk and 0 < len(self._waiting) < count:
            pool = ThreadPoolExecutor(max_workers=1)
            # This is lazy: the file is read only as the thread moves these chunks into the queue.
            missing_chunks = islice(self._unread, count - len(self._waiting))
            background_read = pool.submit(self._waiting.extend, missing_chunks)
            # `_fill` calls this before it uses the queue, to wait for the thread and raise any error that it met.
            self._await_reading = background_read.result
            # When this object closes, wait for the thread before the file is closed under it.
            self.callback(pool.shutdown)
            # Let the thread end as soon as its one task is done. This neither waits for the task nor cancels it.
            pool.shutdown(wait=False)

    def _pop_chunk(self) -> Chunk:
        """Remove and return the first waiting chunk, and move `offset` past it."""
        self.offset += len(self._waiting[0].data)
        return self._waiting.popleft()

    def skip_to(self, last: Chunk, line: int) -> None:
        """Skip all the rest of the file but its `last` chunk, which starts on `line`. DuckDB has read the others."""
        self._waiting, self._unread, self.line, self.path = deque([last]), iter(()), line, None

    def next_lines(self) -> list[str]:
        """Return the lines of the next chunk, or an empty list at the end of the file. Refuse an overlong line."""
        self._fill(1)
        lines = self._pop_chunk().lines() if self._waiting else []
        if max(map(len, lines), default=0) > limits.MAX_LINE_CHARS:
            number = self.line + next(index for index, line in enumerate(lines) if len(line) > limits.MAX_LINE_CHARS)
            cause = f"it is longer than {limits.MAX_LINE_CHARS:,} characters. Check what kind of file this is."
            raise row_refusal(self._name, number, cause)
        self.line += len(lines)
        return lines

    def for_piece(self, share: float, spare: int, count_rows: Callable[[Chunk, int], int]) -> list[Chunk]:
        """Return the next chunks that DuckDB may scan, without moving past them. The list is empty if there are none.

        `share` is the size wanted, as a fraction of the largest piece. Enough chunks are held back to leave `spare`
        rows after the result, and it stops before the first chunk that DuckDB may misread. `count_rows(chunk, limit)`
        counts a chunk's rows, and may stop at the limit. A small file gives no chunks, since Python reads it sooner.
        """
        max_chunks = max(int(min(share, 1) * PIECE_CHUNKS), 1)
        self._fill(max_chunks + 1 + spare)
        if self._bytes_read < QUICK_FROM_BYTES or not os.path.isdir("/dev/fd"):
            return []
        chunks = list(self._waiting)
        while chunks and spare > 0:
            spare -= count_rows(chunks.pop(), spare)
        unsuitable_indexes = (index for index, chunk in enumerate(chunks[:max_chunks]) if not chunk.is_plain)
        end = next(unsuitable_indexes, max_chunks)
        chunks = chunks[:end]
        # DuckDB would drop a byte-order mark.
        return [] if chunks and chunks[0].data.startswith(codecs.BOM_UTF8) else chunks

    @cached_property
    def _memory_file(self) -> IO[bytes]:
        """An anonymous file in memory, which is reused to pass each piece to DuckDB."""
        return self.enter_context(open(os.memfd_create("piece"), "wb"))

    @contextmanager
    def as_path(self, chunks: Sequence[Chunk]) -> Iterator[str]:
        """Yield a path at which DuckDB can read the chunks once. They stay in memory, and never reach a disk."""
        parts = [chunk.as_utf8() for chunk in chunks]
        if hasattr(os, "memfd_create"):  # Unlike a pipe, this can be read by several threads.
            self._memory_file.seek(0)
            self._memory_file.writelines(parts)
            self._memory_file.truncate()
            self._read_ahead(2 * len(chunks))
            yield f"/dev/fd/{self._memory_file.fileno()}"
            return
        reading, writing = os.pipe()
        threading.Thread(target=_write, args=[writing, parts], daemon=True).start()
        with open(reading, "rb"):
            yield f"/dev/fd/{reading}"

    def span_of(self, chunks: Sequence[Chunk]) -> range:
        """Return the line numbers that these chunks cover, assuming that they come next in the file."""
        return range(self.line, self.line + sum(chunk.line_count for chunk in chunks))

    def take(self, count: int, wanted: Sequence[int]) -> Iterator[tuple[int, Iterable[str]]]:
        """Move past the next `count` chunks, and return a (line number, lines) pair for each wanted line in them.

        The lines run from the wanted one to the end of those chunks, since a record may take up several.
        """
        chunks, first = [self._pop_chunk() for _ in range(count)], self.line
        self.line = self.span_of(chunks).stop
        return _from_lines(chunks, first, wanted)


def count_lines(data: bytes) -> int:
    """Return the number of lines, each ended by LF, CRLF or a lone CR. A last line with no ending counts too."""
    lone_returns = len(_LONE_RETURN.findall(data)) if b"\r" in data else 0
    return data.count(b"\n") + lone_returns + (not data.endswith((b"\n", b"\r")))


def ascii_marks(data: bytes) -> frozenset[str]:
    """Return which of the ASCII characters that need extra checks in SQL, such as a quote, occur in the data."""
    return frozenset(mark for mark in MARKS if mark.isascii() and mark.encode() in data)


def _from_lines(chunks: list[Chunk], first: int, wanted: Sequence[int]) -> Iterator[tuple[int, Iterable[str]]]:
    """Yield each wanted line number, with an iterator over the lines from there to the end of the chunks.

    `first` is the number of the first chunk's first line, and `wanted` must be ascending. A chunk is decoded only when
    one of its lines is needed.
    """

    def onward(chunk_index: int, lines: list[str], start: int) -> Iterator[str]:
        """Yield one chunk's `lines` from index `start`, and then the lines of all the later chunks."""
        yield from (lines[index] for index in range(start, len(lines)))
        yield from (line for chunk in chunks[chunk_index + 1 :] for line in chunk.lines())

    chunk_index, lines = 0, list[str]()
    for number in wanted:
        while number >= first + chunks[chunk_index].line_count:
            next_chunk_starts = first + chunks[chunk_index].line_count
            chunk_index, first, lines = chunk_index + 1, next_chunk_starts, []
        lines = lines or chunks[chunk_index].lines()
        yield number, onward(chunk_index, lines, number - first)


def _is_utf8(encoding: str | None) -> bool:
    return codecs.lookup(encoding or "utf-8").name.startswith("utf-8")


def _in_utf8(raw: IO[bytes], encoding: str | None) -> Callable[[int], bytes]:
    """Return a `read(size)` function that gives the stream's text as UTF-8 bytes, whatever its encoding."""
    if _is_utf8(encoding):
        return raw.read
    decoder = codecs.getincrementaldecoder(str(encoding))("surrogateescape")

    def read(size: int) -> bytes:
        """Return the next text as UTF-8. Read on until a character is whole, since b"" means the end of the file."""
        while not (text := decoder.decode(data := raw.read(size), final=not data)) and data:
            pass
        return text.encode(errors="surrogateescape")

    return read


def _end_of_chunk(data: bytes, start: int) -> int:
    """Return the offset at which the chunk that begins at `start` should end, or 0 if more data is needed.

    That is the first line end after CHUNK_BYTES bytes that is outside quotes, or the 20th line end if none is. If a
    line is already too long to be valid, return the end of the data, so that the line is refused and not read to its
    end.
    """
    end, counted, quotes = start + CHUNK_BYTES, start, 0
    for _ in range(20):
        if not (line_end := _LINE_END.search(data, end)):
            return len(data) if len(data) - end > _LONGEST_LINE else 0
        end = line_end.end()
        # To find that there is no quote is quicker than to count them.
        quotes += data.count(b'"', counted, end) if data.find(b'"', counted, end) >= 0 else 0
        counted = end
        if quotes % 2 == 0:
            break
    return end


def _write(descriptor: int, parts: Iterable[bytes]) -> None:
    """Write the parts to a pipe and close it. It is no error if the reader stops early."""
    with suppress(BrokenPipeError), open(descriptor, "wb") as sink:
        sink.writelines(parts)
