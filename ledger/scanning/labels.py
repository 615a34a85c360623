"""When two labels, or two people's ids, are the same; and which rows --where-public keeps."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from ledger import limits
from ledger.model.answers import POOL
from ledger.scanning.causes import BLANK_ID, NOT_LISTED, NOT_TEXT, BadCell
from ledger.sources.table import BYTES_MARK, Labelled, Measured, Unreadable, as_text
from ledger.values import names

# What exports put in place of an id that is not known.
NO_ID = ("", "-", "--", "–", "—", ".", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n")


def _text(cell: Any) -> str:
    if isinstance(cell, Unreadable):
        raise BadCell(cell.cause)
    if not names.is_unicode(text := as_text(cell)):
        raise BadCell(NOT_TEXT)
    return text


def shown(cell: Any) -> str:
    """A cell as a label. Raises BadCell if the cell cannot be a label."""
    label = names.label(_text(cell))
    if label.startswith(BYTES_MARK):
        raise BadCell("holds bytes that are not UTF-8 text. Save the column as text")
    return "0" if label == "-0" else label


def key(cell: Any) -> str:
    """Equal for cells that are one label."""
    return names.text_key(shown(cell))


def of_person(cell: Any) -> str:
    """Equal for cells that are one person. Two people's ids may have one label."""
    if not (id := names.id_key(_text(cell.code if isinstance(cell, Labelled) else cell))):
        raise BadCell(BLANK_ID)
    return id


def of_titled_id(cell: Any) -> str:
    """`of_person`, for a column that nobody named. It refuses no cell: one that has no id gives one of NO_ID."""
    text = as_text(cell.code if isinstance(cell, Labelled) else cell)
    return names.id_key(text if text.isascii() else text.encode(errors="backslashreplace").decode())


def group_key(group: tuple[str, ...]) -> tuple[str, ...]:
    """Equal for the spellings of one group, which has a label for each --by-public."""
    return tuple(map(names.text_key, group))


def of_group(cell: Any) -> str:
    if len(label := shown(cell)) > limits.MAX_NAME_CHARS:
        raise BadCell(f"is longer than {limits.MAX_NAME_CHARS} characters, which is too long for a label")
    return label


class Wanted:
    """The labels that --where-public keeps in one column."""

    def __init__(self, labels: Iterable[str]) -> None:
        self._keys = {key(label) for label in labels}
        # A typed number has no spelling of its own, so 1.10 must find it.
        self._numbers = {as_text(Decimal(each)) for each in self._keys if re.fullmatch(r"-?[0-9]+\.[0-9]+", each)}

    def __contains__(self, cell: Any) -> bool:
        if isinstance(cell, Labelled):
            return any(name in self for name in cell.names)
        return key(cell) in self._keys or (isinstance(cell, float | Decimal) and key(cell) in self._numbers)


class Filter:
    """Every --where-public of a request. A row is kept if each of their columns has a wanted label."""

    def __init__(self, wanted: Iterable[Iterable[str]]) -> None:
        self.columns = [Wanted(labels) for labels in wanted]

    def keeps(self, cells: Sequence[Any]) -> bool:
        """`cells` are those of the filter's columns, in their order."""
        return all(cell in wanted for cell, wanted in zip(cells, self.columns, strict=True))


class Listed:
    """The labels of --by-private. Within a scan, each is known by its place in the list, as text."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._wanted = [Wanted([label]) for label in labels]
        self._by_key = {key(label): place for place, label in enumerate(labels)}

    def place_of(self, cell: Any) -> str:
        found = self._by_key.get(key(cell))
        if found is None and isinstance(cell, Measured):  # As 50, which its format shows as 50%.
            return self.place_of(cell.number)
        if found is None and not isinstance(cell, str):  # It may have other names, or other spellings.
            found = next((place for place, wanted in enumerate(self._wanted) if cell in wanted), None)
        if found is None and (found := self._by_key.get(POOL)) is None:
            raise BadCell(NOT_LISTED)
        return str(found)
