"""Describes a large CSV file to DuckDB, if DuckDB will see the same rows in it as Python does."""

import csv
import gzip
import re
from pathlib import Path

from ledger import limits
from ledger.sources import duck
from ledger.sources.header import Candidate
from ledger.sources.table import CAST_TRAPS, Bulk, Cells, is_empty
from ledger.sources.text.stream import csv_records, is_gzipped

_TAIL = 1 << 16


def describe(path: Path, found: Candidate, top: list[str]) -> Bulk | None:
    tail, traps = _survey(path, found)
    last_row = _last_row(tail, found)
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
    return Bulk(relation, columns, [None] * len(columns), last_row, first_row, traps)


def _survey(path: Path, found: Candidate) -> tuple[bytes, list[str]]:
    """One quick pass over the bytes, for the end of the file and the CAST_TRAPS below the header.

    It gives no end if there are spaces outside quotes, which DuckDB and Python read differently.
    Reading to the end also checks a gzip checksum, which DuckDB does not.
    """
    edge = re.escape(f"{found.separator}\r\n".encode())
    before, after = re.compile(b'(?:^|[%s])  +"' % edge), re.compile(b'" +(?:$|["%s])' % edge)
    tail, traps = b"", set[str]()
    with gzip.open(path) if is_gzipped(path) else open(path, "rb") as file:
        while block := file.read(1 << 18):
            block += file.readline(_TAIL)
            if b'"' in block and b" " in block and (after.search(block) or (b'  "' in block and before.search(block))):
                return b"", []
            body = block if tail else b"".join(block.splitlines(keepends=True)[found.line :])
            traps.update(trap for trap in CAST_TRAPS if trap not in traps and trap.encode() in body)
            tail = (tail + block)[-_TAIL:] if len(block) < _TAIL else block[-_TAIL:]
    return tail, sorted(traps)


def _last_row(tail: bytes, found: Candidate) -> Cells | None:
    """The last row with content, if it is plainly a whole record."""
    for line in reversed(tail.splitlines()[1:]):
        try:
            cells: Cells = next(csv_records([line.decode(errors="surrogateescape")], found.separator))
        except csv.Error:
            return None
        if not is_empty(cells):
            return cells if len(cells) == len(found.cells) and line.count(b'"') % 2 == 0 else None
    return None
