"""Writing a file whole or not at all."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ledger.values import paths


def write_atomically(path: Path, lines: Iterable[str]) -> None:
    """Write lines to a temporary file beside `path`, and then rename it, so that nobody sees half a file."""
    draft = paths.draft_beside(path)
    try:
        with open(draft, "x", encoding="utf-8", errors="backslashreplace", newline="") as file:
            file.writelines(f"{line}\n" for line in lines)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        with suppress(OSError):
            draft.unlink()
