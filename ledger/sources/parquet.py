"""A Parquet file, or a folder of parts."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.errors import Refusal
from ledger.sources import arrow_schema, duck, parquet_parts
from ledger.sources.files import File
from ledger.sources.table import TAIL_ROWS, Bulk, Piece, Reading, Row, Shortcut, Table, locate, narrowed

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# The first rows are read in Python, which learns from them how to read the rest.
FIRST_ROWS = 2_000
PIECE_ROWS, SMALL_PIECE_ROWS = 1_000_000, 20_000
# Finding where a piece starts costs more in a larger file.
_MOST_PIECES = 32


def _sql_for(file: Path, name: str) -> str:
    file.open("rb").close()  # DuckDB would not say that the cause is a permission.
    if (sql := duck.exact_path(file)) is None:
        raise Refusal(f"{name} has unusual characters in its path. Rename it.")
    return sql


def _schema(connection: "DuckDBPyConnection", part: str) -> tuple[list[str], list[str]]:
    """The names as they are stored (DuckDB renames a repeated one), and the types."""
    described = connection.execute(f"DESCRIBE FROM read_parquet({part}, hive_partitioning=false)").fetchall()
    titles, nested = [], 0
    for title, children in connection.execute(f"SELECT name, num_children FROM parquet_schema({part})").fetchall()[1:]:
        if not nested:
            titles.append(title)
        nested = max(nested - 1, 0) + (children or 0)
    return titles, [row[1] for row in described]


def _check_no_spans(connection: "DuckDBPyConnection", part: str, name: str, titles: list[str]) -> None:
    """DuckDB would give a duration as a count of seconds or less, and a period as its number since 1970."""
    query = f"SELECT value FROM parquet_kv_metadata({part}) WHERE key = 'ARROW:schema'"
    for (stored,) in connection.execute(query).fetchall():
        for title in arrow_schema.spans_of_time(stored).intersection(titles):
            raise Refusal(f'{name}: "{title}" holds durations or periods. Save it as plain numbers or as text.')


@contextmanager
def open_table(file: File, reading: Reading) -> Iterator[Table]:
    name = file.name
    if file.path is None or file.is_gzipped:
        raise Refusal(f"{name} is a Parquet file, which must be read from disk. Unpack or save it first.")
    parts = [_sql_for(part, name) for part in parquet_parts.parts(file.path, name)]
    with duck.connect() as connection:
        schemas = [_schema(connection, part) for part in parts]
        titles, kinds = schemas[0]
        # DuckDB would cast later parts to the first one's types, rounding as it goes.
        named = [locate(name, titles, column) for column in reading.columns]
        for other_titles, other_kinds in schemas:
            if other_titles != titles or any(other_kinds[index] != kinds[index] for index in named):
                raise Refusal(f"{name} has parts whose columns differ. Write them with one schema.")
        _check_no_spans(connection, parts[0], name, [titles[index] for index in named])
        chosen = [
            index
            for index in narrowed(name, titles, reading)
            if all(each[index] == kinds[index] for _, each in schemas)
        ]

        def relation(files: list[str]) -> str:
            picked = ", ".join(f"#{index + 1} AS c{place}" for place, index in enumerate(chosen))
            return f"(SELECT {picked} FROM read_parquet([{', '.join(files)}], hive_partitioning=false))"

        cells, numbers = duck.columns([kinds[index] for index in chosen])
        selected = ", ".join(cells)

        shortcut = Shortcut()

        def between(start: int, end: int) -> str:
            return f"(FROM {relation(parts)} LIMIT {end - start} OFFSET {start})"

        def rows() -> Iterator[Row]:
            [(count,)] = connection.execute(f"SELECT count(*) FROM {relation(parts)}").fetchall()
            last = max(count - shortcut.spare_rows, 0)
            cuts = sorted({0, *range(FIRST_ROWS, last, max(PIECE_ROWS, count // _MOST_PIECES)), last, count})
            for start, end in pairwise(cuts):
                yield from offered(start, end) if 0 < start < last else read(start, end)

        def offered(start: int, end: int) -> Iterator[Row]:
            whole, lines = Bulk(between(start, end), cells, numbers), range(start + 1, end + 1)
            if shortcut.take and shortcut.take(Piece(start + 1, lambda: nullcontext(whole), lambda count: lines)):
                return
            if not shortcut.take or end - start <= SMALL_PIECE_ROWS:
                yield from read(start, end)
                return
            for part in pairwise([*range(start, end, (end - start) // 8 + 1), end]):
                yield from offered(*part)

        def read(start: int, end: int) -> Iterator[Row]:
            result = connection.cursor().execute(f"SELECT {selected} FROM {between(start, end)}")
            while page := result.fetchmany(2_048):
                yield from enumerate(page, start + 1)
                start += len(page)

        def bulk() -> Bulk:
            tail = []
            if any(kinds[index] == "VARCHAR" for index in chosen):
                [(count,)] = connection.execute(f"SELECT count(*) FROM {relation(parts[-1:])}").fetchall()
                query = f"SELECT {selected} FROM {relation(parts[-1:])} OFFSET {max(count - TAIL_ROWS, 0)}"
                tail = connection.execute(query).fetchall()
            return Bulk(relation(parts), cells, numbers, tail)

        yield Table(
            name,
            [titles[index] for index in chosen],
            rows,
            "row",
            bulk=bulk,
            shortcut=shortcut,
            other_titles=titles,
            database=connection,
        )
