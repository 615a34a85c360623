"""Compares rosters with their budgets: today, and each release with the budget in force when it was made."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property
from itertools import zip_longest
from typing import Final

from ledger.accounting.extras import Extras
from ledger.model.entries import Budget, Json, json_value
from ledger.model.outcome import BudgetUse
from ledger.model.policy import Policy
from ledger.model.rosters import Exposure, Rosters
from ledger.store.log import Log
from ledger.store.totals import Moment, Spent, plus
from ledger.values.times import Period, Window

# The only period of a lifetime budget.
ALL_TIME: Final = None


@dataclass(frozen=True)
class Stretch(BudgetUse):
    """The use of one budget in one period, or in all the time that it was in force if it is a lifetime budget.

    `spent` is the epsilon from the start of the period, or of the ledger, to the end of the stretch. A stretch in which
    `spent` exceeds `budget` is called a breach.
    """

    # Every related roster's epsilon in the stretch, from which `spent` was worked out.
    epsilons: Exposure = field(compare=False, repr=False)
    # The month from which a budget for life was exceeded.
    since: str | None = None
    # The day on which another budget took this one's place, if that ended the stretch.
    until: str | None = None
    # The last day counted, if the report's dates ended the stretch, or do not hold all of it.
    as_of: str | None = None
    # The day on which a roster's first budget was set, if releases from before then are held to it.
    set_on: str | None = None

    def to_json(self) -> Json:
        fields = ("budget", "per", "period", "spent", "since", "until", "as_of", "set_on")
        return {name: json_value(getattr(self, name)) for name in fields}


def heaviest(stretches: Sequence[Stretch]) -> Stretch:
    """Return the stretch that most needs attention.

    One that is over budget comes first, then one that has a figure published with no noise. Among equals, the one that
    used the largest share of its budget wins.
    """
    return max(stretches, key=lambda stretch: (stretch.over, bool(stretch.exact_releases), stretch.percent_used))


def tighter_budget(
    roster_use: BudgetUse | None, parents: Iterable[tuple[str, BudgetUse | None]]
) -> tuple[str, BudgetUse] | None:
    """Return the (name, budget use) of the parent with the least epsilon left, if that is less than the roster has.

    Otherwise return None. A roster or parent with no budget has None as its use, and so has no limit.
    """
    tighter = [(name, use) for name, use in parents if use and (roster_use is None or use.left < roster_use.left)]
    return min(tighter, key=lambda parent: parent[1].left, default=None)


def budget_period(day: date, per: str | None) -> Period | None:
    """Return the period around `day` for a budget `per` month, quarter or year, or ALL_TIME for a lifetime budget."""
    return Period.around(day, per) if per else ALL_TIME


def _end_of(period: Period | None) -> Moment:
    return Moment.end_of(period.last_day if period else None)


class Budgets:
    """Works out how rosters used their budgets in a report's dates, `window`, counting entries up to the id `through`.

    `lifetime` has the epsilon totals over all time. In the methods, `key` is a roster's normalised name. A `Moment`
    is a point in the order of releases: a time and an entry id.
    """

    def __init__(self, log: Log, policy: Policy, through: int, lifetime: Exposure, today: date, window: Window) -> None:
        self._log, self._policy, self._through, self._lifetime = log, policy, through, lifetime
        self._today, self._window = today, window
        self._start, self._end = Moment.start_of(window.since), Moment.end_of(window.until)
        self._exposures: dict[tuple[date, date, date], Exposure] = {}
        self._sums: dict[tuple[date, date, date], Spent] = {}
        self._periods: dict[str, list[tuple[Period | None, Moment, Moment]]] = {}
        self._all_extras, self._extras = log.totals.extras(through), dict[Period | None, Extras]()

    def stretches(self, key: str) -> Iterator[Stretch]:
        """Yield the roster's use of each budget in each period that has a release in the report's dates, oldest first.

        A budget applies from when it was set until the next one is. Releases made before the roster had any budget are
        compared with its first budget.
        """
        budgets = self._policy.distinct_budgets(key)
        for budget, next_budget in zip_longest(budgets, budgets[1:]):
            yield from self._stretches_under(key, budget, next_budget, is_first=budget is budgets[0])

    def _stretches_under(
        self, key: str, budget: Budget, next_budget: Budget | None, *, is_first: bool
    ) -> Iterator[Stretch]:
        """Yield the roster's use of one budget in each period that has a release under it, in the report's dates.

        The budget applies until `next_budget` is set. A roster's first budget also covers the releases before it.
        """
        set_at = Moment.of(budget)
        applies_from = self._start if is_first else max(self._start, set_at)
        applies_until = min(self._end, Moment.of(next_budget)) if next_budget else self._end
        for period, period_start, period_end in self._periods_with_releases(budget.per):
            start, end = max(applies_from, period_start), min(applies_until, period_end)
            if start >= end:
                continue
            stretch = self._stretch(key, budget, period, end)
            if not (stretch.spent or stretch.exact_releases):
                continue
            if start > period_start and not self._has_release(key, start, end):
                continue  # All of the period's releases came before `start`.
            has_release_before_budget = start < set_at and (end <= set_at or self._has_release(key, start, set_at))
            if has_release_before_budget:
                stretch = replace(stretch, set_on=budget.recorded_at.date().isoformat())
            if stretch.over and period is ALL_TIME:
                stretch = replace(stretch, since=self._month_exceeded(key, budget, is_first))
            yield stretch

    def at_end(self, key: str) -> Stretch | None:
        """Return the roster's use of its budget at the end of the report's dates, or today. None if it has no budget.

        If the first budget was set only after those dates, that budget is used, and `set_on` says when it was set.
        """
        budgets = self._policy.distinct_budgets(key)
        if not budgets:
            return None
        budget = next((candidate for candidate in reversed(budgets) if Moment.of(candidate) < self._end), budgets[0])
        last_day = min(self._window.until or self._today, self._today)
        period = budget_period(last_day, budget.per)
        stretch = self._stretch(key, budget, period, min(self._end, _end_of(period)))
        was_set_later = Moment.of(budget) > self._end
        return replace(stretch, set_on=budget.recorded_at.date().isoformat()) if was_set_later else stretch

    def use_to_show(self, key: str, stretches: Sequence[Stretch], at_end: Stretch | None) -> Stretch | None:
        """Return the use of the budget that a report shows as the roster's bar, or None if it has no budget.

        `stretches` and `at_end` come from the methods of those names. A report without dates shows `at_end`. With
        dates, a budget per period shows its worst period, and a lifetime budget shows all that was ever spent.
        """
        budget, report_has_dates = self._policy.budget(key), bool(self._window)
        if not (report_has_dates and budget and at_end):
            return at_end
        if budget.per:
            return heaviest([*stretches, at_end])
        lifetime_use = self._stretch(key, budget, period=ALL_TIME, end=_end_of(ALL_TIME))
        return replace(lifetime_use, as_of=self._today.isoformat())

    def sources(self, key: str, use: Stretch) -> list[tuple[str, Decimal]]:
        """Return the (roster key, epsilon) pairs that add up to what the roster spent in `use`, largest first."""
        rosters = self._policy.rosters
        own_totals = {name: use.epsilons.own_total(name) for name in rosters.related(key)}
        counted = Exposure(rosters, own_totals, list(own_totals)).worst_case_rosters(key)
        sources = [(name, epsilon) for name, epsilon in own_totals.items() if epsilon and name in counted]
        return sorted(sources, key=lambda source: source[1], reverse=True)

    def extras(self, period: Period | None) -> Extras:
        """Return the deltas, and the counts of figures published with no noise, for one period or all time."""
        if period not in self._extras:
            self._extras[period] = Extras(self._policy.rosters, self._all_extras, period)
        return self._extras[period]

    def has_new_exact_figure(self, key: str, use: BudgetUse | None) -> bool:
        """Return whether `use` counts a figure with no noise that was recorded after the latest budget was set."""
        budget = self._policy.budget(key)
        if not (use and use.exact_releases and budget):
            return False
        return self.extras(Period.named(use.period or "")).last_exact_id(key) > budget.id

    def late_periods(self, key: str, stretches: Sequence[Stretch]) -> list[str]:
        """Return the labels of past periods that are over budget and were added to recently, as by a backdated record.

        A period must exceed both the budget that it had (as `stretches` shows) and today's budget. "Recently" means by
        an entry recorded in the current period or the previous one.
        """
        budget = self._policy.budget(key)
        if budget is None or not budget.per:
            return []
        current = Period.around(self._today, budget.per)
        previous = Period.around(current.first_day - timedelta(days=1), budget.per)
        breached_labels = {stretch.period for stretch in stretches if stretch.over}

        def spent_in(period: Period, recorded_before: date = date.max) -> Decimal:
            return self._exposure(period.first_day, period.last_day, recorded_before).against_budget(key)

        past = [period for period, _, _ in self._periods_with_releases(budget.per) if period and period < current]
        over = [period for period in past if period.label in breached_labels and spent_in(period) > budget.budget]
        return [
            period.label for period in over if spent_in(period) > spent_in(period, recorded_before=previous.first_day)
        ]

    def _stretch(self, key: str, budget: Budget, period: Period | None, end: Moment) -> Stretch:
        """Return the roster's use of `budget` from the start of `period` to `end`.

        If `end` cuts the period short, the result has the day: in `as_of` if the report's dates end there, and in
        `until` if another budget took over.
        """
        if end == _end_of(period):
            epsilons = self._exposure(period.first_day, period.last_day) if period else self._lifetime
            use = self.extras(period).budget_use(budget, key, spent=epsilons.against_budget(key))
            return Stretch(**vars(use), epsilons=epsilons)
        stretch, last_day = self._stretch_cut_short(key, budget, period, end), end.at.date()
        if end == self._end:
            return replace(stretch, as_of=min(last_day, self._today).isoformat())
        return replace(stretch, until=last_day.isoformat())

    def _stretch_cut_short(self, key: str, budget: Budget, period: Period | None, end: Moment) -> Stretch:
        """Return the roster's use of `budget` from the start of `period` to `end`, a moment inside that period.

        Whole months are already added up, so only the final month, the one that `end` is in, is read from the ledger.
        """
        rosters = self._policy.rosters
        related = rosters.related(key)
        final_month_start = end.at.date().replace(day=1)

        whole_months_epsilons = self._spent(
            first=period.first_day if period else date.min, last=final_month_start - timedelta(days=1)
        )
        whole_months_extras = [extra for extra in self._all_extras if extra.month < final_month_start]
        final_month_epsilons, final_month_extras = self._log.totals.in_month_before(
            rosters.names_of(related), end=end, through=self._through
        )

        epsilons = Exposure(rosters, plus(whole_months_epsilons, final_month_epsilons.items()), related)
        extras = Extras(rosters, whole_months_extras + final_month_extras, period, related)
        return Stretch(**vars(extras.budget_use(budget, key, spent=epsilons.against_budget(key))), epsilons=epsilons)

    def _has_release(self, key: str, start: Moment, end: Moment) -> bool:
        """Return whether a release or record between `start` and `end` counts against the roster's budget."""
        rosters = self._policy.rosters
        return self._log.totals.has_release(rosters.names_of(rosters.related(key)), start, end, self._through)

    def _month_exceeded(self, key: str, budget: Budget, is_first: bool) -> str:
        """Return the month, such as "2027-03", in which the roster went over a lifetime budget that it has exceeded.

        Unless this is the roster's first budget (`is_first`), the month is never before the budget was set.
        """

        def is_over_by(month: date) -> bool:
            return self._exposure(first=date.min, last=month).against_budget(key) > budget.budget

        # The total only grows, so a binary search finds the first month for which `is_over_by` is True.
        months = list(self._months)
        month = months[bisect_left(months, True, key=is_over_by)]
        if not is_first:
            month = max(month, budget.recorded_at.date())
        return Period.around(month, "month").label

    @cached_property
    def _months(self) -> dict[date, list[tuple[str, date, Decimal]]]:
        """The spending in each month of release, oldest first, as (roster key, month of recording, epsilon)."""
        months = defaultdict(list)
        for (month, key, recorded), epsilon in self._log.totals.by_month(self._through).items():
            months[month].append((key, recorded, epsilon))
        return dict(sorted(months.items()))

    def _periods_with_releases(self, per: str | None) -> list[tuple[Period | None, Moment, Moment]]:
        """Return (period, start, end) for each period of length `per`, such as "year", that has a release."""
        if not per:  # The budget is for life.
            return [(ALL_TIME, Moment.start_of(None), _end_of(ALL_TIME))]
        if per not in self._periods:
            months = {*self._months, *(extra.month for extra in self._all_extras)}
            self._periods[per] = [
                (period, Moment.start_of(period.first_day), Moment.end_of(period.last_day))
                for period in sorted({Period.around(month, per) for month in months})
            ]
        return self._periods[per]

    def _spent(self, first: date, last: date, recorded_before: date = date.max) -> Spent:
        """Return the epsilon by roster key that was released in the months that begin from `first` to `last`.

        Only entries from months of recording that begin before `recorded_before` count. The result is cached.
        """
        if (span := (first, last, recorded_before)) not in self._sums:
            rows = (row for month, rows in self._months.items() if first <= month <= last for row in rows)
            self._sums[span] = plus({}, ((key, spent) for key, recorded, spent in rows if recorded < recorded_before))
        return self._sums[span]

    def _exposure(self, first: date, last: date, recorded_before: date = date.max) -> Exposure:
        """Return the most epsilon that one person can have had spent in the months that begin from `first` to `last`.

        The result answers for any roster, and is cached. `recorded_before`, the first day of a month, leaves out the
        releases and the declarations about rosters that were recorded from that day on.
        """
        if (span := (first, last, recorded_before)) not in self._exposures:
            rosters = self._policy.rosters
            earlier = [entry for entry in rosters.declarations if entry.recorded_at.date() < recorded_before]
            if len(earlier) < len(rosters.declarations):
                rosters = Rosters(earlier)
            self._exposures[span] = Exposure(rosters, self._spent(first, last, recorded_before))
        return self._exposures[span]
