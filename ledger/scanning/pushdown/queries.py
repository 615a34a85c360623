"""Summarises a table inside its database, read-only. Only labels, distinct texts, counts and sums come back."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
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

# For each field of a `Sums`, the (aggregate, weight) pairs whose weighted total is its value.
_SumsSql = list[list[tuple[Sql, int]]]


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

    One main query gives the sums and the checks. Then `titled_ids`, the columns whose titles suggest people's ids, are
    checked for repeats.
    """
    summary = Summary(table.name, grids_of(request))
    rows, causes = _rows_to_read(table, request, columns, summary)
    has_lookups = any(values.is_looked_up for values in rows.values)
    # Turning texts into numbers, or labels into the `keys` that follow a person's id, is too slow to repeat at each
    # use, so a subquery does it once for each row.
    prepared = _worked_out_once(table, rows) if has_lookups or len(rows.keys) > 1 else rows
    cell_checks = _cell_checks(request, prepared, causes)
    if request.per_person and columns.person:
        people, checks = _people(request, prepared, cell_checks)
    elif columns.person:
        people, checks = (
            prepared,
            [*cell_checks, _one_row_each(table, columns.person, request.person_column, rows.kept)],
        )
    else:
        people, checks = prepared, cell_checks
    if has_lookups or len(summary.grids) > 1:
        table.engine.expect_long_query(table.connection)
    _add_sums(summary, table, people, checks)
    _add_repeated_ids(summary, table, titled_ids, rows.kept)
    return summary


def _rows_to_read(
    table: DatabaseTable, request: ReleaseRequest, columns: Columns[str], summary: Summary
) -> tuple[_Rows, list[list[Text]]]:
    """Return SQL for the rows that pass the filters, and for each measure the causes that its `faults` are numbered by.

    Small queries run on the way, to list the distinct labels and texts. Labels are noted in `summary`.
    """
    filters = [
        _is_wanted(table, title, labels.Wanted(wanted), summary, index)
        for index, (title, wanted) in enumerate(columns.filters.items())
    ]
    public = [table.label(title) for title in columns.groups[: len(request.group_columns)]]
    private = []
    if request.private and columns.private:  # Only the labels of rows that pass the filters are looked at.
        private.append(_private_label_index(table, columns.private, labels.Listed(request.private.labels), filters))
    rows = _Rows(table.sql, filters, public + private, values=[], faults=[], keys=[])
    causes: list[list[Text]] = []
    for title, measure in zip(columns.values, request.measures, strict=True):
        values, faults = values_sql.read(table, title, CellReader(measure, request), filters)
        rows.values.append(values)
        rows.faults.append(faults.position)
        causes.append([about_value(measure, cause) for cause in faults.causes])
    if request.per_person and columns.person:
        # A person's rows are combined by id and by group, so that a person in two groups shows up and is refused.
        # Labels that differ only in spelling are one group, so their spellings must be known first.
        spellings = _note_spellings(summary, table, rows)
        rows.keys.extend([table.key(columns.person), *private, *_public_keys(table, public, spellings)])
    return rows, causes


def _note_spellings(summary: Summary, table: DatabaseTable, rows: _Rows) -> Sequence[Sequence[Any]]:
    """Return every spelling of the rows' labels, such as "Sales" and "sales", and add each to the summary as empty.

    A group's name is later chosen from all its spellings, and combining a person's rows would keep only one of theirs.
    """
    spellings = _every_spelling(table, rows.groups, rows.kept)
    for spelled in spellings:
        summary.add(tuple(map(labels.of_group, spelled)), summary.blank())
    return spellings


def _public_keys(table: DatabaseTable, public: list[Sql], spellings: Sequence[Sequence[Any]]) -> list[Sql]:
    """Return SQL keys that are all equal for two rows only if those rows are in one public group.

    `public` is the SQL for each column of labels, and `spellings` has every combination of their cells.
    """
    keys = []
    for index, label in enumerate(public):
        keys += _label_keys(table, label, {spelled[index] for spelled in spellings})
    return keys


def _add_repeated_ids(summary: Summary, table: DatabaseTable, titles: list[str], kept: list[Sql]) -> None:
    """Add a problem for each of these columns, titled like "employee", in which the kept rows repeat an id.

    A repeat suggests that one person has several rows, and so would lose more privacy than the release states.
    """
    repeats = {title: _repeated_ids(table, title, kept) for title in titles}
    for title, count in repeats.items():
        if count:
            cause = repeated_ids(title, max(repeats.values()), summary.size, _different_ids(table, title, kept))
            summary.problems.add(about(title, cause), NO_LINE)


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
    """Run the main query, and give the summary each group's sums and its first cause for refusal."""
    sums = [_sums(table, grid, rows.values[measure]) for measure, grid in summary.grids]
    results = table.connection.execute(_main_query(rows, checks, sums)).all()
    if len(results) > MOST_PARTS:
        raise summary.too_many_groups()
    label_count = len(rows.groups)
    for result in results:
        # After its labels, a result row has the size, the checks and the sums. Each step takes its own from `figures`.
        figures = (int(figure or 0) for figure in result[label_count:])
        size = next(figures)
        if causes := _take_failures(figures, checks):
            summary.problems[causes[0]] = [NO_LINE]
        totals = [_take_sums(figures, size, fields) for fields in sums]
        summary.add(tuple(map(labels.of_group, result[:label_count])), totals)


def _main_query(rows: _Rows, checks: list[_Check], sums: list[_SumsSql]) -> sa.Select[Any]:
    """Return the query for each group's labels, its size, each check's outcome, and every aggregate in `sums`."""
    aggregates = [aggregate for fields in sums for field in fields for aggregate, _weight in field]
    selected = sa.select(*rows.groups, func.count(), *(check.failure for check in checks), *aggregates)
    query = selected.select_from(rows.source).where(*rows.kept)
    if not rows.groups:
        return query
    # Group by the labels' positions: GROUP BY 1, 2 and so on. One row over the limit shows that there are too many.
    positions: list[Sql] = [sa.literal_column(str(index + 1)) for index in range(len(rows.groups))]
    return query.group_by(*positions).limit(MOST_PARTS + 1)


def _take_failures(figures: Iterator[int], checks: list[_Check]) -> list[Text]:
    """Take one figure for each check, and return the causes of those that failed.

    A figure is 0 if its check passed, and otherwise the position of the cause, counting from 1.
    """
    return [check.causes[position - 1] for check in checks if (position := next(figures))]


def _take_sums(figures: Iterator[int], size: int, fields: _SumsSql) -> Sums:
    """Take a figure for each (aggregate, weight) pair in `fields`, and return the weighted totals as `Sums`."""
    totals = [sum(next(figures) * weight for _, weight in field) for field in fields]
    return Sums(size, *totals)


def _sums(table: DatabaseTable, grid: Grid, values: Values) -> _SumsSql:
    """Return SQL for a measure's count of values, its sum in grid steps, and its counts below and above the bounds.

    Each of the four is a list of (aggregate, weight) pairs, to be multiplied and added up in Python. That lets an
    engine split a sum that could overflow.
    """
    below = func.count().filter(values.comparable < sa.literal_column(repr(grid.lower)), values.is_present)
    above = func.count().filter(values.comparable > sa.literal_column(repr(grid.upper)), values.is_present)
    steps = table.engine.exact_sums(grid_sql.step(grid, values.number, table.dialect))
    return [[(func.count().filter(values.is_present), 1)], steps, [(below, 1)], [(above, 1)]]


def _every_spelling(table: DatabaseTable, groups: list[Sql], kept: list[Sql]) -> Sequence[Sequence[Any]]:
    """Return each distinct combination of labels in the kept rows, with "Sales" and "sales" listed apart.

    It stops at one more than `MOST_PARTS`, which is enough to show that there are too many groups.
    """
    listing = sa.select(*groups).select_from(table.sql).where(*kept).distinct().limit(MOST_PARTS + 1)
    return table.connection.execute(listing).all() if groups else []


def _label_keys(table: DatabaseTable, label: Sql, cells: set[Any]) -> list[Sql]:
    """Return SQL expressions that are all equal for two rows only if their cells spell the same label.

    SQL may tell "Sales" from "sales", but Python does not, so such spellings are mapped to one shared number. A label
    with a single spelling is compared as it is, which keeps the query short.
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
    people = _grouped_by_person(request, rows, checks)
    carried_over = [_Check(func.min(people.c[f"failure{index}"]), check.causes) for index, check in enumerate(checks)]
    bad_id = func.min(first_that_holds([people.c.person.is_(None), people.c.is_split]))
    id_check = _Check(bad_id, [about(request.person_column, cause) for cause in (BLANK_ID, TWO_LABELS)])
    groups: list[Sql] = [people.c[f"label{index}"] for index in range(len(rows.groups))]
    numbers = [Values.of(people.c[f"number{index}"]) for index in range(len(rows.values))]
    return _Rows(people, [], groups, numbers, faults=[], keys=[]), [*carried_over, id_check]


def _grouped_by_person(request: ReleaseRequest, rows: _Rows, checks: list[_Check]) -> sa.Subquery:
    """Return a subquery with a row for each person: their id, values, outcomes of `checks` and labels.

    Its column `is_split` is true for a person whose rows are in two groups.
    """
    person, *group_keys = rows.keys
    numbers = [_sum_or_mean(request, values.number) for values in rows.values]
    query = sa.select(
        person.label("person"),
        sa.or_(sa.false(), *map(_varies, group_keys)).label("is_split"),
        *(number.label(f"number{index}") for index, number in enumerate(numbers)),
        *(check.failure.label(f"failure{index}") for index, check in enumerate(checks)),
        *(func.min(label).label(f"label{index}") for index, label in enumerate(rows.groups)),
    )
    return query.select_from(rows.source).where(*rows.kept).group_by(sa.literal_column("1")).subquery()


def _sum_or_mean(request: ReleaseRequest, number: Sql) -> Sql:
    """Return the aggregate that --per-person asks for. It is NULL for a person who has no number."""
    total = func.sum(number, type_=sa.Double)
    return total if request.per_person == "sum" else total / sa.cast(func.nullif(func.count(number), 0), sa.Double)


def _varies(key: Sql) -> Sql:
    """Return an aggregate that is true if the key differs between the rows, or is NULL in only some of them."""
    return (func.min(key) != func.max(key)) | ((func.count(key) > 0) & (func.count(key) < func.count()))


def _is_wanted(table: DatabaseTable, title: str, wanted: labels.Wanted, summary: Summary, index: int) -> Sql:
    """Return SQL that is true for the rows which pass the filter on column `title`. `index` is that filter's position.

    The database lists the column's labels and Python picks from them, so that labels match just as they do in a file.
    The summary is told which labels matched, so that a mistyped filter can be refused later.
    """
    label = table.label(title)
    listing = sa.select(label).select_from(table.sql).distinct().execution_options(yield_per=10_000)
    cells, spellings = [], summary.spellings[index]
    for cell in table.connection.scalars(listing):
        if cell in wanted:
            cells.append(cell)
        # While nothing matches, learn how the column writes dates, to explain a filter that writes them another way.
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
    """Return a check that no id in column `title` is blank or repeated. `typed_title` is the user's spelling of it.

    With few different ids, the refusal says that the column may hold a category, such as 0 and 1, instead of ids.
    """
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
