"""Surveys the rest of a text file on disk, so that DuckDB can read it where it lies, with no copy."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event

from ledger.sources.text import chunks

# If less of the file than this is left, it is just as quick to copy it through memory.
FROM_BYTES = 8_000_000


def last_lines(path: Path) -> bytes:
    """Return the whole lines in the last CHUNK_BYTES bytes of a large file."""
    with path.open("rb") as raw:
        raw.seek(max(os.path.getsize(path) - chunks.CHUNK_BYTES, 0))
        raw.readline()
        return raw.read()


@contextmanager
def counting_lines(path: Path, start: int, is_as_expected: Callable[[bytes], bool]) -> Iterator["Future[int]"]:
    """Yield a future for the number of lines from byte `start` to the end of the file, counted in another thread.

    The count is 0 if `is_as_expected` rejects a block of lines, or if a line is too long to end a block with. Leaving
    the `with` block stops the thread.
    """
    is_unwanted = Event()

    def count() -> int:
        with path.open("rb") as raw:
            raw.seek(start)
            total = 0
            while data := raw.read(4 * chunks.CHUNK_BYTES):
                data += raw.readline(chunks.CHUNK_BYTES)
                if is_unwanted.is_set() or not is_as_expected(data) or not (data.endswith(b"\n") or not raw.peek()):
                    return 0
                total += chunks.count_lines(data)
            return total

    with ThreadPoolExecutor(1) as pool:
        try:
            yield pool.submit(count)
        finally:
            is_unwanted.set()
