"""Sums a table inside its database, in one read-only statement. Only counts and sums come back."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import func

from ledger import limits
from ledger.errors import InvalidOption, Refusal, column_required
from ledger.model.requests import ReleaseRequest, TableOptions
from ledger.privacy.grid import Grid
from ledger.scanning.summary import BadCell, Sums
from ledger.sources import Source
from ledger.sources.databases.database import DatabaseTable, Sql, open_database
from ledger.sources.table import as_text

# Each group's label may have several spellings.
_MOST_LABELS = 10 * limits.MAX_GROUPS
_UNUSABLE = "has a value that is infinite or not a number. Mend it"
_MISSING_OR_UNUSABLE = (
    "has a value that is NULL, infinite or not a number. For NULL and NaN, declare a stand-in with --fill-missing VALUE"
)


def scan(source: Source, request: ReleaseRequest) -> Sums:
    if not request.column:
        raise column_required()
    for option in TableOptions.options():
        if getattr(request, option):
            raise InvalidOption(option, "applies to files, not to a database.")
    with open_database(str(source.data), str(source.table), source.typed_name) as table:
        query, weights = statement(table, request)
        found = table.connection.execute(query).all()

    sums = Sums(table.name)
    if len(found) > _MOST_LABELS:
        raise sums.too_many_groups()
    for label, repeats, count, unusable, *parts in found:
        if repeats:
            raise Refusal(f'{table.name}: "{request.person_column}" is blank or repeats. Give each person one row.')
        if unusable:
            cause = _UNUSABLE if request.fill_missing is not None else _MISSING_OR_UNUSABLE
            raise Refusal(f'{table.name}: "{request.column}" {cause}.')
        try:
            group = sums.group(as_text(label))
        except BadCell as bad:
            raise Refusal(f'{table.name}: "{request.by_public}" {bad}.') from None
        group.size += count
        group.steps += sum(int(part or 0) * weight for part, weight in zip(parts, weights, strict=True))
    return sums


def statement(table: DatabaseTable, request: ReleaseRequest) -> tuple[sa.Select[*tuple[Any, ...]], list[int]]:
    """The query, and the weight of each of its sums."""
    engine = table.engine
    title, labels = request.resolve_columns(table.title)
    column = table.column(title, as_number=True)

    def label(option: str) -> Sql:
        return engine.label(table.column(labels[option], as_number=False))

    def folded(option: str) -> Sql:
        return func.coalesce(engine.folded(label(option), table.connection), "")

    chosen = (
        [folded("where_public") == engine.folded_text(request.where_public[1], table.connection)]
        if request.where_public
        else []
    )
    repeats: Sql = sa.literal_column("0")
    if request.person_column:
        distinct = func.count(func.nullif(folded("person_column"), "").distinct())
        repeats = (
            sa.select(func.count() - distinct).select_from(table.sql).where(*chosen).correlate(None).scalar_subquery()
        )

    # Aggregates are what the engine spends its time on, so one count covers every cause for refusal.
    not_finite, stand_in = ~engine.is_finite(column), request.fill_missing
    unusable = column.sql.is_(None) | not_finite if stand_in is None else not_finite & ~engine.is_missing(column)
    grid, dialect = Grid(request.bounds), table.connection.dialect.name
    sums = engine.exact_sums(grid.step_sql(engine.number(column), dialect, float(stand_in or 0)))
    query = sa.select(
        label("by_public") if request.by_public else sa.null(),
        repeats,
        func.count(),
        func.count().filter(unusable),
        *(total for total, _ in sums),
    )
    query = query.select_from(table.sql).where(*chosen)
    if request.by_public:
        query = query.group_by(sa.literal_column("1")).limit(_MOST_LABELS + 1)
    return query, [weight for _, weight in sums]
