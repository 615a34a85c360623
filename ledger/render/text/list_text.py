"""Lists of entries for a terminal."""

from collections.abc import Iterable, Iterator
from itertools import chain

from ledger.model.entries import AnyEntry
from ledger.model.queries import EntryFilter
from ledger.render.shared import search_words, words
from ledger.render.shared.terminal import table


def _list_rows(entry: AnyEntry, entry_filter: EntryFilter) -> Iterator[tuple[str, ...]]:
    """Yield an entry's row in the list of entries, and then a row for each figure that is listed below it."""
    day, kind = entry.released_at.date().isoformat(), words.state(entry) or entry.kind
    yield str(entry.id), day, kind, entry.roster, entry.analyst, words.epsilon_in_list(entry), words.in_list(entry)
    yield from (("", "", "", "", "", "", f"  {line}") for line in search_words.figures_in_list(entry, entry_filter))


def entries(matching: Iterable[AnyEntry], entry_filter: EntryFilter) -> Iterator[str]:
    """Yield the table that `audit list` prints, or a line that says that no entries match."""
    rows = (row for entry in matching for row in _list_rows(entry, entry_filter))
    if first := next(rows, None):
        yield from table(
            chain([("id", "date", "kind", "roster", "analyst", "epsilon", "what"), first], rows), "><<<<><"
        )
    else:
        yield "No entries match."
