"""The text of an entry that is hashed, in each format. The ledger keeps that text, so no migration can change it."""

import hashlib
import json
from collections.abc import Callable
from typing import Any

from ledger.model.entries import KINDS, AnyEntry, Json, json_value

# Format 1 has exactly these fields, with null for those that do not apply. This list never changes.
_FORMAT_1 = """
id kind recorded_at released_at analyst recorded_by roster purpose key job period source column lower upper unit epsilon
sensitivity noise_scale group_size fill_missing by_public where_public mean mean_error interval_95 groups assumptions
excludes reading budget per voids reason earlier_jobs import_file import_row request running_epsilon format
previous_hash
"""
FORMAT_1_FIELDS = tuple(_FORMAT_1.split())

canonical: Callable[[Any], str] = json.JSONEncoder(sort_keys=True, separators=(",", ":"), allow_nan=False).encode

# What `entry_from`, and reading the JSON before it, raise for something that is no entry.
UNREADABLE = (ValueError, TypeError, KeyError, ArithmeticError, RecursionError)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def content_of(entry: AnyEntry) -> Json:
    """The fields that the entry's hash covers, as JSON values."""
    values = vars(entry)
    return {name: json_value(values.get(name)) for name in FORMAT_1_FIELDS} | {"kind": entry.kind}


def entry_from(content: Json, **derived: Any) -> AnyEntry:
    """The entry that has exactly this content. `derived` gives the fields that are not hashed, such as `hash`."""
    import msgspec

    entry = msgspec.convert(content | derived, KINDS[content["kind"]])
    if content_of(entry) != content:
        raise ValueError("A field is unknown, missing, or not spelled as dp-ledger spells it.")
    return entry


def parse(text: str | bytes) -> Json:
    content = json.loads(text, parse_constant=int)  # `int` refuses NaN and Infinity.
    if not isinstance(content, dict):
        raise ValueError("An entry is a JSON object.")
    return content
