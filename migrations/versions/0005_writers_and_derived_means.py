"""Format 5: columns for who wrote an entry, for the means that its table shows, and for periods that are held.

No entry's text or hash changes. The views and the triggers change too, but env.py installs those after every
upgrade.
"""

import json

import sqlalchemy as sa
from alembic import op

# Neither may change for an entry of an earlier format, so this revision goes on doing the same.
from ledger.store.shorthand import expanded
from ledger.store.table_means import search_columns

revision = "0005"
down_revision = "0004"

_ADDED = ("recorded_by", "derived_means", "near_edges")


def upgrade() -> None:
    for name in _ADDED:
        op.add_column("entries", sa.Column(name, sa.Text))
    # No entry of an earlier format has these.
    for name in ("held_against", "accepts"):
        op.add_column("entries", sa.Column(name, sa.BigInteger))
    _fill_in()
    writer_columns = ["recorded_by", "roster_key", "analyst_key", "kind", "released_day", "analyst"]
    _create_index("entries_by_writer", writer_columns, "recorded_by <> analyst")
    _create_index("entries_near_edges", ["id"], "near_edges IS NOT NULL")
    _create_index("entries_by_hold", ["held_against", "id"], "held_against IS NOT NULL")
    _create_index("entries_by_acceptance", ["accepts"], "accepts IS NOT NULL", unique=True)


def _create_index(name: str, columns: list[str], where: str, *, unique: bool = False) -> None:
    """Create an index of the entries that meet the SQL condition `where`."""
    condition = sa.text(where)
    op.create_index(name, "entries", columns, unique=unique, sqlite_where=condition, postgresql_where=condition)


def _fill_in() -> None:
    """Fill the new columns of every entry, a page at a time."""
    connection, last = op.get_bind(), 0
    # As bytes on SQLite, where a damaged entry may not be text.
    content = "CAST(content AS BLOB)" if connection.dialect.name == "sqlite" else "content"
    page = sa.text(f"SELECT id, {content} FROM entries WHERE id > :last ORDER BY id LIMIT 1000")
    update = sa.text(f"UPDATE entries SET {', '.join(f'{name} = :{name}' for name in _ADDED)} WHERE id = :id")
    while rows := connection.execute(page, {"last": last}).all():
        values = [{"id": id, **dict(zip(_ADDED, _values(stored), strict=True))} for id, stored in rows]
        connection.execute(update, values)
        last = rows[-1].id


def _values(stored: str | bytes) -> tuple[str, str | None, str | None]:
    """Return the values of the new columns for one entry. A damaged entry gets blanks, and `audit verify` names it."""
    try:
        content = json.loads(expanded(stored if isinstance(stored, str) else stored.decode(), [None] * 4))
        # A database refuses a NUL or half a surrogate pair, which only a forged name can hold.
        recorded_by = content["recorded_by"].replace("\0", "").encode(errors="replace").decode()
        return recorded_by, *search_columns(content)
    except (ValueError, AttributeError, TypeError, LookupError, ArithmeticError):
        return "", None, None
