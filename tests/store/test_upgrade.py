"""Ledgers that earlier releases wrote, by running those releases' own code."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from ledger import Ledger
from ledger.model.entries import FORMAT
from ledger.store import tokens
from tests.support.databases import drop_trigger, sql
from tests.support.files import ROOT, write
from tests.support.ledgers import store_of
from tests.support.requests import REQUEST, flags

COMMITS = {1: "6cae0c6", 2: "0e6a51f", 3: "2f46f5c", 4: "716fead"}
JOBS = """ledger = "${DP_LEDGER}"
[jobs.pay]
source = "pay.csv"
column = "salary"
bounds = [0, 200000]
epsilon = 0.25
group_size = 2
roster = "staff"
every = "year"
start = "2020"
output = "out/{period}.json"
"""
# The ledger stores the end of this as a mark.
PURPOSE = "Équipe 😀, one row a person"
RELEASE = [
    "release",
    "pay.csv",
    *flags(by_public="team", purpose=PURPOSE, key="k", group_size=2, one_row_per_person=None),
    "--json",
]
RECORD = [
    "record",
    "--roster",
    "staff",
    "--epsilon",
    "1e-9",
    "--bounds",
    "0",
    "9",
    "--mean",
    "4",
    "--key",
    "r",
    "--json",
]
IMPORT = ["record", "--from", "old.csv", "--json"]
BATCH = ["batch", "run", "jobs.toml", "--json"]


@pytest.fixture(
    scope="session", params=[pytest.param(old, marks=[] if old == FORMAT - 1 else pytest.mark.slow) for old in COMMITS]
)
def format(request):
    """Each earlier format. The quick tests run only the latest one's code, and open the others' frozen ledgers."""
    return request.param


@pytest.fixture(scope="session")
def earlier_release(tmp_path_factory, format):
    archive = subprocess.run(
        ["git", "-C", ROOT, "archive", COMMITS[format], "ledger", "migrations"], capture_output=True
    )
    if archive.returncode:
        pytest.skip(f"this clone does not have commit {COMMITS[format]}")
    folder = tmp_path_factory.mktemp("first-release")
    tarfile.open(fileobj=io.BytesIO(archive.stdout)).extractall(folder, filter="data")  # noqa: SIM115
    shutil.move(folder / "migrations", folder / "ledger")
    # Without this, the earlier code would sign its tables with the version that is installed now.
    write(folder / f"dp_ledger-0.{format}.0.dist-info/METADATA", f"Name: dp-ledger\nVersion: 0.{format}.0\n")

    def run(*commands):
        """Gives what each printed."""
        script = (
            "import json, sys; from ledger.cli import run\nfor each in json.loads(sys.argv[1]): run(each); print('\\0')"
        )
        environment = os.environ | {"PYTHONPATH": str(folder)}
        done = subprocess.run(
            [sys.executable, "-c", script, json.dumps(commands)], env=environment, capture_output=True, text=True
        )
        assert done.stderr == ""
        return done.stdout.split("\0\n")[:-1]

    return run


@pytest.fixture
def old(earlier_release, format, nowhere, monkeypatch):
    """The token and the export of a ledger of an earlier format."""
    monkeypatch.setenv("DP_LEDGER", nowhere)
    write(Path("pay.csv"), "team,salary\nÉ,1\nb\0,2\n")
    write(Path("old.csv"), "roster,epsilon,released_at,ticket\nstaff,1,2025-01-01,7\nZoë,2,,8\n")
    write(Path("jobs.toml"), JOBS)
    others = [["void", "4", "--reason", "r"], ["budget", "staff", "3", "--per", "year"]]
    making = [["init"], RELEASE, RECORD, IMPORT, BATCH, *others, ["token", "create", "t", "--role", "analyst"]]
    *_, token, export = earlier_release(*making, ["audit", "export"])
    assert export.count(f'"format":{format},') == 7
    return token.split()[-1], export


def test_it_is_read_as_it_is_until_it_is_upgraded_and_then_nothing_is_repeated(old, nowhere, cli, earlier_release):
    token, export = old
    receipts = [word for line in export.splitlines() for word in ("--receipt", json.loads(line)["receipt"])]
    for command in (["report"], ["audit", "list"], ["init"], ["serve"], ["copy", "c.db"], RECORD, RELEASE, BATCH):
        assert "dp-ledger upgrade" in cli(*command).err
    assert (
        cli("audit", "verify", *receipts).code == cli("backup", "b.db").code == 0
        and cli("audit", "export").out == export
    )
    assert earlier_release(["--ledger", "b.db", "audit", "export"]) == [export]

    if not nowhere.endswith(".db"):
        sql(nowhere, "GRANT SELECT ON entries, releases TO PUBLIC")
    upgraded = cli("upgrade", "--json").json
    if not nowhere.endswith(".db"):
        granted = "SELECT has_table_privilege('public', name, 'SELECT') FROM unnest(ARRAY['entries', 'releases']) name"
        assert sql(nowhere, granted) == [(True,), (True,)]
    assert (upgraded["upgraded"], upgraded["problems"]) == (True, [])
    if backup := upgraded["backup"]:
        assert earlier_release(["--ledger", backup, "audit", "export"]) == [export] and sql(
            backup, "SELECT * FROM tokens"
        )
    assert bool(backup) == nowhere.endswith(".db")
    assert cli(*RELEASE).json["replayed"] and cli(*RECORD).json["replayed"] and cli(*IMPORT).json["added"] == 0
    assert cli(*BATCH).json["epsilon"] == "0" and cli("audit", "export").out == export
    with Ledger() as ledger:
        assert (
            tokens.holder(store_of(ledger), token).name == "t" and str(ledger.report().total_epsilon) == "2.250000001"
        )
        assert [entry.id for entry in ledger.entries(search="équipe")] == [1]
        writers = [(entry.recorded_by,) for entry in ledger.entries()]
        assert sql(nowhere, "SELECT recorded_by FROM entries ORDER BY id") == writers
        assert ledger.record(roster="staff", rho=1).format == FORMAT and ledger.withdraw(1, "wrong").id == 9
        listed = {"by_private": {"team": ["é", "(other)"]}, "codebook": [{"column": "salary", "name": "pay"}]}
        assert "already published" in ledger.release("pay.csv", **REQUEST | listed | {"column": None}).excludes[-1]
    groups = sorted(sql(nowhere, "SELECT id, purpose, name, by_private FROM release_groups"))
    assert groups == [(1, PURPOSE, "salary", None)] * 2 + [(10, None, "pay", "team")] * 2
    assert cli("audit", "verify", *receipts).code == 0 and not cli("upgrade", "--json").json["upgraded"]


def test_an_earlier_entry_has_only_the_public_labels_that_it_was_given(
    earlier_release, format, nowhere, cli, monkeypatch
):
    monkeypatch.setenv("DP_LEDGER", nowhere)
    write(Path("pay.csv"), "unit,site,city / town,salary\n" + "R and D=x,Lyon,a,1\n" * 2)
    release = [
        "release",
        "pay.csv",
        *flags(by_public="city / town", where_public="unit=R and D=x", group_size=2, one_row_per_person=None),
    ]
    second_filter = ["--where-public", "site=Lyon"] if format > 1 else []
    earlier_release(["init"], [*release, *second_filter, "--json"])
    assert cli("upgrade").code == cli("audit", "verify").code == 0
    labels = cli("report", "--json").json["rosters"][0]["public_labels"]
    assert labels == (["city / town", "site", "unit"] if second_filter else ["city / town", "unit"])


def test_an_upgrade_tells_of_tampering_and_does_not_hide_it(old, nowhere, cli):
    drop_trigger(nowhere, "entries_no_update")
    sql(nowhere, "UPDATE entries SET content = '{' WHERE id = 2")
    result = cli("upgrade")
    assert result.code == 3 and "Entry 2 is bad" in result.out and "entries_no_update" in result.out
    assert cli("audit", "verify", "--json").json["first_bad_entry"] == 2


def test_an_upgrade_that_keeps_failing_leaves_one_backup_and_touches_no_other_file(cli, monkeypatch):
    monkeypatch.setenv("DP_LEDGER", shutil.copy(ROOT / "tests/frozen/format-2.db", "ledger.db"))
    other = write(Path("ledger.db.format-2.bak"), "Someone's own file")
    sql("ledger.db", "CREATE TABLE entries_by_columns (in_the_way)")  # The upgrade needs this name for an index.
    assert [cli("upgrade").code for _ in range(3)] == [1, 1, 1]
    assert {each.name for each in Path().glob("*.bak")} == {other.name, "ledger.db.format-2-2.bak"}

    # Once the ledger has changed, that backup no longer stands for it.
    sql("ledger.db", "DROP TABLE entries_by_columns")
    assert Path(cli("upgrade", "--json").json["backup"]).name == "ledger.db.format-2-3.bak"
    assert sql("ledger.db.format-2-2.bak", "SELECT count(*) FROM entries_by_columns") == [(0,)]
    assert other.read_text() == "Someone's own file"


@pytest.mark.slow
def test_an_upgrade_killed_after_any_statement_loses_nothing(old, cli):
    dying = """import os, sys, sqlalchemy as sa, alembic.command, ledger.api, ledger.cli
for last in range(1, 999, 7):
    if not (child := os.fork()):
        left = [last]
        @sa.event.listens_for(sa.Engine, "after_cursor_execute")
        def count(*_):
            left[0] -= 1
            left[0] or os.kill(os.getpid(), 9)
        os._exit(ledger.cli.run(["upgrade"]))
    if os.waitpid(child, 0)[1] == 0:
        sys.exit(print("kills", last // 7))
    assert ledger.api.Ledger().verify().to_json().items() >= {"ok": True, "entries": 7}.items()
"""
    done = subprocess.run([sys.executable, "-c", dying], capture_output=True, text=True)
    assert done.stderr == "" and int(done.stdout.split()[-1]) >= 4
    assert len(list(Path().glob("*.bak"))) == os.environ["DP_LEDGER"].endswith(".db")
    assert cli("audit", "export").out == old[1] and cli("report").code == cli("audit", "verify").code == 0


def test_what_an_earlier_release_wrote_is_accused_of_nothing(earlier_release, format, cli, monkeypatch, tmp_path):
    """The release is one whose `too_noisy` has changed, and the void is one that would now be refused."""
    monkeypatch.setenv("DP_LEDGER", str(tmp_path / "ledger.db"))
    write(Path("pay.csv"), "team,salary\n" + "a,1\n" * 28)
    outputs = [f"out/{{period}}.{suffix}" for suffix in ["json", "csv", "md", "html"][: 2 * format]]
    jobs = JOBS.replace("size = 2", "size = 28").replace(
        '"out/{period}.json"', '"out/{period}.csv"' if format == 1 else str(outputs)
    )
    write(Path("jobs.toml"), jobs + 'by_public = "team"\n' + ("ignore_missing = true\n" if format > 1 else ""))
    release = ["release", "pay.csv", *flags(by_public="team", group_size=28, one_row_per_person=None), "--json"]
    corrected = [RECORD, [*release, "--corrects", "3", "--reason", "r"], ["void", "3", "--reason", "r"]]
    printed = earlier_release(["init"], BATCH, release, *(corrected if format == 2 else []))
    assert cli("upgrade").code == cli("audit", "verify").code == 0
    assert cli("batch", "status", "jobs.toml", "--json").json["jobs"][0]["changed_outputs"] == []
    for path in [write(Path("printed.json"), printed[2]), *Path("out").iterdir()]:
        # A page that this version would write differently is not checked, which exits 1.
        allowed = (0, 1) if path.suffix in (".md", ".html") else (0,)
        assert cli("audit", "verify", "--published", path).code in allowed, path
