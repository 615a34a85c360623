"""Figures that were made on unlike terms are never put side by side in silence."""

import csv
import io
import re
from pathlib import Path

import pytest

from ledger import Conflict
from tests.support import jobs
from tests.support.requests import REQUEST

DATA = {"id": range(400), "site": ["a", "b"] * 200, "salary": [50_000, 150_000] * 200, "mood": ["Low", "High"] * 200}
PAY = REQUEST | {"bounds": (0, 90_000), "epsilon": 5}


@pytest.mark.parametrize(
    ("change", "term", "words"),
    [
        ({"bounds": (0, 250_000)}, "bounds", "their bounds"),
        ({"code": "50000=0"}, "codes", "their codes"),
        ({"code_other": 5}, "codes", "their codes"),
        ({"where_public": "site=a"}, "filters", "their filters"),
        ({"fill_missing": 0}, "blanks", "rule for blanks"),
        ({"ignore_missing": True}, "blanks", "rule for blanks"),
        ({"person_column": "id", "per_person": "sum"}, "person", "a person's rows"),
    ],
)
def test_every_form_says_how_two_figures_differ_and_gives_no_star(file_ledger, cli, change, term, words):
    file_ledger.release(DATA, **PAY)
    file_ledger.release(DATA, **PAY | change)
    for command in (("compare", 2, 1), ("table", 1, 2)):
        rows = cli(*command, "--json").json["rows"]
        assert [row["differs_in"] for row in rows] == [[term]] * len(rows)
        assert next(csv.DictReader(io.StringIO(cli(*command, "--csv").out)))["differs_in"] == term
        cli(*command, "--html", "page.html")
        page = Path("page.html").read_text().replace("&#39;", "'")
        for text in (cli(*command).out, cli(*command, "--markdown").out, page):
            assert words in " ".join(text.split()) and not re.search(r"[0-9] \\?\*|unlikely", text)
    assert not file_ledger.compare(2, 1).excludes_zero


def test_what_changes_no_figure_is_no_difference(file_ledger):
    where = ["site=a", "site=b", "mood=Low"]
    file_ledger.release(DATA, **PAY, where_public=where, code=["Yes=1", "No=0"])
    again = {"where_public": [each.upper() for each in where[::-1]], "code": ["no=0", "yes=1"], "person_column": "id"}
    file_ledger.release(DATA | {"salary": [0] * 400}, **PAY | again | {"epsilon": 2})
    file_ledger.record(roster="staff", epsilon=1, bounds=(0, 90_000), mean=5, group_size=900, column="salary")
    for other in (2, 3):
        found = file_ledger.compare(1, other)
        assert found.differs_in == () and found.excludes_zero and "not alike" not in found.footnote


def test_only_the_unlike_column_loses_its_star(file_ledger):
    for top, salary in ((90_000, 0), (250_000, 80_000)):
        codebook = [{"column": "salary", "lower": 0, "upper": top}, {"column": "id", "lower": 0, "upper": 400}]
        data = {"salary": [salary] * 400, "id": [salary // 200] * 400}
        file_ledger.release(data, **PAY | {"column": None, "codebook": codebook})
    found = file_ledger.compare(2, 1)
    assert [(row["differs_in"], row["excludes_zero"]) for row in found.rows] == [(["bounds"], False), ([], True)]
    assert 'for "salary" are not alike' in found.footnote


def test_bands_are_compared_for_the_labels_that_both_entries_have(file_ledger):
    def release(sites, top):
        bands = [{"column": "salary", "group": f"site={site}", "lower": 0, "upper": top[site]} for site in top]
        return file_ledger.release(DATA | {"site": sites * 200}, **PAY, codebook=bands, by_public="site")

    bands = {"a": 60_000, "b": 200_000}
    both, one, other = release(["a", "b"], bands), release(["a", "a"], bands), release(["a", "a"], {"a": 70_000})
    assert (file_ledger.compare(both, one).differs_in, file_ledger.compare(both, other).differs_in) == ((), ("bounds",))


def test_unlike_codes_have_a_key_each_and_no_shared_axis(file_ledger):
    for codes in (["Low=1", "High=5"], ["Low=5", "High=1"]):
        file_ledger.release(DATA, **PAY | {"column": "mood", "bounds": (1, 5)}, code=codes, by_public="site")
    table = file_ledger.table(1, 2)
    assert '"mood" (entry 1): 1 = Low' in table.to_markdown() and "(entry 2): 1 = High" in table.to_markdown()
    chart = table.dot_chart()
    assert chart.leaves_some_out and all(dot.name.startswith("entry 1") for dot in chart.dots)


def test_a_trend_has_a_series_for_each_set_of_terms_and_a_filter_may_name_its_period(file_ledger):
    text = "id,month,salary\n" + "".join(f"p{n},{month},5\n" for month in jobs.MONTHS for n in range(50))
    for month, top, today in zip(jobs.MONTHS, (10, 10, 20), ("02", "03", "04"), strict=True):
        jobs.configure(pay={"epsilon": 8, "bounds": [0, top], "where_public": "month={period}"})
        jobs.deliver(month, text=text)
        jobs.run(file_ledger, f"2020-{today}-02")
    assert file_ledger.compare("pay@2020-02", "pay@2020-01").differs_in == ()
    assert sorted(re.findall(r"made as in ([^<]+)<", file_ledger.table(job="pay").to_html())) == ["2020-01", "2020-03"]


def test_an_average_with_blanks_ignored_is_the_mean_of_all_answers_and_says_so(file_ledger):
    options = REQUEST | {"bounds": (0, 100), "epsilon": 10, "ignore_missing": True}
    file_ledger.release([10] * 3000, **options)
    file_ledger.release([90] * 1000 + [None] * 2000, **options)
    table = file_ledger.table(1, 2, average=True)
    assert table.to_json()["rows"][-1]["mean"] == pytest.approx(30, abs=0.2) and "all the answers" in table.footnote
    for other in ({"fill_missing": 5}, {}):
        entry = file_ledger.release([90] * 100, **options | {"ignore_missing": False} | other)
        with pytest.raises(Conflict, match="rule for blanks"):
            file_ledger.table(1, entry, average=True)
