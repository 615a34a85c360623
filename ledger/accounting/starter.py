"""Makes a codebook for the user to fill in, from a source's column names and labels and never from its cells."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from ledger import limits, sources
from ledger.errors import Refusal
from ledger.model.options import column_name
from ledger.model.requests import FileOptions
from ledger.sources.failures import hiding_raw_values
from ledger.sources.table import Reading, SourceTable, as_text, no_shortcut
from ledger.sources.titles import names_a_person
from ledger.values import names

HEADERS = ("column", "name", "title", "lower", "upper", "unit", "codes", "score", "missing", "theme", "note")
Row = dict[str, Any]


def starter(data: object, *, column: str | None, table: str | None, **options: str | None) -> list[Row]:
    """Return a codebook for the user to fill in, with a row for each column of `data` that has a name.

    `column` is a title by which to find the header row, as in a release. `table` names a database's table, and
    `options` say how to read a file.
    """
    source = sources.Source(data, table)
    reading = Reading(() if column is None else (column_name("column", column),), FileOptions.parse(options), values=0)
    with hiding_raw_values(source.typed_name):
        if source.is_database:
            from ledger.sources.databases.database import open_database

            with open_database(str(data), str(table), source.typed_name) as database:
                return [_row(title, None, {}) for title in database.types]
        with sources.open_table(source, reading) as opened:
            return [
                _row(title, opened.variable_labels.get(title), opened.value_labels.get(title, {}))
                for title in _titles(opened, reading)
            ]


def _titles(table: SourceTable, reading: Reading) -> list[str]:
    """Return the table's column titles that are not blank. Raise UnicodeError if one is not valid text."""
    is_json = table.row_word == "line" and not table.free_form
    if is_json:  # Its keys are known only once its records are read. The keys of a lone object may be people's names.
        records = sum(1 for _ in islice(table.rows(no_shortcut), limits.MAX_JSON_LOOKAHEAD + 1))
        if records < 2 and not reading.columns:
            raise Refusal(f"{table.name} has fewer than two records. Save it with one object for each person.")
    titles = [title for title in table.other_titles or table.header if names.column_key(title)]
    if not all(names.is_unicode(title) and "\0" not in title for title in titles):
        raise UnicodeError
    return titles


def _row(title: str, label: str | None, value_labels: Mapping[Any, str]) -> Row:
    """Return the codebook row for one column, with its label as the title and its value labels as a note.

    `label` and `value_labels` come from a statistics file. The value labels {1: "Yes", 2: "No"} give the note "Yes=1;
    No=2".
    """
    # The value labels of a column of people are their names.
    codes = () if names_a_person(title) else (f"{text}={as_text(code)}" for code, text in value_labels.items() if text)
    texts = {"column": title, "title": label or "", "note": "; ".join(codes)}
    # A line break matches a space in a column's name, so each row can keep to one line.
    return {header: " ".join(texts.get(header, "").split()) or None for header in HEADERS}
