"""Reads the rows of a file for `record --from`."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from itertools import islice
from typing import Any

from ledger import limits, sources
from ledger.accounting.records import check_date
from ledger.errors import InvalidOption, Refusal, Text, joined, message
from ledger.model.fingerprints import fingerprint
from ledger.model.formats import canonical, digest
from ledger.model.requests import FileOptions, RecordRequest
from ledger.sources import numerals
from ledger.sources.failures import hiding_raw_values
from ledger.sources.table import Reading, as_text, no_shortcut
from ledger.sources.titles import is_total
from ledger.values import names

_HEADERS = (*RecordRequest.options(), "lower", "upper")
_UNTITLED = "(no title)"
_NUMBERS = ("epsilon", "delta", "rho", "lower", "upper", "group_size", "mean")
_DATE_FORMATS = ("%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%d-%b-%Y")
_YES_OR_NO = dict.fromkeys(["true", "yes", "y", "1", "x"], True) | dict.fromkeys(["false", "no", "n", "0"], False)
_MAY_STATE_A_GUARANTEE = re.compile(
    r"epsilon|delta|zcdp|mechanism|adjacen|neighbou?r|guarantee|gauss|laplace|sigma|r[eé]nyi|[εδρσμ]"
    r"|(^|_)(eps|rho|mu|mech|exact|noise(?!_scale)|noisy|dp|rdp|gdp|(un)?bounded|variance|std|stddev)(_|$)"
)


@dataclass(frozen=True)
class ImportRow:
    """One row of an imported file."""

    # Where the row is, for messages, such as "log.csv, line 3".
    location: str
    request: RecordRequest
    # A hash of the row's content, and its number among identical rows.
    id: str
    # The id that the row would have if it stated only its epsilon.
    epsilon_only_id: str


def _row_id(request: RecordRequest, seen: Counter[str]) -> str:
    """Return a row's id: a hash of its content, then "-1" for the first such row, "-2" for the next, and so on.

    `seen` counts the rows so far with each hash, and is updated.
    """
    content = digest(canonical([fingerprint(request), request.analyst, request.purpose, request.key]))
    seen[content] += 1
    return f"{content[:32]}-{seen[content]}"


def _with_epsilon_only(request: RecordRequest) -> RecordRequest:
    return replace(request, delta=None, mechanism=None, adjacency=None, statistic=None)


def read(source: sources.Source, options: FileOptions, now: datetime) -> tuple[list[ImportRow], tuple[str, ...]]:
    """Return the parsed rows of a file of releases to import, and the titles of the columns that are not used.

    The unused cells may hold a true mean, so none is kept. If any row is bad, the whole file is refused, with a message
    that lists the first few problems. `now` is used to refuse dates in the future.
    """
    reading = Reading(("roster",), options, whole_rows=True)
    rows: list[ImportRow] = []
    problems: list[Text] = []
    seen, seen_epsilon_only = Counter[str](), Counter[str]()
    seen_keys: set[str] = set()
    with hiding_raw_values(source.typed_name), sources.open_table(source, reading) as table:
        columns, ignored = _match_headers(table.name, table.header)
        if columns.keys().isdisjoint(["rho", "exact"]):
            table.index("epsilon")  # Refuses a file that lacks it.
        untitled_indexes = [index for index, title in enumerate(table.header) if not title.strip()]
        filled_rows = ((line, cells) for line, cells in table.rows(no_shortcut) if any(map(as_text, cells)))
        numbered_rows = list(islice(filled_rows, limits.MAX_IMPORT_ROWS + 1))
        if len(numbered_rows) > limits.MAX_IMPORT_ROWS:
            raise Refusal(f"{table.name} has over {limits.MAX_IMPORT_ROWS:,} rows. Split it.")
        for line, cells in numbered_rows:
            location = table.describe_lines([line])
            try:
                if len(cells) != len(table.header):
                    raise Refusal("the row has more or fewer fields than the header.")
                request = _parse_row({name: cells[index] for name, index in columns.items()}, reading)
                check_date(request, now)
                if is_total(request.roster) or is_total(as_text(cells[0])):
                    raise Refusal("this looks like a row of totals. Delete it.")
                if request.key in seen_keys:
                    raise Refusal("an earlier row has the same key.")
            except (InvalidOption, Refusal) as error:
                cause = error.as_field if isinstance(error, InvalidOption) else error.args[0]
                problems.append(message("{}: {}", location, cause))
                if len(problems) == limits.MAX_LINES_NAMED:
                    break
                continue
            if _UNTITLED not in ignored and any(as_text(cells[index]) for index in untitled_indexes):
                ignored += (_UNTITLED,)
            if request.key:
                seen_keys.add(request.key)
            id = _row_id(request, seen)
            has_more_than_epsilon = request.epsilon and (request.statistic or not request.guarantee.is_plain)
            epsilon_only_id = _row_id(_with_epsilon_only(request), seen_epsilon_only) if has_more_than_epsilon else id
            rows.append(ImportRow(location=location, request=request, id=id, epsilon_only_id=epsilon_only_id))
    if problems or not rows:
        raise Refusal(joined("\n", problems or [f"{source.name} has no rows."]))
    return rows, ignored


def _match_headers(name: str, header: Sequence[str]) -> tuple[dict[str, int], tuple[str, ...]]:
    """Return each option's column index, and the headers that name no option. `name` is the file's, for messages.

    "Released at", "released-at" and "--released-at" all name the same option. A header is refused if it may state a
    privacy guarantee, or looks like a misspelling of an option that has no column.
    """
    columns: dict[str, int] = {}
    ignored = []
    for index, title in enumerate(header):
        option = re.sub(r"[\s_-]+", "_", names.fold(title)).strip("_")
        if option in columns:
            raise Refusal(f'{name} has two columns for "{option}". Remove one.')
        if option in _HEADERS:
            columns[option] = index
        elif _MAY_STATE_A_GUARANTEE.search(option):
            raise Refusal(
                f'{name}: the column "{title}" may state a guarantee, so it cannot be passed over. Rename it to '
                "epsilon, delta, rho, exact, mechanism or adjacency, or remove it if it says nothing of the kind."
            )
        elif option:
            # Entries are for ever, so a slip in a header must not quietly drop its column.
            meant = _option_meant_by(option)
            if meant and meant not in map(names.fold, header):
                raise Refusal(f'{name}: rename the column "{title}" to "{meant}", or remove it.')
            ignored.append(title)
    return columns, tuple(ignored)


def _option_meant_by(unknown_header: str) -> str | None:
    """Return the option that an unknown header was probably meant to name, or None if it is like none of them."""
    if unknown_header == "date":
        return "released_at"
    return next(iter(names.similar(unknown_header, _HEADERS, cutoff=0.8)), None)


def _parse_row(cells: dict[str, Any], reading: Reading) -> RecordRequest:
    """Return the validated request for one row, whose `cells` are keyed by option name. Blank cells are left out."""
    options: dict[str, Any] = {name: text for name, cell in cells.items() if (text := as_text(cell))}
    for name in _NUMBERS:
        if name in options and isinstance(cells[name], str):
            options[name] = _parse_number(name, options[name], reading.options.decimal)
    if "released_at" in options and not isinstance(cells["released_at"], date):
        options["released_at"] = _parse_date(options["released_at"])
    if "exact" in options:
        options["exact"] = _YES_OR_NO.get(options["exact"].lower(), options["exact"])
    if "bounds" in options:
        options["bounds"] = [_parse_number("bounds", end, reading.options.decimal) for end in options["bounds"].split()]
    if "lower" in options or "upper" in options:
        options["bounds"] = [options.pop(end) for end in ("lower", "upper") if end in options]
    return RecordRequest.parse(options)


@functools.lru_cache(maxsize=1024)
def _parse_number(name: str, text: str, decimal: str | None) -> str:
    """Return a typed number as plain digits, such as "1200" for a group size of "1,200".

    `name` is its option, and `decimal` is the file's decimal mark, if the user stated one. Without it, three digits
    after a separator are ambiguous, but for some options only one reading makes sense.
    """
    if name == "group_size" and not decimal and re.fullmatch(r"[1-9][0-9]{0,2}[.,][0-9]{3}", text):
        return re.sub("[.,]", "", text)  # People come in whole numbers.
    if name in ("epsilon", "rho") and not decimal and re.fullmatch(r"[0-9]+\.[0-9]{3}", text):
        return text  # No one spends thousands, so 1.250 is a decimal.
    return numerals.plain_number(name, text, decimal)


def _parse_date(text: str) -> object:
    """Return a date typed in a common format as a UTC datetime. Refuse one that could be day first or month first.

    ISO dates and unrecognised text are returned unchanged, for the request's own parser to read or refuse.
    """
    if re.match(r"\d{4}-", text):
        return text
    readings = set()
    for form in _DATE_FORMATS:
        try:
            readings.add(datetime.strptime(text, form).replace(tzinfo=UTC))
        except ValueError:
            continue
    if len(readings) > 1:
        raise InvalidOption("released_at", "could be day first or month first. Write it year first: 2027-01-31.")
    return readings.pop() if readings else text
