"""What is said above and below the figures is true of each kind of table, and is in every form."""

import html
import re
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import pytest

from ledger.derived.comparisons import Contrast
from ledger.publish import forms, sheets
from ledger.render.shared.axes import BoundedAxis
from tests.support import jobs, layouts
from tests.support.files import ROOT
from tests.support.moods import MOOD, PEOPLE, SURVEY
from tests.support.requests import flags


def every_form(result):
    """Return the text of each form of a result, with its escapes undone and its lines joined."""
    texts = [
        " ".join(forms.as_text(result)),
        result.to_markdown().replace("\\", ""),
        html.unescape(result.to_html()),
        html.unescape(result._repr_html_()),
        "".join(forms.as_csv(result)).replace('""', '"'),
        result.to_json()["footnote"],
        " ".join(str(cell.value) for row in sheets.of(result)[0].rows for cell in row if cell),
    ]
    return [" ".join(text.split()) for text in texts]


def test_a_comparison_names_what_only_one_side_has_with_its_size(file_ledger):
    for teams, columns in ((["a", "b", "c"], ["mood", "pay"]), (["a", "new", "d"], ["mood", "age"])):
        data = {"team": [teams[0]] * 210 + [teams[1]] * 180 + [teams[2]] * 10} | dict.fromkeys(columns, [5] * 400)
        file_ledger.release(data, **MOOD | {"column": columns}, by_public="team", pool_below=20, purpose=teams[1])
    result = file_ledger.compare(1, 2, by="team")
    assert [tuple(row.values()) for row in result.to_json()["not_compared"]] == [
        *[("a", "b", None, None, 180), ("a", "(other)", None, None, 10), ("a", None, "pay", None, 400)],
        *[("b", "new", None, None, 180), ("b", "(other)", None, None, 10), ("b", None, "age", None, 400)],
    ]
    for text in every_form(result):
        assert 'only "new" has such a group: "new" (180 people) and "(other)" (10 people)' in text
        assert 'only "b" (400 people) has such a figure: "pay"' in text
    assert [(row["a_size"], row["b_size"]) for row in result.rows] == [(210, 210), (400, 400)]
    assert "210 against 210 people" in result.to_markdown() and "groups of fewer than 20 people" in result.footnote
    assert list(result.csv_rows()[0])[-2:] == ["a_size", "b_size"]
    assert file_ledger.compare(1, 2, column="mood").not_compared == []


def test_catch_alls_of_unlike_lists_are_not_compared_and_each_is_explained(file_ledger):
    for label in ("Yes", "No"):
        file_ledger.release(PEOPLE, **MOOD, by_private={"carer": [label, "Maybe", "(other)"]})
    result = file_ledger.compare(1, 2, by="carer")
    assert [(row["group"], row["size"]) for row in result.not_compared] == [
        (group, None) for group in ("Yes", "(other)", "No", "(other)")
    ]
    assert 'In entry 2, "(other)" for carer is everyone who does not have the label "No" or "Maybe"' in result.footnote


def test_a_missing_period_is_a_gap(file_ledger):
    jobs.configure(pay={"epsilon": 8})
    jobs.deliver(*jobs.MONTHS, text=jobs.payroll(50))
    jobs.run(file_ledger, "2020-04-02", backfill=True)
    assert file_ledger.table(job="pay").missing_periods == []
    table = file_ledger.table("pay@2020-01", "pay@2020-03", average=True)
    [block] = table.blocks()
    assert [row[0].text for row in block.body] == ["2020-01", "2020-02", "2020-03", "average"]
    assert block.body[1][-1].text == "no figures" and table.to_json()["missing_periods"] == ["2020-02"]
    assert all("no figures for 2020-02" in text for text in every_form(table))
    assert [len(run) for run in table.trend().series[""]] == [1, 1]


def test_an_average_of_entries_with_no_periods_stands_under_entry(file_ledger):
    for _ in range(2):
        file_ledger.release(PEOPLE, **MOOD, by_public="team")
    for references, entries in ((["1/a", "2/a"], ["1", "2"]), (["1/a", "1/b"], ["1", "1"])):
        [block] = file_ledger.table(*references, average=True).blocks()
        assert [cell.text for cell in block.columns[0]] == ["Entry", *entries, "average"]


def test_each_kind_of_figure_is_described_as_what_it_is(file_ledger):
    record = {"roster": "staff", "mean": 5}
    noisy = file_ledger.release(PEOPLE, **MOOD)
    exact, median = file_ledger.record(**record, exact=True), file_ledger.record(**record, rho=1, statistic="median")
    other_scale = file_ledger.release(PEOPLE, **MOOD | {"bounds": (0, 20)})
    for entries, start, has_range in (
        ([noisy], "The figure is an average on a scale of 0 to 10, with random noise", True),
        ([exact], "The figure is an average, published with no added noise.", False),
        ([median], "The figure is a statistic, with random noise", False),
        ([noisy, exact], "Each figure is an average; some have random noise", True),
        ([noisy, other_scale], "Each figure is an average on the scale that is stated for it", True),
    ):
        table = file_ledger.table(entries)
        assert table.footnote.startswith(start) and ("19 times in 20" in table.footnote) == has_range
        assert not re.search("dash|▲|true mean|at least 95", table.footnote)
    assert "| 0 to 20 |" in table.to_markdown() and table.dot_chart() is None
    assert 'Scale for "mood" (entry 4): 0 to 20.' in table.to_json()["key"]
    assert re.search(r"cost is epsilon 10\. That means [^.]*99\.9%[^.]*\.$", file_ledger.table(noisy).footnote)


def test_a_mark_is_explained_before_the_figures_in_every_form(file_ledger):
    table = file_ledger.table(file_ledger.release(PEOPLE, **MOOD, by_public="carer"))
    assert all("noise does not explain; groups also differ by chance" in text for text in every_form(table))
    assert "noise does not explain" in table.to_json()["key"]
    for text in every_form(table)[:4]:
        assert text.index("19 times in 20") < text.index("(all)") < text.index("epsilon")


@pytest.mark.parametrize(
    ("means", "cells"), [((45, 50), ["-5", "-10%"]), ((50, 40), ["+10", "+25%"]), ((-45, -50), ["+5", "–"])]
)
def test_a_gap_has_a_sign_a_unit_and_a_percentage_unless_a_mean_is_negative(file_ledger, means, cells):
    for mean in means:
        file_ledger.record(roster="staff", exact=True, mean=mean, unit="USD")
    [block] = file_ledger.compare(1, 2).blocks()
    [[title, difference, percentage, *_]] = block.body
    assert [re.sub(r"\.0+\b", "", cell.text) for cell in (difference, percentage)] == cells
    assert (title.note, difference.note) == ("USD", "")


def test_long_names_are_given_once_and_a_survey_starts_with_its_themes(file_ledger):
    old, new = (layouts.release(file_ledger, layouts.TEAMS[:3], year) for year in (2025, 2026))
    result = file_ledger.compare(new, old, by="team")
    assert all(text.count(f"{layouts.PURPOSE}2026") == 1 for text in every_form(result))
    [themes], [whole] = (section.blocks for section in result.sections())
    assert [row[0].text for row in themes.body] == ["Leadership and communication", "Workload"]
    assert len(whole.body) == 9 and whole.head[1].text == "(all)" and "0" in [t.label for t in result.dot_chart().ticks]


@pytest.mark.parametrize(
    ("values", "bounds", "ends"),
    [
        (("4.7", "5"), ("1", "5"), ("4.6", "5")),
        (("0", "0"), ("0", "1"), ("0", "0.5")),
        (("3", "9"), ("2.5", "9"), None),
    ],
)
def test_an_axis_stays_within_the_bounds(values, bounds, ends):
    axis = BoundedAxis.over(list(map(Decimal, values)), *map(Decimal, bounds))
    assert (axis.low, axis.high) == tuple(map(Decimal, ends or bounds)) and len(axis.ticks) > 1


def test_a_release_of_a_survey_fits_the_terminal_and_says_where_the_rest_is(file_ledger, cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    text = cli("release", ROOT / "config/survey-2026.csv", *flags(**SURVEY, column=None, by_public="department")).out
    *lines, _location, _receipt = text.splitlines()
    assert len(lines) < 100 and max(map(len, lines)) <= 80 and "Engineering" not in text
    assert "dp-ledger table 1\n" in text and "Engagement index" in text and "For 20 questions: bounded" in text


def test_themes_with_no_questions_beneath_them_are_shown_once_with_their_key(file_ledger):
    table = file_ledger.table(file_ledger.release(ROOT / "config/survey-2026.csv", **SURVEY, themes_only=True))
    assert [section.heading for section in table.sections()] == [""]
    assert "Key for the rest: 1 = Never; 2 = Rarely; 3 = Sometimes; 4 = Often; 5 = Always." in table.notes


def test_periods_missing_at_either_end_of_the_dates_asked_for_are_named(file_ledger):
    jobs.configure(pay={"epsilon": 8})
    jobs.deliver(*jobs.MONTHS, text=jobs.payroll(50))
    jobs.run(file_ledger, "2020-04-02", backfill=True)
    assert file_ledger.table(job="pay", since="2019-12-15", until="2020-04-29").missing_periods == []
    table = file_ledger.table(job="pay", since="2019-12", until="2020-Q2")
    assert table.missing_periods == ["2019-12", "2020-04 to 2020-06"]
    assert all("no figures for 2019-12 and 2020-04 to 2020-06" in text for text in every_form(table))
    Path("half.html").write_text(table.to_html())
    assert file_ledger.verify_files("half.html").ok


def test_an_average_names_what_it_leaves_out_and_says_what_each_entry_is(file_ledger):
    for purpose, teams in (("Before", ["kept", "old"]), ("After", ["kept", "new"])):
        people = {"team": teams * 200, "mood": [3] * 400}
        file_ledger.release(people, **MOOD, by_public="team", purpose=purpose)
    for text in every_form(file_ledger.table(1, 2, average=True)):
        assert 'Not averaged, since not every entry has the same: "old" and "new".' in text
        assert 'Entry 2, "After", was released on 20' in text


def test_a_question_that_moved_is_said_to_count_elsewhere_only_where_it_did(file_ledger):
    answers = dict.fromkeys(("one", "two", "three"), [3] * 400)
    for themes in ("AAB", "ABB"):
        codebook = [{"column": name, "theme": theme} for name, theme in zip(answers, themes, strict=True)]
        file_ledger.release(answers, **MOOD | {"column": None}, codebook=codebook)
    assert 'In entry 1, "A" also counts "two".' in file_ledger.compare(2, 1).footnote


def test_a_gap_between_shares_or_unknown_amounts_is_not_in_points(file_ledger):
    people = {"team": ["a", "b"] * 200, "mood": ["Yes", "No"] * 200, "children": [1, 2] * 200}
    file_ledger.release(people, **MOOD | {"bounds": (0, 1)}, code={"Yes": 1, "No": 0}, by_public="team")
    file_ledger.release(people, **MOOD | {"bounds": (0, 9), "column": "children"}, by_public="team")
    file_ledger.release(people, **MOOD | {"bounds": (1, 2)}, code={"Yes": 2, "No": 1}, by_public="team")
    assert ["points" in file_ledger.compare(entry).to_markdown() for entry in (1, 2, 3)] == [False, False, True]


def test_a_mean_beyond_a_bound_leaves_no_sliver_in_a_difference_or_a_ratio(file_ledger):
    people = {"team": ["small"] * 50 + ["large"] * 2000, "mood": [0] * 50 + [20] * 2000}
    file_ledger.release(people, **MOOD | {"bounds": (0, 100), "epsilon": 1, "group_size": 2050}, by_public="team")
    [line] = file_ledger.compare("1/small", "1/large").contrast_lines
    small, large = line.contrasts[0].a, line.contrasts[0].b
    at_the_bound, far_below = (
        Contrast(replace(small, estimate=replace(small.estimate, total=total, recorded=None)), large)
        for total in (0.0, -500.0)
    )
    assert abs(far_below.ratio.high - at_the_bound.ratio.high) <= 0.05 and far_below.ratio.high > 0.25
    assert far_below.difference.high == at_the_bound.difference.high


def test_a_release_says_why_a_mean_that_nobody_answered_is_a_dash(cli):
    Path("blank.csv").write_text("id,mood\n" + "".join(f"{row},{'' if row else 3}\n" for row in range(4000)))
    options = flags(column="mood", bounds=(0, 10), epsilon=0.1, group_size=4000, ignore_missing=True)
    out = cli("release", "blank.csv", *options).out
    assert "blanks: –" in out and "Too noisy to publish" in out
