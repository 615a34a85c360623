"""A JSON array of objects, or JSON Lines, read one object at a time."""

import functools
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

from ledger import limits
from ledger.errors import Refusal, row_refusal
from ledger.sources.files import File
from ledger.sources.table import LABEL_COLUMNS, Cells, Reading, Row, Shortcut, SourceTable, locate, no_such_column
from ledger.sources.text import check_not_utf16
from ledger.sources.text.chunks import Chunks
from ledger.sources.text.json_lines import JsonLines
from ledger.values.names import column_key

_READ_CHARS = 500_000
_SPACE = re.compile(r"[ \t\r\n\ufeff]*")


class _Object(tuple[tuple[str, Any], ...]):
    """A JSON object as a tuple of (key, value) pairs. A dict would hide a repeated key."""


_decode = json.JSONDecoder(object_pairs_hook=_Object, strict=False).raw_decode


class _Stream:
    """Parses JSON text one object at a time, and counts lines. `read` returns more text, or "" at the end."""

    def __init__(self, read: Callable[[], str], name: str) -> None:
        self._read, self._name = read, name
        self._buffer, self._position = "", 0
        self.line = 1

    def refusal(self, cause: str) -> Refusal:
        """Return an error that names the current line."""
        return row_refusal(self._name, self.line, cause)

    def _advance(self, to: int) -> None:
        """Move forward to the buffer's index `to`, counting the line breaks that are passed."""
        if to > self._position:
            passed = self._buffer[self._position : to]
            self.line += passed.count("\n") or passed.count("\r")
            self._position = to

    def _read_more(self) -> bool:
        """Drop the parsed text from the buffer and add more. Return False at the end of the file."""
        more = self._read()
        self._buffer, self._position = self._buffer[self._position :] + more, 0
        return bool(more)

    def is_drained(self) -> bool:
        """Skip any white space, and return whether all the text that has been read so far is used up."""
        self._advance(_SPACE.match(self._buffer, self._position).end())  # type: ignore[union-attr]
        return self._position == len(self._buffer)

    def peek(self) -> str:
        """Return the next character that is not white space, without consuming it, or "" at the end of the file."""
        while self.is_drained() and self._read_more():
            pass
        return self._buffer[self._position : self._position + 1]

    def take(self, character: str) -> bool:
        """Consume `character` if it comes next, after any white space, and return whether it did."""
        is_next = self.peek() == character
        self._position += is_next
        return is_next

    def record(self) -> tuple[int, _Object]:
        """Parse the next object, and return the line on which it starts and its (key, value) pairs.

        If parsing fails, the object may just be incomplete, so read more and try again. Refuse anything that is not a
        valid object, is too long, or is nested too deeply.
        """
        if self.peek() != "{":
            check_not_utf16(self._name, self._buffer)
            raise self.refusal('expected an object such as {"id": 1, ...}, one a person.')
        too_deep = f"the record is nested more than {limits.MAX_JSON_DEPTH} deep. Flatten it."
        end = None
        while end is None:
            try:
                record, end = _decode(self._buffer, self._position)
            except RecursionError:
                raise self.refusal(too_deep) from None
            except ValueError:
                if len(self._buffer) - self._position > limits.MAX_LINE_CHARS or not self._read_more():
                    break
        if end is None or end - self._position > limits.MAX_LINE_CHARS:
            raise self.refusal(f"the record is not valid JSON, or is longer than {limits.MAX_LINE_CHARS:,} characters.")
        if end - self._position > 2 * limits.MAX_JSON_DEPTH and _depth(record) > limits.MAX_JSON_DEPTH:
            raise self.refusal(too_deep)
        line = self.line
        self._advance(end)
        return line, record

    def records(self) -> Iterator[tuple[int, _Object]]:
        """Yield (line number, object) for each object in a JSON array, or in a plain sequence such as JSON Lines."""
        if not self.take("["):
            while self.peek():
                yield self.record()
            return
        while not self.take("]"):
            yield self.record()
            if not self.take(",") and self.peek() != "]":
                raise self.refusal("the array lacks a comma here, or is cut short.")
        if self.peek():
            raise self.refusal("text follows the end of the array. Remove it.")


def _depth(record: _Object) -> int:
    """Return how deeply objects and arrays are nested in the record. A flat record has depth 1."""
    level: list[Any] = [record]
    depth = 0
    while level:
        values = (
            [value for _, value in container] if isinstance(container, _Object) else container for container in level
        )
        level = [value for container in values for value in container if isinstance(value, _Object | list)]
        depth += 1
    return depth


@contextmanager
def open_table(file: File, reading: Reading) -> Iterator[SourceTable]:
    """Yield a JSON array of objects, or a JSON Lines file, as a table with a row for each object."""
    if _has_a_record_a_line(file, reading):
        with Chunks(file, reading.options.encoding) as chunks:
            lines = JsonLines(chunks)
            yield _table(file.name, _Stream(lines.read, file.name), reading, lines)
    else:
        with file.text(reading.options.encoding) as text:
            yield _table(file.name, _Stream(functools.partial(text.read, _READ_CHARS), file.name), reading, None)


def _has_a_record_a_line(file: File, reading: Reading) -> bool:
    """Return whether this is a file on disk whose first line looks like a whole object, as in JSON Lines.

    The answer only chooses the quicker of two ways to read the file.
    """
    if file.path is None:
        return False
    with file.text(reading.options.encoding) as text:
        return bool(re.fullmatch(r"\{.*\}\r?\n", text.readline(_READ_CHARS)))


def _table(name: str, stream: _Stream, reading: Reading, lines: JsonLines | None) -> SourceTable:
    """Return a table with a row for each JSON object in the stream.

    JSON has no header, so the columns are the keys that were asked for and the keys that suggest people's ids. Before
    them come LABEL_COLUMNS untitled columns with each object's first values, where a total may have its label. If
    `lines` is given, the file is JSON Lines, and runs of lines are offered to DuckDB.
    """
    records = stream.records()
    first = list(islice(records, 1))
    first_keys = [key for _, record in first for key, _ in record]
    ids = [*(first_keys[index] for index in reading.id_indexes(first_keys)), *reading.late_ids]
    columns = list({column_key(column): column for column in (*reading.columns, *ids)}.values())
    unseen = set(columns) - set(ids)
    # This stays sorted. The order in which keys first appear would show which questions the first people skipped.
    every_key = sorted(set(first_keys))

    @functools.lru_cache(maxsize=256)
    def key_indexes(keys: tuple[str, ...]) -> list[int | None]:
        """Return, for each cell of a row, the index of its key among an object's `keys`, or None if it has none.

        The first LABEL_COLUMNS cells take the object's first keys, unless those are among `columns`. This also removes
        the columns that are present from `unseen`, and adds new keys to `every_key`.
        """
        present = [column for column in columns if column_key(column) in map(column_key, keys)]
        unseen.difference_update(present)
        if len(every_key) < limits.MAX_COLUMNS and (new_keys := set(keys).difference(every_key)):
            every_key[:] = sorted([*every_key, *new_keys])
        named_indexes = [locate(name, keys, column) if column in present else None for column in columns]
        return [
            *(index if index < len(keys) and index not in named_indexes else None for index in range(LABEL_COLUMNS)),
            *named_indexes,
        ]

    def cells_of(record: _Object) -> Cells:
        keys, values = zip(*record, strict=True) if record else ((), ())
        return [None if index is None else values[index] for index in key_indexes(keys)]

    def rows(shortcut: Shortcut) -> Iterator[Row]:
        """Yield the rows, holding the first ones back until every named column has appeared in some object."""
        # A record that lacks a key has a missing value; if all the first ones lack it, the name is wrong.
        waiting = []
        for line, record in chain(first, records):
            waiting.append((line, cells_of(record)))
            if not unseen:
                yield from waiting
                waiting.clear()
                if lines and stream.is_drained():
                    found = key_indexes(tuple(key for key, _ in record))
                    yield from shortcut(lines.offer(record, found, lambda text: cells_of(_decode(text)[0])))
                    stream.line = lines.chunks.line
            elif len(waiting) > limits.MAX_JSON_LOOKAHEAD:
                break
        if waiting:
            advice = f" One of its first {limits.MAX_JSON_LOOKAHEAD:,} records must have that key, at the top level."
            raise no_such_column(name, min(unseen), every_key, advice)

    return SourceTable(name, [*[""] * LABEL_COLUMNS, *columns], rows, "line", other_titles=every_key)
