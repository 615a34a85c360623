"""What the three workbook formats share: a sheet, and what a number's format says about the number."""

import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from ledger import limits
from ledger.errors import Refusal
from ledger.sources.table import Measured, Row, Unreadable
from ledger.values import currencies, units

UNCALCULATED = Unreadable("is a formula that was never calculated. Open the workbook, recalculate it and save it")
DATE = Unreadable("is a date or a time, not a number. Mend the cell or its format")
ERROR = "#N/A"

# In a format: quoted text, [$sign-locale], another bracket, an escaped character, padding, or one character.
_TOKEN = re.compile(r'"([^"]*)"|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|\\(.)|[_*].|General|[eE][-+]|(.)', re.DOTALL)


class Area(NamedTuple):
    """A rectangle of cells. Rows are numbered from 1 and columns from 0, and both ends are included."""

    first_row: int
    last_row: int
    first_column: int
    last_column: int

    def has_column(self, column: int) -> bool:
        return self.first_column <= column <= self.last_column


@dataclass(frozen=True)
class Sheet:
    """One sheet of a workbook, with functions that read it on demand."""

    name: str
    hidden: bool
    # Returns the rows that have content, each with its number.
    rows: Callable[[], Iterator[Row]]
    # Returns at least those of the rows that may hold the header.
    top: Callable[[], Iterator[Row]]
    # Returns the merged cells.
    merged: Callable[[], list[Area]]
    # Returns the rows of totals of the tables that the sheet declares.
    totals: Callable[[], list[Area]] = list


def check_row(number: int) -> None:
    """Refuse a sheet whose row number is past the limit."""
    if number > limits.MAX_SHEET_ROWS:
        raise Refusal(f"The sheet has over {limits.MAX_SHEET_ROWS:,} rows. Save it as CSV.")


def percentage(number: float) -> Measured:
    """Return a stored fraction as the percentage that is displayed: 0.12 gives 12%.

    Moving the decimal point, unlike multiplying by 100, gives exactly the number that "12%" gives in a text file.
    """
    return Measured(float(Decimal(repr(number)).scaleb(2)), "%")


@functools.lru_cache(maxsize=256)
def known_unit(text: str) -> str:
    """Return the currency or unit in the text that is displayed around a number, or "" if it is other decoration."""
    unit = text.strip(" \xa0\u202f()+-−")
    return unit if unit and (currencies.meant_by(unit.partition("/")[0]) or units.lookup(unit)) else ""


@functools.lru_cache(maxsize=256)
def _parse_format(number_format: str) -> tuple[bool, str]:
    """Return whether an Excel number format shows a percentage, and the unit or currency that it shows, or "".

    For example, '0.0%' gives (True, ""), and '0.0 "kg"' gives (False, "kg"). Only the format's first section, up to a
    semicolon, is read. Its digit placeholders are gathered in `pattern`, and its literal text in `text`.
    """
    text = pattern = ""
    for token in _TOKEN.finditer(number_format):
        bare_character = token[4]  # This is None unless the token is one character, not quoted or escaped.
        if bare_character == ";":
            break
        if bare_character and bare_character in "0#?.,%@/":
            pattern += bare_character
        else:
            text += "".join(filter(None, token.groups()))
    # After a final comma, as in 0,"K", the text describes the scaled display and not the number.
    return "%" in pattern, "" if pattern.endswith(",") else known_unit(text)


def formatted(number: float, number_format: str) -> float | Measured:
    """Return the number as `Measured` if its Excel format shows a percentage or a unit, and otherwise as it is."""
    is_percentage, unit = _parse_format(number_format)
    return percentage(number) if is_percentage else Measured(number, unit) if unit else number
