"""A source is exactly the data that the user named, or it is refused."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ledger import Conflict, Refusal
from ledger.sources import duck
from ledger.sources.failures import hiding_raw_values
from ledger.sources.table import SourceTable
from tests.support.commands import finish, start, without_root_powers
from tests.support.databases import sql
from tests.support.files import write, write_rows
from tests.support.requests import REQUEST, flags
from tests.support.sums import sums
from tests.support.workbooks import write_book


def part(path, **columns):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns or {"salary": [1, 2]}), path)
    return Path(path)


def saved(path, **columns):
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    writers = {".csv": write_rows, ".xlsx": write_book, ".parquet": lambda path, _: part(path, **columns)}
    return writers[Path(path).suffix](Path(path), rows)


@pytest.mark.parametrize("change", [os.replace, shutil.copyfile, lambda new, old: os.remove(old)])
@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
def test_a_file_that_changes_after_its_header_was_read_is_refused(file_ledger, monkeypatch, suffix, change):
    path, swapped = saved(f"pay{suffix}", salary=[50, 61], bonus=[1, 7]), saved(f"new{suffix}", bonus=[1], salary=[5])

    def once(table, column):
        monkeypatch.setattr(SourceTable, "index", index)
        change(swapped, path)
        return index(table, column)

    index = SourceTable.index
    monkeypatch.setattr(SourceTable, "index", once)
    with pytest.raises(Refusal, match="changed while it was being read"):
        file_ledger.release(path, **REQUEST)
    assert file_ledger.entries() == []


def test_a_part_that_arrives_during_the_scan_is_noticed(monkeypatch):
    part("pay/a.parquet")
    monkeypatch.setattr(SourceTable, "index", lambda table, column: part("pay/b.parquet") and 0)
    with pytest.raises(Refusal, match="changed while"):
        sums("pay")


@pytest.mark.parametrize(
    "link",
    [
        lambda: os.symlink("2026", "pay/latest"),
        lambda: os.symlink("a.parquet", "pay/2026/b.parquet"),
        lambda: os.link("pay/2026/a.parquet", "pay/2026/b.parquet"),
        lambda: os.symlink("..", "pay/2026/up"),
    ],
)
def test_a_part_that_a_link_reaches_again_is_refused(link):
    part("pay/2026/a.parquet")
    link()
    with pytest.raises(Refusal, match=r"twice.*link"):
        sums("pay")


def test_a_link_to_a_part_elsewhere_is_read_once():
    part("pay/a.parquet")
    os.symlink(part("other/b.parquet").parent.absolute(), "pay/more")
    assert sums("pay") == sums([1, 2, 1, 2])


@pytest.mark.parametrize("source", ["lake", "lake/pay", "lake/pay/data", "lake/pay/data/year=2026", "linked"])
@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/00001-a.metadata.json", "Iceberg"),
        ("_spark_metadata/0", "Spark stream"),
    ],
)
def test_no_folder_of_a_table_with_a_log_is_read(source, log, kind):
    folder = part("lake/pay/data/year=2026/a.parquet").parent
    os.mkdir("linked")
    os.symlink(folder.absolute(), "linked/2026")
    assert sums(source) == sums([1, 2])
    write(Path("lake/pay", log), "{}")
    with pytest.raises(Refusal, match=kind):
        sums(source)


@pytest.mark.parametrize(("source", "scratch"), [("pay", "pay"), ("pay", "pay/y=1"), ("pay/y=1", "pay")])
def test_a_folder_that_is_being_written_waits(source, scratch):
    part("pay/y=1/a.parquet")
    os.mkdir(f"{scratch}/_temporary")
    with pytest.raises(Refusal, match="still being written"):
        sums(source)


@pytest.mark.parametrize("locked", ["pay", "pay/y=1", "pay/y=1/a.parquet"])
def test_what_may_not_be_read_is_told_as_that(file_ledger, locked):
    part("pay/y=1/a.parquet")
    os.chmod(locked, 0)
    result = finish(start("release", "pay", *flags(), preexec_fn=without_root_powers))
    os.chmod(locked, 0o700)
    assert result.code == 1 and "permission denied" in result.err


def test_a_shortage_of_memory_is_told_as_that():
    with pytest.raises(Refusal, match="not enough memory"), hiding_raw_values("a"), duck.connect() as db:
        db.execute("SET memory_limit = '2MB'; SELECT count(DISTINCT md5(i::VARCHAR)) FROM range(9_000_000) t(i)")


@pytest.fixture
def two_of_each(postgresql):
    first, second = postgresql.new_database(), postgresql.new_database()
    sql(first, "CREATE TABLE pay AS SELECT 1 AS salary; CREATE SCHEMA us; CREATE TABLE us.pay AS SELECT 2 AS salary")
    sql(second, "CREATE TABLE pay AS SELECT 3 AS salary")
    return first, second.rpartition("/")[2]


def test_a_url_that_reaches_other_data_is_another_source(file_ledger, two_of_each, monkeypatch):
    url, other = two_of_each
    asked = REQUEST | {"table": "pay", "key": "k"}
    file_ledger.release(url, **asked)
    for query in ("options=-csearch_path%3Dus", f"dbname={other}", "host=localhost", "port=1", "service=us"):
        with pytest.raises(Conflict):
            file_ledger.release(f"{url}?{query}", **asked)
    assert file_ledger.release(url.replace("s3cr3t", "rotated") + "?sslmode=disable", **asked).replayed
    assert file_ledger.release(f"{url}?dbname={other}", **asked | {"key": "j"}).source.endswith(f"/{other}#pay")
    monkeypatch.setenv("PGOPTIONS", "-csearch_path=us")
    with pytest.raises(Conflict):
        file_ledger.release(url, **asked)


def test_a_key_that_the_first_release_stored_for_a_url_still_replays(file_ledger, two_of_each, postgresql):
    url, asked = two_of_each[0], REQUEST | {"table": "pay", "key": "k"}
    stored_as = f"postgresql://127.0.0.1/{url.rpartition('/')[2]} on port {postgresql.port}"
    first = file_ledger.release(url, **asked, source_label=stored_as)
    for retry in (url, f"{url}?options=-csearch_path%3Dus"):
        assert file_ledger.release(retry, **asked).receipt == first.receipt


def test_row_level_security_is_refused_through_a_view_too(postgresql):
    url = postgresql.new_database()
    sql(
        url,
        f"CREATE ROLE narrowed LOGIN PASSWORD '{postgresql.PASSWORD}'; "
        "CREATE TABLE pay AS SELECT generate_series(1, 9) AS salary; ALTER TABLE pay ENABLE ROW LEVEL SECURITY; "
        "CREATE POLICY low ON pay USING (salary < 5); GRANT SELECT ON pay TO narrowed; "
        "CREATE VIEW seen AS SELECT * FROM pay; ALTER VIEW seen OWNER TO narrowed",
    )
    assert sums(url, table="pay")[0][1] == 9
    for table in ("pay", "seen"):
        with pytest.raises(Refusal, match="row-level security"):
            sums(url.replace("owner", "narrowed"), table=table)


def test_a_dict_of_columns_is_read_by_its_values_and_rows_or_refused():
    frame = pd.DataFrame({"team": list("aabb"), "salary": [10, 10, 90, 90]})
    for same in (frame.to_dict("list"), frame.to_dict("series")):
        assert sums(same, by_public="team") == sums(frame, by_public="team")
    with pytest.raises(Refusal, match="a column that is a dict"):
        sums(frame.to_dict())
    with pytest.raises(Refusal, match="indexes differ"):
        sums({"team": frame.team, "salary": frame.salary.sort_values(ascending=False)}, by_public="team")
