"""Entries that draw no noise: releases made elsewhere, their voids, and budgets."""

from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal

from ledger.accounting import spending
from ledger.errors import Conflict, InvalidOption
from ledger.model.entries import UNDATED, Budget, Per, Record, Void
from ledger.model.fingerprints import fingerprint
from ledger.model.outcome import Outcome
from ledger.model.requests import RecordRequest
from ledger.store.appending import stamped
from ledger.store.store import Store
from ledger.values import names

# Today's date in the earliest time zone can be this far ahead of UTC.
_AHEAD = timedelta(hours=14)


def check_date(request: RecordRequest, now: datetime) -> None:
    if request.released_at and request.released_at > now + _AHEAD:
        raise InvalidOption("released_at", "is in the future. Record a release once it has been made.")


def draft_of(request: RecordRequest) -> Record:
    mean = None if request.mean is None else float(request.mean)
    return replace(
        spending.draft(Record, request, request.group_size, mean),
        released_at=request.released_at or UNDATED,
        request=fingerprint(request) if request.key else None,
    )


def record(store: Store, request: RecordRequest, token_name: str | None = None) -> Outcome[Record]:
    """Append a record, or give the one that has its key. Two pipelines can choose one key, so a token has its own."""
    check_date(request, store.clock())
    draft = draft_of(request)
    with store.write(token_name) as log:
        known = spending.under_key(log, draft.key, [draft.request]) if draft.key else None
        if known and token_name and names.fold(known.recorded_by) != names.fold(token_name):
            raise Conflict(f'The key "{draft.key}" belongs to entry {known.id}, of another writer. Use a new key.')
        return spending.replayed(log, known, Record) if known else spending.spend(log, draft)


def void(store: Store, id: int, reason: str) -> Void:
    store.open()
    with store.write() as log:
        return log.append(Void(roster=log.entry(id).roster, voids=id, reason=reason))


def budget(store: Store, roster: str, epsilon: Decimal, per: Per | None) -> Outcome[Budget]:
    draft = Budget(roster=roster, budget=epsilon, per=per)
    with store.write() as log:
        standing = spending.standing(log, stamped(draft, log.recorded_by, log.now))
        return Outcome(log.append(draft), standing)
