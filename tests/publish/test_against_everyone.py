"""A group against everyone, of whom it is a part: in a comparison, and as the marks in a table."""

import math
import random

import pytest

from ledger import Conflict
from ledger.derived import comparisons, tables
from tests.support.requests import REQUEST


def teams(sizes, ledger, value=lambda team: 5, **options):
    labels = [f"team {at:02}" for at, size in enumerate(sizes) for _ in range(size)]
    data = {"team": labels, "salary": [value(int(label[-2:])) for label in labels]}
    return ledger.release(
        data, **REQUEST | {"bounds": (0, 10), "epsilon": 1, "group_size": len(labels)}, by_public="team", **options
    )


def test_one_of_two_equal_halves_is_half_as_far_from_everyone_as_from_the_other(file_ledger):
    entry = teams([500, 500], file_ledger)
    low, high = file_ledger.compare("1/team 00", "1/team 01").interval_95
    first, second = file_ledger.compare(entry, by="team").rows
    assert [first["group"], second["group"]] == ["team 00", "team 01"]
    assert first["interval_95"][1] - first["interval_95"][0] == pytest.approx((high - low) / 2, abs=0.002)
    assert first["b_mean"] == second["b_mean"] == float(file_ledger.table(entry).rows[-1].mean)


def test_a_large_group_among_many_small_ones_has_the_noise_of_them_all(file_ledger):
    """Its own interval is far narrower, so to hold that against everyone's figure would mark it most of the time."""
    entry = teams([1_200] + [30] * 40, file_ledger)
    low, high = file_ledger.compare(entry).rows[0]["interval_95"]
    assert (high - low) / 2 == pytest.approx(1.96 * math.sqrt(2 * 41) * 10 / 2_400, rel=0.03)


@pytest.mark.parametrize("ignore_missing", [False, True])
def test_a_cell_is_marked_just_where_the_comparison_s_interval_leaves_out_zero(file_ledger, ignore_missing):
    means = random.Random(1).choices([5, 5.2, 4.8, 5.4, 4.6, 6, 4], k=60)
    entry = teams([120] * 60, file_ledger, means.__getitem__, ignore_missing=ignore_missing)
    table, compared = file_ledger.table(entry), file_ledger.compare(entry, by="team").rows
    expected = [
        "above" if low > 0 else "below" if high < 0 else None for low, high in (r["interval_95"] for r in compared)
    ]
    assert [row.against_everyone for row in table.rows] == [*expected, None] and len(set(expected)) == 3
    assert [row["excludes_zero"] for row in compared] == list(map(bool, expected))
    assert table.to_markdown().count("▲") == expected.count("above") + 1
    [line] = tables.of_entry(entry.entry)
    assert all(each.is_marked == each.difference.excludes_zero for each in comparisons.with_everyone(line))


def test_an_entry_with_no_groups_needs_a_second_reference(file_ledger):
    with pytest.raises(Conflict, match="Give a second reference"):
        file_ledger.compare(teams([50], file_ledger))


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        (("Survey", "2026-03-01"), ("Survey", "2025-03-01"), "Survey, 2026 against Survey, 2025"),
        (("Survey", "2026-09-01"), (None, "2026-03-01"), "Survey, 2026-09 against 2026-03"),
        (("Spring", "2026-03-01"), ("Autumn", "2026-03-01"), "Spring against Autumn"),
        ((None, "2026-03-01"), (None, "2026-03-01"), "2026-03-01 (entry 1) against 2026-03-01 (entry 2)"),
    ],
)
def test_the_sides_are_named_in_words_and_dates(file_ledger, first, second, names):
    for purpose, day in (first, second):
        figure = {"mean": 4, "bounds": (0, 9), "group_size": 500}
        file_ledger.record(roster="staff", epsilon=1, purpose=purpose, released_at=day, **figure)
    result, (a, b) = file_ledger.compare(1, 2), names.split(" against ")
    assert result.title.endswith(names) and f'is "{a}" minus "{b}", so a plus sign means that "{a}"' in result.footnote


def test_two_labels_are_named_with_their_column(file_ledger):
    data = {"sex": ["Female", "Male"] * 50, "grade": ["A"] * 100, "salary": [1] * 100}
    file_ledger.release(data, **REQUEST | {"group_size": 100}, by_public=["grade", "sex"])
    assert file_ledger.compare("1/sex=female", "1/sex=male").title == "Mean of salary, by sex: Female against Male"
    assert file_ledger.compare("1/sex=female", 1).title == "Mean of salary: sex Female against everyone"
    assert file_ledger.compare("1/A / Female", "1/A / Male").title.endswith(
        "by grade / sex: A / Female against A / Male"
    )
    rows = file_ledger.table("1/sex=Female", "1/sex=Male", by="grade").rows
    assert [(row.among, row.group) for row in rows[::2]] == [("sex=Female", "A"), ("sex=Male", "A")]
    for sex in ("Female", "Male"):
        file_ledger.release(
            data, **REQUEST | {"group_size": 50}, where_public={"sex": sex}, purpose="Pay", unit="percent"
        )
    assert file_ledger.compare(2, 3).title == "Differences: Pay, where sex=Female against Pay, where sex=Male"


def test_a_gap_between_percents_is_in_percentage_points(file_ledger, cli):
    for mean in (40, 50):
        file_ledger.record(roster="staff", epsilon=1, mean=mean, bounds=(0, 100), unit="percent", group_size=500)
    assert "10 percentage points" in cli("compare", 2, 1).out


def test_a_title_tells_of_what_was_picked(file_ledger):
    data = {"team": ["a", "b"] * 50} | dict.fromkeys("xyz", [1] * 100)
    entry = file_ledger.release(data, **REQUEST | {"column": list("xyz"), "group_size": 100}, by_public="team")
    assert [file_ledger.table(1, column=each).title for each in (None, "y", ["y", "z"])] == [
        "Averages",
        "Mean of y",
        "Averages",
    ]
    assert file_ledger.compare(1, column="y").title == "Mean of y: each group against everyone" and "groups" in dir(
        entry
    )
