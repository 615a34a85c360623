"""Totals, read from the indexes alone. SQL only counts each epsilon, so that the sums can be exact."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import ColumnElement, Connection, bindparam, func, select, tuple_

from ledger.errors import Damaged
from ledger.model import formats
from ledger.model.entries import SPENDING_KINDS, AnyEntry, Release, Void
from ledger.model.guarantee import Cost, Guarantee
from ledger.model.rules import RosterState
from ledger.store import schema
from ledger.values import exact, times
from ledger.values.times import Period, Window

T = TypeVar("T")
# Epsilon by roster key.
Spent = dict[str, Decimal]
# By period: the id and hash of the last entry counted, and what was spent.
PeriodTotals = dict[Period, tuple[int, str, Spent]]

_e = schema.entries.c
_voiding = schema.entries.alias("voiding").c
# "+ 0" keeps the planner on the index that covers the query.
_ID = _e.id + 0
_MOST_TO_CATCH_UP = 2_000
_LARGEST_ID = 2**63 - 1
_BETWEEN = (
    select(_e.kind, _e.roster_key, _e.released_day, _e.epsilon, _e.hash)
    .where(_e.id.between(bindparam("first"), bindparam("last")))
    .order_by(_e.id)
)


class Moment(NamedTuple):
    """A place among the releases, which are in order of their dates and then of their ids."""

    at: datetime
    id: int

    @classmethod
    def of(cls, entry: AnyEntry) -> "Moment":
        return cls(entry.released_at, entry.id)

    @classmethod
    def start_of(cls, day: date | None) -> "Moment":
        """The start of `day`, or the start of time if `day` is None."""
        return cls(datetime.combine(day or date.min, time.min, UTC), 0)

    @classmethod
    def end_of(cls, day: date | None) -> "Moment":
        """The end of `day`, or the end of time if `day` is None."""
        return cls(datetime.combine(day or date.max, time(23, 59, 59), UTC), _LARGEST_ID)


class SpendCount(NamedTuple):
    """How often one analyst had one cost on one roster. A figure with no noise has no cost."""

    roster_key: str
    analyst_key: str
    cost: Cost | None
    lifetime: int
    in_window: int
    an_id: int


class Extra(NamedTuple):
    """What one roster's entries of one month cost besides their epsilon. `last_exact` is an id, or 0."""

    roster_key: str
    month: date
    delta: Decimal
    exact_releases: int
    last_exact: int


class Totals:
    """`through` is the id of the last entry to count, so that all of one report is of one moment."""

    def __init__(self, connection: Connection, period_totals: PeriodTotals) -> None:
        self._connection, self._period_totals = connection, period_totals
        # By `through`. Both a report's budgets and its years ask for it.
        self._by_month: dict[int, dict[tuple[date, str, date], Decimal]] = {}

    def rosters(self) -> dict[str, RosterState]:
        """The state of every stored roster, by key. The query skips from key to key, and does not read each entry."""
        keys = select(func.min(_e.roster_key).label("roster_key")).cte("keys", recursive=True)
        following = select(func.min(_e.roster_key)).where(_e.roster_key > keys.c.roster_key).scalar_subquery()
        keys = keys.union_all(select(following).where(keys.c.roster_key.is_not(None)))
        other = schema.entries.alias("other").c
        last = select(other.id).where(other.roster_key == keys.c.roster_key).order_by(other.id.desc()).limit(1)
        query = select(_e.roster_key, _e.roster, _e.running_epsilon).where(
            _e.id.in_(select(last.scalar_subquery()).select_from(keys))
        )
        return {key: RosterState(name, stored_number(total)) for key, name, total in self._connection.execute(query)}

    def analyst_of(self, id: int) -> str:
        return str(self._connection.scalar(select(_e.analyst).where(_e.id == id)))

    def spends(self, window: Window, through: int) -> list[SpendCount]:
        """All releases and records, voided ones included."""
        return self._spends(window, through >= _ID)

    def voided(self, window: Window, through: int) -> list[SpendCount]:
        return self._spends(window, voided(through))

    def _spends(self, window: Window, condition: ColumnElement[bool]) -> list[SpendCount]:
        in_window = func.count().filter(_e.released_day.between(*window.days)) if window else func.count()
        grouping = (_e.roster_key, _e.analyst_key, _e.epsilon, _e.kind, _e.guarantee)
        rows = self._connection.execute(
            select(*grouping, func.count(), in_window, func.min(_e.id)).where(condition).group_by(*grouping)
        )
        return [
            SpendCount(roster, analyst, _cost(kind, epsilon, guarantee), *counts)
            for roster, analyst, epsilon, kind, guarantee, *counts in rows
            if kind in SPENDING_KINDS
        ]

    def _sums(self, by: Sequence[Any], through: int, *conditions: Any) -> dict[Any, Decimal]:
        """The epsilon that stands, by the values of some columns."""
        standing = _e.epsilon.is_not(None), through >= _ID, ~voided(through)
        query = select(*by, _e.epsilon, func.count()).where(*standing, *conditions).group_by(*by, _e.epsilon)
        sums: dict[Any, Decimal] = defaultdict(Decimal)
        for *values, epsilon, count in self._connection.execute(query):
            key = tuple(values) if len(values) > 1 else values[0]
            sums[key] = exact.EXACT.fma(stored_number(epsilon), count, sums[key])
        return dict(sums)

    def extras(self, through: int, keys: Sequence[str] | None = None, *conditions: Any) -> list[Extra]:
        """The deltas and the figures with no noise, by roster and month. With no `keys`, every roster is included."""
        grouping = (_e.roster_key, _e.released_month, _e.delta)
        query = select(*grouping, func.count(), func.max(_e.id)).where(
            schema.BEYOND_EPSILON, through >= _ID, ~voided(through), *conditions
        )
        rows = self._connection.execute(query.where(*([_e.roster_key.in_(keys)] if keys else [])).group_by(*grouping))
        return [
            Extra(key, _day(f"{month}-01"), exact.EXACT.multiply(stored_number(delta), count), 0, 0)
            if delta
            else Extra(key, _day(f"{month}-01"), Decimal(0), count, last_id)
            for key, month, delta, count, last_id in rows
        ]

    def by_month(self, through: int) -> dict[tuple[date, str, date], Decimal]:
        """By the month of release, the roster key and the month of recording. A month is given by its first day."""
        if through not in self._by_month:
            sums = self._sums([_e.released_month, _e.roster_key, _e.recorded_month], through)
            self._by_month[through] = {
                (_day(f"{released}-01"), key, _day(f"{recorded}-01")): total
                for (released, key, recorded), total in sums.items()
            }
        return self._by_month[through]

    def by_day(self, keys: Sequence[str] | None, window: Window, through: int) -> dict[tuple[date, str], Decimal]:
        """The epsilon spent, by day and roster key. With no `keys`, every roster is included."""
        within = [_e.released_day.between(*window.days), *([] if keys is None else [_e.roster_key.in_(keys)])]
        sums = self._sums([_e.roster_key, _e.released_day], through, *within)
        return {(_day(day), key): total for (key, day), total in sums.items()}

    def in_month_before(self, keys: Sequence[str], end: Moment, through: int) -> tuple[Spent, list[Extra]]:
        """What was released from the start of a month up to a moment in it."""
        within = _between(Moment.start_of(end.at.date().replace(day=1)), end)
        spent = self._sums([_e.roster_key], through, _e.roster_key.in_(keys), *within)
        return spent, self.extras(through, keys, *within)

    def has_release(self, keys: Sequence[str], start: Moment, end: Moment, through: int) -> bool:
        """A record counts too, unless it is voided."""
        query = select(_e.id).where(_e.roster_key.in_(keys), _e.kind.in_(SPENDING_KINDS), *_between(start, end))
        return self._connection.scalar(query.where(through >= _ID, ~voided(through)).limit(1)) is not None

    def in_period(self, period: Period, through: int) -> Spent:
        """The totals are remembered and brought up to date, so that a write need not add them up afresh.

        The hash of the last entry counted shows whether the ledger still has the entries that were counted.
        """
        first_day, last_day = Window(period.first_day, period.last_day).days
        cached_through, cached_hash, spent = self._period_totals.get(period, (0, "", {}))
        is_recent = cached_through and 0 <= through - cached_through <= _MOST_TO_CATCH_UP
        span = {"first": cached_through if is_recent else through, "last": through}
        rows = self._connection.execute(_BETWEEN, span).all()
        if not rows:
            return {}
        if rows[0].hash != cached_hash or any(row.kind == Void.kind for row in rows[1:]):
            sums = self._sums(
                [_e.released_month, _e.roster_key], through, _e.released_month.between(first_day[:7], last_day[:7])
            )
            spent = plus({}, ((key, total) for (_, key), total in sums.items()))
        else:
            new_rows = (row for row in rows[1:] if row.epsilon and first_day <= row.released_day <= last_day)
            spent = plus(spent, ((row.roster_key, stored_number(row.epsilon)) for row in new_rows))
        self._period_totals[period] = (through, rows[-1].hash, spent)
        return spent


def _between(start: Moment, end: Moment) -> list[ColumnElement[bool]]:
    time_and_id = tuple_(_e.released_at, _e.id)
    first, last = ((times.stamp(moment.at), moment.id) for moment in (start, end))
    return [_e.released_day.between(first[0][:10], last[0][:10]), time_and_id > first, time_and_id < last]


def plus(spent: Spent, more: Iterable[tuple[str, Decimal]]) -> Spent:
    total = dict(spent)
    for key, epsilon in more:
        total[key] = exact.EXACT.add(total.get(key, 0), epsilon)
    return total


def _parse_stored(parse: Callable[[str], T], text: str) -> T:
    try:
        return parse(text)
    except formats.UNREADABLE:
        raise Damaged("The ledger holds a damaged number or date. Run dp-ledger audit verify.") from None


@functools.lru_cache(maxsize=4096)
def stored_number(text: str) -> Decimal:
    return _parse_stored(lambda text: exact.tidy(Decimal(text)), text)


@functools.lru_cache(maxsize=8192)
def _day(text: str) -> date:
    return _parse_stored(lambda text: times.instant("released_at", text).date(), text)


@functools.lru_cache(maxsize=4096)
def _cost(kind: str, epsilon: str, guarantee: str | None) -> Cost | None:
    if guarantee is None:
        return Cost(stored_number(epsilon), is_laplace=kind == Release.kind)
    import msgspec

    cost = _parse_stored(lambda text: msgspec.json.decode(text, type=Guarantee), guarantee).cost
    return cost and cost._replace(epsilon=stored_number(epsilon))


def voided(through: int) -> ColumnElement[bool]:
    return _e.id.in_(select(_voiding.voids).where(_voiding.voids > 0, _voiding.id + 0 <= through))
