"""How filters and private labels are given and stored."""

from dataclasses import replace

import numpy
import pandas
import polars
import pyarrow
import pytest

from ledger import InvalidOption
from ledger.model.filters import Filter
from tests.support.files import write
from tests.support.grades import GRADES, SURVEY
from tests.support.requests import flags
from tests.support.sums import sums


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
