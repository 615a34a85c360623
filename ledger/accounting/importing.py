"""`record --from`: many releases made elsewhere, all or nothing, and each only once."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

from ledger import limits, sources
from ledger.accounting import spending
from ledger.accounting.records import check_date, draft_of
from ledger.errors import Conflict, InvalidOption, Refusal
from ledger.model.entries import Json, json_value
from ledger.model.fingerprints import fingerprint
from ledger.model.formats import canonical, digest
from ledger.model.requests import FileOptions, RecordRequest
from ledger.sources import numerals
from ledger.sources.failures import hiding_raw_values
from ledger.sources.table import Reading, as_text
from ledger.sources.titles import is_total
from ledger.store.log import Log
from ledger.store.store import Store
from ledger.values import exact, names

_HEADERS = (*RecordRequest.options(), "lower", "upper")
_NUMBERS = ("epsilon", "lower", "upper", "group_size", "mean")
_DATE_FORMATS = ("%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%d-%b-%Y")


@dataclass(frozen=True)
class Imported:
    added: int
    already_recorded: int
    epsilon: Decimal
    # Undated rows that equal earlier ones, in a file that has since lost or changed some: they may be repeats.
    counted_again: int
    ignored_columns: tuple[str, ...]
    dry_run: bool
    receipt: str | None

    def to_json(self) -> Json:
        return dict(json_value(self))


@dataclass(frozen=True)
class _Row:
    place: str
    request: RecordRequest
    row_id: str  # The row's content, and which of the rows with that content it is.


def import_file(store: Store, source: sources.Source, options: FileOptions, *, dry_run: bool) -> Imported:
    reading = Reading(("epsilon", "roster"), options, whole_rows=True)
    rows, ignored = _read(source, reading, store.clock())
    # Standard input may be another file each time, so its rows are never taken for repeats.
    file_id = digest(canonical([source.identity, options.sheet and names.fold(options.sheet)])) if source.path else None
    receipt = None
    if dry_run and store.awaits_first_write():
        new, again = _new_rows(None, rows, None)
    elif dry_run:
        with store.read() as log:
            new, again = _new_rows(log, rows, file_id)
    else:
        with store.write() as appender:
            new, again = _new_rows(appender, rows, file_id)
            for row, row_id in new:
                draft = replace(draft_of(row.request), source=source.name, import_file=file_id, import_row=row_id)
                receipt = appender.append(draft).receipt
    epsilon = exact.total(row.request.epsilon for row, _ in new)
    return Imported(len(new), len(rows) - len(new), epsilon, again, ignored, dry_run, receipt)


def _new_rows(log: Log | None, rows: list[_Row], file_id: str | None) -> tuple[list[tuple[_Row, str]], int]:
    """The rows to add, each with the row_id to store, and how many of them may be repeats.

    A key or a date identifies a row. Any other row is known only as part of an edition of the file: one whose rows
    are all still there. Without such an edition this may be a new list under the old name, and every row counts.
    """
    stored = log.imported_rows(file_id) if log and file_id else {}
    editions: dict[str, set[str]] = {}
    for edition, _, row_id in (each.partition(":") for each in stored):
        if edition != "dated":
            editions.setdefault(edition, set()).add(row_id)
    row_ids = {row.row_id for row in rows}
    intact = [edition for edition, earlier in editions.items() if earlier <= row_ids]
    edition = max(intact, key=lambda each: len(editions[each]), default=str(len(editions) + 1))
    seen_before = set().union(*editions.values())

    new, again = [], 0
    for row in rows:
        if row.request.key:
            try:
                if not (log and spending.under_key(log, row.request.key, [fingerprint(row.request)])):
                    new.append((row, f"dated:{row.row_id}"))
            except Conflict as conflict:
                raise Conflict(f"{row.place}: {conflict} Nothing was recorded.") from None
        elif (row_id := f"{'dated' if row.request.released_at else edition}:{row.row_id}") not in stored:
            new.append((row, row_id))
            again += row.row_id in seen_before
    return new, again


def _read(source: sources.Source, reading: Reading, now: datetime) -> tuple[list[_Row], tuple[str, ...]]:
    rows: list[_Row] = []
    problems: list[str] = []
    occurrences = Counter[str]()
    keys: set[str] = set()
    with hiding_raw_values(source.typed_name), sources.open_table(source, reading) as table:
        table.index("roster")  # Refuses a file that lacks it.
        columns, ignored = _columns(table.name, table.header)
        for line, cells in table.rows():
            if not any(as_text(cell) for cell in cells):
                continue
            place = table.place([line])
            if len(rows) >= limits.MAX_IMPORT_ROWS:
                raise Refusal(f"{table.name} has over {limits.MAX_IMPORT_ROWS:,} rows. Split it.")
            try:
                if len(cells) != len(table.header):
                    raise Refusal("the row has more or fewer fields than the header.")
                request = _request({name: cells[index] for name, index in columns.items()}, reading)
                check_date(request, now)
                if is_total(request.roster) or is_total(as_text(cells[0])):
                    raise Refusal("this looks like a row of totals. Delete it.")
                if request.key in keys:
                    raise Refusal("an earlier row has the same key.")
            except (InvalidOption, Refusal) as error:
                cause = f'"{error.option}" {error.problem}' if isinstance(error, InvalidOption) else error.args[0]
                problems.append(f"{place}: {cause}")
                if len(problems) == limits.MAX_LINES_NAMED:
                    break
                continue
            if request.key:
                keys.add(request.key)
            content = digest(canonical([fingerprint(request), request.analyst, request.purpose, request.key]))
            occurrences[content] += 1
            rows.append(_Row(place, request, f"{content[:32]}-{occurrences[content]}"))
    if problems or not rows:
        raise Refusal("\n".join(problems or [f"{source.name} has no rows."]))
    return rows, ignored


def _columns(name: str, header: Sequence[str]) -> tuple[dict[str, int], tuple[str, ...]]:
    """Where each option is, and the headers that name none. Released at, released-at and --released-at are one."""
    columns: dict[str, int] = {}
    ignored = []
    for index, title in enumerate(header):
        option = re.sub(r"[\s_-]+", "_", names.fold(title)).strip("_")
        if option in columns:
            raise Refusal(f'{name} has two columns for "{option}". Remove one.')
        if option in _HEADERS:
            columns[option] = index
        elif meant := ["released_at"] if option == "date" else names.similar(option, _HEADERS, cutoff=0.8):
            # Entries are for ever, so a slip in a header must not quietly drop its column.
            if meant[0] not in map(names.fold, header):
                raise Refusal(f'{name}: rename the column "{title}" to "{meant[0]}", or remove it.')
            ignored.append(title)
        elif option:
            ignored.append(title)
    return columns, tuple(ignored)


def _request(cells: dict[str, Any], reading: Reading) -> RecordRequest:
    given: dict[str, Any] = {name: text for name, cell in cells.items() if (text := as_text(cell))}
    for name in _NUMBERS:
        if name in given and isinstance(cells[name], str):
            given[name] = _number(name, given[name], reading.options.decimal)
    if "released_at" in given and not isinstance(cells["released_at"], date):
        given["released_at"] = _date(given["released_at"])
    if "bounds" in given:
        given["bounds"] = [_number("bounds", end, reading.options.decimal) for end in given["bounds"].split()]
    if "lower" in given or "upper" in given:
        given["bounds"] = [given.pop(end) for end in ("lower", "upper") if end in given]
    return RecordRequest.parse(given)


@functools.lru_cache(maxsize=1024)
def _number(name: str, text: str, decimal: str | None) -> str:
    """A number as a spreadsheet saves it, in plain digits."""
    prefix, numeral, suffix = numerals.split(text)
    style = numerals.style_of(numeral, decimal)
    if style is None or suffix or prefix not in ("", "-", "+", "−"):
        return text
    if style.doubtful and not decimal:
        if name == "group_size":  # People come in whole numbers.
            return re.sub("[.,]", "", numeral)
        if name != "epsilon" or style.grouping:  # No one spends thousands, so 1.250 is a decimal.
            raise InvalidOption(name, 'has two readings. State the decimal mark with --decimal "." or --decimal ",".')
    return prefix + style.plain(numeral)


def _date(text: str) -> object:
    readings = set()
    for form in _DATE_FORMATS if not re.match(r"\d{4}-", text) else ():
        try:
            readings.add(datetime.strptime(text, form).replace(tzinfo=UTC))
        except ValueError:
            continue
    if len(readings) > 1:
        raise InvalidOption("released_at", "could be day first or month first. Write it year first: 2027-01-31.")
    return readings.pop() if readings else text
