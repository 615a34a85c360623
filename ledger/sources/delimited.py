"""CSV and TSV. The separator comes from the header alone."""

import csv
import gzip
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import IO, Any

from ledger import limits, names
from ledger.errors import NotArrived, Refusal
from ledger.sources import duck, header
from ledger.sources.header import Candidate
from ledger.sources.table import Bulk, Cells, Progress, Reading, Row, Table, is_empty
from ledger.sources.text import is_gzipped, open_text

# A file with one column has no separator, so "4,4" in it is one cell. This one occurs in no text.
_NO_SEPARATOR = "\x1f"
_SEPARATORS = (_NO_SEPARATOR, ",", ";", "\t", "|")
_BLOCK = 1 << 16
# Below this size, Python has read the file before DuckDB has loaded.
BULK_FROM_BYTES = 1_000_000


def _records(lines: Any, separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)


@contextmanager
def open_delimited(path: Path | None, name: str, reading: Reading, progress: Progress) -> Iterator[Table]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_CHARS))
    with open_text(path, reading.encoding, progress) as text:
        lines = chain.from_iterable(_blocks(text, name))
        top = _top(lines)
        if is_empty(top):
            raise NotArrived(f"{name} is empty: it has no header and no rows.")
        advice = " Check its name."
        if not all(names.is_unicode(line) and "\0" not in line for line in top):
            advice = " If it is a text file, name its encoding with --encoding, such as cp1252 or utf-16."
        found = header.find(name, _readings(top), reading.columns[0], advice)

        def rows() -> Iterator[Row]:
            records = _records(chain(top[found.last_line :], lines), found.separator)
            line = first = found.last_line + 1
            try:
                for cells in records:
                    yield line, cells
                    line = first + records.line_num
            except csv.Error:
                raise Refusal(
                    f"{name}, line {line}: a quotation mark is not closed, or text follows the closing one. "
                    "Mend the quotes; inside a quoted cell, double them."
                ) from None

        def bulk() -> Bulk | None:
            # DuckDB counts skipped lines its own way when they hold quotes, and has few encodings.
            plain_top = found.line == found.last_line and '"' not in "".join(top[: found.line - 1])
            utf8 = reading.encoding in (None, "utf-8", "utf8", "utf-8-sig")
            large = path is not None and path.is_file() and path.stat().st_size >= BULK_FROM_BYTES
            return _bulk(path, found, top) if path and large and plain_top and utf8 else None

        yield Table(name, found.cells, rows, "line", loose=True, bulk=bulk)


def _blocks(text: IO[str], name: str) -> Iterator[list[str]]:
    """Whole lines, a block at a time, so that no line is held in memory past the limit."""
    count = 0
    while block := text.read(_BLOCK):
        lines = io.StringIO(block + text.readline(limits.MAX_LINE_CHARS + 1), newline="").readlines()
        count += len(lines)
        if len(lines[-1]) > limits.MAX_LINE_CHARS:
            raise Refusal(
                f"{name}, line {count}: it is longer than {limits.MAX_LINE_CHARS:,} characters. "
                "Check that this is a CSV file."
            )
        yield lines


def _top(lines: Iterator[str]) -> list[str]:
    top: list[str] = []
    size = 0
    for line in lines:
        top.append(line if top else line.removeprefix("\ufeff"))
        size += len(line)
        if len(top) > limits.MAX_HEADER_ROW + 20 or size > limits.MAX_LINE_CHARS:
            break
    return top


def _readings(top: list[str]) -> Iterator[dict[str, Candidate]]:
    """Each line is tried afresh, so that a stray quote in a title cannot swallow the header."""
    declared = re.fullmatch(r'"?sep=(.)"?[\r\n]*', top[0], re.IGNORECASE)
    for start in range(1 if declared else 0, min(len(top), limits.MAX_HEADER_ROW)):
        readings = {}
        for separator in (declared[1],) if declared else _SEPARATORS:
            with suppress(csv.Error, ValueError):
                records = _records(top[start:], separator)
                cells = next(records)
                readings[separator] = Candidate(start + 1, start + records.line_num, cells, separator)
        yield readings


def _bulk(path: Path, found: Candidate, top: list[str]) -> Bulk | None:
    last_row = _last_row(_tail(path, found.separator) or b"", found)
    if last_row is None or (target := duck.exact_path(path)) is None:
        return None
    columns = [f"c{index}" for index in range(len(found.cells))]
    # With an empty nullstr, DuckDB ignores extra empty fields; without one, it drops the blank lines of one column.
    nullstr = "\x01\x02" if len(columns) > 1 else ""
    relation = (
        f"read_csv({target}, auto_detect=false, header=false, skip={found.line}, strict_mode=true, "
        f"""delim={duck.literal(found.separator)}, quote='"', escape='"', nullstr={duck.literal(nullstr)}, """
        f"hive_partitioning=false, compression='{'gzip' if is_gzipped(path) else 'none'}', "
        f"max_line_size={limits.MAX_LINE_CHARS}, columns={dict.fromkeys(columns, 'VARCHAR')})"
    )
    below = (line.strip().split(found.separator) for line in top[found.line :])
    first_row = next(([cell.strip('"') for cell in cells] for cells in below if not is_empty(cells)), None)
    return Bulk(relation, columns, [None] * len(columns), last_row, first_row)


def _tail(path: Path, separator: str) -> bytes | None:
    """The end of the file, or None if it has spaces outside quotes, which DuckDB and Python read differently.

    Reading to the end also checks a gzip checksum, which DuckDB does not.
    """
    edge = re.escape(f"{separator}\r\n".encode())
    before, after = re.compile(b'(?:^|[%s])  +"' % edge), re.compile(b'" +(?:$|["%s])' % edge)
    tail = b""
    with gzip.open(path) if is_gzipped(path) else open(path, "rb") as file:
        while block := file.read(1 << 18):
            block += file.readline(_BLOCK)
            if b'"' in block and b" " in block and (after.search(block) or (b'  "' in block and before.search(block))):
                return None
            tail = (tail + block[-_BLOCK:])[-_BLOCK:]
    return tail


def _last_row(tail: bytes, found: Candidate) -> Cells | None:
    """The last row with content, if it is plainly a whole record."""
    for line in reversed(tail.splitlines()[1:]):
        try:
            cells: Cells = next(_records([line.decode(errors="surrogateescape")], found.separator))
        except csv.Error:
            return None
        if not is_empty(cells):
            return cells if len(cells) == len(found.cells) and line.count(b'"') % 2 == 0 else None
    return None
