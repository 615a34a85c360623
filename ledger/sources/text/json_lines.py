"""Offers DuckDB the runs of lines in a JSON Lines file that have the same keys, in one order, with plain values."""

import functools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ledger import limits
from ledger.sources import duck
from ledger.sources.table import LABEL_COLUMNS, NOT_TEXT_MARK, Cells, Offer, Piece, Row
from ledger.sources.text.chunks import Chunk, Chunks
from ledger.values import names

# Only what DuckDB reads as Python does: no control character, no half of a surrogate pair, and no long whole number.
_HEX = "[0-9a-fA-F]"
_ESCAPE = rf'\\["\\/bfnrt]|\\u(?:00[2-9a-fA-F]|0[1-9a-fA-F]{_HEX}|[1-9a-cA-CeE]{_HEX}{{2}}){_HEX}'
_PAIR = rf"\\u[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}}"
_TEXT = rf'"(?:[^"\\\x00-\x1f]|{_ESCAPE}|{_PAIR})*"'
_NUMBER = r"(?:(?:0|-?[1-9][0-9]{0,14})(?:\.[0-9]+)?|-0\.[0-9]*[1-9][0-9]*)(?:[eE][-+]?[0-9]{1,2})?"
_VALUES = {"VARCHAR": f"{_TEXT}|null", "DOUBLE": f"{_NUMBER}|null", None: f"{_TEXT}|{_NUMBER}|null|true|false"}

# A record's keys in order, each with the DuckDB type of its values if the scan reads that key, and otherwise None.
_Shape = tuple[tuple[str, str | None], ...]
# A function that returns a line's cells, as Python reads them.
_ReadLine = Callable[[str], Cells]


@functools.lru_cache(maxsize=16)
def _pattern(shape: _Shape) -> str:
    """Return a regular expression, valid in Python and in DuckDB, for a line with one flat JSON object of this shape.

    `shape` lists the keys in order, each with the type of its value: "VARCHAR", "DOUBLE", or None for any plain value.
    """

    def key_pattern(key: str) -> str:
        """Return a pattern for the quoted key, with its non-ASCII characters either escaped or written out."""
        spellings = {json.dumps(key), json.dumps(key, ensure_ascii=False)}
        return "|".join(re.sub(r"([!-/:-@\[-^`{-~])", r"\\\1", spelling) for spelling in sorted(spellings))

    return r"\{ ?" + ", ?".join(f"(?:{key_pattern(key)}) ?: ?(?:{_VALUES[kind]})" for key, kind in shape) + r" ?\}"


class JsonLines:
    """Reads a JSON Lines file in chunks, and offers runs of similar lines (pieces) for DuckDB to scan."""

    def __init__(self, chunks: Chunks) -> None:
        self.chunks, self._last_read = chunks, list[str]()
        self._kinds: dict[str, str] = {}
        chunks.is_plain = lambda data: True

    def read(self) -> str:
        """Return the text of the next chunk, or "" at the end of the file. Its lines are kept for `offer`."""
        self._last_read = self.chunks.next_lines()
        return "".join(self._last_read)

    def offer(
        self, record: Sequence[tuple[str, Any]], key_indexes: Sequence[int | None], read_line: _ReadLine
    ) -> Offer:
        """Return a function that offers DuckDB the next lines, which it expects to have the same keys as `record`.

        `record` is the last object read, as (key, value) pairs. `key_indexes` gives the index in it of each cell of a
        row, or None: first LABEL_COLUMNS cells that may label a total, and then the columns that the scan reads. The
        function offers nothing unless the record has all those columns, and the last 20 lines read have its keys and
        types.
        """
        named = [record[index] for index in key_indexes[LABEL_COLUMNS:] if index is not None]
        self._kinds |= {
            key: "VARCHAR" if isinstance(value, str) else "DOUBLE" for key, value in named if value is not None
        }
        shape = tuple((key, self._kinds.get(key, "DOUBLE") if key in dict(named) else None) for key, _ in record)
        is_usual = None not in key_indexes[LABEL_COLUMNS:] and all(names.is_unicode(key) for key, _ in record)
        if is_usual and all(re.fullmatch(_pattern(shape), line.rstrip("\r\n")) for line in self._last_read[-20:]):
            return functools.partial(self._piece, shape, key_indexes, read_line)
        return lambda share, spare: None

    def _piece(
        self, shape: _Shape, key_indexes: Sequence[int | None], read_line: _ReadLine, share: float, spare: int
    ) -> Piece | None:
        """Return the next lines as a piece for DuckDB to scan, or None if Python must read them.

        `shape` lists the keys and types that each line must have. After its first LABEL_COLUMNS items, `key_indexes`
        gives the indexes in `shape` of the keys to read. `share` is the size wanted, as a fraction of the largest
        piece, and `spare` records must be left after it. `read_line` parses any line that DuckDB hands back.
        """
        chunks = self.chunks.for_piece(
            share, spare, lambda chunk, limit: chunk.data.count(b"}\n") + chunk.data.count(b"}\r")
        )
        if not chunks or any(NOT_TEXT_MARK in chunk.marks for chunk in chunks):
            return None
        span = self.chunks.span_of(chunks)
        named = tuple(shape[index or 0] for index in key_indexes[LABEL_COLUMNS:])

        def take(wanted: Sequence[int]) -> Iterator[Row]:
            """Move past the piece, and return the rows on the wanted lines."""
            wanted_lines = self.chunks.take(len(chunks), wanted)
            return ((line, read_line(next(iter(lines)))) for line, lines in wanted_lines)

        cells, numbers = duck.columns([*["VARCHAR"] * LABEL_COLUMNS, *(str(kind) for _, kind in named)])
        relation = functools.partial(self._relation, chunks, _pattern(shape), named)
        return Piece(relation, cells, numbers, lambda: span, lambda count: span if count == len(span) else None, take)

    @contextmanager
    def _relation(self, chunks: list[Chunk], pattern: str, named: _Shape, connection: Any) -> Iterator[str]:
        """Yield a FROM clause that reads the chunks line by line, with a column for each (key, type) in `named`.

        The columns are called c3, c4, ..., since the first LABEL_COLUMNS cells of a row are not read here. The query
        fails on a line that does not match `pattern`.
        """
        pointers = (duck.literal("/" + key.replace("~", "~0").replace("/", "~1")) for key, _ in named)
        cells = (
            f"CAST(found[{index + 1}] AS {kind}) AS c{LABEL_COLUMNS + index}" for index, (_, kind) in enumerate(named)
        )
        with self.chunks.as_path(chunks) as path:
            lines = (
                f"read_csv('{path}', auto_detect=false, header=false, delim='\x1f', quote='', escape='', "
                f"nullstr='\x01', buffer_size={2 * limits.MAX_LINE_CHARS}, columns={{'line': 'VARCHAR'}})"
            )
            checked = f"CASE WHEN regexp_full_match(line, {duck.literal(pattern)}) THEN line ELSE error('unlike') END"
            extracted = f"SELECT json_extract_string({checked}, [{', '.join(pointers)}]) AS found FROM {lines}"
            yield f"(SELECT {', '.join(cells)} FROM ({extracted}))"
