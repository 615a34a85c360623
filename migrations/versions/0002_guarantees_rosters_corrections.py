"""Format 2: guarantees, declarations about rosters, corrections and search. No entry's text or hash changes.

It imports nothing from the package, so that it goes on doing what it did when it was released.
"""

import json
import unicodedata
from typing import Any

import sqlalchemy as sa
from alembic import op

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
        values = _added_columns(json.loads(text))
    except (ValueError, TypeError, KeyError, AttributeError):
        # A damaged entry stays as it is, for `audit verify` to name, and still counts in the totals.
        values = _added_columns({"released_at": str(released_at), "recorded_at": str(released_at)})
    return dict(zip(_ADDED, values, strict=False))


def _added_columns(content: dict[str, Any]) -> tuple[Any, ...]:
    get, groups = content.get, content.get("groups") or ()
    texts = [get("purpose"), get("column"), get("source"), get("by_public"), get("where_public")]
    texts += [group["group"] for group in groups]
    return (
        content["released_at"][:10],
        content["released_at"][:7],
        content["recorded_at"][:7],
        get("delta"),
        get("guarantee") and _canonical(content["guarantee"]),
        get("withdraws"),
        get("corrects"),
        get("merges_into"),
        get("merges_into") and _folded(content["merges_into"]),
        _searchable("\n".join(filter(None, texts))) or None,
        _canonical([group["mean"] for group in groups]) if groups else None,
    )


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False)


def _folded(name: str) -> str:
    if name.isascii():
        return name.strip().lower()
    visible = name.translate(str.maketrans("", "", "\u200b\u2060\ufeff"))
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", visible).casefold()).strip()


def _searchable(text: str) -> str:
    letters, folded = str.maketrans("0123456789", "GHIJKLMNOP"), _folded(text).replace("\0", "")
    return "".join(char if char.isascii() else f"X{ord(char):X}".translate(letters) + "Z" for char in folded)
