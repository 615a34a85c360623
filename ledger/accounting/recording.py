"""A release's dealings with the ledger: the replay, the questions before the scan, and the entry."""

from typing import TYPE_CHECKING

from ledger.accounting import public_labels, spending
from ledger.model import assumptions, rules
from ledger.model.entries import POOL, AnyEntry, Group, Release
from ledger.model.outcome import Outcome, Standing
from ledger.model.requests import ReleaseRequest
from ledger.model.scenario import noise_scale
from ledger.privacy.estimates import Estimate
from ledger.privacy.mechanism import Answer
from ledger.store.appending import stamped
from ledger.store.log import Log
from ledger.store.store import Store

if TYPE_CHECKING:
    from ledger.accounting.release import PlannedRelease


def check(store: Store, planned: "PlannedRelease") -> tuple[str | None, str | None]:
    """Refuse before the scan what the ledger would refuse after it. Gives the entry's job and period."""
    request = planned.request
    if store.awaits_first_write() and not request.corrects:
        return planned.job, planned.period
    with store.read() as log:
        wrong = rules.published(log, request.corrects, request.roster) if request.corrects else planned
        public_labels.exclusions(log, request)
    return wrong.job, wrong.period


def record(store: Store, planned: "PlannedRelease", answer: Answer) -> Outcome[Release]:
    draft = _draft(planned, answer)
    with store.write() as log:
        if known := _replay(log, planned):
            return known
        draft = public_labels.with_exclusions(log, planned.request, draft)
        return spending.spend(log, draft, log.latest_for(planned.fingerprints[0]))


def rehearse(store: Store, planned: "PlannedRelease", answer: Answer) -> Outcome[Release]:
    """What the release would cost. It has no mean, no id and no receipt."""
    draft = stamped(_draft(planned, answer), store.login, store.clock())
    if store.awaits_first_write():
        return Outcome(draft, Standing(draft.epsilon, first_use=True))
    with store.read() as log:
        draft = public_labels.with_exclusions(log, planned.request, draft)
        return Outcome(draft, spending.standing(log, draft), repeats=log.latest_for(str(draft.request)))


def recorded(store: Store, planned: "PlannedRelease") -> Outcome[Release] | None:
    """The answer that a retry of this release would be given."""
    if store.awaits_first_write():
        return None
    with store.read() as log:
        return _replay(log, planned)


def _replay(log: Log, planned: "PlannedRelease") -> Outcome[Release] | None:
    request = planned.request
    entry: AnyEntry | None = None
    if request.key:
        entry = spending.under_key(log, request.key, planned.fingerprints)
    elif (
        planned.job
        and planned.period
        and (first := log.by_period([planned.job, *planned.earlier_jobs], planned.period))
    ):
        # A period's answer is the one that stands. A correction is a retry if one with its reason has been made.
        entries = log.with_corrections(first.id)
        if not request.corrects or any(isinstance(each, Release) and each.reason == request.reason for each in entries):
            entry = entries[-1]
    return spending.replayed(log, entry, Release) if entry else None


def _draft(planned: "PlannedRelease", answer: Answer) -> Release:
    request, overall = planned.request, answer.overall
    where = (f"{column}={' or '.join(labels)}" for column, labels in request.filters.items())
    return Release(
        roster=request.roster,
        analyst=request.analyst or "",
        purpose=request.purpose,
        key=request.key,
        request=planned.fingerprints[0],
        source=planned.source.name,
        column=request.column,
        lower=request.bounds.lower,
        upper=request.bounds.upper,
        unit=request.unit,
        epsilon=request.epsilon,
        sensitivity=request.bounds.range,
        noise_scale=noise_scale(request.bounds.range, request.epsilon),
        group_size=overall.size,
        mean=overall.mean,
        mean_error=overall.mean_error,
        interval_95=overall.interval,
        present=overall.present,
        centred_sum=overall.centred_sum,
        assumptions=(*assumptions.of_release(request, overall.size), *planned.source.assumptions),
        excludes=assumptions.EXCLUDES,
        per_person=request.per_person,
        ignore_missing=request.ignore_missing,
        fill_missing=request.fill_missing,
        codes=request.code,
        pool_below=request.pool_below,
        by_public=" / ".join(request.group_columns) or None,
        where_public=" and ".join(where) or None,
        groups=tuple(_group(request, *each) for each in answer.groups) if request.by_public else None,
        reading=request.reading or None,
        job=planned.job,
        period=planned.period,
        earlier_jobs=planned.earlier_jobs or None,
        corrects=request.corrects,
        reason=request.reason,
    )


def _group(request: ReleaseRequest, labels: tuple[str, ...] | None, estimate: Estimate) -> Group:
    return Group(
        group=POOL if labels is None else " / ".join(labels),
        labels=None if labels is None else dict(zip(request.group_columns, labels, strict=True)),
        group_size=estimate.size,
        mean=estimate.mean,
        mean_error=estimate.mean_error,
        interval_95=estimate.interval,
        present=estimate.present,
        centred_sum=estimate.centred_sum,
    )
