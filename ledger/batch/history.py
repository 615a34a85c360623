"""Which of a job's periods are done. `run`, `redo` and `status` all ask here.

A job is known by its name alone, and by the names that it is declared to have had.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from ledger.audit import search
from ledger.batch import holds
from ledger.batch.config import Config, Job
from ledger.model.entries import Json, Release
from ledger.store.store import Store
from ledger.values import names
from ledger.values.times import Period


class PeriodState(NamedTuple):
    """The state of one period of one job, as `batch run` and `batch status` report it.

    `state` is released, done, held, accepted, due, waiting, overdue or failed. `error` says why a period failed or is
    held, or what it waits for.
    """

    job: str
    period: str
    state: str
    entry: int | None = None
    error: str | None = None
    epsilon: str | None = None
    group_size: int | None = None
    output_written: bool = False
    over_budget: bool = False
    new_roster: bool = False

    def to_json(self) -> Json:
        return self._asdict()


@dataclass(frozen=True)
class Backlog:
    """Which of a job's periods are released, and which are still to do.

    The dicts are keyed by a period's label, such as "2027-03". If a period was corrected, its entry id is that of the
    latest correction.
    """

    # The entry id of every period that the job has ever released, even if today's schedule leaves it out.
    entry_ids: dict[str, int]
    # The part of `entry_ids` that is held, and the part that is not held and is in today's schedule.
    held: dict[str, int]
    done: dict[str, int]
    # The periods that a run should release.
    open: dict[str, Period]
    # Due periods that can no longer be released: the job's data does not depend on the period, and a later one is due.
    missed: list[Period]
    # The job's former names.
    earlier_jobs: tuple[str, ...]

    def released_periods(self, length: str) -> list[Period]:
        """Return the released periods of one length, such as "month", in order.

        If the job's `every` was changed, its periods of the old length are left out.
        """
        return sorted(period for period in map(Period.named, self.entry_ids) if period and period.length == length)


class JobHistory:
    """A snapshot of the periods that each job has released, and of the entries that are corrected, withdrawn or held.

    A job is "unlisted" if the ledger has it and the batch file does not, as happens when a job is renamed.
    """

    def __init__(self, store: Store, config: Config) -> None:
        self._store, self._config = store, config
        with store.read() as log:
            self._by_job = log.periods_by_job()
            self._corrections, self.withdrawn = log.corrections_and_withdrawals()
            self._held_ids = log.held_ids()
        self.corrections = set(self._corrections.values())
        self._unlisted = self._by_job.keys() - config.jobs.keys()

    def entry(self, id: int) -> Release:
        entry = search.entry(self._store, id)
        assert isinstance(entry, Release)  # Only a release has a job.
        return entry

    def latest_version(self, id: int) -> Release:
        """Return the entry, or its latest correction, as the ledger has it now and not as the snapshot does."""
        entry = self.entry(id)
        return self.latest_version(entry.superseded_by) if entry.superseded_by else entry

    def held_state(self, job: Job, entry: Release) -> PeriodState:
        """Return the state of the period of a held entry, with the message that says how to settle it."""
        this_period = ("--job", job.name, "--period", str(entry.period))
        cause = holds.explanation(
            entry,
            self.entry(entry.held_against or 0),
            redo_command=self._config.command(self._store, "redo", *this_period, "--reason", "REASON"),
            accept_command=self._config.command(self._store, "run", *this_period, "--accept-figures"),
        )
        return PeriodState(job.name, str(entry.period), "held", entry.id, error=cause, group_size=entry.group_size)

    def backlog(self, job: Job, now: datetime) -> Backlog:
        """Return which of the job's periods are done, held, open and missed at `now`, counting its former names too."""
        due, earlier = job.schedule.due_by(now), self._earlier_names(job)
        released = self._released(job, earlier)
        held = dict(sorted((label, id) for label, id in released.items() if id in self._held_ids))
        done = {label: released[label] for label in due if label in released and label not in held}
        open_: dict[str, Period] = {}
        missed: list[Period] = []
        if len(done) < len(due):
            open_ = {label: period for label, period in due.items() if label not in released}
            if not job.depends_on_period:
                open_, missed = _open_and_missed(job, open_, released, now)
        return Backlog(entry_ids=released, held=held, done=done, open=open_, missed=missed, earlier_jobs=earlier)

    def _released(self, job: Job, earlier_names: Sequence[str]) -> dict[str, int]:
        """Return the id of the latest entry for each period that the job released, under any of its names."""
        released = self._by_job.get(job.name, {})
        for name in earlier_names:
            released = self._by_job[name] | released  # If both have a period, the one in `released` is kept.
        if self._corrections:
            released = {label: self._latest_correction(id) for label, id in released.items()}
        return released

    def _latest_correction(self, id: int) -> int:
        """Return the id of the last entry in the chain of corrections from `id`, or `id` if it was never corrected."""
        while id in self._corrections:
            id = self._corrections[id]
        return id

    def _earlier_names(self, job: Job) -> tuple[str, ...]:
        """Return the job's former names, sorted.

        They come from `renamed_from` and from the job's entries, so that `renamed_from` need not stay in the file.
        """
        if not self._unlisted:
            return ()
        job_names = [job.name, *(name for name in job.safeguards.renamed_from or () if name in self._unlisted)]
        for name in job_names:  # The list grows, so that a former name's own former names are followed too.
            if name in self._by_job:
                stored = self.entry(max(self._by_job[name].values())).earlier_jobs or ()
                job_names += [other for other in stored if other in self._unlisted and other not in job_names]
        return tuple(sorted(name for name in job_names if name != job.name))

    def question(self, job: Job, periods: Sequence[str]) -> str | None:
        """Return what the user must settle before a job with no history may release these periods, or None.

        Either `renamed_from` names a job that the ledger lacks, or an unlisted job made the same request for one of
        these periods, and may be this job under an old name.
        """
        if not self._unlisted:
            return None
        for former in job.safeguards.renamed_from or ():
            if former not in self._by_job:
                hint = names.suggestion(former, self._unlisted)
                return f'The ledger has no job "{former}", which renamed_from names.{hint}'
        others = self._unlisted - {*(job.safeguards.distinct_from or ()), *(job.safeguards.renamed_from or ())}
        with self._store.read() as log:
            same_requests = log.jobs_for(
                [fingerprint for period in periods for fingerprint in job.release(period).fingerprints]
            )
        for other, period in sorted(same_requests):
            if other in others and period in periods:
                return (
                    f'The job "{other}", which is not in this file, made the same request for {period}. If this is '
                    f'that job, add renamed_from = "{other}". If it is another, add distinct_from = "{other}".'
                )
        return None


def _open_and_missed(
    job: Job, unreleased: dict[str, Period], released: dict[str, int], now: datetime
) -> tuple[dict[str, Period], list[Period]]:
    """Return the unreleased periods that are still open, by label, and those that are missed.

    This is for a job that reads the same data for every period. Today's data can stand only for the latest period, so
    a period is missed once the next one is due. One older than a released period is neither, whatever the clock says.
    """
    last_released_day = max((period.last_day for period in map(Period.named, released) if period), default=None)
    open_, missed = {}, []
    for label, period in unreleased.items():
        if last_released_day and period.last_day < last_released_day:
            continue
        if job.schedule.due_at(period.following) > now:
            open_[label] = period
        else:
            missed.append(period)
    return open_, missed
