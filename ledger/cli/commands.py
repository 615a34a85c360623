"""What every command does besides its own work."""

import copy
from typing import Any

import click

from ledger.cli.output import recorded
from ledger.errors import LedgerError


class Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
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
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            if id := recorded():
                raise LedgerError(
                    f"Interrupted, but entry {id} is recorded. See it with dp-ledger audit show {id}."
                ) from None
            raise


class Group(Command, click.Group):
    command_class = Command
