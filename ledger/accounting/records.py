"""Entries that draw no noise: releases made elsewhere, voids, withdrawals, acceptances, budgets and declarations."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from ledger.accounting import assumptions, new_rosters, spending
from ledger.errors import Conflict, InvalidOption
from ledger.model.answers import Column
from ledger.model.entries import UNDATED, Acceptance, Budget, Declaration, Record, Void, Withdrawal
from ledger.model.entry_fields import Per
from ledger.model.fingerprints import fingerprint
from ledger.model.outcome import Outcome
from ledger.model.requests import RecordRequest
from ledger.model.rosters import Rosters
from ledger.model.scenario import Accuracy
from ledger.store.appending import stamped
from ledger.store.store import Store
from ledger.values import names

_MOST_AHEAD_OF_UTC = timedelta(hours=14)


def check_date(request: RecordRequest, now: datetime) -> None:
    """Refuse a release date that is still in the future in every time zone."""
    if request.released_at and request.released_at > now + _MOST_AHEAD_OF_UTC:
        raise InvalidOption("released_at", "is in the future. Record a release once it has been made.")


def draft_of(request: RecordRequest, **origin: Any) -> Record:
    """Return the entry, ready to append, for a release made with another tool.

    Its accuracy is worked out only if it is a Laplace mean with bounds. `origin` has the fields that say where an
    imported record came from.
    """
    guarantee, bounds, size = request.guarantee, request.bounds, request.group_size
    cost = guarantee.cost
    mean = None if request.mean is None else float(request.mean)
    accuracy = Accuracy(bounds.range, cost.epsilon, size or 1) if bounds and cost and request.is_laplace_mean else None
    column = Column(
        column=request.column,
        lower=bounds.lower if bounds else None,
        upper=bounds.upper if bounds else None,
        unit=request.unit,
        sensitivity=accuracy.sensitivity if accuracy else None,
        noise_scale=accuracy.noise_scale if accuracy else None,
        group_size=size,
        mean=mean,
        mean_error=accuracy.mean_error if accuracy and size else None,
        interval_95=accuracy.interval(mean) if accuracy and size and mean is not None else None,
    )
    return Record(
        roster=request.roster,
        released_at=request.released_at or UNDATED,
        analyst=request.analyst or "",
        purpose=request.purpose,
        key=request.key,
        request=fingerprint(request) if request.key else None,
        epsilon=cost.epsilon if cost else None,
        delta=cost.delta if cost else Decimal(0),
        stored_columns=(column,),
        assumptions=assumptions.of_record(request),
        excludes=assumptions.EXCLUDES,
        guarantee=None if guarantee.is_plain else guarantee,
        statistic=request.statistic,
        **origin,
    )


def record(store: Store, request: RecordRequest, token_name: str | None = None) -> Outcome[Record]:
    """Append an entry for a release made elsewhere and return its outcome, or replay the entry that has its key.

    `token_name` names the HTTP token that is writing. Two pipelines can choose the same key, so a token is refused a
    key that another writer used.
    """
    check_date(request, store.clock())
    draft = draft_of(request)
    with store.write(token_name) as log:
        existing = spending.entry_with_key(log, draft.key, [draft.request]) if draft.key else None
        if existing and token_name and names.fold(existing.recorded_by) != names.fold(token_name):
            raise Conflict(f'The key "{draft.key}" belongs to entry {existing.id}, of another writer. Use a new key.')
        return spending.replayed(log, existing, Record) if existing else spending.spend(log, draft)


def void(store: Store, id: int, reason: str) -> Void:
    """Append and return an entry that cancels the entry `id`, so that it no longer counts."""
    store.open()
    with store.write() as log:
        return log.append(Void(roster=log.entry(id).roster, voids=id, reason=reason))


def withdraw(store: Store, id: int, reason: str) -> Withdrawal:
    """Append and return an entry that retracts the figure of the entry `id`. Its epsilon stays spent."""
    store.open()
    with store.write() as log:
        return log.append(Withdrawal(roster=log.entry(id).roster, withdraws=id, reason=reason))


def accept(store: Store, id: int) -> Acceptance | None:
    """Append and return an entry that accepts the figures of the held release `id`.

    Return None if the release is not held, as when another writer has just settled it.
    """
    with store.write() as log:
        entry = log.entry(id)
        return log.append(Acceptance(roster=entry.roster, accepts=id)) if entry.is_held else None


def budget(store: Store, roster: str, epsilon: Decimal, per: Per | None) -> Outcome[Budget]:
    """Append a budget for the roster, for life or `per` period, and return it with the roster's use of it."""
    with store.write() as log:
        new_rosters.check(log, roster)
        draft = Budget(roster=_after_merges(log.rosters(), roster), budget=epsilon, per=per)
        standing = spending.standing(log, stamped(draft, log.recorded_by, log.now))
        return Outcome(log.append(draft), standing)


def nest(store: Store, child: str, parent: str, reason: str | None) -> Declaration:
    """Append and return a declaration that everyone on the roster `child` is also on `parent`."""
    with store.write() as log:
        new_rosters.check(log, child, parent)
        child, parent = (_after_merges(log.rosters(), name) for name in (child, parent))
        return log.append(Declaration(roster=child, within=parent, reason=reason))


def disjoint(store: Store, rosters: Sequence[str], reason: str | None) -> Declaration:
    """Append and return a declaration that nobody is on more than one of these rosters."""
    if len(rosters) < 2:
        raise Conflict("Name at least two rosters that nobody is ever on two of.")
    with store.write() as log:
        new_rosters.check(log, *rosters)
        declared = log.rosters()
        first, *others = (_after_merges(declared, name) for name in rosters)
        return log.append(Declaration(roster=first, disjoint_from=tuple(others), reason=reason))


def merge(store: Store, wrong: str, right: str, reason: str | None) -> Declaration:
    """Append and return a declaration that the roster name `wrong` is another name for `right`."""
    with store.write() as log:
        new_rosters.check(log, wrong, right)
        return log.append(Declaration(roster=wrong, merges_into=right, reason=reason))


def _after_merges(rosters: Rosters, name: str) -> str:
    """Return the name of the roster that `name` was merged into, or `name` itself if it was not merged."""
    key = rosters.key(name)
    return name if key == names.roster_key(name) else rosters.spellings[key]
