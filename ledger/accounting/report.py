"""Composition, as a report: exact totals beside budgets. Nothing here stops a release."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from itertools import accumulate

from ledger.accounting import composition
from ledger.model.entries import Budget, Json
from ledger.model.outcome import BudgetUse
from ledger.model.receipt import Receipt
from ledger.model.requests import EntryFilter
from ledger.store.log import Log
from ledger.store.store import Store
from ledger.store.totals import SpendCount
from ledger.values import exact, figures, names
from ledger.values.times import Period, Window

_CHART_STEPS = 150


@dataclass(frozen=True)
class AnalystTotal:
    analyst: str
    releases: int
    epsilon: Decimal

    def to_json(self) -> Json:
        return vars(self) | {"epsilon": exact.plain(self.epsilon)}


@dataclass(frozen=True)
class RosterTotal:
    """`releases`, `epsilon`, `voided_epsilon`, `tight_epsilon` and `analysts` are those of the window."""

    roster: str
    releases: int
    epsilon: Decimal
    lifetime_epsilon: Decimal
    voided_epsilon: Decimal
    budget_use: BudgetUse | None
    tight_epsilon: Decimal | None
    analysts: tuple[AnalystTotal, ...]
    counts: Counter[Decimal]

    @property
    def budget(self) -> Decimal | None:
        return self.budget_use.budget if self.budget_use else None

    @property
    def over_budget(self) -> bool:
        return self.budget_use is not None and self.budget_use.over

    def to_json(self) -> Json:
        use = self.budget_use
        return {
            "roster": self.roster,
            "releases": self.releases,
            "epsilon": exact.plain(self.epsilon),
            "lifetime_epsilon": exact.plain(self.lifetime_epsilon),
            "voided_epsilon": exact.plain(self.voided_epsilon),
            "budget": use and exact.plain(use.budget),
            "budget_per": use and use.per,
            "budget_period": use and use.period,
            "budget_spent": use and exact.plain(use.spent),
            "over_budget": self.over_budget,
            **({} if self.tight_epsilon is None else {"tight_epsilon": exact.plain(self.tight_epsilon)}),
            "analysts": [analyst.to_json() for analyst in self.analysts],
        }


@dataclass(frozen=True, repr=False)
class Report:
    ledger: str
    identity: str
    receipt: Receipt
    window: Window
    delta: Decimal | None
    rosters: tuple[RosterTotal, ...]

    @property
    def total_epsilon(self) -> Decimal:
        """Over the rosters shown, for a person who is on all of them."""
        return exact.total(roster.epsilon for roster in self.rosters)

    @property
    def lifetime_epsilon(self) -> Decimal:
        return exact.total(roster.lifetime_epsilon for roster in self.rosters)

    @property
    def over_budget(self) -> bool:
        return any(roster.over_budget for roster in self.rosters)

    @property
    def analysts(self) -> tuple[AnalystTotal, ...]:
        same = defaultdict(list)
        for roster in self.rosters:
            for total in roster.analysts:
                same[names.fold(total.analyst)].append(total)
        return _largest_first(
            AnalystTotal(each[0].analyst, sum(one.releases for one in each), exact.total(one.epsilon for one in each))
            for each in same.values()
        )

    def to_json(self) -> Json:
        return {
            "ledger": self.ledger,
            "identity": self.identity,
            "receipt": self.receipt,
            "since": self.window.since and self.window.since.isoformat(),
            "until": self.window.until and self.window.until.isoformat(),
            "total_epsilon": exact.plain(self.total_epsilon),
            "lifetime_epsilon": exact.plain(self.lifetime_epsilon),
            "meaning": figures.meaning(self.total_epsilon),
            "over_budget": self.over_budget,
            **({"delta": exact.plain(self.delta), "tight_condition": composition.CONDITION} if self.delta else {}),
            "rosters": [roster.to_json() for roster in self.rosters],
            "analysts": [analyst.to_json() for analyst in self.analysts],
        }

    def __repr__(self) -> str:
        totals = (f"{r.roster!r} {exact.plain(r.epsilon)}{' (over budget)' * r.over_budget}" for r in self.rosters)
        return f"<report: {', '.join(totals) or 'no rosters'}; {figures.meaning(self.total_epsilon)}>"


def report(
    store: Store,
    roster: str | Sequence[str] | None = None,
    *,
    since: object = None,
    until: object = None,
    delta: object = None,
) -> Report:
    """Takes the options as users give them."""
    wanted = [names.name("roster", name) for name in ([roster] if isinstance(roster, str) else roster or [])]
    window = EntryFilter.parse({"since": since, "until": until}).window
    checked_delta = None if delta is None else composition.parse_delta(delta)
    with store.read() as log:
        return _report(log, store.name, wanted, window, checked_delta, store.clock().date())


def _report(log: Log, ledger: str, wanted: Sequence[str], window: Window, delta: Decimal | None, today: date) -> Report:
    receipt = log.head()
    head = receipt.id
    voided = defaultdict(list)
    for spend in log.totals.voided(window, head):
        voided[spend.roster_key].append(spend)
    analyst_names: dict[str, str] = {}
    rosters = []
    for key, name in log.totals.known_rosters(wanted).items():
        taken_back = [spend._replace(lifetime=-spend.lifetime, in_window=-spend.in_window) for spend in voided[key]]
        spends = log.totals.spends(key, window, head) + taken_back
        by_analyst = defaultdict(list)
        for spend in spends:
            by_analyst[spend.analyst_key].append(spend)
            if spend.analyst_key not in analyst_names:
                analyst_names[spend.analyst_key] = log.totals.analyst_of(spend.an_id)
        counts = _counts(spends)
        lifetime = exact.total_of_counts((spend.epsilon, spend.lifetime) for spend in spends)
        rosters.append(
            RosterTotal(
                roster=name,
                releases=counts.total(),
                epsilon=composition.summed(counts),
                lifetime_epsilon=lifetime,
                voided_epsilon=composition.summed(_counts(voided[key])),
                budget_use=_budget_use(log, key, head, lifetime, window, today),
                tight_epsilon=composition.tight_epsilon(counts, delta) if delta else None,
                analysts=_largest_first(
                    AnalystTotal(analyst_names[analyst], own.total(), composition.summed(own))
                    for analyst, each in by_analyst.items()
                    if (own := _counts(each))
                ),
                counts=counts,
            )
        )
    return Report(ledger, log.identity(), receipt, window, delta, tuple(rosters))


def _counts(spends: Iterable[SpendCount]) -> Counter[Decimal]:
    counts = Counter[Decimal]()
    for spend in spends:
        counts[spend.epsilon] += spend.in_window
    return +counts


def _largest_first(totals: Iterable[AnalystTotal]) -> tuple[AnalystTotal, ...]:
    return tuple(sorted(totals, key=lambda total: (-total.epsilon, total.analyst)))


def _budget_use(log: Log, key: str, head: int, lifetime: Decimal, window: Window, today: date) -> BudgetUse | None:
    """A budget per period is held against the current period, or the heaviest one that the window touches."""
    budget = log.by_id(log.totals.budget_id(key, head) or 0)
    if not isinstance(budget, Budget):
        return None
    days = [min(window.until or today, today)]
    if budget.per and window and (active := log.totals.first_and_last_day(budget.roster)):
        first = Period.around(max(window.since or date.min, active[0]), budget.per)
        days += [period.first_day for period in first.through(min(window.until or date.max, active[1]))]
    return max((log.totals.budget_use(budget, lifetime, day, head) for day in days), key=lambda use: use.spent)


def cumulative(log: Log, roster: str, per: str | None) -> list[tuple[date, float]]:
    """A roster's running total at the end of each day, or run of days. With `per`, it restarts each period."""
    active = log.totals.first_and_last_day(roster)
    if active is None:
        return []
    first, last = active
    starts = {
        first + timedelta(days) for days in range(0, (last - first).days + 1, (last - first).days // _CHART_STEPS + 1)
    }
    if per:
        starts |= {period.first_day for period in Period.around(first, per).following.through(last)}
    ordered = sorted(starts)
    ends = [start - timedelta(1) for start in ordered[1:]] + [last]
    amounts = log.totals.approximate(roster, [Window(*days) for days in zip(ordered, ends, strict=True)])

    def add(before: tuple[date, float], step: tuple[date, float]) -> tuple[date, float]:
        restarts = per and Period.around(before[0], per) != Period.around(step[0], per)
        return step if restarts else (step[0], before[1] + step[1])

    return list(accumulate(zip(ends, amounts, strict=True), add))
