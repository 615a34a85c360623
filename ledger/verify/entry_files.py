"""Reads one release's JSON or CSV back, and says in which fields it differs from the entry."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ledger.model import formats
from ledger.model.entries import DERIVED_FIELDS, Json, Record, Release
from ledger.render.data import json_and_csv

# A command prints these beside an entry. They say how the entry came about, and the ledger does not keep them.
_PRINTED_BESIDE_ENTRY = {"ledger", "replayed", "warning", "repeats", "new_roster", "similar_rosters"}
_PRINTED_BESIDE_ENTRY |= {
    "roster_epsilon",
    "roster_delta",
    "roster_exact_releases",
    "over_budget",
    "others_over_budget",
}
# The fields that name the later entry, if any, that voided, withdrew or corrected an entry.
STATUS_FIELDS = tuple(name for name in DERIVED_FIELDS if name != "hash")
# No hash covers these, and another version may have worked them out by another rule.
_CALCULATED_FIELDS = {"too_noisy", "planned_half_width"}
# The columns of a release's CSV that hold hashed fields under other names.
_HASHED_COLUMNS = {"group", "interval_95_low", "interval_95_high", "rho", "exact", "mechanism", "adjacency"}

# The names that lead to a field, such as ("columns", "groups", "mean").
FieldPath = tuple[str, ...]


class Fields(NamedTuple):
    """The result of comparing a release's JSON or CSV file with its entry."""

    # The names of the fields that were edited.
    edited: list[str]
    # The names of the fields that differ, but that no hash covers.
    not_checked: list[str]
    # Whether the file itself says that the entry was withdrawn.
    says_withdrawn: bool


def may_be_one(text: str) -> bool:
    """Return whether a text may be one release's JSON or CSV, judging by how it starts."""
    return bool(re.match(r'\s*(\{|"?group"?,)', text))


def compared(text: str, entry: Release | Record, *, status_is_known: bool = True) -> Fields | None:
    """Return the fields in which a file differs from an entry, or None if it is not one release's JSON or CSV.

    A file need not say that its figure was later voided, withdrawn or corrected. If it does say so, that must be true,
    unless `status_is_known` is False because later entries could not be read. A file that has a field twice raises
    `formats.RepeatedName`.
    """
    try:
        rows = _rows_to_compare(text, entry)
    except formats.RepeatedName:
        raise
    except (*formats.UNREADABLE, csv.Error):
        rows = None
    if rows is None:
        return None
    edited: set[str] = set()
    not_checked: set[str] = set()
    file_rows, entry_rows, hashed_rows = rows
    for path, value in _differences(file_rows, entry_rows, hashed_rows, path=()):
        names = not_checked if _may_differ(path, value, status_is_known) else edited
        names.add(path[-1] if path else "its number of rows")
    says_withdrawn = bool(file_rows and file_rows[0].get("withdrawn_by"))
    return Fields(edited=sorted(edited), not_checked=sorted(not_checked), says_withdrawn=says_withdrawn)


def _rows_to_compare(text: str, entry: Release | Record) -> tuple[list[Json], list[Json], list[Json]] | None:
    """Return three lists of rows: the file's, the entry's in the same form, and the hashed fields of the entry's.

    JSON counts as one row. Return None if the text does not look like one release's JSON or CSV.
    """
    if not may_be_one(text):
        return None
    content = formats.content_of(entry)
    if text.lstrip().startswith("{"):
        file_fields = formats.parse(text)
        is_an_entry = file_fields.keys() & {"kind", "roster", "mean", "previous_hash"}
        return ([file_fields], [entry.to_json()], [content]) if is_an_entry else None
    entry_rows = _parse_csv("\n".join(json_and_csv.groups_csv(entry)))
    hashed_names = _HASHED_COLUMNS | set(content)
    for column in content.get("columns", ()):
        hashed_names.update(column)
    hashed_rows = [{name: cell for name, cell in row.items() if cell and name in hashed_names} for row in entry_rows]
    return _parse_csv(text), entry_rows, hashed_rows


def _parse_csv(text: str) -> list[Json]:
    """Return the non-empty rows of CSV text as dicts by column name. Refuse a ragged row or a repeated name."""
    header, *rows = (row for row in csv.reader(io.StringIO(text), strict=True) if row)
    return [formats.without_repeats([*zip(header, row, strict=True)]) for row in rows]


def _differences(actual: Any, expected: Any, hashed: Any, path: FieldPath) -> Iterator[tuple[FieldPath, Any]]:
    """Yield the path and the file's value for each field in which a file differs from its entry, at any depth.

    `actual` is a value from the file, `expected` is the entry's value at the same `path`, and `hashed` is the part of
    that which the entry's hash covers. A hashed field that the file lacks is yielded with None. Other fields may be
    absent, since earlier versions wrote fewer of them.
    """
    if isinstance(actual, dict) and isinstance(expected, dict):
        hashed = hashed or {}
        for name, value in hashed.items():
            if value is not None and name not in actual:
                yield (*path, name), None
        for name, value in actual.items():
            if name in expected:
                yield from _differences(value, expected[name], hashed.get(name), (*path, name))
            else:
                yield (*path, name), value
    elif isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        for index, (actual_item, expected_item) in enumerate(zip(actual, expected, strict=True)):
            hashed_item = hashed[index] if hashed else None
            yield from _differences(actual_item, expected_item, hashed_item, path)
    elif actual != expected or isinstance(actual, bool) != isinstance(expected, bool):
        # The types are compared too, because True == 1 in Python.
        yield path, actual


def _may_differ(path: FieldPath, value: Any, status_is_known: bool) -> bool:
    """Return True if an unedited file can have this value at `path`, although the entry has another.

    `path` is the names that lead to a field, such as ("columns", "groups", "mean"). `status_is_known` is False if later
    entries, which may have voided, withdrawn or corrected this one, could not be read.
    """
    if not path:
        return False
    *parents, name = path
    if not parents and name in STATUS_FIELDS:
        # The file may have been written before the entry was voided, withdrawn or corrected.
        is_empty = value in (None, "")
        return is_empty or not status_is_known
    if not parents and name in _PRINTED_BESIDE_ENTRY:
        # The ledger does not keep these fields, so there is nothing to compare them with.
        return True
    # Another version may calculate these fields differently, for the entry or for one of its columns or groups.
    return name in _CALCULATED_FIELDS and all(parent in ("columns", "groups") for parent in parents)
