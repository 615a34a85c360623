"""`record --from`."""

import datetime
from decimal import Decimal

import pytest

from ledger import Conflict, Refusal
from tests.support.files import write
from tests.support.workbooks import write_book

HEAD = "roster,epsilon\n"


def added(ledger, path, text):
    return ledger.record_from(write(path, text)).added


def test_equal_rows_are_separate_and_a_grown_file_adds_only_its_new_rows(ledger, cli, tmp_path):
    path = tmp_path / "old.csv"
    assert added(ledger, path, HEAD + "staff,0.5\nstaff,0.5\n") == 2
    assert added(ledger, path, "Epsilon;Roster\n0,50;staff\n0,5;staff\n") == 0
    write(path, HEAD + "other,1\nstaff,0.5\nstaff,0.5\nstaff,0.5\n")
    assert "would record 2 new rows" in cli("record", "--from", path, "--dry-run").out and len(ledger.entries()) == 2
    assert "Recorded 2 new rows, epsilon 1.5 in all. Passed over 2 rows" in cli("record", "--from", path).out
    assert ledger.report("staff").total_epsilon == Decimal("1.5") and ledger.verify().ok


def test_in_doubt_a_row_is_counted(ledger, tmp_path):
    assert added(ledger, tmp_path / "a.csv", HEAD + "staff,0.5\nstaff,1\n") == 2
    assert added(ledger, tmp_path / "b.csv", HEAD + "staff,0.5\n") == 1
    replaced = ledger.record_from(write(tmp_path / "a.csv", HEAD + "staff,0.5\nstaff,2\n"))
    assert (replaced.added, replaced.counted_again, ledger.record_from(tmp_path / "a.csv").added) == (2, 1, 0)


def test_a_date_or_a_key_tells_a_repeat_even_in_a_changed_file(ledger, tmp_path):
    head, path = "roster,epsilon,released_at,key\n", tmp_path / "a.csv"
    assert added(ledger, path, head + "staff,1,2026-01-31,\nstaff,2,,k\nstaff,3,2026-02-01,\n") == 3
    ledger.void(1, "never published")
    assert added(ledger, path, head + "staff,1,2026-01-31,\nstaff,2,,k\nstaff,4,2026-02-01,\n") == 1
    with pytest.raises(Conflict, match="line 3"):
        added(ledger, tmp_path / "b.csv", head + "staff,5,,\nstaff,9,,k\n")
    assert ledger.report().total_epsilon == 9


@pytest.mark.parametrize("suffix", [".xlsx", ".xls", ".ods"])
def test_a_workbook_gives_every_option(file_ledger, tmp_path, suffix):
    header = ("Roster", "Epsilon", "Released at", "lower", "upper", "--group-size", "mean", "unit", "Ticket")
    row = ("staff", 0.1, datetime.date(2026, 3, 31), 0, "200,000.00", "1.000", 91234.5, "USD", 77)
    result = file_ledger.record_from(write_book(tmp_path / f"old{suffix}", [["Earlier releases"], header, row]))
    entry = file_ledger.entry(1)
    assert (entry.epsilon, entry.sensitivity, entry.mean, entry.mean_error) == (Decimal("0.1"), 200_000, 91234.5, 2000)
    assert (str(entry.released_at.date()), result.ignored_columns) == ("2026-03-31", ("Ticket",))


@pytest.mark.parametrize(
    "day", ["31/01/2026", "1/31/2026", "31.01.2026", "2026/01/31", "31 Jan 2026", "2026-01-31 09:00"]
)
def test_a_date_with_one_reading_is_read(file_ledger, tmp_path, day):
    added(file_ledger, tmp_path / "a.csv", f"roster,epsilon,released_at\nstaff,1,{day}\n")
    assert str(file_ledger.entry(1).released_at.date()) == "2026-01-31"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "staff,1\nstaff,0\nstaff,1\n,1\n", r'(?s)line 3: "epsilon".*line 5: "roster"'),
        (HEAD + "staff,1\nstaff,0,5\n", "line 3.*fields"),
        (HEAD + 'staff,1\nstaff,"1,250"\n', "line 3.*decimal="),
        (HEAD + "staff,1\nTotal,1\n", "line 3.*totals"),
        ("roster,epsilon,released_at\nstaff,1,01/02/2026\n", "line 2.*day first"),
        ("roster,epsilon,released_at\nstaff,1,46053\n", "line 2.*released_at"),
        ("roster,epsilon,key\nstaff,1,k\nstaff,1,k\n", "line 3.*same key"),
        ("roster,epsilon,relesed_at\nstaff,1,2026-01-01\n", 'to "released_at"'),
        ("team,epsilon\nstaff,1\n", 'no column "roster"'),
        (HEAD, "no rows"),
    ],
)
def test_one_bad_row_records_nothing(file_ledger, tmp_path, text, message):
    with pytest.raises(Refusal, match=message):
        added(file_ledger, tmp_path / "a.csv", text)
    assert file_ledger.entries() == []


@pytest.mark.parametrize(
    "text",
    [
        "roster,epsilon,month,about\nstaff,0.5,{},Survey\n",
        "roster,epsilon,released_at,month\nstaff,0.5,2026-03-31,{}\n",
        "roster,epsilon,\nstaff,0.5,{}\n",
    ],
)
def test_rows_that_differ_only_in_what_is_not_read_are_asked_about(ledger, tmp_path, text):
    path = tmp_path / "a.csv"
    assert (added(ledger, path, text.format("January")), ledger.record_from(path).added) == (1, 0)
    with pytest.raises(Refusal, match=r"line 2.*count_again=True.*same_rows=True"):
        added(ledger, path, text.format("February"))
    assert ledger.record_from(path, same_rows=True).added == 0
    assert [ledger.record_from(path, count_again=again).added for again in (True, True, False)] == [1, 0, 0]
    assert ledger.report().total_epsilon == 1 and ledger.verify().ok and "ruary" not in "".join(ledger.export())


def test_keyed_rows_need_no_question(file_ledger, tmp_path):
    text = "roster,epsilon,key,month\nstaff,0.5,k,{}\n"
    assert [added(file_ledger, tmp_path / "a.csv", text.format(month)) for month in ("Jan", "Feb")] == [1, 0]
