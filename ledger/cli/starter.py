"""The command that prints a codebook to start from. It opens no ledger."""

import io
import sys
from typing import Any

import click

from ledger.cli import commands
from ledger.cli.options import ledger_option, options_of
from ledger.cli.output import show
from ledger.model.requests import ReleaseRequest
from ledger.render.data import json_and_csv


@click.command(cls=commands.Command)
@click.argument("source", type=click.Path(allow_dash=True, readable=False))
@click.option("--column", metavar="NAME", help="The name of any one column. It shows which row is the header.")
@options_of(ReleaseRequest, "sheet", "table", "encoding")
@ledger_option()
def codebook(source: str, **options: Any) -> None:
    """Print a codebook to start from, as CSV.

    It has a row for each column of SOURCE, made from its header and its labels alone, and guesses no bound. Delete the
    rows that you will not release, and fill in the bounds.

    \b
    Example:
      dp-ledger codebook survey.sav > codebook.csv
    """
    from ledger.accounting.starter import HEADERS, starter

    rows = starter(source, **options)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # A codebook is read back as UTF-8.
    show(json_and_csv.as_csv(HEADERS, rows))


COMMANDS = (codebook,)
