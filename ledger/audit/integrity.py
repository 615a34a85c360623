"""Checks that a ledger, or an export of one, is intact, and writes exports."""

from collections.abc import Iterable, Iterator, Sequence

from ledger.audit.chain import Broken, Chain, Verification
from ledger.audit.notes import Checkpoint, Rejected
from ledger.errors import Damaged, LedgerError
from ledger.model import formats
from ledger.model.receipt import Receipt
from ledger.store import guards, schema
from ledger.store.log import TEXT_COLUMNS, Log, damaged
from ledger.store.store import Store
from ledger.values.paths import Location

__all__ = [
    "Verification",
    "export_lines",
    "follow_export",
    "follow_ledger",
    "follow_lines",
    "verify_export",
    "verify_ledger",
]

_DAMAGED_FILE = (
    "The file is damaged, so reports from it may be wrong. That happens if it is copied without its -journal file. "
    "Restore a backup; or, if no entry is named as bad, make a sound copy with dp-ledger backup."
)


def verify_ledger(
    store: Store, receipts: Sequence[Receipt] = (), checkpoints: Sequence[Checkpoint | Rejected] = ()
) -> Verification:
    """Return the result of checking a ledger against itself and against any receipts and checkpoints.

    A `Rejected` in `checkpoints` stands for one that could not be used, and counts as "not checked".
    """
    signed = [checkpoint for checkpoint in checkpoints if isinstance(checkpoint, Checkpoint)]
    return follow_ledger(store, receipts, signed).verification(receipts, checkpoints)


def follow_ledger(store: Store, receipts: Sequence[Receipt], checkpoints: Sequence[Checkpoint]) -> Chain:
    """Check every entry, the triggers, the views and the indexes in one pass, and return the resulting `Chain`.

    Problems are noted in the chain, not raised. The chain keeps what it needs to judge `receipts` and `checkpoints`.
    """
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
    """Add every stored row to the chain, and return why the chain broke, or None if it did not.

    A row's other columns repeat parts of its hashed text, so they are checked against that text too. A row of an older
    format has only the first columns.
    """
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
    """Yield a line of JSON for each entry: its hashed text, with a `receipt` field added at the end."""
    with store.read_any_format() as log:
        for page in log.rows(log.last_id(), TEXT_COLUMNS):
            for row in page:
                if not isinstance(row.content, str):
                    raise damaged(row.id)
                yield f'{schema.hashed_text(row).removesuffix("}")},"receipt":"{Receipt.of(row.id, row.hash)}"}}'


def verify_export(path: Location, receipts: Sequence[Receipt] = ()) -> Verification:
    """Return the result of checking a file that `audit export` wrote, against itself and against any receipts."""
    return follow_export(path, receipts, ()).verification(receipts, ())


def follow_export(path: Location, receipts: Sequence[Receipt], checkpoints: Sequence[Checkpoint]) -> Chain:
    """Check every line of a file that `audit export` wrote, and return the resulting `Chain`.

    A bad line is noted in the chain. LedgerError is raised if the file cannot be read or is not an export. The chain
    keeps what it needs to judge `receipts` and `checkpoints`.
    """
    try:
        with open(path, "rb") as lines:
            chain = follow_lines(lines, receipts, checkpoints)
    except OSError as error:
        raise LedgerError(f"Cannot read {path}: {error.strerror}.") from None
    if chain.broken and not chain.length and not _starts_as_an_export(path):
        raise LedgerError(f"{path} is not an export. To check one release's JSON or CSV, use --published.")
    return chain


def follow_lines(lines: Iterable[bytes], receipts: Sequence[Receipt], checkpoints: Sequence[Checkpoint]) -> Chain:
    """Check the lines of an export, and return the resulting `Chain`, in which any bad line is noted."""
    chain = Chain(None, receipts, checkpoints)
    try:
        for line in filter(bytes.strip, lines):
            content = formats.parse(line)
            receipt = Receipt(content.pop("receipt"))
            if receipt != Receipt.of(content["id"], receipt.hash):
                raise Broken("its receipt names another entry")
            chain.extend(content, formats.canonical(content), receipt.hash)
    except Broken as reason:
        chain.broken = str(reason)
    except formats.RepeatedName as name:
        chain.broken = f'it has been changed: its line has "{name}" twice'
    except formats.UNREADABLE:
        chain.broken = "its line is not one that audit export writes, in UTF-8"
    if not (chain.length or chain.broken):
        chain.faults.append("The export has no entries.")
    return chain


def _starts_as_an_export(path: Location) -> bool:
    """Return False if a file starts like one release's JSON or CSV, which may be mistaken for an export.

    That JSON starts with a brace on a line of its own, and that CSV with the column "group".
    """
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        line = file.readline(100)
    return line.strip() != "{" and not line.startswith("group,")
