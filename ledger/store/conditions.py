"""The SQL conditions under which an entry matches a filter, apart from those on its roster."""

import math
from collections.abc import Iterator

from sqlalchemy import JSON, ColumnElement, Double, bindparam, exists, func, or_, select

from ledger.derived import tables
from ledger.model.entries import Release
from ledger.model.queries import EntryFilter
from ledger.model.receipt import Receipt, bare_hash_in
from ledger.store import schema
from ledger.store.log import Log
from ledger.values import names
from ledger.values.figures import Rounded

_e = schema.entries.c


def of_filter(log: Log, wanted: EntryFilter) -> list[ColumnElement[bool]]:
    """Return the SQL conditions for every part of a filter except its roster."""
    required_values = {_e.job: wanted.job, _e.period: wanted.period, _e.kind: wanted.kind}
    conditions = [column == value for column, value in required_values.items() if value]
    if wanted.analyst:
        conditions.append(_is_by(log, wanted.analyst))
    if wanted.window:
        # Adding "" keeps the planner off the index by day, which has neither the analyst nor the kind.
        day = _e.released_day + "" if wanted.analyst or wanted.kind else _e.released_day
        conditions.append(day.between(*wanted.window.days))
    if wanted.search:
        conditions.append(_matches_search(log, wanted.search, wanted.searched_figure))
    if wanted.figure:
        conditions.append(_has_figure(log, wanted.figure))
    return conditions


def _is_by(log: Log, name: str) -> ColumnElement[bool]:
    """Return the SQL condition that an entry has this name as its `analyst` or its `recorded_by`, in any case."""
    key = names.fold(name)
    is_analyst = _e.analyst_key == key
    spellings = [writer for writer in _writers_for_others(log) if names.fold(writer) == key]
    return is_analyst | _e.recorded_by.in_(spellings) if spellings else is_analyst


def _writers_for_others(log: Log) -> Iterator[str]:
    """Yield each `recorded_by` that is on an entry with another `analyst`. Each takes one lookup in an index."""
    next_writer = select(func.min(_e.recorded_by)).where(schema.WRITER_IS_NOT_ANALYST)
    writer = ""
    while writer := log.connection.scalar(next_writer.where(_e.recorded_by > writer)):
        yield writer


def _matches_search(log: Log, text: str, figure: Rounded | None) -> ColumnElement[bool]:
    """Return the SQL condition that an entry contains the text, or has it as a figure, a receipt or a hash.

    `figure` is the text as a number, if it is one. A receipt or a hash may be cut short.
    """
    position_of = func.instr if log.connection.dialect.name == "sqlite" else func.strpos
    ways = [position_of(_e.search_text, schema.searchable(text)) > 0]
    if figure:
        ways.append(_has_figure(log, figure))
    if receipt := Receipt.start_in(text):
        ways.append((_e.id == receipt.id) & _e.hash.startswith(receipt.hash))
    if hash := bare_hash_in(text):
        ways.append(_e.hash.startswith(hash))
    return or_(*ways)


def _has_figure(log: Log, figure: Rounded) -> ColumnElement[bool]:
    """Return the SQL condition that a mean in an entry, or in its table, rounds to the figure or is shown as it.

    Only near a bound, or near 0, can a mean be shown as a figure that it does not round to. That depends on the rules
    for rounding, which the ledger does not store, so the tables of those few entries are worked out here.
    """
    figure = _with_float_error(figure)
    rounds_to_it = or_(
        _e.mean.between(figure.low, figure.high),
        _lists_figure(log, _e.group_means, figure),
        _lists_figure(log, _e.derived_means, figure),
    )
    is_in_doubt = _lists_figure(log, _e.near_edges, figure) & rounds_to_it.is_not(True)
    ids_in_doubt = log.connection.scalars(select(_e.id).where(is_in_doubt)).all()
    ids = [id for id in ids_in_doubt if _table_shows(log, id, figure)]
    # The ids are written into the SQL, since there may be more than SQLite takes as parameters.
    return rounds_to_it | _e.id.in_(bindparam(None, ids, literal_execute=True)) if ids else rounds_to_it


def _with_float_error(figure: Rounded) -> Rounded:
    """Return the figure with its range widened by a hair, so that a mean halfway between two figures matches both.

    The ends of the range are floats, and a table may add up a mean's parts in another order than the ledger did.
    """
    hair = (figure.high - figure.low) * 1e-6 + 4 * math.ulp(figure.high)
    return figure._replace(low=figure.low - hair, high=figure.high + hair)


def _lists_figure(log: Log, column: ColumnElement[str], figure: Rounded) -> ColumnElement[bool]:
    """Return the SQL condition that a column's JSON list of numbers has one that rounds to the figure."""
    is_sqlite = log.connection.dialect.name == "sqlite"
    numbers = func.json_each(column) if is_sqlite else func.json_array_elements_text(column.cast(JSON))
    number = numbers.table_valued("value").c.value.cast(Double)
    return column.is_not(None) & exists().where(number.between(figure.low, figure.high))


def _table_shows(log: Log, id: int, figure: Rounded) -> bool:
    """Return True if the entry with this id is a release whose table shows the figure."""
    entry = log.entry(id)
    lines = tables.of_entry(entry) if isinstance(entry, Release) else []
    values = (mean.shown.value for line in lines for mean in line.means)
    return any(value is not None and figure.matches(float(value)) for value in values)
