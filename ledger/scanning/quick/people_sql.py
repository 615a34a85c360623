"""Does the work of scanning/people.py in DuckDB, over both the rows that DuckDB took and those that Python read."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from ledger.model.groups import group_key
from ledger.scanning.causes import FEWEST_IDS_TO_COMBINE
from ledger.scanning.layout import Layout
from ledger.scanning.people import MOST_EXTRA_ROWS, ExtraRows, People
from ledger.scanning.quick import cells_sql
from ledger.scanning.summary import MOST_PARTS, Labels, Summary
from ledger.sources import duck
from ledger.sources.table import Piece
from ledger.values import names

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# The table that holds a piece's rows, which take several queries.
HELD = "piece"
# For ASCII with no outer spaces, `_key` is what scanning/labels.py gives. Python folds the other ids at the end.
_IS_SIMPLE = "(strlen(id) = length(id) AND id >= '!' AND id[-1] >= '!')"
# Texts are handed over as hex, so that none can hold the separator.
_UNPACKED = "decode(unhex(unnest(string_split(?, ' '))))"
# With --per-person, each person's rows are added up once there are this many, so that memory follows the people.
_MOST_ROWS = 6_000_000
# A power of two, since a mask is quicker than a remainder.
_PARTS = 8
# Fetching the rows of shared hashes takes a pass over all ids, so up to this many hashes wait to share one pass.
_MOST_SHARED = 200_000


def is_odd_id(piece: Piece, column_index: int, *, may_be_blank: bool) -> tuple[str, str]:
    """Return two SQL expressions for a column of ids: the id as text, and whether its row must go to Python.

    It must if Python may refuse the id or spell it differently, as with a fraction, a huge number, or text that may be
    blank. If `may_be_blank`, blanks are allowed and stay in DuckDB.
    """
    cell, number = piece.cells[column_index], piece.numbers[column_index]
    if number:  # The column has a numeric type.
        whole = f"TRY_CAST({cell} AS BIGINT)"
        is_blank = f"({cell} IS NULL OR isnan({number}))" if may_be_blank else "false"
        is_odd = f"coalesce({whole} <> {cell} OR abs({number}) > 1e15, true)"
        return f"CAST({whole} AS VARCHAR)", f"({is_odd} AND NOT {is_blank})"
    if may_be_blank:
        return cell, "false"
    # BETWEEN cheaply passes text that starts with visible ASCII. Other text needs a letter (\pL) or a digit (\pN).
    return cell, f"CASE WHEN {cell} BETWEEN '!' AND '~' THEN false ELSE NOT regexp_matches({cell}, '[\\pL\\pN]') END"


def _key(id: str) -> str:
    """Return SQL for the key by which an id is compared: in lower case, and with "7.0" as "7".

    An id that is not ASCII is left as it is, for Python to normalise later.
    """
    whole = rf"CASE WHEN contains({id}, '.') THEN regexp_replace({id}, '{names.WHOLE_NUMBER}', '\1') ELSE {id} END"
    # Text is ASCII if it has as many bytes (strlen) as characters (length).
    return f"CASE WHEN strlen({id}) = length({id}) THEN lower({whole}) ELSE {id} END"


def _packed(texts: Iterable[object]) -> str:
    """Return the items as one string of hex words, which the SQL in `_UNPACKED` turns back into a column of text."""
    return " ".join(str(text).encode().hex() for text in texts)


def _rows_with_group_numbers(label_columns: Sequence[str], group_numbers: Sequence[int]) -> str:
    """Return SQL to follow FROM: the rows of the table `HELD` to keep, each with its group's number as `label`.

    The table "kinds" has each combination of `label_columns`, and `group_numbers` has a number for each of its rows.
    Rows whose number is -1 are left out, and so are the odd rows, which Python will read.
    """
    number_of_kind = f"[{', '.join(map(str, group_numbers))}][kind]"
    numbered_kinds = f"(SELECT *, {number_of_kind} AS label FROM kinds) AS kept"
    same_labels = " AND ".join(f"{HELD}.{column} IS NOT DISTINCT FROM kept.{column}" for column in label_columns)
    return f"{HELD} JOIN {numbered_kinds} ON {same_labels} WHERE NOT is_odd AND label >= 0"


def _line_sql(lines: Sequence[int]) -> tuple[str, list[str]]:
    """Return SQL for the line number of a row in the table `HELD`, and its parameters. `lines` has one for each row."""
    if isinstance(lines, range):  # Consecutive lines follow from the row's index.
        return f"{lines[0]} + {HELD}.rowid", []
    return f"CAST(string_split(?, ' ') AS UINTEGER[])[{HELD}.rowid + 1]", [" ".join(map(str, lines))]


class QuickPeople:
    """The people in one column of ids, in a DuckDB table whose rows hold an id, a group, a first line and sums."""

    def __init__(self, connection: "DuckDBPyConnection", layout: Layout, summary: Summary, column: int) -> None:
        self._connection, self._summary, self._per_person = connection, summary, layout.request.per_person
        # The names of this object's table, and of its column of ids in the table that holds the current piece.
        self._table, self._held_id = f"people{column}", f"id{column}"
        self._measure_indexes = range(len(layout.request.measures) if self._per_person else 0)
        # For each group's key, its number in SQL and one of its spellings.
        self._groups: dict[Labels, tuple[int, Labels]] = {}
        # How many rows the table has, and how many it had when each person's rows were last combined.
        self._count = self._count_after_merge = 0
        sums = "".join(f", total{index} DOUBLE, count{index} UINTEGER" for index in self._measure_indexes)
        connection.execute(f"CREATE TEMP TABLE {self._table} (id VARCHAR, line UINTEGER, label INTEGER{sums})")

    def _group_number(self, group: Labels) -> int:
        """Return the number that stands for this group in SQL, assigning one if new. It is 0 without --per-person."""
        if len(self._groups) > MOST_PARTS:
            raise self._summary.too_many_groups()
        if self._per_person:
            number, _first_spelling = self._groups.setdefault(group_key(group), (len(self._groups), group))
            return number
        return 0

    def keep(self, cells: Sequence[Sequence[Any]], groups: Sequence[Labels], lines: Sequence[int]) -> None:
        """Copy the current piece's rows into the table of people, except odd rows, which Python will read.

        The piece is in the table named `HELD`. `cells` lists the combinations of group and filter cells to keep, and
        `groups` has the group of each. Rows with any other combination are left out. `lines` has the line number of
        every row in the piece.
        """
        if not cells:
            return
        ordinary_rows = f"{HELD} WHERE NOT is_odd"
        label_columns = [f"label{index}" for index in range(len(cells[0]))]
        if label_columns:
            self._create_kinds(label_columns, ordinary_rows)
            kept_rows = _rows_with_group_numbers(label_columns, self._group_numbers_of_kinds(cells, groups))
            self._copy_rows(kept_rows, group_number="label", lines=lines)
        else:
            self._group_number(())  # Register the only group, which has no labels.
            self._copy_rows(ordinary_rows, group_number="0", lines=lines)
        self._merge_if_large()

    def _create_kinds(self, label_columns: Sequence[str], rows: str) -> None:
        """Create the table "kinds", with each distinct combination of labels in `rows`, numbered from 1 as `kind`."""
        distinct = f"SELECT DISTINCT {', '.join(label_columns)} FROM {rows}"
        self._create_table("kinds", f"SELECT *, row_number() OVER () AS kind FROM ({distinct})")

    def _group_numbers_of_kinds(self, cells: Sequence[Sequence[Any]], groups: Sequence[Labels]) -> list[int]:
        """Return a group's number for each combination of labels in the table "kinds", or -1 if it is left out.

        `cells` lists the combinations to keep, and `groups` has the group of each.
        """
        # The keys are reprs, since a label may be NaN, which does not equal itself.
        numbers = {
            repr(tuple(label_cells)): self._group_number(group)
            for label_cells, group in zip(cells, groups, strict=True)
        }
        kinds = self._connection.execute("SELECT * EXCLUDE (kind) FROM kinds ORDER BY kind").fetchall()
        return [numbers.get(repr(kind), -1) for kind in kinds]

    def _copy_rows(self, rows: str, group_number: str, lines: Sequence[int]) -> None:
        """Insert some of the current piece's rows into the table of people, and count them.

        `rows` is the SQL to select from, and `group_number` is SQL for a row's group. `lines` has the line number of
        every row in the piece.
        """
        # For each measure, one row's total is its value, and its count is 1, or 0 if it has no value.
        sums = "".join(
            f", number{index}, CAST(number{index} IS NOT NULL AS UINTEGER)" for index in self._measure_indexes
        )
        line, parameters = _line_sql(lines)
        adding = f"INSERT INTO {self._table} SELECT {_key(self._held_id)}, {line}, {group_number}{sums} FROM {rows}"
        [(rows_added,)] = self._connection.execute(adding, parameters).fetchall()
        self._count += rows_added

    def _merge_if_large(self) -> None:
        """With --per-person, combine each person's rows once the table is large and has doubled since the last time."""
        if not self._per_person:
            return
        large = _MOST_ROWS // len(self._measure_indexes)
        if self._count > max(large, 2 * self._count_after_merge):
            self._merge()

    def _merge(self) -> None:
        """Combine the rows that share an id and a group into one, which has their first line and their sums."""
        sums = "".join(
            f", sum(total{index}) AS total{index}, CAST(sum(count{index}) AS UINTEGER) AS count{index}"
            for index in self._measure_indexes
        )
        merged = f"SELECT id, min(line) AS line, label{sums} FROM {self._table} GROUP BY id, label"
        self._count = self._count_after_merge = self._create_table("merged", merged)
        self._connection.execute(f"DROP TABLE {self._table}; ALTER TABLE merged RENAME TO {self._table}")

    def _fold_ids(self) -> None:
        """Replace the ids that SQL could not normalise, such as those beyond ASCII, with the keys that Python gives."""
        unusual_ids = self._connection.execute(
            f"SELECT DISTINCT id FROM {self._table} WHERE NOT {_IS_SIMPLE}"
        ).fetchall()
        if changed := {id: key for (id,) in unusual_ids if (key := names.id_key(id)) != id}:
            folded = f"(SELECT {_UNPACKED} AS id, {_UNPACKED} AS key) AS folded"
            folding = f"UPDATE {self._table} AS people SET id = key FROM {folded} WHERE people.id = folded.id"
            self._connection.execute(folding, [_packed(changed), _packed(changed.values())])

    def _insert(self, people: People) -> None:
        """Add the people whom Python read to the DuckDB table, so that one query can find repeats among all rows."""
        # A row has the table's columns: id, line, label, and then total0, count0, total1, count1 and so on.
        rows = (
            (id, person.line, self._group_number(person.group), *chain(*zip(person.totals, person.counts, strict=True)))
            for id, person in people.met()
        )
        while page := list(islice(rows, 100_000)):
            columns = list(map(_packed, zip(*page, strict=True)))
            self._connection.execute(
                f"INSERT INTO {self._table} SELECT {', '.join([_UNPACKED] * len(columns))}", columns
            )

    def finish(self, known: People) -> ExtraRows:
        """Join in the people whom Python read (`known`), and return the rows that repeat an id.

        With --per-person, this also adds everyone's values to the summary, and a repeat is then a person's first row in
        a second group.
        """
        self._fold_ids()
        self._insert(known)
        if self._per_person:
            is_everyone_in_one_group = self._add_people()
            if is_everyone_in_one_group:
                return ExtraRows([], 0, 0)
            self._merge()  # An id that still has two rows is in two groups.
        return self._extra_rows(known)

    def _extra_rows(self, in_python: People) -> ExtraRows:
        """Find the rows that repeat an id, and return the lines of the first few and the count of all, for a refusal.

        Different ids are counted too, but only far enough to tell a column of ids from a category such as 0 and 1.
        `in_python` gives the texts that mean no id, such as "n/a", and the repeats that Python counted but did not
        list.
        """
        is_no_id = duck.any_of(["id IS NULL", *(f"id = {duck.literal(mark)}" for mark in in_python.no_id)])
        extra_lines, repeats = [], in_python.unlisted
        for table in self._possible_repeats():
            lines, count = self._repeats_in(table, is_no_id)
            extra_lines += lines
            repeats += count
        some_ids = f"SELECT DISTINCT id FROM {self._table} WHERE NOT {is_no_id} LIMIT {FEWEST_IDS_TO_COMBINE}"
        different_ids = self._create_table("some_ids", some_ids) if extra_lines else 0
        return ExtraRows(sorted(extra_lines)[:MOST_EXTRA_ROWS], repeats, different_ids)

    def _repeats_in(self, table: str, is_no_id: str) -> tuple[list[tuple[int, int]], int]:
        """Return the table's first few rows that repeat an id, as (line, the id's first line), and the count of all.

        `is_no_id` is SQL that is true for a blank or a mark such as "n/a", which never counts as a repeat.
        """
        counts = f"SELECT id, min(line) AS first, count(*) - 1 AS more FROM {table} GROUP BY id"
        repeated_ids = f"FROM ({counts}) WHERE CASE WHEN more > 0 THEN NOT {is_no_id} END"
        repeated_id_count = self._create_table("twice", repeated_ids)
        if not repeated_id_count:
            return [], 0
        later_rows = f"SELECT line, first FROM {table} JOIN twice USING (id) WHERE line > first ORDER BY line"
        lines = self._connection.execute(f"{later_rows} LIMIT {MOST_EXTRA_ROWS}").fetchall()
        [(count,)] = self._connection.execute("SELECT sum(more) FROM twice").fetchall()
        return lines, count

    def _possible_repeats(self) -> Iterator[str]:
        """Yield the name of a table of rows whose ids share a hash, once for each batch of such rows.

        No other id can be a repeat, but these may still all differ. Each batch replaces the one before.
        """
        self._create_table("hashes", f"SELECT hash(id) AS h FROM {self._table}")
        # The table "shared" starts empty, and collects the hashes that occur twice. `waiting` is its number of rows.
        waiting = self._create_table("shared", "FROM hashes LIMIT 0")
        for part in range(_PARTS):  # Grouping them all at once would double the memory.
            shared = f"SELECT h FROM hashes WHERE h & {_PARTS - 1} = {part} GROUP BY h HAVING count(*) > 1"
            waiting += self._connection.execute(f"INSERT INTO shared {shared}").fetchall()[0][0]
            most_waiting = _MOST_SHARED if part < _PARTS - 1 else 0  # After the last part, none may be left waiting.
            if waiting > most_waiting:
                self._create_table("alike", f"SELECT id, line FROM {self._table} WHERE hash(id) IN (FROM shared)")
                yield "alike"
                waiting = self._create_table("shared", "FROM hashes LIMIT 0")

    def _create_table(self, name: str, query: str) -> int:
        """Store a query's rows as a temporary table of this name, replacing any other, and return their count."""
        return int(self._connection.execute(f"CREATE OR REPLACE TEMP TABLE {name} AS {query}").fetchall()[0][0])

    def _add_people(self) -> bool:
        """Add each person's sum or mean to their group in the summary. Return False if someone is in two groups."""
        # For each measure, SQL for one person's sum or mean, which is NULL if they have no value.
        numbers = []
        for index in self._measure_indexes:
            divisor = f"sum(count{index})" if self._per_person == "mean" else "1"
            numbers.append(f"CASE WHEN sum(count{index}) > 0 THEN sum(total{index}) / {divisor} END AS number{index}")
        # This gives a row for each person. `label` is their group's number, and `is_split` says that they have two.
        people = (
            f"SELECT min(label) AS label, min(label) <> max(label) AS is_split, "
            f"{', '.join(numbers)} FROM {self._table} GROUP BY id"
        )
        query = f"SELECT label, bool_or(is_split), {cells_sql.sums(self._summary.grids)} FROM ({people}) GROUP BY label"
        number_and_group_pairs = self._groups.values()
        group_by_number = dict(number_and_group_pairs)
        results = self._connection.execute(query).fetchall()
        for label, _, *figures in results:
            self._summary.add(group_by_number[label], cells_sql.as_sums(figures))
        return not any(is_split for _, is_split, *_ in results)
