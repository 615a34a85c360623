"""A release, from the request to the recorded answer."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from ledger.accounting import public_labels, spending
from ledger.accounting.answering import Answer, Source, noisy_answer
from ledger.errors import InvalidOption
from ledger.model import assumptions, rules
from ledger.model.entries import POOL, AnyEntry, Group, Release
from ledger.model.fingerprints import fingerprint
from ledger.model.outcome import Outcome, Standing
from ledger.model.requests import ReleaseRequest
from ledger.model.scenario import noise_scale
from ledger.privacy.estimates import Estimate
from ledger.store.appending import stamped
from ledger.store.log import Log
from ledger.store.store import Store


@dataclass(frozen=True)
class PlannedRelease:
    """A request on a source, perhaps as one period of a scheduled job."""

    source: Source
    request: ReleaseRequest
    job: str | None = None
    period: str | None = None
    earlier_jobs: tuple[str, ...] = ()
    min_group_size: int = 1
    # Given the public size, it may refuse the release.
    check_size: Callable[[int], None] = lambda size: None

    @cached_property
    def fingerprints(self) -> tuple[str, str]:
        """The one that a new entry stores, and the one that version 0.1.0 would have stored."""
        request, source = self.request, self.source
        return fingerprint(request, source.identity), fingerprint(request, source.first_release_identity)


def release(
    store: Store, planned: PlannedRelease, *, dry_run: bool = False, answer: Answer | None = None
) -> Outcome[Release]:
    """Record the `answer`, or draw one and record it, or give the recorded one. It is on disk before this returns."""
    if planned.request.key and planned.source.identity is None:
        raise InvalidOption("key", "needs source_label for data in memory, to tell a retry from a new request.")
    if known := recorded(store, planned):
        return known
    if corrects := planned.request.corrects:
        with store.read() as log:
            wrong = rules.published(log, corrects, planned.request.roster)
        planned = replace(planned, job=wrong.job, period=wrong.period)
    if not store.awaits_first_write():
        with store.read() as log:
            public_labels.exclusions(log, planned.request)  # Its refusal need not wait for the scan.
    # The source is scanned outside the lock. If another writer takes the key meanwhile, this draw is dropped unseen.
    answer = answer or noisy_answer(planned.source, planned.request, planned.min_group_size, draw=not dry_run)
    planned.check_size(answer.overall.size)
    draft = _draft(planned, answer)
    if dry_run:
        return _dry_run(store, planned.request, draft)
    with store.write() as log:
        if known := _replay(log, planned):
            return known
        draft = public_labels.with_exclusions(log, planned.request, draft)
        return spending.spend(log, draft, log.latest_for(planned.fingerprints[0]))


def recorded(store: Store, planned: PlannedRelease) -> Outcome[Release] | None:
    """The answer that a retry of this release would be given."""
    if store.awaits_first_write():
        return None
    with store.read() as log:
        return _replay(log, planned)


def _replay(log: Log, planned: PlannedRelease) -> Outcome[Release] | None:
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


def _draft(planned: PlannedRelease, answer: Answer) -> Release:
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


def _dry_run(store: Store, request: ReleaseRequest, draft: Release) -> Outcome[Release]:
    """What the release would cost. It has no mean, no id and no receipt."""
    draft = stamped(draft, store.login, store.clock())
    if store.awaits_first_write():
        return Outcome(draft, Standing(draft.epsilon, first_use=True))
    with store.read() as log:
        draft = public_labels.with_exclusions(log, request, draft)
        return Outcome(draft, spending.standing(log, draft), repeats=log.latest_for(str(draft.request)))
