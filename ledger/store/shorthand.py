"""Stores an entry's hashed text in about half the space, by putting short marks in place of what is repeated.

A mark is the character DEL and a letter or a digit. Hashed text never holds a DEL, so nothing is lost.
What is stored is still JSON, and still has the fields that the views read. These lists may only be added to.
From format 5 the views spell out the phrases, so a phrase that is added must be kept out of earlier formats' views.
"""

from collections.abc import Sequence

# Long fields that have a column of their own in the same row.
COLUMNS = ("previous_hash", "request", "import_file", "import_row")
_BY_FIELD = {f'{index}":0': index for index in range(len(COLUMNS))}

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
_BY_LETTER = {chr(ord("A") + index): phrase for index, phrase in enumerate(_PHRASES)}


def shortened(text: str, values: Sequence[str | None]) -> str:
    """Return an entry's JSON text in the shorter form that is stored. `expanded` reverses this.

    A stock phrase becomes the character DEL and a letter. A long field that the row also has in a column becomes DEL
    and that column's index in COLUMNS, with a dummy value of 0. `values` are the row's values for COLUMNS.
    """
    for index, (name, value) in enumerate(zip(COLUMNS, values, strict=True)):
        if value:
            text = text.replace(f'"{name}":"{value}"', f'"\x7f{index}":0')
    for letter, phrase in _BY_LETTER.items():
        text = text.replace(phrase, f"\x7f{letter}")
    return text


def expanded(stored: str, values: Sequence[str | None]) -> str:
    """Return an entry's full JSON text from the shortened form that is stored.

    Each DEL character starts a mark. A letter after it stands for a stock phrase, and a digit for a field whose value
    is in `values`, which are the row's values for COLUMNS. An unknown mark is left as it is, so that the text will not
    match its hash.
    """
    first, *rest = stored.split("\x7f")
    parts = [first]
    for part in rest:
        if phrase := _BY_LETTER.get(part[:1]):
            parts += phrase, part[1:]
        elif (index := _BY_FIELD.get(part[:4])) is not None and values[index]:
            parts += f'{COLUMNS[index]}":"{values[index]}"', part[4:]
        else:
            parts += "\x7f", part
    return "".join(parts)


def expanding_sql(dialect: str, sql: str) -> str:
    """Return SQL that expands the stock phrases in `sql`, an expression that gives some stored JSON as text.

    A phrase is stored as a mark: the character DEL and a letter. Apply this before the JSON is parsed. Until then, a
    DEL that a user typed is an escape, and cannot pass for a mark.
    """
    delete = "char(127)" if dialect == "sqlite" else "chr(127)"
    for letter, phrase in _BY_LETTER.items():
        quoted = phrase.replace("'", "''")
        sql = f"replace({sql}, {delete} || '{letter}', '{quoted}')"
    return sql
