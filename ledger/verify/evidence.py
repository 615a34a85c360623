"""Checks receipts, checkpoints and proofs against each other and, where there is one, against the ledger."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ledger.audit import proofs
from ledger.audit.chain import Chain
from ledger.audit.notes import Checkpoint, Rejected, Unchecked, VerifierKey
from ledger.audit.proofs import Signed
from ledger.audit.verdicts import Verdict
from ledger.model.entries import LATER_LINKS, AnyEntry, Json
from ledger.model.receipt import Receipt
from ledger.values import figures
from ledger.verify.items import Item

NO_LEDGER = "There is no ledger to hold it to. Name one with --ledger, or an export with --file."


@dataclass(frozen=True, kw_only=True)
class Proven(Verdict):
    """The verdict on a signed checkpoint or a proof. The fields below are set only if it holds."""

    # The ledger's name and its number of entries, as they were signed.
    origin: str | None = None
    size: int | None = None
    # The entry that a proof of one entry shows.
    entry: AnyEntry | None = None
    # The size of the earlier checkpoint that this one was proven to extend.
    extends: int | None = None
    matches_ledger: bool = False

    @property
    def scope(self) -> str:
        """The sentences that tell a reader what a valid checkpoint or proof shows, and what it does not."""
        entries = figures.counted(self.size or 0, "entry", "entries")
        sentences = [f"The holder of the key for {self.origin} signed a ledger of {entries}."]
        if self.entry:
            sentences.append(f"This is entry {self.entry.id:,} of it.")
        if self.extends:
            sentences.append(f"Up to entry {self.extends:,}, it is the ledger of the earlier checkpoint.")
        if self.matches_ledger:
            sentences.append("The ledger here has the same entries.")
        sentences.append("To show that everyone saw the same ledger, someone outside must keep checkpoints.")
        return " ".join(sentences)

    def to_json(self) -> Json:
        """Return the verdict as JSON, with what was signed and proven. `scope` is None unless the verdict holds."""
        return {
            **super().to_json(),
            "origin": self.origin,
            "size": self.size,
            "entry": self.entry.to_json() if self.entry else None,
            "extends": self.extends,
            "matches_ledger": self.matches_ledger,
            "scope": self.scope if self.ok else None,
        }


def read_signed(item: Item, key: VerifierKey | None) -> Signed | Proven:
    """Return what a checkpoint or a proof says, as a `Signed`, if its signature and its form are valid.

    Otherwise return its verdict, as a `Proven` that says why it fails or could not be checked.
    """
    if key is None:
        return Proven(not_checked="A checkpoint or a proof needs the verifier key, and none was given.")
    if item.kind == "proof" and not proofs.is_proof(item.text):
        return Proven(not_checked="The text is not in a form that audit prove writes.")
    try:
        return proofs.read(item.text, key)
    except Rejected as cause:
        # A rejected checkpoint proves nothing, so it is "not checked". A proof that is shown to be wrong fails.
        is_false = item.kind == "proof" and not isinstance(cause, Unchecked)
        return Proven(problems=(str(cause),)) if is_false else Proven(not_checked=str(cause))


@dataclass(frozen=True)
class Evidence:
    """All that an item can be checked against: the ledger, if there is one, and the checkpoints and proofs."""

    chain: Chain | None
    # Every checkpoint and proof whose signature is valid, with the name of its item.
    signed: Sequence[tuple[str, Signed]]

    @property
    def has_every_entry(self) -> bool:
        """Whether the whole ledger could be read. If not, a withdrawal or a correction may go unseen."""
        return self.chain is not None and self.chain.is_whole

    @cached_property
    def _proven_entries(self) -> list[AnyEntry]:
        """The entries that the proofs contain."""
        return [signed.entry for _, signed in self.signed if signed.entry]

    def entry(self, receipt: Receipt) -> AnyEntry | None:
        """Return the entry with this receipt, from the ledger or else from a proof, or None if neither has it.

        Without the whole ledger, the entry is marked as voided, withdrawn or corrected if a proven entry says so.
        """
        in_ledger = self.chain.entry(receipt) if self.chain else None
        entry = in_ledger or next((proven for proven in self._proven_entries if proven.receipt == receipt), None)
        if entry is None or self.has_every_entry:
            return entry
        # A later entry that was proven may have taken this one back, or accepted it.
        status_fields: Json = {
            status_field: proven.id
            for status_field, reference in LATER_LINKS.items()
            for proven in self._proven_entries
            if getattr(proven, reference) == entry.id
        }
        return replace(entry, **status_fields)

    def judge_receipt(self, receipt: Receipt) -> Verdict:
        """Return the verdict on a receipt. The ledger decides if it can, and otherwise a proof of the same entry id."""
        verdict = self.chain.judge_receipt(receipt) if self.chain else Verdict(not_checked=NO_LEDGER)
        proven_receipts = {entry.receipt for entry in self._proven_entries if entry.id == receipt.id}
        if not verdict.not_checked or not proven_receipts:
            return verdict
        if proven_receipts == {receipt}:
            return Verdict()
        return Verdict(problems=(f"A proof shows another entry {receipt.id}.",))

    def judge_signed(self, item: Item, signed: Signed) -> Proven:
        """Return the verdict on a checkpoint or proof whose signature is valid. `signed` is what `item` says.

        It must not contradict any other checkpoint or proof. If it claims to extend an earlier checkpoint that is also
        here, it must prove that. It must also match the ledger, if there is one.
        """
        checkpoint = signed.checkpoint
        problems = [
            f"The key has signed two different ledgers: this one, and that of {name}."
            for name, other in self.signed
            if _contradict(signed, other)
        ]
        earlier = [other.checkpoint for _, other in self.signed if other.checkpoint.size == checkpoint.grown_from]
        if not all(checkpoint.extends(older.size, older.root) for older in earlier):
            problems.append("The proof does not show that the new checkpoint extends the earlier one.")
        if self.chain:
            verdict = self.chain.judge_checkpoint(checkpoint)
        else:
            verdict = self._judge_without_ledger(item, checkpoint, has_earlier=bool(earlier))
        problems.extend(verdict.problems)
        if problems:
            return Proven(problems=tuple(problems))
        if verdict.not_checked:
            return Proven(not_checked=verdict.not_checked)
        return Proven(
            origin=checkpoint.origin,
            size=checkpoint.size,
            entry=self.entry(signed.entry.receipt) if signed.entry and signed.entry.receipt else None,
            extends=checkpoint.grown_from if earlier else None,
            matches_ledger=self.chain is not None,
        )

    def _judge_without_ledger(self, item: Item, checkpoint: Checkpoint, has_earlier: bool) -> Verdict:
        """Return the verdict on a validly signed item when there is no ledger: it holds, or it is "not checked".

        A lone checkpoint has nothing to be compared with. A proof that extends an earlier checkpoint needs that one,
        and `has_earlier` says whether it is here. Several items must be shown to come from one ledger.
        """
        if item.kind == "checkpoint" and len(self.signed) == 1:
            return Verdict(not_checked=f"Its signature holds. {NO_LEDGER}")
        if item.kind == "proof" and checkpoint.grown_from is not None and not has_earlier:
            return Verdict(
                not_checked=f"This proof needs the checkpoint of {checkpoint.grown_from:,} entries that it extends."
            )
        if not self._are_of_one_ledger:
            return Verdict(
                not_checked="Its signature holds, but nothing shows that all that was given is of one ledger. "
                "Ask for a proof of growth from each earlier checkpoint to the latest, from audit prove --since."
            )
        return Verdict()

    @cached_property
    def _are_of_one_ledger(self) -> bool:
        """Whether all the signed checkpoints are proven to be states of one ledger as it grew.

        A checkpoint is a ledger's size and root hash. It may carry a proof that it extends an earlier one, of the size
        `grown_from`. Such proofs must lead from the largest checkpoint to every other, as in 30 to 20 and 20 to 10.
        """
        checkpoints = [signed.checkpoint for _, signed in self.signed]
        largest_first = sorted(checkpoints, key=lambda checkpoint: checkpoint.size, reverse=True)
        largest = largest_first[0]
        reached_roots = {largest.root}
        for later in largest_first:
            if later.root not in reached_roots:
                continue
            for earlier in checkpoints:
                if earlier.size == later.grown_from and later.extends(earlier.size, earlier.root):
                    reached_roots.add(earlier.root)
        return all(checkpoint.root in reached_roots for checkpoint in checkpoints)


def _contradict(one: Signed, other: Signed) -> bool:
    """Return True if two signed items give different hashes for one entry id, or different roots for one size."""
    if one.entry and other.entry and one.entry.id == other.entry.id and one.entry.hash != other.entry.hash:
        return True
    return one.checkpoint.size == other.checkpoint.size and one.checkpoint.root != other.checkpoint.root
