"""Finds the header of a text file or a sheet when no column is named to mark it."""

import re
from collections.abc import Iterable

from ledger.errors import Refusal, message
from ledger.sources.header import Candidate, Readings, first_of_widest

_NO_ANSWER = re.compile(
    r"#?n/?a|nan|null|none|missing|unknown|refused|declined|no answer|(prefer|rather) not.*|do(n.?t| not) know"
)


def find(source: str, top: Iterable[Readings]) -> Candidate:
    """Return the header, which is the first of the widest rows above any numbers.

    Each item of `top` is one of the first lines, split by each possible separator. The header's cells will be shown to
    the user, so refuse unless the row is plainly unlike a person's row.
    """
    lines = [readings for readings in top if any(candidate.filled for candidate in readings.values())]
    if header := first_of_widest(lines, _has_bare_number):
        rows = [readings[header.separator] for readings in lines if header.separator in readings]
        above = [row for row in rows if row.line < header.line and row.filled]
        below = [row for row in rows if row.line > header.last_line and row.filled and row.keys != header.keys]
        if _stands_apart(header, above) and _is_header_of(header, below):
            return header
    raise Refusal(
        message(
            "{} has no row that is plainly a header, and a person's row must not be shown. "
            "If it has a header, give the name of any one column with {column}. If not, add one.",
            source,
        )
    )


def _has_bare_number(row: Candidate) -> bool:
    """Return whether a cell has digits and no letters, as 7, $5 and 2025-01-31 do, but not "q1" or "2025 pay"."""
    return any(any(map(str.isdigit, cell)) and not any(map(str.isalpha, cell)) for cell in row.keys)


def _stands_apart(header: Candidate, above: list[Candidate]) -> bool:
    """Return whether the line just above the header is absent, empty, or a one-cell title over a wider header.

    `above` holds the earlier rows that have content. Any other row just above may be the real header, with some names
    left blank.
    """
    return not above or above[-1].last_line < header.line - 1 or above[-1].filled == 1 < header.filled


def _is_header_of(header: Candidate, below: list[Candidate]) -> bool:
    """Return whether `header` is plainly a header for the rows `below`, and not one more row of data.

    It must have a word above a number in the first row below. None of its cells may be an answer such as "n/a", or
    equal a cell further down the same column once the numbers in both are masked.
    """
    if not below or any(map(_NO_ANSWER.fullmatch, header.keys)):
        return False
    if header.separator and len(below[0].cells) != len(header.cells):
        return False
    forms = list(map(_mask_numbers, header.keys))
    if any(form and form == _mask_numbers(cell) for row in below for form, cell in zip(forms, row.keys, strict=False)):
        return False
    under_words = [cell for name, cell in zip(header.keys, below[0].keys, strict=False) if any(map(str.isalpha, name))]
    first_row = Candidate.of_sheet(below[0].line, under_words)
    return first_row.has_numbers or _has_bare_number(first_row)


def _mask_numbers(cell: str) -> str:
    """Return the text with each number replaced by 0, so that "52,000 USD" equals "900 USD", and E001 equals E002."""
    return re.sub(r"-?\d[\d.,]*", "0", cell)
