"""Totals are true of a real person, who may be on several rosters."""

import itertools
import random
from decimal import Decimal
from pathlib import Path

import pytest

from ledger import Conflict, Ledger
from tests.support.databases import sql
from tests.support.ledgers import Clock, store_of


def figures(ledger, field, **options):
    return {each["roster"]: each[field] for each in ledger.report(**options).to_json()["rosters"]}


@pytest.fixture
def company(ledger):
    for roster, epsilon in {"staff": 1, "engineering": 2, "sales": 3, "platform": 1.5, "customers": 10}.items():
        ledger.record(roster=roster, epsilon=epsilon)
    for child, parent in (("engineering", "staff"), ("sales", "staff"), ("platform", "engineering")):
        ledger.nest(child, within=parent, reason="the org chart")
    ledger.disjoint("engineering", "sales", reason="nobody moves")
    return ledger


def test_the_designed_figures(company, cli):
    for field, expected in (("lifetime_epsilon", "1 3"), ("budget_spent", "4.5 4"), ("worst_case_epsilon", "14.5 14")):
        assert [figures(company, field)[name] for name in ("staff", "sales")] == expected.split()
    assert (company.report().worst_case_epsilon, company.report().total_epsilon) == (14.5, 17.5)
    assert cli("roster", "disjoint", "staff", "customers", "--reason", "by contract").code == 0
    assert [figures(company, "worst_case_epsilon")[name] for name in ("sales", "staff")] == ["4", "4.5"]
    assert (company.report().worst_case_epsilon, company.report("sales").worst_case_epsilon) == (10, 4)
    assert (
        all("by contract" in cli(*command).out for command in (["report"], ["roster", "list"])) and company.verify().ok
    )


def test_undeclared_rosters_add_and_the_meaning_is_of_the_lifetime(file_ledger, cli):
    file_ledger.record(roster="staff", epsilon=2)
    file_ledger.record(roster="engineering", epsilon=1)
    for window in ([], ["--until", "2020"]):
        said = " ".join(cli("report", "--roster", "engineering", *window).out.split())
        assert "95.3%" in said and said.count("at worst") == 1 and "dp-ledger roster" in said


def test_a_release_counts_against_the_budgets_around_it_and_within_it(company, cli):
    company.budget("staff", 5, per="year")
    company.budget("platform", 5)
    assert not company.record(roster="sales", epsilon=1).over_budget
    outcome = company.record(roster="engineering", epsilon=1)
    assert outcome.over_budget and outcome.to_json()["others_over_budget"] == ["staff", "platform"]
    assert '"staff" is over budget' in " ".join(cli("record", "--roster", "sales", "--epsilon", 0.1).out.split())


def test_a_merge_makes_one_roster_everywhere_until_it_is_voided(ledger, location, cli):
    ledger.budget("staff", 2)
    ledger.budget("staf", 100)
    for roster in ("staff", "staf", "stf"):
        ledger.record(roster=roster, epsilon=0.75)
    assert cli("report", "--check").code == 0
    ledger.merge("stf", into="staf")
    merge = ledger.merge("Staf", into="STAFF", reason="a slip")
    assert cli("report", "--check").code == 3 and figures(ledger, "epsilon", roster="staf") == {"staff": "2.25"}
    assert [entry.roster for entry in ledger.entries(roster="staff", kind="record")] == ["staff", "staf", "stf"]
    assert sql(location, "SELECT roster, count(*) FROM releases GROUP BY roster") == [("staff", 3)]
    assert ledger.record(roster="staf", epsilon=1).roster_epsilon == Decimal("3.25")
    assert ledger.budget("stf", 3).roster == "staff"
    ledger.void(merge.id, "they are two")
    assert figures(ledger, "epsilon") == {"staf": "2.5", "staff": "0.75"} and ledger.verify().ok


@pytest.mark.parametrize(
    ("declare", "cause"),
    [
        (lambda it: it.nest("staff", within="platform"), "cycle"),
        (lambda it: it.nest("staff", within=" STAFF"), "named once"),
        (lambda it: it.nest("sales", within="customers"), "one parent"),
        (lambda it: it.disjoint("platform", "customers"), "same parent"),
        (lambda it: (it.nest("ops", within="staff"), it.disjoint("sales", "ops")), "already in the disjoint set"),
        (lambda it: (it.disjoint("a", "b"), it.nest("a", within="staff")), "same parent"),
        (lambda it: it.merge("staff", into="people"), "has declarations"),
        (lambda it: (it.merge("a", into="b"), it.merge("b", into="a")), "cycle"),
        (lambda it: (it.merge("a", into="b"), it.merge("a", into="c")), "already merged"),
        (lambda it: it.void(6, "no"), "void that one first"),
        (lambda it: it.disjoint("a"), "at least two"),
    ],
)
def test_a_declaration_or_void_that_leaves_a_contradiction_is_refused(company, declare, cause):
    with pytest.raises(Conflict, match=cause):
        declare(company)
    assert company.verify().ok


def at(ledger, moment):
    store_of(ledger).clock = Clock(moment)
    return ledger


@pytest.mark.parametrize("per", [None, "month"])
def test_raising_a_budget_does_not_erase_the_breach(ledger, per):
    at(ledger, "2026-03-10").record(roster="staff", epsilon=1.5)
    ledger.budget("staff", 1, per=per)
    ledger.budget("staff", 3, per=per)
    ledger.record(roster="staff", epsilon=1)
    [total] = at(ledger, "2026-09-01").report().rosters
    [breach] = total.breaches
    assert (breach.budget, breach.spent, breach.period or breach.since, breach.until) == (
        1,
        1.5,
        "2026-03",
        "2026-03-10",
    )
    assert not ledger.report().needs_attention


def test_a_budget_raised_in_time_has_no_breach(ledger):
    at(ledger, "2026-03-10").budget("staff", 1)
    ledger.record(roster="staff", epsilon=1)
    ledger.budget("staff", 3)
    ledger.record(roster="staff", epsilon=2)
    assert ledger.report().rosters[0].breaches == ()
    at(ledger, "2026-05-02").record(roster="staff", epsilon=1)
    assert [(each.since, each.until) for each in ledger.report().rosters[0].breaches] == [("2026-05", None)]


@pytest.mark.parametrize("late", ["record", "merge"])
def test_a_late_entry_that_breaks_an_earlier_period_raises_an_alarm_that_ends(ledger, late):
    at(ledger, "2026-01-05").budget("staff", 1, per="month")
    ledger.record(roster="staff", epsilon=0.75)
    ledger.record(roster="staf", epsilon=0.5)
    assert not at(ledger, "2026-06-20").report().needs_attention
    ledger.record(roster="staff", epsilon=0.5, released_at="2026-01-31") if late == "record" else ledger.merge(
        "staf", into="staff"
    )
    reports = [at(ledger, day).report("staff") for day in ("2026-06-20", "2026-07-31", "2026-08-01")]
    assert [each.needs_attention for each in reports] == [True, True, False]
    assert all([breach.period for breach in each.rosters[0].breaches] == ["2026-01"] for each in reports)


NAMES = "abcdef"


def possible_people(declarations):
    """Every set of names that one person can be on. It shares no code with the product."""
    for chosen in itertools.product([False, True], repeat=len(NAMES)):
        on = set(itertools.compress(NAMES, chosen))
        if all(
            (each.roster not in on or each.within in on)
            if each.within
            else (each.roster in on) == (each.merges_into in on)
            if each.merges_into
            else len(on & {each.roster, *each.disjoint_from}) <= 1
            for each in declarations
        ):
            yield on


def test_no_possible_person_exceeds_the_worst_case_and_some_person_reaches_it(tmp_path):
    draw, shapes = random.Random(14), set()
    for number in range(25):
        with Ledger.create(tmp_path / f"{number}.db") as ledger:
            standing = {}
            for _ in range(30):
                first, second, third = draw.sample(NAMES, 3)
                try:
                    entry = draw.choice(
                        [
                            *[lambda: ledger.record(roster=first, epsilon=draw.randint(1, 99) / 10)] * 4,
                            *[lambda: ledger.nest(first, within=second)] * 2,
                            lambda: ledger.disjoint(first, second),
                            lambda: ledger.disjoint(first, second, third),
                            lambda: ledger.merge(first, into=second),
                            lambda: ledger.void(draw.choice(list(standing)), "no") if standing else None,
                        ]
                    )()
                except Conflict:
                    continue
                if entry and entry.kind == "void":
                    del standing[entry.voids]
                elif entry:
                    standing[entry.id] = entry
            declared = [each for each in standing.values() if each.kind == "roster"]
            spends = [each for each in standing.values() if each.kind == "record"]
            totals = [
                (on, sum(each.epsilon for each in spends if each.roster in on)) for on in possible_people(declared)
            ]
            report = ledger.report()
            assert report.worst_case_epsilon == max(total for _, total in totals) and ledger.verify().ok
            for roster in report.rosters:
                assert roster.worst_case_epsilon == max(total for on, total in totals if roster.roster in on)
            shapes |= {(bool(each.within), bool(each.merges_into)) for each in declared}
    assert len(shapes) == 3


@pytest.mark.parametrize(("then", "now", "was_over"), [(1, 5, True), (5, 1, False)])
def test_a_past_year_is_held_to_the_budget_that_it_had(file_ledger, cli, then, now, was_over):
    at(file_ledger, "2025-12-01").budget("staff", then, per="year")
    file_ledger.record(roster="staff", epsilon=2)
    at(file_ledger, "2026-01-05").budget("staff", now, per="year")
    assert not file_ledger.report().needs_attention
    for dates in ([], ["--since", 2025, "--until", 2025]):
        text = cli("report", *dates, "--html", "page.html").out + Path("page.html").read_text()
        assert text.lower().count("over budget") >= 2 if was_over else "over budget" not in text.lower()


def test_no_total_stands_without_its_delta_and_its_exact_figures(ledger, cli):
    ledger.budget("staff", 5)
    ledger.record(roster="staff", epsilon=1, delta=1e-6)
    commands = [["record", "--roster", "staff", "--exact"], ["record", "--roster", "staff", "--epsilon", 1]]
    commands += [
        ["void", 4, "--reason", "r"],
        ["roster", "list"],
        ["roster", "nest", "a", "--within", "staff"],
        ["report"],
    ]
    for command in commands:
        said = " ".join(cli(*command).out.split())
        assert "plus delta 1e-6 and 1 figure with no noise" in said and "Within budget" not in said, command
    assert "Not covered by the budget" in " ".join(cli("record", "--roster", "staff", "--epsilon", 1).out.split())


def test_an_exact_figure_raises_the_alarm_in_its_period_until_a_budget_is_set_again(ledger):
    at(ledger, "2026-03-10").budget("staff", 5, per="year")
    ledger.nest("nurses", within="staff")
    ledger.record(roster="nurses", exact=True, released_at="2025-06-01")
    assert not ledger.report().needs_attention and ledger.report(since=2025, until=2025).needs_attention
    ledger.record(roster="nurses", exact=True)
    assert ledger.report("staff").needs_attention
    [nurses] = ledger.report("nurses", since=2026).rosters
    assert (nurses.exact_releases_in_dates, nurses.exact_releases) == (1, 2)
    ledger.budget("staff", 5, per="year")
    assert not ledger.report().needs_attention
