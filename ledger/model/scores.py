"""A score turns a scale's whole numbers into what is averaged, as "1..3=0; 4..5=100" does for percent favourable."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal

from ledger import limits
from ledger.errors import InvalidOption
from ledger.model.measures import SHORT_SCALE, Measure
from ledger.values import exact, names

Score = dict[int, Decimal]

_PART = re.compile(r"(?P<first>-?[0-9]{1,9})(?:\s*\.\.\s*(?P<last>-?[0-9]{1,9}))?\s*=(?P<score>.+)")


def parse(name: str, raw_value: object) -> Score:
    """Parse a score such as "1..3=0; 4..5=100", and return the value that each whole-number answer counts as.

    A list of the parts, or a dict, is accepted too. The result is sorted by answer.
    """
    if isinstance(raw_value, Mapping):
        raw_value = [f"{numbers}={score}" for numbers, score in raw_value.items()]
    text = names.text(name, ";".join(map(str, raw_value)) if isinstance(raw_value, list | tuple) else raw_value)
    score_by_number: Score = {}
    parts = [part.strip() for part in re.split(r"[;\n]", text.replace("−", "-")) if part.strip()]
    for part in parts or [text]:
        match = _PART.fullmatch(part)
        numbers = range(int(match["first"]), int(match["last"] or match["first"]) + 1) if match else range(0)
        if not match or not numbers:
            raise InvalidOption(name, f'has "{part}". Write whole numbers and their scores, as in 1..3=0; 4..5=100.')
        for number in numbers:
            if number in score_by_number:
                raise InvalidOption(name, f"gives {number} two scores. Keep one.")
            if len(score_by_number) == limits.MAX_SCORED_NUMBERS:
                raise InvalidOption(name, f"may have {limits.MAX_SCORED_NUMBERS} numbers at most.")
            score_by_number[number] = exact.number(name, match["score"].strip())
    return dict(sorted(score_by_number.items()))


def unscored(measure: Measure) -> Iterator[Decimal | int]:
    """Yield the answers that a scored measure may meet, but that its score gives no value.

    They are numbers that its codes or its stand-in for blanks produce and, on a short scale, gaps that have no code.
    For example, the score "1..2=0; 4..5=100" yields 3, unless 3 has a code.
    """
    score, codes = measure.score or {}, measure.codes or {}
    stated = [*codes.values(), measure.fill_missing, measure.code_other]
    yield from (number for number in stated if isinstance(number, Decimal) and number not in score)
    if max(score) - min(score) <= SHORT_SCALE:
        coded = set(map(names.label_key, codes))
        yield from (n for n in range(min(score), max(score)) if n not in score and str(n) not in coded)


def spelled(score: Mapping[int, Decimal]) -> str:
    """Return a score as a codebook writes it: {1: 0, 2: 0, 3: 100} becomes "1..2=0; 3=100"."""
    parts = []
    for first in sorted(score):
        value = score[first]
        if score.get(first - 1) == value:  # An earlier part covers this number.
            continue
        last = first
        while score.get(last + 1) == value:
            last += 1
        numbers = f"{first}..{last}" if last > first else str(first)
        parts.append(f"{numbers}={exact.plain(value)}")
    return "; ".join(parts)
