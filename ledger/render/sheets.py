"""Lays out a table or a comparison, the same way for the terminal, Markdown and a page."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from ledger.audit.comparing import Comparison, Difference
from ledger.audit.publishing import AVERAGE, Line, Row, Table
from ledger.model.answers import Column
from ledger.model.entries import Record, Release
from ledger.render.blocks import DASH, Block, Cell, grid, heading
from ledger.render.dots import Dot, Panel, panels
from ledger.values import figures, units

# A column of a list: its title and its cells.
_Listed = tuple[str, list[str]]


@dataclass(frozen=True)
class Sheet:
    title: str
    description: str
    blocks: list[Block]
    keys: list[str]
    footnote: str
    receipts: list[str]
    panels: list[Panel]

    @property
    def subtitle(self) -> str:
        return "" if self.description == self.title else self.description


def of_table(table: Table) -> Sheet:
    lines = table.lines
    has_several = len({line.column.column for line in lines}) > 1 and any(line.rows[1:] for line in lines)
    dots = defaultdict(list)
    for line in lines:
        for row in line.rows:
            name = ", ".join(filter(None, [_origin(line) if len(table.selections) > 1 else "", row.group]))
            dots[line.column.column, _heading(table, line)].append(
                _dot(name, row.mean, row.interval_95_low, row.interval_95_high)
            )
    blocks = _grids(table) if has_several else [_as_list(table)]
    keys, drawn = _keys([line.column for line in lines]), panels([(title, own) for (_, title), own in dots.items()])
    return Sheet(table.title, table.description, blocks, keys, table.footnote, _receipts(table.entries), drawn)


def _dot(name: str, *texts: str | None, is_marked: bool = False) -> Dot:
    return Dot(name, tuple(float(text.replace(",", "")) for text in texts if text), is_marked)


def _receipts(entries: Iterable[Release | Record]) -> list[str]:
    return [str(entry.receipt) for entry in entries]


def _keys(columns: Sequence[Column]) -> list[str]:
    """What the numbers of each coded scale mean."""
    scales = defaultdict(list)
    for column in {column.column: column for column in columns}.values():
        codes = sorted((number, text) for text, number in (column.codes or {}).items() if number is not None)
        scales["; ".join(f"{figures.in_full(number)} = {text}" for number, text in codes)].append(str(column.column))
    names = {key: f" for {', '.join(named)}" if len(scales) > 1 else "" for key, named in scales.items() if key}
    return [f"Key{which}: {key}." for key, which in names.items()]


def _origin(line: Line) -> str:
    return line.selection.description if line.selection else AVERAGE


def _heading(table: Table, line: Line) -> str:
    """A column's name and unit, with whatever else the table's title does not say of it."""
    column, said = line.column, line.rows[0].figure
    others = said.removeprefix(f"Mean of {column.name}")
    name = said if others == said else column.name + ("" if table.description.endswith(others) else others)
    return heading(name, column.unit)


def _mean(row: Row, unit: str | None = None) -> str:
    return "withdrawn" if row.withdrawn else DASH if row.mean is None else figures.with_unit(row.mean, unit)


def _interval(row: Row) -> str:
    return f"{row.interval_95_low} to {row.interval_95_high}" if row.interval_95_low else ""


def _grids(table: Table) -> list[Block]:
    """Lines that have the same period, groups and sizes share a grid."""

    def shape(line: Line) -> tuple[str, list[Cell]]:
        is_named = table.selections[1:] and (line.rows[0].period or any(e.has_several_columns for e in table.entries))
        people = (
            Cell(row.group or "Mean", figures.counted(row.group_size, "person", "people") if row.group_size else "")
            for row in line.rows
        )
        return _origin(line) if is_named else "", list(people)

    blocks = []
    for (caption, groups), lines in groupby(table.lines, shape):
        body = [
            [Cell(_heading(table, line)), *(Cell(_mean(row), _interval(row)) for row in line.rows)] for line in lines
        ]
        blocks += grid(caption[:1].upper() + caption[1:], groups, body)
    return blocks


def _with_content(words: list[_Listed], numbers: list[_Listed]) -> Block:
    """A list, of those of its columns that have anything to say."""
    kept = [(title, cells) for title, cells in (*words, *numbers) if any(cells)]
    rows = zip(*(cells for _, cells in kept), strict=True)
    return Block.of_texts((title for title, _ in kept), rows, sum(any(cells) for _, cells in words))


def _as_list(table: Table) -> Block:
    rows, entries = table.rows, table.entries
    by = {" / ".join(table.request.by or ()) or getattr(entry, "by_public", None) for entry in entries} - {None}
    is_numbered = entries[1:] and not table.request.job
    headings = [
        _heading(table, line._replace(column=replace(line.column, unit=None)))
        for line in table.lines
        for _ in line.rows
    ]
    words = [
        ("Period", [row.period or "" for row in rows]),
        ("Entry", [str(row.entry or "") if is_numbered else "" for row in rows]),
        ("Figure", [] if {row.figure for row in rows} == {table.description} else headings),
        (str(by.pop()) if len(by) == 1 else "Group", [row.group or "" for row in rows]),
    ]
    numbers = [
        ("People", [f"{row.group_size:,}" if row.group_size else "" for row in rows]),
        ("With a value", ["" if row.present is None else f"about {row.present:,}" for row in rows]),
        (
            "Mean" if all(entry.statistic_name == "mean" for entry in entries) else "Value",
            [_mean(row, row.unit) for row in rows],
        ),
        ("95% interval", list(map(_interval, rows))),
    ]
    return _with_content(words, numbers)


def of_comparison(result: Comparison) -> Sheet:
    rows = [list(row) for _, row in groupby(result.differences, lambda each: each.a.column.column)]
    by_column = [(heading(row[0].a.column.name, units.of_differences(row[0].a.column.unit)), row) for row in rows]
    first = rows[0]
    if len(by_column) > 1 and first[1:]:
        body = [[Cell(name), *map(_difference, row)] for name, row in by_column]
        blocks = grid("", [Cell(result.group_of(each) or "") for each in first], body)
    else:
        blocks = [_differences_as_list(result, is_named=len(by_column) > 1)]
    dots = [(name, [_dot_of(result, each) for each in row]) for name, row in by_column]
    keys = _keys([each.a.column for each in result.differences])
    return Sheet(
        result.title,
        result.description,
        blocks,
        keys,
        result.footnote,
        _receipts(result.entries),
        panels(dots, around_zero=True),
    )


def _dot_of(result: Comparison, each: Difference) -> Dot:
    return Dot(result.group_of(each) or "", (each.difference, *(each.interval_95 or ())), each.excludes_zero)


def _difference(each: Difference) -> Cell:
    text = figures.noisy(each.difference, each.error) + " *" * each.excludes_zero
    return Cell(text, figures.interval(each.interval_95, each.error))


def ratio(each: Difference) -> Cell:
    if each.ratio is None or not each.ratio_interval_95:
        return Cell(DASH)
    error = (each.ratio_interval_95[1] - each.ratio_interval_95[0]) / 6
    return Cell(figures.noisy(each.ratio, error), figures.interval(each.ratio_interval_95, error))


def _differences_as_list(result: Comparison, *, is_named: bool) -> Block:
    rows, (a, b) = result.differences, result.selections
    words = [
        ("Figure", [each.a.column.name for each in rows] if is_named else []),
        ("Group", [result.group_of(each) or "" for each in rows]),
    ]
    sides = [each.label or "everyone" for each in (a, b)] if a.entry == b.entry else [a.description, b.description]
    numbers = [
        (sides[0], [each.a.column.shown(each.a.figure) for each in rows]),
        (sides[1], [each.b.column.shown(each.b.figure) for each in rows]),
        ("Difference", [_difference(each).text for each in rows]),
        ("95% interval", [_difference(each).note for each in rows]),
        ("Ratio", [ratio(each).text for each in rows]),
        ("95% interval", [ratio(each).note for each in rows]),
    ]
    return _with_content(words, numbers)
