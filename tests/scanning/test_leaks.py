"""Neither a cell nor the true mean reaches an output, an exception or the ledger."""

import json
import re
import traceback
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ledger import InvalidOption, LedgerError
from ledger.model.requests import Columns, ReleaseRequest
from tests.support.commands import run_advisory_script
from tests.support.databases import sql
from tests.support.files import write
from tests.support.requests import REQUEST, flags
from tests.support.sums import sums
from tests.support.workbooks import write_book

MARKER = "73911"
# With 73911.4217 and 1000, the sum is 74911.4217 and the mean 37455.71085.
SECRETS = (MARKER, "73,911", "74911.42", "37455.710", "37,455.71")


def test_a_release_shows_and_stores_no_value_and_no_true_mean(file_ledger, cli, route, tmp_path):
    path = write(
        tmp_path / "pay.csv", "id,salary\n" + "".join(f"x{MARKER}{n},{MARKER}.4217\nb{n},1000\n" for n in range(300))
    )
    said = [
        cli("release", path, *flags(person_column="id"), *form) for form in ([], ["--json"], ["--csv"], ["--dry-run"])
    ]
    said += [cli("audit", "export"), cli("report", "--html", "report.html")]
    assert all(result.code == 0 for result in said)
    text = repr(said) + Path(file_ledger.location).read_bytes().decode("latin-1") + Path("report.html").read_text()
    hashes = [value for entry in file_ledger.entries() for value in (entry.hash, entry.previous_hash, entry.request)]
    estimates = [repr(value) for entry in file_ledger.entries() for value in (entry.mean, *entry.interval_95)]
    for random_digits in hashes + estimates:
        text = text.replace(random_digits, "")
    assert not [secret for secret in (f"{MARKER}.4", f"x{MARKER}", *SECRETS[2:4]) if secret in text]
    assert all(abs(entry.mean - 37455.71085) > 1e-4 for entry in file_ledger.entries())


class Hostile:
    def __iter__(self):
        raise RuntimeError(f"the value {MARKER} is bad")


def parquet(path):
    pq.write_table(pa.table({"salary": [MARKER, f"x{MARKER}"]}), path)
    return path


@pytest.mark.parametrize(
    "source",
    [
        lambda at: write(at / "a.csv", f"id,salary\na,{MARKER}\nb,x{MARKER}\n"),
        lambda at: write(at / "a.csv", f"id,salary\na,{MARKER},5\nb,1\n"),
        lambda at: write(at / "a.csv", f'id,salary\na,"{MARKER}\nb,1\n'),
        lambda at: write(at / "a.csv", f"id,salary\na,{MARKER}\nb,5 x{MARKER}\n"),
        lambda at: write(at / "a.csv", f"salary{MARKER},{MARKER}\nb,1\n"),
        lambda at: write(at / "a.csv", f"id,salary\na,{MARKER}\n", "utf-16"),
        lambda at: write(at / "a.csv.gz", f"{MARKER},salary\n"),
        lambda at: write(at / "a.json", f'[{{"salary": {MARKER}x}}]'),
        lambda at: write(at / "a.parquet", f"PAR1{MARKER}"),
        lambda at: write(at / "a.xls", f"{MARKER},salary\n"),
        lambda at: parquet(at / "a.parquet"),
        lambda at: write_book(at / "a.xlsx", [("id", "salary"), ("a", int(MARKER)), ("b", f"x{MARKER}")]),
        lambda at: write(at / "a.csv", "id,salary\n" + "a,1\n" * 300_000 + f"a,{MARKER},5\n" + "a,1\n" * 30_000),
        lambda at: Hostile(),
    ],
)
def test_a_refusal_carries_no_cell_in_its_text_its_chain_or_its_frames(file_ledger, tmp_path, source, recwarn):
    with pytest.raises(LedgerError) as raised:
        file_ledger.release(source(tmp_path), **REQUEST)
    error = raised.value
    frames = [
        frame.f_locals for frame, _ in traceback.walk_tb(error.__traceback__) if "/ledger/" in frame.f_code.co_filename
    ]
    assert error.__context__ is None and error.__cause__ is None and frames
    seen = json.dumps([str(error), error.args, frames, [str(each.message) for each in recwarn]], default=repr)
    assert not [secret for secret in SECRETS if secret in seen.replace(str(tmp_path), "")]


SPELLINGS = ["annual  salary", "Annual\nSalary", "annual\tsalary ", "annual \u200b salary", "ａnnual\xa0 salary"]


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("option", ["by_public", "where_public", "person_column"])
def test_no_spelling_of_the_value_column_serves_as_a_label(file_ledger, cli, tmp_path, option, spelling):
    path = write(tmp_path / "pay.csv", f"id,annual salary\na,{MARKER}\n")
    named = f"{spelling}={MARKER}" if option == "where_public" else spelling
    result = cli("release", path, *flags(column="annual salary", **{option: named}))
    assert (result.code, result.out) == (2, "") and "value column" in result.err and file_ledger.entries() == []


@pytest.mark.parametrize("kind", ["csv", "json", "frame", "database"])
def test_every_route_compares_the_columns_that_it_resolved(monkeypatch, tmp_path, kind):
    monkeypatch.setattr(ReleaseRequest, "__post_init__", lambda request: None)  # The early check, by name.
    sql("hr.db", 'CREATE TABLE pay AS SELECT 5 AS "annual salary"')
    source = {
        "csv": write(tmp_path / "pay.csv", "id,annual salary\na,5\nb,6\n"),
        "json": write(tmp_path / "pay.json", '{"annual salary": 5}'),
        "frame": {"annual salary": [5]},
        "database": "sqlite:///hr.db",
    }[kind]
    with pytest.raises(InvalidOption, match="value column"):
        sums(source, column="annual salary", by_public=SPELLINGS[0], table="pay" if kind == "database" else None)


def test_the_advisory_s_script_finds_the_entries_that_leaked(file_ledger, monkeypatch, capsys):
    data = {"annual salary": [5], "team": ["a"]}
    asked = REQUEST | {"column": "annual salary", "public_column": "annual salary"}
    file_ledger.release(data, **asked, by_public="team")
    file_ledger.release(data | {"bonus": [1]}, **asked | {"column": ["annual salary", "bonus"]}, by_public="team")
    monkeypatch.setattr(
        ReleaseRequest,
        "resolve_columns",
        lambda request, find: Columns((0,), (0,) * len(request.group_columns), {}, None, None),
    )
    file_ledger.release(data, **asked, by_public=SPELLINGS[0])
    file_ledger.release(data, **asked | {"group_size": 1}, where_public=f"{SPELLINGS[3]}=5")
    run_advisory_script("A leak in 0.1.0")
    assert re.findall(r"Entry (\d)", capsys.readouterr().out) == ["3", "4"]
