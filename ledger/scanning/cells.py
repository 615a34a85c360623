"""What a cell means. This one definition serves every format.

A value depends on its own cell and the options alone. What other cells have shown is kept only to refuse a file.
"""

import functools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

from ledger import limits
from ledger.model.measures import Measure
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
    SECOND_HEADER,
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
_LONGEST_WORD = 400
# Digits, perhaps with a point, but not like 17.583.
_PLAIN = r"-?(?:[0-9]{1,99}+(?:\.(?:[0-9]{1,2}|[0-9]{4,99}))?|(?:0|[0-9]{4,99})\.[0-9]{3})"
_PLAIN_LINES = re.compile(rf"(?:{_PLAIN}\n)*+{_PLAIN}")
_MOST_REMEMBERED = 1_000


@dataclass(frozen=True, eq=False)
class Form:
    """A way of writing a value, such as "$" and digits grouped by commas."""

    prefix: str
    style: numerals.Style
    suffix: str
    meaning: affixes.Meaning


class CellReader:
    """Reads one measure's cells. `forms` and `words` count what it has met, so that DuckDB can read more such."""

    def __init__(self, measure: Measure, request: ReleaseRequest) -> None:
        self.measure, self.decimal = measure, request.decimal
        self._may_be_negative = measure.bounds.lower < 0 or request.per_person == "sum"
        self._meaning = functools.lru_cache(maxsize=1024)(functools.partial(affixes.meaning, unit=measure.unit))
        self._form = functools.lru_cache(maxsize=1024)(self._new_form)
        self.forms = Counter[Form]()
        # Text that is no number: a code, a mark for a missing value, or a blank.
        self.words = Counter[str]()
        self.meanings: dict[str, float | None] = {}

        self.decimal_marks: set[str | None] = set()
        self._currencies: frozenset[str] | None = None
        # Where doubtful numbers stand, by whether the bounds fit their reading with a decimal point.
        self._doubts: dict[bool, set[int]] = {True: set(), False: set()}

        given = {text: None if number is None else float(number) for text, number in (measure.codes or {}).items()}
        self._coded_texts = {names.label_key(text): number for text, number in given.items()}
        self.coded_words = [text for text in given if not numerals.is_plain_number(text)]
        # A code for a number holds however the number is written or stored.
        self.coded_numbers = {
            form: meant
            for text, meant in given.items()
            for number in _as_number(text, request.decimal)
            for form in (number, as_float32(number))
            if as_text(form) == as_text(number)
        }

    def values(self, cells: Sequence[Any], lines: Sequence[int]) -> list[float | None]:
        """A missing value is refused, unless the measure says what to do with one."""
        numbers = self._if_all_plain(cells) or list(map(self.number, cells, lines))
        if not self.measure.allows_missing and None in numbers:
            raise BadCell(MISSING)
        return numbers

    def _if_all_plain(self, cells: Sequence[Any]) -> list[float | None] | None:
        """What `number` gives for each cell, but several times as quickly."""
        kinds, numbers = set(map(type, cells)), list[float | None]()
        if kinds == {str} and self.decimal != "," and _PLAIN_LINES.fullmatch(text := "\n".join(cells)):
            if text.count("\n") == len(cells) - 1:
                self.decimal_marks.add("." if "." in text else None)
                numbers = list(map(float, cells))
        elif kinds <= {float, int} and all(abs(cell) < 1e300 for cell in cells):
            numbers = list(map(float, cells))
        return [self.coded_numbers.get(each or 0.0, each) for each in numbers] if self.coded_numbers else numbers

    def number(self, cell: Any, line: int) -> float | None:
        """A finite number, or None for a missing value."""
        if type(cell) is str and cell in self.meanings:
            self.words[cell] += 1
            return self.meanings[cell]
        if isinstance(cell, Labelled):
            return self._labelled(cell, line)
        if not isinstance(cell, str | bool):
            return self._coded(self._typed(cell))
        if self._coded_texts and (key := names.label_key(as_text(cell))) in self._coded_texts:
            return self._word(cell, self._coded_texts[key])
        try:
            number = self._from_text(cell, line) if isinstance(cell, str) else _as_float(cell)
        except BadCell as cause:
            return self._other_text(cell, cause)
        return self._other_text(cell, None) if math.isnan(number) else self._coded(number)

    def _coded(self, number: float) -> float | None:
        if math.isinf(number):
            raise BadCell(INFINITE)
        return None if math.isnan(number) else self.coded_numbers.get(number, number)

    def _other_text(self, cell: str | bool, cause: BadCell | None) -> float | None:
        """For text that has no code. With no `cause`, it is blank or a usual mark for a missing value."""
        text, other = as_text(cell), self.measure.code_other
        if cause and self.measure.column and names.column_key(text) == names.column_key(self.measure.column):
            raise BadCell(SECOND_HEADER)
        # Where answers are words, "None" or "N/A" may be an answer too.
        has_words = bool(self.coded_words) or other is not None
        if cause and (not has_words or str(cause) == NOT_TEXT):
            raise cause
        if cause and str(cause) != NOT_A_NUMBER and numerals.looks_numeric(text):
            raise cause
        if not (has_words and names.fold(text)):
            return self._word(cell, None)
        if other is None:
            raise BadCell(NO_CODE)
        return self._word(cell, None if other == "missing" else float(other))

    def _word(self, cell: str | bool, meaning: float | None) -> float | None:
        if type(cell) is str and len(self.meanings) < _MOST_REMEMBERED and len(cell) <= _LONGEST_WORD:
            self.meanings[cell], self.words[cell] = meaning, 1
        return meaning

    def _labelled(self, cell: Labelled, line: int) -> float | None:
        """A code may name the number or its label. Once words have codes, every label needs one."""
        if (key := names.label_key(as_text(cell.code))) in self._coded_texts:
            return self._coded_texts[key]
        if self.coded_words:
            return self.number(cell.label, line)
        number = self.number(cell.code, line)
        if number is not None and not self.measure.bounds.lower <= number <= self.measure.bounds.upper:
            raise BadCell(LABELLED_BEYOND)
        return number

    def _typed(self, cell: Any) -> float:
        if isinstance(cell, Measured):
            meaning = self._meaning("", cell.unit)
            self._note_currency(meaning)
            return _as_float(cell.number) * meaning.factor + meaning.offset
        if isinstance(cell, Unreadable):
            raise BadCell(cell.cause)
        return math.nan if cell is None else _as_float(cell)

    def _from_text(self, text: str, line: int) -> float:
        text = text if text.isascii() else _with_ascii_digits(text)
        prefix, numeral, suffix = numerals.split(text)
        if len(prefix.strip() + suffix.strip()) > _LONGEST_WORD:
            raise BadCell(NOT_A_NUMBER)
        style = numerals.style_of(numeral, self.decimal)
        if (style is None or prefix) and _MARKERS.fullmatch(names.fold(text)):
            return math.nan
        if style is None:
            if self.decimal and numerals.style_of(numeral, None):
                raise BadCell(f"does not fit --decimal {self.decimal} as it is written. Mend the cell or the option")
            infinite = re.fullmatch(r"[-+−]?(inf|infinity|∞)", names.fold(text))
            raise BadCell(NOT_TEXT if not names.is_unicode(text) else INFINITE if infinite else NOT_A_NUMBER)
        form = self._form(prefix, style, suffix)
        self._note(form, line)
        return float(style.plain(numeral)) * form.meaning.factor + form.meaning.offset

    def _new_form(self, prefix: str, style: numerals.Style, suffix: str) -> Form:
        if (prefix.strip(), style.decimal, suffix.strip()) == ("(", None, ")") and not self._may_be_negative:
            raise BadCell(IN_BRACKETS)
        return Form(prefix, style, suffix, self._meaning(prefix, suffix))

    def _note(self, form: Form, line: int) -> None:
        """Keep what a cell of this form shows about the file."""
        if not form.style.doubtful:
            self.decimal_marks.add(form.style.decimal)
        elif self.wants_lines_of(form.style, form.meaning.factor):
            self._doubts[self._fits(form.style, form.meaning.factor)].add(line)
        self._note_currency(form.meaning)
        if form in self.forms or len(self.forms) < _MOST_REMEMBERED:
            self.forms[form] += 1

    def _fits(self, style: numerals.Style, factor: float) -> bool:
        """With a decimal point, 17.583 is below a thousand and 1,250 is not."""
        return (float(self.measure.bounds.size) < 1000 * abs(factor)) != bool(style.grouping)

    def wants_lines_of(self, style: numerals.Style, factor: float = 1) -> bool:
        """True if a refusal for two readings would name the next cell in this style."""
        return (
            style.doubtful
            and not self.decimal
            and len(self._doubts[self._fits(style, factor)]) < limits.MAX_LINES_NAMED
        )

    def note_left_out(self, cell: Any) -> None:
        """A row that --where-public leaves out is not read, but it may still show the file's decimal mark."""
        if isinstance(cell, str) and ("," in cell or "." in cell):
            style = numerals.style_of(numerals.split(cell)[1], self.decimal)
            if style and not style.doubtful:
                self.decimal_marks.add(style.decimal)

    def _note_currency(self, meaning: affixes.Meaning) -> None:
        if meaning.currencies and meaning.currencies is not self._currencies:
            shared = meaning.currencies & (self._currencies or meaning.currencies)
            if not shared:
                raise BadCell("is in a second currency. Convert the amounts to one, and name it with --unit")
            self._currencies = meaning.currencies if shared == meaning.currencies else shared

    @property
    def doubtful_lines(self) -> list[int]:
        """A doubtful number is read with a decimal point. These are where neither file nor bounds bear that out."""
        if "," in self.decimal_marks:
            return sorted(self._doubts[True] | self._doubts[False])
        return [] if "." in self.decimal_marks else sorted(self._doubts[False])


def _as_number(code: str, decimal: str | None) -> list[float]:
    """The number that a code's text is, if it is one."""
    prefix, numeral, _ = numerals.split(code.strip())
    style = numerals.is_plain_number(code) and numerals.style_of(numeral, decimal)
    return [float(style.plain(numeral)) * (-1 if prefix in ("-", "−") else 1)] if style else []


def _as_float(cell: Any) -> float:
    if isinstance(cell, bool) or not isinstance(cell, float | int | Decimal | Real):
        raise BadCell(DATE.cause if isinstance(cell, date | time | timedelta) else NOT_A_NUMBER)
    try:
        return float(cell)
    except OverflowError:
        return math.inf


def _with_ascii_digits(text: str) -> str:
    """Full-width and Arabic digits and marks have one reading too."""
    digits = re.sub(r"(?![0-9])\d", lambda digit: str(unicodedata.decimal(digit[0])), text.strip())
    return digits.translate({0xFF0E: ".", 0xFF0C: ",", 0x66B: ".", 0x66C: ","})
