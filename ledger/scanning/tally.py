"""--per-person in DuckDB: adds up each person's rows.

It works on shares. A share is some rows of one person that have one label, and has the columns in `_COLUMNS`.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ledger.scanning.bulk_people import as_queries, with_keys
from ledger.scanning.bulk_scan import Kind, sums_of
from ledger.scanning.labels import group_key
from ledger.scanning.layout import Layout
from ledger.scanning.people import MOST_REPEATS, Person
from ledger.scanning.summary import Summary, Sums
from ledger.sources import duck

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# `line` is that of the first row, and `valued` is how many of the rows have a value.
_COLUMNS = "person VARCHAR NOT NULL, label INTEGER, line UINTEGER, total DOUBLE, valued UINTEGER"
_MERGED = "SELECT person, label, min(line) AS line, sum(total), sum(valued) FROM shares GROUP BY person, label"


class Tally:
    """A whole table's shares go straight to `add_people`. Those of a table in pieces are kept until its end."""

    def __init__(self, connection: "DuckDBPyConnection", layout: Layout) -> None:
        self._connection, self._layout = connection, layout
        # For each folded label, its number in SQL and one of its spellings.
        self._labels: dict[tuple[str, ...], tuple[int, tuple[str, ...]]] = {}
        self._kept = self._kept_at_last_merge = 0
        connection.execute(f"CREATE OR REPLACE TEMP TABLE shares ({_COLUMNS})")

    def _number(self, group: tuple[str, ...]) -> int:
        return self._labels.setdefault(group_key(group), (len(self._labels), group))[0]

    def shares(self, kinds: Sequence[Kind], *, is_typed: bool) -> str:
        """A query for the shares in `by_person`, the table that a scan which met these kinds has left behind."""
        listed = ", ".join(
            f"({each.signature}::UBIGINT, {self._number(each.group)}, {duck.double(each.value)})" for each in kinds
        )
        id = "id" if is_typed else "CAST(id AS VARCHAR) AS id"
        rows = (
            f"SELECT {id}, label, line, coalesce(odd * size, total) AS total, "
            "CASE WHEN odd IS NULL THEN present ELSE size END AS valued "
            f"FROM by_person JOIN (VALUES {listed}) AS kinds(signature, label, odd) USING (signature)"
        )
        return (
            f"SELECT person, label, line, total, valued FROM ({with_keys(self._connection, rows, is_typed=is_typed)})"
        )

    def keep(self, shares: str, *parameters: str) -> bool:
        """If an id is blank, it keeps nothing and gives False."""
        import duckdb

        try:
            [(added,)] = self._connection.execute(f"INSERT INTO shares {shares}", parameters).fetchall()
        except duckdb.ConstraintException:
            return False
        self._kept += added
        if self._kept > 2 * self._kept_at_last_merge:  # So memory follows the people, and time the rows.
            self._merge()
        return True

    def keep_known(self, people: Iterable[tuple[str, Person]]) -> None:
        """Takes the shares that Python has read, each with its person's key."""
        rows = ((key, self._number(each.group), each.line, each.total, each.values) for key, each in people)
        for query, parameters in as_queries(rows, "person", "label", "line", "total", "valued"):
            self.keep(query, *parameters)

    def _merge(self) -> None:
        self._connection.execute(f"CREATE TEMP TABLE merged ({_COLUMNS})")
        [(self._kept,)] = self._connection.execute(f"INSERT INTO merged {_MERGED}").fetchall()
        self._connection.execute("DROP TABLE shares; ALTER TABLE merged RENAME TO shares")
        self._kept_at_last_merge = self._kept

    def add_people(self, summary: Summary, shares: str = "FROM shares") -> bool:
        """Give the summary each person's one value. False if an id is blank, or a person is in two groups."""
        divisor = "sum(valued)" if self._layout.request.per_person == "mean" else "1"
        people = (
            "SELECT min(label) AS label, person IS NULL OR min(label) <> max(label) AS is_bad, "
            f"CASE WHEN sum(valued) > 0 THEN sum(total) / {divisor} END AS number FROM ({shares}) GROUP BY person"
        )
        query = f"SELECT label, bool_or(is_bad), {sums_of(self._layout.grid)} FROM ({people}) GROUP BY label"
        groups, found = dict(self._labels.values()), self._connection.execute(query).fetchall()
        for label, _, *figures in found:
            summary.add(groups[label], Sums._make(figure or 0 for figure in figures))
        return not any(is_bad for _, is_bad, *_ in found)

    def first_strays(self) -> list[tuple[int, int]]:
        """The first lines that put a person in another group, each with the line on which they first stood."""
        self._merge()
        split = "SELECT person, min(line) AS first FROM shares GROUP BY person HAVING count(*) > 1"
        query = f"SELECT line, first FROM shares JOIN ({split}) USING (person) WHERE line > first ORDER BY line"
        return self._connection.execute(f"{query} LIMIT {MOST_REPEATS}").fetchall()
