"""`batch status`: where each job stands, and what the schedule will spend. No source is read."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

from ledger.accounting import composition
from ledger.accounting.forecast import Forecast, PlannedCosts, forecast
from ledger.batch import outputs
from ledger.batch.config import Config, Job
from ledger.batch.history import Backlog, JobHistory, PeriodState
from ledger.errors import InvalidOption, LedgerError, Refusal, message
from ledger.model.entries import Json, Release
from ledger.store.log import PAGE
from ledger.store.store import Store
from ledger.values import times, urls
from ledger.values.times import Period

_MOST_FORECAST_DAYS = 36_600


@dataclass(frozen=True)
class JobStatus:
    """One job's part of `batch status`: its latest release, its next period, and whatever needs attention."""

    job: str
    last_period: str | None
    last_entry: int | None
    last_released_at: str | None
    next_period: str | None
    next_due: str | None
    open: tuple[str, ...]
    overdue: tuple[str, ...]
    held: tuple[str, ...]
    # Periods since the last release that can no longer be released.
    missed: tuple[str, ...]
    # The output files that no longer match their entries.
    changed_outputs: tuple[str, ...]
    # Those of them that are unedited, but predate a withdrawal or a correction. The next run rewrites them.
    outdated_outputs: tuple[str, ...]
    # Why the job's codebook, unit or codes cannot be used.
    codebook_error: str | None


@dataclass(frozen=True)
class Status:
    """The result of `batch status`. `forecast` is empty unless an `until` date was given."""

    jobs: list[JobStatus]
    periods: list[PeriodState]
    until: date | None
    delta: Decimal | None
    forecast: list[Forecast]
    # For each batch file that has an open period, the command that says why it is open.
    dry_run_commands: list[str]

    @property
    def needs_attention(self) -> bool:
        return any(job.overdue or job.held or job.changed_outputs or job.codebook_error for job in self.jobs)

    def to_json(self) -> Json:
        content: Json = {
            "jobs": [vars(job) for job in self.jobs],
            "periods": [period.to_json() for period in self.periods],
        }
        if self.until:
            content |= {"until": self.until.isoformat(), "forecast": [roster.to_json() for roster in self.forecast]}
        return content | ({"tight_condition": composition.CONDITION} if self.delta else {})


def status(store: Store, *configs: Config, until: object = None, delta: object = None) -> Status:
    """Return the status of every job in these batch files.

    With `until`, it includes a forecast of each roster's spending up to that day. With `delta` too, the forecast has
    the composed bounds.
    """
    now = store.clock()
    last_day, checked_delta = _forecast_options(until, delta, now.date())
    jobs, periods = [], []
    planned: dict[str, PlannedCosts] = defaultdict(Counter)
    for history, job in _jobs_with_histories(store, configs):
        backlog = history.backlog(job, now)
        open_states = _open_states(job, backlog, now)
        periods += [PeriodState(job.name, label, state="done", entry=id) for label, id in backlog.done.items()]
        periods += [history.held_state(job, history.entry(id)) for id in backlog.held.values()]
        periods += open_states
        jobs.append(_job_status(store, history, job, backlog, open_states, now))
        if last_day:
            planned[job.request.roster].update((day, job.cost) for day in _release_days(job, backlog, now, last_day))
    forecasts = forecast(store, planned, last_day, checked_delta) if last_day else []
    open_jobs = {job.job for job in jobs if job.open}
    commands = [config.command(store, "run", "--dry-run") for config in configs if open_jobs & config.jobs.keys()]
    return Status(
        jobs=jobs, periods=periods, until=last_day, delta=checked_delta, forecast=forecasts, dry_run_commands=commands
    )


def _forecast_options(until: object, delta: object, today: date) -> tuple[date | None, Decimal | None]:
    """Validate the user's options, and return the forecast's last day and its delta. Either is None if not given."""
    last_day = None if until is None else times.span("until", until).last_day
    checked_delta = None if delta is None else composition.parse_delta(delta)
    if last_day and not 0 <= (last_day - today).days <= _MOST_FORECAST_DAYS:
        raise InvalidOption("until", "must be from today to 100 years ahead.")
    if checked_delta and not last_day:
        raise InvalidOption("delta", message("needs {until}: it applies to the forecast."))
    return last_day, checked_delta


def _jobs_with_histories(store: Store, configs: Sequence[Config]) -> list[tuple[JobHistory, Job]]:
    """Return every job in these batch files, each with its file's history. Refuse two jobs that have one name."""
    every_job: list[tuple[JobHistory, Job]] = []
    for config in configs:
        history = JobHistory(store, config)
        every_job += [(history, job) for job in config.jobs.values()]
    for name, count in Counter(job.name for _, job in every_job).items():
        if count > 1:
            raise LedgerError(f'Two of these files have a job "{name}", and the ledger takes them for one. Rename one.')
    return every_job


def _job_status(
    store: Store, history: JobHistory, job: Job, backlog: Backlog, open_states: list[PeriodState], now: datetime
) -> JobStatus:
    """Return one job's status. `open_states` has the state of each of its periods that is due and not released."""
    released = backlog.released_periods(job.schedule.every)
    last = history.entry(backlog.entry_ids[released[-1].label]) if released else None
    upcoming = job.schedule.next_after(now)
    changed, outdated = _changed_and_outdated_outputs(store, job, backlog.done)
    return JobStatus(
        job=job.name,
        last_period=last.period if last else None,
        last_entry=last.id if last else None,
        last_released_at=times.stamp(last.released_at) if last else None,
        next_period=upcoming.label if upcoming else None,
        next_due=times.stamp(job.schedule.due_at(upcoming)) if upcoming else None,
        open=tuple(backlog.open),
        overdue=tuple(state.period for state in open_states if state.state == "overdue"),
        held=tuple(backlog.held),
        missed=tuple(period.label for period in backlog.missed),
        changed_outputs=tuple(changed),
        outdated_outputs=tuple(outdated),
        codebook_error=job.measures_error,
    )


def _release_days(job: Job, backlog: Backlog, now: datetime, last_day: date) -> list[date]:
    """Return the day of each release that the job will make up to `last_day`. Periods already due count as today."""
    periods = job.schedule.due_by(datetime.combine(last_day, time.max, UTC)).values()
    future_days = [due.date() for due in map(job.schedule.due_at, periods) if due > now]
    return [now.date()] * len(backlog.open) + future_days


def _open_states(job: Job, backlog: Backlog, now: datetime) -> list[PeriodState]:
    """Return the state of each of the job's periods that is due and can still be released."""
    # If the job missed some periods, its lateness is counted from the first of those.
    first_missed = backlog.missed[0] if backlog.missed else None
    return [_state(job, period, late_since=first_missed or period, now=now) for period in backlog.open.values()]


def _state(job: Job, period: Period, late_since: Period, now: datetime) -> PeriodState:
    """Return the state of a period that is due and not released: "due", "waiting" for a file, or "overdue".

    Whether it is overdue is judged by `late_since`: the period itself, or the first missed period that it replaces.
    """
    locations = (location for location in (job.ready, job.source) if location and not urls.is_url(location.template()))
    state, cause = "due", None
    try:
        if absent := next((location for location in locations if not location.exists(period.label)), None):
            state, cause = "waiting", f"{absent.shown(period.label)} does not exist yet."
    except Refusal as refusal:
        cause = refusal.args[0]
    if job.schedule.overdue_at(late_since) <= now:
        state = "overdue"
    return PeriodState(job.name, period.label, state, error=cause)


def _changed_and_outdated_outputs(store: Store, job: Job, done: dict[str, int]) -> tuple[list[str], list[str]]:
    """Return the outputs that do not match their entries, and those of them that are merely outdated.

    An outdated output is unedited, but predates a withdrawal or a correction.
    A missing output is in neither list, since the next run rebuilds it. One that cannot be read counts as changed.
    """
    changed, outdated = [], []
    for entry in _releases(store, list(done.values()) if job.outputs else []):
        period = str(entry.period)
        for output in job.outputs:
            path = Path(output.at(period))
            try:
                content = outputs.read(path)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:
                content = None
            if outputs.is_current(content, entry):
                continue
            changed.append(output.shown(period))
            if outputs.is_outdated(store, content, entry) and not outputs.would_show_held_figures(path, entry):
                outdated.append(output.shown(period))
    return changed, outdated


def _releases(store: Store, ids: list[int]) -> Iterator[Release]:
    """Yield the releases with these ids. They are read a page at a time, so the caller may read the ledger too."""
    for start in range(0, len(ids), PAGE):
        with store.read() as log:
            page = list(log.entries(ids[start : start + PAGE]))
        for entry in page:
            assert isinstance(entry, Release)
            yield entry
