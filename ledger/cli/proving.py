"""Commands that verify a ledger, and prove it to someone who does not trust its keeper."""

import functools
import io
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from ledger.cli import commands
from ledger.cli.options import WholeNumber, formats, ledger_location, ledger_option, open_store
from ledger.cli.output import FOUND_SOMETHING, complain, show, working
from ledger.model.receipt import Receipt
from ledger.render.data import json_and_csv
from ledger.verify import findings_text

if TYPE_CHECKING:
    from ledger.audit.notes import Checkpoint, Rejected
    from ledger.audit.verdicts import Verdict
    from ledger.store.store import Store

_FILE = click.Path(readable=False)
_key_file = click.option("--key-file", type=_FILE, required=True, help="The file that holds the private key.")


def _show_note(note: str) -> None:
    """Print a key, a signed checkpoint or a proof as UTF-8 with plain line ends, whatever the terminal uses."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    show([note.removesuffix("\n")])


def exit_code(verdict: "Verdict") -> int:
    """Return the exit code for a verification: 3 if it failed, 1 if it could not be made, and 0 if it passed."""
    return FOUND_SOMETHING if verdict.problems else 1 if verdict.not_checked else 0


class EvidenceOptions(NamedTuple):
    """The values of --receipt, --checkpoint and --verifier-key: what someone kept earlier to check a ledger against."""

    receipt: tuple[str, ...]
    checkpoint: tuple[str, ...]
    verifier_key: str | None

    def parsed(self) -> tuple[list[Receipt], "list[Checkpoint | Rejected]"]:
        """Return the parsed receipts, and the checkpoints read from their files and checked with the verifier key."""
        from ledger.audit import notes, proofs
        from ledger.verify import items

        if bool(self.checkpoint) != bool(self.verifier_key):
            raise click.UsageError("--checkpoint and --verifier-key go together.")
        key = items.key_text(self.verifier_key or "")
        checkpoints = [proofs.opened(items.read_file(path), notes.VerifierKey.parse(key)) for path in self.checkpoint]
        return Receipt.parse_all(self.receipt), checkpoints


def evidence_options(command: Callable[..., int]) -> Callable[..., int]:
    """Add --receipt, --checkpoint and --verifier-key to a command, which gets them as one argument, `evidence`."""

    @click.option("--receipt", multiple=True, metavar="ID:HASH", help="A receipt from earlier.  [repeatable]")
    @click.option("--checkpoint", type=_FILE, multiple=True, help="A signed checkpoint from earlier.  [repeatable]")
    @click.option("--verifier-key", metavar="KEY", help="The public key that audit keygen printed, or its file.")
    @functools.wraps(command)
    def with_evidence(**options: Any) -> int:
        evidence = EvidenceOptions(*(options.pop(name) for name in EvidenceOptions._fields))
        return command(evidence=evidence, **options)

    return with_evidence


def _ledger_if_any() -> "Store | None":
    """Open the ledger, or return None for an outsider who has none. A ledger that --ledger names must exist."""
    from ledger.store.store import Store

    with Store(ledger_location()) as store:
        is_absent = ledger_location() is None and not store.database.exists()
    return None if is_absent else open_store()


@click.command(cls=commands.Command)
@click.argument("files", type=_FILE, nargs=-1)
@evidence_options
@click.option("--published", type=_FILE, multiple=True, help="A saved table, comparison or release.  [repeatable]")
@click.option("--proof", type=_FILE, multiple=True, help="A proof from audit prove.  [repeatable]")
@click.option("--file", type=_FILE, metavar="EXPORT", help="Use this export in place of the ledger.")
@click.option("--no-ledger", is_flag=True, help="Open no ledger, because the files are about someone else's.")
@formats("json")
def verify(
    files: tuple[str, ...],
    evidence: EvidenceOptions,
    published: tuple[str, ...],
    proof: tuple[str, ...],
    file: str | None,
    no_ledger: bool,
    form: str | None,
) -> int:
    """Check the ledger, and any receipts or files from it.

    FILES may hold receipts, checkpoints, proofs, exports, published figures or the verifier key. Each item gets its own
    verdict, and so does the ledger. With no ledger, an export takes its place. The worst verdict comes first. Exit 3 if
    one fails, and otherwise 1 if one could not be checked.

    \b
    Examples:
      dp-ledger audit verify --receipt 5:a8fc...
      dp-ledger audit verify --published published/2026-08.json
      dp-ledger audit verify --proof 5.tlog-proof --verifier-key verifier.txt
    """
    from ledger.verify import findings, items

    if no_ledger and file is not None:
        raise click.UsageError("Give only one of --file and --no-ledger.")
    to_check = [items.receipt(receipt) for receipt in evidence.receipt]
    to_check += [items.file(path, "checkpoint") for path in evidence.checkpoint]
    to_check += [items.file(path, "proof") for path in proof]
    to_check += [items.file(path, "published") for path in published]
    to_check += [items.file(path) for path in files]
    ledger: Store | str | None = file
    if file is None and not no_ledger:
        ledger = _ledger_if_any() if to_check else open_store()
    if evidence.verifier_key is not None:
        to_check.append(items.key(evidence.verifier_key))
    with working("Verifying"):
        result = findings.check(to_check, ledger)
    show(json_and_csv.document(result.to_json()) if form else findings_text.findings(result))
    return exit_code(result.verdict)


@click.command(cls=commands.Command)
@click.argument("origin")
@_key_file
@ledger_option()
def keygen(origin: str, key_file: str) -> None:
    """Make a signing key, and print the verifier key.

    ORIGIN names the ledger, as in example.org/pay-ledger. The verifier key is public. Keep the key file
    private.
    """
    from ledger.audit.notes import SigningKey

    _show_note(str(SigningKey.create(origin, key_file).verifier))
    if sys.stderr.isatty():
        complain(f"Give that line to whoever will check your checkpoints. Keep {key_file} to yourself.", prefix="")


@click.command(cls=commands.Command)
@_key_file
@ledger_option()
def checkpoint(key_file: str) -> None:
    """Verify the ledger, and print a signed checkpoint of it.

    Whoever has the key could also sign a different ledger, so give the checkpoints to someone outside to keep.
    """
    from ledger.audit import notes, proofs

    key = notes.SigningKey.load(key_file)
    with working("Verifying"):
        note = proofs.checkpoint(open_store(), key)
    _show_note(note)


@click.command(cls=commands.Command)
@click.argument("id", type=WholeNumber(), required=False)
@click.option("--since", type=_FILE, metavar="CHECKPOINT", help="Prove that the ledger extends this checkpoint.")
@_key_file
@ledger_option()
def prove(id: int | None, since: str | None, key_file: str) -> None:
    """Print a proof of one entry, or that the ledger has only grown.

    It shows no other entry, and audit verify --proof checks it with no ledger.
    """
    from ledger.audit import notes, proofs
    from ledger.verify.items import read_file

    if (id is None) == (since is None):
        raise click.UsageError("Give either an entry's ID or --since CHECKPOINT.")
    key = notes.SigningKey.load(key_file)
    with working("Proving"):
        proof = proofs.of_entry(open_store(), id, key) if id else proofs.since(open_store(), read_file(str(since)), key)
    _show_note(proof)


COMMANDS = (verify, keygen, checkpoint, prove)
