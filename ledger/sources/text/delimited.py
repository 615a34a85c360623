"""Opens CSV and TSV files. The separator is worked out from the header alone."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ledger import limits
from ledger.errors import NotArrived, Text, message
from ledger.sources import header, unmarked
from ledger.sources.files import File
from ledger.sources.header import Candidate
from ledger.sources.table import Reading, SourceTable, is_empty
from ledger.sources.text import check_not_utf16, csv_records
from ledger.sources.text.chunks import Chunks
from ledger.sources.text.delimited_rows import Rows
from ledger.values import names

# A file with one column has no separator, so "4,4" in it is one cell. This separator occurs in no text.
_NO_SEPARATOR = "\x1f"
_SEPARATORS = (_NO_SEPARATOR, ",", ";", "\t", "|")
_TOP_LINES = limits.MAX_HEADER_ROW + 20


@contextmanager
def open_table(file: File, reading: Reading) -> Iterator[SourceTable]:
    """Yield a delimited text file as a table, after finding its header and separator among the first lines."""
    name = file.name
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_CHARS))
    with Chunks(file, reading.options.encoding) as chunks:
        lines_read = _first_lines(chunks)
        top = lines_read[:_TOP_LINES]
        if is_empty(top):
            raise NotArrived(f"{name} is empty: it has no header and no rows.")
        check_not_utf16(name, top[0])
        advice: Text = " Check its name."
        if not all(names.is_unicode(line) and "\0" not in line for line in top):
            advice = message(" If it is a text file, name its encoding with {encoding}, such as cp1252 or utf-16.")
        if reading.columns:
            header_row = header.find(name, _readings(top), reading.columns[0], advice)
        else:
            header_row = unmarked.find(name, _readings(top))
        yield SourceTable(
            name, header_row.cells, Rows(name, chunks, lines_read, header_row).rows, "line", True, header_row.separator
        )


def _first_lines(chunks: Chunks) -> list[str]:
    """Read and return enough of the first lines to hold the header, without any byte-order mark."""
    lines: list[str] = []
    while len(lines) <= _TOP_LINES and sum(map(len, lines)) <= limits.MAX_LINE_CHARS and (more := chunks.next_lines()):
        lines += more if lines else [more[0].removeprefix("\ufeff"), *more[1:]]
    return lines


def _readings(top: list[str]) -> Iterator[dict[str, Candidate]]:
    """Yield, for each line that may start the header, a dict from each possible separator to the row that it gives.

    A first line such as "sep=;", which Excel understands, leaves only that separator. Each line is parsed afresh, so
    that a stray quote in a title cannot swallow the header.
    """
    declared = re.fullmatch(r'"?sep=(.)"?[\r\n]*', top[0], re.IGNORECASE)
    for start in range(1 if declared else 0, min(len(top), limits.MAX_HEADER_ROW)):
        readings = {}
        for separator in (declared[1],) if declared else _SEPARATORS:
            with suppress(csv.Error, ValueError):
                records = csv_records(top[start:], separator)
                cells = next(records)
                readings[separator] = Candidate(start + 1, start + records.line_num, cells, separator)
        yield readings
