"""Finds the Parquet columns that hold spans of time. Only the file's Arrow schema says so, and DuckDB ignores that.

The schema is a FlatBuffer, laid out by Arrow's Message.fbs and Schema.fbs.
"""

import base64
import struct

from ledger.sources.failures import Unparsable

# The indexes of Message.header, Schema.fields, Field.name, Field's type tag, Field.custom_metadata and KeyValue.value.
_HEADER, _FIELDS, _NAME, _TYPE, _METADATA, _VALUE = 2, 1, 0, 2, 6, 1
# The type tag of a duration.
_DURATION = 18


class _Table:
    """A FlatBuffer table (a record with numbered fields), found by following the offset stored at byte `pointer`."""

    def __init__(self, data: bytes, pointer: int) -> None:
        self._data = data
        self._start = self._follow(pointer)

    def _read(self, struct_code: str, position: int) -> int:
        """Return the little-endian integer at a byte position. `struct_code` is its type, as `struct` writes it."""
        return int(struct.unpack_from(f"<{struct_code}", self._data, position)[0])

    def _follow(self, pointer: int) -> int:
        """Return the byte position that the relative offset stored at `pointer` leads to."""
        return pointer + self._read("I", pointer)

    def position(self, field: int) -> int:
        """Return the byte position of the field with this index, or 0 if the field is absent.

        A table starts with the distance back to its vtable. That is a list of 16-bit numbers: the vtable's size, the
        table's size, and then each field's offset within the table.
        """
        vtable, entry = self._start - self._read("i", self._start), 4 + 2 * field
        offset = self._read("H", vtable + entry) if entry < self._read("H", vtable) else 0
        return offset and self._start + offset

    def _items(self, field: int, size: int) -> range:
        """Return the byte position of each item of a vector field, or an empty range if the field is absent.

        A vector is stored as a 4-byte count, followed by that many items of `size` bytes.
        """
        start = self._follow(pointer) if (pointer := self.position(field)) else 0
        return range(start + 4, start + 4 + size * self._read("I", start), size) if start else range(0)

    def text(self, field: int) -> str:
        """Return the value of a string field, or "" if the field is absent."""
        items = self._items(field, 1)
        return self._data[items.start : items.stop].decode(errors="replace")

    def tables(self, field: int) -> list["_Table"]:
        """Return the tables in a field that is a vector of tables."""
        return [_Table(self._data, pointer) for pointer in self._items(field, 4)]


def spans_of_time(stored: bytes) -> set[str]:
    """Return the names of the columns that hold durations or pandas periods.

    `stored` is a Parquet file's ARROW:schema value: in base64, an optional marker of four 0xFF bytes, a 4-byte length,
    and a FlatBuffer message whose header is the schema.
    """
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
