"""The command line, which parses options, calls the Ledger class and prints the result.

Commands import what they need when they run, so that the program starts quickly.
"""

import gc
import io
import sys

import click

from ledger.cli import admin, audit, batch, commands, publish, roster, spend, starter
from ledger.cli.options import ledger_option
from ledger.cli.output import complain
from ledger.errors import InvalidOption, LedgerError, on_command_line

_SECTIONS = {
    "Publish figures": "release table compare plan codebook",
    "See what was spent": "report audit serve",
    "Keep the accounts true": "record budget roster withdraw void",
    "Run it for others": "batch init upgrade backup copy token",
}


@click.group(
    cls=commands.CommandGroup,
    sections=_SECTIONS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="dp-ledger", message="dp-ledger %(version)s")
@ledger_option(hidden=False)
def cli() -> None:
    """Release means with Laplace noise, and keep a verifiable ledger of the privacy they cost.

    \b
    Example:
      dp-ledger release pay.csv --column salary --bounds 0 200000 --unit USD \\
          --epsilon 1 --group-size 1000 --roster staff
      dp-ledger report

    \b
    Tab completion, in bash (zsh_source and fish_source work alike):
      eval "$(_DP_LEDGER_COMPLETE=bash_source dp-ledger)"
    """


for module in (spend, starter, publish, roster, audit, batch, admin):
    for command in module.COMMANDS:
        cli.add_command(command)


def run(arguments: list[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    try:
        # On Windows, Click would take pay[1].csv for a pattern, and change $$ and ~ in a label or a password.
        return int(cli.main(arguments, "dp-ledger", standalone_mode=False, windows_expand_args=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.UsageError as error:
        complain(f"{error.format_message()}\nSee {error.ctx.command_path if error.ctx else 'dp-ledger'} --help.")
        return 2
    except LedgerError as error:
        complain(error.message.spelled(on_command_line))
        return 2 if isinstance(error, InvalidOption) else 1
    except OSError as error:
        complain(f"{error.filename or 'The system refused'}: {error.strerror}.")
        return 1
    except MemoryError:
        complain("There is not enough memory.")
        return 1
    except click.Abort:
        complain("Interrupted.")
        return 1


def main() -> None:
    """Run the program as a process: prepare the standard streams, run the command, and exit with its code."""
    sys.stderr = sys.stderr or io.StringIO()
    if not isinstance(sys.stdout, io.TextIOWrapper):
        sys.exit("Error: standard output is closed, so no answer could be shown. Nothing was done.")
    sys.stdout.reconfigure(errors="backslashreplace")
    code = run()
    gc.freeze()  # A collection at exit would only cost time.
    sys.exit(code)
