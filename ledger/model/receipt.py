"""Receipts: ID:HASH, which stands for one entry and all before it."""

import re
from collections.abc import Sequence
from typing import Self

from ledger.errors import InvalidOption


class Receipt(str):
    """It is text, so that programs can print and store it as it is. Id 0 goes with the identity of an empty ledger."""

    __slots__ = ()

    @classmethod
    def of(cls, id: int, hash: str) -> Self:
        return cls(f"{id}:{hash}")

    @classmethod
    def start_in(cls, given: object) -> Self | None:
        """A receipt that may be cut short. Case, spaces, dots at the end and the word "Receipt" do not matter."""
        parts = re.fullmatch(r"(?:receipt:?)?([0-9]{1,18}):([0-9a-f]{4,64})[.…]*", "".join(str(given).split()).lower())
        return cls.of(int(parts[1]), parts[2]) if parts else None

    @classmethod
    def parse(cls, given: object) -> Self:
        """Read a whole receipt, as it was printed or pasted."""
        found = cls.start_in(given)
        if not found or len(found.hash) < 64:
            raise InvalidOption("receipt", "may be mistyped. It must be ID:HASH, with 64 hex digits in the hash.")
        return found

    @classmethod
    def parse_all(cls, given: str | Sequence[str] | None) -> list[Self]:
        return [cls.parse(each) for each in ([given] if isinstance(given, str) else given or [])]

    @property
    def id(self) -> int:
        return int(self.partition(":")[0])

    @property
    def hash(self) -> str:
        return self.partition(":")[2]
