"""Past a limit, the refusal is clear and needs little memory."""

import gzip
import resource
import zipfile

import pytest

from ledger import limits
from tests.support.commands import finish, start
from tests.support.files import write
from tests.support.requests import flags
from tests.support.sums import sums
from tests.support.workbooks import write_ods

MEMORY_CAP = 700 * 2**20


def endless_line(at):
    with gzip.open(at / "a.csv.gz", "wb", compresslevel=1) as file:
        file.write(b"id,salary\na,")
        for _ in range(800):
            file.write(b"9" * 2**20)
    return at / "a.csv.gz"


def inflating(at, part, megabytes, suffix="xlsx"):
    with (
        zipfile.ZipFile(at / f"a.{suffix}", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
        book.open(part, "w") as file,
    ):
        for _ in range(megabytes):
            file.write(b" " * 10**6)
    return at / f"a.{suffix}"


def repeating(at, rows, columns):
    cell = f'<table:table-cell table:number-columns-repeated="{columns}"><text:p>salary</text:p></table:table-cell>'
    row = f'<table:table-row table:number-rows-repeated="{rows}">{cell}</table:table-row>'
    return write_ods(at / "a.ods", f"<table:table>{row}</table:table>")


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (endless_line, "line 2: it is longer than 2,000,000"),
        (lambda at: write(at / "a.csv", "id,salary" + ",x" * limits.MAX_COLUMNS + "\n"), "over 20,000 columns"),
        (
            lambda at: write(at / "a.csv", "id,salary\n" + "".join(f"{n},1\n" for n in range(10_001))),
            "over 10,000 groups",
        ),
        (lambda at: inflating(at, "xl/worksheets/sheet1.xml", 1001), "unpacks to over 1,000 MB"),
        (lambda at: inflating(at, "a.csv", 1001, "zip"), "unpacks to over 1,000 MB"),
        (lambda at: inflating(at, "xl/sharedStrings.xml", 201), "unpacks to over 200 MB"),
        (lambda at: repeating(at, 1, 10**9), "over 20,000 columns"),
        (lambda at: repeating(at, 10**9, 1), "over 16,777,216 rows"),
        (lambda at: write(at / "a.json", '{"id": 1, "salary": 1, "x": ' + "[" * 150 + "]" * 150 + "}"), "100 deep"),
        (lambda at: write(at / "a.json", '{"id": 1, "salary": 1, "x": ' + "[" * 10**6), "100 deep"),
        (lambda at: write(at / "a.json", '{"id": 1, "salary": 1, "x": "' + "a" * 10**7 + '"}'), "longer than"),
    ],
)
@pytest.mark.slow
def test_past_a_limit_the_refusal_fits_under_a_memory_cap(file_ledger, tmp_path, source, words):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))

    result = finish(start("release", source(tmp_path), *flags(by_public="id"), preexec_fn=cap))
    assert result.code == 1 and words in result.err and file_ledger.entries() == []


@pytest.mark.slow
def test_right_at_the_limits_a_file_is_read(tmp_path, route):
    many = write(tmp_path / "a.csv", "id,salary\n" + "".join(f"{n},1\n" for n in range(limits.MAX_GROUPS)))
    assert len(sums(many, by_public="id", labels_are_public=True)) == limits.MAX_GROUPS
    assert sums(write(tmp_path / "b.csv", f"id,salary\n{'a' * 1_900_000},1\n")) == sums([1])
