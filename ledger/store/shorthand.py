"""Stores an entry's hashed text in about half the space, by putting short marks in place of what is repeated.

A mark is the character DEL and a letter. Hashed text never holds a DEL, so `expanded` gives back exactly that text.
What is stored is still JSON, and still has the fields that the views read. These lists may only be added to.
"""

from collections.abc import Sequence

# Long fields that have a column of their own in the same row.
COLUMNS = ("previous_hash", "request", "import_file", "import_row")
_COLUMN_MARKS = [f'"\x7f{index}":0' for index in range(len(COLUMNS))]

_PHRASES = (
    "A public roster of fixed size",
    ", one row a person",
    "Bounded values: ",
    ", chosen without looking at the data.",
    "Replace-one adjacency: neighbouring data sets differ in one person's value.",
    "A positive epsilon (",
    "The source's row count is public.",
    "Released elsewhere: these figures are as the analyst gave them.",
    "Released elsewhere, and taken for a Laplace mean: its sensitivity, scale, error and interval are derived.",
    'Membership privacy: who is on the roster is not hidden.",'
    '"Composition across releases: it is reported, not enforced.',
)
_MARKS = {phrase: f"\x7f{chr(ord('A') + index)}" for index, phrase in enumerate(_PHRASES)}


def _fields(values: Sequence[str | None]) -> list[tuple[str, str]]:
    return [
        (f'"{name}":"{value}"', mark) for name, value, mark in zip(COLUMNS, values, _COLUMN_MARKS, strict=True) if value
    ]


def shortened(text: str, values: Sequence[str | None]) -> str:
    """`values` are those of COLUMNS."""
    for long, mark in (*_fields(values), *_MARKS.items()):
        text = text.replace(long, mark)
    return text


def expanded(stored: str, values: Sequence[str | None]) -> str:
    if "\x7f" in stored:
        for long, mark in (*_MARKS.items(), *_fields(values)):
            stored = stored.replace(mark, long)
    return stored
