"""Workbooks whose header has merged titles, in each format."""

import pytest

from ledger import Ledger, Refusal
from tests.support.sums import sums
from tests.support.workbooks import Merged, write_book

HEADER = [
    ["Payroll 2026"],
    [Merged("staff_no", 2), Merged("Earnings", 1, 2), None, Merged("Net", 2)],
    [None, "Base", "Bonus"],
]
PEOPLE = [["e1", 30_000, 1_000, 20_000], ["e2", 40_000, 2_000, 25_000], ["e3", 56_000, 0, 36_000]]
BASE, NET = [30_000, 40_000, 56_000], [20_000, 25_000, 36_000]


@pytest.fixture(params=[".xlsx", ".xls", ".ods"])
def path(request, tmp_path):
    return tmp_path / f"pay{request.param}"


def test_titles_of_both_rows_are_found_in_either_order(path):
    write_book(path, HEADER + PEOPLE)
    for columns in (["Base", "Net"], ["Net", "Base"]):
        assert sums(path, column=columns, person_column="staff_no") == sums({"Base": BASE, "Net": NET}, column=columns)


def test_leaving_out_the_second_header_row_by_hand_loses_no_person(path):
    options = {"column": "Net", "person_column": "staff_no"}
    assert sums(write_book(path, HEADER + PEOPLE), skip_after_header=1, **options) == sums(NET)
    write_book(path, [*HEADER, [None, "USD", "USD", "USD"], *PEOPLE])
    with pytest.raises(Refusal, match="skip_after_header=2"):
        sums(path, skip_after_header=1, **options)
    assert sums(path, skip_after_header=2, **options) == sums(NET)


@pytest.mark.parametrize("column", ["Base", "Net"])
def test_ids_under_a_title_that_is_merged_down_are_checked(path, column):
    write_book(path, [*HEADER, *PEOPLE, PEOPLE[0]])
    with pytest.raises(Refusal, match=r"row 7.*staff_no"):
        sums(path, column=column, group_size=4, one_row_per_person=None)


def test_a_title_over_two_columns_names_neither(path):
    for rows, options in [
        (HEADER + PEOPLE, {"column": "Earnings", "skip_after_header": 1}),
        (HEADER + PEOPLE, {"column": "Net", "by_public": "Earnings"}),
        ([["staff_no", Merged("Earnings", 1, 2)], *PEOPLE], {"column": "Earnings"}),
    ]:
        with pytest.raises(Refusal, match='"Earnings" is merged across'):
            sums(write_book(path, rows), person_column="staff_no", **options)


def test_a_column_that_is_merged_sideways_for_the_layout_is_one_column(path):
    rows = [["id", Merged("salary", 1, 2)], *([f"e{pay}", Merged(pay, 1, 2)] for pay in BASE)]
    assert sums(write_book(path, rows)) == sums(BASE)


def test_a_note_that_is_merged_down_beside_the_table_hides_no_person(path):
    rows = [["id", "salary", Merged("Confidential", 3)], *([f"e{pay}", pay] for pay in BASE)]
    with pytest.raises(Refusal, match=r"row 2: a merged cell joins.*group_size"):
        sums(write_book(path, rows))
    assert sums(path, group_size=3) == sums(BASE)


@pytest.mark.parametrize("options", [{"column": "Net", "skip_after_header": 1}, {"column": "Net"}, {"column": "Base"}])
def test_ids_under_a_title_that_is_merged_across_are_checked(path, options):
    header = [[Merged("Employee ID", 1, 2), None, Merged("Net", 2), "Pay"], ["Number", "Site", None, "Base"]]
    write_book(path, header + [[f"e{row // 2}", "x", 100, 200] for row in range(4)])
    with pytest.raises(Refusal, match=r"row 4.*Employee ID"):
        sums(path, group_size=4, one_row_per_person=None, **options)
    with pytest.raises(Refusal, match='"Employee ID", which seems to name people'):
        sums(path, one_row_per_person=True, **options)


@pytest.mark.parametrize("corner", ["Team", None])
@pytest.mark.parametrize("under_the_title", [2026, None])
def test_the_lower_row_of_a_header_is_never_a_person(path, corner, under_the_title):
    header = [[Merged(corner, 2), "salary", Merged("Pay", 1, 2)], [None, under_the_title, 2025, 2026]]
    write_book(path, header + [["a", pay, 1, 2] for pay in BASE])
    with pytest.raises(Refusal, match=r"row 2: a merged cell joins.*skip_after_header=1"):
        sums(path, fill_missing=0)
    assert sums(path, fill_missing=0, skip_after_header=1) == sums(BASE)


@pytest.mark.parametrize("columns", [["Base", "Net"], ["Net", "Base"], ["Base"]])
def test_skipping_is_refused_where_it_could_count_from_either_header_row(path, columns):
    options = {"column": columns, "person_column": "staff_no", "skip_after_header": 1}
    write_book(path, HEADER + PEOPLE)
    for size in ({}, {"group_size": 3, "per_person": "sum"}):
        with pytest.raises(Refusal, match="rows 2 to 3, so it is unclear from which of them skip_after_header counts"):
            sums(path, **size, **options)
    write_book(path, [*HEADER, [None, "USD", "USD", "USD"], *PEOPLE])
    assert sums(path, group_size=3, **options) == sums({"Base": BASE, "Net": NET}, column=columns)


@pytest.mark.parametrize("columns", [["Pay", "Net"], ["Net", "Pay"]])
def test_a_title_that_is_not_merged_is_found_from_the_other_header_row(path, columns):
    header = [[Merged("Team", 2), Merged("Pay", 1, 2), None, "Net"], [None, "Pay", "Bonus"]]
    assert sums(write_book(path, header + PEOPLE), column=columns) == sums({"Pay": BASE, "Net": NET}, column=columns)


@pytest.mark.parametrize("marker", [None, "staff_no", "Base"])
def test_a_codebook_lists_the_title_of_each_column(path, marker):
    rows = Ledger.codebook(write_book(path, HEADER + PEOPLE), column=marker)
    assert [row["column"] for row in rows] == ["staff_no", "Base", "Bonus", "Net"]
