"""Checks whether a file exists or has changed, and manages drafts: temporary files that are still being written."""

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
# Matches the name of a draft, or of its SQLite journal. The groups are the machine's id and the process's id.
_DRAFT = re.compile(r"\.dp-ledger-(?P<machine>[0-9a-f]{8})-(?P<process>[0-9]{1,9})-[0-9a-f]{8}\.tmp(?:-journal)?")


class Version(NamedTuple):
    """A snapshot of a file's status, which differs once the file has been written to, replaced or renamed."""

    # The device and the inode.
    file: tuple[int, int]
    size: int
    modified: int
    changed: int


def version(path: Location) -> Version | None:
    """Return a snapshot of the file's status, or None if there is no such file.

    A folder that may not be read raises an error, since the file may well be in it.
    """
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return Version((status.st_dev, status.st_ino), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def exists(path: Location) -> bool:
    return version(path) is not None


def rename_durably(draft: Location, path: Location) -> None:
    """Move a finished draft to `path`, and on POSIX sync the folder, so that the rename survives a power cut."""
    os.replace(draft, path)
    if os.name == "posix":
        folder = os.open(os.path.dirname(os.path.abspath(path)), os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def draft_beside(path: Path) -> Path:
    """Return a temporary path in the same folder as `path`, after clearing that folder of abandoned drafts.

    The name identifies this machine and process, so that a later run can remove the file if this process is killed.
    """
    _remove_dead_drafts(path.absolute().parent)
    return path.with_name(f".dp-ledger-{_machine_id()}-{os.getpid()}-{secrets.token_hex(4)}.tmp")


def _machine_id() -> str:
    """Return eight hexadecimal digits that identify this machine, made from its host name."""
    return f"{zlib.crc32(platform.node().encode(errors='replace')):08x}"


@functools.lru_cache(maxsize=64)
def _remove_dead_drafts(folder: Path) -> None:
    """Remove the temporary files of this machine's ended processes, and any that has not been written to for a day.

    The cache keeps a process from searching the same folder again. Files that cannot be removed are left.
    """
    with suppress(OSError):
        for match in filter(None, map(_DRAFT.fullmatch, os.listdir(folder))):
            with suppress(OSError):
                draft = folder / match.group()
                is_stale = draft.stat().st_mtime < time.time() - 24 * 3600
                if is_stale or (match["machine"] == _machine_id() and _has_ended(int(match["process"]))):
                    draft.unlink()


def _has_ended(process: int) -> bool:
    """Return True if no process has this id. Only POSIX can tell, so elsewhere return False."""
    try:
        if os.name == "posix":
            os.kill(process, 0)  # This only asks.
    except ProcessLookupError:
        return True
    return False
