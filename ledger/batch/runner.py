"""Releases the periods that are due (`batch run`), and corrects a released period (`batch redo`)."""

import functools
import os
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from ledger.accounting.recording import recorded
from ledger.accounting.release import PlannedRelease, Progress, release
from ledger.batch import outputs, placeholders
from ledger.batch.config import Config, Job
from ledger.batch.history import Backlog, JobHistory, PeriodState
from ledger.batch.safeguards import PeriodSize
from ledger.errors import CellRefusal, InvalidOption, LedgerError, Named, NotArrived, Refusal, in_toml, message
from ledger.model.entries import Release
from ledger.store.store import Store
from ledger.values import exact, names, times, urls
from ledger.values.times import Period

# Called with a job and a period as each source is opened.
Starting = Callable[[str, str], Progress | None]

_FAILED_A_CHECK = "The source failed a check on its contents. Nothing was recorded. --dry-run gives the cause."
_ONLY_THE_LATEST = "The job's data does not depend on {period}, so only the latest period can be released."


def run(
    store: Store,
    config: Config,
    *,
    job: str | None = None,
    period: str | None = None,
    group_size: int | None = None,
    backfill: bool = False,
    dry_run: bool = False,
    starting: Starting = lambda job, period: None,
) -> Iterator[PeriodState]:
    """Release the periods that are due, and yield each period's state once its entry, if it has one, is on disk.

    `job` and `period` limit the run, and `group_size` states the size of that one period. `backfill` lets a new job
    release several periods. `starting` is called with the job and the period before each release, and may return a
    progress display.
    """
    jobs = list(config.jobs.values()) if job is None else [config.job(job)]
    only = None if period is None else times.period("period", period)
    if group_size and not (job and only):
        raise InvalidOption("group_size", message("is the size of one period, so it needs {job} and {period}."))
    if only:
        jobs = [candidate for candidate in jobs if candidate.schedule.every == only.length]
        if not jobs:
            chosen = Named("period", only.label)
            raise Refusal(message("{} is a {}, and no chosen job runs every {}.", chosen, only.length, only.length))
    context = _Run(store, config, dry_run, starting)
    return (state for chosen_job in jobs for state in _JobRun(context, chosen_job, group_size).run(only, backfill))


def redo(
    store: Store,
    config: Config,
    *,
    job: str,
    period: str,
    reason: str,
    group_size: int | None = None,
    dry_run: bool = False,
    starting: Starting = lambda job, period: None,
) -> Iterator[PeriodState]:
    """Release a correction of one period, rewrite its outputs, and yield the period's state."""
    context, chosen = _Run(store, config, dry_run, starting), times.period("period", period)
    yield _JobRun(context, config.job(job), group_size).redo(chosen, names.text("reason", reason))


class _Run:
    """The state that all the jobs of one `batch run` or `batch redo` command share."""

    def __init__(self, store: Store, config: Config, dry_run: bool, starting: Starting) -> None:
        self.store, self.config, self.dry_run, self.starting = store, config, dry_run, starting
        self.history, self.now = JobHistory(store, config), store.clock()
        # One listing of a folder is much quicker than a look at each of its files.
        self.listing = functools.lru_cache(maxsize=8)(_listing)


class _JobRun:
    """The work of one command on one job. `group_size`, if given, replaces the job's own.

    A period is "open" if it is due and can still be released. `backlog` has the open and the released periods.
    """

    def __init__(self, context: _Run, job: Job, group_size: int | None) -> None:
        self.context, self.history = context, context.history
        self.job = replace(job, request=replace(job.request, group_size=group_size)) if group_size else job
        self.backlog: Backlog = self.history.backlog(job, context.now)
        # The latest period that this run has given a size, and that size.
        self.last_handled: PeriodSize | None = None

    @functools.cached_property
    def released(self) -> list[Period]:
        """The periods that the job had released before this run, in order."""
        return self.backlog.periods(self.job.schedule.every)

    def run(self, only: Period | None, backfill: bool) -> Iterator[PeriodState]:
        """Release the open periods, and yield the state of each done and open period. `only` picks a single period.

        `backfill` lets a job with no history release more than one period.
        """
        done, open_ = self.backlog.done, self.backlog.open
        if only:
            done = {label: id for label, id in self.backlog.released.items() if label == only.label}
            open_ = {only.label: only} if only.label in open_ else {}
            if not done and not open_:
                yield self._not_open(only)
        yield from self._done(done)
        if self.job.measures_error and self.context.dry_run and not (only or open_):
            yield from self._next_would_fail()
        objection = self._objection(list(open_), backfill) if open_ and not self.released else None
        for label, period in open_.items():
            yield PeriodState(self.job.name, label, "failed", error=objection) if objection else self._release(period)

    def redo(self, period: Period, reason: str) -> PeriodState:
        """Release a correction of a period that is already released, and return the period's state."""
        if (id := self.backlog.released.get(period.label)) is None:
            raise Refusal(f'The job "{self.job.name}" has not released {period.label}, so there is nothing to correct.')
        return self._release(period, corrects=id, reason=reason)

    def _not_open(self, period: Period) -> PeriodState:
        """Return a state that explains why a period that the user asked for cannot be released now."""
        state, schedule, now = "failed", self.job.schedule, self.context.now
        if schedule.opens_at(period) > now:
            cause = f"It has not {'begun' if schedule.early else 'ended'}: it is in the future until "
            cause += f"{times.stamp(schedule.opens_at(period))}."
        elif not schedule.includes(period):
            cause = "It is outside the job's start and end, or in its skip list."
        elif schedule.due_at(period) > now:
            state, cause = "waiting", f"The job's delay runs until {times.stamp(schedule.due_at(period))}."
        else:
            cause = _ONLY_THE_LATEST
        return PeriodState(self.job.name, period.label, state, error=cause)

    def _next_would_fail(self) -> Iterator[PeriodState]:
        """Yield the job's next period, if it has one, as failed because its measures cannot be used.

        A dry run is how people check a batch file, so it reports the fault before a period falls due.
        """
        if upcoming := self.job.schedule.next_after(self.context.now):
            yield PeriodState(self.job.name, upcoming.label, "failed", error=self.job.measures_error)

    def _objection(self, periods: list[str], backfill: bool) -> str | None:
        """Return why a job with no history must not release these periods yet, or None if it may."""
        if self.job.measures_error:
            return self.job.measures_error
        if question := self.history.question(self.job, periods):
            return question
        if len(periods) > 1 and not backfill:
            cost = exact.plain(exact.EXACT.multiply(self.job.request.epsilon, len(periods)))
            due = f"{len(periods)} periods due, for epsilon {cost}"
            return f"The job has no history and {due}. Run with --backfill, or move start."
        return None

    def _done(self, done: dict[str, int]) -> Iterator[PeriodState]:
        """Yield the state of each period in `done` (label to entry id), rewriting its missing or outdated outputs.

        To save time, a period is not looked into if its entry is not a correction or withdrawn, and all its outputs
        appear in their folders' listings.
        """
        folders_and_files = (
            [] if self.context.dry_run else [os.path.split(output.template()) for output in self.job.outputs]
        )
        listings = [
            (file, frozenset() if placeholders.PATTERN.search(folder) else self.context.listing(folder))
            for folder, file in folders_and_files
        ]
        revised = self.history.corrections | self.history.withdrawn
        for period, id in done.items():
            state = PeriodState(self.job.name, period, "done", id)
            is_settled = id not in revised
            for file, listing in listings:
                is_settled = is_settled and placeholders.filled(file, period) in listing
            yield state if is_settled else self._with_outputs(state)

    def _release(self, period: Period, corrects: int | None = None, reason: str | None = None) -> PeriodState:
        """Release one period, write its outputs, and return its state. A refusal is returned as a state, not raised.

        If the ledger already has the release, it is "done" and nothing is spent. A dry run gives "due" for a new
        release. For a correction, `corrects` is the id of the wrong entry and `reason` says why.
        """
        job, context, label = self.job, self.context, period.label
        try:
            planned = job.release(label, self.backlog.earlier_jobs, context.starting(job.name, label))
            planned = replace(planned, request=replace(planned.request, corrects=corrects, reason=reason))
            # Outputs are looked at before the ledger: another runner writes them only after its entry.
            unexplained = [output for output in job.outputs if not corrects and os.path.lexists(output.at(label))]
            if not (outcome := recorded(context.store, planned)):
                if job.measures_error:
                    raise Refusal(job.measures_error)
                if unexplained:
                    raise Refusal(
                        f"{unexplained[0].shown(label)} exists, but the ledger has no entry for it. This may be the "
                        "wrong ledger, or an old backup. If it is the right one, move the output away."
                    )
                outcome = release(lambda: context.store, self._guarded(planned, period), dry_run=context.dry_run)
        except LedgerError as error:
            return self._refused(label, error, is_redo=bool(corrects))
        size = outcome.entry.group_size
        self.last_handled = PeriodSize(period, people=size or 0)
        if outcome.replayed:
            return self._with_outputs(PeriodState(job.name, label, "done", outcome.id, group_size=size))
        state = PeriodState(job.name, label, "due", epsilon=exact.plain(job.request.epsilon), group_size=size)
        if context.dry_run:
            return state
        state = state._replace(
            state="released", entry=outcome.id, over_budget=outcome.over_budget, new_roster=outcome.standing.first_use
        )
        return self._with_outputs(state, just_released=outcome.entry)

    def _refused(self, period: str, error: LedgerError, *, is_redo: bool) -> PeriodState:
        """Return the state of a refused period: "failed", or "waiting" if a run (not a redo) finds no data yet.

        A scheduler's log travels further than the data does, so only a dry run says which check a cell failed.
        """
        is_hidden = isinstance(error, CellRefusal) and not self.context.dry_run
        cause = _FAILED_A_CHECK if is_hidden else error.message.spelled(in_toml)
        state = "waiting" if isinstance(error, NotArrived) and not is_redo else "failed"
        return PeriodState(self.job.name, period, state, error=cause)

    def _guarded(self, planned: PlannedRelease, period: Period) -> PlannedRelease:
        """Refuse data that is not ready or is not this period's, and return the release to make.

        The number of people is known only after the scan, so with `group_size = "auto"` the returned release carries a
        check that compares it with the earlier period's.
        """
        job, label, is_redo = self.job, period.label, bool(planned.request.corrects)
        job.source.check_not_a_pattern(label)
        if job.ready and not job.ready.exists(label):
            raise NotArrived(f"{job.ready.shown(label)} does not exist yet.")
        if not job.depends_on_period:
            self._check_data_is_current(period, is_redo=is_redo)
        if job.request.group_size != "auto":
            return planned
        command = f"batch {'redo' if is_redo else 'run'} with --job {job.name} --period {label}"
        return replace(
            planned, check_size=lambda size: job.safeguards.check_size(size, self._size_before(period), command)
        )

    def _check_data_is_current(self, period: Period, *, is_redo: bool) -> None:
        """Refuse to use today's data for `period`, in a job that reads the same source for every period.

        A correction is refused unless its period is the latest released, and no later one is due. A file is refused
        if it has not changed since the period began or, except for a correction, since the job's last release.
        """
        job = self.job
        if is_redo:
            is_latest = bool(self.released) and self.released[-1] == period
            if not is_latest or job.schedule.due_at(period.following) <= self.context.now:
                raise Refusal(f"{_ONLY_THE_LATEST} Withdraw its entry, or use release with --corrects.")
        path = job.source.at(period.label)
        if urls.is_url(path):
            return
        last_id = None if is_redo else max(self.backlog.released.values(), default=None)
        last_release = self.history.entry(last_id).recorded_at if last_id else None
        job.safeguards.check_changed(
            Path(path), job.source.shown(period.label), job.schedule.begins_at(period), last_release
        )

    def _size_before(self, period: Period) -> PeriodSize | None:
        """Return the nearest earlier period that is not withdrawn, with its number of people, or None.

        It was either released before this run, or is the period that this run handled last, whichever is later.
        """
        earlier_count = bisect_left(self.released, period)
        for earlier in reversed(self.released[:earlier_count]):
            if self.last_handled and self.last_handled.period > earlier:
                return self.last_handled
            entry_id = self.backlog.released[earlier.label]
            if entry_id not in self.history.withdrawn:
                return PeriodSize(earlier, people=self.history.entry(entry_id).group_size or 0)
        return self.last_handled

    def _with_outputs(self, state: PeriodState, just_released: Release | None = None) -> PeriodState:
        """Write each of the period's outputs that is missing or outdated, and return the updated state.

        `just_released` is the entry, if this run made it. A new correction overwrites whatever is there. An output that
        cannot be written makes the state "failed". A dry run writes nothing.
        """
        if self.context.dry_run:
            return state
        entry = just_released
        is_new_correction = bool(just_released and just_released.corrects)
        for output in self.job.outputs:
            try:
                path = Path(output.at(state.period))
                entry = entry or self.history.entry(state.entry or 0)
                if is_new_correction or self._is_missing_or_outdated(path, entry):
                    outputs.write(path, entry)
                    state = state._replace(output_written=True)
            except (OSError, LedgerError) as error:
                cause = error.strerror if isinstance(error, OSError) else error.message.spelled(in_toml)
                problem = (
                    f"Entry {state.entry} is recorded, but {output.shown(state.period)} could not be written: {cause}."
                )
                state = state._replace(state="failed", error=f"{problem} The next run writes it, and spends nothing.")
        return state

    def _is_missing_or_outdated(self, path: Path, entry: Release) -> bool:
        """Return whether an output does not exist, or was written before its figure was corrected or withdrawn."""
        if not os.path.lexists(path):
            return True
        is_revised = bool(entry.corrects or entry.withdrawn_by)
        return is_revised and outputs.is_outdated(self.context.store, outputs.read(path), entry)


def _listing(folder: str) -> frozenset[str]:
    """Return the names in a folder, or none if it cannot be read."""
    try:
        return frozenset(os.listdir(folder))
    except OSError:
        return frozenset()
