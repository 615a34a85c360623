"""A release of several columns, or with bounds by group, as its analyst sees it."""

from collections import defaultdict

from ledger.model.answers import EVERYONE, Column, Figure, Group
from ledger.model.entries import AnyEntry, Release
from ledger.render.blocks import DASH, Block, Cell, grid, heading
from ledger.values import figures, units


def planned(figure: Figure) -> str:
    return f"+/- {figures.noisy(figure.planned_half_width or 0, figure.mean_error)}"


def _cell(figure: Figure) -> Cell:
    if figure.too_noisy:
        return Cell(DASH, "too noisy")
    if figure.mean is None:
        return Cell(planned(figure))
    error = figure.error_to_round_by
    return Cell(figures.noisy(figure.mean, error), figures.interval(figure.interval_95, error))


def _name(column: Column, *, titled: bool) -> Cell:
    return Cell(heading(column.name if titled else str(column.column), column.unit))


def grids(entry: Release, *, titled: bool = True) -> list[Block]:
    """Each mean with its 95% interval; or for a dry run, the interval to expect."""
    columns, first = entry.columns, entry.columns[0]
    if not first.groups:
        head = [Cell("column"), Cell("mean"), Cell("95% interval")]
        rows = [[_name(column, titled=titled), *map(Cell, _cell(column))] for column in columns]
        if not entry.has_figures:
            head, rows = head[::2], [[name, note if note.text else text] for name, text, note in rows]
        return [Block("", head, rows)]
    groups = [
        Cell(
            each.name if isinstance(each, Group) else EVERYONE,
            figures.counted(each.group_size or 0, "person", "people"),
        )
        for each in (*first.groups, first)
    ]
    body = [[_name(column, titled=titled), *map(_cell, (*(column.groups or ()), column))] for column in columns]
    return grid("", groups, body)


def scales(entry: AnyEntry) -> list[Block]:
    """Each sensitivity and noise scale, with what it is for. There is none if one pair holds for all."""
    named: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for column in entry.stored_columns or () if isinstance(entry, Release) else ():
        if column.bounds_by:
            bands: dict[tuple[str, ...], dict[str, None]] = defaultdict(dict)
            for group in column.groups or ():
                bands[_scale(column, group)][(group.labels or {})[column.bounds_by]] = None
            for pair, labels in bands.items():
                named[pair].append(f"{column.column} ({column.bounds_by} {_few(list(labels))})")
        else:
            named[_scale(column, column)].append(str(column.column))
    rows = [[_few(names), *pair] for pair, names in named.items()]
    return [Block.of_texts(["for", "sensitivity", "noise scale, on the sum"], rows)] if rows[1:] else []


def _scale(column: Column, figure: Figure) -> tuple[str, ...]:
    pair = figures.in_full(figure.sensitivity or 0), figures.rounded(figure.noise_scale or 0, 7)
    return tuple(figures.with_unit(text, units.of_differences(column.unit)) for text in pair)


def _few(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more"
