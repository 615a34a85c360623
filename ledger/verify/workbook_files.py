"""Reads the cells of a published workbook back, unless it has something that could show a reader other figures.

openpyxl is not used to read it, since it passes over what a spreadsheet would show, such as a cell's second value.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from ledger import limits
from ledger.errors import LedgerError, require
from ledger.publish import sheets
from ledger.publish.sheets import Row, Sheet, SheetCell
from ledger.publish.workbook import ESCAPED_UNDERSCORE
from ledger.verify.workbook_xml import UNKNOWN, has, is_on, parse
from ledger.verify.workbook_xml import CannotBeChecked as CannotBeChecked

# How a zip archive, and so a workbook, starts.
ZIP_SIGNATURE = b"PK\x03\x04"

# The kinds of link from one part of a workbook to another, with the part that each must lead to.
_LINKS = {
    "officeDocument": r"xl/workbook\.xml",
    "worksheet": r"worksheets/sheet[0-9]+\.xml",
    "styles": r"styles\.xml",
    "sharedStrings": r"sharedStrings\.xml",
    "theme": r"theme/theme[0-9]+\.xml",
    "printerSettings": r"\.\./printerSettings/\w+\.bin",
    "classificationlabels": r"docMetadata/\w+\.xml",
    "customXml": r"\.\./customXml/\w+\.xml",
    "customXmlProps": r"itemProps[0-9]+\.xml",
    **dict.fromkeys(("core-properties", "extended-properties", "custom-properties", "thumbnail"), r"docProps/[\w.]+"),
}
_LINK_TYPE = re.compile(
    r"http://schemas\.(?:openxmlformats\.org/(?:officeDocument|package)/2006|microsoft\.com/office/2020/02)"
    r"/relationships/(?:metadata/)?([\w-]+)"
)
# The files in a workbook that has only cells, whichever program saved it.
_PLAIN_PART = re.compile(
    r"\[Content_Types\]\.xml|.*/|((xl|xl/worksheets|customXml)/)?_rels/[a-zA-Z0-9.]*\.rels"
    r"|(docProps|docMetadata|customXml|xl/theme|xl/printerSettings)/[\w.]+"
    r"|xl/(workbook|styles|sharedStrings|worksheets/sheet[0-9]+)\.xml"
)
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")
# Lower ids belong to the number formats that are built in.
_FIRST_CUSTOM_FORMAT = 164
# Empty cells to the left of a far one take no room in the file, so the size of the file does not limit their number.
_MOST_CELLS = limits.MAX_PROOF_CHARS // 10


class _Shared(NamedTuple):
    """The texts and the number formats to which cells refer by position."""

    texts: list[str]
    number_formats: list[str]


def read(data: bytes) -> list[Sheet]:
    """Return the sheets of a workbook, with each cell's value and number format. Raise CannotBeChecked if need be."""
    try:
        require("openpyxl", "workbooks", "Checking a workbook")
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(part.file_size for part in archive.infolist()) > limits.MAX_PROOF_CHARS:
                raise CannotBeChecked(f"It unpacks to over {limits.MAX_PROOF_CHARS:,} bytes, too many to check.")
            book_sheets = list(_sheets_of(archive))
            _check_parts(archive)
    except CannotBeChecked:
        raise
    except LedgerError as error:
        raise CannotBeChecked(str(error)) from None
    except Exception:  # zipfile and the XML parser raise errors of many kinds for a damaged file.
        raise CannotBeChecked("It is a zip archive, but cannot be read as an xlsx workbook.") from None
    return book_sheets


def _expect(is_plain: object) -> None:
    """Raise CannotBeChecked unless `is_plain`, a test that the workbook is written in the usual way, is true."""
    if not is_plain:
        raise has(UNKNOWN)


def _whole_number(text: str | None) -> int:
    """Return the number that a text spells in plain digits. Raise CannotBeChecked for any other spelling."""
    number = int(text or "")
    _expect(number >= 0 and str(number) == text)
    return number


def _check_parts(archive: zipfile.ZipFile) -> None:
    """Raise CannotBeChecked unless a workbook has only the usual parts, and its links lead only to those."""
    names = archive.namelist()
    _expect(len({name.lower() for name in names}) == len(names) and all(map(_PLAIN_PART.fullmatch, names)))
    for name in names:
        if name.endswith(".rels"):
            _links_in(archive, name)


def _links_in(archive: zipfile.ZipFile, name: str) -> dict[str, str]:
    """Return the target of each link in a part that lists links, by the link's id."""
    targets: dict[str, str] = {}
    for link in parse(archive.read(name), "package:Relationships"):
        kind = _LINK_TYPE.fullmatch(link.attrib["Type"])
        target = link.attrib["Target"].removeprefix("/xl/" if name.startswith("xl/") else "/")
        _expect(kind and kind[1] in _LINKS and re.fullmatch(_LINKS[kind[1]], target))
        _expect(link.attrib["Id"] not in targets)
        targets[link.attrib["Id"]] = target
    return targets


def _sheets_of(archive: zipfile.ZipFile) -> Iterator[Sheet]:
    """Yield the sheets of a workbook, in order."""
    targets = _links_in(archive, "xl/_rels/workbook.xml.rels")
    # A spreadsheet reads only the parts that a link leads to.
    _expect("styles.xml" in targets.values())
    has_texts = "sharedStrings.xml" in targets.values() and "xl/sharedStrings.xml" in archive.namelist()
    texts = list(map(_text_of, parse(archive.read("xl/sharedStrings.xml"), "sst"))) if has_texts else []
    shared = _Shared(texts, _number_formats(parse(archive.read("xl/styles.xml"), "styleSheet")))
    cells_seen = 0
    for sheet in parse(archive.read("xl/workbook.xml"), "workbook").iterfind("sheets/sheet"):
        # Forget every link to this part, so that a workbook cannot have one large part read for many sheets.
        target = targets[sheet.attrib["r:id"]]
        targets = {link_id: other for link_id, other in targets.items() if other != target}
        rows: list[Row] = []
        for row in _rows_of(parse(archive.read(f"xl/{target}"), "worksheet"), shared):
            cells_seen += len(row) + 1
            if cells_seen > _MOST_CELLS:
                raise CannotBeChecked(f"Its sheets span over {_MOST_CELLS:,} cells, which is too many to check.")
            rows.append(row)
        yield Sheet(sheet.attrib["name"], rows, widths=())


def _number_formats(styles: Element) -> list[str]:
    """Return the number format of each style that a cell can have."""
    from openpyxl.styles.numbers import BUILTIN_FORMATS

    codes = dict(BUILTIN_FORMATS)
    for custom in styles.iterfind("numFmts/numFmt"):
        format_id = _whole_number(custom.get("numFmtId"))
        _expect(format_id >= _FIRST_CUSTOM_FORMAT and format_id not in codes)
        codes[format_id] = custom.attrib["formatCode"]

    def code_of(style: Element) -> str:
        return str(codes[_whole_number(style.get("numFmtId"))])

    parents, cell_styles = styles.findall("cellStyleXfs/xf"), styles.findall("cellXfs/xf")
    for style in cell_styles:
        # If a style sets no format of its own, spreadsheets differ on whether to show its parent's, so both must agree.
        if not is_on(style, "applyNumberFormat", default="1") or code_of(style) == sheets.GENERAL:
            _expect(code_of(style) == code_of(parents[_whole_number(style.get("xfId", "0"))]))
    return list(map(code_of, cell_styles))


def _rows_of(worksheet: Element, shared: _Shared) -> Iterator[Row]:
    """Yield every row of a sheet, even an empty one. Rows and cells must be in order, and each cell in its own row."""
    from openpyxl.utils import column_index_from_string

    last_number = 0
    for row in worksheet.iterfind("sheetData/row"):
        number = _whole_number(row.get("r"))
        _expect(number > last_number)
        yield from ([] for _ in range(number - last_number - 1))
        last_number = number
        cells: list[SheetCell | None] = []
        for cell in row:
            letters = cell.attrib["r"].rstrip("0123456789")
            _expect(re.fullmatch("[A-Z]{1,3}", letters) and cell.attrib["r"] == f"{letters}{number}")
            skipped = column_index_from_string(letters) - len(cells) - 1
            _expect(skipped >= 0)
            cells += [None] * skipped + [_cell(cell, shared)]
        yield cells


def _cell(cell: Element, shared: _Shared) -> SheetCell | None:
    """Return the value and number format of a cell, or None if it is empty."""
    _expect(len(cell) <= 1 and not (cell.text or "").strip())
    if len(cell) == 0:
        return None
    [content] = cell
    number_format = shared.number_formats[_whole_number(cell.get("s", "0"))]
    match cell.get("t", "n"), content.tag:
        case "n", "v":
            _expect(_NUMBER.fullmatch(content.text or ""))
            return SheetCell(float(f"{float(content.text or ''):.{sheets.DIGITS}g}"), number_format)
        case "s", "v":
            text = shared.texts[_whole_number(content.text)]
        case "inlineStr", "is":
            text = _text_of(content)
        case _:
            raise has("cells that hold neither a number nor text")
    return SheetCell(text, number_format) if text else None


def _text_of(element: Element) -> str:
    """Return a text that is stored either whole, or in runs that each have a font."""
    _expect(element.find("t") is None or len(element) == 1)
    # Other escapes, such as "_x0020_", are kept as text, since LibreOffice writes such text without escaping it.
    return "".join((piece.text or "").replace(ESCAPED_UNDERSCORE, "_") for piece in element.iter("t"))
