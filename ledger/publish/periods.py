"""Recognises a table that follows one scheduled job through time, and finds the periods that are missing from it."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise

from ledger.derived.selections import Selection, labels_apart
from ledger.derived.tables import TableLine
from ledger.model.entries import Release
from ledger.values.times import Period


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
    missing = {}
    for (_, earlier), (selection, later) in pairwise(of_one_job(lines).items()):
        first_day, last_day = earlier.following.first_day, later.first_day - timedelta(days=1)
        if first_day <= last_day:
            length = later.length if later.length == earlier.length else "day"
            ends = dict.fromkeys(Period.around(day, length).label for day in (first_day, last_day))
            missing[selection] = " to ".join(ends)
    return missing
