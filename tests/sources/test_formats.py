"""The same data gives the same integer sums, whatever holds it."""

import csv
import gzip
import json
import random
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from ledger import InvalidOption, Quantity, Refusal
from tests.support.files import write, write_rows, zipped
from tests.support.sums import sums, true_mean
from tests.support.workbooks import write_book

_random = random.Random(1)
HEADER = ("id", "team", "salary")
ROWS = [
    (n, _random.choice([7, 8]), None if n % 50 == 9 else _random.randrange(-(10**6), 25 * 10**6) / 100)
    for n in range(400)
]
COLUMNS = {name: [row[index] for row in ROWS] for index, name in enumerate(HEADER)}
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def spelled(style):
    return [HEADER, *((id, team, "" if pay is None else style(pay)) for id, team, pay in ROWS)]


def parquet(path, salaries):
    pq.write_table(pa.table(COLUMNS | {"salary": salaries}), path)
    return path


def decimals(precision, scale):
    return pa.array(
        [pay if pay is None else Decimal(str(pay)) for pay in COLUMNS["salary"]], pa.decimal128(precision, scale)
    )


def parts(folder):
    for index, chunk in enumerate((RECORDS[:150], RECORDS[150:])):
        (folder / f"parts/salary={index}").mkdir(parents=True)
        pq.write_table(pa.Table.from_pylist(chunk), folder / f"parts/salary={index}/part-0.parquet")
    write(folder / "parts/_SUCCESS", "")
    return folder / "parts"


def gzipped(folder):
    (folder / "a.CSV.GZ").write_bytes(gzip.compress(write_rows(folder / "a.csv", spelled(str)).read_bytes()))
    return folder / "a.CSV.GZ"


def statistics(writer, path, columns=COLUMNS, **options):
    writer(pd.DataFrame(columns), path, **options)
    return path


HOLDERS = {
    "csv": lambda at: write_rows(at / "a.csv", spelled(str)),
    "tsv": lambda at: write_rows(at / "a.TSV", spelled(str), delimiter="\t", quoting=csv.QUOTE_ALL),
    "dollars": lambda at: write_rows(at / "a.csv", spelled("${:,.2f}".format)),
    "german": lambda at: write_rows(
        at / "a.csv", spelled(lambda pay: f"{pay:,.2f}".translate({44: 46, 46: 44})), delimiter=";"
    ),
    "gzip": gzipped,
    "json": lambda at: write(at / "a.json", json.dumps(RECORDS, indent=2)),
    "jsonl": lambda at: write(at / "a.jsonl", "\r\n".join(map(json.dumps, RECORDS))),
    "parquet": lambda at: parquet(at / "a.parquet", COLUMNS["salary"]),
    "parquet decimal": lambda at: parquet(at / "a.parquet", decimals(12, 2)),
    "parquet long decimal": lambda at: parquet(at / "a.parquet", decimals(38, 18)),
    "parquet text": lambda at: parquet(at / "a.parquet", [pay and f"{pay:,.2f}" for pay in COLUMNS["salary"]]),
    "parquet parts": parts,
    "xlsx": lambda at: write_book(at / "a.XLSX", [HEADER, *ROWS]),
    "xls": lambda at: write_book(at / "a.xls", [HEADER, *ROWS]),
    "ods": lambda at: write_book(at / "a.ods", [HEADER, *ROWS]),
    "spss": lambda at: statistics(pyreadstat.write_sav, at / "a.sav"),
    "stata": lambda at: statistics(pyreadstat.write_dta, at / "a.dta"),
    "sas": lambda at: statistics(pyreadstat.write_xport, at / "a.xpt"),
    "zipped csv": lambda at: zipped(at, write_rows(at / "a.csv", spelled(str)), write(at / "README.txt", "Hello")),
    "zipped xlsx": lambda at: zipped(at, write_book(at / "a.xlsx", [HEADER, *ROWS])),
    "zipped spss": lambda at: zipped(at, statistics(pyreadstat.write_sav, at / "a.sav")),
    "pandas": lambda at: pd.DataFrame(COLUMNS, index=range(400, 0, -1)),
    "pandas nullable": lambda at: pd.DataFrame(COLUMNS).convert_dtypes(),
    "polars": lambda at: pl.DataFrame(COLUMNS),
    "polars lazy": lambda at: pl.LazyFrame(COLUMNS),
    "arrow": lambda at: pa.table(COLUMNS),
    "arrow decimal": lambda at: pa.table(COLUMNS | {"salary": decimals(12, 2)}),
    "records": lambda at: RECORDS,
}


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("options", [{}, {"by_public": "team", "person_column": "id"}, {"where_public": "team=7"}])
def test_every_format_gives_the_same_integer_sums(tmp_path, route, holder, options):
    assert sums(HOLDERS[holder](tmp_path), fill_missing=5, **options) == sums(COLUMNS, fill_missing=5, **options)


@pytest.mark.parametrize(
    "values",
    [
        (100, None, 300),
        [Decimal(100), float("nan"), "$300"],
        [np.float32(100), pd.NA, np.int64(300)],
        np.array([100, np.nan, 300]),
        np.ma.array([100, 999, 300], mask=[0, 1, 0]),
        pd.Series([100, None, 300], dtype="Int64"),
        pl.Series([100, None, 300]),
        pa.chunked_array([[100], [None, 300]]),
    ],
)
def test_a_column_in_memory_follows_the_same_rules(values):
    assert true_mean(values, column=None, fill_missing=50) == pytest.approx(150)
    with pytest.raises(Refusal, match=r"row 2.*fill_missing"):
        sums(values, column=None)


def test_quantities_are_converted_to_the_unit():
    options = {"unit": "cm", "bounds": (0, 300)}
    assert true_mean(Quantity(np.array([1.5, 2.0]), "m"), **options) == pytest.approx(175)
    assert true_mean([Quantity(1.5, "m"), Quantity(2000, "mm")], **options) == pytest.approx(175)
    assert true_mean(Quantity([68.0], "degF"), unit="degC", bounds=(0, 40)) == pytest.approx(20)
    assert true_mean(Quantity([5.0], "USD/hour"), unit="USD/hour") == pytest.approx(5)
    with pytest.raises(Refusal, match="does not fit"):
        sums(Quantity([1.0], "kg"), **options)


@pytest.mark.parametrize(
    "values",
    [
        [1, float("inf")],
        [1, 10**400],
        [True, False],
        np.array([True]),
        np.array(["2026-01-31"], dtype="datetime64[ns]"),
        np.array([5], dtype="timedelta64[ns]"),
        pd.Series(pd.to_datetime(["2026-01-31"])),
        np.ones((2, 2)),
        [[1], [2]],
        [1j],
        {1, 2},
        b"12",
        5,
        None,
        [],
        {"salary": [1, 2], "Salary": [3, 4]},
        pd.DataFrame({"id": ["a", "b", "Total"], "salary": [1, 2, 3]}),
    ],
)
def test_what_is_not_a_column_of_numbers_is_refused(values):
    with pytest.raises(Refusal):
        sums(values, fill_missing=0)


def test_a_frame_needs_a_column():
    with pytest.raises(InvalidOption, match="column"):
        sums(pd.DataFrame(COLUMNS), column=None)


def test_parquet_faults_are_refused_by_row_or_by_name(tmp_path):
    path = tmp_path / "a.parquet"
    for table, message in (
        (pa.table({"salary": [1.0, float("inf")]}), "row 2.*infinite"),
        (pa.table({"salary": [True]}), "row 1.*not a number"),
        (pa.table({"salary": [1], "Salary": [2]}), "twice"),
        (pa.table({"id": ["a", "b", "Total"], "salary": [1, 2, 3]}), "row 3.*skip_footer"),
    ):
        pq.write_table(table, path)
        with pytest.raises(Refusal, match=message):
            sums(path, fill_missing=0)


def test_parquet_parts_of_different_types_are_not_rounded_to_one(tmp_path):
    (tmp_path / "parts").mkdir()
    pq.write_table(pa.table({"salary": [1]}), tmp_path / "parts/a.parquet")
    pq.write_table(pa.table({"salary": [2.5]}), tmp_path / "parts/b.parquet")
    with pytest.raises(Refusal, match="columns differ"):
        sums(tmp_path / "parts")


def test_a_nested_parquet_column_does_not_shift_the_others(tmp_path):
    pq.write_table(pa.table({"about": [{"salary": 9, "tags": [1]}], "salary": [5]}), tmp_path / "a.parquet")
    assert true_mean(tmp_path / "a.parquet") == pytest.approx(5)


def test_spss_s_own_missing_values_are_missing_and_its_value_labels_name_groups(tmp_path):
    about = {
        "missing_ranges": {"salary": [-99]},
        "variable_value_labels": {"sex": {1: "Female"}, "salary": {100: "Low"}},
    }
    path = statistics(pyreadstat.write_sav, tmp_path / "a.sav", {"sex": [1, 1, 2], "salary": [100, -99, 5]}, **about)
    with pytest.raises(Refusal, match=r"row 2.*fill_missing"):
        sums(path)
    assert [group[:2] for group in sums(path, fill_missing=0, by_public="sex")] == [("2", 1), ("Female", 2)]
    assert true_mean(path, fill_missing=300, where_public="sex=female") == pytest.approx(200)


def renamed(path, name):
    return path.rename(path.with_name(name))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (lambda at: write(at / "a.xlsb", "PK"), "xlsb.*save it as xlsx"),
        (lambda at: write(at / "a.xls", "\ufeff<HTML><table>"), "HTML.*save it as"),
        (lambda at: write(at / "a.xls", '<?xml version="1.0"?><Workbook>'), "XML"),
        (lambda at: write(at / "a.xls", "id\tsalary\n", "utf-16"), r"text file.*\.csv"),
        (lambda at: write(at / "a.xlsx", "id,salary\n"), "text file"),
        (lambda at: write(at / "a.txt", "id\tsalary\na\t1\n", "utf-16"), 'encoding="utf-16"'),
        (lambda at: write(at / "a.json", '{"salary": 1}', "utf-16"), 'encoding="utf-16"'),
        (lambda at: write(at / "a.pdf", "%PDF-1.7"), "a document"),
        (lambda at: renamed(write_book(at / "a.xlsx", [HEADER]), "a.csv"), "workbook, whatever its name says"),
        (lambda at: renamed(write_book(at / "a.xls", [HEADER]), "a.xlsx"), "an xls workbook"),
        (lambda at: renamed(gzipped(at), "b.csv"), "gzipped"),
        (lambda at: zipped(at, write(at / "a.csv", "x"), write(at / "b.csv", "x")), "holds 2 tables"),
        (lambda at: zipped(at, parquet(at / "a.parquet", COLUMNS["salary"])), "Unpack"),
    ],
)
def test_a_format_that_is_not_read_is_refused_as_what_it_is(tmp_path, source, words):
    with pytest.raises(Refusal, match=words) as refusal:
        sums(source(tmp_path))
    assert "damaged" not in str(refusal.value) and "no column" not in str(refusal.value)


@pytest.mark.parametrize("hold", [pa.table, pl.DataFrame, pd.DataFrame, "parquet"])
def test_a_32_bit_float_matches_its_code_and_its_label(tmp_path, hold):
    columns = {"grade": np.float32([1.1, 1.1, 2.5]), "salary": np.float32([10, 99.9, 20])}
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    source = tmp_path / "a.parquet" if hold == "parquet" else hold(columns)
    assert true_mean(source, code="99.9=30") == pytest.approx(20)
    assert true_mean(source, code="99.9=30", where_public="grade=1.1") == pytest.approx(20)
    assert [group[:2] for group in sums(source, by_public="grade")] == [("1.1", 2), ("2.5", 1)]


@pytest.mark.parametrize(
    "column", [pd.to_timedelta([30, 60], unit="min"), pd.period_range("2026-01", periods=2, freq="M")]
)
def test_durations_and_periods_are_no_plain_numbers(tmp_path, column):
    frame = pd.DataFrame({"note": ["a", "b"], "salary": column, "pay": [1, 3]})
    frame.to_parquet(path := tmp_path / "a.parquet")
    for source in (path, frame, pa.table(frame)):
        with pytest.raises(Refusal, match=r"durations or periods|not a number"):
            sums(source)
        assert true_mean(source, column="pay") == pytest.approx(2)


def test_a_duration_that_polars_wrote_is_refused_too(tmp_path):
    pl.DataFrame({"salary": pl.Series([5]).cast(pl.Duration("ms"))}).write_parquet(tmp_path / "a.parquet")
    with pytest.raises(Refusal, match="durations"):
        sums(tmp_path / "a.parquet")


@pytest.mark.parametrize("hold", [pd.DataFrame, "parquet", "json"])
def test_a_total_is_found_in_a_column_that_the_release_does_not_name(tmp_path, hold):
    columns = {"n": [1, 2, None], "name": ["a", "b", "Total"], "site": [1, 1, 1], "salary": [1, 2, 3]}
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    write(tmp_path / "a.json", json.dumps(pa.table(columns).to_pylist()))
    with pytest.raises(Refusal, match="skip_footer=1"):
        sums(tmp_path / f"a.{hold}" if isinstance(hold, str) else hold(columns))
