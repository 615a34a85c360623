"""What releases and records share: a retry gets the recorded answer, and a new one learns where its roster stands."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import TypeVar, cast

from ledger.errors import Conflict
from ledger.model.assumptions import EXCLUDES, assumptions
from ledger.model.entries import AnyEntry, Budget, Record, Release, Spend
from ledger.model.outcome import Outcome, Standing
from ledger.model.requests import RecordRequest, ReleaseRequest
from ledger.model.scenario import Accuracy
from ledger.store.appending import Appender, stamped
from ledger.store.log import Log
from ledger.values import exact, names

Kind = TypeVar("Kind", Release, Record)


def draft(
    kind: type[Kind], request: ReleaseRequest | RecordRequest, size: int | None, mean: float | None, draws: int = 1
) -> Kind:
    """A draft with the fields that releases and records share, as far as the request settles them."""
    bounds = request.bounds
    accuracy = bounds and Accuracy(bounds.range, request.epsilon, size or 1, draws)
    return kind(
        roster=request.roster,
        analyst=request.analyst or "",
        purpose=request.purpose,
        key=request.key,
        column=request.column,
        lower=bounds.lower if bounds else None,
        upper=bounds.upper if bounds else None,
        unit=request.unit,
        epsilon=request.epsilon,
        sensitivity=Decimal(exact.plain(bounds.range)) if bounds else None,
        noise_scale=accuracy.noise_scale if accuracy else None,
        group_size=size,
        mean=mean,
        mean_error=accuracy.mean_error if accuracy and size else None,
        interval_95=accuracy.interval_95(mean) if accuracy and size and mean is not None else None,
        assumptions=assumptions(request, size),
        excludes=EXCLUDES,
    )


def under_key(log: Log, key: str, fingerprints: Sequence[str | None]) -> Release | Record | None:
    """The entry that has this key, if any. It is a conflict if that entry is voided or made another request."""
    entry = log.by_key(key)
    if entry is None:
        return None
    if entry.voided_by:
        raise Conflict(f'The key "{key}" belongs to entry {entry.id}, which was voided. Use a new key.')
    if not isinstance(entry, Spend) or entry.request not in fingerprints:
        raise Conflict(f'The key "{key}" belongs to entry {entry.id}, which is another request. Use a new key.')
    return entry


def replayed(log: Log, entry: AnyEntry, kind: type[Kind]) -> Outcome[Kind]:
    """The outcome of a retry. The request matched, so the entry is of the kind that was asked for."""
    return Outcome(cast(Kind, entry), standing(log, entry), replayed=True)


def spend(log: Appender, draft: Kind, repeats: int | None = None) -> Outcome[Kind]:
    after = standing(log, stamped(draft, log.recorded_by, log.now))
    return Outcome(log.append(draft), after, repeats=repeats)


def standing(log: Log, entry: AnyEntry) -> Standing:
    """Where the entry's roster stands. For a draft, it is where the roster will stand once the draft is appended."""
    position = log.position(entry.roster)
    pending = entry.epsilon if isinstance(entry, Spend) and not entry.hash else Decimal(0)
    is_scheduled = isinstance(entry, Release) and entry.job  # A schedule may start a thousand rosters at once.
    similar = [] if position.roster or is_scheduled else names.similar(entry.roster, log.totals.rosters().values())
    budget = entry if isinstance(entry, Budget) else position.budget_id and log.by_id(position.budget_id)
    use = None
    if isinstance(budget, Budget):
        use = log.totals.budget_use(budget, position.epsilon, entry.released_at.date(), position.head.id)
        use = replace(use, spent=exact.add(use.spent, pending))
    return Standing(exact.add(position.epsilon, pending), use, position.roster is None, tuple(similar))
