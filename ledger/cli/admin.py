"""Commands that look after a ledger and its server."""

import sys
from typing import TYPE_CHECKING, Any

import click

from ledger.cli import commands
from ledger.cli.options import WholeNumber, formats, ledger_location, ledger_option, open_ledger, open_store
from ledger.cli.output import FOUND_SOMETHING, show, working
from ledger.errors import require
from ledger.render.data import json_and_csv
from ledger.render.shared.terminal import safe, table
from ledger.render.text import upgrade_text

if TYPE_CHECKING:
    from ledger.api import Ledger


def _show_result(form: str | None, content: dict[str, Any], *lines: str) -> None:
    """Print `content` as JSON if a format was chosen (`form` is "json"), and otherwise print the lines of text."""
    show(json_and_csv.document(content) if form else map(safe, lines))


@click.command(cls=commands.Command)
@formats("json")
def init(form: str | None) -> None:
    """Make a ledger. One that exists is left as it is.

    \b
    Example:
      dp-ledger --ledger team.db init
    """
    from ledger.store.store import Store

    with Store(ledger_location()) as store:
        created = store.create()
        with store.read() as log:
            identity = log.identity()
    message = f"Made the ledger {store.name}." if created else f"The ledger {store.name} already exists."
    _show_result(form, {"ledger": store.name, "identity": identity, "created": created}, message)


@click.command(cls=commands.Command)
@formats("json")
def upgrade(form: str | None) -> int:
    """Bring a ledger to this version's format.

    It first verifies the ledger, and backs a SQLite file up beside itself. Exit 3 if an entry is bad.
    """
    from ledger.api import Ledger

    with working("Upgrading"):
        result = Ledger.upgrade(ledger_location())
    show(json_and_csv.document(result.to_json()) if form else upgrade_text.upgrade(result))
    return FOUND_SOMETHING if result.first_bad_entry else 0


def _show_copy(form: str | None, copy: "Ledger", *advice: str) -> None:
    """Print where a new copy of the ledger is, any lines of advice, and its receipt. Close the copy."""
    with copy:
        receipt = copy.receipt
    message = f"Copied the ledger to {copy.location}, and verified the copy."
    _show_result(form, {"ledger": copy.location, "receipt": receipt}, message, *advice, f"Receipt {receipt}")


@click.command(cls=commands.Command)
@click.argument("file", type=click.Path(readable=False))
@formats("json")
def backup(file: str, form: str | None) -> None:
    """Copy the ledger to a new SQLite file, even while it is in use."""
    with working("Copying"):
        new_ledger = open_ledger().backup(file)
    _show_copy(form, new_ledger)


@click.command(cls=commands.Command)
@click.argument("destination", type=click.Path(readable=False))
@formats("json")
def copy(destination: str, form: str | None) -> None:
    """Move to another database, with every receipt still valid.

    DESTINATION is a new or empty ledger: the path of a SQLite file, or a PostgreSQL URL. The original is left as it is.

    \b
    Example:
      dp-ledger --ledger team.db copy postgresql://owner@db.example.org/ledger
    """
    with working("Copying"):
        new_ledger = open_ledger().copy(destination)
    _show_copy(form, new_ledger, "From now on, write to only one of the two: each would miss the other's entries.")


@click.command(cls=commands.Command)
@click.option(
    "--port",
    type=WholeNumber(0, 65535),
    default=8000,
    show_default=True,
    help="The port to listen on. 0 takes a free one.",
)
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="The address to listen on. Any but loopback requires TLS."
)
@click.option(
    "--allowed-host",
    multiple=True,
    metavar="NAME",
    help="A host name that clients use, with :PORT if they give one.  [repeatable]",
)
@click.option("--tls-cert", type=click.Path(exists=True, dir_okay=False), help="The certificate chain, as PEM.")
@click.option("--tls-key", type=click.Path(exists=True, dir_okay=False), help="Its private key, as PEM.")
@click.option("--behind-tls-proxy", is_flag=True, help="State that a proxy in front provides TLS.")
@ledger_option()
def serve(**options: Any) -> None:
    """Serve the dashboard and the accounting API."""
    for module in ("fastapi", "python_multipart", "uvicorn"):
        require(module, "web", "The server")
    from ledger.web.server import Address, serve

    address, store = Address(**options), open_store()
    if store.awaits_first_write():
        store.create()
    store.open()
    serve(store, address, lambda lines: show(map(safe, lines)))


@click.group(cls=commands.CommandGroup)
def token() -> None:
    """Manage who may use the server."""


@token.command()
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(["auditor", "analyst"]),
    required=True,
    help="An auditor can read. An analyst can also record releases.",
)
@formats("json")
def create(name: str, role: Any, form: str | None) -> None:
    """Make a token, and show its secret once.

    If the output goes to a file or a pipe, it is the secret alone.
    """
    from ledger.store import tokens

    secret = tokens.create(open_store(), name, role)
    caption = [f'The token for "{name}" ({role}). It is not shown again:'] if sys.stdout.isatty() else []
    _show_result(form, {"name": name, "role": role, "token": secret}, *caption, secret)


@token.command("list")
@formats("json")
def list_(form: str | None) -> None:
    """List the tokens, without their secrets."""
    from ledger.store import tokens

    all_tokens = tokens.listed(open_store())
    rows = [
        (listed_token.name, listed_token.role, listed_token.created_at, listed_token.revoked_at or "")
        for listed_token in all_tokens
    ]
    if form:
        show(json_and_csv.document([vars(listed_token) for listed_token in all_tokens]))
    else:
        show(table([("name", "role", "created", "revoked"), *rows], "<<<<") if rows else ["There are no tokens."])


@token.command()
@click.argument("name")
@formats("json")
def revoke(name: str, form: str | None) -> None:
    """End a token's access at once, in browsers too."""
    from ledger.store import tokens

    tokens.revoke(open_store(), name)
    _show_result(form, {"name": name, "revoked": True}, f'The token "{name}" is revoked.')


COMMANDS = (init, upgrade, backup, copy, serve, token)
