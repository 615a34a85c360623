"""Reads a 16-bit float as the number that was typed, which is also how NumPy prints it and pandas saves it as CSV."""

import functools
import struct
from collections.abc import Callable
from typing import Any


def as_typed(cell: Any) -> Any:
    """Return the shortest decimal that is stored as this 16-bit float. Whole numbers and nulls stay as they are.

    A 16-bit 99.9 reaches Python as 99.875, and must match the label or the code 99.9. Only the reader can see to that:
    in a column of any wider type, 99.875 is another number.
    """
    if not isinstance(cell, float) or not cell % 1 > 0:
        return cell
    stored = struct.pack("e", cell)
    decimals = (float(f"{cell:.{digits}g}") for digits in range(1, 6))
    return next(decimal for decimal in decimals if struct.pack("e", decimal) == stored)


def column_reader() -> Callable[[Any], Any]:
    """Return `as_typed` with a cache of its own, so that no raw value outlives the scan."""
    return functools.lru_cache(maxsize=2**16)(as_typed)
