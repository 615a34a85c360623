"""Checks an export that was given among other items: against itself, and against the ledger if there is one."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from ledger.audit import integrity
from ledger.audit.chain import Chain, Verification
from ledger.audit.notes import Checkpoint
from ledger.audit.verdicts import Verdict
from ledger.model.entries import Json
from ledger.model.receipt import Receipt
from ledger.values import figures
from ledger.verify.items import Item


@dataclass(frozen=True, kw_only=True)
class Exported(Verdict):
    """The verdict on an export that was compared with the ledger."""

    entries: int
    # The number of sound entries in the ledger.
    ledger_entries: int

    @property
    def scope(self) -> str:
        """The sentences that tell a reader how much of the ledger a sound export has."""
        sentence = f"Its chain of {figures.counted(self.entries, 'entry', 'entries')} is unbroken, and is the ledger's."
        if self.entries == self.ledger_entries:
            return sentence
        later = figures.counted(self.ledger_entries - self.entries, "later entry", "later entries")
        return f"{sentence} It lacks the ledger's {later}."

    def to_json(self) -> Json:
        return super().to_json() | {"entries": self.entries, "scope": self.scope if self.ok else None}


def size_of(export: Item) -> int:
    """Return the length of an export. Of two exports of one ledger, the longer is the later."""
    return os.path.getsize(export.path) if export.path else len(export.text)


def follow(export: Item, receipts: Sequence[Receipt] = (), checkpoints: Sequence[Checkpoint] = ()) -> Chain:
    """Check every line of an export, and return the chain, which can judge these receipts and checkpoints."""
    if export.path is not None:
        return integrity.follow_export(export.path, receipts, checkpoints)
    return integrity.follow_lines((line.encode() for line in export.text.split("\n")), receipts, checkpoints)


def judge(alone: Verification, ledger: Chain) -> Exported:
    """Return the verdict on an export, given the result of checking it `alone`.

    Its last receipt covers all its entries, so the export matches the ledger if the ledger has that receipt.
    """
    verdict: Verdict = alone
    if alone.ok and alone.receipt:
        verdict = ledger.judge_receipt(alone.receipt)
    ending = f"It ends with the receipt of entry {alone.entries:,}. " if alone.ok else ""
    return Exported(
        problems=tuple(ending + problem for problem in verdict.problems),
        not_checked=verdict.not_checked and ending + verdict.not_checked,
        entries=alone.entries,
        ledger_entries=ledger.length,
    )
