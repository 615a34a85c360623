"""Which columns the releases so far have protected, and by which they have published exact counts."""

import re
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, literal_column, select, text

from ledger.model.entries import Release
from ledger.store import schema, views

_e = schema.entries.c


class Use(NamedTuple):
    """What some releases on one roster have in common, as their entries spell it."""

    roster_key: str
    column: str | None
    by_public: str | None
    where_public: str | None

    @property
    def labels(self) -> list[str]:
        """The columns of its groups and its filters."""
        groups = self.by_public.split(" / ") if self.by_public else []
        conditions = re.findall(r"(?:^| and )(?=([^=]+)=)", self.where_public or "")
        return list(dict.fromkeys([*groups, *conditions]))


def between(connection: Connection, after: int, through: int) -> dict[Use, int]:
    """The uses of these entries, each with the first that had it."""
    dialect = connection.dialect.name
    entry = views.ascii_document(dialect)
    # From the start, it is quicker to go by the index of requests, which leaves out most records.
    ids = _e.id if after else _e.id + 0
    is_wanted = _e.request > "", _e.kind == Release.kind, ids > after, ids <= through
    labels: list[ColumnElement[str]] = [
        literal_column(views.field_of(dialect, entry, name)) for name in Use._fields[2:]
    ]
    found: dict[Use, int] = {}
    # Only a release of several columns has a guarantee, and the others are quicker to read without the join.
    for json, tables, is_of_that_kind in (
        (entry, [], _e.guarantee.is_(None)),
        ("c.value", [text(views.columns_of(dialect, entry))], _e.guarantee.is_not(None)),
    ):
        by = [schema.UNINDEXED_ROSTER_KEY, literal_column(views.field_of(dialect, json, "column")), *labels]
        query = select(*by, func.min(_e.id)).select_from(schema.entries, *tables).where(*is_wanted, is_of_that_kind)
        for row in connection.execute(query.group_by(*by)):
            use, first = Use(row[0], *map(views.unescaped, row[1:-1])), int(row[-1])
            found[use] = min(first, found.get(use, first))
    return found
