"""While the ledger is locked or silent, the server answers 503, and afterwards it goes on.

The clients give up long before a release would, so a request that hangs fails its test.
"""

import os
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import psycopg
import pytest

from ledger import Ledger
from ledger.store import tokens
from tests.support import servers
from tests.support.ledgers import store_of
from tests.support.web_server import Server

pytestmark = pytest.mark.slow

PAGES = ["/", "/entries", "/entries/1", "/entries.csv", "/report.html", "/verify?receipt=", "/healthz"]
RECORD = {"roster": "staff", "epsilon": 1, "key": "once"}
GIVE_UP = {"timeout": 40}


@contextmanager
def locked(location, *, against_readers):
    if location.startswith("postgresql"):
        with psycopg.connect(location) as holder:
            writers_only = "SELECT pg_advisory_xact_lock(hashtext('dp-ledger'))"
            holder.execute("LOCK TABLE entries, tokens" if against_readers else writers_only)
            yield
    else:
        with closing(sqlite3.connect(location, isolation_level=None)) as holder:
            holder.execute("BEGIN EXCLUSIVE" if against_readers else "BEGIN IMMEDIATE")
            yield


def ask_all_at_once(browser, program):
    """The replies to every page, and then to three records."""
    with ThreadPoolExecutor(len(PAGES) + 3) as pool:
        pages = [pool.submit(browser.get, path, **GIVE_UP) for path in PAGES]
        records = [pool.submit(program.post, "/api/records", json=RECORD, **GIVE_UP) for _ in range(3)]
    return [each.result() for each in pages], [each.result() for each in records]


@pytest.mark.parametrize("against_readers", [True, False])
def test_a_locked_ledger_gives_503_and_says_that_it_is_locked(ledger, location, against_readers):
    ledger.record(roster="staff", epsilon=1)
    token = tokens.create(store_of(ledger), "pipeline", "analyst")
    with Server() as server, server.client() as browser, server.client(token) as program:
        browser.get(server.link)
        with locked(location, against_readers=against_readers):
            pages, records = ask_all_at_once(browser, program)
        assert {page.status_code for page in pages} == {503 if against_readers else 200}
        refused = [*records, *(pages[:-1] if against_readers else [])]
        assert all(reply.status_code == 503 and "locked" in reply.text for reply in refused)
        assert program.post("/api/records", json=RECORD).status_code == 201 and browser.get("/").status_code == 200


@contextmanager
def frozen(database):
    """Its connections stay open, and nothing answers on them."""
    children = [
        pid for (pid,) in database.execute("postgres", "SELECT pid FROM pg_stat_activity WHERE datname = 'db1'")
    ]
    for pid in [database.process.pid, *children]:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in [database.process.pid, *children]:
            os.kill(pid, signal.SIGCONT)


def test_a_frozen_database_gives_503_and_a_retry_records_once(postgresql, monkeypatch):
    with servers.PostgreSQL("autovacuum=off") as database:
        monkeypatch.setenv("DP_LEDGER", database.new_database())
        with Ledger.create() as ledger, Server() as server, server.client() as browser:
            ledger.record(roster="staff", epsilon=1)
            with server.client(tokens.create(store_of(ledger), "pipeline", "analyst")) as program:
                browser.get(server.link, follow_redirects=True)
                with frozen(database):
                    pages, records = ask_all_at_once(browser, program)
                assert {reply.status_code for reply in pages + records} == {503}
                assert program.post("/api/records", json=RECORD).json()["id"] == 2
                assert browser.get("/").status_code == 200 and ledger.verify().entries == 2


def test_ctrl_c_stops_the_server_while_the_database_is_frozen(postgresql, monkeypatch):
    with servers.PostgreSQL("autovacuum=off") as database:
        monkeypatch.setenv("DP_LEDGER", database.new_database())
        with Ledger.create(), Server() as server, server.client() as browser:
            assert browser.get("/healthz").status_code == 200
            with frozen(database):
                assert browser.get("/healthz", **GIVE_UP).status_code == 503
                server.process.send_signal(signal.SIGINT)
                assert server.process.wait(**GIVE_UP) == 0
            assert "Traceback" not in server.stop()
