"""A page that a browser saved again is genuine, and one that shows a reader anything else is not.

In pages/, written.html and 0.4.0.html were each saved by Chromium and by Firefox, with "Save page" in its default form.
0.4.0.html is what version 0.4.0 wrote for entry 21 of the frozen ledger of format 4.
"""

import re
import shutil
from pathlib import Path

import pytest

from ledger import Ledger
from ledger.batch import outputs
from ledger.publish import html_page
from ledger.publish.page_tokens import tokens_of
from tests.support.commands import verdicts
from tests.support.files import ROOT, write
from tests.support.requests import REQUEST

PAGES = Path(__file__).parent / "pages"
TEAMS = {"team": ["Sales", "Legal"] * 300, "salary": [50_000] * 600}


def saved(name):
    return (PAGES / f"{name}.html").read_text(encoding="utf-8")


@pytest.fixture
def table(file_ledger):
    return file_ledger.table(file_ledger.release(TEAMS, **REQUEST, by_public="team").id, title="Pay & <b> 'é'")


@pytest.mark.parametrize("name", ["saved-by-chromium", "saved-by-firefox"])
def test_a_real_browser_s_copy_keeps_the_tokens_the_recipe_and_the_checksum(name):
    written, copy = saved("written"), saved(name)
    assert copy != written and tokens_of(copy) == tokens_of(written) and not html_page.is_broken(tokens_of(copy))
    assert html_page.recipe_in(copy) == html_page.recipe_in(written) is not None


@pytest.mark.slow
def test_every_kind_of_page_is_genuine_after_chromium_has_parsed_it_and_written_it_again(file_ledger, cli, page):
    codebook = [{"column": name, "lower": 1, "upper": 5, "theme": name[0]} for name in ("a1", "a2", "b1", "b2")]
    people = {"team": [f"Team {index % 12}" for index in range(2400)]} | {
        line["column"]: [3] * 2400 for line in codebook
    }
    for _ in range(2):
        file_ledger.release(people, codebook=codebook, by_public="team", epsilon=9, group_size=2400, roster="staff")
    results = [file_ledger.table(1), file_ledger.table(1, 2, column="a1"), file_ledger.compare(1)]
    results += [file_ledger.compare(2, 1), file_ledger.compare(2, 1, column="a1", title="<b> & é")]
    copies = []
    for result in results:
        page.goto(write(Path("page.html"), result.to_html()).resolve().as_uri())
        copies.append(page.content())
    assert [verdict["label"] for verdict in verdicts(cli, copies)] == ["Genuine"] * len(results)


def test_a_change_that_no_reader_sees_is_no_edit(table, cli):
    page = table.to_html()
    copies = [
        page.replace("Legal", "Le<!-- a remark -->gal"),
        page.replace('<meta charset="utf-8">', '<meta http-equiv="Content-Type" content="text/html; charset=UTF-8">'),
        re.sub(r'<div hidden (data-recipe="[^"]*")', r'<div \1\n hidden=""', page),
        page.replace("Pay &amp; ", "Pay\n&#38; "),
    ]
    assert page not in copies and {verdict["label"] for verdict in verdicts(cli, copies)} == {"Genuine"}


def test_a_change_that_a_reader_may_see_is_an_edit(table, cli):
    page, figure = table.to_html(), table.rows[0].mean
    changes = [
        # Comments that end sooner for a browser than for html.parser, or later.
        ("Legal", "Legal<!--> 5 -->"),
        ("Legal", "Legal<!-- --!> 5 -->"),
        ("Legal", "Legal<!-- -- >"),
        ("Legal", "Legal<![CDATA[ > 5 ]]>"),
        ("Legal", "Legal<!--[if mso]>5<![endif]-->"),
        ("</title>", "<!-- </title> 5 --></title>"),
        ("</title>", "<!-- 5 --></title>"),
        ("</title>", '<meta charset="utf-8"></title>'),
        (figure, f"{figure[0]} {figure[1:]}"),
        (figure, f"{figure[0]}\n{figure[1:]}"),
        (figure, f"{figure[0]}&#1;{figure[1:]}"),
        (figure, f"{figure}&#{'9' * 5000};"),
        ("Pay &amp; ", "Pay&amp; "),
        ("</style>", "td{display:none}</style>"),
        ("</style>", "<!-- -->\n</style>"),
        ("</style>", " </style>"),
        ("</style>", "</ style>"),
        ("<td ", '<td class="skip" '),
        ("<td ", "<td hidden "),
        ("<td ", "<td\xa0"),
        ("></div>\n</main>", "/>\n</main>"),
        ('charset="utf-8"', 'charset="shift_jis"'),
        ('charset="utf-8"', 'charset="utf-8" http-equiv="refresh" content="0; url=other.html"'),
    ]
    copies = [page.replace(old, new) for old, new in changes]
    assert [
        change for change, verdict in zip(changes, verdicts(cli, copies), strict=True) if not verdict["problems"]
    ] == []


@pytest.mark.parametrize(
    "around",
    [
        "See <style>td{{display:none}}</style> {receipt}\n{page}",
        "{page}\nDoubled: {receipt}",
        "{page}Sales earns more.",
    ],
)
def test_a_receipt_does_not_carry_markup_or_words_into_a_page(table, cli, around):
    text = around.format(page=table.to_html(), receipt=table.receipts[0])
    assert cli("audit", "verify", write(Path("page.html"), text)).code in (1, 3)


@pytest.fixture
def upgraded(monkeypatch):
    Ledger.upgrade(shutil.copy(ROOT / "tests/frozen/format-4.db", "old.db"))
    monkeypatch.setenv("DP_LEDGER", "old.db")
    with Ledger("old.db") as ledger:
        yield ledger


def test_a_page_from_0_4_0_is_not_checked_and_the_verdict_says_how_to_check_it(upgraded, cli):
    old_export = (ROOT / "tests/frozen/format-4.jsonl").read_text().splitlines()
    withdrawal = upgraded.withdraw(21, "wrong file")
    untouched, firefox, chromium = verdicts(cli, map(saved, ["0.4.0", "0.4.0-firefox", "0.4.0-chromium"]))
    assert untouched["label"] == firefox["label"] == chromium["label"] == "Not checked"
    assert f"head -n {len(old_export)} " in untouched["not_checked"] and untouched["withdrawn_by"] == withdrawal.id
    assert cli("audit", "export").out.splitlines()[: len(old_export)] == old_export
    assert "checksum" in firefox["not_checked"] and "checksum" not in untouched["not_checked"]
    assert f"head -n {len(old_export)} " in chromium["not_checked"] and chromium["withdrawn_by"] == withdrawal.id
    [forked] = verdicts(cli, [saved("0.4.0").replace(upgraded.entry(21).hash, "a" * 64)])
    assert forked["label"] == "Not genuine"


def test_no_steps_are_given_for_an_entry_that_0_4_0_cannot_read(upgraded, cli):
    entry = upgraded.release(TEAMS, **REQUEST)
    [verdict] = verdicts(cli, [saved("0.4.0").replace(upgraded.entry(21).receipt, entry.receipt)])
    assert f"cannot read entry {entry.id}" in verdict["not_checked"] and "head -n" not in verdict["not_checked"]


def test_a_batch_accepts_its_output_from_0_4_0_unless_it_was_changed(upgraded):
    entry, edited = upgraded.entry(21), write(Path("edited.html"), saved("0.4.0").replace("23.36", "33.36"))
    assert outputs.is_current(outputs.read(PAGES / "0.4.0.html"), entry)
    assert not outputs.is_current(outputs.read(edited), entry)
