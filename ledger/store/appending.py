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
    """A quicker `dataclasses.replace`. The standard function would take a third of an import's time."""
    changed = copy.copy(entry)
    vars(changed).update(changes)
    return changed


def stamped(draft: SomeEntry, recorded_by: str, now: datetime) -> SomeEntry:
    """Add who writes a draft and when. Those also stand in for an analyst or a date that it lacks."""
    now = now.replace(microsecond=0)
    released_at = now if draft.released_at == UNDATED else draft.released_at.replace(microsecond=0)
    return _replaced(
        draft, recorded_by=recorded_by, recorded_at=now, analyst=draft.analyst or recorded_by, released_at=released_at
    )


class Appender(Log):
    """Valid only inside `Store.write`. An entry that it returns must not be shown until that block has ended.

    As a `rules.EarlierEntries`, it includes the entries that it has not yet sent to the database.
    """

    def __init__(self, connection: Connection, remembered: Remembered, recorded_by: str, now: datetime) -> None:
        super().__init__(connection, remembered)
        self.recorded_by, self.now = recorded_by, now
        self._positions: dict[str, Position] = {}
        self._totals: dict[str, RosterState] = {}
        self._rosters: Rosters | None = None
        self._claims: dict[Claim, int] = {}
        self._imports: dict[object, dict[str, int]] = {}
        self.last: Receipt | None = None
        self._unsent_rows: list[tuple[Any, ...]] = []

    def position(self, roster: str) -> Position:
        """The roster's position before this transaction wrote to that roster."""
        key = names.roster_key(roster)
        if key not in self._positions:
            self._positions[key] = super().position(roster)
        return self._positions[key]

    def roster(self, name: str) -> RosterState | None:
        return self._totals.get(names.roster_key(name)) or self.position(name).roster

    def earlier(self, id: int) -> Earlier | None:
        self.flush()
        return super().earlier(id)

    def rosters(self) -> Rosters:
        return self._rosters or super().rosters()

    def holder(self, claim: Claim) -> int | None:
        if claim in self._claims:
            return self._claims[claim]
        if claim[0][0] != "import_file":
            return super().holder(claim)
        (_, file), (_, row) = claim  # One query for the whole import, not one a row.
        if file not in self._imports:
            self._imports[file] = self.imported_rows(str(file))
        return self._imports[file].get(str(row))

    def append(self, draft: SomeEntry) -> SomeEntry:
        """Put a draft at the end of the chain, if the rules admit it."""
        position = self.position(draft.roster)
        head, self._rosters = self.last or position.head, self._rosters or position.policy.rosters
        entry = _replaced(stamped(draft, self.recorded_by, self.now), id=head.id + 1, previous_hash=head.hash)
        roster_state, self._rosters = rules.admit(self, entry)
        self._totals[names.roster_key(roster_state.name)] = roster_state
        entry = _replaced(entry, roster=roster_state.name, running_epsilon=roster_state.epsilon)
        return _replaced(entry, hash=self._queue_row(entry))

    def _queue_row(self, entry: AnyEntry) -> str:
        content = formats.content_of(entry)
        text = formats.canonical(content)
        hash = formats.digest(text)
        self.last = Receipt.of(entry.id, hash)
        self._claims.update(dict.fromkeys(rules.claims(entry), entry.id))
        self._unsent_rows.append(
            schema.row_of(content, hash, shorthand.shortened(text, [*map(content.get, shorthand.COLUMNS)]))
        )
        if len(self._unsent_rows) >= PAGE:
            self.flush()
        return hash

    def flush(self) -> None:
        if self._unsent_rows:
            insert_rows(self.connection, self._unsent_rows)
            self._unsent_rows = []


def insert_rows(connection: Connection, rows: Sequence[Sequence[Any]]) -> None:
    if len(rows) == PAGE and connection.dialect.name == "sqlite":  # Room for the indexes in a long transaction.
        connection.exec_driver_sql("PRAGMA cache_size=-64000")
    # A row of an older format has only the first columns.
    connection.execute(_INSERT, [dict(zip(schema.COLUMNS, row, strict=False)) for row in rows])
