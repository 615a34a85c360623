"""Surveys the rest of a text file on disk, so that DuckDB can read it where it lies, with no copy."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event

from ledger.sources.text import chunks

# A smaller rest is as quickly copied.
FROM_BYTES = 8_000_000


def last_lines(path: Path) -> bytes:
    with path.open("rb") as raw:
        raw.seek(max(os.path.getsize(path) - chunks.CHUNK_BYTES, 0))
        raw.readline()
        return raw.read()


@contextmanager
def counting_lines(path: Path, start: int, is_as_expected: Callable[[bytes], bool]) -> Iterator["Future[int]"]:
    """In another thread, count the lines from a byte on. The count is 0 if some of them are not as expected."""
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
