"""Forecasts each roster's totals after a plan of future releases."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from ledger.accounting.composition import Composed
from ledger.accounting.report import Report, RosterTotal, report
from ledger.model.entries import Json, json_value
from ledger.model.guarantee import Cost
from ledger.model.rosters import Exposure
from ledger.store.log import Log
from ledger.store.store import Store
from ledger.store.totals import Spent, plus
from ledger.values import exact
from ledger.values.times import Period

# How many releases of each cost are to be made on each day.
PlannedCosts = Counter[tuple[date, Cost]]


@dataclass(frozen=True)
class PeriodForecast:
    """The epsilon that will count against a budget in one period. For a lifetime budget, `period` is None."""

    period: str | None
    epsilon: Decimal
    budget: Decimal
    over_budget: bool


@dataclass(frozen=True)
class Forecast:
    """One roster's totals today, and after the planned releases."""

    roster: str
    lifetime_epsilon: Decimal
    scheduled_releases: int
    # This and `worst_case_epsilon` include the planned releases.
    total_epsilon: Decimal
    worst_case_epsilon: Decimal
    lifetime_delta: Decimal
    exact_releases: int
    budget: Decimal | None
    budget_per: str | None
    # The first day on which the budget is exceeded. It is today for a roster that is over its budget already.
    passes_budget_on: str | None
    periods: list[PeriodForecast]
    composed: Composed | None

    def to_json(self) -> Json:
        fields = {name: json_value(value) for name, value in vars(self).items() if name != "composed"}
        return fields | (self.composed.to_json() if self.composed else {"tight_epsilon": None})


def forecast(store: Store, by_name: Mapping[str, PlannedCosts], until: date, delta: Decimal | None) -> list[Forecast]:
    """Return a forecast for each roster in the plan, and for each other roster whose budget the plan counts against.

    `by_name` is the plan: for each roster's name, how many releases of each cost fall on each day. Budget periods are
    listed up to `until`. With a `delta`, the forecasts include the composed bounds.
    """
    current_report, today = report(store, brief=True), store.clock().date()
    rosters, totals = current_report.policy.rosters, {total.key: total for total in current_report.rosters}
    plans: dict[str, PlannedCosts] = defaultdict(PlannedCosts)
    for name, plan in by_name.items():
        plans[rosters.key(name)].update(plan)
    name_by_key = {rosters.key(name): name for name in by_name}
    lifetime = {key: total.lifetime_epsilon for key, total in totals.items()}
    planned = (
        (key, exact.EXACT.multiply(cost.epsilon, n)) for key, plan in plans.items() for (_, cost), n in plan.items()
    )
    after_plan = Exposure(rosters, plus(lifetime, planned))
    affected = {other for key in plans for other in rosters.related(key) if current_report.policy.budget(other)}
    forecasts = []
    with store.read() as log:
        for key in sorted(plans.keys() | affected):
            total, plan = totals.get(key), plans.get(key, PlannedCosts())
            costs = Counter(total.costs if total else {})
            for (_, cost), count in plan.items():
                costs[cost] += count
            periods, passes_on = _against_budget(log, current_report, total, plans, lifetime, today, until)
            forecasts.append(
                Forecast(
                    roster=total.roster if total else name_by_key[key],
                    lifetime_epsilon=lifetime.get(key, Decimal(0)),
                    scheduled_releases=plan.total(),
                    total_epsilon=after_plan.own_total(key),
                    worst_case_epsilon=after_plan.worst_case(key),
                    lifetime_delta=total.lifetime_delta if total else Decimal(0),
                    exact_releases=total.exact_releases if total else 0,
                    budget=total.budget if total else None,
                    budget_per=total.budget_use.per if total and total.budget_use else None,
                    passes_budget_on=passes_on.isoformat() if passes_on else None,
                    periods=periods,
                    composed=Composed.of(costs, delta) if delta else None,
                )
            )
    return forecasts


def _against_budget(
    log: Log,
    current_report: Report,
    total: RosterTotal | None,
    plans: Mapping[str, PlannedCosts],
    lifetime: Spent,
    today: date,
    until: date,
) -> tuple[list[PeriodForecast], date | None]:
    """Return a forecast for each period of a roster's budget up to `until`, and the first day that it is exceeded.

    `total` is the roster's part of the current report. `plans` and `lifetime` have the planned releases and the epsilon
    spent so far, by roster key. The day is None if the budget is never exceeded. A roster with no budget gives ([],
    None).
    """
    if total is None or (use := total.budget_use) is None:
        return [], None
    rosters = current_report.policy.rosters
    related = rosters.related(total.key)
    planned = _planned_by_period(plans, related, use.per)
    current = Period.around(today, use.per) if use.per else None
    so_far = log.totals.in_period(current, current_report.receipt.id) if current else lifetime
    periods: list[Period | None] = [*current.through(until)] if current else [None]
    passes_on = today if use.over else None
    forecasts = []
    for period in periods:
        spent: Spent = {}  # A future period starts from nothing.
        if period == current:
            spent = {name: so_far[name] for name in rosters.names_of(related) if name in so_far}
        for day, spends in sorted(planned[period].items()):
            spent = plus(spent, spends)
            if not passes_on and Exposure(rosters, spent, related).against_budget(total.key) > use.budget:
                passes_on = day
        epsilon = Exposure(rosters, spent, related).against_budget(total.key)
        forecasts.append(PeriodForecast(period.label if period else None, epsilon, use.budget, epsilon > use.budget))
    return forecasts, passes_on


def _planned_by_period(
    plans: Mapping[str, PlannedCosts], keys: list[str], per: str | None
) -> dict[Period | None, dict[date, list[tuple[str, Decimal]]]]:
    """Return the planned (roster key, epsilon) pairs of the rosters in `keys`, by budget period and then by day.

    `per` is a period's length, such as "year". For a lifetime budget it is None, and so is the only period.
    """
    by_period: dict[Period | None, dict[date, list[tuple[str, Decimal]]]] = defaultdict(lambda: defaultdict(list))
    for key in keys:
        for (day, cost), count in plans.get(key, {}).items():
            period = Period.around(day, per) if per else None
            by_period[period][day].append((key, exact.EXACT.multiply(cost.epsilon, count)))
    return by_period
