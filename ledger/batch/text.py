"""Batch runs and their status, for a terminal."""

from collections.abc import Iterator
from datetime import datetime
from itertools import chain

from ledger.accounting.forecast import Forecast
from ledger.batch.history import PeriodState
from ledger.batch.status import Status
from ledger.render.shared import report_words
from ledger.render.shared.terminal import table, wrapped
from ledger.values import figures

_MOST_PERIODS = 13


def period(state: PeriodState) -> str | None:
    """A line for a period in which something happened, or should have."""
    if state.state == "done":
        return f"{state.job} {state.period}: output rebuilt from entry {state.entry}" if state.output_written else None
    notes = (", on a new roster" if state.new_roster else "") + (", over budget" if state.over_budget else "")
    people = figures.counted(state.group_size or 0, "person", "people")
    said = {
        "released": f"released as entry {state.entry}, {people}, epsilon {state.epsilon}{notes}",
        "due": f"due, with {people}, and would spend epsilon {state.epsilon}",
    }
    return f"{state.job} {state.period}: {said.get(state.state) or f'{state.state}. {state.error}'}"


def already_corrected(state: PeriodState) -> str:
    return f"{state.job} {state.period}: already corrected, as entry {state.entry}. Nothing was spent."


def status(shown: Status) -> Iterator[str]:
    rows = (
        (
            job.job,
            f"{job.last_period} (entry {job.last_entry})" if job.last_period else "none",
            f"{job.next_due[:16].replace('T', ' ')} UTC" if job.next_due else "ended",
            str(len(job.overdue) or ""),
        )
        for job in shown.jobs
    )
    yield from table(chain([("job", "last release", "next due", "overdue")], rows), "<<<>")
    if open_ := [each for each in shown.periods if each.state != "done"]:
        yield ""
        yield from table(((each.job, each.period, each.state, each.error or "") for each in open_), "<<<<")
        yield "To learn why a period is open, run dp-ledger batch run with --dry-run."
    for job in shown.jobs:
        if job.codebook_error:
            yield from wrapped(f"{job.job} can release nothing until this is mended: {job.codebook_error}", rest="  ")
        if job.missed:
            missed = f"{figures.counted(len(job.missed), 'period')} from {job.missed[0]}"
            yield from wrapped(f"{job.job} missed {missed}, which today's data cannot stand for.", rest="  ")
        for output in job.changed_outputs:
            yield from wrapped(
                f"{job.job}: {output} no longer matches its entry. Delete it, and a run rebuilds it.", rest="  "
            )
    if shown.until:
        yield ""
        yield f"Forecast to {shown.until}"
        for each in shown.forecast:
            yield from wrapped(_forecast(each), "  ", "    ")
            yield from _periods(each)
        if shown.delta:
            yield from wrapped(report_words.BOUNDS_NOTE)


def _periods(each: Forecast) -> Iterator[str]:
    rows = (
        (
            f"{one.period}:",
            figures.in_full(one.epsilon),
            f"of {figures.in_full(one.budget)}",
            "OVER BUDGET" if one.over_budget else "",
        )
        for one in each.periods[:_MOST_PERIODS]
        if one.period
    )
    yield from table(rows, "<><<", "    ")
    if more := len(each.periods[_MOST_PERIODS:]):
        yield f"    and {more:,} more, which --json lists"


def _forecast(each: Forecast) -> str:
    said = (
        f"{each.roster}: epsilon {figures.in_full(each.lifetime_epsilon)} now, "
        f"and {figures.in_full(each.total_epsilon)} after {figures.counted(each.scheduled_releases, 'more release')}."
    )
    if each.budget:
        budget = f"its budget of {figures.in_full(each.budget)}{f' per {each.budget_per}' if each.budget_per else ''}"
        its = "Its epsilon" if each.lifetime_delta or each.exact_releases else "It"
        said += (
            f" It is past {budget} on {each.passes_budget_on}."
            if each.passes_budget_on
            else f" {its} stays within {budget}."
        )
    if each.worst_case_epsilon != each.total_epsilon:
        said += f" With the other rosters that its people may be on, it is {figures.in_full(each.worst_case_epsilon)}."
    if each.lifetime_delta:
        said += f" Its delta is {figures.small(each.lifetime_delta)}."
    if each.exact_releases:
        said += f" No epsilon covers its {figures.counted(each.exact_releases, 'figure')} with no noise."
    for name, bound in each.composed._asdict().items() if each.composed else ():
        said += f" The {name} bound is {figures.cost(*bound)}."
    return said


def metrics(shown: Status) -> list[str]:
    from ledger.render.data.metrics import Gauges

    helps = {
        "job_last_release_timestamp_seconds": "When the job's latest period was released; 0 if none was.",
        "job_open_periods": "Periods that are due and not released.",
        "job_overdue_periods": "Open periods that are overdue.",
        "job_changed_outputs": "Outputs that no longer match their entries.",
    }
    rows = []
    for job in shown.jobs:
        last = datetime.fromisoformat(job.last_released_at).timestamp() if job.last_released_at else 0
        rows.append(
            (job.job, dict(zip(helps, [last, len(job.open), len(job.overdue), len(job.changed_outputs)], strict=True)))
        )
    # Prometheus keeps the label "job" for the target that it scrapes.
    return Gauges("batch_job", helps, rows).text().removesuffix("\n").split("\n")
