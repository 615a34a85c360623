"""Whether a file is there, and whether it is still the same one."""

import os
from typing import NamedTuple

Location = str | os.PathLike[str]


class Version(NamedTuple):
    """Differs once a file has been written to, replaced or renamed."""

    file: tuple[int, int]
    size: int
    modified: int
    changed: int


def version(path: Location) -> Version | None:
    """None if there is no such file. A folder that may not be read raises: the file may well be in it."""
    try:
        found = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return Version((found.st_dev, found.st_ino), found.st_size, found.st_mtime_ns, found.st_ctime_ns)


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
