import datetime
import re
import zipfile

import openpyxl
import pytest
import xlsxwriter

from ledger import Refusal
from tests.support.requests import REQUEST
from tests.support.sums import sums, true_mean
from tests.support.workbooks import ERROR, Merged, Shown, write_book, write_ods

HEADER = ("id", "salary")


@pytest.fixture(params=[".xlsx", ".xls", ".ods"])
def path(request, tmp_path):
    return tmp_path / f"pay{request.param}"


def test_titles_offsets_empty_rows_and_text_numbers_are_read(path):
    rows = [["Salary"], [], [None, "ID", " Salary "], [None, "a", 100], [], [None, "b", "$300.00", "a note"]]
    assert sums(write_book(path, rows)) == sums([100, 300])


def test_a_cell_shown_as_a_percentage_is_that_many_percent(path):
    write_book(path, [HEADER, ("a", Shown(0.07, "percent")), ("b", "12%")])
    assert sums(path, unit="percent", bounds=(0, 100)) == sums([7, 12], bounds=(0, 100))
    with pytest.raises(Refusal, match=r'row 2.*unit="percent"'):
        sums(path)


def test_a_cell_shown_in_another_currency_is_refused(path):
    write_book(path, [HEADER, ("a", Shown(100, "USD")), ("b", Shown(300, "EUR"))])
    for unit in ("USD", None):
        with pytest.raises(Refusal, match=r'sheet "Pay", row 3.*currency'):
            sums(path, unit=unit)


def test_a_stored_number_has_one_reading_whatever_the_decimal_mark(path):
    assert true_mean(write_book(path, [HEADER, ("a", 17.583), ("b", "2,417")]), decimal=",") == pytest.approx(10)


def test_an_error_cell_is_a_missing_value(path):
    write_book(path, [HEADER, ("a", 100), ("b", ERROR), ("c", None)])
    assert true_mean(path, fill_missing=250) == pytest.approx(200)
    with pytest.raises(Refusal, match=r"row 3, row 4.*fill_missing"):
        sums(path)


@pytest.mark.parametrize(("cell", "cause"), [(datetime.date(2026, 1, 31), "a date"), (True, "not a number")])
def test_dates_and_booleans_are_never_filled(path, cell, cause):
    with pytest.raises(Refusal, match=f"row 3.*{cause}"):
        sums(write_book(path, [HEADER, ("a", 1), ("b", cell), ("c", 2)]), fill_missing=0)


def test_an_uncalculated_formula_is_never_filled_nor_taken_for_zero(tmp_path):
    rows = [HEADER, ("a", 1), ("b", "=B2*2"), ("c", 2)]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "empty.xlsx")
    for path in (
        tmp_path / "empty.xlsx",
        *(write_book(tmp_path / f"a.{kind}", rows) for kind in ("xlsx", "xls", "ods")),
    ):
        with pytest.raises(Refusal, match=r"row 3.*never calculated"):
            sums(path, fill_missing=0)


def test_a_calculated_formula_gives_its_result(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "pay.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["salary", 100])
        sheet.write_formula(2, 0, "=A2*3", None, 300)
    assert sums(tmp_path / "pay.xlsx") == sums([100, 300])


def test_the_sheet_is_the_only_visible_one_with_the_column_or_is_asked_for(path):
    sheets = {"Old": [HEADER, ("a", 1)], "Notes": [["Read me"]], "May": [HEADER, ("a", 5)]}
    assert true_mean(write_book(path, sheets, hidden=["Old"])) == pytest.approx(5)
    assert true_mean(path, sheet=" old") == pytest.approx(1)
    with pytest.raises(Refusal, match=r'"Old", "May".*sheet'):
        sums(write_book(path, sheets))
    with pytest.raises(Refusal, match='no sheet "June"'):
        sums(path, sheet="June")


def test_a_total_row_and_a_gap_in_one_column_are_refused(path):
    with pytest.raises(Refusal, match=r"row 4.*skip_footer=1"):
        sums(write_book(path, [HEADER, ("a", 1), ("b", 2), ("Total", 3)]))
    write_book(path, [(None, "salary"), (None, 100), (), (None, 300)])
    assert true_mean(path, group_size=3, fill_missing=200) == pytest.approx(200)
    with pytest.raises(Refusal, match=r"row 3.*group_size"):
        sums(path)


def test_a_damaged_workbook_is_refused(path):
    whole = write_book(path, [HEADER, ("a", 73911)]).read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(Refusal, match="damaged") as refusal:
        sums(path)
    assert "73911" not in str(refusal.value)


def test_a_wrong_stated_size_drops_no_row(tmp_path):
    whole = write_book(tmp_path / "whole.xlsx", [HEADER, ("a", 100), ("b", 300)])
    with zipfile.ZipFile(whole) as old, zipfile.ZipFile(tmp_path / "pay.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb'<dimension ref="[^"]*"', b'<dimension ref="A1:B2"', old.read(name)))
    assert sums(tmp_path / "pay.xlsx") == sums([100, 300])


def test_repeated_ods_rows_each_count(tmp_path):
    header = '<table:table-cell office:value-type="string"><text:p>salary</text:p></table:table-cell>'
    cell = '<table:table-cell office:value-type="float" office:value="5"/>'
    rows = f"<table:table-row>{header}</table:table-row>"
    rows += f'<table:table-row table:number-rows-repeated="4">{cell}</table:table-row>'
    assert sums(write_ods(tmp_path / "a.ods", f"<table:table>{rows}</table:table>")) == sums([5] * 4)


@pytest.mark.parametrize("blank", [1, 2, 4, 5])
@pytest.mark.parametrize("options", [{"by_public": "team", "group_size": 6}, {"by_public": "team"}, {}])
def test_under_a_merged_label_no_size_depends_on_a_value(path, blank, options):
    rows = [[Merged("x", 3), 1], [None, 2], [None, 3], [Merged("y", 3), 4], [None, 5], [None, 6]]
    rows[blank][1] = None
    write_book(path, [("team", "salary"), *rows])
    with pytest.raises(Refusal, match=f"row {blank + 2}: .*nothing but a merged cell.*type NA"):
        sums(path, ignore_missing=True, **options)
    rows[blank][1] = "NA"
    write_book(path, [("team", "salary"), *rows])
    filled_down = {"team": list("xxxyyy"), "salary": [value for _, value in rows]}
    assert sums(path, ignore_missing=True, **options) == sums(filled_down, ignore_missing=True, **options)


def test_a_blank_value_over_several_rows_is_not_several_people(path):
    write_book(path, [("team", "salary"), (Merged("x", 4), Merged(1, 2)), (None, None), (None, Merged(None, 2))])
    with pytest.raises(Refusal, match="nothing but a merged cell"):
        sums(path, ignore_missing=True, by_public="team")


@pytest.mark.parametrize("size", ["auto", 2])
def test_a_footer_that_is_merged_downwards_is_one_row(path, size):
    write_book(path, [("name", "salary"), ("a", 100), ("b", 100), (Merged("Confidential", 3), None)])
    assert sums(path, skip_footer=1, fill_missing=0, group_size=size) == sums([100, 100])


def test_a_merged_label_holds_for_all_its_rows_and_a_merged_value_for_none(path):
    write_book(path, [("team", "id", "salary"), (Merged("x", 2), "a", 100), (None, "b", 300), (None, "c", 900)])
    assert [group[:2] for group in sums(path, by_public="team")] == [("", 1), ("x", 2)]
    write_book(path, [HEADER, ("a", Merged(100, 2)), ("b", None), ("c", 5)])
    with pytest.raises(Refusal, match=r"row 3.*merged"):
        sums(path, fill_missing=0)


def test_an_empty_row_between_people_in_a_sheet_may_be_a_person(path):
    with pytest.raises(Refusal, match=r"row 3.*group_size"):
        sums(write_book(path, [HEADER, ("a", 100), (), ("b", 500)]), fill_missing=0)
    assert true_mean(path, fill_missing=0, group_size=3) == pytest.approx(200)


@pytest.mark.parametrize("skip_footer", [None, 1])
def test_a_table_s_totals_row_is_not_data_and_skip_footer_drops_no_one_in_its_place(tmp_path, skip_footer):
    with xlsxwriter.Workbook(tmp_path / "pay.xlsx") as book:
        columns = [{"header": "id", "total_string": "Résultat"}, {"header": "salary", "total_function": "average"}]
        book.add_worksheet().add_table(
            "B2:C5", {"data": [("a", 100), ("b", 300)], "total_row": True, "columns": columns}
        )
    assert sums(tmp_path / "pay.xlsx", skip_footer=skip_footer) == sums([100, 300])


def test_an_east_asian_date_is_no_number_and_an_escaped_line_end_is_no_text(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "pay.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["team", "salary", "joined"])
        for row, team in enumerate(["Sales\r", "Sales"], 1):
            sheet.write_row(row, 0, [team, 100])
            sheet.write(row, 2, 45_000, book.add_format({"num_format": 31}))
    assert [group[:2] for group in sums(tmp_path / "pay.xlsx", by_public="team")] == [("Sales", 2)]
    with pytest.raises(Refusal, match="a date"):
        sums(tmp_path / "pay.xlsx", column="joined")


def test_the_unit_of_a_scaled_display_is_not_the_number_s(tmp_path):
    cells = [
        '"string"><text:p>salary',
        '"float" office:value="1500"><text:p>1.5 kg',
        '"float" office:value="2.5"><text:p>2,50 kg',
    ]
    rows = (
        f"<table:table-row><table:table-cell office:value-type={cell}</text:p></table:table-cell></table:table-row>"
        for cell in cells
    )
    path = write_ods(tmp_path / "a.ods", f"<table:table>{''.join(rows)}</table:table>")
    assert true_mean(path, unit="g") == pytest.approx(2000)


def merged(path, rows, *areas):
    """The cells that a merge hides keep what they hold, as they do in LibreOffice."""
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for area in areas:
            sheet.merge_range(area, None)
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return path


@pytest.mark.parametrize("area", ["B2:C2", "C2:C3", "B2:C3"])
def test_a_value_that_a_merge_hides_is_not_counted(tmp_path, area):
    path = merged(tmp_path / "a.xlsx", [("id", "bonus", "salary"), ("a", 1, 2), ("b", 3, 4)], area)
    with pytest.raises(Refusal, match="merged"):
        sums(path, fill_missing=0)


def test_a_value_does_not_become_the_label_that_it_is_merged_with(tmp_path):
    path = merged(tmp_path / "a.xlsx", [("id", "salary", "team"), ("a", 73911, None), ("b", 3, "x")], "B2:C2")
    with pytest.raises(Refusal, match='row 2: "team" is merged'):
        sums(path, by_public="team")


@pytest.mark.parametrize("value", [3, None])
def test_a_merged_label_does_not_depend_on_whether_its_row_has_a_value(file_ledger, tmp_path, value):
    rows = [("site", "team", "salary"), ("x", "HQ", 1), ("HQ", None, value), ("y", "HQ", 2)]
    options = REQUEST | {"group_size": 3, "by_public": "team", "ignore_missing": True}
    entry = file_ledger.release(merged(tmp_path / "a.xlsx", rows, "A3:B3"), **options)
    assert [(group.group, group.group_size) for group in entry.groups] == [("HQ", 3)]


def test_a_page_mark_is_one_cell_however_many_it_is_merged_over(tmp_path):
    rows = [("id", "team", "salary"), ("a", "x", 1), ("Page 2", None, None), ("b", "x", 3), ("c", "x", 9)]
    with pytest.raises(Refusal, match=r"row 3.*one filled cell"):
        sums(merged(tmp_path / "a.xlsx", rows, "A3:B3"), fill_missing=0)
