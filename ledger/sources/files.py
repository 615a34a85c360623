"""A file to read: on disk, gzipped, inside a zip, or on standard input."""

import gzip
import io
import os
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from ledger import limits
from ledger.errors import Refusal
from ledger.sources.table import Progress

_ABOUT_THE_DATA = re.compile(r"readme|licen[cs]e|codebook|\..*")


@dataclass(frozen=True)
class File:
    """`name` is for messages, and `suffix` tells the format. `open` gives the bytes, unpacked.

    `path` is set for a regular file on disk, which may be opened more than once.
    """

    name: str
    suffix: str
    open: Callable[[], AbstractContextManager[Any]]
    progress: Progress
    path: Path | None = None
    is_gzipped: bool = False

    @contextmanager
    def text(self, encoding: str | None) -> Iterator[IO[str]]:
        """Bytes that do not decode are kept as surrogates: they matter only in the cells that are read."""
        with self.open() as raw:
            text = io.TextIOWrapper(raw, encoding or "utf-8-sig", errors="surrogateescape", newline="")
            try:
                yield text
            finally:
                text.detach()

    def seekable(self) -> Path | io.BytesIO:
        """For readers that jump about. A packed file is unpacked into memory, never into a temporary one."""
        if self.path and not self.is_gzipped:
            return self.path
        with self.open() as raw:
            content = raw.read(limits.MAX_UNPACKED_BYTES + 1)
        check_unpacked(self.name, len(content))
        return io.BytesIO(content)


def check_unpacked(name: str, size: int, most: int = limits.MAX_UNPACKED_BYTES) -> None:
    if size > most:
        raise Refusal(f"{name} unpacks to over {most // 10**6:,} MB. Save the table as a plain CSV file.")


def standard_input(name: str, progress: Progress) -> File:
    @contextmanager
    def opened() -> Iterator[Any]:
        yield sys.stdin.buffer

    return File(name, "", opened, progress)


def on_disk(path: Path, name: str, progress: Progress) -> File:
    is_gzipped = path.suffix.lower() == ".gz"

    @contextmanager
    def opened() -> Iterator[Any]:
        with open(path, "rb") as raw:
            if size := os.fstat(descriptor := raw.fileno()).st_size:
                progress.share_done = lambda: os.lseek(descriptor, 0, os.SEEK_CUR) / size
            try:
                yield gzip.open(raw) if is_gzipped else raw  # noqa: SIM115
            finally:
                progress.share_done = lambda: None

    suffix = Path(path.stem if is_gzipped else path.name).suffix.lower()
    return File(name, suffix, opened, progress, path if path.is_file() else None, is_gzipped)


def in_zip(archive: File, is_table: Callable[[str], bool]) -> File:
    """The one table in a zip. `is_table` judges a suffix."""
    packed = archive.seekable()
    with zipfile.ZipFile(packed) as listing:
        members = [(entry, PurePosixPath(entry.filename.lower())) for entry in listing.infolist() if not entry.is_dir()]
    tables = [
        (entry, path) for entry, path in members if is_table(path.suffix) and not _ABOUT_THE_DATA.fullmatch(path.stem)
    ]
    if len(tables) != 1:
        raise Refusal(f"{archive.name} holds {len(tables) or 'no'} tables. Unpack it, and name the file to read.")
    [(member, path)] = tables
    if member.flag_bits & 1:
        raise Refusal(f"{archive.name} has a password. Unpack it first.")
    check_unpacked(archive.name, member.file_size)

    @contextmanager
    def opened() -> Iterator[Any]:
        with zipfile.ZipFile(packed) as listing, listing.open(member) as raw:
            yield raw

    return File(f'{archive.name}, file "{member.filename}"', path.suffix, opened, archive.progress)
