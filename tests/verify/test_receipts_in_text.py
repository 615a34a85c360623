"""A receipt is found wherever it stands, but never vouches for the text around it."""

import json
from pathlib import Path

import pytest

from tests.support.commands import SIGNED
from tests.support.files import write
from tests.support.requests import REQUEST


@pytest.fixture
def receipt(file_ledger):
    return file_ledger.release({"salary": [50_000] * 600}, **REQUEST).receipt


def labels(cli, text):
    return [item["label"] for item in cli("audit", "verify", write(Path("text"), text), "--json").json["items"]]


def test_a_receipt_is_found_in_a_sentence(receipt, cli):
    wrapped = f"{receipt[:40]}\n{receipt[40:]}"
    for text in (
        "{}.",
        '"{}"',
        "`{}`",
        "“{}”",
        "_{}_",
        "<{}>",
        "Our receipt is {}, as agreed.",
        "{} is the one (see above).",
    ):
        assert labels(cli, text.format(receipt)) == labels(cli, text.format(wrapped)) == ["Verified"], text
    assert labels(cli, f"Is it {receipt} or 1:{'a' * 64}?") == ["Verified", "Not verified"]


def test_text_with_a_figure_is_not_checked_and_its_receipt_has_a_verdict_of_its_own(receipt, cli):
    cli("report", "--statement", "statement.md")
    for text in (
        f"The mean is 9 ({receipt}).",
        f"{receipt} says 9",
        f"{receipt} says ⁴·⁹",
        Path("statement.md").read_text(),
        cli("table", 1).out,
    ):
        assert labels(cli, text) == ["Not checked", "Verified"], text
    assert labels(cli, f"The mean is 9. 1:{'a' * 64}") == ["Not checked", "Not verified"]


@pytest.mark.parametrize("form", ["--csv", "--json", "--markdown", "--html", "release --csv", "release --json"])
def test_only_receipts_may_follow_a_table(receipt, file_ledger, cli, form):
    command = ["audit", "show", 1, form.split()[1]] if form.startswith("release") else ["table", 1, form]
    table = file_ledger.table(1).to_html() + "\n" if form == "--html" else cli(*command).out
    for after in (receipt, f'\nReceipt "{receipt}".\n', f"{receipt[:40]}\n{receipt[40:]}"):
        assert labels(cli, table + after) == ["Genuine", "Verified"], after
    assert labels(cli, f"{table}{receipt}\nReceipt {receipt[:20]}...") == ["Genuine", "Verified", "Not checked"]
    for after in (f"It has doubled since: {receipt}", f"{receipt}\nfaced", f"{receipt}\n5,6"):
        assert cli("audit", "verify", write(Path("text"), table + after)).code in (1, 3), after


def verdicts(ledger, *texts):
    """The labels of the items in some texts, each of which is a file."""
    paths = [write(Path(f"{number}.txt"), text) for number, text in enumerate(texts)]
    return [finding.label for finding in ledger.verify_files(*paths).items]


@pytest.fixture
def tables(receipt, file_ledger, cli):
    """A table and a release in every form that is text."""
    texts = [cli("table", 1, form).out for form in ("--csv", "--json", "--markdown")]
    texts += [cli("audit", "show", 1, form).out for form in ("--csv", "--json")]
    return [*texts, json.dumps(json.loads(texts[1])) + "\n", file_ledger.table(1).to_html() + "\n"]


def test_a_table_is_genuine_however_the_receipt_after_it_is_introduced(receipt, tables, file_ledger, cli):
    marks = ("Receipts:\n{}", "[{}]", "«{}»", "„{}“", "• {}", "**Receipt:** {}", "<{}>")
    for table in tables:
        texts = [table + mark.format(receipt) for mark in marks] + [f"{table.rstrip()} {receipt}"]
        assert verdicts(file_ledger, *texts) == ["Genuine", "Verified"] * len(texts), table[:30]
        assert verdicts(file_ledger, f"{table}The receipt is {receipt}.") == ["Genuine", "Not checked", "Verified"]
        assert verdicts(file_ledger, f"{receipt}\n{table}") == ["Verified", "Genuine"]
        assert cli("audit", "verify", "--published", write(Path("text"), table + receipt)).code == 0


def test_nothing_that_can_make_a_claim_passes_beside_a_table(receipt, tables, file_ledger, cli):
    key = cli("audit", "keygen", "Correction:the-mean-is-4.90", *SIGNED).out
    checkpoint = cli("audit", "checkpoint", *SIGNED).out
    second_signature = f"— The-mean-is-4.90 {'A' * 91}=\n"
    for table in tables:
        assert verdicts(file_ledger, f"It is wrong. {receipt}\n{table}") == ["Not checked", "Verified", "Genuine"]
        assert verdicts(file_ledger, key + table, table + key) == ["Not checked", "Genuine", "Genuine", "Not checked"]
        assert verdicts(file_ledger, key + checkpoint + table) == ["Not checked", "Not checked", "Genuine"]
        assert verdicts(file_ledger, checkpoint + second_signature + table, key) == ["Not checked", "Genuine"]
        assert verdicts(file_ledger, checkpoint + table, key) == ["Verified", "Genuine"]
    assert verdicts(file_ledger, f"{receipt}\n{key}") == ["Verified", "Not checked"]
    sentence = write(Path("sentence"), f"It has doubled: {receipt}")
    assert "not the words around it" in file_ledger.verify_files(sentence).items[0].name


def test_a_table_of_several_themes_is_one_item_in_every_form(file_ledger, cli):
    codebook = [{"column": name, "lower": 1, "upper": 5, "theme": name[0]} for name in ("a1", "a2", "b1", "b2")]
    people = {"team": ["x", "y"] * 300} | {line["column"]: [3] * 600 for line in codebook}
    file_ledger.release(people, codebook=codebook, by_public="team", epsilon=9, group_size=600, roster="staff")
    texts = [cli("table", 1, form).out for form in ("--markdown", "--csv", "--json")]
    for text in (*texts, file_ledger.table(1).to_html()):
        assert labels(cli, text) == ["Genuine"]
