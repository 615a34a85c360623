"""The Click classes behind every command. They arrange the help, catch common mistakes and report interruptions."""

import copy
import re
from typing import Any

import click

from ledger.cli.output import recorded
from ledger.errors import LedgerError


class Command(click.Command):
    """A Click command with help in sections, clearer usage errors, and a report of what an interrupted run recorded.

    `sections` maps each heading of the help to the names of the options or subcommands below it, separated by spaces.
    """

    def __init__(self, *arguments: Any, sections: dict[str, str] | None = None, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.sections = sections or {}

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Write the options and subcommands into the help, under their sections. The rest go under "Options"."""
        if not self.sections:
            super().format_options(ctx, formatter)
            return
        options = (param for param in self.get_params(ctx) if isinstance(param, click.Option))
        help_rows = {str(param.name): param.get_help_record(ctx) for param in options}
        if isinstance(self, click.Group):
            for name, command in self.commands.items():
                help_rows[f"{name} command"] = name, command.get_short_help_str(200)
        rows_by_heading = {
            heading: [help_rows.pop(f"{name} command", None) or help_rows.pop(name) for name in names.split()]
            for heading, names in self.sections.items()
        }
        for heading, rows in (rows_by_heading | {"Options": list(help_rows.values())}).items():
            with formatter.section(heading):
                formatter.write_dl([row for row in rows if row])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Refuse common mistakes and repeated options, and then parse the arguments as Click does.

        Click sets `resilient_parsing` during tab completion, when nothing should be refused.
        """
        if not (ctx.resilient_parsing or isinstance(self, click.Group)):
            self._refuse_common_mistakes(ctx, args)
        self._refuse_repeated_options(ctx, args)
        return super().parse_args(ctx, args)

    def _refuse_common_mistakes(self, ctx: click.Context, args: list[str]) -> None:
        """Refuse two common typing mistakes, with a message that shows the right spelling.

        One is `--bounds 0-100` for `--bounds 0 100`. The other is `--by` or `--where` for `--by-public` or
        `--where-public`. The loop looks at each word together with the two words after it.
        """
        option_names = {name for param in self.params for name in param.opts}
        for word, first, second in zip(args, [*args[1:], ""], [*args[2:], "--", "--"], strict=False):
            if word == "--bounds" and word in option_names and second.startswith("--"):
                ends = re.fullmatch(r"(-?[0-9.]*[0-9])(?:[,;:-]|\.\.)(-?[0-9.]+)", first)
                example = " ".join(ends.groups()) if ends else "0 250000"
                raise click.UsageError(f"--bounds takes two numbers, with a space between: --bounds {example}.", ctx)
            if word in ("--by", "--where") and word not in option_names and f"{word}-public" in option_names:
                advice = f"Write {word}-public {first or 'COLUMN'}. Its labels and counts are published exactly."
                raise click.UsageError(f"{advice} So use it only for what is public already.", ctx)

    def _refuse_repeated_options(self, ctx: click.Context, args: list[str]) -> None:
        """Refuse an option that takes one value but was given two different ones, as in `--epsilon 1 --epsilon 2`.

        Click would keep the last value, and so spend on, or show, something that was not asked for. To see every value,
        this parses the arguments with copies of the options that accept several.
        """
        single_valued = [
            param for param in self.params if isinstance(param, click.Option) and not (param.multiple or param.is_flag)
        ]
        params = [copy.copy(param) if param in single_valued else param for param in self.get_params(ctx)]
        for param in params:
            param.multiple = param.multiple or param.name in (option.name for option in single_valued)
        values_by_name = (
            click.Command(None, params=params, add_help_option=False).make_parser(ctx).parse_args(list(args))[0]
        )
        for option in single_valued:
            if not ctx.resilient_parsing and len(set(values_by_name.get(str(option.name)) or ())) > 1:
                raise click.UsageError(f"{option.opts[0]} is given twice. Give it once.", ctx)

    def invoke(self, ctx: click.Context) -> Any:
        """Run the command and return its result. If Ctrl-C comes after an entry was written, say which entry."""
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            if id := recorded():
                raise LedgerError(
                    f"Interrupted, but entry {id} is recorded. See it with dp-ledger audit show {id}."
                ) from None
            raise


class CommandGroup(Command, click.Group):
    """A group of commands that behaves as `Command` does, and whose subcommands do too."""

    command_class = Command
