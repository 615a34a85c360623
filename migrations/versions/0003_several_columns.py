"""Format 3: several columns, and totals by purpose. No entry's text or hash changes."""

import hashlib
import json

import sqlalchemy as sa
from alembic import op

# Its lists may only be added to, so this revision goes on doing the same.
from ledger.store.shorthand import expanded

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("entries", sa.Column("purpose_key", sa.Text))
    _fill_in()
    for name, columns, where in (
        (
            "entries_beyond_epsilon",
            ["roster_key", "released_month", "delta"],
            "guarantee IS NOT NULL AND (epsilon IS NULL OR delta IS NOT NULL)",
        ),
        ("entries_by_purpose", ["purpose_key", "roster_key", "epsilon", "released_day"], "purpose_key <> ''"),
    ):
        op.create_index(name, "entries", columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))


def _fill_in() -> None:
    connection, last = op.get_bind(), 0
    # As bytes on SQLite, where a damaged entry may not be text.
    content = "CAST(content AS BLOB)" if connection.dialect.name == "sqlite" else "content"
    page = sa.text(f"SELECT id, {content} FROM entries WHERE id > :last ORDER BY id LIMIT 1000")
    update = sa.text("UPDATE entries SET purpose_key = :key WHERE id = :id")
    while rows := connection.execute(page, {"last": last}).all():
        connection.execute(update, [{"id": id, "key": _purpose_key(text)} for id, text in rows])
        last = rows[-1].id


def _purpose_key(stored: str | bytes) -> str:
    try:
        purpose = json.loads(expanded(stored if isinstance(stored, str) else stored.decode(), [None] * 4)).get(
            "purpose"
        )
        return hashlib.sha256(json.dumps(purpose).encode()).hexdigest()[:16] if purpose else ""
    except (ValueError, AttributeError):  # A damaged entry stays as it is, for `audit verify` to name.
        return ""
