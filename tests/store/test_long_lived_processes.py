"""A process that stays up tells the truth about the ledger that is there now."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from ledger import Ledger, Unavailable
from ledger.store import tokens
from tests.support.commands import finish, start, without_root_powers
from tests.support.ledgers import store_of
from tests.support.servers import wait_for
from tests.support.web_server import Server

RECORD = {"roster": "staff", "epsilon": 1}


def test_a_server_whose_file_is_moved_away_says_so_until_it_is_back(file_ledger):
    with Server() as server, server.client(tokens.create(store_of(file_ledger), "pipeline", "analyst")) as client:

        def statuses():
            replies = [client.get("/"), client.get("/healthz"), client.post("/api/records", json=RECORD)]
            return [reply.status_code for reply in replies]

        assert statuses() == [200, 200, 201]
        os.rename(file_ledger.location, "away.db")
        assert statuses() == [503] * 3 and not os.path.exists(file_ledger.location)
        os.rename("away.db", file_ledger.location)
        assert statuses() == [200, 200, 201]


@pytest.mark.parametrize("restore", [os.replace, shutil.copyfile])
def test_a_server_follows_a_backup_that_takes_the_ledger_s_place(file_ledger, restore):
    file_ledger.budget("staff", 3, per="year")
    file_ledger.backup("backup.db").close()
    lost = file_ledger.record(epsilon="1.1", roster="staff").receipt
    old_token = tokens.create(store_of(file_ledger), "old", "analyst")
    with Server() as server, server.client(follow_redirects=True) as browser, server.client(old_token) as old:
        assert "1.1 of a budget of 3" in browser.get(server.link).text and old.get("/").status_code == 200
        restore("backup.db", file_ledger.location)
        file_ledger.record(epsilon=5, roster="staff")
        assert "Not verified" in browser.get("/verify", params={"receipt": lost}).text
        assert old.get("/").status_code == 401
        with server.client(tokens.create(store_of(file_ledger), "new", "analyst")) as new:
            assert new.post("/api/records", json=RECORD).json()["over_budget"]
        assert "6 of a budget of 3" in browser.get("/").text


def test_a_default_ledger_that_was_moved_is_not_started_afresh():
    with Ledger() as ledger:
        ledger.record(**RECORD)
        os.rename(ledger.location, "away.db")
        with pytest.raises(Unavailable, match="is gone"):
            ledger.record(**RECORD)


def test_a_ledger_in_a_folder_that_may_not_be_read_is_not_called_missing():
    Ledger.create("locked/ledger.db").close()
    os.chmod("locked", 0)
    result = finish(start("--ledger", "locked/ledger.db", "report", preexec_fn=without_root_powers))
    os.chmod("locked", 0o700)
    assert result.code == 1 and "permission denied" in result.err


FORKING = """
import multiprocessing
from ledger import Ledger

def work(number):
    ids = [ledger.record(epsilon=1, roster="staff").id for _ in range(20)]
    ledger.close()
    return ids

ledger = Ledger()
ledger.record(epsilon=1, roster="staff")
with multiprocessing.get_context("fork").Pool(4) as pool:
    assert sorted(sum(pool.map(work, range(4)), [])) == list(range(2, 82))
assert ledger.verify().entries == 81
"""


def test_forked_workers_share_a_ledger(location):
    result = subprocess.run([sys.executable, "-c", FORKING], capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, "")


def has_open(process, path):
    return any(os.path.realpath(each) == path for each in Path(f"/proc/{process.pid}/fd").iterdir())


@pytest.mark.parametrize("lock", ["IMMEDIATE", "EXCLUSIVE"])
def test_ctrl_c_ends_the_wait_for_the_lock(file_ledger, lock):
    with closing(sqlite3.connect(file_ledger.location, isolation_level=None)) as holder:
        holder.execute(f"BEGIN {lock}")
        process = start("record", "--epsilon", 1, "--roster", "staff")
        wait_for(lambda: has_open(process, file_ledger.location), 60, "the writer")
        time.sleep(0.5)
        assert process.poll() is None
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 1 and "Interrupted" in finish(process).err
    assert file_ledger.entries() == []


@pytest.mark.slow
def test_a_killed_backup_leaves_nothing_under_its_name(file_ledger):
    file_ledger.record(**RECORD)
    dying = (
        "import os, ledger.cli, ledger.store.store as s; "
        "s.insert_rows = lambda *_: os.kill(os.getpid(), 9); ledger.cli.main()"
    )
    assert subprocess.run([sys.executable, "-c", dying, "backup", "copy.db"]).returncode == -9
    assert not os.path.exists("copy.db") and finish(start("backup", "copy.db")).code == 0
