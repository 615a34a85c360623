"""DuckDB, set up so that it writes no file, fetches nothing and takes a path as a path."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ledger.sources.failures import Unparsable
from ledger.sources.table import BYTES_MARK
from ledger.values import names

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
    "python_enable_replacements": False,
    "enable_external_file_cache": False,
    # A Parquet file's least and greatest values leave NaN out, and any writer can get them wrong.
    "disabled_optimizers": "statistics_propagation",
    # Or Ctrl-C can go unheard until a worker thread has done all its share.
    "scheduler_process_partial": True,
}


@contextmanager
def connect(database: Any = None) -> Iterator["DuckDBPyConnection"]:
    """Yield a DuckDB connection to a new in-memory database or, if `database` is an open connection, to its database.

    Errors that DuckDB raises in the block are replaced by ones that quote no data.
    """
    import duckdb

    with database.cursor() if database else duckdb.connect(config=_SETTINGS) as connection:
        connection.execute("SET enable_progress_bar = false")
        try:
            with in_our_words():
                yield connection
        finally:
            connection.interrupt()  # Or closing would wait for an abandoned query.


@contextmanager
def in_our_words() -> Iterator[None]:
    """Turn DuckDB's errors into MemoryError, KeyboardInterrupt or Unparsable, since their text may quote a row."""
    import duckdb

    try:
        yield
    except duckdb.OutOfMemoryException:
        raise MemoryError from None
    except (RuntimeError, duckdb.InterruptException) as error:
        if type(error) in (RuntimeError, duckdb.InterruptException):  # This is how DuckDB passes on Ctrl-C.
            raise KeyboardInterrupt from None
        raise
    except (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException):
        raise  # These are about our SQL. The others are about what it read.
    except duckdb.Error:
        raise Unparsable from None


def literal(text: str) -> str:
    """Return SQL for a string. A NUL character cannot stand inside quotes, so it is joined in as chr(0)."""
    return " || chr(0) || ".join("'" + part.replace("'", "''") + "'" for part in text.split("\0"))


def double(number: float | None) -> str:
    """Return SQL for exactly this float, or for NULL."""
    return "NULL::DOUBLE" if number is None else f"'{number!r}'::DOUBLE"


def any_of(conditions: Iterable[str]) -> str:
    """Return SQL that is true if any of the conditions is, and false if there are none."""
    return f"({' OR '.join(conditions) or 'false'})"


def exact_path(path: Path) -> str | None:
    """Return an SQL string that makes DuckDB read exactly this file, or None if the path cannot be written so.

    DuckDB takes a path as a glob pattern, so wildcards are escaped. It also splits a pattern at each backslash, so a
    POSIX path with both a backslash and a wildcard gives None, as does one that is not valid Unicode.
    """
    full = os.path.realpath(path)
    if not names.is_unicode(full) or (os.sep == "/" and "\\" in full and re.search(r"[*?\[]", full)):
        return None
    return literal(glob.escape(full))


def columns(kinds: list[str]) -> tuple[list[str], list[str | None]]:
    """Return two lists of SQL expressions for the columns c0, c1, ..., whose DuckDB types are `kinds`.

    The first list gives each column as a cell: a number stays as it is, and anything else becomes text, spelled as
    `table.as_text` would. The second gives a numeric column as the nearest float, and has None for other columns.
    """
    cells: list[str] = []
    numbers: list[str | None] = []
    for index, kind in enumerate(kinds):
        cell, text, number = f"c{index}", f"CAST(c{index} AS VARCHAR)", None
        decimal = re.fullmatch(r"DECIMAL\((\d+),\d+\)", kind)
        if decimal or kind in ("FLOAT", "DOUBLE") or re.fullmatch(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?", kind):
            # Past 15 digits, DuckDB's direct cast of a decimal is not always the nearest float.
            number = f"CAST({text if decimal and int(decimal[1]) > 15 else cell} AS DOUBLE)"
        elif kind == "TIMESTAMP WITH TIME ZONE":
            cell = f"(CAST(timezone('UTC', {cell}) AS VARCHAR) || '+00')"
        elif kind.startswith("TIMESTAMP"):
            cell = f"regexp_replace({text}, ' 00:00:00$', '')"
        elif kind == "BLOB":
            decoded = f"try(decode({cell}))"
            cell = f"CASE WHEN NOT contains({decoded}, chr(0)) THEN {decoded} ELSE '{BYTES_MARK}' || hex({cell}) END"
        else:
            cell = text
        cells.append(cell)
        numbers.append(number)
    return cells, numbers
