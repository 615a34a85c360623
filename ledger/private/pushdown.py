"""Sums a table inside its database, in one read-only statement. Only counts and sums come back."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import func

from ledger import limits, names
from ledger.errors import InvalidOption, Refusal
from ledger.private.grid import Grid
from ledger.private.sums import BadCell, Sums
from ledger.requests import ReleaseRequest
from ledger.sources import Source
from ledger.sources.database import DatabaseTable, Sql, open_database
from ledger.sources.table import as_text

# Each group's label may have several spellings.
_MOST_LABELS = 10 * limits.MAX_GROUPS


def scan(source: Source, request: ReleaseRequest) -> Sums:
    if not request.column:
        raise InvalidOption("column", "is required. It names the column that holds the values.")
    for option in ("sheet", "decimal", "encoding", "skip_after_header", "skip_footer"):
        if getattr(request, option):
            raise InvalidOption(option, "applies to files, not to a database.")
    with open_database(str(source.data), str(source.table), source.typed_name) as table:
        query, weights = statement(table, request)
        found = table.connection.execute(query).all()

    sums, grid = Sums(table.name), Grid(request.bounds)
    if len(found) > _MOST_LABELS:
        raise sums.too_many_groups()
    for label, repeats, count, finite, missing, *parts in found:
        if repeats:
            cause = f'"{request.person_column}" is blank or repeats. Give each person one row'
        elif finite + missing != count:
            cause = f'"{request.column}" has a value that is infinite or not a number. Mend it'
        elif missing and request.fill_missing is None:
            cause = f'"{request.column}" has NULL or NaN values. Declare a public stand-in with --fill-missing VALUE'
        else:
            try:
                group = sums.group(as_text(label))
            except BadCell as bad:
                cause = f'"{request.by_public}" {bad}'
            else:
                group.size += count
                group.steps += sum(int(part or 0) * weight for part, weight in zip(parts, weights, strict=True))
                group.steps += missing * grid.step(float(request.fill_missing or 0))
                continue
        raise Refusal(f"{table.name}: {cause}.")
    return sums


def statement(table: DatabaseTable, request: ReleaseRequest) -> tuple[sa.Select[*tuple[Any, ...]], list[int]]:
    """The query, and the weight of each of its sums."""
    engine = table.engine
    column = table.column(str(request.column), as_number=True)

    def label(name: str) -> Sql:
        return engine.label(table.column(name, as_number=False))

    def folded(name: str) -> Sql:
        return func.coalesce(engine.folded(label(name)), "")

    chosen = [folded(request.where_public[0]) == names.fold(request.where_public[1])] if request.where_public else []
    repeats: Sql = sa.literal_column("0")
    if request.person_column:
        distinct = func.count(func.nullif(folded(request.person_column), "").distinct())
        repeats = (
            sa.select(func.count() - distinct).select_from(table.sql).where(*chosen).correlate(None).scalar_subquery()
        )

    finite = engine.is_finite(column)
    step = Grid(request.bounds).step_sql(engine.number(column), table.connection.dialect.name)
    sums = engine.exact_sums(sa.case((finite, step)))
    query = sa.select(
        label(request.by_public) if request.by_public else sa.null(),
        repeats,
        func.count(),
        func.count().filter(finite),
        func.count().filter(engine.is_missing(column)),
        *(total for total, _ in sums),
    )
    query = query.select_from(table.sql).where(*chosen)
    if request.by_public:
        query = query.group_by(sa.literal_column("1")).limit(_MOST_LABELS + 1)
    return query, [weight for _, weight in sums]
