"""SQL that repeats what Python decided about each distinct cell of a column.

A few cells are written out in the query. Many cells go as one table, because an engine limits the parameters of a query
or the branches of a CASE, and because it would try the branches one by one for every row.
"""

import json
from collections.abc import Collection, Mapping
from decimal import Decimal
from typing import Any

import sqlalchemy as sa
from sqlalchemy import func
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from ledger.scanning.pushdown import grid_sql
from ledger.scanning.pushdown.grid_sql import Sql
from ledger.sources.databases.database import DatabaseTable

# This is enough for a scale from 0 to 10, and 200 measures of this size stay within every engine's limits.
_MOST_WRITTEN_OUT = 12
_POSTGRESQL_TYPES: dict[type, Any] = {str: sa.Text, int: sa.BigInteger, float: sa.Double, Decimal: sa.Numeric}


def number_for(table: DatabaseTable, cell: Sql, numbers: Mapping[Any, float]) -> Sql:
    """Return SQL for `numbers.get(cell)`, as a float. The key None stands for NULL."""
    if None in numbers:
        others = {key: number for key, number in numbers.items() if key is not None}
        return sa.case((cell.is_(None), _literal(table, numbers[None])), else_=number_for(table, cell, others))
    if not numbers:
        return sa.cast(sa.null(), sa.Double)
    if len(numbers) <= _MOST_WRITTEN_OUT:
        return sa.case(*((_literal(table, key), _literal(table, numbers[key])) for key in numbers), value=cell)
    if table.dialect == "sqlite":
        return _in_sqlite(table.connection, cell, numbers)
    return _in_postgresql(cell, numbers) if table.dialect == "postgresql" else _in_trino(cell, numbers)


def is_one_of(table: DatabaseTable, cell: Sql, cells: Collection[Any]) -> Sql:
    """Return SQL for `cell in cells`. If `cell` is NULL and None is not listed, the result is false or NULL."""
    if None in cells:
        return cell.is_(None) | is_one_of(table, cell, [other for other in cells if other is not None])
    if not cells:
        return sa.false()
    if len(cells) <= _MOST_WRITTEN_OUT:
        return cell.in_([_literal(table, other) for other in cells])
    if table.dialect == "postgresql":
        # PostgreSQL hashes the array only if both sides have the same type.
        return sa.cast(cell, _postgresql_type(cells)) == sa.any_(_postgresql_array(cells))
    # Look the cell up in a dictionary that has these cells as keys. Only whether it is found matters.
    return number_for(table, cell, dict.fromkeys(cells, 1.0)).is_not(None)


def _literal(table: DatabaseTable, value: Any) -> Sql:
    """Return the value with a type of its own, since SQLite can hold 7.0 and '7' in one column."""
    return grid_sql.double(value, table.dialect) if isinstance(value, float) else sa.literal(value)


def _in_sqlite(connection: sa.Connection, cell: Sql, numbers: Mapping[Any, float]) -> Sql:
    """Return SQLite's SQL for `numbers.get(cell)`.

    SQLite runs in this process, so the dictionary's `get` is registered as an SQL function, under a new name each time.
    """
    connection.info["lookups"] = connection.info.get("lookups", 0) + 1
    name = f"lookup{connection.info['lookups']}"
    connection.connection.create_function(name, 1, dict(numbers).get, deterministic=True)
    return sa.Function(name, cell, type_=sa.Double)


def _in_postgresql(cell: Sql, numbers: Mapping[Any, float]) -> Sql:
    """Return PostgreSQL's SQL for `numbers.get(cell)`: the number for the cell, or NULL if it is not a key."""
    first_key = next(iter(numbers))  # All the keys have one type.
    if isinstance(first_key, str):
        # Send the dictionary as a JSON object, from which `->>` fetches a key's value.
        as_json = sa.cast(_as_json(numbers), JSONB)
        return sa.cast(as_json.op("->>", return_type=sa.Text)(cell), sa.Double)
    # Find the cell in an array of the keys, and take the item at that position in an array of the values.
    position = func.array_position(_postgresql_array(numbers), cell)
    return sa.Grouping(_postgresql_array(numbers.values()))[position]


def _postgresql_type(values: Collection[Any]) -> Any:
    """Return the SQL type for these values, which all have the Python type of the first."""
    return _POSTGRESQL_TYPES[type(next(iter(values)))]


def _postgresql_array(values: Collection[Any]) -> Sql:
    array_type = ARRAY(_postgresql_type(values))
    return sa.cast(sa.literal(list(values), array_type), array_type)


def _in_trino(cell: Sql, numbers: Mapping[Any, float]) -> Sql:
    """Return Trino's SQL for `numbers.get(cell)`. The dictionary is sent as JSON, which Trino casts once to a map."""
    key = next(iter(numbers))
    if isinstance(key, Decimal):  # All the cells of a column have the same number of decimal places.
        key_type = f"decimal(38, {-int(key.as_tuple().exponent)})"
    else:
        key_type = {str: "varchar", int: "bigint", float: "double"}[type(key)]
    # This spells the cast by hand, since Trino's own SQLAlchemy types come with an optional package.
    as_map: Sql = sa.Function("CAST", func.json_parse(_as_json(numbers)).op("AS")(sa.text(f"map({key_type}, double)")))
    return func.element_at(as_map, cell, type_=sa.Double)


def _as_json(numbers: Mapping[Any, float]) -> Sql:
    """Return a JSON object whose numbers are strings, so that the engine reads each one as the same float."""
    spelled = {str(key): repr(number).removesuffix(".0") for key, number in numbers.items()}
    return sa.literal(json.dumps(spelled, ensure_ascii=False, separators=(",", ":")), sa.Text)
