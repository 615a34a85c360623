"""Entries that draw no noise: releases made elsewhere, their voids, and budgets."""

from datetime import datetime, timedelta

from ledger.errors import Conflict, InvalidOption
from ledger.model import assumptions
from ledger.model.entries import Content, Entry, Outcome, signed
from ledger.model.requests import RecordRequest
from ledger.store.store import Store
from ledger.values import exact, times

# Today's date in the earliest time zone can be this far ahead of UTC.
_AHEAD = timedelta(hours=14)


def check_date(request: RecordRequest, now: datetime) -> None:
    if request.released_at and request.released_at > now + _AHEAD:
        raise InvalidOption("released_at", "is in the future. Record a release once it has been made.")


def drafted(request: RecordRequest) -> Content:
    draft = assumptions.scenario(request, request.group_size, None if request.mean is None else float(request.mean))
    draft["released_at"] = request.released_at and times.stamp(request.released_at)
    draft["request"] = assumptions.fingerprint(request) if request.key else None
    return draft


def record(store: Store, request: RecordRequest, recorded_by: str, clock: times.Clock) -> Outcome:
    check_date(request, clock())
    draft = drafted(request)
    with store.write() as log:
        return log.spend(signed("record", draft, recorded_by, clock()))


def void(store: Store, id: int, reason: str, recorded_by: str, clock: times.Clock) -> Entry:
    store.open()
    with store.write() as log:
        target = log.entry(id)
        if target.kind == "release":
            raise Conflict(f"Entry {id} is a release. Its answer was seen, so its epsilon cannot be taken back.")
        if target.kind != "record" or target.epsilon is None:
            raise Conflict(f"Entry {id} is a {target.kind}. Only a record can be voided.")
        if target.voided_by:
            raise Conflict(f"Entry {id} was already voided, by entry {target.voided_by}.")
        draft = {"roster": target.roster, "voids": id, "reason": reason}
        return log.append(signed("void", draft, recorded_by, clock()), target.epsilon.copy_negate())


def budget(
    store: Store, roster: str, epsilon: object, per: str | None, recorded_by: str, clock: times.Clock
) -> Outcome:
    draft: Content = {"roster": roster, "budget": exact.plain(exact.epsilon("epsilon", epsilon)), "per": per}
    with store.write() as log:
        draft = signed("budget", draft, recorded_by, clock())
        standing = log.position(roster).standing(draft)
        return Outcome(log.append(draft), standing)
