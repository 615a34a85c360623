"""How filters and labels are matched to the cells of a table."""

import re
import shutil

import numpy
import pandas
import polars
import pyarrow
import pytest

from ledger import InvalidOption, Ledger, Refusal
from ledger.errors import NotArrived
from tests.support.commands import run_advisory_script
from tests.support.databases import sql
from tests.support.files import ROOT
from tests.support.grades import GRADES, SURVEY
from tests.support.routes import both_ways
from tests.support.sums import sums


def test_labels_match_whatever_their_dashes_spaces_and_apostrophes():
    data = {"age": ["18–34", "18-34", "Don’t  know", "don't\xa0know"], "q": [0, 0, 0, 0]}
    assert [size for _, size, _ in sums(data, **SURVEY, by_public="age")] == [2, 2]
    assert sums(data, **SURVEY, where_public="age=18—34")[0][1] == 2
    private = sums(data, **SURVEY, by_private={"age": ["18-34", "Don't know", "(other)"]})
    assert [present for *_, present in private] == [2, 2, 0]
    bands = [{"column": "q", "group": "age=18−34", "lower": 5, "upper": 9}, {"column": "q", "lower": -100, "upper": 0}]
    assert [bool(steps) for *_, steps in sums(data, **SURVEY, by_public="age", codebook=bands)] == [False, True]


@pytest.mark.parametrize("label", ["(all)", "(All)", " (ALL) "])
def test_a_public_label_like_everyones_is_refused(label):
    data = {"site": ["a", label, "b"], "sex": ["F", "F", "M"], "q": [1, 2, 3]}
    for by in ("site", ["sex", "site"]):
        with pytest.raises(Refusal, match="pivot table's total"):
            sums(data, **SURVEY, by_public=by)


CLASHES = [
    {"by_private": {"age": ["18-34", "18–34"]}},
    {"by_private": {"age": ["18-34", "(All)"]}},
    {
        "by_public": "age",
        "codebook": [{"column": "q", "group": "age=18-34"}, {"column": "q", "group": "age=18–34", "upper": 50}],
    },
]


@pytest.mark.parametrize("options", CLASHES)
def test_labels_that_clash_are_refused_but_a_recorded_key_replays(file_ledger, monkeypatch, options):
    data, request = {"age": ["18-34"] * 3, "q": [1, 2, 3]}, SURVEY | options | {"source_label": "survey"}
    with monkeypatch.context() as patch:  # As 0.4.0 had no such check.
        patch.setattr("ledger.scanning.labels.check_listed", lambda request: None)
        recorded = file_ledger.release(data, **request, key="old")
    assert file_ledger.release(data, **request, key="old") == recorded
    with pytest.raises(InvalidOption, match=r"one label|call everyone"):
        file_ledger.release(data, **request, key="new")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("where_the_rare_row_is", [0, 400, 799])
def test_under_auto_each_value_of_a_filter_must_match_a_row(monkeypatch, tmp_path, suffix, where_the_rare_row_is):
    ages = ["Older", "35–54"] * 400
    ages[where_the_rare_row_is] = "18–34"
    frame = polars.DataFrame({"id": range(800), "site": ["a", "b"] * 400, "age": ages, "q": [5] * 800})
    getattr(frame, f"write_{suffix}")(path := tmp_path / f"survey.{suffix}")
    size = 400 + where_the_rare_row_is % 2

    def verdict(where, **options):
        python, duckdb, pieces = both_ways(monkeypatch, path, **SURVEY | options, where_public=where)
        assert python == duckdb and pieces
        return python if isinstance(python, str) else python[0][1]

    assert verdict({"age": ["18-34", "Older"]}) == size
    # The rare row counts as a match even if another column's filter leaves it out.
    assert verdict({"site": "b", "age": ["18-34", "35-54"]}) == 400
    assert 'no row where "age" is "18-43"' in verdict({"age": ["18-43", "Older"]})
    assert verdict({"age": ["18-43", "Older"]}, group_size=ages.count("Older")) == ages.count("Older")


def test_a_database_refuses_the_same_filter_and_one_that_matches_nothing_waits(nowhere):
    sql(nowhere, "CREATE TABLE survey AS SELECT '18–34' AS age, 5 AS q UNION ALL SELECT 'Older', 7")
    url, options = nowhere if "://" in nowhere else f"sqlite:///{nowhere}", SURVEY | {"table": "survey"}
    assert sums(url, **options, where_public={"age": ["18-34", "older"]})[0][1] == 2
    with pytest.raises(Refusal, match=r'no row where "age" is "18-43".*group_size=N'):
        sums(url, **options, where_public={"age": ["18-43", "Older"]})
    with pytest.raises(NotArrived):
        sums(url, **options, where_public={"age": ["18-43", "Young"]})


def test_a_name_that_was_split_at_its_equals_sign_gets_advice():
    with pytest.raises(Refusal, match="""double quotes: '"Pay >= 5"=VALUE'"""):
        sums({"Pay >= 5": [1], "salary": [1]}, where_public="Pay >= 5=1")


def test_the_advisory_s_script_names_the_entries_of_0_4_0_that_may_be_wrong(tmp_path, monkeypatch, capsys):
    Ledger.upgrade(path := shutil.copy(ROOT / "tests/frozen/format-4.db", tmp_path))
    monkeypatch.setenv("DP_LEDGER", str(path))
    with Ledger() as ledger:
        labelled = [entry.id for entry in ledger.entries(kind="release") if entry.columns[0].groups]
        new = ledger.release(GRADES, **SURVEY, by_public="grade")
    run_advisory_script("Wrong figures in 0.4.0")
    named = dict(re.findall(r"Entry (\d+), (.*)", capsys.readouterr().out))
    assert labelled and all("spelling of labels" in named[str(id)] for id in labelled) and str(new.id) not in named


def test_a_whole_number_is_one_label_whatever_its_minus_sign():
    data = {"change": ["−1.0", "-1.0", "-1", "–1"], "q": [0] * 4}
    assert [size for _, size, _ in sums(data, **SURVEY, by_public="change")] == [4]
    assert sums(data, **SURVEY, where_public="change=−1.00")[0][1] == 4


@pytest.mark.parametrize("collect", [pandas.Series, polars.Series, pyarrow.array])
def test_labels_from_a_column_of_32_bit_floats_are_spelled_as_they_were_typed(file_ledger, collect):
    doses = numpy.array([0.1, 0.2], dtype="float32")
    entry = file_ledger.release({"dose": doses, "q": [1, 2]}, **SURVEY, by_private={"dose": collect(doses)})
    assert entry.by_private.labels == ("0.1", "0.2")
