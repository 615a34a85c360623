"""Which columns of a Parquet file hold spans of time. Only its Arrow schema says so, and DuckDB does not read that.

The schema is a FlatBuffer, laid out by Arrow's Message.fbs and Schema.fbs.
"""

import base64
import struct

from ledger.sources.failures import Unparsable

# The places of fields in their tables, and the number of one type.
_HEADER, _FIELDS, _NAME, _TYPE, _METADATA, _VALUE = 2, 1, 0, 2, 6, 1
_DURATION = 18


class _Table:
    """The table that the offset at `pointer` leads to."""

    def __init__(self, data: bytes, pointer: int) -> None:
        self._data = data
        self._start = self._follow(pointer)

    def _read(self, struct_code: str, position: int) -> int:
        return int(struct.unpack_from(f"<{struct_code}", self._data, position)[0])

    def _follow(self, pointer: int) -> int:
        return pointer + self._read("I", pointer)

    def position(self, field: int) -> int:
        """0 if the field is absent."""
        vtable, entry = self._start - self._read("i", self._start), 4 + 2 * field
        offset = self._read("H", vtable + entry) if entry < self._read("H", vtable) else 0
        return offset and self._start + offset

    def _items(self, field: int, size: int) -> range:
        start = self._follow(pointer) if (pointer := self.position(field)) else 0
        return range(start + 4, start + 4 + size * self._read("I", start), size) if start else range(0)

    def text(self, field: int) -> str:
        items = self._items(field, 1)
        return self._data[items.start : items.stop].decode(errors="replace")

    def tables(self, field: int) -> list["_Table"]:
        return [_Table(self._data, pointer) for pointer in self._items(field, 4)]


def spans_of_time(stored: bytes) -> set[str]:
    """The titles of the durations, and of pandas's periods."""
    try:
        data = base64.b64decode(stored).removeprefix(b"\xff" * 4)[4:]
        return {
            field.text(_NAME)
            for field in _Table(data, _Table(data, 0).position(_HEADER)).tables(_FIELDS)
            if data[field.position(_TYPE)] == _DURATION
            or any(pair.text(_VALUE) == "pandas.period" for pair in field.tables(_METADATA))
        }
    except (ValueError, IndexError, struct.error):
        raise Unparsable from None
