"""Reading entries. Long reads go page by page, so that they never keep a writer waiting."""

import functools
from array import array
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, bindparam, exc, func, select

from ledger.errors import Conflict, Damaged, NotFound
from ledger.model import formats, rules
from ledger.model.entries import AnyEntry, Budget
from ledger.model.receipt import Receipt
from ledger.model.requests import EntryFilter
from ledger.model.rules import Claim, RosterState
from ledger.store import guards, schema
from ledger.store.totals import PeriodTotals, Totals, stored_number
from ledger.values import names, sqlite

PAGE = 1_000

_e = schema.entries.c
_voiding = schema.entries.alias("voiding").c
_VOIDED_BY = select(_voiding.id).where(_voiding.voids == _e.id).scalar_subquery()
_ENTRIES = select(_e.id, _e.content, _e.hash, _VOIDED_BY)
_BY_KEY = _ENTRIES.where(_e.key == bindparam("key"))
_BY_JOB = _ENTRIES.where(_e.job == bindparam("job"), _e.period == bindparam("period"))
_BY_PERIOD = _ENTRIES.where(_e.request.in_(bindparam("requests", expanding=True)), _e.period == bindparam("period"))
_BY_ID = _ENTRIES.where(_e.id == bindparam("id"))

_last = select(_e.id).order_by(_e.id.desc()).limit(1)
_of_roster = _e.roster_key == bindparam("roster_key")
_POSITION = select(
    func.coalesce(_last.scalar_subquery(), 0),
    func.coalesce(_last.with_only_columns(_e.hash).scalar_subquery(), select(schema.identity).scalar_subquery()),
    _last.where(_of_roster).with_only_columns(_e.roster).scalar_subquery(),
    _last.where(_of_roster).with_only_columns(_e.running_epsilon).scalar_subquery(),
    select(func.max(_e.id + 0)).where(_of_roster, _e.kind == Budget.kind).scalar_subquery(),
)


class Position(NamedTuple):
    """The end of the chain, and of one roster's part in it. `roster` is None before its first entry."""

    head: Receipt
    roster: RosterState | None
    budget_id: int | None

    @property
    def epsilon(self) -> Decimal:
        return self.roster.epsilon if self.roster else Decimal(0)


def damaged(id: int) -> Damaged:
    return Damaged(f"Entry {id} is damaged. Run dp-ledger audit verify.")


def _entry(id: int, text: str, hash: str, voided_by: int | None) -> AnyEntry:
    try:
        entry = formats.entry_from(formats.parse(text), hash=hash, voided_by=voided_by)
        rules.check_fields(entry)
    except (*formats.UNREADABLE, Conflict):
        raise damaged(id) from None
    return entry


@functools.cache
def _holder_query(columns: tuple[str, ...]) -> Select[int]:
    return select(_e.id).where(*(_e[name] == bindparam(name) for name in columns))


class Log:
    def __init__(self, connection: Connection, period_totals: PeriodTotals) -> None:
        self.connection = connection
        self.totals = Totals(connection, period_totals)

    def identity(self) -> str:
        return str(self.connection.scalar(select(schema.identity.c.identity)))

    def head(self) -> Receipt:
        """That of the last entry. The chain of an empty ledger ends where it starts, at its identity."""
        last = self.connection.execute(_last.add_columns(_e.hash)).first()
        return Receipt.of(*last) if last else Receipt.of(0, self.identity())

    def last_id(self) -> int:
        return self.connection.scalar(_last) or 0

    def position(self, roster: str) -> Position:
        """All that an append needs to know, in one round trip."""
        id, hash, name, total, budget_id = self.connection.execute(_POSITION, {"roster_key": names.fold(roster)}).one()
        return Position(Receipt.of(id, hash), RosterState(name, stored_number(total)) if name else None, budget_id)

    def holder(self, claim: Claim) -> int | None:
        return self.connection.scalar(_holder_query(tuple(name for name, _ in claim)), dict(claim))

    def guard_faults(self) -> list[str]:
        return guards.faults(self.connection)

    def indexes_are_whole(self) -> bool:
        """Totals are read from the indexes. A SQLite file copied without its journal can have wrong ones."""
        if self.connection.dialect.name != "sqlite":
            return True
        self.connection.exec_driver_sql("PRAGMA cache_size=-32000")
        return self.connection.exec_driver_sql("PRAGMA integrity_check(1)").all() == [("ok",)]

    def _one(self, query: Select[Any, Any, Any, Any], **values: object) -> AnyEntry | None:
        row = self.connection.execute(query, values).first()
        return _entry(*row) if row else None

    def by_id(self, id: int) -> AnyEntry | None:
        return self._one(_BY_ID, id=id)

    def entry(self, id: int) -> AnyEntry:
        """`by_id`, for an id that a user gave."""
        found = self.by_id(id)
        if found is None:
            raise NotFound(f"There is no entry {id}. dp-ledger audit list shows the ids.")
        return found

    def by_key(self, key: str) -> AnyEntry | None:
        return self._one(_BY_KEY, key=key)

    def by_period(self, job: str, requests: Sequence[str], period: str) -> AnyEntry | None:
        """The entry for a period: under this job's name, or for the same request under another."""
        return self._one(_BY_JOB, job=job, period=period) or self._one(_BY_PERIOD, requests=requests, period=period)

    def latest_for(self, request: str) -> int | None:
        found: int | None = self.connection.scalar(select(func.max(_e.id)).where(_e.request == request))
        return found

    def jobs_for(self, requests: Sequence[str]) -> set[str]:
        """The jobs that have made any of these requests."""
        jobs: set[str | None] = set()
        for start in range(0, len(requests), PAGE):
            jobs.update(self.connection.scalars(select(_e.job).where(_e.request.in_(requests[start : start + PAGE]))))
        return {job for job in jobs if job}

    def periods_by_job(self) -> dict[str, dict[str, int]]:
        """For every job, the entry id of each period. A row a job is several times quicker than a row a period."""
        joined = func.aggregate_strings(_e.period + " " + _e.id.cast(_e.period.type), " ")
        history = {}
        for job, text in self.connection.execute(select(_e.job, joined).where(_e.job.is_not(None)).group_by(_e.job)):
            words = text.split(" ")
            history[job] = dict(zip(words[::2], map(int, words[1::2]), strict=True))
        return history

    def imported_rows(self, import_file: str) -> dict[str, int]:
        """The entry id of each row that came from this file."""
        found = self.connection.execute(select(_e.import_row, _e.id).where(_e.import_file == import_file))
        return {row: id for row, id in found}  # noqa: C416

    def ids(
        self, wanted: EntryFilter, *, newest_first: bool, beyond: int | None, limit: int | None
    ) -> Iterator[Sequence[int]]:
        """Pages of the ids that match, in order, starting past the id `beyond`."""
        conditions = _conditions(wanted)
        if wanted.analyst or wanted.kind or wanted.window or wanted.job:
            # No index has these in id order. "+ 0" makes the planner scan an index once, rather than the wide table.
            order = _e.id + 0
            if beyond is not None:
                conditions.append(order < beyond if newest_first else order > beyond)
            query = select(_e.id).where(*conditions).order_by(order.desc() if newest_first else order).limit(limit)
            found = array("q", self.connection.scalars(query))
            for start in range(0, len(found), PAGE):
                yield found[start : start + PAGE].tolist()
            return
        head = self.last_id()
        left = head if limit is None else limit
        while left > 0:
            if newest_first:
                query = select(_e.id).where(_e.id < (beyond or head + 1)).order_by(_e.id.desc())
            else:
                query = select(_e.id).where(_e.id > (beyond or 0), _e.id <= head).order_by(_e.id)
            page = self.connection.scalars(query.where(*conditions).limit(min(left, PAGE))).all()
            if not page:
                return
            yield page
            beyond, left = page[-1], left - len(page)

    def entries(self, ids: Sequence[int]) -> list[AnyEntry]:
        rows = {row.id: row for row in self.connection.execute(_ENTRIES.where(_e.id.in_(ids)))}
        return [_entry(*rows[id]) for id in ids]

    def rows(self, through: int, columns: Sequence[str] = schema.COLUMNS) -> Iterator[Sequence[Sequence[Any]]]:
        """Pages of rows as they are stored, up to an id. `columns` must start with the id."""
        query = select(*_e[tuple(columns)]).where(_e.id <= through).order_by(_e.id)
        rest, last, size = query, 0, PAGE
        while True:
            try:
                page = self.connection.execute(rest.limit(size)).all()
            except exc.DBAPIError as error:
                if not sqlite.is_damage(error.orig):
                    raise
                if size == 1:
                    raise damaged(last + 1) from None
                size = 1  # To find out which row it is.
                continue
            if not page:
                return
            yield page
            last = page[-1][0]
            rest = query.where(_e.id > last)


def _conditions(wanted: EntryFilter) -> list[ColumnElement[bool]]:
    equal = {
        _e.roster_key: wanted.roster and names.fold(wanted.roster),
        _e.analyst_key: wanted.analyst and names.fold(wanted.analyst),
        _e.job: wanted.job,
        _e.kind: wanted.kind,
    }
    conditions = [column == value for column, value in equal.items() if value]
    if wanted.window:
        conditions.append(_e.released_at.between(*wanted.window.stamps))
    return conditions
