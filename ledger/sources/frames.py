"""Reads data in memory: sequences, NumPy arrays, Pint quantities, and pandas, Polars or Arrow frames.

None of those libraries is imported. Their objects are recognised by their attributes.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager
from itertools import chain
from typing import Any

from ledger.errors import Refusal, column_required
from ledger.sources import float16, frame_pieces
from ledger.sources.numbered import NumberedRows
from ledger.sources.table import Cells, Measured, Progress, Reading, Row, Shortcut, SourceTable, narrowed
from ledger.sources.titles import names_a_person
from ledger.sources.workbooks.sheets import DATE
from ledger.values.names import column_key

# Below this, Python has read a frame before DuckDB has loaded.
QUICK_FROM_CELLS = 100_000
_SLICE = 50_000
# How pandas, Polars and Arrow name a column of 16-bit floats, plain or encoded.
_FLOAT16 = re.compile(r"(Sparse\[|dictionary<values=)?([Ff]loat16|halffloat)")


def _columns(data: Any) -> tuple[list[Any], Any] | None:
    """Return a table's column titles and a function that gets a column by index, or None if the data is no table.

    The cases are, in order: pandas, Arrow, Polars, a NumPy structured array, a dict of columns, and a list of dicts.
    """
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        return list(data.columns), lambda index: data.iloc[:, index]
    if hasattr(data, "column_names"):
        return data.column_names, data.column
    if hasattr(data, "to_series") and hasattr(data, "columns"):
        return data.columns, data.to_series
    if titles := getattr(getattr(data, "dtype", None), "names", None):
        return list(titles), lambda index: data[titles[index]]
    if isinstance(data, Mapping):
        return list(data), list(data.values()).__getitem__
    if isinstance(data, list | tuple) and data and all(isinstance(record, Mapping) for record in data):
        keys = list(dict.fromkeys(chain.from_iterable(data)))
        return keys, lambda index: [record.get(keys[index]) for record in data]
    return None


def _ids_in_index(data: Any) -> dict[str, Any]:
    """Return, by title, the levels of a pandas index whose titles suggest people's ids, such as "employee_id".

    They count as columns, as they do once saved as Parquet. A level that has a column's title is left out.
    """
    if not hasattr(data, "iloc"):
        return {}
    column_keys = {column_key(str(title)) for title in getattr(data, "columns", ())}
    titles = (title for title in data.index.names if isinstance(title, str) and column_key(title) not in column_keys)
    return {title: data.index.get_level_values(title).to_series() for title in titles if names_a_person(title)}


def _cell(value: Any) -> Any:
    """Return a value from NumPy, pandas or Pint as a plain Python cell.

    A Pint quantity becomes `Measured`, and each library's missing value becomes None. A NumPy datetime (kind "M")
    becomes a datetime, and a timedelta (kind "m") becomes DATE, a cell that is refused as a number. NumPy's other
    scalars become Python's, and anything else is returned as it is.
    """
    if value is None or type(value) in (float, int, str):
        return value
    if hasattr(value, "magnitude"):
        return Measured(float(value.magnitude), f"{value.units:~}".replace("Δ", "delta_") or "fraction")
    if type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return None
    kind = getattr(getattr(value, "dtype", None), "kind", "O")
    if kind in "mM":  # NumPy's times pass for whole numbers of nanoseconds.
        return value.astype("datetime64[us]").item() if kind == "M" else DATE
    if kind not in "iufbU" or value.ndim:
        return value
    return float16.as_typed(value.item()) if kind == "f" and value.itemsize == 2 else value.item()


def _cells(column: Any) -> Iterable[Any]:
    """Return the cells of a column of any library, as `SourceTable.rows` gives them."""
    cells = _stored_cells(column)
    # NumPy's numbers keep their own type, but the other libraries give Python's floats.
    if not hasattr(column, "to_list") and not hasattr(column, "to_pylist"):
        return cells
    kind = str(column.type if hasattr(column, "to_pylist") else getattr(column, "dtype", ""))
    return map(float16.column_reader(), cells) if _FLOAT16.match(kind) else cells


def _stored_cells(column: Any) -> Iterable[Any]:
    """Return a column's values as Python cells, without correcting the 16-bit floats that a library has widened.

    The cases are, in order: a Pint quantity, an Arrow array, a pandas or Polars series, and any other iterable. Arrays
    and series are converted a slice at a time, to save memory.
    """
    if hasattr(column, "magnitude"):
        unit = _cell(1.0 * column.units).unit
        return (None if number is None else Measured(number, unit) for number in _cells(column.magnitude))
    if hasattr(column, "to_pylist"):
        if "pandas.period" in str(getattr(column, "type", "")):  # Arrow would give each as a count of periods.
            return [DATE] * len(column)
        pieces = (column[start : start + _SLICE].to_pylist() for start in range(0, len(column), _SLICE))
        return chain.from_iterable(pieces)
    if hasattr(column, "to_list"):  # pandas and Polars are slow to give one value at a time.
        pieces = (_slice(column, start, _SLICE).to_list() for start in range(0, len(column), _SLICE))
        return map(_cell, chain.from_iterable(pieces))
    return map(_cell, column)


def _slice(column: Any, start: int, count: int) -> Any:
    """Return `count` values of a column from position `start`, whatever index a pandas series has."""
    return getattr(column, "iloc", column)[start : start + count]


def _cells_at_rows(column: Any, places: Sequence[int]) -> Iterable[Any]:
    """Return a column's cells at the row indexes in `places`, which count from 0."""
    if isinstance(places, range):
        return _cells(_slice(column, places.start, len(places)))
    # One at a time: not every kind of column can be indexed by a list.
    if hasattr(column, "to_pylist"):
        return (column[place].as_py() for place in places)
    cells = getattr(column, "array", column)
    return (_cell(cells[place]) for place in places)


def _checked_lengths(name: str, columns: Sequence[Any], *, is_dict: bool) -> set[int]:
    """Return the set of the columns' lengths, which has one member, or none if no column has a length.

    Refuse columns that would not give each person's cells side by side. `is_dict` says that they came from a dict,
    where pandas series may have different indexes.
    """
    for column in columns:
        if isinstance(column, Mapping):  # Its keys would be read, in place of its values.
            raise Refusal(f'{name} has a column that is a dict. Pass the data frame itself, or its to_dict("list").')
        # A set has lost its repeated values.
        if (
            isinstance(column, str | bytes | set | frozenset)
            or not hasattr(column, "__iter__")
            or getattr(column, "ndim", 1) != 1
        ):
            raise Refusal(f"{name} is not a path, a sequence of values or a data frame.")
    lengths = {len(column) for column in columns if isinstance(column, Sized)}
    if len(lengths) > 1:
        raise Refusal(f"{name} has columns of different lengths.")
    indexes = [column.index for column in columns if is_dict and hasattr(column, "iloc")]
    if not all(indexes[0].equals(index) for index in indexes[1:]):
        raise Refusal(f"{name} has Series whose indexes differ, so their rows may not match. Make them one data frame.")
    return lengths


@contextmanager
def open_frame(data: Any, name: str, reading: Reading) -> Iterator[SourceTable]:
    """Yield data in memory as a table. `name` is what messages call it.

    The data may be a table with named columns, or a bare sequence of values, which takes the name of the one column
    that was asked for. A lazy Polars frame is collected first. Ids in a pandas index become extra columns. A large
    frame's rows are offered to DuckDB, if it reads their types as Python does.
    """
    if hasattr(data, "collect_schema") and hasattr(data, "collect"):
        data = data.collect()
    table, ids = _columns(data), _ids_in_index(data)
    if not (table or reading.columns):
        raise Refusal(f"{name} has no named columns. Pass a path or a data frame.")
    if table and reading.columns and not reading.columns[0]:
        raise column_required()
    if ids:
        data_titles, data_column = table or ([reading.columns[0]], lambda index: data)
        all_columns = [*map(data_column, range(len(data_titles))), *ids.values()]
        table = [*data_titles, *ids], all_columns.__getitem__
    if table:
        raw_titles, column_at = table
        titles = [str(title) for title in raw_titles]
        chosen = narrowed(name, titles, reading)
        header, columns = [titles[index] for index in chosen], [column_at(index) for index in chosen]
    elif len(reading.columns) > 1:
        raise Refusal(f"{name} has only values. To name other columns, pass a data frame.")
    else:
        titles, header, columns = [], [reading.columns[0]], [data]
    lengths = _checked_lengths(name, columns, is_dict=isinstance(data, Mapping))

    count, named = max(lengths, default=0), reading.column_indexes(name, header)
    for_duckdb = count * len(named) >= QUICK_FROM_CELLS and frame_pieces.described(columns, named)

    def cells_at(row_indexes: Sequence[int]) -> Iterable[Cells]:
        return zip(*(_cells_at_rows(column, row_indexes) for column in columns), strict=True)

    def rows(shortcut: Shortcut) -> Iterator[Row]:
        if for_duckdb:
            return NumberedRows(count, cells_at, *for_duckdb, len(named)).rows(shortcut, Progress())
        return enumerate(zip(*map(_cells, columns), strict=True), 1)

    # The keys of a list of dicts come in the order in which people first have them, which must not be shown.
    yield SourceTable(
        name, header, rows, "row", other_titles=sorted(titles) if isinstance(data, list | tuple) else titles
    )
