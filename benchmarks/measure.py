"""Timing, test data and the table of results."""

import shutil
import statistics
import subprocess
import sys
import time
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import duckdb

from ledger import Ledger

WORK = Path(__file__).parent / ".work"
PROGRAM = [sys.executable, "-m", "ledger"]
ROUNDS = 5
SURVEY_ROWS = 600_000
_CONFIG = WORK.parent.parent / "config"

# A child's peak memory starts at its parent's, so a small parent starts it.
_LAUNCHER = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6, status, file=sys.stderr)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float = 0.0
    out: str = ""

    def __str__(self):
        return f"{self.seconds:.2f} s" + (f", {self.megabytes:.0f} MB" if self.megabytes else "")


def process(*command, keep_output=True, stdin=None, refused=None):
    """`refused` is part of the message that the command must fail with."""
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    output = subprocess.PIPE if keep_output else subprocess.DEVNULL
    done = subprocess.run(launch, stdin=stdin, stdout=output, stderr=subprocess.PIPE, text=True)
    seconds, megabytes, status = done.stderr.split()[-3:]
    if refused not in done.stderr if refused else status != "0":
        raise RuntimeError(f"{command} did not end as expected:\n{done.stderr}")
    return Cost(float(seconds), float(megabytes), done.stdout)


def call(work):
    began = time.perf_counter()
    work()
    return Cost(time.perf_counter() - began)


def compare(contenders, rounds=ROUNDS):
    """Each one's median time and highest memory. They take turns, so that a slow spell falls on all alike."""
    costs = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            costs[name].append(contender())
    return {
        name: Cost(statistics.median(c.seconds for c in each), max(c.megabytes for c in each), each[-1].out)
        for name, each in costs.items()
    }


def table(*titles):
    print()
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


_SALARY = "(2000000 + hash(i) % 15000000) / 100"
_DEPARTMENT = "['Sales', 'Ops', 'Legal'][1 + i % 3] AS department"
_NAME = "'Zoë ' || translate(CAST(hash(i) % 1000000 AS VARCHAR), '0123456789', 'aeinrhlbdk')"
_COLUMNS = {
    "plain": f"i AS id, {_DEPARTMENT}, {_SALARY} AS salary",
    "payslips": f"i % 1000000 AS id, {_DEPARTMENT}, round({_SALARY} / 10, 2) AS salary",
    "dollars": f"i AS id, {_DEPARTMENT}, '$' || format('{{:,.2f}}', {_SALARY}) AS salary",
    "mixed": f"'E' || i AS id, {_NAME} AS name, {_DEPARTMENT}, DATE '2000-01-01' + CAST(i % 9000 AS INTEGER) AS hired, "
    f"{_SALARY} AS salary, CASE WHEN i % 10 = 0 THEN 'part time, since May' ELSE '' END AS note",
}


def salaries(rows, suffix="csv", kind="plain"):
    """A made-up payroll, kept between runs. A "mixed" one has six columns, all in quotes."""
    path = WORK / f"salaries-{rows}{'' if kind == 'plain' else f'-{kind}'}.{suffix}"
    if not path.exists():
        WORK.mkdir(exist_ok=True)
        query, quoting = (
            f"SELECT {_COLUMNS[kind]} FROM range({rows}) t(i)",
            "(FORCE_QUOTE *)" if kind == "mixed" else "",
        )
        with duckdb.connect() as connection:
            connection.execute("SET enable_progress_bar = false")
            connection.execute(f"COPY ({query}) TO '{WORK}/partial.{suffix}' {quoting}")
        (WORK / f"partial.{suffix}").rename(path)
    return path


def survey(rows):
    """The sample survey in config/, with its answers repeated under new ids until it has this many rows."""
    header, *lines = (_CONFIG / "survey-2026.csv").read_text().splitlines(keepends=True)
    answers = cycle(line.partition(",")[2] for line in lines)
    WORK.mkdir(exist_ok=True)
    path = WORK / f"staff-survey-{rows}.csv"
    path.write_text(header + "".join(f"R{n},{next(answers)}" for n in range(rows)))
    return path


def scratch(name):
    shutil.rmtree(WORK / name, ignore_errors=True)
    (WORK / name).mkdir(parents=True)
    return WORK / name


def empty_ledger(name="empty"):
    with Ledger.create(scratch(name) / "ledger.db") as ledger:
        return ledger.location


def release(ledger, source, *more, column="salary", size="auto", program=PROGRAM, **options):
    scenario = ["--column", column, "--bounds", 0, 200_000, "--unit", "USD", "--epsilon", 1, "--group-size", size]
    scenario += ["--one-row-per-person"] if size == "auto" else []
    return process(
        *program, "--ledger", ledger, "release", source, *scenario, "--roster", "staff", "--json", *more, **options
    )


def release_survey(ledger, source, *more, program=PROGRAM):
    """Release the sample survey by department, with its ids checked, and return the cost."""
    scenario = ["--codebook", _CONFIG / "survey-codebook.csv", "--by-public", "department", "--epsilon", 2]
    scenario += ["--person-column", "respondent", "--group-size", "auto", "--roster", "staff"]
    return process(*program, "--ledger", ledger, "release", source, *scenario, *more, keep_output=False)


def environment(name, *packages):
    """The programs' folder of an environment with only these packages. pip compiles their bytecode."""
    folder = WORK / "envs" / name.lower()
    if not folder.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "-q", *packages], check=True, capture_output=True)
    return folder / "bin"


def installed():
    """dp-ledger as a user has it."""
    return [environment("dp-ledger", f"{WORK.parent.parent}[workbooks]") / "dp-ledger"]
