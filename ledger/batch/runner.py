"""Releases the periods that are due (`batch run`), and corrects a released period (`batch redo`)."""

import functools
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from ledger.accounting import records
from ledger.accounting.recording import recorded_answer
from ledger.accounting.release import PlannedRelease, Progress, release
from ledger.batch import holds, outputs, placeholders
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
    accept_figures: bool = False,
    dry_run: bool = False,
    starting: Starting = lambda job, period: None,
) -> Iterator[PeriodState]:
    """Release the periods that are due, and yield each period's state once its entry, if it has one, is on disk.

    `job` and `period` limit the run, and `group_size` states the size of that one period. `backfill` lets a new job
    release several periods. `accept_figures` accepts `period` in each job that held it before this run. `starting` is
    called with the job and the period before each release, and may return a progress display.
    """
    jobs = list(config.jobs.values()) if job is None else [config.job(job)]
    only = None if period is None else times.period("period", period)
    if group_size and not (job and only):
        raise InvalidOption("group_size", message("is the size of one period, so it needs {job} and {period}."))
    if accept_figures and not only:
        raise InvalidOption("accept_figures", message("accepts one period, so it needs {period}."))
    if accept_figures and dry_run:
        raise InvalidOption("accept_figures", message("writes an entry, so it cannot go with {dry_run}."))
    if only:
        jobs = [candidate for candidate in jobs if candidate.schedule.every == only.length]
        if not jobs:
            chosen = Named("period", only.label)
            raise Refusal(message("{} is a {}, and no chosen job runs every {}.", chosen, only.length, only.length))
    context = _Run(store, config, dry_run, starting)
    job_runs = (_JobRun(context, chosen_job, group_size) for chosen_job in jobs)
    if only and accept_figures:
        # A job that has not released the period is passed over, unless none has.
        every_run = list(job_runs)
        with_the_period = [job_run for job_run in every_run if only.label in job_run.backlog.entry_ids]
        return (job_run.accept_period(only) for job_run in with_the_period or every_run)
    if only:
        return (job_run.run_period(only) for job_run in job_runs)
    return (state for job_run in job_runs for state in job_run.run_all(backfill=backfill))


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

    A period is "open" if it is due and can still be released. `backlog` has the job's periods as they were when the
    command began.
    """

    def __init__(self, context: _Run, job: Job, group_size: int | None) -> None:
        self.context, self.history = context, context.history
        self.job = replace(job, request=replace(job.request, group_size=group_size)) if group_size else job
        self.backlog: Backlog = self.history.backlog(job, context.now)
        # A dry run writes no entries, so it remembers the last period that it would have released.
        self.last_rehearsed: PeriodSize | None = None

    def run_all(self, *, backfill: bool) -> Iterator[PeriodState]:
        """Yield the state of each period that is done or held, then release each open period and yield its state.

        `backfill` lets a job with no history release more than one period.
        """
        yield from self._states_of_done(self.backlog.done)
        for label, id in self.backlog.held.items():  # `_with_outputs` turns "done" into "held" for a held entry.
            yield self._with_outputs(PeriodState(self.job.name, label, "done", id))
        if self.backlog.open:
            yield from self._release_all(list(self.backlog.open.values()), backfill=backfill)
        elif self.context.dry_run:
            yield from self._warn_of_unusable_measures()

    def run_period(self, period: Period) -> PeriodState:
        """Release one period if it is open, and return its state."""
        label = period.label
        if label in self.backlog.entry_ids:
            return self._with_outputs(PeriodState(self.job.name, label, "done", self.backlog.entry_ids[label]))
        if label not in self.backlog.open:
            return self._state_of_not_open(period)
        [state] = self._release_all([period], backfill=False)
        return state

    def accept_period(self, period: Period) -> PeriodState:
        """Accept one period if it is held, and return its state. Nothing is released."""
        label = period.label
        if label in self.backlog.held:
            return self._accept(label, self.backlog.held[label])
        if label in self.backlog.entry_ids:
            return self._with_outputs(PeriodState(self.job.name, label, "done", self.backlog.entry_ids[label]))
        cause = "This ledger has no release of it, so there is nothing to accept. Nothing was spent."
        return PeriodState(self.job.name, label, "failed", error=cause)

    def redo(self, period: Period, reason: str) -> PeriodState:
        """Release a correction of a period that is already released, and return the period's state."""
        if (id := self.backlog.entry_ids.get(period.label)) is None:
            raise Refusal(f'The job "{self.job.name}" has not released {period.label}, so there is nothing to correct.')
        state = self._release(period, corrects=id, reason=reason)
        if state.state == "released" and self._was_held_and_not_accepted(period):
            return self._failed_if_it_still_jumps(state, period)
        return state

    def _was_held_and_not_accepted(self, period: Period) -> bool:
        """Return whether the period's first release was held and never accepted, whatever has become of it since."""
        with self.context.store.read() as log:
            first = log.by_period([self.job.name, *self.backlog.earlier_jobs], period.label)
        return isinstance(first, Release) and bool(first.held_against) and not first.accepted_by

    def _failed_if_it_still_jumps(self, state: PeriodState, period: Period) -> PeriodState:
        """Return the state of a held period's correction, changed to "failed" if its figures jump as well.

        A correction is never held. But one that was run before the data was mended must not pass in silence.
        """
        correction, limit = self.history.latest_version(state.entry or 0), self.job.safeguards.figure_limit
        with self.context.store.read() as log:
            earlier_id = limit and holds.entry_jumped_from(log, correction, period, limit)
        if not earlier_id:
            return state
        warning = holds.warning_of_correction(correction, self.history.latest_version(int(earlier_id)))
        return state._replace(state="failed", error=warning)

    def _state_of_not_open(self, period: Period) -> PeriodState:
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

    def _warn_of_unusable_measures(self) -> Iterator[PeriodState]:
        """Yield the job's next period as failed if its codebook, unit or codes cannot be used, and else nothing.

        People check a batch file with a dry run. With no period due, no release would be tried, and the fault would
        stay hidden until one is.
        """
        if self.job.measures_error and (upcoming := self.job.schedule.next_after(self.context.now)):
            yield PeriodState(self.job.name, upcoming.label, "failed", error=self.job.measures_error)

    def _accept(self, period: str, id: int) -> PeriodState:
        """Accept the held entry `id`, write the period's outputs, and return its state."""
        try:
            acceptance = records.accept(self.context.store, id)
        except LedgerError as error:
            return self._state_of_refused(period, error, is_redo=False)
        return self._with_outputs(PeriodState(self.job.name, period, "accepted" if acceptance else "done", id))

    def _release_all(self, periods: list[Period], *, backfill: bool) -> Iterator[PeriodState]:
        """Release these open periods in order, and yield their states. All fail if a new job may not start yet."""
        has_history = bool(self.backlog.released_periods(self.job.schedule.every))
        objection = None if has_history else self._objection_to_new_job([period.label for period in periods], backfill)
        for period in periods:
            if objection:
                yield PeriodState(self.job.name, period.label, "failed", error=objection)
            else:
                yield self._release(period)

    def _objection_to_new_job(self, periods: list[str], backfill: bool) -> str | None:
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

    def _states_of_done(self, done: dict[str, int]) -> Iterator[PeriodState]:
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
            is_up_to_date = id not in revised
            for file, listing in listings:
                is_up_to_date = is_up_to_date and placeholders.filled(file, period) in listing
            yield state if is_up_to_date else self._with_outputs(state)

    def _release(self, period: Period, corrects: int | None = None, reason: str | None = None) -> PeriodState:
        """Release one period, write its outputs, and return its state. A refusal is returned as a state, not raised.

        If the ledger already has the release, it is "done" and nothing is spent. A dry run gives "due" for a new
        release. For a correction, `corrects` is the id of the wrong entry and `reason` says why.
        """
        job, context, label = self.job, self.context, period.label
        try:
            planned = job.release(label, self.backlog.earlier_jobs, context.starting(job.name, label))
            planned = replace(planned, request=replace(planned.request, corrects=corrects, reason=reason))
            # Look for outputs before reading the ledger: if another runner wrote one, its entry is already there.
            unexplained = [output for output in job.outputs if not corrects and os.path.lexists(output.at(label))]
            if not (outcome := recorded_answer(context.store, planned)):
                if job.measures_error:
                    raise Refusal(job.measures_error)
                if unexplained:
                    raise Refusal(
                        f"{unexplained[0].shown(label)} exists, but the ledger has no entry for it. This may be the "
                        "wrong ledger, or an old backup. If it is the right one, move the output away."
                    )
                outcome = release(lambda: context.store, self._with_checks(planned, period), dry_run=context.dry_run)
        except LedgerError as error:
            return self._state_of_refused(label, error, is_redo=bool(corrects))
        size = outcome.entry.group_size
        if outcome.replayed:
            return self._with_outputs(PeriodState(job.name, label, "done", outcome.id, group_size=size))
        state = PeriodState(job.name, label, "due", epsilon=exact.plain(job.request.epsilon), group_size=size)
        if context.dry_run:
            self.last_rehearsed = PeriodSize(period, people=size or 0)
            return state
        state = state._replace(
            state="released", entry=outcome.id, over_budget=outcome.over_budget, new_roster=outcome.standing.first_use
        )
        return self._with_outputs(state, just_released=outcome.entry)

    def _state_of_refused(self, period: str, error: LedgerError, *, is_redo: bool) -> PeriodState:
        """Return the state of a refused period: "failed", or "waiting" if a run (not a redo) finds no data yet.

        A scheduler's log travels further than the data does, so only a dry run says which check a cell failed.
        """
        is_hidden = isinstance(error, CellRefusal) and not self.context.dry_run
        cause = _FAILED_A_CHECK if is_hidden else error.message.spelled(in_toml)
        state = "waiting" if isinstance(error, NotArrived) and not is_redo else "failed"
        return PeriodState(self.job.name, period, state, error=cause)

    def _with_checks(self, planned: PlannedRelease, period: Period) -> PlannedRelease:
        """Refuse data that is not ready or is not this period's, and return `planned` with the checks that come later.

        One holds the release if its figures jump, unless this is a redo or the job turns that off. The other, for
        `group_size = "auto"`, compares the number of people that the scan finds with the earlier period's.
        """
        job, label, is_redo = self.job, period.label, bool(planned.request.corrects)
        job.source.check_not_a_pattern(label)
        if job.ready and not job.ready.exists(label):
            raise NotArrived(f"{job.ready.shown(label)} does not exist yet.")
        if not job.depends_on_period:
            self._check_data_is_current(period, is_redo=is_redo)
        if not is_redo and (limit := job.safeguards.figure_limit):
            planned = replace(
                planned, held_against=lambda log, draft: holds.entry_jumped_from(log, draft, period, limit)
            )
        if job.request.group_size != "auto":
            return planned
        options = ["--job", job.name, "--period", label]
        if is_redo:
            options += ["--reason", str(planned.request.reason)]
        if self.context.dry_run:
            options.append("--dry-run")
        command = self.context.config.command(self.context.store, "redo" if is_redo else "run", *options)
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
            is_latest = period == max(self.backlog.released_periods(job.schedule.every), default=None)
            if not is_latest or job.schedule.due_at(period.following) <= self.context.now:
                raise Refusal(
                    f"{_ONLY_THE_LATEST} Use withdraw on its entry, or release with --corrects. Neither reads the "
                    "batch file, so name the batch's ledger with --ledger."
                )
        path = job.source.at(period.label)
        if urls.is_url(path):
            return
        last_id = None if is_redo else max(self.backlog.entry_ids.values(), default=None)
        last_release = self.history.entry(last_id).recorded_at if last_id else None
        job.safeguards.check_changed(
            Path(path), job.source.shown(period.label), job.schedule.begins_at(period), last_release
        )

    def _size_before(self, period: Period) -> PeriodSize | None:
        """Return the nearest earlier period that is neither withdrawn nor held, with its number of people, or None.

        In a dry run, a period that would have been released counts too.
        """
        sizes = [self.last_rehearsed] if self.last_rehearsed else []
        with self.context.store.read() as log:
            nearest = next(log.good_periods_before([self.job.name, *self.backlog.earlier_jobs], period), None)
        if nearest:
            earlier_period, entry = nearest
            sizes.append(PeriodSize(earlier_period, people=entry.group_size or 0))
        return max(sizes, key=lambda size: size.period, default=None)

    def _with_outputs(self, state: PeriodState, just_released: Release | None = None) -> PeriodState:
        """Write each of a recorded period's outputs that is missing or outdated, and return the updated state.

        Nothing else writes an output, so this is where a held entry is stopped: its state becomes "held".
        `just_released` is the entry, if this run made it. A new correction overwrites whatever is there. An output that
        cannot be written makes the state "failed". A dry run writes nothing.
        """
        try:
            entry = just_released or self.history.latest_version(state.entry or 0)
            if entry.is_held:
                return self.history.held_state(self.job, entry)._replace(
                    epsilon=state.epsilon, over_budget=state.over_budget, new_roster=state.new_roster
                )
        except LedgerError as error:
            return state._replace(state="failed", error=error.message.spelled(in_toml))
        if self.context.dry_run:
            return state
        is_new_correction = bool(just_released and just_released.corrects)
        for output in self.job.outputs:
            try:
                path = Path(output.at(state.period))
                if outputs.would_show_held_figures(path, entry):
                    continue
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
    """Return the names in a folder, or an empty set if it cannot be read."""
    try:
        return frozenset(os.listdir(folder))
    except OSError:
        return frozenset()
