"""The tables. An entry is its `content`; the other columns repeat parts of it for indexes and the view."""

from typing import Any

from sqlalchemy import BigInteger, Column, Double, Index, Integer, MetaData, Table, Text, column, table

from ledger.model.entries import Json
from ledger.values import names

# Known without importing Alembic. A test holds it to migrations/.
REVISIONS = ("0001",)

metadata = MetaData()

alembic_version = table("alembic_version", column("version_num"))

identity = Table("ledger_identity", metadata, Column("identity", Text, primary_key=True))

entries = Table(
    "entries",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
    Column("kind", Text, nullable=False),
    Column("released_at", Text, nullable=False),
    Column("analyst", Text, nullable=False),
    Column("roster", Text, nullable=False),
    Column("running_epsilon", Text, nullable=False),
    Column("previous_hash", Text, nullable=False),
    Column("epsilon", Text),
    Column("sensitivity", Text),
    Column("unit", Text),
    Column("key", Text),
    Column("job", Text),
    Column("period", Text),
    Column("request", Text),
    Column("import_file", Text),
    Column("import_row", Text),
    Column("noise_scale", Double),
    Column("mean", Double),
    Column("group_size", BigInteger),
    Column("voids", BigInteger),
    Column("roster_key", Text, nullable=False),
    Column("analyst_key", Text, nullable=False),
    Column("hash", Text, nullable=False),
    Column("content", Text, nullable=False),
    Index("entries_chain", "previous_hash", unique=True),
    Index("entries_by_roster", "roster_key", "id"),
    Index("entries_totals", "roster_key", "kind", "analyst_key", "epsilon", "released_at"),
    Index("entries_by_date", "roster_key", "released_at", "epsilon"),
)


def _partial_index(name: str, *columns: str, unique: bool = True) -> None:
    given = entries.c[columns[0]].is_not(None)
    Index(name, *entries.c[columns], unique=unique, sqlite_where=given, postgresql_where=given)


_partial_index("entries_by_key", "key")
_partial_index("entries_by_job", "job", "period")
_partial_index("entries_by_import", "import_file", "import_row")
_partial_index("entries_by_void", "voids")
_partial_index("entries_by_request", "request", "id", unique=False)

tokens = Table(
    "tokens",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("created_at", Text, nullable=False),
    Column("revoked_at", Text),
)

COLUMNS = tuple(entries.c.keys())
_REPEATED = COLUMNS[: COLUMNS.index("roster_key")]


def row_of(content: Json, hash: str, text: str) -> tuple[Any, ...]:
    """The row that stores this content, in the order of COLUMNS. Appending writes it, and verification expects it."""
    keys = names.roster_key(content["roster"]), names.roster_key(content["analyst"])
    return (*map(content.get, _REPEATED), *keys, hash, text)
