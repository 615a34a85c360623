"""Finds entries by id or by filter, as a stream or a page at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ledger.model.entries import AnyEntry
from ledger.model.queries import EntryFilter
from ledger.store import finding
from ledger.store.log import Log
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
    _check_roster(store, wanted)

    def pages() -> Iterator[AnyEntry]:
        with store.read() as log:
            id_pages = finding.ids(log, wanted, newest_first=bool(limit), beyond=None, limit=limit)
            if limit:
                id_pages = reversed([ids[::-1] for ids in id_pages])
            for ids in id_pages:
                yield from log.entries(ids)

    return pages()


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
    pages = finding.ids(log, wanted, newest_first=newest_first, beyond=beyond, limit=size, kinds=kinds)
    return [entry for ids in pages for entry in log.entries(ids)]


def oldest_first(store: Store, wanted: EntryFilter, size: int, cursor: int | None) -> tuple[list[AnyEntry], int | None]:
    """Return up to `size` matching entries with ids above `cursor`, and the next page's cursor or None."""
    _check_roster(store, wanted)
    with store.read() as log:
        entries = listed(log, wanted, size + 1, beyond=cursor, newest_first=False)
    return entries[:size], entries[size - 1].id if len(entries) > size else None


def newest_first(store: Store, wanted: EntryFilter, size: int, cursor: int | None) -> Page:
    """Return a page of up to `size` matching entries with ids below `cursor`, or the first page if that is None."""
    _check_roster(store, wanted)
    with store.read() as log:
        entries, total = listed(log, wanted, size, beyond=cursor, newest_first=True), finding.count(log, wanted)
        newer = finding.count(log, wanted, after=cursor - 1) if cursor else 0
        pages = finding.ids(log, wanted, newest_first=False, beyond=cursor - 1, limit=size) if cursor else ()
        previous_page = [id for ids in pages for id in ids]
    older_cursor = entries[-1].id if entries and newer + len(entries) < total else None
    return Page(entries, total, newer, older_cursor, previous_page[-1] + 1 if previous_page else None)


def _check_roster(store: Store, wanted: EntryFilter) -> None:
    """Raise NotFound if the filter names a roster that the ledger does not have."""
    with store.read() as log:
        if wanted.roster:
            log.roster_names(log.rosters(), [wanted.roster])
