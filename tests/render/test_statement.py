"""The statement for the public and the report for insiders, of a ledger with 300 varied entries."""

import getpass
import random
import re
from decimal import Decimal
from pathlib import Path

import pytest

from ledger import Ledger
from ledger.values import figures
from tests.support.browser import fits, pages
from tests.support.databases import drop_trigger, sql
from tests.support.files import write_rows
from tests.support.ledgers import Clock, store_of
from tests.support.requests import REQUEST
from tests.support.several_columns import DATA, TABLE

ROSTERS = ["staff", "lyon", "porto", "customers", "alumni", "interns", "board", "<b>suppliers</b>"]
PURPOSES = [None, "Pay review", "pay  REVIEW", "Survey", "Bounded values: a study", *(f"Request {n}" for n in range(9))]


def varied(ledger, count=300):
    draw, source = (
        random.Random(26),
        write_rows(Path("secret-folder.csv"), [list(DATA), *zip(*DATA.values(), strict=True)]),
    )
    store_of(ledger).clock = Clock("2021-01-01")
    ledger.budget("staff", 4, per="year")
    ledger.budget("customers", 50)
    ledger.nest("lyon", within="staff")
    one = REQUEST | {"column": "years", "bounds": (0, 40)}
    for n in range(count - 6):
        store_of(ledger).clock = Clock(f"{2021 + 6 * n // count}-{1 + 72 * n // count % 12:02}-02")
        shared = {"roster": draw.choice(ROSTERS[:2] * 3 + ROSTERS), "epsilon": draw.choice([0.05, 0.1, 0.25])}
        shared |= {"purpose": draw.choice(PURPOSES), "analyst": draw.choice(["login-a", "login-b"]), "key": f"key-{n}"}
        if n % 3 == 2:
            ledger.record(**shared | draw.choice([{}] * 8 + [{"delta": 1e-7}, {"epsilon": None, "exact": True}]))
        else:
            by_person = one | {"person_column": "id", "per_person": "mean"}
            ledger.release(source, **draw.choice([one, one | {"by_public": "grade"}, by_person, TABLE]) | shared)
    ledger.release(source, **one | {"roster": ledger.entry(4).roster}, corrects=4, reason="wrong file")
    ledger.withdraw(5, "wrong")
    ledger.void(ledger.record(roster="staff", epsilon=9, purpose="A slip").id, "twice")


def test_the_statement_has_no_login_path_or_key_and_its_totals_add_up(ledger, location, cli):
    varied(ledger, 60)
    spends = [each for each in ledger.entries() if each.kind in ("release", "record") and not each.voided_by]
    for options in ([], ["--roster", "staff", "--since", "2023", "--until", "2024"]):
        report = cli("report", *options, "--json", "--statement", "statement.md").json
        text = Path("statement.md").read_text()
        assert not re.search(rf"login-|key-\d|secret-folder|ledger\.db|127\.0|{getpass.getuser()}|<b>", text)
        assert f"at most {figures.in_full(Decimal(report['worst_case_epsilon']))}, and" in text
        assert f"covers {report['releases']} releases" in text and report["receipt"] in text
        assert sum(Decimal(each["epsilon"]) for each in report["purposes"]) == Decimal(report["total_epsilon"])
        for roster in report["rosters"]:
            assert sum(map(Decimal, roster["years"].values())) == Decimal(roster["epsilon"])

    report = ledger.report().to_json()
    reviews = [each for each in spends if "review" in (each.purpose or "").lower()]
    expected = {
        "purpose": "Pay review",
        "releases": len(reviews),
        "epsilon": sum(each.epsilon or 0 for each in reviews),
    }
    assert expected in [each | {"epsilon": Decimal(each["epsilon"])} for each in report["purposes"]]
    assert {each["purpose"] for each in report["purposes"]} <= set(PURPOSES)
    assert (report["corrected"], report["withdrawn"], report["records"]) == (1, 1, 18)
    assert report["releases_without_ids"] == sum(each.kind == "release" and not each.per_person for each in spends)
    assert next(each for each in report["rosters"] if each["roster"] == "staff")["public_labels"] == ["grade", "sex"]
    shown = " ".join(cli("report").out.split())
    assert (
        "with no noise, by: grade, sex" in shown
        and "Pay review" in shown
        and "(for: Survey)" in cli("audit", "list").out
    )


def test_a_statement_says_when_there_is_nothing_and_when_the_ledger_fails(file_ledger, cli):
    assert "covers 0 releases" in file_ledger.statement().to_markdown()
    assert cli("report", "--statement", "ledger.db").code == 2
    file_ledger.record(roster="staff", epsilon=1)
    drop_trigger(file_ledger.location, "entries_no_update")
    sql(file_ledger.location, "UPDATE entries SET purpose_key = 'x'")
    assert "FAILED" in Ledger().statement().to_html()


@pytest.mark.slow
def test_on_paper_the_statement_takes_two_pages_and_the_report_one_for_twenty_releases(file_ledger, cli, page):
    varied(file_ledger)
    cli("report", "--html", "report.html", "--statement", "statement.html")
    page.goto(Path("statement.html").absolute().as_uri())
    assert fits(page) and pages(page) == 2
    page.goto(Path("report.html").absolute().as_uri())
    assert fits(page) and pages(page) <= 16 and page.inner_text("main").count("Membership privacy") == 1
