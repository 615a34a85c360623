"""The dashboard and the document, in real Chromium."""

import pytest
from playwright.sync_api import expect

from ledger.store import tokens
from tests.support.browser import MARKUP, fits, pages
from tests.support.files import ROOT, write
from tests.support.ledgers import store_of
from tests.support.requests import BY_EMPLOYEE, SALARIES
from tests.support.web_server import Server

QUESTION = "I know what is expected of me"
# A4, less its margins, in CSS pixels.
PRINTED_WIDTH = 657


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


def test_the_document_stands_alone_and_prints(file_ledger, page, cli, tmp_path):
    file_ledger.release(SALARIES, **BY_EMPLOYEE, purpose=MARKUP)
    file_ledger.void(file_ledger.record(epsilon=9, roster="staff").id, "meant 0.9")
    file_ledger.budget("staff", 3, per="year")
    cli("report", "--html", "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    text = page.inner_text("main")
    for words in (
        "becomes 73.2%",
        "Verified against itself alone",
        file_ledger.receipt,
        "meant 0.9",
        "budget 3 per year",
        "Replace-one",
        MARKUP,
    ):
        assert words in text
    assert fits(page) and page.locator("path.line").bounding_box()["height"] > 20 and page.pdf().startswith(b"%PDF")


def keeps_its_titles_in_view(page):
    """True if the first table is wider than the screen, and its first column stays when it is scrolled."""
    scroll = page.locator(".scroll").first
    has_moved = scroll.evaluate("box => (box.scrollLeft = 500, box.scrollLeft > 0)")
    return has_moved and scroll.locator("tbody tr > *").first.bounding_box()["x"] == scroll.bounding_box()["x"]


@pytest.mark.slow
def test_a_survey_and_its_changes_fit_a_phone_and_a_printed_page(file_ledger, page, tmp_path):
    options = {
        "codebook": ROOT / "config/survey-codebook.csv",
        "by_public": "department",
        "person_column": "respondent",
    }
    options |= {"epsilon": 2, "group_size": "auto", "roster": "staff"}
    old, new = (file_ledger.release(ROOT / f"config/survey-{year}.csv", **options) for year in (2025, 2026))
    table, phone = file_ledger.table(new, title="Staff survey"), page.viewport_size
    for result in (file_ledger.compare(new, old, by="department"), table):
        page.goto(write(tmp_path / "table.html", result.to_html()).as_uri())
        assert fits(page) and keeps_its_titles_in_view(page) and page.locator("tbody tr").count() == 30
        assert page.locator("thead th").nth(1).inner_text().startswith("(all)")
        assert page.locator("tbody th").all_inner_texts()[:3] == ["Engagement index", "My job", QUESTION]
        assert page.locator(".dots").count() == page.locator(".dots .axis").count() == 30 and 1 < pages(page) <= 4
        page.emulate_media(media="print")
        page.set_viewport_size({"width": PRINTED_WIDTH, "height": 900})
        assert page.locator("table").bounding_box()["width"] <= PRINTED_WIDTH
        page.emulate_media(media="null")
        page.set_viewport_size(phone)
    for side, sign in (("above", "▲"), ("below", "▼")):
        cells = page.locator(f"td.{side}")
        assert [text[0] for text in cells.all_inner_texts()] == [sign] * [
            row.against_everyone for row in table.rows
        ].count(side)
        assert cells.first.evaluate("cell => getComputedStyle(cell).backgroundColor") != "rgba(0, 0, 0, 0)"
    shown = page.inner_text("table")
    with Server() as server:
        page.goto(server.link)
        page.goto(f"{server.url}/entries/2")
        assert fits(page) and page.locator("table").first.inner_text() == shown and keeps_its_titles_in_view(page)
        assert page.inner_text("main").index(QUESTION) < page.inner_text("main").index("Assumes")
    page.goto(write(tmp_path / "list.html", file_ledger.compare(new, column="q01").to_html()).as_uri())
    assert fits(page) and keeps_its_titles_in_view(page)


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
