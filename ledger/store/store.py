"""Opening, creating, upgrading and copying a ledger."""

import getpass
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from sqlalchemy import Connection, func, inspect, select, update

from ledger.errors import LedgerError, Unavailable
from ledger.model.entries import FORMAT
from ledger.model.receipt import Receipt
from ledger.store import schema
from ledger.store.appending import Appender, insert_rows
from ledger.store.database import Database
from ledger.store.log import Log, Remembered
from ledger.values import paths, sqlite, times
from ledger.values.paths import Location


def default_path() -> Path:
    """Return the path of the ledger that is used when none is named, in the user's data folder."""
    import platformdirs

    return platformdirs.user_data_path("dp-ledger", appauthor=False) / "ledger.db"


def _login() -> str:
    """Return the name of the operating system account that runs this process.

    On POSIX it is looked up by user id, and not taken from the environment, which anyone can set.
    """
    if os.name != "posix":
        return getpass.getuser()
    import pwd

    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return f"uid {os.getuid()}"


class Store:
    """A ledger's database. A named ledger must exist already; the default ledger is made by the first write."""

    def __init__(self, location: Location | None, alias: str | None = None) -> None:
        if location is None:
            location = os.environ.get("DP_LEDGER") or None
        if location == "":
            raise LedgerError("The ledger's name is empty. Give a path or URL, or leave it out for the default ledger.")
        self._is_default = location is None
        self.database = Database(location or default_path(), alias)
        self.login = _login()
        self.clock: times.Clock = times.now
        self._format: int | None = None
        self._checked_at_change = 0
        self._remembered = Remembered()
        # The last entries of the last two transactions, newest first.
        self._written: tuple[Receipt | None, Receipt | None] = None, None

    @classmethod
    def opened(cls, location: Location | None, alias: str | None = None) -> Self:
        """Return a store after checking that its ledger exists. Only the default ledger may be absent."""
        store = cls(location, alias)
        try:
            if not store.awaits_first_write():
                store.format()
        except BaseException:
            store.close()
            raise
        return store

    @property
    def name(self) -> str:
        """The path, or the URL without its user and password."""
        return self.database.name

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def awaits_first_write(self) -> bool:
        """Return True if this is the default ledger and it has not been created yet."""
        return self._is_default and self._format is None and self._stored_format() is None

    def format(self) -> int:
        """Return the ledger's format number, or raise Unavailable if there is no ledger.

        If the format is the current one, it is cached until someone else changes the file.
        """
        if self._format == FORMAT and self.database.exists() and self._checked_at_change == self.database.changes_seen:
            return FORMAT
        format, name = self._stored_format(), self.database.shown
        if format is None and self._format:
            raise Unavailable(f"The ledger {name} is gone: it was moved, deleted or emptied. Put it back.")
        if format is None and self._is_default:
            raise Unavailable(f"There is no ledger at {name} yet. A first release makes it; --ledger names another.")
        if format is None:
            raise Unavailable(f"There is no ledger at {name}. Check the name, or make one with dp-ledger init.")
        self._format, self._checked_at_change = format, self.database.changes_seen
        return format

    def open(self) -> None:
        """Raise Unavailable unless the ledger exists and has the current format."""
        if self.format() != FORMAT:
            raise Unavailable(f"The ledger {self.database.shown} has an older format. Run dp-ledger upgrade.")

    @contextmanager
    def read(self) -> Iterator[Log]:
        """Yield a `Log` for reading the ledger, which must have the current format."""
        self.open()
        with self.database.reading() as connection:
            yield Log(connection, self._remembered)

    @contextmanager
    def read_any_format(self) -> Iterator[Log]:
        """Yield a `Log` even if the ledger has an older format, so that it can be verified, exported or copied."""
        format = self.format()
        with self.database.reading() as connection:
            yield Log(connection, self._remembered, format)

    @contextmanager
    def write(self, token_name: str | None = None) -> Iterator[Appender]:
        """Yield an `Appender` in a transaction under the write lock, and commit when the block ends.

        New entries are recorded by the token, if one is named, or else by `writer`. Their analyst defaults to the token
        or the system login. The default ledger is created if need be.
        """
        if self.awaits_first_write():
            self.create()
        self.open()
        with self.database.writing() as connection:
            appender = Appender(
                connection,
                self._remembered,
                self.clock(),
                recorded_by=token_name or self.writer(connection),
                default_analyst=token_name or self.login,
            )
            yield appender
            appender.flush()
            if appender.last:
                previous, _ = self._written
                self._written = appender.last, previous

    def writer(self, connection: Connection) -> str:
        """Return the login that writes over this connection: the database's on PostgreSQL, or else the system's.

        The server is asked, since a pooler may log in as another user than the one in the URL.
        """
        return self.login if self.database.path else str(connection.scalar(select(func.session_user())))

    def last_written(self) -> int | None:
        """Return the id of the last entry that this store wrote, or None if it wrote none.

        A commit can be interrupted, so the last entries of the last two transactions are looked up in the ledger.
        """
        if not any(self._written):
            return None
        with self.read() as log:
            return next((receipt.id for receipt in self._written if receipt and log.has(receipt)), None)

    def create(self) -> bool:
        """Create the ledger and return True, or return False if it exists already."""
        if self._stored_format() is not None:
            return False
        self.database.make_file()
        with self.database.writing() as connection:
            if self._format_in(connection) is not None:  # Another process was quicker.
                return False
            _migrate(connection)
        return True

    def migrate(self) -> Path | None:
        """Upgrade the ledger to the current format and reinstall its triggers and views, in one transaction.

        A SQLite file of an older format is backed up first. Return the backup's path, or None if none was needed.
        """
        self.format()
        with self.database.writing() as connection:
            format, path = self._format_in(connection), self.database.path
            backup = _backup_beside(path, format) if path and format != FORMAT else None
            _migrate(connection)
        return backup

    def copy_from(self, source: "Store") -> Receipt:
        """Copy another ledger's identity and entries into this empty one, and return the last receipt copied.

        The copy is all or nothing. A new SQLite file is filled under a temporary name, and renamed once complete.
        """
        path = self.database.path
        if path is None or self.database.exists():
            return self._fill_from(source)
        source.format()
        with _new_file(path) as draft, Store(draft) as store:
            return store._fill_from(source)

    def _fill_from(self, source: "Store") -> Receipt:
        """Copy the source's identity and rows here in one transaction, in its format, and return the last receipt."""
        self._stored_format()  # Refuses whatever is not a ledger before any lock is taken on it.
        with source.read_any_format() as log, self.database.writing() as connection:
            head = log.head()
            if self._format_in(connection) is not None and Log(connection, Remembered()).last_id():
                raise LedgerError(f"{self.database.shown} already has entries. Copy only into an empty ledger.")
            _migrate(connection, log.format)
            connection.execute(update(schema.identity).values(identity=log.identity()))
            for page in log.rows(head.id):
                insert_rows(connection, page)
        return head

    def _stored_format(self) -> int | None:
        """Return the format number read from the database, with no cache, or None if it is absent or empty."""
        if not self.database.exists():
            return None
        with self.database.reading() as connection:
            return self._format_in(connection)

    def _format_in(self, connection: Connection) -> int | None:
        """Return the ledger's format number, or None if the database is empty. Nothing is written.

        Raise Unavailable if the database is not a ledger, or is from a newer dp-ledger.
        """
        tables = set(inspect(connection).get_table_names())
        ledger_tables = {*schema.metadata.tables, schema.alembic_version.name}
        # A PostgreSQL database may hold other tables beside a ledger; a file holds nothing else.
        if not (tables if self.database.path else tables & ledger_tables):
            return None
        if not {schema.identity.name, schema.alembic_version.name} <= tables:
            raise Unavailable(f"{self.database.shown} is not a ledger, and was left as it is. Check the name.")
        revision: str | None = connection.scalar(select(schema.alembic_version.c.version_num))
        if revision not in schema.REVISIONS:
            raise Unavailable(f"The ledger {self.database.shown} is from a newer dp-ledger. Install that version.")
        return schema.REVISIONS.index(revision) + 1


def _backup_beside(path: Path, format: int | None) -> Path:
    """Copy a SQLite ledger to a name such as ledger.db.format-4.bak in the same folder, and return that path.

    An identical backup from a failed upgrade is reused. No backup is overwritten: the new name gets a number.
    """
    backup, number = path.with_name(f"{path.name}.format-{format}.bak"), 1
    while os.path.lexists(backup):
        if sqlite.have_same_content(path, backup):
            return backup
        number += 1
        backup = path.with_name(f"{path.name}.format-{format}-{number}.bak")
    with _new_file(backup) as draft:
        sqlite.copy_file(path, draft)
    return backup


@contextmanager
def _new_file(path: Path) -> Iterator[Path]:
    """Yield an empty temporary file to fill, and rename it to `path` if the block succeeds.

    A backup that is killed halfway therefore never looks complete.
    """
    draft = paths.draft_beside(path)
    try:
        Database(draft).make_file()
        yield draft
        if os.path.lexists(path):
            raise LedgerError(f"{path} appeared during the copy, and was left as it is. Choose a new name.")
        paths.rename_durably(draft, path)
    finally:
        with suppress(OSError):
            draft.unlink()


def _migrate(connection: Connection, format: int = FORMAT) -> None:
    """Run the Alembic migrations up to this format, inside the connection's transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection, "format": format})
    config.set_main_option("script_location", "ledger.migrations:")
    command.upgrade(config, schema.REVISIONS[format - 1])
