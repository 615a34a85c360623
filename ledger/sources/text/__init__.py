"""Readers for CSV, TSV and JSON files, and the functions that they share."""

import csv
from collections.abc import Iterable
from typing import Any

from ledger.errors import Refusal, message


def csv_records(lines: Iterable[str], separator: str) -> Any:
    """Return a `csv.reader` that raises on bad quoting and drops the spaces after a separator."""
    return csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)


def check_not_utf16(name: str, start: str) -> None:
    """Refuse a file that is in UTF-16 but was decoded as UTF-8. `start` is its first text.

    Read as UTF-8, the byte-order mark of UTF-16 becomes two surrogates, in either order.
    """
    if start.startswith(("\udcff\udcfe", "\udcfe\udcff")):
        raise Refusal(message('{} is in UTF-16, which Excel calls "Unicode text". Add {encoding=utf-16}.', name))
