"""Describes a large CSV file to DuckDB, if DuckDB will see the same rows in it as Python does."""

import csv
import re
from collections import deque
from dataclasses import replace

from ledger import limits
from ledger.sources import duck
from ledger.sources.files import File
from ledger.sources.header import Candidate
from ledger.sources.table import CAST_TRAPS, TAIL_ROWS, Bulk, Cells, is_empty
from ledger.sources.text import csv_records

_TAIL = 1 << 16
_BUFFER = 4 * limits.MAX_LINE_CHARS


def describe(file: File, found: Candidate) -> Bulk | None:
    end, seen = _survey(file, found)
    tail, trailing_empty_rows = _last_rows(end, found)
    if not tail or file.path is None or (target := duck.exact_path(file.path)) is None:
        return None
    whole = as_bulk(target, found, seen, skip=found.line, is_gzipped=file.is_gzipped)
    return replace(whole, tail=tail, trailing_empty_rows=trailing_empty_rows)


def as_bulk(target: str, found: Candidate, seen: set[str], *, skip: int = 0, is_gzipped: bool = False) -> Bulk:
    """`target` is SQL for a path, and `seen` is what `marks_in` found there."""
    columns = [f"c{index}" for index in range(len(found.cells))]
    # With an empty nullstr, DuckDB ignores extra empty fields; without one, it drops the blank lines of one column.
    nullstr = "\x01\x02" if len(columns) > 1 else ""
    relation = (
        f"read_csv({target}, auto_detect=false, header=false, skip={skip}, strict_mode=true, "
        f"""delim={duck.literal(found.separator)}, quote='"', escape='"', nullstr={duck.literal(nullstr)}, """
        f"hive_partitioning=false, compression='{'gzip' if is_gzipped else 'none'}', buffer_size={_BUFFER}, "
        f"max_line_size={limits.MAX_LINE_CHARS}, columns={dict.fromkeys(columns, 'VARCHAR')})"
    )
    traps = [trap for trap in CAST_TRAPS if trap in seen]
    return Bulk(relation, columns, [None] * len(columns), traps=traps, has_quotes='"' in seen)


def marks_in(lines: bytes) -> set[str]:
    """Which of the quotation mark and CAST_TRAPS occur."""
    return {each for each in (*CAST_TRAPS, '"') if each.encode() in lines}


def has_spaces_outside_quotes(lines: bytes, separator: str) -> bool:
    """DuckDB and Python read those differently."""
    if b'"' not in lines:
        return False
    # Each pattern starts with a space: in a file that is full of quotes, that is the rarer byte.
    edge = re.escape(f"{separator}\r\n".encode())
    return bool(re.search(b' (?:(?<=" ) *(?:$|["%s])|(?<![^%s] ) +")' % (edge, edge), lines))


def _survey(file: File, found: Candidate) -> tuple[bytes, set[str]]:
    """One quick pass over the bytes, for the end of the file and the marks below the header.

    It gives no end if DuckDB must not read the file. It also checks a gzip checksum, which DuckDB does not.
    """
    last: deque[bytes] = deque(maxlen=2)
    seen = set[str]()
    with file.open() as raw:
        while block := raw.read(1 << 18):
            block += raw.readline(_TAIL)
            if has_spaces_outside_quotes(block, found.separator):
                return b"", seen
            seen |= marks_in(block if last else b"".join(block.splitlines(keepends=True)[found.line :]))
            last.append(block)
    return b"".join(last)[-_TAIL:], seen


def _last_rows(end: bytes, found: Candidate) -> tuple[list[Cells], int]:
    """The last rows with content, as far back as each is plainly a whole record, and how many empty ones follow."""
    rows: list[Cells] = []
    empty = 0
    for line in reversed(end.splitlines()[1 if len(end) == _TAIL else found.line :]):
        try:
            cells: Cells = next(csv_records([line.decode(errors="surrogateescape")], found.separator))
        except csv.Error:
            break
        is_whole = len(cells) == len(found.cells) and line.count(b'"') % 2 == 0
        if is_empty(cells):
            empty += is_whole and not rows
        elif is_whole and len(rows) < TAIL_ROWS:
            rows.append(cells)
        else:
            break
    return rows[::-1], empty
