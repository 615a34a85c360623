"""The SQL conditions under which an entry matches a filter, apart from those on its roster."""

from sqlalchemy import JSON, ColumnElement, Double, exists, func

from ledger.model.queries import EntryFilter
from ledger.model.receipt import Receipt
from ledger.store import schema
from ledger.store.log import Log
from ledger.values import names
from ledger.values.figures import Rounded

_e = schema.entries.c


def of_filter(log: Log, wanted: EntryFilter) -> list[ColumnElement[bool]]:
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
