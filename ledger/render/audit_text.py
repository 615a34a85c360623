"""Verdicts for a terminal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ledger.render.layout import safe, wrapped
from ledger.values import figures

if TYPE_CHECKING:
    from ledger.audit.chain import Verification
    from ledger.audit.upgrade import Upgrade


def verification(result: "Verification", subject: str) -> Iterator[str]:
    if result.ok:
        yield f"Verified: {safe(subject)}"
        yield f"Its chain of {figures.counted(result.entries, 'entry', 'entries')} is unbroken."
        yield from wrapped(result.scope)
        yield f"Receipt {result.receipt}"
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
