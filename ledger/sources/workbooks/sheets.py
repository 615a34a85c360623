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
    """Rows are numbered from 1 and columns from 0. Both ends are included."""

    first_row: int
    last_row: int
    first_column: int
    last_column: int

    def has_column(self, column: int) -> bool:
        return self.first_column <= column <= self.last_column


@dataclass(frozen=True)
class Sheet:
    """`rows` gives the rows that have content, and `top` at least the first of them.

    `merged` gives the merged cells, and `totals` the rows of totals of the tables that the sheet declares.
    """

    name: str
    hidden: bool
    rows: Callable[[], Iterator[Row]]
    top: Callable[[], Iterator[Row]]
    merged: Callable[[], list[Area]]
    totals: Callable[[], list[Area]] = list


def check_row(number: int) -> None:
    if number > limits.MAX_SHEET_ROWS:
        raise Refusal(f"The sheet has over {limits.MAX_SHEET_ROWS:,} rows. Save it as CSV.")


def percentage(number: float) -> Measured:
    """0.12 is shown as 12%. Moving the point gives the number that "12%" gives in a text file."""
    return Measured(float(Decimal(repr(number)).scaleb(2)), "%")


@functools.lru_cache(maxsize=256)
def known_unit(text: str) -> str:
    """The currency or unit in the text around a number. Other decoration says nothing of the value."""
    unit = text.strip(" \xa0\u202f()+-−")
    return unit if unit and (currencies.meant_by(unit.partition("/")[0]) or units.lookup(unit)) else ""


@functools.lru_cache(maxsize=256)
def _parse_format(number_format: str) -> tuple[bool, str]:
    """Whether the format is a percentage, and its unit."""
    text = pattern = ""
    for token in _TOKEN.finditer(number_format):
        if token[4] == ";":
            break
        if token[4] and token[4] in "0#?.,%@/":
            pattern += token[4]
        else:
            text += "".join(filter(None, token.groups()))
    # After a final comma, as in 0,"K", the text describes the scaled display and not the number.
    return "%" in pattern, "" if pattern.endswith(",") else known_unit(text)


def formatted(number: float, number_format: str) -> float | Measured:
    is_percentage, unit = _parse_format(number_format)
    return percentage(number) if is_percentage else Measured(number, unit) if unit else number
