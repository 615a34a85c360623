"""How entries and outcomes show themselves at a Python prompt, and in a notebook."""

from ledger.model.entries import AnyEntry, Json, Spend
from ledger.model.outcome import Outcome
from ledger.publish import table_layout
from ledger.render.shared import titles, words
from ledger.render.shared.blocks import blocks_as_html
from ledger.values import exact, figures


def _described(shown: AnyEntry | Outcome[AnyEntry]) -> str:
    entry = shown.entry if isinstance(shown, Outcome) else shown
    said = [titles.summary(entry)]
    if (mean := titles.overall(entry)) and mean.note:
        said.append(f"95% interval {mean.note}")
    if isinstance(entry, Spend):
        said.append("no noise" if entry.epsilon is None else figures.cost(entry.epsilon, entry.delta))
    text = f"{f'{entry.kind} {entry.id}' if entry.hash else 'dry run'} on {entry.roster!r}: {', '.join(said)}"
    text = " ".join([*(sentence for sentence, _ in words.status(entry) if not entry.stands), text])
    return f"{text}; {_standing(shown)}" if isinstance(shown, Outcome) else text


def _standing(outcome: Outcome[AnyEntry]) -> str:
    now = outcome.standing
    flags = {"replayed": outcome.replayed, "over budget": outcome.over_budget, "a new roster": now.first_use}
    total = exact.plain(now.epsilon) + figures.caveats_for_total(now.delta, now.exact_releases)
    notes = [f"roster total {total}", *(note for note, holds in flags.items() if holds)]
    return ", ".join([*notes, *(f"like {name!r}" for name in now.similar_rosters)])


def as_text(shown: AnyEntry | Outcome[AnyEntry]) -> str:
    return f"<{_described(shown)}>"


def as_html(shown: AnyEntry | Outcome[AnyEntry]) -> str:
    return blocks_as_html(
        _described(shown), table_layout.of_entry(shown.entry if isinstance(shown, Outcome) else shown)
    )


def as_rows(entry: AnyEntry) -> list[Json]:
    """For an entry that has no figures."""
    return [{"id": entry.id, "kind": entry.kind, "roster": entry.roster, "summary": titles.summary(entry)}]
