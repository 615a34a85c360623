"""Writes the result of `audit verify` as text for a terminal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ledger.render.shared.terminal import safe, wrapped
from ledger.render.text import entry_text

if TYPE_CHECKING:
    from ledger.verify.findings import Findings


def findings(result: "Findings") -> Iterator[str]:
    """Yield the lines that report each verdict. The worst comes first, so the first line is the headline."""
    for finding in result.worst_first:
        yield f"{finding.label.upper() if finding.verdict.problems else finding.label}: {safe(finding.name)}"
        for sentence in finding.sentences:
            yield from wrapped(sentence, "  - ")
        if finding.kind == "proof" and finding.entry:
            yield from ("", *entry_text.entry(finding.entry, str(finding.verdict.to_json()["origin"])), "")
    if len(result.items) > 1:
        yield from wrapped(result.tally)
    if result.latest_receipt:
        yield f"Receipt {result.latest_receipt}"
