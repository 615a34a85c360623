"""The list of file formats: which reader opens each, and what to tell the user about those that have no reader."""

import importlib
import re
from contextlib import AbstractContextManager
from typing import NamedTuple

from ledger.errors import InvalidOption, Refusal, Text, message
from ledger.sources import files
from ledger.sources.files import File
from ledger.sources.table import Reading, SourceTable


class Format(NamedTuple):
    """A file format that dp-ledger recognises, whether or not it can read it."""

    # What messages call a file in this format.
    called: str
    # The suffixes of its file names, separated by spaces.
    suffixes: str
    # The module whose `open_table` reads it.
    reader: str | None = None
    # A regular expression for a file's first bytes.
    start: bytes | None = None
    # What to tell a user whose file cannot be read because it is in this format.
    remedy: Text = "Save the table as CSV, Parquet or xlsx."


_ZIP, _OLE = rb"PK\x03\x04", rb"\xd0\xcf\x11\xe0"
_DELIMITED, _WORKBOOK, _STATISTICS = "text.delimited", "workbooks.workbook", "statistics"

TEXT = Format("a text file", ".csv .tsv .tab .txt .dat", _DELIMITED, remedy="Give it a name that ends in .csv.")
PARQUET = Format("a Parquet file", ".parquet .pq", "parquet", b"PAR1")
ZIP = Format("a zip, or an xlsx or ods workbook", ".zip", start=_ZIP)
FORMATS = (
    TEXT,
    PARQUET,
    ZIP,
    Format("a JSON file", ".json .jsonl .ndjson", "text.json_records"),
    Format("a workbook", ".xlsx .xlsm .ods", _WORKBOOK, _ZIP),
    Format("an xls workbook, or a workbook with a password", ".xls", _WORKBOOK, _OLE),
    Format("an SPSS file", ".sav .zsav", _STATISTICS, rb"\$FL[23]"),
    Format("a Stata or SAS file", ".dta .sas7bdat .xpt", _STATISTICS),
    Format(
        "a database",
        ".db .sqlite .sqlite3",
        None,
        b"SQLite format",
        message("Give it as sqlite:///PATH, with {table}."),
    ),
    Format("a binary Excel workbook (xlsb)", ".xlsb", remedy="Open it in Excel, and save it as xlsx."),
    Format(
        "an HTML or XML page",
        ".html .htm .mht .mhtml .xml",
        start=rb"(?i)(\xef\xbb\xbf)?\s*(<(!doctype|html|head|meta|body|table|div|style|\?xml)[\s>]|MIME-Version:)",
        remedy="Open it in a spreadsheet program, and save it as xlsx or CSV.",
    ),
    Format("a document", ".pdf .doc .docx .odt .numbers", start=b"%PDF-"),
    Format("a gzipped file", ".gz", start=rb"\x1f\x8b", remedy="Give it a name that ends in .csv.gz, or unpack it."),
    Format("an archive that dp-ledger does not open", ".7z .rar .tar .tgz .bz2 .xz .zst", remedy="Unpack it first."),
    Format("in a format that dp-ledger does not read", ".rds .rdata .rda .feather .arrow .orc .avro .dbf .mdb .accdb"),
)
_BY_SUFFIX = {suffix: format for format in FORMATS for suffix in format.suffixes.split()}


def has_known_suffix(name: str) -> bool:
    """Return whether a name in lower case ends as that of a file in any of FORMATS, such as "staff.xlsx"."""
    return name.endswith(tuple(_BY_SUFFIX))


def open_file(file: File, reading: Reading) -> AbstractContextManager[SourceTable]:
    """Return a context manager that opens a file in the format of its suffix, or else as delimited text.

    A zip is opened as the one table that it holds.
    """
    format = _BY_SUFFIX.get(file.suffix, TEXT)
    if file.path:
        _check_first_bytes(file, format)
    if format is ZIP:
        file = files.in_zip(file, lambda suffix: suffix in _BY_SUFFIX and _BY_SUFFIX[suffix].reader is not None)
        format = _BY_SUFFIX[file.suffix]
    return open_as(format, file, reading)


def open_as(format: Format, file: File, reading: Reading) -> AbstractContextManager[SourceTable]:
    """Return a context manager that opens the file with this format's reader.

    Refuse a format that has no reader, or whose reader cannot do what `reading` asks.
    """
    if format.reader is None:
        raise Refusal(message("{} is {}. {}", file.name, format.called, format.remedy))
    if reading.options.sheet and format.reader != _WORKBOOK:
        raise no_sheets()
    if reading.whole_rows and format.reader not in (_DELIMITED, _WORKBOOK):
        raise Refusal(f"{file.name} is not a CSV file or a workbook.")
    # Each reader is imported only when it is needed.
    reader = importlib.import_module(f"ledger.sources.{format.reader}")
    opened: AbstractContextManager[SourceTable] = reader.open_table(file, reading)
    return opened


def no_sheets() -> InvalidOption:
    """Return the error for a `sheet` option on a source that is not a workbook."""
    return InvalidOption("sheet", "applies only to a workbook: xlsx, xls or ods.")


def _check_first_bytes(file: File, expected: Format) -> None:
    """Refuse a file whose first bytes plainly show another format than the one `expected` from its name.

    For example, many systems export HTML under a name that ends in .xls.
    """
    if expected.reader is None and expected is not ZIP:
        return
    with file.open() as raw:
        start = raw.read(512)
    if not start or (expected.start and re.match(expected.start, start)):
        return
    actual = next((format for format in FORMATS if format.start and re.match(format.start, start)), None)
    is_text = start.startswith((b"\xff\xfe", b"\xfe\xff")) or not re.search(rb"[\0-\x08]", start)
    if actual is None and expected.start and is_text:
        actual = TEXT
    if actual:
        remedy = (
            "Give it the right name, or save it again." if actual.start and (actual.reader or actual is ZIP) else ""
        )
        raise Refusal(
            message("{} is {}, whatever its name says. {}", file.name, actual.called, remedy or actual.remedy)
        )
