"""A database is opened read-only, and a failure is explained without its data or its password."""

import socket
from pathlib import Path

import pytest

from ledger import LedgerError, Refusal
from ledger.errors import NotArrived
from ledger.sources.databases.database import open_database
from tests.support.databases import sql
from tests.support.requests import REQUEST, flags
from tests.support.servers import free_port
from tests.support.sums import sums


def test_an_engine_s_error_is_never_quoted(warehouse, file_ledger):
    warehouse.fill("bigint", [("secret73911", "x", 1)])
    failing = "json_extract('{}', id)" if warehouse.kind == "sqlite" else "CAST(id AS integer)"
    warehouse.execute("DROP VIEW IF EXISTS failing")
    warehouse.execute(f"CREATE VIEW failing AS SELECT {failing} AS salary FROM pay")
    with pytest.raises(Refusal, match="reported") as refusal:
        file_ledger.release(warehouse.url, **REQUEST, table="failing")
    assert "73911" not in repr(refusal.value) and refusal.value.__context__ is None


@pytest.mark.parametrize("warehouse", ["sqlite", "postgresql"], indirect=True)
def test_the_connection_cannot_write_and_no_collation_merges_labels(warehouse):
    collation = "NOCASE"
    if warehouse.kind == "postgresql":
        warehouse.execute("CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)")
        collation = "loose"
    warehouse.execute(f"CREATE TABLE pay (team text COLLATE {collation}, salary int)")
    warehouse.execute("INSERT INTO pay VALUES ('cafe', 1), ('café', 2), ('CAFE', 3)")
    assert [group[:2] for group in sums(warehouse.url, table="pay", by_public="team")] == [("CAFE", 2), ("café", 1)]
    assert sums(warehouse.url, table="pay", where_public="team=cafe")[0][1] == 2
    with pytest.raises(Refusal, match=r"(?i)readonly"), open_database(warehouse.url, "pay", "pay") as table:
        table.connection.exec_driver_sql("DELETE FROM pay")


def test_untested_types_and_dialects_are_refused_by_name(postgresql):
    url = postgresql.new_database()
    sql(
        url,
        "CREATE TABLE pay AS SELECT 5::money AS salary, 5 AS wage, now() AS seen, "
        "DATE '2026-01-31' AS day, true AS paid",
    )
    for source, options, name in (
        (url, {}, "money"),
        (url, {"column": "wage", "by_public": "seen"}, "timestamp"),
        ("mysql://127.0.0.1/hr", {}, "mysql"),
    ):
        with pytest.raises(Refusal, match=name):
            sums(source, table="pay", **options)
    assert sums(url, table="pay", column="wage", by_public="day", where_public="paid=TRUE")[0][:2] == ("2026-01-31", 1)


def test_a_missing_sqlite_file_is_not_made(tmp_path):
    with pytest.raises(Refusal, match="does not exist"):
        sums("sqlite:///absent.db", table="pay")
    assert not Path("absent.db").exists()


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://owner:hunter2@127.0.0.1:{port}/hr",
        "postgresql://owner@127.0.0.1:{port}/hr?password=hunter2",
        "postgresql://owner:a@hunter2@127.0.0.1:{port}/hr",
        "postgresql://127.0.0.1:{port}/hr?password=a@hunter2",
        "postgresql://owner:hunter2@127.0.0.1:{port}/hr?hunter2=1",
        "postgresql://owner:hunter2/hr",
        pytest.param("trino://owner:hunter2@127.0.0.1:{port}/hr/default", marks=pytest.mark.slow),
    ],
)
def test_no_password_reaches_a_message(file_ledger, cli, url):
    url = url.format(port=free_port())
    for result in (cli("release", url, *flags(table="pay")), cli("--ledger", url, "report"), cli("copy", url)):
        assert result.code == 1 and "hunter2" not in result.out + result.err
    assert file_ledger.entries() == []


@pytest.mark.parametrize("scheme", ["postgresql", "trino"])
def test_a_silent_server_is_given_up_on(file_ledger, monkeypatch, scheme):
    monkeypatch.setattr("ledger.limits.CONNECT_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(LedgerError, match="did not answer"):
        file_ledger.release(f"{scheme}://me@127.0.0.1:{silent.getsockname()[1]}/hr", **REQUEST, table="a.pay")
    assert file_ledger.entries() == []


def test_a_three_part_name_is_not_taken_for_a_missing_table(warehouse):
    warehouse.fill("bigint", [("a", "x", 1)])
    with pytest.raises(Refusal, match="three parts") as refusal:
        sums(warehouse.url, table="memory.default.pay")
    assert not isinstance(refusal.value, NotArrived)


def test_a_failure_of_tls_is_told_as_that(postgresql):
    with pytest.raises(Refusal, match="TLS failed"):
        sums(postgresql.new_database() + "?sslmode=require", table="pay")
