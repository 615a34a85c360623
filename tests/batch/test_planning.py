"""Planning a year: several files, budget periods, and periods that are released before they end."""

import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

from ledger.batch import config, status, text
from tests.support.commands import finish, start
from tests.support.jobs import configure, deliver, run, states, status_at
from tests.support.ledgers import Clock, store_of


def test_a_forecast_counts_every_file_against_each_period_of_the_budget(file_ledger, cli):
    store_of(file_ledger).clock = Clock("2020-01-15")
    file_ledger.budget("staff", 4.5, per="year")
    file_ledger.record(roster="staff", epsilon=1)
    files = [
        configure("a.toml", pay={}),
        configure("b.toml", survey={"every": "year", "start": "2020", "early": True, "epsilon": 1}),
    ]
    [both] = status.status(store_of(file_ledger), *map(config.load, files), until="2021").to_json()["forecast"]
    assert [tuple(each.values()) for each in both["periods"]] == [
        ("2020", "4.75", "4.5", True),
        ("2021", "4", "4.5", False),
    ]
    assert both["passes_budget_on"] == "2020-12-01" and both["total_epsilon"] == "8.75"
    assert "of 4.5  OVER BUDGET: " in cli("batch", "status", *files, "--until", "2099").out
    to_2021 = partial(status.status, store_of(file_ledger), *map(config.load, files), until="2021")
    assert "4  of 4.5  88.8% used, 0.5 left" in "\n".join(text.status(to_2021()))
    file_ledger.budget("staff", 10)
    assert "The plan ends with 87.5% used, 1.25 left." in " ".join(" ".join(text.status(to_2021())).split())
    assert 'have a job "pay"' in cli("batch", "status", files[0], files[0]).err


def test_an_early_period_waits_for_its_source_and_counts_in_its_own_year(file_ledger):
    configure(survey={"every": "year", "start": "2020", "early": True, "timezone": "Pacific/Auckland"})
    assert states(run(file_ledger, "2019-12-31T10:00")) == []
    assert states(run(file_ledger, "2019-12-31T12:00")) == states(run(file_ledger, "2020-09-01")) == ["waiting"]
    assert (
        not status_at(file_ledger, "2020-09-01").needs_attention
        and status_at(file_ledger, "2021-01-02").needs_attention
    )
    deliver("2020")
    assert states(run(file_ledger, "2020-10-20")) == ["released"] and file_ledger.entry(1).released_at.year == 2020
    assert "has not begun" in run(file_ledger, "2020-10-21", job="survey", period="2021")["survey", "2021"].error


def test_what_a_killed_writer_left_is_removed_by_the_next_and_a_live_one_s_is_not(file_ledger):
    drafting = "from ledger.values.paths import *; draft_beside(Path('x')).touch(); print(flush=True); input()"
    writers = [subprocess.Popen([sys.executable, "-c", drafting], stdin=-1, stdout=-1) for _ in range(2)]
    for writer in writers:
        writer.stdout.readline()
    for writer, left, backup in zip(writers, (1, 0), ("a.db", "b.db"), strict=True):
        writer.send_signal(signal.SIGKILL)
        writer.communicate()
        assert finish(start("backup", backup)).code == 0 and len(list(Path().glob(".*.tmp*"))) == left


def test_csv_on_standard_output_is_utf_8_in_any_locale(file_ledger):
    file_ledger.record(roster="Café 東京", epsilon=1)
    done = finish(start("audit", "list", "--csv", env=os.environ | {"PYTHONIOENCODING": "cp1252"}, text=False))
    assert "Café 東京".encode() in done.out
