"""What can go wrong. Every message is safe to show: it says what, where and what to do, and quotes no data."""

import importlib
from collections.abc import Callable
from types import ModuleType
from typing import NoReturn


class LedgerError(Exception):
    """The base of every error that dp-ledger raises on purpose."""

    # Messages name options as the command line does. Another door may set how it spells them.
    respell: Callable[[str], str] | None = None

    def __str__(self) -> str:
        return self.respell(self._message()) if self.respell else self._message()

    def _message(self) -> str:
        return super().__str__()


class InvalidOption(LedgerError, ValueError):
    """One option is missing, unknown or out of range."""

    def __init__(self, option: str, problem: str) -> None:
        super().__init__(option, problem)
        self.option = option
        self.problem = problem

    def _message(self) -> str:
        return f"--{self.option.replace('_', '-')} {self.problem}"


class Refusal(LedgerError, ValueError):
    """The input cannot be read with certainty, so nothing was recorded."""

    def _message(self) -> str:
        gap = "\n" if "\n" in self.args[0] else " "
        return f"{self.args[0]}{gap}Nothing was recorded."


class CellRefusal(Refusal):
    """It says something of what the source's cells hold, so it is kept out of a scheduler's log."""


def row_refusal(source: str, line: int, cause: str) -> CellRefusal:
    return CellRefusal(f"{source}, line {line}: {cause}")


class NoSuchColumn(Refusal):
    """The source lacks a column that the request names."""


class MisspeltColumn(NoSuchColumn):
    """The source has a column with nearly that name."""


class NotArrived(Refusal):
    """The source is absent or has too few rows. A scheduled job waits for it."""


class Conflict(LedgerError):
    """The request contradicts an entry that is already in the ledger."""


class NotFound(LedgerError, LookupError):
    """The ledger has no such entry, roster or token."""


class Unavailable(LedgerError):
    """The ledger cannot be opened, read or written."""


class Damaged(Unavailable):
    """Something that the ledger holds cannot be read."""


class WeakEpsilonWarning(UserWarning):
    """An epsilon is so large that it protects next to nothing."""


def column_required() -> InvalidOption:
    """Only a bare sequence may go without a column, so each kind of source asks for one itself."""
    return InvalidOption("column", "is required. It names the column that holds the values.")


def raise_alone(error: BaseException) -> NoReturn:
    """Raise `error` with no link to the exception being handled, whose text may quote a row or a password.

    `raise ... from None` only hides that link: it stays in `__context__`.
    """
    try:
        raise error.with_traceback(None) from None
    finally:
        error.__context__ = None


def require(module: str, extra: str, task: str) -> ModuleType:
    """Import a module that an extra provides, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        raise LedgerError(
            f'{task} needs the "{extra}" extra. In your clone of dp-ledger, run: pip install ".[{extra}]"'
        ) from None
