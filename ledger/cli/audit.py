"""Commands for auditors."""

from decimal import Decimal
from pathlib import Path
from typing import Any

import click

from ledger.cli import commands, proving
from ledger.cli.options import OUTPUT_FILE, WholeNumber, formats, html_option, open_ledger, open_store, options_of
from ledger.cli.output import FOUND_SOMETHING, complain, show, working, write_page
from ledger.errors import InvalidOption
from ledger.model.queries import EntryFilter
from ledger.render.data import json_and_csv
from ledger.render.shared.terminal import safe
from ledger.render.text import entry_text, list_text
from ledger.values import exact


@click.group(cls=commands.CommandGroup)
def audit() -> None:
    """Find entries, verify them, and prove them to others."""


@audit.command("list")
@options_of(EntryFilter)
@click.option("--limit", type=WholeNumber(), metavar="N", help="Only the latest N entries.")
@formats("json", "csv")
def list_(limit: int | None, form: str | None, **filters: Any) -> None:
    """List entries, oldest first.

    \b
    Examples:
      dp-ledger audit list --roster staff --since 2026-01-01 --until 2026-12-31
      dp-ledger audit list --affecting lyon
      dp-ledger audit list --search Legal --figure 67740
    """
    from ledger.audit import search

    entry_filter = EntryFilter.parse(filters)
    if entry_filter.affecting and not form:
        show(list_text.affecting(search.by_roster(open_store(), entry_filter, latest=limit), entry_filter))
        return
    entries = search.stream(open_store(), entry_filter, latest=limit)
    if form == "json":
        show(json_and_csv.array(entry.to_json() for entry in entries))
    elif form == "csv":
        show(json_and_csv.entries_csv(entries, entry_filter))
    else:
        show(list_text.entries(entries, entry_filter))


@audit.command("show")
@click.argument("id", type=WholeNumber())
@formats("json", "csv")
def show_(id: int, form: str | None) -> None:
    """Show one entry in full."""
    ledger = open_ledger()
    entry = ledger.entry(id)
    if form == "json":
        show(json_and_csv.document(entry.to_json()))
    else:
        show(json_and_csv.groups_csv(entry) if form == "csv" else entry_text.entry(entry, ledger.location))


@audit.command()
@formats("json", "csv")
def export(form: str | None) -> None:
    """Print every entry, as a line of JSON each.

    audit verify --file checks such an export without the database. With --json or --csv, it prints what audit list
    does.
    """
    if form:
        click.get_current_context().invoke(list_, form=form, **dict.fromkeys(EntryFilter.options()))
    else:
        show(open_ledger().export())


for command in proving.COMMANDS:
    audit.add_command(command)


def _parse_percent(text: str) -> Decimal:
    """Return the percentage given to --warn-at, which may end in a percent sign."""
    percent = exact.number("warn_at", text.strip().removesuffix("%"))
    if not 1 <= percent <= 100:
        raise InvalidOption("warn_at", "must be a percentage from 1 to 100. For four fifths, write 80, not 0.8.")
    return percent


@click.command(cls=commands.Command)
@click.option("--roster", multiple=True, metavar="NAME", help="Only this roster.  [repeatable]")
@options_of(EntryFilter, "since", "until")
@click.option("--delta", metavar="NUMBER", help="Add the tight and anytime bounds for this delta, such as 1e-6.")
@click.option("--check", is_flag=True, help="Exit 3 if a roster is over budget, or has a new figure with no noise.")
@click.option(
    "--warn-at", metavar="PERCENT", help="With --check, also exit 3 if a roster has used this percentage of its budget."
)
@html_option("Write a page for internal use, with a row for each release.")
@click.option("--statement", type=OUTPUT_FILE, help="Write a statement for the public, as .md or .html.")
@click.option("--title", metavar="TEXT", help="The statement's heading.")
@proving.evidence_options
@formats("json", "csv")
def report(
    check: bool,
    warn_at: str | None,
    html: Path | None,
    statement: Path | None,
    title: str | None,
    evidence: proving.EvidenceOptions,
    form: str | None,
    **options: Any,
) -> int:
    """Total the epsilon spent, and say what it means.

    \b
    Examples:
      dp-ledger report --roster staff --since 2026 --until 2026 --html report.html
      dp-ledger report --check --warn-at 80
    """
    from ledger.accounting.report import report
    from ledger.render.shared import report_words
    from ledger.render.text import report_text

    if any(evidence) and not (html or statement):
        raise click.UsageError("--receipt and --checkpoint go with --html or --statement. Else use audit verify.")
    if statement and (statement.suffix.lower() not in (".md", ".html", ".htm") or statement == html):
        raise click.UsageError("--statement must name a file of its own, ending in .md or .html.")
    if title is not None and not statement:
        raise click.UsageError("--title goes with --statement.")
    if warn_at is not None and not check:
        raise click.UsageError("--warn-at goes with --check.")
    warning_percent = None if warn_at is None else _parse_percent(warn_at)
    store, verification = open_store(), None
    with working("Adding up"):
        result = report(store, **options)
        if html or statement:
            from ledger.audit.integrity import verify_ledger
            from ledger.render.pages.document import document
            from ledger.render.pages.statement import Statement

            verification = verify_ledger(store, *evidence.parsed())
            if html:
                dates = EntryFilter.parse({name: options[name] for name in ("since", "until")})
                write_page(html, document(store, result, verification, dates))
            if statement:
                public_statement = Statement(result, verification, title)
                write_page(
                    statement,
                    public_statement.to_markdown() if statement.suffix.lower() == ".md" else public_statement.to_html(),
                )
    if form == "json":
        show(json_and_csv.document(result.to_json()))
    elif form == "csv":
        show(json_and_csv.report_csv(result))
    elif html or statement:
        show(f"Wrote   {safe(str(path))}" for path in (html, statement) if path)
        show(report_text.needing_attention(result))
    else:
        show(report_text.report(result))
    if verification is not None and verification.problems:
        complain(f"The page says that the ledger does not verify. {verification.problems[0]}", prefix="")
    elif verification is not None and verification.not_checked:
        complain(f"The page says that the checkpoint could not be checked. {verification.not_checked}", prefix="")
    if check and (reasons := list(report_words.reasons_for_failed_check(result, warning_percent))):
        complain("\n".join(reasons), prefix="")
        return FOUND_SOMETHING
    return proving.exit_code(verification) if verification is not None and any(evidence) else 0


COMMANDS = (audit, report)
