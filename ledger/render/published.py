"""A table or a comparison to publish, as text, CSV, Markdown or a page."""

from collections.abc import Iterator

from ledger.audit import comparing, publishing
from ledger.model.entries import Release
from ledger.render import data, sheets
from ledger.render.blocks import block_as_markdown, block_as_text, escaped
from ledger.render.chart import trend_chart
from ledger.render.layout import wrapped
from ledger.render.seals import seal_of
from ledger.values import figures, units

Result = publishing.Table | comparing.Comparison


class Table(publishing.Table):
    """Figures to publish."""

    def to_html(self) -> str:
        return as_html(self)

    def to_markdown(self) -> str:
        return "\n".join(as_markdown(self))


class Comparison(comparing.Comparison):
    """Differences and ratios to publish."""

    def to_html(self) -> str:
        return as_html(self)

    def to_markdown(self) -> str:
        return "\n".join(as_markdown(self))


def _sheet(result: Result) -> sheets.Sheet:
    return sheets.of_table(result) if isinstance(result, publishing.Table) else sheets.of_comparison(result)


def as_text(result: Result) -> Iterator[str]:
    if isinstance(result, comparing.Comparison) and len(result.differences) == 1:
        yield from _one_difference(result)
        return
    sheet = _sheet(result)
    yield from (*wrapped(sheet.title), *wrapped(sheet.subtitle))
    for block in sheet.blocks:
        yield ""
        yield from block_as_text(block)
    yield ""
    for text in (*sheet.keys, sheet.footnote):
        yield from wrapped(text)
    yield from (f"Receipt {receipt}" for receipt in sheet.receipts)


def as_csv(result: Result) -> Iterator[str]:
    """A row for each figure. The first has the footnote."""
    if isinstance(result, publishing.Table):
        numbers, given = ("mean", "interval_95_low", "interval_95_high"), [row._asdict() for row in result.rows]
        rows = [
            row | {name: row[name] and data.Digits(row[name].replace(",", "")) for name in numbers} for row in given
        ]
        fields = [*publishing.Row._fields[:-1], "note", "column"]
    else:
        receipts = " ".join(str(entry.receipt) for entry in result.entries)
        rows = [row | {"receipts": receipts} for row in result.as_rows()]
        fields = [*rows[0], "note"]
    return data.as_csv(fields, [rows[0] | {"note": result.footnote}, *rows[1:]])


def as_markdown(result: Result) -> list[str]:
    lines = list(_markdown(_sheet(result)))
    return [*lines, "", seal_of("\n".join(lines))]


def _markdown(sheet: sheets.Sheet) -> Iterator[str]:
    yield from (f"**{escaped(sheet.title)}**", "")
    yield from (escaped(sheet.subtitle), "") if sheet.subtitle else ()
    for block in sheet.blocks:
        yield from block_as_markdown(block)
    for text in (*sheet.keys, sheet.footnote):
        yield from (escaped(text), "")
    yield from (f"- Receipt `{receipt}`" for receipt in sheet.receipts)


def as_html(result: Result) -> str:
    from ledger.render.pages import page

    trend = trend_chart(result) if isinstance(result, publishing.Table) and result.request.job else None
    text = page("table.html", sheet=_sheet(result), trend=trend)
    return f"{text}\n{seal_of(text)}"


def _one_difference(result: comparing.Comparison) -> Iterator[str]:
    [each] = result.differences
    difference = figures.with_unit(figures.noisy(each.difference, each.error), units.of_differences(each.a.column.unit))
    covers = "95% interval" if each.is_exact else "interval of at least 95%:"
    interval = f"{covers} {figures.interval(each.interval_95, each.error)}" if each.interval_95 else "no interval"
    yield from wrapped(f"Difference, A - B: {difference} ({interval})", rest="  ")
    ratio = sheets.ratio(each)
    said = f"{ratio.text} ({covers} {ratio.note})" if ratio.note else "not known, since B cannot be told from 0."
    yield from wrapped(
        f"Ratio, A / B: {said if each.interval_95 else 'not known, since nobody may have a value.'}", rest="  "
    )
    yield ""
    for letter, selection, mean in zip("AB", result.selections, (each.a, each.b), strict=True):
        shown = mean.column.shown(mean.figure) if isinstance(mean.entry, Release) else mean.entry.shown_mean
        yield from wrapped(
            f"{selection.name}: {mean.entry.title_of(mean.column)}, {shown}", f"  {letter} is entry ", "    "
        )
    yield ""
    yield f"The noise alone {'is unlikely to' if each.excludes_zero else 'could'} explain this difference."
    yield "This comes from the recorded answers: nothing was spent."
