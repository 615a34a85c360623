"""Commands for scheduled batches."""

from collections import Counter
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import click

from ledger.cli import commands
from ledger.cli.options import WholeNumber, formats, ledger_location, open_store
from ledger.cli.output import FOUND_SOMETHING, STORE, complain, show, working
from ledger.errors import Unavailable
from ledger.render.data import json_and_csv
from ledger.render.shared.terminal import safe
from ledger.values import exact, figures, times

if TYPE_CHECKING:
    from ledger.batch.config import Config
    from ledger.batch.history import PeriodState
    from ledger.store.store import Store


def _open_ledger_of(*configs: "Config") -> "Store":
    """Return the store of the ledger that these batch files name.

    A file that names no ledger takes that of --ledger or $DP_LEDGER. Refuse files that name different ledgers, or
    another ledger than --ledger does. The store is closed when the command ends.
    """
    context = click.get_current_context()
    store, *others = (context.with_resource(config.open_store(ledger_location())) for config in configs)
    if any(other.name != store.name for other in others):
        raise click.UsageError("These files name different ledgers. Give only those of one.")
    if ledger_location() is not None and open_store().name != store.name:
        raise click.UsageError("--ledger is not the ledger that the batch file names. Leave it out.")
    context.meta[STORE] = store
    return store


@click.group(cls=commands.CommandGroup)
def batch() -> None:
    """Run scheduled releases: each job and period exactly once."""


_config = click.argument("config", type=click.Path(readable=False))
_group_size = click.option("--group-size", type=WholeNumber(), metavar="N", help="State that the period has N people.")
_dry_run = click.option(
    "--dry-run", is_flag=True, help="Read the sources and state the cost, but release and record nothing."
)


@batch.command()
@_config
@click.option("--job", metavar="NAME", help="Only this job.")
@click.option(
    "--period", metavar="PERIOD", help="Only this period, which must be due. Exit 1 if its data has not arrived."
)
@_group_size
@click.option("--backfill", is_flag=True, help="Let a job with no history release several periods.")
@click.option("--accept-figures", is_flag=True, help="Accept the figures of the held --period, and write its outputs.")
@_dry_run
@formats("json")
def run(config: str, form: str | None, **options: Any) -> int:
    """Release every period that is due. It is safe to call at any time.

    CONFIG is the batch file, in TOML. A period whose figures jump is held: its outputs are not written, and each run
    exits 1 until you accept its figures, redo it or withdraw it.

    \b
    Example:
      dp-ledger batch run jobs.toml
    """
    from ledger.batch import runner

    return _show_periods(runner.run, config, form, options)


@batch.command()
@_config
@click.option("--job", required=True, metavar="NAME", help="The job.")
@click.option("--period", required=True, metavar="PERIOD", help="The period whose figure is wrong.")
@click.option("--reason", required=True, help="What was wrong. A repeat with the same reason spends nothing.")
@_group_size
@_dry_run
@formats("json")
def redo(config: str, form: str | None, **options: Any) -> int:
    """Release a period again from mended data, and rewrite its outputs.

    The new entry corrects the old one, and the epsilon of both stays spent.

    \b
    Example:
      dp-ledger batch redo jobs.toml --job pay --period 2026-08 --reason "It was in pence"
    """
    from ledger.batch import runner

    return _show_periods(runner.redo, config, form, options)


def _show_periods(
    work: "Callable[..., Iterator[PeriodState]]", config: str, form: str | None, options: dict[str, Any]
) -> int:
    """Run a batch file's jobs, print each period's result as it ends, and return the exit code.

    The code is 1 if a period failed or is held, or if the one period that was asked for waits, so that a scheduler
    tries again.

    `work` is `runner.run` or `runner.redo`, and `options` are its keywords. Only a redo has a "reason". `config` is the
    batch file's path. If `form` is "json", one JSON document is printed at the end instead. A period that needed no
    work is left out of the text, except by a redo. A job's error is printed once if it repeats in a row.
    """
    from ledger.batch import text
    from ledger.batch.config import load

    loaded_config = load(config)
    store = _open_ledger_of(loaded_config)
    periods, counts, cost, last_failure = [], Counter[str](), Decimal(0), None
    with working("Checking the schedule") as activity:
        for state in work(
            store, loaded_config, starting=lambda *job_and_period: activity.watch(" ".join(job_and_period)), **options
        ):
            if form:
                periods.append(state)
            if state.state == "done" and not state.output_written:
                if "reason" in options and not form:
                    show([safe(text.already_corrected(state))])
                continue
            counts[state.state] += 1
            cost = exact.total([cost, Decimal(state.epsilon or 0)])
            with activity.paused():
                if state.state not in ("failed", "held"):
                    show([] if form else [safe(str(text.period(state)))])
                elif last_failure != (state.job, state.error):
                    last_failure = (state.job, state.error)
                    complain(str(text.period(state)), prefix="")
    if form:
        lines = json_and_csv.array(state.to_json() for state in periods)
        show([f'{{"epsilon": "{exact.plain(cost)}", "periods":'])
        show(lines)
        show(["}"])
    elif options["dry_run"]:
        show([f"Dry run: {figures.counted(counts['due'], 'period')} would spend epsilon {figures.in_full(cost)}."])
    return 1 if counts["failed"] or counts["held"] or (counts["waiting"] and options["period"]) else 0


@batch.command()
@click.argument("configs", nargs=-1, required=True, type=click.Path(readable=False), metavar="CONFIG...")
@click.option("--until", metavar="DATE", help="Add a forecast of each roster's total on this day.")
@click.option("--delta", metavar="NUMBER", help="Add the tight and anytime bounds to the forecast.")
@formats("json", "metrics")
def status(configs: tuple[str, ...], form: str | None, **options: Any) -> int:
    """Show where each job stands.

    Give every batch file that writes to the ledger, so that a forecast counts them all.

    Without --metrics, it exits 3 if a period is overdue or held, if a codebook, unit or code cannot be used, or if an
    output was edited or predates a withdrawal or a correction.
    """
    from ledger.batch import status, text
    from ledger.batch.config import load

    loaded_configs = [load(path) for path in configs]
    if form == "metrics":
        _show_metrics(loaded_configs, options)
        return 0
    result = status.status(_open_ledger_of(*loaded_configs), *loaded_configs, **options)
    show(json_and_csv.document(result.to_json()) if form else text.status(result))
    return FOUND_SOMETHING if result.needs_attention else 0


def _show_metrics(configs: list["Config"], options: dict[str, Any]) -> None:
    """Print the gauges of the jobs in these batch files. If the ledger cannot be read, print that, and then raise."""
    from ledger.batch import metrics, status

    try:
        result = status.status(_open_ledger_of(*configs), *configs, **options)
    except Unavailable:
        show(metrics.of_unreadable_ledger((job for config in configs for job in config.jobs), times.now()))
        raise
    show(metrics.of_status(result, times.now()))


COMMANDS = (batch,)
