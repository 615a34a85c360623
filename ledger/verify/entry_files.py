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
_BESIDE_THE_ENTRY = {"ledger", "replayed", "warning", "repeats", "new_roster", "similar_rosters"}
_BESIDE_THE_ENTRY |= {"roster_epsilon", "roster_delta", "roster_exact_releases", "over_budget", "others_over_budget"}
# No hash covers these, and another version may have worked them out by another rule.
_WORKED_OUT = {"too_noisy", "planned_half_width"}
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
    for path, value in _differences(*rows, ()):
        names = not_checked if _may_differ(path, value, status_is_known) else edited
        names.add(path[-1] if path else "its number of rows")
    return Fields(sorted(edited), sorted(not_checked), any(row.get("withdrawn_by") for row in rows[0][:1]))


def _rows_to_compare(text: str, entry: Release | Record) -> tuple[list[Json], list[Json], list[Json]] | None:
    """Return three lists of rows: the file's, the entry's in the same form, and the hashed fields of the entry's.

    JSON counts as one row. Return None if the text does not look like one release's JSON or CSV.
    """
    content = formats.content_of(entry)
    if text.lstrip().startswith("{"):
        file_fields = formats.parse(text)
        is_an_entry = file_fields.keys() & {"kind", "roster", "mean", "previous_hash"}
        return ([file_fields], [entry.to_json()], [content]) if is_an_entry else None
    if not re.match(r'\s*"?group"?,', text):
        return None
    entry_rows = _parse_csv("\n".join(json_and_csv.groups_csv(entry)))
    hashed = _HASHED_COLUMNS.union(content, *content.get("columns", ()))
    return (
        _parse_csv(text),
        entry_rows,
        [{name: cell for name, cell in row.items() if cell and name in hashed} for row in entry_rows],
    )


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
        yield from (((*path, name), None) for name, value in hashed.items() if value is not None and name not in actual)
        for name, value in actual.items():
            if name in expected:
                yield from _differences(value, expected[name], hashed.get(name), (*path, name))
            else:
                yield (*path, name), value
    elif isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        for index, (actual_item, expected_item) in enumerate(zip(actual, expected, strict=True)):
            yield from _differences(actual_item, expected_item, hashed and hashed[index], path)
    elif actual != expected or isinstance(actual, bool) != isinstance(expected, bool):
        yield path, actual


def _may_differ(path: FieldPath, value: Any, status_is_known: bool) -> bool:
    """Return True if an unedited file can have this value at `path`, although the entry has another.

    That is so for fields that a command prints beside the entry, and for some that are calculated and not hashed. It is
    also so for `voided_by`, `withdrawn_by` and `superseded_by` (`DERIVED_FIELDS[1:]`) if the file leaves them empty, or
    if the entry's present status is not known.
    """
    match path:
        case [name] if name in DERIVED_FIELDS[1:]:
            return value in (None, "") or not status_is_known
        case [name] if name in _BESIDE_THE_ENTRY:
            return True
        case [*within, name]:
            return name in _WORKED_OUT and set(within) <= {"columns", "groups"}
    return False
