"""Reads a Parquet file, or a folder of Parquet files (its parts), through DuckDB."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ledger.errors import Refusal
from ledger.sources import arrow_schema, duck, float16, parquet_parts
from ledger.sources.files import File
from ledger.sources.numbered import NumberedRows
from ledger.sources.table import Cells, Reading, Row, Shortcut, SourceTable, narrowed, no_shortcut

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# DuckDB has no such type: it reads these columns as FLOAT.
_FLOAT16 = "FLOAT16"


def _path_sql(file: Path, name: str) -> str:
    """Return the file's path as an SQL string for DuckDB. Fail if the file cannot be opened or its path written."""
    file.open("rb").close()  # DuckDB would not say that the cause is a permission.
    if (sql := duck.exact_path(file)) is None:
        raise Refusal(f"{name} has unusual characters in its path. Rename it.")
    return sql


def _schema(connection: "DuckDBPyConnection", part: str) -> tuple[list[str], list[str]]:
    """Return a Parquet file's column names and their DuckDB types. `part` is the file's path as an SQL string.

    The names come from the stored schema, because DuckDB renames a repeated one. That schema lists the root first, and
    each column is followed by its nested fields, which are skipped here. A 16-bit float gets the type FLOAT16.
    """
    described = connection.execute(f"DESCRIBE FROM read_parquet({part}, hive_partitioning=false)").fetchall()
    fields = connection.execute(f"SELECT name, num_children, logical_type FROM parquet_schema({part})").fetchall()
    kinds = [column_type for _name, column_type, *_ in described]
    titles, nested_fields_left = list[str](), 0
    for title, children, logical_type in fields[1:]:
        if not nested_fields_left:
            if logical_type == "Float16Type()":
                kinds[len(titles)] = _FLOAT16
            titles.append(title)
        nested_fields_left = max(nested_fields_left - 1, 0) + (children or 0)
    return titles, kinds


def _one_of_each_schema(connection: "DuckDBPyConnection", parts: list[str]) -> list[Path]:
    """Return one file for each distinct schema among `parts`, which are paths as SQL strings.

    Asking every file for its schema in turn would take longer than reading them all.
    """
    fields = f"SELECT file_name, row(*COLUMNS(* EXCLUDE file_name)) AS field FROM parquet_schema([{', '.join(parts)}])"
    schemas = f"SELECT file_name, list(field ORDER BY field) AS fields FROM ({fields}) GROUP BY file_name"
    files = connection.execute(f"SELECT min(file_name) FROM ({schemas}) GROUP BY fields").fetchall()
    return [Path(file) for (file,) in files]


def _check_no_spans(connection: "DuckDBPyConnection", part: str, name: str, titles: list[str]) -> None:
    """Refuse a Parquet file if any of the columns in `titles` holds durations or pandas periods.

    DuckDB would give a duration as a count of seconds or smaller units, and a period as its number since 1970.
    """
    query = f"SELECT value FROM parquet_kv_metadata({part}) WHERE key = 'ARROW:schema'"
    for (stored,) in connection.execute(query).fetchall():
        for title in arrow_schema.spans_of_time(stored).intersection(titles):
            raise Refusal(f'{name}: "{title}" holds durations or periods. Save it as plain numbers or as text.')


@contextmanager
def open_table(file: File, reading: Reading) -> Iterator[SourceTable]:
    """Yield a Parquet file, or a folder of them, as one table that has only the columns that the scan needs.

    All the files must have the same column names, and the same types in the columns that the scan reads. Any other
    column whose type differs between files is left out.
    """
    name = file.name
    if file.path is None or file.is_gzipped:
        raise Refusal(f"{name} is a Parquet file, which must be read from disk. Unpack or save it first.")
    parts = [_path_sql(part, name) for part in parquet_parts.parts(file.path, name)]
    with duck.connect() as connection:
        others = [_path_sql(part, name) for part in _one_of_each_schema(connection, parts)] if len(parts) > 1 else []
        schemas = [_schema(connection, part) for part in (parts[0], *others)]
        titles, kinds = schemas[0]
        # DuckDB would cast later parts to the first one's types, rounding as it goes.
        named = reading.column_indexes(name, titles)
        for other_titles, other_kinds in schemas:
            if other_titles != titles or any(other_kinds[index] != kinds[index] for index in named):
                raise Refusal(f"{name} has parts whose columns differ. Write them with one schema.")
        _check_no_spans(connection, parts[0], name, [titles[index] for index in named])
        chosen = [
            index
            for index in narrowed(name, titles, reading)
            if all(part_kinds[index] == kinds[index] for _, part_kinds in schemas)
        ]

        cells, numbers = duck.columns(["FLOAT" if kinds[index] == _FLOAT16 else kinds[index] for index in chosen])
        stored = _Parts(connection, parts, len(titles), chosen, cells)
        numbered = NumberedRows(stored.count, stored.cells_at, stored.relation, cells, numbers, len(named))
        float16_columns = [chosen.index(index) for index in named if kinds[index] == _FLOAT16]

        def rows(shortcut: Shortcut) -> Iterator[Row]:
            if float16_columns:  # DuckDB would not read these cells as Python does, so it is offered none.
                return _with_float16(numbered.rows(no_shortcut, file.progress), float16_columns)
            return numbered.rows(shortcut, file.progress)

        header = [titles[index] for index in chosen]
        yield SourceTable(name, header, rows, "row", other_titles=titles, database=connection)


def _with_float16(rows: Iterator[Row], columns: list[int]) -> Iterator[Row]:
    """Yield the rows, with the 16-bit floats in these columns as they were typed: 99.9, not the stored 99.875."""
    as_typed = float16.column_reader()
    for number, stored in rows:
        cells = list(stored)
        for index in columns:
            cells[index] = as_typed(cells[index])
        yield number, cells


class _Parts:
    """Several Parquet files read end to end as one table, with the chosen columns renamed to c0, c1, ...

    `parts` are the paths as SQL strings, and `width` is the number of columns in each file. `chosen` holds the indexes
    of the columns to read, and `cells` the SQL that turns each of them into a cell.
    """

    def __init__(
        self, connection: "DuckDBPyConnection", parts: list[str], width: int, chosen: list[int], cells: list[str]
    ) -> None:
        self._connection, self._parts, self._cells = connection, parts, cells
        # Every column is renamed, since one called file_row_number would hide DuckDB's own.
        self._renamed = f"stored({', '.join(f's{index}' for index in range(width))})"
        self._columns = ", ".join(f"s{index} AS c{position}" for position, index in enumerate(chosen))
        sizes = connection.execute(f"SELECT num_rows FROM parquet_file_metadata([{', '.join(parts)}])").fetchall()
        self._starts = [0, *accumulate(size for (size,) in sizes)]
        self.count = self._starts[-1]

    def _select_parts(self, first: int, end: int) -> str:
        """Return a query for all the rows of the files from index `first` up to, but not including, `end`."""
        parts = ", ".join(self._parts[first:end])
        stored = f"read_parquet([{parts}], hive_partitioning=false, can_have_nan=true)"
        return f"SELECT {self._columns} FROM {stored} AS {self._renamed}"

    def _select_rows(self, start: int, end: int) -> str:
        """Return a subquery for the rows from index `start` up to, but not including, `end`, counted across all files.

        The first and last files are filtered by row number, and those between are read whole. With OFFSET and LIMIT,
        DuckDB would read from a file's start, and on one thread.
        """

        def of_part(part: int) -> str:
            low, high = start - self._starts[part], end - self._starts[part]
            return f"{self._select_parts(part, part + 1)} WHERE file_row_number >= {low} AND file_row_number < {high}"

        first, last = bisect_right(self._starts, start) - 1, bisect_left(self._starts, end) - 1
        middle = [self._select_parts(first + 1, last)] if last > first + 1 else []
        return f"({' UNION ALL '.join([of_part(first), *middle, *([of_part(last)] if last > first else [])])})"

    def relation(self, indexes: range, connection: Any) -> AbstractContextManager[str]:
        """Return a context manager that yields a FROM clause for this range of rows."""
        return nullcontext(self._select_rows(indexes.start, indexes.stop))

    def cells_at(self, indexes: Sequence[int]) -> list[Cells]:
        """Return the cells of the rows at these indexes, which must be ascending.

        The query reads from the first index to the last. If the indexes have gaps, it numbers the rows and filters
        them.
        """
        rows = self._select_rows(indexes[0], indexes[-1] + 1)
        if len(indexes) <= indexes[-1] - indexes[0]:
            numbered = f"SELECT *, row_number() OVER () + {indexes[0] - 1} AS place FROM {rows}"
            rows = f"({numbered}) WHERE place IN (SELECT unnest({list(indexes)})) ORDER BY place"
        return list(self._connection.execute(f"SELECT {', '.join(self._cells)} FROM {rows}").fetchall())
