"""Hands a large frame to DuckDB, if its columns are of listed types. With some others, cells change on the way."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from ledger.sources import duck

# Patterns for the type names of NumPy, pandas, Polars and Arrow, each with the DuckDB type that it is treated as.
_TYPES = {
    "u?int(8|16|32|64)": "BIGINT",
    "float(32|64)?|double": "DOUBLE",
    "str|string|large_string|string_view": "VARCHAR",
}


def _package(column: Any) -> str:
    """Return the library that a column comes from: "numpy" (for a plain array), "pandas", "polars", "pyarrow" or ""."""
    is_array = type(column) is getattr(sys.modules.get("numpy"), "ndarray", None)
    package = type(column).__module__.partition(".")[0]
    return package if is_array or package in ("pandas", "polars", "pyarrow") else ""


def _duckdb_type(column: Any) -> str | None:
    """Return the DuckDB type to treat a column as, or None if DuckDB might not read its cells as Python does.

    A pandas column of objects or categories is judged by its contents. If those are floats, it gives None.
    """
    package = _package(column)
    name = str(column.type if package == "pyarrow" else column.dtype).lower() if package else ""
    name = name.removesuffix("[pyarrow]")
    if package == "pandas" and name in ("object", "category"):
        texts = column.cat.categories if name == "category" else column
        name = sys.modules["pandas"].api.types.infer_dtype(texts, skipna=True).replace("float", "mixed")
    if package == "polars" and name.startswith(("categorical", "enum")):
        name = "string"
    return next((kind for pattern, kind in _TYPES.items() if re.fullmatch(pattern, name)), None)


def _frame(columns: dict[str, Any], rows: range) -> Any:
    """Return a range of the columns' rows as an object that DuckDB can scan. All must come from one library."""
    package = _package(next(iter(columns.values())))
    slices = {name: getattr(column, "iloc", column)[rows.start : rows.stop] for name, column in columns.items()}
    if package == "numpy":
        return {name: sys.modules["numpy"].ascontiguousarray(column) for name, column in slices.items()}
    if package == "pandas":
        frame = sys.modules["pandas"].DataFrame({name: column.array for name, column in slices.items()}, copy=False)
        # DuckDB would turn text that pandas keeps in Arrow into Python's strings.
        return sys.modules["pyarrow"].table(frame) if "pyarrow" in sys.modules else frame
    return (
        sys.modules["pyarrow"].table(slices)
        if package == "pyarrow"
        else _Stream(sys.modules["polars"].DataFrame(slices))
    )


class _Stream:
    """A Polars frame as a plain Arrow stream, which DuckDB can read without pyarrow."""

    def __init__(self, frame: Any) -> None:
        self.__arrow_c_stream__ = frame.__arrow_c_stream__


def described(
    columns: Sequence[Any], named: Sequence[int]
) -> tuple[Callable[[range, Any], AbstractContextManager[str]], list[str], list[str | None]] | None:
    """Return what DuckDB needs to scan the columns at the indexes in `named`, or None if it cannot scan them.

    The result has three parts: a context manager that takes a range of rows and a connection, and yields a table name
    for those rows; SQL for each column's cell; and SQL for each column's nearest float. The table has only the named
    columns, called c0, c3 and so on after their indexes. They must have supported types and come from one library.
    """
    kinds = [_duckdb_type(column) if index in named else "VARCHAR" for index, column in enumerate(columns)]
    if None in kinds or len({_package(columns[index]) for index in named}) > 1:
        return None

    @contextmanager
    def relation(rows: range, connection: Any) -> Iterator[str]:
        connection.register("frame", _frame({f"c{index}": columns[index] for index in named}, rows))
        try:
            yield "frame"
        finally:
            connection.unregister("frame")

    return relation, *duck.columns(list(map(str, kinds)))
