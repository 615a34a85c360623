"""The verify page, in Chromium, gives the verdicts that `audit verify` gives."""

import json
import textwrap
from pathlib import Path

import pytest

from tests.support.commands import SIGNED
from tests.support.databases import behind_the_triggers
from tests.support.files import write
from tests.support.requests import REQUEST
from tests.support.web_server import Server

MARKUP = "<img src=x onerror=alert(1)>"
WITHDRAWN, CORRECTED = (f"but {word}, so it no longer stands" for word in ("withdrawn", "corrected"))
ALONE, FAILS = "Verified against itself alone", "Not verified"
ONE, TWO = (f"Verified against {count} signed by example.org/pay" for count in ("1 checkpoint", "2 checkpoints"))

# The files given; then the labels of their items, the ledger's label, and the exit code.
CASES = [
    ("", [], ALONE, 0),
    ("receipts", ["Verified"] * 2, "Verified against 2 receipts", 0),
    ("wrapped-receipts", ["Verified"] * 2, "Verified against 2 receipts", 0),
    ("one-cut-short", ["Verified", "Not checked", "Verified"], "Verified against 2 receipts", 1),
    ("one-cut-to-its-id", ["Not checked", "Verified"], "Verified against 1 receipt", 1),
    ("fork-receipt", [FAILS], FAILS, 3),
    ("empty", ["Not checked"], ALONE, 1),
    ("markup", ["Not checked"], ALONE, 1),
    ("early late key", ["Verified"] * 2, TWO, 0),
    ("two-in-one key", ["Verified"] * 2, TWO, 0),
    ("early", ["Not checked"], ALONE, 1),
    ("early other-key", ["Not checked"], ALONE, 1),
    ("changed-checkpoint key", ["Not checked"], ALONE, 1),
    ("early growth key", ["Verified", "Proven"], TWO, 0),
    ("proof key", ["Proven"], ONE, 0),
    ("changed-proof key", ["Not proven"], ALONE, 3),
    ("withdrawn-proof key", [f"Proven, {WITHDRAWN}"], ONE, 0),
    ("fork-proof key", ["Not proven"], FAILS, 3),
    ("proof fork-proof key", ["Not proven"] * 2, FAILS, 3),
    ("early fork-checkpoint key", ["Verified", FAILS], FAILS, 3),
    ("stands", ["Genuine"], ALONE, 0),
    ("stands-as-csv stands-as-markdown", ["Genuine"] * 2, ALONE, 0),
    ("margin.md change.html average.csv gap.json", ["Genuine"] * 4, ALONE, 0),
    ("change.html", ["Genuine"], ALONE, 0),
    ("before-withdrawal.csv", [f"Genuine, {WITHDRAWN}"], ALONE, 0),
    ("edited.md", ["Not genuine"], ALONE, 3),
    ("stands withdrawn", ["Genuine", f"Genuine, {WITHDRAWN}"], ALONE, 0),
    ("corrected", [f"Genuine, {CORRECTED}"], ALONE, 0),
    ("other-half-width", ["Genuine"], ALONE, 0),
    ("stands empty edited", ["Genuine", "Not checked", "Not genuine"], ALONE, 3),
    ("fork-file", ["Not genuine"], ALONE, 3),
    ("table.xlsx stands", ["Genuine"] * 2, ALONE, 0),
    ("export", ["Verified"], "Verified against 1 receipt", 0),
]
AFTER_DAMAGE_TO_ENTRY_4 = [
    ("stands", ["Genuine"], FAILS, 3),
    ("edited", ["Not genuine"], FAILS, 3),
    ("last-file", ["Not checked"], FAILS, 3),
    ("early late key", ["Verified", "Not checked"], FAILS, 3),
]


@pytest.fixture
def held(file_ledger, cli):
    """Writes the files of a ledger of 6 entries, and of a fork of it after entry 3."""

    def keep(name, *command):
        result = cli(*command)
        assert result.code == 0, result.err
        return write(Path(name), result.out).read_text()

    keep("key", "audit", "keygen", "example.org/pay", *SIGNED)
    keep("other-key", "audit", "keygen", "example.org/pay", "--key-file", "other.key")
    teams = {"team": ["a", "b"] * 30, "salary": [1] * 60}
    for name in ("stands", "withdrawn", "corrected"):
        entry = file_ledger.release(teams, **REQUEST, by_public="team", purpose=MARKUP)
        keep(name, "audit", "show", entry.id, "--json")
    early = keep("early", "audit", "checkpoint", *SIGNED)
    with file_ledger.backup("fork.db") as fork:
        write(Path("fork-receipt"), [fork.record(roster="staff", epsilon=2) for _ in range(3)][-1].receipt)
    keep("before-withdrawal.csv", "compare", 1, 2, "--csv")
    file_ledger.withdraw(2, "wrong month")
    file_ledger.release(teams, **REQUEST, corrects=3, reason="wrong table")
    file_ledger.record(roster="staff", epsilon=1)

    write(Path("two-in-one"), early + keep("late", "audit", "checkpoint", *SIGNED))
    write(Path("changed-checkpoint"), early.replace("\n3\n", "\n2\n"))
    write(Path("changed-proof"), keep("proof", "audit", "prove", 6, *SIGNED).replace("index 5", "index 4"))
    keep("withdrawn-proof", "audit", "prove", 2, *SIGNED)
    keep("growth", "audit", "prove", "--since", "early", *SIGNED)
    keep("fork-proof", "--ledger", "fork.db", "audit", "prove", 6, *SIGNED)
    keep("fork-checkpoint", "--ledger", "fork.db", "audit", "checkpoint", *SIGNED)
    keep("fork-file", "--ledger", "fork.db", "audit", "show", 6, "--json")
    keep("last-file", "audit", "show", 6, "--json")
    keep("stands-as-csv", "audit", "show", 1, "--csv")
    keep("stands-as-markdown", "table", 1, "--markdown")
    margin = keep("margin.md", "table", 1, "--by", "team", "--markdown")
    write(Path("edited.md"), margin.replace("| a |", "| c |"))
    write(Path("change.html"), file_ledger.compare(5, 1, title=MARKUP).to_html())
    file_ledger.table(1).to_xlsx("table.xlsx")
    keep("export", "audit", "export")
    keep("average.csv", "table", 1, 5, "--average", "--csv")
    keep("gap.json", "compare", "1/a", "1/b", "--json")
    content = json.loads(Path("stands").read_text())
    write(Path("edited"), json.dumps(content | {"mean": 5}))
    content["columns"][0]["planned_half_width"] = 5
    write(Path("other-half-width"), json.dumps(content))
    first, second, third = (file_ledger.entry(id).receipt for id in (1, 2, 3))
    write(Path("receipts"), f"Receipt {first}, {second.upper()}")
    write(Path("wrapped-receipts"), textwrap.fill(f"{first} {second}", 50))
    write(Path("one-cut-short"), f"Receipt {first}\nReceipt {second[:30]}\nReceipt {third}")
    write(Path("one-cut-to-its-id"), f"2: {third}")
    write(Path("empty"), "")
    write(Path("markup"), MARKUP)


def on_the_page(page, url, files=(), text="", key=""):
    """The headline, its colour, and the lines of each verdict."""
    page.goto(f"{url}/verify")
    page.get_by_label("Paste it").fill(text)
    page.get_by_label("Verifier key").fill(key)
    page.get_by_label("choose files").set_input_files(files)
    page.get_by_role("button", name="Verify").click()
    headline = page.get_by_role("status")
    title = headline.locator("p").first.inner_text()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    verdicts = [each.locator("> p").all_inner_texts() for each in page.locator(".finding").all()]
    return title, set(headline.get_attribute("class").split()) & {"good", "bad"}, verdicts


def assert_agreement(page, url, cli, case):
    names, labels, ledger_label, code = case
    files = names.split()
    result = cli("audit", "verify", *files)
    printed, as_json = " ".join(result.out.split()), cli("audit", "verify", *files, "--json").json
    title, colour, verdicts = on_the_page(page, url, files)
    assert (result.code, as_json["ok"], as_json["headline"]) == (code, code == 0, title), names
    assert printed.lower().startswith(title.lower()), names
    assert sorted(lines[0].partition(":")[0] for lines in verdicts) == sorted([*labels, ledger_label]), names
    assert [each["label"] for each in [*as_json["items"], as_json["ledger"]]] == [*labels, ledger_label], names
    for lines in verdicts:
        assert lines[0].lower() in printed.lower() and all(line in printed for line in lines[1:2]), names
    is_taken_back = any("no longer stands" in label for label in labels)
    assert ("no longer stands" in title) == is_taken_back, names
    assert colour == ({"bad"} if code == 3 or is_taken_back else {"good"} if code == 0 else set()), names
    if len(files) == 1 and names != "empty":
        pasted = on_the_page(page, url, text=Path(names).read_text())
        assert [lines[1:] for lines in pasted[2]] == [lines[1:] for lines in verdicts] and pasted[1] == colour, names


@pytest.mark.slow
def test_the_page_and_the_command_agree_on_every_case(held, file_ledger, page, cli):
    with Server() as server:
        page.goto(server.link)
        for case in CASES:
            assert_agreement(page, server.url, cli, case)
        pasted = on_the_page(page, server.url, ["growth"], Path("early").read_text(), Path("key").read_text().strip())
        assert pasted[1] == {"good"} and "it is the ledger of the earlier checkpoint" in page.inner_text("main")
        behind_the_triggers(file_ledger.location, "UPDATE entries SET content = '[' WHERE id = 4")
        for case in AFTER_DAMAGE_TO_ENTRY_4:
            assert_agreement(page, server.url, cli, case)


@pytest.mark.parametrize("ledger", [["--no-ledger"], []])
def test_with_no_ledger_items_are_held_against_each_other(held, cli, monkeypatch, ledger):
    if not ledger:
        monkeypatch.delenv("DP_LEDGER")
    for names, outcomes in (
        ("proof", ["holds"]),
        ("proof fork-proof", ["fails", "fails"]),
        ("late fork-checkpoint", ["fails", "fails"]),
        ("late", ["not checked"]),
        ("growth", ["not checked"]),
        ("early fork-proof", ["not checked", "not checked"]),
        ("early growth proof", ["holds"] * 3),
        ("proof last-file stands", ["holds", "holds", "not checked"]),
        ("proof fork-file fork-receipt", ["holds", "fails", "fails"]),
        ("receipts", ["not checked"] * 2),
    ):
        found = cli("audit", "verify", *ledger, *names.split(), "--verifier-key", "key", "--json").json
        assert [each["outcome"] for each in found["items"]] == outcomes and found["ledger"] is None, names


def test_an_export_serves_as_the_ledger_and_an_option_says_what_a_file_must_be(held, cli):
    found = cli("audit", "verify", "--ledger", "absent.db", "--file", "export", "--published", "withdrawn", "--json")
    assert found.code == 0 and found.json["withdrawn_by"] == 4 and WITHDRAWN in found.json["headline"]
    for option, name in (("--published", "receipts"), ("--proof", "early"), ("--checkpoint", "stands")):
        assert cli("audit", "verify", option, name, "--verifier-key", "key").code == 1, option
    for keys in (["key", "other-key"], ["ledger.key"]):
        refused = cli("audit", "verify", "early", *keys)
        assert refused.code == 2 and "PRIVATE" not in refused.out + refused.err


@pytest.mark.parametrize(
    "files",
    [
        "stands-as-markdown receipts",
        "stands-as-markdown stands-as-markdown",
        "receipts early key",
        "key proof",
        "receipts stands stands-as-csv stands-as-markdown",
    ],
)
def test_items_that_are_pasted_together_get_the_verdicts_that_they_get_apart(held, cli, files):
    write(Path("together"), "\n".join(Path(name).read_text() for name in files.split()))
    apart, together = (cli("audit", "verify", *given, "--json").json for given in (files.split(), ["together"]))
    assert together["ok"] and [each["label"] for each in together["items"]] == [
        each["label"] for each in apart["items"]
    ]


def test_with_no_ledger_a_proof_of_a_withdrawal_counts_against_the_figure(held, cli):
    write(Path("of-withdrawal"), cli("audit", "prove", 4, *SIGNED).out)
    found = cli("audit", "verify", "--no-ledger", "withdrawn", "withdrawn-proof", "of-withdrawal", "key", "--json").json
    assert found["headline"].startswith(f"Genuine, {WITHDRAWN}")
