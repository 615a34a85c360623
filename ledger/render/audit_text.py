"""Verdicts for a terminal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ledger.render import entry_text, words
from ledger.render.layout import safe, wrapped
from ledger.values import figures

if TYPE_CHECKING:
    from ledger.audit.chain import Verification
    from ledger.audit.proofs import Proven
    from ledger.audit.upgrade import Upgrade
    from ledger.render.genuine import Published


def verification(result: "Verification", subject: str) -> Iterator[str]:
    if result.ok:
        yield f"Verified: {safe(subject)}"
        yield f"Its chain of {figures.counted(result.entries, 'entry', 'entries')} is unbroken."
        yield from wrapped(result.scope)
        yield f"Receipt {result.receipt}"
        return
    if not result.problems:
        yield f"Not checked against the checkpoint: {safe(subject)}"
        yield from wrapped(f"{result.not_checked} {words.NO_ACCUSATION}")
        return
    yield f"NOT VERIFIED: {safe(subject)}"
    if result.receipt_may_be_mistyped:
        yield "Its chain is unbroken, but a receipt does not match."
    for problem in result.problems:
        yield from wrapped(problem, "  - ")


def upgrade(result: "Upgrade") -> Iterator[str]:
    yield f"{safe(result.ledger)} {'is now' if result.upgraded else 'was already'} up to date."
    if result.backup:
        yield f"The ledger as it was is in {safe(result.backup)}"
    if result.problems:
        yield "Before this, it did NOT verify. Our triggers and views are back; no entry was changed."
    for problem in result.problems:
        yield from wrapped(problem, "  - ")


def published(result: "Published", subject: str) -> Iterator[str]:
    if result.ok and result.entry:
        but = ", but no longer stands" if result.entry.why_not_to_use else ""
        yield f"Genuine{but}: {safe(subject)} has the recorded fields of entry {result.entry.id}."
    else:
        yield f"{'NOT GENUINE' if result.problems else 'Not checked'}: {safe(subject)}"
    for sentence in filter(None, (*result.problems, result.not_checked, *result.status, *result.scope)):
        yield from wrapped(sentence, "  - ")


def proof(result: "Proven", subject: str) -> Iterator[str]:
    yield f"{'Proven' if result.ok else 'NOT PROVEN' if result.problems else 'Not checked'}: {safe(subject)}"
    yield from wrapped(" ".join(result.problems) or result.not_checked or result.scope)
    if result.entry:
        yield ""
        yield from entry_text.entry(result.entry, str(result.origin))
