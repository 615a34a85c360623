"""A text file as chunks of whole lines, in UTF-8. Python reads them one at a time, or DuckDB many as one piece."""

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
    """`is_plain` is false if DuckDB may read it otherwise than Python does."""

    data: bytes
    line_count: int
    marks: frozenset[str]
    is_plain: bool

    def lines(self) -> list[str]:
        """Bytes that do not decode are kept as surrogates: they matter only in the cells that are read."""
        return io.StringIO(self.data.decode(errors="surrogateescape"), newline="").readlines()

    def as_utf8(self) -> bytes:
        return self.data.decode(errors="replace").encode() if NOT_TEXT_MARK in self.marks else self.data


class Chunks(ExitStack):
    """The next chunk starts on `line`, at byte `offset`. Set `is_plain` once the header shows how to judge one."""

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
        marks = ascii_marks(data)
        if not data.isascii() and NOT_TEXT_MARK in data.decode(errors="replace"):
            marks |= {NOT_TEXT_MARK}
        return Chunk(data, count_lines(data), marks, len(data) <= limits.MAX_LINE_CHARS and self.is_plain(data))

    def _fill(self, count: int) -> None:
        self._await_reading()
        self._waiting += islice(self._unread, max(count - len(self._waiting), 0))

    def _read_ahead(self, count: int) -> None:
        """While DuckDB scans one piece, Python can read the next. A pipe could keep that thread waiting for ever."""
        from concurrent.futures import ThreadPoolExecutor

        if self._is_on_disk and 0 < len(self._waiting) < count:
            pool = ThreadPoolExecutor(1)
            more = islice(self._unread, count - len(self._waiting))
            self._await_reading = pool.submit(self._waiting.extend, more).result
            self.callback(pool.shutdown)
            pool.shutdown(wait=False)

    def _pop_chunk(self) -> Chunk:
        self.offset += len(self._waiting[0].data)
        return self._waiting.popleft()

    def skip_to(self, last: Chunk, line: int) -> None:
        self._waiting, self._unread, self.line, self.path = deque([last]), iter(()), line, None

    def next_lines(self) -> list[str]:
        """The lines of the next chunk, for Python to read. The list is empty at the end of the file."""
        self._fill(1)
        lines = self._pop_chunk().lines() if self._waiting else []
        if max(map(len, lines), default=0) > limits.MAX_LINE_CHARS:
            number = self.line + next(index for index, line in enumerate(lines) if len(line) > limits.MAX_LINE_CHARS)
            cause = f"it is longer than {limits.MAX_LINE_CHARS:,} characters. Check what kind of file this is."
            raise row_refusal(self._name, number, cause)
        self.line += len(lines)
        return lines

    def for_piece(self, share: float, spare: int, count_rows: Callable[[Chunk, int], int]) -> list[Chunk]:
        """The next chunks, if DuckDB may read them and `spare` rows follow. `count_rows` may stop counting there."""
        max_chunks = max(int(min(share, 1) * PIECE_CHUNKS), 1)
        self._fill(max_chunks + 1 + spare)
        if self._bytes_read < QUICK_FROM_BYTES or not os.path.isdir("/dev/fd"):
            return []
        chunks = list(self._waiting)
        while chunks and spare > 0:
            spare -= count_rows(chunks.pop(), spare)
        chunks = chunks[
            : next((index for index, chunk in enumerate(chunks[:max_chunks]) if not chunk.is_plain), max_chunks)
        ]
        # DuckDB would drop a byte-order mark.
        return [] if chunks and chunks[0].data.startswith(codecs.BOM_UTF8) else chunks

    @cached_property
    def _memory_file(self) -> IO[bytes]:
        return self.enter_context(open(os.memfd_create("piece"), "wb"))

    @contextmanager
    def as_path(self, chunks: Sequence[Chunk]) -> Iterator[str]:
        """A path at which DuckDB can read the chunks once. They stay in memory: no file on any disk holds them."""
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
        """Their lines, if they come next."""
        return range(self.line, self.line + sum(chunk.line_count for chunk in chunks))

    def take(self, count: int, wanted: Sequence[int]) -> Iterator[tuple[int, Iterable[str]]]:
        """Move past some chunks. Gives each wanted line's number, with their lines from there on."""
        chunks, first = [self._pop_chunk() for _ in range(count)], self.line
        self.line = self.span_of(chunks).stop
        return _from_lines(chunks, first, wanted)


def count_lines(data: bytes) -> int:
    lone_returns = len(_LONE_RETURN.findall(data)) if b"\r" in data else 0
    return data.count(b"\n") + lone_returns + (not data.endswith((b"\n", b"\r")))


def ascii_marks(data: bytes) -> frozenset[str]:
    return frozenset(mark for mark in MARKS if mark.isascii() and mark.encode() in data)


def _from_lines(chunks: list[Chunk], first: int, wanted: Sequence[int]) -> Iterator[tuple[int, Iterable[str]]]:
    def onward(chunk_index: int, lines: list[str], start: int) -> Iterator[str]:
        yield from (lines[index] for index in range(start, len(lines)))
        yield from (line for chunk in chunks[chunk_index + 1 :] for line in chunk.lines())

    chunk_index, lines = 0, list[str]()
    for number in wanted:
        while number >= first + chunks[chunk_index].line_count:
            chunk_index, first, lines = chunk_index + 1, first + chunks[chunk_index].line_count, []
        lines = lines or chunks[chunk_index].lines()
        yield number, onward(chunk_index, lines, number - first)


def _is_utf8(encoding: str | None) -> bool:
    return codecs.lookup(encoding or "utf-8").name.startswith("utf-8")


def _in_utf8(raw: IO[bytes], encoding: str | None) -> Callable[[int], bytes]:
    if _is_utf8(encoding):
        return raw.read
    decoder = codecs.getincrementaldecoder(str(encoding))("surrogateescape")

    def read(size: int) -> bytes:
        while not (text := decoder.decode(data := raw.read(size), final=not data)) and data:
            pass
        return text.encode(errors="surrogateescape")

    return read


def _end_of_chunk(data: bytes, start: int) -> int:
    """The end of a line, outside quotes if there is one nearby. It is 0 if the data runs out first."""
    end, counted, quotes = start + CHUNK_BYTES, start, 0
    for _ in range(20):
        if not (line_end := _LINE_END.search(data, end)):
            return len(data) if len(data) - end > _LONGEST_LINE else 0
        end = line_end.end()
        counted, quotes = end, quotes + (data.count(b'"', counted, end) if data.find(b'"', counted, end) >= 0 else 0)
        if quotes % 2 == 0:
            break
    return end


def _write(descriptor: int, parts: Iterable[bytes]) -> None:
    with suppress(BrokenPipeError), open(descriptor, "wb") as sink:
        sink.writelines(parts)
