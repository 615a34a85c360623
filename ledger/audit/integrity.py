"""Proof that a ledger, or an export of one, is whole."""

from collections.abc import Iterator, Sequence

from ledger.audit.chain import Broken, Chain, Verification
from ledger.audit.notes import Checkpoint, Rejected
from ledger.errors import Damaged, LedgerError
from ledger.model import formats
from ledger.model.receipt import Receipt
from ledger.store import guards, schema
from ledger.store.log import TEXT_COLUMNS, Log, damaged
from ledger.store.store import Store
from ledger.values.paths import Location

__all__ = ["Verification", "export_lines", "follow_export", "follow_ledger", "verify_export", "verify_ledger"]

_DAMAGED_FILE = (
    "The file is damaged, so reports from it may be wrong. That happens if it is copied without its -journal file. "
    "Restore a backup; or, if no entry is named as bad, make a sound copy with dp-ledger backup."
)


def verify_ledger(
    store: Store, receipts: Sequence[Receipt] = (), checkpoints: Sequence[Checkpoint | Rejected] = ()
) -> Verification:
    signed = [checkpoint for checkpoint in checkpoints if isinstance(checkpoint, Checkpoint)]
    return follow_ledger(store, receipts, signed).verification(receipts, checkpoints)


def follow_ledger(store: Store, receipts: Sequence[Receipt], checkpoints: Sequence[Checkpoint]) -> Chain:
    """Check every entry, the triggers, the views and the indexes, in one pass."""
    chain = Chain(None)
    try:
        with store.read_any_format() as log, store.database.checking_indexes() as indexes_are_whole:
            chain = Chain(log.identity(), receipts, checkpoints)
            chain.broken = _follow(log, chain)
            chain.faults += [
                f'The {"view" if name in guards.VIEWS else "trigger"} "{name}" is missing, altered or not one of ours. '
                "Find out why; dp-ledger upgrade puts ours back."
                for name in log.guard_faults()
            ]
            if not indexes_are_whole():
                chain.faults.append(_DAMAGED_FILE)
    except Damaged:
        chain.faults.append(_DAMAGED_FILE)
    return chain


def _follow(log: Log, chain: Chain) -> str | None:
    """Give the chain every row. Returns why it broke, if it did."""
    try:
        for page in log.rows(log.last_id()):
            for row in page:
                text, hash = schema.hashed_text(row), row.hash
                content = formats.parse(text)
                if row != schema.row_of(content, hash, row.content)[: len(row)]:
                    raise Broken("it has been changed: its columns differ from its hashed content")
                chain.extend(content, text, hash)
    except Broken as reason:
        return str(reason)
    except (*formats.UNREADABLE, AttributeError, Damaged):
        return "it cannot be read"
    return None


def export_lines(store: Store) -> Iterator[str]:
    """Each entry's hashed text, with its receipt added."""
    with store.read_any_format() as log:
        for page in log.rows(log.last_id(), TEXT_COLUMNS):
            for row in page:
                if not isinstance(row.content, str):
                    raise damaged(row.id)
                yield f'{schema.hashed_text(row).removesuffix("}")},"receipt":"{Receipt.of(row.id, row.hash)}"}}'


def verify_export(path: Location, receipts: Sequence[Receipt] = ()) -> Verification:
    return follow_export(path, receipts, ()).verification(receipts, ())


def follow_export(path: Location, receipts: Sequence[Receipt], checkpoints: Sequence[Checkpoint]) -> Chain:
    chain = Chain(None, receipts, checkpoints)
    try:
        with open(path, "rb") as lines:
            for line in filter(bytes.strip, lines):
                content = formats.parse(line)
                receipt = Receipt(content.pop("receipt"))
                if receipt != Receipt.of(content["id"], receipt.hash):
                    raise Broken("its receipt names another entry")
                chain.extend(content, formats.canonical(content), receipt.hash)
    except OSError as error:
        raise LedgerError(f"Cannot read {path}: {error.strerror}.") from None
    except Broken as reason:
        chain.broken = str(reason)
    except formats.RepeatedName as name:
        chain.broken = f'it has been changed: its line has "{name}" twice'
    except formats.UNREADABLE:
        chain.broken = "its line is not one that audit export writes, in UTF-8"
    if chain.broken and not chain.length and not _starts_as_an_export(path):
        raise LedgerError(f"{path} is not an export. To check one release's JSON or CSV, use --published.")
    if not (chain.length or chain.broken):
        chain.faults.append("The export has no entries.")
    return chain


def _starts_as_an_export(path: Location) -> bool:
    """One release's JSON starts with a brace on a line of its own, and its CSV with the column "group"."""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        line = file.readline(100)
    return line.strip() != "{" and not line.startswith("group,")
