"""Formats batch runs and their status as text for a terminal."""

from collections.abc import Iterator
from itertools import chain

from ledger.accounting.forecast import Forecast, PeriodForecast
from ledger.batch.history import PeriodState
from ledger.batch.status import Status
from ledger.model.outcome import BudgetUse
from ledger.render.shared import report_words, words
from ledger.render.shared.terminal import safe, table, wrapped
from ledger.values import figures

_MOST_PERIODS = 13


def period(state: PeriodState) -> str | None:
    """Return the line that `batch run` prints for a period, or None if it was already done and nothing was written."""
    if state.state == "done":
        return f"{state.job} {state.period}: output rebuilt from entry {state.entry}" if state.output_written else None
    notes = (", on a new roster" if state.new_roster else "") + (", over budget" if state.over_budget else "")
    people = figures.counted(state.group_size or 0, "person", "people")
    descriptions = {
        "released": f"released as entry {state.entry}, {people}, epsilon {state.epsilon}{notes}",
        "accepted": f"the figures of entry {state.entry} are accepted. Nothing was spent.",
        "due": f"due, with {people}, and would spend epsilon {state.epsilon}",
    }
    breach = " The roster is over budget." if state.over_budget else ""
    description = descriptions.get(state.state, f"{state.state}. {state.error}{breach}")
    return f"{state.job} {state.period}: {description}"


def already_corrected(state: PeriodState) -> str:
    return f"{state.job} {state.period}: already corrected, as entry {state.entry}. Nothing was spent."


def status(batch_status: Status) -> Iterator[str]:
    """Yield the lines of `batch status`: a table of jobs, the open and held periods, any problems, and the forecast."""
    rows = (
        (
            job.job,
            f"{job.last_period} (entry {job.last_entry})" if job.last_period else "none",
            f"{job.next_due[:16].replace('T', ' ')} UTC" if job.next_due else "ended",
            str(len(job.overdue) or ""),
        )
        for job in batch_status.jobs
    )
    yield from table(chain([("job", "last release", "next due", "overdue")], rows), "<<<>")
    if open_ := [state for state in batch_status.periods if state.state not in ("done", "held")]:
        yield ""
        yield from table(((state.job, state.period, state.state, state.error or "") for state in open_), "<<<<")
        for command in batch_status.dry_run_commands:
            yield safe(f"To learn why a period is open, run `{command}`.")
    for state in batch_status.periods:
        if state.state == "held":  # It is not wrapped, so that its commands can be copied.
            yield ""
            yield safe(str(period(state)))
    for job in batch_status.jobs:
        if job.codebook_error:
            yield from wrapped(f"{job.job} can release nothing until this is mended: {job.codebook_error}", rest="  ")
        if job.missed:
            missed = f"{figures.counted(len(job.missed), 'period')} from {job.missed[0]}"
            yield from wrapped(f"{job.job} missed {missed}, which today's data cannot stand for.", rest="  ")
        for output in job.changed_outputs:
            if output in job.outdated_outputs:
                verdict = "was written before its figures were withdrawn or corrected. The next run rewrites it"
            else:
                verdict = "no longer matches its entry. Delete it, and a run rebuilds it"
            yield from wrapped(f"{job.job}: {output} {verdict}.", rest="  ")
    if batch_status.until:
        yield ""
        yield f"Forecast to {batch_status.until}"
        for forecast in batch_status.forecast:
            yield from wrapped(_forecast_paragraph(forecast), "  ", "    ")
            yield from _budget_period_table(forecast)
        if batch_status.delta:
            yield from wrapped(report_words.BOUNDS_NOTE)


def _budget_period_table(forecast: Forecast) -> Iterator[str]:
    """Yield a table of the forecast epsilon in the first few budget periods. A lifetime budget gives no lines."""
    rows = (
        (
            f"{budget_period.period}:",
            figures.in_full(budget_period.epsilon),
            f"of {figures.in_full(budget_period.budget)}",
            f"{'OVER BUDGET: ' if budget_period.over_budget else ''}{_share_and_rest(budget_period)}",
        )
        for budget_period in forecast.periods[:_MOST_PERIODS]
        if budget_period.period
    )
    yield from table(rows, "<><<", "    ")
    if len(forecast.periods) > _MOST_PERIODS:
        yield f"    and {len(forecast.periods) - _MOST_PERIODS:,} more, which --json lists"


def _share_and_rest(forecast: PeriodForecast) -> str:
    """Return how much of a budget the plan will have used, and how much it leaves, as in "75% used, 1 left"."""
    return words.share_and_rest(BudgetUse(forecast.budget, per=None, period=forecast.period, spent=forecast.epsilon))


def _forecast_paragraph(forecast: Forecast) -> str:
    """Return a paragraph on one roster's forecast: its totals, its budget, and any caveats and composed bounds."""
    text = (
        f"{forecast.roster}: epsilon {figures.in_full(forecast.lifetime_epsilon)} now, "
        f"and {figures.in_full(forecast.total_epsilon)} "
        f"after {figures.counted(forecast.scheduled_releases, 'more release')}."
    )
    if forecast.budget:
        per = f" per {forecast.budget_per}" if forecast.budget_per else ""
        budget = f"its budget of {figures.in_full(forecast.budget)}{per}"
        subject = "Its epsilon" if forecast.lifetime_delta or forecast.exact_releases else "It"
        text += (
            f" It is past {budget} on {forecast.passes_budget_on}."
            if forecast.passes_budget_on
            else f" {subject} stays within {budget}."
        )
        if not forecast.budget_per:  # A budget per period has this in its table.
            text += f" The plan ends with {_share_and_rest(forecast.periods[0])}."
    if forecast.worst_case_epsilon != forecast.total_epsilon:
        text += (
            f" With the other rosters that its people may be on, it is {figures.in_full(forecast.worst_case_epsilon)}."
        )
    if forecast.lifetime_delta:
        text += f" Its delta is {figures.small(forecast.lifetime_delta)}."
    if forecast.exact_releases:
        text += f" No epsilon covers its {figures.counted(forecast.exact_releases, 'figure')} with no noise."
    if forecast.composed:
        for name, bound in forecast.composed._asdict().items():
            text += f" The {name} bound is {figures.cost(*bound)}."
    return text
