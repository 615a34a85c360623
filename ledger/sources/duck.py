"""DuckDB, set up so that it writes no file, fetches nothing and takes a path as a path."""

import functools
import glob
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.sources.table import Progress
from ledger.values import names

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
    "python_enable_replacements": False,
    "enable_external_file_cache": False,
}


@contextmanager
def connect(progress: Progress | None = None) -> Iterator["DuckDBPyConnection"]:
    import duckdb

    with duckdb.connect(config=_SETTINGS) as connection:
        if progress:
            connection.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
            before, progress.share_done = progress.share_done, functools.partial(_share_done, connection)
        else:
            connection.execute("SET enable_progress_bar = false")
        try:
            yield connection
        except duckdb.OutOfMemoryException:
            raise MemoryError from None
        except (RuntimeError, duckdb.InterruptException) as error:
            if "interrupt" in str(error).lower():  # This is how DuckDB passes on Ctrl-C.
                raise KeyboardInterrupt from None
            raise
        finally:
            connection.interrupt()  # Or closing would wait for an abandoned query.
            if progress:
                progress.share_done = before


def _share_done(connection: "DuckDBPyConnection") -> float | None:
    percent = connection.query_progress()
    return percent / 100 if percent >= 0 else None


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def exact_path(path: Path) -> str | None:
    """SQL for this one file. DuckDB takes paths as patterns, and splits a pattern at each backslash."""
    full = os.path.realpath(path)
    if not names.is_unicode(full) or (os.sep == "/" and "\\" in full and re.search(r"[*?\[]", full)):
        return None
    return literal(glob.escape(full))


def columns(kinds: list[str]) -> tuple[list[str], list[str | None]]:
    """SQL for the typed columns c0, c1, ...: as labels, which match `as_text`, and as the nearest floats."""
    texts: list[str] = []
    numbers: list[str | None] = []
    for index, kind in enumerate(kinds):
        text, number = f"CAST(c{index} AS VARCHAR)", None
        decimal = re.fullmatch(r"DECIMAL\((\d+),\d+\)", kind)
        if decimal or kind in ("FLOAT", "DOUBLE") or re.fullmatch(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?", kind):
            # Past 15 digits, DuckDB's direct cast of a decimal is not always the nearest float.
            number = f"CAST({text if decimal and int(decimal[1]) > 15 else f'c{index}'} AS DOUBLE)"
            text = rf"regexp_replace({text}, '\.0+$|^-?nan$', '')"
        elif kind.startswith("TIMESTAMP"):
            text = f"regexp_replace({text}, ' 00:00:00$', '')"
        texts.append(text)
        numbers.append(number)
    return texts, numbers
