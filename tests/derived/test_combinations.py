"""Features that are each right alone must also be right together."""

from pathlib import Path

import pytest

from ledger import Conflict
from ledger.derived import tables
from ledger.derived.selections import Selection
from ledger.render import trends
from tests.batch import jobs
from tests.support import ROOT, write_rows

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
SURVEY = {"codebook": ROOT / "config/survey-codebook.csv", "epsilon": 5, "group_size": 1200, "roster": "staff"}
PEOPLE = {
    "team": ["a"] * 200 + ["b"] * 180 + ["c", "d"] * 10,
    "carer": ["Yes", "No"] * 200,
    "mood": [2, 8] * 200,
}
MOOD = {"column": "mood", "bounds": (0, 10), "epsilon": 10, "group_size": 400, "roster": "staff"}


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
    assert average.column == "q01 and q14"
    assert all(each.figure.split(",")[0].removeprefix("Mean of ") in average.figure for each in (first, second))


def test_an_average_has_only_the_filter_that_all_its_figures_have(file_ledger):
    sizes = {"team=a": 200, "team=b": 180}
    teams = [file_ledger.release(PEOPLE, **MOOD | {"group_size": sizes[each]}, where_public=each) for each in sizes]
    assert [row.figure for row in file_ledger.table(teams, average=True).rows] == [
        "Mean of mood, where team=a",
        "Mean of mood, where team=b",
        "Mean of mood",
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
        rows = zip(*PEOPLE.values(), [2020] * 400, strict=True)
        jobs.deliver(str(year))
        write_rows(Path(f"pay/{year}.csv"), [[*PEOPLE, "joined"], *rows])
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
