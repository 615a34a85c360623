import json
import os
import random
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest

from ledger import Ledger, LedgerError
from ledger.batch import config, runner, status
from ledger.batch.schedule import Schedule
from ledger.values import times
from ledger.values.times import Period
from tests.support.commands import finish, start
from tests.support.databases import sql
from tests.support.files import ROOT, write
from tests.support.jobs import MONTHS, configure, deliver, run, states
from tests.support.ledgers import Clock, store_of


def test_the_example_runs_once_and_then_is_quiet(cli, tmp_path):
    shutil.copytree(ROOT / "config", "config", ignore=shutil.ignore_patterns("*.db", "published"))
    cli("--ledger", "config/ledger.db", "init")
    assert "would spend epsilon 0.75" in cli("batch", "run", "config/jobs.toml", "--dry-run").out
    assert cli("batch", "run", "config/jobs.toml").out.count("released as entry") == 2
    os.remove("config/salaries.csv")
    assert cli("batch", "run", "config/jobs.toml") == (0, "", "")
    assert sorted(path.suffix for path in (tmp_path / "config/published").iterdir()) == [".csv", ".json", ".md"]
    shown = cli("batch", "status", "config/jobs.toml", "--until", "2099", "--delta", "1e-6")
    assert shown.code == 0 and "tight bound is" in " ".join(shown.out.split())


@pytest.mark.parametrize(
    ("keys", "label", "due"),
    [
        ({"every": "day", "timezone": "America/New_York"}, "2027-03-13", "2027-03-14T05:00:00Z"),
        ({"every": "day", "timezone": "America/New_York"}, "2027-03-14", "2027-03-15T04:00:00Z"),
        ({"every": "day", "timezone": "America/New_York"}, "2027-11-07", "2027-11-08T05:00:00Z"),
        ({"every": "day", "timezone": "America/New_York", "delay": "1d"}, "2027-03-13", "2027-03-15T04:00:00Z"),
        ({"every": "day", "timezone": "America/New_York", "delay": "24h"}, "2027-03-13", "2027-03-15T05:00:00Z"),
        ({"every": "day", "timezone": "America/Sao_Paulo"}, "2018-11-03", "2018-11-04T03:00:00Z"),
        ({"every": "day", "timezone": "Pacific/Kiritimati"}, "2027-01-01", "2027-01-01T10:00:00Z"),
        ({"every": "week"}, "2026-W53", "2027-01-04T00:00:00Z"),
        ({"every": "month", "timezone": "Asia/Tokyo"}, "2028-02", "2028-02-29T15:00:00Z"),
        ({"every": "quarter", "delay": "90 minutes"}, "2026-Q4", "2027-01-01T01:30:00Z"),
        ({"every": "year", "delay": "2 weeks"}, "2026", "2027-01-15T00:00:00Z"),
    ],
)
def test_a_period_is_due_when_it_has_ended_in_its_time_zone(keys, label, due):
    schedule, moment = Schedule.parse(keys | {"start": label}), datetime.fromisoformat(due)
    assert (list(schedule.due_by(moment - timedelta(seconds=1))), list(schedule.due_by(moment))) == ([], [label])


@pytest.mark.parametrize("length", times.PERIOD_EXAMPLES)
def test_periods_tile_the_calendar_and_their_labels_name_them(length):
    periods = list(Period.around(date(2019, 1, 1), length).through(date(2033, 1, 1)))
    assert all(Period.named(each.label) == each == Period.around(each.last_day, length) for each in periods)
    assert Period.named("2027-W53") is None


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"epsilom": 1}, '"epsilom" is not a known key. Did you mean "epsilon"'),
        ({"group-size": 1}, 'Did you mean "group_size"'),
        ({"epsilon": 0}, '"epsilon" must be'),
        ({"column": None}, '"column" is required'),
        ({"every": "monthly"}, '"every" must be one of'),
        ({"start": "2020-01-01"}, '"start" must name a month'),
        ({"end": "2019-12"}, '"end" must not be before'),
        ({"timezone": "Mars/Olympus"}, '"timezone"'),
        ({"delay": 3}, '"delay"'),
        ({"key": "k"}, '"key" is not a known key'),
        ({"source": "pay/{perod}.csv"}, "cannot hold {perod}"),
        ({"source": "${NOT_SET}/a.csv"}, "NOT_SET"),
        ({"purpose": "${DP_LEDGER}"}, "cannot read the environment"),
        ({"output": "latest.json"}, '"output" must hold'),
        ({"output": "out/good/{period}.json"}, 'also that of the job "good"'),
        ({"table": "pay"}, '"table" needs a database'),
    ],
)
def test_the_whole_file_is_checked_before_anything_runs(file_ledger, cli, keys, message):
    deliver("2020-01")
    result = cli("batch", "run", configure(good={"end": "2020-01"}, bad=keys))
    assert result.code == 1 and 'job "bad"' in result.err and message in result.err and file_ledger.entries() == []


def test_several_periods_without_history_need_backfill_and_later_ones_are_caught_up(ledger):
    configure(pay={"skip": ["2020-04"], "end": "2020-06", "epsilon": 0.1})
    deliver(*MONTHS, "2020-04", "2020-05", "2020-06", "2020-07")
    assert "--backfill" in run(ledger, "2020-04-01")["pay", "2020-01"].error and ledger.entries() == []
    assert states(run(ledger, "2020-04-01", backfill=True, dry_run=True)) == ["due"] * 3 and not os.path.exists("out")
    assert states(run(ledger, "2020-04-01", backfill=True)) == ["released"] * 3
    assert states(run(ledger, "2021-01-01")) == ["done"] * 3 + ["released"] * 2
    assert ledger.report().total_epsilon == Decimal("0.5")


def test_late_or_bad_data_spends_nothing_and_stops_nothing_else(file_ledger, cli):
    jobs = {"end": "2020-05", "min_group_size": 2}
    configure(broken=jobs | {"column": "wage", "end": "2020-01"}, pay=jobs, gated=jobs | {"ready": "pay/{period}.ok"})
    deliver("2020-01", "2020-05")
    deliver("2020-03", text="id,salary\na,1\n")
    deliver("2020-04", text="")
    result = cli("batch", "run", "jobs.toml", "--backfill", "--json")
    expected = ["failed", "released", "waiting", "waiting", "waiting", "released", *["waiting"] * 5]
    assert (result.code, [each["state"] for each in result.json["periods"]]) == (1, expected)
    assert cli("batch", "run", "jobs.toml", "--job", "pay").code == 0 and len(file_ledger.entries()) == 2
    assert 'Did you mean "pay"' in cli("batch", "run", "jobs.toml", "--job", "pai2y").err


def test_a_new_rhythm_needs_backfill(file_ledger):
    deliver("2020-01", "2020-Q1", "2020-Q2")
    configure(a={})
    run(file_ledger, "2020-02-02")
    configure(a={"every": "quarter", "start": "2020-Q1"})
    assert states(run(file_ledger, "2020-07-02")) == ["failed"] * 2


def test_data_that_does_not_depend_on_the_period_serves_only_the_latest(ledger):
    deliver("now")
    configure(pay={"source": "pay/now.csv"}, ended={"source": "pay/now.csv", "end": "2020-02", "epsilon": 1})
    assert list(run(ledger, "2020-06-02", backfill=True)) == [("pay", "2020-05")]
    assert "only the latest" in run(ledger, "2020-06-02", period="2020-03", job="pay")["pay", "2020-03"].error
    run(ledger, "2020-09-02")
    assert [entry.period for entry in ledger.entries()] == ["2020-05", "2020-08"]


def test_one_period_can_be_asked_for_once_it_has_ended(file_ledger, cli):
    deliver(*MONTHS)
    configure(pay={"delay": "3d"})
    for period, state in (
        ("2020-02", "released"),
        ("2020-02", "done"),
        ("2020-03", "waiting"),
        ("2020-04", "failed"),
        ("2019-12", "failed"),
    ):
        assert states(run(file_ledger, "2020-04-02", period=period)) == [state]
    assert [cli("batch", "run", "jobs.toml", "--period", bad).code for bad in ("2999-01", "2020-Q1", "May")] == [
        1,
        1,
        2,
    ]


def test_the_period_picks_a_table_or_rows(file_ledger):
    sql("hr.db", "CREATE TABLE \"pay_2020-01\" AS SELECT 5 AS salary, '2020-02' AS month")
    database = {"source": "sqlite:///hr.db", "end": "2020-02"}
    configure(
        a=database | {"table": "pay_{period}"}, b=database | {"table": "pay_2020-01", "where_public": "month={period}"}
    )
    assert states(run(file_ledger, "2020-04-02", backfill=True)) == ["released", "waiting", "waiting", "released"]


def test_an_output_is_rebuilt_the_same_and_one_without_an_entry_is_refused(ledger):
    deliver(*MONTHS)
    configure()
    run(ledger, "2020-02-02")
    first = Path("out/pay/2020-01.json").read_text()
    shutil.rmtree("out")
    write(Path("out/pay/2020-02.json"), "from another ledger")
    assert states(run(ledger, "2020-03-02")) == ["done", "failed"] and len(ledger.entries()) == 1
    assert Path("out/pay/2020-01.json").read_text() == first and json.loads(first) == ledger.entry(1).to_json()


def test_an_output_that_cannot_be_written_is_written_later_at_no_cost(file_ledger):
    deliver("2020-01")
    configure()
    write(Path("out"), "a file in the way")
    assert run(file_ledger, "2020-02-02")["pay", "2020-01"][2:4] == ("failed", 1)
    os.remove("out")
    assert run(file_ledger, "2020-02-02")["pay", "2020-01"].output_written and len(file_ledger.entries()) == 1


def test_what_the_environment_gives_is_never_stored_or_printed(file_ledger, cli, monkeypatch, postgresql):
    database = postgresql.new_database()
    sql(database, "CREATE TABLE pay AS SELECT 5 AS salary, '2020-01' AS month")
    sql(database, "DROP ROLE IF EXISTS odd; CREATE ROLE odd LOGIN SUPERUSER PASSWORD 'hush@hush/?'")
    monkeypatch.setenv("PASSWORD", "hush@hush/?")
    monkeypatch.setenv("FOLDER", "hushed")
    write(Path("hushed/2020-01.csv"), "id,salary\na,1\n")
    write(Path("hushed/2020-02.csv"), "id,salary\na,x\n")
    url = database.replace(f"owner:{postgresql.PASSWORD}", "odd:${PASSWORD}")
    remote = {"source": url, "table": "pay", "where_public": "month={period}", "end": "2020-02"}
    configure(a={"source": "${FOLDER}/{period}.csv", "end": "2020-03"}, b=remote)
    said = [cli("batch", "run", "jobs.toml", "--backfill"), cli("batch", "status", "jobs.toml"), cli("audit", "export")]
    assert len(file_ledger.entries()) == 2 and "hush" not in repr(said)
    for ledger in ("hushed/none.db", "sqlite:///hushed/none.db"):
        monkeypatch.setenv("DP_LEDGER", ledger)
        with pytest.raises(LedgerError, match=r"no ledger at \$\{DP_LEDGER\}"):
            config.load("jobs.toml").open_store()


def test_status_finds_overdue_periods_and_forecasts_the_budget(ledger, cli):
    deliver("2020-01")
    configure(pay={}, prompt={"roster": "visitors", "start": "2020-03", "overdue_after": "6h", "epsilon": 0.5})
    run(ledger, "2020-02-02")
    ledger.budget("Staff", 2)
    ledger.budget("visitors", 1, per="quarter")
    store_of(ledger).clock = Clock("2020-04-01T05:00")
    found = status.status(store_of(ledger), config.load("jobs.toml"), until="2020-12-31", delta=1e-6).to_json()
    assert [each["state"] for each in found["periods"]] == ["done", "overdue", "waiting", "waiting"]
    assert found["jobs"][0].items() >= {"last_period": "2020-01", "next_due": "2020-05-01T00:00:00Z"}.items()
    staff, visitors = found["forecast"]
    assert (staff["total_epsilon"], staff["passes_budget_on"]) == ("2.75", "2020-10-01")
    assert (visitors["total_epsilon"], visitors["passes_budget_on"]) == ("4.5", "2020-06-01")
    assert 2.7 < float(staff["tight_epsilon"]) < 2.75 and cli("batch", "status", "jobs.toml").code == 3


@pytest.mark.slow
def test_six_runners_at_once_leave_one_entry_a_period(ledger):
    months = [f"2020-{month:02}" for month in range(1, 13)]
    deliver(*months)
    configure(a={"end": "2020-12"}, b={"end": "2020-12", "epsilon": 1})
    results = [finish(each) for each in [start("batch", "run", "jobs.toml", "--backfill", "--json") for _ in range(6)]]
    assert [result.code for result in results] == [0] * 6 and ledger.verify().entries == 24
    assert sum(each["state"] == "released" for result in results for each in result.json["periods"]) == 24
    for entry in ledger.entries():
        assert json.loads(Path(f"out/{entry.job}/{entry.period}.json").read_text())["mean"] == entry.mean


def test_a_runner_killed_between_commit_and_output_spends_once(ledger):
    deliver("2020-01")
    configure(pay={"end": "2020-01"})
    dying = "import os, ledger.cli; os.replace = lambda *_: os.kill(os.getpid(), 9); ledger.cli.main()"
    assert subprocess.run([sys.executable, "-B", "-c", dying, "batch", "run", "jobs.toml"]).returncode == -9
    assert len(ledger.entries()) == 1 and not os.path.exists("out/pay/2020-01.json")
    assert "rebuilt" in finish(start("batch", "run", "jobs.toml")).out
    assert [entry.to_json() for entry in ledger.entries()] == [json.loads(Path("out/pay/2020-01.json").read_text())]


@pytest.mark.slow
def test_three_years_of_outages_late_files_and_overlaps_give_every_period_once(ledger, location):
    seeded, first, last = random.Random(5), date(2020, 1, 6), date(2023, 1, 1)
    zones = {"day": "America/New_York", "week": "Pacific/Auckland", "month": "Europe/Berlin", "quarter": "UTC"}
    expected = {(length, each) for length in zones for each in Period.around(first, length).through(last)}
    ends = {length: (Period.around(first, length).label, Period.around(last, length).label) for length in zones}
    configure(
        **{n: {"every": n, "timezone": zone, "start": ends[n][0], "end": ends[n][1]} for n, zone in zones.items()}
    )
    arrivals = sorted(
        (each.last_day + timedelta(seeded.choice([0, 1, 1, 9, 40])), each.label) for _, each in sorted(expected)
    )
    checked, now = config.load("jobs.toml"), datetime(2020, 1, 6, tzinfo=UTC)

    def one_run(moment):
        with Ledger(location) as own:
            store_of(own).clock = lambda: moment
            return {each.state for each in runner.run(store_of(own), checked, backfill=True)}

    with ThreadPoolExecutor(3) as pool:
        while now.date() < date(2023, 7, 1):
            now += timedelta(hours=seeded.choice([5, 24, 100, 200, 900]))
            while arrivals and arrivals[0][0] <= now.date():
                deliver(arrivals.pop(0)[1])
            assert "failed" not in set().union(*pool.map(one_run, [now] * seeded.randint(1, 3)))
    entries = ledger.entries()
    assert Counter((entry.job, Period.named(entry.period)) for entry in entries) == Counter(expected)
    assert all(
        checked.jobs[entry.job].schedule.due_at(Period.named(entry.period)) <= entry.released_at for entry in entries
    )
    assert ledger.verify().ok and len(list(Path("out").rglob("*.json"))) == len(expected)
