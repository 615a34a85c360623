"""`release` and `plan`, as an analyst meets them."""

import csv
import io
import os
import pty
import select
import signal
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import click
import pytest
import sqlalchemy as sa

from ledger.cli import run
from ledger.sources import duck
from tests.support.commands import finish, start
from tests.support.files import write
from tests.support.requests import CHECKED_SALARIES, SALARIES, flags


def test_a_release_fits_one_screen_with_the_answer_first(file_ledger, cli):
    result = cli("release", SALARIES, *flags(unit="USD", group_size=1000, epsilon=0.5))
    entry, lines = file_ledger.entry(1), result.out.splitlines()
    assert lines[0].startswith(f"Mean of salary: {round(entry.mean, -1):,.0f} USD (95% interval ")
    assert len(lines) <= 24 and all(len(line) <= 80 for line in lines if file_ledger.location not in line)
    said = " ".join(result.out.split())
    for words in (
        *("epsilon 0.5", "sensitivity 200,000 USD", "noise scale 400,000 USD", "expected error 400 USD"),
        *("fixed size (1,000)", "0 to 200,000 USD", "Replace-one", "Membership privacy", "reported, not enforced"),
        *("noise alone", '"staff" (new): epsilon 0.5 so far', file_ledger.location, entry.receipt),
    ):
        assert words in said


def test_the_json_has_exact_strings_and_estimates_as_numbers(file_ledger, cli):
    entry = cli(
        "release",
        *CHECKED_SALARIES,
        *flags(bounds=(-10, 10), epsilon="0.10", fill_missing=0),
        "--allow-clamping",
        "--json",
    ).json
    exact = [entry[name] for name in ("lower", "upper", "sensitivity", "epsilon", "roster_epsilon", "fill_missing")]
    assert exact == ["-10", "10", "20", "0.1", "0.1", "0"]
    assert (entry["noise_scale"], entry["mean_error"], entry["group_size"], entry["replayed"]) == (
        200,
        0.2,
        1000,
        False,
    )
    assert entry["interval_95"] == pytest.approx([entry["mean"] - 0.59915, entry["mean"] + 0.59915], abs=1e-5)
    assert entry["released_at"].endswith("Z") and cli("audit", "show", 1, "--json").json.items() <= entry.items()


def test_groups_share_one_epsilon_and_give_the_overall_mean(file_ledger, cli):
    rows = list(csv.DictReader(io.StringIO(cli("release", *CHECKED_SALARIES, *flags(by_public="site"), "--csv").out)))
    entry = file_ledger.entry(1)
    assert [(row["group"], float(row["mean"])) for row in rows] == [(each.group, each.mean) for each in entry.groups]
    assert entry.mean == pytest.approx(sum(each.mean * each.group_size for each in entry.groups) / 1000)
    assert [each.mean_error * each.group_size for each in entry.groups] == pytest.approx([200_000] * 3)
    assert entry.mean_error == pytest.approx(200 * 15 / 8)
    assert file_ledger.report().total_epsilon == 1 and "Lyon" in cli("audit", "show", 1).out


@pytest.mark.parametrize(
    ("options", "word"),
    [
        *(
            ({"epsilon": bad}, "--epsilon")
            for bad in ("nan", "inf", 0, -1, "1e999999999", "1e" + "9" * 30, "0,5", "0_1", None)
        ),
        *(
            ({"bounds": bad}, "--bounds")
            for bad in (None, (5, 5), (9, 1), (0, "inf"), ("-1e308", "1e308"), (0, "200,000"), (10**15, 10**15 + 1))
        ),
        *(({"group_size": bad}, "--group-size") for bad in (0, -3, 2.5, "1_000", 999, "many", None)),
        *(({"unit": bad}, "--unit") for bad in ("florps", "(", "9**9**9", "TEUR", "k", "pct", "$", "2 m")),
        ({"column": "salry"}, '"salary"'),
        ({"column": None}, "--column"),
        ({"roster": " "}, "--roster"),
        ({"by_public": " Salary"}, "--by-public"),
        ({"where_public": "salary=5"}, "--where-public"),
        ({"where_public": "site"}, "COLUMN=VALUE"),
        ({"fill_missing": -1}, "--fill-missing"),
        ({"encoding": "rot13"}, "--encoding"),
        ({"sheet": "a"}, "--sheet"),
        ({"table": "a"}, "--table"),
        ({"seed": 1}, "--seed"),
        ({"ledger": "typo.db"}, "dp-ledger init"),
    ],
)
def test_bad_input_gets_a_short_message_and_no_entry(file_ledger, cli, options, word):
    result = cli("release", *CHECKED_SALARIES, *flags(**options))
    assert result.code in (1, 2) and word in result.err and len(result.err.splitlines()) <= 2
    assert result.out == "" and file_ledger.entries() == [] and not os.path.exists("typo.db")


def test_a_second_epsilon_is_refused_rather_than_ignored(file_ledger, cli):
    result = cli("release", *CHECKED_SALARIES, *flags(), "--epsilon", "2")
    assert result.code == 2 and "twice" in result.err


def test_the_output_says_what_is_new_weak_repeated_or_over_budget(file_ledger, cli):
    cli("budget", "staff", 15)
    assert "protects next to nothing" in cli("release", *CHECKED_SALARIES, *flags(epsilon=11)).out
    again = cli("release", *CHECKED_SALARIES, *flags(epsilon=11, roster=" STAFF"))
    assert again.code == 0 and "Entry 2 made the same request" in again.out and "Over budget" in again.out
    assert 'Similar rosters exist: "staff"' in cli("release", *CHECKED_SALARIES, *flags(roster="staf")).out


def test_a_dry_run_states_the_cost_and_makes_no_ledger(cli, tmp_path):
    rehearsal = cli("release", *CHECKED_SALARIES, *flags(), "--dry-run", "--json").json
    assert (rehearsal["mean"], rehearsal["id"], rehearsal["mean_error"], rehearsal["epsilon"]) == (None, None, 200, "1")
    assert "expected error" in cli("release", *CHECKED_SALARIES, *flags(by_public="site"), "--dry-run").out
    assert not (tmp_path / "data-home").exists()


def test_temperatures_have_their_differences_in_delta_units(file_ledger, cli):
    assert (
        "10 delta_degC"
        in cli("release", *CHECKED_SALARIES, *flags(bounds=(30, 40), unit="degC"), "--allow-clamping").out
    )


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (
            ["--epsilon", 1, "--group-size", 1000, "--small-group-size", 100],
            {"mean_error": 200, "small_group_error": 2000},
        ),
        (["--epsilon", 0.1, "--error", 300], {"group_size": 6667, "noise_scale": 2e6, "sensitivity": "200000"}),
        (["--group-size", 1000, "--error", 500], {"epsilon": "0.4", "small_group_error": None}),
        (["--group-size", 1000, "--error", 600], {"epsilon": "0.333334"}),
    ],
)
def test_plan_gives_the_third_from_any_two(cli, given, expected):
    assert cli("plan", "--bounds", 0, 200_000, *given, "--json").json.items() >= expected.items()
    assert "200,000 USD" in cli("plan", "--bounds", 0, 200_000, "--unit", "usd", *given).out


@pytest.mark.parametrize("given", [["--epsilon", 1], ["--epsilon", 1, "--error", 1, "--group-size", 1]])
def test_plan_needs_exactly_two(cli, given):
    assert cli("plan", "--bounds", 0, 1, *given).code == 2


def test_arguments_are_not_expanded_on_windows(file_ledger, monkeypatch):
    """Only Click is told that this is Windows."""
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["dp-ledger", "record", "--roster", "staff", "--epsilon", "1", "--purpose", "~"])
    assert run() == 0 and file_ledger.entry(1).purpose == "~"


def imports_of(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "ledger", *map(str, arguments)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}


def test_commands_import_only_what_they_need(file_ledger):
    engines = {"sqlalchemy", "duckdb", "sqlite3", "alembic"}
    assert not engines & (imports_of("--help") | imports_of("plan", "--bounds", 0, 1, "--epsilon", 1, "--error", 1))
    assert (engines | {"pint"}) & imports_of("release", *CHECKED_SALARIES, *flags(unit="USD")) == {
        "sqlalchemy",
        "sqlite3",
    }


def test_version_help_and_completion(cli):
    assert cli("--version").out.startswith("dp-ledger 0.") and "Example" in cli("release", "--help").out
    asking = {"_DP_LEDGER_COMPLETE": "bash_complete", "COMP_WORDS": "dp-ledger release --eps", "COMP_CWORD": "2"}
    assert "--epsilon" in finish(start(env=os.environ | asking)).out


@pytest.mark.parametrize(
    ("module", "arguments", "extra"),
    [
        ("openpyxl", ["release", "a.xlsx", *flags()], "workbooks"),
        ("dp_accounting.pld.privacy_loss_distribution", ["report", "--delta", "1e-6"], "tight"),
        ("psycopg", ["--ledger", "postgresql://127.0.0.1/none", "report"], "postgres"),
        ("fastapi", ["serve"], "web"),
    ],
)
def test_a_missing_extra_gives_its_install_command(file_ledger, cli, monkeypatch, tmp_path, module, arguments, extra):
    write(tmp_path / "a.xlsx", "PK\x05\x06" + "\0" * 18)
    file_ledger.record(epsilon=1, roster="staff")
    monkeypatch.setitem(sys.modules, module, None)
    assert f'pip install ".[{extra}]"' in cli(*arguments).err


def test_a_slow_scan_shows_progress_and_ctrl_c_leaves_nothing(file_ledger, tmp_path):
    terminal, its_end = pty.openpty()
    before = set(tmp_path.rglob("*"))
    process = start("release", "-", *flags(), stdin=-1, stderr=its_end, env=os.environ | {"TMPDIR": str(tmp_path)})
    process.stdin.write("id,salary\na,1\n")
    process.stdin.flush()
    seen, deadline = b"", time.monotonic() + 60
    while b"Reading" not in seen and time.monotonic() < deadline:
        seen += os.read(terminal, 999) if select.select([terminal], [], [], 1)[0] else b""
    process.send_signal(signal.SIGINT)
    assert b"Reading" in seen and process.wait(60) == 1 and b"Interrupted" in os.read(terminal, 9999)
    assert file_ledger.entries() == [] and set(tmp_path.rglob("*")) == before


def test_ctrl_c_inside_duckdb_is_an_interruption_and_not_a_bad_file():
    with pytest.raises(KeyboardInterrupt), duck.connect() as connection:
        threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        connection.execute("SELECT sum(hash(i)) FROM range(10_000_000_000) t(i)").fetchall()


@pytest.mark.parametrize("source", ["a" * 5000, ".", "", "/dev/null", "a\udcff.csv"])
def test_an_odd_source_is_refused_in_a_line(file_ledger, cli, source):
    result = cli("release", source, *flags())
    assert result.code == 1 and len(result.err.splitlines()) == 1


def test_with_standard_output_closed_nothing_is_spent(file_ledger):
    result = finish(start("release", *CHECKED_SALARIES, *flags(), preexec_fn=lambda: os.close(1)))
    assert result.code == 1 and "closed" in result.err and file_ledger.entries() == []


@pytest.mark.parametrize(
    "words",
    [
        ["table", "--job", "a", "--job", "b"],
        ["void", 1, "--reason", "a", "--reason", "b"],
        ["budget", "staff", 1, "--per", "year", "--per=month"],
        ["audit", "verify", "--file", "a", "--file", "b"],
        ["--ledger", "a", "report", "--ledger", "b"],
        ["--ledger", "a", "--ledger", "b", "report"],
    ],
)
def test_no_repeated_option_is_dropped(cli, words):
    result = cli(*words)
    assert result.code == 2 and "given twice" in result.err


@pytest.mark.parametrize(
    "words", [["record", "--from", "old.csv"], ["budget", "staff", 1], ["void", 1, "--reason", "r"]]
)
def test_a_full_output_or_ctrl_c_after_the_commit_says_what_was_recorded(
    file_ledger, cli, monkeypatch, tmp_path, words
):
    write(tmp_path / "old.csv", "roster,epsilon\nstaff,1\n")
    file_ledger.record(roster="staff", epsilon=1)
    file_ledger.backup("second.db").close()
    with open("/dev/full", "w") as full:
        assert "Entry 2 is recorded" in finish(start(*words, stdout=full)).err

    def interrupted(connection, commit=sa.Connection.commit):
        commit(connection)
        raise KeyboardInterrupt

    monkeypatch.setattr(sa.Connection, "commit", interrupted)
    assert "entry 2 is recorded" in cli("--ledger", "second.db", *words).err


def test_ctrl_c_just_before_the_commit_claims_no_entry(file_ledger, cli, monkeypatch):
    monkeypatch.setattr(sa.Connection, "commit", lambda connection: signal.raise_signal(signal.SIGINT))
    assert cli("budget", "staff", 1).err.strip() == "Error: Interrupted." and file_ledger.entries() == []
