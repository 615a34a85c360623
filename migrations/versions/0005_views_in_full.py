"""Format 5: the views spell out the phrases that are stored as marks. No entry's text or hash changes."""

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    """Leave the tables as they are. Only the views change, and env.py installs those after every upgrade."""
