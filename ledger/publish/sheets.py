"""Lays out a table or a comparison as the sheets of a workbook. Writing and checking a workbook both start here."""

import functools
import json
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from ledger.publish.checksums import short_digest
from ledger.publish.content import Content
from ledger.render.shared.blocks import Block, Cell
from ledger.render.shared.terminal import safe

GENERAL = "General"
# The last sheet, and the labels in its first column beside the recipe and the checksum.
NOTES, RECIPE, CHECKSUM = "Notes", "Recipe", "Checksum"
# A spreadsheet keeps this many digits of a number.
DIGITS = 15

# A printed figure, such as "▲ +1,234.5 USD". The words around it hold no other number, and no quote or backslash.
_FIGURE = re.compile(
    r'(?P<before>[^\d"\\]{0,20}?)(?P<sign>[-+−]?)(?P<digits>[0-9][0-9,]*+(?:\.[0-9]{1,30})?+)'
    r'(?P<after>(?:[^\d"\\]|(?<=[^\W\d])\d){0,60})'
)
# Lengths in characters: a line above the grid, and a piece of a note or of the recipe. Longer text takes more rows.
_LINE, _PIECE = 130, 1_000
_NARROWEST, _WIDEST, _NOTES_WIDTH = 10, 50, 110

Look = Literal["plain", "title", "line", "heading", "figure heading", "words", "theme", "figure", "remark"]


class SheetCell(NamedTuple):
    """A cell's value and number format, which are checked, and its look and indent, which are not."""

    value: str | float
    number_format: str = GENERAL
    look: Look = "plain"
    indent: int = 0


Row = Sequence[SheetCell | None]


class Sheet(NamedTuple):
    """One sheet of a workbook. An empty cell is None."""

    name: str
    rows: Sequence[Row]
    # The width of each column, in characters.
    widths: Sequence[int]
    # How many rows and columns stay in view while the rest scrolls. Each printed page repeats them.
    frozen_rows: int = 0
    frozen_columns: int = 0


def of(result: Content) -> list[Sheet]:
    """Return the sheets of a result: one for each grid, the rows of its CSV, and its notes, recipe and checksum."""
    figures, notes = [*_grid_sheets(result), _data_sheet(result)], _notes_sheet(result)
    checksum_row = [_text(CHECKSUM, "heading"), _text(checksum_of([*figures, notes]), "words")]
    return [*figures, notes._replace(rows=[*notes.rows, checksum_row])]


def checked_parts(sheets: Iterable[Sheet]) -> list[tuple[str, list[tuple[int, int, str | float, str]]]]:
    """Return each sheet's name, with the row, column, value and number format of each cell that is not empty."""
    normal_format = functools.cache(_normal_format)  # Many cells share a few formats.
    return [
        (
            sheet.name,
            [
                (row_index, column_index, cell.value, normal_format(cell.number_format))
                for row_index, row in enumerate(sheet.rows)
                for column_index, cell in enumerate(row)
                if cell is not None
            ],
        )
        for sheet in sheets
    ]


def checksum_of(sheets: Iterable[Sheet]) -> str:
    """Return the checksum of the names, values and number formats of some sheets."""
    return short_digest(json.dumps(checked_parts(sheets)))


def _normal_format(number_format: str) -> str:
    r"""Return a number format in one spelling, since spreadsheets quote its words in their own ways.

    Every quoted character gets a backslash, except those that mean the same without one: "▲ m"0 becomes \▲ \m0.
    """
    if number_format == GENERAL:
        return GENERAL

    def respell(match: re.Match[str]) -> str:
        words = match["quoted"] or match["escaped"]
        # Empty quotes stay, since they change how the digits around them are shown.
        return re.sub(r"([^-+ ()$])", r"\\\1", words) if words else match[0]

    return re.sub(r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)', respell, number_format)


def _text(text: str, look: Look = "plain", indent: int = 0) -> SheetCell | None:
    """Return a cell of text, or None for no text. Characters that XML cannot hold become escape sequences."""
    text = safe(text).replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")
    return SheetCell(text, GENERAL, look, indent) if text else None


def _digits_format(number: Decimal) -> str:
    """Return the number format that shows as many decimals as `number` has, such as "#,##0.00" for 4.50."""
    decimals = len(f"{number:f}".partition(".")[2])
    return f"#,##0.{'0' * decimals}" if decimals else "#,##0"


def _figure(printed: str) -> SheetCell | None:
    """Return a printed figure as a number, with a format that shows its digits, mark, sign and unit as printed.

    A percentage is held as a fraction, as spreadsheets hold one. Anything else stays text: a dash, a range, or a figure
    with more digits than a spreadsheet keeps.
    """
    match = _FIGURE.fullmatch(printed)
    if not match or not printed.isprintable():
        return _text(printed, "figure")
    size = Decimal(match["digits"].replace(",", ""))
    if len(size.as_tuple().digits) > DIGITS:
        return _text(printed, "figure")

    is_a_percentage = match["after"].strip() == "%"
    value = size.scaleb(-2) if is_a_percentage else size

    def section(sign: str) -> str:
        before, after = (f'"{words}"' if words else "" for words in (match["before"] + sign, match["after"]))
        return before + _digits_format(size) + (match["after"] if is_a_percentage else after)

    is_negative = match["sign"] in ("-", "−")
    # A format's sections are for a positive number, a negative one and zero.
    sections = [
        section("+" if match["sign"] == "+" else ""),
        section(match["sign"] if is_negative else "-"),
        section(""),
    ]
    number_format = ";".join(sections) if match["before"] or match["sign"] else section("")
    return SheetCell(float(-value if is_negative else value), number_format, "figure")


def _grid_sheets(result: Content) -> Iterator[Sheet]:
    """Yield the sheets for readers. Each table has its own, so that its headings can stay in view.

    The introduction stands between the headings and the figures. It is read first, and then scrolls out of the way.
    """
    blocks = result.blocks()
    for number, block in enumerate(blocks, 1):
        position = f"This is table {number} of {len(blocks)}. Each has its own sheet." if len(blocks) > 1 else ""
        rows: list[Row] = [[_text(title, "title")] for title in (result.title, block.caption) if title]
        rows += _rows_of(block.head, block.text_columns, is_head=True)
        frozen_rows = len(rows)
        for text in (position, result.subtitle, *result.introduction):
            rows += ([_text(line, "line")] for line in textwrap.wrap(text, _LINE))
        rows.append([])
        for cells in block.body:
            rows += _rows_of(cells, block.text_columns, is_head=False)
        rows += [[], [_text(f"The {NOTES} sheet has the notes on these figures, and their receipts.", "line")]]
        yield Sheet("Table" if number == 1 else f"Table {number}", rows, _widths(block), frozen_rows, frozen_columns=1)


def _rows_of(cells: Sequence[Cell], text_columns: int, *, is_head: bool) -> Iterator[Row]:
    """Yield one row of a table, and below it a row of its remarks, such as intervals, if it has any."""

    def converted(index: int, cell: Cell) -> SheetCell | None:
        if is_head:
            return _text(cell.text, "heading" if index < text_columns else "figure heading")
        if index < text_columns:
            return _text(cell.text, "theme" if cell.is_theme else "words", cell.depth)
        return _figure(cell.signed)

    yield [converted(index, cell) for index, cell in enumerate(cells)]
    if any(cell.note for cell in cells):
        yield [_text(cell.note, "remark") for cell in cells]


def _widths(block: Block) -> list[int]:
    """Return a width for each column of a table that fits its figures, and the longest word of its heading."""
    widths = []
    for index, heading in enumerate(block.head):
        texts = [*heading.text.split(), heading.note]
        texts += [text for row in block.body for text in (row[index].signed, row[index].note)]
        widths.append(min(max(_NARROWEST, *map(len, texts)) + 3, _WIDEST))
    return widths


def _data_sheet(result: Content) -> Sheet:
    """Return the sheet for sorting and filtering, which has the CSV's rows. The notes have a sheet of their own."""
    records = result.csv_rows()
    headings = [heading for heading in records[0] if heading != "note"]
    rows = [[_data_cell(record.get(heading)) for heading in headings] for record in records]
    widths = [max(len(heading), _NARROWEST) + 5 for heading in headings]
    return Sheet("Data", [[_text(heading, "heading") for heading in headings], *rows], widths, frozen_rows=1)


def _data_cell(value: Any) -> SheetCell | None:
    """Return the cell for a value of the CSV. A figure is a number that shows its printed digits."""
    match value:
        case None:
            return None
        case bool():
            return SheetCell(str(value).lower())
        case Decimal():
            return SheetCell(float(f"{value:.{DIGITS}g}"), _digits_format(value))
        case int() | float():
            return SheetCell(float(f"{value:.{DIGITS}g}"))
        case tuple():
            return _text(" ".join(value))
        case _:
            return _text(str(value))


def _notes_sheet(result: Content) -> Sheet:
    """Return the sheet of notes, receipts and the recipe. Each row has a label and a text."""
    recipe = str(result.recipe)
    labelled = [("Title", result.title)]
    labelled += [
        ("Note", piece) for note in (*result.introduction, *result.notes) for piece in textwrap.wrap(note, _PIECE)
    ]
    labelled += [("Data sheet", piece) for piece in textwrap.wrap(result.signs_in_data, _PIECE)]
    labelled += [("Receipt", receipt) for receipt in result.receipts]
    labelled += [(RECIPE, recipe[start : start + _PIECE]) for start in range(0, len(recipe), _PIECE)]
    rows = [[_text(label, "heading"), _text(text, "words")] for label, text in labelled]
    return Sheet(NOTES, rows, [_NARROWEST + 3, _NOTES_WIDTH])
