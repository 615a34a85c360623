"""A stated size does not vouch for ids that repeat in a column whose title names people."""

import json
import re

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ledger import Refusal
from tests.support.databases import Warehouse
from tests.support.files import ROOT, write, write_rows
from tests.support.payslips import HOLDERS, payslips
from tests.support.requests import REQUEST, SALARIES, flags
from tests.support.routes import both_ways, verdict
from tests.support.sums import sums

NO_WORD = {"one_row_per_person": None}
HOLDERS = HOLDERS | {
    "json lines": lambda at, data: write(at / "a.jsonl", pd.DataFrame(data).to_json(orient="records", lines=True))
}


def read(tmp_path, holder, data, **options):
    (tmp_path / "hr.db").unlink(missing_ok=True)
    options = NO_WORD | {"group_size": len(data["salary"]), "table": "pay" if holder == "sqlite" else None} | options
    return verdict(HOLDERS[holder](tmp_path, data), **options)


def test_the_sample_payslips_are_refused_under_their_row_count(file_ledger, cli):
    refused = cli("release", ROOT / "config/payslips.csv", *flags(column="pay", group_size=3200, **NO_WORD))
    assert refused.code == 1 and '--person-column "employee" and --per-person' in refused.err
    assert "--one-row-per-person" not in refused.err and not list(file_ledger.entries())


@pytest.mark.parametrize("holder", HOLDERS)
def test_every_titled_column_is_checked_on_every_route(tmp_path, route, holder):
    data = {"payroll_ref": range(400), **payslips(200, 2, "employee")}
    found = read(tmp_path, holder, data)
    assert '"employee" is titled as' in found and "payroll_ref" not in found and "one_row_per_person" not in found
    assert read(tmp_path, holder, data, person_column="employee", per_person="sum", group_size=200)[0][1] == 200
    assert read(tmp_path, holder, data, one_row_per_person=True)[0][1] == 400
    assert read(tmp_path, holder, data, where_public="month=1", group_size=200)[0][1] == 200
    assert len(read(tmp_path, holder, data, by_public="employee")) == 200


@pytest.mark.parametrize("holder", HOLDERS)
def test_blanks_are_no_repeats_and_a_few_repeats_may_be_namesakes(tmp_path, route, holder):
    ids = [["", "N/A", " ", f"E{n}"][n % 4] for n in range(400)]
    data = {"salary": [7] * 400, "a": [1] * 400, "b": [1] * 400, "employee": ids}
    assert read(tmp_path, holder, data)[0][1] == 400
    ids[203] = "e7 "
    assert "add one_row_per_person" in read(tmp_path, holder, data)
    data["employee"] = [n if n % 3 else None for n in range(400)]
    assert read(tmp_path, holder, data)[0][1] == 400


@pytest.mark.parametrize("repeats", [1, 40, 41, 300])
@pytest.mark.parametrize("most_shared", [0, 10**6])
def test_duckdb_and_python_count_and_name_the_same_repeats(tmp_path, monkeypatch, repeats, most_shared):
    monkeypatch.setattr("ledger.scanning.quick.people_sql._MOST_SHARED", most_shared)
    ids = [f"É{n}" for n in range(2_000)]
    ids[10 : 10 + repeats // 2] = ["é1"] * (repeats // 2)
    ids[1_000 : 1_000 + repeats - repeats // 2] = ["É2 "] * (repeats - repeats // 2)
    path = write_rows(tmp_path / "a.csv", [("staff_no", "salary"), *((id, 5) for id in ids)])
    alone, with_duckdb, taken = both_ways(monkeypatch, path, group_size=2_000, **NO_WORD)
    assert taken and alone == with_duckdb and ("one_row_per_person" in alone) == (repeats <= 40)


def test_names_that_are_not_utf8_are_checked_and_not_refused(tmp_path, route):
    names = "".join(f"Zo\xeb {n},5\n" for n in range(300))
    path = write(tmp_path / "a.csv", f"employee,salary\n{names}Zo\xe9 7,5\n", "cp1252")
    assert sums(path, group_size=301, **NO_WORD)[0][1] == 301
    write(path, f"employee,salary\n{names}Zo\xeb 7,5\n", "cp1252")
    assert "line 302" in verdict(path, group_size=301, **NO_WORD)


def test_ids_that_the_first_json_record_lacks_are_checked(tmp_path, route):
    records = [{"salary": 1}] * 300 + [{"salary": 1, "Employee": n} for n in (1, 2, 3)]
    path = write(tmp_path / "a.jsonl", "\n".join(map(json.dumps, records)))
    assert sums(path, group_size=303, **NO_WORD)[0][1] == 303
    write(path, "\n".join(map(json.dumps, [*records, {"employee": 2, "salary": 1}])))
    assert re.match(r'(?i)FILE, line 304: "employee" is titled as', verdict(path, group_size=304, **NO_WORD))


def test_ids_of_bytes_are_checked(tmp_path, route):
    ids = [bytes([255, n % 256, n // 256]) for n in range(300)]
    for last, kind in ((b"\xfe", list), (ids[100], str)):
        pq.write_table(pa.table({"user_id": [*ids, last], "salary": [1] * 301}), path := tmp_path / "a.parquet")
        assert isinstance(verdict(path, group_size=301, **NO_WORD), kind)


@pytest.mark.parametrize("engine", ["sqlite", "postgresql", "trino"])
@pytest.mark.parametrize("kind", ["varchar", "bigint", "double precision"])
def test_a_database_checks_titled_ids_of_any_type(request, tmp_path, engine, kind):
    warehouse, options = Warehouse(engine, request, tmp_path), NO_WORD | {"table": "pay"}
    warehouse.execute("DROP TABLE IF EXISTS pay")
    warehouse.execute(f"CREATE TABLE pay (employee {kind}, salary bigint)")
    insert = f"INSERT INTO pay VALUES (CAST({{}} AS {kind}), 5)".format
    for id in ("1", "2", "NULL", "NULL"):
        warehouse.execute(insert(id))
    assert sums(warehouse.url, group_size=4, **options)[0][1] == 4
    warehouse.execute(insert("2"))
    with pytest.raises(Refusal, match='"employee" is titled as'):
        sums(warehouse.url, group_size=5, **options)


def test_the_entry_says_whether_ids_were_checked(file_ledger):
    def basis(source, **options):
        return file_ledger.release(source, **REQUEST | NO_WORD | options).assumptions[0]

    assert 'no "employee" repeats' in basis(SALARIES, group_size=1000)
    assert "ids not checked" in basis({"id": [1, 1], "salary": [1, 2]}, group_size=2)
    assert "the analyst's word" in basis(SALARIES, group_size=1000, one_row_per_person=True)


def test_a_stored_key_replays_although_its_ids_repeat(file_ledger, tmp_path):
    path, options = HOLDERS["csv"](tmp_path, payslips(5, 2)), REQUEST | {"group_size": 10, "key": "k"}
    first = file_ledger.release(path, **options)
    assert file_ledger.release(path, **options | NO_WORD).mean == first.mean


def test_an_index_that_names_people_is_checked_like_a_column():
    frame = pd.DataFrame(payslips(5, 2, "employee"))
    for source in (frame.set_index("employee"), frame.set_index(["employee", "month"])["salary"]):
        assert '"employee" is titled as' in verdict(source, group_size=10, **NO_WORD)
        assert sums(source, person_column="employee", per_person="sum")[0][1] == 5


@pytest.mark.parametrize("holder", ["csv", "sqlite"])
def test_the_word_is_not_offered_while_any_column_has_many_repeats(tmp_path, holder):
    found = read(tmp_path, holder, {"email": [0, *range(199)], **payslips(50, 4, "employee")})
    assert '"email"' in found and '"employee"' in found and "one_row_per_person" not in found


def test_packed_numbers_are_not_folded_as_text(tmp_path, route):
    table = pa.table({"employee": [n.to_bytes(4) for n in range(300)], "salary": [1] * 300})
    pq.write_table(table, path := tmp_path / "a.parquet")
    assert sums(table, group_size=300, **NO_WORD) == sums(path, person_column="employee")
