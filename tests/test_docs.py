"""The docs' examples run, and what they name exists."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import click
import pytest

from ledger import Ledger
from ledger.batch import config
from ledger.cli import cli
from ledger.model.entries import FIELDS
from tests.support.databases import sql
from tests.support.files import ROOT, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "sh") or blocks(page, "python")], ids=lambda page: page.name
)
@pytest.mark.slow
def test_the_examples_run(page):
    """`make` is left to .ci/run, which is what runs this test."""
    shutil.copytree(ROOT / "config", "config", ignore=shutil.ignore_patterns("*.db", "published"))
    script = re.sub(r"(?m)^(make|source|pip) .*$", "", "".join(blocks(page, "sh")))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    commands = [["bash", "-euo", "pipefail", "-c", script]]
    commands += [[sys.executable, "-c", code] for code in blocks(page, "python") if "check_export" not in code]
    for command in commands:
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert (result.returncode, result.stderr) == (0, "")


def test_the_sql_and_the_batch_file_in_the_docs_work(ledger, location, tmp_path):
    ledger.record(epsilon=0.5, roster="staff", analyst="team-a", released_at="2026-03-31")
    assert sql(location, blocks(ROOT / "docs/auditing.md", "sql")[0]) == [("staff", "team-a", 1, 0.5)]
    [text] = blocks(ROOT / "docs/batches.md", "toml")
    assert config.load(write(tmp_path / "jobs.toml", text)).jobs.keys() == tomllib.loads(text)["jobs"].keys()


def options(command):
    own = {name for parameter in command.params for name in parameter.opts}
    return own.union(*map(options, command.commands.values())) if isinstance(command, click.Group) else own


def test_no_list_of_commands_cuts_a_line_short():
    for group in [cli, *(each for each in cli.commands.values() if isinstance(each, click.Group))]:
        text = group.get_help(click.Context(group, terminal_width=78))
        assert "..." not in text.partition("Publish figures:" if group is cli else "Commands:")[2], group.name


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_option_and_link_exists(page):
    text = page.read_text()
    assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", text)) <= options(cli) | {"--help"}
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists(), target
        headings = re.findall(r"(?m)^#+ (.*)$", path.read_text()) if anchor else [""]
        assert anchor in [re.sub(r"[^\w-]", "", each.lower().replace(" ", "-")) for each in headings]


@pytest.mark.parametrize("page", sorted({*PAGES, *ROOT.glob("*.md")}), ids=lambda page: page.name)
def test_no_page_has_the_marks_of_a_merge(page):
    assert not re.findall(r"^[<=>]{7}.*", page.read_text(), re.MULTILINE)


def test_every_field_of_an_entry_is_documented():
    assert set(FIELDS) <= set(re.findall(r"`(\w+)`", (ROOT / "docs/reference.md").read_text()))


def reference(start, end):
    return (ROOT / "docs/reference.md").read_text().partition(start)[2].partition(end)[0]


def test_the_ledger_class_shows_what_the_reference_shows():
    listed = [row.split("|")[1] for row in reference("| which gives |\n", "\n\n").splitlines()]
    assert set(re.findall(r"`(\w+)[(`]", "".join(listed))) == {name for name in dir(Ledger) if name[0] != "_"}


def test_the_views_have_the_documented_columns(file_ledger):
    views = ("releases", "release_columns", "release_groups")
    columns = {row[1] for view in views for row in sql(file_ledger.location, f"PRAGMA table_info({view})")}
    assert set(re.findall(r"`(\w+)`", reference("## Views", "## Limits"))) == {*views, *columns}
