"""Releases by this version, beside the same releases by the `dp-ledger` program that $EARLIER_DP_LEDGER names."""

import os
import sys
from functools import partial
from pathlib import Path

import psycopg

from benchmarks.measure import (
    SURVEY_ROWS,
    compare,
    process,
    release,
    release_survey,
    row,
    salaries,
    scratch,
    survey,
    table,
)
from tests.support import servers

ROWS = 10_000_000


def _beside(programs, words, work, rounds):
    """Print the cost of `work` for each program. Each has a new ledger, since it may not open the other's format."""
    contenders = {}
    for name, program in programs.items():
        ledger = scratch(name) / "ledger.db"
        process(program, "--ledger", ledger, "init")
        contenders[name] = partial(work, ledger, program=[program])
    now, earlier = compare(contenders, rounds).values()
    row(words, now, earlier, f"{now.seconds / earlier.seconds:.2f}x")


def _load_survey(url):
    """Copy the survey into a table of PostgreSQL. Its answers are text, apart from one from 0 to 10."""
    text = survey(SURVEY_ROWS).read_text()
    names = text.partition("\n")[0].split(",")
    columns = ", ".join(f"{name} {'integer' if name == 'recommend' else 'text'}" for name in names)
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE TABLE survey ({columns})")
        with connection.cursor().copy("COPY survey FROM STDIN (FORMAT csv, HEADER)") as copy:
            copy.write(text)
        connection.execute("VACUUM ANALYZE survey")
        connection.execute("CHECKPOINT")


def run():
    if not (earlier := os.environ.get("EARLIER_DP_LEDGER")):
        print(
            '\nThe section "versions" was skipped. Set EARLIER_DP_LEDGER to the path of an earlier dp-ledger program.'
        )
        return
    beside = partial(_beside, {"now": Path(sys.executable).with_name("dp-ledger"), "earlier": earlier})
    table("a release", "now", process(earlier, "--version").out.strip(), "ratio")
    for rows, suffix, rounds in ((ROWS, "csv", 15), (ROWS, "parquet", 21), (1_000, "csv", 31), (1_000, "parquet", 31)):
        beside(f"{rows:,} rows, {suffix}", partial(release, source=salaries(rows, suffix), size=rows), rounds)
    with servers.PostgreSQL() as server:
        _load_survey(url := server.new_database())

        def work(ledger, program):
            return release_survey(ledger, url, "--table", "survey", program=program)

        beside(f"the sample survey in PostgreSQL, {SURVEY_ROWS:,} rows", work, rounds=3)
