"""Features that are each right alone must also be right together."""

import re
from pathlib import Path

import pytest

from ledger import Conflict
from ledger.derived import tables
from ledger.derived.selections import Selection
from ledger.publish import trends
from tests.support import jobs
from tests.support.files import ROOT, write_rows
from tests.support.moods import MOOD, PEOPLE, SURVEY

BANDS = {grade: (20_000 + 25_000 * at, 30_000 + 25_000 * at) for at, grade in enumerate("ABCDEFGH")}
PAY = {
    "grade": list(BANDS) * 100,
    "sex": ["F"] * 400 + ["M"] * 400,
    "pay": [low + 5_000 for low, _ in BANDS.values()] * 100,
}
BY_BAND = {
    "codebook": [{"column": "pay", "group": f"grade={at}", "lower": a, "upper": b} for at, (a, b) in BANDS.items()],
    "by_public": "grade",
    "epsilon": 1,
    "group_size": 800,
    "roster": "staff",
}


@pytest.fixture
def survey(file_ledger):
    return lambda *columns: file_ledger.release(ROOT / "config/survey-2026.csv", **SURVEY, column=columns or None)


def test_across_bands_a_label_that_nobody_has_is_rarely_shown(file_ledger):
    """It is shown in under 1 draw of 40, so this fails by chance less than once in a million runs."""
    shown = 0
    for _ in range(60):
        entry = file_ledger.release(PAY, **BY_BAND, by_private={"sex": ["F", "M", "X"]})
        women, _, nobody, _ = file_ledger.table(entry, by="sex").rows
        assert women.mean and nobody.group == "X"
        shown += bool(nobody.mean)
    assert shown <= 11


@pytest.mark.parametrize("private", [None, {"sex": ["F", "M"]}])
def test_across_bands_the_planned_interval_allows_for_the_noisy_count(file_ledger, private):
    options = BY_BAND | {"ignore_missing": True, "by_private": private}
    [advised] = file_ledger.release(PAY, **options, dry_run=True).advice.intervals
    entry = file_ledger.release(PAY, **options)
    [line] = tables.lines_of(Selection(entry.entry), ["grade"], with_groups=False)
    low, high = entry.interval_95
    planned = entry.columns[0].planned_half_width
    assert advised.everyone.planned_half_width == pytest.approx(planned)
    assert line.means[-1].estimate.planned_half_width == pytest.approx(planned)
    # The mean is in the middle, where the noise is about half of what it is at a bound.
    assert 0.4 * planned < (high - low) / 2 < 0.7 * planned


def test_an_average_of_two_measures_names_both(file_ledger, survey):
    first, second, average = file_ledger.table(survey("q01"), survey("q14"), average=True).rows
    assert average.column == "q01 / q14"
    assert all(each.figure.split(",")[0].removeprefix("Mean of ") in average.figure for each in (first, second))


def test_an_average_has_only_the_filter_that_all_its_figures_have(file_ledger):
    sizes = {"team=a": 200, "team=b": 180}
    teams = [file_ledger.release(PEOPLE, **MOOD | {"group_size": sizes[each]}, where_public=each) for each in sizes]
    assert [row.figure for row in file_ledger.table(teams, average=True).rows] == [
        "Mean of mood, where team=a",
        "Mean of mood, where team=b",
        "Mean of mood, with a filter that varies between the entries",
    ]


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


@pytest.mark.parametrize("other", [{}, {"where_public": "department=Sales", "group_size": 220}])
def test_a_comparison_of_one_shared_question_names_it(file_ledger, survey, other):
    second = file_ledger.release(ROOT / "config/survey-2026.csv", **SURVEY | other, column=["q01", "q04", "q05"])
    comparison = file_ledger.compare(survey("q01", "q02", "q03"), second)
    for text in (comparison.to_markdown(), comparison.to_html()):
        assert "I know what is expected of me" in text and "3 columns" not in text


def test_a_question_whose_theme_is_gone_is_under_no_other(file_ledger, survey):
    whole, part = survey(), survey("My job", "q03", "q19")
    averages = [line for line in file_ledger.table(whole, part, average=True).lines if line.is_average]
    expected = [(line.topic.name, line.topic.depth) for line in file_ledger.table(part).lines]
    assert expected[0] == ("My job", 0) and expected[-2:] == [("q03", 0), ("q19", 0)]
    for lines in (averages, [each.a for each in file_ledger.compare(whole, part).contrast_lines]):
        assert [(line.topic.name, line.topic.depth) for line in lines] == expected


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


def two_years(ledger, first, second):
    """A yearly job whose keys may change between its periods."""
    job = {"column": "mood", "bounds": [0, 10], "epsilon": 10, "every": "year", "start": "2020", "output": None}
    for year, keys in ((2020, first), (2021, second)):
        rows = zip(*PEOPLE.values(), [2020] * 400, [year] * 400, strict=True)
        jobs.deliver(str(year))
        write_rows(Path(f"pay/{year}.csv"), [[*PEOPLE, "joined", "year"], *rows])
        jobs.configure(mood=job | keys)
        assert jobs.states(jobs.run(ledger, f"{year + 1}-01-02"))[-1] == "released"
    return ledger.table(job="mood")


@pytest.mark.parametrize(
    ("first", "second", "series"),
    [
        ({"by_private": ["carer=Yes", "carer=(other)"]}, None, {"Yes", "(other)", "(all)"}),
        (
            {"by_private": ["carer=Yes", "carer=(other)"]},
            {"by_private": ["carer=No", "carer=(other)"]},
            {"Yes", "No", "(all)"},
        ),
        ({"by_public": "team", "pool_below": 20}, None, {"a", "b", "(all)"}),
    ],
)
def test_a_chart_joins_only_figures_of_the_same_people(file_ledger, first, second, series):
    assert set(trends.trend(two_years(file_ledger, first, second or first).lines).series) == series


def test_a_fixed_filter_that_names_one_of_a_job_s_periods_is_the_same_in_each(file_ledger):
    fixed = {"where_public": "joined=2020"}
    assert [row.differs_in for row in two_years(file_ledger, fixed, fixed).rows] == [(), ()]


def test_a_job_s_average_keeps_the_filter_that_is_fixed(file_ledger):
    first, second = ({"where_public": ["joined=2020", f"team={team}"]} for team in "ab")
    two_years(file_ledger, first, second)
    said = "Mean of mood, where joined=2020, with a filter that varies between the entries"
    assert file_ledger.table(job="mood", average=True).rows[-1].figure == said


def test_a_filter_by_period_beside_a_fixed_one_is_the_same_in_each(file_ledger):
    where = {"where_public": ["joined=2020", "year={period}"]}
    assert [row.differs_in for row in two_years(file_ledger, where, where).rows] == [(), ()]
    assert "| mood " in file_ledger.compare(2, 1).to_markdown()


def test_everyone_has_one_series_in_a_job_that_gains_groups(file_ledger):
    table = two_years(file_ledger, {}, {"by_public": "carer"})
    series = trends.trend(table.lines).series
    assert list(series) == ["(all)", "No", "Yes"] and len(series["(all)"][0]) == 2
    assert re.findall(r'class="series-(\d)">● ([^<]*)', table.to_html()) == [("1", "(all)"), ("2", "No"), ("3", "Yes")]


def test_an_average_weighs_everyone_as_it_weighs_their_private_labels(file_ledger):
    options = MOOD | {"by_private": {"carer": ["Yes", "No"]}, "epsilon": 9}
    for size, mood in ((8_000, 8), (4_000, 5)):
        file_ledger.release(
            {"carer": ["Yes", "No"] * (size // 2), "mood": [mood] * size}, **options | {"group_size": size}
        )
    table = file_ledger.table(1, 2, average=True)
    assert [round(float(row.mean), 1) for row in table.rows[-3:]] == [7, 7, 7]
    assert "mean of all the answers" in table.footnote and "equally" not in table.footnote


def test_a_comparison_states_the_filter_that_both_sides_have(file_ledger, cli):
    options = SURVEY | {"where_public": "department=Sales", "group_size": 220}
    for last in ("q04", "q05"):
        file_ledger.release(ROOT / "config/survey-2026.csv", **options, column=["q01", "q02", last])
    for form in ([], ["--csv"], ["--json"], ["--markdown"]):
        assert "where department=Sales" in " ".join(cli("compare", 1, 2, *form).out.split())


def test_a_figure_of_two_entries_has_both_their_titles(file_ledger):
    for title in ("I like my job", "I plan to leave"):
        book = [{"column": "mood", "title": title}, {"column": "mood", "name": "again"}]
        file_ledger.release(PEOPLE, **MOOD | {"column": None}, codebook=book)
    for result in (file_ledger.compare(1, 2), file_ledger.table(1, 2, average=True)):
        assert "I like my job / I plan to leave" in result.to_markdown()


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


def test_a_margin_s_labels_stand_under_their_columns_and_say_whom_they_are_among(file_ledger):
    for _ in range(2):
        file_ledger.release(PEOPLE, **MOOD, by_public="team", pool_below=20, by_private={"carer": ["Yes", "No"]})
    assert [row.group for row in file_ledger.table(1, by=["carer", "team"]).rows[-3:-1]] == [
        "Yes / (other)",
        "No / (other)",
    ]
    assert file_ledger.table(1, "2/team=a", by="carer", average=True).rows[-2].among == "(all) and team=a"
    assert [row["group"] for row in file_ledger.compare("1/carer=Yes", 1, by="carer").rows] == [None]


def test_a_third_entry_does_not_hide_that_two_have_unlike_bands(file_ledger):
    for upper, data in ((20, PEOPLE), (5, PEOPLE), (20, PEOPLE | {"team": ["a"] * 400})):
        book = [
            {"column": "mood", "lower": 0, "upper": 30},
            {"column": "mood", "group": "team=b", "lower": 0, "upper": upper},
        ]
        file_ledger.release(data, **MOOD | {"bounds": None}, codebook=book, by_public="team", allow_clamping=True)
    assert {row.differs_in for row in file_ledger.table(1, 2, 3).rows} == {("bounds",)}
    assert {row.differs_in for row in file_ledger.table(1, 3).rows} == {()}


def test_two_rows_of_one_column_name_their_entries(file_ledger):
    for column in ("mood", "pay", "mood"):
        file_ledger.release(PEOPLE | {"pay": [1] * 400}, **MOOD | {"column": column}, by_public="carer")
    assert "Entry 3" in file_ledger.table(1, 2, 3).to_markdown()
    assert "Entry 2" not in file_ledger.table(1, 2).to_markdown()
