"""The queries that find and count the entries that match a filter."""

from array import array
from collections.abc import Iterator, Sequence

from sqlalchemy import ColumnElement, func, select

from ledger.model.queries import EntryFilter
from ledger.store import schema
from ledger.store.conditions import of_filter
from ledger.store.log import PAGE, Log

_e = schema.entries.c


def ids(
    log: Log,
    wanted: EntryFilter,
    *,
    newest_first: bool,
    beyond: int | None,
    limit: int | None,
    kinds: Sequence[str] = (),
) -> Iterator[Sequence[int]]:
    """Yield the ids of the entries that match a filter, in order, as lists of at most `PAGE` ids.

    The ids start just past `beyond`: below it if `newest_first`, and above it otherwise. At most `limit` are yielded in
    all. If `kinds` is not empty, only entries of those kinds match.

    With no filter, or only one roster key, an index already has the ids in order, so they are fetched a page at a time.
    Otherwise one query fetches them all.
    """
    keys, other_conditions = _roster_keys(log, wanted), of_filter(log, wanted)
    if kinds:
        other_conditions.append(_e.kind.in_(kinds))
    conditions = [*other_conditions, _e.roster_key.in_(keys)] if keys else other_conditions
    is_in_id_order = not other_conditions and len(keys) <= 1
    fetch = _ids_page_by_page if is_in_id_order else _ids_in_one_query
    yield from fetch(log, conditions, newest_first, beyond, limit)


def _ids_in_one_query(
    log: Log, conditions: list[ColumnElement[bool]], newest_first: bool, beyond: int | None, limit: int | None
) -> Iterator[Sequence[int]]:
    """Fetch up to `limit` ids that meet `conditions` and come past the id `beyond`, and yield them in pages."""
    # This makes the planner scan an index once, rather than the wide table.
    id = schema.unindexed_number(_e.id)
    if beyond is not None:
        conditions = [*conditions, id < beyond if newest_first else id > beyond]
    query = select(_e.id).where(*conditions).order_by(id.desc() if newest_first else id).limit(limit)
    matching_ids = array("q", log.connection.scalars(query))
    for start in range(0, len(matching_ids), PAGE):
        yield matching_ids[start : start + PAGE].tolist()


def _ids_page_by_page(
    log: Log, conditions: list[ColumnElement[bool]], newest_first: bool, beyond: int | None, limit: int | None
) -> Iterator[Sequence[int]]:
    """Yield up to `limit` ids that meet `conditions` and come past the id `beyond`, with one query for each page."""
    last_id = log.last_id()
    remaining = last_id if limit is None else limit
    while remaining > 0:
        if newest_first:
            query = select(_e.id).where(_e.id < (beyond or last_id + 1)).order_by(_e.id.desc())
        else:
            query = select(_e.id).where(_e.id > (beyond or 0), _e.id <= last_id).order_by(_e.id)
        page = log.connection.scalars(query.where(*conditions).limit(min(remaining, PAGE))).all()
        if not page:
            return
        yield page
        beyond = page[-1]
        remaining -= len(page)


def count(log: Log, wanted: EntryFilter, *, after: int = 0) -> int:
    """Return the number of entries that match a filter and have an id greater than `after`."""
    keys = _roster_keys(log, wanted)
    conditions = of_filter(log, wanted)
    if keys:
        conditions.append(_e.roster_key.in_(keys))
    conditions.append(schema.unindexed_number(_e.id) > after)
    return log.connection.scalar(select(func.count()).where(*conditions)) or 0


def _roster_keys(log: Log, wanted: EntryFilter) -> list[str]:
    """Return the keys under which the filter's roster is stored, or [] if the filter names no roster.

    A roster has several keys if other names were merged into it.
    """
    rosters = log.rosters()
    return rosters.names_of([rosters.key(wanted.roster)]) if wanted.roster else []
