"""Format 3: several columns, and keys to group entries by. No entry's text or hash changes."""

import hashlib
import json

import sqlalchemy as sa
from alembic import op

# Its lists may only be added to, so this revision goes on doing the same.
from ledger.store.shorthand import expanded

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for name, kind in (("purpose_key", sa.Text), ("columns_key", sa.Text), ("checks_ids", sa.Integer)):
        op.add_column("entries", sa.Column(name, kind))
    _fill_in()
    for name, columns, where in (
        (
            "entries_beyond_epsilon",
            ["roster_key", "released_month", "delta"],
            "guarantee IS NOT NULL AND (epsilon IS NULL OR delta IS NOT NULL)",
        ),
        ("entries_by_purpose", ["purpose_key", "roster_key", "epsilon", "released_day"], "purpose_key <> ''"),
        ("entries_by_columns", ["columns_key", "roster_key", "checks_ids", "released_day"], "columns_key IS NOT NULL"),
    ):
        op.create_index(name, "entries", columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))


def _fill_in() -> None:
    connection, last = op.get_bind(), 0
    # As bytes on SQLite, where a damaged entry may not be text.
    content = "CAST(content AS BLOB)" if connection.dialect.name == "sqlite" else "content"
    page = sa.text(f"SELECT id, {content} FROM entries WHERE id > :last ORDER BY id LIMIT 1000")
    update = sa.text("UPDATE entries SET purpose_key = :purpose, columns_key = :read, checks_ids = :ids WHERE id = :id")
    while rows := connection.execute(page, {"last": last}).all():
        connection.execute(update, [{"id": id, "read": None, "ids": None, **_keys(text)} for id, text in rows])
        last = rows[-1].id


def _keys(stored: str | bytes) -> dict[str, str | int]:
    """No earlier entry has several columns."""
    try:
        get = json.loads(expanded(stored if isinstance(stored, str) else stored.decode(), [None] * 4)).get
        keys: dict[str, str | int] = {"purpose": _digest(get("purpose"))[:16] if get("purpose") else ""}
        if get("kind") == "release":
            keys["read"] = _digest([[get("column")], get("by_public"), get("where_public")])[:32]
            keys["ids"] = int("person_column" in (get("reading") or ()))
    except (ValueError, AttributeError, TypeError):  # A damaged entry stays as it is, for `audit verify` to name.
        return {"purpose": ""}
    return keys


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, separators=(",", ":")).encode()).hexdigest()
