"""Which columns the releases so far have protected, and by which they have published exact counts."""

import re
from typing import NamedTuple

from sqlalchemy import Connection, func, literal_column, select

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
        """A name that holds " / " or " and " cannot be told from two names, so both readings are given."""
        groups = [self.by_public, *self.by_public.split(" / ")] if self.by_public else []
        conditions = re.findall(r"(?:^| and )(?=([^=]+)=)", self.where_public or "")
        return list(dict.fromkeys([*groups, *conditions]))


def between(connection: Connection, after: int, through: int) -> dict[Use, int]:
    """The uses of these entries, each with the first that had it."""
    document = views.document(connection.dialect.name)
    by = [
        _e.roster_key,
        *(literal_column(views.field_of(connection.dialect.name, document, name)) for name in Use._fields[1:]),
    ]
    # From the start, it is quicker to go by the index of requests, which leaves out most records.
    ids = _e.id if after else _e.id + 0
    query = select(*by, func.min(_e.id)).where(_e.request > "", _e.kind == Release.kind, ids > after, ids <= through)
    return {Use(*row[:-1]): row[-1] for row in connection.execute(query.group_by(*by))}
