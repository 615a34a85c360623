"""Streams an ods workbook from its XML. The libraries either load it whole, or lose its errors and percentages."""

import functools
import io
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar
from xml.etree.ElementTree import Element, iterparse

from ledger import limits
from ledger.errors import Refusal
from ledger.sources import numerals
from ledger.sources.failures import Unparsable
from ledger.sources.table import Measured, Row, is_empty
from ledger.sources.workbooks.sheets import DATE, ERROR, UNCALCULATED, Area, Sheet, check_row, known_unit, percentage

T = TypeVar("T")

_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{part}:1.0}}" for part in ("office", "style", "table", "text")
)
_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_SHEET, _ROW, _CELL_STYLE = f"{_TABLE}table", f"{_TABLE}table-row", f"{_STYLE}style"


def sheets(file: Path | io.BytesIO, stack: ExitStack) -> list[Sheet]:
    """Return the sheets of an ods workbook, which stays open until `stack` is closed.

    One pass over the file gathers each sheet's first rows and merged cells. Reading a sheet's rows takes another pass.
    """
    archive = stack.enter_context(zipfile.ZipFile(file))

    def rows(title: str) -> Iterator[Row]:
        for sheet, _, number, row in _walk(archive):
            if sheet == title and row is not None:
                yield from _expand_row(number, row)

    by_sheet: dict[tuple[str, bool], tuple[list[Row], list[Area]]] = {}
    for title, hidden, number, row in _walk(archive):
        top, merged = by_sheet.setdefault((title, hidden), ([], []))
        if row is not None:
            merged += _merged(number, row)
            if number <= limits.MAX_HEADER_ROW:
                top += islice(_expand_row(number, row), limits.MAX_HEADER_ROW)
    return [
        Sheet(title, hidden, functools.partial(rows, title), top.__iter__, merged.copy)
        for (title, hidden), (top, merged) in by_sheet.items()
    ]


def _walk(archive: zipfile.ZipFile) -> Iterator[tuple[str, bool, int, Element | None]]:
    """Yield (sheet name, whether it is hidden, row number, row element) for each row element of an ods file.

    Each sheet is first announced with row 0 and None, so that an empty one is seen too. Rows are dropped from the XML
    tree once they have been yielded, to save memory.
    """
    hidden_styles = set()
    parents: list[Element] = []
    title, hidden, number = "", False, 1
    with archive.open("content.xml") as content:
        for event, element in iterparse(content, ("start", "end")):
            if event == "start":
                parents.append(element)
                if element.tag == _SHEET:
                    title, number = element.get(f"{_TABLE}name", ""), 1
                    hidden = element.get(f"{_TABLE}style-name") in hidden_styles
                    yield title, hidden, 0, None
                continue
            parents.pop()
            if element.tag == _ROW:
                yield title, hidden, number, element
                number += _repeats(element, "rows")
                parents[-1].remove(element)
            elif element.tag == _CELL_STYLE and any(child.get(f"{_TABLE}display") == "false" for child in element):
                hidden_styles.add(element.get(f"{_STYLE}name"))


def _parsed(parse: Callable[[str], T], attribute: str) -> T:
    """Return `parse(attribute)`, or raise Unparsable if the XML attribute's text is not valid."""
    try:
        return parse(attribute)
    except ValueError:
        raise Unparsable from None


def _repeats(element: Element, axis: str) -> int:
    """Return how many times an ods row or cell is repeated. `axis` is "rows" or "columns"."""
    return _parsed(int, element.get(f"{_TABLE}number-{axis}-repeated", "1"))


def _merged(number: int, row: Element) -> Iterator[Area]:
    """Yield the area of each merged cell that starts in this row element, whose row number is `number`."""
    column = 0
    for cell in row:
        rows, columns = (_parsed(int, cell.get(f"{_TABLE}number-{axis}-spanned", "1")) for axis in ("rows", "columns"))
        if rows > 1 or columns > 1:
            yield Area(number, number + rows - 1, column, column + columns - 1)
        column += _repeats(cell, "columns")


def _expand_row(number: int, row: Element) -> Iterator[Row]:
    """Yield (row number, cells) for each repeat of an ods row element that starts at row `number`.

    Empty cells and rows repeat by the million, so an empty row yields nothing, and empty cells at the end are left off.
    """
    cells: list[Any] = []
    column = 0
    for cell in row:
        repeats, value = _repeats(cell, "columns"), _value(cell)
        if value is not None:
            if column + repeats > limits.MAX_COLUMNS:
                raise Refusal(f"The sheet has over {limits.MAX_COLUMNS:,} columns. Save fewer.")
            cells += [None] * (column - len(cells)) + [value] * repeats
        column += repeats
    if not is_empty(cells):
        end = number + _repeats(row, "rows")
        check_row(end - 1)
        yield from ((row_number, cells) for row_number in range(number, end))


def _text(element: Element) -> str:
    """Return the text in an XML element and its children. An element for spaces, a tab or a line break is one space."""
    inner = "".join(_text(child) + (child.tail or "") for child in element)
    return " " if element.tag in (f"{_TEXT}s", f"{_TEXT}tab", f"{_TEXT}line-break") else (element.text or "") + inner


def _shown_unit(displayed: str, number: float) -> str:
    """Return the unit in a cell's displayed text, or "" if it has none or the displayed figure is not `number`.

    If 1500 is displayed as "1.5 kg", the unit belongs to the scaled figure, not to the number. To allow for rounding,
    the two may differ by 0.5 plus a tenth of the number.
    """
    prefix, numeral, suffix = numerals.split(displayed)
    if not numeral or not (unit := known_unit(prefix + suffix)):
        return ""
    styles = filter(None, (numerals.style_of(numeral, mark) for mark in ".,"))
    rounding = 0.5 + abs(number) / 10
    return unit if any(abs(float(style.plain(numeral)) - abs(number)) <= rounding for style in styles) else ""


def _value(cell: Element) -> Any:
    """Return the value of an ods cell element: a number (with any unit), a datetime, a boolean, text, or None.

    An error gives "#N/A". A time, or a formula that was never calculated, gives a marker that is refused as a number.
    """
    kind = cell.get(f"{_OFFICE}value-type")
    paragraphs = cell.findall(f"{_TEXT}p")
    displayed = "\n".join(map(_text, paragraphs))
    if cell.get(_CALC_TYPE) == "error" or (displayed.startswith(("#", "Err:")) and cell.get(f"{_TABLE}formula")):
        return ERROR
    if kind in ("float", "percentage", "currency") and (stored := cell.get(f"{_OFFICE}value")) is not None:
        number = _parsed(float, stored)
        if kind == "percentage":
            return percentage(number)
        unit = cell.get(f"{_OFFICE}currency") or _shown_unit(displayed, number)
        return Measured(number, unit) if unit else number
    if kind == "date":
        return _parsed(datetime.fromisoformat, cell.get(f"{_OFFICE}date-value", ""))
    if kind == "time":
        return DATE
    if kind == "boolean":
        return cell.get(f"{_OFFICE}boolean-value") == "true"
    if cell.get(f"{_TABLE}formula") and not paragraphs and kind != "string":
        return UNCALCULATED
    return cell.get(f"{_OFFICE}string-value") or displayed or None
