"""Checks a chain of entries from its start: each entry's hash, its link to the one before, and the ledger's rules."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from struct import Struct

from ledger.audit import merkle
from ledger.audit.notes import Checkpoint, Rejected
from ledger.audit.verdicts import Verdict
from ledger.errors import Conflict, LedgerError, NotFound
from ledger.model import formats, rules
from ledger.model.entries import FORMAT, LATER_LINKS, AnyEntry, Json
from ledger.model.receipt import Receipt
from ledger.model.rosters import Rosters
from ledger.model.rules import Claim, Earlier, RosterState
from ledger.values import figures, names

# The newest format of entry that version 0.4 can read.
LAST_FORMAT_OF_0_4 = 4

_CUT = "its end was cut, an older backup was restored, or this is another ledger."
_NOT_CHECKED = (
    "Without a receipt or a checkpoint from earlier, these were not checked: entries cut from the end, a rebuilt "
    "chain, a restored backup, another ledger in this one's place."
)
# Two unrelated hashes have about a quarter of their digits in common by this measure.
_TYPO_SIMILARITY = 0.8
_MISTYPED = "may be mistyped"


@dataclass(frozen=True, kw_only=True)
class Verification(Verdict):
    """The result of checking a whole ledger or export, against itself and against any receipts and checkpoints.

    Attributes:
        ok: True if the check was made, and found nothing wrong.
        problems: Why the check fails, as a tuple of sentences. It is empty if nothing is wrong.
        first_bad_entry: The id of the first entry that does not continue the chain, or None.
    """

    # The number of sound entries before any break, and the receipt of the last of them.
    entries: int
    receipt: Receipt | None
    first_bad_entry: int | None
    receipts_checked: int
    checkpoints_checked: int
    # The highest entry id that a receipt or checkpoint covers, or None if there were none.
    vouched_through: int | None
    checkpoint_origin: str | None
    # True if the only problems are receipts that nearly match.
    receipt_may_be_mistyped: bool

    @property
    def scope(self) -> str:
        """A sentence that says what a successful verification shows, or what it could not check."""
        if self.vouched_through is None:
            return _NOT_CHECKED
        return (
            f"{self._checked_against} matched: the ledger is the same one, "
            f"and unchanged up to entry {self.vouched_through:,}."
        )

    @property
    def _checked_against(self) -> str:
        """A phrase such as "2 receipts and 1 checkpoint signed by example.org", or "" if none were checked."""
        receipts = [figures.counted(self.receipts_checked, "receipt")] if self.receipts_checked else []
        signed = f"{figures.counted(self.checkpoints_checked, 'checkpoint')} signed by {self.checkpoint_origin}"
        return " and ".join([*receipts, signed] if self.checkpoints_checked else receipts)

    @property
    def headline(self) -> str:
        """The headline of a successful verification, which says what the ledger was verified against."""
        return f"Verified against {self._checked_against or 'itself alone'}"

    def to_json(self) -> Json:
        """Return the verdict as a dict, with the fields that `dp-ledger audit verify --json` gives for a ledger."""
        return {"ok": self.ok, **vars(self), "scope": self.scope if self.ok else None}


class Broken(Exception):
    """Raised when an entry does not continue the chain. Its text says why."""


class _Holders:
    """A compact map from a claim (field values that only one entry may have) to the id of the entry that has it.

    An item takes 12 bytes in one of the buckets: 8 for the claim's hash, then 4 for the id. A dict would take ten times
    that.
    """

    _HASH, _ID, _BUCKETS = Struct("q"), Struct("I"), 16_384

    def __init__(self) -> None:
        self._buckets: dict[int, bytearray] = defaultdict(bytearray)

    def add(self, claim: Claim, id: int) -> None:
        code = hash(claim)
        self._buckets[code % self._BUCKETS] += self._HASH.pack(code) + self._ID.pack(id)

    def get(self, claim: Claim) -> int | None:
        """Return the id stored after this claim's hash in its bucket, or None if the claim was never added."""
        code = hash(claim)
        bucket = self._buckets[code % self._BUCKETS]
        start = bucket.find(self._HASH.pack(code))
        return None if start < 0 else int(self._ID.unpack_from(bucket, start + self._HASH.size)[0])


class Chain:
    """Checks a ledger's entries one at a time, and then judges receipts and checkpoints against them.

    It implements `rules.EarlierEntries` for the entries so far. To save memory, it keeps only what it needs to judge
    the receipts and checkpoints that it was made with. `identity` is the hash that the first entry must follow. For an
    export it is None, and is taken from the first line.
    """

    def __init__(
        self, identity: str | None, receipts: Sequence[Receipt] = (), checkpoints: Sequence[Checkpoint] = ()
    ) -> None:
        self.length = 0
        # The id of the last entry that version 0.4 can read, or 0.
        self.last_entry_of_0_4 = 0
        # Why the next entry does not continue the chain, and what else is wrong with the ledger.
        self.broken: str | None = None
        self.faults: list[str] = []
        # The hash that the next entry must follow.
        self._hash = identity
        self._leaves, self._leaves_wanted = bytearray(), max((checkpoint.size for checkpoint in checkpoints), default=0)
        self._wanted = {receipt.id for receipt in receipts} | {receipt.hash for receipt in receipts}
        # The hashes and the entries that a receipt names by id or by hash. Both are keyed by id.
        self._hashes: dict[int, str] = {0: identity} if identity else {}
        self._entries: dict[int, AnyEntry] = {}
        self._totals: dict[str, RosterState] = {}
        self._rosters = Rosters()
        self._earlier: list[Earlier] = []
        # Equal items of `_earlier` share one object, to save memory.
        self._interned: dict[Earlier, Earlier] = {}
        self._holders = _Holders()

    def roster(self, name: str) -> RosterState | None:
        """Return a roster's name and total epsilon so far, or None if it has no entry yet."""
        return self._totals.get(names.roster_key(name))

    def earlier(self, id: int) -> Earlier | None:
        """Return what the rules need to know of the entry with this id, or None if the chain has not reached it."""
        return self._earlier[id - 1] if 1 <= id <= self.length else None

    def holder(self, claim: Claim) -> int | None:
        """Return the id of the entry that has these unique field values, such as a key, or None."""
        return self._holders.get(claim)

    def rosters(self) -> Rosters:
        return self._rosters

    def extend(self, content: Json, text: str, digest: str) -> None:
        """Check the next entry and add it. Raise Broken, or one of `formats.UNREADABLE`, if it is not sound.

        `text` is the entry's JSON as it was hashed, `content` is that JSON parsed, and `digest` is the hash that is
        claimed for it. If the entry voids, withdraws, corrects or accepts one that is kept, that one is marked.
        """
        if content["id"] != self.length + 1:
            raise Broken("it is missing or out of place")
        if formats.digest(text) != digest:
            raise Broken("it has been changed: its content does not match its hash")
        if content["format"] > FORMAT:
            raise LedgerError(f"Entry {content['id']} is from a newer dp-ledger. Verify it with that version.")
        entry = formats.entry_from(content)
        if self._hash is None:
            self._hash = self._hashes[0] = entry.previous_hash
        if entry.previous_hash != self._hash:
            raise Broken("it does not follow from what comes before it, so one of the two was rewritten")
        try:
            roster_state, rosters = rules.admit(self, entry)
        except (Conflict, NotFound) as rule:
            raise Broken(f"dp-ledger would not have written it. {str(rule).removesuffix('.')}") from None
        if entry.running_epsilon != roster_state.epsilon:
            raise Broken("its running total is not the sum of its roster's entries")
        if entry.roster != roster_state.name:
            raise Broken("it does not spell its roster as the roster's first entry does")

        self.length, self._hash = entry.id, digest
        if entry.format <= LAST_FORMAT_OF_0_4:
            self.last_entry_of_0_4 = entry.id
        self._totals[names.roster_key(roster_state.name)], self._rosters = roster_state, rosters
        earlier = Earlier.of(entry)
        self._earlier.append(self._interned.setdefault(earlier, earlier))
        for claim in rules.claims(entry):
            self._holders.add(claim, entry.id)
        if entry.id <= self._leaves_wanted:
            self._leaves += bytes.fromhex(digest)
        if entry.id in self._wanted or digest in self._wanted:
            self._hashes[entry.id], self._entries[entry.id] = digest, entry
        for status_field, field in LATER_LINKS.items():
            if (id := content.get(field)) in self._entries:
                change: Json = {status_field: entry.id}
                self._entries[id] = replace(self._entries[id], **change)

    @property
    def is_whole(self) -> bool:
        """Whether the chain has a known start and no entry has broken it."""
        return not self.broken and self._hash is not None

    def entry(self, receipt: Receipt) -> AnyEntry | None:
        """Return the entry that has this receipt, or None. The chain must have been made with that receipt.

        The entry is marked if a later sound entry voided, withdrew, corrected or accepted it.
        """
        entry = self._entries.get(receipt.id)
        return replace(entry, hash=receipt.hash) if entry and self._hashes[receipt.id] == receipt.hash else None

    def judge_receipt(self, receipt: Receipt) -> Verdict:
        """Return the verdict on whether the chain has a receipt's hash at its id. An empty `Verdict()` means yes."""
        if self._hashes.get(receipt.id) == receipt.hash:
            return Verdict()
        if reason := self._typo_reason(receipt):
            return Verdict(
                problems=(f"The receipt for entry {receipt.id} {_MISTYPED}: {reason}. Check it, and try again.",)
            )
        if receipt.id not in self._hashes:
            return self._beyond_the_end(f"The receipt is for entry {receipt.id}")
        differs = f"Entry {receipt.id} does not match its receipt: the chain was rebuilt, or this is another ledger."
        return Verdict(problems=(differs,))

    def judge_checkpoint(self, checkpoint: Checkpoint) -> Verdict:
        """Return the verdict on whether the chain's first entries have a checkpoint's Merkle root.

        If the checkpoint came with a proof that it extends an earlier one, that proof is checked too. A bad proof says
        nothing against the ledger, so it gives "not checked". An empty `Verdict()` means that all holds.
        """
        if checkpoint.size > self.length:
            return self._beyond_the_end(f"The checkpoint is of {checkpoint.size:,} entries")
        if not checkpoint.size or self._tree.root(checkpoint.size) != checkpoint.root:
            differs = (
                f"Up to entry {checkpoint.size:,}, the ledger does not match the checkpoint: it was rebuilt or forked, "
                "or this is another ledger."
            )
            return Verdict(problems=(differs,))
        old_size = checkpoint.grown_from
        if old_size is not None and not (
            0 < old_size <= checkpoint.size and checkpoint.extends(old_size, self._tree.root(old_size))
        ):
            return Verdict(
                not_checked="The text is a proof of growth that was changed, though the checkpoint at its end holds."
            )
        return Verdict()

    @cached_property
    def _tree(self) -> merkle.Tree:
        """The Merkle tree of the entries' hashes, up to the largest checkpoint. Use it only after the last `extend`."""
        return merkle.Tree(bytes(self._leaves))

    def _beyond_the_end(self, claim: str) -> Verdict:
        """Return the verdict on a receipt or checkpoint that refers to entries after the last sound one.

        It fails if the ledger really ends there, and is "not checked" if the chain broke. `claim` starts the message.
        """
        if self.is_whole:
            return Verdict(problems=(f"{claim}, but the ledger ends at {self.length:,}: {_CUT}",))
        return Verdict(not_checked=f"{claim}, but the ledger cannot be followed from entry {self.length + 1:,} on.")

    def _typo_reason(self, receipt: Receipt) -> str | None:
        """Return why a receipt that does not match looks like a typing error, or None if it does not look like one."""
        for id, digest in self._hashes.items():
            if digest == receipt.hash:
                return f"its hash is that of entry {id}"
        if SequenceMatcher(None, self._hashes.get(receipt.id, ""), receipt.hash).ratio() > _TYPO_SIMILARITY:
            return "it has nearly the entry's hash, and a changed entry would have a wholly different one"
        return None

    def verification(self, receipts: Sequence[Receipt], checkpoints: Sequence[Checkpoint | Rejected]) -> Verification:
        """Return the overall result: the chain's own problems, and the verdicts on these receipts and checkpoints.

        A `Rejected` in `checkpoints` stands for one that could not be used, and counts as "not checked".
        """
        signed = [checkpoint for checkpoint in checkpoints if isinstance(checkpoint, Checkpoint)]
        verdicts = [*map(self.judge_receipt, receipts), *map(self.judge_checkpoint, signed)]
        verdicts += [Verdict(not_checked=str(cause)) for cause in checkpoints if isinstance(cause, Rejected)]
        problems = [f"Entry {self.length + 1} is bad: {self.broken}."] if self.broken else []
        problems += [*dict.fromkeys(problem for verdict in verdicts for problem in verdict.problems), *self.faults]
        doubts = [verdict.not_checked for verdict in verdicts if verdict.not_checked]
        return Verification(
            entries=self.length,
            receipt=Receipt.of(self.length, self._hash) if self._hash else None,
            first_bad_entry=self.length + 1 if self.broken else None,
            problems=tuple(problems),
            not_checked=doubts[0] if doubts and not problems else None,
            receipts_checked=len(receipts),
            checkpoints_checked=len(signed),
            vouched_through=max(
                [*(receipt.id for receipt in receipts), *(checkpoint.size for checkpoint in signed)], default=None
            ),
            checkpoint_origin=signed[0].origin if signed else None,
            receipt_may_be_mistyped=bool(problems) and all(_MISTYPED in problem for problem in problems),
        )
