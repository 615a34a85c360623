"""The tables. An entry is its hashed text, in `content`; the other columns repeat parts of it for indexes and views."""

from operator import attrgetter
from typing import Any

import sqlalchemy as sa

from ledger.model.entries import Json
from ledger.model.formats import canonical, digest
from ledger.store import column_uses, shorthand, table_means
from ledger.values import names

# Each format's revision, listed here to avoid importing Alembic. A test checks the list against migrations/.
REVISIONS = ("0001", "0002", "0003", "0004", "0005")

metadata = sa.MetaData()

alembic_version = sa.table("alembic_version", sa.column("version_num"))

identity = sa.Table("ledger_identity", metadata, sa.Column("identity", sa.Text, primary_key=True))

entries = sa.Table(
    "entries",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True, autoincrement=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("released_at", sa.Text, nullable=False),
    sa.Column("analyst", sa.Text, nullable=False),
    sa.Column("roster", sa.Text, nullable=False),
    sa.Column("running_epsilon", sa.Text, nullable=False),
    sa.Column("previous_hash", sa.Text, nullable=False),
    sa.Column("epsilon", sa.Text),
    sa.Column("sensitivity", sa.Text),
    sa.Column("unit", sa.Text),
    sa.Column("key", sa.Text),
    sa.Column("job", sa.Text),
    sa.Column("period", sa.Text),
    sa.Column("request", sa.Text),
    sa.Column("import_file", sa.Text),
    sa.Column("import_row", sa.Text),
    sa.Column("noise_scale", sa.Double),
    sa.Column("mean", sa.Double),
    sa.Column("group_size", sa.BigInteger),
    sa.Column("voids", sa.BigInteger),
    sa.Column("roster_key", sa.Text, nullable=False),
    sa.Column("analyst_key", sa.Text, nullable=False),
    sa.Column("hash", sa.Text, nullable=False),
    sa.Column("content", sa.Text, nullable=False),
    # Format 2 added these. `added_columns` says what each holds.
    sa.Column("released_day", sa.Text),
    sa.Column("released_month", sa.Text),
    sa.Column("recorded_month", sa.Text),
    sa.Column("delta", sa.Text),
    sa.Column("guarantee", sa.Text),
    sa.Column("withdraws", sa.BigInteger),
    sa.Column("corrects", sa.BigInteger),
    sa.Column("merges_into", sa.Text),
    sa.Column("merges_into_key", sa.Text),
    sa.Column("search_text", sa.Text),
    sa.Column("group_means", sa.Text),
    # Format 3 added these. `_grouping_keys` says what each holds.
    sa.Column("purpose_key", sa.Text),
    sa.Column("columns_key", sa.Text),
    sa.Column("checks_ids", sa.Integer),
    # Format 4 added this. `column_uses.key_of` says what it holds.
    sa.Column("uses_key", sa.Text),
    # Format 5 added these. `table_means.search_columns` says what `derived_means` and `near_edges` hold.
    sa.Column("recorded_by", sa.Text),
    sa.Column("derived_means", sa.Text),
    sa.Column("near_edges", sa.Text),
    sa.Column("held_against", sa.BigInteger),
    sa.Column("accepts", sa.BigInteger),
    sa.Index("entries_by_roster", "roster_key", "id"),
    sa.Index("entries_totals", "roster_key", "analyst_key", "epsilon", "kind", "guarantee", "released_day"),
    sa.Index("entries_by_day", "roster_key", "released_day", "epsilon"),
    sa.Index("entries_by_month", "released_month", "roster_key", "recorded_month", "epsilon"),
)
_e = entries.c


def _partial_index(name: str, *columns: str, where: Any = None, unique: bool = True) -> None:
    """Declare a partial index on `entries`. By default it is unique, and has the rows whose first column is not null.

    The condition is declared for SQLite only. The migrations make the index on PostgreSQL too, but declaring that here
    would load the PostgreSQL dialect, which costs a tenth of the start-up time.
    """
    where = _e[columns[0]].is_not(None) if where is None else where
    sa.Index(name, *_e[columns], unique=unique, sqlite_where=where)


_partial_index("entries_by_key", "key")
_partial_index("entries_by_job", "job", "period", where=_e.job.is_not(None) & _e.corrects.is_(None))
_partial_index("entries_by_import", "import_file", "import_row")
_partial_index("entries_by_void", "voids")
_partial_index("entries_by_withdrawal", "withdraws")
_partial_index("entries_by_correction", "corrects")
_partial_index("entries_by_request", "request", "id", unique=False)
_partial_index("entries_without_epsilon", "id", where=_e.epsilon.is_(None), unique=False)
# The entries whose cost is more than an epsilon: those with a delta, and those with no noise.
BEYOND_EPSILON = _e.guarantee.is_not(None) & (_e.epsilon.is_(None) | _e.delta.is_not(None))
_partial_index("entries_beyond_epsilon", "roster_key", "released_month", "delta", where=BEYOND_EPSILON, unique=False)
# Group by this. Grouping by the column itself may make the planner go through every entry, roster by roster.
UNINDEXED_ROSTER_KEY = _e.roster_key.concat(sa.literal_column("''"))
HAS_A_PURPOSE = _e.purpose_key != sa.literal_column("''")
_partial_index(
    "entries_by_purpose", "purpose_key", "roster_key", "epsilon", "released_day", where=HAS_A_PURPOSE, unique=False
)
IS_A_RELEASE = _e.columns_key.is_not(None)
_partial_index("entries_by_columns", "columns_key", "roster_key", "checks_ids", "released_day", unique=False)
USES_COLUMNS = _e.uses_key != sa.literal_column("''")
_partial_index("entries_by_use", "uses_key", "roster_key", where=USES_COLUMNS, unique=False)
WRITER_IS_NOT_ANALYST = _e.recorded_by != _e.analyst
# These are all that a report needs to count such entries, so it does not have to read their rows.
_WRITER_COLUMNS = "recorded_by", "roster_key", "analyst_key", "kind", "released_day", "analyst"
_partial_index("entries_by_writer", *_WRITER_COLUMNS, where=WRITER_IS_NOT_ANALYST, unique=False)
_partial_index("entries_near_edges", "id", where=_e.near_edges.is_not(None), unique=False)
_partial_index("entries_by_hold", "held_against", "id", unique=False)
_partial_index("entries_by_acceptance", "accepts")

tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("hash", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("created_at", sa.Text, nullable=False),
    sa.Column("revoked_at", sa.Text),
)

COLUMNS = tuple(_e.keys())
# The columns that a ledger of each format has.
COLUMNS_OF = {
    1: COLUMNS[: COLUMNS.index("released_day")],
    2: COLUMNS[: COLUMNS.index("purpose_key")],
    3: COLUMNS[: COLUMNS.index("uses_key")],
    4: COLUMNS[: COLUMNS.index("recorded_by")],
    5: COLUMNS,
}
_shorthand_values = attrgetter(*shorthand.COLUMNS)
_LETTERS = str.maketrans("0123456789", "GHIJKLMNOP")
_REPEATED = COLUMNS[: COLUMNS.index("roster_key")]


def row_of(content: Json, hash: str, stored_text: str) -> tuple[Any, ...]:
    """Return the values of an entry's row, in the order of COLUMNS. Appending writes them; verification expects them.

    `content` is the entry's hashed fields, and `stored_text` is their JSON as shortened for storage.
    """
    keys = names.roster_key(content["roster"]), names.roster_key(content["analyst"])
    added = (
        *added_columns(content),
        *_grouping_keys(content),
        column_uses.key_of(content),
        content["recorded_by"],
        *table_means.search_columns(content),
        content.get("held_against"),
        content.get("accepts"),
    )
    return (*map(content.get, _REPEATED), *keys, hash, stored_text, *added)


def _grouping_keys(content: Json) -> tuple[str, str | None, int | None]:
    """Return an entry's `purpose_key`, `columns_key` and `checks_ids`, by which SQL groups entries unparsed.

    The first is a short hash of the purpose, or "". The second is a hash of a release's columns, public grouping and
    filter. The third is 1 if the release had a column of person ids, or else 0. The last two are None unless the entry
    is a release. Migration 0003 has a frozen copy of this function, with which it must agree.
    """
    purpose_key = digest(canonical(purpose))[:16] if (purpose := content.get("purpose")) else ""
    if content["kind"] != "release":
        return purpose_key, None, None
    column_names = [measure.get("column") for measure in column_uses.measures_of(content)]
    columns_key = digest(canonical([column_names, content.get("by_public"), content.get("where_public")]))[:32]
    return purpose_key, columns_key, int("person_column" in (content.get("reading") or ()))


def added_columns(content: Json) -> tuple[Any, ...]:
    """Return the values of the columns that format 2 added, from an entry's hashed fields.

    In order, they are `released_day`, `released_month`, `recorded_month`, `delta`, `guarantee`, `withdraws`,
    `corrects`, `merges_into`, `merges_into_key`, `search_text` and `group_means`. The last two serve searches: they
    hold the entry's names and labels as one text, and the means of its columns and groups as a JSON list.

    Migration 0002 has a frozen copy of this function. The two must go on agreeing for entries of format 1.
    """
    get, columns = content.get, content.get("columns") or ()
    groups = (columns[0] if columns else content).get("groups") or ()
    texts, means = [get("purpose"), get("column"), get("source"), get("by_public"), get("where_public")], []
    for group in groups:
        texts.append(group["group"])
        if not columns:
            means.append(group["mean"])
    if get("format", 1) >= 3:
        texts.append(get("statistic"))
    for column in columns:
        texts += column.get("column"), column.get("title"), column.get("name"), *column.get("themes", ())
        for measure in column.get("measures", ()):
            texts += measure.get("column"), measure.get("name"), measure.get("title")
        means += [figure["mean"] for figure in (column, *column.get("groups", ()))]
    if private := get("by_private"):
        texts.append(private["column"])
    # With several columns or private labels, the noise is not one-dimensional Laplace. Totals assume only pure epsilon.
    guarantee = (
        {"epsilon": content["epsilon"], "mechanism": "other"} if len(columns) > 1 or private else get("guarantee")
    )
    return (
        content["released_at"][:10],
        content["released_at"][:7],
        content["recorded_at"][:7],
        get("delta"),
        guarantee and canonical(guarantee),
        get("withdraws"),
        get("corrects"),
        get("merges_into"),
        get("merges_into") and names.roster_key(content["merges_into"]),
        searchable("\n".join(filter(None, texts))) or None,
        canonical(means) if means else None,
    )


def searchable(text: str) -> str:
    """Return text in the form that searches compare: case-folded, and in ASCII, which any database can hold.

    A character outside ASCII becomes X, its code point in hex with G to P for the digits 0 to 9, and Z. So "Café"
    becomes "cafXEPZ". Folded text has no capital letters, so such a code cannot be confused with it.
    """
    folded = names.fold(text).replace("\0", "")
    if folded.isascii():
        return folded
    return "".join(char if char.isascii() else f"X{ord(char):X}".translate(_LETTERS) + "Z" for char in folded)


def hashed_text(row: Any) -> str:
    """Return the JSON text that an entry's hash covers, by expanding the shortened text stored in its row.

    `row` must have `content`, and the columns in `shorthand.COLUMNS`.
    """
    return shorthand.expanded(row.content, _shorthand_values(row))


def unindexed_number(column: sa.ColumnElement[int]) -> sa.ColumnElement[int]:
    """Return the SQL `column + 0`. It has the same value, but keeps the query planner off the column's own index."""
    return column + 0
