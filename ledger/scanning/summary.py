"""Exact sums of grid steps, one for each public group."""

from dataclasses import dataclass, field

from ledger import limits
from ledger.errors import Refusal
from ledger.values import names


class BadCell(Exception):
    """Why a cell cannot be used, and what to do. The text follows the column's name, and never quotes the cell."""


NOT_TEXT = "has bytes that are not UTF-8. Name the file's encoding with --encoding, such as cp1252"


@dataclass
class GroupSum:
    label: str
    size: int = 0
    steps: int = field(default=0, repr=False)


class Sums:
    def __init__(self, source: str) -> None:
        self._source = source
        self._groups: dict[str, GroupSum] = {}

    def group(self, label: str) -> GroupSum:
        """Of the spellings of one label, the first in sorted order is shown, so that row order does not matter."""
        if not names.is_unicode(label):
            raise BadCell(NOT_TEXT)
        if len(label) > limits.MAX_NAME_CHARS:
            raise BadCell(f"is longer than {limits.MAX_NAME_CHARS} characters, which is too long for a label")
        group = self._groups.setdefault(names.fold(label), GroupSum(label))
        group.label = min(group.label, label)
        if len(self._groups) > limits.MAX_GROUPS:
            raise self.too_many_groups()
        return group

    def too_many_groups(self) -> Refusal:
        return Refusal(f"{self._source} has over {limits.MAX_GROUPS:,} groups. Give --by-public a coarser column.")

    @property
    def size(self) -> int:
        return sum(group.size for group in self._groups.values())

    def ordered(self) -> list[GroupSum]:
        return [group for _, group in sorted(self._groups.items()) if group.size]
