"""Entries and reports for programs and spreadsheets: JSON and CSV, a line at a time."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from ledger.model.entries import AnyEntry, Json, Release
from ledger.model.outcome import Outcome
from ledger.render.shared import titles
from ledger.render.shared.terminal import safe
from ledger.values import formulas

if TYPE_CHECKING:
    from ledger.accounting.report import Report

_EXACT_FIELDS = re.compile(r"(\w+_)?(epsilon|delta)|rho|lower|upper|sensitivity|fill_missing|budget|budget_spent")

# The columns of each CSV form. New ones go at the end, for programs that count columns.
_ESTIMATE = "group_size mean mean_error interval_95_low interval_95_high"
_WHO = "id kind released_at recorded_at analyst recorded_by roster purpose key job period"
_WHAT = "source column lower upper unit epsilon sensitivity noise_scale fill_missing by_public where_public"
_LATER = "voided_by withdrawn_by superseded_by corrects delta rho exact mechanism adjacency statistic"
_ENTRY_COLUMNS = f"{_WHO} {_WHAT} {_ESTIMATE} budget per voids reason receipt {_LATER}"
_ENTRY_COLUMNS += " withdraws voided_epsilon groups present summary noise_dimensions"
_REPORT_COLUMNS = (
    "roster releases epsilon lifetime_epsilon voided_epsilon budget budget_per budget_period budget_spent over_budget"
)
_MORE_REPORT_COLUMNS = "delta exact_releases worst_case_epsilon worst_case_delta within breaches"


def document(content: Any) -> list[str]:
    return [json.dumps(content, indent=2)]


def array(items: Iterable[Json]) -> Iterator[str]:
    """A JSON array with an item on each line."""
    pending_line = "["
    for item in items:
        yield pending_line if pending_line == "[" else f"{pending_line},"
        pending_line = json.dumps(item)
    yield pending_line
    yield "]"


class Digits(Decimal):
    """A number that CSV gives in full, with no exponent."""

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
    if _EXACT_FIELDS.fullmatch(field):
        return Digits(value)
    return formulas.guarded(safe(value))


def as_csv(fields: Sequence[str], rows: Iterable[Json]) -> Iterator[str]:
    # All text is quoted, so that no other separator in it can start a cell.
    writer = csv.writer(_Echo(), quoting=csv.QUOTE_NONNUMERIC, lineterminator="")
    yield ",".join(fields)
    for row in rows:
        yield writer.writerow([_cell(field, row.get(field)) for field in fields])


def _flattened(content: Json) -> Json:
    low, high = content["interval_95"] or (None, None)
    stated = {name: value for name, value in (content["guarantee"] or {}).items() if name not in content}
    return content | stated | {"interval_95_low": low, "interval_95_high": high}


def _inner_figures(entry: Release) -> Iterator[str]:
    """Each mean that the entry's own `mean` is not, as it was drawn."""
    for column in entry.columns:
        prefix = f"{column.heading}, " if entry.has_several_columns else ""
        yield from (f"{prefix}{group.heading}: {group.mean!r}" for group in column.groups or ())
        if entry.has_several_columns:
            yield f"{column.heading}: {column.mean!r}"


def _entry_row(entry: AnyEntry) -> Json:
    """A voided epsilon has a column of its own, so that the epsilon column sums to what a report says."""
    row = _flattened(entry.to_json())
    groups = "; ".join(_inner_figures(entry)) if isinstance(entry, Release) else ""
    voided = {"epsilon": None, "delta": None, "voided_epsilon": row["epsilon"]} if entry.voided_by else {}
    return row | voided | {"groups": groups or None, "summary": titles.summary(entry)}


def entries_csv(entries: Iterable[AnyEntry]) -> Iterator[str]:
    """A row an entry."""
    return as_csv(_ENTRY_COLUMNS.split(), map(_entry_row, entries))


def groups_csv(entry: AnyEntry | Outcome[AnyEntry]) -> Iterator[str]:
    """A row for each column and group. They share the entry's one epsilon."""
    content = entry.to_json()
    outcome = "replayed roster_epsilon over_budget warning" if isinstance(entry, Outcome) else ""
    fields = (
        f"group {_ESTIMATE} {_WHO} {_WHAT} receipt {outcome} {_LATER} present too_noisy title noise_dimensions name"
    )
    rows = (content | column | group for column in content["columns"] or [{}] for group in column.get("groups") or [{}])
    return as_csv(fields.split(), map(_flattened, rows))


def report_csv(report: "Report") -> Iterator[str]:
    tight, others = ("tight_epsilon", "tight_delta anytime_epsilon anytime_delta") if report.delta else ("", "")
    rows = (roster.to_json() | {"breaches": len(roster.breaches)} for roster in report.rosters)
    return as_csv(f"{_REPORT_COLUMNS} {tight} {_MORE_REPORT_COLUMNS} {others}".split(), rows)
