"""Finding entries."""

from collections.abc import Iterator

from ledger.model.entries import AnyEntry
from ledger.model.requests import EntryFilter
from ledger.store.store import Store
from ledger.values import exact


def entry(store: Store, id: object) -> AnyEntry:
    with store.read() as log:
        return log.entry(exact.count("id", id, least=0))


def stream(store: Store, wanted: EntryFilter, *, latest: int | None = None) -> Iterator[AnyEntry]:
    """The entries that match, oldest first. What it refuses, it refuses before the first entry is asked for."""
    limit = None if latest is None else exact.count("limit", latest)
    _check(store, wanted)

    def pages() -> Iterator[AnyEntry]:
        with store.read() as log:
            found = log.ids(wanted, newest_first=bool(limit), beyond=None, limit=limit)
            for ids in [ids[::-1] for ids in found][::-1] if limit else found:
                yield from log.entries(ids)

    return pages()


def page(
    store: Store, wanted: EntryFilter, size: int, *, beyond: int | None = None, newest_first: bool = False
) -> list[AnyEntry]:
    """Up to `size` entries that match, starting past the id `beyond`."""
    _check(store, wanted)
    with store.read() as log:
        pages = log.ids(wanted, newest_first=newest_first, beyond=beyond, limit=size)
        return [entry for ids in pages for entry in log.entries(ids)]


def _check(store: Store, wanted: EntryFilter) -> None:
    with store.read() as log:
        if wanted.roster:
            log.totals.known_rosters([wanted.roster])
