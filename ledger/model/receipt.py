"""Receipts: ID:HASH, which stands for one entry and all before it."""

import re
from collections.abc import Sequence
from typing import Self

from ledger.errors import InvalidOption


def _without_wrapping(raw_value: object) -> str:
    """Return a pasted receipt or hash in lower case, without spaces, backticks, final dots or the word "Receipt"."""
    text = "".join(str(raw_value).split()).replace("`", "").lower()
    return re.sub(r"^receipt:?", "", text).rstrip(".…")


def bare_hash_in(raw_value: object) -> str | None:
    """Return the hash in a text that is a receipt without its id, or else None.

    The hash may be cut short, but it needs 12 digits, so that no word or figure matches one by chance.
    """
    text = _without_wrapping(raw_value)
    return text if re.fullmatch(r"[0-9a-f]{12,64}", text) else None


class Receipt(str):
    """The text ID:HASH, which identifies one entry and, through the hash chain, all entries before it.

    It is a string, so that programs can print and store it as it is. Id 0 goes with the identity of an empty ledger.
    """

    __slots__ = ()

    @classmethod
    def of(cls, id: int, hash: str) -> Self:
        return cls(f"{id}:{hash}")

    @classmethod
    def start_in(cls, raw_value: object) -> Self | None:
        """Parse a receipt whose hash may be cut short, such as "12:ab34...". Return None if the text is not one.

        The hash needs at least 4 digits. Case does not matter, and nor does what `_without_wrapping` removes.
        """
        parts = re.fullmatch(r"([0-9]{1,18}):([0-9a-f]{4,64})", _without_wrapping(raw_value))
        return cls.of(int(parts[1]), parts[2]) if parts else None

    @classmethod
    def parse(cls, raw_value: object) -> Self:
        """Parse a whole receipt, as it was printed or pasted, and return it. Raise InvalidOption if it is not one."""
        receipt = cls.start_in(raw_value)
        if not receipt or len(receipt.hash) < 64:
            raise InvalidOption("receipt", "may be mistyped. It must be ID:HASH, with 64 hex digits in the hash.")
        return receipt

    @classmethod
    def parse_all(cls, texts: str | Sequence[str] | None) -> list[Self]:
        """Parse one receipt, several or none, and return them as a list."""
        return [cls.parse(text) for text in ([texts] if isinstance(texts, str) else texts or [])]

    @property
    def id(self) -> int:
        return int(self.partition(":")[0])

    @property
    def hash(self) -> str:
        return self.partition(":")[2]
