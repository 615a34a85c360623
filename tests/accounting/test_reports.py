"""Queries, totals and budgets."""

import csv
import io
import subprocess
from decimal import Decimal

import pytest

from ledger import Conflict, InvalidOption, Ledger, NotFound
from ledger.accounting.trend import days_of, trend
from tests.support.commands import PROGRAM
from tests.support.files import write
from tests.support.ledgers import Clock, store_of
from tests.support.requests import REQUEST

HOSTILE = '=cmd|"/c calc"!A1\x1b[2J\u202e<script>;@x\n'.strip()


@pytest.fixture
def history(ledger):
    store_of(ledger).clock = Clock("2026-12-30")
    for day, roster, analyst, epsilon in [
        ("2025-12-31T23:59:59Z", "staff", "team-a", 0.1),
        ("2026-01-01T00:00:00Z", "Staff", "Team-B", 0.2),
        ("2026-07-01T01:00:00+02:00", "STAFF ", "team-b", 0.7),
        ("2026-12-01", "patients", "team-a", 3.5),
        ("2026-12-02", "staff", "team-a", 50),
    ]:
        ledger.record(epsilon=epsilon, roster=roster, analyst=analyst, released_at=day)
    ledger.void(5, "meant 0.5")
    return ledger


def test_totals_are_exact_and_leave_out_voids(history, cli):
    history.budget("staff", 1)
    report = cli("report", "--json", "--check")
    patients, staff = report.json["rosters"]
    assert report.code == 0 and (report.json["total_epsilon"], report.json["receipt"]) == ("4.5", history.receipt)
    expected = {
        "roster": "staff",
        "releases": 3,
        "epsilon": "1",
        "voided_epsilon": "50",
        "budget": "1",
        "over_budget": False,
    }
    assert staff.items() >= expected.items() and patients["budget"] is None
    assert [(each["analyst"], each["epsilon"]) for each in staff["analysts"]] == [("Team-B", "0.9"), ("team-a", "0.1")]
    assert "epsilon 4.5: at worst, a 50% guess about one person's value becomes 99.0%" in " ".join(
        cli("report").out.split()
    )


def test_the_smallest_excess_is_found_and_stops_nothing(history, cli):
    history.budget("staff", 9)
    history.budget("staff", 1)
    assert history.record(epsilon="1.000000000000000000000000000000001e-9", roster="staff").over_budget
    assert history.report("staff").total_epsilon == Decimal("1.000000001000000000000000000000000000000001")
    assert (cli("report").code, cli("report", "--check").code) == (0, 3) and "OVER BUDGET" in cli("report").out


def test_a_window_is_whole_days_in_utc_beside_the_lifetime(history, cli):
    [staff] = history.report("staff", since="2026-01-01", until="2026-06-30").rosters
    assert (staff.releases, staff.epsilon, staff.lifetime_epsilon, staff.voided_epsilon) == (2, Decimal("0.9"), 1, 0)
    [row] = csv.DictReader(io.StringIO(cli("report", "--roster", "staff", "--until", "2025", "--csv").out))
    assert (row["epsilon"], row["lifetime_epsilon"]) == ("0.1", "1")


def test_a_budget_per_period_meets_the_current_period_or_those_in_the_window(history):
    history.budget("staff", 0.5, per="quarter")
    assert history.report("staff").rosters[0].budget_use.period == "2026-Q4" and not history.report().over_budget
    use = history.report("staff", since="2026").rosters[0].budget_use
    assert (use.period, use.spent, use.over) == ("2026-Q2", Decimal("0.7"), True)
    assert [history.record(epsilon=0.3, roster="staff").over_budget for _ in range(2)] == [False, True]


def test_a_period_s_total_keeps_up_with_other_writers_and_voids(history, location):
    history.budget("staff", 1, per="month")
    spent = []
    with Ledger(location) as other:
        store_of(other).clock = store_of(history).clock
        for change in (
            lambda: other.record(epsilon=0.2, roster="staff"),
            lambda: other.record(epsilon=9, roster="staff", released_at="2026-11-30"),
            lambda: other.record(epsilon=9, roster="patients"),
            lambda: other.void(8, "a slip"),
        ):
            change()
            spent.append(str(history.record(epsilon=0.1, roster="staff").standing.budget.spent))
    assert spent == ["0.3", "0.4", "0.5", "0.4"]


def test_the_chart_follows_the_total_and_restarts_with_the_budget(history):
    def points(**window):
        report = history.report("staff", **window)
        with store_of(history).read() as log:
            return [(str(day), str(total)) for day, total in trend(days_of(log, report), report, report.rosters[0])]

    assert points() == [("2025-12-31", "0.1"), ("2026-01-01", "0.3"), ("2026-06-30", "1")]
    history.budget("staff", 1, per="year")
    assert points(since="2026-03", until="2026") == [("2026-01-01", "0.2"), ("2026-06-30", "0.9")]


@pytest.mark.parametrize(
    ("filters", "ids"),
    [
        ([], [1, 2, 3, 4, 5, 6]),
        (["--roster", "STAFF", "--limit", 2], [5, 6]),
        (["--analyst", "TEAM-b"], [2, 3]),
        (["--kind", "void"], [6]),
        (["--kind", "record", "--limit", 2], [4, 5]),
        (["--since", "2026-06-30", "--until", "2026-12-01"], [3, 4]),
        (["--job", "none"], []),
    ],
)
def test_the_list_is_filtered(history, cli, filters, ids):
    assert [entry["id"] for entry in cli("audit", "list", *filters, "--json").json] == ids
    assert [int(row["id"]) for row in csv.DictReader(io.StringIO(cli("audit", "list", *filters, "--csv").out))] == ids
    assert len(cli("audit", "list", *filters).out.splitlines()) == len(ids) + 1


def test_a_slip_in_a_roster_or_a_date_is_refused(history, cli):
    for command in (["report"], ["audit", "list", "--json"]):
        result = cli(*command, "--roster", "staf")
        assert (result.code, result.out) == (1, "") and 'Did you mean "staff"' in result.err
        assert (
            cli(*command, "--since", "01/02/2026").code == cli(*command, "--since", "2027", "--until", "2026").code == 2
        )
    with pytest.raises(InvalidOption, match="future"):
        history.record(epsilon=1, roster="staff", released_at="2062-01-01")


def test_only_a_record_can_be_voided_and_only_once(history, cli):
    for id, error in ((history.release([1], **REQUEST).id, Conflict), (5, Conflict), (6, Conflict), (99, NotFound)):
        with pytest.raises(error):
            history.void(id, "why not")
    assert "Voided by entry 6" in cli("audit", "show", 5).out and "meant 0.5" in cli("audit", "show", 6).out
    assert [cli("audit", "show", id, "--json").json["voided_by"] for id in (4, 5)] == [None, 6]
    assert cli("void", "0_1", "--reason", "a slip").code == 2
    assert "epsilon 1.9 so far" in cli("void", 1, "--reason", "twice").out


def test_users_text_stays_text(ledger, cli, tmp_path):
    path = write(tmp_path / "pay.csv", 'team,salary\n"\x1b[2J",1\n-5+3,2\n')
    ledger.release(path, **REQUEST | {"roster": HOSTILE}, analyst=HOSTILE, purpose=HOSTILE, by_public="team")
    ledger.record(epsilon=1, roster="x", mean=-5)
    for command in (["audit", "list"], ["audit", "show", 1], ["report"]):
        for form in ([], ["--json"], ["--csv"]):
            assert not {"\x1b", "\u202e"} & set(cli(*command, *form).out)
    first, second = csv.DictReader(io.StringIO(cli("audit", "list", "--csv").out))
    assert first["roster"].startswith("'=cmd") and second["mean"] == "-5.0"
    assert '"\'-5+3"' in cli("audit", "show", 1, "--csv").out
    assert "\x1b" not in cli("report", "--roster", "\x1b[2J").err
    cli("report", "--html", "report.html")
    assert "<script" not in (tmp_path / "report.html").read_text() and ledger.entry(1).purpose == HOSTILE


def test_a_report_never_overwrites_the_ledger(file_ledger, cli):
    assert cli("report", "--html", file_ledger.location).code == 1 and file_ledger.verify().ok


@pytest.mark.slow
def test_long_output_comes_in_order_and_survives_head(ledger, tmp_path):
    ledger.record_from(write(tmp_path / "old.csv", "roster,epsilon\n" + "staff,0.1\n" * 2500))
    assert [entry.id for entry in ledger.entries()] == [entry.id for entry in ledger.entries(kind="record")]
    assert [entry.id for entry in ledger.entries(limit=2100)] == list(range(401, 2501))
    for command in ("audit export", "audit list", "audit list --json"):
        line = ["bash", "-o", "pipefail", "-c", f'"$@" {command} | head -1', "-", *PROGRAM]
        result = subprocess.run(line, capture_output=True, text=True)
        assert (result.returncode, result.stderr, result.stdout.count("\n")) == (0, "", 1)
