"""Splits the inputs of a check into items: receipts, checkpoints, proofs, exports and published files."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from ledger import limits
from ledger.audit import proofs
from ledger.audit.notes import HASH, PRIVATE, VerifierKey, looks_like_a_key
from ledger.errors import InvalidOption, LedgerError, Message
from ledger.publish.recipes import MARK
from ledger.values.paths import Location
from ledger.verify import entry_files, receipt_text, table_ends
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
# The first line of an export, or JSON that is on one line.
_LINE_OF_JSON = re.compile(r'(?m)^\{ *"')
_MARKUP = re.compile(r"<[a-zA-Z!/]")
_PREVIEW_LENGTH = 16


class _SeveralKeys(InvalidOption):
    """The inputs hold different verifier keys. The message names no option, since a key may come in any file."""

    @property
    def message(self) -> Message:
        return self.problem


class Item(NamedTuple):
    """A text to be checked, with the name by which verdicts refer to it. With no `kind`, it may hold several items."""

    name: str
    text: str
    kind: Kind | None = None
    # The bytes of a workbook, which has no `text`.
    workbook: bytes | None = None
    # The file of an export that is too large to hold as `text`.
    path: str | None = None
    # Why a text that looks like another kind of item is not checked as one.
    why_not_checked: str = ""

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
    preview = f"{preview[:_PREVIEW_LENGTH]}..." if len(preview) > _PREVIEW_LENGTH else preview
    return Item(f"receipt {preview}", text, "receipt")


def sort(inputs: Iterable[Item]) -> tuple[list[Item], VerifierKey | None]:
    """Split the inputs into items of one kind each. Return the items other than keys, and the verifier key or None."""
    items = [item for source in inputs for item in _items_in(source)]
    keys = {VerifierKey.parse(item.text) for item in items if item.kind == "key"}
    if len(keys) > 1:
        raise _SeveralKeys(
            "verifier_key", "More than one verifier key was given. Check one key at a time, with what that key signed."
        )
    return [item for item in items if item.kind != "key"], next(iter(keys), None)


def _with_plain_line_ends(text: str) -> str:
    """Return text with the line ends of Windows and of old Macs changed to newlines."""
    return re.sub(r"\r\n?", "\n", text)


def _items_in(source: Item) -> Iterator[Item]:
    """Yield the items in one input. One that states its kind stays whole, unless more follows a published file."""
    text = _with_plain_line_ends(source.text).removeprefix("\ufeff")
    parts = _parts(text) if source.kind in (None, "published") else []
    kinds = [_kind_of(part) for part in parts]
    has_more_after_published_file = len(parts) > 1 and kinds[0] == "published"
    if source.kind and not has_more_after_published_file:
        yield source._replace(text=text)
        return
    if not parts:
        yield Item(source.name, "", "text")
    kinds_in_file = set(kinds)
    for number, (part, kind) in enumerate(zip(parts, kinds, strict=True), 1):
        item = Item(f"{source.name}, part {number}" if len(parts) > 1 else source.name, part, kind)
        if kind == "text":
            yield from _items_in_text(item, is_whole_file=len(parts) == 1)
        elif len(parts) > 1 and (reason := _why_it_must_stand_apart(item, kinds_in_file)):
            yield item._replace(kind="text", why_not_checked=reason)
        else:
            yield item


def _why_it_must_stand_apart(item: Item, kinds_in_file: set[Kind]) -> str | None:
    """Return why an item is not checked in a file that has other items, or None if it can be.

    Anyone can make a key, or add a signature to a checkpoint, under a name that says whatever they like.
    """
    has_a_table = "published" in kinds_in_file
    is_a_public_key = item.kind == "key" and PRIVATE not in item.text
    if is_a_public_key and (has_a_table or not kinds_in_file & {"checkpoint", "proof"}):
        return "It has the form of a verifier key, whose name can say anything. If it is your key, give it separately."
    if has_a_table and item.kind in ("checkpoint", "proof") and item.text.count("\n— ") > 1:
        return "It has several signatures, whose names can say anything about the table. Give it separately."
    return None


def _items_in_text(item: Item, *, is_whole_file: bool) -> Iterator[Item]:
    """Yield the text itself, unless it is only receipts, and then each receipt in it.

    The exception is a whole file of receipts in sentences with no numeral and no markup. Only its receipts are yielded,
    and each one's name says that its verdict does not cover the words.
    """
    receipts, words = receipt_text.separate(item.text)
    is_only_sentences = is_whole_file and not any(map(str.isnumeric, words))
    if not receipts or _MARKUP.search(item.text) or (words and not is_only_sentences):
        yield item
        yield from map(receipt, receipts)
        return
    for receipt_item in map(receipt, receipts):
        yield receipt_item._replace(name=f"{receipt_item.name} (not the words around it)") if words else receipt_item


def _parts(text: str) -> list[str]:
    """Return the separate texts of items that were pasted one after another. Only white space is left out.

    The text is cut after each line that ends an item (`_END`), before lines that start one (`_START`), and where a
    published file or an export ends.
    """
    ends = [0, *(match.end() for match in _END.finditer(text)), len(text)]
    parts: list[str] = []
    for start, end in pairwise(ends):
        for part in _cut_at_starts(text[start:end].strip()):
            cut = _end_of_item(part) or len(part)
            parts += [part[:cut].strip(), part[cut:].strip()]
    return list(filter(None, parts))


def _cut_at_starts(text: str) -> Iterator[str]:
    """Yield the pieces of a text, each of which runs from the start of an item to the start of the next."""
    while (kind := _kind_of(text)) in ("text", "published", "export"):
        # Skip to the end of a document, since a line in it, such as a bold heading, may look like the start of an item.
        search_from = table_ends.of_document(text) or 1
        # Every line of an export looks like its first.
        first_lines = [_START] if kind == "export" else [_START, _LINE_OF_JSON]
        starts = [match.start() for pattern in first_lines if (match := pattern.search(text, search_from))]
        if not starts:
            break
        yield text[: min(starts)].strip()
        text = text[min(starts) :]
    yield text


def _end_of_item(text: str) -> int | None:
    """Return where the published file or the export that starts a text ends, or None if all the text belongs to it."""
    match _kind_of(text):
        case "published":
            return table_ends.of_document(text) or table_ends.of_csv(text)
        case "export":
            end_of_last_entry = text.find("\n", text.rfind("\n{") + 1)
            has_receipts = end_of_last_entry > 0 and receipt_text.separate(text[end_of_last_entry:]).receipts
            return end_of_last_entry if has_receipts else None
        case _:
            return None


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
    is_a_page = text.startswith("<!DOCTYPE html>") and "</html>" in text  # This is how a browser spells it on saving.
    return "published" if is_a_page or entry_files.may_be_one(text) or MARK in text else "text"
