"""The steps of a release that use the ledger: replaying a retry, checking before the scan, and writing the entry."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ledger.accounting import assumptions, new_rosters, public_labels, spending
from ledger.accounting.planned_release import PlannedRelease
from ledger.derived import estimates
from ledger.derived.estimates import Coordinate, Estimate
from ledger.model import rules
from ledger.model.answers import Column, Figure, Group, PooledMeasure
from ledger.model.entries import Json, Release
from ledger.model.filters import Filter, as_sentence
from ledger.model.groups import OTHER
from ledger.model.measures import Measure
from ledger.model.outcome import Outcome, Standing
from ledger.model.requests import ReleaseRequest
from ledger.model.scenario import noise_scale
from ledger.privacy.mechanism import Answer
from ledger.sources.table import SourceNotes
from ledger.store.appending import stamped
from ledger.store.log import Log
from ledger.store.store import Store
from ledger.values import exact


def check_before_scan(store: Store, planned: PlannedRelease) -> tuple[str | None, str | None]:
    """Refuse before the scan what the ledger would refuse after it, and return the new entry's job and period.

    A correction takes the job and period of the entry that it corrects.
    """
    request = planned.request
    if store.awaits_first_write() and not request.corrects:
        new_rosters.check_option(None, request.roster)
        return planned.job, planned.period
    with store.read() as log:
        new_rosters.check_option(log, request.roster)
        job_source = rules.published(log, request.corrects, request.roster) if request.corrects else planned
        public_labels.exclusions(log, request)  # Refuses to group or filter by a column that an entry protected.
    return job_source.job, job_source.period


def record(store: Store, planned: PlannedRelease, draft: Release) -> Outcome[Release]:
    """Append the draft entry and return its outcome. If another writer got there first, return that writer's answer."""
    with store.write() as log:
        if replay := _replay(log, planned):
            return replay
        draft = public_labels.with_exclusions(log, planned.request, draft)
        if earlier_id := planned.held_against(log, draft):
            draft = replace(draft, held_against=earlier_id)
        return spending.spend(log, draft, log.latest_for(planned.stored_fingerprint))


def dry_run(store: Store, planned: PlannedRelease, draft: Release) -> Outcome[Release]:
    """Return the outcome of a dry run: what the release would cost. It has no mean, no id and no receipt."""
    draft = stamped(draft, store.login, store.clock())
    from ledger.derived import advice

    advised = advice.of_release(draft, planned.request.group_columns)
    if store.awaits_first_write():
        new_rosters.check_option(None, draft.roster)
        return Outcome(draft, Standing(draft.epsilon, first_use=True), advice=advised)
    with store.read() as log:
        new_rosters.check_option(log, draft.roster)
        draft = replace(draft, recorded_by=store.writer(log.connection))
        draft = public_labels.with_exclusions(log, planned.request, draft)
        return Outcome(draft, spending.standing(log, draft), repeats=log.latest_for(str(draft.request)), advice=advised)


def recorded_answer(store: Store, planned: PlannedRelease) -> Outcome[Release] | None:
    """Return the recorded answer if this release is a retry, or None if it is new."""
    if store.awaits_first_write():
        return None
    with store.read() as log:
        return _replay(log, planned)


def _replay(log: Log, planned: PlannedRelease) -> Outcome[Release] | None:
    """Return the outcome of the entry that already has this release's key, or its job and period, or else None."""
    request = planned.request
    if request.key:
        entry = spending.entry_with_key(log, request.key, planned.fingerprints)
        return spending.replayed(log, entry, Release) if entry else None
    if planned.is_by_hand or not (planned.job and planned.period):
        return None
    original = log.by_period([planned.job, *planned.earlier_jobs], planned.period)
    if not original:
        return None
    versions = log.with_corrections(original.id)
    # A correction is a retry only if one with the same reason has been made. The period's answer is its latest version.
    reasons = [version.reason for version in versions if isinstance(version, Release)]
    is_new_correction = request.corrects and request.reason not in reasons
    return None if is_new_correction else spending.replayed(log, versions[-1], Release)


def draft_of(planned: PlannedRelease, answers: Sequence[Answer], notes: SourceNotes) -> Release:
    """Return the entry for a release, ready to append, from each group's noisy answer and the notes on the source."""
    request = planned.request
    columns = tuple(_column(request, index, answers) for index in range(len(request.drawn)))
    filters = tuple(Filter(column, tuple(labels)) for column, labels in request.filters.items())
    # In JSON and in a list of dicts, the order of the columns depends on which keys the first people lack.
    checked_ids = sorted(notes.checked_ids)
    sentences = assumptions.of_release(request, columns[0].group_size or 0, checked_ids)
    return Release(
        roster=request.roster,
        analyst=request.analyst or "",
        purpose=request.purpose,
        key=request.key,
        request=planned.stored_fingerprint,
        source=planned.source.name,
        epsilon=request.epsilon,
        stored_columns=columns,
        assumptions=(*sentences, *notes.assumptions),
        excludes=assumptions.EXCLUDES,
        per_person=request.per_person,
        pool_below=request.pool_below,
        by_public=" / ".join(request.group_columns) or None,
        by_private=request.private,
        where_public=as_sentence(filters) or None,
        filters=filters or None,
        reading=request.reading or None,
        job=planned.job,
        period=planned.period,
        earlier_jobs=planned.earlier_jobs or None,
        corrects=request.corrects,
        reason=request.reason,
    )


def _column(request: ReleaseRequest, column_index: int, answers: Sequence[Answer]) -> Column:
    """Return what the entry stores for a measure or a drawn theme: its settings, and its answers.

    `answers` has one item for each group. Under a private label, that is one for each public group and label, so a
    public group's labels are combined first. The answer for everyone pools the public groups.
    """
    drawn = request.drawn[column_index]
    measures = [request.measures[index] for index in drawn.measure_indexes]
    # A theme's measures share their bounds, unit and rule for blanks, so the first stands for them all.
    measure = measures[0]
    figures = [answer.figures[column_index] for answer in answers]
    group_estimates = [_estimate(request, measure, figure, index) for index, figure in enumerate(figures)]
    groups = tuple(
        _group(request, measure, answer, figure, estimate)
        for answer, figure, estimate in zip(answers, figures, group_estimates, strict=True)
    )
    everyone = estimates.pooled(_public_group_estimates(request, measure, answers, group_estimates))
    return Column(
        **(_theme_fields(drawn.theme, measures) if drawn.theme else _measure_fields(measure)),
        themes=drawn.counts_in or None,
        unit=measure.unit,
        ignore_missing=measure.ignore_missing or None,
        fill_missing=measure.fill_missing,
        bounds_by=measure.band_column,
        groups=groups if request.by_public or request.private else None,
        group_size=round(everyone.full_count),
        **_scale_fields(figures, request),
        **_answer_fields(everyone, drawn=figures[0] if len(figures) == 1 else None),
    )


def _measure_fields(measure: Measure) -> Json:
    """Return the fields of an entry's column that say which measure it is."""
    score = {str(number): score for number, score in (measure.score or {}).items()} or None
    return {
        "column": measure.column,
        "name": measure.name,
        "title": measure.title,
        "codes": measure.codes,
        "score": score,
    }


def _theme_fields(theme: str, measures: Sequence[Measure]) -> Json:
    """Return the fields of an entry's column that say which theme it is, and which measures it pools."""
    pooled = tuple(
        PooledMeasure(**fields | {"name": fields["name"] or fields["column"]})
        for fields in map(_measure_fields, measures)
    )
    return {"name": theme, "measures": pooled}


def _estimate(request: ReleaseRequest, measure: Measure, figure: Figure, group_index: int) -> Estimate:
    """Return one group's noisy figure as an estimate, which describes its noise so that groups can be combined."""
    # This names the first random number of the group's draw of noise. The entry has no id yet, so 0 stands in.
    noise_id = Coordinate(entry=0, group=group_index, dimensions=request.layout.dimensions, sum_index=0)
    if request.private:
        return estimates.of_private_label(figure, figure.group_size or 0, noise_id, request.epsilon)
    return estimates.of_figure(figure, noise_id, request.epsilon, ignores_blanks=measure.ignore_missing)


def _group(request: ReleaseRequest, measure: Measure, answer: Answer, figure: Figure, estimate: Estimate) -> Group:
    """Return what the entry stores for one group in one measure: its name, labels, size and noisy answer.

    An answer with no labels is the pool of small groups. A group with a private label has a secret size, so it stores
    the size of its public group.
    """
    if answer.labels is None:
        name_parts, labels = [OTHER], {}
    else:
        name_parts, labels = list(answer.labels), dict(zip(request.group_columns, answer.labels, strict=True))
    fields = _scale_fields([figure], request) if measure.band_column else {}
    if request.private and answer.private_label is not None:
        name_parts.append(answer.private_label)
        labels[request.private.column] = answer.private_label
        fields["public_size"] = figure.group_size or 0
    else:
        fields["group_size"] = figure.group_size or 0
    return Group(group=" / ".join(name_parts), labels=labels or None, **fields, **_answer_fields(estimate, figure))


def _public_group_estimates(
    request: ReleaseRequest, measure: Measure, answers: Sequence[Answer], group_estimates: list[Estimate]
) -> list[Estimate]:
    """Return one estimate for each public group, by combining those of its private labels if there are any.

    `group_estimates` has the estimate for each item of `answers`.
    """
    if not request.private:
        return group_estimates
    by_public_group = defaultdict(list)
    for answer, estimate in zip(answers, group_estimates, strict=True):
        by_public_group[answer.labels].append(estimate)
    return [estimates.of_all_labels(parts, ignores_blanks=measure.ignore_missing) for parts in by_public_group.values()]


def _answer_fields(estimate: Estimate, drawn: Figure | None) -> Json:
    """Return the entry fields that hold an answer: the mean, its error and interval, and any noisy count and sum.

    `drawn` is the figure as the noise gave it, if the estimate is of a single group. Its values are stored unchanged.
    It is None for an estimate that pools several groups.
    """
    fields: Json = {"mean": estimate.mean, "mean_error": estimate.error, "interval_95": estimate.interval}
    if drawn:
        drawn_fields = {name: getattr(drawn, name) for name in ("mean", "present", "centred_sum")}
        return fields | {name: value for name, value in drawn_fields.items() if value is not None}
    if estimate.has_noisy_count and estimate.total is not None:
        return fields | {"present": estimate.count, "centred_sum": estimate.centred_sum}
    return fields


def _scale_fields(figures: Sequence[Figure], request: ReleaseRequest) -> Json:
    """Return the entry fields for these figures' outermost bounds, their widest range, and that range's noise scale."""
    lowers, uppers = zip(*{(figure.lower, figure.upper) for figure in figures}, strict=True)
    widest = exact.tidy(max(map(exact.EXACT.subtract, uppers, lowers)))
    scale = noise_scale(widest, request.epsilon)
    return {"lower": min(lowers), "upper": max(uppers), "sensitivity": widest, "noise_scale": scale}
