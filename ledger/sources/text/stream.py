"""Opens a text file, a gzipped one, or standard input."""

import csv
import gzip
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from ledger.sources.table import Progress


def is_gzipped(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() == ".gz"


def csv_records(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)


@contextmanager
def open_text(path: Path | None, encoding: str | None, progress: Progress) -> Iterator[IO[str]]:
    """Bytes that do not decode are kept as surrogates: they matter only in the cells that are read."""
    with ExitStack() as stack:
        raw: Any = stack.enter_context(open(path, "rb")) if path else sys.stdin.buffer
        if path and (size := os.fstat(raw.fileno()).st_size):
            descriptor = raw.fileno()
            progress.share_done = lambda: os.lseek(descriptor, 0, os.SEEK_CUR) / size
            stack.callback(setattr, progress, "share_done", lambda: None)
        unpacked = stack.enter_context(gzip.open(raw)) if is_gzipped(path) else raw
        text = io.TextIOWrapper(unpacked, encoding or "utf-8-sig", errors="surrogateescape", newline="")
        stack.callback(text.detach)
        yield text
