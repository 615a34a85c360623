"""A Parquet file, or a folder of parts."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.errors import Refusal
from ledger.sources import duck, parquet_parts
from ledger.sources.table import Bulk, Progress, Reading, Row, Table, narrowed

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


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


@contextmanager
def open_parquet(path: Path, name: str, reading: Reading, progress: Progress) -> Iterator[Table]:
    parts = [_sql_for(file, name) for file in parquet_parts.parts(path, name)]
    with duck.connect() as connection:
        schemas = [_schema(connection, part) for part in parts]
        titles, kinds = schemas[0]
        chosen = narrowed(name, titles, reading)
        # DuckDB would cast later parts to the first one's types, rounding as it goes.
        for other_titles, other_kinds in schemas:
            if other_titles != titles or any(other_kinds[index] != kinds[index] for index in chosen):
                raise Refusal(f"{name} has parts whose columns differ. Write them with one schema.")

        def relation(files: list[str]) -> str:
            picked = ", ".join(f"#{index + 1} AS c{place}" for place, index in enumerate(chosen))
            return f"(SELECT {picked} FROM read_parquet([{', '.join(files)}], hive_partitioning=false))"

        texts, numbers = duck.columns([kinds[index] for index in chosen])
        # A number is given as it is; its label is then the same by either route.
        cells = ", ".join(f"c{place}" if number else texts[place] for place, number in enumerate(numbers))

        def rows() -> Iterator[Row]:
            result = connection.execute(f"SELECT {cells} FROM {relation(parts)}")
            count = 0
            while page := result.fetchmany(10_000):
                yield from enumerate(page, count + 1)
                count += len(page)

        def bulk() -> Bulk:
            last = None
            if kinds[0] == "VARCHAR":
                [(count,)] = connection.execute(f"SELECT count(*) FROM {relation(parts[-1:])}").fetchall()
                query = f"SELECT {cells} FROM {relation(parts[-1:])} LIMIT 1 OFFSET {max(count - 1, 0)}"
                last = connection.execute(query).fetchone()
            return Bulk(relation(parts), texts, numbers, last)

        yield Table(name, [titles[index] for index in chosen], rows, "row", bulk=bulk)
