"""`batch run`."""

import functools
import os
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path

from ledger.accounting.release import Progress, recorded, release
from ledger.batch.config import Config, Job
from ledger.batch.history import Backlog, History, PeriodState, release_entry
from ledger.errors import LedgerError, NotArrived, NotFound, Refusal
from ledger.render import data
from ledger.render.files import write_atomically
from ledger.store.store import Store
from ledger.values import exact, names, times
from ledger.values.times import Period


def run(
    store: Store,
    config: Config,
    *,
    job: str | None = None,
    period: str | None = None,
    backfill: bool = False,
    dry_run: bool = False,
    starting: Callable[[str, str], Progress | None] = lambda job, period: None,
) -> Iterator[PeriodState]:
    """Release what is due. Each state is given once its entry, if it has one, is on disk."""
    if job is not None and job not in config.jobs:
        raise NotFound(f'The file has no job "{job}".{names.suggestion(job, config.jobs)}')
    jobs = [config.jobs[job]] if job else list(config.jobs.values())
    only = None if period is None else times.period("period", period)
    if only:
        jobs = [each for each in jobs if each.schedule.every == only.length]
        if not jobs:
            raise Refusal(f"--period {only.label} is a {only.length}, and no chosen job runs every {only.length}.")
    runner = _Runner(store, config, dry_run, starting)
    return (state for each in jobs for state in runner.job(each, only, backfill))


class _Runner:
    def __init__(
        self, store: Store, config: Config, dry_run: bool, starting: Callable[[str, str], Progress | None]
    ) -> None:
        self.store, self.config, self.dry_run, self.starting = store, config, dry_run, starting
        self.history = History(store, config)
        self.now: datetime = store.clock()
        # One listing of a folder is much quicker than a look at each of its files.
        self.listing = functools.lru_cache(maxsize=8)(_listing)

    def job(self, job: Job, only: Period | None, backfill: bool) -> Iterator[PeriodState]:
        backlog = self.history.backlog(job, self.now)
        done, open_ = backlog.done, list(backlog.open)
        if only:
            done = {only.label: done[only.label]} if only.label in done else {}
            open_ = [only.label] if only.label in open_ else []
            if not done and not open_:
                yield self._not_open(job, only)
        yield from self._done(job, done)
        objection = None if backfill or not open_ else self._objection(job, backlog, open_)
        for period in open_:
            yield (
                PeriodState(job.name, period, "failed", error=objection)
                if objection
                else self._release(job, period, backlog)
            )

    def _not_open(self, job: Job, period: Period) -> PeriodState:
        state, plan = "failed", job.schedule
        if plan.ends_at(period) > self.now:
            cause = f"It has not ended: it is in the future until {times.stamp(plan.ends_at(period))}."
        elif not plan.includes(period):
            cause = "It is outside the job's start and end, or in its skip list."
        elif plan.due_at(period) > self.now:
            state, cause = "waiting", f"The job's delay runs until {times.stamp(plan.due_at(period))}."
        else:
            cause = "The job's data does not depend on {period}, so only the latest period can be released."
        return PeriodState(job.name, period.label, state, error=cause)

    def _objection(self, job: Job, backlog: Backlog, periods: list[str]) -> str | None:
        """Why a job with no history should not start unasked."""
        if backlog.has_history:
            return None
        if other := self.history.look_alike(job, periods):
            return (
                f'The job "{other}" released this data for the same period. If this is that job, renamed and edited, '
                "move start past its periods; to release them again, run with --backfill."
            )
        if len(periods) > 1:
            cost = exact.plain(exact.EXACT.multiply(job.request.epsilon, len(periods)))
            due = f"{len(periods)} periods due, for epsilon {cost}"
            return f"The job has no history and {due}. Run with --backfill, or move start."
        return None

    def _done(self, job: Job, done: dict[str, int]) -> Iterator[PeriodState]:
        folder, file = os.path.split(job.output.template()) if job.output and not self.dry_run else ("", "")
        present = self.listing(folder) if file and "{period}" not in folder else frozenset()
        for period, id in done.items():
            state = PeriodState(job.name, period, "done", id)
            yield state if not file or file.replace("{period}", period) in present else self._with_output(job, state)

    def _release(self, job: Job, period: str, backlog: Backlog) -> PeriodState:
        try:
            planned = job.release(period, backlog.earlier_jobs, self.starting(job.name, period))
            # The output is looked at first: another runner writes it only after its entry.
            if job.output and os.path.lexists(job.output.at(period)) and not recorded(self.store, planned):
                raise Refusal(
                    f"{job.output.shown(period)} exists, but the ledger has no entry for it. "
                    "This may be the wrong ledger, or an old backup. If it is the right one, move the output away."
                )
            if job.ready and not job.ready.exists(period):
                raise NotArrived(f"{job.ready.shown(period)} does not exist yet.")
            outcome = release(self.store, planned, dry_run=self.dry_run)
        except LedgerError as error:
            state = "waiting" if isinstance(error, NotArrived) else "failed"
            return PeriodState(job.name, period, state, error=self.config.without_secrets(str(error)))
        if outcome.replayed:
            return self._with_output(job, PeriodState(job.name, period, "done", outcome.id))
        epsilon = exact.plain(job.request.epsilon)
        if self.dry_run:
            return PeriodState(job.name, period, "due", epsilon=epsilon)
        released = PeriodState(
            job.name,
            period,
            "released",
            outcome.id,
            epsilon=epsilon,
            over_budget=outcome.over_budget,
            new_roster=outcome.standing.first_use,
        )
        return self._with_output(job, released)

    def _with_output(self, job: Job, state: PeriodState) -> PeriodState:
        """Write the output if it is missing. It always comes from the ledger, so a rebuilt one is the same."""
        if job.output is None or self.dry_run or os.path.lexists(path := Path(job.output.at(state.period))):
            return state
        try:
            entry = release_entry(self.store, int(state.entry or 0))
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(
                path, data.groups_csv(entry) if path.suffix.lower() == ".csv" else data.document(entry.to_json())
            )
        except (OSError, LedgerError) as error:
            cause = error.strerror if isinstance(error, OSError) else self.config.without_secrets(str(error))
            problem = (
                f"Entry {state.entry} is recorded, but {job.output.shown(state.period)} could not be written: {cause}."
            )
            return state._replace(state="failed", error=f"{problem} The next run writes it, and spends nothing.")
        return state._replace(output_written=True)


def _listing(folder: str) -> frozenset[str]:
    try:
        return frozenset(os.listdir(folder))
    except OSError:
        return frozenset()
