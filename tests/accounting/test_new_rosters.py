"""A new roster may not be named like a file. One that already is keeps working."""

from pathlib import Path

import pytest

from ledger import InvalidOption, Ledger
from ledger.store import tokens
from tests.support import jobs
from tests.support.files import write
from tests.support.ledgers import store_of
from tests.support.requests import flags
from tests.support.web_server import Server

NAME = "Staff-2026.XLSX"
RELEASE = ["release", "pay.csv", *flags(roster=NAME)]
WAYS_IN = [
    [*RELEASE, "--dry-run"],
    RELEASE,
    [*RELEASE, "--key", "k"],
    ["record", "--from", "old.csv", "--dry-run"],
    ["record", "--from", "old.csv"],
    ["record", "--roster", NAME, "--epsilon", 1],
    ["budget", NAME, 50],
    ["roster", "nest", "lyon", "--within", NAME],
    ["roster", "nest", NAME, "--within", "everyone"],
    ["roster", "merge", "staf", "--into", NAME],
]


@pytest.fixture(autouse=True)
def files(own_home):
    write(Path("pay.csv"), "id,salary\na,1\nb,2\n")
    write(Path("old.csv"), f"roster,epsilon\nstaff,1\n{NAME},1\n")


def test_every_command_refuses_it_and_says_what_a_roster_is(file_ledger, cli):
    for command in [*WAYS_IN, ["roster", "disjoint", "lyon", NAME], ["roster", "merge", NAME, "--into", "staff"]]:
        result = cli(*command)
        assert result.code in (1, 2) and "A roster is a name for the people" in " ".join(result.err.split()), command
    assert "line 3" in cli("record", "--from", "old.csv").err and not file_ledger.entries()


def test_it_is_refused_before_the_default_ledger_exists(cli):
    for command in (WAYS_IN[0], WAYS_IN[2], WAYS_IN[3]):
        assert "name of a file" in " ".join(cli(*command).err.split())


def test_a_job_fails_on_it(file_ledger):
    jobs.configure(pay={"roster": "staff.csv"})
    jobs.deliver("2020-01")
    [period] = jobs.run(file_ledger, "2020-02-15").values()
    assert period.state == "failed" and "name of a file" in period.error and not file_ledger.entries()


@pytest.mark.slow
def test_the_server_names_the_field(file_ledger):
    with Server() as server, server.client(tokens.create(store_of(file_ledger), "pipeline", "analyst")) as client:
        reply = client.post("/api/records", json={"roster": NAME, "epsilon": 1})
    assert (reply.status_code, reply.json()["field"]) == (422, "roster") and not file_ledger.entries()


def test_only_the_ending_of_a_file_is_refused(file_ledger):
    for name in ("staff.csv.gz", "data/staff.parquet", " staff.sav "):
        with pytest.raises(InvalidOption, match="name of a file"):
            file_ledger.record(roster=name, epsilon=1)
    for name in ("St. Mary's", "example.com", "staff.2026", "csv", "xlsx users"):
        assert file_ledger.record(roster=name, epsilon=1).roster == name


def test_a_roster_that_already_has_such_a_name_keeps_working(file_ledger, cli, monkeypatch):
    with monkeypatch.context() as earlier_version:
        earlier_version.setattr("ledger.accounting.new_rosters.has_known_suffix", lambda name: False)
        assert cli(*RELEASE, "--key", "k").code == 0
        assert cli("roster", "nest", "porto", "--within", "only-declared.csv").code == 0
    assert cli(*RELEASE, "--key", "k", "--json").json["replayed"]
    for command in [*WAYS_IN, ["budget", "only-declared.csv", 1], ["audit", "verify"], ["upgrade"], ["copy", "c.db"]]:
        assert cli(*command).code == 0, command
    with Ledger("c.db") as copy:
        assert copy.verify().ok
