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

# The names, without a suffix, of files in a zip that are not its table: documentation and hidden files.
_ABOUT_THE_DATA = re.compile(r"readme|licen[cs]e|codebook|\..*")


@dataclass(frozen=True)
class File:
    """A file that a reader can open, wherever its bytes come from."""

    # The name that messages use.
    name: str
    # The suffix that tells the format, in lower case: ".csv" for both pay.CSV and pay.csv.gz.
    suffix: str
    # Returns a context manager that yields a stream of the unpacked bytes.
    open: Callable[[], AbstractContextManager[Any]]
    progress: Progress
    # Set for a regular file on disk, which may be opened more than once, and for a folder of Parquet parts.
    path: Path | None = None
    is_gzipped: bool = False

    @contextmanager
    def text(self, encoding: str | None) -> Iterator[IO[str]]:
        """Yield the file as a text stream, in UTF-8 unless an encoding is given.

        Bytes that do not decode are kept as surrogates, because they matter only in the cells that are read.
        """
        with self.open() as raw:
            text = io.TextIOWrapper(raw, encoding or "utf-8-sig", errors="surrogateescape", newline="")
            try:
                yield text
            finally:
                text.detach()

    def seekable(self) -> Path | io.BytesIO:
        """Return the file's path, or else its bytes in memory, for a reader that needs random access.

        A compressed file is unpacked into memory, never into a temporary file, and is refused if it is too large.
        """
        if self.path and not self.is_gzipped:
            return self.path
        with self.open() as raw:
            content = raw.read(limits.MAX_UNPACKED_BYTES + 1)
        check_unpacked(self.name, len(content))
        return io.BytesIO(content)


def check_unpacked(name: str, size: int, most: int = limits.MAX_UNPACKED_BYTES) -> None:
    """Refuse a file whose unpacked size is over `most` bytes."""
    if size > most:
        raise Refusal(f"{name} unpacks to over {most // 10**6:,} MB. Save the table as a plain CSV file.")


def standard_input(name: str, progress: Progress) -> File:
    @contextmanager
    def opened() -> Iterator[Any]:
        yield sys.stdin.buffer

    return File(name, "", opened, progress)


def on_disk(path: Path, name: str, progress: Progress) -> File:
    """Return the `File` for a path. A name that ends in .gz is decompressed as it is read.

    While the file is open, `progress` reports the fraction of its bytes that has been read.
    """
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
    """Return the one table in a zip. Refuse a zip with none or several, with a password, or that unpacks too large.

    `is_table` says whether a suffix, such as ".csv", is that of a table. Files such as README.txt do not count.
    """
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
