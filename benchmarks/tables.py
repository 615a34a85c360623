"""Many columns, derived figures, and the sources that are not CSV or Parquet."""

import random
import sys
from functools import partial

import duckdb
import pandas as pd
import polars as pl
import pyreadstat

from benchmarks.measure import (
    PROGRAM,
    ROUNDS,
    SURVEY_ROWS,
    WORK,
    call,
    compare,
    empty_ledger,
    process,
    release,
    release_survey,
    row,
    salaries,
    survey,
    table,
)
from ledger import Ledger
from tests.support.files import ROOT, write_rows
from tests.support.workbooks import write_book

WORDS = ["Never", "Rarely", "Sometimes", "Often", "Always"]


def _query(sql):
    return process(sys.executable, "-c", f"import duckdb; print(duckdb.sql({sql!r}).fetchall())")


def _beside(work, ours, other_name, other, rounds=ROUNDS):
    ours, other = compare({"ours": ours, "other": other}, rounds).values()
    row(work, ours, other_name, other, f"{ours.seconds / other.seconds:.2f}x")


def _survey(ledger, path, columns, size, *more):
    named = [word for at in range(columns) for word in ("--column", f"q{at}")]
    scenario = ["--bounds", 1, 5, "--epsilon", 2, "--group-size", size, "--roster", "staff", "--by-public", "team"]
    return process(*PROGRAM, "--ledger", ledger, "release", path, *named, *scenario, *more, keep_output=False)


def _numbers(rows, columns, teams):
    path = WORK / f"survey-{rows}-{columns}.csv"
    if not path.exists():
        answers = ", ".join(f"1 + hash(i, {at}) % 5 AS q{at}" for at in range(columns))
        duckdb.sql(f"COPY (SELECT 'team ' || i % {teams} AS team, {answers} FROM range({rows}) t(i)) TO '{path}'")
    return path


def _words(columns, suffix):
    path, draw = WORK / f"words-{columns}.{suffix}", random.Random(columns)
    if not path.exists():
        rows = [["team", *(f"q{at}" for at in range(columns))]]
        rows += ([f"team {n % 7}", *draw.choices(WORDS, k=columns)] for n in range(5_000))
        (write_rows if suffix == "csv" else write_book)(path, rows)
    return path


def sources():
    ledger, rows = empty_ledger(), 10**6
    table("1M rows, grouped", "dp-ledger", "beside", "its time", "ratio")
    parquet, scenario = salaries(rows, "parquet"), {"column": "salary", "bounds": (0, 200_000), "epsilon": 1}
    with Ledger(ledger) as opened:
        of = partial(opened.release, **scenario, group_size=rows, roster="staff", by_public="department")
        for name, frame in (("pandas", pd.read_parquet(parquet)), ("Polars", pl.read_parquet(parquet))):
            for words, options in (("", {}), (", with ids", {"person_column": "id"})):
                ours, other = (partial(call, partial(of, source, **options)) for source in (frame, parquet))
                _beside(f"a {name} frame{words}, in Python", ours, "the same Parquet file", other)
    of = partial(release, ledger, size=rows)
    lines = salaries(rows, "jsonl")
    floor = partial(_query, f"SELECT department, avg(salary) FROM '{lines}' GROUP BY ALL")
    _beside("JSON Lines", partial(of, lines, "--by-public", "department"), "DuckDB's own query", floor)
    for name, suffix in (("SPSS", "sav"), ("Stata", "dta")):
        if not (path := WORK / f"salaries-{rows}.{suffix}").exists():
            getattr(pyreadstat, f"write_{suffix}")(pd.read_parquet(parquet), path)
        floor = partial(process, sys.executable, "-c", f"import pyreadstat; pyreadstat.read_{suffix}({str(path)!r})")
        _beside(name, partial(of, path, "--by-public", "department"), "pyreadstat's read", floor)


def scores_and_labels():
    """Each beside the nearest release without it. The aim is at most 1.2 times as long."""
    # A ledger that has protected a column refuses to take it as public.
    ledger, other, score = empty_ledger(), empty_ledger("private"), "1..3=0; 4..5=100"
    private = [word for team in range(7) for word in ("--by-private", f"team=team {team}")]
    table("whole process", "dp-ledger", "beside", "its time", "ratio")
    for rows, columns in ((10_000_000, 1), (2_000_000, 20)):
        path, names = _numbers(rows, columns, 7), [f"q{at}" for at in range(columns)]
        plain = write_rows(WORK / "plain.csv", [["column", "lower", "upper"], *([name, 1, 5] for name in names)])
        scored = write_rows(WORK / "scored.csv", [["column", "score"], *([name, score] for name in names)])
        scenario = ["--epsilon", 2, "--group-size", rows, "--roster", "staff", "--codebook"]
        of, hiding = (
            partial(process, *PROGRAM, "--ledger", each, "release", path, *scenario, keep_output=False)
            for each in (ledger, other)
        )
        work = f"{columns} column{'s' if columns > 1 else ''} of {rows // 10**6}M rows"
        by_public = partial(of, plain, "--by-public", "team")
        _beside(f"{work}, `--by-private`", partial(hiding, plain, *private), "`--by-public`", by_public)
        _beside(f"{work}, with `score`", partial(of, scored), "no score", partial(of, plain))


def themes_only():
    """The sample survey in config/. Without `--themes-only`, the same questions are read and each one is released."""
    table("the engagement index, by department", "`--themes-only`", "beside", "its time", "ratio")
    for rows, rounds in ((1_200, 21), (SURVEY_ROWS, 9)):
        whole = partial(release_survey, empty_ledger(), survey(rows), "--column", "Engagement index")
        _beside(f"{rows:,} rows", partial(whole, "--themes-only"), "without it", whole, rounds)


def run():
    ledger, path = empty_ledger(), _numbers(2_000_000, 20, 7)
    table("whole process", "dp-ledger", "beside", "its time", "ratio")
    sums = ", ".join(f"sum(least(greatest(q{at}, 1), 5))" for at in range(20))
    floor = partial(_query, f"SELECT team, {sums} FROM '{path}' GROUP BY team")
    _beside(
        "20 columns of 2M rows, grouped", partial(_survey, ledger, path, 20, 2_000_000), "DuckDB's clamped sums", floor
    )

    table("5,000 people, with text codes", "50 columns", "200 columns")
    codes = [word for at, text in enumerate(WORDS, 1) for word in ("--code", f"{text}={at}")]
    for suffix in ("csv", "xlsx"):
        row(suffix, *(_survey(ledger, _words(columns, suffix), columns, 5_000, *codes) for columns in (50, 200)))

    table("whole process", "time")
    for words, options in (("", []), (", with blanks ignored", ["--ignore-missing"])):
        program = [*PROGRAM, "--ledger", ledger := empty_ledger()]
        row(f"a release of 100,000 figures{words}", _survey(ledger, _numbers(50_000, 200, 500), 200, 50_000, *options))
        row("its `table --csv`", process(*program, "table", 1, "--csv", keep_output=False))
    with Ledger(ledger := empty_ledger()) as opened:
        options = {"codebook": ROOT / "config/survey-codebook.csv", "person_column": "respondent", "roster": "staff"}
        for year in (2025, 2026):
            opened.release(
                ROOT / f"config/survey-{year}.csv", **options, by_public="department", epsilon=2, group_size="auto"
            )
    program = [*PROGRAM, "--ledger", ledger]
    works = {
        "a table of 240 changes": ["compare", 2, 1, "--by", "department"],
        "start-up: `audit show`": ["audit", "show", 1],
    }
    for words, cost in compare({words: partial(process, *program, *work) for words, work in works.items()}).items():
        row(words, cost)


def pages():
    """30 questions and 6 themes, with blanks ignored, by teams of 400 people."""
    table("`table` of 30 questions and 6 themes", "`--xlsx`", "`--html`", "ratio", "each against 40 groups")
    program = [*PROGRAM, "--ledger", ledger := empty_ledger()]
    codebook = [{"column": f"q{at}", "lower": 1, "upper": 5, "theme": f"theme {at % 6}"} for at in range(30)]
    options = {"codebook": codebook, "ignore_missing": True, "by_public": "team", "epsilon": 2, "roster": "staff"}
    with Ledger(ledger) as opened:
        ids = {n: opened.release(_numbers(400 * n, 30, n), **options, group_size=400 * n).id for n in (40, 400)}
    forms = ("xlsx", "html")
    costs = compare(
        {
            (groups, form): partial(process, *program, "table", id, f"--{form}", WORK / f"table.{form}")
            for groups, id in ids.items()
            for form in forms
        }
    )
    for groups in ids:
        book, page = (costs[groups, form] for form in forms)
        growth = "; ".join(f"{costs[groups, form].seconds / costs[40, form].seconds:.1f}x" for form in forms)
        row(f"{groups} groups", book, page, f"{book.seconds / page.seconds:.2f}x", growth)
