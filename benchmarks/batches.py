"""Many scheduled jobs."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

from benchmarks.measure import PROGRAM, compare, empty_ledger, process, row, salaries, table
from ledger import Ledger
from ledger.store.store import Store
from ledger.values.times import Period

SIZES = (100, 1000)


def _config(jobs, every, start):
    ledger = empty_ledger("batch")
    text = f"""ledger = "ledger.db"
[defaults]
source = "{salaries(1000)}"
column = "salary"
bounds = [0, 200000]
epsilon = 0.01
group_size = "auto"
one_row_per_person = true
allow_unchanged = true
every = "{every}"
start = "{start.label}"
output = "published/{{job}}/{{period}}.json"
"""
    with open(f"{ledger}.toml", "w") as file:
        file.write(text + "".join(f'[jobs.job-{n}]\nroster = "roster-{n}"\n' for n in range(jobs)))
    return ledger, file.name


def _all_due(jobs):
    _, config = _config(jobs, "month", Period.around(datetime.now(UTC).date() - timedelta(40), "month"))
    cost = process(*PROGRAM, "batch", "run", config)
    if cost.out.count("released") != jobs:
        raise RuntimeError(cost.out)
    return cost


def _none_due(jobs, every):
    """The history is written directly: its outputs are empty files, and its entries have no answers."""
    now = datetime.now(UTC)
    start = Period.around(now.date() - timedelta(365), every)
    labels = [period.label for period in start.through(now.date())][:-1]
    ledger, config = _config(jobs, every, start)
    store = Store(ledger)
    with Ledger(ledger) as opened:
        draft = opened.release([1], bounds=(0, 1), epsilon=1, group_size=1, roster="any", dry_run=True).entry
    with store.write() as log:
        for n in range(jobs):
            (folder := store.database.path.parent / f"published/job-{n}").mkdir(parents=True)
            for label in labels:
                log.append(replace(draft, roster=f"roster-{n}", job=f"job-{n}", period=label))
                (folder / f"{label}.json").touch()
    [cost] = compare({0: partial(process, *PROGRAM, "batch", "run", config)}).values()
    if cost.out:
        raise RuntimeError(cost.out)
    return cost


def run():
    table("`batch run`", *(f"{size:,} jobs" for size in SIZES))
    costs = [_all_due(size) for size in SIZES]
    row("all due, 1,000 rows each", *costs)
    for every in ("month", "day"):
        costs = [_none_due(size, every) for size in SIZES]
        row(f"none due, a year of history by {every}", *costs)
