"""What every command does besides its own work."""

import copy
import re
from typing import Any

import click

from ledger.cli.output import recorded
from ledger.errors import LedgerError


class Command(click.Command):
    """`sections` arranges its help: for each heading, the names of the options or the commands below it."""

    def __init__(self, *arguments: Any, sections: dict[str, str] | None = None, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.sections = sections or {}

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if not self.sections:
            super().format_options(ctx, formatter)
            return
        options = (each for each in self.get_params(ctx) if isinstance(each, click.Option))
        records = {str(each.name): each.get_help_record(ctx) for each in options}
        for name, command in self.commands.items() if isinstance(self, click.Group) else ():
            records[f"{name} command"] = name, command.get_short_help_str(200)
        listed = {
            heading: [records.pop(f"{name} command", None) or records.pop(name) for name in names.split()]
            for heading, names in self.sections.items()
        }
        for heading, rows in (listed | {"Options": list(records.values())}).items():
            with formatter.section(heading):
                formatter.write_dl([row for row in rows if row])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not (ctx.resilient_parsing or isinstance(self, click.Group)):
            self._check_usual_slips(ctx, args)
        self._check_none_is_repeated(ctx, args)
        return super().parse_args(ctx, args)

    def _check_usual_slips(self, ctx: click.Context, args: list[str]) -> None:
        known = {name for each in self.params for name in each.opts}
        for word, first, second in zip(args, [*args[1:], ""], [*args[2:], "--", "--"], strict=False):
            if word == "--bounds" and word in known and second.startswith("--"):
                ends = re.fullmatch(r"(-?[0-9.]*[0-9])(?:[,;:-]|\.\.)(-?[0-9.]+)", first)
                example = " ".join(ends.groups()) if ends else "0 250000"
                raise click.UsageError(f"--bounds takes two numbers, with a space between: --bounds {example}.", ctx)
            if word in ("--by", "--where") and word not in known and f"{word}-public" in known:
                said = f"Write {word}-public {first or 'COLUMN'}. Its labels and counts are published exactly."
                raise click.UsageError(f"{said} So use it only for what is public already.", ctx)

    def _check_none_is_repeated(self, ctx: click.Context, args: list[str]) -> None:
        """Click keeps the last of two values. That would spend on, or show, something that was not asked for."""
        single = [
            each for each in self.params if isinstance(each, click.Option) and not (each.multiple or each.is_flag)
        ]
        params = [copy.copy(each) if each in single else each for each in self.get_params(ctx)]
        for each in params:
            each.multiple = each.multiple or each.name in (option.name for option in single)
        given = click.Command(None, params=params, add_help_option=False).make_parser(ctx).parse_args(list(args))[0]
        for option in single:
            if not ctx.resilient_parsing and len(set(given.get(str(option.name)) or ())) > 1:
                raise click.UsageError(f"{option.opts[0]} is given twice. Give it once.", ctx)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            if id := recorded():
                raise LedgerError(
                    f"Interrupted, but entry {id} is recorded. See it with dp-ledger audit show {id}."
                ) from None
            raise


class CommandGroup(Command, click.Group):
    command_class = Command
