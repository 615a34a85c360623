"""SQL for what a measure's cells mean. Python's `CellReader` decides for each distinct text and each code."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy import func

from ledger import limits
from ledger.errors import CellRefusal, Text, message
from ledger.model.scenario import Bounds
from ledger.scanning.causes import DOUBTFUL, NO_SCORE, OFF_THE_SCALE, BadCell, about_value
from ledger.scanning.cells import CellReader
from ledger.scanning.pushdown import grid_sql
from ledger.scanning.pushdown.grid_sql import Sql
from ledger.scanning.pushdown.lookup_sql import is_one_of, number_for
from ledger.scanning.summary import NO_LINE
from ledger.sources.databases.database import DatabaseTable
from ledger.sources.databases.engines import NUMBERS, DatabaseColumn

_UNUSABLE = "has a value that is infinite or not a number. Mend it"


class Values(NamedTuple):
    """SQL for a column of values. `number` is a float, or NULL if the value is missing."""

    number: Sql
    is_present: Sql
    # Compares with a bound as `number` does. PostgreSQL is slow to turn anything to or from a `numeric`.
    comparable: Sql
    # True if `number` looks up texts or codes, which costs too much to do more than once for a row.
    is_looked_up: bool = False

    @classmethod
    def of(cls, number: Sql, *, is_looked_up: bool = False) -> "Values":
        """Return the SQL for a column whose value is `number`, and is missing wherever that is NULL."""
        return cls(number, number.is_not(None), number, is_looked_up)


class Faults(NamedTuple):
    """SQL that finds a column's unusable cells.

    `position` is NULL for a cell that can be used. For any other, it counts from 1 through `causes`.
    """

    position: Sql
    causes: list[Text]


def first_that_holds(conditions: Iterable[Sql], start: int = 1) -> Sql:
    """Return SQL for the position of the first true condition, counting from `start`, or NULL if none is true."""
    cases: list[tuple[Sql, Sql]] = [
        (condition, sa.literal_column(str(position))) for position, condition in enumerate(conditions, start)
    ]
    return sa.case(*cases) if cases else sa.cast(sa.null(), sa.Integer)


def read(table: DatabaseTable, title: str, reader: CellReader, kept: list[Sql]) -> tuple[Values, Faults]:
    """Return SQL for a measure's values, and for the faults in its numbers. A bad text is refused at once.

    `title` names the column, and `kept` is the filter's conditions. `reader` decides in Python what each distinct text
    and each coded number means, and the SQL only looks up those answers.
    """
    engine, column = table.engine, table.value_column(title)
    texts = _meanings_of_texts(table, column, reader, kept)
    # A text that means a missing value needs no place in the query.
    of_text = number_for(table, engine.text(column), _without_missing(texts))
    if column.kind not in NUMBERS:
        no_faults = Faults(position=first_that_holds([]), causes=[])
        return Values.of(of_text, is_looked_up=True), no_faults

    number = engine.number(column)
    recoded, refused = _meanings_of_numbers(reader, reader.codes.recoded)
    faults = _faults(table, column, reader, refused)
    if not (texts or recoded):
        comparable = number if column.kind == "integer" else column.sql
        return Values(number, is_present=engine.is_finite(column), comparable=comparable), faults

    decoded = _with_codes_applied(table, reader, number, recoded)
    return Values.of(func.coalesce(decoded, of_text) if texts else decoded, is_looked_up=True), faults


def _with_codes_applied(
    table: DatabaseTable, reader: CellReader, number: Sql, recoded: dict[float, float | None]
) -> Sql:
    """Return SQL for what `number` means. `recoded` has the meaning of each number with a code or a score."""
    of_code = number_for(table, number, _without_missing(recoded))
    if reader.codes.scores:  # Any other number is missing, or is refused.
        return of_code
    if recoded:
        return sa.case((is_one_of(table, number, recoded), of_code), else_=number)
    return number


def _faults(
    table: DatabaseTable, column: DatabaseColumn, reader: CellReader, refused: dict[Text, list[float]]
) -> Faults:
    """Return SQL that finds the numbers which `reader` refuses, with the cause for each.

    `refused` lists, by cause, the numbers that a code names but that cannot be used.
    """
    anywhere = _faults_of_any_size(table, column, reader, refused)
    far_outside = _faults_far_outside(table, column, reader)
    # The causes are numbered from 1, with those of `anywhere` first. Only a number outside the bounds is tested for
    # the others, which spares most rows.
    is_outside = _is_outside(column, table.engine.number(column), reader.measure.bounds)
    if_outside = sa.case((is_outside, first_that_holds(far_outside.values(), start=len(anywhere) + 1)))
    position: Sql = func.coalesce(first_that_holds(anywhere.values()), if_outside) if anywhere else if_outside
    return Faults(position, [*anywhere, *far_outside])


def _faults_of_any_size(
    table: DatabaseTable, column: DatabaseColumn, reader: CellReader, refused: dict[Text, list[float]]
) -> dict[Text, Sql]:
    """Return, by cause for refusal, the SQL conditions that are tested whether or not a number is within the bounds.

    They find the numbers listed in `refused`, an answer to which the measure's `score` gives no points, and a whole
    number off a questionnaire's scale, such as a 9 on a scale of 1 to 5.
    """
    number, is_finite = table.engine.number(column), table.engine.is_finite(column)
    conditions = {cause: is_one_of(table, number, numbers) for cause, numbers in refused.items()}
    if reader.codes.scores:
        conditions[NO_SCORE] = is_finite & ~is_one_of(table, number, reader.codes.recoded)
    if reader.is_closed_scale:
        lowest, highest = (grid_sql.double(bound, table.dialect) for bound in reader.plain_range)
        is_beyond = is_finite & ~number.between(lowest, highest)
        has_no_code = ~is_one_of(table, number, reader.codes.recoded)
        conditions[OFF_THE_SCALE] = sa.and_(is_beyond, number == func.round(number), has_no_code)
    return conditions


def _faults_far_outside(table: DatabaseTable, column: DatabaseColumn, reader: CellReader) -> dict[Text, Sql]:
    """Return, by cause for refusal, the SQL conditions that only a number outside the bounds need be tested for.

    They find a number that is not finite, and one such as 999 that surveys often use to mean "no answer".
    """
    engine = table.engine
    is_text = engine.is_text(column)  # This is None for a column that cannot hold text.
    is_not_text = sa.true() if is_text is None else ~is_text
    is_unusable = sa.and_(~engine.is_finite(column), ~engine.is_missing(column), is_not_text)
    _, suspects = _meanings_of_numbers(reader, sorted(reader.suspect_numbers))
    is_suspect = {cause: is_one_of(table, engine.number(column), numbers) for cause, numbers in suspects.items()}
    return {_UNUSABLE: is_unusable, **is_suspect}


def _is_outside(column: DatabaseColumn, number: Sql, bounds: Bounds) -> Sql:
    """Return a cheap test for a number outside the bounds. It compares in the column's own type, with no cast."""
    ends: tuple[float, float] = float(bounds.lower), float(bounds.upper)
    if column.kind == "integer":
        ends = math.ceil(bounds.lower), math.floor(bounds.upper)
    lower, upper = (sa.literal_column(repr(float(end)).removesuffix(".0"), sa.Double) for end in ends)
    # A dynamic column, as in SQLite, may mix text and numbers, so only its number can be compared.
    compared = number if column.kind == "dynamic" else column.sql
    return ~compared.between(lower, upper)


def _meanings_of_texts(
    table: DatabaseTable, column: DatabaseColumn, reader: CellReader, kept: list[Sql]
) -> dict[Any, float | None]:
    """Return what each distinct text in the kept rows means, or refuse the table."""
    is_text = table.engine.is_text(column)
    if is_text is None:
        return {}
    distinct_texts = sa.select(table.engine.text(column)).select_from(table.sql).where(is_text).distinct()
    cells = table.connection.scalars(distinct_texts.where(*kept).limit(limits.MAX_TEXTS + 1)).all()
    try:
        if len(cells) > limits.MAX_TEXTS:
            raise BadCell(f"has over {limits.MAX_TEXTS:,} different texts. Cast it to a number in a view")
        meanings = {cell: reader.number(cell, NO_LINE) for cell in cells}
        # The text 17.583 may mean 17583. A cell such as 2.5 settles that, even in a row that the filter leaves out.
        if kept and reader.has_doubts:
            for cell in table.connection.scalars(distinct_texts.execution_options(yield_per=10_000)):
                reader.note_left_out(cell)
        if reader.doubtful_lines:
            raise BadCell(DOUBTFUL)
    except BadCell as bad:
        raise CellRefusal(message("{}: {}.", table.name, about_value(reader.measure, bad.cause))) from None
    return meanings


def _meanings_of_numbers(
    reader: CellReader, numbers: list[float]
) -> tuple[dict[float, float | None], dict[Text, list[float]]]:
    """Return what each of these numbers means, and the numbers that are refused for each cause."""
    meanings, refused = {}, defaultdict(list)
    for number in numbers:
        try:
            meanings[number] = reader.number(number, NO_LINE)
        except BadCell as bad:
            refused[bad.cause].append(number)
    return meanings, refused


def _without_missing(meanings: dict[Any, float | None]) -> dict[Any, float]:
    return {cell: number for cell, number in meanings.items() if number is not None}
