"""People, in DuckDB: it does for the ordinary rows and Python's together what people.py does for Python's alone."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from ledger.scanning import labels, quick_cells
from ledger.scanning.layout import Layout
from ledger.scanning.people import MOST_EXTRA_ROWS, People
from ledger.scanning.summary import Labels, Summary
from ledger.sources.table import Piece
from ledger.values import names

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# For ASCII with no outer spaces, `_KEY` is what labels.py gives. Python folds the other ids at the end.
_IS_SIMPLE = "(strlen(id) = length(id) AND id >= '!' AND id[-1] >= '!')"
_WHOLE = rf"CASE WHEN contains(id, '.') THEN regexp_replace(id, '{names.WHOLE_NUMBER}', '\1') ELSE id END"
_KEY = f"CASE WHEN strlen(id) = length(id) THEN lower({_WHOLE}) ELSE id END"
# Texts are handed over as hex, so that none can hold the separator.
_UNPACKED = "decode(unhex(unnest(string_split(?, ' '))))"
# With --per-person, each person's rows are added up once there are this many, so that memory follows the people.
_MOST_ROWS = 6_000_000
_PARTS = 4


def is_odd_id(piece: Piece, place: int) -> tuple[str, str]:
    """SQL for an id as text, and for whether it may be blank or be spelled otherwise in Python."""
    cell, number = piece.cells[place], piece.numbers[place]
    if number:
        whole = f"TRY_CAST({cell} AS BIGINT)"
        return f"CAST({whole} AS VARCHAR)", f"coalesce({whole} <> {cell} OR abs({number}) > 1e15, true)"
    return cell, f"CASE WHEN {cell} BETWEEN '!' AND '~' THEN false ELSE NOT regexp_matches({cell}, '[\\pL\\pN]') END"


def _packed(texts: Iterable[object]) -> str:
    return " ".join(str(text).encode().hex() for text in texts)


class QuickPeople:
    """The table `people` has some rows of one id in each of its own: their group, their first line and their sums."""

    HELD = "piece"

    def __init__(self, connection: "DuckDBPyConnection", layout: Layout, summary: Summary) -> None:
        self._connection, self._summary, self._way = connection, summary, layout.request.per_person
        self._measures = range(len(layout.request.measures) if self._way else 0)
        # For each group's key, its number in SQL and one of its spellings.
        self._groups: dict[Labels, tuple[int, Labels]] = {}
        self._count = self._count_after_merge = 0
        sums = "".join(f", total{at} DOUBLE, count{at} UINTEGER" for at in self._measures)
        connection.execute(f"CREATE TEMP TABLE people (id VARCHAR, line UINTEGER, label SMALLINT{sums})")

    def hold(self, rows: str) -> str:
        """Keep a piece's rows, which take a second query."""
        self._connection.execute(f"CREATE OR REPLACE TEMP TABLE {self.HELD} AS FROM {rows}")
        return self.HELD

    def _number(self, group: Labels) -> int:
        if len(self._groups) > 30_000:
            raise self._summary.too_many_groups()
        return self._groups.setdefault(labels.group_key(group), (len(self._groups), group))[0] if self._way else 0

    def keep(self, cells: Sequence[Sequence[Any]], groups: Sequence[Labels], lines: Sequence[int]) -> None:
        """Add the held rows that are not odd, and whose labels are among `cells`. Each of those has its group."""
        rows, label = f"{self.HELD} WHERE NOT is_odd", "0"
        if not cells:
            return
        if keys := [f"label{at}" for at in range(len(cells[0]))]:
            distinct = f"SELECT *, row_number() OVER () AS kind FROM (SELECT DISTINCT {', '.join(keys)} FROM {rows})"
            self._connection.execute(f"CREATE OR REPLACE TEMP TABLE kinds AS {distinct}")
            numbers = {repr(tuple(each)): self._number(group) for each, group in zip(cells, groups, strict=True)}
            found = self._connection.execute("SELECT * EXCLUDE (kind) FROM kinds ORDER BY kind").fetchall()
            label = f"[{', '.join(str(numbers.get(repr(each), -1)) for each in found)}][kind]"
            same = " AND ".join(f"{self.HELD}.{key} IS NOT DISTINCT FROM kept.{key}" for key in keys)
            kept = f"(SELECT *, {label} AS label FROM kinds) AS kept"
            rows, label = f"{self.HELD} JOIN {kept} ON {same} WHERE NOT is_odd AND label >= 0", "label"
        else:
            self._number(())
        sums = "".join(f", number{at}, CAST(number{at} IS NOT NULL AS UINTEGER)" for at in self._measures)
        line, listed = f"{lines[0]} + {self.HELD}.rowid", []
        if not isinstance(lines, range):
            line, listed = (
                f"CAST(string_split(?, ' ') AS UINTEGER[])[{self.HELD}.rowid + 1]",
                [" ".join(map(str, lines))],
            )
        adding = f"INSERT INTO people SELECT {_KEY}, {line}, {label}{sums} FROM {rows}"
        self._count += self._connection.execute(adding, listed).fetchall()[0][0]
        if self._way and self._count > max(_MOST_ROWS // len(self._measures), 2 * self._count_after_merge):
            self._merge()

    def _merge(self) -> None:
        sums = "".join(
            f", sum(total{at}) AS total{at}, CAST(sum(count{at}) AS UINTEGER) AS count{at}" for at in self._measures
        )
        merging = (
            f"CREATE TEMP TABLE merged AS SELECT id, min(line) AS line, label{sums} FROM people GROUP BY id, label"
        )
        self._count = self._count_after_merge = self._connection.execute(merging).fetchall()[0][0]
        self._connection.execute("DROP TABLE people; ALTER TABLE merged RENAME TO people")

    def _fold_ids(self) -> None:
        found = self._connection.execute(f"SELECT DISTINCT id FROM people WHERE NOT {_IS_SIMPLE}").fetchall()
        if changed := {id: key for (id,) in found if (key := labels.key(id)) != id}:
            folded = f"(SELECT {_UNPACKED} AS id, {_UNPACKED} AS key) AS folded"
            folding = f"UPDATE people SET id = key FROM {folded} WHERE people.id = folded.id"
            self._connection.execute(folding, [_packed(changed), _packed(changed.values())])

    def _insert(self, known: People) -> None:
        rows = (
            (id, each.line, self._number(each.group), *chain(*zip(each.totals, each.counts, strict=True)))
            for id, each in known.met()
        )
        while page := list(islice(rows, 100_000)):
            columns = list(map(_packed, zip(*page, strict=True)))
            self._connection.execute(f"INSERT INTO people SELECT {', '.join([_UNPACKED] * len(columns))}", columns)

    def finish(self, known: People) -> list[tuple[int, int]]:
        """Add everyone to the summary, and give the first extra rows, each with its id's first line."""
        self._connection.execute(f"DROP TABLE IF EXISTS {self.HELD}")
        self._fold_ids()
        self._insert(known)
        if self._way and self._add_people():
            return []
        rows, found = "(SELECT id, min(line) AS line FROM people GROUP BY id, label)" if self._way else "people", []
        for part in range(_PARTS):  # Grouping them all at once would double the memory. The hash only divides the work.
            some = f"(SELECT id, line FROM {rows} WHERE hash(id) % {_PARTS} = {part})"
            twice = f"SELECT id, min(line) AS first FROM {some} GROUP BY id HAVING count(*) > 1"
            if self._connection.execute(f"CREATE OR REPLACE TEMP TABLE twice AS {twice}").fetchall()[0][0]:
                query = f"SELECT line, first FROM {some} JOIN twice USING (id) WHERE line > first ORDER BY line"
                found += self._connection.execute(f"{query} LIMIT {MOST_EXTRA_ROWS}").fetchall()
        return sorted(found)[:MOST_EXTRA_ROWS]

    def _add_people(self) -> bool:
        """False if someone is in two groups."""
        divisor = "sum(count{0})" if self._way == "mean" else "1"
        number = f"CASE WHEN sum(count{{0}}) > 0 THEN sum(total{{0}}) / {divisor} END AS number{{0}}"
        people = (
            f"SELECT min(label) AS label, min(label) <> max(label) AS is_split, "
            f"{', '.join(map(number.format, self._measures))} FROM people GROUP BY id"
        )
        query = (
            f"SELECT label, bool_or(is_split), {quick_cells.sums(self._summary.grids)} FROM ({people}) GROUP BY label"
        )
        groups, found = dict(self._groups.values()), self._connection.execute(query).fetchall()
        for label, _, *figures in found:
            self._summary.add(groups[label], quick_cells.as_sums(figures))
        return not any(is_split for _, is_split, *_ in found)
