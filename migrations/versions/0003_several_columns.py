"""Format 3. No entry's text or hash changes."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    where = sa.text("guarantee IS NOT NULL AND (epsilon IS NULL OR delta IS NOT NULL)")
    columns = ["roster_key", "released_month", "delta"]
    op.create_index("entries_beyond_epsilon", "entries", columns, sqlite_where=where, postgresql_where=where)
