"""Where a ledger lives: a SQLite file or a PostgreSQL database, with its write lock and its failures."""

import os
import re
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection, Engine, QueuePool, create_engine, exc

from ledger import limits
from ledger.errors import Damaged, LedgerError, Text, Unavailable, message, raise_alone
from ledger.values import paths, sqlite, urls
from ledger.values.paths import Location

_SQLITE_CAUSES = {
    "SQLITE_NOTADB": "it is not a ledger. Check the path",
    "SQLITE_CORRUPT": "the file is damaged. Run dp-ledger audit verify, and restore a backup",
    "SQLITE_FULL": "the disk is full. Free some space and try again",
    "SQLITE_IOERR": "the disk failed or is full. Free some space and try again",
    "SQLITE_READONLY_DBMOVED": "the file was moved or replaced. Try again",
    "SQLITE_READONLY": "the file or its folder is read-only. Make both writable",
    "SQLITE_CANTOPEN": "the file or its folder cannot be opened or written. Check their permissions",
    "SQLITE_BUSY": urls.LOCKED,
}

# An advisory lock, since LOCK TABLE needs the right to change entries, which no writer should have.
_POSTGRESQL_LOCK = (
    "CASE WHEN current_setting('synchronous_commit') <> 'remote_apply' "
    "THEN set_config('synchronous_commit', 'on', true) END, "
    "pg_advisory_xact_lock(hashtext('dp-ledger'))"
)


class Database:
    """The connections to one ledger, which is a SQLite file or a PostgreSQL database. `path` is None for PostgreSQL."""

    def __init__(self, location: Location, alias: str | None = None) -> None:
        """Prepare to connect to a path or URL. Messages call the ledger by its `alias`, if it has one."""
        self.path: Path | None = None
        self._lock_seconds = limits.LOCK_SECONDS
        if urls.is_url(location):
            url = urls.parse(str(location))
            if url.get_backend_name() == "postgresql":
                self.name = urls.shown(url)
                self._engine = urls.postgresql_engine(url)
            elif url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
                self._use_file(url.database)
            else:
                raise LedgerError("A ledger is a file path or a postgresql:// URL.")
        else:
            self._use_file(location)
        self.shown = alias or self.name
        # Threads queue here, in turn; SQLite would leave them to poll.
        self._thread_lock = threading.Lock()
        self._process = os.getpid()
        self._version: paths.Version | None = None
        # How often someone else has changed or replaced the file.
        self.changes_seen = 0

    def _use_file(self, location: Location) -> None:
        """Point this object at a SQLite file, without opening or creating the file."""
        self.path = Path(os.path.abspath(os.path.expanduser(location)))
        self.name = str(self.path)
        self._engine = _sqlite_engine(lambda: sqlite.connect(Path(self.name), "rw", self._lock_seconds))

    def wait_at_most(self, seconds: int) -> None:
        """From now on, give up on a lock after this long."""
        self._lock_seconds = seconds
        self._engine.dispose()

    @property
    def _postgresql_settings(self) -> str:
        """The SELECT statement that applies our settings, including the lock timeout, to a PostgreSQL transaction."""
        return f"{urls.POSTGRESQL_SETTINGS}, set_config('lock_timeout', '{self._lock_seconds}s', true)"

    def make_file(self) -> bool:
        """Make an empty file that only its owner can read. Return False if the file exists or none is needed."""
        if self.path is None:
            return False
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(mode=0o600, exist_ok=False)
        except OSError as error:
            if os.path.exists(self.path):
                return False
            raise Unavailable(f"Cannot create the ledger {self.shown}: {error.strerror}.") from None
        return True

    def exists(self) -> bool:
        """Return False if there is no file at the ledger's path. For PostgreSQL, always return True.

        If someone else has changed or replaced the file since the last look, also drop the pooled connections and add
        one to `changes_seen`. A write to the same file while one of our threads holds the write lock is taken to be
        ours.
        """
        self._reset_after_fork()
        if self.path is None:
            return True
        try:
            version = paths.version(self.path)
        except OSError as error:
            raise Unavailable(f"Cannot use the ledger {self.shown}: {str(error.strerror).lower()}.") from None
        is_our_write = self._thread_lock.locked() and version and self._version and version.file == self._version.file
        if version != self._version and not is_our_write:
            # An open connection keeps reading a file that was moved, and trusts its cache after a copy over it.
            self._engine.dispose()
            self._version = version
            self.changes_seen += 1
        return version is not None

    def _reset_after_fork(self) -> None:
        """Replace the pooled connections and the thread lock if this process was forked since they were made.

        Otherwise two processes would talk on one socket, and the lock might be held by a thread that is gone.
        """
        if self._process != os.getpid():
            self._engine.dispose(close=False)
            self._thread_lock, self._process = threading.Lock(), os.getpid()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Yield a connection for reading, which does not keep writers waiting between its statements."""
        with self._translating_errors(), self._engine.connect() as connection:
            if self.path is None:
                connection.exec_driver_sql(self._postgresql_settings)
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Yield a connection in a transaction that holds the write lock. It is committed to disk when the block ends.

        Raise Unavailable if a SQLite file was moved or replaced meanwhile, since the write then went to another file
        than the one now at the path.
        """
        self.exists()
        with self._holding_thread_lock(), self._translating_errors(), self._engine.connect() as connection:
            if self.path is None:
                connection.exec_driver_sql(f"{self._postgresql_settings}, {_POSTGRESQL_LOCK}")
            else:
                _begin_durably(connection)
            before = self._version
            yield connection
            with self._translating_errors(committing=True):
                connection.commit()
            if self.path is not None:
                after = paths.version(self.path)
                if not (after and before and after.file == before.file):
                    raise Unavailable(f"The ledger {self.shown} was moved or replaced during the write. Try again.")
                self._version = after

    @contextmanager
    def _holding_thread_lock(self) -> Iterator[None]:
        """Hold the lock that lets one thread of this process write at a time. Raise Unavailable on a timeout."""
        lock = self._thread_lock
        if not lock.acquire(timeout=self._lock_seconds):
            raise Unavailable(
                f"Cannot use the ledger {self.shown}: another write kept it locked for too long. Try again."
            )
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def checking_indexes(self) -> Iterator[Callable[[], bool]]:
        """Start SQLite's integrity check in another thread, and yield a function that waits for its result.

        The function returns True if the file is sound, and always does so for PostgreSQL. Leaving the block interrupts
        an unfinished check. The check matters because totals are read from the indexes, and a SQLite file that was
        copied without its journal can have wrong ones.
        """
        from concurrent.futures import ThreadPoolExecutor

        if self.path is None:
            yield lambda: True
            return
        with self.reading() as connection, ThreadPoolExecutor(1) as pool:
            run, interrupt = connection.exec_driver_sql, connection.connection.interrupt
            run("PRAGMA cache_size=-32000")
            try:
                yield pool.submit(lambda: run("PRAGMA integrity_check(1)").all() == [("ok",)]).result
            finally:
                interrupt()

    @contextmanager
    def _translating_errors(self, *, committing: bool = False) -> Iterator[None]:
        """Turn a database driver's error in the block into Damaged or Unavailable, with a message of our own.

        The driver's message is dropped because it may hold a password, or an answer that was never recorded. Pass
        `committing` around a commit: if that fails on PostgreSQL, the entry may still have been recorded.
        """
        try:
            yield
        except (exc.DBAPIError, sqlite3.Error) as wrapped:
            error = getattr(wrapped, "orig", wrapped)
            if self.path is not None:
                code = sqlite.error_name(error)
                causes = (cause for prefix, cause in _SQLITE_CAUSES.items() if code.startswith(prefix))
                cause: Text = next(causes, f"SQLite reported {code}. Run dp-ledger audit verify")
            else:
                cause = urls.postgresql_cause(error, getattr(wrapped, "statement", None) or "")
                if re.search("privilege on the (table|view)", str(cause)):
                    cause = message("{}. The ledger's owner can grant it, as config/grants.sql does", cause)
                if committing:
                    cause = message(
                        "{}. The entry may have been recorded: a retry with the same {key} settles it", cause
                    )
            error_class = Damaged if sqlite.is_damage(error) else Unavailable
            raise_alone(error_class(message("Cannot use the ledger {}: {}.", self.shown, cause)))

    def close(self) -> None:
        self._reset_after_fork()
        self._engine.dispose()


def _begin_durably(connection: Connection) -> None:
    """Begin a SQLite transaction that takes the write lock at once.

    On a connection's first write, also set it up so that a commit is on disk, and in the main file, when it returns.
    """
    if not connection.info.get("durable"):
        connection.exec_driver_sql("PRAGMA synchronous=EXTRA")
        connection.exec_driver_sql("PRAGMA page_size=8192")  # For a new file: rows then fill their pages better.
        # If someone switched to WAL, a copy of the file alone would lack entries. WAL is durable too, so where their
        # open connection prevents the switch back, the write goes ahead: the driver's own `execute` does not wait.
        with suppress(sqlite3.OperationalError):
            connection.connection.execute("PRAGMA journal_mode=DELETE")
        connection.info["durable"] = True
    connection.exec_driver_sql("BEGIN IMMEDIATE")


def _sqlite_engine(connect: Callable[[], sqlite3.Connection]) -> Engine:
    """Return an engine that pools the connections made by `connect`, and keeps query parameters out of its errors."""
    pooling = {"poolclass": QueuePool, "pool_size": 50, "max_overflow": -1, "pool_use_lifo": True}
    return create_engine("sqlite://", creator=connect, hide_parameters=True, **pooling)
