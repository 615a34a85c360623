"""Appending entries to the chain, under the write lock."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, TypeVar

from sqlalchemy import Connection, insert

from ledger.model import formats, rules
from ledger.model.entries import UNDATED, AnyEntry, Budget, Record, Release, Void
from ledger.model.receipt import Receipt
from ledger.model.rules import Claim, Earlier, RosterState
from ledger.store import schema
from ledger.store.log import PAGE, Log, Position
from ledger.store.totals import PeriodTotals
from ledger.values import names

Kind = TypeVar("Kind", Release, Record, Budget, Void)

_INSERT = insert(schema.entries)


def stamped(draft: Kind, recorded_by: str, now: datetime) -> Kind:
    """Add who writes a draft and when. Those also stand in for an analyst or a date that it lacks."""
    now = now.replace(microsecond=0)
    released_at = now if draft.released_at == UNDATED else draft.released_at.replace(microsecond=0)
    return replace(
        draft, recorded_by=recorded_by, recorded_at=now, analyst=draft.analyst or recorded_by, released_at=released_at
    )


class Appender(Log):
    """Valid only inside `Store.write`. An entry that it returns must not be shown until that block has ended.

    It is the `rules.History` of the ledger, entries that it has not yet sent to the database included.
    """

    def __init__(self, connection: Connection, period_totals: PeriodTotals, recorded_by: str, now: datetime) -> None:
        super().__init__(connection, period_totals)
        self.recorded_by, self.now = recorded_by, now
        self._positions: dict[str, Position] = {}
        self._rosters: dict[str, RosterState] = {}
        self._claims: dict[Claim, int] = {}
        self._imports: dict[object, dict[str, int]] = {}
        self._head: Receipt | None = None
        self._waiting: list[tuple[Any, ...]] = []

    def position(self, roster: str) -> Position:
        """As it was before this transaction wrote to the roster."""
        key = names.roster_key(roster)
        if key not in self._positions:
            self._positions[key] = super().position(roster)
        return self._positions[key]

    def roster(self, name: str) -> RosterState | None:
        return self._rosters.get(names.roster_key(name)) or self.position(name).roster

    def earlier(self, id: int) -> Earlier | None:
        self.flush()
        entry = self.by_id(id)
        return Earlier.of(entry) if entry else None

    def holder(self, claim: Claim) -> int | None:
        if claim in self._claims:
            return self._claims[claim]
        if claim[0][0] != "import_file":
            return super().holder(claim)
        (_, file), (_, row) = claim  # One query for the whole import, not one a row.
        if file not in self._imports:
            self._imports[file] = self.imported_rows(str(file))
        return self._imports[file].get(str(row))

    def append(self, draft: Kind) -> Kind:
        """Put a draft at the end of the chain, if the rules admit it."""
        entry = stamped(draft, self.recorded_by, self.now)
        after = rules.admit(self, entry)
        head = self._head or self.position(entry.roster).head
        entry = replace(
            entry, id=head.id + 1, previous_hash=head.hash, roster=after.name, running_epsilon=after.epsilon
        )
        self._rosters[names.roster_key(after.name)] = after
        return replace(entry, hash=self._store(entry))

    def _store(self, entry: AnyEntry) -> str:
        content = formats.content_of(entry)
        text = formats.canonical(content)
        hash = formats.digest(text)
        self._head = Receipt.of(entry.id, hash)
        self._claims.update(dict.fromkeys(rules.claims(entry), entry.id))
        self._waiting.append(schema.row_of(content, hash, text))
        if len(self._waiting) >= PAGE:
            self.flush()
        return hash

    def flush(self) -> None:
        if self._waiting:
            insert_rows(self.connection, self._waiting)
            self._waiting = []


def insert_rows(connection: Connection, rows: Sequence[Sequence[Any]]) -> None:
    if len(rows) == PAGE and connection.dialect.name == "sqlite":  # Room for the indexes in a long transaction.
        connection.exec_driver_sql("PRAGMA cache_size=-64000")
    connection.execute(_INSERT, [dict(zip(schema.COLUMNS, row, strict=True)) for row in rows])
