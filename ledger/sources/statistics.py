"""SPSS, Stata and SAS files, through pyreadstat. Only the columns that a release needs are loaded."""

import codecs
import io
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

from ledger.errors import Refusal, require
from ledger.sources import frames
from ledger.sources.files import File
from ledger.sources.table import Labelled, Measured, Reading, SourceTable, as_text, locate, narrowed
from ledger.sources.workbooks.sheets import DATE, percentage
from ledger.values import currencies, names

_READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
_NO_WEIGHT = "Each person counts once: a weight that the SPSS file may set is not applied."

# What a column's display format says of its numbers. pyreadstat itself knows only the commonest dates.
_STATA_DATES = r"%-?(t[cdwmqhb]|d).*"
_SPSS_DATES = r".?DATE|DATETIME|.?TIME|YMDHMS|MOYR|QYR|WKYR|WKDAY|MONTH"
_SAS_DATES = (
    r"DAY|DOWNAME|MONYY|MONNAME|YYMON|YYQ\w{0,2}|QTRR?|YYMM\w*|MMYY\w?|DDMMYY\w?|MMDDYY\w?|WORDDAT\w|WEEKDA\w+"
    r"|(YY)?WEEK[UVW]|JUL(IAN|DAY|DATE)|PDJUL[GI]|YEAR|TOD|HOUR|HHMM|MMSS|(DATE|TIME|MDY)AMPM"
    r"|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|([EB]|IS|ND)8601\w+"
)
# NLDATE follows the locale. In EURDFDD, a language may take the place of EUR, as in DEUDFDD.
_SAS_NATIONAL_DATES = (
    r"NL(DATE|DATM|TIME|TIMAP)\w*|[A-Z]{3}DF(DD|DE|DN|DT|DWN|MN|MY|WDX|WKX)|J(DATE|TIME)\w+|J?NENGO\w*|MINGUO|HEBDATE"
)
# Each name may be in either case, and may go on with a width.
_FORMATS: dict[str, Callable[[float], Any]] = {
    "|".join([_STATA_DATES, _SPSS_DATES, _SAS_DATES, _SAS_NATIONAL_DATES]): lambda number: DATE,
    r"PCT": partial(Measured, unit="%"),  # SPSS shows 12 as 12%, and SAS shows 0.12 so.
    r"PERCENTN?|NLPCT[INP]?": percentage,
    r"DOLLARX?": partial(Measured, unit="$"),
    r"EUROX?": partial(Measured, unit="€"),
    r"YEN": partial(Measured, unit="¥"),
    **{rf"NLMN[IL]{code}": partial(Measured, unit=code) for code in currencies.CODES},
}

# A transport file is made of cards of this size. One of these starts each data set.
_CARD, _MEMBER = 80, b"HEADER RECORD*******MEMB"


@contextmanager
def open_table(file: File, reading: Reading) -> Iterator[SourceTable]:
    """Yield an SPSS, Stata or SAS file as a table, with only the columns that the scan needs.

    The named columns get their value labels, and those that hold values also get the meaning of their display format,
    such as a percentage or a date. pyreadstat gives None for a value that the file defines as missing.
    """
    source = file.seekable()
    if file.suffix == ".xpt":
        _check_transport(source, file.name)
    file_metadata = _read(file, source, reading, metadataonly=True)[1]
    titles = file_metadata.column_names
    columns, column_metadata = _read(
        file, source, reading, usecols=[titles[index] for index in narrowed(file.name, titles, reading)]
    )
    named = [titles[locate(file.name, titles, name)] for name in reading.columns]
    for title, codes in columns.items():
        format = column_metadata.original_variable_types.get(title) if title in named[: reading.values] else None
        columns[title] = _cells(
            codes, column_metadata.variable_value_labels.get(title, {}) if title in named else {}, format
        )
    with frames.open_frame(columns, file.name, reading) as table:
        table = replace(
            table,
            variable_labels=file_metadata.column_names_to_labels,
            value_labels=file_metadata.variable_value_labels,
        )
        # A transport file is padded with spaces, and so is an empty text.
        is_all_text = set(file_metadata.readstat_variable_types.values()) == {"string"}
        table = replace(table, drops_empty_last_rows=file.suffix == ".xpt" and is_all_text)
        yield replace(table, other_titles=titles, assumptions=(_NO_WEIGHT,) if file.suffix.endswith("sav") else ())


def _opened(source: Path | io.BytesIO) -> IO[bytes]:
    """Return a new binary stream over the source, which can be closed without closing the source."""
    return io.BytesIO(source.getbuffer()) if isinstance(source, io.BytesIO) else open(source, "rb")


def _read(file: File, source: Path | io.BytesIO, reading: Reading, **options: Any) -> Any:
    """Return pyreadstat's result for the file: a dict of columns, and the metadata. `options` go to its reader.

    A fault in the encoding is raised as a bare UnicodeError, so that the user is told to name the right one.
    """
    library = require("pyreadstat", "stats", f"Reading {file.suffix}")
    # The reader takes iconv's names for encodings, as most of Python's are: iso8859-1, but not latin-1.
    encoding = reading.options.encoding and codecs.lookup(reading.options.encoding).name.replace("mac-roman", "mac")
    try:
        with warnings.catch_warnings(action="ignore"), _opened(source) as raw:
            return getattr(library, _READERS[file.suffix])(raw, output_format="dict", encoding=encoding, **options)
    except library.ReadstatError as error:
        if re.search("encoding|character set", str(error)):
            raise UnicodeError from None
        raise


def _check_transport(source: Path | io.BytesIO, name: str) -> None:
    """Refuse a SAS transport (.xpt) file that was cut short or holds several data sets.

    pyreadstat would read a second data set as rows of the first, and a file that was cut short as if it were whole. A
    whole file is a sequence of 80-byte records, called cards.
    """
    members = 0
    with _opened(source) as raw:
        while cards := raw.read(_CARD * 10_000):
            members += cards.count(_MEMBER)
        if raw.tell() % _CARD:
            raise EOFError
    if members > 1:
        raise Refusal(f"{name} holds {members} data sets. Export the one to read on its own.")


def _converter_for(format: str) -> Callable[[float], Any] | None:
    """Return the function that turns a number with this display format into a cell, or None for a plain number.

    For example, "DOLLAR8.2" gives a function that marks a number as dollars.
    """
    for pattern, converter in _FORMATS.items():
        if re.fullmatch(rf"({pattern})[\d.]*", format, re.IGNORECASE):
            return converter
    return None


def _cells(codes: list[Any], labels: dict[Any, str], format: str | None) -> list[Any]:
    """Return a column's stored values (`codes`) as cells, with the file's value labels and display format applied.

    A value that has a label becomes `Labelled`. A format such as PCT or DATE marks each number as a percentage, a
    currency or a date.
    """
    convert = _converter_for(format) if format else None
    if not (convert or labels):
        return codes

    def unlabelled(code: Any) -> Any:
        return convert(code) if convert and isinstance(code, int | float) and code == code else code

    # A filter finds a row by its code too, unless that is also how a label is spelled.
    label_keys = set(map(names.label_key, labels.values()))
    labelled = {
        code: Labelled(
            unlabelled(code), label, (label,) if names.label_key(as_text(code)) in label_keys else (label, code)
        )
        for code, label in labels.items()
        if label.strip()
    }
    return [labelled.get(code) or unlabelled(code) for code in codes]
