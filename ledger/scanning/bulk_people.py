"""People, in DuckDB: which ids are one person, and whether each has one row."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from ledger.scanning import labels
from ledger.scanning.people import MOST_REPEATS
from ledger.values import names

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# Printable ASCII with no outer spaces. SQL works out the key of such an id as labels.py does.
_IS_SIMPLE = r"regexp_full_match(id, '[!-~](?:[ -~]*[!-~])?')"
_SIMPLE_KEY = rf"lower(CASE WHEN contains(id, '.') THEN regexp_replace(id, '{names.WHOLE_NUMBER}', '\1') ELSE id END)"
# Texts are handed over as hex, so that none can hold the separator.
_UNPACKED = "decode(unhex(unnest(string_split(?, ' '))))"
_PARTS = 4


def with_keys(connection: "DuckDBPyConnection", rows: str, *, is_typed: bool) -> str:
    """A query for `rows`, which has `id`, with `person`: equal for ids that are one, and NULL for a blank.

    SQL folds the simple ids, and Python the others.
    """
    if is_typed:
        return f"SELECT *, CASE WHEN NOT isnan(CAST(id AS DOUBLE)) THEN id END AS person FROM ({rows})"
    others = [id for (id,) in connection.execute(f"SELECT DISTINCT id FROM ({rows}) WHERE NOT {_IS_SIMPLE}").fetchall()]
    if not others:
        return f"SELECT *, {_SIMPLE_KEY} AS person FROM ({rows})"
    folding = f"CREATE OR REPLACE TEMP TABLE folded AS SELECT {_UNPACKED} AS id, {_UNPACKED} AS key"
    connection.execute(folding, [_packed(others), _packed(map(labels.key, others))])
    return f"SELECT *, nullif(coalesce(key, {_SIMPLE_KEY}), '') AS person FROM ({rows}) LEFT JOIN folded USING (id)"


def _packed(texts: Iterable[str]) -> str:
    return " ".join(text.encode().hex() for text in texts)


def as_queries(rows: Iterable[Sequence[object]], *columns: str) -> Iterator[tuple[str, list[str]]]:
    """Hands Python's rows to DuckDB a page at a time: a query that gives them as text, and its parameters."""
    query, waiting = f"SELECT {', '.join(f'{_UNPACKED} AS {name}' for name in columns)}", iter(rows)
    while page := list(islice(waiting, 100_000)):
        yield query, [_packed(map(str, column)) for column in zip(*page, strict=True)]


class Roll:
    """Who has been met, and on which line."""

    def __init__(self, connection: "DuckDBPyConnection", *, is_typed: bool) -> None:
        self._connection, self._is_typed = connection, is_typed
        connection.execute("CREATE OR REPLACE TEMP TABLE roll (person VARCHAR NOT NULL, line UINTEGER)")

    def add(self, rows: str) -> bool:
        """`rows` is a query for `id` and `line`. If an id is blank, it adds nobody and gives False."""
        return self._insert(with_keys(self._connection, rows, is_typed=self._is_typed))

    def add_known(self, people: Iterable[tuple[str, int]]) -> None:
        """Takes each one's key and line."""
        for query, parameters in as_queries(people, "person", "line"):
            self._insert(query, *parameters)

    def _insert(self, people: str, *parameters: str) -> bool:
        import duckdb

        try:
            self._connection.execute(f"INSERT INTO roll SELECT person, line FROM ({people})", parameters)
        except duckdb.ConstraintException:
            return False
        return True

    def _parts(self) -> Iterator[tuple[str, str]]:
        """SQL for each part of the roll, and for its repeated ids. Grouping it all at once would double the memory."""
        for number in range(_PARTS):
            part = f"(FROM roll WHERE hash(person) % {_PARTS} = {number})"
            yield part, f"(SELECT person, min(line) AS first FROM {part} GROUP BY person HAVING count(*) > 1)"

    def has_repeats(self) -> bool:
        return any(self._connection.execute(f"FROM {repeated} LIMIT 1").fetchall() for _, repeated in self._parts())

    def first_repeats(self) -> list[tuple[int, int]]:
        """The first lines that repeat an id, each with the line on which that id first stood."""
        found = []
        for part, repeated in self._parts():
            query = f"SELECT line, first FROM {part} JOIN {repeated} USING (person) WHERE line > first ORDER BY line"
            found += self._connection.execute(f"{query} LIMIT {MOST_REPEATS}").fetchall()
        return sorted(found)[:MOST_REPEATS]
