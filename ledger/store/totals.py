"""Totals, read from the indexes alone. SQL only counts each epsilon, so that the sums can be exact."""

from collections.abc import Callable, Sequence
from datetime import date
from decimal import Decimal
from typing import NamedTuple, TypeVar

from sqlalchemy import ColumnElement, Connection, Double, bindparam, func, literal, select

from ledger.errors import Damaged, NotFound
from ledger.model.entries import SPENDING_KINDS, Budget, Void
from ledger.model.outcome import BudgetUse
from ledger.store import schema
from ledger.values import exact, names, times
from ledger.values.times import Period, Window

T = TypeVar("T")

_e = schema.entries.c
_voiding = schema.entries.alias("voiding").c
# "+ 0" keeps the planner on the index that covers the query.
_ID = _e.id + 0
_ANY_ID = 2**62
_MOST_TO_CATCH_UP = 2_000
_BETWEEN = (
    select(_e.kind, _e.roster_key, _e.released_at, _e.epsilon, _e.hash)
    .where(_e.id.between(bindparam("first"), bindparam("last")))
    .order_by(_e.id)
)

# By roster key and period: the id and hash of the last entry counted, and the epsilon spent.
PeriodTotals = dict[tuple[str, Period], tuple[int, str, Decimal]]


class SpendCount(NamedTuple):
    """How often one analyst spent one epsilon on one roster."""

    roster_key: str
    analyst_key: str
    epsilon: Decimal
    lifetime: int
    in_window: int
    an_id: int


class Totals:
    def __init__(self, connection: Connection, period_totals: PeriodTotals) -> None:
        self._connection, self._period_totals = connection, period_totals

    def rosters(self) -> dict[str, str]:
        """Every roster's name by its key. It steps from key to key, so its cost is not that of the entries."""
        keys = select(func.min(_e.roster_key).label("roster_key")).cte("keys", recursive=True)
        following = select(func.min(_e.roster_key)).where(_e.roster_key > keys.c.roster_key).scalar_subquery()
        keys = keys.union_all(select(following).where(keys.c.roster_key.is_not(None)))
        name = select(_e.roster).where(_e.roster_key == keys.c.roster_key).limit(1).scalar_subquery()
        found = self._connection.execute(select(keys.c.roster_key, name))
        return {key: roster for key, roster in found if key is not None}

    def known_rosters(self, wanted: Sequence[str]) -> dict[str, str]:
        """The rosters asked for, or all of them. A slip in a name must not pass for a roster with nothing spent."""
        known = self.rosters()
        for name in wanted:
            if names.fold(name) not in known:
                hint = names.suggestion(name, known.values()) or " dp-ledger report lists them."
                raise NotFound(f'The ledger has no roster "{name}".{hint}')
        return {key: known[key] for key in sorted(set(map(names.fold, wanted)) or known)}

    def analyst_of(self, id: int) -> str:
        return str(self._connection.scalar(select(_e.analyst).where(_e.id == id)))

    def budget_id(self, roster_key: str, through: int) -> int | None:
        latest = select(func.max(_ID)).where(_e.roster_key == roster_key, _e.kind == Budget.kind, through >= _ID)
        found: int | None = self._connection.scalar(latest)
        return found

    def spends(self, roster_key: str, window: Window, through: int) -> list[SpendCount]:
        """A roster's releases and records, voided ones included."""
        found = []
        for kind in SPENDING_KINDS:
            found += self._spends(
                window, literal(roster_key), _e.roster_key == roster_key, _e.kind == kind, through >= _ID
            )
        return found

    def voided(self, window: Window, through: int) -> list[SpendCount]:
        return self._spends(window, _e.roster_key, _voided(through))

    def _spends(self, window: Window, roster: ColumnElement[str], *conditions: ColumnElement[bool]) -> list[SpendCount]:
        in_window = func.count().filter(_e.released_at.between(*window.stamps)) if window else func.count()
        # Comparing a key that the conditions fix would take a third of the time.
        by = (*([roster] if roster is _e.roster_key else []), _e.analyst_key, _e.epsilon)
        query = select(roster, _e.analyst_key, _e.epsilon, func.count(), in_window, func.min(_e.id))
        return [
            SpendCount(roster_key, analyst, stored_number(epsilon), *counts)
            for roster_key, analyst, epsilon, *counts in self._connection.execute(
                query.where(*conditions).group_by(*by)
            )
        ]

    def budget_use(self, budget: Budget, lifetime: Decimal, day: date, through: int) -> BudgetUse:
        """A budget beside the total that it is compared with on this day, as of the committed entry `through`."""
        if not budget.per:
            return BudgetUse(budget.budget, None, None, lifetime)
        period = Period.around(day, budget.per)
        return BudgetUse(budget.budget, budget.per, period.label, self._spent_in(budget.roster, period, through))

    def _spent_in(self, roster: str, period: Period, through: int) -> Decimal:
        """A total is remembered and brought up to date, so that a write need not add it up afresh.

        The hash of the last entry counted shows whether the ledger still has the entries that were counted.
        """
        roster_key, days = names.fold(roster), Window(period.first_day, period.last_day)
        known_through, known_hash, spent = self._period_totals.get((roster_key, period), (0, "", Decimal(0)))
        is_recent = known_through and 0 <= through - known_through <= _MOST_TO_CATCH_UP
        span = {"first": known_through if is_recent else through, "last": through}
        rows = self._connection.execute(_BETWEEN, span).all()
        if not rows:
            return Decimal(0)
        later = rows[1:]
        if rows[0].hash != known_hash or any(row.kind == Void.kind for row in later):
            query = select(_e.epsilon, func.count()).where(*_within(roster, days, through)).group_by(_e.epsilon)
            counts = self._connection.execute(query)
            spent = exact.total_of_counts((stored_number(epsilon), count) for epsilon, count in counts)
        else:
            first, last = days.stamps
            ours = (row for row in later if row.roster_key == roster_key and first <= row.released_at <= last)
            spent = exact.total([spent, *(stored_number(row.epsilon or "0") for row in ours)])
        self._period_totals[roster_key, period] = (through, rows[-1].hash, spent)
        return spent

    def first_and_last_day(self, roster: str) -> tuple[date, date] | None:
        dated = select(_e.released_at).where(*_within(roster, Window())).limit(1)
        first, last = (
            self._connection.scalar(dated.order_by(order)) for order in (_e.released_at, _e.released_at.desc())
        )
        return (_stored(_day, first), _stored(_day, last)) if first and last else None

    def approximate(self, roster: str, windows: Sequence[Window]) -> list[float]:
        """The epsilon spent in each window, as floats for a chart."""
        total = select(func.sum(_e.epsilon.cast(Double)))
        return [self._connection.scalar(total.where(*_within(roster, window))) or 0.0 for window in windows]


def _stored(read: Callable[[str], T], text: str) -> T:
    try:
        return read(text)
    except (ValueError, TypeError, ArithmeticError):
        raise Damaged("The ledger holds a damaged number or date. Run dp-ledger audit verify.") from None


def stored_number(text: str) -> Decimal:
    return _stored(lambda text: Decimal(exact.plain(Decimal(text))), text)


def _day(text: str) -> date:
    return times.instant("released_at", text).date()


def _voided(through: int) -> ColumnElement[bool]:
    return _e.id.in_(select(_voiding.voids).where(_voiding.voids > 0, _voiding.id + 0 <= through))


def _within(roster: str, window: Window, through: int = _ANY_ID) -> list[ColumnElement[bool]]:
    return [
        _e.roster_key == names.fold(roster),
        _e.released_at.between(*window.stamps),
        _e.epsilon.is_not(None),
        through >= _ID,
        ~_voided(through),
    ]
