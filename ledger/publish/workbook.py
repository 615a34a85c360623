"""Writes a table or a comparison as an xlsx workbook, through openpyxl."""

import functools
import io
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ledger.errors import LedgerError, require
from ledger.publish import sheets
from ledger.publish.content import Content
from ledger.publish.sheets import Look, Row, Sheet, SheetCell
from ledger.render.shared.files import write_bytes_atomically
from ledger.values import formulas

SUFFIX = ".xlsx"

# The font and the alignment of each look, as openpyxl's arguments.
_LOOKS: dict[Look, tuple[dict[str, Any], dict[str, Any]]] = {
    "title": ({"bold": True, "size": 13}, {}),
    "line": ({"size": 10}, {}),
    "heading": ({"bold": True}, {"wrap_text": True, "vertical": "top"}),
    "figure heading": ({"bold": True}, {"wrap_text": True, "vertical": "top", "horizontal": "right"}),
    "words": ({}, {"wrap_text": True, "horizontal": "left", "vertical": "top"}),
    "theme": ({"bold": True}, {"wrap_text": True, "horizontal": "left", "vertical": "top"}),
    "figure": ({}, {"horizontal": "right"}),
    "remark": ({"size": 9, "color": "FF595959"}, {"horizontal": "right", "vertical": "top"}),
}
# The height of a line of text, and the greatest that a row may have, in points.
_LINE_HEIGHT, _TALLEST = 15, 409
# A spreadsheet reads "_x0041_" as the letter A, unless its first underscore is itself written in that way.
ESCAPED_UNDERSCORE = "_x005F_"
_STARTS_AN_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")


def write(path: Path, result: Content) -> None:
    """Write a result as a workbook, whole or not at all. Only a file that is named as a workbook is written."""
    if path.suffix.lower() != SUFFIX:
        raise LedgerError(f"The name of a workbook must end in {SUFFIX}, so {path} was not written.")
    write_bytes_atomically(path, [_as_xlsx(result)])


def _as_xlsx(result: Content) -> bytes:
    """Return the bytes of a workbook that has the result's grid, the rows of its CSV, and its notes and recipe."""
    book = require("openpyxl", "workbooks", "Writing xlsx").Workbook(write_only=True)
    book.properties.creator = "dp-ledger"
    for sheet in sheets.of(result):
        _add_sheet(book, sheet)
    book.save(file := io.BytesIO())
    return file.getvalue()


def _add_sheet(book: Any, sheet: Sheet) -> None:
    """Write a sheet at the end of an openpyxl workbook."""
    from openpyxl.utils import get_column_letter

    worksheet = book.create_sheet(sheet.name)
    for number, width in enumerate(sheet.widths, 1):
        worksheet.column_dimensions[get_column_letter(number)].width = width
    worksheet.freeze_panes = f"{get_column_letter(sheet.frozen_columns + 1)}{sheet.frozen_rows + 1}"
    worksheet.page_setup.orientation = "landscape"
    if sheet.frozen_rows:
        worksheet.print_title_rows = f"1:{sheet.frozen_rows}"
    if sheet.frozen_columns:
        worksheet.print_title_cols = f"A:{get_column_letter(sheet.frozen_columns)}"
    for number, row in enumerate(sheet.rows, 1):
        if (lines := _lines_in(row, sheet.widths)) > 1:
            worksheet.row_dimensions[number].height = min(lines * _LINE_HEIGHT, _TALLEST)
        worksheet.append([None if cell is None else _written(worksheet, cell) for cell in row])


def _lines_in(row: Row, widths: Sequence[int]) -> int:
    """Return about how many lines a row's wrapped text takes. Not every spreadsheet works that out on opening."""
    line_counts = [
        len(textwrap.wrap(str(cell.value), max(width - 2 - 2 * cell.indent, 1)))
        for cell, width in zip(row, widths, strict=False)
        if cell and cell.look != "plain" and _LOOKS[cell.look][1].get("wrap_text")
    ]
    return max(line_counts, default=1)


def _written(worksheet: Any, cell: SheetCell) -> Any:
    """Return a cell as openpyxl writes it. Text stays text, even if it looks like a formula or an error."""
    from openpyxl.cell import WriteOnlyCell

    if isinstance(cell.value, str):
        written = WriteOnlyCell(worksheet, _STARTS_AN_ESCAPE.sub(ESCAPED_UNDERSCORE, cell.value))
        written.data_type = "s"
        if formulas.guarded(cell.value) != cell.value:
            written.quotePrefix = True  # So it is still text after someone has opened the cell and pressed Enter.
    else:
        written = WriteOnlyCell(worksheet, cell.value)
        written.number_format = cell.number_format
    if cell.look != "plain":
        written.font, written.alignment = _style(cell.look, cell.indent)
    return written


@functools.cache
def _style(look: Look, indent: int) -> tuple[Any, Any]:
    """Return openpyxl's font and alignment for a look."""
    from openpyxl.styles import Alignment, Font

    font, alignment = _LOOKS[look]
    return Font(**{"name": "Calibri", "size": 11} | font), Alignment(**alignment, indent=indent)
