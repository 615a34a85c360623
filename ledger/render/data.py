"""Entries and reports for programs and spreadsheets: JSON and CSV, a line at a time."""

import csv
import json
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from ledger.model.entries import AnyEntry, Json
from ledger.model.outcome import Outcome
from ledger.render.layout import safe

if TYPE_CHECKING:
    from ledger.accounting.report import Report

_EXACT_FIELDS = {"epsilon", "lower", "upper", "sensitivity", "fill_missing", "budget"}
_EXACT_FIELDS |= {"roster_epsilon", "lifetime_epsilon", "voided_epsilon", "budget_spent", "tight_epsilon"}
_ESTIMATE = ("group_size", "mean", "mean_error", "interval_95_low", "interval_95_high")
_WHO = (
    "id",
    "kind",
    "released_at",
    "recorded_at",
    "analyst",
    "recorded_by",
    "roster",
    "purpose",
    "key",
    "job",
    "period",
)
_WHAT = (
    "source",
    "column",
    "lower",
    "upper",
    "unit",
    "epsilon",
    "sensitivity",
    "noise_scale",
    "fill_missing",
    "by_public",
    "where_public",
)
_REPORT = (
    "roster",
    "releases",
    "epsilon",
    "lifetime_epsilon",
    "voided_epsilon",
    "budget",
    "budget_per",
    "budget_period",
    "budget_spent",
    "over_budget",
)


def document(content: Any) -> list[str]:
    return [json.dumps(content, indent=2)]


def array(items: Iterable[Json]) -> Iterator[str]:
    """A JSON array with an item on each line."""
    held = "["
    for item in items:
        yield held if held == "[" else f"{held},"
        held = json.dumps(item)
    yield held
    yield "]"


class _Digits(Decimal):
    def __str__(self) -> str:
        return f"{self:f}"


class _Echo:
    def write(self, line: str) -> str:
        return line


def _cell(field: str, value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    if field in _EXACT_FIELDS:
        return _Digits(value)
    text = safe(value)
    # A spreadsheet would run it as a formula; after an apostrophe it is text.
    return f"'{text}" if unicodedata.normalize("NFKC", text.lstrip()[:1]) in ("=", "+", "-", "@") else text


def _csv(fields: Sequence[str], rows: Iterable[Json]) -> Iterator[str]:
    # All text is quoted, so that no other separator in it can start a cell.
    writer = csv.writer(_Echo(), quoting=csv.QUOTE_NONNUMERIC, lineterminator="")
    yield ",".join(fields)
    for row in rows:
        yield writer.writerow([_cell(field, row.get(field)) for field in fields])


def _flat(content: Json) -> Json:
    return content | dict(zip(_ESTIMATE[-2:], content["interval_95"] or (None, None), strict=True))


def entries_csv(entries: Iterable[AnyEntry]) -> Iterator[str]:
    """A row an entry."""
    rows = (_flat(entry.to_json()) for entry in entries)
    return _csv((*_WHO, *_WHAT, *_ESTIMATE, "budget", "per", "voids", "reason", "voided_by", "receipt"), rows)


def groups_csv(entry: AnyEntry | Outcome[AnyEntry]) -> Iterator[str]:
    """A row a group. They share the entry's one epsilon."""
    content = entry.to_json()
    rows = (_flat(content | group) for group in content["groups"] or [{}])
    outcome = [name for name in ("replayed", "roster_epsilon", "over_budget", "warning") if name in content]
    return _csv(("group", *_ESTIMATE, *_WHO, *_WHAT, "receipt", *outcome, "voided_by"), rows)


def report_csv(report: "Report") -> Iterator[str]:
    fields = (*_REPORT, "tight_epsilon") if report.delta else _REPORT
    return _csv(fields, (roster.to_json() for roster in report.rosters))
