"""The Python API's own promises: its types, and the methods that stand for commands."""

import json
import re
from pathlib import Path

import pytest
from mypy import api as mypy

from ledger import Ledger, LedgerError, NotFound
from ledger.model.entries import FIELDS
from ledger.model.entry_fields import EntryFields
from ledger.publish.publications import Comparison
from tests.support.files import ROOT
from tests.support.requests import REQUEST

DATA = {"salary": [50_000] * 400}


def test_verify_files_gives_what_the_command_gives(file_ledger, cli):
    entry = file_ledger.release(DATA, **REQUEST)
    Path("table.md").write_text(page := file_ledger.table(entry).to_markdown())
    Path("edited.md").write_text(page.replace("400", "401"))
    Path("key").write_text(cli("audit", "keygen", "example.org/pay", "--key-file", "secret").out)
    Path("checkpoint").write_text(cli("audit", "checkpoint", "--key-file", "secret").out)

    for files, outcome in ((["table.md", "checkpoint"], "holds"), (["edited.md", "table.md"], "fails"), ([], "holds")):
        expected = cli("audit", "verify", *files, "--verifier-key", "key", "--json").json
        for key in (Path("key"), Path("key").read_text()):
            result = file_ledger.verify_files(*map(Path, files), verifier_key=key)
            assert json.loads(json.dumps(result.to_json())) == expected
            assert (result.outcome, result.ok, bool(result)) == (outcome, outcome == "holds", outcome == "holds")
            assert all(hasattr(result, name) for name in expected) and result.entries == 1
    assert file_ledger.verify_files("checkpoint").outcome == "not checked"
    with pytest.raises(LedgerError, match="No such file"):
        file_ledger.verify_files("absent")


def test_withdraw_and_void_take_an_entry_of_this_ledger_only(file_ledger):
    release, record = file_ledger.release(DATA, **REQUEST), file_ledger.record(roster="staff", epsilon=1)
    with Ledger.create("other.db") as other:
        stranger = other.record(roster="staff", epsilon=2)
    for take_back in (file_ledger.withdraw, file_ledger.void):
        with pytest.raises(NotFound, match="another ledger"):
            take_back(stranger, "wrong")
    assert file_ledger.withdraw(release, "wrong").withdraws == release.id
    assert file_ledger.void(record.entry, "twice").voids == record.id


def test_every_field_of_the_json_has_a_declared_type(file_ledger):
    worked_out = {"id", "kind", "receipt", "columns", "groups", "too_noisy", "noise_dimensions"}
    assert EntryFields.__annotations__.keys() == FIELDS.keys() - worked_out
    first, second = (file_ledger.release(DATA, **REQUEST) for _ in range(2))
    assert Comparison.__annotations__.keys() == file_ledger.compare(first, second).rows[0].keys()


PROGRAM = """
from ledger import Ledger

ledger = Ledger()
outcome = ledger.release([1], bounds=(0, 1), epsilon=1, group_size=1, roster="staff")
mean: float | None = outcome.mean
interval: tuple[float, float] | None = ledger.entry(1).interval_95
difference: float | None = ledger.compare(1, 2).difference
outcome.maen  # error
ledger.entry(1).maen  # error
ledger.compare(1, 2).diference  # error
ledger.verify_files().okk  # error
text: str = outcome.mean  # error
"""


@pytest.mark.slow
def test_a_type_checker_finds_a_misspelt_attribute(monkeypatch):
    monkeypatch.setenv("MYPYPATH", str(ROOT))
    output, _, _ = mypy.run(["--follow-imports=silent", "--ignore-missing-imports", "-c", PROGRAM])
    expected = {number for number, line in enumerate(PROGRAM.split("\n"), 1) if line.endswith("# error")}
    assert set(map(int, re.findall(r"<string>:(\d+): error", output))) == expected, output
