"""Forecasts each roster's totals after a plan of future releases."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from ledger.accounting.budgets import ALL_TIME, budget_period
from ledger.accounting.composition import Composed
from ledger.accounting.report import report
from ledger.model.entries import Json, json_value
from ledger.model.guarantee import Cost
from ledger.model.outcome import BudgetUse
from ledger.model.rosters import Exposure, Rosters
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
    plan = _Plan(rosters, by_name, today, until)
    name_by_key = {rosters.key(name): name for name in by_name}
    lifetime = {key: total.lifetime_epsilon for key, total in totals.items()}
    after_plan = Exposure(rosters, plus(lifetime, ((key, epsilon) for _, key, epsilon in plan.spending(plan.costs))))
    affected = {other for key in plan.costs for other in rosters.related(key) if current_report.policy.budget(other)}
    forecasts = []
    with store.read() as log:
        for key in sorted(plan.costs.keys() | affected):
            total, planned_costs = totals.get(key), plan.costs.get(key, PlannedCosts())
            costs = Counter(total.costs if total else {})
            for (_, cost), count in planned_costs.items():
                costs[cost] += count
            periods, first_day_over = list[PeriodForecast](), None
            if total and total.budget_use:
                this_period = budget_period(today, total.budget_use.per)
                spent_so_far = log.totals.in_period(this_period, current_report.receipt.id) if this_period else lifetime
                periods, first_day_over = plan.forecast_budget(key, total.budget_use, spent_so_far)
            forecasts.append(
                Forecast(
                    roster=total.roster if total else name_by_key[key],
                    lifetime_epsilon=lifetime.get(key, Decimal(0)),
                    scheduled_releases=planned_costs.total(),
                    total_epsilon=after_plan.own_total(key),
                    worst_case_epsilon=after_plan.worst_case(key),
                    lifetime_delta=total.lifetime_delta if total else Decimal(0),
                    exact_releases=total.exact_releases if total else 0,
                    budget=total.budget if total else None,
                    budget_per=total.budget_use.per if total and total.budget_use else None,
                    passes_budget_on=first_day_over.isoformat() if first_day_over else None,
                    periods=periods,
                    composed=Composed.of(costs, delta) if delta else None,
                )
            )
    return forecasts


class _Plan:
    """The releases that are planned from `today` to `until`. `costs` has them by roster key."""

    def __init__(self, rosters: Rosters, by_name: Mapping[str, PlannedCosts], today: date, until: date) -> None:
        self._rosters, self._today, self._until = rosters, today, until
        self.costs: dict[str, PlannedCosts] = defaultdict(PlannedCosts)
        for name, costs in by_name.items():
            self.costs[rosters.key(name)].update(costs)

    def spending(self, keys: Iterable[str]) -> Iterator[tuple[date, str, Decimal]]:
        """Yield (day, roster key, epsilon) for what the rosters with these keys are planned to spend."""
        for key in keys:
            for (day, cost), count in self.costs.get(key, {}).items():
                yield day, key, exact.EXACT.multiply(cost.epsilon, count)

    def forecast_budget(self, key: str, use: BudgetUse, so_far: Spent) -> tuple[list[PeriodForecast], date | None]:
        """Return a forecast for each period of the roster's budget, and the first day over budget, or None if none is.

        `use` is today's use of the budget. `so_far` is the epsilon already spent in today's period, by roster key.
        """
        rosters, related = self._rosters, self._rosters.related(key)
        planned: dict[Period | None, dict[date, list[tuple[str, Decimal]]]] = defaultdict(lambda: defaultdict(list))
        for day, related_key, epsilon in self.spending(related):
            planned[budget_period(day, use.per)][day].append((related_key, epsilon))
        this_period = budget_period(self._today, use.per)
        periods: list[Period | None] = [*this_period.through(self._until)] if this_period else [ALL_TIME]
        forecasts, first_day_over = [], self._today if use.over else None
        for period in periods:
            spent: Spent = {}  # A future period starts from nothing.
            if period == this_period:
                spent = {name: so_far[name] for name in rosters.names_of(related) if name in so_far}
            for day, day_spending in sorted(planned[period].items()):
                spent = plus(spent, day_spending)
                if not first_day_over and Exposure(rosters, spent, related).against_budget(key) > use.budget:
                    first_day_over = day
            epsilon, label = Exposure(rosters, spent, related).against_budget(key), period.label if period else None
            forecasts.append(PeriodForecast(label, epsilon, use.budget, over_budget=epsilon > use.budget))
        return forecasts, first_day_over
