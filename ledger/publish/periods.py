"""Recognises a table that follows one scheduled job through time, and finds the periods that are missing from it."""

from collections.abc import Sequence
from datetime import date, timedelta
from itertools import pairwise

from ledger.derived.selections import Selection, labels_apart
from ledger.derived.tables import TableLine
from ledger.model.entries import Release
from ledger.values.times import Period, Window

_ONE_DAY = timedelta(days=1)


def of_one_job(lines: Sequence[TableLine]) -> dict[Selection, Period]:
    """Return the period of each of a table's selections, if they are the same people in one job's periods, in order.

    Otherwise return an empty dictionary. The job may have been renamed along the way.
    """
    selections = list(dict.fromkeys(line.selection for line in lines))
    periods = {selection: period for selection in selections if (period := Period.named(selection.period or ""))}
    entries = [selection.entry for selection in periods if isinstance(selection.entry, Release)]
    jobs = {entry.job for entry in entries}
    follows_one_job = (
        len(entries) == len(selections)
        and any(jobs <= {entry.job, *(entry.earlier_jobs or ())} for entry in entries)
        and len(set(labels_apart(selections))) == 1
        and all(earlier < later for earlier, later in pairwise(periods.values()))
    )
    return periods if follows_one_job else {}


def gaps(lines: Sequence[TableLine]) -> dict[Selection, str]:
    """Return each run of periods that a job's table lacks, such as "2026-02 to 2026-04", by the selection after it.

    Where the job changed the length of its periods, the run is given in days.
    """
    runs = {}
    for (_, earlier), (selection, later) in pairwise(of_one_job(lines).items()):
        length = later.length if later.length == earlier.length else "day"
        if run := _periods_within(earlier.following.first_day, later.first_day - _ONE_DAY, length):
            runs[selection] = run
    return runs


def missing(lines: Sequence[TableLine], window: Window) -> list[str]:
    """Return each run of periods that a job's table lacks: its gaps, and any at either end of the dates asked for."""
    periods = list(of_one_job(lines).values())
    if not periods:
        return []
    first, last = periods[0], periods[-1]
    before = window.since and _periods_within(window.since, first.first_day - _ONE_DAY, first.length)
    after = window.until and _periods_within(last.following.first_day, window.until, last.length)
    return [run for run in (before, *gaps(lines).values(), after) if run]


def _periods_within(first_day: date, last_day: date, length: str) -> str | None:
    """Return the periods of this length that lie wholly within these days, as in "2026-02 to 2026-04", or None."""
    first = Period.around(first_day - _ONE_DAY, length).following
    last = Period.around(Period.around(last_day + _ONE_DAY, length).first_day - _ONE_DAY, length)
    return " to ".join(dict.fromkeys([first.label, last.label])) if first <= last else None
