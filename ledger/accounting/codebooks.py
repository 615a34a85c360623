"""Reads a codebook: a file, a frame or a list of dicts."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ledger import limits, sources
from ledger.errors import InvalidOption, Refusal
from ledger.model.codebook import Codebook, Line, problem
from ledger.model.requests import FileOptions, ReleaseRequest
from ledger.sources import numerals
from ledger.sources.failures import hiding_raw_values
from ledger.sources.table import Reading, Table, as_text, no_shortcut
from ledger.values import names

# Other words for a header. Passing over such a column would quietly change a release.
_OTHER_WORDS = {"min": "lower", "minimum": "lower", "low": "lower", "max": "upper", "maximum": "upper", "high": "upper"}
_OTHER_WORDS |= {"bounds": "lower", "band": "group", "fill missing": "missing", "ignore missing": "missing"}


def request_of(given: Mapping[str, Any], *, needs_a_column: bool = False) -> ReleaseRequest:
    """A release's request, with its codebook read in. Only data in memory may go without a column."""
    if given.get("codebook") is None:
        return ReleaseRequest.parse(given, ["column", "bounds"] if needs_a_column else ["bounds"])
    try:
        codebook = _read(sources.Source(given["codebook"]), FileOptions.parse({"decimal": given.get("decimal")}))
    except Refusal as refusal:
        raise InvalidOption("codebook", f"cannot be used. {refusal.args[0]}") from None
    return ReleaseRequest.parse({**given, "codebook": codebook})


def _read(source: sources.Source, options: FileOptions) -> Codebook:
    found: Codebook = {}
    with (
        hiding_raw_values(source.typed_name),
        sources.open_table(source, Reading(("column",), options, whole_rows=True)) as table,
    ):
        places = _places(table)
        for number, cells in table.rows(no_shortcut):
            if not any(map(as_text, cells)):
                continue
            place = table.place([number])
            if len(cells) != len(table.header):
                raise problem(place, "the row has more or fewer fields than the header. Put quotes around its codes.")
            if len(found) == limits.MAX_COLUMNS:
                raise problem(place, f"a codebook may have {limits.MAX_COLUMNS:,} rows at most.")
            try:
                found[place] = Line.parse({name: _cell(name, cells[at], options) for name, at in places.items()})
            except InvalidOption as error:
                raise problem(place, f'"{error.option}" {error.problem}'.strip()) from None
    if not found:
        raise Refusal(f"{source.typed_name} has no rows.")
    return found


def _places(table: Table) -> dict[str, int]:
    """Other columns, such as notes, are passed over, unless one may be a slip for a header."""
    keys = [names.column_key(title) for title in table.header]
    for title, key in zip(table.header, keys, strict=True):
        other_word = _OTHER_WORDS.get(key.replace("_", " "))
        for meant in [other_word] if other_word else names.similar(key, Line.options(), cutoff=0.8):
            if meant not in keys:
                raise problem(table.name, f'rename the column "{title}" to "{meant}", or remove it.')
        if key in Line.options():
            table.index(key)  # Refuses one that is there twice.
    return {key: at for at, key in enumerate(keys) if key in Line.options()}


def _cell(name: str, cell: Any, options: FileOptions) -> Any:
    if name == "codes" and isinstance(cell, Mapping | Sequence) and not isinstance(cell, str):
        return cell
    if not (text := as_text(cell)):
        return None
    if not names.is_unicode(text):
        raise InvalidOption(name, "holds bytes that are not text. Save the codebook as UTF-8.")
    if name == "codes":
        return [each for each in re.split(r"[;\n]", text) if each.strip()]
    if name in ("lower", "upper", "missing") and isinstance(cell, str):
        return numerals.plain_number(name, text, options.decimal)
    return text
