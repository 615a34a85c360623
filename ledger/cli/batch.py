"""Commands for scheduled batches."""

from collections import Counter
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import click

from ledger.cli.audit import FOUND_SOMETHING
from ledger.cli.options import formats, ledger_location, open_store
from ledger.cli.output import complain, show, working
from ledger.render import data
from ledger.render.layout import safe
from ledger.values import exact, figures

if TYPE_CHECKING:
    from ledger.batch.config import Config
    from ledger.store.store import Store


def _open(path: str) -> tuple["Store", "Config"]:
    from ledger.batch.config import load

    config = load(path)
    store = click.get_current_context().with_resource(config.open_store())
    if ledger_location() is not None and open_store().name != store.name:
        raise click.UsageError("--ledger is not the ledger that the batch file names. Leave it out.")
    return store, config


@click.group()
def batch() -> None:
    """Run scheduled releases: each job and period exactly once."""


@batch.command()
@click.argument("config", type=click.Path(readable=False))
@click.option("--job", metavar="NAME", help="Only this job.")
@click.option("--period", metavar="PERIOD", help="Only this period, which must have ended.")
@click.option("--backfill", is_flag=True, help="Let a job with no history release several periods.")
@click.option("--dry-run", is_flag=True, help="Read the sources and state the cost, with no draw and no entry.")
@formats("json")
def run(config: str, form: str | None, **options: Any) -> int:
    """Release every period that is due. It is safe to call at any time.

    \b
    Example:
      dp-ledger batch run jobs.toml
    """
    from ledger.batch import runner, text

    store, checked = _open(config)
    periods, counts, cost, said_before = [], Counter[str](), Decimal(0), None
    with working("Checking the schedule") as activity:
        for state in runner.run(store, checked, starting=lambda *which: activity.watch(" ".join(which)), **options):
            if form:
                periods.append(state)
            if state.state == "done" and not state.output_written:
                continue
            counts[state.state] += 1
            cost = exact.total([cost, Decimal(state.epsilon or 0)])
            with activity.paused():
                if state.state != "failed":
                    show([] if form else [safe(str(text.period(state)))])
                elif said_before != (said_before := (state.job, state.error)):
                    complain(str(text.period(state)), prefix="")
    if form:
        lines = data.array(state.to_json() for state in periods)
        show([f'{{"epsilon": "{exact.plain(cost)}", "periods":'])
        show(lines)
        show(["}"])
    elif options["dry_run"]:
        show([f"Dry run: {figures.counted(counts['due'], 'period')} would spend epsilon {figures.in_full(cost)}."])
    return 1 if counts["failed"] else 0


@batch.command()
@click.argument("config", type=click.Path(readable=False))
@click.option("--until", metavar="DATE", help="Add a forecast of each roster's total on this day.")
@click.option("--delta", metavar="NUMBER", help="Add the tight (epsilon, delta) bound to the forecast.")
@formats("json")
def status(config: str, form: str | None, **options: Any) -> int:
    """Show where each job stands. Exit 3 if a period is overdue."""
    from ledger.batch import status, text

    result = status.status(*_open(config), **options)
    show(data.document(result.to_json()) if form else text.status(result))
    return FOUND_SOMETHING if result.overdue else 0


COMMANDS = (batch,)
