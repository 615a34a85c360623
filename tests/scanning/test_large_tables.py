"""Tables of 120,000 rows, at the real thresholds. Each has the verdict that its few kinds of row have alone."""

import json
import math
import re
import shutil

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ledger import Ledger, Refusal
from ledger.cli import run
from tests.support.commands import run_advisory_script
from tests.support.files import ROOT, write, write_rows
from tests.support.routes import verdict
from tests.support.sums import sums, true_mean

ROWS = 120_000
BLANKS = [{}, {"ignore_missing": True}, {"fill_missing": 7}]


def parquet(write_table):
    def hold(columns, folder):
        write_table(pa.table(columns), folder / "a.parquet")
        return folder / "a.parquet"

    return hold


def json_lines(columns, folder):
    rows = zip(*columns.values(), strict=True)
    return write(folder / "a.jsonl", "".join(json.dumps(dict(zip(columns, row, strict=True))) + "\n" for row in rows))


WRITERS = {
    "pyarrow": parquet(pq.write_table),
    "polars": parquet(lambda table, path: pl.from_arrow(table).write_parquet(path)),
    "pandas": parquet(lambda table, path: table.to_pandas().to_parquet(path)),
}
TYPED = WRITERS | {
    "polars frame": lambda columns, at: pl.DataFrame(columns),
    "pandas frame": lambda columns, at: pd.DataFrame(columns),
    "arrow from polars": lambda columns, at: pa.table(pl.DataFrame(columns)),
}
HOLDERS = TYPED | {
    "csv": lambda columns, at: write_rows(at / "a.csv", [list(columns), *zip(*columns.values(), strict=True)]),
    "json lines": json_lines,
}


@pytest.mark.parametrize("writer", WRITERS)
def test_nan_in_parquet_is_missing_whatever_the_file_s_statistics_say(tmp_path, writer):
    values = [math.nan if n % 4 == 3 else 50.0 for n in range(ROWS)]
    for one_person in (50.0, 100.0):
        values[70_000] = one_person
        path = WRITERS[writer]({"salary": values}, tmp_path)
        expected = (50 * (0.75 * ROWS - 1) + one_person + 10 * 0.25 * ROWS) / ROWS
        assert true_mean(path, bounds=(0, 1000), fill_missing=10) == pytest.approx(expected)
        assert sums(path, bounds=(0, 1000), ignore_missing=True) == sums(values, bounds=(0, 1000), ignore_missing=True)


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("zeros", [(0.0, -0.0), (-0.0, 0.0)])
def test_minus_zero_and_zero_are_one_label(tmp_path, holder, zeros):
    columns = {"site": [zeros[0]] * 1_000 + [zeros[1]] * (ROWS - 1_000), "salary": [50_000.5] * ROWS}
    source = HOLDERS[holder](columns, tmp_path)
    assert [group[:2] for group in sums(source, by_public="site")] == [("0", ROWS)]
    assert sums(source, where_public="site=0")[0][1] == ROWS


def test_a_repeated_key_in_json_lines_shifts_no_column(tmp_path):
    line = '{{"tag":1,"tag":2,"salary":{},"other":900}}\n'.format
    path = write(tmp_path / "a.jsonl", "".join(line("null" if n in (60_000, 60_010) else 10) for n in range(ROWS)))
    assert verdict(path).startswith('FILE, line 60001, line 60011: "salary" is blank')


def test_a_point_after_an_abbreviation_is_no_decimal_mark(tmp_path):
    cells = ["Rs.500" if n % 3 == 2 else "Rs500.00" for n in range(ROWS)]
    assert true_mean(HOLDERS["csv"]({"salary": cells}, tmp_path), bounds=(0, 1000), unit="INR") == pytest.approx(500)


@pytest.mark.parametrize("code", ["1.", "+1", "１", "1e0"])
def test_a_code_holds_wherever_its_text_first_occurs(tmp_path, code):
    cell = code.replace("１", "1")
    columns = {"name": ["a person"] * ROWS, "salary": ["2.5"] * (ROWS // 2) + [cell] * (ROWS // 2)}
    assert true_mean(HOLDERS["csv"](columns, tmp_path), bounds=(0, 100), code=f"{code}=9") == pytest.approx(5.75)


def test_a_filter_in_json_lines_tells_a_text_from_a_number(tmp_path):
    sites, values = [7] * ROWS, [None if n in (60_000, 90_000) else 10 for n in range(ROWS)]
    sites[5] = "007"
    path = json_lines({"site": sites, "salary": values}, tmp_path)
    assert verdict(path, where_public="site=7").startswith('FILE, line 60001, line 90001: "salary" is blank')
    sites = ["unknown" if n == 5 else n % 12 for n in range(ROWS)]
    path = json_lines({"site": sites, "salary": [10] * ROWS}, tmp_path)
    assert true_mean(path, where_public="site=3", bounds=(0, 100)) == pytest.approx(10)


def test_text_numbers_are_read_from_arrow_s_string_view():
    cells = ["$10" if n == 60_000 else "10" for n in range(ROWS)]
    table = pa.table(pl.DataFrame({"name": ["a"] * ROWS, "salary": cells}))
    assert table["salary"].type == pa.string_view()
    assert true_mean(table, bounds=(0, 100)) == pytest.approx(10)


def test_codes_that_are_equal_as_numbers_stay_apart_as_text_and_are_refused_as_numbers(tmp_path):
    options = {"bounds": (0, 100), "code": ["1.1=1", "1.10=9"]}
    path = HOLDERS["csv"]({"name": ["a person"] * ROWS, "salary": ["1.1", "1.10"] * (ROWS // 2)}, tmp_path)
    assert true_mean(path, **options) == pytest.approx(5)
    values = [2.0] * ROWS
    values[60_000] = 1.1
    assert re.search(r"row 60001: .*two codes", verdict(pl.DataFrame({"salary": values}), **options))


# A usual cell, an odd one, and the options that they are read under.
ODD_CELLS = [
    (50.5, math.nan, {}),
    (50.5, None, {}),
    (50.5, math.inf, {}),
    (50.5, -99.0, {"code": "-99=missing"}),
    (3.0, 99.0, {"bounds": (1, 9)}),
    (3.0, 9.5, {"bounds": (1, 9)}),
    ("50.5", "NA", {}),
    ("50.5", "1_0", {}),
    ("50.5", "9.00", {"code": "9=missing"}),
    ("$1,250.25", "$.5", {}),
    ("Agree", "Don’t know", {"code": ["Agree=4", "Don't know=missing"]}),
]


@pytest.mark.slow
@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize(("usual", "odd", "options"), ODD_CELLS, ids=lambda each: str(each))
def test_an_odd_cell_has_one_meaning_first_in_the_middle_and_last(tmp_path, holder, usual, odd, options):
    for place in (0, ROWS // 2, ROWS - 1):
        values = [usual] * ROWS
        values[place] = odd
        source = HOLDERS[holder]({"name": [f"p{n}" for n in range(ROWS)], "salary": values}, tmp_path)
        for blanks in BLANKS:
            found = verdict(source, **options, **blanks, group_size=ROWS)
            alone = [verdict([cell], **options, **blanks) for cell in (usual, odd)]
            if isinstance(alone[1], str):
                line, cause = place + (2 if holder == "csv" else 1), alone[1].partition(": ")[2]
                assert re.search(rf"(line|row) {line}: {re.escape(cause)}", found), (place, blanks)
            else:
                assert found == [("", ROWS, (ROWS - 1) * alone[0][0][2] + alone[1][0][2])], (place, blanks)


def test_the_advisory_s_script_names_the_releases_that_may_be_wrong(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("DP_LEDGER", str(shutil.copy(ROOT / "tests/frozen/format-3.db", tmp_path)))
    assert run(["upgrade"]) == 0
    with Ledger() as ledger:
        stated = [entry.id for entry in ledger.entries(kind="release") if not entry.reading]
    capsys.readouterr()
    run_advisory_script("Wrong figures in 0.3.0")
    named = re.findall(r"Entry (\d+), .*several rows a person", capsys.readouterr().out)
    assert stated and set(stated) <= set(map(int, named))


def test_a_code_before_a_conversion_is_noticed_among_many_rows(tmp_path):
    rows = [(n, "999 cm" if n == 70_000 else f"{150 + n % 50} cm") for n in range(120_000)]
    path = write_rows(tmp_path / "a.csv", [("row", "salary"), *rows])
    options = {"code": "999=missing", "fill_missing": 1, "group_size": 120_000}
    assert true_mean(path, unit="cm", bounds=(0, 250), **options) == pytest.approx(174.5, abs=0.01)
    with pytest.raises(Refusal, match=r"line 70002: .*not once it is converted"):
        sums(path, unit="m", bounds=(0, 2.5), **options)
