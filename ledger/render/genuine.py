"""Reads a published file back, and finds where it differs from what its entry gives."""

import csv
import io
import re
from dataclasses import dataclass, replace

from ledger.audit import search
from ledger.audit.publishing import Table
from ledger.audit.verify import verify_ledger
from ledger.model import formats
from ledger.model.entries import DERIVED_FIELDS, Json, Record, Release
from ledger.model.receipt import Receipt
from ledger.render import data, published, words
from ledger.store.store import Store

# What a command prints beside the entry: how it came about, and not what it says.
_BESIDE = {"ledger", "replayed", "roster_epsilon", "over_budget", "others_over_budget", "warning", "repeats"}
_BESIDE |= {"new_roster", "similar_rosters"}
# A file may be from a version with fewer fields, but it cannot be without these.
_NEEDED = {"receipt", "id", "roster", "column", "unit", "epsilon", "group_size", "mean", "by_public", "where_public"}


def receipts_in(text: str) -> list[Receipt]:
    return Receipt.parse_each(list(dict.fromkeys(re.findall(r"\b[0-9]{1,18}:[0-9a-f]{64}\b", text))))


def differences(text: str, entry: Release | Record, *, with_status: bool = False) -> list[str]:
    """The fields that differ. Unless `with_status`, a file need not know that its figure was later taken back."""
    as_first_written = replace(entry, voided_by=None, withdrawn_by=None, superseded_by=None)
    found = _differences(text, entry, strict=with_status)
    return found if with_status or not found else _differences(text, as_first_written, strict=False) and found


def _differences(text: str, entry: Release | Record, *, strict: bool) -> list[str]:
    start = text.lstrip()[:1]
    if start in ("<", "*"):
        table = Table((entry,))
        expected = published.as_html(table) if start == "<" else "\n".join(published.as_markdown(table))
        # Even a page's style can change what a reader sees, so all of it counts.
        return [] if text.split() == expected.split() else ["its text or its style"]
    try:
        if start == "{":
            rows, expected_rows, needed = [formats.parse(text)], [entry.to_json()], {"groups", "interval_95", *_NEEDED}
        else:
            rows, expected_rows, needed = _csv(text), _csv("\n".join(data.groups_csv(entry))), {"group", *_NEEDED}
    except (*formats.UNREADABLE, csv.Error):
        return ["its form"]
    if len(rows) != len(expected_rows):
        return ["its number of rows"]
    needed |= {name for name in DERIVED_FIELDS if strict and expected_rows[0].get(name)}
    return sorted(
        {
            name
            for row, expected in zip(rows, expected_rows, strict=True)
            for name in _fields(row, expected, needed, strict)
        }
    )


def _csv(text: str) -> list[Json]:
    header, *rows = (row for row in csv.reader(io.StringIO(text), strict=True) if row)
    return [dict(zip(header, row, strict=True)) for row in rows]


def _fields(row: Json, expected: Json, needed: set[str], strict: bool) -> list[str]:
    def is_same(name: str) -> bool:
        if name in DERIVED_FIELDS and not row[name] and not strict:
            return True
        if name == "groups" and isinstance(groups := row[name], list) and len(groups) == len(expected[name] or ()):
            pairs = zip(groups, expected[name] or (), strict=True)
            return all(
                isinstance(given, dict) and not _fields(given, ours, {"group", "mean"}, strict) for given, ours in pairs
            )
        return name in expected and row[name] == expected[name]

    return [*(needed - row.keys()), *(name for name in row.keys() - _BESIDE if not is_same(name))]


@dataclass(frozen=True)
class Verdict:
    """A file is genuine if it has no problems. Its figure may still have been taken back: `status` says."""

    entry: Release | Record | None
    problems: tuple[str, ...]

    @property
    def ok(self) -> bool:
        return not self.problems

    @property
    def status(self) -> list[str]:
        return [sentence for sentence, _ in words.status(self.entry)] if self.entry else []

    def to_json(self) -> Json:
        fields = {
            name: getattr(self.entry, name, None)
            for name in ("id", "receipt", "voided_by", "withdrawn_by", "superseded_by")
        }
        return {"ok": self.ok, "problems": self.problems, **fields, "status": self.status}


def check(store: Store, text: str) -> Verdict:
    """Verify the ledger, and hold a published file to the entry that its receipt names."""
    receipts = receipts_in(text)
    if len(receipts) != 1:
        return Verdict(None, (f"It holds {len(receipts) or 'no'} receipts, where one release's file has exactly one.",))
    store.open()
    if problems := verify_ledger(store, receipts).problems:
        return Verdict(None, problems)
    entry = search.entry(store, receipts[0].id)
    if not isinstance(entry, Release | Record):
        return Verdict(None, (f"Its receipt is that of entry {entry.id}, which published no figure.",))
    found = differences(text, entry)
    return Verdict(
        entry, (f"It was edited. It differs from entry {entry.id} in: {', '.join(found)}.",) if found else ()
    )
