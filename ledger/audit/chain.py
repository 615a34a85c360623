"""Follows a chain of entries from its start, holding each entry to its hash, to the one before, and to the rules."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from struct import Struct

from ledger.audit import merkle
from ledger.audit.notes import Checkpoint, Rejected
from ledger.audit.verdicts import Verdict
from ledger.errors import Conflict, LedgerError, NotFound
from ledger.model import formats, rules
from ledger.model.entries import FORMAT, Json
from ledger.model.receipt import Receipt
from ledger.model.rosters import Rosters
from ledger.model.rules import Claim, Earlier, RosterState
from ledger.values import figures, names

# A signed checkpoint to hold the chain to, or why the one that was given does not count.
Against = Checkpoint | Rejected | None

_CUT = "its end was cut, an older backup was restored, or this is another ledger."
_NOT_CHECKED = (
    "Without a receipt or a checkpoint from earlier, these were not checked: entries cut from the end, a rebuilt "
    "chain, a restored backup, another ledger in this one's place."
)
# Two unrelated hashes have about a quarter of their digits in common by this measure.
_LIKE_A_SLIP = 0.8


@dataclass(frozen=True, kw_only=True)
class Verification(Verdict):
    """`entries` and `receipt` are those of the part that is sound.

    `receipt_may_be_mistyped` is true if the only problems are receipts that nearly match.
    """

    entries: int
    receipt: Receipt | None
    first_bad_entry: int | None
    receipts_checked: int
    vouched_through: int | None
    checkpoint_origin: str | None
    receipt_may_be_mistyped: bool

    @property
    def scope(self) -> str:
        """What a sound result does and does not show."""
        if self.vouched_through is None:
            return _NOT_CHECKED
        return (
            f"{self._against} matched: the ledger is the same one, and unchanged up to entry {self.vouched_through:,}."
        )

    @property
    def _against(self) -> str:
        receipts = [figures.counted(self.receipts_checked, "receipt")] if self.receipts_checked else []
        return " and ".join(
            [*receipts, *([f"1 checkpoint signed by {self.checkpoint_origin}"] if self.checkpoint_origin else [])]
        )

    @property
    def headline(self) -> str:
        """For a sound result: what it was verified against."""
        return f"Verified against {self._against or 'itself alone'}"

    def to_json(self) -> Json:
        return {"ok": self.ok, **vars(self), "scope": self.scope if self.ok else None}


class Broken(Exception):
    """Why the next entry does not continue the chain."""


class _Holders:
    """The entry that holds each claim, in 12 bytes: the claim's hash, and the id. A dict would take ten times that."""

    _HASH, _ID, _BUCKETS = Struct("q"), Struct("I"), 16_384

    def __init__(self) -> None:
        self._buckets: dict[int, bytearray] = defaultdict(bytearray)

    def add(self, claim: Claim, id: int) -> None:
        code = hash(claim)
        self._buckets[code % self._BUCKETS] += self._HASH.pack(code) + self._ID.pack(id)

    def get(self, claim: Claim) -> int | None:
        code = hash(claim)
        bucket = self._buckets[code % self._BUCKETS]
        start = bucket.find(self._HASH.pack(code))
        return None if start < 0 else int(self._ID.unpack_from(bucket, start + self._HASH.size)[0])


class Chain:
    """The `rules.History` of the entries so far. An export's `identity` is None until its first line."""

    def __init__(self, identity: str | None, receipts: Sequence[Receipt], checkpoint: Against = None) -> None:
        self.length = 0
        self._checkpoint, self._leaves = checkpoint, bytearray()
        self._hash = identity
        self._receipts = receipts
        self._wanted = {each.id for each in receipts} | {each.hash for each in receipts}
        # The entries that a receipt names by id or by hash.
        self._named: dict[int, str] = {0: identity} if identity else {}
        self._totals: dict[str, RosterState] = {}
        self._rosters = Rosters()
        self._earlier: list[Earlier] = []
        self._alike: dict[Earlier, Earlier] = {}
        self._holders = _Holders()

    def roster(self, name: str) -> RosterState | None:
        return self._totals.get(names.roster_key(name))

    def earlier(self, id: int) -> Earlier | None:
        return self._earlier[id - 1] if 1 <= id <= self.length else None

    def holder(self, claim: Claim) -> int | None:
        return self._holders.get(claim)

    def rosters(self) -> Rosters:
        return self._rosters

    def extend(self, content: Json, text: str, digest: str) -> None:
        """Add the next entry. Raise Broken, or one of `formats.UNREADABLE`, if it is not a sound one."""
        if content["id"] != self.length + 1:
            raise Broken("it is missing or out of place")
        if formats.digest(text) != digest:
            raise Broken("it has been changed: its content does not match its hash")
        if content["format"] > FORMAT:
            raise LedgerError(f"Entry {content['id']} is from a newer dp-ledger. Verify it with that version.")
        entry = formats.entry_from(content)
        if self._hash is None:
            self._hash = self._named[0] = entry.previous_hash
        if entry.previous_hash != self._hash:
            raise Broken("it does not follow from what comes before it, so one of the two was rewritten")
        try:
            after, rosters = rules.admit(self, entry)
        except (Conflict, NotFound) as rule:
            raise Broken(f"dp-ledger would not have written it. {str(rule).removesuffix('.')}") from None
        if entry.running_epsilon != after.epsilon:
            raise Broken("its running total is not the sum of its roster's entries")
        if entry.roster != after.name:
            raise Broken("it does not spell its roster as the roster's first entry does")

        self.length, self._hash = entry.id, digest
        self._totals[names.roster_key(after.name)], self._rosters = after, rosters
        earlier = Earlier.of(entry)
        self._earlier.append(self._alike.setdefault(earlier, earlier))
        for claim in rules.claims(entry):
            self._holders.add(claim, entry.id)
        if isinstance(self._checkpoint, Checkpoint) and entry.id <= self._checkpoint.size:
            self._leaves += bytes.fromhex(digest)
        if entry.id in self._wanted or digest in self._wanted:
            self._named[entry.id] = digest

    def result(self, broken: str | None, other_problems: Sequence[str] = ()) -> Verification:
        problems = [f"Entry {self.length + 1} is bad: {broken}."] if broken else []
        slips = []
        for receipt in self._receipts:
            if self._named.get(receipt.id) == receipt.hash:
                continue
            if slip := self._slip(receipt):
                slips.append(f"The receipt for entry {receipt.id} may be mistyped: {slip}. Check it, and try again.")
            elif receipt.id <= self.length:
                problems.append(
                    f"Entry {receipt.id} does not match its receipt: the chain was rebuilt, or this is another ledger."
                )
            elif not broken:
                problems.append(f"The receipt is for entry {receipt.id}, but the ledger ends at {self.length}: " + _CUT)
        signed = self._checkpoint if isinstance(self._checkpoint, Checkpoint) else None
        disagreements, unusable = self._against(signed, broken) if signed else ([], self._checkpoint)
        problems += [*disagreements, *other_problems]
        vouched = [*(each.id for each in self._receipts), *([signed.size] if signed else [])]
        return Verification(
            entries=self.length,
            receipt=Receipt.of(self.length, self._hash) if self._hash else None,
            first_bad_entry=self.length + 1 if broken else None,
            problems=(*problems, *slips),
            not_checked=str(unusable) if unusable else None,
            receipts_checked=len(self._receipts),
            vouched_through=max(vouched, default=None),
            checkpoint_origin=signed.origin if signed else None,
            receipt_may_be_mistyped=bool(slips) and not problems,
        )

    def _against(self, signed: Checkpoint, broken: str | None) -> tuple[list[str], str | None]:
        """How a well-signed checkpoint disagrees with the chain, and what is wrong with the proof that it came in."""
        if signed.size > self.length:
            cut = f"The checkpoint is of {signed.size:,} entries, but the ledger ends at {self.length:,}: {_CUT}"
            return [] if broken else [cut], None
        tree = merkle.Tree(bytes(self._leaves))
        if not signed.size or tree.root() != signed.root:
            return [
                f"Up to entry {signed.size:,}, the ledger does not match the checkpoint: it was rebuilt or forked."
            ], None
        if signed.growth and not (
            0 < (old := signed.growth[0]) <= signed.size and tree.consistency(old) == signed.growth[1]
        ):
            return [], "The text is a proof of growth that was changed, though the checkpoint at its end holds."
        return [], None

    def _slip(self, receipt: Receipt) -> str | None:
        """Why a receipt that does not match looks like a typing error."""
        for id, digest in self._named.items():
            if digest == receipt.hash:
                return f"its hash is that of entry {id}"
        if SequenceMatcher(None, self._named.get(receipt.id, ""), receipt.hash).ratio() > _LIKE_A_SLIP:
            return "it has nearly the entry's hash, and a changed entry would have a wholly different one"
        return None
