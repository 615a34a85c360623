"""The queries that find and count the entries that match a filter."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal

from sqlalchemy import ColumnElement, func, select

from ledger.model.coverage import Coverage
from ledger.model.entries import SPENDING_KINDS
from ledger.model.queries import EntryFilter
from ledger.store import schema
from ledger.store.conditions import of_filter
from ledger.store.log import PAGE, Log
from ledger.store.totals import plus, voided

_e = schema.entries.c


def coverage_of(log: Log, wanted: EntryFilter) -> Coverage | None:
    """Return the coverage of the roster in the filter's `affecting`, or None if the filter has none.

    Every other function here takes it with the filter, so that all the queries of one search describe one state of the
    ledger. Raise NotFound if the ledger has no such roster.
    """
    if not wanted.affecting:
        return None
    through, rosters = log.last_id(), log.rosters()
    log.roster_names(rosters, [wanted.affecting])
    names = log.roster_names(rosters)
    spent = dict.fromkeys(names, Decimal(0)) | {
        key: state.epsilon for key, state in log.totals.rosters(through).items()
    }
    extras = log.totals.extras(through)
    deltas = plus({}, ((extra.roster_key, extra.delta) for extra in extras))
    exact_releases = plus({}, ((extra.roster_key, Decimal(extra.exact_releases)) for extra in extras))
    return Coverage(wanted.affecting, rosters, names, spent, through, deltas=deltas, exact_releases=exact_releases)


def ids(
    log: Log,
    wanted: EntryFilter,
    coverage: Coverage | None,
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
    keys, other_conditions = _roster_keys(log, wanted), of_filter(log, wanted) + _of_coverage(coverage)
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


def ids_by_roster(log: Log, wanted: EntryFilter, coverage: Coverage, latest: int | None) -> dict[str, Sequence[int]]:
    """Return the ids of the matching entries, oldest first, by the key of their roster after any merges.

    With `latest`, only that many of the newest matches are returned in all.
    """
    query = select(_e.id, _e.roster_key).where(*_conditions(log, wanted, coverage))
    newest_first = query.order_by(schema.unindexed_number(_e.id).desc()).limit(latest)
    by_roster: dict[str, array[int]] = defaultdict(lambda: array("q"))
    for id, stored_key in log.connection.execute(newest_first):
        by_roster[coverage.rosters.key(stored_key)].append(id)
    return {key: matching_ids[::-1] for key, matching_ids in by_roster.items()}


def count(log: Log, wanted: EntryFilter, coverage: Coverage | None, *, after: int = 0) -> int:
    """Return the number of entries that match a filter and have an id greater than `after`."""
    conditions = [*_conditions(log, wanted, coverage), schema.unindexed_number(_e.id) > after]
    return log.connection.scalar(select(func.count()).where(*conditions)) or 0


def _conditions(log: Log, wanted: EntryFilter, coverage: Coverage | None) -> list[ColumnElement[bool]]:
    """Return the SQL conditions for every part of a filter."""
    conditions = of_filter(log, wanted) + _of_coverage(coverage)
    keys = _roster_keys(log, wanted)
    return [*conditions, _e.roster_key.in_(keys)] if keys else conditions


def _of_coverage(coverage: Coverage | None) -> list[ColumnElement[bool]]:
    """Return the SQL conditions that an entry counts in a total, on a roster that is not apart from the covered one."""
    if coverage is None:
        return []
    return [
        _e.kind.in_(SPENDING_KINDS),
        _e.roster_key.not_in(coverage.keys_apart),
        schema.unindexed_number(_e.id) <= coverage.through,
        ~voided(coverage.through),
    ]


def _roster_keys(log: Log, wanted: EntryFilter) -> list[str]:
    """Return the keys under which the filter's roster is stored, or [] if the filter names no roster.

    A roster has several keys if other names were merged into it.
    """
    rosters = log.rosters()
    return rosters.names_of([rosters.key(wanted.roster)]) if wanted.roster else []
