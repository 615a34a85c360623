"""Finds receipts in text: in a list, in a sentence, or after a table."""

import re
from typing import NamedTuple

from ledger.model.receipt import Receipt

# A whole receipt, which mail may have wrapped.
_WHOLE = re.compile(r"(?i)(?<![0-9a-z])([0-9]{1,18}:(?:\s*+[0-9a-f]){64})(?![0-9a-z]|:[0-9a-f])")
_STARTS_AS_A_RECEIPT = re.compile(r"(?i)\s*+(receipt:?\s*+)?([0-9]+:|[0-9a-f]{16})")
# In a list of receipts, one that was cut short or mistyped, or that has lost its id.
_DAMAGED = re.compile(r"(?i)(?<![0-9a-z])([0-9]++:\w*+|[0-9a-f]{16}\w*+)")
# What may stand around receipts and says nothing more: the word itself, spaces, quotes and punctuation.
_ONLY_FILLER = re.compile(r"""(?i)(?:receipts?|[\s"'`“”„‘’‚«»‹›()\[\]<>.,;:…*_•–—-])*+""")


class Separated(NamedTuple):
    """A text, separated into its receipts and the rest."""

    # The receipts as they were written, in order. Some may be cut short or mistyped.
    receipts: list[str]
    # The other text, or "" if there is only punctuation and the word "receipt".
    rest: str


def receipts_in(text: str) -> list[Receipt]:
    """Return the distinct whole receipts (ID:HASH) in a text, in the order in which they first appear."""
    return list(dict.fromkeys(map(Receipt.parse, dict.fromkeys(_WHOLE.findall(text)))))


def separate(text: str) -> Separated:
    """Return a text's receipts and the rest of it. Damaged receipts count only in a text that starts as a receipt."""
    is_a_list = bool(_STARTS_AS_A_RECEIPT.match(text))
    receipts, others = [], []
    for piece in _WHOLE.split(text):
        if _WHOLE.fullmatch(piece):
            receipts.append(piece)
        elif is_a_list:
            receipts += _DAMAGED.findall(piece)
            others.append(_DAMAGED.sub(" ", piece))
        else:
            others.append(piece)
    rest = " ".join(others)
    return Separated(list(dict.fromkeys(receipts)), "" if _ONLY_FILLER.fullmatch(rest) else rest)
