"""Sorts what someone holds into items: receipts, checkpoints, proofs and published files. Nothing is left out."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from ledger import limits
from ledger.audit import proofs
from ledger.audit.notes import HASH, VerifierKey, looks_like_a_key
from ledger.errors import InvalidOption, LedgerError
from ledger.values.paths import Location

Kind = Literal["receipt", "checkpoint", "proof", "published", "key"]

# The last line of an item: the last of a note's signatures, a table's checksum, or a key.
_KEY_LINE = r"^[^\s+]+\+[0-9a-f]{8}\+[A-Za-z0-9+/]{44}$"
_END = re.compile(rf"(?m)^— \S+ [A-Za-z0-9+/=]{{92}}$(?!\n— )|^<!-- dp-ledger table \w+ -->$|{_KEY_LINE}")
# The first line of a proof, a checkpoint, a key or a published file.
_START = re.compile(
    rf"(?m)^(?:c2sp\.org/tlog-proof|old [0-9]+$|\S+\n[0-9]+\n{HASH}$)|{_KEY_LINE}"
    r'|^(?:\*\*|<!doctype |\{$|"?(?:group|entry|column)"?,"?(?:group_size|period|group)"?,)'
)
_STARTS_AS_A_CHECKPOINT = re.compile(rf"\s*\S+\s+[0-9]+\s+{HASH}")
_STARTS_AS_A_RECEIPT = re.compile(r"(?i)\s*(receipt:?\s*)?([0-9]+:|[0-9a-f]{16})")
# A whole receipt, which mail may have wrapped; or else whatever stands before the next one, or the end of the line.
_ONE_RECEIPT = re.compile(
    r"(?i)(?:receipt:?\s*)?([0-9]+:(?:\s*[0-9a-f]){64}(?![\w:])|[^\s,;].*?(?=[\n,;]|\s(?:receipt|[0-9]+:)|$))"
)
_SHOWN_OF_A_RECEIPT = 16


class Item(NamedTuple):
    """A text to be checked, with the name by which verdicts refer to it. With no `kind`, it may hold several items."""

    name: str
    text: str
    kind: Kind | None = None


def read_file(path: Location) -> str:
    """Return the text of a file that is to be checked. Bytes that are not UTF-8 become the replacement character."""
    with open(path, encoding="utf-8-sig", errors="replace") as stream:
        text = stream.read(limits.MAX_PROOF_CHARS + 1)
    if len(text) > limits.MAX_PROOF_CHARS:
        raise LedgerError(f"{path} has over {limits.MAX_PROOF_CHARS:,} characters, so it is not one release's file.")
    return text


def file(path: Location, kind: Kind | None = None) -> Item:
    """Return a file as an item. If no `kind` is stated, `sort` tells it from the text."""
    return Item(os.fspath(path), read_file(path), kind)


def key_text(key_or_path: Location) -> str:
    """Return the text of a verifier key, which may be given as that text or as the path of its file."""
    return read_file(key_or_path) if not isinstance(key_or_path, str) or os.path.exists(key_or_path) else key_or_path


def key(key_or_path: Location) -> Item:
    """Return a verifier key as an item."""
    return Item("the key", key_text(key_or_path), "key")


def receipt(text: str) -> Item:
    """Return a receipt as an item, named after its first few characters."""
    preview = " ".join(text.split())
    preview = f"{preview[:_SHOWN_OF_A_RECEIPT]}..." if len(preview) > _SHOWN_OF_A_RECEIPT else preview
    return Item(f"receipt {preview}", text, "receipt")


def sort(inputs: Iterable[Item]) -> tuple[list[Item], VerifierKey | None]:
    """Split the inputs into items of one kind each. Return the items other than keys, and the verifier key or None."""
    items = [item for source in inputs for item in _items_in(source)]
    keys = {VerifierKey.parse(item.text) for item in items if item.kind == "key"}
    if len(keys) > 1:
        raise InvalidOption("verifier_key", "is given twice, and the two differ. Check one ledger at a time.")
    return [item for item in items if item.kind != "key"], next(iter(keys), None)


def _items_in(source: Item) -> Iterator[Item]:
    """Yield the items in one input, each with its kind. An input whose kind is stated is not split."""
    text = re.sub(r"\r\n?", "\n", source.text).removeprefix("\ufeff")
    if source.kind:
        yield source._replace(text=text)
        return
    parts = _parts(text) or [""]
    for number, part in enumerate(parts, 1):
        kind = _kind_of(part)
        if kind == "receipt":
            yield from map(receipt, _ONE_RECEIPT.findall(part))
        else:
            yield Item(f"{source.name}, part {number}" if len(parts) > 1 else source.name, part, kind)


def _parts(text: str) -> list[str]:
    """Return the separate texts of items that were pasted one after another.

    The text is first cut after each line that ends an item (`_END`), and then before lines that start one (`_START`).
    """
    ends = [0, *(match.end() for match in _END.finditer(text)), len(text)]
    parts = []
    for part in (text[start:end].strip() for start, end in pairwise(ends)):
        # Receipts, JSON and CSV have no last line of their own, so the next item's first line ends them.
        while _kind_of(part) in ("receipt", "published") and (following := _START.search(part, 1)):
            parts.append(part[: following.start()].strip())
            part = part[following.start() :]
        parts.append(part)
    return list(filter(None, parts))


def _kind_of(text: str) -> Kind:
    """Return an item's kind from how its text starts, so that a damaged item is not taken for something else."""
    if looks_like_a_key(text):
        return "key"
    if proofs.is_proof(text):
        return "proof"
    if _STARTS_AS_A_CHECKPOINT.match(text):
        return "checkpoint"
    return "receipt" if _STARTS_AS_A_RECEIPT.match(text) else "published"
