"""The cost of untidy work, beside that of a clean file whose size is stated. Each is a whole process."""

import random
from functools import partial

from benchmarks.measure import WORK, compare, empty_ledger, installed, process, release, row, salaries, table
from tests.support.files import write_rows
from tests.support.workbooks import write_book

ROWS = 10**7
_COUNT_IDS = """
import duckdb, sys
print(duckdb.sql(f"SELECT count(DISTINCT id), avg(salary) FROM '{sys.argv[1]}'").fetchall())
"""


def _changed(name, change, kind="plain"):
    path = WORK / f"salaries-{ROWS}-{name}.csv"
    if not path.exists():
        path.write_bytes(change(salaries(ROWS, kind=kind).read_bytes()))
    return path


def _scattered(content):
    lines = content.split(b"\n")
    lines[400_000::400_000] = [b"0,Ops,"] * len(lines[400_000::400_000])
    return b"\n".join(lines)


def _wide(columns, rows):
    path, draw = WORK / f"wide-{columns}.csv", random.Random(columns)
    if not path.exists():
        header = ["id", "salary", *(f"q{n}" for n in range(columns - 2))]
        body = ([n, draw.randrange(200_000), *draw.choices("12345", k=columns - 2)] for n in range(rows))
        write_rows(path, [header, *body])
    return path


def run():
    program = installed()
    of = partial(release, empty_ledger(), program=program, size=ROWS)
    clean, dollars, mixed = (salaries(ROWS, kind=kind) for kind in ("plain", "dollars", "mixed"))

    def piped():
        with open(clean) as file:
            return of("-", stdin=file)

    footer = _changed("footer", lambda content: content + b"Total,,950000000000\n")
    bad = _changed("bad", lambda content: content + b"0,Ops,on leave\n")
    middle = _changed("middle", lambda content: content.replace(b"\n5000000,", b"\n0,Ops,on leave\n5000000,"))
    accents = _changed("cp1252", lambda content: content.replace(b"Ops", b"Op\xe9"))
    repeat = _changed("repeat", lambda content: content + b"17,Ops,5\n")
    scattered, last_line = _changed("scattered", _scattered), f"line {ROWS + 2}"
    works = {
        "clean CSV": partial(of, clean),
        "on standard input": piped,
        "with `--skip-footer`": partial(of, footer, "--skip-footer", 1),
        "refused for a bad cell at the end": partial(of, bad, refused=last_line),
        "refused for one in the middle": partial(of, middle, refused="line 5000002"),
        "refused for 25 scattered blanks": partial(of, scattered, refused="line 400001"),
        "in cp1252": partial(of, accents, "--encoding", "cp1252"),
        "with groups and `$1,234.56` cells": partial(of, dollars, "--by-public", "department"),
        "with `--group-size auto`": partial(of, clean, size="auto"),
        "with `--ignore-missing`": partial(of, clean, "--ignore-missing"),
        "with `--code=-99=missing`": partial(of, clean, "--code=-99=missing", "--ignore-missing"),
        "with `--by-public`": partial(of, clean, "--by-public", "department"),
        "the same, with `--pool-below`": partial(of, clean, "--by-public", "department", "--pool-below", 9),
        "six quoted columns": partial(of, mixed),
        "six quoted columns, with `--group-size auto`": partial(of, mixed, size="auto"),
        "with `--person-column`": partial(of, clean, "--person-column", "id"),
        "the same, refused for a repeat in the last row": partial(
            of, repeat, "--person-column", "id", refused=last_line
        ),
    }
    costs = compare(works, rounds=5)
    table("10M rows", "whole process", "against the clean CSV")
    for words, cost in costs.items():
        row(words, cost, f"{cost.seconds / costs['clean CSV'].seconds:.2f}x")

    python = partial(process, program[0].with_name("python"))
    floor, checked = compare(
        {"DuckDB": partial(python, "-c", _COUNT_IDS, clean), "ours": works["with `--person-column`"]}, rounds=5
    ).values()
    table("10M ids", "`--person-column`", "DuckDB's count of distinct ids", "ratio")
    row("all different", checked, floor, f"{checked.seconds / floor.seconds:.2f}x")

    small = partial(of, salaries(1_000), size=1_000)
    floor, ours = compare(
        {"imports": partial(python, "-c", "import click, sqlalchemy"), "ours": small}, rounds=41
    ).values()
    table("1,000 rows", "a release", "importing Click and SQLAlchemy", "ratio")
    row("CSV", ours, floor, f"{ours.seconds / floor.seconds:.2f}x")

    payslips = salaries(ROWS, kind="payslips")
    floor = partial(python, WORK.parent / "peers/run_per_person.py", payslips)
    summed = partial(of, size=ROWS // 10)
    options = ("--person-column", "id", "--per-person", "sum")
    blank = _changed("payslips-blank", lambda content: content + b"5,Ops,\n", "payslips")
    works = {
        "DuckDB's own grouped query": floor,
        "`--per-person sum`": partial(summed, payslips, *options),
        "the same, with `--skip-footer`": partial(summed, blank, *options, "--skip-footer", 1),
        "the same, refused for a blank at the end": partial(summed, blank, *options, refused=last_line),
    }
    costs = compare(works, rounds=5)
    floor, *_ = costs.values()
    table("10M rows of 1M people", "whole process", "against DuckDB")
    for words, cost in costs.items():
        row(words, cost, f"{cost.seconds / floor.seconds:.2f}x")

    table("a wide file", "stated size", "`auto`", "ratio")
    for columns, rows in ((1_000, 20_000), (3_000, 7_000)):
        path = _wide(columns, rows)
        stated, auto = compare({size: partial(of, path, size=size) for size in (rows, "auto")}, rounds=5).values()
        ratio = auto.seconds / stated.seconds
        row(f"{columns:,} columns, {rows:,} rows", stated, auto, f"{ratio:.2f}x")

    def book(suffix, rows):
        path = WORK / f"salaries-{rows}.{suffix}"
        if not path.exists():
            write_book(path, [("id", "department", "salary"), *((n, "Sales", 20_000.5 + n) for n in range(rows))])
        return of(path, size=rows)

    table("read row by row", "rows", "at a tenth", "at full size")
    for words, rows, work in (
        ("xlsx", 100_000, partial(book, "xlsx")),
        ("ods", 100_000, partial(book, "ods")),
        ("xls", 60_000, partial(book, "xls")),
    ):
        row(words, f"{rows:,}", work(rows // 10), work(rows))
