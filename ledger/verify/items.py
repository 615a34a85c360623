"""Sorts what someone holds into items: receipts, checkpoints, proofs, exports and published files."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from ledger import limits
from ledger.audit import proofs
from ledger.audit.notes import HASH, VerifierKey, looks_like_a_key
from ledger.errors import InvalidOption, LedgerError
from ledger.publish.recipes import MARK
from ledger.values.paths import Location
from ledger.verify import entry_files, receipt_text
from ledger.verify.workbook_files import ZIP_SIGNATURE

# "text" is what cannot be made again from the ledger, such as a statement or a letter.
Kind = Literal["receipt", "checkpoint", "proof", "export", "published", "text", "key"]

# The last line of an item: the last of a note's signatures, a table's checksum, or a key.
_KEY_LINE = r"^[^\s+<]+\+[0-9a-f]{8}\+[A-Za-z0-9+/]{44}$"
_END = re.compile(rf"(?m)^— \S+ [A-Za-z0-9+/=]{{92}}$(?!\n— )|^<!-- dp-ledger table \w+ -->$|{_KEY_LINE}")
# The first line of a proof, a checkpoint, a key or a published file.
_START = re.compile(
    rf"(?m)^(?:c2sp\.org/tlog-proof|old [0-9]+$|\S+\n[0-9]+\n{HASH}$)|{_KEY_LINE}"
    r'|^(?:\*\*|<!(?i:doctype) |\{$|"?(?:group|entry|column)"?,"?(?:group_size|period|group)"?,)'
)
_STARTS_AS_A_CHECKPOINT = re.compile(rf"\s*\S+\s+[0-9]+\s+{HASH}")
# An entry's hashed fields and its receipt. One release's JSON may be on one line too, but has "voided_by" as well.
_LINE_OF_AN_EXPORT = re.compile(r'(?m)^\{(?=.*"previous_hash")(?=.*"receipt")(?!.*"voided_by")')
# Text beside a receipt that has a digit may state a figure, and markup may change a page that follows it.
_MAY_MISLEAD = re.compile(r"\d|<[a-zA-Z!/]")
_SHOWN_OF_A_RECEIPT = 16


class Item(NamedTuple):
    """A text to be checked, with the name by which verdicts refer to it. With no `kind`, it may hold several items."""

    name: str
    text: str
    kind: Kind | None = None
    # The bytes of a workbook, which has no `text`.
    workbook: bytes | None = None
    # The file of an export that is too large to hold as `text`.
    path: str | None = None

    @property
    def content(self) -> str | bytes:
        """The item's text or, for a workbook, its bytes."""
        return self.workbook or self.text


def read_file(path: Location) -> str:
    """Return the text of a checkpoint, a proof or a key. Bytes that are not UTF-8 become the replacement character."""
    return _with_plain_line_ends(file(path, "proof").text)


def file(path: Location, kind: Kind | None = None) -> Item:
    """Return a file as an item. If no `kind` is stated, `sort` tells it from the text."""
    name = os.fspath(path)
    try:
        with open(path, "rb") as stream:
            data = stream.read(limits.MAX_PROOF_CHARS + 1)
    except OSError as error:
        raise LedgerError(f"{name}: {error.strerror}.") from None
    if len(data) <= limits.MAX_PROOF_CHARS:
        return of_bytes(name, data, kind)
    is_an_export = kind is None and _LINE_OF_AN_EXPORT.match(data.partition(b"\n")[0].decode("utf-8-sig", "replace"))
    # An export is read again from its start, which a pipe does not allow.
    if is_an_export and os.path.isfile(path):
        return Item(name, "", "export", path=name)
    raise LedgerError(f"{path} has over {limits.MAX_PROOF_CHARS:,} bytes, so it is not one release's file.")


def of_bytes(name: str, data: bytes, kind: Kind | None = None) -> Item:
    """Return a file's bytes as an item: a workbook, or else text in UTF-8."""
    if data.startswith(ZIP_SIGNATURE) and kind in (None, "published"):
        return Item(name, "", "published", workbook=data)
    return Item(name, data.decode("utf-8-sig", "replace"), kind)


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


def _with_plain_line_ends(text: str) -> str:
    """Return text with the line ends of Windows and of old Macs changed to newlines."""
    return re.sub(r"\r\n?", "\n", text)


def _items_in(source: Item) -> Iterator[Item]:
    """Yield the items in one input, each with its kind. An input whose kind is stated is not split."""
    text = _with_plain_line_ends(source.text).removeprefix("\ufeff")
    if source.kind:
        yield source._replace(text=text)
        return
    parts = _parts(text) or [""]
    follows_a_table = False
    for number, part in enumerate(parts, 1):
        item = Item(f"{source.name}, part {number}" if len(parts) > 1 else source.name, part, _kind_of(part))
        yield from _items_in_text(item, follows_a_table) if item.kind == "text" else [item]
        follows_a_table = follows_a_table or item.kind == "published"


def _items_in_text(item: Item, follows_a_table: bool) -> Iterator[Item]:
    """Yield each receipt in a text, after the text itself if it says anything that a receipt might seem to vouch for.

    The words of a sentence around a receipt are dropped. A figure is not, and nor is any word that follows a table.
    """
    receipts, rest = receipt_text.separate(item.text)
    if not receipts or _MAY_MISLEAD.search(rest) or (follows_a_table and rest):
        yield item
    yield from map(receipt, receipts)


def _parts(text: str) -> list[str]:
    """Return the separate texts of items that were pasted one after another.

    The text is cut after each line that ends an item (`_END`), before lines that start one (`_START`), and before any
    receipts that follow a table or an export.
    """
    ends = [0, *(match.end() for match in _END.finditer(text)), len(text)]
    parts: list[str] = []
    for start, end in pairwise(ends):
        for part in _cut_at_starts(text[start:end].strip()):
            before, receipts = receipt_text.split_off_last_lines(part)
            parts += [before.strip(), receipts] if receipts and _kind_of(before) in ("published", "export") else [part]
    return list(filter(None, parts))


def _cut_at_starts(text: str) -> Iterator[str]:
    """Yield the items in a text. Receipts, pages, JSON and CSV have no last line, so the next item ends them."""
    while (kind := _kind_of(text)) in ("text", "published", "export"):
        search_from = max(_end_of_body(text), 1)
        # Every line of an export looks like its first.
        first_lines = [_START] if kind == "export" else [_START, _LINE_OF_AN_EXPORT]
        starts = [match.start() for pattern in first_lines if (match := pattern.search(text, search_from))]
        if not starts:
            break
        yield text[: min(starts)].strip()
        text = text[min(starts) :]
    yield text


def _end_of_body(text: str) -> int:
    """Return where the page or the Markdown table that starts a text ends, or -1 if none does.

    The lines before that point are its own, even one that looks like the start of an item, as a bold heading does.
    """
    if text.startswith("<"):
        return text.find("</html>")
    return text.find(f"<!-- {MARK}") if text.startswith("**") else -1


def _kind_of(text: str) -> Kind:
    """Return an item's kind from how its text starts, so that a damaged item is not taken for something else."""
    if looks_like_a_key(text):
        return "key"
    if proofs.is_proof(text):
        return "proof"
    if _STARTS_AS_A_CHECKPOINT.match(text):
        return "checkpoint"
    if _LINE_OF_AN_EXPORT.match(text):
        return "export"
    return "published" if entry_files.may_be_one(text) or MARK in text else "text"
