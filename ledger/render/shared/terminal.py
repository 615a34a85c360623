"""Text for a terminal: escaping, wrapping and aligned tables."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

WIDTH = 80
# The number of spaces between two columns of a table.
GAP = 2

# Control characters, line separators, and the marks that reverse the direction of text.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MEASURED_ROWS = 1_000
_WIDEST_CELL = 40


def safe(text: str) -> str:
    """Return text with every character that a terminal would act on written as an escape sequence, in plain ASCII."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def wrapped(text: str, first: str = "", rest: str | None = None) -> list[str]:
    """Return text as lines wrapped to the standard width, with control characters escaped. Empty text gives none.

    `first` starts the first line. `rest` starts the other lines, and by default is as many spaces as `first` is long.
    """
    indent = " " * len(first) if rest is None else rest
    options = {"initial_indent": first, "subsequent_indent": indent}
    return textwrap.wrap(safe(text), WIDTH, break_long_words=False, break_on_hyphens=False, **options)  # type: ignore[arg-type]


def width_of(text: str) -> int:
    """Return how many terminal columns a text takes: two for a wide East Asian character, none for a combining one."""
    if text.isascii():
        return len(text)
    spacing = (character for character in text if not unicodedata.combining(character))
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in spacing)


def table(rows: Iterable[Sequence[str]], align: str, indent: str = "", widest: int = _WIDEST_CELL) -> Iterator[str]:
    """Yield rows as lines of aligned columns. `align` has "<" (left) or ">" (right) for each column.

    Only the first rows set the widths, so that a long table can be streamed. No column is wider than `widest`: a longer
    cell pushes the rest of its own row along.
    """
    cleaned = ([safe(cell) for cell in row] for row in rows)
    top = list(islice(cleaned, _MEASURED_ROWS))
    widths = [min(max(map(width_of, column)), widest) for column in zip(*top, strict=True)]
    for row in chain(top, cleaned):
        gaps = (" " * (width - width_of(cell)) for cell, width in zip(row, widths, strict=True))
        cells = (cell + gap if side == "<" else gap + cell for cell, gap, side in zip(row, gaps, align, strict=True))
        yield (indent + (" " * GAP).join(cells)).rstrip()
