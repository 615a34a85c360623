"""Which columns the releases so far have protected, and by which they have published exact counts."""

import re
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, literal_column, select, text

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
    # From the start, it is quicker to go by the index of columns than by that of ids.
    ids = _e.id if after else _e.id + 0
    firsts = select(func.min(_e.id)).where(schema.IS_A_RELEASE, ids > after, ids <= through).correlate(None)
    is_first = _e.id.in_(firsts.group_by(_e.columns_key + "" if after else _e.columns_key, _e.roster_key))
    labels: list[ColumnElement[str]] = [
        literal_column(views.field_of(dialect, entry, name)) for name in Use._fields[2:]
    ]
    by = [schema.UNINDEXED_ROSTER_KEY, literal_column(views.field_of(dialect, "c.value", "column")), *labels]
    query = select(*by, func.min(_e.id)).select_from(schema.entries, text(views.columns_of(dialect, entry)))
    rows = connection.execute(query.where(is_first).group_by(*by))
    return {Use(row[0], *map(views.unescaped, row[1:-1])): int(row[-1]) for row in rows}
