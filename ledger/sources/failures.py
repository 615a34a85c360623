"""Replaces the readers' errors with our own, since a library's message or a traceback's frames may hold raw values."""

import os
import traceback
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from gzip import BadGzipFile

from ledger.errors import LedgerError, NotArrived, Refusal, Text, message, raise_alone

# An error that comes out of one of these is about the file that it was parsing.
_PARSERS = {"openpyxl", "xlrd", "pyreadstat", "zipfile", "xml"}


class Unparsable(Exception):
    """A reader found that the file breaks its format."""


@contextmanager
def hiding_raw_values(source: str) -> Iterator[None]:
    """Raise any error of the block anew, without its causes or its frames. `source` is the name for messages."""
    try:
        yield
    except LedgerError as error:
        raise_alone(type(error)(*error.args))
    except KeyboardInterrupt:
        raise_alone(KeyboardInterrupt())
    except FileNotFoundError:
        raise_alone(NotArrived(f"{source} does not exist. Check the path."))
    except Exception as error:
        cause = _cause(error)
        raise_alone(Refusal(message("{} cannot be read: {}.", source, cause)) if cause else _unexpected(source, error))


def _frames(error: Exception) -> list[tuple[str, int]]:
    """Return the module and line of each traceback frame, from the last one in dp-ledger to the one that raised."""
    frames = [(frame.f_globals.get("__name__", ""), line) for frame, line in traceback.walk_tb(error.__traceback__)]
    return frames[max(index for index, (module, _) in enumerate(frames) if module.startswith("ledger.")) :]


def _cause(error: Exception) -> Text | None:
    """Return why the source cannot be read, in words that quote no data, or None if the source is not to blame."""
    if isinstance(error, BadGzipFile | zlib.error | EOFError):
        return "it is damaged or cut short. Copy it again"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno).lower()
    if isinstance(error, UnicodeError):
        return message(
            "its bytes do not fit its encoding. Name the right one with {encoding}, such as utf-8 or latin-1"
        )
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    if isinstance(error, Unparsable) or any(module.partition(".")[0] in _PARSERS for module, _ in _frames(error)):
        return "it is damaged, or not in the format that its name says"
    return None


def _unexpected(source: str, error: Exception) -> LedgerError:
    """Return the error to show for an unforeseen exception. It gives the type and line, but not the message."""
    module, line = _frames(error)[-1]
    blame = "That is a fault in dp-ledger, not in the data: please report it. " if module.startswith("ledger.") else ""
    return LedgerError(
        f"Reading {source} stopped on {type(error).__name__} in {module}, line {line}. {blame}Nothing was recorded."
    )
