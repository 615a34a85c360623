"""Holds rosters against their budgets: today, and at each time in the past."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property
from itertools import groupby, zip_longest

from ledger.accounting.extras import Extras
from ledger.model.entries import Budget, Json, json_value
from ledger.model.outcome import BudgetUse
from ledger.model.policy import Policy
from ledger.model.rosters import Exposure, Rosters
from ledger.store.log import Log
from ledger.store.totals import Spent, plus
from ledger.values.times import Period, Window


@dataclass(frozen=True)
class Breach(BudgetUse):
    """A period in which a roster was over the budget then in force. For a budget for life, it is a stretch.

    A stretch starts in the month `since`. `until` is the day on which another budget took this one's place.
    """

    since: str | None = None
    until: str | None = None

    def to_json(self) -> Json:
        return {
            name: json_value(getattr(self, name)) for name in ("budget", "per", "period", "spent", "since", "until")
        }

    def __str__(self) -> str:
        since = f", from {self.since}" if self.since else ""
        return super().__str__() + since + (f", until the budget was changed on {self.until}" if self.until else "")


class Budgets:
    """As of the entry `through`. `lifetime` is the exposure over all time."""

    def __init__(self, log: Log, policy: Policy, through: int, lifetime: Exposure, today: date) -> None:
        self._log, self._policy, self._through, self._lifetime, self._today = log, policy, through, lifetime, today
        self._exposures: dict[tuple[date, date, date], Exposure] = {}
        self._periods: dict[str, list[Period]] = {}
        self._all_extras, self._extras = log.totals.extras(through), dict[Period | None, Extras]()

    def use(self, key: str, window: Window) -> BudgetUse | None:
        """A budget per period is held against the current period, or the window's that used most of its budget."""
        latest = self._policy.budget(key)
        if latest is None:
            return None
        if not latest.per:
            return self.extras(None).use(latest, key, self._lifetime.against_budget(key))
        periods = [Period.around(min(window.until or self._today, self._today), latest.per)]
        if window:
            since, until = window.since or date.min, window.until or date.max
            periods += [each for each in self._active(latest.per) if each.first_day <= until and since <= each.last_day]

        def of(period: Period) -> BudgetUse:
            then = self._policy.budget_on(key, period.last_day)
            budget = then if then and then.per == latest.per else latest
            return self.extras(period).use(budget, key, self._in(period).against_budget(key))

        return max(map(of, periods), key=lambda use: (use.over, bool(use.exact_releases), use.spent / use.budget))

    def extras(self, period: Period | None) -> Extras:
        if period not in self._extras:
            self._extras[period] = Extras(self._policy.rosters, self._all_extras, period)
        return self._extras[period]

    def has_new_exact_figure(self, key: str, use: BudgetUse | None) -> bool:
        """True if the period compared has a figure with no noise, and no budget has been set since."""
        budget = self._policy.budget(key)
        if not (use and use.exact_releases and budget):
            return False
        return self.extras(Period.named(use.period or "")).last_exact(key) > budget.id

    def breaches(self, key: str) -> list[Breach]:
        """Before a roster's first budget, that one counts. Setting the same budget again changes nothing."""
        same = groupby(self._policy.budgets.get(key, ()), lambda each: (each.budget, each.per))
        budgets = [next(run) for _, run in same]
        found: list[Breach] = []
        for budget, following in zip_longest(budgets, budgets[1:]):
            start = date.min if budget is budgets[0] else budget.recorded_at.date()
            found += (self._over_in_periods if budget.per else self._over_for_life)(key, budget, start, following)
        return found

    def late_periods(self, key: str) -> list[str]:
        """The earlier periods that an entry of this period or the last has put over their own budget and today's."""
        budget = self._policy.budget(key)
        if budget is None or not budget.per:
            return []
        current = Period.around(self._today, budget.per)
        recent = Period.around(current.first_day - timedelta(1), budget.per).first_day
        return [
            period.label
            for period in self._active(budget.per)
            if period < current
            and (spent := self._in(period).against_budget(key)) > budget.budget
            and spent > (self._policy.budget_on(key, period.last_day) or budget).budget
            and spent > self._exposure(period.first_day, period.last_day, recent).against_budget(key)
        ]

    def _over_in_periods(self, key: str, budget: Budget, start: date, following: Budget | None) -> Iterator[Breach]:
        end = following.recorded_at.date() if following else date.max
        for period in self._active(str(budget.per)):
            spent = self._in(period).against_budget(key)
            if spent <= budget.budget or period.last_day < start or end < period.first_day:
                continue
            if following is None or period.last_day < end:
                yield Breach(budget.budget, budget.per, period.label, spent)
            elif (spent := self._before(key, period.first_day, following)) > budget.budget:
                yield Breach(budget.budget, budget.per, period.label, spent, until=end.isoformat())

    def _over_for_life(self, key: str, budget: Budget, start: date, following: Budget | None) -> Iterator[Breach]:
        spent = self._lifetime.against_budget(key)
        if spent > budget.budget and following:
            spent = self._before(key, date.min, following)
        if spent > budget.budget:
            months = list(self._months)
            first = bisect_left(
                months, True, key=lambda each: self._exposure(date.min, each).against_budget(key) > budget.budget
            )
            until = following.recorded_at.date().isoformat() if following else None
            yield Breach(
                budget.budget, None, None, spent, Period.around(max(months[first], start), "month").label, until
            )

    @cached_property
    def _months(self) -> dict[date, list[tuple[str, date, Decimal]]]:
        """By the month of release, in order: each roster key, with a month of recording and the epsilon."""
        months = defaultdict(list)
        for (month, key, recorded), epsilon in self._log.totals.by_month(self._through).items():
            months[month].append((key, recorded, epsilon))
        return dict(sorted(months.items()))

    def _active(self, per: str) -> list[Period]:
        if per not in self._periods:
            self._periods[per] = sorted({Period.around(month, per) for month in self._months})
        return self._periods[per]

    def _spent(self, first: date, last: date, recorded_before: date = date.max) -> Spent:
        rows = (row for month, rows in self._months.items() if first <= month <= last for row in rows)
        return plus({}, ((key, epsilon) for key, recorded, epsilon in rows if recorded < recorded_before))

    def _exposure(self, first: date, last: date, recorded_before: date = date.max) -> Exposure:
        """Over the months that begin from `first` to `last`, by the entries that were recorded before a day."""
        if (span := (first, last, recorded_before)) not in self._exposures:
            rosters = self._policy.rosters
            earlier = [each for each in rosters.declarations if each.recorded_at.date() < recorded_before]
            rosters = rosters if len(earlier) == len(rosters.declarations) else Rosters(earlier)
            self._exposures[span] = Exposure(rosters, self._spent(*span))
        return self._exposures[span]

    def _in(self, period: Period) -> Exposure:
        return self._exposure(period.first_day, period.last_day)

    def _before(self, key: str, first: date, change: Budget) -> Decimal:
        """What counted against the roster's budget from the day `first` to the moment of a change."""
        rosters = self._policy.rosters
        related = rosters.related(key)
        whole_months = self._spent(first, change.recorded_at.date().replace(day=1) - timedelta(1))
        rest = self._log.totals.in_month_before(rosters.names_of(related), change, self._through)
        return Exposure(rosters, plus(whole_months, rest.items()), related).against_budget(key)
