"""An export is recognised like any other item. It is compared with the ledger or, if there is none, takes its place."""

import json
from pathlib import Path

import pytest

from ledger import limits
from tests.support.commands import SIGNED
from tests.support.files import write
from tests.support.requests import REQUEST


@pytest.fixture
def copy(file_ledger, cli):
    """Writes exports of 1 entry, of all 3 and of a fork; and a checkpoint, a key and a page."""
    file_ledger.release({"salary": [50_000] * 600}, **REQUEST)
    write(Path("early"), cli("audit", "export").out)
    with file_ledger.backup("fork.db") as fork:
        fork.record(roster="staff", epsilon=2)
    for _ in range(2):
        file_ledger.record(roster="staff", epsilon=1)
    write(Path("fork"), cli("--ledger", "fork.db", "audit", "export").out)
    export = write(Path("export"), cli("audit", "export").out).read_text()
    write(Path("edited"), export.replace('"staff"', '"board"', 1))
    write(Path("key"), cli("audit", "keygen", "example.org/pay", *SIGNED).out)
    write(Path("checkpoint"), cli("audit", "checkpoint", *SIGNED).out)
    write(Path("page"), file_ledger.table(1).to_html())


def outcomes(cli, *arguments):
    result = cli("audit", "verify", *arguments, "--json").json
    return [item["outcome"] for item in result["items"]], result["ledger"]["name"], result["ledger"]["outcome"]


def test_with_no_ledger_the_longest_export_takes_its_place(copy, cli, monkeypatch):
    monkeypatch.delenv("DP_LEDGER")
    assert outcomes(cli, "export", "checkpoint", "key", "page") == (["holds"] * 2, "the export export", "holds")
    assert outcomes(cli, "early", "fork", "export") == (["holds", "fails"], "the export export", "fails")
    assert outcomes(cli, "early", "checkpoint", "key") == (["fails"], "the export early", "fails")
    assert outcomes(cli, "edited", "page") == (["not checked"], "the export edited", "fails")
    write(Path("first-line-cut"), Path("export").read_text()[20:])
    assert cli("audit", "verify", "first-line-cut").code == 3
    together = "\n".join(Path(name).read_text() for name in ("page", "export", "checkpoint"))
    assert outcomes(cli, write(Path("together"), together), "key") == (
        ["holds"] * 2,
        "the export together, part 2",
        "holds",
    )


def test_with_a_ledger_an_export_has_a_verdict_of_its_own(copy, file_ledger):
    findings = file_ledger.verify_files("export", "early", "edited", "checkpoint", "key", "page")
    assert [item.outcome for item in findings.items] == ["holds", "holds", "fails", "holds", "holds"]
    assert findings.ledger.ok and [item.kind for item in findings.items[:3]] == ["export"] * 3
    assert "lacks" not in findings.items[0].sentences[0] and "2 later entries" in findings.items[1].sentences[0]
    assert "another ledger" in file_ledger.verify_files("fork").problems[0]


def test_an_export_may_be_larger_than_any_other_file(copy, cli, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PROOF_CHARS", Path("early").stat().st_size + 10)
    assert outcomes(cli, "--no-ledger", "export", "early") == (["holds"], "the export export", "holds")
    assert "has over" in cli("audit", "verify", "page").err


def test_an_export_whose_json_was_laid_out_again_is_still_one(copy, file_ledger):
    lines = [json.dumps(json.loads(line), sort_keys=True) for line in Path("export").read_text().splitlines()]
    [finding] = file_ledger.verify_files(write(Path("sorted"), "\ufeff" + "\r\n".join(lines))).items
    assert (finding.kind, finding.outcome) == ("export", "holds")


def test_one_release_s_json_on_one_line_is_not_an_export(copy, file_ledger):
    fields = file_ledger.entry(1).to_json()
    fields["receipt"] = fields.pop("receipt")
    findings = file_ledger.verify_files(write(Path("line"), json.dumps(fields, separators=(",", ":"))))
    assert findings.items[0].label == "Genuine"


def test_two_verifier_keys_are_refused_without_naming_an_option(file_ledger, cli):
    for name in ("old", "new"):
        write(Path(f"{name}.txt"), cli("audit", "keygen", f"example.org/{name}", "--key-file", f"{name}.key").out)
    result = cli("audit", "verify", "old.txt", "new.txt")
    assert result.code == 2 and result.err.startswith("Error: More than one verifier key was given. Check one key at")
