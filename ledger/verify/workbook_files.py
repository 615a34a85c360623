"""Reads the cells of a published workbook back, unless it has something that could show a reader other figures."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any
from xml.etree import ElementTree

from ledger import limits
from ledger.errors import LedgerError, require
from ledger.publish import sheets
from ledger.publish.sheets import Row, Sheet, SheetCell
from ledger.publish.workbook import ESCAPED_UNDERSCORE

# How a zip archive, and so a workbook, starts.
ZIP_SIGNATURE = b"PK\x03\x04"

# The files in a workbook that has only cells, whichever program saved it.
_PLAIN_PART = re.compile(
    r"\[Content_Types\]\.xml|.*\.rels|.*/|(docProps|docMetadata|customXml|xl/(theme|printerSettings|worksheets))/.*"
    r"|xl/(workbook|styles|sharedStrings)\.xml"
)
_HIDDEN = "hidden parts"
# The XML elements that can change or cover what a cell shows, and what to call them.
_OBSTACLES = {
    "f": "formulas",
    "conditionalFormatting": "conditional formats",
    "mergeCell": "merged cells",
    **dict.fromkeys(("drawing", "legacyDrawing", "legacyDrawingHF", "picture", "oleObject", "control"), "drawings"),
}
# A row or a column that is smaller than this, in points or in characters, is as good as hidden.
_SMALLEST = {"ht": 4, "defaultRowHeight": 4, "width": 1, "defaultColWidth": 1}
# Empty cells to the left of a far one take no room in the file, so the size of the file does not limit their number.
_MOST_CELLS = limits.MAX_PROOF_CHARS // 10


class CannotBeChecked(Exception):
    """Raised for a workbook that cannot be compared with the ledger. Its text says why, in whole sentences."""


def read(data: bytes) -> list[Sheet]:
    """Return the sheets of a workbook, with each cell's value and number format. Raise CannotBeChecked if need be."""
    try:
        openpyxl = require("openpyxl", "workbooks", "Checking a workbook")
        stored_cells = _inspect(data)
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(io.BytesIO(data), read_only=True, keep_links=False)) as book,
        ):
            book_sheets = list(_sheets_of(book))
    except CannotBeChecked:
        raise
    except LedgerError as error:
        raise CannotBeChecked(str(error)) from None
    except Exception:  # zipfile, the XML parser and openpyxl raise errors of many kinds for a damaged file.
        raise CannotBeChecked("It is a zip archive, but cannot be read as an xlsx workbook.") from None
    # openpyxl skips a cell that is out of order or stands twice, where a spreadsheet may show it.
    if stored_cells != sum(cell is not None for sheet in book_sheets for row in sheet.rows for cell in row):
        raise _has({_HIDDEN})
    return book_sheets


def _has(obstacles: set[str]) -> CannotBeChecked:
    """Return the error for a workbook that has these things, such as "formulas"."""
    return CannotBeChecked(
        f"It has {' and '.join(sorted(obstacles))}, which can change what a reader sees. "
        "dp-ledger writes no such thing, so ask for the workbook as it was written."
    )


def _inspect(data: bytes) -> int:
    """Return the number of cells that hold a value. Raise CannotBeChecked if the workbook has more than plain cells."""
    obstacles: set[str] = set()
    stored_cells = 0
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > limits.MAX_PROOF_CHARS:
            raise CannotBeChecked(f"It unpacks to over {limits.MAX_PROOF_CHARS:,} bytes, which is too many to check.")
        archive.getinfo("xl/workbook.xml")
        names = archive.namelist()
        for name in names:
            # A part's name does not say what it holds, so each is tried as XML. Printer settings, for one, are not XML.
            with archive.open(name) as part, suppress(ElementTree.ParseError):
                for _, element in ElementTree.iterparse(part):
                    tag = element.tag.rpartition("}")[2]
                    if obstacle := _obstacle(tag, element.attrib):
                        obstacles.add(obstacle)
                    if tag == "c":
                        stored_cells += any(element.itertext())
                        element.clear()
    if not obstacles and (len(set(names)) < len(names) or not all(map(_PLAIN_PART.fullmatch, names))):
        obstacles.add("parts other than cells")
    if obstacles:
        raise _has(obstacles)
    return stored_cells


def _obstacle(tag: str, attributes: dict[str, str]) -> str | None:
    """Return what to call an XML element that can change what a reader sees, or None if it is harmless."""

    def is_on(name: str, default: str = "0") -> bool:
        return attributes.get(name, default).strip() not in ("0", "false")

    match tag:
        case "sheet":
            is_hidden = attributes.get("state", "visible") != "visible"
        case "sheetView":
            is_hidden = not is_on("showZeros", default="1")
        case "row" | "col" | "sheetFormatPr":
            is_tiny = any(float(attributes.get(name, least)) < least for name, least in _SMALLEST.items())
            is_hidden = is_tiny or is_on("hidden") or is_on("zeroHeight")
        case _:
            return _OBSTACLES.get(tag)
    return _HIDDEN if is_hidden else None


def _sheets_of(book: Any) -> Iterator[Sheet]:
    """Yield the sheets of an openpyxl workbook."""
    cells_seen = 0
    for worksheet in book.worksheets:
        worksheet.reset_dimensions()  # Or cells beyond the size that the sheet claims would be skipped.
        rows: list[Row] = []
        for cells in worksheet.iter_rows():
            cells_seen += len(cells) + 1
            if cells_seen > _MOST_CELLS:
                raise CannotBeChecked(f"Its sheets span over {_MOST_CELLS:,} cells, which is too many to check.")
            rows.append([_cell(cell) for cell in cells])
        yield Sheet(worksheet.title, rows, widths=())


def _cell(cell: Any) -> SheetCell | None:
    """Return the value and number format of an openpyxl cell, or None if it is empty."""
    if cell.value is None or cell.value == "":
        return None
    if cell.data_type == "n":
        return SheetCell(float(f"{cell.value:.{sheets.DIGITS}g}"), cell.number_format)
    if cell.data_type == "s":
        return SheetCell(cell.value.replace(ESCAPED_UNDERSCORE, "_"), cell.number_format)
    # dp-ledger writes no date, boolean or error, so this must not pass for a cell of its own.
    return SheetCell(str(cell.value), f"not text: {cell.number_format}")
