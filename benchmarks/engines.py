"""Sums pushed down to PostgreSQL and Trino, and PostgreSQL as the ledger."""

import multiprocessing
import time
from functools import partial

from benchmarks.measure import call, compare, empty_ledger, release, row, table
from ledger import Ledger
from tests.support import servers
from tests.support.databases import sql


def _pushed_down(words, location, url, name, column, execute):
    options = {
        "column": column,
        "table": name,
        "bounds": (0, 200_000),
        "epsilon": 1,
        "group_size": "auto",
        "one_row_per_person": True,
        "roster": "staff",
    }
    with Ledger(location) as ledger:
        works = [partial(execute, f"SELECT avg({column}) FROM {name}"), partial(ledger.release, url, **options)]
        contenders = {work: partial(call, work) for work in works}
        compare(contenders, 2)  # Warms the caches, and Trino's compiler.
        plain, ours = compare(contenders).values()
    ratio, memory = ours.seconds / plain.seconds, release(location, url, "--table", name, column=column).megabytes
    row(words, plain, ours, f"{ratio:.2f}x", f"{memory:.0f} MB")


def _scored(location, url):
    """A promoter score of answers from 0 to 10, beside their plain mean."""
    table("PostgreSQL, 2M answers", "with `score`", "no score", "ratio")
    options = {"table": "survey", "epsilon": 1, "group_size": 2 * 10**6, "roster": "staff"}
    books = [{"column": "q", "score": "0..6=-100; 7..8=0; 9..10=100"}], [{"column": "q", "lower": 0, "upper": 10}]
    for kind in ("integer", "numeric"):
        sql(url, "DROP TABLE IF EXISTS survey")
        answer = f"CAST(floor(random() * 11) AS {kind})"
        sql(url, f"CREATE TABLE survey AS SELECT {answer} AS q FROM generate_series(1, {options['group_size']})")
        sql(url, "VACUUM ANALYZE survey")
        with Ledger(location) as ledger:
            works = [partial(ledger.release, url, codebook=book, **options) for book in books]
            scored, plain = compare({work: partial(call, work) for work in works}).values()
        row(kind, scored, plain, f"{scored.seconds / plain.seconds:.2f}x")


def _append(url, count, barrier):
    with Ledger(url) as ledger:
        barrier.wait()
        for _ in range(count):
            ledger.record(epsilon=0.1, roster="staff")
        barrier.wait()


def _appends(url, writers, total=3200):
    context = multiprocessing.get_context("spawn")
    barrier = context.Barrier(writers + 1, timeout=300)
    for _ in range(writers):
        context.Process(target=_append, args=(url, total // writers, barrier)).start()
    barrier.wait()
    began = time.perf_counter()
    barrier.wait()
    return f"{total / (time.perf_counter() - began):,.0f}"


def run():
    location = empty_ledger()
    with servers.PostgreSQL() as server:
        url = server.new_database()
        _scored(location, url)
        table("source", "the engine's plain `avg`", "release, beyond start-up", "ratio", "client memory")
        for kind in ("double precision", "integer", "numeric(12, 2)"):
            for rows in (10**6, 10**7):
                salary = f"CAST((2000000 + i * 7919::bigint % 15000000) / 100.0 AS {kind}) AS salary"
                sql(url, "DROP TABLE IF EXISTS pay")
                sql(
                    url,
                    f"CREATE TABLE pay AS SELECT i AS id, 'Sales' AS department, {salary} "
                    f"FROM generate_series(1, {rows}) i",
                )
                sql(url, "VACUUM ANALYZE pay")
                sql(url, "CHECKPOINT")
                words = f"PostgreSQL, {rows // 10**6}M rows of {kind}"
                _pushed_down(words, location, url, "pay", "salary", partial(sql, url))
        Ledger.create(url).close()
        rates = [_appends(url, writers) for writers in (1, 16)]
    if servers.Trino.prefix():
        with servers.Trino() as trino:
            url = trino.url("tpch")
            execute = lambda query: trino.execute(query.replace(" FROM ", " FROM tpch."))  # noqa: E731
            for schema in ("tiny", "sf1"):
                _pushed_down(
                    f"Trino, `tpch.{schema}.orders`",
                    location,
                    url,
                    f"{schema}.orders",
                    "totalprice",
                    execute,
                )
    else:
        row("Trino is not installed", *[""] * 4)
    table("PostgreSQL as the ledger", "1 writer", "16 writers")
    row("appends a second", *rates)
