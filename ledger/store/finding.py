"""The queries that find and count the entries that match a filter."""

from array import array
from collections.abc import Iterator, Sequence

from sqlalchemy import JSON, ColumnElement, Double, exists, func, select

from ledger.model.queries import EntryFilter
from ledger.model.receipt import Receipt
from ledger.store import schema
from ledger.store.log import PAGE, Log
from ledger.values import names
from ledger.values.figures import Rounded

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
    keys, other_conditions = _roster_keys(log, wanted), _conditions(log, wanted)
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
    conditions = _conditions(log, wanted)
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


def _conditions(log: Log, wanted: EntryFilter) -> list[ColumnElement[bool]]:
    """Return the SQL conditions for every part of a filter except its roster.

    The search text matches an entry that contains it, an entry with a mean that it spells, or an entry whose receipt
    (ID:HASH) starts with it.
    """
    analyst = names.fold(wanted.analyst) if wanted.analyst else None
    required_values = {_e.analyst_key: analyst, _e.job: wanted.job, _e.period: wanted.period, _e.kind: wanted.kind}
    conditions = [column == value for column, value in required_values.items() if value]
    if wanted.window:
        # Adding "" keeps the planner off the index by day, which has neither the analyst nor the kind.
        day = _e.released_day + "" if analyst or wanted.kind else _e.released_day
        conditions.append(day.between(*wanted.window.days))
    is_sqlite = log.connection.dialect.name == "sqlite"
    if wanted.search:
        has_text = (func.instr if is_sqlite else func.strpos)(_e.search_text, schema.searchable(wanted.search)) > 0
        figure = wanted.searched_figure
        matches_search = has_text | _has_figure(figure, is_sqlite) if figure else has_text
        receipt_start = Receipt.start_in(wanted.search)
        if receipt_start:
            matches_search |= (_e.id == receipt_start.id) & _e.hash.startswith(receipt_start.hash)
        conditions.append(matches_search)
    if wanted.figure:
        conditions.append(_has_figure(wanted.figure, is_sqlite))
    return conditions


def _has_figure(figure: Rounded, is_sqlite: bool) -> ColumnElement[bool]:
    """Return the SQL condition that an entry has a mean between `figure.low` and `figure.high`.

    The mean may be the entry's main one, or any in the JSON list `group_means`.
    """
    means = func.json_each(_e.group_means) if is_sqlite else func.json_array_elements_text(_e.group_means.cast(JSON))
    a_group_matches = exists().where(means.table_valued("value").c.value.cast(Double).between(figure.low, figure.high))
    return _e.mean.between(figure.low, figure.high) | (_e.group_means.is_not(None) & a_group_matches)
