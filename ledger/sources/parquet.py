"""A Parquet file, or a folder of parts."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.errors import NotArrived, Refusal
from ledger.sources import duck
from ledger.sources.table import Bulk, Progress, Reading, Row, Table, narrowed

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def _parts(path: Path, name: str) -> list[str]:
    """Every file in a folder is a part, but for the bookkeeping that writers mark with _ or a dot."""
    path.stat()
    if any((path / log).exists() for log in ("_delta_log", ".hoodie")):
        raise Refusal(f"{name} is a Delta or Hudi table, whose parts include deleted rows. Export it, or use Trino.")
    if (path / "_temporary").exists():
        raise NotArrived(f"{name} is still being written: it has a _temporary folder.")
    files = [] if path.is_dir() else [path]

    def fail(error: OSError) -> None:
        raise error

    for folder, folders, leaves in os.walk(path, onerror=fail, followlinks=True) if path.is_dir() else ():
        folders[:] = sorted(each for each in folders if each[0] not in "._" or "=" in each)
        files += [
            Path(folder, leaf) for leaf in sorted(leaves) if leaf[0] not in "._" and not leaf.endswith("$folder$")
        ]
    if not files:
        raise NotArrived(f"{name} is a folder with no Parquet parts in it.")
    if path.is_dir() and any(file.suffix.lower() in (".csv", ".tsv", ".json", ".xlsx") for file in files):
        raise Refusal(f"{name} is a folder that holds more than Parquet parts. Name one file.")
    parts = [duck.exact_path(file) for file in files]
    if None in parts:
        raise Refusal(f"{name} has unusual characters in its path. Rename it.")
    return [part for part in parts if part]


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
    parts = _parts(path, name)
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
