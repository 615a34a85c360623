"""The queries behind a report's details: the purposes of its entries, and how many entries are of each sort."""

from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, literal_column, select

from ledger.model.entries import SPENDING_KINDS, Record
from ledger.store import schema, views
from ledger.store.log import PAGE
from ledger.store.totals import stored_number, voided
from ledger.values.times import Window

_e = schema.entries.c
_later = schema.entries.alias("later").c


class PurposeCount(NamedTuple):
    """The number of releases and records on one roster that have the same purpose and the same epsilon."""

    purpose: str
    epsilon: Decimal
    releases: int


class Counts(NamedTuple):
    """How many entries in a report are records, releases with no person column, corrected, and withdrawn."""

    records: int
    releases_without_ids: int
    corrected: int
    withdrawn: int


NO_COUNTS = Counts(0, 0, 0, 0)


class DetailQueries:
    """Queries on the entries that a report covers.

    Those are the unvoided entries that were released within `window`, have an id up to `through`, and belong to a
    roster whose stored key is in `keys`.
    """

    def __init__(self, connection: Connection, keys: Collection[str], window: Window, through: int) -> None:
        self._connection, self._keys, self._through = connection, keys, through
        # Adding 0 or "" keeps the planner off the indexes of ids and days, which cover none of these queries.
        self._in_scope = [schema.unindexed_number(_e.id) <= through, ~voided(through)]
        if window:
            self._in_scope.append((_e.released_day + "").between(*window.days))

    def purposes(self) -> Iterator[PurposeCount]:
        """Yield the number of entries for each purpose, roster and epsilon. A figure with no noise has epsilon 0 here.

        Entries are grouped by a hash of their purpose. Its text is then read from one example entry for each hash.
        """
        grouping = _e.purpose_key, _e.roster_key, _e.epsilon
        query = (
            select(*grouping, func.count(), func.min(_e.id))
            .where(schema.HAS_A_PURPOSE, *self._in_scope)
            .group_by(*grouping)
        )
        rows = [row for row in self._connection.execute(query) if row.roster_key in self._keys]
        example_ids = {purpose_key: first_id for purpose_key, _, _, _, first_id in rows}
        texts = self._purpose_texts(list(example_ids.values()))
        for purpose_key, _, epsilon, count, _ in rows:
            yield PurposeCount(purpose=texts[purpose_key], epsilon=stored_number(epsilon or "0"), releases=count)

    def _purpose_texts(self, ids: list[int]) -> dict[str, str]:
        """Return the purposes of the entries with these ids, by the hash of each purpose."""
        dialect = self._connection.dialect.name
        purpose: ColumnElement[str] = literal_column(views.field_of(dialect, views.ascii_document(dialect), "purpose"))
        texts = {}
        for start in range(0, len(ids), PAGE):
            query = select(_e.purpose_key, purpose).where(_e.id.in_(ids[start : start + PAGE]))
            for purpose_key, escaped in self._connection.execute(query):
                texts[purpose_key] = views.unescaped(escaped) or ""
        return texts

    def other_writers(self) -> dict[tuple[str, str, str], int]:
        """Return how many entries were not recorded by their analyst, by roster key, analyst key and `recorded_by`."""
        grouping = _e.recorded_by, _e.roster_key, _e.analyst_key
        conditions = schema.WRITER_IS_NOT_ANALYST, _e.kind.in_(SPENDING_KINDS), *self._in_scope
        # Any name passes this test, which leads the planner to the index of such entries.
        query = select(*grouping, func.count()).where(_e.recorded_by >= "", *conditions).group_by(*grouping)
        rows = self._connection.execute(query)
        return {(key, analyst, writer): count for writer, key, analyst, count in rows if key in self._keys}

    def counts(self) -> Counts:
        return Counts(
            records=self._count(_e.roster_key, _e.kind == Record.kind),
            releases_without_ids=self._count(schema.UNINDEXED_ROSTER_KEY, schema.IS_A_RELEASE, _e.checks_ids == 0),
            corrected=self._count_named_by(_later.corrects),
            withdrawn=self._count_named_by(_later.withdraws),
        )

    def _count_named_by(self, reference: ColumnElement[int]) -> int:
        """Return how many of the report's entries a later entry names in the column `reference`, such as `corrects`."""
        named_ids = select(reference).where(reference > 0, schema.unindexed_number(_later.id) <= self._through)
        return self._count(schema.UNINDEXED_ROSTER_KEY, _e.id.in_(named_ids))

    def _count(self, key: ColumnElement[str], *conditions: Any) -> int:
        """Return how many of the report's entries meet `conditions`.

        `key` is the SQL for an entry's roster key. Callers choose its form to steer the query planner to an index.
        """
        query = select(key, func.count()).where(*conditions, *self._in_scope).group_by(key)
        return sum(count for name, count in self._connection.execute(query) if name in self._keys)
