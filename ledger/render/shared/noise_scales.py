"""The sensitivities and noise scales of a release that has several."""

from collections import defaultdict

from ledger.model.answers import Column, Figure
from ledger.model.entries import AnyEntry, Release
from ledger.render.shared.blocks import Block
from ledger.values import figures, units


def scales(entry: AnyEntry) -> list[Block]:
    """Return a table of a release's distinct pairs of sensitivity and noise scale, and the columns that have each.

    The result is a list of that one table. It is empty if one pair holds for everything, or if the entry is not a
    release. Where a column's bounds vary by a label (`bounds_by`), such as a pay grade, each pair is listed with its
    labels, as in "salary (grade A, B)".
    """
    if not isinstance(entry, Release):
        return []
    names_by_scale: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for column in entry.stored_columns:
        if column.bounds_by:
            bands: dict[tuple[str, ...], dict[str, None]] = defaultdict(dict)
            for group in column.groups or ():
                label = (group.labels or {})[column.bounds_by]
                bands[_sensitivity_and_scale(column, group)][label] = None  # The inner dict is an ordered set.
            for pair, labels in bands.items():
                names_by_scale[pair].append(
                    f"{column.name or column.column} ({column.bounds_by} {_short_list(list(labels))})"
                )
        else:
            names_by_scale[_sensitivity_and_scale(column, column)].append(str(column.name or column.column))
    rows = [[_short_list(names), *pair] for pair, names in names_by_scale.items()]
    return [Block.of_texts(["for", "sensitivity", "noise scale, on the sum"], rows)] if len(rows) > 1 else []


def _sensitivity_and_scale(column: Column, figure: Figure) -> tuple[str, ...]:
    """Return the sensitivity and the noise scale of a column or of one of its groups, as texts with the unit."""
    pair = figures.in_full(figure.sensitivity or 0), figures.rounded(figure.noise_scale or 0, 7)
    return tuple(figures.with_unit(text, units.of_differences(column.unit)) for text in pair)


def _short_list(names: list[str]) -> str:
    """Return up to three names joined by commas, or for more a text such as "age and 4 more"."""
    return ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more"
