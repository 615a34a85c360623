"""Verdicts for a terminal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ledger.render.shared.terminal import safe, wrapped
from ledger.render.text import entry_text

if TYPE_CHECKING:
    from ledger.verify.findings import Findings


def findings(found: "Findings") -> Iterator[str]:
    """The worst comes first, so the first line is the headline."""
    for each in found.worst_first:
        yield f"{each.label.upper() if each.verdict.problems else each.label}: {safe(each.name)}"
        for sentence in each.sentences:
            yield from wrapped(sentence, "  - ")
        if each.kind == "proof" and each.entry:
            yield from ("", *entry_text.entry(each.entry, str(each.verdict.to_json()["origin"])), "")
    if len(found.items) > 1:
        yield from wrapped(found.tally)
    if found.latest_receipt:
        yield f"Receipt {found.latest_receipt}"
