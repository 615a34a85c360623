"""Which figures a table or a comparison sets side by side or averages, and which it refuses."""

import re

import pytest

from ledger import Conflict
from tests.support.moods import MOOD, PEOPLE


@pytest.mark.parametrize(
    ("statistic", "reference", "cause"),
    [("count", "1", "different statistics"), (None, "1/Yes", "Entry 2 has no noise")],
)
def test_figures_that_have_no_average_are_refused(file_ledger, statistic, reference, cause):
    file_ledger.release(PEOPLE, **MOOD, by_private={"carer": ["Yes", "No"]})
    file_ledger.record(roster="staff", exact=True, statistic=statistic, column="mood", mean=7, group_size=400)
    for references in ([reference, 2], [2, reference]):
        with pytest.raises(Conflict, match=cause):
            file_ledger.table(references, average=True)


def test_a_public_label_matches_the_same_label_when_it_is_private(file_ledger):
    public = file_ledger.release(PEOPLE, **MOOD, by_public="carer")
    private = file_ledger.release(PEOPLE, **MOOD, by_private={"carer": ["Yes", "No", "(other)"]})
    rows = file_ledger.compare(public, private, by="carer").rows
    assert [(row["group"], round(row["a_mean"]), round(row["b_mean"])) for row in rows] == [
        ("No", 8, 8),
        ("Yes", 2, 2),
        ("(all)", 5, 5),
    ]


def test_a_pool_with_private_labels_still_gives_each_public_group(file_ledger):
    options = MOOD | {"by_public": "team", "pool_below": 20, "by_private": {"carer": ["Yes", "No"]}}
    file_ledger.release(PEOPLE, **options)
    rows = file_ledger.table(1, by="team").rows
    assert [(row.group, row.group_size) for row in rows] == [("a", 200), ("b", 180), ("(other)", 20), ("(all)", 400)]
    gaps = file_ledger.compare("1/carer=No", "1/carer=Yes", by="team").rows
    assert [(row["group"], round(row["difference"])) for row in gaps[:2]] == [("a", 6), ("b", 6)]
    assert [row.group_size for row in file_ledger.table("1/team=a").rows] == [None, None, 200]

    file_ledger.release(PEOPLE | {"site": ["x"] * 400}, **options | {"by_public": ["team", "site"]})
    for by in ("team", ["team", "carer"], ["carer", "site"]):
        with pytest.raises(Conflict, match=r'has a pool.*"(team|site)"'):
            file_ledger.table(2, by=by)


def test_an_average_weighs_everyone_as_it_weighs_their_private_labels(file_ledger):
    options = MOOD | {"by_private": {"carer": ["Yes", "No"]}, "epsilon": 9}
    for size, mood in ((8_000, 8), (4_000, 5)):
        file_ledger.release(
            {"carer": ["Yes", "No"] * (size // 2), "mood": [mood] * size}, **options | {"group_size": size}
        )
    table = file_ledger.table(1, 2, average=True)
    assert [round(float(row.mean), 1) for row in table.rows[-3:]] == [7, 7, 7]
    assert "mean of all the answers" in table.footnote and "equally" not in table.footnote


def test_a_count_is_never_compared_with_a_mean_or_called_one(file_ledger):
    file_ledger.release(PEOPLE, **MOOD)
    file_ledger.record(roster="staff", exact=True, statistic="count", column="mood", mean=7)
    with pytest.raises(Conflict, match="different statistics: mean and count"):
        file_ledger.compare(1, 2)
    assert file_ledger.table(1, 2, column="mood").title == "Published figures"


def test_groups_of_one_name_are_told_apart_by_who_is_in_them(file_ledger):
    for below in (20, 20, 190):
        file_ledger.release(PEOPLE, **MOOD, by_public="team", pool_below=below)
    assert [file_ledger.compare("1/(other)", f"{id}/(other)").differs_in for id in (2, 3)] == [(), ("pool",)]
    for column in ("carer", "remote"):
        file_ledger.release(PEOPLE | {"remote": ["No", "Yes"] * 200}, **MOOD, by_public=column)
    assert file_ledger.table("4/Yes", "5/Yes", average=True).rows[-1].group == "carer Yes and remote Yes"
    for first in ("4/Yes", "4/carer=Yes"):
        assert re.search("carer Yes against .*remote Yes", file_ledger.compare(first, "5/Yes").title)
    assert "| remote | Yes |" in file_ledger.table(4, 5).to_markdown()


def test_a_third_entry_does_not_hide_that_two_have_unlike_bands(file_ledger):
    for upper, data in ((20, PEOPLE), (5, PEOPLE), (20, PEOPLE | {"team": ["a"] * 400})):
        book = [
            {"column": "mood", "lower": 0, "upper": 30},
            {"column": "mood", "group": "team=b", "lower": 0, "upper": upper},
        ]
        file_ledger.release(data, **MOOD | {"bounds": None}, codebook=book, by_public="team", allow_clamping=True)
    assert {row.differs_in for row in file_ledger.table(1, 2, 3).rows} == {("bounds",)}
    assert {row.differs_in for row in file_ledger.table(1, 3).rows} == {()}
