"""Decides when two labels, or two people's ids, are the same, and which rows --where-public keeps."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from ledger import limits
from ledger.errors import InvalidOption
from ledger.model.groups import EVERYONE, OTHER
from ledger.model.measures import Band, Measure
from ledger.model.requests import ReleaseRequest
from ledger.scanning.causes import BLANK_ID, NOT_LISTED, NOT_TEXT, BadCell
from ledger.sources.table import BYTES_MARK, Labelled, Measured, Unreadable, as_text
from ledger.values import names

# What exports put in place of an id that is not known.
NO_ID = ("", "-", "--", "–", "—", ".", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n")
_ONE_LABEL = "which are one label: case, spaces, dashes and apostrophes make no difference. Keep one."


def _text(cell: Any) -> str:
    """Return the cell as text. Raise BadCell if it is unreadable or is not valid Unicode."""
    if isinstance(cell, Unreadable):
        raise BadCell(cell.cause)
    if not names.is_unicode(text := as_text(cell)):
        raise BadCell(NOT_TEXT)
    return text


def shown(cell: Any) -> str:
    """Return the cell as a label to display. Raise BadCell if it cannot be a label."""
    label = names.label(_text(cell))
    if label.startswith(BYTES_MARK):
        raise BadCell("holds bytes that are not UTF-8 text. Save the column as text")
    return "0" if label == "-0" else label


def key(cell: Any) -> str:
    """Return a key that is equal for cells that are one label, such as "Sales" and "sales"."""
    return names.label_key(shown(cell))


def of_person(cell: Any) -> str:
    """Return a key that is equal for cells that are one person's id. Raise BadCell for a blank.

    In a statistics file, this uses the stored value, since two people's ids may have one label.
    """
    if not (id := names.id_key(_text(cell.code if isinstance(cell, Labelled) else cell))):
        raise BadCell(BLANK_ID)
    return id


def of_titled_id(cell: Any) -> str:
    """Return a key that is equal for one person's ids, in a column that only its title suggests to hold ids.

    The user did not name this column, so no cell is refused. A cell that has no id gives one of NO_ID.
    """
    text = as_text(cell.code if isinstance(cell, Labelled) else cell)
    # Bytes that did not decode are written as backslash escapes, so that they need not be refused.
    return names.id_key(text if text.isascii() else text.encode(errors="backslashreplace").decode())


def of_group(cell: Any) -> str:
    """Return the cell as a public group's label. Refuse one that is too long, or is what tables call everyone."""
    if len(label := shown(cell)) > limits.MAX_NAME_CHARS:
        raise BadCell(f"is longer than {limits.MAX_NAME_CHARS} characters, which is too long for a label")
    if key(label) == EVERYONE:
        raise BadCell(
            f"is {EVERYONE}, which is what tables call everyone, so this row is probably a pivot table's total. "
            "Delete the row; if it is a person, give their group another name"
        )
    return label


def check_listed(request: ReleaseRequest) -> None:
    """Refuse labels that cannot be told apart, such as "Sales" and "sales", in --by-private or a codebook's bounds.

    This waits until the scan, so that a request already recorded with such labels can still fetch its stored answer.
    """
    if request.private:
        _check_private_labels(request.private.labels)
    for measure in request.measures:
        _check_bands(measure)


def _check_private_labels(labels: Iterable[str]) -> None:
    """Refuse a list for --by-private that has two spellings of one label, or the name that tables give everyone."""
    spellings: dict[str, str] = {}
    for label in labels:
        if key(label) == EVERYONE:
            raise InvalidOption("by_private", f'lists "{label}", which is what tables call everyone. Leave it out.')
        first_spelling = spellings.setdefault(key(label), label)
        if first_spelling != label:
            raise InvalidOption("by_private", f'lists "{first_spelling}" and "{label}", {_ONE_LABEL}')


def _check_bands(measure: Measure) -> None:
    """Refuse a measure that has different bounds for two spellings of one label. A band is one label's bounds."""
    bands: dict[str, Band] = {}
    for band in measure.bands:
        if band.label is None:
            continue
        first = bands.setdefault(key(band.label), band)
        if first.bounds != band.bounds:
            both = f'"{first.label}" and "{band.label}"'
            raise InvalidOption("codebook", f'gives "{measure.called}" different bounds for {both}, {_ONE_LABEL}')


class Wanted:
    """The labels that --where-public keeps in one column."""

    def __init__(self, labels: Iterable[str]) -> None:
        self._keys = {key(label) for label in labels}
        # A typed number has no spelling of its own, so the label 1.10 must find the number 1.1.
        self._keys_by_number: dict[str, set[str]] = {}
        for decimal in (text for text in self._keys if re.fullmatch(r"-?[0-9]+\.[0-9]+", text)):
            self._keys_by_number.setdefault(as_text(Decimal(decimal)), set()).add(decimal)

    def matches(self, cell: Any) -> frozenset[str]:
        """Return the keys of the wanted labels that match this cell. There are none if its row is left out."""
        if isinstance(cell, Labelled):  # A statistics file's cell may match by its label or by its stored value.
            return frozenset().union(*map(self.matches, cell.names))
        cell_key = key(cell)
        # A typed number also matches labels that spell it otherwise, as 1.1 matches "1.10".
        as_number = self._keys_by_number.get(cell_key, ()) if isinstance(cell, float | Decimal) else ()
        return frozenset([cell_key, *as_number] if cell_key in self._keys else as_number)

    def __contains__(self, cell: Any) -> bool:
        return bool(self.matches(cell))


class RowFilter:
    """Every --where-public of a request. A row is kept if each of their columns has a wanted label."""

    def __init__(self, wanted: Iterable[Iterable[str]]) -> None:
        self.columns = [Wanted(labels) for labels in wanted]

    def keeps(self, cells: Sequence[Any]) -> bool:
        """Return True if each cell has a wanted label. `cells` are those of the filter's columns, in their order."""
        return all(cell in wanted for cell, wanted in zip(cells, self.columns, strict=True))


class Listed:
    """The labels that --by-private lists. Within a scan, each is known by its index in the list, as text."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._wanted = [Wanted([label]) for label in labels]
        self._by_key = {key(label): index for index, label in enumerate(labels)}

    def index_of(self, cell: Any) -> str:
        """Return the index, as text, of the cell's label in the list, or else of "(other)". Raise BadCell if none."""
        label_index = self._by_key.get(key(cell))
        if label_index is None and isinstance(cell, Measured):  # As 50, which its format shows as 50%.
            return self.index_of(cell.number)
        if label_index is None and not isinstance(cell, str):  # It may have other names, or other spellings.
            label_index = next((index for index, wanted in enumerate(self._wanted) if cell in wanted), None)
        if label_index is None:
            label_index = self._by_key.get(OTHER)
        if label_index is None:
            raise BadCell(NOT_LISTED)
        return str(label_index)
