"""`dp-ledger upgrade`. The ledger is verified first, since putting the triggers back would hide that they were gone."""

from dataclasses import dataclass

from ledger.audit.integrity import verify_ledger
from ledger.model.entries import FORMAT, Json
from ledger.store.store import Store


@dataclass(frozen=True)
class Upgrade:
    """The result of an upgrade. `problems` and `first_bad_entry` describe the ledger as it was before."""

    ledger: str
    upgraded: bool
    backup: str | None
    problems: tuple[str, ...]
    first_bad_entry: int | None

    def to_json(self) -> Json:
        return dict(vars(self))


def upgrade(store: Store) -> Upgrade:
    """Verify a ledger, bring it to the current format even if it has problems, and return what happened."""
    is_old, before = store.format() != FORMAT, verify_ledger(store)
    backup = store.migrate()
    return Upgrade(store.name, is_old, str(backup) if backup else None, before.problems, before.first_bad_entry)
