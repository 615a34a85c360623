"""The report's page and the pages of tables stand alone, on a phone and on paper, in real Chromium."""

import pytest

from tests.support.browser import MARKUP, fits, pages
from tests.support.files import ROOT, write
from tests.support.requests import BY_EMPLOYEE, SALARIES
from tests.support.web_server import Server

QUESTION = "I know what is expected of me"
# A4, less its margins, in CSS pixels.
PRINTED_WIDTH = 657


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
        assert fits(page) and keeps_its_titles_in_view(page) and page.locator(".scroll tbody tr").count() == 7 + 30
        assert page.locator("thead th").nth(1).inner_text().startswith("(all)")
        titles = [text.splitlines()[0] for text in page.locator(".scroll tbody th").all_inner_texts()]
        assert titles[7:10] == ["Engagement index", "My job", QUESTION]
        assert page.locator(".dots").count() == 1 and page.locator(".dots circle").count() == 7 and pages(page) <= 4
        page.emulate_media(media="print")
        page.set_viewport_size({"width": PRINTED_WIDTH, "height": 900})
        assert page.locator("table:visible").last.bounding_box()["width"] <= PRINTED_WIDTH
        page.emulate_media(media="null")
        page.set_viewport_size(phone)
    for side, sign in (("above", "▲"), ("below", "▼")):
        cells = page.locator(".scroll").last.locator(f"td.{side}")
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
