"""Writes and reads signed checkpoints, and proofs that can be checked with no ledger.

A proof shows either that one entry is in a checkpoint, or that a checkpoint extends an earlier one (a proof of growth).
Leaf i of the Merkle tree is the hash of entry i + 1.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ledger.audit import merkle
from ledger.audit.integrity import verify_ledger
from ledger.audit.notes import (
    AS_A_FILE,
    HASH,
    NUMBER,
    Checkpoint,
    Rejected,
    SigningKey,
    Unchecked,
    VerifierKey,
    as_note,
    decoded,
    encoded,
)
from ledger.errors import Conflict, Damaged, LedgerError
from ledger.model import formats
from ledger.model.entries import FORMAT, AnyEntry
from ledger.store.log import Log
from ledger.store.store import Store

_HEADER = "c2sp.org/tlog-proof@v1"
_PATH_AND_NOTE = rf"(?P<path>(?:{HASH}\n)*)\n(?P<note>.*)"
_INCLUSION = re.compile(
    rf"{re.escape(_HEADER)}\nextra (?P<extra>\S+)\nindex (?P<number>{NUMBER})\n{_PATH_AND_NOTE}", re.DOTALL
)
# This is the body that C2SP's tlog-witness sends to a witness.
_CONSISTENCY = re.compile(rf"old (?P<number>{NUMBER})\n{_PATH_AND_NOTE}", re.DOTALL)


def _tree(log: Log, size: int) -> merkle.Tree:
    """Return the Merkle tree of the hashes of the first `size` entries. Refuse an empty or damaged ledger."""
    if not size:
        raise LedgerError("The ledger has no entries yet, so there is nothing to sign.")
    try:
        tree = merkle.Tree(b"".join(map(bytes.fromhex, log.hashes(size))))
    except (ValueError, TypeError):
        tree = None
    if tree is None or tree.size != size:
        raise Damaged("An entry is missing or damaged, so nothing was signed. Run dp-ledger audit verify.")
    return tree


def checkpoint(store: Store, key: SigningKey) -> str:
    """Verify the ledger, and return a signed checkpoint of the entries that were verified."""
    store.open()
    verification = verify_ledger(store)
    if not verification.ok:
        raise Conflict(f"The ledger does not verify, so nothing was signed. {verification.problems[0]}")
    with store.read() as log:
        tree = _tree(log, verification.entries)
    return key.sign(tree.size, tree.root())


def _path_and_note(path: Sequence[bytes], tree: merkle.Tree, key: SigningKey) -> str:
    """Return the end of a proof: a line of base 64 for each hash, a blank line and the tree's signed checkpoint."""
    return "".join(f"{encoded(hash)}\n" for hash in path) + f"\n{key.sign(tree.size, tree.root())}"


def of_entry(store: Store, id: int, key: SigningKey) -> str:
    """Return the text of a proof that an entry is in the ledger. It holds the entry and a new signed checkpoint."""
    with store.read() as log:
        entry = log.entry(id)
        text = formats.canonical(formats.content_of(entry))
        if formats.digest(text) != entry.hash:
            raise Damaged(f"Entry {id} does not match its hash, so nothing was signed. Run dp-ledger audit verify.")
        tree = _tree(log, log.last_id())
    rest = _path_and_note(tree.inclusion(id - 1), tree, key)
    return f"{_HEADER}\nextra {encoded(text.encode())}\nindex {id - 1}\n{rest}"


def since(store: Store, earlier_note: str, key: SigningKey) -> str:
    """Return the text of a proof that the ledger extends an earlier checkpoint, ending with a new signed checkpoint.

    `earlier_note` is the text of that earlier checkpoint, or of a proof that ends with it.
    """
    try:
        earlier = key.verifier.open(_note_in(earlier_note))
    except Rejected as cause:
        raise Conflict(f"{cause} Nothing was signed.") from None
    with store.read() as log:
        tree = _tree(log, log.last_id())
    if not 0 < earlier.size <= tree.size or tree.root(earlier.size) != earlier.root:
        raise Conflict(
            "The ledger does not extend that checkpoint: it was cut, rebuilt or swapped. Nothing was signed."
        )
    return f"old {earlier.size}\n{_path_and_note(tree.consistency(earlier.size), tree, key)}"


def _note_in(text: str) -> str:
    """Return the signed checkpoint that a proof ends with. If the text is not a proof, return all of it, tidied."""
    text = as_note(text)
    proof = _INCLUSION.fullmatch(text) or _CONSISTENCY.fullmatch(text)
    return proof["note"] if proof else text


def is_proof(text: str) -> bool:
    """Return True if text starts like a proof. The rest is ignored, so a damaged proof still counts as a proof."""
    return re.match(rf"{re.escape(_HEADER)}|old [0-9]", as_note(text)) is not None


class Signed(NamedTuple):
    """What a checkpoint or a proof says. Only a proof of one entry has an `entry`."""

    checkpoint: Checkpoint
    entry: AnyEntry | None = None


def read(text: str, key: VerifierKey) -> Signed:
    """Check a checkpoint or a proof as far as is possible with no ledger, and return what it says, or raise Rejected.

    The signature is always checked. A proof of one entry is also checked against the signed Merkle root. A proof that
    the checkpoint extends an earlier one needs that earlier root, so its hashes are returned unchecked.
    """
    text = as_note(text)
    if not is_proof(text):
        return Signed(key.open(text))
    parts = _INCLUSION.fullmatch(text) or _CONSISTENCY.fullmatch(text)
    if not parts:
        raise Unchecked(f"The text is not in a form that audit prove writes. {AS_A_FILE}")
    signed_checkpoint, number, path = (
        key.open(parts["note"]),
        int(parts["number"]),
        tuple(map(decoded, parts["path"].split())),
    )
    if parts.re is _CONSISTENCY:
        return Signed(signed_checkpoint._replace(grown_from=number, path=path))
    entry_text = decoded(parts["extra"]).decode("ascii", errors="replace")
    hash = formats.digest(entry_text)
    if not merkle.includes(
        signed_checkpoint.size, signed_checkpoint.root, number, merkle.leaf_hash(bytes.fromhex(hash)), path
    ):
        raise Rejected("The entry in the proof is not the one that was signed for: it, or the proof, was changed.")
    try:
        content = formats.parse(entry_text)
        if content["format"] > FORMAT:
            raise Unchecked("The entry is from a newer dp-ledger. Check the proof with that version.")
        entry = formats.entry_from(content, hash=hash)
    except formats.UNREADABLE:
        raise Rejected("What was signed for is not an entry.") from None
    if entry.id != number + 1:
        raise Rejected("The entry is not in its own place in the ledger.")
    return Signed(signed_checkpoint, entry)


def opened(text: str, key: VerifierKey) -> Checkpoint | Rejected:
    """Return the checkpoint in a text, or the error that says why it cannot be used.

    The text may be a proof, which serves as the checkpoint that it ends with.
    """
    try:
        return read(text, key).checkpoint
    except Rejected as cause:
        return cause
