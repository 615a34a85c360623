"""Adds up what was spent, mostly from the indexes alone. SQL only counts each epsilon, so that the sums are exact."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import BigInteger, ColumnElement, Connection, bindparam, func, literal, select, tuple_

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
# An entry's id, in a form that keeps the planner on the index that covers the query.
_ID = schema.unindexed_number(_e.id)
# With more new entries than this, a period's cached totals are added up afresh.
_MOST_TO_CATCH_UP = 2_000
_LARGEST_ID = 2**63 - 1
_DAMAGED = "The ledger holds a damaged number or date. Run dp-ledger audit verify."
_BETWEEN = (
    select(_e.kind, _e.roster_key, _e.released_day, _e.epsilon, _e.hash)
    .where(_e.id.between(bindparam("first"), bindparam("last")))
    .order_by(_e.id)
)


class Moment(NamedTuple):
    """A point in the sequence of releases, which are ordered by their release time and then by their id."""

    at: datetime
    id: int

    @classmethod
    def of(cls, entry: AnyEntry) -> "Moment":
        return cls(entry.released_at, entry.id)

    @classmethod
    def start_of(cls, day: date | None) -> "Moment":
        """Return the start of `day` in UTC, or the start of time if `day` is None."""
        return cls(datetime.combine(day or date.min, time.min, UTC), 0)

    @classmethod
    def end_of(cls, day: date | None) -> "Moment":
        """Return the end of `day` in UTC, or the end of time if `day` is None."""
        return cls(datetime.combine(day or date.max, time(23, 59, 59), UTC), _LARGEST_ID)


class SpendCount(NamedTuple):
    """The number of releases or records by one analyst, on one roster, that have the same privacy cost."""

    roster_key: str
    analyst_key: str
    # None for a figure that was released with no noise.
    cost: Cost | None
    # The count for all time, and the count within the dates that were asked for.
    lifetime: int
    in_window: int
    # The id of one of these entries, from which the analyst's name can be read.
    an_id: int


class Extra(NamedTuple):
    """A privacy cost other than epsilon, on one roster in one month: a delta, or figures released with no noise."""

    roster_key: str
    month: date
    delta: Decimal
    # The number of figures with no noise, and the id of the last of them, or 0.
    exact_releases: int
    last_exact: int


class Totals:
    """The queries that add up privacy spending.

    In every method, `through` is the id of the last entry to count, so that all parts of a report describe the same
    state of the ledger. A roster's key is its name in the case-folded form in which it is indexed.
    """

    def __init__(self, connection: Connection, period_totals: PeriodTotals) -> None:
        self._connection, self._period_totals = connection, period_totals
        # The results of `by_month`, by `through`. Both a report's budgets and its years ask for it.
        self._by_month: dict[int, dict[tuple[date, str, date], Decimal]] = {}

    def rosters(self, through: int = _LARGEST_ID) -> dict[str, RosterState]:
        """Return the name and total epsilon of every stored roster, by its key, as its last entry gives them.

        The recursive query skips from each key to the next in the index, so it does not read every entry.
        """
        keys = select(func.min(_e.roster_key).label("roster_key")).cte("keys", recursive=True)
        following = select(func.min(_e.roster_key)).where(_e.roster_key > keys.c.roster_key).scalar_subquery()
        keys = keys.union_all(select(following).where(keys.c.roster_key.is_not(None)))
        other = schema.entries.alias("other").c
        on_roster = select(other.id).where(
            other.roster_key == keys.c.roster_key, other.id <= literal(through, BigInteger)
        )
        last = on_roster.order_by(other.id.desc()).limit(1)
        query = select(_e.roster_key, _e.roster, _e.running_epsilon).where(
            _e.id.in_(select(last.scalar_subquery()).select_from(keys))
        )
        return {key: RosterState(name, stored_number(total)) for key, name, total in self._connection.execute(query)}

    def analyst_of(self, id: int) -> str:
        return str(self._connection.scalar(select(_e.analyst).where(_e.id == id)))

    def spends(self, window: Window, through: int) -> list[SpendCount]:
        """Return the counts of all releases and records, including voided ones, by roster, analyst and cost."""
        return self._spends(window, through >= _ID)

    def voided(self, window: Window, through: int) -> list[SpendCount]:
        """Return the counts of the voided records, by roster, analyst and cost."""
        return self._spends(window, voided(through))

    def _spends(self, window: Window, condition: ColumnElement[bool]) -> list[SpendCount]:
        """Return the counts of the releases and records that meet `condition`, by roster, analyst and cost.

        Each result has a count for all time, and a count for the dates in `window`.
        """
        in_window = func.count().filter(_e.released_day.between(*window.days)) if window else func.count()
        grouping = (_e.roster_key, _e.analyst_key, _e.epsilon, _e.kind, _e.guarantee)
        rows = self._connection.execute(
            select(*grouping, func.count(), in_window, func.min(_e.id)).where(condition).group_by(*grouping)
        )
        return [
            SpendCount(roster_key, analyst_key, _cost(kind, epsilon, guarantee), lifetime, window_count, first_id)
            for roster_key, analyst_key, epsilon, kind, guarantee, lifetime, window_count, first_id in rows
            if kind in SPENDING_KINDS
        ]

    def _sums(self, by: Sequence[Any], through: int, *conditions: Any) -> dict[Any, Decimal]:
        """Return the total epsilon of the unvoided entries that meet `conditions`, grouped by the columns in `by`.

        A key of the result is a tuple of those columns' values, or the bare value if there is one column. SQL counts
        each distinct epsilon, and the sum is made here in exact decimals (`fma(a, b, c)` is a * b + c).
        """
        standing = _e.epsilon.is_not(None), through >= _ID, ~voided(through)
        query = select(*by, _e.epsilon, func.count()).where(*standing, *conditions).group_by(*by, _e.epsilon)
        sums: dict[Any, Decimal] = defaultdict(Decimal)
        for *values, epsilon, count in self._connection.execute(query):
            key = tuple(values) if len(values) > 1 else values[0]
            sums[key] = exact.EXACT.fma(stored_number(epsilon), count, sums[key])
        return dict(sums)

    def extras(self, through: int, keys: Sequence[str] | None = None, *conditions: Any) -> list[Extra]:
        """Return the total deltas, and the counts of figures released with no noise, by roster and month.

        A roster and month may have several items: one for each distinct delta, and one for the figures with no noise.
        Voided entries are left out. With no `keys`, every roster is included.
        """
        grouping = (_e.roster_key, _e.released_month, _e.delta)
        query = select(*grouping, func.count(), func.max(_e.id)).where(
            schema.BEYOND_EPSILON, through >= _ID, ~voided(through), *conditions
        )
        if keys:
            query = query.where(_e.roster_key.in_(keys))
        extras = []
        for key, month_text, delta, count, last_id in self._connection.execute(query.group_by(*grouping)):
            month = _day(f"{month_text}-01")
            if delta:
                total_delta = exact.EXACT.multiply(stored_number(delta), count)
                extras.append(Extra(key, month, delta=total_delta, exact_releases=0, last_exact=0))
            else:
                extras.append(Extra(key, month, delta=Decimal(0), exact_releases=count, last_exact=last_id))
        return extras

    def by_month(self, through: int) -> dict[tuple[date, str, date], Decimal]:
        """Return the epsilon spent, by month of release, roster key and month of recording.

        A month is given as its first day.
        """
        if through not in self._by_month:
            sums = self._sums([_e.released_month, _e.roster_key, _e.recorded_month], through)
            self._by_month[through] = {
                (_day(f"{released}-01"), key, _day(f"{recorded}-01")): total
                for (released, key, recorded), total in sums.items()
            }
        return self._by_month[through]

    def by_day(self, keys: Sequence[str] | None, window: Window, through: int) -> dict[tuple[date, str], Decimal]:
        """Return the epsilon spent in `window`, by day and roster key. If `keys` is None, every roster is included."""
        within = [_e.released_day.between(*window.days)]
        if keys is not None:
            within.append(_e.roster_key.in_(keys))
        sums = self._sums([_e.roster_key, _e.released_day], through, *within)
        return {(_day(day), key): total for (key, day), total in sums.items()}

    def in_month_before(self, keys: Sequence[str], end: Moment, through: int) -> tuple[Spent, list[Extra]]:
        """Return what these rosters spent from the start of the month of `end` until just before `end`.

        The result is the epsilon by roster key, and a list of the other costs: deltas, and figures with no noise.
        """
        within = _between(Moment.start_of(end.at.date().replace(day=1)), end)
        spent = self._sums([_e.roster_key], through, _e.roster_key.in_(keys), *within)
        return spent, self.extras(through, keys, *within)

    def has_release(self, keys: Sequence[str], start: Moment, end: Moment, through: int) -> bool:
        """Return True if these rosters have a release or an unvoided record strictly between `start` and `end`."""
        query = select(_e.id).where(_e.roster_key.in_(keys), _e.kind.in_(SPENDING_KINDS), *_between(start, end))
        return self._connection.scalar(query.where(through >= _ID, ~voided(through)).limit(1)) is not None

    def in_period(self, period: Period, through: int) -> Spent:
        """Return the epsilon spent in a calendar period, by roster key.

        The totals are cached with the id and hash of the last entry counted, so that a write need only add the entries
        since. They are added up afresh if the cache is far behind, if the ledger no longer has that hash at that id, or
        if one of the new entries is a void.
        """
        first_day, last_day = Window(period.first_day, period.last_day).days
        cached_through, cached_hash, spent = self._period_totals.get(period, (0, "", {}))
        is_recent = cached_through > 0 and 0 <= through - cached_through <= _MOST_TO_CATCH_UP
        span = {"first": cached_through if is_recent else through, "last": through}
        rows = self._connection.execute(_BETWEEN, span).all()
        if not rows:
            return {}
        first_row, *new_rows = rows
        if first_row.hash == cached_hash and not any(row.kind == Void.kind for row in new_rows):
            spending_rows = (row for row in new_rows if row.epsilon and first_day <= row.released_day <= last_day)
            spent = plus(spent, ((row.roster_key, stored_number(row.epsilon)) for row in spending_rows))
        else:
            spent = self._in_months(first_day, last_day, through)
        self._period_totals[period] = (through, rows[-1].hash, spent)
        return spent

    def _in_months(self, first_day: str, last_day: str, through: int) -> Spent:
        """Return the epsilon spent by roster key, from the month of `first_day` to that of `last_day`, inclusive."""
        month_length = len("YYYY-MM")
        in_months = _e.released_month.between(first_day[:month_length], last_day[:month_length])
        sums = self._sums([_e.released_month, _e.roster_key], through, in_months)
        return plus({}, ((roster_key, total) for (_, roster_key), total in sums.items()))


def _between(start: Moment, end: Moment) -> list[ColumnElement[bool]]:
    """Return the SQL conditions that an entry comes strictly between two moments, by release time and then id.

    The condition on the day (the first 10 characters of a timestamp) lets the database use an index.
    """
    time_and_id = tuple_(_e.released_at, _e.id)
    start_time, end_time = times.stamp(start.at), times.stamp(end.at)
    return [
        _e.released_day.between(start_time[:10], end_time[:10]),
        time_and_id > (start_time, start.id),
        time_and_id < (end_time, end.id),
    ]


def plus(spent: Spent, more: Iterable[tuple[str, Decimal]]) -> Spent:
    """Return a copy of the totals by roster key, with each (key, epsilon) pair in `more` added exactly."""
    total = dict(spent)
    for key, epsilon in more:
        total[key] = exact.EXACT.add(total.get(key, 0), epsilon)
    return total


def _parse_stored(parse: Callable[[str], T], text: str) -> T:
    """Return `parse(text)` for a value from the database, or raise Damaged if it cannot be parsed."""
    try:
        return parse(text)
    except formats.UNREADABLE:
        raise Damaged(_DAMAGED) from None


@functools.lru_cache(maxsize=4096)
def stored_number(text: str) -> Decimal:
    """Return a number that the database holds as text, or raise Damaged if it cannot be an epsilon or a delta."""
    number = _parse_stored(lambda text: exact.tidy(Decimal(text)), text)
    if not number.is_finite() or number < 0:
        raise Damaged(_DAMAGED)
    return number


@functools.lru_cache(maxsize=8192)
def _day(text: str) -> date:
    """Return a date that the database holds as text, or raise Damaged if it cannot be parsed."""
    return _parse_stored(lambda text: times.instant("released_at", text).date(), text)


@functools.lru_cache(maxsize=4096)
def _cost(kind: str, epsilon: str, guarantee: str | None) -> Cost | None:
    """Return an entry's privacy cost from its stored columns, or None for a figure released with no noise.

    `guarantee` is JSON that describes the mechanism. Without it the cost is a pure epsilon, and the noise is known to
    be Laplace only if the entry is a release. The epsilon is always the stored one.
    """
    if guarantee is None:
        return Cost(stored_number(epsilon), is_laplace=kind == Release.kind)
    import msgspec

    cost = _parse_stored(lambda text: msgspec.json.decode(text, type=Guarantee), guarantee).cost
    return cost._replace(epsilon=stored_number(epsilon)) if cost else None


def voided(through: int) -> ColumnElement[bool]:
    """Return the SQL condition that an entry has been voided by an entry whose id is at most `through`."""
    voided_ids = select(_voiding.voids).where(_voiding.voids > 0, schema.unindexed_number(_voiding.id) <= through)
    return _e.id.in_(voided_ids)
