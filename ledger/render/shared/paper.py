"""Estimates how wide a grid's columns are in print, in points. The sizes are those that style.css gives to a grid."""

import functools
from collections.abc import Iterable

from ledger.render.shared import terminal

# A sheet of A4, less its margins.
WIDTH = 493
# A page may break a word that has more characters than this, since it could crowd out the figures.
LONGEST_WORD = 24
_FONT_SIZE = 7
_PADDING = 6
# The narrowest that each kind of column can be and still read well.
_LEAST_TITLES, _LEAST_FIGURES, _LEAST_UNDER_LONG_HEADING = 90, 35, 80
# The number of characters beyond which a heading counts as long.
_LONGEST_HEADING = 70


@functools.lru_cache(maxsize=1024)
def _character_width(character: str) -> float:
    """Return a character's width in a broad typeface, as a share of the font size."""
    if character in " .,-()fijlrt":
        return 0.37
    if character in "mwMW%" or terminal.width_of(character) > 1:
        return 1
    return 0.8 if character.isupper() or character in "+▲▼" else 0.64


def _text_width(text: str) -> float:
    """Return the width of a text that stays on one line."""
    return _FONT_SIZE * sum(map(_character_width, text))


def _longest_word_width(text: str) -> float:
    """Return the least width to which a text can be wrapped, if it is in bold type."""
    return 1.15 * max((_text_width(word[:LONGEST_WORD]) for word in text.split()), default=0)


def titles_width(titles: Iterable[str]) -> float:
    """Return the width that a column of row titles needs."""
    return max(_LEAST_TITLES, *map(_longest_word_width, set(titles))) + _PADDING


def figures_width(heading: str, figures: Iterable[str], notes: Iterable[str]) -> float:
    """Return the width that a column needs. Its heading and its notes may be wrapped, but its figures may not."""
    least = _LEAST_UNDER_LONG_HEADING if is_lengthy(heading) else _LEAST_FIGURES
    wrapped = map(_longest_word_width, {heading, *notes})
    return max(least, *wrapped, *map(_text_width, set(figures))) + _PADDING


def is_lengthy(heading: str) -> bool:
    """Return True if a heading is so long that it needs a wider column than its figures do."""
    return len(heading) > _LONGEST_HEADING


def has_overlong_word(text: str) -> bool:
    """Return True if the text has a word that is too long to keep whole in a table's cell."""
    return any(len(word) > LONGEST_WORD for word in text.split())
