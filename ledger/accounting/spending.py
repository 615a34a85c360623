"""Steps that releases and records share: replaying a retry, and working out a roster's totals after a new entry."""

from collections.abc import Sequence
from typing import TypeVar, cast

from ledger.accounting import new_rosters
from ledger.accounting.budgets import ALL_TIME, budget_period, tighter_budget
from ledger.accounting.extras import Extras
from ledger.errors import Conflict
from ledger.model.entries import AnyEntry, Budget, Record, Release, Spend
from ledger.model.outcome import BudgetUse, Outcome, Standing
from ledger.model.policy import Policy
from ledger.model.rosters import Exposure
from ledger.store.appending import Appender, stamped
from ledger.store.log import Log, Position
from ledger.store.totals import Extra, Spent, plus
from ledger.values import names
from ledger.values.times import Period

SomeSpend = TypeVar("SomeSpend", Release, Record)


def entry_with_key(log: Log, key: str, fingerprints: Sequence[str | None]) -> Release | Record | None:
    """Return the entry that has this idempotency key, or None.

    Raise Conflict if that entry is voided, or if its request is not one of `fingerprints`, the hashes of this request.
    """
    entry = log.by_key(key)
    if entry is None:
        return None
    if entry.voided_by:
        raise Conflict(f'The key "{key}" belongs to entry {entry.id}, which was voided. Use a new key.')
    if not isinstance(entry, Spend) or entry.request not in fingerprints:
        raise Conflict(f'The key "{key}" belongs to entry {entry.id}, which is another request. Use a new key.')
    return entry


def replayed(log: Log, entry: AnyEntry, kind: type[SomeSpend]) -> Outcome[SomeSpend]:
    """Return the outcome of a retry: the recorded entry, with its roster's current totals.

    The request matched, so the entry is known to be of the class `kind`, which serves only the type checker.
    """
    return Outcome(cast(SomeSpend, entry), standing(log, entry), replayed=True)


def spend(log: Appender, draft: SomeSpend, repeats: int | None = None) -> Outcome[SomeSpend]:
    """Append the draft, and return it with its roster's new totals.

    `repeats` is the id of an earlier entry that made the same request.
    """
    new_rosters.check_option(log, draft.roster)
    new_totals = standing(log, stamped(draft, log.recorded_by, log.now))
    return Outcome(log.append(draft), new_totals, repeats=repeats)


def standing(log: Log, entry: AnyEntry) -> Standing:
    """Return the totals of the entry's roster, its use of its budget, and the related rosters that are over theirs.

    An entry with no hash is a draft, and is counted as if it had been appended. A budget per period is compared with
    the period of the entry's release. For a new roster, the result also lists similar names, in case of a typo.
    """
    position, name_key = log.position(entry.roster), names.roster_key(entry.roster)
    is_draft = not entry.hash
    policy = position.policy.after([entry]) if is_draft and isinstance(entry, Budget) else position.policy
    rosters = policy.rosters
    key = rosters.key(entry.roster)
    family = rosters.family(key)
    draft_epsilons = [(name_key, entry.epsilon)] if is_draft and isinstance(entry, Spend) and entry.epsilon else []
    lifetime = Exposure(rosters, plus(_lifetime_epsilons(log, position, name_key, policy), draft_epsilons), family)
    extra_rows = log.totals.extras(position.head.id, rosters.names_of(family)) if position.has_extras else []
    extra_rows += _extras_of_draft(entry)
    lifetime_extras = Extras(rosters, extra_rows, period=ALL_TIME, among=family)
    by_period: dict[Period | None, tuple[Exposure, Extras]] = {ALL_TIME: (lifetime, lifetime_extras)}

    def use_of(budget: Budget) -> BudgetUse:
        budget_key = names.roster_key(budget.roster)
        period = budget_period(entry.released_at.date(), budget.per)
        if period and period not in by_period:
            spent = Exposure(rosters, plus(log.totals.in_period(period, position.head.id), draft_epsilons), family)
            by_period[period] = spent, Extras(rosters, extra_rows, period, family)
        spent, extras = by_period[period]
        return extras.budget_use(budget, budget_key, spent.against_budget(budget_key))

    roster_use, others_over = None, []
    for related_key in rosters.related(key):
        if budget := policy.budget(related_key):
            budget_use = use_of(budget)
            if related_key == key:
                roster_use = budget_use
            elif budget_use.over:
                others_over.append((budget.roster, budget_use))
    parents_budgets = filter(None, map(policy.budget, rosters.ancestors(key)))
    is_new = position.roster is None and name_key not in rosters.spellings
    is_scheduled = isinstance(entry, Release) and entry.job  # A schedule may start a thousand rosters at once.
    similar = []
    if is_new and not is_scheduled:
        similar = names.similar_rosters(entry.roster, log.roster_names(rosters).values())
    return Standing(
        epsilon=lifetime.own_total(key),
        budget=roster_use,
        first_use=is_new,
        similar_rosters=tuple(similar),
        others_over_budget=tuple(others_over),
        delta=lifetime_extras.deltas.own_total(key),
        exact_releases=int(lifetime_extras.exact.own_total(key)),
        tighter_budget=tighter_budget(roster_use, ((budget.roster, use_of(budget)) for budget in parents_budgets)),
    )


def _extras_of_draft(entry: AnyEntry) -> list[Extra]:
    """Return the costs besides epsilon that an unsaved record will add: its delta, or one figure with no noise."""
    if entry.hash or not isinstance(entry, Record):
        return []
    key, month = names.roster_key(entry.roster), entry.released_at.date().replace(day=1)
    exact_releases = 1 if entry.epsilon is None else 0
    return [Extra(roster_key=key, month=month, delta=entry.delta, exact_releases=exact_releases, last_exact=0)]


def _lifetime_epsilons(log: Log, position: Position, name_key: str, policy: Policy) -> Spent:
    """Return the lifetime epsilon, by roster key, of at least the rosters that can affect the roster `name_key`.

    If no declaration relates it to another roster, only its own total matters, and `position` already holds that.
    """
    if name_key in policy.rosters.spellings:
        return {key: state.epsilon for key, state in log.totals.rosters().items()}
    return {name_key: position.roster.epsilon} if position.roster else {}
