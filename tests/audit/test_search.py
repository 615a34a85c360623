"""Entries are found by their text, their figures and their periods."""

import csv
import io
from pathlib import Path

import pytest

from ledger.model.queries import EntryFilter
from ledger.render.shared.search_words import notes_on_search
from tests.support.databases import sql
from tests.support.files import write
from tests.support.jobs import configure, deliver, run
from tests.support.payslips import PAY
from tests.support.requests import REQUEST

SHARP = REQUEST | {"epsilon": 1_000_000}


@pytest.fixture
def published(ledger):
    path = write(Path("pay.csv"), PAY)
    ledger.release(path, **SHARP, where_public="department=Legal")
    ledger.release(path, **SHARP, where_public="department=Sales", purpose="100% for the board")
    ledger.release(path, **SHARP, by_public="department")
    deliver("2020-01", "2020-02", text=PAY)
    configure(pay={"epsilon": 1_000_000})
    run(ledger, "2020-03-02", backfill=True)
    return ledger


def test_entries_are_found_by_text_figure_and_period(published, cli):
    for option, value, ids in (
        ("--search", "LEGAL", [1, 3]),
        ("--search", "CAFÉ", [3]),
        ("--search", "%", [2]),
        ("--search", "2020-02.csv", [5]),
        ("--figure", "67740", [1, 3]),
        ("--figure", "67,740", [1, 3]),
        ("--figure", "68000", [1, 3]),
        ("--figure", "67741", []),
        ("--figure", "67740.0", []),
        ("--figure", "49581", [3, 4, 5]),
        ("--period", "2020-01", [4]),
    ):
        assert [each["id"] for each in cli("audit", "list", option, value, "--json").json] == ids, value


def test_a_list_shows_filter_grouping_period_and_the_group_that_was_found(published, cli):
    shown = " ".join(cli("audit", "list").out.split())
    assert all(words in shown for words in ("department=Legal", "department=Sales", "by department", "for 2020-02"))
    found = cli("audit", "list", "--figure", "30000").out
    assert "Café" in found and "Sales" not in found
    [row] = csv.DictReader(io.StringIO(cli("audit", "list", "--search", "café", "--csv").out))
    assert "Legal: 6774" in row["groups"]


def test_sql_sees_filters_periods_and_groups(published, location):
    assert sql(
        location, 'SELECT "column", purpose, where_public, job, period FROM releases WHERE id IN (2, 5) ORDER BY id'
    ) == [
        ("salary", "100% for the board", "department=Sales", None, None),
        ("salary", None, None, "pay", "2020-02"),
    ]
    groups = sql(location, 'SELECT id, "group", group_size, mean, mean_error FROM release_groups ORDER BY mean')
    expected = sorted(published.entry(3).groups, key=lambda group: group.mean)
    assert groups == [(3, each.group, 20, each.mean, each.mean_error) for each in expected]


def test_a_receipt_is_found_however_it_was_pasted(ledger):
    ledger.record(roster="staff", epsilon=1)
    receipt = ledger.record(roster="staff", epsilon=2).receipt
    for text in (f"`{receipt}`", f"Receipt `{receipt}`.", receipt.hash, f"`{receipt.hash[:12].upper()}…`"):
        assert [entry.id for entry in ledger.entries(search=text)] == [2], text
        [note] = notes_on_search(EntryFilter(search=text))[-1:]
        assert "every entry before it" in note
    assert not list(ledger.entries(search=receipt.hash[:4]))


def test_only_a_search_for_a_figure_says_that_it_leaves_out_margins():
    [note] = notes_on_search(EntryFilter(search="3.41"))
    assert "margins, differences and averages" in note and "receipt" in note
    assert notes_on_search(EntryFilter(search="Lyon")) == notes_on_search(EntryFilter()) == []
