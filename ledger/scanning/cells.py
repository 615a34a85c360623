"""What a cell means. This one definition serves every format.

A value depends on its own cell and the options alone. What other cells have shown is kept only to refuse a file.
"""

import functools
import math
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

from ledger import limits
from ledger.model.requests import ReleaseRequest
from ledger.scanning import affixes
from ledger.scanning.causes import (
    IN_BRACKETS,
    INFINITE,
    LABELLED_BEYOND,
    MISSING,
    NO_CODE,
    NOT_A_NUMBER,
    NOT_TEXT,
    BadCell,
)
from ledger.sources import numerals
from ledger.sources.table import Labelled, Measured, Unreadable, as_float32, as_text
from ledger.sources.workbooks.sheets import DATE
from ledger.values import names

_MARKERS = re.compile(
    r"|[-–—−]{1,3}|[.?]|null|\(null\)|\\n|none|nil|[-+]?nan|<na>|n[./]?a\.?|#na|#n/a|#nv|#n/d|#n/b|err:\d+"
    r"|#(ref|div/0|value|num|null|spill|calc|bezug|wert|zahl|valeur|valor)!|#name\?"
)
_MAX_CELL_CHARS = 400
# Digits, perhaps with a point, but not like 17.583.
_PLAIN = r"-?(?:[0-9]{1,99}+(?:\.(?:[0-9]{1,2}|[0-9]{4,99}))?|(?:0|[0-9]{4,99})\.[0-9]{3})"
_PLAIN_LINES = re.compile(rf"(?:{_PLAIN}\n)*+{_PLAIN}")


@dataclass(frozen=True)
class Form:
    """A way of writing a value, such as "$" and digits grouped by commas."""

    prefix: str
    style: numerals.Style
    suffix: str
    meaning: affixes.Meaning


class CellReader:
    def __init__(self, request: ReleaseRequest) -> None:
        self._request = request
        self._codes = {names.label_key(text): number for text, number in (request.code or {}).items()}
        self._has_coded_words = not all(map(numerals.is_plain_number, request.code or ()))
        self._has_text_codes = self._has_coded_words or request.code_other is not None
        self._has_codes = bool(self._codes) or self._has_text_codes
        self._meaning = functools.lru_cache(maxsize=1024)(functools.partial(affixes.meaning, unit=request.unit))
        self._form = functools.lru_cache(maxsize=1024)(self.form)
        self._decimal_marks: set[str | None] = set()
        self._currencies: frozenset[str] | None = None
        # Where doubtful numbers stand, by whether the bounds fit their reading with a decimal point.
        self._doubts: dict[bool, list[int]] = {True: [], False: []}

    def copy(self) -> "CellReader":
        other = CellReader(self._request)
        other._meaning, other._decimal_marks, other._currencies = (
            self._meaning,
            set(self._decimal_marks),
            self._currencies,
        )
        other._doubts = {fits: list(lines) for fits, lines in self._doubts.items()}
        return other

    def knows_as_much_as(self, other: "CellReader") -> bool:
        """True if the two have noted the same about the file."""
        marks = self._decimal_marks - {None} == other._decimal_marks - {None}
        return marks and (self._currencies, self._doubts) == (other._currencies, other._doubts)

    @property
    def has_seen_a_point(self) -> bool:
        """True if some cell has shown beyond doubt that a point may be the decimal mark."""
        return "." in self._decimal_marks

    def plain_values(self, cells: list[Any]) -> list[float] | None:
        """What `value` gives for each cell, if all are plain numbers of which nothing more need be noted."""
        if self._codes:
            return None
        kinds = set(map(type, cells))
        if kinds == {str} and self._request.decimal != "," and _PLAIN_LINES.fullmatch(text := "\n".join(cells)):
            if text.count("\n") != len(cells) - 1:
                return None
            self._decimal_marks.add("." if "." in text else None)
        elif not kinds <= {float, int} or not all(abs(cell) < 1e300 for cell in cells):
            return None
        return list(map(float, cells))

    def value(self, cell: Any, line: int) -> float | None:
        """`number`, but a missing value is refused unless an option says what to do with it."""
        number = self.number(cell, line)
        if number is None and not self._request.allows_missing:
            raise BadCell(MISSING)
        return number

    def number(self, cell: Any, line: int) -> float | None:
        """A finite number, or None for a missing value."""
        if isinstance(cell, Labelled):
            return self._labelled(cell, line)
        if not self._has_codes or isinstance(cell, Unreadable):
            return self._uncoded(cell, line)
        key = names.label_key(as_text(cell))
        if key in self._codes:
            return None if (code := self._codes[key]) is None else float(code)
        if not (self._has_text_codes and key and isinstance(cell, str | bool)):
            return self._uncoded(cell, line)
        if not names.is_unicode(key):
            raise BadCell(NOT_TEXT)
        # Where answers are words, "None" or "N/A" may be an answer too, so only a number is read without a code.
        try:
            if (number := self._uncoded(cell, line)) is not None:
                return number
        except BadCell as cause:
            if str(cause) != NOT_A_NUMBER and numerals.looks_numeric(key):
                raise
        other = self._request.code_other
        if other is None or names.column_key(key) == names.column_key(self._request.column or ""):
            raise BadCell(NO_CODE)
        return None if other == "missing" else float(other)

    def _labelled(self, cell: Labelled, line: int) -> float | None:
        """A code may name the number or its label. Once words have codes, every label needs one."""
        if names.label_key(as_text(cell.code)) in self._codes:
            return self.number(cell.code, line)
        if self._has_coded_words:
            return self.number(cell.label, line)
        number = self.number(cell.code, line)
        if number is not None and not self._request.bounds.lower <= number <= self._request.bounds.upper:
            raise BadCell(LABELLED_BEYOND)
        return number

    def coded_numbers(self) -> list[float]:
        """The numbers that a cell with a code would be read as if it had none, with their 32-bit forms."""
        numbers = []
        for text in (spelling for key in self._codes for spelling in (key, key.upper(), f"{key}.000")):
            with suppress(BadCell):
                numbers.append(CellReader(self._request)._uncoded(text, 0))
        return sorted({form for number in numbers if number is not None for form in (number, as_float32(number))})

    def _uncoded(self, cell: Any, line: int) -> float | None:
        if isinstance(cell, str):
            number = self._from_text(cell, line)
        elif isinstance(cell, Measured):
            meaning = self._meaning("", cell.unit)
            self._note_currency(meaning)
            number = _as_float(cell.number) * meaning.factor + meaning.offset
        elif isinstance(cell, Unreadable):
            raise BadCell(cell.cause)
        else:
            number = math.nan if cell is None else _as_float(cell)
        if math.isinf(number):
            raise BadCell(INFINITE)
        return None if math.isnan(number) else number

    def _from_text(self, text: str, line: int) -> float:
        if len(text) > _MAX_CELL_CHARS or not text.isascii():
            text = _with_ascii_digits(text)
        prefix, numeral, suffix = numerals.split(text)
        style = numerals.style_of(numeral, self._request.decimal)
        if (style is None or prefix) and _MARKERS.fullmatch(names.fold(text)):
            return math.nan
        if style is None:
            if self._request.decimal and numerals.style_of(numeral, None):
                raise BadCell(
                    f"does not fit --decimal {self._request.decimal} as it is written. Mend the cell or the option"
                )
            infinite = re.fullmatch(r"[-+−]?(inf|infinity|∞)", names.fold(text))
            raise BadCell(NOT_TEXT if not names.is_unicode(text) else INFINITE if infinite else NOT_A_NUMBER)
        form = self._form(prefix, style, suffix)
        self.note(form, line)
        return float(style.plain(numeral)) * form.meaning.factor + form.meaning.offset

    def form(self, prefix: str, style: numerals.Style, suffix: str) -> Form:
        may_be_negative = self._request.bounds.lower < 0 or self._request.per_person == "sum"
        if (prefix.strip(), style.decimal, suffix.strip()) == ("(", None, ")") and not may_be_negative:
            raise BadCell(IN_BRACKETS)
        return Form(prefix, style, suffix, self._meaning(prefix, suffix))

    def note(self, form: Form, line: int) -> None:
        """Keep what a cell of this form shows about the file."""
        style = form.style
        if not style.doubtful:
            self._decimal_marks.add(style.decimal)
        elif not self._request.decimal:
            # With a decimal point, 17.583 is below a thousand and 1,250 is not.
            small = float(self._request.bounds.size) < 1000 * abs(form.meaning.factor)
            lines = self._doubts[small != bool(style.grouping)]
            if len(lines) < limits.MAX_LINES_NAMED:
                lines.append(line)
        self._note_currency(form.meaning)

    def note_left_out(self, cell: Any) -> None:
        """A row that --where-public leaves out is not read, but it may still show the file's decimal mark."""
        if isinstance(cell, str) and ("," in cell or "." in cell) and len(cell) <= _MAX_CELL_CHARS:
            self.note_style(numerals.style_of(numerals.split(cell)[1], self._request.decimal))

    def note_style(self, style: numerals.Style | None) -> None:
        if style and not style.doubtful:
            self._decimal_marks.add(style.decimal)

    def _note_currency(self, meaning: affixes.Meaning) -> None:
        if meaning.currencies and meaning.currencies is not self._currencies:
            shared = meaning.currencies & (self._currencies or meaning.currencies)
            if not shared:
                raise BadCell("is in a second currency. Convert the amounts to one, and name it with --unit")
            self._currencies = meaning.currencies if shared == meaning.currencies else shared

    @property
    def doubtful_lines(self) -> list[int]:
        """A doubtful number is read with a decimal point. These are where neither file nor bounds bear that out."""
        if "," in self._decimal_marks:
            return sorted(self._doubts[True] + self._doubts[False])
        return [] if "." in self._decimal_marks else self._doubts[False]


def _as_float(cell: Any) -> float:
    if isinstance(cell, bool) or not isinstance(cell, float | int | Decimal | Real):
        raise BadCell(DATE.cause if isinstance(cell, date | time | timedelta) else NOT_A_NUMBER)
    try:
        return float(cell)
    except OverflowError:
        return math.inf


def _with_ascii_digits(text: str) -> str:
    """Full-width and Arabic digits and marks have one reading too."""
    if len(text := text.strip()) > _MAX_CELL_CHARS:
        raise BadCell(NOT_A_NUMBER)
    digits = re.sub(r"(?![0-9])\d", lambda digit: str(unicodedata.decimal(digit[0])), text)
    return digits.translate({0xFF0E: ".", 0xFF0C: ",", 0x66B: ".", 0x66C: ","})
