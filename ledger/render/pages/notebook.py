"""How entries and outcomes show themselves at a Python prompt, and in a notebook."""

from ledger.model.entries import AnyEntry, Json, Record, Release, Spend
from ledger.model.outcome import Outcome
from ledger.publish import forms, table_layout
from ledger.publish.publications import Table
from ledger.render.shared import titles, words
from ledger.render.shared.blocks import blocks_as_html, paragraphs_as_html
from ledger.values import exact, figures


def _described(entry_or_outcome: AnyEntry | Outcome[AnyEntry]) -> str:
    """Return a one-line description of an entry: its kind, id, roster, summary, interval and cost.

    It starts with a warning if the entry is held or no longer stands. An outcome adds the roster's total. An
    entry with no hash was never written, and is called a dry run.
    """
    entry = entry_or_outcome.entry if isinstance(entry_or_outcome, Outcome) else entry_or_outcome
    phrases = [titles.summary(entry)]
    if (mean := titles.overall(entry)) and mean.note:
        phrases.append(f"95% interval {mean.note}")
    if isinstance(entry, Spend):
        phrases.append("no noise" if entry.epsilon is None else figures.cost(entry.epsilon, entry.delta))
    name = f"{entry.kind} {entry.id}" if entry.hash else "dry run"
    warnings = [] if entry.stands and not entry.is_held else [sentence for sentence, _ in words.status(entry)]
    text = " ".join([*warnings, f"{name} on {entry.roster!r}: {', '.join(phrases)}"])
    return f"{text}; {_standing(entry_or_outcome)}" if isinstance(entry_or_outcome, Outcome) else text


def _standing(outcome: Outcome[AnyEntry]) -> str:
    """Return the roster's total after an entry, with any warnings, as in "roster total 1.5, over budget"."""
    totals = outcome.standing
    flags = {"replayed": outcome.replayed, "over budget": outcome.over_budget, "a new roster": totals.first_use}
    total = exact.plain(totals.epsilon) + figures.caveats_for_total(totals.delta, totals.exact_releases)
    notes = [f"roster total {total}", *(note for note, holds in flags.items() if holds)]
    return ", ".join([*notes, *(f"like {name!r}" for name in totals.similar_rosters)])


def as_text(entry_or_outcome: AnyEntry | Outcome[AnyEntry]) -> str:
    """Return the `repr` of an entry or an outcome."""
    return f"<{_described(entry_or_outcome)}>"


def as_html(entry_or_outcome: AnyEntry | Outcome[AnyEntry]) -> str:
    """Return the HTML that a notebook shows for an entry or an outcome: its description, and its figures as tables."""
    entry = entry_or_outcome.entry if isinstance(entry_or_outcome, Outcome) else entry_or_outcome
    if isinstance(entry, Release | Record) and entry.hash and entry.has_figures:
        return paragraphs_as_html([_described(entry_or_outcome)]) + forms.for_notebook(Table.as_released(entry))
    return blocks_as_html(_described(entry_or_outcome), table_layout.of_entry(entry))


def as_rows(entry: AnyEntry) -> list[Json]:
    """Return the one row of a data frame that describes an entry that has no figures, such as a budget."""
    return [{"id": entry.id, "kind": entry.kind, "roster": entry.roster, "summary": titles.summary(entry)}]
