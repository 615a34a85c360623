"""Pages with long titles, labels and purposes lose nothing on a phone, on a desktop or on A4, in real Chromium."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import layouts
from tests.support.browser import broken_words, cut_words, fits, overlapping_labels, words_under_7_points
from tests.support.files import write
from tests.support.web_server import Server

pytestmark = pytest.mark.slow
# The medium, and its width in CSS pixels. The last is A4, less its margins.
MEDIA = [("screen", 390), ("screen", 1280), ("print", 657)]


def show(page, result):
    page.goto(write(Path("page.html").absolute(), result.to_html()).as_uri())


def check_in_each_medium(page, name):
    for media, width in MEDIA:
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        faults = broken_words(page), cut_words(page), overlapping_labels(page), words_under_7_points(page)
        assert fits(page) and faults == ([], [], [], []), (name, width)


def test_nothing_is_cut_and_no_word_is_broken(file_ledger, page):
    for name, result in layouts.hard_results(file_ledger).items():
        show(page, result)
        check_in_each_medium(page, name)
        printed = set(page.locator("td.number:visible").all_text_contents())
        assert printed == set(page.locator(".scroll td.number").all_text_contents()), name
        assert page.locator("figure").count() == 1, name
    with Server() as server:
        page.goto(server.link)
        page.goto(f"{server.url}/entries/2")
        check_in_each_medium(page, "dashboard")


def test_the_checks_notice_a_page_that_is_too_narrow(file_ledger, page):
    show(page, file_ledger.table(layouts.release(file_ledger, layouts.TEAMS[:13], 2026)))
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 60, "height": 800})
    assert broken_words(page) and cut_words(page) and overlapping_labels(page)


@pytest.mark.parametrize("width", [390, 1280])
def test_a_grid_fills_the_screen_and_keeps_its_headings_and_titles_in_view(file_ledger, page, width):
    page.set_viewport_size({"width": width, "height": 500})
    show(page, file_ledger.table(layouts.release(file_ledger, layouts.TEAMS[:13], 2026)))
    frame = page.locator(".scroll").last
    assert frame.evaluate("box => (box.scrollTo(300, 100), [box.scrollLeft, box.scrollTop])") == [300, 100]
    box, title = frame.bounding_box(), frame.locator("tbody th").last.bounding_box()
    assert box["width"] >= width - 32 and title["x"] == box["x"] and title["width"] < width / 2
    assert frame.locator("thead th").last.bounding_box()["y"] == pytest.approx(box["y"], abs=1)


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not installed")
@pytest.mark.parametrize("teams", [layouts.TEAMS[:13], [f"Team {number}" for number in range(60)]])
def test_every_sheet_with_figures_repeats_the_headings_and_everyone(file_ledger, page, teams):
    show(page, file_ledger.table(layouts.release(file_ledger, teams, 2026)))
    text = subprocess.run(["pdftotext", "-", "-"], input=page.pdf(format="A4"), capture_output=True, check=True).stdout
    sheets = [sheet for sheet in text.decode().split("\f") if "▲" in sheet]
    assert len(sheets) > 2 and all("By team" in sheet and "(all)" in sheet for sheet in sheets)
