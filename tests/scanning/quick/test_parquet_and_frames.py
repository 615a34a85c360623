"""Tables that a quick route once read otherwise than the reference does."""

import re
from decimal import Decimal

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.commands import run_advisory_script
from tests.support.files import write_rows
from tests.support.requests import REQUEST
from tests.support.routes import both_ways, shrink, verdict
from tests.support.sums import sums, true_mean

STORES = [f"Region {region} Store {store}" for region in range(10) for store in range(10)]


def parquet(folder, columns):
    pq.write_table(pa.table(columns), folder / "pay.parquet")
    return folder / "pay.parquet"


@pytest.mark.parametrize(
    "hold",
    [
        lambda column: column,
        lambda column: pa.chunked_array([column]),
        lambda column: pa.table({"salary": column}),
        lambda column: pd.DataFrame({"salary": pd.arrays.ArrowExtensionArray(column)}),
    ],
)
def test_a_null_in_a_dictionary_column_is_nobody_else_s_value(hold):
    values = [30.0, None] * 50_000 + [70.0]
    assert sums(hold(pa.array(values).dictionary_encode()), fill_missing=0) == sums(values, fill_missing=0)


@pytest.mark.parametrize("labels", [STORES, [Decimal(0), Decimal(-1)]], ids=["text", "decimal"])
def test_labels_with_one_hash_stay_apart(tmp_path, labels):
    columns = {"id": list(range(len(labels))), "store": labels, "salary": [1000 + n for n in range(len(labels))]}
    kind = pa.string() if labels is STORES else pa.decimal128(38, 0)
    path = parquet(tmp_path, columns | {"store": pa.array(labels, kind)})
    people = {"person_column": "id", "per_person": "sum", "labels_are_public": True}
    for options in ({"by_public": "store"}, {"where_public": f"store={labels[len(labels) // 5]}"}):
        assert sums(path, **people, **options) == sums(columns, **people, **options)


@pytest.mark.parametrize("footer", [None, 1])
def test_ids_with_one_hash_are_two_people(tmp_path, footer):
    ids = [f"{store} desk {desk}" for desk in range(50) for store in STORES]
    path = parquet(tmp_path, {"id": ids, "salary": [5] * len(ids)})
    assert sums(path, person_column="id", skip_footer=footer)[0][1] == len(ids) - (footer or 0)


@pytest.mark.parametrize("options", [{}, {"per_person": "sum", "by_public": "team"}], ids=["repeat", "two groups"])
@pytest.mark.parametrize("again", [[], [725], range(700, 760)], ids=["none", "one", "many"])
@pytest.mark.parametrize("most_shared", [0, 10**6])
def test_only_true_repeats_are_named_among_ids_that_share_hashes(tmp_path, monkeypatch, options, again, most_shared):
    monkeypatch.setattr("ledger.scanning.quick.people_sql._MOST_SHARED", most_shared)
    ids = [f"{store} desk {desk}".lower() for desk in range(20) for store in STORES]
    assert duckdb.execute("SELECT count(DISTINCT hash(id)) FROM unnest(?) t(id)", [ids]).fetchone()[0] < len(ids)
    rows = [(id, "Ops", 5) for id in ids]
    rows[1_500:1_500] = [(ids[at].upper() + " ", "Sales", 5) for at in again]
    path = write_rows(tmp_path / "a.csv", [("id", "team", "salary"), *rows])
    alone, with_duckdb, taken = both_ways(monkeypatch, path, person_column="id", **options)
    assert taken and alone == with_duckdb
    assert alone.startswith("FILE, line 1502") if again else alone[0][1] == len(ids)


@pytest.mark.parametrize("footer", [1, 20, 21, 50, 2_500])
def test_a_footer_of_any_length_is_left_out_of_parquet(tmp_path, footer):
    path = parquet(tmp_path, {"salary": [100] * 5_000 + [9_000] * footer})
    assert true_mean(path, skip_footer=footer, group_size=5_000) == pytest.approx(100)


@pytest.mark.parametrize("sizes", [[3000], [0, 700, 0, 1, 900, 1399, 0], [100] * 30])
def test_the_rows_of_a_folder_keep_their_numbers_across_its_parts(tmp_path, monkeypatch, sizes):
    values = [None if n in (699, 700, 701, 2500) else float(n) for n in range(3000)]
    table = pa.table({"file_row_number": [7] * 3000, "id": range(3000), "salary": values})
    for at, size in enumerate(sizes):
        pq.write_table(table.slice(sum(sizes[:at]), size), tmp_path / f"part-{at:02}.parquet", row_group_size=170)
    taken = shrink(monkeypatch)
    assert "row 700, row 701, row 702, row 2501:" in verdict(tmp_path)
    for options in ({"fill_missing": 5}, {"fill_missing": 5, "person_column": "id"}):
        assert sums(tmp_path, **options) == sums(values, fill_missing=5)
    assert taken


@pytest.mark.parametrize("at", [0, 3, 6])
@pytest.mark.parametrize("odd", [{"salary": [1], "age": [1.5]}, {"age": [1.5], "salary": [1.5]}, {"salary": [1.5]}])
def test_one_part_with_other_columns_is_found_among_many(tmp_path, at, odd):
    for number in range(7):
        columns = odd if number == at else {"salary": [1.5], "age": [1.5]}
        pq.write_table(pa.table(columns), tmp_path / f"part[{number}].parquet")
    assert "parts whose columns differ" in verdict(tmp_path)


def test_the_advisory_s_script_names_the_entries_that_may_be_wrong(file_ledger, tmp_path, capsys):
    columns = {"id": list(range(30)), "salary": [5] * 30}
    file_ledger.release(write_rows(tmp_path / "pay.csv", [["salary"], [5]]), **REQUEST)
    file_ledger.release(pa.array([5.0] * 100_000).dictionary_encode(), **REQUEST)
    file_ledger.release(parquet(tmp_path, columns), **REQUEST, person_column="id", per_person="sum")
    file_ledger.release(parquet(tmp_path, columns), **REQUEST, skip_footer=20)
    file_ledger.release(parquet(tmp_path, columns), **REQUEST, skip_footer=21)
    run_advisory_script("Wrong figures in 0.2.0")
    assert re.findall(r"Entry (\d)", capsys.readouterr().out) == ["2", "3", "5"]
