"""Decides which cells a measure's codes apply to, and which numbers are usual codes for no answer."""

import re
from contextlib import suppress

from ledger.errors import InvalidOption
from ledger.model.measures import Measure
from ledger.model.scenario import Bounds
from ledger.scanning.causes import TWO_CODES, BadCell
from ledger.sources import numerals
from ledger.sources.table import as_float32, as_text
from ledger.values import names

# Questionnaires often record "Refused" or "Don't know" as -1 to -9, or as a number such as 77, 888, 9999 or -998.
USUAL_CODES = frozenset(map(float, range(-9, 0))) | {
    float(sign + digit * repeats + last_digit)
    for sign in "+-"
    for digit, last_digit in ("77", "88", "99", "96", "97", "98")
    for repeats in range(1, 8)
}
# Stata and others keep numbers as 32-bit floats, which hold 99999999 as 100000000.
USUAL_CODES |= set(map(as_float32, USUAL_CODES))


class Codes:
    """A measure's codes, such as Yes=1 or 99=missing, arranged for looking up a cell.

    A code applies to a cell that has its text. A code for a number also applies however that number is written. A
    meaning is a number, which is already scored if the measure has a score; or None for a missing value.
    """

    def __init__(self, measure: Measure, decimal: str | None) -> None:
        _check_no_clash(measure)
        self.by_text = _meanings_by_text(measure)
        self._by_number = _meanings_by_number(self.by_text, decimal)
        self.words = [text for text in self.by_text if not numerals.is_plain_number(text)]
        self.scores = {float(number): float(score) for number, score in (measure.score or {}).items()}
        # In "Yes=1; No; Maybe=2", a forgotten number has made one answer of "No; Maybe". A cell that holds just one of
        # its parts, "No" or "Maybe", is refused with a message that points to the slip.
        self.parts_of_answers = {part.strip() for text in self.words if ";" in text for part in text.split(";")}

        # A codebook's codes for a column replace all of --code. A cell that only --code names is refused, or else
        # --code 99=missing would be silently ignored, and a 99 would count as a real value.
        replaced = set(map(names.text_key, measure.replaced_codes)) - self.by_text.keys()
        self.replaced_words = {text for text in replaced if not numerals.is_plain_number(text)}
        replaced_numbers = {number for text in replaced for number in numbers_spelled(text, decimal)}
        self.replaced_numbers = replaced_numbers - self._by_number.keys()

        # The numbers that have a code or a score, such as 99 under 99=missing, and so cannot be taken at face value.
        self.recoded = list(dict.fromkeys([*self._by_number, *self.scores, *sorted(self.replaced_numbers)]))
        # Those, and any that a code's text could be mistaken for: "1." is a word here, but SQL would cast it to 1.
        self.numbers = set(self.recoded)
        for text in (*self.by_text, *self.replaced_words):
            with suppress(ValueError):
                self.numbers.add(float(text))
        # Each code's text in the form ";bus;", for finding it in a cell of several ticked answers.
        self._delimited_texts = [_delimited(text) for text in (*self.by_text, *self.replaced_words)]

    @property
    def has_numbered_word(self) -> bool:
        """True if some code gives a word a number, as Yes=1 does and Refused=missing does not."""
        return any(self.by_text[word] is not None for word in self.words)

    @property
    def has_coded_number(self) -> bool:
        """True if some code is for a number, as 99=missing is, even a code that the codebook has replaced."""
        return bool(self._by_number or self.replaced_numbers)

    def is_list_with_coded_answer(self, text: str) -> bool:
        """Return True if the text lists several answers, such as "Bus;Train" or "Bus, Train", and one has a code."""
        answers = _delimited(names.text_key(text))
        has_several_answers = answers.count(";") > 2  # `answers` is like ";bus;train;", so one answer has two.
        return has_several_answers and any(code in answers for code in self._delimited_texts)

    def has_number(self, number: float) -> bool:
        """Return True if a code says what this number means."""
        return number in self._by_number

    def of_number(self, number: float) -> float | None:
        """Return this number's coded value (None is missing). Raise BadCell if codes such as 1.1 and 1.10 disagree."""
        meaning, *others = self._by_number[number]
        if others:
            raise BadCell(TWO_CODES)
        return meaning


def _meanings_by_text(measure: Measure) -> dict[str, float | None]:
    """Map each code's normalised text to its value, after any scoring, or to None if it means a missing value."""
    return {
        names.text_key(text): None if value is None else float(measure.scored(value))
        for text, value in (measure.codes or {}).items()
    }


def _meanings_by_number(by_text: dict[str, float | None], decimal: str | None) -> dict[float, set[float | None]]:
    """Map each number that a code spells to its meanings. There may be two, since "1.1" and "1.10" are one number."""
    by_number: dict[float, set[float | None]] = {}
    for text, meaning in by_text.items():
        for number in numbers_spelled(text, decimal):
            by_number.setdefault(number, set()).add(meaning)
    return by_number


def _check_no_clash(measure: Measure) -> None:
    """Refuse two spellings of one answer that have different meanings, such as Yes=1 and yes=0.

    This waits until the scan, so that a request already recorded with such codes can still fetch its stored answer.
    """
    codes, first_spellings = measure.codes or {}, dict[str, str]()
    for text, meaning in codes.items():
        first = first_spellings.setdefault(names.text_key(text), text)
        if codes[first] != meaning:
            problem = f'gives "{text}" two meanings: "{first}" is the same answer. Keep one.'
            raise InvalidOption("codebook" if measure.has_codebook_codes else "code", problem)


def _delimited(text: str) -> str:
    """Return ";bus;train;" for "bus, train", so that a search finds whole answers, even those that hold a comma."""
    return ";" + re.sub(" ?[;,] ?", ";", text) + ";"


def is_far_outside(bounds: Bounds, number: float) -> bool:
    """Return True if the number is too far outside the bounds to be an ordinary outlier.

    That is below half of the lower bound (or twice it, if it is negative), or above twice a positive upper bound.
    """
    lower, upper = float(bounds.lower), float(bounds.upper)
    return number < (lower / 2 if lower >= 0 else 2 * lower) or (upper > 0 and number > 2 * upper)


def numbers_spelled(text: str, decimal: str | None) -> list[float]:
    """Return the floats that stand for this text in a column, or an empty list if it is not a plain number.

    The first is the number itself. The second is its 32-bit form, if that is written the same way. `decimal` is the
    decimal mark, if one was stated.
    """
    prefix, numeral, _ = numerals.split(text)
    if not numerals.is_plain_number(text):
        return []
    style = numerals.style_of(numeral, decimal)
    if not style:
        return []
    number = float(style.plain(numeral)) * (-1 if prefix == "-" else 1)
    # A column of 32-bit floats holds 0.1 as 0.10000000149, which `as_text` still writes as "0.1".
    rounded = as_float32(number)
    return [number, rounded] if as_text(rounded) == as_text(number) else [number]
