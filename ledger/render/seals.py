"""A table's last line is a checksum of the rest. It tells an edited table from one that is only in another layout.

Anyone can work it out anew, so a match never makes a table genuine.
"""

import re

from ledger.model.formats import digest

_SEAL = re.compile(r"<!-- dp-ledger table ([0-9a-f]{16}) -->")


def seal_of(text: str) -> str:
    return f"<!-- dp-ledger table {digest(' '.join(text.split()))[:16]} -->"


def is_broken(text: str) -> bool:
    seal = _SEAL.search(text)
    return seal is not None and seal[0] != seal_of(text.replace(seal[0], "", 1))
