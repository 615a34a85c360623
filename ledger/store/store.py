"""Opening, creating, upgrading and copying a ledger."""

import getpass
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from sqlalchemy import Connection, inspect, select, update

from ledger.errors import LedgerError, Unavailable
from ledger.model.receipt import Receipt
from ledger.store import schema
from ledger.store.appending import Appender, insert_rows
from ledger.store.database import Database
from ledger.store.log import Log
from ledger.store.totals import PeriodTotals
from ledger.values import paths, times
from ledger.values.paths import Location


def default_path() -> Path:
    import platformdirs

    return platformdirs.user_data_path("dp-ledger", appauthor=False) / "ledger.db"


def _login() -> str:
    """From the operating system's account, not from the environment, which anyone can set."""
    if os.name != "posix":
        return getpass.getuser()
    import pwd

    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return f"uid {os.getuid()}"


class Store:
    """A ledger's database. One that is named must exist; the default one is made by the first write."""

    def __init__(self, location: Location | None) -> None:
        if location is None:
            location = os.environ.get("DP_LEDGER") or None
        if location == "":
            raise LedgerError("The ledger's name is empty. Give a path or URL, or leave it out for the default ledger.")
        self._is_default = location is None
        self.database = Database(location or default_path())
        self.login = _login()
        self.clock: times.Clock = times.now
        self._opened = False
        self._checked_at_change = 0
        self._period_totals: PeriodTotals = {}

    @classmethod
    def opened(cls, location: Location | None) -> Self:
        """A store whose ledger is known to be there, or is the default one that the first write will make."""
        store = cls(location)
        try:
            if not store.awaits_first_write():
                store.open()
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
        """True for the default ledger before its first write."""
        return self._is_default and not self._opened and self._revision() is None

    def open(self) -> None:
        """Check that a ledger of today's format is there. The check is repeated whenever the file has changed."""
        if self._opened and self.database.exists() and self._checked_at_change == self.database.changes_seen:
            return
        revision, name = self._revision(), self.database.name
        if revision is None and self._opened:
            raise Unavailable(f"The ledger {name} is gone: it was moved, deleted or emptied. Put it back.")
        if revision is None and self._is_default:
            raise Unavailable(f"There is no ledger at {name} yet. A first release makes it; --ledger names another.")
        if revision is None:
            raise Unavailable(f"There is no ledger at {name}. Check the name, or make one with dp-ledger init.")
        if revision != schema.REVISIONS[-1]:
            raise Unavailable(f"The ledger {name} has an older format. Run dp-ledger upgrade.")
        self._opened, self._checked_at_change = True, self.database.changes_seen

    @contextmanager
    def read(self) -> Iterator[Log]:
        self.open()
        with self.database.reading() as connection:
            yield Log(connection, self._period_totals)

    @contextmanager
    def write(self, recorded_by: str | None = None) -> Iterator[Appender]:
        """One transaction under the write lock. Its entries are `recorded_by` the login, unless another is given."""
        if self.awaits_first_write():
            self.create()
        self.open()
        with self.database.writing() as connection:
            appender = Appender(connection, self._period_totals, recorded_by or self.login, self.clock())
            yield appender
            appender.flush()

    def create(self) -> bool:
        """Make the ledger. False if it is there already."""
        if self._revision() is not None:
            return False
        self.database.make_file()
        with self.database.writing() as connection:
            if self._revision_in(connection) is not None:  # Another process was quicker.
                return False
            _migrate(connection)
        return True

    def upgrade(self) -> bool:
        """Bring the format up to date and put the guards back. True if the format changed."""
        before = self._revision()
        if before is None:
            self.open()
        with self.database.writing() as connection:
            _migrate(connection)
        return before != schema.REVISIONS[-1]

    def copy_from(self, source: "Store") -> Receipt:
        """Fill this empty ledger with another's identity and entries, all or nothing. Returns the head copied."""
        path = self.database.path
        if path is None or self.database.exists():
            return self._fill_from(source)
        source.open()
        # A new file gets its name only once it is whole, so that a killed backup cannot pass for one.
        partial = path.with_name(f"{path.name[:100]}.partial-{secrets.token_hex(4)}")
        draft = Store(partial)
        try:
            draft.database.make_file()
            head = draft._fill_from(source)
            if os.path.lexists(path):
                raise LedgerError(f"{path} appeared during the copy, and was left as it is. Choose a new name.")
            paths.rename_durably(partial, path)
        finally:
            draft.close()
            with suppress(OSError):
                partial.unlink()
        return head

    def _fill_from(self, source: "Store") -> Receipt:
        self._revision()  # Refuses whatever is not a ledger before any lock is taken on it.
        with source.read() as log, self.database.writing() as connection:
            head = log.head()
            if self._revision_in(connection) is not None and Log(connection, {}).last_id():
                raise LedgerError(f"{self.database.name} already has entries. Copy only into an empty ledger.")
            _migrate(connection)
            connection.execute(update(schema.identity).values(identity=log.identity()))
            for page in log.rows(head.id):
                insert_rows(connection, page)
        return head

    def _revision(self) -> str | None:
        if not self.database.exists():
            return None
        with self.database.reading() as connection:
            return self._revision_in(connection)

    def _revision_in(self, connection: Connection) -> str | None:
        """The ledger's format, or None for an empty database. Anything else is refused, having only been read."""
        tables = set(inspect(connection).get_table_names())
        ours = {*schema.metadata.tables, schema.alembic_version.name}
        # A PostgreSQL database may hold other tables beside a ledger; a file holds nothing else.
        if not (tables if self.database.path else tables & ours):
            return None
        if not {schema.identity.name, schema.alembic_version.name} <= tables:
            raise Unavailable(f"{self.database.name} is not a ledger, and was left as it is. Check the name.")
        revision: str | None = connection.scalar(select(schema.alembic_version.c.version_num))
        if revision not in schema.REVISIONS:
            raise Unavailable(f"The ledger {self.database.name} is from a newer dp-ledger. Install that version.")
        return revision


def _migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "ledger.migrations:")
    command.upgrade(config, "head")
