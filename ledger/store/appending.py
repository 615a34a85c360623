"""Appending entries to the chain, under the write lock."""

import copy
from collections.abc import Sequence
from datetime import datetime
from typing import Any, TypeVar

from sqlalchemy import Connection, insert

from ledger.model import formats, rules
from ledger.model.entries import UNDATED, AnyEntry
from ledger.model.receipt import Receipt
from ledger.model.rosters import Rosters
from ledger.model.rules import Claim, Earlier, RosterState
from ledger.store import schema, shorthand
from ledger.store.log import PAGE, Log, Position, Remembered
from ledger.values import names

SomeEntry = TypeVar("SomeEntry", bound=AnyEntry)

_INSERT = insert(schema.entries)


def _replaced(entry: SomeEntry, **changes: Any) -> SomeEntry:
    """Return a copy of a frozen entry with some fields changed.

    This is a quicker `dataclasses.replace`. The standard function would take a third of the time needed to import a
    file.
    """
    changed = copy.copy(entry)
    vars(changed).update(changes)
    return changed


def stamped(draft: SomeEntry, recorded_by: str, now: datetime) -> SomeEntry:
    """Return a copy of a draft entry that says who records it and when, to the second.

    If the draft has no analyst or no release date, `recorded_by` and `now` fill those in too.
    """
    now = now.replace(microsecond=0)
    released_at = now if draft.released_at == UNDATED else draft.released_at.replace(microsecond=0)
    return _replaced(
        draft, recorded_by=recorded_by, recorded_at=now, analyst=draft.analyst or recorded_by, released_at=released_at
    )


class Appender(Log):
    """A `Log` that can also add entries. It is valid only inside the `with` block of `Store.write`.

    An entry that it returns is not on disk, and must not be shown, until that block has ended. New rows are sent to the
    database in batches. The methods that the rules call (those of `rules.EarlierEntries`) also see the unsent rows.
    """

    def __init__(
        self, connection: Connection, remembered: Remembered, now: datetime, *, recorded_by: str, default_analyst: str
    ) -> None:
        super().__init__(connection, remembered)
        self.recorded_by, self.now, self._default_analyst = recorded_by, now, default_analyst
        # By roster key: the state before this transaction wrote to the roster, and its total since.
        self._positions: dict[str, Position] = {}
        self._totals: dict[str, RosterState] = {}
        self._rosters: Rosters | None = None
        # The ids of this transaction's entries, by their unique field values.
        self._claims: dict[Claim, int] = {}
        # For each imported file, the ids of the entries stored earlier, by row.
        self._imports: dict[object, dict[str, int]] = {}
        # The receipt of the last entry that this transaction appended.
        self.last: Receipt | None = None
        self._unsent_rows: list[tuple[Any, ...]] = []

    def position(self, roster: str) -> Position:
        """Return the last receipt, the roster's total and the policy, as of the first call for this roster.

        The result is cached, so it leaves out what this transaction appends to the roster.
        """
        key = names.roster_key(roster)
        if key not in self._positions:
            self._positions[key] = super().position(roster)
        return self._positions[key]

    def roster(self, name: str) -> RosterState | None:
        """Return a roster's name and total epsilon, counting this transaction's entries, or None if it has no entry."""
        return self._totals.get(names.roster_key(name)) or self.position(name).roster

    def earlier(self, id: int) -> Earlier | None:
        """Return what the rules need to know of the entry with this id, or None if there is no such entry."""
        self.flush()
        return super().earlier(id)

    def rosters(self) -> Rosters:
        """Return the declared relations between rosters, including those declared in this transaction."""
        return self._rosters or super().rosters()

    def holder(self, claim: Claim) -> int | None:
        """Return the id of the entry that already has these unique field values, or None if no entry has them.

        A claim is a tuple of (field, value) pairs that only one entry may have, such as `(("key", "pay-2027"),)`. An
        imported row's claim has two pairs, for `import_file` and `import_row`.
        """
        if claim in self._claims:
            return self._claims[claim]
        first_field, _ = claim[0]
        if first_field != "import_file":
            return super().holder(claim)
        (_, file), (_, row) = claim  # One query for the whole import, not one a row.
        if file not in self._imports:
            self._imports[file] = self.imported_rows(str(file))
        return self._imports[file].get(str(row))

    def append(self, draft: SomeEntry) -> SomeEntry:
        """Add a draft entry to the end of the chain, and return it with its id, running total and hash.

        Raise Conflict or NotFound if the rules do not allow the entry.
        """
        position = self.position(draft.roster)
        head = self.last or position.head
        self._rosters = self._rosters or position.policy.rosters
        entry = _replaced(
            stamped(draft, self.recorded_by, self.now),
            analyst=draft.analyst or self._default_analyst,
            id=head.id + 1,
            previous_hash=head.hash,
        )
        roster_state, self._rosters = rules.admit(self, entry)
        self._totals[names.roster_key(roster_state.name)] = roster_state
        entry = _replaced(entry, roster=roster_state.name, running_epsilon=roster_state.epsilon)
        return _replaced(entry, hash=self._queue_row(entry))

    def _queue_row(self, entry: AnyEntry) -> str:
        """Queue an entry's row for insertion, note its receipt and unique values, and return its hash."""
        content = formats.content_of(entry)
        text = formats.canonical(content)
        hash = formats.digest(text)
        self.last = Receipt.of(entry.id, hash)
        self._claims.update(dict.fromkeys(rules.claims(entry), entry.id))
        stored_text = shorthand.shortened(text, [*map(content.get, shorthand.COLUMNS)])
        self._unsent_rows.append(schema.row_of(content, hash, stored_text))
        if len(self._unsent_rows) >= PAGE:
            self.flush()
        return hash

    def flush(self) -> None:
        """Send the queued rows to the database, without committing them."""
        if self._unsent_rows:
            insert_rows(self.connection, self._unsent_rows)
            self._unsent_rows = []


def insert_rows(connection: Connection, rows: Sequence[Sequence[Any]]) -> None:
    """Insert rows into the `entries` table. Each row has its values in the order of `schema.COLUMNS`."""
    if len(rows) == PAGE and connection.dialect.name == "sqlite":  # Room for the indexes in a long transaction.
        connection.exec_driver_sql("PRAGMA cache_size=-64000")
    # A row of an older format has only the first columns.
    connection.execute(_INSERT, [dict(zip(schema.COLUMNS, row, strict=False)) for row in rows])
