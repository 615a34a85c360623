"""The table and the chart of a job whose options change between its periods."""

import html
import re
from pathlib import Path

import pytest

from ledger.publish import trends
from tests.support import jobs
from tests.support.files import write_rows
from tests.support.moods import PEOPLE


def two_years(ledger, first, second):
    """A yearly job whose keys may change between its periods."""
    job = {"column": "mood", "bounds": [0, 10], "epsilon": 10, "every": "year", "start": "2020", "output": None}
    for year, keys in ((2020, first), (2021, second)):
        rows = zip(*PEOPLE.values(), [2020] * 400, [year] * 400, [n % 10 for n in range(400)], strict=True)
        jobs.deliver(str(year))
        write_rows(Path(f"pay/{year}.csv"), [[*PEOPLE, "joined", "year", "desk"], *rows])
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


@pytest.mark.parametrize(
    ("options", "left_out"),
    [
        ({"by_public": "carer"}, []),
        (
            {"by_public": "team", "pool_below": 20},
            ['"(other)", since the people need not be the same in each period'],
        ),
        ({"by_public": "desk"}, ["the separate groups, since there are too many to draw"]),
        (
            {"by_public": "desk", "epsilon": 0.2},
            ['"0", "1", "2", "3", "4", "5", "6", "7" and 2 more, for which no period has a figure'],
        ),
    ],
)
def test_a_page_names_what_its_chart_leaves_out(file_ledger, options, left_out):
    page = html.unescape(two_years(file_ledger, options, options).to_html())
    assert re.findall(r"The chart leaves out ([^.]*)", page) == left_out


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
    assert list(series) == ["No", "(all)", "Yes"] and len(series["(all)"][0]) == 2
    assert re.findall(r'class="name">([^<]*)', table.to_html()) == list(series)
