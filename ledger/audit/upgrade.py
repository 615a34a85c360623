"""`dp-ledger upgrade`. The ledger is verified first, since putting the triggers back would hide that they were gone."""

from dataclasses import dataclass

from ledger.audit.integrity import verify_ledger
from ledger.model.entries import FORMAT, Json
from ledger.store.store import Store


@dataclass(frozen=True)
class Upgrade:
    """The result of an upgrade. `Ledger.upgrade` returns one.

    Attributes:
        upgraded: False if the ledger already had this version's format.
        backup: The path of the backup that was made first, or None if none was made.
        problems: What was wrong with the ledger before the upgrade, as a tuple of sentences.
        first_bad_entry: The id of the first entry that did not continue the chain, or None.
    """

    ledger: str
    upgraded: bool
    backup: str | None
    problems: tuple[str, ...]
    first_bad_entry: int | None

    def to_json(self) -> Json:
        """Return what `dp-ledger upgrade --json` prints, as a dict."""
        return dict(vars(self))


def upgrade(store: Store) -> Upgrade:
    """Verify a ledger, bring it to the current format even if it has problems, and return what happened."""
    is_old, before = store.format() != FORMAT, verify_ledger(store)
    backup = store.migrate()
    return Upgrade(store.name, is_old, str(backup) if backup else None, before.problems, before.first_bad_entry)
