"""Fixtures for real Chromium, and measurements of the page that it shows."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(browser):
    """A phone-sized page on which nothing may run, break the policy, or load from elsewhere."""
    with browser.new_context(viewport={"width": 360, "height": 740}, ignore_https_errors=True) as context:
        page, surprises = context.new_page(), []
        page.on("dialog", lambda dialog: surprises.append(dialog.message))
        page.on("console", lambda message: "Content Security" in message.text and surprises.append(message.text))
        page.on(
            "request",
            lambda sent: (
                sent.url.startswith(("http://127.0.0.1", "https://127.0.0.1", "file:", "data:"))
                or surprises.append(sent.url)
            ),
        )
        yield page
    assert surprises == []


MARKUP = "<img src=x onerror=alert(1)>&/../?#"


def fits(page):
    return page.evaluate(
        "document.documentElement.scrollWidth <= innerWidth && getComputedStyle(document.body).margin == '0px'"
    )


def pages(page):
    return page.pdf(format="A4").count(b"/Type /Page\n")


# Script that lists the words on a page, each with its element and its rectangles. Hidden words have none.
_WORDS = """
    const words = [], walker = document.createTreeWalker(document.querySelector('main'), NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
        const node = walker.currentNode, element = node.parentElement;
        if (element.closest('code') || getComputedStyle(element).visibility == 'hidden') continue;
        for (const match of node.data.matchAll(/[A-Za-z]+|[-+]?[0-9][0-9,.]*[0-9]/g)) {
            const range = document.createRange();
            range.setStart(node, match.index + (/[0-9]/.test(node.data[match.index - 1] ?? '') && match[0][0] == '-'));
            range.setEnd(node, match.index + match[0].length);
            const boxes = [...range.getClientRects()].filter(box => box.width);
            if (boxes.length) words.push({text: match[0], element, boxes});
        }
    }
"""


def _words_where(page, condition):
    return page.evaluate(f"() => {{ {_WORDS} return words.filter({condition}).map(word => word.text); }}")


def broken_words(page):
    """Return the words and numbers that run over more than one line."""
    return _words_where(page, "({boxes}) => boxes.at(-1).top > boxes[0].top + 2")


def cut_words(page):
    """Return the words that pass the edge of their cell, or of the page where nothing scrolls to them."""
    return _words_where(
        page,
        """({element, boxes: [box]}) => {
            const cell = element.closest('td, th')?.getBoundingClientRect(), frame = element.closest('.scroll');
            const scrolls = frame && getComputedStyle(frame).overflowX == 'auto';
            return (cell && (box.left < cell.left - 1 || box.right > cell.right + 1))
                || (!scrolls && (box.left < -1 || box.right > innerWidth + 1));
        }""",
    )


def words_under_7_points(page):
    """Return the words whose type is smaller than 7 pt."""
    return _words_where(page, "({element}) => parseFloat(getComputedStyle(element).fontSize) < 7 * 96 / 72 - 0.01")


def overlapping_labels(page):
    """Return the pairs of labels in a chart that overlap."""
    return page.evaluate(
        """() => {
            const labels = [...document.querySelectorAll('.chart text, .chart .name')]
                .map(label => [label.textContent, label.getBoundingClientRect()]).filter(([, box]) => box.width);
            const overlap = (a, b) => a.left < b.right - 1 && b.left < a.right - 1
                && a.top < b.bottom - 1 && b.top < a.bottom - 1;
            return labels.flatMap(([text, box], index) =>
                labels.slice(index + 1).filter(([, other]) => overlap(box, other)).map(([other]) => [text, other]));
        }"""
    )
