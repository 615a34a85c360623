"""A database gives a file's sums right up to the documented limits, and advice past them."""

import sqlite3
from decimal import Decimal

import pytest

from ledger import Refusal, limits
from ledger.scanning.pushdown import queries
from ledger.values import sqlite
from tests.support.databases import sql
from tests.support.sums import sums, true_mean

# Some builds, such as Debian's, allow more than SQLite's defaults.
SQLITE_DEFAULTS = {
    sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER: 32_766,
    sqlite3.SQLITE_LIMIT_COLUMN: 2_000,
    sqlite3.SQLITE_LIMIT_EXPR_DEPTH: 1_000,
    sqlite3.SQLITE_LIMIT_FUNCTION_ARG: 127,
}
# Twenty cells are enough to be sent as a table, and not written out in the query.
SOME = 20


@pytest.fixture(autouse=True)
def sqlite_limits(monkeypatch):
    allowed, real_connect = dict(SQLITE_DEFAULTS), sqlite.connect

    def connect(*arguments):
        connection = real_connect(*arguments)
        for limit in allowed.items():
            connection.setlimit(*limit)
        return connection

    monkeypatch.setattr(sqlite, "connect", connect)
    return allowed


def fill(warehouse, salary_type, rows):
    """Fill the table in parts, since Trino limits an INSERT too. Return the same rows as lists."""
    warehouse.fill(salary_type, rows[:1])
    for start in range(1, len(rows), 2_000):
        spelled = (", ".join(map(quoted, row)) for row in rows[start : start + 2_000])
        given = f"VALUES ({'), ('.join(spelled)})"
        typed = f"SELECT a, b, CAST(c AS {salary_type}) FROM ({given}) AS given (a, b, c)"
        warehouse.execute(f"INSERT INTO pay {given if warehouse.kind == 'sqlite' else typed}")
    return dict(zip(("id", "team", "salary"), map(list, zip(*rows, strict=True)), strict=True))


def quoted(cell):
    return "NULL" if cell is None else "'{}'".format(str(cell).replace("'", "''"))


def create_view(warehouse, columns):
    warehouse.execute("DROP VIEW IF EXISTS wide")
    warehouse.execute(f"CREATE VIEW wide AS SELECT {', '.join(columns)} FROM pay")


@pytest.mark.parametrize("count", [SOME, pytest.param(limits.MAX_TEXTS, marks=pytest.mark.slow)])
def test_many_different_texts_are_read_as_in_a_file(warehouse, count):
    odd = ["NA", "", None, 'it\'s "é" \\ %s ?', "1e-320", "0.30000000000000004"]
    cells = [*odd, *(f"${n * 17.01:,.2f}" for n in range(count - len(odd) + 1))]
    data = fill(warehouse, "varchar", [(f"p{n // 2}", "a", cell) for n, cell in enumerate(cells)])
    options = {"ignore_missing": True, "code": {odd[3]: 7, "NA": "missing"}}
    for more in ({}, {"person_column": "id", "per_person": "sum"}):
        assert sums(warehouse.url, table="pay", **options, **more) == sums(data, **options, **more)
    if count == limits.MAX_TEXTS:
        warehouse.execute("INSERT INTO pay VALUES ('last', 'a', '1')")
        with pytest.raises(Refusal, match=r"over 10,000 different texts\. Cast it"):
            sums(warehouse.url, table="pay", **options)


@pytest.mark.parametrize("count", [2 * SOME, pytest.param(70_000, marks=pytest.mark.slow)])
def test_filters_and_labels_may_have_many_spellings(warehouse, count):
    def spelled(word, bits):
        return "".join(letter.upper() if bits >> at & 1 else letter for at, letter in enumerate(word))

    # Trino's query has room for fewer.
    count = min(count, 10_000) if warehouse.kind == "trino" else count
    words = ["researchanddesign", "salesandmarketing"]
    rows = [(f"p{n // 4}-{n % 2}", spelled(words[n % 2], n // 2), n) for n in range(count)]
    data = fill(warehouse, "bigint", [*rows, ("blank", None, 5), ("blank", " ", 6)])
    by_person = {"person_column": "id", "per_person": "sum"}
    for options in (
        {"where_public": {"team": [*words, ""]}},
        {"by_private": {"team": [*words, "(other)"]}, **by_person},
        {"by_public": "team", **by_person},
    ):
        assert sums(warehouse.url, table="pay", **options) == sums(data, **options), options


@pytest.mark.parametrize(("kind", "step"), [("integer", 1), ("decimal(12, 2)", Decimal("0.25"))])
def test_many_labels_may_be_numbers(warehouse, kind, step):
    grades = [n * step for n in range(-3, 2 * SOME)]
    fill(warehouse, kind, [("p", "a", grade) for grade in [*grades, None]])
    create_view(warehouse, ["salary AS grade", "coalesce(salary, 0) + 10 AS salary"])
    data = {"grade": [*grades, None], "salary": [grade + 10 for grade in [*grades, 0]]}
    listed = list(map(str, grades[:SOME]))
    for options in ({"where_public": {"grade": listed}}, {"by_private": {"grade": [*listed, "(other)"]}}):
        assert sums(warehouse.url, table="wide", **options) == sums(data, **options), options


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "line", "options"),
    [
        ("integer", {"score": "0..6=-100; 7..8=0; 9..10=100"}, {"by_public": "team"}),
        ("double precision", {"score": "0..50=0.1; 51..100=0.7"}, {"person_column": "id", "per_person": "mean"}),
        ("integer", {"lower": 0.1, "upper": 1000.1, "codes": "3=0.3"}, {}),
        ("varchar", {"lower": 0, "upper": 10}, {}),
    ],
    ids=["promoter scores", "longest scores", "amounts", "texts"],
)
def test_a_release_may_have_the_most_measures(warehouse, kind, line, options):
    data = fill(warehouse, kind, [(f"p{n // 2}", "ab"[n // 2 % 2], n % 11) for n in range(44)])
    titles = [f"q{n}" for n in range(limits.MAX_MEASURES)]
    shifted = (f"CASE WHEN id = 'p{n}' THEN CAST('5' AS {kind}) ELSE salary END AS q{n}" for n in range(len(titles)))
    warehouse.execute("DROP TABLE IF EXISTS survey")
    warehouse.execute(f"CREATE TABLE survey AS SELECT id, team, {', '.join(shifted)} FROM pay")
    for n, title in enumerate(titles):
        data[title] = [5 if id == f"p{n}" else answer for id, answer in zip(data["id"], data["salary"], strict=True)]
    options = {"codebook": [line | {"column": title} for title in titles], "column": None, "bounds": None, **options}
    assert sums(warehouse.url, table="survey", **options) == sums(data, **options)


@pytest.mark.parametrize("warehouse", ["trino"], indirect=True)
def test_a_query_that_is_too_long_for_trino_gets_advice(warehouse):
    fill(warehouse, "integer", [("p", "a", n) for n in range(1_000)])
    create_view(warehouse, ["rpad(CAST(salary AS varchar), 1100, ' ') AS salary"])
    with pytest.raises(Refusal, match=r"too large for this database\. Release fewer .*query\.max-length"):
        sums(warehouse.url, table="wide")


@pytest.mark.parametrize("warehouse", ["sqlite"], indirect=True)
@pytest.mark.parametrize("limit", list(SQLITE_DEFAULTS)[:3])
def test_a_query_that_is_too_large_for_a_build_of_sqlite_gets_advice(warehouse, sqlite_limits, limit):
    fill(warehouse, "varchar", [("p", "a", n) for n in range(10)])
    sqlite_limits[limit] = 8
    with pytest.raises(Refusal, match=r"too large for this database\. Release fewer"):
        sums(warehouse.url, table="pay")


def test_sqlite_lists_and_adds_up_the_same_rows(tmp_path, monkeypatch):
    path, add_sums = tmp_path / "source.db", queries._add_sums
    sql(path, "PRAGMA journal_mode=WAL")
    sql(path, "CREATE TABLE pay AS SELECT '5' AS salary")

    def after_a_write(*arguments):
        sql(path, "INSERT INTO pay VALUES ('7')")
        add_sums(*arguments)

    monkeypatch.setattr(queries, "_add_sums", after_a_write)
    assert true_mean(f"sqlite:///{path}", table="pay", bounds=(0, 8), fill_missing=0) == 5
