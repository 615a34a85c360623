"""The cost of reading, at full size and at a tenth of it."""

from functools import partial

import duckdb

from benchmarks.measure import WORK, call, compare, empty_ledger, release, row, salaries, table, target
from ledger import Ledger
from tests.books import write_book


def run():
    location = empty_ledger()
    options = {"column": "salary", "bounds": (0, 200_000), "epsilon": 1, "group_size": "auto", "roster": "staff"}
    table("scan", "rows", "plain `avg` of the clean file", "dp-ledger", "ratio", "peak memory", "target")
    for words, dollars, most in (("clean CSV", False, 1.6), ("`$1,234.56` cells", True, 4)):
        for rows in (10**6, 10**7):
            path, query = salaries(rows, dollars=dollars), f"SELECT avg(salary) FROM '{salaries(rows)}'"
            with Ledger(location) as ledger, duckdb.connect() as connection:
                connection.execute("SET enable_progress_bar = false")
                scan = partial(ledger.release, path, **options, dry_run=True)
                floor, ours = compare(
                    {0: partial(call, partial(connection.execute, query)), 1: partial(call, scan)}
                ).values()
            ratio, memory = ours.seconds / floor.seconds, release(location, path).megabytes
            verdict = target(f"{most}x and 300 MB", ratio <= most and memory < 300) if rows == 10**7 else ""
            row(words, f"{rows:,}", floor, ours, f"{ratio:.2f}x", f"{memory:.0f} MB", verdict)

    def book(suffix, rows):
        path = WORK / f"salaries-{rows}.{suffix}"
        if not path.exists():
            write_book(path, [("id", "department", "salary"), *((n, "Sales", 20_000.5 + n) for n in range(rows))])
        return release(location, path)

    def piped(rows):
        with open(salaries(rows)) as file:
            return release(location, "-", stdin=file)

    table("whole release", "rows", "at a tenth", "at full size")
    for words, rows, work in (
        ("xlsx", 100_000, partial(book, "xlsx")),
        ("ods", 100_000, partial(book, "ods")),
        ("xls", 60_000, partial(book, "xls")),
        ("CSV on standard input (row by row)", 10**7, piped),
        ("JSON Lines", 10**6, lambda rows: release(location, salaries(rows, "jsonl"))),
        ("CSV with `--person-column`", 10**7, lambda rows: release(location, salaries(rows), "--person-column", "id")),
    ):
        row(words, f"{rows:,}", work(rows // 10), work(rows))
