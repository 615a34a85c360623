"""The entries, the ledger's identity and the server's tokens."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    identity = op.create_table("ledger_identity", sa.Column("identity", sa.Text, primary_key=True))
    op.bulk_insert(identity, [{"identity": secrets.token_hex(32)}])

    op.create_table(
        "entries",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True, autoincrement=False),
        *(
            sa.Column(name, sa.Text, nullable=False)
            for name in ("kind", "released_at", "analyst", "roster", "running_epsilon", "previous_hash")
        ),
        *(
            sa.Column(name, sa.Text)
            for name in (
                "epsilon",
                "sensitivity",
                "unit",
                "key",
                "job",
                "period",
                "request",
                "import_file",
                "import_row",
            )
        ),
        sa.Column("noise_scale", sa.Double),
        sa.Column("mean", sa.Double),
        sa.Column("group_size", sa.BigInteger),
        sa.Column("voids", sa.BigInteger),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("roster_key", "analyst_key", "hash", "content")),
    )
    op.create_index("entries_chain", "entries", ["previous_hash"], unique=True)
    op.create_index("entries_by_roster", "entries", ["roster_key", "id"])
    op.create_index("entries_totals", "entries", ["roster_key", "kind", "analyst_key", "epsilon", "released_at"])
    op.create_index("entries_by_date", "entries", ["roster_key", "released_at", "epsilon"])
    for name, columns, unique in (
        ("entries_by_key", ["key"], True),
        ("entries_by_job", ["job", "period"], True),
        ("entries_by_import", ["import_file", "import_row"], True),
        ("entries_by_void", ["voids"], True),
        ("entries_by_request", ["request", "id"], False),
    ):
        given = sa.column(columns[0]).is_not(None)
        op.create_index(name, "entries", columns, unique=unique, sqlite_where=given, postgresql_where=given)

    op.create_table(
        "tokens",
        sa.Column("hash", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("name", "role", "created_at")),
        sa.Column("revoked_at", sa.Text),
    )
