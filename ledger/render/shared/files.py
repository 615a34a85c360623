"""Writing a file whole or not at all."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ledger.values import paths


def write_atomically(path: Path, lines: Iterable[str]) -> None:
    """Write lines of text to a file in UTF-8, whole or not at all."""
    write_bytes_atomically(path, (f"{line}\n".encode(errors="backslashreplace") for line in lines))


def write_bytes_atomically(path: Path, chunks: Iterable[bytes]) -> None:
    """Write bytes to a temporary file beside `path`, and then rename it, so that nobody sees half a file."""
    draft = paths.draft_beside(path)
    try:
        with open(draft, "xb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        with suppress(OSError):
            draft.unlink()
