"""The gauges that `batch status --metrics` prints for Prometheus. config/alerts.yml has the rules that read them."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from ledger.batch.status import JobStatus, Status
from ledger.render.data.metrics import Gauges, GaugeValue

_JOB_GAUGES = {
    "job_ledger_readable": "1 if the job's ledger could be read. If it is 0, only the time of the check is given.",
    "job_last_check_timestamp_seconds": "When these gauges were written.",
    "job_last_release_timestamp_seconds": "When the job's latest period was released; 0 if none was.",
    "job_open_periods": "Periods that are due and not released.",
    "job_overdue_periods": "Open periods that are overdue.",
    "job_held_periods": "Periods whose figures jumped, and are not yet corrected, withdrawn or accepted.",
    "job_changed_outputs": "Outputs that no longer match their entries.",
}


def of_status(status: Status, now: datetime) -> list[str]:
    """Return the lines of Prometheus text that give each job's gauges."""
    return _lines({job.job: _gauge_values(job) for job in status.jobs}, now)


def of_unreadable_ledger(jobs: Iterable[str], now: datetime) -> list[str]:
    """Return the lines of Prometheus text that say that these jobs' ledger cannot be read."""
    return _lines({job: {"job_ledger_readable": 0} for job in jobs}, now)


def _gauge_values(job: JobStatus) -> dict[str, GaugeValue]:
    """Return one job's figures, by the name of their gauge."""
    last_release = datetime.fromisoformat(job.last_released_at).timestamp() if job.last_released_at else 0
    return {
        "job_ledger_readable": 1,
        "job_last_release_timestamp_seconds": last_release,
        "job_open_periods": len(job.open),
        "job_overdue_periods": len(job.overdue),
        "job_held_periods": len(job.held),
        "job_changed_outputs": len(job.changed_outputs),
    }


def _lines(values_by_job: Mapping[str, dict[str, GaugeValue]], now: datetime) -> list[str]:
    """Return the lines of Prometheus text for these figures, and for the time of the check."""
    defaults = dict.fromkeys(_JOB_GAUGES) | {"job_last_check_timestamp_seconds": int(now.timestamp())}
    rows = ((job, defaults | values) for job, values in values_by_job.items())
    # Prometheus keeps the label "job" for the target that it scrapes.
    return Gauges("batch_job", _JOB_GAUGES, rows).text().removesuffix("\n").split("\n")
