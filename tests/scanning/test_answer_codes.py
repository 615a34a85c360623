"""No answer is averaged as a number, and no real answer is taken for other text."""

from dataclasses import replace
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

from ledger import InvalidOption
from ledger.accounting.release import request_of
from ledger.errors import CellRefusal
from ledger.scanning.cells import CellReader
from ledger.sources.table import Measured
from tests.support.files import write_rows
from tests.support.requests import REQUEST
from tests.support.routes import both_ways, verdict
from tests.support.sums import sums, true_mean

NO_ANSWER = "often use for no answer"
SCALE = {"bounds": (1, 5), "ignore_missing": True}


def reader_for(**options):
    request = request_of(REQUEST | options)
    return CellReader(request.measures[0], request)


def among(tmp_path, usual, cell):
    """Write a file in which `cell` is on line 302, where DuckDB meets it."""
    cells = [*[usual] * 300, cell, *[usual] * 299]
    return write_rows(tmp_path / "a.csv", [("id", "salary"), *((f"p{n}", cell) for n, cell in enumerate(cells))])


@pytest.mark.parametrize(
    ("bounds", "refused", "clamped"),
    [
        ((0, 40), [-1, -9, -77, 88, 96, 97, 98, 99, 777, 9996, 99_999_999], [-10, 9, 77, 89, 95, 100, 989, 10**9 - 1]),
        ((0, 44), [96], [88]),
        ((176, 250), [-1, 77, 777], [88, 99]),
        ((-4, 40), [-9, -99], [-1, -8]),
        ((-40, 0), [-88], [-77, 99]),
    ],
)
def test_a_usual_code_is_refused_only_far_outside_the_bounds(bounds, refused, clamped):
    suspects = reader_for(bounds=bounds).suspect_numbers
    assert suspects >= set(refused) and suspects.isdisjoint(clamped)
    assert all(NO_ANSWER in verdict([number, 1], bounds=bounds) for number in refused)
    assert sums(clamped, bounds=bounds, group_size=len(clamped))


@pytest.mark.parametrize(
    "options",
    [
        {"allow_clamping": True},
        {"person_column": "id", "per_person": "sum"},
        {"bounds": (1, 5)},
        {"codebook": [{"column": "salary", "score": "1..3=0; 4..5=100"}]},
        {"codebook": [{"column": "salary", "clamp": "yes"}]},
    ],
)
def test_some_measures_suspect_no_number(options):
    assert reader_for().suspect_numbers and not reader_for(**options).suspect_numbers


@pytest.mark.parametrize(
    ("usual", "cell", "options"),
    [
        ("7", "-1", {}),
        ("7.5", "-1.0", {}),
        ("7", "9.99e2", {}),
        ("7", "99", {"person_column": "id", "per_person": "mean"}),
        ("$1,000.50", "$99,999", {"bounds": (0, 5000)}),
        ("170 cm", "999 cm", {"bounds": (100, 220), "unit": "cm"}),
        ("170 cm", "999 cm", {"bounds": (1, 3), "unit": "m"}),
        ("170 centimeters", "999 centimeters", {"bounds": (1, 3), "unit": "m", "code_other": 2}),
        ("68 °F", "-9 °F", {"unit": "degC"}),
        ("(1)", "(9)", {"bounds": (-2, 40)}),
    ],
)
def test_a_usual_code_is_refused_however_it_is_written(tmp_path, monkeypatch, usual, cell, options):
    path, options = among(tmp_path, usual, cell), {"bounds": (0, 40)} | options
    alone, with_duckdb, taken = both_ways(monkeypatch, path, **options)
    assert alone == with_duckdb and taken and "line 302" in alone and NO_ANSWER in alone
    assert sums(path, **options, allow_clamping=True)[0][1] == 600


def test_an_ordinary_outlier_stays_with_duckdb(tmp_path, monkeypatch):
    met, real = [], CellReader.values
    monkeypatch.setattr(CellReader, "values", lambda *given: met.extend(given[1]) or real(*given))
    alone, with_duckdb, _ = both_ways(monkeypatch, among(tmp_path, "7", "1234"), bounds=(0, 40))
    assert alone == with_duckdb and met.count("1234") == 1


def test_a_typed_code_is_refused_until_it_has_a_meaning():
    table = pa.table({"salary": pa.array([3, 9_999_999, 5], pa.float32())})
    assert NO_ANSWER in verdict(table) and NO_ANSWER in verdict([3, Measured(999, "cm")], bounds=(1, 3), unit="m")
    assert sums(table, code="9999999=4") == sums([3, 4, 5])


def test_with_bands_the_outermost_bounds_count():
    book = [{"column": "salary", "lower": 0, "upper": top, "group": f"team={top}"} for top in (20, 60)]
    options = {"codebook": book, "by_public": "team", "labels_are_public": True}
    assert sums({"team": [20, 60], "salary": [99, 5]}, **options)
    assert NO_ANSWER in verdict({"team": [20, 60], "salary": [999, 5]}, **options)


def test_a_total_that_looks_like_a_code_is_named_as_a_total(tmp_path):
    path = write_rows(tmp_path / "a.csv", [("id", "salary"), ("a", 30), ("b", 33), ("c", 36), ("Alle", 99)])
    refusal = verdict(path, bounds=(0, 40))
    assert "skip_footer=1" in refusal and NO_ANSWER not in refusal


@pytest.mark.parametrize(
    ("cell", "other", "cause"),
    [
        *((cell, "missing", "with a label") for cell in ("5 (high)", "1 – Not at all", "'2", "2. Low", "(4) Good")),
        *((cell, "missing", "with a label") for cell in ("Good (4)", "5+", "'5 = best", "3: 10 to 20 times")),
        *((cell, 1, "mark for a missing") for cell in ("NA", "None", "-", "#REF!")),
        *((cell, 1, "several ticked") for cell in ("Bus;Train", "Train, bus", "Train;Car, own", "Car, own, Train")),
        *((cell, "missing", None) for cell in ("NA", "Bus;Train", "3-4", "7 (lots)", "2 or so", "2.5 on Mondays")),
        *((cell, 1, None) for cell in ("Train;Tram", "Minibus, Train", "Car, shared", "it depends")),
    ],
)
def test_other_text_is_never_an_answer_in_another_spelling(tmp_path, monkeypatch, cell, other, cause):
    path, options = among(tmp_path, "3", cell), SCALE | {"code": ["Bus=5", "Car, own=4"], "code_other": other}
    alone, with_duckdb, taken = both_ways(monkeypatch, path, **options)
    assert alone == with_duckdb and taken
    if cause:
        assert "line 302" in alone and cause in alone
        assert sums(path, **options | {"code": [*options["code"], f"{cell}=3"]}) == sums([3] * 600, **SCALE)
    else:
        assert alone == sums([3] * 599 + [None if other == "missing" else other], **SCALE, group_size=600)


def test_a_label_counts_with_a_score_but_not_on_a_long_scale():
    options = {"code_other": "missing", "ignore_missing": True, "group_size": 2}
    book = [{"column": "salary", "score": "0..8=0; 9..10=100"}]
    assert "with a label" in verdict(["3", "0 - Not at all"], codebook=book, **options)
    assert sums(["3", "0 - Not at all"], **options) == sums([3, None], **options)
    assert "with a label" in verdict(["3", "'52000"], **options)


@pytest.mark.parametrize(
    ("cell", "options"),
    [
        ("-1", {"bounds": (0, 40)}),
        ("5 (high)", {"code_other": 1}),
        ("NA", {"code_other": 1}),
        ("Bus;Train", {"code_other": 1, "code": "Bus=5"}),
        ("1900 calories", {"code_other": 1, "unit": "kcal"}),
    ],
)
def test_these_refusals_are_of_the_kind_that_a_batch_keeps_out_of_its_log(cell, options):
    with pytest.raises(CellRefusal, match="row 2"):
        sums(["3", cell, "3"], **SCALE | options, group_size=3)


@pytest.mark.parametrize(
    ("usual", "cell", "code"), [("3", "often", "Often"), ("3", "2.0", "2"), ("3", "NA", "NA"), ("3", "$2", "$2")]
)
def test_a_code_that_the_codebook_replaces_is_never_dropped(tmp_path, monkeypatch, usual, cell, code):
    path, options = among(tmp_path, usual, cell), SCALE | {"code": f"{code}=4", "code_other": "missing"}
    book = [{"column": "salary", "codes": "Never=1"}]
    alone, with_duckdb, taken = both_ways(monkeypatch, path, **options, codebook=book)
    assert alone == with_duckdb and taken and "line 302" in alone and "does not apply" in alone
    book[0]["codes"] += f"; {code}=5"
    assert true_mean(path, **options, codebook=book) == pytest.approx(3 + 2 / 600)


@pytest.mark.parametrize("code", ["Refused=missing", "2=missing"])
def test_nor_is_it_dropped_for_a_labelled_value(tmp_path, code):
    labels = {"salary": {2: "Refused"}}
    pyreadstat.write_sav(pd.DataFrame({"salary": [1, 2]}), tmp_path / "a.sav", variable_value_labels=labels)
    book = [{"column": "salary", "codes": "9=missing"}]
    assert "does not apply" in verdict(tmp_path / "a.sav", **SCALE, code=code, codebook=book)


@pytest.mark.parametrize("cell", ["9", "Often", "(2)", "1,2"])
def test_the_advice_names_the_codebook_where_it_has_the_codes(cell):
    options = SCALE | {"group_size": 3}
    refusal = verdict(["3", cell, "3"], **options, codebook=[{"column": "salary", "codes": "Never=1"}])
    assert '"codes" in the codebook' in refusal and "code=" not in refusal
    assert "code=" in verdict(["3", cell, "3"], **options, codebook=[{"column": "salary"}])


def test_a_second_header_is_still_told_from_a_person_under_the_codebook_s_codes(tmp_path):
    path = write_rows(tmp_path / "a.csv", [("id", "salary"), ("Your id", "How often?"), ("a", 1), ("b", 2)])
    refusal = verdict(path, **SCALE, codebook=[{"column": "salary", "codes": "Never=1"}])
    assert "skip_after_header=1; if it is a person" in refusal and '"codes" in the codebook' in refusal


def test_the_scan_refuses_two_meanings_for_one_answer():
    request = request_of(REQUEST)
    measure = replace(request.measures[0], codes={"a  b": Decimal(1), "a b": Decimal(2)})
    with pytest.raises(InvalidOption, match="two meanings"):
        CellReader(measure, request)
    assert CellReader(replace(measure, codes=dict.fromkeys(measure.codes, Decimal(1))), request).number("A b", 1) == 1


@pytest.mark.parametrize("options", [{"person_column": "Staff"}, {"group_size": 600, "one_row_per_person": None}])
@pytest.mark.parametrize("different_ids", [2, 9, 10])
def test_combining_rows_is_advised_only_for_ten_ids_or_more(tmp_path, monkeypatch, options, different_ids):
    ids = [different_ids - 1 if n == 300 else n % (different_ids - 1) for n in range(600)]
    path = write_rows(tmp_path / "a.csv", [("Staff", "salary"), *((id, 5) for id in ids)])
    alone, with_duckdb, taken = both_ways(monkeypatch, path, **options)
    assert alone == with_duckdb and taken
    assert ('per_person="sum"' in alone) == (different_ids == 10) == ("not people's ids" not in alone)


def test_the_advice_for_a_category_that_is_titled_as_ids_leads_to_everyone():
    data = {"Staff": [0, 1] * 20, "salary": [5] * 40}
    refusal = verdict(data)
    assert 'Choose this if "Staff" holds no ids' in refusal and "per_person" not in refusal
    assert "add one_row_per_person=True" in verdict(data, group_size=40, one_row_per_person=None)
    assert sums(data, group_size=40, one_row_per_person=True) == sums([5] * 40)
