"""Summarises a table inside its database, read-only. Only public labels, counts and sums come back."""

import sqlalchemy as sa
from sqlalchemy import func

from ledger.errors import InvalidOption, Refusal, column_required
from ledger.model.requests import Columns, ReleaseRequest, TableOptions
from ledger.privacy.grid import Grid
from ledger.scanning import grid_sql, labels
from ledger.scanning.causes import BLANK_OR_REPEATED, MISSING, BadCell, about
from ledger.scanning.grid_sql import Sql
from ledger.scanning.summary import MOST_PARTS, NO_LINE, Summary, Sums
from ledger.sources import Source
from ledger.sources.databases.database import DatabaseTable, open_database

_UNUSABLE = "has a value that is infinite or not a number. Mend it"


def summarise(source: Source, request: ReleaseRequest) -> Summary:
    if not request.column:
        raise column_required()
    for option in TableOptions.options():
        if getattr(request, option):
            raise InvalidOption(option, "applies to files, not to a database.")
    with open_database(str(source.data), str(source.table), source.typed_name) as table:
        try:
            return _summary(table, request, request.resolve_columns(table.title))
        except BadCell as cause:
            raise Refusal(f"{table.name}: a label {cause}.") from None


def _summary(table: DatabaseTable, request: ReleaseRequest, columns: Columns[str]) -> Summary:
    engine, grid, dialect = table.engine, Grid(request.bounds), table.connection.dialect.name
    value = table.column(columns.value, as_number=True)
    kept = [_is_wanted(table, title, labels.Wanted(wanted)) for title, wanted in columns.filters.items()]
    groups = [table.label(title) for title in columns.groups]
    steps = engine.exact_sums(grid_sql.step(grid, engine.number(value), dialect))
    is_finite = engine.is_finite(value)
    figures = [
        _repeated_people(table, columns.person, kept) if columns.person else sa.literal_column("0"),
        func.count().filter(~is_finite & ~engine.is_missing(value)),
        func.count(),
        func.count().filter(is_finite),
        func.count().filter(value.sql < sa.literal_column(repr(grid.lower)), is_finite),
        func.count().filter(value.sql > sa.literal_column(repr(grid.upper)), is_finite),
    ]
    query = sa.select(*groups, *figures, *(total for total, _ in steps)).select_from(table.sql).where(*kept)
    if groups:
        query = query.group_by(*(sa.literal_column(str(place + 1)) for place in range(len(groups)))).limit(
            MOST_PARTS + 1
        )

    summary, found = Summary(table.name), table.connection.execute(query).all()
    if len(found) > MOST_PARTS:
        raise summary.too_many_groups()
    for row in found:
        repeated, unusable, size, present, below, above, *parts = row[len(groups) :]
        if repeated:
            summary.problems.add(about(request.person_column, BLANK_OR_REPEATED), NO_LINE)
        if unusable or (present < size and not request.allows_missing):
            summary.problems.add(about(request.column, _UNUSABLE if unusable else MISSING), NO_LINE)
        total = sum(int(part or 0) * weight for part, (_, weight) in zip(parts, steps, strict=True))
        summary.add(tuple(map(labels.of_group, row[: len(groups)])), Sums(size, present, total, below, above))
    return summary


def _is_wanted(table: DatabaseTable, title: str, wanted: labels.Wanted) -> Sql:
    """The database lists the column's labels, and Python picks from them, so that one rule matches labels."""
    label = table.label(title)
    listing = sa.select(label).select_from(table.sql).distinct().execution_options(yield_per=10_000)
    cells = [cell for cell in table.connection.scalars(listing) if cell in wanted]
    known = [cell for cell in cells if cell is not None]
    return sa.or_(label.in_(known) if known else sa.false(), label.is_(None) if None in cells else sa.false())


def _repeated_people(table: DatabaseTable, person: str, kept: list[Sql]) -> Sql:
    """How many rows have a blank id, or one that another row has."""
    distinct = func.count(table.engine.person(table.column(person, as_number=False), table.connection).distinct())
    return sa.select(func.count() - distinct).select_from(table.sql).where(*kept).correlate(None).scalar_subquery()
