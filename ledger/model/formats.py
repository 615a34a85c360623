"""The text of an entry that is hashed, in each format. The ledger keeps that text, so no migration can change it."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from ledger.model.entries import (
    AS_THEY_ARE,
    FIELDS_OF_A_RECORD,
    KINDS,
    SHARED_FIELDS,
    SPELLINGS,
    SPENDING_KINDS,
    AnyEntry,
    Json,
    Release,
    Spend,
    json_value,
)

# The fields that each format hashes. A list never changes once its format is released.
_FORMAT_1 = """
id kind recorded_at released_at analyst recorded_by roster purpose key job period source column lower upper unit epsilon
sensitivity noise_scale group_size fill_missing by_public where_public mean mean_error interval_95 groups assumptions
excludes reading budget per voids reason earlier_jobs import_file import_row request running_epsilon format
previous_hash
"""
_ADDED_IN_FORMAT_2 = """
delta guarantee statistic corrects withdraws within disjoint_from merges_into per_person ignore_missing codes pool_below
present centred_sum
"""
_ADDED_IN_FORMAT_3 = "import_version columns noise_dimensions"
_ADDED_IN_FORMAT_4 = "filters by_private"
_ADDED_IN_FORMAT_5 = "held_against accepts"
_ADDED = (_FORMAT_1, _ADDED_IN_FORMAT_2, _ADDED_IN_FORMAT_3, _ADDED_IN_FORMAT_4, _ADDED_IN_FORMAT_5)
HASHED_FIELDS = {format: frozenset(" ".join(_ADDED[:format]).split()) for format in range(1, len(_ADDED) + 1)}
_FORMAT_1_GROUP = ("group", "group_size", "mean", "mean_error", "interval_95")

# Writes JSON data as the text that is hashed, with sorted keys and no spaces.
canonical: Callable[[Any], str] = json.JSONEncoder(sort_keys=True, separators=(",", ":"), allow_nan=False).encode

# What `entry_from`, and reading the JSON before it, raise for something that is no entry.
UNREADABLE = (ValueError, TypeError, KeyError, ArithmeticError, RecursionError)


def digest(text: str) -> str:
    """Return the SHA-256 hash of the text, in hexadecimal."""
    return hashlib.sha256(text.encode()).hexdigest()


def content_of(entry: AnyEntry) -> Json:
    """Return the fields that the entry's hash covers, as JSON values.

    Which fields those are depends on the version of the ledger's format in which the entry was written. Format 1 has
    null for each field that does not apply. Later formats leave out nulls, and a delta of 0.
    """
    hashed, attributes = HASHED_FIELDS[entry.format], vars(entry)
    if isinstance(entry, Spend):
        attributes = attributes | _answer_fields(entry)
    content: Json = {
        name: value if type(value) in AS_THEY_ARE else (SPELLINGS.get(type(value)) or json_value)(value)
        for name, value in attributes.items()
        if value is not None and name in hashed
    }
    content["kind"] = entry.kind
    if entry.format == 1:
        groups = [{name: group[name] for name in _FORMAT_1_GROUP} for group in content.get("groups", ())]
        return dict.fromkeys(hashed) | content | {"groups": groups or None}
    if content.get("delta") == "0":
        del content["delta"]
    if "guarantee" in content:
        content["guarantee"] = _without_nulls(content["guarantee"])
    if "groups" in content:
        content["groups"] = list(map(_without_nulls, content["groups"]))
    if "columns" in content:
        content["columns"] = list(map(_without_nulls, content["columns"]))
    return content


def _answer_fields(entry: Spend) -> Json:
    """Return the fields in which an entry's hashed text holds its answers.

    Values that all columns share go at the top level. A release also lists its "columns" if the top level cannot hold
    everything: if it has several, or if its one column has a field, such as a title, that the top level lacks.
    """
    first, *others = entry.stored_columns
    if not isinstance(entry, Release):
        return {name: getattr(first, name) for name in FIELDS_OF_A_RECORD} | {"columns": None}
    if others or any(value is not None for name, value in vars(first).items() if name not in SHARED_FIELDS):
        shared = {name: entry.shared(name) for name in SHARED_FIELDS}
        return shared | {"columns": entry.stored_columns, "noise_dimensions": entry.noise_dimensions}
    return vars(first) | {"columns": None}


def _columns_in(content: Json) -> Any:
    """Return the columns in an entry's JSON. An entry that lists none has one, made from its top-level fields."""
    if "columns" in content:
        return content["columns"]
    column = {name: content[name] for name in SHARED_FIELDS if name in content}
    if content["format"] == 1 and column["groups"]:  # That format had one column of labels, and no pool.
        column["groups"] = [group | {"labels": {content["by_public"]: group["group"]}} for group in column["groups"]]
    return [column]


def _without_nulls(fields: Json) -> Json:
    """Return the fields that are not None. The same is done to each of their "groups" and "measures", if any."""
    kept = {name: value for name, value in fields.items() if value is not None}
    return kept | {name: list(map(_without_nulls, kept[name])) for name in ("groups", "measures") if name in kept}


def entry_from(content: Json, **derived: Any) -> AnyEntry:
    """Return the entry whose hashed fields are exactly `content`, or raise one of the errors in UNREADABLE.

    `derived` gives the fields that are not hashed, such as `hash`.
    """
    import msgspec

    if content["kind"] in SPENDING_KINDS:
        derived["stored_columns"] = _columns_in(content)
    entry = msgspec.convert(content | derived if derived else content, KINDS[content["kind"]])
    if content_of(entry) != content:
        raise ValueError("A field is unknown, missing, or not spelled as dp-ledger spells it.")
    return entry


class RepeatedName(ValueError):
    """A JSON object has the same name twice.

    Parsers differ on which of the two values counts, so one of them could show a figure that was never checked.
    """


def without_repeats(pairs: Sequence[tuple[str, Any]]) -> Json:
    """Return a JSON object's (name, value) pairs as a dict, or raise RepeatedName if a name occurs twice."""
    content = dict(pairs)
    if len(content) < len(pairs):
        raise RepeatedName(Counter(name for name, _ in pairs).most_common(1)[0][0])
    return content


# `int` refuses NaN and Infinity.
_decode = json.JSONDecoder(parse_constant=int, object_pairs_hook=without_repeats).decode


def parse(text: str | bytes) -> Json:
    """Parse a JSON object strictly, and return it. Repeated names, NaN and Infinity raise ValueError."""
    content = _decode(text if isinstance(text, str) else text.decode("utf-8-sig"))
    if not isinstance(content, dict):
        raise ValueError("An entry is a JSON object.")
    return content
