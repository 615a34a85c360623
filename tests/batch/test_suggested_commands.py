"""A command that a batch's message suggests works as it is printed, and on the same ledger."""

import re
import shlex
from pathlib import Path

import pytest

from tests.support.jobs import configure, deliver, payroll

RUN = ("batch", "run", "jobs.toml")


def commands_in(text):
    return [shlex.split(command) for command in re.findall(r"`dp-ledger (.*?)`", text)]


@pytest.fixture(autouse=True)
def jobs_without_a_ledger(own_home):
    """A batch file that names no ledger. February's figure jumps, March has too many people, and April is late."""
    path = configure(pay={"epsilon": 1_000, "end": "2020-04"})
    path.write_text(path.read_text().partition("\n")[2])
    deliver("2020-01", text=payroll(50, 4_200))
    deliver("2020-02", text=payroll(50, 42))
    deliver("2020-03", text=payroll(100, 4_200))


@pytest.mark.parametrize("named_by", ["--ledger", "$DP_LEDGER"])
def test_each_command_reaches_the_same_ledger_from_a_shell_that_has_another(file_ledger, cli, monkeypatch, named_by):
    location = str(Path("the team's ledger.db").absolute())
    cli("--ledger", location, "init")
    option = ["--ledger", "the team's ledger.db"] if named_by == "--ledger" else []
    with monkeypatch.context() as patch:
        if not option:
            patch.setenv("DP_LEDGER", location)
        redo, accept, state_the_size = commands_in(cli(*option, *RUN, "--backfill").err)
        dry_run, *from_status = commands_in(cli(*option, "batch", "status", "jobs.toml").out)
    assert from_status == [redo, accept]
    assert "2020-04: waiting" in cli(*dry_run).out
    assert "released as entry 3, 100 people" in cli(*state_the_size).out
    assert "entry 2 are accepted" in cli(*accept).out

    deliver("2020-02", text=payroll(25, 4_200))
    [rehearse_the_size] = commands_in(cli(*redo, "--dry-run").err)
    assert "due, with 25 people" in cli(*rehearse_the_size).out
    [redo_with_the_size] = commands_in(cli(*redo).err)
    assert "released as entry 5, 25 people" in cli(*redo_with_the_size).out
    assert not file_ledger.entries()


@pytest.mark.slow
def test_a_placeholder_stands_for_a_url_so_that_no_password_is_printed(postgresql, cli):
    url = postgresql.new_database()
    cli("--ledger", url, "init")
    results = [cli("--ledger", url, *RUN, "--backfill", "--json"), cli("--ledger", url, "batch", "status", "jobs.toml")]
    printed = "".join(result.out + result.err for result in results)
    assert postgresql.PASSWORD not in printed
    assert {tuple(command[:2]) for command in commands_in(printed)} == {("--ledger", "LEDGER_URL")}
    accept = commands_in(printed)[-1]
    assert cli(*accept).code == 1
    assert "entry 2 are accepted" in cli("--ledger", url, *accept[2:]).out
