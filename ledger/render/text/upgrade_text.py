"""The result of an upgrade, for a terminal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ledger.render.shared.terminal import safe, wrapped

if TYPE_CHECKING:
    from ledger.audit.upgrade import Upgrade


def upgrade(result: "Upgrade") -> Iterator[str]:
    """Yield the lines that `upgrade` prints: what was done, where any backup is, and any problems found before it."""
    yield f"{safe(result.ledger)} {'is now' if result.upgraded else 'was already'} up to date."
    if result.backup:
        yield f"The ledger as it was is in {safe(result.backup)}"
    if result.problems:
        yield "Before this, it did NOT verify. Our triggers and views are back; no entry was changed."
    for problem in result.problems:
        yield from wrapped(problem, "  - ")
