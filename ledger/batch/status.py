"""`batch status`: where each job stands, and what the schedule will spend. No source is read."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

from ledger.accounting import composition
from ledger.accounting.forecast import Forecast, PlannedCosts, forecast
from ledger.batch import outputs
from ledger.batch.config import Config, Job
from ledger.batch.history import JobHistory, PeriodState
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
    # Periods since the last release that can no longer be released.
    missed: tuple[str, ...]
    # The output files that no longer match their entries.
    changed_outputs: tuple[str, ...]
    codebook_error: str | None


@dataclass(frozen=True)
class Status:
    """The result of `batch status`. `forecast` is empty unless an `until` date was given."""

    jobs: list[JobStatus]
    periods: list[PeriodState]
    until: date | None
    delta: Decimal | None
    forecast: list[Forecast]

    @property
    def needs_attention(self) -> bool:
        return any(job.overdue or job.changed_outputs or job.codebook_error for job in self.jobs)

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
    last_day = None if until is None else times.span("until", until).last_day
    checked_delta = None if delta is None else composition.parse_delta(delta)
    if last_day and not 0 <= (last_day - now.date()).days <= _MOST_FORECAST_DAYS:
        raise InvalidOption("until", "must be from today to 100 years ahead.")
    if checked_delta and not last_day:
        raise InvalidOption("delta", message("needs {until}: it applies to the forecast."))

    every_job: list[tuple[JobHistory, Job]] = []
    for config in configs:
        history = JobHistory(store, config)
        every_job += [(history, job) for job in config.jobs.values()]
    for name, count in Counter(job.name for _, job in every_job).items():
        if count > 1:
            raise LedgerError(f'Two of these files have a job "{name}", and the ledger takes them for one. Rename one.')
    jobs, periods = [], []
    planned: dict[str, PlannedCosts] = defaultdict(Counter)
    for history, job in every_job:
        backlog = history.backlog(job, now)
        # A job whose latest period takes the place of missed ones has been late since the first of them.
        open_ = [_state(job, period, [*backlog.missed, period][0], now) for period in backlog.open.values()]
        periods += [*(PeriodState(job.name, period, "done", id) for period, id in backlog.done.items()), *open_]
        latest = backlog.periods(job.schedule.every)[-1:]
        last = history.entry(backlog.released[latest[0].label]) if latest else None
        upcoming = job.schedule.next_after(now)
        jobs.append(
            JobStatus(
                job.name,
                last.period if last else None,
                last.id if last else None,
                times.stamp(last.released_at) if last else None,
                upcoming.label if upcoming else None,
                times.stamp(job.schedule.due_at(upcoming)) if upcoming else None,
                tuple(backlog.open),
                tuple(state.period for state in open_ if state.state == "overdue"),
                tuple(period.label for period in backlog.missed),
                tuple(_changed_outputs(store, job, backlog.done)),
                job.codebook_error,
            )
        )
        if last_day:
            due_by_then = job.schedule.due_by(datetime.combine(last_day, time.max, UTC)).values()
            days = [now.date()] * len(open_) + [
                due.date() for due in map(job.schedule.due_at, due_by_then) if due > now
            ]
            planned[job.request.roster].update((day, job.cost) for day in days)

    forecasts = forecast(store, planned, last_day, checked_delta) if last_day else []
    return Status(jobs, periods, last_day, checked_delta, forecasts)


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
    return PeriodState(
        job.name, period.label, "overdue" if job.schedule.overdue_at(late_since) <= now else state, error=cause
    )


def _changed_outputs(store: Store, job: Job, done: dict[str, int]) -> Iterator[str]:
    """Yield the outputs that have been changed. A missing output does not count, since the next run rebuilds it."""
    with store.read() as log:
        ids = list(done.values()) if job.outputs else []
        for entry in (entry for start in range(0, len(ids), PAGE) for entry in log.entries(ids[start : start + PAGE])):
            assert isinstance(entry, Release)
            for output in job.outputs:
                try:
                    is_current = outputs.is_current(outputs.read(Path(output.at(str(entry.period)))), entry)
                except OSError as error:
                    is_current = isinstance(error, FileNotFoundError | NotADirectoryError)
                if not is_current:
                    yield output.shown(str(entry.period))
