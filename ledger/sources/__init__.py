"""Opens a file, frame or database as a table. Raw values pass through here, and no message quotes one."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.errors import InvalidOption, NotArrived, Refusal, column_required
from ledger.sources import files, formats, parquet_parts
from ledger.sources.table import Progress, Reading, SourceTable
from ledger.values import names, paths, urls

if TYPE_CHECKING:
    from sqlalchemy import URL


@dataclass(frozen=True, eq=False, repr=False)
class Source:
    """Where the data is, and how it is named in the ledger and in messages."""

    # A path, "-" for standard input, a database URL, or the data itself.
    data: object
    # The table to read, if `data` is a database URL.
    table: str | None = None
    # Text that the user gives to replace both the source's name and its identity.
    label: str | None = None
    progress: Progress | None = None
    # Text that replaces only the name, where the name may hold a secret.
    alias: str | None = None

    def __post_init__(self) -> None:
        if self.label is not None:
            names.text("source_label", self.label)
        if self.is_database and not self.table:
            raise InvalidOption("table", "is required when the source is a database URL.")
        if self.table and not self.is_database:
            raise InvalidOption("table", "needs a database URL as the source, such as sqlite:///hr.db.")

    @property
    def is_database(self) -> bool:
        return urls.is_url(self.data)

    @property
    def is_stdin(self) -> bool:
        return isinstance(self.data, str) and self.data == "-"

    @cached_property
    def path(self) -> Path | None:
        """The path of the file or folder, or None for a database, standard input or data in memory."""
        if not isinstance(self.data, str | os.PathLike) or self.is_database or self.is_stdin:
            return None
        if not str(self.data) or "\0" in str(self.data):
            raise Refusal("The source's name is empty or not a path.")
        return Path(os.path.expanduser(self.data))

    @cached_property
    def _server_url(self) -> "URL | None":
        """The parsed URL of a database server. It is None for SQLite, other sources, and a source with a label."""
        url = urls.parse(str(self.data)) if self.is_database and not self.label else None
        return url if url and url.get_backend_name() != "sqlite" else None

    @cached_property
    def identity(self) -> str | None:
        """The text that tells whether a retry reads the same source: its label, real path or database address.

        Data in memory has no identity, and gives None, unless the user gave it a label.
        """
        if self.label:
            return self.label
        if self._server_url:
            return urls.identity(self._server_url)
        if self.is_database:
            return f"sqlite:///{os.path.realpath(urls.parse(str(self.data)).database or '')}"
        if self.path is not None:
            # A pipe's real path holds a process id, which a retry would not share.
            real = os.path.realpath(self.path)
            return os.path.abspath(self.path) if real.startswith("/proc/") else real
        return "standard input" if self.is_stdin else None

    @property
    def first_release_identity(self) -> str | None:
        """The text by which version 0.1.0 identified this source, so that the keys it stored can still be retried.

        That version ignored a URL's query, and used the alias in place of the location that the alias hides.
        """
        if self.alias:
            return self.alias
        if url := self._server_url:
            port = f" on port {url.port}" if url.port else ""
            return f"{url.get_backend_name()}://{url.host or ''}/{url.database or ''}{port}"
        return self.identity

    @property
    def name(self) -> str:
        """The source's name as ledger entries store it, such as "/data/pay.csv" or "sqlite:////data/hr.db#staff"."""
        if self.alias:
            return self.alias
        if self.is_database and not self.label:
            return f"{urls.shown(self._server_url) if self._server_url else self.identity}#{self.table}"
        return self.identity or f"{type(self.data).__name__} in memory"

    @property
    def typed_name(self) -> str:
        """The source's name for messages: a path as the user typed it (with ~ expanded), or else the stored name."""
        return str(self.path) if self.path is not None and not (self.label or self.alias) else self.name


@contextmanager
def open_table(source: Source, reading: Reading) -> Iterator[SourceTable]:
    """Open any source but a database, and yield it as a table. Use it within `failures.hiding_raw_values`.

    Readers open a file more than once. If the file has changed by the end of the block, this raises NotArrived in place
    of the block's result or error.
    """
    before = _file_versions(source)
    try:
        with _open(source, reading) as table:
            yield table
    except Exception:
        if _file_versions(source) == before:
            raise
    else:
        if _file_versions(source) == before:
            return
    raise NotArrived(f"{source.typed_name} changed while it was being read. Try again once it is complete.")


def _file_versions(source: Source) -> list[object]:
    """Return a snapshot of the source's files (paths, sizes and times) that differs after any change to them.

    The list is empty unless the source is a file or a folder. A pipe is read once, and so has nothing to compare.
    """
    path = source.path
    if path is None or not (path.is_file() or path.is_dir()):
        return []
    parts = parquet_parts.parts(path, source.typed_name) if path.is_dir() else [path]
    return [(part, part.lstat().st_ctime_ns, paths.version(part)) for part in parts]


def _open(source: Source, reading: Reading) -> AbstractContextManager[SourceTable]:
    """Return a context manager that opens the source with the reader for data in memory, a folder or a file."""
    path, name, progress = source.path, source.typed_name, source.progress or Progress()
    if path is None and not source.is_stdin:
        from ledger.sources import frames

        if reading.options.sheet:
            raise formats.no_sheets()
        return frames.open_frame(source.data, name, reading)
    if reading.columns and not reading.columns[0]:
        raise column_required()
    if path is None:
        return formats.open_file(files.standard_input(name, progress), reading)
    file = files.on_disk(path, name, progress)
    if path.is_dir():
        return formats.open_as(formats.PARQUET, replace(file, path=path), reading)
    path.stat()  # A file that has not arrived is told as that, whatever its name.
    return formats.open_file(file, reading)
