"""A workbook has the printed figures as numbers, and is genuine until a value or a number format is changed."""

import csv
import io
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import openpyxl
import pytest
from openpyxl.chart import BarChart
from openpyxl.comments import Comment
from openpyxl.formatting.rule import CellIsRule
from openpyxl.styles import Font

from ledger.batch import outputs
from ledger.publish import sheets
from tests.support.files import write

LABELS = ["=1+1", "#N/A", "007", "Job_x0020_Title", "x005F_y", *(f"Team {number}" for number in range(7))]
CODEBOOK = [{"column": f"q{number}", "lower": 1, "upper": 5, "theme": "Mood"} for number in range(12)]
PEOPLE = {"team": LABELS * 50} | {line["column"]: [5, 1, *[3] * 10] * 50 for line in CODEBOOK}
SURVEY = {"by_public": "team", "epsilon": 50, "group_size": 600, "roster": "staff"}


@pytest.fixture
def small(file_ledger):
    """A ledger of one release, whose table is in table.xlsx."""
    file_ledger.release(PEOPLE, codebook=CODEBOOK[:1], **SURVEY)
    file_ledger.table(1).to_xlsx("table.xlsx")
    return file_ledger


def cells_of(worksheet):
    return [cell for row in worksheet.iter_rows() for cell in row if cell.value is not None]


def first_figure(book):
    return next(cell for cell in cells_of(book.worksheets[0]) if cell.data_type == "n" and "." in cell.number_format)


def verdicts_after(cli, changes):
    """The verdict on table.xlsx after each change to it, each made with openpyxl."""
    for number, change in enumerate(changes):
        change(book := openpyxl.load_workbook("table.xlsx"))
        book.save(f"{number}.xlsx")
    return cli("audit", "verify", *(f"{number}.xlsx" for number in range(len(changes))), "--json").json["items"]


def rewritten(path, part, old, new):
    """A copy of table.xlsx with some of one part's XML replaced."""
    with zipfile.ZipFile("table.xlsx") as source, zipfile.ZipFile(path, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(old, new, 1) if name == part else source.read(name))
    return path


def test_the_sheets_have_one_grid_of_numbers_the_rows_of_the_csv_and_the_notes(file_ledger, cli):
    file_ledger.release(PEOPLE, codebook=CODEBOOK, **SURVEY)
    result = cli("table", 1, "--xlsx", "table.xlsx", "--csv")
    rows = list(csv.DictReader(io.StringIO(result.out)))
    grid, data, notes = openpyxl.load_workbook("table.xlsx").worksheets

    corner = grid[grid.freeze_panes]
    figures = [cell for cell in cells_of(grid) if cell.data_type == "n"]
    assert sorted(cell.value for cell in figures) == sorted(float(row["mean"]) for row in rows)
    assert corner.row <= 5 and figures[0].column == corner.column == 2
    assert grid.print_title_rows == f"$1:${corner.row - 1}" and grid.print_title_cols == "$A:$A"
    assert len({cell.column for cell in figures}) == len(LABELS) + 1
    for mark, sign in (("above", "▲"), ("below", "▼")):
        marked = sorted(float(row["mean"]) for row in rows if row["against_everyone"] == mark)
        assert marked and sorted(cell.value for cell in figures if sign in cell.number_format) == marked
    assert set(LABELS[:3]) <= {cell.value for cell in cells_of(grid) if cell.data_type == "s" and cell.row < corner.row}

    headings, *values = data.values
    assert [row[headings.index("mean")] for row in values] == [float(row["mean"]) for row in rows]
    assert {cell.data_type for cell in cells_of(data)} == {"s", "n"}
    assert ("Receipt", file_ledger.entry(1).receipt) in notes.values
    assert cli("audit", "verify", "table.xlsx").code == 0


@pytest.mark.parametrize(
    ("printed", "value", "number_format"),
    [
        ("52,300", 52300, "#,##0"),
        ("4.50 kg/m2", 4.5, '#,##0.00" kg/m2"'),
        ("▲ +0.30", 0.3, '"▲ +"#,##0.00;"▲ -"#,##0.00;"▲ "#,##0.00'),
        ("▼ -1.5%", -0.015, '"▼ "#,##0.0%;"▼ -"#,##0.0%;"▼ "#,##0.0%'),
        ("30.41%", 0.3041, "#,##0.00%"),
        *((text, text, "General") for text in ("–", "1.0 to 2.0", "-2 to -1", '5 "', "1,234,567,890,123,456")),
    ],
)
def test_a_figure_is_a_number_that_is_shown_as_it_is_printed(printed, value, number_format):
    assert sheets._figure(printed)[:2] == (value, number_format)


def test_a_comparison_and_a_recipe_that_is_longer_than_a_cell_are_genuine(small, cli):
    assert cli("compare", "1/007", "1/Team 1", "--xlsx", "gap.xlsx").out == "Wrote gap.xlsx\n"
    small.compare(1, title="é" * 200).to_xlsx(Path("groups.xlsx"))
    assert [label for label, _ in openpyxl.load_workbook("groups.xlsx")["Notes"].values].count("Recipe") > 1
    findings = small.verify_files("gap.xlsx", "groups.xlsx")
    assert findings.ok and "Appearance" in findings.items[0].sentences[0]


def test_values_and_number_formats_are_compared_and_appearance_is_not(small, cli):
    def forge(book):
        first_figure(book).value += 1
        book.save("forged.xlsx")
        *others, notes = outputs.read(Path("forged.xlsx"))._sheets
        book["Notes"].cell(len(notes.rows), 2, sheets.checksum_of([*others, notes._replace(rows=notes.rows[:-1])]))

    harmless = [lambda book: None, lambda book: setattr(first_figure(book), "font", Font(bold=True))]
    edits = [
        lambda book: setattr(first_figure(book), "value", first_figure(book).value + 1e-9),
        lambda book: setattr(first_figure(book), "value", str(first_figure(book).value)),
        lambda book: setattr(first_figure(book), "number_format", '"9.99"'),
        lambda book: setattr(first_figure(book), "number_format", f'"{first_figure(book).number_format}"'),
        lambda book: setattr(cell := first_figure(book), "number_format", cell.number_format.replace(",", ',""')),
        lambda book: book["Data"].delete_rows(3),
        lambda book: book["Table"].cell(90, 30, "Provisional"),
        lambda book: book["Notes"].cell(book["Notes"].max_row, 3, "Provisional"),
        lambda book: book.create_sheet("Summary", 0),
        forge,
    ]
    found = verdicts_after(cli, [*harmless, *edits])
    assert [verdict["label"] for verdict in found] == ["Genuine"] * len(harmless) + ["Not genuine"] * len(edits)
    assert "differs from what the ledger gives" in found[-1]["problems"][0]


def test_a_workbook_with_more_than_plain_cells_is_not_checked(small, cli):
    changes = [
        ("formulas", lambda book: setattr(first_figure(book), "value", "=2+2")),
        ("drawings", lambda book: book["Table"].add_chart(BarChart())),
        ("drawings", lambda book: setattr(first_figure(book), "comment", Comment("It is 5.", ""))),
        ("hidden", lambda book: setattr(book["Notes"], "sheet_state", "veryHidden")),
        ("hidden", lambda book: setattr(book["Table"].row_dimensions[5], "hidden", True)),
        ("hidden", lambda book: setattr(book["Table"].column_dimensions["B"], "width", 0.1)),
        ("merged", lambda book: book["Table"].merge_cells("A1:B1")),
        ("conditional", lambda book: book["Table"].conditional_formatting.add("A1:D9", CellIsRule("equal", ["1"]))),
        ("no recipe", lambda book: book.remove(book["Notes"])),
    ]
    for (cause, _), verdict in zip(changes, verdicts_after(cli, [change for _, change in changes]), strict=True):
        assert cause in verdict["not_checked"]
    second_first_row = b'<row r="1"><c r="A1"><v>5</v></c></row></sheetData>'
    Path("cut.xlsx").write_bytes(Path("table.xlsx").read_bytes()[:2000])
    for path in ("cut.xlsx", rewritten("twice.xlsx", "xl/worksheets/sheet1.xml", b"</sheetData>", second_first_row)):
        assert cli("audit", "verify", path).out.startswith("Not checked")


def test_only_xml_that_is_known_to_be_harmless_is_checked(small):
    sheet, styles, links = "xl/worksheets/sheet1.xml", "xl/styles.xml", "xl/_rels/workbook.xml.rels"
    with zipfile.ZipFile("table.xlsx") as archive:
        address = re.search(rb'<c r="(B[0-9]+)"[^>]*><v>', archive.read(sheet))[1]
    at_the_end = [
        b"<headerFooter><oddHeader>&amp;CIndex 4.90</oddHeader></headerFooter>",
        b"<headerFooter><firstFooter>Index 4.90</firstFooter></headerFooter>",
        b'<hyperlinks><hyperlink ref="B9" location="Notes!A1" tooltip="4.90"/></hyperlinks>',
        b'<dataValidations><dataValidation sqref="B9" prompt="4.90"/></dataValidations>',
        b"<sheetData/>",
    ]
    edits = [
        (sheet, b'r="%s"' % address, b'r="B99"'),
        (sheet, b"</v>", b"</v><v>4.9</v>"),
        (sheet, b"</v>", b"</v><is><t>4.9</t></is>"),
        (sheet, b"<v>", b"<v>0_"),
        (sheet, b"<v>", b"<v>0<!-- -->"),
        (sheet, b"<v>", b'<v xmlns="">'),
        (sheet, b"</t>", b"</t><t>4.9</t>"),
        (sheet, b"<sheetView ", b'<sheetView topLeftCell="A9" '),
        (sheet, b"<c ", b'<c vm="1" '),
        *((sheet, b"</worksheet>", xml + b"</worksheet>") for xml in at_the_end),
        (styles, b"</numFmts>", b'<x:numFmt xmlns:x="urn:x" numFmtId="164" formatCode="0"/></numFmts>'),
        (styles, b"<numFmt ", b'<numFmt numFmtId="164" formatCode="0"/><numFmt '),
        (styles, b'horizontal="right"', b'horizontal="fill"'),
        (links, b'"styles.xml"', b'"theme/theme1.xml"'),
        ("xl/workbook.xml", b"Print_Titles", b"Print_Area"),
    ]
    paths = [rewritten(f"{number}.xlsx", *edit) for number, edit in enumerate(edits)]
    for edit, finding in zip(edits, small.verify_files(*paths).items, strict=True):
        assert finding.label == "Not checked", edit


def test_each_of_several_tables_has_a_sheet_with_frozen_headings(small):
    small.release(PEOPLE | {"site": ["x", "y"] * 300}, codebook=CODEBOOK[:2], **SURVEY | {"by_public": "site"})
    small.table(1, 2).to_xlsx("both.xlsx")
    book = openpyxl.load_workbook("both.xlsx")
    assert book.sheetnames == ["Table", "Table 2", "Data", "Notes"]
    assert all(2 < grid[grid.freeze_panes].row <= 5 for grid in book.worksheets[:2])
    assert small.verify_files("both.xlsx").ok


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed.")
def test_a_workbook_that_libreoffice_saved_again_is_genuine(small):
    small.compare(1, title="給与 and pay").to_xlsx("gaps.xlsx")
    profile = f"-env:UserInstallation={Path('profile').resolve().as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "saved"]
    subprocess.run([*command, "table.xlsx", "gaps.xlsx"], check=True, capture_output=True)
    assert small.verify_files("saved/table.xlsx", "saved/gaps.xlsx").ok


def test_a_name_that_does_not_suit_the_form_is_refused(small, cli):
    write(Path("notes.txt"), "mine")
    for option, name, advice in (("--html", "out.xlsx", "--xlsx"), ("--xlsx", "notes.txt", ".xlsx")):
        result = cli("table", 1, option, name)
        assert result.code == 1 and advice in result.err
    assert "Cannot write" in cli("table", 1, "--xlsx", "absent/out.xlsx").err
    assert not Path("out.xlsx").exists() and Path("notes.txt").read_text() == "mine"


def test_without_openpyxl_the_extra_is_named(small, cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    assert '"workbooks"' in cli("table", 1, "--xlsx", "out.xlsx").err
    assert '"workbooks"' in cli("audit", "verify", "table.xlsx", "--json").json["not_checked"]


def test_a_batch_s_workbook_is_current_until_it_is_changed_or_its_figure_is_withdrawn(small, cli):
    outputs.write(path := Path("out/1.xlsx"), small.entry(1))
    verdicts_after(cli, [lambda book: book["Data"].cell(2, 1, 7), lambda book: book["Data"].cell(2, 1, "=7")])
    states = [outputs.is_current(outputs.read(Path(name)), small.entry(1)) for name in (path, "0.xlsx", "1.xlsx")]
    assert states == [True, False, False]
    small.withdraw(1, "wrong file")
    assert not outputs.is_current(outputs.read(path), small.entry(1))
    assert small.verify_files(path).headline.startswith("Genuine, but withdrawn")
    outputs.write(path, small.entry(1))
    assert outputs.is_current(outputs.read(path), small.entry(1))


def test_the_list_of_features_that_excel_adds_is_harmless(small):
    features = (
        b'<extLst><ext xmlns:x="http://schemas.microsoft.com/office/spreadsheetml/2018/calcfeatures">'
        b'<x:calcFeatures><x:feature name="microsoft.com:RD"/></x:calcFeatures></ext></extLst></workbook>'
    )
    saved = rewritten("saved.xlsx", "xl/workbook.xml", b"</workbook>", features)
    assert b"calcFeatures" in zipfile.ZipFile(saved).read("xl/workbook.xml") and small.verify_files(saved).ok
