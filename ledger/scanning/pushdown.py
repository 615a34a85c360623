"""Summarises a table inside its database, read-only. Only labels, distinct texts, counts and sums come back."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import sqlalchemy as sa
from sqlalchemy import func

from ledger import limits
from ledger.errors import CellRefusal, InvalidOption, Refusal, Text, column_required, message
from ledger.model.requests import Columns, ReleaseRequest, TableOptions
from ledger.privacy.grid import Grid
from ledger.scanning import grid_sql, judge, labels
from ledger.scanning.causes import (
    BLANK_ID,
    BLANK_OR_REPEATED,
    DOUBTFUL,
    MISSING,
    NO_SCORE,
    OFF_THE_SCALE,
    TWO_LABELS,
    BadCell,
    about,
    repeated_ids,
)
from ledger.scanning.cells import CellReader
from ledger.scanning.grid_sql import Sql
from ledger.scanning.summary import MOST_PARTS, NO_LINE, Summary, Sums, grids_of
from ledger.sources import Source
from ledger.sources.databases.database import DatabaseTable, open_database
from ledger.sources.databases.engines import NUMBERS
from ledger.sources.table import Reading

_UNUSABLE = "has a value that is infinite or not a number. Mend it"


def summarise(source: Source, request: ReleaseRequest) -> Summary:
    if not request.measures[0].column:
        raise column_required()
    for option in TableOptions.options():
        if getattr(request, option) and option != "decimal":
            raise InvalidOption(option, "applies to files, not to a database.")
    with open_database(str(source.data), str(source.table), source.typed_name) as table:
        columns = request.resolve_columns(table.title)
        judge.check_a_row_is_a_person(table.name, table.types, request)
        titles = list(table.types)
        reading = Reading(request.named_columns, with_ids=request.checks_titled_ids)
        source.checked_ids[:] = [titles[place] for place in reading.id_places(titles)]
        try:
            return _summary(table, request, columns, source.checked_ids)
        except BadCell as bad:
            raise Refusal(message("{}: a label {}.", table.name, bad.cause)) from None


class _Values(NamedTuple):
    """SQL for a column of values. `number` is a float, or NULL if the value is missing."""

    number: Sql
    is_present: Sql
    # For each cause for refusal, the condition that a cell has it.
    faults: dict[Text, Sql]
    # Compares with a bound as `number` does. PostgreSQL is slow to turn anything to or from a `numeric`.
    comparable: Sql


def _summary(table: DatabaseTable, request: ReleaseRequest, columns: Columns[str], titled_ids: list[str]) -> Summary:
    summary = Summary(table.name, grids_of(request))
    kept = [_is_wanted(table, title, labels.Wanted(wanted)) for title, wanted in columns.filters.items()]
    public, source = columns.groups[: len(request.group_columns)], cast(sa.FromClause, table.sql)
    groups, keys = (
        [table.label(title) for title in public],
        [table.key(title) for title in public if request.per_person],
    )
    if request.private and columns.private:
        groups.append(_place_in_list(table, columns.private, labels.Listed(request.private.labels), kept))
        keys.append(groups[-1])
    values = [
        _values(table, title, CellReader(measure, request), kept)
        for title, measure in zip(columns.values, request.measures, strict=True)
    ]
    # For each cause for refusal, SQL that is 0 unless a row or a person has it. Measures of one column share a cause.
    causes: dict[Text, Sql] = {}
    for measure, each in zip(request.measures, values, strict=True):
        counts: dict[Text, Sql] = {cause: func.count().filter(has) for cause, has in each.faults.items()}
        if not measure.allows_missing:
            counts[MISSING] = func.count() - func.count().filter(each.is_present)
        for cause, count in counts.items():
            said = about(measure.column, cause)
            causes[said] = causes[said] + count if said in causes else count
    if request.per_person and columns.person:
        for spelled in _every_spelling(table, groups, kept):
            summary.add(tuple(map(labels.of_group, spelled)), summary.blank())
        source = people = (
            _people(table, request, columns, groups, keys, values, list(causes.values())).where(*kept).subquery()
        )
        groups, kept = [people.c[f"label{at}"] for at in range(len(groups))], []
        numbers = (people.c[f"number{at}"] for at in range(len(values)))
        values = [_Values(number, number.is_not(None), {}, number) for number in numbers]
        causes = {cause: func.sum(people.c[f"cause{at}"]) for at, cause in enumerate(causes)}
        causes[about(request.person_column, BLANK_ID)] = func.count().filter(people.c.person.is_(None))
        causes[about(request.person_column, TWO_LABELS)] = func.count().filter(people.c.is_split)
    elif columns.person:
        causes[about(request.person_column, BLANK_OR_REPEATED)] = _repeated_people(table, columns.person, kept)

    sums = [_sums(table, grid, values[measure]) for measure, grid in summary.grids]
    figures = [func.count(), *causes.values(), *(sql for each in sums for field in each for sql, _ in field)]
    query = sa.select(*groups, *figures).select_from(source).where(*kept)
    if groups:
        query = query.group_by(*(sa.literal_column(str(at + 1)) for at in range(len(groups)))).limit(MOST_PARTS + 1)
    found = table.connection.execute(query).all()
    if len(found) > MOST_PARTS:
        raise summary.too_many_groups()
    for row in found:
        numbers_found = (int(figure or 0) for figure in row[len(groups) :])
        size, had = next(numbers_found), [cause for cause in causes if next(numbers_found)]
        summary.problems.update({cause: [NO_LINE] for cause in had[:1]})
        own = [
            Sums(size, *(sum(next(numbers_found) * weight for _, weight in field) for field in each)) for each in sums
        ]
        summary.add(tuple(map(labels.of_group, row[: len(groups)])), own)
    repeats = {title: _repeated_ids(table, title, kept) for title in titled_ids}
    for title in filter(repeats.get, repeats):
        summary.problems.add(about(title, repeated_ids(title, max(repeats.values()), summary.size)), NO_LINE)
    return summary


def _sums(table: DatabaseTable, grid: Grid, values: _Values) -> list[list[tuple[Sql, int]]]:
    """For the fields of `Sums` from `present` to `above`: the SQL for its parts, each with its weight."""
    below = func.count().filter(values.comparable < sa.literal_column(repr(grid.lower)), values.is_present)
    above = func.count().filter(values.comparable > sa.literal_column(repr(grid.upper)), values.is_present)
    steps = table.engine.exact_sums(grid_sql.step(grid, values.number, table.dialect))
    return [[(func.count().filter(values.is_present), 1)], steps, [(below, 1)], [(above, 1)]]


def _values(table: DatabaseTable, title: str, reader: CellReader, kept: list[Sql]) -> _Values:
    engine, column = table.engine, table.value_column(title)
    is_text = engine.is_text(column)

    def constant(number: float | None) -> Sql:
        return sa.cast(sa.null(), sa.Double) if number is None else grid_sql.double(number, table.dialect)

    cases = []
    if is_text is not None:
        text = engine.text(column)
        listing = sa.select(text).select_from(table.sql).where(is_text, *kept).distinct().limit(limits.MAX_GROUPS + 1)
        cells = table.connection.scalars(listing).all()
        try:
            if len(cells) > limits.MAX_GROUPS:
                raise BadCell(f"has over {limits.MAX_GROUPS:,} different texts. Cast it to a number in a view")
            cases += [(is_text & (text == cell), constant(reader.number(cell, NO_LINE))) for cell in cells]
            if kept and reader.has_doubts:
                every = sa.select(text).select_from(table.sql).where(is_text).distinct()
                for cell in table.connection.scalars(every.execution_options(yield_per=10_000)):
                    reader.note_left_out(cell)
            if reader.doubtful_lines:
                raise BadCell(DOUBTFUL)
        except BadCell as bad:
            raise CellRefusal(message("{}: {}.", table.name, about(reader.measure.column, bad.cause))) from None
    if column.kind not in NUMBERS:
        number = sa.case(*cases, else_=constant(None)) if cases else constant(None)
        return _Values(number, number.is_not(None), {}, number)
    number, is_finite = engine.number(column), engine.is_finite(column)
    faults: dict[Text, Sql] = {
        _UNUSABLE: sa.and_(~is_finite, ~engine.is_missing(column), ~is_text if is_text is not None else sa.true())
    }
    recoded = []
    for coded in reader.codes.recoded:
        try:
            recoded.append((constant(coded), constant(reader.number(coded, NO_LINE))))
        except BadCell as bad:
            faults[bad.cause] = (number == constant(coded)) | faults.get(bad.cause, sa.false())
    # Here and in the CASE, `number` is named once for all the codes, since a database works it out each time.
    has_no_code = number.not_in(list(map(constant, reader.codes.recoded))) if reader.codes.recoded else sa.true()
    if reader.codes.scores:
        faults[NO_SCORE] = is_finite & has_no_code
    if reader.is_closed_scale:
        lowest, highest = map(constant, reader.plain_range)
        is_beyond = is_finite & ~number.between(lowest, highest)
        faults[OFF_THE_SCALE] = sa.and_(is_beyond, number == func.round(number), has_no_code)
    if not (cases or recoded):
        return _Values(number, is_finite, faults, number if column.kind == "integer" else column.sql)
    number = sa.case(*recoded, value=number, else_=number) if recoded else number
    number = sa.case(*cases, else_=number) if cases else number
    return _Values(number, number.is_not(None), faults, number)


def _every_spelling(table: DatabaseTable, groups: list[Sql], kept: list[Sql]) -> Sequence[Sequence[Any]]:
    """A person's rows may spell their label in several ways, and the one to show is the first of all."""
    listing = sa.select(*groups).select_from(table.sql).where(*kept).distinct().limit(MOST_PARTS + 1)
    return table.connection.execute(listing).all() if groups else []


def _people(
    table: DatabaseTable,
    request: ReleaseRequest,
    columns: Columns[str],
    groups: list[Sql],
    keys: list[Sql],
    values: list[_Values],
    causes: list[Sql],
) -> sa.Select[*tuple[Any, ...]]:
    """A row for each person, with their one value for each measure. `keys` are equal for spellings of one label."""

    def combined(number: Sql) -> Sql:
        total = func.sum(number, type_=sa.Double)
        return total if request.per_person == "sum" else total / sa.cast(func.nullif(func.count(number), 0), sa.Double)

    is_split = (
        (func.min(key) != func.max(key)) | ((func.count(key) > 0) & (func.count(key) < func.count())) for key in keys
    )
    return (
        sa.select(
            table.key(str(columns.person)).label("person"),
            sa.or_(sa.false(), *is_split).label("is_split"),
            *(combined(each.number).label(f"number{at}") for at, each in enumerate(values)),
            *(count.label(f"cause{at}") for at, count in enumerate(causes)),
            *(func.min(label).label(f"label{at}") for at, label in enumerate(groups)),
        )
        .select_from(table.sql)
        .group_by(sa.literal_column("1"))
    )


def _is_wanted(table: DatabaseTable, title: str, wanted: labels.Wanted) -> Sql:
    """The database lists the column's labels, and Python picks from them, so that one rule matches labels."""
    label = table.label(title)
    listing = sa.select(label).select_from(table.sql).distinct().execution_options(yield_per=10_000)
    return _is_one_of(label, [cell for cell in table.connection.scalars(listing) if cell in wanted])


def _place_in_list(table: DatabaseTable, title: str, listed: labels.Listed, kept: list[Sql]) -> Sql:
    """SQL for each row's private label, as its place in the list. Python decides what each distinct cell is."""
    label, cells = table.label(title), defaultdict(list)
    listing = sa.select(label).select_from(table.sql).where(*kept).distinct().execution_options(yield_per=10_000)
    try:
        for cell in table.connection.scalars(listing):
            cells[listed.place_of(cell)].append(cell)
    except BadCell as bad:
        raise CellRefusal(message("{}: {}.", table.name, about(title, bad.cause))) from None
    # The place with the most spellings, as (other) may have, needs none of them in the query.
    *others, last = sorted(cells, key=lambda place: len(cells[place])) or ["0"]
    cases: list[tuple[Sql, Sql]] = [(_is_one_of(label, cells[place]), sa.literal_column(place)) for place in others]
    return sa.case((sa.false(), sa.literal_column(last)), *cases, else_=sa.literal_column(last))


def _is_one_of(label: Sql, cells: Sequence[Any]) -> Sql:
    # Each has a type of its own: SQLite can hold 7.0 and '7' in one column.
    known = [sa.literal(cell) for cell in cells if cell is not None]
    return sa.or_(label.in_(known) if known else sa.false(), label.is_(None) if None in cells else sa.false())


def _repeated_people(table: DatabaseTable, person: str, kept: list[Sql]) -> Sql:
    """How many rows have a blank id, or one that another row has."""
    distinct = func.count(table.key(person).distinct())
    return sa.select(func.count() - distinct).select_from(table.sql).where(*kept).correlate(None).scalar_subquery()


def _repeated_ids(table: DatabaseTable, title: str, kept: list[Sql]) -> int:
    """How many rows have an id that an earlier row has. A blank is no id."""
    ids = sa.select(table.id_key(title).label("id"), func.count().label("rows")).select_from(table.sql).where(*kept)
    repeated = ids.group_by(sa.literal_column("1")).having(func.count() > 1).subquery()
    # A server's encoding may lack the other marks.
    is_an_id = sa.cast(repeated.c.id, sa.String).not_in(list(filter(str.isascii, labels.NO_ID)))
    return int(table.connection.scalar(sa.select(func.sum(repeated.c.rows - 1)).where(is_an_id)) or 0)
