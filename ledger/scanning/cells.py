"""Decides what number a cell means. This one definition serves every format.

A value depends on its own cell and the options alone. What other cells have shown is kept only to refuse a file.
"""

import functools
import math
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

from ledger import limits
from ledger.errors import Named, message
from ledger.model.measures import Measure
from ledger.model.requests import ReleaseRequest
from ledger.scanning import affixes, causes
from ledger.scanning.causes import BadCell
from ledger.scanning.codes import USUAL_CODES, Codes, is_far_outside, numbers_spelled
from ledger.sources import numerals
from ledger.sources.table import Labelled, Measured, Unreadable, as_text
from ledger.sources.workbooks.sheets import DATE
from ledger.values import names

_MARKERS = re.compile(
    r"|[-–—−]{1,3}|[.?]|null|\(null\)|\\n|none|nil|[-+]?nan|<na>|n[./]?a\.?|#na|#n/a|#nv|#n/d|#n/b|err:\d+"
    r"|#(ref|div/0|value|num|null|spill|calc|bezug|wert|zahl|valeur|valor)!|#name\?"
)
_SCALE_POINT = r"([-+]?[0-9]++(?:\.[0-9]++)?+)"
# A number with punctuation after it, as in "5 (high)", "(5) high", "5+" or "4;5"; or a label and then its number, as in
# "High (5)" or "Agree - 4". A range such as "3-4" is neither.
_LABELLED_NUMBER = re.compile(
    rf"'?[(\[]?{_SCALE_POINT}(?!-[0-9]+$) ?[^\w ].*|.*[^\W\d].*?(?:\(|[-:=] ){_SCALE_POINT}\)?"
)
# With only a space before its label, a number may as well start a sentence. Questionnaires label a scale's ends so.
_LABELLED_END = re.compile(rf"{_SCALE_POINT} .*")
_LONGEST_WORD = 400
# Digits, perhaps with a point, but not like 17.583.
_PLAIN = r"-?(?:[0-9]{1,99}+(?:\.(?:[0-9]{1,2}|[0-9]{4,99}))?|(?:0|[0-9]{4,99})\.[0-9]{3})"
_PLAIN_LINES = re.compile(rf"(?:{_PLAIN}\n)*+{_PLAIN}")
_MOST_REMEMBERED = 1_000
_LARGEST = sys.float_info.max


@dataclass(frozen=True, eq=False)
class Form:
    """A way of writing a value, such as "$" and digits grouped by commas."""

    prefix: str
    style: numerals.Style
    suffix: str
    meaning: affixes.Meaning


class CellReader:
    """Turns the cells of one measure (a column with its bounds and codes) into numbers, or raises BadCell.

    A code is the user's rule for one answer, such as Yes=1 or 99=missing. `separator` is that of a text file.

    Quick code, which is the SQL for DuckDB or a database, may take a plain number as it is written, if it lies within
    `plain_range` and is in neither `codes.numbers` nor `suspect_numbers`. It may also repeat `meanings`, and read more
    cells of the `forms` that were met, unless they come to one of `suspect_values`. Any other cell must come here.
    """

    def __init__(self, measure: Measure, request: ReleaseRequest, separator: str | None = None) -> None:
        self.measure, self.decimal, self.codes = measure, request.decimal, Codes(measure, request.decimal)
        is_summed = request.per_person == "sum"
        self._is_scale = _is_scale(measure, is_summed)
        self._may_be_negative = _may_be_negative(measure, is_summed)
        # On a scale, "1,2" may be two ticked answers, unless --decimal is given or the separator allows decimal commas.
        self._may_have_ticks = self._is_scale and not self.decimal and separator not in (";", "\t", "|")
        self.is_closed_scale = _is_closed_scale(measure, is_summed)
        self.plain_range = _plain_range(measure, is_summed)
        self._refuses_usual_codes = _refuses_usual_codes(measure, is_summed)
        # The usual codes for no answer, such as 999, that `number` refuses. All lie outside the bounds.
        self.suspect_numbers = frozenset(code for code in USUAL_CODES if self._is_suspect(code, code))
        self._not_plain = self.codes.numbers | self.suspect_numbers
        self._create_caches()
        self._start_tallies()
        self._learn_codes()

    def _create_caches(self) -> None:
        """Set up cached versions of three slow functions, which many cells call with the same arguments."""
        self._meaning = functools.lru_cache(maxsize=1024)(functools.partial(affixes.meaning, unit=self.measure.unit))
        self._form = functools.lru_cache(maxsize=1024)(self._new_form)
        # A file has one `Labelled` for each of its labels, however many cells have it.
        self._says_another_number = functools.cache(functools.partial(_says_another_number, decimal=self.decimal))

    def _start_tallies(self) -> None:
        """Set up empty records of what the cells have shown so far."""
        # How many cells were written in each way, such as with "$" and digits grouped by commas.
        self.forms = Counter[Form]()
        # What each exact text has meant, and how often it was met, unless it is a number that is taken as written.
        self.meanings: dict[str, float | None] = {}
        self.words = Counter[str]()

        # The decimal marks that cells have shown beyond doubt, and the currencies that fit every cell so far.
        self.decimal_marks: set[str | None] = set()
        self._currencies: frozenset[str] | None = None
        # The lines of numbers with two readings, by whether the bounds fit their reading with a decimal point.
        self._doubts: dict[bool, set[int]] = {True: set(), False: set()}

    def _learn_codes(self) -> None:
        """Read each answer that has a code or a score, so that `meanings` has a rare one before it first occurs."""
        for text in (*(self.measure.codes or ()), *map(str, self.measure.score or ())):
            with suppress(BadCell):
                self.number(text, 0)

    def values(self, cells: Sequence[Any], lines: Sequence[int]) -> list[float | None]:
        """Return each cell's number, or None if it is missing and the measure allows that. Else raise BadCell."""
        if plain := self._if_all_plain(cells):
            # A plain number stands as it is written, unless it is out of range or may be a code.
            lowest, highest = self.plain_range
            coded = self._not_plain
            numbers = [
                number if lowest <= number <= highest and number not in coded else self.number(cell, line)
                for number, cell, line in zip(plain, cells, lines, strict=True)
            ]
        else:
            numbers = list(map(self.number, cells, lines))
        if not self.measure.allows_missing and None in numbers:
            raise BadCell(causes.MISSING)
        return numbers

    def known_value(self, cell: str | float) -> float | None:
        """Return the value of a float, or of a text already read, so that SQL can be built to give the same value."""
        value = self.meanings[cell] if isinstance(cell, str) else self._of_number(cell)
        if value is None and not self.measure.allows_missing:
            raise BadCell(causes.MISSING)
        return value

    def suspect_values(self, meaning: affixes.Meaning) -> set[float]:
        """Return what the refused codes for no answer come to in the measure's unit, as 999 cm comes to 9.99 m."""
        values = {code: code * abs(meaning.factor) + meaning.offset for code in USUAL_CODES}
        return {value for code, value in values.items() if self._is_suspect(code, value)}

    def _is_suspect(self, written: float, value: float) -> bool:
        """Return True for a number that probably stands for no answer, such as an age of 999, and has no code.

        `written` is the number as the cell has it, and `value` is that number in the measure's unit.
        """
        return (
            self._refuses_usual_codes
            and written in USUAL_CODES
            and is_far_outside(self.measure.bounds, value)
            and not self.codes.has_number(value)
        )

    def _if_all_plain(self, cells: Sequence[Any]) -> list[float] | None:
        """Return the cells as floats if all are ints and floats, or all are plain digits as text. Else return None.

        This is ten times as quick as `number`, but applies no codes. It notes whether a cell shows a decimal point.
        """
        kinds = set(map(type, cells))
        if kinds == {str} and self.decimal != "," and _PLAIN_LINES.fullmatch(text := "\n".join(cells)):
            if text.count("\n") != len(cells) - 1:  # Some cell has a line break of its own.
                return None
            # A point in a cell that has a code, such as "1.1", is no evidence of the file's decimal mark.
            if "." in text and any("." in cell and not self._has_code(cell) for cell in cells):
                self.decimal_marks.add(".")
            return list(map(float, cells))
        with suppress(OverflowError):
            return list(map(float, cells)) if kinds <= {float, int} else None
        return None

    def number(self, cell: Any, line: int) -> float | None:
        """Return the finite number that a cell means, or None for a missing value. Raise BadCell if it is neither.

        A code for the cell's text comes first. Other text is parsed as a number, which may have a code too. `line` is
        kept only to name the cell in a refusal.
        """
        if type(cell) is str and cell in self.meanings:
            self.words[cell] += 1
            return self.meanings[cell]
        if isinstance(cell, Labelled):
            return self._from_labelled_cell(cell, line)
        if isinstance(cell, bytes):
            return self.number(as_text(cell), line)
        if not isinstance(cell, str | bool):
            return self._of_number(self._from_typed_cell(cell))
        if self._has_code(cell):
            return self._remembered(cell, self.codes.by_text[names.text_key(as_text(cell))])
        self._check_not_replaced(cell)
        try:
            number = self._from_text(cell, line) if isinstance(cell, str) else _as_float(cell)
        except BadCell as cause:
            return self._remembered(cell, self._other_text(cell, cause))
        if math.isnan(number):  # The text is blank, or is a mark such as NA.
            return self._remembered(cell, self._other_text(cell, None))
        meaning = self._of_number(number)
        # Ordinary numbers are too many to cache, so only those that a code or a score names are remembered.
        return self._remembered(cell, meaning) if number in self.codes.numbers else meaning

    def _has_code(self, cell: str | bool) -> bool:
        """Return True if one of the measure's codes names this cell's text."""
        return bool(self.codes.by_text) and names.text_key(as_text(cell)) in self.codes.by_text

    def _check_not_replaced(self, cell: str | bool) -> None:
        """Refuse a word that only --code names, in a column where the codebook's codes replace those of --code."""
        if self.codes.replaced_words and names.text_key(as_text(cell)) in self.codes.replaced_words:
            raise BadCell(causes.REPLACED_CODE)

    def _of_number(self, number: float) -> float | None:
        """Return what a number means once codes and scores are applied, or None for a missing value, such as NaN.

        Raise BadCell if it is infinite, lacks a score that it needs, or may stand for no answer and has no code. A
        number that only --code names is refused too, where the codebook's codes have replaced that option.
        """
        if math.isinf(number):
            raise BadCell(causes.INFINITE)
        if self.codes.has_number(number):
            return self.codes.of_number(number)
        if number in self.codes.replaced_numbers:
            raise BadCell(causes.REPLACED_CODE)
        if self.codes.scores and not math.isnan(number):
            if number not in self.codes.scores:
                raise BadCell(causes.NO_SCORE)
            return self.codes.scores[number]
        lowest, highest = self.plain_range  # This takes in every float, except on a short scale.
        if number.is_integer() and not lowest <= number <= highest:
            raise BadCell(causes.OFF_THE_SCALE)
        if number in self.suspect_numbers:
            raise BadCell(causes.USUAL_CODE)
        return None if math.isnan(number) else number

    def _other_text(self, cell: str | bool, cause: BadCell | None) -> float | None:
        """Return the value of text that has no code and is no number: that of --code-other, or None for missing.

        `cause` is why the text could not be parsed. It is None for a blank, or a usual mark for a missing value such as
        NA. Raise BadCell if the text needs --code-other and that is not set, or if it may be a real answer in another
        spelling, such as "5 (high)" or "Bus;Train".
        """
        text = as_text(cell)
        # Where answers are words, "None" or "N/A" may be an answer too.
        has_words = bool(self.codes.words) or self.measure.code_other is not None
        if cause:
            self._check_may_be_a_word(text, cause, has_words)
        # A blank, which folds to "", is missing. Where answers are never words, so is a mark such as NA. Any other text
        # has then been refused just above.
        if not (has_words and names.fold(text)):
            return None
        if names.text_key(text) in self.codes.parts_of_answers:
            raise BadCell(causes.PART_OF_A_CODE)
        return self._by_code_other(text)

    def _check_may_be_a_word(self, text: str, cause: BadCell, has_words: bool) -> None:
        """Refuse text that did not parse as a number, unless it may be an answer in words.

        `cause` is the parser's refusal, and `has_words` says whether this column's answers can be words at all.
        """
        if self.measure.column and names.column_key(text) == names.column_key(self.measure.column):
            raise BadCell(causes.SECOND_HEADER)
        # The parser's refusal stands if answers are never words, or if the cell is undecodable or surely an amount.
        # That includes "€5" after "$5": if it became a word, its value would depend on another person's cell.
        if not has_words or cause.cause in (causes.NOT_TEXT, causes.SECOND_CURRENCY, *causes.OF_AMOUNTS):
            raise cause
        # It also stands for a number with a specific fault, such as a unit that does not fit.
        if cause.cause != causes.NOT_A_NUMBER and numerals.looks_numeric(_with_ascii_digits(text)):
            raise cause

    def _by_code_other(self, text: str) -> float | None:
        """Return the value that --code-other gives every word with no code of its own, or None if that is "missing".

        Raise BadCell if the option is not set, or if the text may not belong with the other words: a number with a
        label, a mark such as NA, or several ticked answers.
        """
        other = self.measure.code_other
        if other is None:
            raise BadCell(causes.NO_CODE)
        if self._is_number_in_text(names.text_key(text)):
            raise BadCell(causes.NUMBER_IN_TEXT)
        if other == "missing":
            return None
        if _MARKERS.fullmatch(names.fold(text)):
            raise BadCell(causes.MARKED_AS_MISSING)
        if self.codes.is_list_with_coded_answer(text):
            raise BadCell(causes.SEVERAL_TICKS)
        return float(self.measure.scored(other))

    def _is_number_in_text(self, text: str) -> bool:
        """Return True for text that hides a number, which --code-other must not treat as just another word.

        That is a number behind a spreadsheet's apostrophe, as in "'5", or a scale's number with a label: "5 (high)".
        """
        if text.startswith("'") and numerals.is_plain_number(text[1:]):
            return True
        if not self._is_scale:
            return False
        scores, bounds = self.codes.scores, self.measure.bounds
        lowest, highest = (min(scores), max(scores)) if scores else (bounds.lower, bounds.upper)
        if match := _LABELLED_NUMBER.fullmatch(text[:_LONGEST_WORD]):
            number_before_label, number_after_label = match[1], match[2]
            number = float(number_before_label or number_after_label)
            return (number in scores if scores else lowest <= number <= highest) or self.codes.has_number(number)
        # With no punctuation, as in "5 very good", only the two ends of the scale count.
        match = _LABELLED_END.fullmatch(text[:_LONGEST_WORD])
        return match is not None and float(match[1]) in (lowest, highest)

    def _remembered(self, cell: str | bool, meaning: float | None) -> float | None:
        """Return `meaning`, and cache it for this text unless the text is very long or the cache is full."""
        if type(cell) is str and len(self.meanings) < _MOST_REMEMBERED and len(cell) <= _LONGEST_WORD:
            self.meanings[cell], self.words[cell] = meaning, 1
        return meaning

    def _from_labelled_cell(self, cell: Labelled, line: int) -> float | None:
        """Return the value of a statistics file's cell, which has a stored value (`cell.code`) and a label: 1, "Yes".

        The user's rule for the stored value (1=0) comes before one for the label (Yes=0). But if 1 to 6 are labelled
        "0" to "5", a rule for 5 is ambiguous. The stored 5 is then refused, unless its own label has a rule.
        """
        stored = cell.code if isinstance(cell.code, str) else self._from_typed_cell(cell.code)
        has_rule_for_stored = self._has_code(stored) if isinstance(stored, str) else self.codes.has_number(stored)
        if has_rule_for_stored and not _is_stored_value_ambiguous(cell):
            return self.number(cell.code, line)
        if self._has_code(cell.label):
            return self.number(cell.label, line)
        if has_rule_for_stored:  # The rule may be meant for another cell, whose label reads as this stored value.
            raise BadCell(causes.NUMBER_OR_LABEL)
        return self._labelled_without_rule(cell, stored, line)

    def _labelled_without_rule(self, cell: Labelled, stored: str | float, line: int) -> float | None:
        """Return the value of a statistics file's cell, such as 2 labelled "No", when no code names the 2 or the "No".

        The `stored` 2 is used, unless the user numbers other words, as in Yes=1. The two numberings may disagree, so
        the label then needs --code-other. Raise BadCell if the cell's only code is one that the codebook overrides.
        """
        self._check_not_replaced(cell.label)
        if stored in self.codes.replaced_numbers:
            raise BadCell(causes.REPLACED_CODE)
        if not self.codes.has_numbered_word:
            return self._from_stored_value(cell, stored, line)
        if self.measure.code_other is None:
            raise BadCell(causes.LABEL_WITHOUT_CODE)
        return self._other_text(cell.label, None)

    def _from_stored_value(self, cell: Labelled, stored: str | float, line: int) -> float | None:
        """Return the value that a statistics file stores behind a label, or its score if the measure has scores.

        Raise BadCell if the label is a different number. Raise it too for an unscored value outside the bounds, which
        probably stands for no answer, as 9 labelled "Refused" does.
        """
        if self._says_another_number(cell):
            raise BadCell(causes.LABEL_IS_ANOTHER_NUMBER)
        if self.codes.scores:
            return self.number(cell.code, line)
        value = self.number(stored, line) if isinstance(stored, str) else stored
        if value is not None and not self.measure.bounds.lower <= value <= self.measure.bounds.upper:
            raise BadCell(causes.LABELLED_BEYOND)
        return value

    def _from_typed_cell(self, cell: Any) -> float:
        """Return a cell that is not text as a float in the measure's unit, or NaN for None. No code is applied."""
        if isinstance(cell, Measured):
            meaning = self._meaning("", cell.unit)
            self._note_currency(meaning)
            number = _as_float(cell.number)
            # A workbook and SAS store 12% as 0.12, so a code may name either 12 or 0.12.
            possible_codes = [number, number / 100] if cell.unit == "%" else [number]
            return self._converted(number, meaning, possible_codes)
        if isinstance(cell, Unreadable):
            raise BadCell(cell.cause)
        return math.nan if cell is None else _as_float(cell)

    def _from_text(self, text: str, line: int) -> float:
        """Parse text such as "$1,250.50" and return it in the measure's unit, or NaN if it marks a missing value."""
        form, numeral = self._parsed(text)
        if form is None:
            return math.nan
        self._note_form(form, line)
        number = float(form.style.plain(numeral))
        # The digits have no sign: a minus is part of the factor. A code such as -9 names the number with its sign.
        signed_number = math.copysign(number, form.meaning.factor)
        return self._converted(number, form.meaning, possible_codes=[signed_number])

    def _converted(self, number: float, meaning: affixes.Meaning, possible_codes: list[float]) -> float:
        """Return the number converted to the measure's unit, by the factor and the offset in `meaning`.

        `possible_codes` holds the cell's number before conversion, such as 999 for "999 cm". That may be a code for no
        answer, which would pass for a real value once it is 9.99 m. Raise BadCell in such a case.
        """
        value = number * meaning.factor + meaning.offset
        # The user gave the written number a code, such as 999=missing, which the converted value would escape.
        if any(map(self.codes.has_number, possible_codes)) and not self.codes.has_number(value):
            raise BadCell(causes.CODE_IN_ANOTHER_UNIT)
        # Only --code names the written number, and in this column the codebook's codes replace that option.
        if not self.codes.replaced_numbers.isdisjoint(possible_codes):
            raise BadCell(causes.REPLACED_CODE)
        # No code applies, but surveys often write this number for no answer, and it is far outside the bounds.
        if any(self._is_suspect(written, value) for written in possible_codes if written in USUAL_CODES):
            raise BadCell(causes.USUAL_CODE)
        return value

    def _parsed(self, text: str) -> tuple[Form | None, str]:
        """Return how a number is written, and its digits: for "$1,250.50", a form with the prefix "$", and "1,250.50".

        Return (None, "") for a blank or a usual mark for a missing value. Raise BadCell for any other text.
        """
        cleaned = text if text.isascii() else _with_ascii_digits(text)
        prefix, numeral, suffix = numerals.split(cleaned)
        if len(prefix.strip() + suffix.strip()) > _LONGEST_WORD:
            raise BadCell(causes.NOT_A_NUMBER)
        style = numerals.style_of(numeral, self.decimal)
        # Some marks have digits after a prefix, as "Err:502" has.
        if (style is None or prefix) and _MARKERS.fullmatch(names.fold(cleaned)):
            return None, ""
        if style is None:
            raise self._why_not_a_number(cleaned, numeral)
        return self._form(prefix, style, suffix), numeral

    def _why_not_a_number(self, text: str, numeral: str) -> BadCell:
        """Return the refusal that best explains why a text cannot be parsed. `numeral` is its part with digits."""
        if self.decimal and numerals.style_of(numeral, None):  # It would be a number but for --decimal.
            stated = Named("decimal", self.decimal)
            return BadCell(message("does not fit {} as it is written. Mend the cell or the option", stated))
        if not names.is_unicode(text):
            return BadCell(causes.NOT_TEXT)
        is_infinite = re.fullmatch(r"[-+−]?(inf|infinity|∞)", names.fold(text))
        return BadCell(causes.INFINITE if is_infinite else causes.NOT_A_NUMBER)

    def _new_form(self, prefix: str, style: numerals.Style, suffix: str) -> Form:
        """Return the form of a number with this prefix, style of digits and suffix.

        Refuse "(2)" where values cannot be negative, and "1,2" where it may be two ticked answers on a scale.
        """
        is_whole_in_brackets = (prefix.strip(), style.decimal, suffix.strip()) == ("(", None, ")")
        if is_whole_in_brackets and not self._may_be_negative:
            raise BadCell(causes.IN_BRACKETS)
        form = Form(prefix, style, suffix, self._meaning(prefix, suffix))
        if self._may_have_ticks and style.decimal == "," and not style.grouping:
            raise BadCell(causes.TWO_TICKS)
        return form

    def _note_form(self, form: Form, line: int) -> None:
        """Count a cell written in this form, such as "$" and grouped digits, and note its currency and decimal mark.

        A doubtful number, such as 17.583, shows no mark, since its "." may separate thousands. Its line is noted
        instead, in case the file must be refused.
        """
        if not form.style.doubtful:
            self.decimal_marks.add(form.style.decimal)
        elif self.wants_lines_of(form.style, form.meaning.factor):
            fits_bounds = self._bounds_fit_decimal_point(form.style, form.meaning.factor)
            self._doubts[fits_bounds].add(line)
        self._note_currency(form.meaning)
        if form in self.forms or len(self.forms) < _MOST_REMEMBERED:
            self.forms[form] += 1

    def _bounds_fit_decimal_point(self, style: numerals.Style, factor: float) -> bool:
        """Return True if the bounds suggest that a number with two readings is rightly read with a decimal point.

        Such a number is written like 17.583 or like 1,250. `factor` converts the cell's unit to that of the bounds.
        """
        are_bounds_below_a_thousand = float(self.measure.bounds.size) < 1000 * abs(factor)
        has_thousands_separator = bool(style.grouping)
        if has_thousands_separator:
            # If the decimal mark is a point, 1,250 is over a thousand, so it fits large bounds.
            return not are_bounds_below_a_thousand
        # If the decimal mark is a point, 17.583 is under a thousand, so it fits small bounds.
        return are_bounds_below_a_thousand

    def wants_lines_of(self, style: numerals.Style, factor: float = 1) -> bool:
        """Return True if the line of a number written in this style should be noted, for a possible refusal.

        That is so for a number like 17.583, which may mean 17583, unless --decimal settles it or enough such lines are
        known. `factor` converts the cell's unit to that of the bounds.
        """
        return (
            style.doubtful
            and not self.decimal
            and len(self._doubts[self._bounds_fit_decimal_point(style, factor)]) < limits.MAX_LINES_NAMED
        )

    def note_left_out(self, cell: Any) -> None:
        """Note the decimal mark of a cell that --where-public leaves out. Its 2.5 shows how to read a kept 17.583."""
        cell = as_text(cell) if isinstance(cell, bytes) else cell
        if isinstance(cell, str) and ("," in cell or "." in cell) and not self._has_code(cell):
            with suppress(BadCell):
                form, _ = self._parsed(cell)
                if form and not form.style.doubtful:
                    self.decimal_marks.add(form.style.decimal)

    def _note_currency(self, meaning: affixes.Meaning) -> None:
        """Narrow the currencies that the column may be in, and refuse a cell that fits none. "$" fits several."""
        if meaning.currencies and meaning.currencies is not self._currencies:
            possible_so_far = self._currencies or meaning.currencies  # The first cell with a currency sets them.
            shared = meaning.currencies & possible_so_far
            if not shared:
                raise BadCell(causes.SECOND_CURRENCY)
            # Keep the cell's own set where it is equal, so that the quick `is not` test above skips cells like it.
            self._currencies = meaning.currencies if shared == meaning.currencies else shared

    @property
    def has_doubts(self) -> bool:
        """True if some number had two readings, so that the decimal mark in other cells matters."""
        return any(self._doubts.values())

    @property
    def doubtful_lines(self) -> list[int]:
        """The lines of numbers with two readings, such as 17.583, for which the file must be refused.

        Such a number is read with a decimal point. That stands if no cell shows a decimal comma, and either another
        cell shows a decimal point or the bounds fit that reading.
        """
        fitting_bounds, not_fitting_bounds = self._doubts[True], self._doubts[False]
        if "," in self.decimal_marks:
            return sorted(fitting_bounds | not_fitting_bounds)
        return [] if "." in self.decimal_marks else sorted(not_fitting_bounds)


def _is_scale(measure: Measure, is_summed: bool) -> bool:
    """Return True if each cell is one of a questionnaire's short list of numbered answers, such as 1 to 5.

    A measure's `score` lists such answers, with the points for each. Narrow bounds suggest a scale too, unless they
    apply to the sum of a person's cells (`is_summed`).
    """
    return bool(measure.score) or (measure.has_short_scale and not is_summed)


def _may_be_negative(measure: Measure, is_summed: bool) -> bool:
    """Return True if a cell may rightly hold a negative number.

    If the measure has a `score`, its keys are the possible answers. If a person's cells are added up (`is_summed`), the
    bounds apply to the total, and so say little about one cell.
    """
    lowest_answer = min(measure.score or [measure.bounds.lower])
    return lowest_answer < 0 or is_summed


def _is_closed_scale(measure: Measure, is_summed: bool) -> bool:
    """Return True if a whole number outside the bounds is refused instead of clamped, as a 9 on a scale of 1 to 5 is.

    That is not so if the user allows clamping. Nor is it if a `score` turns each answer into points, because the bounds
    then apply to the points, and not to the number in the cell.
    """
    return _is_scale(measure, is_summed) and not (measure.clamp or measure.score)


def _plain_range(measure: Measure, is_summed: bool) -> tuple[float, float]:
    """Return the lowest and the highest number that may be taken as a cell writes it, with no closer look."""
    if measure.score:  # Every answer must be turned into its points, so the range is empty.
        return _LARGEST, -_LARGEST
    if _is_closed_scale(measure, is_summed):  # A number outside the bounds may have to be refused.
        return float(measure.bounds.lower), float(measure.bounds.upper)
    return -_LARGEST, _LARGEST


def _refuses_usual_codes(measure: Measure, is_summed: bool) -> bool:
    """Return True if a number such as 999, far outside the bounds, is refused because it may stand for no answer.

    It is not on a questionnaire's scale, which has stricter rules; nor if the user allows clamping; nor if the bounds
    apply to the sum of a person's cells (`is_summed`).
    """
    return not (_is_scale(measure, is_summed) or measure.clamp or is_summed)


def _is_stored_value_ambiguous(cell: Labelled) -> bool:
    """Return True if the cell's stored value (`cell.code`) reads the same as the label of a different value.

    With the values 1 to 6 labelled "0" to "5", a 5 could mean the stored 5 or the label "5". The file's reader leaves
    such a stored value out of `cell.names`, which then holds the label alone.
    """
    is_known_by_label_only = len(cell.names) == 1
    return is_known_by_label_only and as_text(cell.code) != as_text(cell)


def _says_another_number(cell: Labelled, decimal: str | None) -> bool:
    """Return True if the cell's label is a number, and its stored value is a different one."""
    in_label = set(numbers_spelled(as_text(cell), decimal))
    stored = set(numbers_spelled(as_text(cell.code), decimal))
    return bool(in_label and stored) and in_label.isdisjoint(stored)


def _as_float(cell: Any) -> float:
    """Return a number as a float, which is infinite if it overflows. Raise BadCell for a bool or any other type."""
    if isinstance(cell, bool) or not isinstance(cell, float | int | Decimal | Real):
        raise BadCell(DATE.cause if isinstance(cell, date | time | timedelta) else causes.NOT_A_NUMBER)
    try:
        return float(cell)
    except OverflowError:
        return math.inf


def _with_ascii_digits(text: str) -> str:
    """Return the stripped text, with full-width, Arabic and other digits and decimal marks turned into ASCII."""
    digits = re.sub(r"(?![0-9])\d", lambda digit: str(unicodedata.decimal(digit[0])), text.strip())
    # These are the full-width point and comma, and the Arabic decimal and thousands separators.
    return digits.translate({0xFF0E: ".", 0xFF0C: ",", 0x66B: ".", 0x66C: ","})
