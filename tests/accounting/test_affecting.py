"""Which releases may cover a roster's people, where its totals come from, and how much of its budget is left."""

import csv
from decimal import Decimal
from pathlib import Path

import pytest

from ledger import Ledger, NotFound, Record
from ledger.errors import Damaged
from ledger.model.outcome import BudgetUse
from ledger.render.shared import words
from tests.support import oracle
from tests.support.databases import drop_trigger, sql
from tests.support.ledgers import Clock, store_of


def flat(text):
    return " ".join(text.split())


def check_organisation(ledger, seed):
    truth = oracle.made_up_organisation(seed, ledger)
    totals = {total.key: total for total in ledger.report().rosters}
    for roster in truth.rosters:
        worst_off = truth.worst_off(roster)
        relations = {other: truth.relation(roster, other) for other in truth.rosters}
        expected = [
            (spend.id, relations[spend.roster], spend.roster in worst_off)
            for spend in truth.spends
            if relations[spend.roster]
        ]
        entries = ledger.entries(affecting=roster)
        assert [(entry.id, entry.relation, entry.in_worst_case) for entry in entries] == expected
        in_worst_case = sum(entry.epsilon or 0 for entry in entries if entry.in_worst_case)
        assert in_worst_case == totals[roster].worst_case_epsilon == truth.total(worst_off)
        assert list(totals[roster].worst_case_parts) == [
            truth.total({other for other in worst_off if relations[other] == relation})
            for relation in ("own", "parent", "child", "overlapping")
        ]
        filtered = ledger.entries(affecting=roster, kind="record", limit=3)
        records = [row for row, entry in zip(expected, entries, strict=True) if isinstance(entry, Record)]
        assert [(entry.id, entry.relation, entry.in_worst_case) for entry in filtered] == records[-3:]
    assert ledger.entries(affecting="older") == ledger.entries(affecting="old")


@pytest.mark.parametrize("seed", [0, 1])
def test_the_entries_affecting_a_roster_are_those_of_the_oracle(ledger, seed):
    check_organisation(ledger, seed)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2, 62))
def test_they_are_those_of_the_oracle_in_many_more_organisations(tmp_path, seed):
    with Ledger.create(tmp_path / "ledger.db") as ledger:
        check_organisation(ledger, seed)


@pytest.fixture
def company(file_ledger):
    """Lyon has spent 0.9 itself, and 4.3 with the staff around it, of a budget of 4."""
    data, options = {"pay": [1, 2], "site": ["Lyon", "Porto"]}, {"column": "pay", "bounds": (0, 9), "roster": "staff"}
    file_ledger.release(data, **options, epsilon=2, by_public="site", group_size=2)
    file_ledger.release(data, **options, epsilon=1.4, where_public={"site": "Porto"}, group_size=1)
    for roster, epsilon in (("lyon", 0.5), ("lyon", 0.4), ("porto", 3), ("shop b", 1), ("shop a", 1)):
        file_ledger.record(roster=roster, epsilon=epsilon)
    for child in ("lyon", "porto"):
        file_ledger.nest(child, within="staff")
    file_ledger.disjoint("lyon", "porto")
    file_ledger.disjoint("shop b", "shop a")
    file_ledger.budget("lyon", 4)
    return file_ledger


def test_the_text_groups_entries_by_roster_says_why_and_ends_with_the_sum(company, cli):
    _, own, parent, shop_a, shop_b, total = map(flat, cli("audit", "list", "--affecting", "LYON").out.split("\n\n"))
    assert own.startswith('"lyon" is the roster that you asked about') and own.endswith("epsilon 0.9")
    assert parent.startswith('"staff" counts because everyone on "lyon" is on it') and "where site=Porto" in parent
    assert "not in the worst case" in shop_b and "not in the worst case" not in shop_a
    assert "6 entries, with 5 in the worst case" in total and "0.9 + 3.4 + 1 = 5.3. The most that one" in total
    latest = flat(cli("audit", "list", "--affecting", "lyon", "--limit", 2).out)
    assert "is epsilon 1. Your options leave out some" in latest and latest.endswith("is epsilon 5.3.")
    nothing = flat(cli("audit", "list", "--affecting", "lyon", "--figure", 9999).out)
    assert "No entries match." in nothing and "is epsilon 5.3." in nothing and "does not cover margins" in nothing


def test_csv_and_json_gain_two_fields_and_an_unknown_roster_is_refused(company, cli):
    options = ("audit", "list", "--affecting", "lyon", "--roster", "shop b")
    [row] = csv.DictReader(cli(*options, "--csv").out.splitlines())
    assert (row["relation"], row["in_worst_case"]) == ("overlapping", "false")
    assert cli(*options, "--json").json == [
        company.entry(6).to_json() | {"relation": "overlapping", "in_worst_case": False}
    ]
    with pytest.raises(NotFound, match='Did you mean "lyon"'):
        company.entries(affecting="lyn")


def test_a_report_says_where_a_larger_total_comes_from(company, cli):
    text = cli("report").out
    assert "0.9 on this roster, 3.4 on the rosters that it is within and 1 on other rosters" in flat(text)
    assert "audit list --affecting lyon\n" in text and "audit list --affecting 'shop a'\n" in text
    assert "audit list --affecting ROSTER" in cli("roster", "list").out


def test_with_a_page_the_report_prints_only_what_was_written_and_what_needs_attention(company, cli):
    printed = flat(cli("report", "--html", "report.html").out)
    assert printed.startswith(
        "Wrote report.html lyon: Over budget: 4.3 of a budget of 4 for life (107.5% used, 0.3 over)"
    )
    assert "porto" not in printed
    findings = Path("report.html").read_text().partition("<h2>Findings</h2>")[2].partition("<h2>")[0]
    assert findings.count("4.3 of a budget of 4") == 1
    assert cli("report", "--roster", "porto", "--statement", "porto.md").out == "Wrote   porto.md\n"


def test_a_lowered_budget_is_explained_once_on_its_own_line(file_ledger, cli):
    file_ledger.budget("staff", 3)
    file_ledger.record(roster="staff", epsilon=2)
    file_ledger.budget("staff", 1)
    text = flat(cli("report").out)
    assert text.count("2 of a budget of 1") == 1 and "1 over), because of releases made before that budget" in text


def test_a_finding_is_one_sentence_that_names_the_worst_earlier_breach(file_ledger, cli):
    clock = store_of(file_ledger).clock = Clock("2020-01-01")
    file_ledger.budget("staff", 1, per="year")
    for day, epsilon in (("2020-06-01", 3), ("2021-06-01", 2)):
        clock.set(day)
        file_ledger.record(roster="staff", epsilon=epsilon)
    cli("report", "--html", "report.html")
    worst = "3 of a budget of 1 per year, in 2020 (300% used, 2 over)"
    assert f"(0% used, 1 left); it was over budget 2 times, at worst with {worst}." in Path("report.html").read_text()


def test_a_statement_counts_the_releases_around_a_roster_but_keeps_its_worst_case(company):
    text = company.statement("lyon").to_markdown()
    assert (
        "covers 4 releases" in text and "That includes 2 releases about larger groups that these people belong" in text
    )
    assert "epsilon is at most 5.3" in text and "Others in the larger groups may have a higher one" in text
    assert 'by each of these: "site"' in text and "whether they took part; their public labels" in text
    assert "smaller groups" in company.statement("staff").scope and "smaller groups" not in text


def test_a_new_roster_that_contains_an_existing_name_gets_the_hint(file_ledger):
    for roster in ("lyon", "hr", "customers"):
        file_ledger.record(roster=roster, epsilon=1)
    for name, similar in {"Lyon staff": ("lyon",), "HR-team": ("hr",), "three": ()}.items():
        assert file_ledger.record(roster=name, epsilon=1).standing.similar_rosters == similar


@pytest.mark.parametrize(
    ("spent", "expected"),
    [
        ("0", "0% used, 4 left"),
        ("0.001", "under 0.1% used, 3.999 left"),
        ("3.9", "97.5% used, 0.1 left"),
        ("3.9999", "99.9% used, 0.0001 left"),
        ("4", "100% used, 0 left"),
        ("4.3", "107.5% used, 0.3 over"),
    ],
)
def test_the_share_used_is_never_rounded_up(spent, expected):
    assert words.share_and_rest(BudgetUse(Decimal(4), None, None, Decimal(spent))) == expected


def test_warn_at_exits_3_from_exactly_that_share_and_stops_no_release(file_ledger, cli):
    file_ledger.budget("staff", 3)
    assert "(70% used, 0.9 left)" in flat(cli("record", "--roster", "staff", "--epsilon", 2.1).out)
    warned = cli("report", "--check", "--warn-at", "70%", "--json")
    assert warned.code == 3 and '"staff" has used at least 70% of its budget' in warned.err
    assert [warned.json["rosters"][0][name] for name in ("budget_share_used", "budget_left")] == [0.7, "0.9"]
    assert cli("report", "--csv").out.splitlines()[1].endswith(",0.7,0.9")
    assert cli("report", "--check", "--warn-at", "70.0001").code == cli("report", "--check").code == 0
    assert "goes with --check" in cli("report", "--warn-at", 70).err
    for percent in ("0", "0.8", "101"):
        assert "from 1 to 100" in cli("report", "--check", "--warn-at", percent).err


@pytest.mark.parametrize("output", [[], ["--json"], ["--statement", "statement.md"]])
def test_a_failed_check_ends_with_every_cause(file_ledger, cli, output):
    for roster, epsilon in (("fine", 0.1), ("near", 0.9), ("over", 2)):
        file_ledger.budget(roster, 1)
        file_ledger.record(roster=roster, epsilon=epsilon)
    file_ledger.budget("late", 1, per="quarter")
    file_ledger.record(roster="late", epsilon=2, released_at="2020-02-01")
    file_ledger.budget("exact", 1)
    file_ledger.record(roster="exact", exact=True, statistic="count")
    causes = [
        '"exact" has a new figure with no noise. Set its budget again to say that you have seen it.',
        '"late" went over its budget in 2020-Q1, and a recent entry added to that.',
        '"over" is over its budget of 1 for life (200% used, 1 over).',
    ]
    near = '"near" has used at least 80% of its budget: 0.9 of a budget of 1 for life (90% used, 0.1 left).'
    for options, expected in (([], causes), (["--warn-at", 80], [*causes, near])):
        result = cli("report", "--check", *options, *output)
        assert result.code == 3 and sorted(result.err.splitlines()) == sorted(expected)
    assert not cli("report", *output).err


@pytest.fixture
def sites(file_ledger):
    """Lyon and Porto are within staff, and share nobody."""
    for child in ("lyon", "porto"):
        file_ledger.nest(child, within="staff")
    file_ledger.disjoint("lyon", "porto")
    return file_ledger


def test_the_worst_case_keeps_its_delta_and_exact_figures_whatever_the_filters(sites, cli):
    sites.record(roster="staff", exact=True, statistic="count")
    sites.record(roster="staff", epsilon=1, delta=0.001)
    sites.record(roster="porto", epsilon=1, delta=0.002)
    sites.record(roster="lyon", epsilon=0.5)
    for filters in ([], ["--kind", "release"], ["--limit", 1], ["--roster", "lyon"], ["--until", 2020]):
        total = flat(cli("audit", "list", "--affecting", "lyon", *filters).out.split("\n\n")[-1])
        assert "1.5, plus delta 0.001 and 1 figure with no noise" in total


def test_a_yearly_total_is_explained_by_that_year_s_rosters(sites, cli):
    sites.budget("staff", 2, per="year")
    for roster, epsilon, year in (("lyon", 2, 2020), ("lyon", 2, 2021), ("porto", 3, 2022), ("staff", 0.5, 2022)):
        sites.record(roster=roster, epsilon=epsilon, released_at=f"{year}-03-01")
    for until in ("2022", "2022-06-15"):
        text = flat(cli("report", "--roster", "staff", "--since", 2022, "--until", until).out)
        assert 'Epsilon 3.5 counts against its budget in 2022: 3 on "porto" and 0.5 on "staff".' in text
    assert "chosen over all time" in flat(cli("audit", "list", "--affecting", "staff", "--since", 2022).out)


def test_the_delta_of_one_roster_is_not_given_to_a_person_on_another(sites, cli):
    sites.record(roster="lyon", epsilon=2)
    sites.record(roster="porto", epsilon=1, delta=1e-5)
    text = flat(cli("report").out)
    assert 'who is on "lyon"' not in text and "need not be the same person's" in text


def test_a_statement_gives_only_the_budgets_of_the_chosen_rosters(sites):
    sites.budget("staff", 4)
    sites.record(roster="staff", epsilon=3)
    sites.record(roster="porto", epsilon=2.8)
    sites.record(roster="porto", exact=True, statistic="count")
    assert 'No budget is set for "lyon".' in sites.statement("lyon").to_markdown()
    sites.budget("lyon", 10)
    text = sites.statement("lyon").to_markdown()
    assert "3 of a budget of 10" in text and 'No release went over the budget of "lyon".' in text
    assert "budget of 4" not in text and "1 figure" not in text and "leaves out the budgets of the larger" in text
    sites.nest("lab", within="lyon")
    assert 'smaller groups within "lyon" count' in sites.statement("lyon").scope


def test_a_nested_roster_names_the_tightest_budget_around_it(sites, cli):
    sites.nest("lab", within="lyon")
    sites.budget("staff", 4)
    sites.budget("lyon", 10)
    sites.record(roster="staff", epsilon=3)
    tighter = 'within "staff", whose budget is tighter: 3.9 of a budget of 4 for life (97.5% used, 0.1 left)'
    assert tighter in flat(cli("record", "--roster", "lyon", "--epsilon", 0.9).out)
    for roster in ("lyon", "lab"):
        assert tighter in flat(cli("report", "--roster", roster).out)
    sites.budget("staff", 40)
    assert "tighter" not in cli("report", "--roster", "lyon").out
    assert sites.record(roster="lyon", epsilon=1).standing.tighter_budget is None


def test_the_list_of_rosters_says_which_period_a_share_is_of(sites, cli):
    sites.budget("lyon", 4)
    sites.budget("staff", 2, per="year")
    year = sites.record(roster="lyon", epsilon=3).released_at.year
    text = flat(cli("roster", "list").out)
    assert f"budget of 2 per year, in {year} (150% used, 1 over)" in text and "budget of 4 for life (75% used" in text


def test_the_full_finding_on_a_budget_is_printed_once_beside_a_page(company, cli):
    result = cli("report", "--html", "report.html", "--check", "--warn-at", 80)
    assert result.code == 3 and flat(result.out + result.err).count("4.3 of a budget of 4") == 1


def test_lists_and_reports_name_the_writer_if_it_is_not_the_analyst(file_ledger, cli):
    for login, analyst in (("ana", "bob"), ("ana", "cy"), ("cy", "cy"), ("dee", "dee")):
        store_of(file_ledger).login = login
        file_ledger.record(roster="staff", epsilon=1, analyst=analyst)
    store_of(file_ledger).login = "eve"
    file_ledger.void(file_ledger.record(roster="staff", epsilon=1, analyst="bob").id, "a slip")
    listed, text = cli("audit", "list").out, cli("report").out
    assert "bob (recorded by ana)" in listed and "dee (" not in listed + text
    assert "by bob (recorded by ana) " in text and "by cy (recorded by ana, cy) " in text
    report = cli("report", "--html", "report.html", "--json").json
    assert Path("report.html").read_text().count("bob (recorded by ana)") == 2
    assert list(report["rosters"][0]["analysts"][0]) == ["analyst", "releases", "epsilon"]


@pytest.mark.parametrize(
    "damage",
    ["epsilon = '-3'", "delta = '-0.001'"],
)
def test_a_negative_cost_is_damage_and_lowers_no_total(ledger, location, damage):
    ledger.record(roster="staff", epsilon=1, delta=0.001)
    drop_trigger(location, "entries_no_update")
    sql(location, f"UPDATE entries SET {damage}")
    with pytest.raises(Damaged, match="audit verify"):
        ledger.report()
    assert ledger.verify().first_bad_entry == 1
