"""Builds the report of privacy spent: exact totals beside budgets. Nothing here stops a release."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from ledger.accounting import composition, public_labels
from ledger.accounting.budgets import ALL_TIME, Budgets, Stretch, tighter_budget
from ledger.accounting.composition import Composed
from ledger.accounting.details import PurposeTotal, details
from ledger.model.entries import Declaration, Json, json_value
from ledger.model.guarantee import Cost
from ledger.model.outcome import BudgetUse
from ledger.model.policy import Policy
from ledger.model.queries import EntryFilter
from ledger.model.receipt import Receipt
from ledger.model.rosters import Exposure, Rosters, WorstCaseParts
from ledger.store.log import Log
from ledger.store.report_details import NO_COUNTS, Counts, DetailQueries
from ledger.store.store import Store
from ledger.store.totals import SpendCount, Spent, plus
from ledger.values import exact, figures, names
from ledger.values.tabular import Tabular
from ledger.values.times import Window


@dataclass(frozen=True)
class AnalystTotal:
    """What one analyst released in a report's dates.

    Attributes:
        analyst: The analyst's name.
        releases: The number of their releases and records, without voided ones.
        epsilon: The sum of those entries' epsilons.
        recorded_by: The logins or tokens that recorded those entries. Only a roster's own `analysts` have them.
    """

    analyst: str
    releases: int
    epsilon: Decimal
    recorded_by: tuple[str, ...] = field(default=(), compare=False)

    def to_json(self) -> Json:
        """Return the analyst, the releases and the epsilon as a dict that is ready for JSON."""
        return {name: json_value(getattr(self, name)) for name in ("analyst", "releases", "epsilon")}


class WorstCase(NamedTuple):
    """The most privacy that any one person can have lost, over the ledger's life.

    Each attribute is a separate maximum, so they need not describe the same person.

    Attributes:
        epsilon: The largest total epsilon.
        delta: The largest total delta.
        exact_releases: The largest number of figures published with no noise, which no epsilon covers.
    """

    epsilon: Decimal
    delta: Decimal
    exact_releases: int

    @property
    def meaning(self) -> str:
        """An explanation in plain words of how much these totals let someone learn about one person."""
        return figures.meaning(*self)

    @property
    def caveats(self) -> str:
        """The text to print after `epsilon`, such as ", plus 1 figure with no noise". It is usually empty."""
        return figures.caveats_for_total(self.delta, self.exact_releases)

    def to_json(self, unprotected: Sequence[str]) -> Json:
        """Return the worst case's JSON fields. `unprotected` names the columns that it does not hold for."""
        return {
            "worst_case_epsilon": exact.plain(self.epsilon),
            "worst_case_delta": exact.plain(self.delta),
            "meaning": self.meaning + figures.not_protected(unprotected),
            "unprotected_columns": list(unprotected),
        }


@dataclass(frozen=True, kw_only=True)
class RosterTotal:
    """One roster's part of a `Report`. A roster is a named set of people whose privacy is spent.

    Totals leave out voided entries, and count records (releases made with other tools) as releases.

    Attributes:
        roster: The roster's name.
        key: The name in the normalised form by which rosters are matched.
        within: The name of the roster that this one is declared to be within, or None.
        disjoint_set: The id of the entry that declared it disjoint from other rosters, or None.
        other_names: The names that were merged into this roster.

    Attributes for the roster's own entries in the report's dates:
        releases: The number of the roster's own releases in the report's dates.
        epsilon: The sum of those releases' epsilons.
        delta: The sum of their deltas.
        exact_releases_in_dates: How many of them were published with no noise.
        voided_releases, voided_epsilon, voided_delta, voided_exact_releases: Those four totals for voided entries.
        costs: How many releases had each privacy cost.
        composed: The `tight` and `anytime` bounds, or None unless the report was given a `delta`.
        analysts: The total for each analyst, largest epsilon first.
        years: The epsilon released in each year, keyed by text such as "2027".

    Attributes for the ledger's whole life:
        lifetime_epsilon, lifetime_delta: The sums over the roster's own entries.
        exact_releases: How many of its own entries were published with no noise.
        worst_case: The most that one member can have lost, on all the rosters that they may be on.
        worst_case_parts: How much of that epsilon is its `own`, and how much comes from `parents` (the rosters that it
            is within), `children` (those within it) and `overlapping` rosters.
        public_labels: The columns by which exact counts were published.
        unprotected_columns: The columns that one entry gave noise and another published exact counts by. The worst case
            does not cover them.

    Attributes for the budget, which also count the rosters that contain this one and those within it:
        budget_spent: The epsilon that is compared with the budget, which also counts the rosters that contain this one
            and those within it. With no budget, it covers all time.
        budget_use: The budget, its period and what was spent of it, or None if there is no budget. In a report with
            dates, a budget per period shows its worst period.
        budget_sources: The epsilon that each roster, by name, adds to `budget_use`, largest first.
        tighter_budget: Of the rosters that this one is within, the name and `budget_use` of the one that has least
            left. None unless that is less than this roster has left.
        stretches: The use of each budget in each period that has a release in the report's dates.
        budget_at_end: The use of the budget at the end of the report's dates, or today. None if there is no budget.
        late_periods: The past periods that are over budget, and that an entry recorded in this period or the last has
            added to.
        has_new_exact_figure: Whether `budget_use` counts a figure with no noise that was recorded after the latest
            budget was set.
    """

    roster: str
    key: str
    within: str | None
    disjoint_set: int | None
    other_names: tuple[str, ...]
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
    lifetime_epsilon: Decimal
    lifetime_delta: Decimal
    exact_releases: int
    budget_spent: Decimal
    budget_use: Stretch | None
    budget_sources: dict[str, Decimal]
    tighter_budget: tuple[str, BudgetUse] | None
    stretches: tuple[Stretch, ...]
    budget_at_end: Stretch | None
    late_periods: tuple[str, ...]
    has_new_exact_figure: bool
    worst_case: WorstCase
    worst_case_parts: WorstCaseParts
    unprotected_columns: tuple[str, ...]
    # A brief report leaves these empty.
    years: dict[str, Decimal] = field(default_factory=dict)
    public_labels: Sequence[str] = ()

    @property
    def budget(self) -> Decimal | None:
        """The epsilon that the roster's budget allows, or None if it has no budget."""
        return self.budget_use.budget if self.budget_use else None

    @property
    def budget_left(self) -> Decimal | None:
        """The epsilon that is left of the budget, which is never below 0, or None if the roster has no budget."""
        return self.budget_use.left if self.budget_use else None

    @property
    def budget_share_used(self) -> float | None:
        """`budget_spent` divided by `budget`, such as 0.975, or None if the roster has no budget."""
        return self.budget_use.share_used if self.budget_use else None

    @property
    def needs_attention(self) -> bool:
        """Whether the roster has `over_budget`, `late_periods` or `has_new_exact_figure`."""
        return bool(self.over_budget or self.late_periods or self.has_new_exact_figure)

    @property
    def over_budget(self) -> bool:
        """Whether `budget_spent` exceeds `budget`. It is False for a roster with no budget."""
        return self.budget_use is not None and self.budget_use.over

    @property
    def breaches(self) -> tuple[Stretch, ...]:
        """The items of `stretches` in which more was spent than the budget allowed."""
        return tuple(stretch for stretch in self.stretches if stretch.over)

    @property
    def is_over_by_earlier_releases(self) -> bool:
        """Whether the roster is over budget at the report's end only because of releases made before that budget.

        That happens when a budget is lowered. A later release would have made a breach that lasts to the end.
        """
        end = self.budget_at_end
        if not (end and end.over):
            return False
        return not any(
            breach.budget == end.budget and breach.period == end.period and breach.until is None
            for breach in self.breaches
        )

    @property
    def worst_case_epsilon(self) -> Decimal:
        """The most epsilon that one member can ever have had spent, on all the rosters that they may be on."""
        return self.worst_case.epsilon

    @property
    def tight_epsilon(self) -> Decimal | None:
        """A bound on the combined epsilon of the roster's own releases, if their epsilons were fixed in advance.

        It covers the report's dates, and is None unless the report was given a `delta`.
        """
        return self.composed.tight.epsilon if self.composed else None

    @property
    def anytime_epsilon(self) -> Decimal | None:
        """A bound on the combined epsilon of the roster's own releases, however they were chosen.

        It covers the report's dates, and is None unless the report was given a `delta`.
        """
        return self.composed.anytime.epsilon if self.composed else None

    def to_json(self) -> Json:
        """Return the roster's item in the "rosters" list of `dp-ledger report --json`, as a dict."""
        plain_fields = (
            "roster releases epsilon delta lifetime_epsilon lifetime_delta exact_releases voided_epsilon within "
            "disjoint_set other_names budget budget_spent over_budget late_periods exact_releases_in_dates "
            "has_new_exact_figure years public_labels voided_releases budget_share_used budget_left"
        )
        return {
            **{name: json_value(getattr(self, name)) for name in plain_fields.split()},
            "analysts": [analyst.to_json() for analyst in self.analysts],
            "breaches": [breach.to_json() for breach in self.breaches],
            "budget_per": self.budget_use.per if self.budget_use else None,
            "budget_period": self.budget_use.period if self.budget_use else None,
            **self.worst_case.to_json(self.unprotected_columns),
            **(self.composed.to_json() if self.composed else {}),
        }


@dataclass(frozen=True, repr=False)
class Report(Tabular):
    """The privacy that a ledger has spent, by roster and by analyst, beside the budgets.

    `Ledger.report()` returns one. A roster is a named set of people. Epsilons and deltas are exact `Decimal` values.
    Totals leave out voided entries, and count records (releases made with other tools) as releases. `since` and `until`
    limit totals such as `total_epsilon`, but the lifetime and worst-case figures always cover all time.

    Example:
        report = ledger.report(since="2027-01-01")
        print(report.total_epsilon, report.worst_case_epsilon)
        print([roster.roster for roster in report.rosters if roster.over_budget])

    Attributes:
        ledger: The ledger's name, as messages show it.
        identity: The identifier that tells this ledger from any other.
        receipt: The "ID:HASH" of the last entry when the report was made. No later entry is counted.
        window: The report's dates, `window.since` and `window.until`: days in UTC, both included. An open end is None.
        delta: The `delta` that was asked for, for each roster's `tight_epsilon` and `anytime_epsilon`, or None. For the
            delta that was spent, see `total_delta`.
        rosters: A `RosterTotal` for each roster in the report, in order of name.
        worst_case: The most `epsilon`, `delta` and `exact_releases` (figures with no noise) that a person on any of
            those rosters can have had.
        policy: The ledger's budgets, and its declarations of how rosters are related.
        is_partial: Whether the ledger has rosters that the report leaves out.
        analyst_names: Everyone who has ever released on the report's rosters.
        purposes: The `purpose`, `releases` and `epsilon` of each purpose in the report's dates, largest epsilon first.
            Releases that state none have the purpose None.
        counts: How many entries in the report's dates are `records`, `releases_without_ids` (made without a
            `person_column`), `corrected` and `withdrawn`.
        with_parents: The report on these rosters together with the rosters that they are within, or None if that would
            add no roster. A statement counts those releases too, since they cover all of these people.
    """

    ledger: str
    identity: str
    receipt: Receipt
    window: Window
    delta: Decimal | None
    rosters: tuple[RosterTotal, ...]
    worst_case: WorstCase
    policy: Policy
    is_partial: bool
    analyst_names: tuple[str, ...]
    # A brief report leaves these empty.
    purposes: Sequence[PurposeTotal] = ()
    counts: Counts = NO_COUNTS
    with_parents: "Report | None" = None

    @property
    def total_epsilon(self) -> Decimal:
        """The sum of the epsilons released on the report's rosters, in its dates.

        It adds up rosters even if they share no people. For what one person can have lost, see `worst_case_epsilon`.
        """
        return exact.total(roster.epsilon for roster in self.rosters)

    @property
    def releases(self) -> int:
        """The number of releases and records on the report's rosters, in its dates."""
        return sum(roster.releases for roster in self.rosters)

    @property
    def worst_off(self) -> RosterTotal | None:
        """Of the rosters that the worst-off person may be on, the one that has spent most. None if there are none."""
        return max(self.rosters, key=lambda roster: (roster.worst_case.epsilon, roster.lifetime_epsilon), default=None)

    @property
    def total_delta(self) -> Decimal:
        """The sum of the deltas released on the report's rosters, in its dates."""
        return exact.total(roster.delta for roster in self.rosters)

    @property
    def caveats(self) -> str:
        """The text to print after `total_epsilon`, such as ", plus 1 figure with no noise".

        It is empty unless the report's dates have a delta or a figure published with no noise.
        """
        return figures.caveats_for_total(
            self.total_delta, sum(roster.exact_releases_in_dates for roster in self.rosters)
        )

    @property
    def lifetime_epsilon(self) -> Decimal:
        """The sum of the epsilons ever released on the report's rosters, whatever the report's dates."""
        return exact.total(roster.lifetime_epsilon for roster in self.rosters)

    @property
    def worst_case_epsilon(self) -> Decimal:
        """The most epsilon that one person on the report's rosters can have had spent, over the ledger's life.

        It counts every roster that they may be on, even one that the report leaves out. Rosters are taken to share
        people unless they are declared disjoint.
        """
        return self.worst_case.epsilon

    @property
    def unprotected_columns(self) -> list[str]:
        """The columns that the worst case does not cover, because exact counts by them were also published."""
        return sorted({column for roster in self.rosters for column in roster.unprotected_columns}, key=names.fold)

    @property
    def meaning(self) -> str:
        """An explanation in plain words of how much someone could learn about the worst-off person."""
        return self.worst_case.meaning + figures.not_protected(self.unprotected_columns)

    @property
    def over_budget(self) -> bool:
        """Whether any roster in the report is over its budget. A budget never stops a release."""
        return any(roster.over_budget for roster in self.rosters)

    @property
    def needs_attention(self) -> bool:
        """Whether `dp-ledger report --check` would exit with status 3.

        It is True if any roster has `over_budget`, `late_periods` or `has_new_exact_figure`. See `RosterTotal`.
        """
        return any(roster.needs_attention for roster in self.rosters)

    def rosters_that_used(self, percent: Decimal | float) -> list[RosterTotal]:
        """Return the rosters that have used at least this percentage of their budgets, including any that are over."""
        least = Fraction(exact.number("percent", percent))
        return [roster for roster in self.rosters if roster.budget_use and roster.budget_use.percent_used >= least]

    @property
    def declarations(self) -> list[Declaration]:
        """The entries that nest, merge or separate rosters, without voided ones.

        They are listed for the whole ledger, since any of them may affect the worst case.
        """
        return self.policy.rosters.declarations

    @property
    def analysts(self) -> tuple[AnalystTotal, ...]:
        """Each analyst's `releases` and `epsilon` on the report's rosters in its dates, largest epsilon first."""
        by_analyst = defaultdict(list)
        for roster in self.rosters:
            for total in roster.analysts:
                by_analyst[names.roster_key(total.analyst)].append(total)
        return _largest_first(
            AnalystTotal(
                analyst=totals[0].analyst,
                releases=sum(part.releases for part in totals),
                epsilon=exact.total(part.epsilon for part in totals),
            )
            for totals in by_analyst.values()
        )

    def to_json(self) -> Json:
        """Return what `dp-ledger report --json` prints, as a dict. Epsilons and deltas are text, to keep them exact."""
        declaration_fields = ("id", "roster", "within", "disjoint_from", "merges_into", "reason")
        return {
            "ledger": self.ledger,
            "identity": self.identity,
            "receipt": self.receipt,
            "since": self.window.since.isoformat() if self.window.since else None,
            "until": self.window.until.isoformat() if self.window.until else None,
            "releases": self.releases,
            **self.counts._asdict(),
            "purposes": json_value(list(self.purposes)),
            "worst_off_roster": self.worst_off.roster if self.worst_off else None,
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
        """Return a dict of the main totals for each roster. These are the rows of `to_frame()`."""
        columns = (
            "roster within releases epsilon delta lifetime_epsilon worst_case_epsilon budget budget_spent over_budget "
            "exact_releases budget_share_used budget_left"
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
    """Return the report on the named rosters, or on all of them, from options as users give them.

    A `brief` report is quicker: it leaves out the purposes, the counts and `with_parents`, and each roster's years,
    public labels and writers.
    """
    wanted = [names.name("roster", name) for name in ([roster] if isinstance(roster, str) else roster or [])]
    window = EntryFilter.parse({"since": since, "until": until}).window
    checked_delta = None if delta is None else composition.parse_delta(delta)
    with store.read() as log:
        ledger_totals = _LedgerTotals(log, store, window, checked_delta)
        keys = log.roster_names(ledger_totals.policy.rosters, wanted) if wanted else ledger_totals.roster_names
        brief_report = ledger_totals.brief_report(keys)
        if brief:
            return brief_report
        parents = {parent for key in keys for parent in ledger_totals.policy.rosters.ancestors(key)} - set(keys)
        with_parents = _with_details(log, ledger_totals.brief_report(sorted({*keys, *parents}))) if parents else None
        return replace(with_writers(log, _with_details(log, brief_report)), with_parents=with_parents)


def _worst_case_of(rosters: Sequence[RosterTotal]) -> WorstCase:
    """Return the largest epsilon, delta and number of exact figures among the rosters' worst cases, or else zeros."""
    cases = [WorstCase(Decimal(0), Decimal(0), 0), *(roster.worst_case for roster in rosters)]
    return WorstCase(
        epsilon=max(case.epsilon for case in cases),
        delta=max(case.delta for case in cases),
        exact_releases=max(case.exact_releases for case in cases),
    )


def _with_details(log: Log, brief: Report) -> Report:
    """Return a brief report with its purposes and counts, and each roster's years and public labels, filled in."""
    keys = [roster.key for roster in brief.rosters]
    total = PurposeTotal(purpose=None, releases=brief.releases, epsilon=brief.total_epsilon)
    queried = details(log, brief.policy.rosters, keys, brief.window, brief.receipt.id, total)
    rosters = tuple(
        replace(roster, years=queried.years[roster.key], public_labels=queried.public_labels[roster.key])
        for roster in brief.rosters
    )
    return replace(brief, rosters=rosters, purposes=queried.purposes, counts=queried.counts)


def with_writers(log: Log, totals: Report) -> Report:
    """Return the report with `recorded_by` filled in for each analyst: whoever recorded their entries."""
    on_behalf = _recorded_on_behalf(log, totals)

    def filled_in(roster: RosterTotal, total: AnalystTotal) -> AnalystTotal:
        entries_by_writer = on_behalf[roster.key, names.roster_key(total.analyst)]
        writers = set(entries_by_writer)
        if entries_by_writer.total() < total.releases:  # Nobody else recorded the rest, so the analyst did.
            writers.add(total.analyst)
        return replace(total, recorded_by=tuple(sorted(writers)))

    rosters = (
        replace(roster, analysts=tuple(filled_in(roster, total) for total in roster.analysts))
        for roster in totals.rosters
    )
    return replace(totals, rosters=tuple(rosters))


def _recorded_on_behalf(log: Log, totals: Report) -> defaultdict[tuple[str, str], Counter[str]]:
    """Return how many entries each writer recorded for another analyst, as counts[roster key, analyst][writer].

    Analysts' names are normalised as rosters' are. Entries stored under a merged name count for the roster it joined.
    """
    rosters = totals.policy.rosters
    stored_names = set(rosters.names_of(roster.key for roster in totals.rosters))
    queries = DetailQueries(log.connection, stored_names, totals.window, totals.receipt.id)
    counts = defaultdict[tuple[str, str], Counter[str]](Counter)
    for (stored_name, analyst, writer), count in queries.other_writers().items():
        counts[rosters.key(stored_name), analyst][writer] += count
    return counts


class _BudgetUses(NamedTuple):
    """A roster's `stretches`, `budget_at_end` and `budget_use`, as `RosterTotal` describes them."""

    stretches: tuple[Stretch, ...]
    at_end: Stretch | None
    shown: Stretch | None


class _LedgerTotals:
    """The totals of the whole ledger, read once, from which each roster's part of a report is taken.

    `spends` counts each roster's releases by analyst and cost. A voided release is cancelled there by a negative count.
    """

    def __init__(self, log: Log, store: Store, window: Window, delta: Decimal | None) -> None:
        self.log, self.ledger_name, self.window, self.delta = log, store.name, window, delta
        self.policy, self.head = log.policy(), log.head()
        rosters = self.policy.rosters
        self.roster_names = log.roster_names(rosters)
        self.analyst_names: dict[str, str] = {}
        self.voided = _by_roster(rosters, log.totals.voided(window, self.head.id))
        self.spends = _by_roster(rosters, log.totals.spends(window, self.head.id))
        for key, voided in self.voided.items():
            self.spends[key] += map(_negated, voided)
        self.epsilons = Exposure(rosters, _lifetime_epsilons(self.spends))
        self.budgets = Budgets(log, self.policy, self.head.id, self.epsilons, store.clock().date(), window)
        self._uses: dict[str, _BudgetUses] = {}
        self.unprotected = public_labels.unprotected(log, rosters, self.roster_names, self.head.id)
        all_time = self.budgets.extras(ALL_TIME)
        self.deltas, self.exact_releases = all_time.deltas, all_time.exact

    def brief_report(self, keys: Iterable[str]) -> Report:
        """Return the report on the rosters with these keys, without the details that need further queries."""
        rosters = tuple(map(self._roster_total, keys))
        return Report(
            ledger=self.ledger_name,
            identity=self.log.identity(),
            receipt=self.head,
            window=self.window,
            delta=self.delta,
            rosters=rosters,
            worst_case=_worst_case_of(rosters),
            policy=self.policy,
            is_partial=len(rosters) < len(self.roster_names),
            analyst_names=tuple(sorted(self.analyst_names.values(), key=names.fold)),
        )

    def _roster_total(self, key: str) -> RosterTotal:
        """Return the totals of the roster with this key, apart from its years and public labels."""
        rosters, spends, voided = self.policy.rosters, self.spends[key], self.voided[key]
        stretches, at_end, use = self._budget_uses(key)
        parents = ((self.roster_names[parent], self._budget_uses(parent).shown) for parent in rosters.ancestors(key))
        sources = self.budgets.sources(key, use) if use else []
        voided_epsilon, voided_delta = composition.summed(_costs(voided))
        costs = _costs(spends)
        epsilon, delta = composition.summed(costs)
        _current_name, *merged_names = rosters.names_of([key])
        return RosterTotal(
            roster=self.roster_names[key],
            key=key,
            within=self.roster_names[rosters.parent[key]] if key in rosters.parent else None,
            disjoint_set=rosters.disjoint_set.get(key),
            other_names=tuple(rosters.spellings[name] for name in merged_names),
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
            exact_releases=int(self.exact_releases.own_total(key)),
            budget_spent=use.spent if use else self.epsilons.against_budget(key),
            budget_use=use,
            budget_sources={self.roster_names[source_key]: spent for source_key, spent in sources},
            tighter_budget=tighter_budget(use, parents),
            stretches=stretches,
            budget_at_end=at_end,
            late_periods=tuple(self.budgets.late_periods(key, stretches)),
            has_new_exact_figure=self.budgets.has_new_exact_figure(key, use),
            worst_case=WorstCase(
                self.epsilons.worst_case(key), self.deltas.worst_case(key), int(self.exact_releases.worst_case(key))
            ),
            worst_case_parts=self.epsilons.worst_case_parts(key),
            unprotected_columns=self.unprotected[key],
        )

    def _budget_uses(self, key: str) -> _BudgetUses:
        """Return a roster's uses of its budgets. They are cached, since each roster within it asks for them too."""
        if key not in self._uses:
            stretches, at_end = tuple(self.budgets.stretches(key)), self.budgets.at_end(key)
            self._uses[key] = _BudgetUses(stretches, at_end, self.budgets.use_to_show(key, stretches, at_end))
        return self._uses[key]

    def _analysts(self, spends: Sequence[SpendCount]) -> tuple[AnalystTotal, ...]:
        """Return the total of each analyst who has a release in the report's dates, largest epsilon first.

        It also adds every analyst in `spends` to `analyst_names`, whatever their dates.
        """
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


def _by_roster(rosters: Rosters, spends: Iterable[SpendCount]) -> defaultdict[str, list[SpendCount]]:
    """Return the counts of releases by roster key. Those under a merged name go to the roster that it now names."""
    by_roster = defaultdict(list)
    for spend in spends:
        by_roster[rosters.key(spend.roster_key)].append(spend)
    return by_roster


def _negated(spend: SpendCount) -> SpendCount:
    """Return the item that cancels `spend`: both its counts of releases, for all time and in the dates, are negated."""
    return spend._replace(lifetime=-spend.lifetime, in_window=-spend.in_window)


def _lifetime_epsilons(spends_by_roster: dict[str, list[SpendCount]]) -> Spent:
    """Return the epsilon ever spent on each roster, by its key. Figures with no noise have no cost, and are skipped."""
    epsilons = []
    for key, spends in spends_by_roster.items():
        for spend in spends:
            if spend.cost:
                release_count = spend.lifetime
                epsilons.append((key, exact.EXACT.multiply(spend.cost.epsilon, release_count)))
    return plus({}, epsilons)


def _costs(spends: Iterable[SpendCount]) -> Counter[Cost]:
    """Return how many releases in the report's dates had each cost. Figures with no noise are left out."""
    counts = Counter[Cost]()
    for spend in spends:
        if spend.cost:
            counts[spend.cost] += spend.in_window
    return +counts  # The plus sign drops the counts of zero.


def _largest_first(totals: Iterable[AnalystTotal]) -> tuple[AnalystTotal, ...]:
    return tuple(sorted(totals, key=lambda total: (-total.epsilon, total.analyst)))
