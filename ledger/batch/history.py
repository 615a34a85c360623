"""Which of a job's periods the ledger already has, under its name or an earlier one."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from ledger.audit import search
from ledger.batch.config import Config, Job
from ledger.model.entries import Json, Release
from ledger.store.store import Store
from ledger.values import names
from ledger.values.times import Period


class PeriodState(NamedTuple):
    """`state` is released, done, due, waiting, overdue or failed. `error` also says what a period waits for."""

    job: str
    period: str
    state: str
    entry: int | None = None
    error: str | None = None
    epsilon: str | None = None
    output_written: bool = False
    over_budget: bool = False
    new_roster: bool = False

    def to_json(self) -> Json:
        return self._asdict()


@dataclass(frozen=True)
class Backlog:
    """`done` has the entry ids of scheduled periods, and `open` the periods that a run should release."""

    done: dict[str, int]
    open: dict[str, Period]
    earlier_jobs: tuple[str, ...]
    has_history: bool


def release_entry(store: Store, id: int) -> Release:
    entry = search.entry(store, id)
    assert isinstance(entry, Release)  # Only a release has a job.
    return entry


class History:
    def __init__(self, store: Store, config: Config) -> None:
        self._store = store
        with store.read() as log:
            self._by_job = log.periods_by_job()
        self._unlisted = self._by_job.keys() - config.jobs.keys()

    def backlog(self, job: Job, now: datetime) -> Backlog:
        due = job.schedule.due_by(now)
        released = self._by_job.get(job.name, {})
        earlier: set[str] = set()
        if self._unlisted and not due.keys() <= released.keys():
            earlier = self._earlier_names(job, [label for label in due if label not in released])
            for name in sorted(earlier):
                released = self._by_job[name] | released
        done = {label: released[label] for label in due if label in released}
        open_ = {label: period for label, period in due.items() if label not in done} if len(done) < len(due) else {}
        if not job.depends_on_period:  # Today's data can stand only for the latest period.
            open_ = {label: each for label, each in open_.items() if job.schedule.due_at(each.following) > now}
        # After a change of `every`, the old periods say nothing of the new ones.
        has_history = bool(done) or any(
            getattr(Period.named(each), "length", "") == job.schedule.every for each in released
        )
        return Backlog(done, open_, tuple(sorted(earlier)), has_history)

    def _latest(self, name: str) -> Release:
        return release_entry(self._store, max(self._by_job[name].values()))

    def _earlier_names(self, job: Job, missing: list[str]) -> set[str]:
        """Jobs, no longer in the file, that made this very request, and the names that their entries say they had.

        Entries pass the names on, so that a job which was renamed can later be edited.
        """

        def inherited(heirs: set[str]) -> set[str]:
            said = (name for heir in heirs & self._by_job.keys() for name in self._latest(heir).earlier_jobs or ())
            return (heirs | set(said)) & self._unlisted

        found = inherited({job.name})
        missing = [label for label in missing if not any(label in self._by_job[name] for name in found)]
        planned = [job.release(label) for label in (missing if job.depends_on_period else missing[-1:])]
        with self._store.read() as log:
            makers = log.jobs_for([fingerprint for each in planned for fingerprint in each.fingerprints])
        return found | inherited(makers & self._unlisted)

    @cached_property
    def _unlisted_entries(self) -> list[Release]:
        return [self._latest(name) for name in sorted(self._unlisted)]

    def look_alike(self, job: Job, periods: list[str]) -> str | None:
        """A job, no longer in the file, that released one of these periods from the same data with other numbers."""
        for entry in self._unlisted_entries:
            if entry.period and names.fold(entry.roster) == names.fold(job.request.roster):
                planned = job.release(entry.period)
                request = planned.request
                ours = (
                    planned.source.name,
                    request.column,
                    " / ".join(request.group_columns) or None,
                    " and ".join(map("=".join, request.conditions)) or None,
                )
                same_data = ours == (entry.source, entry.column, entry.by_public, entry.where_public)
                if same_data and not self._by_job[str(entry.job)].keys().isdisjoint(periods):
                    return entry.job
        return None
