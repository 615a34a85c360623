"""Commands that plan, spend or account for epsilon."""

from itertools import chain
from typing import Any

import click

from ledger.cli import commands
from ledger.cli.options import WholeNumber, formats, open_ledger, open_store, options_of
from ledger.cli.output import show, working
from ledger.model.entries import AnyEntry, Record, Release
from ledger.model.outcome import Outcome
from ledger.model.requests import FileOptions, PlanRequest, RecordRequest, ReleaseRequest
from ledger.render.data import json_and_csv
from ledger.render.shared.terminal import wrapped
from ledger.render.text import entry_text, plan_text
from ledger.values import figures


def _show_outcome(outcome: Outcome[Release | Record], location: str, form: str | None) -> None:
    """Print the result of a release or a record as JSON, CSV or (if `form` is None) text, naming the ledger."""
    if form == "json":
        lines = json_and_csv.document(outcome.to_json() | {"ledger": location})
    else:
        lines = list(json_and_csv.groups_csv(outcome) if form == "csv" else entry_text.outcome(outcome, location))
    show(lines)


def show_entry(entry: AnyEntry, message: str, form: str | None) -> None:
    """Print a message and the receipt for a new entry that has no figure, or the entry's JSON if `form` is set."""
    lines = chain(wrapped(message), entry_text.footer(open_ledger().location, entry.receipt))
    show(json_and_csv.document(entry.to_json()) if form else lines)


_RELEASE_SECTIONS = {
    "What to release": "column bounds unit epsilon group_size roster codebook themes_only purpose dry_run",
    "Groups and filters": "by_public by_private where_public pool_below",
    "Blanks and codes": "ignore_missing fill_missing code code_other",
    "What makes one person": "person_column per_person one_row_per_person",
    "Reading the source": "sheet table encoding decimal skip_after_header skip_footer",
    "Retries and corrections": "key corrects reason",
    "If a release is refused, and you are sure": "allow_clamping labels_are_public public_column",
}


@click.command(cls=commands.Command, sections=_RELEASE_SECTIONS)
@click.argument("source", type=click.Path(allow_dash=True, readable=False))
@options_of(ReleaseRequest)
@click.option("--dry-run", is_flag=True, help="Read the source and state the cost, but release and record nothing.")
@formats("json", "csv")
def release(source: str, dry_run: bool, form: str | None, **options: Any) -> None:
    """Release noisy means, and record what they cost.

    SOURCE is a CSV, TSV, Parquet, JSON, SPSS, Stata or SAS file, a workbook, a zip that holds one table, - for
    standard input, or a database URL. Give --column and --bounds, or else --codebook.

    \b
    Example:
      dp-ledger release pay.csv --column salary --bounds 0 200000 --unit USD \\
          --epsilon 1 --group-size 1000 --roster staff
    """
    from ledger.accounting.release import PlannedRelease, Source, release, request_of

    request = request_of(options, needs_a_column=True)
    with working("Reading the source") as activity:
        planned = PlannedRelease(Source(source, request.table, progress=activity.watch()), request)
        outcome = release(open_store, planned, dry_run=dry_run)
    _show_outcome(outcome, open_store().name, form)


@click.command(cls=commands.Command)
@options_of(RecordRequest)
@click.option(
    "--from", "file", type=click.Path(readable=False), help="Record each row of this CSV file or workbook instead."
)
@options_of(FileOptions)
@click.option(
    "--count-again",
    is_flag=True,
    help="With --from: rows that equal an earlier import's are new releases, so record them.",
)
@click.option(
    "--same-rows",
    is_flag=True,
    help="With --from: such rows are the same releases, so skip them, although the file has changed.",
)
@click.option("--dry-run", is_flag=True, help="With --from: check the file and count its new rows, but record nothing.")
@formats("json")
def record(file: str | None, form: str | None, **options: Any) -> None:
    """Record a release that was made elsewhere.

    \b
    Examples:
      dp-ledger record --epsilon 0.5 --roster staff --released-at 2026-03-31
      dp-ledger record --rho 0.02 --mechanism gaussian --adjacency add-remove --roster staff
      dp-ledger record --from earlier-releases.csv
    """
    reading = {name: options.pop(name) for name in (*FileOptions.options(), "count_again", "same_rows", "dry_run")}
    if file is None:
        if misplaced := [name for name, value in reading.items() if value]:
            raise click.UsageError(f"--{misplaced[0].replace('_', '-')} goes with --from FILE.")
        from ledger.accounting import records

        _show_outcome(records.record(open_store(), RecordRequest.parse(options)), open_store().name, form)
        return
    if any(value is not None for value in options.values()):
        raise click.UsageError("With --from, each release's options are columns of the file.")
    ledger = open_ledger()
    with working("Importing"):
        result = ledger.record_from(file, **reading)
    show(json_and_csv.document(result.to_json()) if form else entry_text.imported(result, ledger.location))


@click.command(cls=commands.Command)
@click.argument("id", type=WholeNumber())
@click.option("--reason", required=True, help="Why the record was a mistake.")
@formats("json")
def void(id: int, reason: str, form: str | None) -> None:
    """Cancel a mistaken record, or a declaration about rosters.

    It then no longer counts in any total, but both entries stay in the ledger. A release cannot be voided, since its
    answer was seen: withdraw it instead.
    """
    from ledger.accounting.report import report

    entry = open_ledger().void(id, reason)
    total = report(open_store(), entry.roster, brief=True).rosters[0]
    so_far = (
        f"{total.lifetime_epsilon:,f} so far{figures.caveats_for_total(total.lifetime_delta, total.exact_releases)}"
    )
    show_entry(entry, f'Entry {id} is voided. Roster "{total.roster}": epsilon {so_far}.', form)


@click.command(cls=commands.Command)
@click.argument("id", type=WholeNumber())
@click.option("--reason", required=True, help="What is wrong with the figure.")
@formats("json")
def withdraw(id: int, reason: str, form: str | None) -> None:
    """Say that a published figure is wrong.

    Its epsilon stays spent. To draw a new figure in its place, use release with --corrects.
    """
    show_entry(open_ledger().withdraw(id, reason), f"Entry {id} is withdrawn. Its epsilon stays spent.", form)


@click.command(cls=commands.Command)
@click.argument("roster")
@click.argument("epsilon")
@click.option(
    "--per",
    type=click.Choice(["month", "quarter", "year"]),
    help="Apply it to each calendar period. The default is all time.",
)
@formats("json")
def budget(roster: str, epsilon: str, per: Any, form: str | None) -> None:
    """Set the threshold that reports compare a roster with.

    A budget never stops a release.

    \b
    Example:
      dp-ledger budget staff 3 --per year
    """
    ledger = open_ledger()
    entry = ledger.budget(roster, epsilon, per)
    lines = chain(entry_text.standing(entry), entry_text.footer(ledger.location, entry.receipt))
    show(json_and_csv.document(entry.to_json()) if form else lines)


@click.command(cls=commands.Command)
@options_of(PlanRequest)
@formats("json")
def plan(form: str | None, **options: Any) -> None:
    """Work out epsilon, group size or error from the other two.

    This needs no data and no ledger.

    \b
    Example:
      dp-ledger plan --bounds 0 200000 --unit USD --group-size 1000 --error 500
    """
    request = PlanRequest.parse(options)
    show(json_and_csv.document(request.solved().to_json()) if form else list(plan_text.plan(request)))


COMMANDS = (release, record, void, withdraw, budget, plan)
