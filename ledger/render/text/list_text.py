"""Lists of entries for a terminal."""

from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import chain
from typing import TYPE_CHECKING

from ledger.errors import Damaged
from ledger.model.coverage import Coverage
from ledger.model.entries import AnyEntry
from ledger.model.queries import EntryFilter
from ledger.render.shared import coverage_words, search_words, words
from ledger.render.shared.terminal import table, wrapped
from ledger.values import exact, figures

if TYPE_CHECKING:  # Importing it loads SQLAlchemy, which would slow down --help.
    from ledger.audit.search import EntriesByRoster

# With more rosters than this, the sum is given without its terms.
_MOST_TERMS = 10


def _list_rows(entry: AnyEntry, entry_filter: EntryFilter) -> Iterator[tuple[str, ...]]:
    """Yield an entry's row in the list of entries, and then a row for each figure that is listed below it."""
    day, kind = entry.released_at.date().isoformat(), words.state(entry) or entry.kind
    who = words.who(entry.analyst, entry.recorded_by)
    yield str(entry.id), day, kind, entry.roster, who, words.epsilon_in_list(entry), words.in_list(entry)
    yield from (("", "", "", "", "", "", f"  {line}") for line in search_words.figures_in_list(entry, entry_filter))


def _table(matching: Iterable[AnyEntry], entry_filter: EntryFilter, indent: str = "") -> Iterator[str]:
    """Yield a table of entries, or a line that says that no entries match."""
    rows = (row for entry in matching for row in _list_rows(entry, entry_filter))
    if first := next(rows, None):
        head = ("id", "date", "kind", "roster", "analyst", "epsilon", "what")
        yield from table(chain([head, first], rows), "><<<<><", indent)
    else:
        yield "No entries match."


def entries(matching: Iterable[AnyEntry], entry_filter: EntryFilter) -> Iterator[str]:
    """Yield the lines that `audit list` prints."""
    yield from _table(matching, entry_filter)
    yield from _notes(entry_filter)


def _notes(entry_filter: EntryFilter) -> Iterator[str]:
    """Yield the lines below a list that say what its search does not cover. Most lists have none."""
    for note in search_words.notes_on_search(entry_filter):
        yield from ("", *wrapped(note))


class _Tally:
    """Counts one roster's releases and records by their cost, while they are printed."""

    def __init__(self) -> None:
        self.entries = self.exact_releases = 0
        self._epsilons, self._deltas = Counter[Decimal](), Counter[Decimal]()

    def counting(self, entries: Iterable[AnyEntry]) -> Iterator[AnyEntry]:
        """Yield the entries, and count each one. Raise Damaged if one has a negative cost."""
        for entry in entries:
            if min(entry.epsilon or 0, entry.delta or 0) < 0:
                raise Damaged(f"Entry {entry.id} has a negative epsilon or delta. Run dp-ledger audit verify.")
            self.entries += 1
            if entry.epsilon is None:
                self.exact_releases += 1
            else:
                self._epsilons[entry.epsilon] += 1
            if entry.delta:
                self._deltas[entry.delta] += 1
            yield entry

    @property
    def epsilon(self) -> Decimal:
        return exact.total_of_counts(self._epsilons.items())

    @property
    def delta(self) -> Decimal:
        return exact.total_of_counts(self._deltas.items())


def affecting(listing: "EntriesByRoster", entry_filter: EntryFilter) -> Iterator[str]:
    """Yield the lines that `audit list --affecting` prints: each roster's entries with why they count, then the sum."""
    coverage, tallies = listing.coverage, {key: _Tally() for key in listing.entries}
    yield from wrapped(f'Releases that may cover a person on "{coverage.roster}"')
    for key, tally in tallies.items():
        yield ""
        yield from wrapped(coverage_words.why_it_counts(coverage, key))
        yield from _table(tally.counting(listing.entries[key]), entry_filter, "  ")
        caveats = figures.caveats_for_total(tally.delta, tally.exact_releases)
        yield from wrapped(f"Together: epsilon {figures.in_full(tally.epsilon)}{caveats}", "  ")
    yield ""
    yield from wrapped(_sum(coverage, tallies))
    if entry_filter.window:
        yield from wrapped(coverage_words.CHOSEN_OVER_ALL_TIME)
    yield from _notes(entry_filter)


def _sum(coverage: Coverage, tallies: dict[str, _Tally]) -> str:
    """Return the paragraph that adds up the listed entries in the worst case. `tallies` is by roster key."""
    worst = f"epsilon {figures.in_full(coverage.worst_case_epsilon)}{coverage.caveats}"
    most = f'The most that one person on "{coverage.roster}" can have had spent, over all time, is {worst}.'
    if not tallies:
        return f"No entries match. {most}"
    counted = [tally for key, tally in tallies.items() if key in coverage.in_worst_case]
    total = exact.total(tally.epsilon for tally in counted)
    terms = " + ".join(figures.in_full(tally.epsilon) for tally in counted)
    working = f"{terms} = " if 1 < len(counted) <= _MOST_TERMS else ""
    listed = figures.counted(sum(tally.entries for tally in tallies.values()), "entry", "entries")
    sentences = [
        f"Listed: {listed}, with {sum(tally.entries for tally in counted):,} in the worst case.",
        f"The sum of those is epsilon {working}{figures.in_full(total)}.",
    ]
    if total != coverage.worst_case_epsilon:
        sentences.append("Your options leave out some of the worst case.")
    sentences.append(most)
    return " ".join(sentences)
