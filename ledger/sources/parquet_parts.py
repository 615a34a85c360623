"""Which files make up a Parquet source: each live row once, or a refusal."""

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
    """The file itself, or every part below a folder. `name` is the source as messages give it."""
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
    for folder in folders:
        for log, kind in _LOGS.items():
            if any(folder.glob(log)):
                raise Refusal(
                    f"{name} has files of {kind}, which may include deleted rows or uncommitted ones. "
                    "Export the table to another folder, or read it through Trino."
                )


def _check_finished(folder: Path, name: str) -> None:
    for pattern in _UNFINISHED:
        if scratch := next(folder.glob(pattern), None):
            raise NotArrived(f"{name} is still being written: it has a {scratch.name} folder.")
