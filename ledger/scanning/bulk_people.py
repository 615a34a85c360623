"""People, in DuckDB: whether each has one row, and with --per-person each one's value."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from ledger.scanning import labels
from ledger.scanning.causes import BLANK_ID, TWO_LABELS, BadCell
from ledger.scanning.layout import Layout
from ledger.scanning.people import MOST_REPEATS
from ledger.scanning.summary import Sums
from ledger.sources import duck
from ledger.values import names

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# Printable ASCII with no outer spaces. SQL works out the key of such an id as labels.py does.
_IS_SIMPLE = r"regexp_full_match(id, '[!-~](?:[ -~]*[!-~])?')"
_SIMPLE_KEY = rf"lower(CASE WHEN contains(id, '.') THEN regexp_replace(id, '{names.WHOLE_NUMBER}', '\1') ELSE id END)"
# Texts are handed over as hex, so that none can hold the separator.
_UNPACKED = "decode(unhex(unnest(string_split(?, ' '))))"
_PARTS = 16


class Kind(NamedTuple):
    """What Python made of the rows that share a `signature`. `value` is for those whose cell SQL could not read."""

    signature: int
    group: tuple[str, ...]
    value: float | None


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


class Roll:
    """Who has been met, and on which line. It keeps 96 bits of hash for each, however long the id is.

    Equal ids always have equal hashes, so no repeat is missed.
    """

    def __init__(self, connection: "DuckDBPyConnection", *, is_typed: bool) -> None:
        self._connection, self._is_typed = connection, is_typed
        connection.execute("CREATE OR REPLACE TEMP TABLE roll (a UBIGINT NOT NULL, b UINTEGER, line UINTEGER)")

    def add(self, rows: str) -> bool:
        """`rows` is a query for `id` and `line`. If an id is blank, it adds nobody and gives False."""
        return self._insert(with_keys(self._connection, rows, is_typed=self._is_typed))

    def add_known(self, people: Iterable[tuple[str, int]]) -> None:
        """Takes each one's key and line."""
        waiting = iter(people)
        while page := list(islice(waiting, 100_000)):
            lists = [_packed(map(str, each)) for each in zip(*page, strict=True)]
            self._insert(f"SELECT {_UNPACKED} AS person, {_UNPACKED} AS line", *lists)

    def _insert(self, people: str, *parameters: str) -> bool:
        import duckdb

        hashes = "CASE WHEN person IS NOT NULL THEN hash(person) END, hash(concat('#', person)) >> 32"
        try:
            self._connection.execute(f"INSERT INTO roll SELECT {hashes}, line FROM ({people})", parameters)
        except duckdb.ConstraintException:
            return False
        return True

    def _parts(self) -> Iterator[tuple[str, str]]:
        """SQL for each part of the roll, and for its repeated ids. Grouping it all at once would double the memory."""
        for number in range(_PARTS):
            part = f"(FROM roll WHERE a BETWEEN {2**64 // _PARTS * number} AND {2**64 // _PARTS * (number + 1) - 1})"
            yield part, f"(SELECT a, b, min(line) AS first FROM {part} GROUP BY a, b HAVING count(*) > 1)"

    def has_repeats(self) -> bool:
        return any(self._connection.execute(f"FROM {repeated} LIMIT 1").fetchall() for _, repeated in self._parts())

    def first_repeats(self) -> list[tuple[int, int]]:
        """The first lines that repeat an id, each with the line on which that id first stood."""
        found = []
        for part, repeated in self._parts():
            query = f"SELECT line, first FROM {part} JOIN {repeated} USING (a, b) WHERE line > first ORDER BY line"
            found += self._connection.execute(f"{query} LIMIT {MOST_REPEATS}").fetchall()
        return sorted(found)[:MOST_REPEATS]


def per_person(
    connection: "DuckDBPyConnection", layout: Layout, rows: str, kinds: Sequence[Kind], sums: str, *, is_typed: bool
) -> Iterator[tuple[tuple[str, ...], Sums]]:
    """Each group's sums over people. `rows` has `id`, `signature`, `size`, `present` and `total`.

    `sums` is the SQL for the fields of `Sums`, from a column named `number`.
    """
    groups = sorted({kind.group for kind in kinds})
    spelled = {group: index for index, group in enumerate(groups)}
    folded = {tuple(map(names.fold, group)): index for group, index in spelled.items()}
    places = {group: f"{index}, {folded[tuple(map(names.fold, group))]}" for group, index in spelled.items()}
    listed = ", ".join(
        f"({each.signature}::UBIGINT, {places[each.group]}, {duck.double(each.value)})" for each in kinds
    )
    kept = f"SELECT * FROM ({rows}) JOIN (VALUES {listed}) AS kinds(signature, spelling, label, odd) USING (signature)"
    values = "sum(CASE WHEN odd IS NULL THEN present ELSE size END)" if layout.request.per_person == "mean" else "1"
    people = (
        f"SELECT person, min(spelling) AS spelling, min(label) <> max(label) AS is_split, "
        f"sum(coalesce(odd * size, total)) / {values} AS number "
        f"FROM ({with_keys(connection, kept, is_typed=is_typed)}) GROUP BY person"
    )
    query = f"SELECT spelling, bool_or(person IS NULL), bool_or(is_split), {sums} FROM ({people}) GROUP BY spelling"
    for spelling, is_blank, is_split, *figures in connection.execute(query).fetchall():
        if is_blank or is_split:
            raise BadCell(BLANK_ID if is_blank else TWO_LABELS)
        yield groups[spelling], Sums._make(figure or 0 for figure in figures)
