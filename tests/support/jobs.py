"""Batch files and their data."""

import json
import os
from pathlib import Path

from ledger.batch import config, runner, status
from tests.support.files import write
from tests.support.ledgers import Clock, store_of

JOB = {
    "source": "pay/{period}.csv",
    "column": "salary",
    "bounds": [0, 200_000],
    "epsilon": 0.25,
    "group_size": "auto",
    "one_row_per_person": True,
    "roster": "staff",
    "every": "month",
    "start": "2020-01",
    "output": "out/{job}/{period}.json",
}
MONTHS = ["2020-01", "2020-02", "2020-03"]


def configure(file="jobs.toml", /, **jobs):
    def table(title, keys):
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in keys.items() if value is not None)
        return f"[{title}]\n" + "".join(lines)

    tables = (table(f"jobs.{name}", JOB | own) for name, own in (jobs or {"pay": {}}).items())
    return write(Path(file).absolute(), 'ledger = "${DP_LEDGER}"\n' + "".join(tables))


def payroll(size, salary=1):
    return "id,salary\n" + "".join(f"p{number},{salary}\n" for number in range(size))


def deliver(*periods, text=None, folder="pay", changed=None):
    for period in periods:
        path = write(Path(f"{folder}/{period}.csv"), payroll(2) if text is None else text)
        if changed:
            os.utime(path, (Clock(changed)().timestamp(),) * 2)


def run(ledger, moment, file="jobs.toml", work=runner.run, **options):
    store_of(ledger).clock = Clock(moment)
    return {(each.job, each.period): each for each in work(store_of(ledger), config.load(file), **options)}


def status_at(ledger, moment, file="jobs.toml"):
    store_of(ledger).clock = Clock(moment)
    return status.status(store_of(ledger), config.load(file))


def states(found):
    return [each.state for each in found.values()]
