"""Describes a large CSV file to DuckDB, if DuckDB will see the same rows in it as Python does."""

import csv
import re

from ledger import limits
from ledger.sources import duck
from ledger.sources.files import File
from ledger.sources.header import Candidate
from ledger.sources.table import CAST_TRAPS, TAIL_ROWS, Bulk, Cells, is_empty
from ledger.sources.text import csv_records

_TAIL = 1 << 16


def describe(file: File, found: Candidate) -> Bulk | None:
    end, seen = _survey(file, found)
    tail, trailing_empty_rows = _last_rows(end, found)
    if not tail or file.path is None or (target := duck.exact_path(file.path)) is None:
        return None
    columns = [f"c{index}" for index in range(len(found.cells))]
    # With an empty nullstr, DuckDB ignores extra empty fields; without one, it drops the blank lines of one column.
    nullstr = "\x01\x02" if len(columns) > 1 else ""
    relation = (
        f"read_csv({target}, auto_detect=false, header=false, skip={found.line}, strict_mode=true, "
        f"""delim={duck.literal(found.separator)}, quote='"', escape='"', nullstr={duck.literal(nullstr)}, """
        f"hive_partitioning=false, compression='{'gzip' if file.is_gzipped else 'none'}', "
        f"max_line_size={limits.MAX_LINE_CHARS}, columns={dict.fromkeys(columns, 'VARCHAR')})"
    )
    traps = [trap for trap in CAST_TRAPS if trap in seen]
    return Bulk(relation, columns, [None] * len(columns), tail, trailing_empty_rows, traps, has_quotes='"' in seen)


def _survey(file: File, found: Candidate) -> tuple[bytes, set[str]]:
    """One quick pass over the bytes, for the end of the file, and for quotes and CAST_TRAPS below the header.

    It gives no end if there are spaces outside quotes, which DuckDB and Python read differently.
    Reading to the end also checks a gzip checksum, which DuckDB does not.
    """
    edge = re.escape(f"{found.separator}\r\n".encode())
    before, after = re.compile(b'(?:^|[%s])  +"' % edge), re.compile(b'" +(?:$|["%s])' % edge)
    end, seen = b"", set[str]()
    with file.open() as raw:
        while block := raw.read(1 << 18):
            block += raw.readline(_TAIL)
            if b'"' in block and b" " in block and (after.search(block) or (b'  "' in block and before.search(block))):
                return b"", seen
            body = block if end else b"".join(block.splitlines(keepends=True)[found.line :])
            seen.update(each for each in (*CAST_TRAPS, '"') if each not in seen and each.encode() in body)
            end = (end + block)[-_TAIL:] if len(block) < _TAIL else block[-_TAIL:]
    return end, seen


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
