"""`audit verify` finds every change to a ledger or to its export."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ledger import Ledger
from ledger.model.entries import FIELDS
from ledger.model.formats import canonical, digest
from ledger.store import schema, tokens
from ledger.store.appending import insert_rows
from tests.support.databases import behind_the_triggers, drop_trigger, sql
from tests.support.files import write
from tests.support.ledgers import store_of
from tests.support.manual import DOCS, code_in
from tests.support.requests import REQUEST
from tests.support.web_server import Server


@pytest.fixture
def receipts(ledger):
    ledger.record(epsilon=0.5, roster="Zoë")
    ledger.release([1, 2], **REQUEST, unit="USD", key="k", source_label="pay")
    ledger.void(1, "a slip")
    ledger.budget("staff", 3)
    return [entry.receipt for entry in ledger.entries()]


def outsider(path):
    """Run the script that the docs give to outsiders. It shares no code with the product."""
    [script] = code_in(DOCS / "reference/rare/ledger-format.md", "python")
    return subprocess.run([sys.executable, "-I", "-S", "-c", script, path], capture_output=True, text=True)


def test_a_whole_ledger_verifies_and_says_what_needs_a_receipt(receipts, cli):
    plain, vouched = cli("audit", "verify"), cli("audit", "verify", "--receipt", receipts[1], "--receipt", receipts[3])
    assert (plain.code, vouched.code) == (0, 0) and "not checked" in plain.out and "not checked" not in vouched.out
    assert cli("audit", "verify", "--receipt", receipts[0][:-1]).code == 1


@pytest.mark.slow
def test_a_change_to_any_column_names_its_entry(receipts, ledger, location, cli):
    for column in schema.COLUMNS[1:]:
        [(before,)] = sql(location, f"SELECT {column} FROM entries WHERE id = 2")
        behind_the_triggers(location, f"UPDATE entries SET {column} = '7' WHERE id = 2")
        assert ledger.verify().first_bad_entry == 2, column
        restored = "NULL" if before is None else "'{}'".format(str(before).replace("'", "''"))
        behind_the_triggers(location, f"UPDATE entries SET {column} = {restored} WHERE id = 2")
    behind_the_triggers(location, "UPDATE entries SET content = replace(content, 'a slip', 'fine') WHERE id = 3")
    result = cli("audit", "verify")
    assert result.code == 3 and re.search("Entry [23] is bad", result.out)


def test_a_damaged_entry_gives_an_error_that_points_to_verify(receipts, location, cli):
    behind_the_triggers(location, "UPDATE entries SET epsilon = 'x', content = '[' WHERE id = 2")
    for command in (["report"], ["audit", "list"]):
        assert "audit verify" in cli(*command).err


def test_a_removed_entry_is_named_and_a_cut_end_needs_a_receipt(receipts, ledger, location):
    behind_the_triggers(location, "DELETE FROM entries WHERE id = 4")
    assert ledger.verify().ok and "was cut" in ledger.verify(receipts[3]).problems[0]
    behind_the_triggers(location, "DELETE FROM entries WHERE id = 2")
    assert ledger.verify().first_bad_entry == 2


def test_a_restored_backup_or_another_ledger_fails_a_receipt(receipts, ledger):
    with ledger.backup("backup.db") as restored, Ledger.create("other.db") as other:
        later = ledger.record(epsilon=1, roster="staff").receipt
        assert not restored.verify(later).ok
        restored.record(epsilon=0.1, roster="staff")
        assert restored.verify(receipts).ok and "rebuilt" in restored.verify(later).problems[0]
        assert not ledger.verify(other.receipt).ok and other.verify(other.receipt).ok


def test_a_missing_or_hollow_trigger_and_an_altered_view_are_found(receipts, ledger, location):
    if location.startswith("postgresql"):
        sql(location, "ALTER TABLE entries DISABLE TRIGGER entries_no_delete")
        hollow = "RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RETURN NEW; END$$"
        sql(location, f"CREATE OR REPLACE FUNCTION entries_no_update() {hollow}")
    else:
        drop_trigger(location, "entries_no_delete")
        drop_trigger(location, "entries_no_update")
        sql(location, "CREATE TRIGGER entries_no_update BEFORE UPDATE ON entries BEGIN SELECT 1; END")
    sql(location, "DROP VIEW releases")
    sql(location, "CREATE VIEW releases AS SELECT id FROM entries WHERE id > 2")
    named = [problem.split('"')[1] for problem in ledger.verify().problems]
    assert named == ["entries_no_delete", "entries_no_update", "releases"]


def test_an_export_verifies_with_no_database_and_by_an_outsider(receipts, cli, monkeypatch, tmp_path):
    path = write(tmp_path / "export.jsonl", "\ufeff" + cli("audit", "export").out.replace("\n", "\r\n"))
    monkeypatch.setenv("DP_LEDGER", "absent.db")
    assert cli("audit", "verify", "--file", path, "--receipt", receipts[2], "--json").json["receipt"] == receipts[-1]
    assert outsider(path).stdout.split()[-1] == receipts[-1]


def test_every_field_of_an_export_is_covered(receipts, ledger, tmp_path):
    lines = list(ledger.export())
    forgeries = [json.dumps(json.loads(lines[1]) | {name: 7}) for name in (*FIELDS, "receipt", "extra")]
    for forged in [*forgeries, "", lines[1][:-9], lines[2]]:
        path = write(tmp_path / "export.jsonl", "\n".join([lines[0], forged, *lines[2:]]))
        assert Ledger.verify_export(path).first_bad_entry == 2
    assert outsider(write(path, "\n".join([lines[0], forgeries[0], *lines[2:]]))).returncode != 0
    assert not Ledger.verify_export(write(path, "")).ok


def test_a_rebuilt_chain_passes_alone_and_fails_its_receipt(receipts, ledger, tmp_path):
    previous, lines = ledger.identity, []
    for content in map(json.loads, ledger.export()):
        del content["receipt"]
        content |= {"analyst": "someone else", "previous_hash": previous}
        previous = digest(canonical(content))
        lines.append(json.dumps(content | {"receipt": f"{content['id']}:{previous}"}))
    path = write(tmp_path / "export.jsonl", "\n".join(lines))
    assert Ledger.verify_export(path).ok and not Ledger.verify_export(path, receipts[0]).ok


def forge(ledger, location, **changes):
    """Append a well-chained entry by plain SQL, as anyone who may insert can. It starts as a copy of entry `like`."""
    content = json.loads(list(ledger.export())[changes.pop("like") - 1])
    del content["receipt"]
    content |= {"id": ledger.receipt.id + 1, "previous_hash": ledger.receipt.hash, **changes}
    text = canonical(content)
    with store_of(ledger).database.writing() as connection:
        connection.exec_driver_sql("DROP INDEX entries_by_key")
        connection.exec_driver_sql("DROP INDEX entries_by_void")
        if ".db" in location:
            connection.exec_driver_sql("DROP TRIGGER IF EXISTS entries_no_replace")
        else:
            connection.exec_driver_sql("ALTER TABLE entries DISABLE TRIGGER entries_not_negative")
        insert_rows(connection, [schema.row_of(content, digest(text), text)])
        if ".db" not in location:
            connection.exec_driver_sql("ALTER TABLE entries ENABLE TRIGGER entries_not_negative")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"like": 3, "voids": 2, "roster": "staff", "running_epsilon": "0"}, "is a release"),
        ({"like": 3, "running_epsilon": "-0.5"}, "already voided"),
        ({"like": 3, "voids": 4, "roster": "staff", "running_epsilon": "1"}, "Entry 4 is a budget entry"),
        ({"like": 3, "voids": 9}, "no entry 9"),
        ({"like": 1, "running_epsilon": "0.1"}, "running total"),
        ({"like": 1, "roster": "ZOË"}, "spell its roster"),
        ({"like": 1, "epsilon": "-0.5", "running_epsilon": "-0.5"}, "must be positive"),
        ({"like": 2, "running_epsilon": "2"}, "same key"),
        ({"like": 2, "key": "j", "epsilon": "0.1", "running_epsilon": "1.1"}, "noise scale"),
        ({"like": 2, "key": "j", "running_epsilon": "2", "released_at": "2001-01-01T00:00:00Z"}, "date"),
        ({"like": 1, "guarantee": {"rho": "5"}}, "follow from the guarantee"),
        ({"like": 2, "key": "j", "running_epsilon": "2", "corrects": 4, "reason": "r"}, "no figure"),
        ({"like": 4, "budget": "0"}, "must be positive"),
        ({"like": 4, "epsilon": "5"}, "cannot be read|not one that"),
        ({"like": 1, "kind": "refund"}, "cannot be read|not one that"),
        ({"like": 1, "epsilon": "NaN"}, "cannot be read|not one that"),
        ({"like": 1, "epsilon": "0.50"}, "cannot be read|not one that"),
        ({"like": 1, "released_at": "2026-01-01T05:00:00+05:00"}, "cannot be read|not one that"),
    ],
)
def test_a_well_chained_entry_that_breaks_a_rule_fails_in_the_ledger_and_its_export(
    receipts, ledger, location, tmp_path, changes, cause
):
    forge(ledger, location, **changes)
    for result in (ledger.verify(), Ledger.verify_export(write(tmp_path / "out.jsonl", "\n".join(ledger.export())))):
        assert result.first_bad_entry == 5 and re.search(cause, result.problems[0])


def test_the_forger_can_also_write_a_sound_entry(receipts, ledger, location):
    forge(ledger, location, like=1)
    assert ledger.verify().entries == 5


def test_an_index_that_differs_from_the_rows_fails_and_a_backup_mends_it(file_ledger):
    for epsilon in (1, 2):
        file_ledger.record(epsilon=epsilon, roster="staff", analyst="somebody")
    path = Path(file_ledger.location)
    [(page,)] = sql(path, "SELECT rootpage FROM sqlite_master WHERE name = 'entries_totals'")
    data, start = path.read_bytes(), (page - 1) * sql(path, "PRAGMA page_size")[0][0]
    path.write_bytes(data[:start] + data[start:].replace(b"somebody2", b"somebody1", 1))
    result = file_ledger.verify()
    assert (
        file_ledger.report().total_epsilon == 2 and result.first_bad_entry is None and "journal" in result.problems[0]
    )
    with file_ledger.backup("mended.db") as mended:
        assert mended.report().total_epsilon == 3


@pytest.mark.parametrize(
    "damage",
    ["content = CAST(x'ff' AS TEXT)", "content = x'00ff'", "content = '[1]'", "hash = CAST(x'ff' AS TEXT)"]
    + [f"content = json_set(content, '$.{name}', json('[7]'))" for name in ("roster", "mean", "released_at", "kind")],
)
@pytest.mark.slow
def test_an_unreadable_entry_is_named_and_no_page_fails(file_ledger, damage):
    for _ in range(3):
        file_ledger.record(epsilon=1, roster="staff")
    behind_the_triggers(file_ledger.location, f"UPDATE entries SET {damage} WHERE id = 2")
    with Server() as server, server.client(tokens.create(store_of(file_ledger), "officer", "auditor")) as client:
        assert client.get("/api/verify").json()["first_bad_entry"] == 2
        assert "Entry 2 is bad" in client.get("/verify?receipt=").text
        for path in ("/entries/2", "/api/entries", "/roster?roster=staff", "/report.html"):
            answer = client.get(path)
            assert answer.status_code == 503 and "audit verify" in answer.text


def test_a_mistyped_receipt_is_not_blamed_on_the_ledger(receipts, cli):
    id, hash = receipts[1].split(":")
    other_digit = "0" if hash[9] != "0" else "1"
    for mistyped in (f"{id}:{hash[:9]}{other_digit}{hash[10:]}", f"{id}:{hash[1:]}0", f"3:{hash}", f"22:{hash}"):
        result = cli("audit", "verify", "--receipt", mistyped)
        assert result.code == 3 and "may be mistyped" in result.out and not re.search("rebuilt|was cut", result.out)
    assert cli("audit", "verify", "--receipt", f"Receipt {receipts[1].upper()}\n").code == 0
