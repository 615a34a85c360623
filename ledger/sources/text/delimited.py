"""CSV and TSV. The separator comes from the header alone."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ledger import limits
from ledger.errors import NotArrived
from ledger.sources import header
from ledger.sources.files import File
from ledger.sources.header import Candidate
from ledger.sources.table import Bulk, Reading, Row, Shortcut, Table, is_empty
from ledger.sources.text import check_not_utf16, csv_records, delimited_bulk, delimited_rows
from ledger.values import names

# A file with one column has no separator, so "4,4" in it is one cell. This one occurs in no text.
_NO_SEPARATOR = "\x1f"
_SEPARATORS = (_NO_SEPARATOR, ",", ";", "\t", "|")


@contextmanager
def open_table(file: File, reading: Reading) -> Iterator[Table]:
    name, path = file.name, file.path
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_CHARS))
    with file.text(reading.options.encoding) as text:
        lines = delimited_rows.Lines(text, name)
        read = lines.top()
        top = read[: limits.MAX_HEADER_ROW + 20]
        if is_empty(top):
            raise NotArrived(f"{name} is empty: it has no header and no rows.")
        check_not_utf16(name, top[0])
        advice = " Check its name."
        if not all(names.is_unicode(line) and "\0" not in line for line in top):
            advice = " If it is a text file, name its encoding with --encoding, such as cp1252 or utf-16."
        found = header.find(name, _readings(top), reading.columns[0], advice)

        named = set(map(names.column_key, reading.columns))
        shortcut, places = Shortcut(), [place for place, key in enumerate(found.keys) if key in named]

        def rows() -> Iterator[Row]:
            return delimited_rows.Rows(lines, found, shortcut, places).after(read)

        def bulk() -> Bulk | None:
            # DuckDB counts skipped lines its own way when they hold quotes or end differently, and has few encodings.
            plain_top = found.line == found.last_line and '"' not in "".join(top[: found.line - 1])
            ends = {line[len(line.rstrip("\r\n")) :] for line in top[: found.line + 1]} - {""}
            utf8 = reading.options.encoding in (None, "utf-8", "utf8", "utf-8-sig")
            large = path is not None and path.stat().st_size >= delimited_rows.BULK_FROM_BYTES
            return delimited_bulk.describe(file, found) if large and plain_top and len(ends) == 1 and utf8 else None

        yield Table(
            name, found.cells, rows, "line", free_form=True, separator=found.separator, bulk=bulk, shortcut=shortcut
        )


def _readings(top: list[str]) -> Iterator[dict[str, Candidate]]:
    """Each line is tried afresh, so that a stray quote in a title cannot swallow the header."""
    declared = re.fullmatch(r'"?sep=(.)"?[\r\n]*', top[0], re.IGNORECASE)
    for start in range(1 if declared else 0, min(len(top), limits.MAX_HEADER_ROW)):
        readings = {}
        for separator in (declared[1],) if declared else _SEPARATORS:
            with suppress(csv.Error, ValueError):
                records = csv_records(top[start:], separator)
                cells = next(records)
                readings[separator] = Candidate(start + 1, start + records.line_num, cells, separator)
        yield readings
