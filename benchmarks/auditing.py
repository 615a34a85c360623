"""A ledger of a million entries and one of a tenth of that: commands, the server's pages, and durable writes."""

import http.client
import json
import os
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date, timedelta
from functools import partial

from benchmarks.measure import (
    PROGRAM,
    call,
    compare,
    empty_ledger,
    process,
    release,
    row,
    salaries,
    scratch,
    table,
)
from ledger import Ledger
from ledger.model.entries import UNDATED
from ledger.store import tokens
from tests.support.ledgers import store_of
from tests.support.web_server import Server

SIZES = (100_000, 1_000_000)
_MIXES = {
    "1e-6, 0.01 and 50, 1,000 times each": "{Decimal(e): 1000 for e in ('1e-6', '0.01', '50')}",
    "1,000 distinct, 0.001 to 1": "{Decimal(n) / 1000: 1 for n in range(1, 1001)}",
    "1,000 distinct, 1e-9 to 100, 1,000 of each": "{Decimal(f'{10 ** (n / 91 - 9):.4g}'): 1000 for n in range(1000)}",
}


def _history(path, first, rows):
    """Nine entries in ten are on one roster, over five years, by 20 analysts, with 7 epsilons."""
    with open(path, "w") as file:
        file.write("roster,epsilon,analyst,released_at,bounds,group_size,mean\n")
        for n in range(first, first + rows):
            roster, day = "staff" if n % 10 else f"site-{n % 190}", date(2021, 1, 1) + timedelta(n * 7919 % 1826)
            file.write(f"{roster},0.0{1 + n % 7},analyst-{n // 10 % 20},{day},0 200000,1000,{90_000 + n % 999}.5\n")
    return path


def _ledger(size):
    """Built by ten imports. Returns the ledger and the cost of the last import."""
    location = empty_ledger(f"ledger-{size}")
    for first in range(0, size, size // 10):
        path = _history(f"{location}.{first}.csv", first, size // 10)
        cost = process(*PROGRAM, "--ledger", location, "record", "--from", path)
    with Ledger(location) as ledger:
        ledger.budget("staff", 5000, per="year")
    return location, cost


def _of_releases(count):
    """Copies of 100 releases, each of another column."""
    with Ledger(empty_ledger("releases")) as ledger:
        options = {"bounds": (0, 9), "epsilon": "0.01", "group_size": 1, "roster": "staff"}
        drafts = [ledger.release({f"q{n}": [1]}, column=f"q{n}", **options).entry for n in range(100)]
        with store_of(ledger).write() as log:
            for n in range(len(drafts), count):
                log.append(replace(drafts[n % len(drafts)], released_at=UNDATED))
        return ledger.location


def run():
    ledgers, imports = zip(*map(_ledger, SIZES), strict=True)
    empty = empty_ledger()

    def command(location, *words, **options):
        return process(*PROGRAM, "--ledger", location, *words, **options)

    def report(location):
        return command(location, "report")

    table("command", *(f"{size:,} entries" for size in SIZES))
    row("`record --from`, a tenth as many rows", *imports)
    for words in (
        "report",
        "report --since 2024 --until 2024",
        "audit list --analyst analyst-3 --since 2024-03-01 --until 2024-03-07",
        "audit list --roster site-10 --limit 1000",
    ):
        contenders = {location: partial(command, location, *words.split()) for location in ledgers}
        *costs, start_up = compare(contenders | {empty: partial(command, empty, "report")}).values()
        beyond = [cost.seconds - start_up.seconds for cost in costs]
        row(f"`{words}`, beyond start-up", *(f"{each:.2f} s" for each in beyond))
    *costs, base = compare({each: partial(release, each, salaries(1000)) for each in (*ledgers, empty)}, 9).values()
    ratios = [cost.seconds / base.seconds for cost in costs]
    row("`release`, against an empty ledger", *(f"{each:.2f}x" for each in ratios))
    for words in ("audit verify", "audit export"):
        costs = [command(location, *words.split(), keep_output=False) for location in ledgers]
        rates = [size / cost.seconds for size, cost in zip(SIZES, costs, strict=True)]
        shown = (f"{rate:,.0f} a second, {cost.megabytes:.0f} MB" for rate, cost in zip(rates, costs, strict=True))
        row(f"`{words}`", *shown)

    key = scratch("key") / "ledger.key"
    command(empty, "audit", "keygen", "example.org/benchmark", "--key-file", key)
    for words, more in (
        ("audit prove 5000", ["--key-file", key]),
        ("audit list --search legal", []),
        ("audit list --figure 90123.5 --limit 100", []),
    ):
        costs = compare({each: partial(command, each, *words.split(), *more) for each in ledgers}, 3).values()
        row(f"`{words}`", *costs)
    sizes = [os.path.getsize(location) / size / 1000 for location, size in zip(ledgers, SIZES, strict=True)]
    row("size of an entry", *(f"{each:.2f} kB" for each in sizes))

    served = [_served(location) for location in ledgers]
    for name in served[0]:
        if name.startswith("POST"):
            row(name, *(f"{each[name]:,.0f} a second" for each in served))
        else:
            row(name, *(f"{each[name]:.2f} s" for each in served))

    table("on 100,000 earlier releases", "whole process", "on an empty ledger")
    of_releases = _of_releases(100_000)
    for words, work in (("`release`", partial(release, source=salaries(1000))), ("`report`", report)):
        row(words, *compare({each: partial(work, each) for each in (of_releases, empty)}).values())

    table("`--delta` on", "whole process")
    for words, mix in _MIXES.items():
        costs = f"{{Cost(epsilon, is_laplace=True): count for epsilon, count in {mix}.items()}}"
        code = f"from ledger.accounting.composition import *; Composed.of({costs}, Decimal('1e-6'))"
        cost = process(sys.executable, "-c", code)
        row(words, cost)


def affecting():
    """`audit list --affecting` beside `report`, with 19 sites within one roster, of which ten are disjoint."""
    location, _ = _ledger(SIZES[-1])
    sites = [f"site-{n}" for n in range(0, 190, 10)]
    with Ledger(location) as ledger:
        for site in sites:
            ledger.nest(site, within="staff")
        ledger.disjoint(*sites[:10])
    _time_affecting(location)


def _time_affecting(location):
    """Print the time of `audit list --affecting`, in text and in JSON, as a ratio to that of `report`."""
    commands = ["report"]
    for roster in ("site-10", "staff"):
        commands += [f"audit list --affecting {roster} --limit 100{form}" for form in ("", " --json")]
    costs = compare({words: partial(process, *PROGRAM, "--ledger", location, *words.split()) for words in commands})
    table(f"on {SIZES[-1]:,} entries", "whole process", "against `report`")
    for words, cost in costs.items():
        row(f"`{words}`", cost, f"{cost.seconds / costs['report'].seconds:.2f}x")


def rosters():
    """A tree in which each roster has ten within it, declared disjoint. Each has a budget and five records."""
    costs = []
    for count in (200, 2_000):
        location = empty_ledger("rosters")
        with open(f"{location}.csv", "w") as file:
            file.write("roster,epsilon,released_at\n")
            file.writelines(f"r{n % count},0.1,{date(2024, 1, 1) + timedelta(n % 701)}\n" for n in range(5 * count))
        with Ledger(location) as ledger:
            ledger.record_from(file.name)
            for n in range(count):
                ledger.budget(f"r{n}", 3, per="year")
                if n:
                    ledger.nest(f"r{n}", within=f"r{(n - 1) // 10}")
                if n and n % 10 == 0:
                    ledger.disjoint(*(f"r{each}" for each in range(n - 9, n + 1)))
        report = partial(process, *PROGRAM, "--ledger", location, "report")
        works = {"`report`": report, "`report --html`": partial(report, "--html", f"{location}.html")}
        costs.append(compare(works, 3))
    table("whole process", "200 nested rosters", "2,000")
    for words in costs[0]:
        row(words, *(each[words] for each in costs))


def _served(location):
    with Ledger(location) as ledger:
        headers = {"Authorization": f"Bearer {tokens.create(store_of(ledger), 'benchmark', 'analyst')}"}
    with Server("--ledger", location) as server:

        def send(method, path, body=None, times=1):
            connection = http.client.HTTPConnection(server.url.removeprefix("http://"))
            for _ in range(times):
                connection.request(method, path, body, headers)
                reply = connection.getresponse()
                if not reply.read() or reply.status > 201:
                    raise RuntimeError(f"{path} gave {reply.status}")

        paths = ["/", "/roster?roster=staff", "/roster?roster=staff&analyst=analyst-3&since=2024&cursor=50000"]
        paths += ["/entries/5000", "/api/entries?kind=record&cursor=50000", "/metrics"]
        costs = compare({f"GET `{path}`": partial(call, partial(send, "GET", path)) for path in paths})
        post = partial(send, "POST", "/api/records", json.dumps({"roster": "staff", "epsilon": "0.01"}))
        with ThreadPoolExecutor(32) as pool:
            seconds = call(lambda: list(pool.map(post, [40] * 32))).seconds
    return {name: cost.seconds for name, cost in costs.items()} | {"POST `/api/records`, 32 clients": 1280 / seconds}


def writes():
    """`Ledger.record` beside bare commits of a row of the same size, with the same journal and sync settings."""
    raw = sqlite3.connect(scratch("raw") / "raw.db", isolation_level=None)
    raw.executescript("PRAGMA journal_mode=DELETE; PRAGMA synchronous=EXTRA; CREATE TABLE rows (content TEXT)")
    with Ledger(empty_ledger()) as ledger:
        ledger.record(epsilon=0.1, roster="staff")
        [content] = ledger.export()
        works = {
            "raw": lambda: [raw.execute("INSERT INTO rows VALUES (?)", [content]) for _ in range(300)],
            "ours": lambda: [ledger.record(epsilon=0.1, roster="staff") for _ in range(300)],
        }
        os.sync()
        bare, ours = (
            300 / cost.seconds for cost in compare({n: partial(call, w) for n, w in works.items()}, 9).values()
        )
    table("durable writes a second", "bare sqlite3", "`Ledger.record`", "ratio")
    row("one writer", f"{bare:,.0f}", f"{ours:,.0f}", f"{ours / bare:.2f}")
