"""SPSS, Stata and SAS files, through pyreadstat. Only the columns that a release needs are loaded."""

import io
import warnings
from contextlib import AbstractContextManager
from typing import Any

from ledger.errors import require
from ledger.sources import frames
from ledger.sources.files import File
from ledger.sources.table import Reading, Table, locate, narrowed

_READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def open_table(file: File, reading: Reading) -> AbstractContextManager[Table]:
    """pyreadstat gives None for a value that the file defines as missing. A label column shows its value labels."""
    reader = getattr(require("pyreadstat", "stats", f"Reading {file.suffix}"), _READERS[file.suffix])
    source = file.seekable()

    def read(**options: Any) -> Any:
        with (
            warnings.catch_warnings(action="ignore"),
            io.BytesIO(source.getbuffer()) if isinstance(source, io.BytesIO) else open(source, "rb") as raw,
        ):
            return reader(raw, output_format="dict", encoding=reading.options.encoding, **options)

    titles = read(metadataonly=True)[1].column_names
    columns, about = read(usecols=[titles[place] for place in narrowed(file.name, titles, reading)])
    for name in reading.columns[0 if reading.values_as_labels else 1 :]:
        title = titles[locate(file.name, titles, name)]
        labels = about.variable_value_labels.get(title, {})
        columns[title] = [labels.get(code, code) for code in columns[title]]
    return frames.open_frame(columns, file.name, reading, titles)
