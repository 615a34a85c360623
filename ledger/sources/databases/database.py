"""A table in SQLite, PostgreSQL or Trino, opened read-only."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from ledger.errors import NotArrived, Refusal, message
from ledger.sources.databases.engines import ENGINES, DatabaseColumn, Engine, Sql
from ledger.sources.table import locate
from ledger.values import urls


@dataclass(frozen=True)
class DatabaseTable:
    """An open table in a source database, which gives the SQL for its columns."""

    # What messages call the table.
    name: str
    engine: Engine
    connection: sa.Connection
    sql: sa.TableClause
    # The name of each column's type, by the column's name.
    types: dict[str, str]

    def title(self, wanted: str) -> str:
        """Return the database's own spelling of a column that the user named, ignoring case and extra spaces."""
        return list(self.types)[locate(self.name, list(self.types), wanted)]

    @property
    def dialect(self) -> str:
        return self.connection.dialect.name

    def key(self, title: str) -> Sql:
        """Return SQL that is equal for cells of this column that are the same id, and NULL for a blank.

        A column of floats, or of an unsupported type, is refused.
        """
        return self.engine.key(self._label_column(title), self.connection)

    def id_key(self, title: str) -> Sql:
        """Return SQL that is equal for cells of this column that are the same id, and NULL for a blank.

        This is for a column that the user did not name, so no type is refused: an unsupported one is read as text.
        """
        column = DatabaseColumn(self.sql.c[title], self.engine.kind(self.types[title]) or "text", self.types[title])
        return self.engine.key(column, self.connection)

    def label(self, title: str) -> Sql:
        """Return SQL for this column as a label to group or filter by."""
        return self.engine.label(self._label_column(title))

    def value_column(self, title: str) -> DatabaseColumn:
        """Return the column as one to take a mean of. Refuse a date, a UUID or an unsupported type."""
        kind = self.engine.kind(self.types[title])
        return self._column(title, None if kind == "other label" else kind, "values. Cast it to a number")

    def _label_column(self, title: str) -> DatabaseColumn:
        """Return the column as one of labels. Refuse an unsupported type, and floats, whose text varies by engine."""
        kind = self.engine.kind(self.types[title])
        return self._column(title, None if kind == "float" else kind, "labels. Cast it to text")

    def _column(self, title: str, kind: str | None, use: str) -> DatabaseColumn:
        """Return the column with this kind, or refuse it if `kind` is None.

        `use` completes the message with the column's purpose and a remedy, as in "labels. Cast it to text".
        """
        if kind is None:
            raise Refusal(
                f'{self.name}: "{title}" has the type {self.types[title]}, which is not supported for {use} in a view.'
            )
        return DatabaseColumn(self.sql.c[title], kind, self.types[title])


@contextmanager
def open_database(location: str, table: str, name: str) -> Iterator[DatabaseTable]:
    """Connect to the URL `location`, and yield the table, which is given as TABLE or SCHEMA.TABLE.

    `name` is what messages call it. A database error, here or in the caller's block, becomes a refusal that quotes no
    row or password.
    """
    url = urls.parse(location)
    if url.get_backend_name() not in ENGINES:
        raise Refusal(f'"{url.get_backend_name()}" sources are not supported: use {", ".join(ENGINES)}, or a file.')
    engine = ENGINES[url.get_backend_name()]
    schema, _, title = table.rpartition(".")
    pool = engine.connect(url)
    try:
        with pool.connect() as connection:
            types = {column: kind for column, kind in engine.columns(connection, schema or None, title)}  # noqa: C416
            if not types and "." in schema:
                raise Refusal(
                    message(
                        "{}: {table} has three parts, and takes SCHEMA.TABLE. The database or catalog goes in the URL.",
                        name,
                    )
                )
            if not types:
                raise NotArrived(message("{}: there is no such table. Check {table}, and its case.", name))
            columns: list[sa.ColumnClause[Any]] = [sa.column(sa.quoted_name(column, True)) for column in types]
            sql = sa.table(
                sa.quoted_name(title, True), *columns, schema=sa.quoted_name(schema, True) if schema else None
            )
            yield DatabaseTable(name, engine, connection, sql, types)
    except Exception as error:
        # Trino's client lets some of its own errors, and those of its HTTP library, through unwrapped.
        if not isinstance(error, sa.exc.DBAPIError | OSError) and "trino" not in type(error).__module__:
            raise
        cause = engine.cause(getattr(error, "orig", error))
        raise Refusal(f"{name} cannot be read: {cause}.") from None
    finally:
        pool.dispose()
