"""A search for a figure among 10,000 survey releases, beside 0.4.0, which did not search themes or bounds."""

import shutil

from benchmarks.measure import PROGRAM, WORK, call, compare, environment, process, row, scratch, table
from ledger.store.store import Store

RELEASES = 10_000
_COMMIT_OF_0_4_0 = "716fead"
# 0.4.0 runs this, so that both versions search the same entries. It draws 100 releases, and the rest are copies.
_FILL = """
import random, sys
from dataclasses import replace
from ledger import Ledger
from ledger.model.entries import UNDATED

choose = random.Random(1).choices
codebook = [{"column": f"q{n}", "lower": 1, "upper": 5, "theme": [f"Theme {n // 5}", "Index"]} for n in range(20)]
data = {"team": [f"team {n % 8}" for n in range(800)]}
data |= {f"q{n}": choose([1, 2, 3, 4, 5], [1, 2, 3, 4, 1 + n], k=800) for n in range(20)}
options = {"codebook": codebook, "by_public": "team", "epsilon": 8, "group_size": 800, "roster": "staff"}
with Ledger.create(sys.argv[1]) as ledger:
    drawn = [ledger.release(data, **options).entry for _ in range(100)]
    with ledger._store.write() as log:
        for n in range(len(drawn), int(sys.argv[2])):
            log.append(replace(drawn[n % len(drawn)], released_at=UNDATED))
"""
_FIGURES = {"that no entry has": "1.23", "that most entries have": "3.75", "that is a bound": "5.00"}


def run(earlier=None):
    """`earlier` is the programs' folder of an environment that has 0.4.0. By default, one is made from this clone."""
    earlier = earlier or environment("dp-ledger-0.4.0", f"git+{WORK.parent.parent.as_uri()}@{_COMMIT_OF_0_4_0}")
    folder = scratch("surveys")
    old, new = folder / "old.db", folder / "new.db"
    process(earlier / "python", "-I", "-c", _FILL, old, RELEASES)
    with Store(shutil.copy(old, new)) as store:
        print(f"\nThe migration of {RELEASES:,} survey releases, without verifying them, took {call(store.migrate)}.")

    table("`audit list --limit 20`, for a figure", "0.4.0", "now", "ratio")
    for name, figure in _FIGURES.items():
        search = ["audit", "list", "--figure", figure, "--limit", 20]
        costs = compare(
            {
                "old": lambda search=search: process(earlier / "dp-ledger", "--ledger", old, *search),
                "new": lambda search=search: process(*PROGRAM, "--ledger", new, *search),
            },
            rounds=3,
        )
        row(name, costs["old"], costs["new"], f"{costs['new'].seconds / costs['old'].seconds:.2f}")
    shutil.rmtree(folder)
