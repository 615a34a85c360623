"""Turns a scan's sums, which are kept by each label's spelling, into the groups that will take the noise.

Each group gets its own bounds, and the small groups are pooled.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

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
_MeasureSums = list[tuple[Grid, Sums]]


def of(summary: Summary, request: ReleaseRequest) -> list[GroupSum]:
    """Return the exact sums of each group to be released, or refuse groups that are too many or unfit to release.

    Spellings of one label, such as "Sales" and "sales", make one group. The first in sorted order is shown, so that row
    order does not matter. Groups below --pool-below are joined into one, whose labels are None.
    """
    spellings = _spellings_by_group(summary, request)
    display_labels = {key: _display_labels(request, spellings[key]) for key in sorted(spellings)}
    sums_by_group = {
        key: _measure_sums(summary, request, display_labels[key], spellings[key]) for key in display_labels
    }
    for index, measure in enumerate(request.measures):
        _check_bounds(summary.source, request, measure, _over_all_groups(sums_by_group.values(), index))
    sizes = {key: _size(summary, spellings[key]) for key in display_labels}
    _check_labels(summary.source, request, list(sizes.values()))
    pooled = {key for key in sizes if is_pooled(key, sizes[key], request.pool_below)}
    # For each group to release, its labels and its keys in `summary.parts`. The pool comes last.
    public: list[tuple[Labels | None, list[Labels]]] = [
        (display_labels[key], spellings[key]) for key in sizes if key not in pooled
    ]
    if pooled:
        public.append((None, [spelled for key in pooled for spelled in spellings[key]]))
    _check_figure_count(summary.source, request, len(public))
    return [group_sum for group, spelled in public for group_sum in _group_sums(summary, request, group, spelled)]


def _spellings_by_group(summary: Summary, request: ReleaseRequest) -> dict[Labels, list[Labels]]:
    """Map each public group's normalised labels to its keys in `summary.parts`. Refuse too many groups.

    Such a key has the public labels as some rows spell them, which may be followed by the index of a private label.
    """
    spellings, public_count = defaultdict(list), len(request.group_columns)
    for spelled in summary.parts:
        spellings[group_key(spelled[:public_count])].append(spelled)
    if len(spellings) > limits.MAX_GROUPS:
        raise summary.too_many_groups()
    return spellings


def _display_labels(request: ReleaseRequest, spellings: list[Labels]) -> Labels:
    """Return the labels to show for one group: for each public column, the first of its spellings in sorted order."""
    spellings_by_column = zip(*spellings, strict=True)
    first_spellings = tuple(map(min, spellings_by_column))
    return first_spellings[: len(request.group_columns)]  # This drops any private label, which comes last.


def _over_all_groups(groups: Iterable[_MeasureSums], measure_index: int) -> Sums:
    """Return one measure's sums over everyone. Each group has a (grid, sums) pair for each measure."""
    pairs = (measure_sums[measure_index] for measure_sums in groups)
    return Sums.of_all(sums for _, sums in pairs)


def _size(summary: Summary, spellings: list[Labels]) -> int:
    """Return how many people have one of these labels. Every grid counts the same people, so the first is used."""
    return sum(summary.parts[spelling][0].size for spelling in spellings)


def _check_figure_count(source: str, request: ReleaseRequest, group_count: int) -> None:
    """Refuse a release with too many figures: one for each public group, private label and measure."""
    figures_per_measure = group_count * len(request.private.labels if request.private else [None])
    if figures_per_measure * len(request.measures) > limits.MAX_FIGURES:
        raise Refusal(
            message(
                "{} would give over {} figures. Give {by_public} a coarser column, or release fewer columns at a time.",
                source,
                f"{limits.MAX_FIGURES:,}",
            )
        )


def _group_sums(
    summary: Summary, request: ReleaseRequest, group: Labels | None, spellings: list[Labels]
) -> list[GroupSum]:
    """Return a public group's sums as a list of one; or, with --by-private, its sums for each listed label.

    Every listed label gets an item, whether or not anyone has it. `group` is None for the pool of small groups.
    `spellings` are the group's keys in `summary.parts`, each ending with the private label's index if there is one.
    """
    size = _size(summary, spellings)
    if not request.private:
        return [GroupSum(group, size, _columns(request, _measure_sums(summary, request, group or (), spellings)))]
    by_label = defaultdict(list)
    for spelled in spellings:
        private_label_index = int(spelled[-1])
        by_label[private_label_index].append(spelled)
    return [
        GroupSum(group, size, _columns(request, _measure_sums(summary, request, group or (), by_label[index])), label)
        for index, label in enumerate(request.private.labels)
    ]


def _measure_sums(
    summary: Summary, request: ReleaseRequest, group: Labels, spellings: Sequence[Labels]
) -> _MeasureSums:
    """Return a (grid, sums) pair for each measure, within this group's bounds and over all its spellings.

    A measure may have several pairs of bounds, for different groups, and the scan summed it on a grid for each pair.
    `summary.grids` lists the grids of all measures in a row, such as [pay for staff, pay for managers, age], and each
    list in `summary.parts` is in the same order. This picks the one grid of each measure that applies to `group`.
    """
    measure_sums = []
    first_grid_of_measure = 0
    for measure in request.measures:
        grid_index = first_grid_of_measure + _band_index(summary.source, request, measure, group)
        first_grid_of_measure += len(measure.every_bounds)
        _, grid = summary.grids[grid_index]
        sums = Sums.of_all(summary.parts[spelling][grid_index] for spelling in spellings)
        measure_sums.append((grid, sums))
    return measure_sums


def _band_index(source: str, request: ReleaseRequest, measure: Measure, group: Labels) -> int:
    """Return the index of the bounds that apply to this group, or 0 if the measure has the same bounds for all.

    A band is a codebook's bounds for one public label, and a band with no label covers the rest. The choice depends on
    the public label alone. A group that no band covers is refused.
    """
    if not measure.band_column:
        return 0
    group_column_keys = list(map(column_key, request.group_columns))
    label = group[group_column_keys.index(column_key(measure.band_column))]
    keys = [None if band.label is None else labels.key(band.label) for band in measure.bands]
    for key in (labels.key(label), None):  # Try the label's own band first, and then the band with no label.
        if key in keys:
            return keys.index(key)
    raise Refusal(
        f'{source}: the codebook gives "{measure.column}" no bounds for {measure.band_column}={label}. '
        "Add a row for that label, or one with no group for all the others."
    )


def _columns(request: ReleaseRequest, measure_sums: _MeasureSums) -> list[ColumnSum]:
    """Return each measure's count and sum of grid steps, with --fill-missing standing in for missing values."""
    columns = []
    for measure, (grid, sums) in zip(request.measures, measure_sums, strict=True):
        present, steps = sums.present, sums.steps
        if measure.fill_missing is not None:
            steps += (sums.size - present) * grid.step(float(measure.scored(measure.fill_missing)))
            present = sums.size
        columns.append(ColumnSum(grid.bounds, present, steps))
    return columns


def _check_bounds(source: str, request: ReleaseRequest, measure: Measure, everyone: Sums) -> None:
    """Refuse a measure if 95% of its values lie beyond one bound, unless they are few or clamping is allowed."""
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
    """Refuse public groups that mostly have one person, unless the user says that their labels are public."""
    if are_mostly_alone(sizes) and not request.labels_are_public:
        raise Refusal(
            message(
                "{}: most groups of {by_public} have one person, so a label may be that person's own "
                "private fact. Labels and counts are published exactly, with no noise, and stored for ever. "
                "Use a coarser column; or, if every label is already public, add {labels_are_public=True}.",
                source,
            )
        )
