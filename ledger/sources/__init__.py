"""Opens a file, frame or database as a table. Raw values pass through here, and no message quotes one."""

import os
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from gzip import BadGzipFile
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.errors import InvalidOption, LedgerError, NotArrived, Refusal, column_required, raise_alone
from ledger.sources import parquet_parts
from ledger.sources.table import Progress, Reading, Table
from ledger.values import names, paths, urls

if TYPE_CHECKING:
    from sqlalchemy import URL

__all__ = ["Progress", "Source", "discreet", "open_table"]

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


@dataclass(frozen=True, eq=False, repr=False)
class Source:
    """Where the data is: a path, "-", a database URL, or the data itself. `label` stands in for its name."""

    data: object
    table: str | None = None
    label: str | None = None
    progress: Progress | None = None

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
        if not isinstance(self.data, str | os.PathLike) or self.is_database or self.is_stdin:
            return None
        if not str(self.data) or "\0" in str(self.data):
            raise Refusal("The source's name is empty or not a path.")
        return Path(os.path.expanduser(self.data))

    @cached_property
    def _server(self) -> "URL | None":
        """The URL, if the data is on a database server and no label stands in for it."""
        url = urls.parse(str(self.data)) if self.is_database and not self.label else None
        return url if url and url.get_backend_name() != "sqlite" else None

    @cached_property
    def identity(self) -> str | None:
        """What makes two sources the same one. Data in memory has none but its label."""
        if self.label:
            return self.label
        if self._server:
            return urls.identity(self._server)
        if self.is_database:
            return f"sqlite:///{os.path.realpath(urls.parse(str(self.data)).database or '')}"
        if self.path is not None:
            # A pipe's real path holds a process id, which a retry would not share.
            real = os.path.realpath(self.path)
            return os.path.abspath(self.path) if real.startswith("/proc/") else real
        return "standard input" if self.is_stdin else None

    @property
    def first_release_identity(self) -> str | None:
        """The identity under which version 0.1.0 stored keys, which ignored a URL's query."""
        if url := self._server:
            port = f" on port {url.port}" if url.port else ""
            return f"{url.get_backend_name()}://{url.host or ''}/{url.database or ''}{port}"
        return self.identity

    @property
    def name(self) -> str:
        """As entries store it."""
        if self.is_database and not self.label:
            return f"{urls.shown(self._server) if self._server else self.identity}#{self.table}"
        return self.identity or f"{type(self.data).__name__} in memory"

    @property
    def typed_name(self) -> str:
        """As messages give it."""
        return str(self.path) if self.path is not None and not self.label else self.name


@contextmanager
def discreet(source: Source) -> Iterator[None]:
    """Let an error out only in our own words, and without the frames or the causes that hold data."""
    try:
        yield
    except LedgerError as error:
        raise_alone(type(error)(*error.args))
    except KeyboardInterrupt:
        raise_alone(KeyboardInterrupt())
    except Exception as error:
        name = source.typed_name
        if isinstance(error, FileNotFoundError):
            raise_alone(NotArrived(f"{name} does not exist. Check the path."))
        if isinstance(error, BadGzipFile | zlib.error | EOFError):
            cause = "it is damaged or cut short. Copy it again"
        elif isinstance(error, OSError) and error.errno:
            cause = os.strerror(error.errno).lower()
        elif isinstance(error, UnicodeError):
            cause = "its bytes do not fit its encoding. Name the right one with --encoding"
        elif isinstance(error, MemoryError):
            cause = "there is not enough memory"
        else:
            cause = f"it is damaged, or not in the format that its name says ({type(error).__name__})"
        raise_alone(Refusal(f"{name} cannot be read: {cause}."))


@contextmanager
def open_table(source: Source, reading: Reading) -> Iterator[Table]:
    """Open anything but a database. Use it within `discreet`.

    Readers open a file more than once, so if it has changed by the end of the block, whatever came of it is dropped.
    """
    before = _versions(source)
    try:
        with _open(source, reading) as table:
            yield table
    except Exception:
        if _versions(source) == before:
            raise
    else:
        if _versions(source) == before:
            return
    raise NotArrived(f"{source.typed_name} changed while it was being read. Try again once it is complete.")


def _versions(source: Source) -> list[object]:
    """What a change to the source's files would alter. A pipe is read once, and so has nothing to compare."""
    path = source.path
    if path is None or not (path.is_file() or path.is_dir()):
        return []
    files = parquet_parts.parts(path, source.typed_name) if path.is_dir() else [path]
    return [(file, file.lstat().st_ctime_ns, paths.version(file)) for file in files]


def _open(source: Source, reading: Reading) -> AbstractContextManager[Table]:
    """Each reader is imported only when it is needed."""
    path, name = source.path, source.typed_name
    progress = source.progress or Progress()
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix if path else ""
    if reading.options.sheet and suffix not in _WORKBOOKS:
        raise InvalidOption("sheet", "applies only to a workbook: xlsx, xls or ods.")
    if path is None and not source.is_stdin:
        from ledger.sources import frames

        return frames.open_frame(source.data, name, reading)
    if not reading.columns[0]:
        raise column_required()
    if path and suffix in _WORKBOOKS:
        from ledger.sources.workbooks import workbook

        return workbook.open_sheet(path, suffix, name, reading)
    if suffix in (".db", ".sqlite", ".sqlite3"):
        raise Refusal(f"{name} is a database. Give it as sqlite:///{name}, with --table TABLE.")
    parquet_file = path is not None and (suffix in (".parquet", ".pq") or path.is_dir())
    json_file = suffix in (".json", ".jsonl", ".ndjson")
    if reading.whole_rows and (parquet_file or json_file):
        raise Refusal(f"{name} is not a CSV file or a workbook.")
    if path and parquet_file:
        from ledger.sources import parquet

        return parquet.open_parquet(path, name, reading, progress)
    if json_file:
        from ledger.sources.text import json_records

        return json_records.open_json(path, name, reading, progress)
    from ledger.sources.text import delimited

    return delimited.open_delimited(path, name, reading, progress)
