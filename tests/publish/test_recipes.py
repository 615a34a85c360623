"""Every form of every table can be made again from its recipe. An edit shows, even with its checksum made anew."""

import json
import re
from pathlib import Path

import pytest

from ledger.publish import checksums, html_page
from ledger.publish.page_tokens import tokens_of
from tests.support.commands import verdicts
from tests.support.files import write

PEOPLE = {"team": ["Sales", "Legal", "R&D/--> x"] * 200, "sex": ["Female", "Male"] * 300}
CODEBOOK = [{"column": name, "lower": 1, "upper": 5, "theme": "Mood"} for name in ("q1", "q2")]
SURVEY = {"codebook": CODEBOOK, "by_public": ["team", "sex"], "epsilon": 2, "group_size": 600, "roster": "staff"}
COMMANDS = {
    "margin": ["table", 1, "--by", "team"],
    "average": ["table", 1, 2, "--average", "--by", "sex"],
    "theme": ["table", "1/team=R&D/--> x", "--column", "Mood", "--by", "sex"],
    "title": ["table", 2, "--title", 'Our "survey",  é --> dp-ledger table 0123456789abcdef'],
    "gap": ["compare", "1/sex=Female", "1/sex=Male", "--by", "team"],
    "change": ["compare", 2, 1, "--by", "sex"],
    "each group": ["compare", 1, "--by", "sex"],
}
FORMS = "--markdown", "--html", "--csv", "--json"


@pytest.fixture
def surveys(file_ledger):
    for answers in ([1, 2, 4, 5], [2, 3, 4]):
        file_ledger.release(PEOPLE | dict.fromkeys(("q1", "q2"), (answers * 200)[:600]), **SURVEY)
    return file_ledger


def made(cli, command, form):
    result = cli(*command, form, *(["page.html"] if form == "--html" else []))
    assert result.code == 0, result.err
    return Path("page.html").read_text() if form == "--html" else result.out


def resealed(text):
    """With the checksum that a forger would work out."""
    if text.startswith("{"):
        content = {name: value for name, value in json.loads(text).items() if name != "checksum"}
        return json.dumps(content | {"checksum": checksums.seal_of(content)})
    if text.startswith("<"):
        return re.sub(r'(?<=data-checksum=")\w+', html_page.checksum_of(tokens_of(text)), text)
    *_, seal = re.finditer(r"(<!-- )?(dp-ledger table \w{16})( -->)?", text)
    anew = checksums.seal_of(text[: seal.start()] + text[seal.end() :])
    return text[: seal.start(2)] + anew + text[seal.end(2) :]


def edits(text):
    """Some of its figures and labels, one at a time."""
    start = text.find("<main")
    figures = [found for found in re.finditer(r"(?<=[0-9]\.[0-9])[0-9]", text) if found.start() > start]
    for found in figures[:: len(figures) // 3]:
        yield f"{text[: found.start()]}{(int(found[0]) + 5) % 10}{text[found.end() :]}"
    yield text.replace("Male", "Men", 1) if "Male" in text else text.replace("Legal", "Board", 1)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_it_is_genuine_until_a_figure_or_a_label_is_edited(surveys, cli, command, form):
    text = made(cli, command, form)
    untouched = [text, text.replace("\n", "\r\n"), f"\ufeff{text}", resealed(text)]
    edited = [*edits(text), *map(resealed, edits(text))]
    found = verdicts(cli, [*untouched, *edited])
    assert [each["label"] for each in found] == ["Genuine"] * len(untouched) + ["Not genuine"] * len(edited)
    assert all("differs from what the ledger gives" in each["problems"][0] for each in found[-len(edited) // 2 :])
    assert found[0]["recipe"].startswith(f"dp-ledger {command[0]} ")


@pytest.mark.parametrize("form", FORMS)
def test_a_file_from_before_a_withdrawal_is_genuine_but_no_longer_stands(surveys, cli, form):
    path = write(Path("change"), made(cli, [*COMMANDS["change"], "--title", "Ours"], form))
    surveys.withdraw(1, "wrong file")
    said = " ".join(cli("audit", "verify", path).out.split())
    assert said.startswith("Genuine, but withdrawn, so it no longer stands") and "Entry 1: Withdrawn by entry 3" in said
    assert "title is the publisher's own" in said and "recipe: dp-ledger compare 2 1 --by sex --title Ours" in said


@pytest.mark.parametrize("form", FORMS)
def test_another_version_s_file_is_accused_only_by_its_checksum_or_its_receipt(surveys, cli, form):
    text = re.sub(r"version=[^&]+", "version=9.1", made(cli, COMMANDS["margin"], form))
    differing = text.replace("Legal", "Board", 1)
    forked = differing.replace(surveys.entry(1).receipt, f"1:{'a' * 64}")
    found = verdicts(cli, [resealed(text), resealed(differing), differing, resealed(forked)])
    assert [each["label"] for each in found] == ["Genuine", "Not checked", "Not genuine", "Not genuine"]


def test_a_space_or_a_line_break_that_changes_what_is_seen_is_an_edit(surveys, cli):
    page, markdown = (made(cli, COMMANDS["margin"], form) for form in ("--html", "--markdown"))
    edited = [
        page.replace("<td class", "<td\xa0class", 1),
        *(markdown.replace("|\n| &", f"|{gap}| &", 1) for gap in (" ", "\n\n")),
    ]
    assert [each["label"] for each in verdicts(cli, edited)] == ["Not genuine"] * 3


def test_a_recipe_names_only_entries_and_the_options_of_its_command(surveys, cli):
    budget = surveys.budget("staff", 9).receipt
    text, entry = made(cli, COMMANDS["margin"], "--markdown"), f"entry={surveys.entry(1).receipt}"
    others = ["html=out.html", "ledger=other.db", "by=nothing", "column=%00", "withdrawn=1", "", "entry=7", "title="]
    others += [f"entry={budget}", f"{entry}/nobody", f"{entry}&average=True"]
    recipes = [text.replace("by=team", f"by=team&{each}") for each in others]
    recipes += [text.replace("command=table", f"command={name}") for name in ("release", "compare", "table&command=x")]
    recipes.append(text.replace(f"&{entry}", ""))
    assert {each["label"] for each in verdicts(cli, map(resealed, recipes))} == {"Not genuine"}
    assert not Path("out.html").exists() and len(surveys.entries()) == 3


def test_python_s_forms_are_genuine_however_the_json_is_laid_out(surveys, cli):
    result = surveys.table(surveys.entry(1), by="team")
    as_json = [json.dumps(result.to_json(), sort_keys=True), json.dumps(result.to_json(), ensure_ascii=False, indent=1)]
    assert {each["label"] for each in verdicts(cli, [result.to_html(), result.to_markdown(), *as_json])} == {"Genuine"}


def test_a_statement_has_its_date_and_its_title_and_is_not_checked(surveys, cli):
    for name in ("statement.md", "statement.html"):
        assert cli("report", "--statement", name, "--title", "Ours <b>").code == 0
        text, [verdict] = Path(name).read_text(), verdicts(cli, [Path(name).read_text()])
        assert "Ours" in text and "<b>" not in text and f"made on {surveys.entry(1).recorded_at.year}-" in text
        assert verdict["label"] == "Not checked" and "It is a statement" in verdict["not_checked"]
    assert cli("report", "--title", "Ours").code == 2


def test_a_job_s_table_tells_of_a_withdrawn_period_and_its_output_is_rebuilt(file_ledger, cli):
    write(Path("cash.csv"), "withdrawn\n" + "5\n" * 200)
    job = 'source = "cash.csv"\ncolumn = "withdrawn"\nbounds = [0, 9]\nepsilon = 1\ngroup_size = 200\nroster = "staff"'
    when = 'every = "year"\nstart = "2020"\noutput = "out/{period}.md"'
    write(Path("jobs.toml"), f'ledger = "${{DP_LEDGER}}"\n[jobs.cash]\n{job}\n{when}\n')
    assert cli("batch", "run", "jobs.toml").code == 0
    [output] = Path("out").iterdir()
    file_ledger.withdraw(1, "wrong file")
    cli("batch", "run", "jobs.toml")
    assert (
        "| withdrawn |" in output.read_text() and cli("table", "--job", "cash", "--markdown").out == output.read_text()
    )
    said = " ".join(cli("audit", "verify", output).out.split())
    assert said.startswith("Genuine:") and "It shows entry 1 as withdrawn" in said and "Withdrawn by entry 2" in said
