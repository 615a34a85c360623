"""Composition, as a report: exact totals beside budgets. Nothing here stops a release."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import NamedTuple

from ledger.accounting import composition, public_labels
from ledger.accounting.budgets import Budgets, Stretch
from ledger.accounting.composition import Composed
from ledger.accounting.details import PurposeTotal, details
from ledger.model.entries import Declaration, Json, json_value
from ledger.model.guarantee import Cost
from ledger.model.policy import Policy
from ledger.model.queries import EntryFilter
from ledger.model.receipt import Receipt
from ledger.model.rosters import Exposure
from ledger.store.log import Log
from ledger.store.report_details import NO_COUNTS, Counts
from ledger.store.store import Store
from ledger.store.totals import SpendCount, plus
from ledger.values import exact, figures, names
from ledger.values.tabular import Tabular
from ledger.values.times import Window


@dataclass(frozen=True)
class AnalystTotal:
    analyst: str
    releases: int
    epsilon: Decimal

    def to_json(self) -> Json:
        return dict(json_value(self))


class WorstCase(NamedTuple):
    """The most that any one person can have had spent on them, over the ledger's life."""

    epsilon: Decimal
    delta: Decimal
    exact_releases: int

    @property
    def meaning(self) -> str:
        return figures.meaning(*self)

    @property
    def caveats(self) -> str:
        return figures.caveats_for_total(self.delta, self.exact_releases)

    def to_json(self, unprotected: Sequence[str]) -> Json:
        return {
            "worst_case_epsilon": exact.plain(self.epsilon),
            "worst_case_delta": exact.plain(self.delta),
            "meaning": self.meaning + figures.not_protected(unprotected),
            "unprotected_columns": list(unprotected),
        }


@dataclass(frozen=True, kw_only=True)
class RosterTotal:
    roster: str
    key: str
    within: str | None
    disjoint_set: int | None
    other_names: tuple[str, ...]
    # Totals of the roster's own entries in the window.
    releases: int
    epsilon: Decimal
    delta: Decimal
    exact_releases_in_dates: int
    voided_releases: int
    voided_epsilon: Decimal
    voided_delta: Decimal
    voided_exact_releases: int
    costs: Counter[Cost]
    composed: Composed | None
    analysts: tuple[AnalystTotal, ...]
    # Totals of the roster's own entries over the ledger's life.
    lifetime_epsilon: Decimal
    lifetime_delta: Decimal
    exact_releases: int
    # These include the rosters that contain this roster, and the rosters within it.
    budget_spent: Decimal
    budget_use: Stretch | None
    # The stretches that have a release in the window, and the stretch that the window ends in.
    stretches: tuple[Stretch, ...]
    budget_at_end: Stretch | None
    late_periods: tuple[str, ...]
    has_new_exact_figure: bool
    worst_case: WorstCase
    # Columns that one entry gave noise, and another published exact counts by. The worst case does not cover them.
    unprotected_columns: tuple[str, ...]
    # A brief report leaves these empty.
    years: dict[str, Decimal] = field(default_factory=dict)
    public_labels: Sequence[str] = ()

    @property
    def budget(self) -> Decimal | None:
        return self.budget_use.budget if self.budget_use else None

    @property
    def over_budget(self) -> bool:
        return self.budget_use is not None and self.budget_use.over

    @property
    def breaches(self) -> tuple[Stretch, ...]:
        return tuple(stretch for stretch in self.stretches if stretch.over)

    @property
    def is_over_by_earlier_releases(self) -> bool:
        """True if the window ends over a budget under which it has no release, as when a budget was lowered."""
        end = self.budget_at_end
        if not (end and end.over):
            return False
        return not any(
            (breach.budget, breach.period, breach.until) == (end.budget, end.period, None) for breach in self.breaches
        )

    @property
    def worst_case_epsilon(self) -> Decimal:
        return self.worst_case.epsilon

    @property
    def tight_epsilon(self) -> Decimal | None:
        return self.composed.tight.epsilon if self.composed else None

    @property
    def anytime_epsilon(self) -> Decimal | None:
        return self.composed.anytime.epsilon if self.composed else None

    def to_json(self) -> Json:
        plain_fields = (
            "roster releases epsilon delta lifetime_epsilon lifetime_delta exact_releases voided_epsilon within "
            "disjoint_set other_names budget budget_spent over_budget late_periods analysts exact_releases_in_dates "
            "has_new_exact_figure years public_labels voided_releases"
        )
        return {
            **{name: json_value(getattr(self, name)) for name in plain_fields.split()},
            "breaches": [breach.to_json() for breach in self.breaches],
            "budget_per": self.budget_use and self.budget_use.per,
            "budget_period": self.budget_use and self.budget_use.period,
            **self.worst_case.to_json(self.unprotected_columns),
            **(self.composed.to_json() if self.composed else {}),
        }


@dataclass(frozen=True, repr=False)
class Report(Tabular):
    ledger: str
    identity: str
    receipt: Receipt
    window: Window
    delta: Decimal | None
    rosters: tuple[RosterTotal, ...]
    # For a person on any of those rosters.
    worst_case: WorstCase
    policy: Policy
    # Whether the ledger has rosters that the report leaves out.
    is_partial: bool
    # Everyone who has ever released on those rosters.
    analyst_names: tuple[str, ...]
    # A brief report leaves these empty.
    purposes: Sequence[PurposeTotal] = ()
    counts: Counts = NO_COUNTS

    @property
    def total_epsilon(self) -> Decimal:
        """The plain sum over the rosters shown, in the window."""
        return exact.total(roster.epsilon for roster in self.rosters)

    @property
    def releases(self) -> int:
        return sum(roster.releases for roster in self.rosters)

    @property
    def worst_off(self) -> RosterTotal | None:
        """Of the rosters that the worst-off person may be on, the one that has spent most."""
        return max(self.rosters, key=lambda roster: (roster.worst_case.epsilon, roster.lifetime_epsilon), default=None)

    @property
    def total_delta(self) -> Decimal:
        return exact.total(roster.delta for roster in self.rosters)

    @property
    def caveats(self) -> str:
        """What goes with `total_epsilon`."""
        return figures.caveats_for_total(
            self.total_delta, sum(roster.exact_releases_in_dates for roster in self.rosters)
        )

    @property
    def lifetime_epsilon(self) -> Decimal:
        return exact.total(roster.lifetime_epsilon for roster in self.rosters)

    @property
    def worst_case_epsilon(self) -> Decimal:
        return self.worst_case.epsilon

    @property
    def unprotected_columns(self) -> list[str]:
        return sorted({column for roster in self.rosters for column in roster.unprotected_columns}, key=names.fold)

    @property
    def meaning(self) -> str:
        return self.worst_case.meaning + figures.not_protected(self.unprotected_columns)

    @property
    def over_budget(self) -> bool:
        return any(roster.over_budget for roster in self.rosters)

    @property
    def needs_attention(self) -> bool:
        """What `report --check` exits 3 for."""
        return any(roster.over_budget or roster.late_periods or roster.has_new_exact_figure for roster in self.rosters)

    @property
    def declarations(self) -> list[Declaration]:
        """All that stand, since any of them may bear on the worst case."""
        return self.policy.rosters.declarations

    @property
    def analysts(self) -> tuple[AnalystTotal, ...]:
        by_analyst = defaultdict(list)
        for roster in self.rosters:
            for total in roster.analysts:
                by_analyst[names.roster_key(total.analyst)].append(total)
        return _largest_first(
            AnalystTotal(
                totals[0].analyst, sum(part.releases for part in totals), exact.total(part.epsilon for part in totals)
            )
            for totals in by_analyst.values()
        )

    def to_json(self) -> Json:
        declaration_fields = ("id", "roster", "within", "disjoint_from", "merges_into", "reason")
        return {
            "ledger": self.ledger,
            "identity": self.identity,
            "receipt": self.receipt,
            "since": self.window.since and self.window.since.isoformat(),
            "until": self.window.until and self.window.until.isoformat(),
            "releases": self.releases,
            **self.counts._asdict(),
            "purposes": json_value(list(self.purposes)),
            "worst_off_roster": self.worst_off and self.worst_off.roster,
            "total_epsilon": exact.plain(self.total_epsilon),
            "total_delta": exact.plain(self.total_delta),
            "lifetime_epsilon": exact.plain(self.lifetime_epsilon),
            "exact_releases": sum(roster.exact_releases for roster in self.rosters),
            **self.worst_case.to_json(self.unprotected_columns),
            "over_budget": self.over_budget,
            "needs_attention": self.needs_attention,
            **({"delta": exact.plain(self.delta), "tight_condition": composition.CONDITION} if self.delta else {}),
            "rosters": [roster.to_json() for roster in self.rosters],
            "analysts": [analyst.to_json() for analyst in self.analysts],
            "declarations": [
                {name: json_value(getattr(entry, name)) for name in declaration_fields} for entry in self.declarations
            ],
        }

    def as_rows(self) -> list[Json]:
        """A row a roster."""
        columns = (
            "roster within releases epsilon delta lifetime_epsilon worst_case_epsilon budget budget_spent over_budget "
            "exact_releases"
        )
        return [{name: getattr(roster, name) for name in columns.split()} for roster in self.rosters]

    def __repr__(self) -> str:
        totals = (
            f"{roster.roster!r} {exact.plain(roster.epsilon)}{' (over budget)' if roster.over_budget else ''}"
            for roster in self.rosters
        )
        return f"<report: {', '.join(totals) or 'no rosters'}; for the worst-off person, {self.meaning}>"


def report(
    store: Store,
    roster: str | Sequence[str] | None = None,
    *,
    since: object = None,
    until: object = None,
    delta: object = None,
    brief: bool = False,
) -> Report:
    """Build a report from options as users give them. A brief report leaves out what details.py works out."""
    wanted = [names.name("roster", name) for name in ([roster] if isinstance(roster, str) else roster or [])]
    window = EntryFilter.parse({"since": since, "until": until}).window
    checked_delta = None if delta is None else composition.parse_delta(delta)
    with store.read() as log:
        ledger_totals = _LedgerTotals(log, store, window, checked_delta)
        keys = log.roster_names(ledger_totals.policy.rosters, wanted) if wanted else ledger_totals.names
        rosters = tuple(map(ledger_totals.roster, keys))
        parts = zip(
            WorstCase(Decimal(0), Decimal(0), 0), *(roster_total.worst_case for roster_total in rosters), strict=True
        )
        worst, is_partial = WorstCase._make(map(max, parts)), len(rosters) < len(ledger_totals.names)
        totals = Report(
            store.name,
            log.identity(),
            ledger_totals.head,
            window,
            checked_delta,
            rosters,
            worst,
            ledger_totals.policy,
            is_partial,
            tuple(sorted(ledger_totals.analyst_names.values(), key=names.fold)),
        )
        if brief:
            return totals
        total = PurposeTotal(None, totals.releases, totals.total_epsilon)
        report_details = details(log, ledger_totals.policy.rosters, list(keys), window, ledger_totals.head.id, total)
    rosters = tuple(
        replace(
            roster_total,
            years=report_details.years[roster_total.key],
            public_labels=report_details.public_labels[roster_total.key],
        )
        for roster_total in rosters
    )
    return replace(totals, rosters=rosters, purposes=report_details.purposes, counts=report_details.counts)


class _LedgerTotals:
    """The totals of the whole ledger, from which each roster's are taken."""

    def __init__(self, log: Log, store: Store, window: Window, delta: Decimal | None) -> None:
        self.log, self.window, self.delta = log, window, delta
        self.policy, self.head = log.policy(), log.head()
        rosters = self.policy.rosters
        self.names = log.roster_names(rosters)
        self.analyst_names: dict[str, str] = {}
        self.spends, self.voided = defaultdict(list), defaultdict(list)
        for spend in log.totals.spends(window, self.head.id):
            self.spends[rosters.key(spend.roster_key)].append(spend)
        for spend in log.totals.voided(window, self.head.id):
            key = rosters.key(spend.roster_key)
            self.voided[key].append(spend)
            self.spends[key].append(spend._replace(lifetime=-spend.lifetime, in_window=-spend.in_window))
        counted = [(key, spend.cost, spend.lifetime) for key, spends in self.spends.items() for spend in spends]
        times = exact.EXACT.multiply
        self.epsilons = Exposure(rosters, plus({}, ((key, times(cost.epsilon, n)) for key, cost, n in counted if cost)))
        self.budgets = Budgets(log, self.policy, self.head.id, self.epsilons, store.clock().date(), window)
        self.unprotected = public_labels.unprotected(log, rosters, self.names, self.head.id)
        self.deltas, self.exact = self.budgets.extras(None).deltas, self.budgets.extras(None).exact

    def roster(self, key: str) -> RosterTotal:
        rosters, spends, voided = self.policy.rosters, self.spends[key], self.voided[key]
        stretches, at_end = tuple(self.budgets.stretches(key)), self.budgets.at_end(key)
        use = self.budgets.use(key, stretches, at_end)
        voided_epsilon, voided_delta = composition.summed(_costs(voided))
        costs = _costs(spends)
        epsilon, delta = composition.summed(costs)
        return RosterTotal(
            roster=self.names[key],
            key=key,
            within=self.names[rosters.parent[key]] if key in rosters.parent else None,
            disjoint_set=rosters.disjoint_set.get(key),
            other_names=tuple(rosters.spellings[name] for name in rosters.names_of([key])[1:]),
            releases=sum(spend.in_window for spend in spends),
            epsilon=epsilon,
            delta=delta,
            exact_releases_in_dates=sum(spend.in_window for spend in spends if not spend.cost),
            voided_releases=sum(spend.in_window for spend in voided),
            voided_epsilon=voided_epsilon,
            voided_delta=voided_delta,
            voided_exact_releases=sum(spend.in_window for spend in voided if not spend.cost),
            costs=costs,
            composed=Composed.of(costs, self.delta) if self.delta else None,
            analysts=self._analysts(spends),
            lifetime_epsilon=self.epsilons.own_total(key),
            lifetime_delta=self.deltas.own_total(key),
            exact_releases=int(self.exact.own_total(key)),
            budget_spent=use.spent if use else self.epsilons.against_budget(key),
            budget_use=use,
            stretches=stretches,
            budget_at_end=at_end,
            late_periods=tuple(self.budgets.late_periods(key, stretches)),
            has_new_exact_figure=self.budgets.has_new_exact_figure(key, use),
            worst_case=WorstCase(
                self.epsilons.worst_case(key), self.deltas.worst_case(key), int(self.exact.worst_case(key))
            ),
            unprotected_columns=self.unprotected[key],
        )

    def _analysts(self, spends: Sequence[SpendCount]) -> tuple[AnalystTotal, ...]:
        by_analyst = defaultdict(list)
        for spend in spends:
            by_analyst[spend.analyst_key].append(spend)
            if spend.analyst_key not in self.analyst_names:
                self.analyst_names[spend.analyst_key] = self.log.totals.analyst_of(spend.an_id)
        return _largest_first(
            AnalystTotal(self.analyst_names[analyst], count, composition.summed(_costs(analyst_spends)).epsilon)
            for analyst, analyst_spends in by_analyst.items()
            if (count := sum(spend.in_window for spend in analyst_spends))
        )


def _costs(spends: Iterable[SpendCount]) -> Counter[Cost]:
    counts = Counter[Cost]()
    for spend in spends:
        if spend.cost:
            counts[spend.cost] += spend.in_window
    return +counts


def _largest_first(totals: Iterable[AnalystTotal]) -> tuple[AnalystTotal, ...]:
    return tuple(sorted(totals, key=lambda total: (-total.epsilon, total.analyst)))
