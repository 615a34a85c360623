"""How filters and private labels are given, matched and stored."""

import re
import shutil
from dataclasses import replace

import numpy
import pandas
import polars
import pyarrow
import pytest

from ledger import InvalidOption, Ledger, Refusal
from ledger.errors import NotArrived
from ledger.model.filters import Filter
from tests.support.commands import run_changelog_script
from tests.support.databases import sql
from tests.support.files import ROOT, write
from tests.support.requests import REQUEST, flags
from tests.support.routes import both_ways
from tests.support.sums import sums

SURVEY = REQUEST | {"column": "q", "bounds": (0, 100), "epsilon": 1000}
GRADES = {"grade": [1, 2, 3, 3], "q": [10, 20, 30, 30]}


@pytest.mark.parametrize(
    ("column", "typed"),
    [("Carer (1=yes)", "Carer (1=yes)"), ("Carer [0=no, 1=yes]", "carer [0=no, 1=yes] "), ("Pay >= 5", '"Pay >= 5"')],
)
def test_a_column_whose_name_has_an_equals_sign_can_be_a_label(file_ledger, cli, tmp_path, column, typed):
    path = write(tmp_path / "s.csv", f'id,"{column}",q\n1,1,80\n2,0,20\n3,1,60\n')
    by_dict = file_ledger.release(path, **SURVEY, where_public={column: 1})
    assert (by_dict.group_size, by_dict.filters) == (2, (Filter(column, ("1",)),))
    assert cli("release", path, *flags(**SURVEY, where_public=f"{typed}=1"), "--json").json["group_size"] == 2
    private = file_ledger.release(path, **SURVEY, by_private={column: [0, 1]})
    for reference in (f"{private.id}/{column}=1", f"{private.id}/{typed}=1"):
        assert file_ledger.table(reference).to_json()["rows"][-1]["mean"] == pytest.approx(70, abs=2)


@pytest.mark.parametrize("condition", ["band=>=5", "band=<=5 (a=b)", "band (x=>=5", 'band="a=b"'])
def test_a_label_may_have_an_equals_sign(condition):
    column, _, label = condition.partition("=")
    assert sums({column: [label, "x"], "salary": [1, 2]}, where_public=condition)[0][1] == 1


@pytest.mark.parametrize(
    "collect",
    [
        *(numpy.array, pandas.Series, pandas.Index, pandas.Categorical, polars.Series, pyarrow.array, set, iter),
        lambda labels: range(1, 1 + len(labels)),
        lambda labels: dict.fromkeys(labels).keys(),
    ],
)
def test_labels_may_be_any_collection(file_ledger, collect):
    kept = file_ledger.release(GRADES, **SURVEY, where_public={"grade": collect([1, 2])})
    assert (kept.group_size, kept.where_public) == (2, "grade=1 or 2")
    private = file_ledger.release(GRADES, **SURVEY, by_private={"grade": collect([1, 2, 3])})
    assert private.by_private.labels == ("1", "2", "3")


@pytest.mark.parametrize(
    "labels",
    [
        numpy.array([[1, 2], [3, 4]]),
        pandas.DataFrame({"a": [1], "b": [2]}),
        pandas.Series([1, 2, None]),
        polars.Series(["a", "b", None]),
        pandas.Series(["a", "b", None], dtype="string"),
        pandas.date_range("2026-01-01", periods=2),
        [[1, 2], [3]],
        {"a": 1, "b": 2},
        range(10**12),
    ],
)
@pytest.mark.parametrize("option", ["where_public", "by_private"])
def test_a_collection_that_holds_no_plain_labels_is_refused(option, labels):
    with pytest.raises(InvalidOption) as error:
        sums(GRADES, **SURVEY, **{option: {"grade": labels}})
    assert error.value.option == option


@pytest.mark.parametrize("collect", [set, numpy.array, pandas.Series, iter])
def test_themes_and_columns_may_be_any_collection(file_ledger, collect):
    codebook = [{"column": "q", "theme": collect(["a", "b"])}]
    entry = file_ledger.release(GRADES, **SURVEY | {"column": collect(["q"])}, codebook=codebook)
    assert entry.columns[0].themes == ("a", "b")
    with pytest.raises(InvalidOption, match='"title" must be one text'):
        file_ledger.release(GRADES, **SURVEY, codebook=[{"column": "q", "title": collect(["a", "b"])}])


def test_an_older_entrys_filters_are_read_from_its_words(file_ledger):
    data = {"unit": ["Research and Development", "x"], "shift": ["Day or night", "a=b"], "q": [1, 2]}
    where = {"unit": ["Research and Development", "x"], "shift": ["Day or night", "a=b"]}
    entry = file_ledger.release(data, **SURVEY, where_public=where).entry
    assert replace(entry, filters=None, format=3).applied_filters == entry.filters
    first_format = replace(entry, filters=None, format=1, where_public="unit=R and D or x=y", assumptions=())
    assert first_format.applied_filters == (Filter("unit", ("R and D or x=y",)),)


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


def test_the_changelogs_script_names_the_entries_of_0_4_0_that_may_be_wrong(tmp_path, monkeypatch, capsys):
    Ledger.upgrade(path := shutil.copy(ROOT / "tests/frozen/format-4.db", tmp_path))
    monkeypatch.setenv("DP_LEDGER", str(path))
    with Ledger() as ledger:
        labelled = [entry.id for entry in ledger.entries(kind="release") if entry.columns[0].groups]
        new = ledger.release(GRADES, **SURVEY, by_public="grade")
    run_changelog_script("Wrong figures in 0.4.0")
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
