"""Reads a published file back, and holds it to the entry that its receipt names."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ledger.audit import search
from ledger.audit.publishing import Table
from ledger.audit.verdicts import Verdict
from ledger.audit.verify import verify_ledger
from ledger.model import formats
from ledger.model.entries import DERIVED_FIELDS, Json, Record, Release
from ledger.model.receipt import Receipt
from ledger.render import data, published, seals, words
from ledger.store.store import Store

# No hash covers these. They say how an entry came about, or are worked out by a rule that a later version may change.
_NOT_HASHED = {"ledger", "replayed", "warning", "repeats", "new_roster", "similar_rosters"}
_NOT_HASHED |= {"too_noisy", "planned_half_width"}
_NOT_HASHED |= {"roster_epsilon", "roster_delta", "roster_exact_releases", "over_budget", "others_over_budget"}
# The columns of a release's CSV that hold hashed fields under other names.
_HASHED_COLUMNS = {"group", "interval_95_low", "interval_95_high", "rho", "exact", "mechanism", "adjacency"}


@dataclass(frozen=True, kw_only=True)
class Published(Verdict):
    """A genuine file's figure may still have been taken back: `status` says."""

    entry: Release | Record | None = None
    fields_not_checked: tuple[str, ...] = ()

    @property
    def status(self) -> list[str]:
        return [sentence for sentence, _ in words.status(self.entry)] if self.entry else []

    @property
    def scope(self) -> list[str]:
        names = ", ".join(self.fields_not_checked)
        return [f"Not checked, since the entry's hash does not cover them: {names}."] if names else []

    def to_json(self) -> Json:
        fields = {name: getattr(self.entry, name, None) for name in ("id", "receipt", *DERIVED_FIELDS[1:])}
        return super().to_json() | fields | {"status": self.status, "fields_not_checked": self.fields_not_checked}


def receipts_in(text: str) -> list[Receipt]:
    return Receipt.parse_each(list(dict.fromkeys(re.findall(r"\b[0-9]{1,18}:[0-9a-f]{64}\b", text))))


def check(store: Store, text: str) -> Published:
    """Verify the ledger, and hold a published file to its entry."""
    if not (receipts := receipts_in(text)):
        return Published(
            not_checked="It holds no receipt, so it names no entry. Look for it with dp-ledger audit list."
        )
    store.open()
    verification = verify_ledger(store, receipts)
    if verification.problems:
        return Published(problems=verification.problems)
    entry = search.entry(store, receipts[0].id) if len(receipts) == 1 and receipts[0].id else None
    return held_to(text, entry) if isinstance(entry, Release | Record) else _by_its_seal(text, None)


def held_to(text: str, entry: Release | Record) -> Published:
    """A file need not know that its figure was later taken back."""
    try:
        found = _rows(text, entry)
    except formats.RepeatedName as name:
        return Published(entry=entry, problems=(f'It was edited. It has "{name}" twice.',))
    except (*formats.UNREADABLE, csv.Error):
        found = None
    if found is None:
        as_first_written = replace(entry, voided_by=None, withdrawn_by=None, superseded_by=None)
        # Even a page's style can change what a reader sees, so all of it counts.
        is_ours = any(text.split() == _table_like(text, each).split() for each in (entry, as_first_written))
        return Published(entry=entry) if is_ours else _by_its_seal(text, entry)
    given, ours, hashed = found
    differing = _differences(given, ours, hashed, "its number of rows")
    if fields := ", ".join(sorted(set(differing))):
        return Published(entry=entry, problems=(f"It was edited. It differs from entry {entry.id} in: {fields}.",))
    return Published(entry=entry, fields_not_checked=tuple(sorted(_NOT_HASHED & given[0].keys())))


def shows_its_status(text: str, entry: Release) -> bool:
    """False for a file from before its figure was withdrawn."""
    found = _rows(text, entry) if entry.withdrawn_by else None
    return not entry.withdrawn_by or (bool(found[0][0].get("withdrawn_by")) if found else "withdrawn" in text)


def _table_like(text: str, entry: Release | Record) -> str:
    table = Table.of(entry)
    return published.as_html(table) if text.lstrip().startswith("<") else "\n".join(published.as_markdown(table))


def _by_its_seal(text: str, entry: Release | Record | None) -> Published:
    if seals.is_broken(text):
        return Published(entry=entry, problems=("It was edited: its text does not match its own checksum.",))
    ids = [str(receipt.id) for receipt in receipts_in(text)]
    command = f"dp-ledger table {' '.join(ids)}" if len(ids) > 1 else f"dp-ledger audit show {ids[0] if ids else 'ID'}"
    return Published(
        entry=entry,
        not_checked="Only one release's JSON or CSV, or its table as this version writes it, can be checked. "
        f"The receipts in this file are the ledger's. To compare its figures by eye, run: {command}",
    )


def _rows(text: str, entry: Release | Record) -> tuple[list[Json], list[Json], list[Json]] | None:
    """The file's rows, the entry's in the same form, and the hashed part of those. None if it is no release's form."""
    content = formats.content_of(entry)
    if text.lstrip().startswith("{"):
        given = formats.parse(text)
        is_an_entry = given.keys() & {"kind", "roster", "mean", "previous_hash"}
        return ([given], [entry.to_json()], [content]) if is_an_entry else None
    if not re.match(r'\s*"?group"?,', text):
        return None
    ours = _csv("\n".join(data.groups_csv(entry)))
    hashed = _HASHED_COLUMNS.union(content, *content.get("columns", ()))
    return _csv(text), ours, [{name: cell for name, cell in row.items() if cell and name in hashed} for row in ours]


def _csv(text: str) -> list[Json]:
    header, *rows = (row for row in csv.reader(io.StringIO(text), strict=True) if row)
    return [formats.without_repeats([*zip(header, row, strict=True)]) for row in rows]


def _differences(given: Any, ours: Any, hashed: Any, name: str) -> Iterator[str]:
    """The fields that differ. Each hashed one must be there; an earlier version wrote fewer of the rest."""
    if isinstance(given, dict) and isinstance(ours, dict):
        yield from (field for field, value in (hashed or {}).items() if value is not None and field not in given)
        for field in given.keys() - _NOT_HASHED:
            if field not in ours:
                yield field
            elif given[field] or field not in DERIVED_FIELDS:
                yield from _differences(given[field], ours[field], (hashed or {}).get(field), field)
    elif isinstance(given, list) and isinstance(ours, list) and len(given) == len(ours):
        for index, (theirs, own) in enumerate(zip(given, ours, strict=True)):
            yield from _differences(theirs, own, hashed and hashed[index], name)
    elif given != ours:
        yield name
