"""The reference pages agree with the product."""

import re
import tomllib

from ledger.batch import config
from ledger.model.entries import FIELDS
from tests.support.databases import sql
from tests.support.files import write
from tests.support.manual import DOCS, code_in

REFERENCE = DOCS / "reference"


def names_on(page):
    return set(re.findall(r"`(\w+)`", (REFERENCE / page).read_text()))


def test_the_example_query_works(ledger, location):
    ledger.record(epsilon=0.5, roster="staff", analyst="team-a", released_at="2026-03-31")
    assert sql(location, code_in(REFERENCE / "auditing.md", "sql")[0]) == [("staff", "team-a", 1, 0.5)]


def test_the_example_batch_file_loads(tmp_path):
    [text] = code_in(REFERENCE / "batches.md", "toml")
    assert config.load(write(tmp_path / "jobs.toml", text)).jobs.keys() == tomllib.loads(text)["jobs"].keys()


def test_every_field_of_an_entry_is_documented():
    assert set(FIELDS) <= names_on("json.md")


def test_the_views_have_the_documented_columns(file_ledger):
    views = ("releases", "release_columns", "release_groups")
    columns = {row[1] for view in views for row in sql(file_ledger.location, f"PRAGMA table_info({view})")}
    assert names_on("views.md") == {*views, *columns}
