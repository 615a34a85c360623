"""Commands that work from recorded answers alone. They spend nothing, and write no entry."""

from pathlib import Path

import click

from ledger.cli import commands
from ledger.cli.options import WholeNumber, formats, html_option, open_ledger
from ledger.cli.output import show, write_page
from ledger.render import data
from ledger.render.layout import safe


@click.command(cls=commands.Command)
@click.argument("a")
@click.argument("b")
@formats("json")
def compare(a: str, b: str, form: str | None) -> None:
    """Give the difference and the ratio of two figures.

    A and B are each an entry's id, or ID/GROUP for one of its groups. Nothing is spent.

    \b
    Example:
      dp-ledger compare 4/Women 4/Men
    """
    from ledger.render import published

    result = open_ledger().compare(a, b)
    show(data.document(result.to_json()) if form else published.comparison(result))


@click.command(cls=commands.Command)
@click.argument("ids", nargs=-1, type=WholeNumber(), metavar="[ID]...")
@click.option("--job", metavar="NAME", help="Every period of this scheduled job, in place of ids.")
@html_option("Write a page, with a chart if it is a job's.")
@formats("json", "csv", "markdown")
def table(ids: tuple[int, ...], job: str | None, html: Path | None, form: str | None) -> None:
    """Give recorded figures as a table to publish.

    Figures are rounded to their noise, with intervals, a footnote and receipts, and no path or login.

    \b
    Example:
      dp-ledger table 4 5 --markdown
    """
    from ledger.render import published

    result = open_ledger().table(*ids, job=job)
    if html:
        write_page(html, published.as_html(result))
    if form == "json":
        show(data.document(result.to_json()))
    elif form:
        show(published.as_csv(result) if form == "csv" else published.as_markdown(result))
    else:
        show([f"Wrote {safe(str(html))}"] if html else published.as_text(result))


COMMANDS = (compare, table)
