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
    def start_in(cls, raw_value: object) -> Self | None:
        """A receipt that may be cut short. Case, spaces, dots at the end and the word "Receipt" do not matter."""
        parts = re.fullmatch(
            r"(?:receipt:?)?([0-9]{1,18}):([0-9a-f]{4,64})[.…]*", "".join(str(raw_value).split()).lower()
        )
        return cls.of(int(parts[1]), parts[2]) if parts else None

    @classmethod
    def parse(cls, raw_value: object) -> Self:
        """Read a whole receipt, as it was printed or pasted."""
        receipt = cls.start_in(raw_value)
        if not receipt or len(receipt.hash) < 64:
            raise InvalidOption("receipt", "may be mistyped. It must be ID:HASH, with 64 hex digits in the hash.")
        return receipt

    @classmethod
    def parse_all(cls, texts: str | Sequence[str] | None) -> list[Self]:
        return [cls.parse(text) for text in ([texts] if isinstance(texts, str) else texts or [])]

    @property
    def id(self) -> int:
        return int(self.partition(":")[0])

    @property
    def hash(self) -> str:
        return self.partition(":")[2]
