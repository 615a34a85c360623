"""Options that several commands share."""

import io
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from ledger import limits
from ledger.cli.output import STORE
from ledger.errors import InvalidOption, LedgerError, on_command_line
from ledger.model.options import Option, Request, flag
from ledger.values import exact

if TYPE_CHECKING:
    from ledger.api import Ledger
    from ledger.store.store import Store

Command = TypeVar("Command", bound=Callable[..., Any])

OUTPUT_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)
_LOCATION = "ledger.location"
_FORMATS = {
    "json": "Print one JSON document.",
    "csv": "Print CSV.",
    "markdown": "Print Markdown.",
    "metrics": "Print Prometheus text.",
}


def ledger_option(*, hidden: bool = True) -> Callable[[Command], Command]:
    """Return a decorator that adds --ledger, which belongs before the command but is accepted after it too.

    The value is kept in Click's context for `ledger_location`, and is not passed to the command.
    """

    def keep(context: click.Context, _: click.Parameter, location: str | None) -> None:
        if location is not None and context.meta.setdefault(_LOCATION, location) != location:
            raise click.UsageError("--ledger is given twice. Give it once.", context)

    return click.option(
        "--ledger",
        type=click.Path(readable=False),
        metavar="PATH_OR_URL",
        callback=keep,
        expose_value=False,
        hidden=hidden,
        help="The ledger. The default is $DP_LEDGER, or else a file in your data folder.",
    )


def ledger_location() -> str | None:
    """Return the path or URL that --ledger gave, or None if it was not given."""
    return click.get_current_context().meta.get(_LOCATION)


def open_ledger() -> "Ledger":
    """Return the ledger that the current command works on."""
    from ledger.api import Ledger

    return Ledger._on(open_store())


def open_store() -> "Store":
    """Return the store (the ledger's database) of the current command. It is opened once, and closed at the end.

    This is for a command that needs more than the Ledger class offers, or a quicker start.
    """
    from ledger.store.store import Store

    context = click.get_current_context()
    if STORE not in context.meta:
        context.meta[STORE] = context.with_resource(Store.opened(ledger_location()))
    opened: Store = context.meta[STORE]
    return opened


def options_of(request: type[Request], *only: str) -> Callable[[Command], Command]:
    """Return a decorator that gives a command one option for each field of a request class.

    If `only` names some fields, the others are left out. Values arrive as text, and the request validates them.
    """

    def settings(name: str, option: Option) -> dict[str, Any]:
        """Return the keywords for `click.option` that make this field a flag, a repeatable option or a plain one."""
        if option.rule is flag:
            return {"is_flag": True, "default": None}
        if option.repeatable:
            return {"metavar": option.metavar, "multiple": True}
        return {"metavar": option.metavar, "nargs": 2 if name == "bounds" else 1}

    def decorate(command: Command) -> Command:
        for name, option in reversed(request.options().items()):
            if not only or name in only:
                help = option.help + (
                    "  [required]" if option.required else "  [repeatable]" if option.repeatable else ""
                )
                command = click.option(f"--{name.replace('_', '-')}", help=help, **settings(name, option))(command)
        return command

    return decorate


def formats(*names: str) -> Callable[[Command], Command]:
    """Return a decorator that adds a flag for each output format, such as --json, and also adds --ledger.

    The command gets the name of the chosen format as its argument `form`, or None. Choosing two is refused.
    """

    def choose(context: click.Context, option: click.Parameter, chosen: bool) -> None:
        """Store the flag's name as the command's `form` if it was given. Click calls this for every format flag."""
        if chosen and context.params.get("form"):
            raise click.UsageError(f"Give only one of {' and '.join(f'--{name}' for name in names)}.", context)
        if chosen and option.name != "json" and isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)  # The output is meant for a file.
        context.params["form"] = option.name if chosen else context.params.get("form")

    def decorate(command: Command) -> Command:
        for name in reversed(names):
            command = click.option(f"--{name}", is_flag=True, callback=choose, expose_value=False, help=_FORMATS[name])(
                command
            )
        return ledger_option()(command)

    return decorate


def html_option(help: str) -> Callable[[Command], Command]:
    """Return a decorator that adds --html FILE, which refuses to overwrite a file not named .html or .htm."""

    def check(context: click.Context, _: click.Parameter, path: Path | None) -> Path | None:
        if path and os.path.exists(path) and path.suffix.lower() not in (".html", ".htm"):
            raise LedgerError(f"{path} exists and is not an .html file, so it was not overwritten.")
        return path

    return click.option("--html", type=OUTPUT_FILE, callback=check, help=help)


class WholeNumber(click.ParamType):  # type: ignore[type-arg]  # Only newer versions of Click take one.
    """A Click type for a whole number from `least` to `most`. Click's own integer type would read 1_0 as 10."""

    name = "integer"

    def __init__(self, least: int = 1, most: int = limits.MAX_COUNT) -> None:
        self._range = least, most

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        try:
            return exact.count("", value, *self._range)
        except InvalidOption as error:
            self.fail(f"it {error.problem.spelled(on_command_line)}", param, ctx)
