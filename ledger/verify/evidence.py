"""Holds receipts, checkpoints and proofs against each other and, where there is one, against the ledger."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ledger.audit import proofs
from ledger.audit.chain import Chain
from ledger.audit.notes import Checkpoint, Rejected, Unchecked, VerifierKey
from ledger.audit.proofs import Signed
from ledger.audit.verdicts import Verdict
from ledger.model.entries import AnyEntry, Json
from ledger.model.receipt import Receipt
from ledger.values import figures
from ledger.verify.items import Item

NO_LEDGER = "There is no ledger to hold it to. Name one with --ledger, or an export with --file."


@dataclass(frozen=True, kw_only=True)
class Proven(Verdict):
    """`entry` is set by a proof of one entry, and `extends` by a proof that a checkpoint of that size still holds."""

    origin: str | None = None
    size: int | None = None
    entry: AnyEntry | None = None
    extends: int | None = None
    matches_ledger: bool = False

    @property
    def scope(self) -> str:
        entries = figures.counted(self.size or 0, "entry", "entries")
        said = [f"The holder of the key for {self.origin} signed a ledger of {entries}."]
        if self.entry:
            said.append(f"This is entry {self.entry.id:,} of it.")
        if self.extends:
            said.append(f"Up to entry {self.extends:,}, it is the ledger of the earlier checkpoint.")
        if self.matches_ledger:
            said.append("The ledger here has the same entries.")
        said.append("To show that everyone saw the same ledger, someone outside must keep checkpoints.")
        return " ".join(said)

    def to_json(self) -> Json:
        entry, scope = self.entry and self.entry.to_json(), self.scope if self.ok else None
        return super().to_json() | vars(self) | {"entry": entry, "scope": scope}


def read_signed(item: Item, key: VerifierKey | None) -> Signed | Proven:
    """What a checkpoint or a proof says; or, if it is unsound even on its own, its verdict."""
    if key is None:
        return Proven(not_checked="A checkpoint or a proof needs the verifier key, and none was given.")
    if item.kind == "proof" and not proofs.is_proof(item.text):
        return Proven(not_checked="The text is not in a form that audit prove writes.")
    try:
        return proofs.read(item.text, key)
    except Rejected as cause:
        # A checkpoint that was changed claims nothing, whereas a proof that was changed claims what is not so.
        is_false = item.kind == "proof" and not isinstance(cause, Unchecked)
        return Proven(problems=(str(cause),)) if is_false else Proven(not_checked=str(cause))


@dataclass(frozen=True)
class Evidence:
    """What items are held against: the ledger's chain, and every well-signed checkpoint and proof, with its name."""

    chain: Chain | None
    signed: Sequence[tuple[str, Signed]]

    @property
    def has_every_entry(self) -> bool:
        """If not, a withdrawal or a correction may go unseen."""
        return self.chain is not None and self.chain.is_whole

    @cached_property
    def _proven(self) -> list[AnyEntry]:
        return [each.entry for _, each in self.signed if each.entry]

    def entry(self, receipt: Receipt) -> AnyEntry | None:
        in_ledger = self.chain.entry(receipt) if self.chain else None
        found = in_ledger or next((each for each in self._proven if each.receipt == receipt), None)
        if found is None or self.has_every_entry:
            return found
        # A later entry that was proven may have taken this one back.
        later = {"voided_by": "voids", "withdrawn_by": "withdraws", "superseded_by": "corrects"}
        ids: Json = {by: each.id for by, of in later.items() for each in self._proven if getattr(each, of) == found.id}
        return replace(found, **ids)

    def judge_receipt(self, receipt: Receipt) -> Verdict:
        """The ledger decides where it can, and otherwise a proof of the same entry."""
        verdict = self.chain.judge_receipt(receipt) if self.chain else Verdict(not_checked=NO_LEDGER)
        proven = {each.receipt for each in self._proven if each.id == receipt.id}
        if not (verdict.not_checked and proven):
            return verdict
        return Verdict(problems=() if proven == {receipt} else (f"A proof shows another entry {receipt.id}.",))

    def judge_signed(self, item: Item, signed: Signed) -> Proven:
        own = signed.checkpoint
        problems = [
            f"The key has signed two different ledgers: this one, and that of {name}."
            for name, other in self.signed
            if _contradict(signed, other)
        ]
        earlier = [other.checkpoint for _, other in self.signed if other.checkpoint.size == own.grown_from]
        if not all(own.extends(each.size, each.root) for each in earlier):
            problems.append("The proof does not show that the new checkpoint extends the earlier one.")
        verdict = self.chain.judge_checkpoint(own) if self.chain else self._with_no_ledger(item, own, bool(earlier))
        if problems := [*problems, *verdict.problems]:
            return Proven(problems=tuple(problems))
        if verdict.not_checked:
            return Proven(not_checked=verdict.not_checked)
        return Proven(
            origin=own.origin,
            size=own.size,
            entry=self.entry(signed.entry.receipt) if signed.entry and signed.entry.receipt else None,
            extends=own.grown_from if earlier else None,
            matches_ledger=self.chain is not None,
        )

    def _with_no_ledger(self, item: Item, own: Checkpoint, has_earlier: bool) -> Verdict:
        if item.kind == "checkpoint" and len(self.signed) == 1:
            return Verdict(not_checked=f"Its signature holds. {NO_LEDGER}")
        if item.kind == "proof" and own.grown_from is not None and not has_earlier:
            return Verdict(
                not_checked=f"This proof needs the checkpoint of {own.grown_from:,} entries that it extends."
            )
        if not self._are_of_one_ledger:
            return Verdict(
                not_checked="Its signature holds, but nothing shows that all that was given is of one ledger. "
                "Ask for a proof of growth from each earlier checkpoint to the latest, from audit prove --since."
            )
        return Verdict()

    @cached_property
    def _are_of_one_ledger(self) -> bool:
        """True if proofs of growth lead from every checkpoint to the largest."""
        checkpoints = sorted((each.checkpoint for _, each in self.signed), key=lambda each: -each.size)
        reached = {checkpoints[0].root}
        for later in checkpoints:
            if later.root in reached:
                earlier = (each for each in checkpoints if each.size == later.grown_from)
                reached |= {each.root for each in earlier if later.extends(each.size, each.root)}
        return all(each.root in reached for each in checkpoints)


def _contradict(one: Signed, other: Signed) -> bool:
    if one.entry and other.entry and one.entry.id == other.entry.id and one.entry.hash != other.entry.hash:
        return True
    return one.checkpoint.size == other.checkpoint.size and one.checkpoint.root != other.checkpoint.root
