"""Finds entries by id or by filter, as a stream or a page at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ledger.errors import InvalidOption
from ledger.model.coverage import Coverage
from ledger.model.entries import AnyEntry
from ledger.model.queries import EntryFilter
from ledger.store import finding
from ledger.store.log import PAGE, Log
from ledger.store.store import Store
from ledger.values import exact


def entry(store: Store, id: object) -> AnyEntry:
    """Return the entry with an id that a user gave. Refuse an id that is not a whole number or is not in the ledger."""
    with store.read() as log:
        return log.entry(exact.count("id", id, least=0))


def stream(store: Store, wanted: EntryFilter, *, latest: int | None = None) -> Iterator[AnyEntry]:
    """Return an iterator over the entries that match, oldest first. With `latest`, it has only that many of the newest.

    A bad limit or an unknown roster is refused by this call, before the first entry is asked for.
    """
    limit = None if latest is None else exact.count("limit", latest)
    with store.read() as log:
        _check_roster(log, wanted)
        coverage = finding.coverage_of(log, wanted)

    def pages() -> Iterator[AnyEntry]:
        with store.read() as log:
            id_pages = finding.ids(log, wanted, coverage, newest_first=bool(limit), beyond=None, limit=limit)
            if limit:
                id_pages = reversed([ids[::-1] for ids in id_pages])
            for ids in id_pages:
                yield from _entries(log, ids, coverage)

    return pages()


class EntriesByRoster(NamedTuple):
    """The entries that may cover a person on one roster, grouped by their own rosters."""

    coverage: Coverage
    # By roster key, in the order of `coverage.relations`. Each roster's entries are read when they are asked for.
    entries: dict[str, Iterator[AnyEntry]]


def by_roster(store: Store, wanted: EntryFilter, *, latest: int | None = None) -> EntriesByRoster:
    """Return the entries that `stream` gives for a filter that has `affecting`, grouped by roster."""
    limit = None if latest is None else exact.count("limit", latest)
    with store.read() as log:
        _check_roster(log, wanted)
        coverage = finding.coverage_of(log, wanted)
        if coverage is None:
            raise InvalidOption("affecting", "is needed to group entries by roster.")
        ids_by_roster = finding.ids_by_roster(log, wanted, coverage, limit)

    def read(ids: Sequence[int]) -> Iterator[AnyEntry]:
        with store.read() as log:
            for start in range(0, len(ids), PAGE):
                yield from _entries(log, list(ids[start : start + PAGE]), coverage)

    return EntriesByRoster(
        coverage, {key: read(ids_by_roster[key]) for key in coverage.relations if key in ids_by_roster}
    )


class Page(NamedTuple):
    """One page of the entries that match a filter, newest first."""

    entries: list[AnyEntry]
    # The number of matching entries on all pages, and on the pages before this one.
    total: int
    newer: int
    # The cursors of the next and the previous page. Each is None if there is no such page.
    older_cursor: int | None
    newer_cursor: int | None


def listed(
    log: Log, wanted: EntryFilter, size: int, *, beyond: int | None, newest_first: bool, kinds: Sequence[str] = ()
) -> list[AnyEntry]:
    """Return up to `size` entries that match, starting past the id `beyond`, and only of `kinds` if any are named."""
    coverage = finding.coverage_of(log, wanted)
    pages = finding.ids(log, wanted, coverage, newest_first=newest_first, beyond=beyond, limit=size, kinds=kinds)
    return [entry for ids in pages for entry in _entries(log, ids, coverage)]


def oldest_first(store: Store, wanted: EntryFilter, size: int, cursor: int | None) -> tuple[list[AnyEntry], int | None]:
    """Return up to `size` matching entries with ids above `cursor`, and the next page's cursor or None."""
    with store.read() as log:
        _check_roster(log, wanted)
        entries = listed(log, wanted, size + 1, beyond=cursor, newest_first=False)
    return entries[:size], entries[size - 1].id if len(entries) > size else None


def newest_first(store: Store, wanted: EntryFilter, size: int, cursor: int | None) -> Page:
    """Return a page of up to `size` matching entries with ids below `cursor`, or the first page if that is None."""
    with store.read() as log:
        _check_roster(log, wanted)
        coverage = finding.coverage_of(log, wanted)
        pages = finding.ids(log, wanted, coverage, newest_first=True, beyond=cursor, limit=size)
        entries = [entry for ids in pages for entry in _entries(log, ids, coverage)]
        total, newer, previous_page = finding.count(log, wanted, coverage), 0, []
        if cursor:
            newer = finding.count(log, wanted, coverage, after=cursor - 1)
            pages = finding.ids(log, wanted, coverage, newest_first=False, beyond=cursor - 1, limit=size)
            previous_page = [id for ids in pages for id in ids]
    older_cursor = entries[-1].id if entries and newer + len(entries) < total else None
    return Page(entries, total, newer, older_cursor, previous_page[-1] + 1 if previous_page else None)


def _entries(log: Log, ids: Sequence[int], coverage: Coverage | None) -> list[AnyEntry]:
    """Return the entries with these ids. With a `coverage`, each also says how it affects the covered roster."""
    entries = log.entries(ids)
    return [coverage.marked(entry) for entry in entries] if coverage else entries


def _check_roster(log: Log, wanted: EntryFilter) -> None:
    """Raise NotFound if the filter's `roster` is one that the ledger does not have."""
    if wanted.roster:
        log.roster_names(log.rosters(), [wanted.roster])
