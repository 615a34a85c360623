"""The dashboard, in real Chromium."""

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
