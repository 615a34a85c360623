"""Lists the files that make up a Parquet source. It refuses a folder that might not give each live row exactly once."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from ledger.errors import NotArrived, Refusal

# These tables keep a log of which parts count. Their folders also hold deleted and uncommitted rows.
_LOGS = {
    "_delta_log": "a Delta table",
    ".hoodie": "a Hudi table",
    "_spark_metadata": "the output of a Spark stream",
    "metadata/*.metadata.json*": "an Iceberg table",
}
_UNFINISHED = ("_temporary", ".spark-staging-*", ".hive-staging*")
_OTHER_FORMATS = (".csv", ".tsv", ".json", ".xlsx")


def parts(path: Path, name: str) -> list[Path]:
    """Return the file itself, or every Parquet file below a folder. `name` is what messages call the source.

    Refuse a folder that is empty, is still being written or holds other data formats, and any path in a table with a
    transaction log, such as a Delta table. A folder with "=" in its name, such as year=2025, is a partition of a table.
    """
    path.stat()
    real = path.resolve()
    _check_no_transaction_log(real.parents, name)
    if not path.is_dir():
        return [path]
    partition = real
    while "=" in partition.name:  # A writer's scratch folder is at the top of the table.
        partition = partition.parent
        _check_finished(partition, name)
    files = list(_walk(path, name, {}))
    if not files:
        raise NotArrived(f"{name} is a folder with no Parquet parts in it.")
    if any(file.suffix.lower() in _OTHER_FORMATS for file in files):
        raise Refusal(f"{name} is a folder that holds more than Parquet parts. Name one file.")
    return files


def _walk(path: Path, name: str, seen: dict[tuple[int, int], Path]) -> Iterator[Path]:
    """Yield the data files at or below `path`, in order of name, skipping bookkeeping files such as _SUCCESS.

    `seen` maps each (device, inode) to the first path that led to it, so that a file or folder that is reached twice
    through a link is refused.
    """
    status = path.stat()
    if (first := seen.setdefault((status.st_dev, status.st_ino), path)) != path:
        raise Refusal(
            f'{name} would count people twice: "{first.name}" and "{path.name}" are one, through a link. '
            "Remove the link, or name the folder that it points to."
        )
    if path.is_symlink():
        _check_no_transaction_log(path.resolve().parents, name)
    if not path.is_dir():
        yield path
        return
    children = sorted(os.listdir(path))
    _check_no_transaction_log([path], name)
    _check_finished(path, name)
    for child in children:
        # Writers mark their bookkeeping with _ or a dot, but a partition's column may start with either.
        is_bookkeeping = child[0] in "._" and not ("=" in child and (path / child).is_dir())
        if not is_bookkeeping and not child.endswith("$folder$"):
            yield from _walk(path / child, name, seen)


def _check_no_transaction_log(folders: Iterable[Path], name: str) -> None:
    """Refuse if any of the folders is a table with a log, such as Delta, whose files may hold deleted rows."""
    for folder in folders:
        for log, kind in _LOGS.items():
            if any(folder.glob(log)):
                raise Refusal(
                    f"{name} has files of {kind}, which may include deleted rows or uncommitted ones. "
                    "Export the table to another folder, or read it through Trino."
                )


def _check_finished(folder: Path, name: str) -> None:
    """Raise NotArrived if the folder holds the scratch folder of a Spark or Hive job that has not finished."""
    for pattern in _UNFINISHED:
        if scratch := next(folder.glob(pattern), None):
            raise NotArrived(f"{name} is still being written: it has a {scratch.name} folder.")
