"""No field of a published entry can be edited in silence, and no untouched file is accused."""

import json
from pathlib import Path

import pytest

from tests.support.commands import verdicts
from tests.support.earlier_releases import printed_by
from tests.support.files import write
from tests.support.requests import REQUEST, flags
from tests.support.several_columns import DATA, TABLE

# Its column of labels has the name of a field that is not checked.
PAY = "id,too_noisy,site,salary\n" + "".join(f"{id},{'ab'[id % 2]},x,{id or ''}\n" for id in range(40))
OPTIONS = {"by_public": "too_noisy", "where_public": "site=x", "ignore_missing": True, "code": "-99=missing"}


def edits(value, path=()):
    """Each way to edit one field, at any depth: the names that lead to it, and the edited value."""
    if isinstance(value, dict):
        yield (*path, "added"), value | {"added": 1}
        for name, inner in value.items():
            yield from ((where, value | {name: edited}) for where, edited in edits(inner, (*path, name)))
    elif isinstance(value, list):
        yield path, [*value, "added"]
        for at, inner in enumerate(value):
            yield from ((where, [*value[:at], edited, *value[at + 1 :]]) for where, edited in edits(inner, path))
    elif isinstance(value, bool):
        yield from ((path, not value), (path, int(value)))
    elif value is None:
        yield from ((path, 7), (path, 0))
    else:
        yield from ((path, None), (path, value + ("x" if isinstance(value, str) else 1)))


@pytest.mark.parametrize("entry", ["release", "several columns", "record", "withdrawn"])
def test_each_field_is_checked_or_named_as_not_checked(file_ledger, cli, entry):
    if entry == "several columns":
        content = file_ledger.release(DATA, **TABLE).to_json()
    elif entry == "record":
        content = file_ledger.record(roster="staff", rho=0.5, delta=1e-6, mean=4, bounds=(0, 9), group_size=5).to_json()
    else:
        content = cli("release", write(Path("pay.csv"), PAY), *flags(**OPTIONS, person_column="id"), "--json").json
    if entry == "withdrawn":
        file_ledger.withdraw(1, "wrong month")
        content = cli("audit", "show", 1, "--json").json
    edited = list(edits(content))
    untouched, *found = verdicts(cli, map(json.dumps, [content, *(each for _, each in edited)]))
    assert untouched["ok"] and len(found) == len(edited) > 100
    assert set(untouched["fields_not_checked"]).isdisjoint(file_ledger.entry(1).to_json())
    for (path, _), verdict in zip(edited, found, strict=True):
        if verdict["ok"]:
            assert path[-1] in verdict["fields_not_checked"] and "labels" not in path, path
        else:
            assert verdict["problems"] or path == ("receipt",), path


def test_an_entry_that_quotes_another_ledger_s_receipt_is_genuine(file_ledger, cli):
    file_ledger.release([1, 2], **REQUEST, purpose=f"Follows 7:{'a' * 64}")
    found = verdicts(cli, [cli("audit", "show", 1, form).out for form in ("--json", "--csv")])
    assert [each["outcome"] for each in found] == ["holds", "holds"]


@pytest.mark.slow
@pytest.mark.parametrize("commit", ["6cae0c6", "0e6a51f", "2f46f5c"])
def test_no_file_that_an_earlier_version_wrote_is_accused(cli, monkeypatch, tmp_path, commit):
    monkeypatch.setenv("DP_LEDGER", str(tmp_path / "ledger.db"))
    write(Path("pay.csv"), PAY)
    options = {"by_public": "too_noisy", "where_public": "site=x", "one_row_per_person": None, "fill_missing": 0}
    newer = options if commit == "6cae0c6" else options | OPTIONS | {"fill_missing": None, "person_column": "id"}
    options |= {} if commit == "6cae0c6" else {"person_column": "id"}
    entries = [
        ["release", "pay.csv", *flags(**each), form] for each in (options, newer) for form in ("--json", "--csv")
    ]
    entries += [["record", "--roster", "staff", "--epsilon", "1", "--mean", "4", "--bounds", "0", "9", "--json"]]
    entries += [["audit", "show", id, "--json"] for id in "135"]
    derived = [
        ["table", "1"],
        ["table", "3"],
        ["table", "3", "4"],
        ["compare", "3", "4"],
        ["audit", "list"],
        ["report"],
    ]
    others = [[*each, *form] for each in derived for form in ([], ["--json"], ["--csv"], ["--markdown"])]
    others += [[*each, "--html", f"{number}.html"] for number, each in enumerate(derived)]
    _, *texts = printed_by(commit, [["init"], *entries, *others])
    assert cli("upgrade").code == 0
    found = verdicts(cli, [*texts, *(path.read_text() for path in Path().glob("*.html"))])
    assert [each["outcome"] for each in found[: len(entries)]] == ["holds"] * len(entries)
    assert [each["problems"] for each in found if each["problems"]] == []
