"""Appending entries to the chain, under the write lock."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

from sqlalchemy import Connection, bindparam, func, insert, select

from ledger.errors import Conflict
from ledger.model.entries import FIELDS, FORMAT, Content, Entry, Outcome, Standing, canonical, digest
from ledger.store import schema
from ledger.store.log import PAGE, Log
from ledger.store.totals import PeriodTotals
from ledger.values import exact, names

_e = schema.entries.c
_BLANK: Content = dict.fromkeys(FIELDS) | {"format": FORMAT}
_INSERT = insert(schema.entries)

_last = select(_e.id).order_by(_e.id.desc()).limit(1)
_last_of_roster = _last.where(_e.roster_key == bindparam("roster_key"))
# All that an append needs to know, in one round trip.
_POSITION = select(
    _last.scalar_subquery(),
    func.coalesce(_last.with_only_columns(_e.hash).scalar_subquery(), select(schema.identity).scalar_subquery()),
    _last_of_roster.with_only_columns(_e.roster).scalar_subquery(),
    _last_of_roster.with_only_columns(_e.running_epsilon).scalar_subquery(),
    select(func.max(_e.id + 0)).where(_e.roster_key == bindparam("roster_key"), _e.kind == "budget").scalar_subquery(),
)


class Position:
    """The end of the chain, and of one roster's part in it. `roster` is None before its first entry."""

    def __init__(self, log: Log, roster: str) -> None:
        self._log, self._asked = log, roster
        row = log.connection.execute(_POSITION, {"roster_key": names.fold(roster)}).one()
        self.head: tuple[int, str] = (row[0] or 0, row[1])
        self.roster: str | None = row[2]
        self.epsilon = Decimal(row[3] or 0)
        self._budget_id: int | None = row[4]

    def standing(self, draft: Content, pending: Decimal = Decimal(0)) -> Standing:
        """Where the roster will stand with this draft, which adds `pending` epsilon. Ask before appending it."""
        similar: list[str] = []
        if self.roster is None and not draft.get("job"):  # A schedule may start a thousand rosters at once.
            similar = names.similar(self._asked, self._log.totals.rosters().values())
        use = None
        budget = (
            Entry(draft, None) if draft["kind"] == "budget" else self._budget_id and self._log.by_id(self._budget_id)
        )
        if budget:
            day = datetime.fromisoformat(draft["released_at"]).date()
            use = self._log.totals.budget_use(budget, self.epsilon, day, self.head[0]).plus(pending)
        return Standing(exact.total([self.epsilon, pending]), use, self.roster is None, tuple(similar))


def replay(log: Log, draft: Content, fingerprints: Sequence[str] = ()) -> Outcome | None:
    """The recorded answer, if this draft's key, or its job and period, already has one."""
    requests = [draft["request"], *fingerprints]
    if key := draft.get("key"):
        entry = log.by_key(key)
        if entry and entry.voided_by:
            raise Conflict(f'The key "{key}" belongs to entry {entry.id}, which was voided. Use a new key.')
        if entry and entry.request not in requests:
            raise Conflict(f'The key "{key}" belongs to entry {entry.id}, which is another request. Use a new key.')
    else:
        entry = log.by_period(draft["job"], requests, draft["period"]) if draft.get("job") else None
    if entry is None:
        return None
    return Outcome(entry, Position(log, entry.roster).standing(entry.to_json()), replayed=True)


class Appender(Log):
    """Valid only inside `Store.write`. An entry that it returns must not be shown until that block has ended."""

    def __init__(self, connection: Connection, period_totals: PeriodTotals) -> None:
        super().__init__(connection, period_totals)
        self._positions: dict[str, Position] = {}
        self._head: tuple[int, str] | None = None
        self._waiting: list[tuple[Any, ...]] = []

    def position(self, roster: str) -> Position:
        key = names.fold(roster)
        if key not in self._positions:
            self._positions[key] = Position(self, roster)
        return self._positions[key]

    def append(self, draft: Content, change: Decimal = Decimal(0)) -> Entry:
        """Add an entry that moves its roster's total by `change`. A roster keeps the spelling of its first entry."""
        position = self.position(draft["roster"])
        id, previous_hash = self._head or position.head
        position.roster = position.roster or draft["roster"]
        position.epsilon = Decimal(running := exact.plain(exact.EXACT.add(position.epsilon, change)))
        content = {**_BLANK, **draft, "roster": position.roster, "running_epsilon": running}
        content.update(id=id + 1, previous_hash=previous_hash)
        text = canonical(content)
        hash = digest(text)
        self._head = (id + 1, hash)
        self._waiting.append(schema.row_of(content, hash, text))
        if len(self._waiting) >= PAGE:
            self.flush()
        return Entry(content, hash)

    def spend(self, draft: Content) -> Outcome:
        """Append a release or record, unless another writer has answered it since the caller last looked."""
        if known := replay(self, draft):
            return known
        repeats = self.latest_for(draft["request"]) if draft["kind"] == "release" else None
        standing = self.position(draft["roster"]).standing(draft, cost := Decimal(draft["epsilon"]))
        return Outcome(self.append(draft, cost), standing, repeats=repeats)

    def flush(self) -> None:
        if self._waiting:
            self.insert(self.connection, self._waiting)
            self._waiting = []

    @staticmethod
    def insert(connection: Connection, rows: Sequence[Sequence[Any]]) -> None:
        if len(rows) == PAGE and connection.dialect.name == "sqlite":  # Room for the indexes in a long transaction.
            connection.exec_driver_sql("PRAGMA cache_size=-64000")
        connection.execute(_INSERT, [dict(zip(schema.COLUMNS, row, strict=True)) for row in rows])
