"""The sensitivities and noise scales of a release that has several."""

from collections import defaultdict

from ledger.model.answers import Column, Figure
from ledger.model.entries import AnyEntry, Release
from ledger.render.shared.blocks import Block
from ledger.values import figures, units


def scales(entry: AnyEntry) -> list[Block]:
    """Each sensitivity and noise scale, with what it is for. There is none if one pair holds for all."""
    names_by_scale: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for column in entry.stored_columns if isinstance(entry, Release) else ():
        if column.bounds_by:
            bands: dict[tuple[str, ...], dict[str, None]] = defaultdict(dict)
            for group in column.groups or ():
                bands[_sensitivity_and_scale(column, group)][(group.labels or {})[column.bounds_by]] = None
            for pair, labels in bands.items():
                names_by_scale[pair].append(
                    f"{column.name or column.column} ({column.bounds_by} {_short_list(list(labels))})"
                )
        else:
            names_by_scale[_sensitivity_and_scale(column, column)].append(str(column.name or column.column))
    rows = [[_short_list(names), *pair] for pair, names in names_by_scale.items()]
    return [Block.of_texts(["for", "sensitivity", "noise scale, on the sum"], rows)] if rows[1:] else []


def _sensitivity_and_scale(column: Column, figure: Figure) -> tuple[str, ...]:
    pair = figures.in_full(figure.sensitivity or 0), figures.rounded(figure.noise_scale or 0, 7)
    return tuple(figures.with_unit(text, units.of_differences(column.unit)) for text in pair)


def _short_list(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more"
