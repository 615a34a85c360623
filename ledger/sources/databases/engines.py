"""The connections and SQL that differ between SQLite, PostgreSQL and Trino."""

import json
import os
import re
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy import func
from sqlalchemy.dialects.postgresql import JSONB

from ledger.errors import Refusal, message, require
from ledger.sources.table import as_text
from ledger.values import names, sqlite, urls

Sql = sa.ColumnElement[Any]
Query = sa.Select[*tuple[Any, ...]]

# Column kinds: "integer", "float", "decimal", "text", "other label" (a date, say), or "dynamic" in SQLite.
NUMBERS = ("integer", "float", "decimal", "dynamic")
# What Python's strip() removes from text that is in NFKD.
_ASCII_SPACES = " \t\r\n\v\f\x1c\x1d\x1e\x1f"
_SPACES = f"{_ASCII_SPACES}\x85\u1680\u2028\u2029"
# Lower-case characters that case folding changes further.
_FOLD_OTHERWISE = "ς\u0345" + "".join(map(chr, range(0x1C80, 0x1C89)))
_TOO_LARGE = (
    "the query is too large for this database. Release fewer columns at a time, "
    "or use a view that turns the texts into numbers and gives each label one short spelling"
)


@dataclass(frozen=True)
class DatabaseColumn:
    """A column of a source table: its SQL, its kind (such as "float" or "text"), and the name of its type."""

    sql: Sql
    kind: str
    type_name: str


class Engine(ABC):
    """Connects to one kind of database, and writes the SQL that is particular to it."""

    # For each kind of column, a regular expression for the names of its types.
    kinds: dict[str, str]

    @abstractmethod
    def connect(self, url: sa.URL) -> sa.Engine:
        """Return an SQLAlchemy engine for reading from the URL."""

    @abstractmethod
    def columns(self, connection: sa.Connection, schema: str | None, table: str) -> Sequence[Sequence[str]]:
        """Return each column's name and type, or nothing if there is no such table."""

    @abstractmethod
    def cause(self, error: BaseException) -> str:
        """Return why a query failed, in our words, since the database's message may quote a row or a password."""

    def kind(self, type_name: str) -> str | None:
        """Return the kind of column that has this type, such as "integer" for "bigint", or None if unsupported."""
        return next((kind for kind, pattern in self.kinds.items() if re.fullmatch(pattern, type_name)), None)

    @abstractmethod
    def number(self, column: DatabaseColumn) -> Sql:
        """Return SQL for the float nearest to the value, or NULL if the value is missing."""

    @abstractmethod
    def is_finite(self, column: DatabaseColumn) -> Sql:
        """Return SQL that is true where the value is a number other than NaN or an infinity."""

    @abstractmethod
    def is_missing(self, column: DatabaseColumn) -> Sql:
        """Return SQL that is true for NULL and NaN, and is never NULL itself."""

    @abstractmethod
    def text(self, column: DatabaseColumn) -> Sql:
        """Return SQL for the value as text that is grouped byte for byte, whatever the column's collation."""

    def is_text(self, column: DatabaseColumn) -> Sql | None:
        """Return SQL that is true where the cell is neither a number nor NULL, or None for a numeric column."""
        return None if column.kind in NUMBERS else column.sql.is_not(None)

    def label(self, column: DatabaseColumn) -> Sql:
        """Return SQL for grouping by the column: an integer or a decimal as it is, and anything else as text."""
        return column.sql if column.kind in ("integer", "decimal") else self.text(column)

    def key(self, column: DatabaseColumn, connection: sa.Connection) -> Sql:
        """Return SQL that is equal for cells that are one id, and NULL for a blank."""
        if column.kind in ("integer", "decimal", "float"):
            return sa.case((~self.is_missing(column), column.sql))
        return func.nullif(self.folded(self.text(column), connection), "")

    @abstractmethod
    def folded(self, label: Sql, connection: sa.Connection) -> Sql:
        """Return SQL that normalises an id's text, so that ids are equal where Python's `names.id_key` says so."""

    def spelled_key(self, key: str, connection: sa.Connection) -> str:
        """Return the text that `folded` gives for a key from `names.id_key`, which must have no accents."""
        return key

    def unmerged(self, query: Query) -> Query:
        """Return the query in a form that the engine will not merge into an outer one, copying its expressions."""
        return query.offset(sa.literal_column("0"))

    def expect_long_query(self, connection: sa.Connection) -> None:  # noqa: B027
        """Prepare the connection for a query with many expressions."""

    def exact_sums(self, step: Sql) -> list[tuple[Sql, int]]:
        """Return (SQL sum, weight) pairs whose weighted total is the exact sum of the integers `step`.

        An engine whose integers could overflow splits the sum into several.
        """
        return [(func.sum(step), 1)]


def _without_special_cases(lowered: Sql) -> Sql:
    """Return SQL that completes the case folding of text that is in lower case and in Unicode's NFKD form.

    It replaces sharp s, final sigma, iota subscript and some old Cyrillic forms as Python's `casefold` does, and
    removes invisible characters.
    """
    for old, new in (("ß", "ss"), *((mark, "") for mark in names.INVISIBLE)):
        lowered = func.replace(lowered, old, new)
    return func.translate(lowered, _FOLD_OTHERWISE, _FOLD_OTHERWISE.casefold())


class _PostgreSQL(Engine):
    kinds = {  # noqa: RUF012
        "integer": "smallint|integer|bigint",
        "float": "real|double precision",
        "decimal": "numeric",
        "text": "text|character varying|character|enum|boolean",
        "other label": "date|uuid",
    }

    def connect(self, url: sa.URL) -> sa.Engine:
        """Return an engine whose transactions are read-only, and see one snapshot of the data."""
        return urls.postgresql_engine(url).execution_options(
            postgresql_readonly=True, isolation_level="REPEATABLE READ"
        )

    def columns(self, connection: sa.Connection, schema: str | None, table: str) -> Sequence[Sequence[str]]:
        """Check the server's version, apply our settings, and return each column's name and type.

        A domain is reported as its base type, and any enum as "enum". A missing table has no columns.
        """
        if (connection.dialect.server_version_info or ()) < (urls.LOWEST_POSTGRESQL,):
            raise Refusal(f"Reading from PostgreSQL needs version {urls.LOWEST_POSTGRESQL} or later.")
        connection.exec_driver_sql(urls.POSTGRESQL_SETTINGS)
        listing = sa.text(
            "SELECT attname, CASE WHEN typtype = 'e' THEN 'enum' "
            "ELSE format_type(coalesce(nullif(typbasetype, 0), atttypid), NULL) END "
            "FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid WHERE attnum > 0 AND NOT attisdropped "
            "AND attrelid = to_regclass(concat_ws('.', quote_ident(:schema), quote_ident(:table)))"
        )
        return connection.execute(listing, {"schema": schema, "table": table}).all()

    def cause(self, error: BaseException) -> str:
        """Return why a query failed, in words that quote no row or password."""
        if str(getattr(error, "sqlstate", None)).startswith("54"):  # This class is "program limit exceeded".
            return _TOO_LARGE
        return urls.postgresql_cause(error)

    def number(self, column: DatabaseColumn) -> Sql:
        """Return SQL for the value as a float, with NULL in place of NaN."""
        number = sa.cast(column.sql, sa.Double)
        return number if column.kind == "integer" else func.nullif(number, sa.literal_column("'NaN'"))

    def is_finite(self, column: DatabaseColumn) -> Sql:
        if column.kind == "integer":
            return column.sql.is_not(None)
        # NaN sorts above infinity here.
        return func.abs(column.sql) < sa.literal_column("'Infinity'")

    def is_missing(self, column: DatabaseColumn) -> Sql:
        nan = sa.false() if column.kind == "integer" else column.sql == sa.literal_column("'NaN'")
        return sa.or_(column.sql.is_(None), nan)

    def text(self, column: DatabaseColumn) -> Sql:
        """Return SQL for the value as text that is compared byte for byte. A date is written as YYYY-MM-DD."""
        text = func.to_char(column.sql, "YYYY-MM-DD") if column.type_name == "date" else sa.cast(column.sql, sa.Text)
        return sa.collate(text, "C")

    def folded(self, label: Sql, connection: sa.Connection) -> Sql:
        """Return SQL that normalises an id's text, so that ids are equal where Python's `names.id_key` says so.

        Case, outer spaces and Unicode form are ignored, and "7.0" becomes "7". ASCII text takes a quick path. The
        server normalises other text if it has ICU and UTF-8, and otherwise looks it up in a JSON object made here.
        """
        if _knows_unicode(connection):
            is_ascii = func.octet_length(label) == func.length(label)
            normal = sa.collate(func.normalize(label, sa.literal_column("NFKD"), type_=sa.Text), "und-x-icu")
            full = func.btrim(_without_special_cases(sa.collate(func.lower(normal, type_=sa.Text), "C")), _SPACES)
        else:  # Python folds the labels beyond ASCII, and sends the server a table of the results.
            is_ascii = label.regexp_match(r"^[\x01-\x7f]*$")
            others = connection.scalars(sa.select(label).where(~is_ascii).distinct())
            results = json.dumps({text: _as_ascii(names.fold(text)) for text in others}, ensure_ascii=False)
            full = func.jsonb_extract_path_text(sa.cast(sa.literal(results, sa.Text), JSONB), label)
        folded = sa.case((is_ascii, func.btrim(func.lower(label), _ASCII_SPACES)), else_=full)
        return func.regexp_replace(folded, names.WHOLE_NUMBER, r"\1")

    def spelled_key(self, key: str, connection: sa.Connection) -> str:
        """Return a normalised id as the SQL of `folded` spells it: in hex, if the server cannot fold its text."""
        return key if _knows_unicode(connection) else _as_ascii(key)

    def expect_long_query(self, connection: sa.Connection) -> None:
        # Compiling a long query takes more time than it saves. The setting ends with the transaction.
        connection.exec_driver_sql("SET LOCAL jit = off")


def _as_ascii(folded: str) -> str:
    """Return case-folded text as it is if it is ASCII, and otherwise as "X" followed by its UTF-8 bytes in hex.

    The server's encoding may lack a character. The two forms cannot clash, since folded ASCII text has no capitals.
    """
    return folded if folded.isascii() else f"X{folded.encode().hex()}"


def _knows_unicode(connection: sa.Connection) -> bool:
    """Return whether PostgreSQL can case-fold text beyond ASCII, which needs a UTF-8 database and a build with ICU."""
    if "unicode" not in connection.info:
        connection.info["unicode"] = connection.exec_driver_sql(
            "SELECT current_setting('server_encoding') = 'UTF8' AND to_regcollation('\"und-x-icu\"') IS NOT NULL"
        ).scalar()
    return bool(connection.info["unicode"])


class _Trino(Engine):
    kinds = {  # noqa: RUF012
        "integer": "tinyint|smallint|integer|bigint",
        "float": "real|double",
        "decimal": r"decimal\(.*",
        "text": r"(var)?char(\(.*)?|boolean",
        "other label": "date|uuid",
    }

    def connect(self, url: sa.URL) -> sa.Engine:
        require("trino.sqlalchemy", "trino", "Trino")
        from ledger.sources.databases import trino_client

        return trino_client.engine(url)

    def columns(self, connection: sa.Connection, schema: str | None, table: str) -> Sequence[Sequence[str]]:
        """Return each column's name and type. The schema defaults to the one in the URL, after the catalog."""
        default = (connection.engine.url.database or "").partition("/")[2]
        if not schema and not default:
            raise Refusal(message("Trino needs to know the schema: give {table=SCHEMA.TABLE}."))
        listing = sa.text(
            "SELECT column_name, data_type FROM information_schema.columns "
            "WHERE table_schema = :schema AND table_name = :table"
        )
        return connection.execute(listing, {"schema": (schema or default).lower(), "table": table.lower()}).all()

    def cause(self, error: BaseException) -> str:
        """Return why a query failed, in words that quote no row or password."""
        from ledger.sources.databases import trino_client

        name = getattr(error, "error_name", None)
        if name == "QUERY_TEXT_TOO_LARGE":
            return f"{_TOO_LARGE}. Or have the server's query.max-length raised; its default is 1,000,000 characters"
        if name in ("COMPILER_ERROR", "QUERY_EXCEEDED_COMPILER_LIMIT", "OPTIMIZER_TIMEOUT"):
            return _TOO_LARGE
        if name:
            return f"the server reported {name}"
        if isinstance(error, trino_client.Failure):
            return str(error)
        return "the server cannot be reached, or stayed unavailable"

    def number(self, column: DatabaseColumn) -> Sql:
        """Return SQL for the float nearest to the value, or NULL if the value is NULL or NaN."""
        # Past 15 digits, the direct cast of a decimal is not always the nearest float.
        has_many_digits = column.kind == "decimal" and int(re.findall(r"\d+", column.type_name)[0]) > 15
        number = sa.cast(sa.cast(column.sql, sa.String) if has_many_digits else column.sql, sa.Double)
        return sa.case((~self.is_missing(column), number))

    def is_finite(self, column: DatabaseColumn) -> Sql:
        return func.is_finite(column.sql, type_=sa.Boolean) if column.kind == "float" else column.sql.is_not(None)

    def is_missing(self, column: DatabaseColumn) -> Sql:
        nan = func.is_nan(column.sql, type_=sa.Boolean) if column.kind == "float" else sa.false()
        return sa.or_(column.sql.is_(None), nan)

    def text(self, column: DatabaseColumn) -> Sql:
        return sa.cast(column.sql, sa.String)

    def folded(self, label: Sql, connection: sa.Connection) -> Sql:
        """Return SQL that normalises an id: case, outer spaces and Unicode form are ignored, and "7.0" becomes "7"."""
        folded = func.trim(
            _without_special_cases(func.lower(func.normalize(label, sa.literal_column("NFKD")))), _SPACES
        )
        return func.regexp_replace(folded, names.WHOLE_NUMBER, "$1")

    def unmerged(self, query: Query) -> Query:
        return query  # Trino does not copy an expression that is used more than once.

    def exact_sums(self, step: Sql) -> list[tuple[Sql, int]]:
        """Return one (SQL sum, weight) pair that adds up the integers `step` as decimals, to avoid overflow."""
        return [(func.sum(sa.cast(step, sa.DECIMAL(18, 0))), 1)]  # The sum is a DECIMAL(38, 0).


class _SQLite(Engine):
    kinds = {"dynamic": ".*"}  # noqa: RUF012

    def connect(self, url: sa.URL) -> sa.Engine:
        """Return an engine that opens the file read-only, with an SQL function `fold` that normalises ids.

        The file is first opened directly, so that a missing or forbidden one raises an OSError that says so.
        """
        path = Path(os.path.abspath(url.database or ""))
        path.open("rb").close()

        def connect() -> sqlite3.Connection:
            connection = sqlite.connect(path, "ro")
            connection.create_function("fold", 1, lambda cell: names.id_key(as_text(cell)), deterministic=True)
            connection.execute("PRAGMA temp_store=MEMORY")
            return connection

        engine = sa.create_engine("sqlite://", creator=connect, poolclass=sa.NullPool, hide_parameters=True)
        # In one transaction, the queries that list a column's texts and that add them up see the same rows.
        sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
        return engine

    def columns(self, connection: sa.Connection, schema: str | None, table: str) -> Sequence[Sequence[str]]:
        listing = sa.text("SELECT name, type FROM pragma_table_xinfo(:table)")
        return connection.execute(listing, {"table": table}).all() if schema in (None, "main") else []

    def cause(self, error: BaseException) -> str:
        """Return why a query failed, in words that quote no row."""
        if re.match("too many (SQL variables|columns)|Expression tree is too large", str(error)):
            return _TOO_LARGE
        return f"SQLite reported {sqlite.error_name(error)}"

    def number(self, column: DatabaseColumn) -> Sql:
        """Return SQL for a numeric cell as a float, and NULL for any other. One SQLite column can mix types."""
        return sa.case((~self.is_text(column), sa.cast(column.sql, sa.Double)))

    def is_finite(self, column: DatabaseColumn) -> Sql:
        """Return SQL that is true for a finite number. SQLite reads 9e999 as infinity."""
        return func.abs(self.number(column)) < sa.literal_column("9e999")

    def is_missing(self, column: DatabaseColumn) -> Sql:
        return column.sql.is_(None)  # SQLite stores NaN as NULL.

    def text(self, column: DatabaseColumn) -> Sql:
        """Return SQL for the stored value, compared byte for byte and with no conversion between text and numbers."""
        # As a bare column, it would have SQLite convert what it is compared with, and so take '01' for 1.
        return sa.collate(func.coalesce(column.sql, sa.null()), "BINARY")

    def is_text(self, column: DatabaseColumn) -> Sql:
        """Return SQL that is true for a cell of text or bytes. Bytes are read as text, as they are in a file."""
        return func.typeof(column.sql).in_([sa.literal_column("'text'"), sa.literal_column("'blob'")])

    def folded(self, label: Sql, connection: sa.Connection) -> Sql:
        """Return SQL that normalises an id with `fold`, which runs Python's `names.id_key` on each cell."""
        return func.fold(label)

    def exact_sums(self, step: Sql) -> list[tuple[Sql, int]]:
        """Return (SQL sum, weight) pairs for the high and low bits of `step`, whose weighted total is its sum."""
        # SQLite sums in 64 bits. Halves of 20 bits leave room for 2^43 rows.
        return [(func.sum(step.op(">>")(20)), 2**20), (func.sum(step.op("&")(2**20 - 1)), 1)]


ENGINES: dict[str, Engine] = {"postgresql": _PostgreSQL(), "sqlite": _SQLite(), "trino": _Trino()}
