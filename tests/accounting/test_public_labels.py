"""A column that one release protects is not published exactly by another, unasked."""

import pytest

from ledger import Refusal
from tests.support.requests import REQUEST

SURVEY = {"would stay": [1, 0, 1], "site": ["a", "a", "b"], "salary": [1, 2, 3]}
STAYING = REQUEST | {"column": "would stay", "bounds": (0, 1)}


@pytest.mark.parametrize("label", [{"by_public": ["site", "Would  Stay"]}, {"where_public": "would stay=1"}])
def test_a_protected_column_is_no_label_until_it_is_declared_public(ledger, label):
    ledger.release(SURVEY, **STAYING)
    for options in ({}, {"dry_run": True}, {"roster": "others"}, {"public_column": "site"}):
        with pytest.raises(Refusal, match=r"Entry 1 protected.*public_column"):
            ledger.release(SURVEY, **REQUEST | label | options)
    declared = ledger.release(SURVEY, **REQUEST, **label, public_column="would stay")
    assert declared.id == 2 and "entry 1 protected it" in declared.excludes[-1]


def test_rosters_that_share_nobody_are_not_asked(ledger):
    for child, parent in (("nurses", "staff"), ("adults", "patients")):
        ledger.nest(child, within=parent)
    ledger.disjoint("staff", "patients")
    ledger.release(SURVEY, **STAYING | {"roster": "nurses"})
    assert ledger.release(SURVEY, **REQUEST | {"roster": "adults"}, by_public="would stay").id == 5
    with pytest.raises(Refusal, match="Entry 4 protected"):
        ledger.release(SURVEY, **REQUEST, by_public="would stay")


@pytest.mark.parametrize("label", [{"by_public": ["site", "would stay"]}, {"where_public": ["site=a", "would stay=1"]}])
def test_in_the_other_order_the_release_says_so_and_a_replay_comes_first(ledger, label):
    keyed = REQUEST | label | {"key": "k", "source_label": "survey"}
    assert len(ledger.release(SURVEY, **keyed).excludes) == 2
    for dry_run in (True, False):
        assert "entry 1 already published" in ledger.release(SURVEY, **STAYING, dry_run=dry_run).excludes[-1]
    assert ledger.release(SURVEY, **keyed).replayed


def test_a_name_or_a_label_that_holds_a_joining_word_makes_up_no_public_label(ledger):
    data = {"unit": ["Research and Development"] * 2, "site": ["Lyon"] * 2, "salary": [1, 2]}
    data |= {name: ["x", "x"] for name in ("a / b", "a", "b")}
    filters = ["unit=Research and Development", "site=Lyon"]
    entry = ledger.release(data, **REQUEST, where_public=filters, by_public="a / b")
    assert ledger.entry(1).to_json()["filters"] == [
        {"column": "unit", "labels": ["Research and Development"]},
        {"column": "site", "labels": ["Lyon"]},
    ]
    assert entry.where_public == " and ".join(filters)
    assert ledger.report().rosters[0].public_labels == ["a / b", "site", "unit"]
    ledger.release(data, **REQUEST, where_public=filters, by_public=["a", "b"])
    assert ledger.report().rosters[0].public_labels == ["a", "a / b", "b", "site", "unit"] and ledger.verify().ok


def test_a_record_protects_its_column_unless_it_had_no_noise_or_is_voided(ledger):
    ledger.record(roster="staff", column="site", exact=True)
    ledger.record(roster="staff", column="site", epsilon=1)
    with pytest.raises(Refusal, match="Entry 2 protected"):
        ledger.release(SURVEY, **REQUEST, by_public="site")
    ledger.void(2, "never published")
    assert ledger.release(SURVEY, **REQUEST, by_public="site").id == 4
