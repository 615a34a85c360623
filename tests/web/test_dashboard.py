"""The dashboard, in real Chromium."""

import json

from playwright.sync_api import expect

from ledger.store import tokens
from tests.support.browser import MARKUP, fits
from tests.support.files import write
from tests.support.ledgers import store_of
from tests.support.requests import BY_EMPLOYEE, SALARIES
from tests.support.web_server import Server


def test_an_auditor_walks_from_an_empty_ledger_to_a_verified_receipt(file_ledger, page, tmp_path):
    with Server() as server:
        page.goto(server.link)
        expect(page.get_by_text("Nothing has been released yet")).to_be_visible()
        file_ledger.record_from(write(tmp_path / "old.csv", "roster,epsilon\n" + f"{MARKUP},0.1\n" * 60))
        entry = file_ledger.release(
            SALARIES, **BY_EMPLOYEE | {"roster": MARKUP}, by_public="site", analyst="team-a", purpose=MARKUP
        )
        file_ledger.budget(MARKUP, 5)
        page.reload()
        assert fits(page) and "Over budget: 7 of a budget of 5" in page.inner_text("main")

        page.get_by_role("link", name=MARKUP).click()
        expect(page.get_by_role("img", name="Cumulative epsilon")).to_be_visible()
        assert fits(page) and page.inner_text("h1") == MARKUP
        page.get_by_role("link", name="Older entries").click()
        expect(page.get_by_role("link", name="Entry ")).to_have_count(12)
        page.get_by_label("Analyst").select_option("team-a")
        page.get_by_role("button", name="Filter").click()
        expect(page.get_by_role("link", name="Entry ")).to_have_count(1)
        with page.expect_download() as download:
            page.get_by_role("link", name="Download these entries").click()
        assert len(download.value.path().read_text().splitlines()) == 2

        page.get_by_role("link", name="Entry 61").click()
        expect(page.get_by_text(entry.receipt)).to_be_visible()
        assert fits(page) and all(words in page.inner_text("main") for words in ("Replace-one", "Lyon", MARKUP))

        page.get_by_role("link", name="Verify", exact=True).click()
        for receipt, verdict in (
            (entry.receipt, "1 receipt matched"),
            ("61:" + "0" * 64, "Not verified"),
            ("61:" + "0" * 63, "ID:HASH"),
        ):
            page.get_by_label("Paste it").fill(receipt)
            page.get_by_role("button", name="Verify").click()
            expect(page.locator("main")).to_contain_text(verdict)


def test_by_keyboard_alone_one_signs_in_and_a_revoked_token_signs_out(file_ledger, page):
    file_ledger.record(epsilon=1, roster="staff")
    with Server() as server:
        page.goto(server.url)
        expect(page.get_by_label("Token")).to_be_focused()
        page.keyboard.type(tokens.create(store_of(file_ledger), "officer", "auditor") + "\n")
        expect(page.locator("h1")).to_have_text("Rosters")
        for key in ("Tab", "Enter", "Tab", "Enter"):  # Skip to the content, then open the first roster.
            page.keyboard.press(key)
        expect(page.locator("h1")).to_have_text("staff")
        tokens.revoke(store_of(file_ledger), "officer")
        page.reload()
        expect(page.locator("h1")).to_contain_text("Sign in")


def test_rosters_over_budget_come_first_and_a_receipt_finds_its_entry(file_ledger, page):
    receipts = [file_ledger.record(roster=name, epsilon=2).receipt for name in ("a", "b", "c")]
    file_ledger.budget("b", 1)
    with Server() as server:
        page.goto(server.link)
        assert page.locator("tbody th").all_inner_texts() == ["b", "a", "c"]
        for typed, found in {
            receipts[1]: ["2"],
            f"Receipt {receipts[2][:10]}...": ["3"],
            f"1{receipts[1][1:]}": [],
        }.items():
            page.goto(f"{server.url}/entries?search={typed}")
            assert page.locator("tbody tr > :first-child").all_inner_texts() == found


def test_an_officer_goes_from_the_overview_to_every_release_that_covers_a_roster(file_ledger, page):
    for roster, epsilon in {"staff": 3, MARKUP: 1.3, "porto": 0.2, "a": 2, "b": 1}.items():
        file_ledger.record(roster=roster, epsilon=epsilon, analyst=f"analyst-{epsilon}")
    for child in (MARKUP, "porto"):
        file_ledger.nest(child, within="staff")
        file_ledger.budget(child, 4)
    file_ledger.disjoint(MARKUP, "porto")
    file_ledger.disjoint("a", "b")
    with Server() as server:
        page.goto(server.link)
        assert page.locator(".panel").first.inner_text() == (
            "1 roster is over budget. 1 other has used at least 80% of the budget. 3 rosters have no budget."
        )
        page.get_by_role("link", name=MARKUP).click()
        assert "1.3 on this roster, 3 on the rosters that it is within and 2 on other" in page.inner_text("main")
        page.get_by_role("link", name="Show every release").click()
        assert fits(page) and page.locator("table").first.locator("td.text small").all_inner_texts() == [
            "On a roster that may share people with this one. Not in the worst case.",
            "On a roster that may share people with this one. In the worst case.",
            "On this roster. In the worst case.",
            "On a roster that this one is within. In the worst case.",
        ]
        page.get_by_label("Analyst").select_option("analyst-3")
        page.get_by_role("button", name="Filter").click()
        expect(page.get_by_role("link", name="Entry ")).to_have_count(1)
        for link, expected in (("these entries", '"parent","true"'), ("the report", "Over budget: 4.3 of a budget")):
            with page.expect_download() as download:
                page.get_by_role("link", name=f"Download {link}").click()
            assert expected in download.value.path().read_text()
        page.goto(f"{server.url}/api/entries?affecting=porto&limit=1&cursor=1")
        [row] = json.loads(page.inner_text("pre"))["entries"]
        assert (row["id"], row["relation"], row["in_worst_case"]) == (3, "own", True)
        page.goto(f"{server.url}/entries?search=4.5")
        assert "does not cover margins" in page.inner_text("main")
