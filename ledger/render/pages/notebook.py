"""How entries and outcomes show themselves at a Python prompt, and in a notebook."""

from ledger.model.entries import AnyEntry, Json, Spend
from ledger.model.outcome import Outcome
from ledger.publish import table_layout
from ledger.render.shared import titles, words
from ledger.render.shared.blocks import blocks_as_html
from ledger.values import exact, figures


def _described(entry_or_outcome: AnyEntry | Outcome[AnyEntry]) -> str:
    entry = entry_or_outcome.entry if isinstance(entry_or_outcome, Outcome) else entry_or_outcome
    phrases = [titles.summary(entry)]
    if (mean := titles.overall(entry)) and mean.note:
        phrases.append(f"95% interval {mean.note}")
    if isinstance(entry, Spend):
        phrases.append("no noise" if entry.epsilon is None else figures.cost(entry.epsilon, entry.delta))
    text = f"{f'{entry.kind} {entry.id}' if entry.hash else 'dry run'} on {entry.roster!r}: {', '.join(phrases)}"
    text = " ".join([*(sentence for sentence, _ in words.status(entry) if not entry.stands), text])
    return f"{text}; {_standing(entry_or_outcome)}" if isinstance(entry_or_outcome, Outcome) else text


def _standing(outcome: Outcome[AnyEntry]) -> str:
    totals = outcome.standing
    flags = {"replayed": outcome.replayed, "over budget": outcome.over_budget, "a new roster": totals.first_use}
    total = exact.plain(totals.epsilon) + figures.caveats_for_total(totals.delta, totals.exact_releases)
    notes = [f"roster total {total}", *(note for note, holds in flags.items() if holds)]
    return ", ".join([*notes, *(f"like {name!r}" for name in totals.similar_rosters)])


def as_text(entry_or_outcome: AnyEntry | Outcome[AnyEntry]) -> str:
    return f"<{_described(entry_or_outcome)}>"


def as_html(entry_or_outcome: AnyEntry | Outcome[AnyEntry]) -> str:
    return blocks_as_html(
        _described(entry_or_outcome),
        table_layout.of_entry(entry_or_outcome.entry if isinstance(entry_or_outcome, Outcome) else entry_or_outcome),
    )


def as_rows(entry: AnyEntry) -> list[Json]:
    """For an entry that has no figures."""
    return [{"id": entry.id, "kind": entry.kind, "roster": entry.roster, "summary": titles.summary(entry)}]
