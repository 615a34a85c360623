"""What an auditor sees in Chromium: charts, filters, downloads and signing in."""

import csv
import io
import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from ledger.store import tokens
from tests.support.files import make_certificate, write
from tests.support.ledgers import Clock, store_of
from tests.support.requests import BY_EMPLOYEE, REQUEST, SALARIES
from tests.support.servers import TlsProxy
from tests.support.web_server import Server


@pytest.fixture
def site(file_ledger, page):
    """Opens a path, signed in."""
    with Server() as server:
        page.goto(server.link)
        yield lambda path: page.goto(server.url + path)


def spend(ledger, *dated, roster="staff"):
    return [ledger.record(epsilon=epsilon, roster=roster, released_at=day) for day, epsilon in dated]


def steps(page):
    """Each step of the chart: where it is across, from 0 to 100, and its total as a share of the budget."""
    budget = 100 - float(page.locator("line.budget").get_attribute("y1").rstrip("%"))
    found = re.findall(r"H([\d.]+)V([\d.]+)", page.locator("path.line").get_attribute("d"))
    return [(float(x), round((100 - float(y)) / budget, 2)) for x, y in found]


def download(page, link):
    with page.expect_download() as started:
        page.get_by_role("link", name=link).click()
    return started.value.suggested_filename, started.value.path().read_bytes()


def test_a_chart_and_its_headline_follow_the_window(file_ledger, page, site, cli):
    file_ledger.budget("staff", 3, per="year")
    spend(file_ledger, ("2024-06-01", 3.5), ("2025-07-02", 1.75))
    cli("report", "--since", "2025", "--until", "2025", "--html", "report.html")
    for open_page in (
        lambda: site("/roster?roster=staff&since=2025-01-01&until=2025-12-31"),
        lambda: page.goto(Path("report.html").absolute().as_uri()),
    ):
        open_page()
        assert steps(page) == [(pytest.approx(49.9, abs=0.1), 0.58)]
        assert re.search(r"Epsilon 1.75\s+Spent on this roster by all analysts, .*2025", page.inner_text("main"))


def test_each_restart_is_drawn_and_a_breach_is_on_its_day(file_ledger, page, site):
    file_ledger.budget("staff", 0.5, per="month")
    spend(file_ledger, ("2024-11-01", 0.25), ("2024-12-01", 0.25), ("2024-12-28", 0.5), ("2025-01-01", 0.25))
    site("/roster?roster=staff&since=2024-11-01&until=2025-01-31")
    assert [(round(x * 92 / 100), share) for x, share in steps(page)] == [
        *[(0, 0.5), (30, 0), (30, 0.5)],
        *[(57, 1.5), (61, 0), (61, 0.5)],
    ]
    assert page.locator("text.tick").all_text_contents() == ["2024-11", "2024-12", "2025-01"]


@pytest.mark.parametrize(("count", "listed"), [(365, 365), (2_100, 2_000)])
def test_a_document_is_cut_only_if_it_passes_the_limit(file_ledger, cli, count, listed):
    file_ledger.record_from(write(Path("old.csv"), "roster,epsilon\n" + "staff,0.1\n" * count))
    for number in range(11):
        file_ledger.budget(f"empty {number}", 1)
    cli("report", "--html", "report.html")
    text = Path("report.html").read_text()
    assert (text.count('<td class="soft">'), "Only the latest" in text) == (listed, listed < count)


def test_one_year_of_the_whole_ledger_is_downloaded_under_its_own_name(file_ledger, page, site):
    spend(file_ledger, ("2024-06-01", 9), ("2025-02-01", 1.5))
    spend(file_ledger, ("2025-03-01", 2), roster="Café")
    file_ledger.void(spend(file_ledger, ("2025-04-01", 5))[0].id, "twice")
    site("/")
    page.get_by_label("From").fill("2025-01-01")
    page.get_by_label("To", exact=True).fill("2025-12-31")
    page.get_by_role("button", name="Show these dates").click()
    name, content = download(page, "Download these entries")
    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
    assert "2025" in name and content.startswith(b"\xef\xbb\xbf") and "Café" in {row["roster"] for row in rows}
    assert sum(float(row["epsilon"] or 0) for row in rows) == 3.5
    name, content = download(page, "Download the report")
    assert "2025" in name and b"Epsilon 3.5" in content


def test_both_downloads_follow_a_search(file_ledger, page, site):
    for department in ("Legal", "Sales"):
        file_ledger.record(epsilon=1, roster="staff", purpose=f"pay in {department}")
    site("/entries")
    page.get_by_label("Text or figure").fill("legal")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Entry ")).to_have_count(1)
    for link in ("Download these entries", "Download the report"):
        name, content = download(page, link)
        listed = content.rpartition(b"<h3>Releases")[2]  # The report's totals count every purpose.
        assert "legal" in name and b"pay in Legal" in listed and b"pay in Sales" not in listed


def test_a_bad_range_is_said_beside_its_field_and_pages_go_both_ways(file_ledger, page, site):
    file_ledger.record_from(write(Path("old.csv"), "roster,epsilon\n" + "staff,0.1\n" * 120))
    site("/roster?roster=staff&since=2026-05-01&until=2026-01-01")
    expect(page.locator("label", has_text="From").get_by_role("alert")).to_contain_text("must not be later")
    assert page.inner_text("h1") == "staff" and "--" not in page.inner_text("main")
    site("/roster?roster=staff")
    for link, count in (("Older", "51 to 100"), ("Older", "101 to 120"), ("Newer", "51 to 100"), ("Newer", "1 to 50")):
        page.get_by_role("link", name=f"{link} entries").click()
        expect(page.locator("#count")).to_contain_text(f"Entries {count} of 120")
    expect(page.get_by_role("link", name="Newer entries")).to_have_count(0)


def test_on_a_phone_no_table_is_cut(file_ledger, page, site):
    file_ledger.budget("staff", 3, per="year")
    entry = file_ledger.release(SALARIES, **BY_EMPLOYEE | {"epsilon": 1 / 3}, unit="USD", by_public="department")
    page.set_viewport_size({"width": 390, "height": 800})
    for path in ("/", "/roster?roster=staff", "/entries", "/entries/2"):
        site(path)
        assert page.evaluate(
            "[...document.querySelectorAll('html, .scroll')].every(e => e.scrollWidth <= e.clientWidth)"
        ), path
    intervals = page.locator(".groups td:last-child").all_inner_texts()
    assert intervals == [f"{row.interval_95_low} to {row.interval_95_high}" for row in file_ledger.table(entry).rows]


def test_a_mistake_in_the_verify_form_keeps_what_was_typed_but_not_a_private_key(file_ledger, page, site, cli):
    key = cli("audit", "keygen", "example.org/pay", "--key-file", "key").out.strip()
    for typed, kept in ((key[:-1], key[:-1]), (Path("key").read_text().strip(), "")):
        site("/verify")
        page.get_by_label("Verifier key").fill(typed)
        page.get_by_label("Paste it").fill("a\nb")
        page.get_by_role("button", name="Verify").click()
        expect(page.get_by_role("alert")).to_contain_text("public key")
        assert (page.get_by_label("Verifier key").input_value(), page.get_by_label("Paste it").input_value()) == (
            kept,
            "a\nb\n",
        )


def test_a_chart_draws_each_budget_for_its_own_time(file_ledger, page, site):
    for day, budget in (("2024-01-01", 1), ("2025-01-01", 4)):
        store_of(file_ledger).clock = Clock(day)
        file_ledger.budget("staff", budget, per="year")
    spend(file_ledger, ("2024-06-01", 2))
    site("/roster?roster=staff&since=2024-01-01&until=2025-12-31")
    ends = [
        [round(float(line.get_attribute(end)[:-1])) for end in ("x1", "x2")]
        for line in page.locator("line.budget").all()
    ]
    assert ends == [[0, 50], [50, 100]] and page.locator("text.budget").all_text_contents() == [
        "budget 1",
        "budget 4 per year",
    ]


def test_every_page_says_too_noisy_and_a_record_s_statistic(file_ledger, page, site, cli):
    file_ledger.release([1], **REQUEST)
    file_ledger.record(roster="staff", epsilon=1, statistic="histogram", column="age")
    for paths, words in (
        (["/entries/1"], "too noisy to publish"),
        (["/entries/2", "/entries?search=histo"], "Histogram of age"),
    ):
        for path in [*paths, "/entries"]:
            site(path)
            assert words in page.inner_text("main")
        cli("report", "--html", "report.html")
        assert words in Path("report.html").read_text() and words in cli("audit", "list").out


def test_in_an_outage_sign_out_works_and_a_stranger_learns_no_path(file_ledger, page):
    secret = tokens.create(store_of(file_ledger), "officer", "auditor")
    with Server() as server, server.client("not-a-token") as stranger:
        page.goto(server.url)
        page.get_by_label("Token").fill(secret)
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("Rosters")
        os.rename(file_ledger.location, "away.db")
        for reply in (stranger.get("/"), stranger.get("/api/report"), stranger.post("/sign-in", data={"token": "x"})):
            assert reply.status_code == 503 and "ledger.db" not in reply.text
        page.get_by_role("button", name="Sign out").click()
        expect(page.locator("h1")).to_contain_text("Sign in")
        os.rename("away.db", file_ledger.location)
        assert page.goto(server.url).status == 401


def test_sign_in_leads_only_to_this_site(file_ledger):
    secret = tokens.create(store_of(file_ledger), "officer", "auditor")
    with Server() as server, server.client() as client:
        for wanted in ("//other.example", "/\\other.example", "https://other.example", "/\t/other.example"):
            assert client.post("/sign-in", data={"token": secret, "next": wanted}).headers["location"] == "/"


@pytest.mark.skipif(not TlsProxy.program(), reason="nginx is not installed")
def test_behind_a_tls_proxy_a_link_leads_through_sign_in_to_its_page(ledger, page):
    entry = ledger.release(SALARIES, **BY_EMPLOYEE, by_public="department")
    group = entry.groups[0]
    make_certificate()
    with Server("--behind-tls-proxy") as server, TlsProxy(server.url) as proxy:
        page.goto(f"{proxy.url}/roster?roster=staff&figure={group.mean:.1f}")
        page.get_by_label("Token").fill(tokens.create(store_of(ledger), "officer", "auditor"))
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("staff")
        expect(page.get_by_role("img", name="Cumulative epsilon")).to_be_visible()
        assert group.group in page.inner_text("main") and page.context.cookies()[0]["secure"]
        assert entry.receipt.encode() in download(page, "Download these entries")[1]
        page.get_by_role("button", name="Sign out").click()
        expect(page.locator("h1")).to_contain_text("Sign in")
