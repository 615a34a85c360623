"""Commands that work from recorded answers alone. They spend nothing, and write no entry."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ledger.cli import commands
from ledger.cli.options import OUTPUT_FILE, formats, html_option, open_ledger, options_of
from ledger.cli.output import show, write_page
from ledger.model.queries import CompareRequest, TableRequest
from ledger.render.data import json_and_csv
from ledger.render.shared.terminal import safe

if TYPE_CHECKING:
    from ledger.publish.result import Publication


_xlsx_option = click.option("--xlsx", type=OUTPUT_FILE, help="Write a workbook.")


def _publish(result: "Publication", html: Path | None, xlsx: Path | None, form: str | None) -> None:
    """Output a table or a comparison: write the files that `html` and `xlsx` name, and print it in the format `form`.

    `form` is "json", "csv", "markdown" or None. None prints plain text, or only the names of any files written.
    """
    from ledger.publish import forms, html_page

    if html:
        write_page(html, html_page.as_html(result))
    if xlsx:
        result.to_xlsx(xlsx)
    if form == "json":
        show(json_and_csv.document(result.to_json()))
    elif form:
        show(forms.as_csv(result) if form == "csv" else forms.as_markdown(result))
    else:
        show([f"Wrote {safe(str(path))}" for path in (html, xlsx) if path] or forms.as_text(result))


@click.command(cls=commands.Command)
@click.argument("a")
@click.argument("b", required=False)
@options_of(CompareRequest)
@html_option("Write a page, with a chart.")
@_xlsx_option
@formats("json", "csv", "markdown")
def compare(a: str, b: str | None, html: Path | None, xlsx: Path | None, form: str | None, **options: Any) -> None:
    """Give differences and ratios of recorded figures.

    A and B are each an entry's id, or JOB@PERIOD. To pick some of the entry's groups, add /GROUP or /COLUMN=VALUE. With
    no B, each of A's groups is compared with everyone. Nothing is spent.

    \b
    Examples:
      dp-ledger compare 9 5 --by department
      dp-ledger compare 7/sex=F 7/sex=M --by grade
      dp-ledger compare 7 --by grade
    """
    from ledger.publish import difference_text

    result = open_ledger().compare(a, b, **options)
    first, *others = result.contrast_lines
    if html or xlsx or form or others or len(first.contrasts) > 1:
        _publish(result, html, xlsx, form)
    else:
        show(difference_text.one_difference(result))


@click.command(cls=commands.Command)
@click.argument("references", nargs=-1, metavar="[REF]...")
@options_of(TableRequest)
@html_option("Write a page, with a chart.")
@_xlsx_option
@formats("json", "csv", "markdown")
def table(references: tuple[str, ...], html: Path | None, xlsx: Path | None, form: str | None, **options: Any) -> None:
    """Give recorded figures as a table to publish.

    A REF is an entry's id, or JOB@PERIOD. To pick some of the entry's groups, add /GROUP or /COLUMN=VALUE.

    Figures are rounded to suit their noise, and come with intervals, a footnote and receipts. The table names no file
    path or login. Nothing is spent.

    \b
    Examples:
      dp-ledger table 7 --by grade --html pay.html --xlsx pay.xlsx
      dp-ledger table --job monthly-pay --since 2026 --average
    """
    if not (references or options["job"]):
        raise click.UsageError("Name what to show, as in table 7, or table --job NAME. audit list shows the ids.")
    _publish(open_ledger().table(*references, **options), html, xlsx, form)


COMMANDS = (compare, table)
