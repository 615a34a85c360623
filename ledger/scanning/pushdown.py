"""Summarises a table inside its database, read-only. Only labels, distinct texts, counts and sums come back."""

from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy import func

from ledger import limits
from ledger.errors import CellRefusal, InvalidOption, Refusal, column_required
from ledger.model.requests import Columns, ReleaseRequest, TableOptions
from ledger.privacy.grid import Grid
from ledger.scanning import grid_sql, judge, labels
from ledger.scanning.causes import BLANK_ID, BLANK_OR_REPEATED, MISSING, TWO_LABELS, BadCell, about
from ledger.scanning.cells import CellReader
from ledger.scanning.grid_sql import Sql
from ledger.scanning.summary import MOST_PARTS, NO_LINE, Summary, Sums
from ledger.sources import Source
from ledger.sources.databases.database import DatabaseTable, open_database
from ledger.sources.databases.engines import NUMBERS

_UNUSABLE = "has a value that is infinite or not a number. Mend it"


def summarise(source: Source, request: ReleaseRequest) -> Summary:
    if not request.column:
        raise column_required()
    for option in TableOptions.options():
        if getattr(request, option):
            raise InvalidOption(option, "applies to files, not to a database.")
    with open_database(str(source.data), str(source.table), source.typed_name) as table:
        columns = request.resolve_columns(table.title)
        judge.check_a_row_is_a_person(table.name, table.types, request)
        try:
            return _summary(table, request, columns)
        except BadCell as cause:
            raise Refusal(f"{table.name}: a label {cause}.") from None


class _Values(NamedTuple):
    """SQL for a column of values. `number` is a float, or NULL if the value is missing; the others are conditions."""

    number: Sql
    is_present: Sql
    is_unusable: Sql
    # Compares with a bound as `number` does. PostgreSQL is slow to turn anything to or from a `numeric`.
    comparable: Sql


def _summary(table: DatabaseTable, request: ReleaseRequest, columns: Columns[str]) -> Summary:
    kept = [_is_wanted(table, title, labels.Wanted(wanted)) for title, wanted in columns.filters.items()]
    values, groups = _values(table, columns.value, request, kept), [table.label(title) for title in columns.groups]
    is_lacking = values.is_unusable if request.allows_missing else values.number.is_(None)
    # For each cause for refusal, SQL for how many rows or people have it.
    causes: dict[str, Sql] = {about(request.column, _UNUSABLE): func.count().filter(values.is_unusable)}
    source: sa.FromClause = table.sql
    if request.per_person and columns.person:
        source = people = _people(table, request, columns, values, is_lacking).where(*kept).subquery()
        groups, kept = [people.c[f"label_{index}"] for index in range(len(groups))], []
        values = _Values(people.c.number, people.c.number.is_not(None), sa.false(), people.c.number)
        causes = {
            about(request.column, _UNUSABLE): func.sum(people.c.unusable),
            about(request.column, MISSING): func.sum(people.c.lacking),
            about(request.person_column, BLANK_ID): func.count().filter(people.c.person.is_(None)),
            about(request.person_column, TWO_LABELS): func.count().filter(people.c.is_split),
        }
    elif columns.person:
        causes[about(request.person_column, BLANK_OR_REPEATED)] = _repeated_people(table, columns.person, kept)

    grid = Grid(request.bounds)
    steps = table.engine.exact_sums(grid_sql.step(grid, values.number, table.dialect))
    counts = [
        func.count(),
        func.count().filter(values.is_present),
        func.count().filter(values.comparable < sa.literal_column(repr(grid.lower)), values.is_present),
        func.count().filter(values.comparable > sa.literal_column(repr(grid.upper)), values.is_present),
    ]
    query = (
        sa.select(*groups, *causes.values(), *counts, *(total for total, _ in steps)).select_from(source).where(*kept)
    )
    if groups:
        query = query.group_by(*(sa.literal_column(str(place + 1)) for place in range(len(groups)))).limit(
            MOST_PARTS + 1
        )

    summary, found = Summary(table.name), table.connection.execute(query).all()
    if len(found) > MOST_PARTS:
        raise summary.too_many_groups()
    for row in found:
        size, present, below, above, *parts = row[len(groups) + len(causes) :]
        had = [cause for cause, count in zip(causes, row[len(groups) :], strict=False) if count]
        had += [about(request.column, MISSING)] if present < size and not request.allows_missing else []
        summary.problems.update({cause: [NO_LINE] for cause in had[:1]})
        total = sum(int(part or 0) * weight for part, (_, weight) in zip(parts, steps, strict=True))
        summary.add(tuple(map(labels.of_group, row[: len(groups)])), Sums(size, present, total, below, above))
    return summary


def _values(table: DatabaseTable, title: str, request: ReleaseRequest, kept: list[Sql]) -> _Values:
    engine, column = table.engine, table.value_column(title)
    if not request.code and engine.is_text(column) is None:
        number, is_finite = engine.number(column), engine.is_finite(column)
        comparable = number if column.kind == "integer" else column.sql
        return _Values(number, is_finite, ~is_finite & ~engine.is_missing(column), comparable)
    reader, cases = CellReader(request), []

    def constant(number: float | None) -> Sql:
        return sa.cast(sa.null(), sa.Double) if number is None else grid_sql.double(number, table.dialect)

    if (is_text := engine.is_text(column)) is not None:
        text = engine.text(column)
        listing = sa.select(text).select_from(table.sql).where(is_text, *kept).distinct().limit(limits.MAX_GROUPS + 1)
        cells = table.connection.scalars(listing).all()
        try:
            if len(cells) > limits.MAX_GROUPS:
                raise BadCell(f"has over {limits.MAX_GROUPS:,} different texts. Cast it to a number in a view")
            cases += [(text == cell, constant(reader.number(cell, NO_LINE))) for cell in cells]
            if reader.doubtful_lines:
                raise BadCell("has a text with two readings, as a decimal and as thousands. Cast it in a view")
        except BadCell as cause:
            raise CellRefusal(f"{table.name}: {about(request.column, cause)}.") from None
    uncoded = constant(None)
    is_unusable: Sql = sa.false()
    if column.kind in NUMBERS:
        uncoded = engine.number(column)
        cases += [
            (uncoded == constant(each), constant(reader.number(each, NO_LINE))) for each in reader.coded_numbers()
        ]
        is_unusable = sa.and_(
            ~engine.is_finite(column), ~engine.is_missing(column), sa.true() if is_text is None else ~is_text
        )
    number = sa.case(*cases, else_=uncoded) if cases else uncoded
    return _Values(number, number.is_not(None), is_unusable, number)


def _people(
    table: DatabaseTable, request: ReleaseRequest, columns: Columns[str], values: _Values, is_lacking: Sql
) -> sa.Select[*tuple[Any, ...]]:
    """A row for each person, with their one value."""
    total = func.sum(values.number, type_=sa.Double)
    number = (
        total if request.per_person == "sum" else total / sa.cast(func.nullif(func.count(values.number), 0), sa.Double)
    )
    keys = [table.key(title) for title in columns.groups]
    is_split = (
        (func.min(key) != func.max(key)) | ((func.count(key) > 0) & (func.count(key) < func.count())) for key in keys
    )
    return (
        sa.select(
            table.key(str(columns.person)).label("person"),
            number.label("number"),
            func.count().filter(values.is_unusable).label("unusable"),
            func.count().filter(is_lacking).label("lacking"),
            sa.or_(sa.false(), *is_split).label("is_split"),
            *(func.min(table.label(title)).label(f"label_{index}") for index, title in enumerate(columns.groups)),
        )
        .select_from(table.sql)
        .group_by(sa.literal_column("1"))
    )


def _is_wanted(table: DatabaseTable, title: str, wanted: labels.Wanted) -> Sql:
    """The database lists the column's labels, and Python picks from them, so that one rule matches labels."""
    label = table.label(title)
    listing = sa.select(label).select_from(table.sql).distinct().execution_options(yield_per=10_000)
    cells = [cell for cell in table.connection.scalars(listing) if cell in wanted]
    # Each has a type of its own: SQLite can hold 7.0 and '7' in one column.
    known = [sa.literal(cell) for cell in cells if cell is not None]
    return sa.or_(label.in_(known) if known else sa.false(), label.is_(None) if None in cells else sa.false())


def _repeated_people(table: DatabaseTable, person: str, kept: list[Sql]) -> Sql:
    """How many rows have a blank id, or one that another row has."""
    distinct = func.count(table.key(person).distinct())
    return sa.select(func.count() - distinct).select_from(table.sql).where(*kept).correlate(None).scalar_subquery()
