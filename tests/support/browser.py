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
