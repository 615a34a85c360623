"""The reference pages agree with the product."""

import re
import tomllib
from decimal import Decimal
from importlib.metadata import version

import pytest

import ledger as package
from docs import generate
from ledger import Ledger, limits
from ledger.batch import config
from tests.support.databases import sql
from tests.support.files import ROOT, write
from tests.support.manual import DOCS, code_in

REFERENCE = DOCS / "reference"
OUT_OF_DATE = "The page is out of date. Run: make docs PIP_CONSTRAINT=constraints.txt"


def text_of(page):
    return (REFERENCE / page).read_text(encoding="utf-8")


def sections_of(page):
    return dict(re.findall(r"(?ms)^##+ (.*?)\n(.*?)(?=^##|\Z)", text_of(page)))


def unwrapped(text):
    return "".join(text.split())


def test_the_example_query_works(ledger, location):
    ledger.record(epsilon=0.5, roster="staff", analyst="team-a", released_at="2026-03-31")
    assert sql(location, code_in(REFERENCE / "auditing.md", "sql")[0]) == [("staff", "team-a", 1, 0.5)]


def test_the_example_batch_file_loads(tmp_path):
    [text] = code_in(REFERENCE / "batches.md", "toml")
    assert config.load(write(tmp_path / "jobs.toml", text)).jobs.keys() == tomllib.loads(text)["jobs"].keys()


def test_the_python_page_is_current():
    assert text_of("python.md").split() == generate.generated("python.md").split(), OUT_OF_DATE


def test_the_command_line_page_is_current():
    """Click adds words of its own, so the whole page is compared only on the version that CI pins."""
    sections = sections_of("command-line.md")
    commands = {context.command_path: context.command for context in generate.command_contexts()}
    assert [heading for heading in sections if heading.startswith("dp-ledger")] == list(commands), OUT_OF_DATE
    for name, command in commands.items():
        options = [option for option in command.params if getattr(option, "help", None) and not option.hidden]
        our_words = [command.help.replace("\b", ""), *(option.opts[0] for option in options)]
        our_words += [option.help for option in options if option.name != "version"]
        assert [text for text in our_words if unwrapped(text) not in unwrapped(sections[name])] == [], OUT_OF_DATE
    if f"click=={version('click')}" in (ROOT / "constraints.txt").read_text().split():
        # Click caches a command's help option, which lacks -h if another test built the first context by hand.
        page, current = (
            unwrapped(text.replace("-h, --help", "--help"))
            for text in (text_of("command-line.md"), generate.generated("command-line.md"))
        )
        assert page == current, OUT_OF_DATE


def test_the_python_page_shows_exactly_the_public_names_of_ledger():
    shown = re.findall(r"(?m)^### Ledger\.(\w+)$", text_of("python.md"))
    assert sorted(shown) == [name for name in dir(Ledger) if not name.startswith("_")]


def test_the_python_page_shows_every_name_that_the_package_exports():
    assert set(package.__all__) <= set(re.findall(r"`(\w+)`", text_of("python.md"))) | sections_of("python.md").keys()


@pytest.mark.parametrize("view", ["releases", "release_columns", "release_groups"])
def test_the_views_have_the_documented_columns(file_ledger, view):
    sections = [text for heading, text in sections_of("views.md").items() if view in heading or "every" in heading]
    documented = re.findall(r"(?m)^\| `(\w+)` \|", "".join(sections))
    assert sorted(documented) == sorted(row[1] for row in sql(file_ledger.location, f"PRAGMA table_info({view})"))


def test_the_limits_are_those_of_the_code():
    rows = re.findall(r"(?m)^\|.*\| ([\d,e-]+)( MB)?.*\| `(\w+)` \|$", text_of("limits.md"))
    for number, megabytes, name in rows:
        assert Decimal(number.replace(",", "")) * (10**6 if megabytes else 1) == getattr(limits, name), name
    # MAX_LINES_NAMED only shortens a message.
    on_input = {name for name in vars(limits) if name.startswith(("MIN_", "MAX_"))} - {"MAX_LINES_NAMED"}
    assert on_input <= {name for _, _, name in rows}
