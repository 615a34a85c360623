"""Entries and reports for programs and spreadsheets: JSON and CSV, a line at a time."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from ledger.model.entries import AnyEntry, Json, Release
from ledger.model.outcome import Outcome
from ledger.model.queries import EntryFilter
from ledger.render.shared import titles
from ledger.render.shared.terminal import safe
from ledger.values import formulas

if TYPE_CHECKING:
    from ledger.accounting.report import Report

# The fields whose exact numbers JSON holds as strings. CSV writes them as numbers.
_EXACT_FIELDS = re.compile(r"(\w+_)?(epsilon|delta)|rho|lower|upper|sensitivity|fill_missing|budget(_spent|_left)?")

# The columns of each CSV form. New ones go at the end, for programs that count columns.
_ESTIMATE = "group_size mean mean_error interval_95_low interval_95_high"
_WHO = "id kind released_at recorded_at analyst recorded_by roster purpose key job period"
_WHAT = "source column lower upper unit epsilon sensitivity noise_scale fill_missing by_public where_public"
_LATER = "voided_by withdrawn_by superseded_by corrects delta rho exact mechanism adjacency statistic"
_ENTRY_COLUMNS = f"{_WHO} {_WHAT} {_ESTIMATE} budget per voids reason receipt {_LATER}"
_ENTRY_COLUMNS += " withdraws voided_epsilon groups present summary noise_dimensions held_against accepted_by accepts"
_REPORT_COLUMNS = (
    "roster releases epsilon lifetime_epsilon voided_epsilon budget budget_per budget_period budget_spent over_budget"
)
_MORE_REPORT_COLUMNS = "delta exact_releases worst_case_epsilon worst_case_delta within breaches"
_BUDGET_COLUMNS = "budget_share_used budget_left"


def document(content: Any) -> list[str]:
    """Return `content` as indented JSON, in a list of one string, since callers print lists of lines."""
    return [json.dumps(content, indent=2)]


def array(items: Iterable[Json]) -> Iterator[str]:
    """Yield the lines of a JSON array, with one item on each line, without holding all the items in memory.

    Each line is held back until the next item arrives, because only then is it known to need a comma.
    """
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
    """A stand-in for a file that returns what is written to it, so that `csv.writer.writerow` returns its line."""

    def write(self, line: str) -> str:
        return line


def _cell(field: str, value: Any) -> Any:
    """Return a JSON value in the form to give to the CSV writer.

    A boolean becomes "true" or "false". An exact number, which JSON holds as a string, becomes a number. Other text has
    its control characters escaped, and is guarded so that a spreadsheet does not run it as a formula.
    """
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    if _EXACT_FIELDS.fullmatch(field):
        return Digits(value)
    return formulas.guarded(safe(value))


def as_csv(fields: Sequence[str], rows: Iterable[Json]) -> Iterator[str]:
    """Yield lines of CSV, without line ends: a header of `fields`, and then those fields of each row."""
    # All text is quoted, so that no other separator in it can start a cell.
    writer = csv.writer(_Echo(), quoting=csv.QUOTE_NONNUMERIC, lineterminator="")
    yield ",".join(fields)
    for row in rows:
        yield writer.writerow([_cell(field, row.get(field)) for field in fields])


def _flattened(content: Json) -> Json:
    """Return an entry's JSON with its nested values added as top-level fields, for a row of CSV.

    These are the two ends of the 95% interval, and the fields of the stated guarantee that the entry does not have.
    """
    low, high = content["interval_95"] or (None, None)
    stated = {name: value for name, value in (content["guarantee"] or {}).items() if name not in content}
    return content | stated | {"interval_95_low": low, "interval_95_high": high}


def _inner_figures(entry: Release) -> Iterator[str]:
    """Yield a text such as "Sales: 51234.5" for each group's mean, and for each column's if there are several.

    These are the means that the entry's top-level `mean` does not give. They are not rounded.
    """
    for column in entry.columns:
        prefix = f"{column.heading}, " if entry.has_several_columns else ""
        yield from (f"{prefix}{group.heading}: {group.mean!r}" for group in column.groups or ())
        if entry.has_several_columns:
            yield f"{column.heading}: {column.mean!r}"


def _entry_row(entry: AnyEntry) -> Json:
    """Return an entry's row for the CSV list of entries.

    A voided entry's epsilon moves to `voided_epsilon`, so that the epsilon column sums to what a report says.
    """
    row = _flattened(entry.to_json())
    groups = "; ".join(_inner_figures(entry)) if isinstance(entry, Release) else ""
    voided = {"epsilon": None, "delta": None, "voided_epsilon": row["epsilon"]} if entry.voided_by else {}
    return row | voided | {"groups": groups or None, "summary": titles.summary(entry)}


def entries_csv(entries: Iterable[AnyEntry], entry_filter: EntryFilter) -> Iterator[str]:
    """Return the lines of a CSV table that has one row for each entry. A filter with `affecting` adds two columns."""
    more_columns = ["relation", "in_worst_case"] if entry_filter.affecting else []
    return as_csv([*_ENTRY_COLUMNS.split(), *more_columns], map(_entry_row, entries))


def groups_csv(entry: AnyEntry | Outcome[AnyEntry]) -> Iterator[str]:
    """Return the lines of a CSV table of one entry, with a row for each of its columns and groups.

    Each row has the entry's fields, overridden by the column's and then the group's. So every row repeats the entry's
    one epsilon, which they share. `[{}]` gives one row where there are no columns or no groups.
    """
    content = entry.to_json()
    outcome = "replayed roster_epsilon over_budget warning" if isinstance(entry, Outcome) else ""
    fields = (
        f"group {_ESTIMATE} {_WHO} {_WHAT} receipt {outcome} {_LATER} present too_noisy title noise_dimensions name "
        "held_against accepted_by"
    )
    rows = (content | column | group for column in content["columns"] or [{}] for group in column.get("groups") or [{}])
    return as_csv(fields.split(), map(_flattened, rows))


def report_csv(report: "Report") -> Iterator[str]:
    """Return the lines of a CSV table that has one row of totals for each roster.

    A report that was made for a given delta has more columns, for its tight and anytime bounds on epsilon.
    """
    tight, others = ("tight_epsilon", "tight_delta anytime_epsilon anytime_delta") if report.delta else ("", "")
    rows = (roster.to_json() | {"breaches": len(roster.breaches)} for roster in report.rosters)
    return as_csv(f"{_REPORT_COLUMNS} {tight} {_MORE_REPORT_COLUMNS} {others} {_BUDGET_COLUMNS}".split(), rows)
