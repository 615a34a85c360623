"""Commands that say how rosters relate."""

import click

from ledger.cli import commands
from ledger.cli.options import formats, open_ledger, open_store
from ledger.cli.output import show
from ledger.cli.spend import show_entry
from ledger.model.entries import Declaration
from ledger.render.data import json_and_csv
from ledger.render.shared import titles
from ledger.values import figures, names

_reason = click.option("--reason", help="How you know. It is stored, and shown in reports.")


def _show_declaration(entry: Declaration, form: str | None) -> None:
    """Print a new declaration of how rosters relate, and the epsilon that the worst-off person now has.

    A named roster that has no releases and no budget may be misspelt, so it is pointed out, with a similar name.
    """
    from ledger.accounting.report import report

    totals = report(open_store(), brief=True)
    rosters_in_use = {total.key: total.roster for total in totals.rosters if total.releases or total.budget}
    message = f"Declared in entry {entry.id}: {titles.summary(entry).removesuffix('.')}."
    for name in entry.rosters:
        if totals.policy.rosters.key(name) not in rosters_in_use:
            message += f' "{name}" has no releases yet.{names.suggestion(name, rosters_in_use.values())}'
    worst = f"epsilon {figures.in_full(totals.worst_case.epsilon)}{totals.worst_case.caveats}"
    show_entry(entry, f"{message} The worst-off person now has {worst}.", form)


@click.group(cls=commands.CommandGroup)
def roster() -> None:
    """List the rosters, and say how they relate.

    Until you say how they relate, dp-ledger assumes that one person may be on all of them, and adds up their epsilons.
    Each declaration is an entry, and void takes it back.
    """


@roster.command("list")
@formats("json")
def list_(form: str | None) -> None:
    """Show each roster's own epsilon, and its worst case."""
    from ledger.render.text import report_text

    totals = open_ledger().report()
    show(json_and_csv.document([total.to_json() for total in totals.rosters]) if form else report_text.rosters(totals))


@roster.command()
@click.argument("child")
@click.option("--within", required=True, metavar="PARENT", help="The roster that all of CHILD's people are on.")
@_reason
@formats("json")
def nest(child: str, within: str, reason: str | None, form: str | None) -> None:
    """Declare that everyone on CHILD is on PARENT too.

    Releases on either then count against the budgets of both.

    \b
    Example:
      dp-ledger roster nest engineering --within staff --reason "HR's org chart"
    """
    _show_declaration(open_ledger().nest(child, within=within, reason=reason), form)


@roster.command()
@click.argument("rosters", nargs=-1, required=True)
@_reason
@formats("json")
def disjoint(rosters: tuple[str, ...], reason: str | None, form: str | None) -> None:
    """Declare that nobody is ever on two of these rosters.

    Only the one that has spent most then counts for one person. They must be within the same parent, or within none.

    "Ever" matters. People move between departments, so departments are not disjoint. Release them together, on one
    roster with --by-public, which costs one epsilon for all.
    """
    _show_declaration(open_ledger().disjoint(*rosters, reason=reason), form)


@roster.command()
@click.argument("wrong")
@click.option("--into", required=True, metavar="RIGHT", help="The name to keep. Its budget is the one that counts.")
@_reason
@formats("json")
def merge(wrong: str, into: str, reason: str | None, form: str | None) -> None:
    """Make a misspelt or former name count as another.

    The two names then count as one roster, in earlier entries too.

    \b
    Example:
      dp-ledger roster merge staf --into staff --reason "A typing error"
    """
    _show_declaration(open_ledger().merge(wrong, into=into, reason=reason), form)


COMMANDS = (roster,)
