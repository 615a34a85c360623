"""From sums by spelling to the groups that take the noise: each with its own bounds, and the small ones pooled."""

from collections import defaultdict
from collections.abc import Sequence

from ledger import limits
from ledger.errors import CellRefusal, Refusal, message
from ledger.model.groups import are_mostly_alone, group_key, is_pooled
from ledger.model.measures import Measure
from ledger.model.requests import ReleaseRequest
from ledger.privacy.grid import Grid
from ledger.privacy.mechanism import ColumnSum, GroupSum
from ledger.scanning import labels
from ledger.scanning.summary import Labels, Summary, Sums
from ledger.values.names import column_key

_LEAST_TO_JUDGE_BOUNDS = 20

# For each measure, the sums on the grid of a group's own bounds.
_Own = list[tuple[Grid, Sums]]


def of(summary: Summary, request: ReleaseRequest) -> list[GroupSum]:
    """Of the spellings of one label, the first in sorted order is shown, so that row order does not matter."""
    spellings, width = defaultdict(list), len(request.group_columns)
    for spelled in summary.parts:
        spellings[group_key(spelled[:width])].append(spelled)
    if len(spellings) > limits.MAX_GROUPS:
        raise summary.too_many_groups()
    shown = {key: tuple(map(min, zip(*each, strict=True)))[:width] for key, each in sorted(spellings.items())}
    own = {key: _own(summary, request, shown[key], spellings[key]) for key in shown}
    for at, measure in enumerate(request.measures):
        _check_bounds(summary.source, request, measure, Sums.of_all(each[at][1] for each in own.values()))
    sizes = {key: each[0][1].size for key, each in own.items()}
    _check_labels(summary.source, request, list(sizes.values()))
    pooled = {key for key in own if is_pooled(key, sizes[key], request.pool_below)}
    public: list[tuple[Labels | None, list[Labels]]] = [
        (shown[key], spellings[key]) for key in own if key not in pooled
    ]
    public += [(None, [each for key in pooled for each in spellings[key]])] if pooled else []
    if (
        len(public) * len(request.private.labels if request.private else [None]) * len(request.measures)
        > limits.MAX_FIGURES
    ):
        raise Refusal(
            message(
                "{} would give over {} figures. Give {by_public} a coarser column, or release fewer columns at a time.",
                summary.source,
                f"{limits.MAX_FIGURES:,}",
            )
        )
    return [each for group, spelled in public for each in _to_draw(summary, request, group, spelled)]


def _to_draw(
    summary: Summary, request: ReleaseRequest, group: Labels | None, spellings: list[Labels]
) -> list[GroupSum]:
    """A public group's sums; or those of each listed private label within it, whether or not anyone has that label."""
    size = sum(summary.parts[each][0].size for each in spellings)
    if not request.private:
        return [GroupSum(group, size, _columns(request, _own(summary, request, group or (), spellings)))]
    by_label = defaultdict(list)
    for spelled in spellings:
        by_label[int(spelled[-1])].append(spelled)
    return [
        GroupSum(group, size, _columns(request, _own(summary, request, group or (), by_label[place])), label)
        for place, label in enumerate(request.private.labels)
    ]


def _own(summary: Summary, request: ReleaseRequest, group: Labels, spellings: Sequence[Labels]) -> _Own:
    found, first = [], 0
    for measure in request.measures:
        at, first = first + _band(summary.source, request, measure, group), first + len(measure.every_bounds)
        found.append((summary.grids[at][1], Sums.of_all(summary.parts[each][at] for each in spellings)))
    return found


def _band(source: str, request: ReleaseRequest, measure: Measure, group: Labels) -> int:
    """Which of the measure's bounds are this group's. That depends on its public label alone."""
    if not measure.band_column:
        return 0
    label = group[list(map(column_key, request.group_columns)).index(column_key(measure.band_column))]
    keys = [None if band.label is None else labels.key(band.label) for band in measure.bands]
    for key in (labels.key(label), None):
        if key in keys:
            return keys.index(key)
    raise Refusal(
        f'{source}: the codebook gives "{measure.column}" no bounds for {measure.band_column}={label}. '
        "Add a row for that label, or one with no group for all the others."
    )


def _columns(request: ReleaseRequest, own: _Own) -> list[ColumnSum]:
    columns = []
    for measure, (grid, sums) in zip(request.measures, own, strict=True):
        present, steps = sums.present, sums.steps
        if measure.fill_missing is not None:
            steps += (sums.size - present) * grid.step(float(measure.scored(measure.fill_missing)))
            present = sums.size
        columns.append(ColumnSum(grid.bounds, present, steps))
    return columns


def _check_bounds(source: str, request: ReleaseRequest, measure: Measure, everyone: Sums) -> None:
    is_mostly_beyond = 20 * max(everyone.below, everyone.above) >= 19 * everyone.present
    if everyone.present >= _LEAST_TO_JUDGE_BOUNDS and is_mostly_beyond and not measure.clamp:
        which = f' of "{measure.column}"' if len(request.measures) > 1 else ""
        unit = f"in {measure.unit}" if measure.unit else "in the unit of the bounds"
        raise CellRefusal(
            message(
                "{}: nearly all values{} lie beyond one bound, so the answer would only repeat that bound. "
                "Are they {}? If they are, and you mean to clamp them, add {allow_clamping=True}.",
                source,
                which,
                unit,
            )
        )


def _check_labels(source: str, request: ReleaseRequest, sizes: Sequence[int]) -> None:
    if are_mostly_alone(sizes) and not request.labels_are_public:
        raise Refusal(
            message(
                "{}: most groups of {by_public} have one person, so a label may be that person's own "
                "private fact. Labels and counts are published exactly, with no noise, and stored for ever. "
                "Use a coarser column; or, if every label is already public, add {labels_are_public=True}.",
                source,
            )
        )
