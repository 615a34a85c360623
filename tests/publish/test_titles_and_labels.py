"""The titles and labels of a table or a comparison say what each figure is of."""

import pytest

from tests.support.files import ROOT
from tests.support.moods import MOOD, PEOPLE, SURVEY


@pytest.fixture
def survey(file_ledger):
    return lambda *columns: file_ledger.release(ROOT / "config/survey-2026.csv", **SURVEY, column=columns or None)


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


def test_a_margin_s_labels_stand_under_their_columns_and_say_whom_they_are_among(file_ledger):
    for _ in range(2):
        file_ledger.release(PEOPLE, **MOOD, by_public="team", pool_below=20, by_private={"carer": ["Yes", "No"]})
    assert [row.group for row in file_ledger.table(1, by=["carer", "team"]).rows[-3:-1]] == [
        "Yes / (other)",
        "No / (other)",
    ]
    assert file_ledger.table(1, "2/team=a", by="carer", average=True).rows[-2].among == "(all) and team=a"
    assert [row["group"] for row in file_ledger.compare("1/carer=Yes", 1, by="carer").rows] == [None]


def test_two_rows_of_one_column_name_their_entries(file_ledger):
    for column in ("mood", "pay", "mood"):
        file_ledger.release(PEOPLE | {"pay": [1] * 400}, **MOOD | {"column": column}, by_public="carer")
    assert "Entry 3" in file_ledger.table(1, 2, 3).to_markdown()
    assert "Entry 2" not in file_ledger.table(1, 2).to_markdown()
