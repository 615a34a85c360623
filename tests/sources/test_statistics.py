"""SPSS, Stata and SAS files."""

import pandas as pd
import pyreadstat
import pytest

from ledger import Refusal
from tests.support.files import zipped
from tests.support.requests import REQUEST
from tests.support.sums import sums, true_mean

SCALE = {"bounds": (1, 5), "ignore_missing": True}


def saved(path, columns, **about):
    writer = {".sav": pyreadstat.write_sav, ".dta": pyreadstat.write_dta, ".xpt": pyreadstat.write_xport}[path.suffix]
    writer(pd.DataFrame(columns), path, **about)
    return path


@pytest.mark.parametrize("name", ["a.sav", "a.dta"])
def test_a_filter_finds_a_row_by_its_label_or_by_its_code(tmp_path, name):
    labels = {"site": {1: "Lyon", 2: "3", 3: "Porto"}}
    path = saved(tmp_path / name, {"site": [1, 2, 3], "salary": [10, 20, 30]}, variable_value_labels=labels)
    found = [true_mean(path, where_public=f"site={wanted}") for wanted in ("lyon", 1, 2, 3, "Porto")]
    assert found == pytest.approx([10, 10, 20, 20, 30])


@pytest.mark.parametrize("name", ["a.sav", "a.dta"])
def test_a_labelled_code_beyond_the_bounds_needs_a_meaning(tmp_path, name):
    labels = {"salary": {1: "Poor", 9: "Refused"}}
    path = saved(tmp_path / name, {"salary": [1, 3, 9]}, variable_value_labels=labels)
    with pytest.raises(Refusal, match=r"row 3.*code"):
        sums(path, **SCALE)
    for code in ("9=missing", ["Refused=missing", "Poor=1"]):
        assert sums(path, **SCALE, code=code) == sums([1, 3, None], **SCALE)


@pytest.mark.parametrize(
    ("name", "format", "unit", "mean"),
    [
        ("a.sav", "PCT8.1", "fraction", 0.02),
        ("a.xpt", "PERCENT8.1", "percent", 200),
        ("a.sav", "DOLLAR8.2", "USD", 2),
        ("a.sav", "DOLLAR8.2", "EUR", "currency"),
        ("a.xpt", "EURO8.2", "USD", "currency"),
        ("a.dta", "%tm", None, "a date"),
        ("a.dta", "%tq", None, "a date"),
        ("a.sav", "MOYR8", None, "a date"),
        ("a.sav", "QYR8", None, "a date"),
        ("a.xpt", "MONYY7", None, "a date"),
        ("a.dta", "%9.2f", None, 2),
        ("a.dta", "%tC", None, "a date"),
        *(("a.xpt", name, "percent", 200) for name in ("percent8.1", "NLPCT8.1", "nlpctn8.1", "NLPCTI8", "NLPCTP8")),
        *(("a.xpt", name, "EUR", 2) for name in ("euro8.2", "NLMNLEUR8.2", "nlmnieur8.2", "NLMNY8.2", "best12")),
        *(("a.xpt", name, "EUR", "currency") for name in ("dollar8.2", "NLMNLGBP8.2", "nlmniusd8.2", "YEN8")),
        *(
            ("a.xpt", name, None, "a date")
            for name in ("date9", "monyy7", "NLDATE20", "nldatmap30", "NLTIME8", "EURDFDD10", "DEUDFWKX30", "NENGO9")
        ),
        # An author's own formats, whose names only start like those of dates.
        *(("a.xpt", name, None, 2) for name in ("DAYS8", "WEEKS8", "HOURSF8")),
    ],
)
def test_a_format_counts_as_its_text_would(tmp_path, name, format, unit, mean):
    path = saved(tmp_path / name, {"salary": [1.0, 3.0]}, variable_format={"salary": format})
    if isinstance(mean, str):
        with pytest.raises(Refusal, match=mean):
            sums(path, unit=unit)
    else:
        assert true_mean(path, unit=unit, bounds=(0, 500)) == pytest.approx(mean)


def test_a_transport_file_that_was_cut_short_is_refused(tmp_path):
    path = saved(tmp_path / "a.xpt", {"salary": [1.0] * 100})
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(Refusal, match="cut short"):
        sums(path)


def test_a_release_from_spss_says_that_no_weight_is_applied(file_ledger, tmp_path):
    spss, stata = (saved(tmp_path / name, {"salary": [1]}) for name in ("a.sav", "a.dta"))
    entries = [file_ledger.release(source, **REQUEST) for source in (spss, zipped(tmp_path, spss), stata)]
    assert ["weight" in entry.assumptions[-1] for entry in entries] == [True, True, False]


def test_a_label_that_is_another_number_needs_a_code(tmp_path):
    hours = [10, 20, 30, 40, 40]
    pd.DataFrame({"salary": pd.Categorical(map(str, hours))}).to_stata(tmp_path / "a.dta", write_index=False)
    for codes in ([], ["10=10"]):
        with pytest.raises(Refusal, match="Give every label a code"):
            sums(tmp_path / "a.dta", code=codes or None)
    assert sums(tmp_path / "a.dta", code=[f"{each}={each}" for each in set(hours)]) == sums(hours)


@pytest.mark.parametrize(
    ("suffix", "format", "cells", "code", "own_unit", "other_unit", "mean"),
    [
        ("sav", "PCT8.1", [20, 40, 60, 999], "999", "percent", "fraction", 40),
        ("xpt", "PERCENT8.1", [0.2, 0.4, 0.6, -99], "-99", "fraction", "percent", 0.4),
    ],
)
def test_a_code_is_never_lost_in_a_conversion(tmp_path, suffix, format, cells, code, own_unit, other_unit, mean):
    write = pyreadstat.write_sav if suffix == "sav" else pyreadstat.write_xport
    write(pd.DataFrame({"salary": cells}), path := tmp_path / f"a.{suffix}", variable_format={"salary": format})
    options = {"bounds": (0, 100), "code": f"{code}=missing", "fill_missing": mean}
    assert true_mean(path, unit=own_unit, **options) == pytest.approx(mean)
    with pytest.raises(Refusal, match="not once it is converted"):
        sums(path, unit=other_unit, **options)


def test_a_transport_file_of_only_text_needs_a_size_if_it_may_have_blanks(tmp_path):
    path, options = tmp_path / "a.xpt", {"code": ["Yes=1", "No=0"], "ignore_missing": True}
    pyreadstat.write_xport(pd.DataFrame({"salary": ["Yes", "No", "", "Yes"]}), path, file_format_version=5)
    with pytest.raises(Refusal, match="only text columns"):
        sums(path, **options)
    assert sums(path, **options, group_size=4)[0][1] == 4
