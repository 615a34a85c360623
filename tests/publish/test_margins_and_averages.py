"""Margins, changes and averages, and the tables that show them. tests/derived/ checks their coverage."""

import csv
import io
import shutil

import pytest

from ledger import Conflict, InvalidOption, Ledger, NotFound
from ledger.derived.selections import Selection
from ledger.derived.tables import tabulate
from tests.support import jobs
from tests.support.files import ROOT
from tests.support.requests import REQUEST
from tests.support.several_columns import DATA, TABLE

YEARS = REQUEST | {"column": "years", "bounds": (0, 40)}


def by_group(table, column):
    return {row["group"]: row for row in table.to_json()["rows"] if row["column"] == column}


def test_margins_agree_with_each_other_and_with_the_overall_mean(file_ledger):
    entry = file_ledger.release(DATA, **TABLE)
    for at, column in enumerate(entry.columns):
        for by in (["grade"], ["sex"], ["sex", "grade"]):
            *margins, everyone = (mean.estimate for mean in tabulate([Selection(entry.entry)], by)[0][at].means)
            total = sum(each.mean * each.count for each in margins)
            assert total / everyone.count == pytest.approx(column.mean) == everyone.mean
    rows = by_group(file_ledger.table(entry, by="sex"), "pay")
    assert {name: row["group_size"] for name, row in rows.items()} == {"F": 400, "M": 200, "(all)": 600}
    assert by_group(file_ledger.table("1/sex=f", by="grade"), "pay")["sex=F"]["mean"] == rows["F"]["mean"]
    assert file_ledger.receipt == entry.receipt


def test_a_comparison_has_a_row_for_each_column_and_label_that_both_have(file_ledger, cli):
    first = file_ledger.release(DATA, **TABLE)
    second = file_ledger.release(
        DATA, **TABLE | {"column": ["years", "mood"], "by_public": "sex"}, where_public="sex=F"
    )
    found = file_ledger.compare(first, second, by="sex")
    assert [(row["column"], row["group"]) for row in found.rows] == [
        (column, group) for column in ("mood", "years") for group in ("F", "(all)")
    ]
    assert [row["is_exact"] for row in found.rows] == [False, False, True, True] and len(found.to_frame()) == 4
    one = cli("compare", 1, 2, "--column", "years", "--json").json
    assert one["difference"] == pytest.approx(one["a_mean"] - one["b_mean"]) == one["rows"][0]["difference"]
    assert one["a_mean"] == pytest.approx(first.columns[2].mean, abs=0.01) and one["differs_in"] == ["filters"]
    gap = list(csv.DictReader(io.StringIO(cli("compare", "1/grade=B", "1/grade=A", "--by", "sex", "--csv").out)))
    assert [row["excludes_zero"] for row in gap[:3]] == ["true"] * 3 and "the noise does not explain" in gap[0]["note"]
    with pytest.raises(AttributeError, match="4 rows"):
        _ = found.difference


def test_the_change_in_an_overall_mean_is_not_two_intervals_added(file_ledger):
    data = {"team": list("abcdefg") * 10, "salary": [0] * 70}
    a, b = (file_ledger.release(data, **REQUEST | {"bounds": (-35, 35)}, by_public="team") for _ in range(2))
    found = file_ledger.compare(a, b)
    assert found.interval_95[1] - found.difference == pytest.approx(10.4518, abs=0.2) and found.is_exact


def test_what_cannot_be_derived_is_refused_with_the_reason(file_ledger):
    file_ledger.release(DATA, **TABLE)
    file_ledger.release(DATA, **YEARS, by_public=["grade", "sex"], pool_below=150)
    file_ledger.release(DATA, **YEARS | {"column": "pay"}, unit="USD")
    file_ledger.release({"a": [1], "b": [2]}, **REQUEST | {"column": ["a", "b"]})
    with Ledger.create("other.db") as other:
        foreign = other.release([1], **REQUEST)
    table, compare = file_ledger.table, file_ledger.compare
    for ask, kind, reason in (
        (lambda: table(1, by="site"), NotFound, "only by grade and sex"),
        (lambda: table(3, by="sex"), NotFound, "by no label"),
        (lambda: table(2, by="sex"), Conflict, "pool"),
        (lambda: table("2/sex=F"), Conflict, "pool"),
        (lambda: table("1/sex=X"), NotFound, "no group"),
        (lambda: table("1-4"), NotFound, "give each id"),
        (lambda: table(foreign), NotFound, "another ledger"),
        (lambda: table(1, average=True), Conflict, "at least two"),
        (lambda: table(1, "1/sex=F", average=True), Conflict, "overlap"),
        (lambda: table(1, since="2026"), InvalidOption, "needs job"),
        (lambda: compare(1, 3), Conflict, 'units of "pay" differ'),
        (lambda: compare(1, 4), Conflict, "no column in common"),
        (lambda: compare(1, 2, column="mood"), NotFound, 'Entry 2 has no column "mood"'),
        (lambda: compare("1/sex=F", "1/sex=M", by="sex"), Conflict, "no label of sex in common"),
    ):
        with pytest.raises(kind, match=reason):
            ask()
    assert list(by_group(table(2, by=["sex", "grade"]), "years")) == ["F / A", "F / B", "(other)", "(all)"]


def test_a_job_s_periods_are_named_compared_and_averaged(file_ledger):
    jobs.configure(pay={"epsilon": 8, "bounds": [0, 100]})
    for month, salary in zip(jobs.MONTHS, (10, 20, 60), strict=True):
        jobs.deliver(month, text=jobs.payroll(500, salary))
    assert jobs.states(jobs.run(file_ledger, "2020-04-02", backfill=True)) == ["released"] * 3
    assert file_ledger.compare("pay@2020-03", "pay@2020-01").difference == pytest.approx(50, abs=1)
    *_, last = file_ledger.table(job="pay", average=True).to_json()["rows"]
    assert (last["period"], last["mean"]) == ("average", pytest.approx(30, abs=0.5))
    assert last["interval_95_high"] - last["mean"] == pytest.approx(4.9686 * 0.025 / 3, abs=0.002)
    assert file_ledger.table(job="pay", since="2020-02", average=True).rows[-1].mean[:2] in ("39", "40")
    file_ledger.withdraw(3, "wrong")
    table = file_ledger.table(job="pay", until="2020-Q1", average=True)
    assert table.to_json()["rows"][-1]["mean"] == pytest.approx(15, abs=0.5) and "epsilon 24, over 3" in table.footnote
    with pytest.raises(NotFound, match="latest is for 2020-03"):
        file_ledger.table("pay@2021-01")


def test_a_table_stays_within_the_bounds_and_the_entry_does_not(file_ledger):
    data = {"team": list(range(60)) * 20, "salary": [0.25] * 1200}
    entry = file_ledger.release(data, **REQUEST | {"bounds": (0.25, 1000)}, by_public="team")
    shown = [row[name] for row in file_ledger.table([entry]).to_json()["rows"] for name in ("mean", "interval_95_low")]
    assert min(shown) == 0.25 > min(group.mean for group in entry.groups)


@pytest.mark.parametrize("format", [1, 2])
def test_entries_of_earlier_formats_give_margins_and_comparisons(format):
    Ledger.upgrade(shutil.copy(ROOT / f"tests/frozen/format-{format}.db", "old.db"))
    with Ledger("old.db") as ledger:
        entry = next(e for e in ledger.entries() if e.groups and e.stands and not e.pool_below)
        label, value = next(iter(entry.columns[0].groups[0].labels.items()))
        assert ledger.table(entry, by=label).rows[-1].group_size == entry.group_size
        found = ledger.compare(f"{entry.id}/{label}={value}", entry)
        assert found.b_mean == ledger.table(entry).to_json()["rows"][-1]["mean"] and found.differs_in == ()
        assert entry.to_json()["columns"][0]["mean"] == entry.mean and entry.to_json()["noise_dimensions"] in (1, 2)


def test_several_columns_by_several_groups_are_a_grid_and_users_text_stays_text(file_ledger, cli):
    hostile = "<b>|=[x](y)\x1b"
    file_ledger.release(DATA, **TABLE | {"codebook": [line | {"title": hostile} for line in TABLE["codebook"]]})
    for result in (
        file_ledger.table(1, by="sex", title=hostile),
        file_ledger.compare("1/sex=F", "1/sex=M", by="grade"),
    ):
        markdown, page = result.to_markdown(), result.to_html()
        assert markdown.count("\n|") == 2 + 3 and ": 0 = Low; 1 = High." in markdown
        assert "epsilon 1." in markdown and "<circle" in page
        assert not any(text in form for text in ("<b>", "\x1b", "<script") for form in (markdown, page))
    text = cli("table", 1, "--by", "sex").out
    assert "400 people" in text and "numbers of people are exact" in " ".join(text.split()) and "\x1b" not in text


@pytest.mark.parametrize(("bounds", "truth"), [((15_080, 250_000), 15_080), ((0, 37.25), 37.25), ((0.1, 0.7), 0.7)])
@pytest.mark.parametrize("blanks", [{}, {"ignore_missing": True}])
def test_an_interval_that_reaches_a_bound_is_not_rounded_away_from_it(file_ledger, bounds, truth, blanks):
    data = {"team": list(range(40)) * 200, "salary": [truth] * 8_000}
    entry = file_ledger.release(data, **REQUEST | {"bounds": bounds} | blanks, by_public="team")
    rows = file_ledger.table(entry).to_json()["rows"]
    for group, row in zip(entry.groups, rows, strict=False):
        if group.interval_95[0] <= truth <= group.interval_95[1]:
            assert row["interval_95_low"] <= truth <= row["interval_95_high"]


def test_an_average_of_some_groups_is_not_called_everyone(file_ledger):
    file_ledger.release({"site": list("ABC") * 100, "salary": [5] * 300}, **REQUEST, by_public="site")
    assert file_ledger.table("1/A", "1/B", average=True).rows[-1].group == "A and B"
