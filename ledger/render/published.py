"""A table to publish, as text, CSV, Markdown or a page; and a comparison, as text."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ledger.audit.comparing import Comparison
from ledger.audit.publishing import Row, Table
from ledger.render import data, layout
from ledger.render.chart import trend_chart
from ledger.render.layout import safe, wrapped
from ledger.render.seals import seal_of
from ledger.values import figures, units

DASH = "–"


class Column(NamedTuple):
    title: str
    is_number: bool
    text: Callable[[Row], str]


def _mean(row: Row) -> str:
    return "withdrawn" if row.withdrawn else DASH if row.mean is None else figures.with_unit(row.mean, row.unit)


def _interval(row: Row) -> str:
    return f"{row.interval_95_low} to {row.interval_95_high}" if row.interval_95_low else ""


def columns(table: Table) -> list[Column]:
    """Those that have anything to say."""
    rows = table.rows
    by = {getattr(entry, "by_public", None) for entry in table.entries} - {None}
    every = [
        Column("Period", False, lambda row: row.period or ""),
        Column("Entry", True, lambda row: str(row.entry) if table.entries[1:] and not table.job else ""),
        Column("Figure", False, lambda row: "" if row.figure == title else row.figure),
        Column(str(by.pop()) if len(by) == 1 else "Group", False, lambda row: row.group or ""),
        Column("People", True, lambda row: f"{row.group_size:,}" if row.group_size else ""),
        Column("With a value", True, lambda row: "" if row.present is None else f"about {row.present:,}"),
        Column("Mean" if all(entry.statistic_name == "mean" for entry in table.entries) else "Value", True, _mean),
        Column("95% interval", True, _interval),
    ]
    title = table.title
    return [column for column in every if any(map(column.text, rows))]


def as_text(table: Table) -> Iterator[str]:
    shown = columns(table)
    yield from wrapped(table.title)
    yield ""
    lines = [[each.title for each in shown], *([each.text(row) for each in shown] for row in table.rows)]
    yield from layout.table(lines, "".join(">" if each.is_number else "<" for each in shown), widest=120)
    yield ""
    yield from wrapped(table.footnote)
    yield from (f"Receipt {entry.receipt}" for entry in table.entries)


def as_csv(table: Table) -> Iterator[str]:
    numbers = ("mean", "interval_95_low", "interval_95_high")
    rows = (row._asdict() for row in table.rows)
    plain = (row | {name: row[name] and data.Digits(row[name].replace(",", "")) for name in numbers} for row in rows)
    return data.as_csv(
        [*Row._fields, "note"], (row | {"note": None if index else table.footnote} for index, row in enumerate(plain))
    )


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~#!$@]|:(?=//)|(?<=www)\.)", r"\\\1", safe(text))


def as_markdown(table: Table) -> list[str]:
    lines = list(_markdown(table))
    return [*lines, "", seal_of("\n".join(lines))]


def _markdown(table: Table) -> Iterator[str]:
    shown = columns(table)
    yield f"**{_escaped(table.title)}**"
    yield ""
    yield f"| {' | '.join(_escaped(each.title) for each in shown)} |"
    yield f"| {' | '.join('---:' if each.is_number else '---' for each in shown)} |"
    yield from (f"| {' | '.join(_escaped(each.text(row)) for each in shown)} |" for row in table.rows)
    yield ""
    yield _escaped(table.footnote)
    yield ""
    yield from (f"- Receipt `{entry.receipt}`" for entry in table.entries)


def as_html(table: Table) -> str:
    from ledger.render.pages import page

    text = page("table.html", table=table, columns=columns(table), trend=trend_chart(table) if table.job else None)
    return f"{text}\n{seal_of(text)}"


def comparison(result: Comparison) -> Iterator[str]:
    a, b = result.a, result.b
    error = a.error + b.error
    difference = figures.with_unit(figures.noisy(result.difference, error), units.of_differences(a.entry.unit))
    covers = "95% interval" if result.is_exact else "interval of at least 95%"
    yield from wrapped(
        f"Difference, A - B: {difference} ({covers} {figures.interval(result.interval_95, error)})", rest="  "
    )
    if result.ratio is not None and result.ratio_interval_95:
        low, high = result.ratio_interval_95
        ratio_error = (high - low) / 6
        ends = figures.interval(result.ratio_interval_95, ratio_error)
        yield from wrapped(f"Ratio, A / B: {figures.noisy(result.ratio, ratio_error)} ({covers} {ends})", rest="  ")
    else:
        yield "Ratio, A / B: not known, since B cannot be told from 0."
    yield ""
    for letter, each in (("A", a), ("B", b)):
        yield from wrapped(
            f"{each.name}: {each.entry.title}, {each.entry.shown_mean(each.group or each.entry)}",
            f"  {letter} is entry ",
            "    ",
        )
    yield ""
    low, high = result.interval_95
    yield (
        "The noise alone could explain this difference."
        if low <= 0 <= high
        else "The noise alone is unlikely to explain this difference."
    )
    yield "This comes from the recorded answers: nothing was spent."
