"""With real processes: every answer ever shown is in the ledger exactly once, and the chain verifies."""

import json
import os
import resource
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from ledger import Ledger
from tests.support.commands import finish, start, without_root_powers
from tests.support.files import ROOT, write
from tests.support.requests import CHECKED_SALARIES, REQUEST, flags


@pytest.mark.slow
def test_retry_after_kill_returns_the_recorded_answer(ledger, tmp_path, long):
    path, kills = write(tmp_path / "pay.csv", "id,salary\na,1\nb,2\n"), 500 if long else 60
    command = [sys.executable, ROOT / "tests/support/kill_releases.py", str(kills), "release", path, *flags(), "--json"]
    attempts = [json.loads(line) for line in subprocess.check_output(command, text=True).splitlines()]
    assert sum(attempt["killed"] for attempt in attempts) == kills and ledger.verify().ok
    fates = set()
    for attempt in attempts:
        retry = ledger.release(path, **REQUEST, key=attempt["key"])
        fates.add((retry.replayed, bool(attempt["shown"])))
        if attempt["shown"]:
            assert retry.replayed and json.loads(attempt["shown"])["mean"] == retry.mean
    assert fates == {(False, False), (True, False), (True, True)}  # Killed before the commit, after it, after printing.
    assert ledger.verify().entries == len(attempts) + 1 == ledger.report().total_epsilon


@pytest.mark.parametrize("key", [None, "k"])
@pytest.mark.slow
def test_twenty_processes_at_once(ledger, key):
    processes = [start("release", *CHECKED_SALARIES, *flags(key=key), "--json") for _ in range(20)]
    shown = [finish(process).json for process in processes]
    stored = {entry.receipt: entry.mean for entry in ledger.entries()}
    assert {answer["receipt"]: answer["mean"] for answer in shown} == stored and ledger.verify(list(stored)).ok
    assert len(stored) == sum(not answer["replayed"] for answer in shown) == (1 if key else 20)


@pytest.mark.slow
def test_first_releases_at_once_make_one_default_ledger():
    processes = [start("release", *CHECKED_SALARIES, *flags(), "--json") for _ in range(6)]
    assert sorted(finish(process).json["id"] for process in processes) == [1, 2, 3, 4, 5, 6]


@pytest.mark.slow
def test_a_full_disk_shows_no_answer_and_loses_nothing(file_ledger):
    size = os.path.getsize(file_ledger.location)

    def no_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    results = [
        finish(start("release", *CHECKED_SALARIES, *flags(purpose="x" * 1500), "--json", preexec_fn=no_room))
        for _ in range(4)
    ]
    assert (results[-1].code, results[-1].out) == (1, "") and "full" in results[-1].err
    shown = [result.json["receipt"] for result in results if result.out]
    assert [entry.receipt for entry in file_ledger.entries()] == shown and file_ledger.verify().ok


@pytest.mark.parametrize("locked", ["file", "folder"])
def test_a_read_only_ledger_shows_no_answer_and_can_still_be_audited(tmp_path, locked):
    path = tmp_path / "ledgers/ledger.db"
    Ledger.create(path).close()
    (path if locked == "file" else path.parent).chmod(0o500)
    result = finish(start("--ledger", path, "release", *CHECKED_SALARIES, *flags(), preexec_fn=without_root_powers))
    assert (result.code, result.out) == (1, "") and "read-only" in result.err
    assert finish(start("--ledger", path, "audit", "verify", preexec_fn=without_root_powers)).code == 0
    path.parent.chmod(0o700)


def test_an_answer_that_cannot_be_printed_is_recorded_and_named(ledger):
    reading, writing = os.pipe()
    os.close(reading)
    result = finish(start("release", *CHECKED_SALARIES, *flags(), stdout=writing))
    os.close(writing)
    assert result.code == 1 and "audit show 1" in result.err and "Traceback" not in result.err
    assert ledger.verify().entries == 1


@pytest.mark.slow
def test_a_backup_and_a_long_verify_run_beside_writes(ledger, tmp_path):
    ledger.record_from(write(tmp_path / "old.csv", "roster,epsilon\n" + "staff,0.1\n" * 8000))
    receipts, ended = [], threading.Event()

    def keep_writing():
        while not ended.wait(0.002):
            receipts.append(ledger.record(epsilon=1, roster="live").receipt)

    writer = threading.Thread(target=keep_writing)
    writer.start()
    try:
        verified, copied = map(finish, [start("audit", "verify", "--json"), start("backup", "copy.db", "--json")])
    finally:
        ended.set()
        writer.join()
    assert verified.json["ok"] and verified.json["receipt"] in receipts[:-1] and copied.json["receipt"] in receipts[:-1]
    assert ledger.verify(receipts).ok and Path("copy.db").exists()


def test_a_reader_that_stalls_blocks_no_writer(ledger, tmp_path):
    ledger.record_from(write(tmp_path / "old.csv", "roster,epsilon\n" + "staff,0.1\n" * 2500))
    stalled = start("audit", "export")
    stalled.stdout.readline()
    assert ledger.record(epsilon=1, roster="staff").id == 2501 and stalled.poll() is None
    assert len(stalled.stdout.readlines()) == 2499 and stalled.wait() == 0
