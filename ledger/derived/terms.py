"""Finds the terms in which several means differ. A term is a setting of a release, such as its bounds or filters."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple

from ledger.model.answers import Column
from ledger.model.entries import Record, Release
from ledger.model.groups import Label, LabelKey
from ledger.values import names
from ledger.values.times import Period

# An entry, and those of its columns that one mean is taken over.
EntryColumns = tuple[Release | Record, Sequence[Column]]


def _codes(entry: Release, columns: Sequence[Column]) -> Hashable:
    """Return a value that is equal for releases that turn these columns' answers into numbers in the same way.

    It covers the codes (text to number), the scores (number to number) and the code for any other text.
    """
    codes = ({names.text_key(text): number for text, number in (column.codes or {}).items()} for column in columns)
    scores = (column.score or {} for column in columns)
    by_column = tuple(
        (frozenset(code.items()), frozenset(score.items())) for code, score in zip(codes, scores, strict=True)
    )
    return by_column, (entry.reading or {}).get("code_other")


def filter_keys(entry: Release, period: str | None = None) -> dict[str, frozenset[str]]:
    """Return the labels that a release's filters keep, by column, normalised so that equal filters compare equal.

    If `period` is given, it is replaced by "{period}" in each label. A filter on month=2026-03 in the release for
    2026-03 then equals one on month=2026-04 in the release for 2026-04.
    """
    labels_by_column: dict[str, frozenset[str]] = defaultdict(frozenset)
    for filter in entry.applied_filters:
        marked = (label.replace(period, "{period}") if period else label for label in filter.labels)
        labels_by_column[names.column_key(filter.column)] |= frozenset(map(names.label_key, marked))
    return dict(labels_by_column)


class _Piece(NamedTuple):
    """A part of a filter's text, and what a batch file may have written for it: a character or a placeholder."""

    start: int
    end: int
    written: str


def _possible_pieces(text: str, period: Period | None) -> set[_Piece]:
    """Return each way in which a part of a filter's text could have been written in a scheduled job's template.

    A piece is a literal character or a placeholder. On 1 January, "01" may be "0" and "1", "{month}" or "{day}".
    """
    pieces = {_Piece(start, start + 1, character) for start, character in enumerate(text)}
    for placeholder, value in period.placeholders.items() if period else ():
        key = names.label_key(value)
        starts = (start for start in range(len(text)) if text.startswith(key, start))
        pieces |= {_Piece(start, start + len(key), placeholder) for start in starts}
    return pieces


def _can_join_up(pieces: set[_Piece], length: int) -> bool:
    """Return True if some of the pieces join end to end, with no gap or overlap, from position 0 to `length`."""
    reached = {0}
    for piece in sorted(pieces):
        if piece.start in reached:
            reached.add(piece.end)
    return length in reached


def _by_template(releases: Sequence[Release], labels: Sequence[frozenset[str] | None]) -> list[Hashable]:
    """Return a value for each release that is equal where one template could have produced their filters.

    For example, "{day}/{month}" gives "01/03" on 1 March and "01/04" on 1 April. The template is not at hand, so each
    release joins the first set of releases with which it could share one, or starts a new set. `labels` has what each
    release's filters keep in one column, or None if it has no filter there.

    A piece is a stretch of the text, read as either literal text or a placeholder. Releases can share a template if
    the pieces that they all have in common cover the text from end to end.
    """
    # For each length of text, the pieces that all the releases of each template have in common.
    templates_by_length: dict[int, list[set[_Piece]]] = defaultdict(list)
    values: list[Hashable] = []
    for release, kept in zip(releases, labels, strict=True):
        text = "".join(f"{label}\n" for label in sorted(kept or ()))
        pieces, templates = _possible_pieces(text, Period.named(release.period or "")), templates_by_length[len(text)]
        fitting = (index for index, shared in enumerate(templates) if _can_join_up(shared & pieces, len(text)))
        index = next(fitting, len(templates))
        if index == len(templates):
            templates.append(pieces)
        templates[index] &= pieces
        values.append((len(text), index))
    return values


def _filters(sources: Sequence[EntryColumns]) -> list[Hashable]:
    """Return a value for each source that is equal where their filters agree, or None for a record, which has none.

    A scheduled job's filter that names its own period or date, such as month=2026-03 or paid=01/03/2026, counts as the
    same in every period. But a fixed filter may happen to name a period too. So each column's filters are read
    literally, relative to the period's name, and as templates. The reading in which they differ least is used.
    """
    releases = [entry for entry, _ in sources if isinstance(entry, Release)]
    as_stored = [filter_keys(release) for release in releases]
    by_period = [filter_keys(release, release.period) for release in releases]

    def values_by_entry_id(column: str) -> dict[int, Hashable]:
        """Return a value for each release's filter on this column, under the reading in which they differ least."""
        labels = [filters.get(column) for filters in as_stored]
        readings: list[Sequence[Hashable]] = [labels, [filters.get(column) for filters in by_period]]
        if any(release.period for release in releases) and all(len(set(reading)) > 1 for reading in readings):
            readings.append(_by_template(releases, labels))
        best = min(readings, key=lambda reading: len(set(reading)))
        return {release.id: value for release, value in zip(releases, best, strict=True)}

    by_column = [values_by_entry_id(column) for column in set().union(*as_stored)]
    return _of_releases(sources, lambda entry, _: tuple(by_id[entry.id] for by_id in by_column))


def _blanks(entry: Release, columns: Sequence[Column]) -> Hashable:
    """Return a value that is equal for sets of columns that ignore or fill blanks in the same way."""
    return frozenset((bool(column.ignore_missing), column.fill_missing) for column in columns)


def _of_releases(
    sources: Sequence[EntryColumns], term: Callable[[Release, Sequence[Column]], Hashable]
) -> list[Hashable]:
    """Return `term(entry, columns)` for each source that is a release, and None for each that is a record.

    A record of a figure from elsewhere does not state such settings, so only releases can differ in them. Each result
    is wrapped in a tuple, so that a release whose setting is None is not mistaken for a record.
    """
    return [(term(entry, columns),) if isinstance(entry, Release) else None for entry, columns in sources]


def _bounds_by_label(column: Column) -> dict[LabelKey | None, frozenset[Hashable]]:
    """Return the set of (lower, upper) bounds for each group label, under the key None if all groups share them.

    Each value is a set because an earlier entry may have different bounds for two spellings of one label.
    """
    if not column.bounds_by:
        return {None: frozenset([(column.lower, column.upper)])}
    bounds: dict[LabelKey | None, frozenset[Hashable]] = defaultdict(frozenset)
    for group in column.groups or ():
        bounds[Label(column.bounds_by, (group.labels or {})[column.bounds_by]).key] |= {(group.lower, group.upper)}
    return dict(bounds)


def _labels_with_unlike_bounds(by_source: Sequence[Mapping[LabelKey | None, Hashable]]) -> list[LabelKey | None]:
    """Return the labels to which two sources give different bounds, given each source's bounds by label."""
    bounds_given: dict[LabelKey | None, set[Hashable]] = defaultdict(set)
    for by_label in by_source:
        for label, bounds in by_label.items():
            bounds_given[label].add(bounds)
    return [label for label, distinct in bounds_given.items() if len(distinct) > 1]


def _bounds(sources: Sequence[EntryColumns]) -> list[Hashable]:
    """Return a value for each source that is equal where their bounds agree, or None if it states no bounds."""
    by_source = [_bounds_by_label(columns[0]) if columns[0].lower is not None else {} for _, columns in sources]
    stated = [by_label for by_label in by_source if by_label]
    share_a_label = stated and set(stated[0]).intersection(*stated)  # Bounds that do not vary have the label None.
    if share_a_label:
        # Compare only the labels to which two sources give different bounds, so that a label in just one source is
        # no difference. A source that lacks a disputed label has None for it, and so differs from those that have it.
        disputed = _labels_with_unlike_bounds(stated)
        return [tuple(map(by_label.get, disputed)) if by_label else None for by_label in by_source]
    # The labels cannot be matched up, so compare the sets of bounds that the sources use, whatever their labels.
    return [frozenset(by_label.values()) or None for by_label in by_source]


def _measures_by_key(measures: Sequence[Column]) -> dict[str, Column]:
    return {names.column_key(measure.name or ""): measure for measure in measures}


def _with_shared_measures(sources: Sequence[EntryColumns]) -> list[EntryColumns]:
    """Return each source with only the measures that all of them have, in the same order for each."""
    keyed = [_measures_by_key(measures) for _, measures in sources]
    shared = sorted(set(keyed[0]).intersection(*keyed))
    return [(entry, [by_key[key] for key in shared]) for (entry, _), by_key in zip(sources, keyed, strict=True)]


def unlike(
    sources: Sequence[EntryColumns], who_is_left_out: Mapping[str, list[Hashable]], *, is_theme: bool
) -> dict[str, list[int]]:
    """Return the terms, such as bounds or filters, in which the sources differ, each with a number for every source.

    Equal numbers mean equal terms, and -1 means that the source does not state the term. For example, {"bounds":
    [0, 0, 1]} says that the third source has other bounds than the first two, and that all else agrees.

    `who_is_left_out` has further terms, with a value for each source. They define a source that is only a pool of small
    groups or a private "(other)". For a theme, the choice of measures is a term too, and the measures that all the
    sources share are compared one by one.
    """
    values = {"bounds": _bounds(sources), **who_is_left_out}
    if is_theme:
        values["measures"] = [frozenset(_measures_by_key(measures)) for _, measures in sources]
    comparable = _with_shared_measures(sources) if is_theme else sources
    values |= {
        "codes": _of_releases(comparable, _codes),
        "filters": _filters(comparable),
        "blanks": _of_releases(comparable, _blanks),
        "person": _of_releases(comparable, lambda entry, _: entry.per_person),
    }
    differing = {}
    for term, by_source in values.items():
        distinct = dict.fromkeys(value for value in by_source if value is not None)
        numbers = {value: number for number, value in enumerate(distinct)}
        if len(numbers) > 1:
            differing[term] = [numbers.get(value, -1) for value in by_source]
    return differing
