"""Whether a file is there, whether it is still the same one, and the drafts of files that are being written."""

import functools
import os
import platform
import re
import secrets
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

Location = str | os.PathLike[str]
_DRAFT = re.compile(r"\.dp-ledger-([0-9a-f]{8})-([0-9]{1,9})-[0-9a-f]{8}\.tmp(?:-journal)?")


class Version(NamedTuple):
    """Differs once a file has been written to, replaced or renamed."""

    file: tuple[int, int]
    size: int
    modified: int
    changed: int


def version(path: Location) -> Version | None:
    """None if there is no such file. A folder that may not be read raises: the file may well be in it."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return Version((status.st_dev, status.st_ino), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def exists(path: Location) -> bool:
    return version(path) is not None


def rename_durably(draft: Location, path: Location) -> None:
    os.replace(draft, path)
    if os.name == "posix":
        folder = os.open(os.path.dirname(os.path.abspath(path)), os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def draft_beside(path: Path) -> Path:
    """A temporary name for an unfinished file. The name identifies the process, in case the process is killed."""
    _remove_dead_drafts(path.absolute().parent)
    return path.with_name(f".dp-ledger-{_machine_id()}-{os.getpid()}-{secrets.token_hex(4)}.tmp")


def _machine_id() -> str:
    return f"{zlib.crc32(platform.node().encode(errors='replace')):08x}"


@functools.lru_cache(maxsize=64)
def _remove_dead_drafts(folder: Path) -> None:
    """Remove the drafts of this machine's ended processes, and any draft that has not been written to for a day."""
    with suppress(OSError):
        for match in filter(None, map(_DRAFT.fullmatch, os.listdir(folder))):
            with suppress(OSError):
                is_stale = (folder / match[0]).stat().st_mtime < time.time() - 24 * 3600
                if is_stale or (match[1] == _machine_id() and _has_ended(int(match[2]))):
                    (folder / match[0]).unlink()


def _has_ended(process: int) -> bool:
    try:
        if os.name == "posix":
            os.kill(process, 0)  # This only asks.
    except ProcessLookupError:
        return True
    return False
