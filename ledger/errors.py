"""The errors that dp-ledger raises. Every message says what is wrong, where, and what to do, and quotes no data."""

import importlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import ModuleType
from typing import NoReturn


@dataclass(frozen=True)
class Named:
    """An option that a message names, and perhaps a value for it. A flag's value is True."""

    name: str
    value: str | int | None = None
    # The command line shows the value in quotes. Python, TOML and JSON quote all text.
    is_quoted: bool = False
    # The value stands for what the user will write, as N does, so it is never quoted.
    is_placeholder: bool = False

    def assigned(self, name: str, sign: str, true: str) -> str:
        """Return the option written as an assignment, such as `unit = "kg"`, or only `name` if it has no value.

        `name`, `sign` and `true` are how the target language writes the option's name, the assignment sign and True.
        """
        if self.value is None:
            return name
        if isinstance(self.value, str) and not self.is_placeholder:
            return f'{name}{sign}"{self.value}"'
        return f"{name}{sign}{true if self.value is True else self.value}"


# A function that writes an option as one interface has it: the command line, Python, TOML or JSON.
Spelling = Callable[[Named], str]


def on_command_line(option: Named) -> str:
    """Return the option as it is typed on the command line, such as `--fill-missing 0`."""
    name = f"--{option.name.replace('_', '-')}"
    if option.value is None or option.value is True:
        return name
    return f'{name} "{option.value}"' if option.is_quoted else f"{name} {option.value}"


def in_python(option: Named) -> str:
    """Return the option as a Python keyword argument, such as `ignore_missing=True`."""
    return option.assigned(option.name, "=", "True")


def in_toml(option: Named) -> str:
    """Return the option as a line of TOML, such as `ignore_missing = true`."""
    return option.assigned(option.name, " = ", "true")


def in_json(option: Named) -> str:
    """Return the option as a member of a JSON object, such as `"ignore_missing": true`."""
    return option.assigned(f'"{option.name}"', ": ", "true")


@dataclass(frozen=True)
class Message:
    """Text that names options, which each interface spells in its own way, such as --fill-missing or fill_missing.

    An f-string would settle on Python's spelling, so use `message` to extend one.
    """

    pieces: tuple[str | Named, ...]

    def spelled(self, spelling: Spelling) -> str:
        """Return the message as text, with each option written by `spelling`."""
        return "".join(piece if isinstance(piece, str) else spelling(piece) for piece in self.pieces)

    def __str__(self) -> str:
        return self.spelled(in_python)


Text = str | Message


def message(template: str, *inserts: object) -> Message:
    """Return a message, as in message("{} is blank. Add {ignore_missing=True} or {fill_missing=VALUE}.", column).

    Each {} takes the next insert: a `Named`, a `Message`, or anything else as plain text. Other braces name an option.
    The template must be a literal, never an f-string, so that a user's text cannot be taken for an option.
    """
    remaining = iter(inserts)
    parts: list[object] = []
    for index, part in enumerate(re.split(r"\{(.*?)\}", template)):
        if index % 2 == 0:
            parts.append(part)
        else:
            parts.append(_parse_option(part) if part else next(remaining))
    return joined("", parts)


def _parse_option(field: str) -> Named:
    """Parse what stands between braces in a message's template, and return the option that it names.

    `bounds` has no value, `exact=True` is a flag, `fill_missing=VALUE` has a placeholder because it is in capitals, and
    a value in double quotes keeps them on the command line.
    """
    name, _, value = field.partition("=")
    if value in ("", "True"):
        return Named(name, True if value else None)
    return Named(name, value.strip('"'), is_quoted=value[0] == '"', is_placeholder=value.isupper() and "=" not in value)


def joined(separator: str, parts: Iterable[object]) -> Message:
    """Return the parts as one message, with `separator` between them. Options in the parts stay options."""
    pieces: list[str | Named] = []
    for part in parts:
        part_pieces = part.pieces if isinstance(part, Message) else [part if isinstance(part, Named) else str(part)]
        pieces += [separator, *part_pieces]
    return Message(tuple(filter(None, pieces[1:])))


class LedgerError(Exception):
    """The base of every error that dp-ledger raises on purpose.

    Its text names options by their keywords, as in `group_size=N`.
    """

    @property
    def message(self) -> Message:
        return joined(" ", self.args)

    @property
    def options(self) -> tuple[Named, ...]:
        """The options that the message names, in order. Each has a `name`, and a `value` that may be None."""
        return tuple(piece for piece in self.message.pieces if isinstance(piece, Named))

    def __str__(self) -> str:
        return str(self.message)


class InvalidOption(LedgerError, ValueError):
    """One option is missing, unknown or out of range."""

    def __init__(self, option: str, problem: Text) -> None:
        super().__init__(option, problem)
        self.option = option
        self.problem = message("{}", problem)

    @property
    def message(self) -> Message:
        return message("{} {}", Named(self.option), self.problem)

    @property
    def as_field(self) -> Message:
        """The message with the option's name in quotes, for an option given as a key or as a column's title."""
        return message('"{}" {}', self.option, self.problem)


class Refusal(LedgerError, ValueError):
    """The input cannot be read with certainty, so nothing was recorded."""

    @property
    def message(self) -> Message:
        """The cause, followed by "Nothing was recorded.", which gets its own line if the cause has several."""
        gap = "\n" if "\n" in str(self.args[0]) else " "
        return joined(gap, [self.args[0], "Nothing was recorded."])


class CellRefusal(Refusal):
    """A refusal that says something of what the source's cells hold, and so is kept out of a scheduler's log."""


def row_refusal(source: str, line: int, cause: str) -> CellRefusal:
    """Return the refusal to raise for one line of a source."""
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
    """The warning that an epsilon is above 10, which is so large that it protects next to nothing."""


def column_required() -> InvalidOption:
    """Return the error to raise if a request names no column.

    A bare sequence of values needs no column, so each other kind of source raises this itself.
    """
    return InvalidOption("column", "is required. It names the column that holds the values.")


def raise_alone(error: BaseException) -> NoReturn:
    """Raise `error` with no link to the exception being handled, whose text may quote a row or a password.

    `raise ... from None` only hides that link: it stays in `__context__`.
    """
    try:
        raise error.with_traceback(None) from None
    finally:
        error.__context__ = None


def require(module: str, extra: str, task: str | Named) -> ModuleType:
    """Import and return an optional module, or raise an error that says that `task` needs `extra` to be installed."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        raise LedgerError(
            message('{} needs the "{}" extra. In your clone of dp-ledger, run: pip install ".[{}]"', task, extra, extra)
        ) from None
