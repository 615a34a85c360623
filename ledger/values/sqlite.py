"""SQLite connections that Ctrl-C can interrupt. SQLite itself waits and works in C, where Python sees no signal."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from itertools import zip_longest
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from ledger import limits

T = TypeVar("T")

_WAIT_IN_C_SECONDS = 0.2
_STEPS_BETWEEN_SIGNAL_CHECKS = 500_000


def _retry_while_locked(seconds: int, action: Callable[..., T], *arguments: Any) -> T:
    """Return `action(*arguments)`, trying again for up to `seconds` while the database is locked.

    SQLite waits only briefly on each try, so that Python can notice Ctrl-C in between. A query that Ctrl-C interrupted
    raises KeyboardInterrupt.
    """
    deadline = time.monotonic() + seconds
    while True:
        try:
            return action(*arguments)
        except sqlite3.OperationalError as error:
            if error_name(error) == "SQLITE_INTERRUPT":
                raise KeyboardInterrupt from None
            if not error_name(error).startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise


class _Cursor(sqlite3.Cursor):
    """A cursor that waits for a locked database in short tries, so that Ctrl-C can stop it."""

    connection: "_Connection"

    def execute(self, sql: str, parameters: Any = (), /) -> Self:
        return _retry_while_locked(self.connection.lock_seconds, super().execute, sql, parameters)

    def fetchall(self) -> list[Any]:
        return _retry_while_locked(self.connection.lock_seconds, super().fetchall)


class _Connection(sqlite3.Connection):
    """A connection whose cursors and commits wait up to `lock_seconds` for a locked database."""

    lock_seconds: int

    def cursor(self, factory: Any = _Cursor) -> Any:
        return super().cursor(factory)

    def commit(self) -> None:
        _retry_while_locked(self.lock_seconds, super().commit)


def connect(path: Path, mode: Literal["ro", "rw"], lock_seconds: int = limits.LOCK_SECONDS) -> sqlite3.Connection:
    """Open an existing SQLite file, and return a connection that Ctrl-C can interrupt.

    It waits up to `lock_seconds` for a lock. A transaction starts only where the caller starts it.
    """
    connection = sqlite3.connect(
        f"{path.as_uri()}?mode={mode}",
        uri=True,
        timeout=_WAIT_IN_C_SECONDS,
        isolation_level=None,
        check_same_thread=False,
        factory=_Connection,
    )
    connection.lock_seconds = lock_seconds
    # Calling back into Python now and then lets it notice Ctrl-C during a long query.
    connection.set_progress_handler(lambda: None, _STEPS_BETWEEN_SIGNAL_CHECKS)
    connection.execute("PRAGMA fullfsync=ON")  # Without it, a sync on macOS stops at the drive's cache.
    return connection


def copy_file(source: Path, target: Path) -> None:
    """Copy a database page for page, with whatever is wrong in it."""
    with closing(connect(source, "ro")) as reading, closing(connect(target, "rw")) as writing:
        reading.backup(writing)


def have_same_content(one: Path, other: Path) -> bool:
    """Return True if both databases can be read and have the same tables and rows. Their unused pages may differ."""
    try:
        with closing(connect(one, "ro")) as first, closing(connect(other, "ro")) as second:
            return all(a == b for a, b in zip_longest(first.iterdump(), second.iterdump()))
    except sqlite3.Error:
        return False


def error_name(error: BaseException) -> str:
    """Return SQLite's name for an error, such as SQLITE_BUSY.

    Python's driver raises one error that has no such name, for stored text that is not UTF-8. It counts as corruption.
    """
    return str(getattr(error, "sqlite_errorname", "SQLITE_CORRUPT"))


def is_damage(error: BaseException | None) -> bool:
    """Return True if the error says that an SQLite database is corrupt."""
    return isinstance(error, sqlite3.Error) and error_name(error).startswith("SQLITE_CORRUPT")
