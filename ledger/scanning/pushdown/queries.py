"""Summarises a table inside its database, read-only. Only labels, distinct texts, counts and sums come back."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy import func

from ledger.errors import CellRefusal, InvalidOption, Refusal, Text, column_required, message
from ledger.model.requests import Columns, ReleaseRequest, TableOptions
from ledger.privacy.grid import Grid
from ledger.scanning import labels
from ledger.scanning.causes import (
    BLANK_ID,
    FEWEST_IDS_TO_COMBINE,
    MISSING,
    TWO_LABELS,
    BadCell,
    about,
    about_value,
    blank_or_repeated,
    repeated_ids,
)
from ledger.scanning.cells import CellReader
from ledger.scanning.checks import judge
from ledger.scanning.pushdown import grid_sql, values_sql
from ledger.scanning.pushdown.grid_sql import Sql
from ledger.scanning.pushdown.lookup_sql import is_one_of, number_for
from ledger.scanning.pushdown.values_sql import Values, first_that_holds
from ledger.scanning.summary import MOST_PARTS, NO_LINE, Summary, Sums, grids_of
from ledger.sources import Source
from ledger.sources.databases.database import DatabaseTable, open_database
from ledger.sources.table import Reading


def summarise(source: Source, request: ReleaseRequest) -> tuple[Summary, tuple[str, ...]]:
    """Return the table's summary, and the columns that were checked for repeats because their titles name people."""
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
        checked_ids = [titles[index] for index in reading.id_indexes(titles)]
        try:
            return _summary(table, request, columns, checked_ids), tuple(checked_ids)
        except BadCell as bad:
            raise Refusal(message("{}: a label {}.", table.name, bad.cause)) from None


class _Rows(NamedTuple):
    """SQL for the rows of `source` that meet the conditions in `kept`."""

    source: sa.FromClause
    kept: list[Sql]
    # The labels of --by-public, and then the index of the private label.
    groups: list[Sql]
    # These two have an item for each measure. A fault is NULL, or counts from 1 through the measure's causes.
    values: list[Values]
    faults: list[Sql]
    # With --per-person, this is the person's id, followed by keys that must be the same in all of that person's rows.
    keys: list[Sql]


class _Check(NamedTuple):
    """A test that runs within the main query.

    `failure` is an aggregate that is 0 or NULL if all is well, and otherwise counts from 1 through `causes`.
    """

    failure: Sql
    causes: list[Text]


def _summary(table: DatabaseTable, request: ReleaseRequest, columns: Columns[str], titled_ids: list[str]) -> Summary:
    """Build and run the queries, and return the table's sums by label, with any problems that they found.

    The filter, the labels and the values become SQL first. With --per-person, each person's rows are then combined. One
    main query gives the sums and the checks. Last, `titled_ids`, the columns whose titles suggest people's ids, are
    checked for repeats.
    """
    summary = Summary(table.name, grids_of(request))
    kept = [
        _is_wanted(table, title, labels.Wanted(wanted), summary, index)
        for index, (title, wanted) in enumerate(columns.filters.items())
    ]
    public = [table.label(title) for title in columns.groups[: len(request.group_columns)]]
    private = []
    if request.private and columns.private:
        private.append(_private_label_index(table, columns.private, labels.Listed(request.private.labels), kept))
    rows = _Rows(table.sql, kept, public + private, values=[], faults=[], keys=[])
    causes: list[list[Text]] = []
    for title, measure in zip(columns.values, request.measures, strict=True):
        values, faults = values_sql.read(table, title, CellReader(measure, request), kept)
        rows.values.append(values)
        rows.faults.append(faults.position)
        causes.append([about_value(measure, cause) for cause in faults.causes])
    if request.per_person and columns.person:
        # Note every spelling of the labels, with no people yet, since combining a person's rows keeps only one.
        spellings = _every_spelling(table, rows.groups, kept)
        for spelled in spellings:
            summary.add(tuple(map(labels.of_group, spelled)), summary.blank())
        rows.keys.extend([table.key(columns.person), *private])
        for index, label in enumerate(public):
            rows.keys.extend(_label_keys(table, label, {spelled[index] for spelled in spellings}))
    has_lookups = any(values.is_looked_up for values in rows.values)
    if has_lookups or len(rows.keys) > 1:
        rows = _worked_out_once(table, rows)

    checks = _cell_checks(request, rows, causes)
    if request.per_person and columns.person:
        rows, checks = _people(request, rows, checks)
    elif columns.person:
        checks.append(_one_row_each(table, columns.person, request.person_column, kept))
    if has_lookups or len(summary.grids) > 1:
        table.engine.expect_long_query(table.connection)
    _add_sums(summary, table, rows, checks)
    repeats = {title: _repeated_ids(table, title, kept) for title in titled_ids}
    for title in filter(repeats.get, repeats):
        cause = repeated_ids(title, max(repeats.values()), summary.size, _different_ids(table, title, kept))
        summary.problems.add(about(title, cause), NO_LINE)
    return summary


def _worked_out_once(table: DatabaseTable, rows: _Rows) -> _Rows:
    """Return the same rows from a subquery, so that the engine works out each value once and not for every use."""
    selected: list[sa.Label[Any]] = []

    def select(sql: Sql) -> Sql:
        """Add the expression to the subquery, and return the column by which the outer query reads it."""
        selected.append(sql.label(f"c{len(selected)}"))
        return sa.column(selected[-1].name, sql.type)

    groups, faults, keys = (list(map(select, part)) for part in (rows.groups, rows.faults, rows.keys))
    numbers = [Values.of(select(values.number)) for values in rows.values]
    query = sa.select(*selected).select_from(rows.source).where(*rows.kept)
    return _Rows(table.engine.unmerged(query).subquery(), [], groups, numbers, faults, keys)


def _cell_checks(request: ReleaseRequest, rows: _Rows, causes: list[list[Text]]) -> list[_Check]:
    """Return the checks for unusable cells, and for missing values where the measure allows none.

    `causes` has a list for each measure. Each measure gets at most two checks, since PostgreSQL allows only 1,664
    columns in a result.
    """
    checks = []
    for measure, values, fault, its_causes in zip(request.measures, rows.values, rows.faults, causes, strict=True):
        if its_causes:
            checks.append(_Check(func.min(fault), its_causes))
        if not measure.allows_missing:
            has_gaps = func.count().filter(values.is_present) < func.count()
            checks.append(_Check(first_that_holds([has_gaps]), [about_value(measure, MISSING)]))
    return checks


def _add_sums(summary: Summary, table: DatabaseTable, rows: _Rows, checks: list[_Check]) -> None:
    """Run the main query, and give the summary each group's sums and its first cause for refusal.

    A result row has the group's labels, its size, each check's outcome, and then the parts of each grid's sums.
    `figures` is consumed in that order.
    """
    sums = [_sums(table, grid, rows.values[measure]) for measure, grid in summary.grids]
    parts = [sql for fields in sums for field in fields for sql, _ in field]
    query = sa.select(*rows.groups, func.count(), *(check.failure for check in checks), *parts)
    query, width = query.select_from(rows.source).where(*rows.kept), len(rows.groups)
    if width:  # Group by the labels, by their positions: GROUP BY 1, 2 and so on.
        query = query.group_by(*(sa.literal_column(str(index + 1)) for index in range(width))).limit(MOST_PARTS + 1)
    results = table.connection.execute(query).all()
    if len(results) > MOST_PARTS:
        raise summary.too_many_groups()
    for result in results:
        figures = (int(figure or 0) for figure in result[width:])
        size = next(figures)
        # Each check gives 0 if it passed, or else the position of its cause, counting from 1.
        problems = [check.causes[failure - 1] for check in checks if (failure := next(figures))]
        summary.problems.update({cause: [NO_LINE] for cause in problems[:1]})
        # Each field of a grid's `Sums` is the weighted total of its next few figures.
        totals = [
            Sums(size, *(sum(next(figures) * weight for _, weight in field) for field in fields)) for fields in sums
        ]
        summary.add(tuple(map(labels.of_group, result[:width])), totals)


def _sums(table: DatabaseTable, grid: Grid, values: Values) -> list[list[tuple[Sql, int]]]:
    """Return the SQL aggregates for four fields of `Sums`: present, steps, below and above.

    Each field is a list of (aggregate, weight) pairs, whose weighted total is its value. That lets an engine split a
    sum that could overflow.
    """
    below = func.count().filter(values.comparable < sa.literal_column(repr(grid.lower)), values.is_present)
    above = func.count().filter(values.comparable > sa.literal_column(repr(grid.upper)), values.is_present)
    steps = table.engine.exact_sums(grid_sql.step(grid, values.number, table.dialect))
    return [[(func.count().filter(values.is_present), 1)], steps, [(below, 1)], [(above, 1)]]


def _every_spelling(table: DatabaseTable, groups: list[Sql], kept: list[Sql]) -> Sequence[Sequence[Any]]:
    """Return each distinct combination of labels in the kept rows, as it is spelled there.

    A person's rows may spell their label in several ways, and the one to show is the first of all in sorted order.
    """
    listing = sa.select(*groups).select_from(table.sql).where(*kept).distinct().limit(MOST_PARTS + 1)
    return table.connection.execute(listing).all() if groups else []


def _label_keys(table: DatabaseTable, label: Sql, cells: set[Any]) -> list[Sql]:
    """Return keys that are all equal for two rows only if Python takes their cells for one label.

    A label with several spellings gets a number. Any other cell is its own key, and so needs no place in the query.
    """
    spellings = defaultdict(list)
    for cell in cells:
        spellings[labels.key(cell)].append(cell)
    numbers = {cell: float(index) for index, alike in enumerate(spellings.values()) if len(alike) > 1 for cell in alike}
    if not numbers:
        return [label]
    number = number_for(table, label, numbers)
    # The first key is NULL for a label with one spelling, and the second for a label with several.
    return [number, sa.case((number.is_(None), label))]


def _people(request: ReleaseRequest, rows: _Rows, checks: list[_Check]) -> tuple[_Rows, list[_Check]]:
    """Return SQL for one row a person, with their sum or mean of each measure, and the checks on those rows.

    The earlier checks are carried over. One more refuses a blank id, or a person whose rows are in two groups.
    """

    def combined(number: Sql) -> Sql:
        total = func.sum(number, type_=sa.Double)
        return total if request.per_person == "sum" else total / sa.cast(func.nullif(func.count(number), 0), sa.Double)

    person, *keys = rows.keys
    # A person is in two groups if a key differs between their rows, or is NULL in only some of them.
    is_split = (
        (func.min(key) != func.max(key)) | ((func.count(key) > 0) & (func.count(key) < func.count())) for key in keys
    )
    people = (
        sa.select(
            person.label("person"),
            sa.or_(sa.false(), *is_split).label("is_split"),
            *(combined(values.number).label(f"number{index}") for index, values in enumerate(rows.values)),
            *(check.failure.label(f"failure{index}") for index, check in enumerate(checks)),
            *(func.min(label).label(f"label{index}") for index, label in enumerate(rows.groups)),
        )
        .select_from(rows.source)
        .where(*rows.kept)
        .group_by(sa.literal_column("1"))
        .subquery()
    )
    checks = [_Check(func.min(people.c[f"failure{index}"]), check.causes) for index, check in enumerate(checks)]
    bad_id = func.min(first_that_holds([people.c.person.is_(None), people.c.is_split]))
    checks.append(_Check(bad_id, [about(request.person_column, cause) for cause in (BLANK_ID, TWO_LABELS)]))
    groups: list[Sql] = [people.c[f"label{index}"] for index in range(len(rows.groups))]
    numbers = [Values.of(people.c[f"number{index}"]) for index in range(len(rows.values))]
    return _Rows(people, [], groups, numbers, faults=[], keys=[]), checks


def _is_wanted(table: DatabaseTable, title: str, wanted: labels.Wanted, summary: Summary, index: int) -> Sql:
    """Return SQL that is true for the rows to keep, and note the labels of filter `index` in the summary.

    The database lists the column's labels, and Python picks from them, so that one rule matches labels.
    """
    label = table.label(title)
    listing = sa.select(label).select_from(table.sql).distinct().execution_options(yield_per=10_000)
    cells, spellings = [], summary.spellings[index]
    for cell in table.connection.scalars(listing):
        if cell in wanted:
            cells.append(cell)
        elif not cells and spellings.may_be_dates:
            spellings.note([labels.key(cell)])
    summary.matched_labels[index].update(*map(wanted.matches, cells))
    return is_one_of(table, label, cells)


def _private_label_index(table: DatabaseTable, title: str, listed: labels.Listed, kept: list[Sql]) -> Sql:
    """Return SQL for the index of each row's private label in the list. Python decides for each distinct cell."""
    label = table.label(title)
    listing = sa.select(label).select_from(table.sql).where(*kept).distinct().execution_options(yield_per=10_000)
    try:
        indexes = {cell: listed.index_of(cell) for cell in table.connection.scalars(listing)}
    except BadCell as bad:
        raise CellRefusal(message("{}: {}.", table.name, about(title, bad.cause))) from None
    # The index that most distinct cells have, often that of (other), is the default. Only the rest are looked up.
    [(commonest, _)] = Counter(indexes.values() or ["0"]).most_common(1)
    others = {cell: float(index) for cell, index in indexes.items() if index != commonest}
    return func.coalesce(sa.cast(number_for(table, label, others), sa.Integer), sa.literal_column(commonest))


def _one_row_each(table: DatabaseTable, title: str, typed_title: str | None, kept: list[Sql]) -> _Check:
    """Return a check that no id is blank or repeated. Its advice depends on whether there are few different ids."""
    ids = func.count(table.key(title).distinct())
    counts = sa.select(ids.label("ids"), func.count().label("size")).select_from(table.sql).where(*kept).subquery()
    has_extra_rows = counts.c.ids < counts.c.size
    failure = first_that_holds([has_extra_rows & (counts.c.ids < FEWEST_IDS_TO_COMBINE), has_extra_rows])
    # The causes match the two conditions above: the advice for few different ids, and then that for many.
    causes: list[Text] = [about(typed_title, blank_or_repeated(count)) for count in (1, FEWEST_IDS_TO_COMBINE)]
    return _Check(sa.select(failure).correlate(None).scalar_subquery(), causes)


def _repeated_ids(table: DatabaseTable, title: str, kept: list[Sql]) -> int:
    """Return how many rows have an id that an earlier row has. A blank is no id."""
    ids = sa.select(table.id_key(title).label("id"), func.count().label("rows")).select_from(table.sql).where(*kept)
    repeated = ids.group_by(sa.literal_column("1")).having(func.count() > 1).subquery()
    repeats = sa.select(func.sum(repeated.c.rows - 1)).where(_is_an_id(table, repeated.c.id))
    return int(table.connection.scalar(repeats) or 0)


def _different_ids(table: DatabaseTable, title: str, kept: list[Sql]) -> int:
    """Return how many different ids there are. This is needed only to word a refusal."""
    ids = sa.select(table.id_key(title).label("id")).select_from(table.sql).where(*kept).distinct().subquery()
    return int(table.connection.scalar(sa.select(func.count()).where(_is_an_id(table, ids.c.id))) or 0)


def _is_an_id(table: DatabaseTable, key: Sql) -> Sql:
    """Return SQL that is true unless the key is blank, or a mark for an unknown id such as "n/a"."""
    no_id = [table.engine.spelled_key(mark, table.connection) for mark in labels.NO_ID]
    return sa.cast(key, sa.String).not_in(no_id)
