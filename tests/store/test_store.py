"""The ledger itself, on each database."""

import os
import sqlite3
import stat
from decimal import Decimal
from pathlib import Path

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from ledger import Conflict, InvalidOption, Ledger, LedgerError
from ledger.store import schema
from ledger.store.database import Database
from tests.support.databases import drop_trigger, sql
from tests.support.files import ROOT, write
from tests.support.ledgers import store_of
from tests.support.requests import BY_EMPLOYEE, CHECKED_SALARIES, REQUEST, SALARIES, flags


def test_the_models_and_the_migrations_agree(location):
    database = Database(location)
    with database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
    database.close()
    scripts = ScriptDirectory(str(ROOT / "migrations")).walk_revisions()
    assert tuple(script.revision for script in scripts)[::-1] == schema.REVISIONS


def test_entries_can_be_neither_changed_nor_removed(ledger, location):
    ledger.record(epsilon=1, roster="staff", key="k")
    others = ", ".join(name for name in schema.COLUMNS if name not in ("id", "previous_hash"))
    statements = [
        "UPDATE entries SET epsilon = '0'",
        "DELETE FROM entries",
        "UPDATE ledger_identity SET identity = 'x'",
        "DELETE FROM ledger_identity",
        f"INSERT INTO entries (id, previous_hash, {others}) SELECT 3, hash, {others} FROM entries",
    ]
    if location.startswith("postgresql"):
        statements += ["TRUNCATE entries", "TRUNCATE ledger_identity"]
    else:
        statements += [
            "INSERT OR REPLACE INTO entries SELECT * FROM entries",
            f"INSERT OR REPLACE INTO entries (id, previous_hash, {others}) SELECT 2, hash, {others} FROM entries",
        ]
    for statement in statements:
        with pytest.raises((sqlite3.Error, psycopg.Error), match="append-only"):
            sql(location, statement)
    assert ledger.verify().entries == 1


def test_the_view_has_numbers_and_one_spelling_and_no_voided_record(ledger, location):
    answer = ledger.release(SALARIES, **BY_EMPLOYEE | {"epsilon": 0.5, "unit": "USD", "analyst": "team-a"})
    ledger.void(ledger.record(epsilon=9, roster="staff").id, "a slip")
    ledger.record(epsilon=0.25, roster=" STAFF")
    ledger.budget("staff", 3)
    columns = "id, kind, analyst, roster, epsilon, sensitivity, noise_scale, unit, group_size, mean"
    assert sql(location, f"SELECT {columns} FROM releases WHERE id = 1 AND released_at > '2020-01-01'") == [
        (1, "release", "team-a", "staff", 0.5, 200_000, 400_000, "USD", 1000, answer.mean)
    ]
    assert sql(location, "SELECT roster, sum(epsilon), count(*) FROM releases GROUP BY roster") == [("staff", 0.75, 2)]


def test_a_retry_gets_the_recorded_answer_without_reading_the_source(ledger, cli, tmp_path):
    path = write(tmp_path / "pay.csv", "id,salary\na,1\n")
    first = ledger.release(path, **REQUEST | {"epsilon": 0.1}, key="k")
    path.unlink()
    retry = ["release", "./pay.csv", *flags(epsilon="0.10", bounds=(0, "2e5"), roster="Staff", analyst="x", key="k")]
    again = cli(*retry, "--json").json
    assert (again["mean"], again["receipt"], again["replayed"]) == (first.mean, first.receipt, True)
    assert f"{first.recorded_at:%Y-%m-%d}: nothing spent; source not read" in cli(*retry).out
    assert ledger.report().total_epsilon == Decimal("0.1")


@pytest.mark.parametrize(
    "change", [{"epsilon": 2}, {"bounds": (0, 9)}, {"roster": "b"}, {"fill_missing": 0}, {"source_label": "other"}]
)
def test_another_request_under_a_key_is_a_conflict(ledger, change):
    asked = REQUEST | {"key": "k", "source_label": "pay"}
    ledger.release([1, 2], **asked)
    with pytest.raises(Conflict, match="entry 1"):
        ledger.release([1, 2], **asked | change)


def test_a_voided_key_is_a_conflict_and_memory_needs_a_label(ledger):
    ledger.void(ledger.record(epsilon=1, roster="staff", key="k").id, "a slip")
    with pytest.raises(Conflict, match="voided"):
        ledger.record(epsilon=1, roster="staff", key="k")
    with pytest.raises(InvalidOption, match="source_label"):
        ledger.release([1], **REQUEST, key="j")


def test_without_a_key_a_repeat_is_drawn_and_charged_again(ledger):
    first, second, third = (ledger.release([1, 2], **REQUEST | {"epsilon": 0.1}) for _ in range(3))
    assert (first.repeats, second.repeats, third.roster_epsilon) == (None, 1, Decimal("0.3"))
    assert first.mean != second.mean and "roster total 0.3" in repr(third)
    with pytest.raises(AttributeError):
        first.mean = 0


def test_recorded_by_cannot_be_set_from_the_environment(location, monkeypatch):
    for name in ("USER", "LOGNAME"):
        monkeypatch.setenv(name, "someone-else")
    with Ledger() as ledger:
        assert ledger.record(epsilon=1, roster="staff", analyst="someone-else").recorded_by != "someone-else"


def test_a_named_ledger_must_exist_and_init_is_harmless_twice(nowhere, cli):
    for command in (["report"], ["upgrade"], ["record", "--epsilon", 1, "--roster", "staff"]):
        result = cli("--ledger", nowhere, *command)
        assert result.code == 1 and "dp-ledger init" in result.err and not os.path.exists(nowhere)
    first, second = (cli("--ledger", nowhere, "init", "--json").json for _ in range(2))
    assert (first["created"], second["created"], first["identity"]) == (True, False, second["identity"])


def test_only_a_write_makes_the_default_ledger_and_it_is_private(cli, tmp_path):
    for command in (
        ["report"],
        ["audit", "list"],
        ["audit", "verify"],
        ["void", 1, "--reason", "x"],
        ["backup", "b.db"],
    ):
        assert cli(*command).code == 1
    assert cli("release", "absent.csv", *flags()).code == 1 and list(tmp_path.iterdir()) == []
    path = Path(cli("release", *CHECKED_SALARIES, *flags(), "--json").json["ledger"])
    assert path.is_relative_to(tmp_path) and stat.S_IMODE(path.stat().st_mode) == 0o600
    assert list(path.parent.iterdir()) == [path]


def test_a_sqlite_ledger_syncs_fully_and_stays_one_file(file_ledger):
    sql(file_ledger.location, "PRAGMA journal_mode=WAL")
    with Ledger() as ledger, store_of(ledger).write() as log:
        expected = {"synchronous": 3, "fullfsync": 1, "journal_mode": "delete"}
        settings = {name: log.connection.exec_driver_sql(f"PRAGMA {name}").scalar() for name in expected}
    assert settings == expected


@pytest.mark.parametrize("kind", ["text", "foreign", "foreign wal", "newer"])
@pytest.mark.parametrize("command", [["init"], ["upgrade"], ["report"], ["record", "--epsilon", 1, "--roster", "a"]])
def test_a_file_that_is_no_ledger_of_ours_is_refused_untouched(cli, tmp_path, kind, command):
    path = tmp_path / "other.db"
    if kind == "text":
        path.write_text("id,salary\n" * 200)
    elif kind == "newer":
        Ledger.create(path).close()
        sql(path, "UPDATE alembic_version SET version_num = '9999'")
    else:
        sql(path, f"PRAGMA journal_mode={'WAL' if 'wal' in kind else 'DELETE'}")
        sql(path, "CREATE TABLE alembic_version (version_num)")
    before = path.read_bytes()
    result = cli("--ledger", path, *command)
    assert result.code == 1 and ("newer" if kind == "newer" else "not a ledger") in result.err
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


def test_upgrade_puts_a_lost_trigger_back(ledger, location, cli):
    receipt = ledger.record(epsilon=1, roster="staff").receipt
    drop_trigger(location, "entries_no_delete")
    assert not ledger.verify().ok
    assert cli("upgrade").code == 0 and ledger.verify(receipt).ok


def test_a_backup_keeps_every_receipt_and_overwrites_nothing(ledger, cli, tmp_path):
    receipts = [ledger.record(epsilon=1, roster="staff").receipt for _ in range(3)]
    assert cli("backup", "copy.db", "--json").json["receipt"] == receipts[-1]
    with Ledger("copy.db") as copy:
        assert copy.verify(receipts).ok and copy.entries() == ledger.entries()
    assert stat.S_IMODE((tmp_path / "copy.db").stat().st_mode) == 0o600
    assert "already exists" in cli("backup", "copy.db").err


def test_a_ledger_moves_to_postgresql_and_back_with_every_receipt(file_ledger, postgresql, cli):
    receipts = [file_ledger.release(SALARIES, **BY_EMPLOYEE, by_public="site", key="é").receipt]
    receipts.append(file_ledger.void(file_ledger.record(epsilon=2, roster="Zoë").id, "a slip").receipt)
    team = postgresql.new_database()
    Ledger.create(team).close()
    assert cli("copy", team).code == 0
    with Ledger(team) as moved:
        assert moved.release(SALARIES, **BY_EMPLOYEE, by_public="site", key="é").replayed
        receipts.append(moved.record(epsilon=1, roster="staff").receipt)
        with pytest.raises(LedgerError, match="already has entries"):
            file_ledger.copy(team)
        with moved.copy("back.db") as back:
            assert back.verify(receipts).ok and list(back.export()) == list(moved.export())
