"""A group is recognised by who is in it, however its label is spelled."""

import json
import shutil

import pytest

from ledger import Ledger
from ledger.model.entries import json_value
from ledger.values import names
from tests.support.files import ROOT
from tests.support.requests import REQUEST

SURVEY = REQUEST | {"column": "q", "bounds": (0, 100), "epsilon": 1000}
CARERS = {"carer": ["Yes", "No", "Unsure"] * 100, "site": ["a", "b"] * 150, "q": [90, 10, 50] * 100}


@pytest.mark.parametrize("other", ["(other)", "(Other)", "(OTHER)", "（other）"])
def test_catch_alls_of_different_lists_are_different_people(file_ledger, other):
    for listed in ("Yes", "No", "YES"):
        file_ledger.release(CARERS, **SURVEY, by_private={"carer": [listed, other]})
    [explicit] = file_ledger.compare(f"1/{other}", "2/(other)").to_json()["rows"]
    assert explicit["differs_in"] == ["labels"] and not explicit["excludes_zero"]

    def averaged(*ids):
        rows = file_ledger.table(*ids, average=True).to_json()["rows"]
        return [row["group"] for row in rows if row["period"] == "average"]

    assert averaged(1, 2) == ["(all)"]
    assert averaged(1, 3) == ["Yes", other, "(all)"]
    assert [row["group"] for row in file_ledger.compare(1, 3, by="carer").to_json()["rows"]] == ["Yes", other, "(all)"]


@pytest.fixture
def ages(file_ledger, monkeypatch):
    """Entry 1 has two groups for one label, as 0.4.0 drew them. Entry 2 is the same release today."""
    data = {"age": ["18-34", "18–34", "18–34", "35  up"] * 50, "q": [10, 40, 40, 80] * 50}
    with monkeypatch.context() as patch:
        patch.setattr("ledger.scanning.groups.group_key", lambda labels: tuple(map(names.fold, labels)))
        assert len(file_ledger.release(data, **SURVEY, by_public="age").groups) == 3
    assert len(file_ledger.release(data, **SURVEY, by_public="age").groups) == 2
    return file_ledger


def test_two_stored_groups_that_now_match_are_pooled(ages):
    for reference in ("1", "1/18-34", "1/18—34", "1/age=18–34"):
        first, *others = ages.table(reference).to_json()["rows"]
        assert (first["group_size"], first["mean"]) == (150, pytest.approx(30, abs=0.1))
        assert len(others) == (2 if reference == "1" else 0)
    rows = ages.compare(2, 1, by="age").to_json()["rows"]
    assert [row["difference"] for row in rows] == pytest.approx([0, 0, 0], abs=0.1)


def test_a_groups_attributes_are_its_json(file_ledger):
    entry = file_ledger.release(CARERS, **SURVEY | {"epsilon": 0.001}, by_public="site")
    assert [(group.too_noisy, group.lower, group.upper) for group in entry.groups] == [(True, 0, 100)] * 2
    assert json_value(entry.groups) == entry.to_json()["groups"]


@pytest.mark.parametrize("format", [1, 2, 3, 4, 5])
def test_every_attribute_of_a_frozen_release_is_its_json(tmp_path, format):
    Ledger.upgrade(path := shutil.copy(ROOT / f"tests/frozen/format-{format}.db", tmp_path))
    with Ledger(path) as ledger:
        releases = ledger.entries(kind="release")
    assert any(entry.groups for entry in releases)
    for entry in releases:
        expected = json.loads(json.dumps(entry.to_json()))
        assert {name: json_value(getattr(entry, name)) for name in expected} == expected
