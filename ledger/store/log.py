"""Reading entries. Long reads go page by page, so that they never keep a writer waiting."""

import json
from array import array
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, bindparam, func, select

from ledger.errors import NotFound, Unavailable
from ledger.model.entries import Entry
from ledger.model.requests import EntryFilter
from ledger.store import guards, schema
from ledger.store.totals import PeriodTotals, Totals
from ledger.values import names

PAGE = 1_000

_e = schema.entries.c
_voiding = schema.entries.alias("voiding").c
_VOIDED_BY = select(_voiding.id).where(_voiding.voids == _e.id).scalar_subquery()
_ENTRIES = select(_e.content, _e.hash, _VOIDED_BY, _e.id)
_BY_KEY = _ENTRIES.where(_e.key == bindparam("key"))
_BY_JOB = _ENTRIES.where(_e.job == bindparam("job"), _e.period == bindparam("period"))
_BY_PERIOD = _ENTRIES.where(_e.request.in_(bindparam("requests", expanding=True)), _e.period == bindparam("period"))
_BY_ID = _ENTRIES.where(_e.id == bindparam("id"))


def _entry(content: str, hash: str, voided_by: int | None, id: int) -> Entry:
    try:
        return Entry(dict(json.loads(content)), hash, voided_by)
    except (ValueError, TypeError):
        raise Unavailable(f"Entry {id} is damaged. Run dp-ledger audit verify.") from None


class Log:
    def __init__(self, connection: Connection, period_totals: PeriodTotals) -> None:
        self.connection = connection
        self.totals = Totals(connection, period_totals)

    def identity(self) -> str:
        return str(self.connection.scalar(select(schema.identity.c.identity)))

    def head(self) -> tuple[int, str]:
        """The id and hash of the last entry. The chain of an empty ledger ends where it starts, at its identity."""
        last = self.connection.execute(select(_e.id, _e.hash).order_by(_e.id.desc()).limit(1)).first()
        return (last.id, last.hash) if last else (0, self.identity())

    def guard_faults(self) -> list[str]:
        return guards.faults(self.connection)

    def _one(self, query: Select[Any, Any, Any, Any], **values: object) -> Entry | None:
        row = self.connection.execute(query, values).first()
        return _entry(*row) if row else None

    def by_id(self, id: int) -> Entry | None:
        return self._one(_BY_ID, id=id)

    def entry(self, id: int) -> Entry:
        """`by_id`, for an id that a user gave."""
        found = self.by_id(id)
        if found is None:
            raise NotFound(f"There is no entry {id}. dp-ledger audit list shows the ids.")
        return found

    def by_key(self, key: str) -> Entry | None:
        return self._one(_BY_KEY, key=key)

    def by_period(self, job: str, requests: Sequence[str], period: str) -> Entry | None:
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

    def imported_rows(self, import_file: str) -> set[str]:
        return set(self.connection.scalars(select(_e.import_row).where(_e.import_file == import_file)))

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
        head = self.head()[0]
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

    def entries(self, ids: Sequence[int]) -> list[Entry]:
        rows = {row.id: row for row in self.connection.execute(_ENTRIES.where(_e.id.in_(ids)))}
        return [_entry(*rows[id]) for id in ids]

    def rows(self, through: int, columns: Sequence[str] = schema.COLUMNS) -> Iterator[Sequence[Sequence[Any]]]:
        """Pages of rows as they are stored, up to an id. `columns` must start with the id."""
        query = select(*_e[tuple(columns)]).where(_e.id <= through).order_by(_e.id).limit(PAGE)
        page = self.connection.execute(query).all()
        while page:
            yield page
            page = self.connection.execute(query.where(_e.id > page[-1][0])).all()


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
