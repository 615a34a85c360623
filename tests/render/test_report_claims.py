"""The report and the statement, each held to what oracle.py works out from the history itself."""

import math
import random
import re
from collections import Counter
from datetime import date, timedelta
from decimal import Decimal

import pytest

from ledger import Ledger
from ledger.render.shared import report_words
from ledger.render.text import report_text
from tests.support import oracle
from tests.support.ledgers import Clock, store_of

NUMBER = r"\d+(?:\.\d+)?"
BUDGET_USE = rf"({NUMBER}) of a budget of ({NUMBER}) (?:for life|per (\w+), in (\d{{4}}(?:-Q\d|-\d\d)?))"


def uses_in(text):
    """Each as the oracle gives it."""
    found = re.findall(BUDGET_USE, text)
    return [(Decimal(size), per or None, period or None, Decimal(spent)) for spent, size, per, period in found]


def number_after(words, text):
    return Decimal(re.search(rf"{words} ({NUMBER})", text)[1])


def names_after(words, text):
    listed = re.search(rf'{words} ((?:"[^"]+"(?:, )?)+)', text)
    return set(re.findall(r'"([^"]+)"', listed[1])) if listed else set()


def total(spends):
    return sum(each.epsilon or 0 for each in spends)


class Truth:
    """What is true of some rosters and dates."""

    def __init__(self, history, rosters, since, until):
        self.history, self.rosters = history, rosters
        self.since, self.until = since or date.min, until or date.max
        dated = [each for each in history.spends if each.roster in rosters and self.since <= each.day <= self.until]
        self.spends = [each for each in dated if not each.is_voided]
        self.voided = [each for each in dated if each.is_voided]
        self.judged = {name: history.judged(name, self.since, self.until) for name in rosters}
        self.breaches = {name: [use for use in uses if use[3] > use[0]] for name, uses in self.judged.items()}
        self.worst = {name: history.worst(name, history.standing) for name in rosters}
        exact = [each for each in history.standing if not each.epsilon]
        self.exposed = {name for name in rosters if history.worst(name, exact, lambda spend: 1)}
        self.unprotected = set().union(*map(history.unprotected, rosters))
        self.labels = {each.label for each in history.standing if each.roster in rosters and each.label}


def check_json(report, truth):
    assert (report["releases"], Decimal(report["total_epsilon"])) == (len(truth.spends), total(truth.spends))
    assert set(report["unprotected_columns"]) == truth.unprotected
    assert {label for each in report["rosters"] for label in each["public_labels"]} == truth.labels
    for roster in report["rosters"]:
        name = roster["roster"]
        voided = [each for each in truth.voided if each.roster == name]
        assert (roster["voided_releases"], Decimal(roster["voided_epsilon"])) == (len(voided), total(voided))
        assert Decimal(roster["worst_case_epsilon"]) == truth.worst[name]
        assert set(roster["unprotected_columns"]) == truth.history.unprotected(name)
        found = [
            (Decimal(each["budget"]), each["per"], each["period"], Decimal(each["spent"]))
            for each in roster["breaches"]
        ]
        assert found == truth.breaches[name]
        assert set(roster["late_periods"]) <= {period for _, _, period, _ in found}
        today = truth.history.on_day(name, truth.history.today)
        if today and not (report["since"] or report["until"]):
            assert (Decimal(roster["budget_spent"]), roster["over_budget"]) == (today[3], today[3] > today[0])


def check_text(text, truth):
    """Of each roster, the text tells every breach, and no other."""
    for name in truth.rosters:
        section = " ".join(next(each for each in text.split("\n\n") if re.match(rf"{name}[:,]", each)).split())
        assert set(truth.breaches[name][-6:]) <= set(uses_in(section))
        for told in section.split("was over budget: ")[1:]:
            assert uses_in(told)[0] in truth.breaches[name]
    flat = " ".join(text.split())
    assert names_after("were also published:", flat) == truth.unprotected
    assert ("But no epsilon covers" in flat or ", no epsilon covers" in flat) == bool(truth.exposed)


def check_findings(report, truth):
    """A roster's one sentence names a breach if it has had one, and calls nothing a breach that is within budget."""
    for roster in report.rosters:
        sentence = report_words.budget_finding(roster, report)
        assert (sentence is None) == (not truth.history.changes(roster.roster))
        if sentence:
            shown, *others = uses_in(sentence)
            assert sentence.startswith("Over budget") == (shown[3] > shown[0]) and ". " not in sentence
            assert all(spent > size for size, _, _, spent in others)
            assert "over budget" in sentence.lower() or not truth.breaches[roster.roster]


def check_scope(text, truth, covered):
    assert number_after("covers", text) == len(covered.spends) and names_after("rosters:", text) == set(truth.rosters)
    assert names_after("belong to:", text) == set(covered.rosters) - set(truth.rosters)
    if covered.rosters != truth.rosters:
        assert number_after("That includes", text) == len(covered.spends) - len(truth.spends)
    assert names_after("by each of these[^:]*:", text) == covered.labels


def check_protection(text, truth):
    worst = max(truth.worst.values())
    assert ("epsilon is at most" in text) == bool(worst)
    if worst:
        [named] = names_after("worst-off person is on the roster", text)
        assert number_after("epsilon is at most", text) == truth.worst[named] == worst
        said = float(re.search(r"([\d.]+)% at worst", text)[1])
        assert -1e-9 < said - 100 / (1 + math.exp(-worst)) < 0.1 or "over 99.9%" in text
        assert ("Counting only the figures with noise" in text) == bool(truth.exposed)
    assert names_after("People on", text) == truth.exposed
    assert names_after("Not protected:", text) == truth.unprotected


def check_totals(text, truth):
    who = f"These {len(truth.rosters)} rosters together" if truth.rosters[1:] else "This roster"
    assert number_after(f"{who} spent", text) == total(truth.spends) and "All rosters" not in text
    assert number_after("later corrected:", text) == sum(each.is_corrected for each in truth.spends)
    assert number_after("Withdrawn:", text) == sum(each.is_withdrawn for each in truth.spends)
    assert ("No release was voided" in text) == (not truth.voided)
    if truth.voided:
        assert number_after("by mistake,", text) == len(truth.voided)
        assert number_after("that held epsilon", text) == total(truth.voided)
    exact = re.search(r"^- (\d+) figures? with no noise at all", text, re.MULTILINE)
    assert (int(exact[1]) if exact else 0) == sum(not each.epsilon for each in truth.spends)


def check_table(text, truth, chosen):
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if line.startswith("|")]
    for name in truth.rosters:
        _, verdict, *years, in_all = next(row for row in rows if row[0] == name)
        own = [each for each in truth.spends if each.roster == name]
        assert Decimal(in_all.split(", plus")[0]) == total(own)
        assert ("no noise" in in_all) == any(not each.epsilon for each in own)
        for year, cell in zip(rows[0][2:-1], years, strict=True):
            assert Decimal(cell) == total(each for each in own if each.day.year == int(year))
        if name not in chosen:
            assert verdict == "Not stated here"
            continue
        assert verdict.startswith("Over budget") == bool(truth.breaches[name])
        assert (verdict == "No budget") == (not truth.history.changes(name))
        if truth.judged[name]:
            assert uses_in(verdict)[0] in (truth.breaches[name] or truth.judged[name])
        if verdict.startswith("Within budget"):
            counted = truth.history.counted_against(name)
            assert all(each.epsilon for each in counted if truth.since <= each.day <= truth.until)


def check_budgets(text, truth):
    every = Counter((name, use) for name, uses in truth.breaches.items() for use in uses)
    listed = Counter((name, uses_in(said)[0]) for name, said in re.findall(r'^- "(\w+)": (.*)', text, re.MULTILINE))
    assert listed <= every and listed.total() == min(5, every.total())
    if every.total() > 5:
        assert number_after("was exceeded", text) == every.total()
    has_budget = any(map(truth.history.changes, truth.rosters))
    assert ("went over the budget" in text) == (has_budget and not every)
    changes = [each for name in truth.rosters for each in truth.history.changes(name)[1:]]
    in_dates = sorted((each for each in changes if truth.since <= each.day <= truth.until), key=oracle.place)
    told = re.findall(r'On ([\d-]+), the budget of "(\w+)" went from .*? to ([\d.]+)', text)
    assert told == [(str(each.day), each.roster, str(each.size)) for each in in_dates[-3:]]
    assert names_after("we changed the budget of", text) == {each.roster for each in changes if each.day > truth.until}
    for name in truth.rosters:
        at_end = truth.history.on_day(name, min(truth.until, truth.history.today))
        if said := re.search(rf'For "{name}", .*', text):
            assert uses_in(said[0])[0] == at_end and at_end[3] > at_end[0]
        elif at_end and at_end[3] > at_end[0]:
            assert at_end in truth.breaches[name]


def scopes(draw, history, known):
    yield known, None, None
    for _ in range(7):
        year, days = draw.randint(2022, history.today.year), [each.day for each in history.spends + history.budgets]
        ends = sorted(min(draw.choice(days) + timedelta(draw.choice([-1, 0, 0, 15])), history.today) for _ in range(2))
        since, until = draw.choice([ends, ends, (date(year, 1, 1), date(year, 12, 31))])
        rosters = draw.choice([known, draw.sample(known, 1), draw.sample(known, 2)])
        yield rosters, draw.choice([since, since, None]), draw.choice([until, until, None])


def check_history(ledger, seed):
    clock = store_of(ledger).clock = Clock("2022-01-01")
    history = oracle.made_up(seed, ledger, lambda day: clock.set(str(day)), steps=random.Random(seed).choice([15, 40]))
    known = [each.roster for each in ledger.report().rosters]
    for rosters, since, until in scopes(random.Random(seed), history, known):
        dates = {"since": since and str(since), "until": until and str(until)}
        truth, statement = Truth(history, rosters, since, until), ledger.statement(rosters, **dates)
        check_json(statement.report.to_json(), truth)
        check_text("\n".join(report_text.report(statement.report)), truth)
        text = statement.to_markdown().replace("\\", "")
        lacks_parent = history.is_nested and {"lyon", "porto"} & set(rosters) and "staff" not in rosters
        covered = Truth(history, [*rosters, "staff"], since, until) if lacks_parent else truth
        check_scope(text, truth, covered)
        check_protection(text, truth)
        check_findings(statement.report, truth)
        check_totals(text, covered)
        check_table(text, covered, chosen=truth.rosters)
        check_budgets(text, truth)


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 77])
def test_every_claim_is_true_of_the_history(ledger, seed):
    check_history(ledger, seed)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4, 104))
def test_every_claim_is_true_of_many_more_histories(tmp_path, seed):
    with Ledger.create(tmp_path / "ledger.db") as ledger:
        check_history(ledger, seed)
