"""Format 2: guarantees, declarations about rosters, corrections and search. No entry's text or hash changes."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

from ledger.store.schema import added_columns

revision = "0002"
down_revision = "0001"

_ADDED = {
    **dict.fromkeys(["released_day", "released_month", "recorded_month", "delta", "guarantee"], sa.Text),
    **dict.fromkeys(["withdraws", "corrects"], sa.BigInteger),
    **dict.fromkeys(["merges_into", "merges_into_key", "search_text", "group_means"], sa.Text),
}


def upgrade() -> None:
    for name in ("entries_chain", "entries_totals", "entries_by_date", "entries_by_job"):
        op.drop_index(name, if_exists=True)
    for name, kind in _ADDED.items():
        op.add_column("entries", sa.Column(name, kind))
    _fill_in()

    op.create_index(
        "entries_totals", "entries", ["roster_key", "analyst_key", "epsilon", "kind", "guarantee", "released_day"]
    )
    op.create_index("entries_by_day", "entries", ["roster_key", "released_day", "epsilon"])
    op.create_index("entries_by_month", "entries", ["released_month", "roster_key", "recorded_month", "epsilon"])
    for name, columns, unique, where in (
        ("entries_by_job", ["job", "period"], True, "job IS NOT NULL AND corrects IS NULL"),
        ("entries_by_withdrawal", ["withdraws"], True, "withdraws IS NOT NULL"),
        ("entries_by_correction", ["corrects"], True, "corrects IS NOT NULL"),
        ("entries_without_epsilon", ["id"], False, "epsilon IS NULL"),
    ):
        op.create_index(
            name, "entries", columns, unique=unique, sqlite_where=sa.text(where), postgresql_where=sa.text(where)
        )


def _fill_in() -> None:
    connection, last = op.get_bind(), 0
    # As bytes on SQLite, where a damaged entry may not be text.
    content = "CAST(content AS BLOB)" if connection.dialect.name == "sqlite" else "content"
    page = sa.text(f"SELECT id, released_at, {content} FROM entries WHERE id > :last ORDER BY id LIMIT 1000")
    update = sa.text(f"UPDATE entries SET {', '.join(f'{name} = :{name}' for name in _ADDED)} WHERE id = :id")
    while rows := connection.execute(page, {"last": last}).all():
        connection.execute(update, [{"id": id, **_values(released_at, text)} for id, released_at, text in rows])
        last = rows[-1].id


def _values(released_at: str, text: str | bytes) -> dict[str, Any]:
    try:
        values = added_columns(json.loads(text))
    except (ValueError, TypeError, KeyError, AttributeError):
        # A damaged entry stays as it is, for `audit verify` to name, and still counts in the totals.
        values = added_columns({"released_at": str(released_at), "recorded_at": str(released_at)})
    return dict(zip(_ADDED, values, strict=False))
