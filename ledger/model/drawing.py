"""What a release adds noise to, and which number of a group's draw of noise goes to each sum.

The noise in every figure grows with the number of sums in the draw, so a release draws as few as it can.
"""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Sequence, Set
from typing import NamedTuple

from ledger.values.names import column_key


class Drawn(NamedTuple):
    """One column of an entry: a measure, or a theme that is drawn in place of its measures."""

    # The indexes of its measures among the request's. There is one, unless it is a theme.
    measure_indexes: tuple[int, ...]
    # The theme's name, or None for a measure.
    theme: str | None
    # The themes that are derived from it, at no cost.
    counts_in: tuple[str, ...]


def what_is_drawn(themes_by_measure: Sequence[Sequence[str]], *, themes_only: bool) -> tuple[Drawn, ...]:
    """Return what a release draws, in the order of its measures, given the themes that each measure is in.

    With `themes_only`, themes are taken from the fewest measures to the most, with ties by name. A theme is derived if
    the drawn themes within it cover it without overlap, as is usual for an index. Otherwise it is drawn. A measure that
    is in no theme is drawn either way.
    """
    measures = [Drawn((index,), None, tuple(themes)) for index, themes in enumerate(themes_by_measure)]
    if not themes_only:
        return tuple(measures)
    spellings: dict[str, str] = {}
    members: dict[str, set[int]] = defaultdict(set)
    for index, themes in enumerate(themes_by_measure):
        for theme in themes:
            spellings.setdefault(column_key(theme), theme)
            members[column_key(theme)].add(index)

    drawn_keys: list[str] = []
    counts_in: dict[str, list[str]] = defaultdict(list)
    for key in sorted(members, key=lambda key: (len(members[key]), key)):
        if parts := covering([members[drawn] for drawn in drawn_keys], members[key]):
            for part in parts:
                counts_in[drawn_keys[part]].append(spellings[key])
        else:
            drawn_keys.append(key)
    themes_drawn = [Drawn(tuple(sorted(members[key])), spellings[key], tuple(counts_in[key])) for key in drawn_keys]
    in_no_theme = [measure for measure in measures if not measure.counts_in]
    return tuple(sorted([*themes_drawn, *in_no_theme], key=lambda drawn: drawn.measure_indexes))


def covering(parts: Sequence[Set[Hashable]], whole: Set[Hashable]) -> tuple[int, ...]:
    """Return the indexes of the parts that lie within `whole`, if they cover it and do not overlap. Else return ()."""
    within = [index for index, part in enumerate(parts) if part <= whole]
    covered = [member for index in within for member in parts[index]]
    return tuple(within) if len(covered) == len(set(covered)) == len(whole) else ()


class DrawLayout(NamedTuple):
    """Where each column's sums are among the numbers of a group's draw."""

    # How many numbers the draw has.
    dimensions: int
    # For each column, the indexes of its one or two sums. Several columns may have the same index for their count.
    sum_indexes: tuple[tuple[int, ...], ...]


def layout_of(ignores_blanks: Sequence[bool], *, has_private_label: bool, shares_counts: bool = True) -> DrawLayout:
    """Return the layout of a draw, given whether each column ignores blanks.

    A column has one sum, and a second if its count is hidden. Under a private label, the columns that do not ignore
    blanks all have the same count, so they share one. Entries before format 5 drew that count once
    for each column, which `shares_counts=False` describes.
    """
    next_index = itertools.count()
    shared_count: int | None = None
    sum_indexes = []
    for ignores in ignores_blanks:
        indexes = [next(next_index)]
        if has_private_label and shares_counts and not ignores:
            shared_count = next(next_index) if shared_count is None else shared_count
            indexes.append(shared_count)
        elif has_private_label or ignores:
            indexes.append(next(next_index))
        sum_indexes.append(tuple(indexes))
    return DrawLayout(dimensions=next(next_index), sum_indexes=tuple(sum_indexes))
