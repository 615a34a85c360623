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
# For ASCII with no outer spaces, `_id_key_sql` agrees with Python. Python normalises the other ids at the end.
_IS_PLAIN_ASCII = "(strlen(id) = length(id) AND id >= '!' AND id[-1] >= '!')"
# Texts are handed over as hex, so that none can hold the separator.
_UNPACKED = "decode(unhex(unnest(string_split(?, ' '))))"
# With --per-person, each person's rows are added up once there are this many, so that memory follows the people.
_MOST_ROWS = 6_000_000
# Hashes are searched in this many parts: a power of two, since a mask is quicker than a remainder.
_HASH_PARTS = 8
# Fetching the rows of shared hashes takes a pass over all ids, so up to this many hashes wait to share one pass.
_MOST_SHARED = 200_000


def id_as_text_sql(piece: Piece, column_index: int) -> str:
    """Return SQL for a row's id as text. In a numeric column, 7.0 gives "7"."""
    cell, is_numeric = piece.cells[column_index], bool(piece.numbers[column_index])
    return f"CAST(TRY_CAST({cell} AS BIGINT) AS VARCHAR)" if is_numeric else cell


def id_is_odd_sql(piece: Piece, column_index: int, *, may_be_blank: bool) -> str:
    """Return SQL that is true if a row must go to Python, because Python may refuse its id or spell it differently.

    Such an id is a fraction, a huge number, or text that may be blank. If `may_be_blank`, blanks stay in DuckDB.
    """
    cell, float_sql = piece.cells[column_index], piece.numbers[column_index]
    if float_sql is not None:  # The column has a numeric type.
        is_allowed_blank = f"({cell} IS NULL OR isnan({float_sql}))" if may_be_blank else "false"
        is_fraction_or_huge = f"coalesce(TRY_CAST({cell} AS BIGINT) <> {cell} OR abs({float_sql}) > 1e15, true)"
        return f"({is_fraction_or_huge} AND NOT {is_allowed_blank})"
    if may_be_blank:
        return "false"
    # BETWEEN cheaply passes text that starts with visible ASCII. Other text needs a letter (\pL) or a digit (\pN).
    return f"CASE WHEN {cell} BETWEEN '!' AND '~' THEN false ELSE NOT regexp_matches({cell}, '[\\pL\\pN]') END"


def _id_key_sql(id: str) -> str:
    """Return SQL for the key by which an id is compared: in lower case, and with "7.0" as "7".

    An id that is not ASCII is left as it is, for Python to normalise later.
    """
    whole = rf"CASE WHEN contains({id}, '.') THEN regexp_replace({id}, '{names.WHOLE_NUMBER}', '\1') ELSE {id} END"
    # Text is ASCII if it has as many bytes (strlen) as characters (length).
    return f"CASE WHEN strlen({id}) = length({id}) THEN lower({whole}) ELSE {id} END"


def _packed(texts: Iterable[object]) -> str:
    """Return the items as one string of hex words, which the SQL in `_UNPACKED` turns back into a column of text."""
    return " ".join(str(text).encode().hex() for text in texts)


def _line_sql(lines: Sequence[int]) -> tuple[str, list[str]]:
    """Return SQL for the line number of a row in the table `HELD`, and its parameters. `lines` has one for each row."""
    if isinstance(lines, range):  # Consecutive lines follow from the row's index.
        return f"{lines[0]} + {HELD}.rowid", []
    return f"CAST(string_split(?, ' ') AS UINTEGER[])[{HELD}.rowid + 1]", [" ".join(map(str, lines))]


class QuickPeople:
    """The people in one column of ids, in a DuckDB table whose rows hold an id, a group, a first line and sums.

    In SQL, a group is known by a number, and the column that holds that number is called `label`.
    """

    def __init__(self, connection: "DuckDBPyConnection", layout: Layout, summary: Summary, column: int) -> None:
        self._connection, self._summary, self._per_person = connection, summary, layout.request.per_person
        # The names of this object's table, and of its column of ids in the table that holds the current piece.
        self._table, self._held_id = f"people{column}", f"id{column}"
        self._measure_indexes = range(len(layout.request.measures) if self._per_person else 0)
        # For each group's key, its number in SQL and one of its spellings.
        self._groups: dict[Labels, tuple[int, Labels]] = {}
        # How many rows the table has, and how many it had when each person's rows were last combined.
        self._row_count = self._rows_after_merge = 0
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

    def add_piece(self, kept: Sequence[tuple[Sequence[Any], Labels]], lines: Sequence[int]) -> None:
        """Copy rows from the current piece (the table `HELD`) into the table of people, but leave odd rows to Python.

        `kept` pairs each combination of group and filter cells to copy with its group, as in (("North ", "2027"),
        ("North",)). `lines` has the line number of every row in the piece.
        """
        if not kept:
            return
        first_combination, _group = kept[0]
        if label_columns := [f"label{index}" for index in range(len(first_combination))]:
            from_sql, group_number_sql = self._join_to_groups(label_columns, kept)
            self._copy_rows(from_sql, group_number_sql, lines)
        else:
            self._group_number(())  # Register the only group, which has no labels and gets the number 0.
            self._copy_rows(f"{HELD} WHERE NOT is_odd", group_number_sql="0", lines=lines)
        self._merge_if_large()

    def _join_to_groups(self, columns: Sequence[str], kept: Sequence[tuple[Sequence[Any], Labels]]) -> tuple[str, str]:
        """Return SQL to follow FROM for the piece's ordinary rows that are `kept`, and SQL for a row's group number.

        This creates the table "kinds", which lists each combination of cells in `columns`, numbered from 1 as `kind`.
        """
        distinct = f"SELECT DISTINCT {', '.join(columns)} FROM {HELD} WHERE NOT is_odd"
        self._create_table("kinds", f"SELECT *, row_number() OVER () AS kind FROM ({distinct})")
        # The keys are reprs, since a label may be NaN, which does not equal itself.
        kept_numbers = {repr(tuple(combination)): self._group_number(group) for combination, group in kept}
        combinations = self._connection.execute("SELECT * EXCLUDE (kind) FROM kinds ORDER BY kind").fetchall()
        group_numbers = [kept_numbers.get(repr(combination), -1) for combination in combinations]  # -1 is left out.
        numbered = f"(SELECT *, [{', '.join(map(str, group_numbers))}][kind] AS label FROM kinds) AS kept"
        same_cells = " AND ".join(f"{HELD}.{column} IS NOT DISTINCT FROM kept.{column}" for column in columns)
        return f"{HELD} JOIN {numbered} ON {same_cells} WHERE NOT is_odd AND label >= 0", "label"

    def _copy_rows(self, from_sql: str, group_number_sql: str, lines: Sequence[int]) -> None:
        """Insert the rows that `from_sql` gives into the table of people. `lines` has one for each row of the piece."""
        # For each measure, one row's total is its value, and its count is 1, or 0 if it has no value.
        sums = "".join(
            f", number{index}, CAST(number{index} IS NOT NULL AS UINTEGER)" for index in self._measure_indexes
        )
        line, parameters = _line_sql(lines)
        selected = f"{_id_key_sql(self._held_id)}, {line}, {group_number_sql}{sums}"
        insert = f"INSERT INTO {self._table} SELECT {selected} FROM {from_sql}"
        [(rows_added,)] = self._connection.execute(insert, parameters).fetchall()
        self._row_count += rows_added

    def _merge_if_large(self) -> None:
        """With --per-person, combine each person's rows once the table is large and has doubled since the last time."""
        if not self._per_person:
            return
        large = _MOST_ROWS // len(self._measure_indexes)
        if self._row_count > max(large, 2 * self._rows_after_merge):
            self._merge()

    def _merge(self) -> None:
        """Combine the rows that share an id and a group into one, which has their first line and their sums."""
        sums = "".join(
            f", sum(total{index}) AS total{index}, CAST(sum(count{index}) AS UINTEGER) AS count{index}"
            for index in self._measure_indexes
        )
        merged = f"SELECT id, min(line) AS line, label{sums} FROM {self._table} GROUP BY id, label"
        self._row_count = self._rows_after_merge = self._create_table("merged", merged)
        self._connection.execute(f"DROP TABLE {self._table}; ALTER TABLE merged RENAME TO {self._table}")

    def _normalise_ids(self) -> None:
        """Replace the ids that SQL could not normalise, such as those beyond ASCII, with the keys that Python gives."""
        unusual_ids = self._connection.execute(
            f"SELECT DISTINCT id FROM {self._table} WHERE NOT {_IS_PLAIN_ASCII}"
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
        self._normalise_ids()
        self._insert(known)
        if self._per_person:
            is_everyone_in_one_group = self._add_to_summary()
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
        for table in self._tables_of_possible_repeats():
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

    def _tables_of_possible_repeats(self) -> Iterator[str]:
        """Yield the name of a table of rows whose ids share a hash, once for each batch of such rows.

        No other id can be a repeat, but these may still all differ. Each batch replaces the one before.
        """
        self._create_table("hashes", f"SELECT hash(id) AS h FROM {self._table}")
        # The table "shared" starts empty, and collects the hashes that occur twice. `waiting` is its number of rows.
        waiting = self._create_table("shared", "FROM hashes LIMIT 0")
        for part in range(_HASH_PARTS):  # Grouping them all at once would double the memory.
            shared = f"SELECT h FROM hashes WHERE h & {_HASH_PARTS - 1} = {part} GROUP BY h HAVING count(*) > 1"
            waiting += self._connection.execute(f"INSERT INTO shared {shared}").fetchall()[0][0]
            most_waiting = (
                _MOST_SHARED if part < _HASH_PARTS - 1 else 0
            )  # After the last part, none may be left waiting.
            if waiting > most_waiting:
                self._create_table("alike", f"SELECT id, line FROM {self._table} WHERE hash(id) IN (FROM shared)")
                yield "alike"
                waiting = self._create_table("shared", "FROM hashes LIMIT 0")

    def _create_table(self, name: str, query: str) -> int:
        """Store a query's rows as a temporary table of this name, replacing any other, and return their count."""
        return int(self._connection.execute(f"CREATE OR REPLACE TEMP TABLE {name} AS {query}").fetchall()[0][0])

    def _add_to_summary(self) -> bool:
        """Add each person's sum or mean to their group in the summary. Return False if someone is in two groups."""
        # For each measure, SQL for one person's sum or mean, which is NULL if they have no value.
        numbers = []
        for index in self._measure_indexes:
            divisor = f"sum(count{index})" if self._per_person == "mean" else "1"
            numbers.append(f"CASE WHEN sum(count{index}) > 0 THEN sum(total{index}) / {divisor} END AS number{index}")
        # This gives a row for each person. `is_split` says that they are in more than one group.
        people = (
            f"SELECT min(label) AS label, min(label) <> max(label) AS is_split, "
            f"{', '.join(numbers)} FROM {self._table} GROUP BY id"
        )
        query = f"SELECT label, bool_or(is_split), {cells_sql.sums(self._summary.grids)} FROM ({people}) GROUP BY label"
        group_by_number = dict(self._groups.values())
        results = self._connection.execute(query).fetchall()
        for group_number, _is_split, *figures in results:
            self._summary.add(group_by_number[group_number], cells_sql.as_sums(figures))
        return not any(is_split for _, is_split, *_ in results)
