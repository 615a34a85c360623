"""Works out what a search needs in order to find the figures of a release's table, beyond the means that it stores.

Migration 0005 stores the results and `audit verify` expects them, so they must never change for an entry of a released
format. That is why this file repeats a little of derived/ and of values/names.py, whose rules may change; tests hold
the two together. Nothing here knows how a figure is rounded, or when it is a dash. The only arithmetic on floats is
+, -, *, / and `math.fsum`, which give the same bits on every machine. The built-in `sum` does not.
"""

import functools
import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from ledger.model.entries import Json
from ledger.model.formats import canonical
from ledger.values import exact, names

_ONE_SPELLING = str.maketrans(
    dict.fromkeys("‐‑‒–—―−", "-") | dict.fromkeys("‘’‚‛ʼʻ`´′", "'") | dict.fromkeys("“”„‟″", '"')
)


@dataclass(slots=True)
class _Mean:
    """A noisy mean with its bounds, and the total and the count by which it is pooled with others."""

    value: float | None
    total: float
    count: float
    lower: str
    upper: str


def search_columns(content: Json) -> tuple[str | None, str | None]:
    """Return an entry's `derived_means` and `near_edges`, from its hashed fields. Each is a JSON list, or None.

    The first has the means of themes and of groups that are pooled by their spelling, and each bound that a mean was
    drawn beyond. The second has the edges that rounding might move a mean to: see `_fine_edges`.
    """
    if content["kind"] != "release":
        return None, None
    derived, near_edges = set(), set()
    for mean, is_stored in _means_in_table(content):
        if mean.value is None:
            continue
        lower, upper = float(mean.lower), float(mean.upper)
        within_bounds = min(max(mean.value, lower), upper)
        if within_bounds != mean.value or not is_stored:
            derived.add(within_bounds)
        for edge in _fine_edges(mean.lower, mean.upper):
            if 0 < abs(within_bounds - edge) <= (upper - lower) / 20:
                near_edges.add(edge)
    return _as_json(derived), _as_json(near_edges)


def _as_json(numbers: set[float]) -> str | None:
    """Return the numbers as a sorted JSON list, or None if there are none."""
    # Adding 0.0 turns -0.0 into 0.0. A set keeps whichever of the two came first.
    return canonical(sorted(number + 0.0 for number in numbers)) if numbers else None


@functools.lru_cache(maxsize=1024)
def _fine_edges(lower: str, upper: str) -> tuple[float, ...]:
    """Return those of the bounds, and of 0 between them, whose last digit is worth under a hundredth of the range.

    Such a number looks more precise than a mean that is shown as it. With bounds of 18,240 and 90,000, a mean of 18,248
    that is rounded to hundreds is shown as 18,240. Likewise a mean of 30 may be shown as 0.
    """
    low, high = Decimal(lower), Decimal(upper)
    width = exact.EXACT.subtract(high, low)
    edges = [low, high, Decimal(0)] if low < 0 < high else [low, high]
    last_places = {edge: int(edge.normalize(exact.EXACT).as_tuple().exponent) for edge in edges}
    return tuple(float(edge) for edge in edges if width > Decimal(f"1e{last_places[edge] + 2}"))


def _means_in_table(content: Json) -> Iterator[tuple[_Mean, bool]]:
    """Yield each mean in the table of a release, with True if the entry stores that very mean."""
    columns = content.get("columns") or [content]
    populations = _populations(columns[0].get("groups") or ())
    label_count = len(content["by_private"]["labels"]) if content.get("by_private") else 0
    members_by_theme: dict[str, list[list[_Mean]]] = defaultdict(list)
    for column in columns:
        figures = column.get("groups") or [column]
        everyone = replace(_over_groups(column, range(len(figures)), label_count), value=column["mean"])
        yield everyone, True
        means = [everyone]
        for indexes in populations:
            means.append(_over_groups(column, indexes, label_count))
            yield means[-1], len(indexes) == 1
        for theme in {" ".join(names.fold(name).split()) for name in column.get("themes") or ()}:
            members_by_theme[theme].append(means)
    for members in members_by_theme.values():
        for parts in zip(*members, strict=True):
            yield _pooled(parts), False


def _populations(groups: Sequence[Json]) -> list[list[int]]:
    """Return the indexes of the groups in each row of a table. A row has several if their labels are spelled alike."""
    indexes_by_key: dict[Hashable, list[int]] = defaultdict(list)
    for index, group in enumerate(groups):
        # Format 1 has no labels, and nor has the pool of small groups.
        labels = group.get("labels") or {"": group["group"]}
        indexes_by_key[frozenset((column, label_key(text)) for column, text in labels.items())].append(index)
    return list(indexes_by_key.values())


@functools.lru_cache(maxsize=4096)
def label_key(text: str) -> str:
    """Return a key that is equal for all spellings of one label. This is `names.label_key`, as of format 5."""
    key = " ".join(names.fold(text.translate(_ONE_SPELLING)).translate(_ONE_SPELLING).split())
    return re.sub(r"^(-?[0-9]+)\.0+$", r"\1", key)


def _over_groups(column: Json, indexes: Sequence[int], label_count: int) -> _Mean:
    """Return a column's mean over the groups at `indexes`. `label_count` is the number of private labels, or 0.

    If those groups make up whole public groups, and blanks are not ignored, the public sizes replace the noisy counts.
    """
    figures = column.get("groups") or [column]
    if len(indexes) == 1:
        return _of_figure(column, figures[indexes[0]])
    public_groups = {index // label_count for index in indexes} if label_count else set()
    has_exact_size = len(indexes) == len(public_groups) * label_count and not column.get("ignore_missing")
    parts = []
    for index in indexes:
        figure = figures[index]
        if has_exact_size:
            # The first private label of each public group stands for all its people.
            figure = figure | {"present": figure["public_size"] if index % label_count == 0 else 0}
        parts.append(_of_figure(column, figure))
    return _pooled(parts)


def _of_figure(column: Json, figure: Json) -> _Mean:
    """Return the stored mean of one of a column's groups, or of a column that has no groups.

    A theme that was drawn as one column stores its sums for one question, so they are multiplied by its questions.
    """
    bounds = figure if column.get("bounds_by") else column
    if figure.get("present") is None:
        count = figure["group_size"]
        total = figure["mean"] * count
    else:
        lower, upper = float(bounds["lower"]), float(bounds["upper"])
        count = figure["present"]
        total = (upper - lower) * figure["centred_sum"] + (lower + upper) / 2 * count
    questions = len(column.get("measures") or [column])
    return _Mean(figure["mean"], total * questions, count * questions, bounds["lower"], bounds["upper"])


def _pooled(parts: Sequence[_Mean]) -> _Mean:
    """Return the mean of all the answers in `parts`. It has no value unless their count is positive."""
    total, count = math.fsum(part.total for part in parts), math.fsum(part.count for part in parts)
    lower = min({part.lower for part in parts}, key=Decimal)
    upper = max({part.upper for part in parts}, key=Decimal)
    return _Mean(total / count if count > 0 else None, total, count, lower, upper)
