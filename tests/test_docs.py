"""The manual's examples run and print what it shows, and the options and pages that it names exist."""

import re

import click
import pytest

from ledger.cli import cli
from tests.support.files import ROOT, write
from tests.support.manual import DOCS, is_run, matches, read_blocks, run_examples

MANUAL = sorted(DOCS.rglob("*.md"))
PAGES = [*ROOT.glob("*.md"), *MANUAL]
# These pages' examples need a database server or an old ledger, so other tests run them.
RUN_ELSEWHERE = [DOCS / "guides/privacy-officer.md", DOCS / "advisories.md"]
WITH_EXAMPLES = [
    page for page in [ROOT / "README.md", *MANUAL] if page not in RUN_ELSEWHERE and any(map(is_run, read_blocks(page)))
]


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.slow
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=name_of)
def test_the_examples_run_and_print_what_the_page_shows(page):
    run_examples(page)


@pytest.mark.parametrize(
    "text",
    [
        "```sh\nfalse\ntrue\n```",
        "```sh\necho A warning >&2\n```",
        "```sh\necho 2 left\n```\n```text output\n3 left\n```",
        "```sh\necho Done\n```\n```text output exit=1\nDone\n```",
    ],
)
def test_a_wrong_example_is_caught(text, tmp_path):
    with pytest.raises(AssertionError, match="printed:"):
        run_examples(write(tmp_path / "page.md", text))


def test_only_the_figures_and_marks_of_a_noisy_output_may_differ():
    shown = "Sales  3.1 (2.9 to 3.3)\n...\nDone."
    assert matches(shown, "Sales 13.25 ▲ (-2 to 4)\nLegal 2\nDone.", noisy=True)
    assert not matches(shown, "Legal 3.1 (2.9 to 3.3)\nDone.", noisy=True)
    assert not matches(shown, "Sales 3.1 (2.9 to 3.3)\nDone. And more.", noisy=True)


def options(command):
    names = {name for parameter in command.params for name in parameter.opts}
    return names.union(*map(options, command.commands.values())) if isinstance(command, click.Group) else names


def test_no_list_of_commands_cuts_a_line_short():
    for group in [cli, *(command for command in cli.commands.values() if isinstance(command, click.Group))]:
        text = group.get_help(click.Context(group, terminal_width=78, **cli.context_settings))
        assert "..." not in text.partition("Publish figures:" if group is cli else "Commands:")[2], group.name


def links_in(page):
    """Return the file and the anchor of each link on the page."""
    links = re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text())
    return [((page.parent / target).resolve() if target else page, anchor) for target, anchor in links]


def anchors_in(page):
    headings = re.findall(r"(?m)^#+ (.*)$", page.read_text())
    return {re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings}


@pytest.mark.parametrize("page", [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL], ids=name_of)
def test_every_option_exists(page):
    assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", page.read_text())) <= options(cli) | {"--help"}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_link_leads_somewhere(page):
    for target, anchor in links_in(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors_in(target), f"{target}#{anchor}"


def test_the_index_links_to_every_page():
    index = DOCS / "README.md"
    assert set(MANUAL) - {target for target, _ in links_in(index)} == {index}


def test_every_page_that_the_code_names_exists():
    # The benchmarks install an earlier version in a subfolder, and it names the pages of its own manual.
    files = [*ROOT.glob("ledger/**/*.py"), *ROOT.glob("benchmarks/*.py")]
    texts = [path.read_text() for path in [*files, ROOT / "config/alerts.yml", ROOT / "config/jobs.toml"]]
    assert {ROOT / name for text in texts for name in re.findall(r"docs/[\w/-]+\.md", text)} <= set(MANUAL)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_no_page_has_the_marks_of_a_merge(page):
    assert not re.findall(r"^[<=>]{7}.*", page.read_text(), re.MULTILINE)
