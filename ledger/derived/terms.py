"""The terms on which a mean was made, and those in which several means differ."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence

from ledger.model.answers import Column
from ledger.model.entries import Record, Release
from ledger.model.groups import Label, LabelKey
from ledger.values import names

# An entry, and the columns of it that one mean is taken over.
EntryColumns = tuple[Release | Record, Sequence[Column]]


def _codes(entry: Release, columns: Sequence[Column]) -> Hashable:
    """A score counts as codes do."""
    codes = ({names.text_key(text): number for text, number in (column.codes or {}).items()} for column in columns)
    scores = (column.score or {} for column in columns)
    by_column = tuple(
        (frozenset(code.items()), frozenset(score.items())) for code, score in zip(codes, scores, strict=True)
    )
    return by_column, (entry.reading or {}).get("code_other")


def filter_keys(entry: Release, period: str | None = None) -> dict[str, frozenset[str]]:
    """Equal for equal filters. `period` is replaced by a mark, wherever a label holds it."""
    labels_by_column: dict[str, frozenset[str]] = defaultdict(frozenset)
    for filter in entry.applied_filters:
        marked = (label.replace(period, "{period}") if period else label for label in filter.labels)
        labels_by_column[names.column_key(filter.column)] |= frozenset(map(names.label_key, marked))
    return dict(labels_by_column)


def _filters(sources: Sequence[EntryColumns]) -> list[Hashable]:
    """A job's filter that names its own period is the same in every period. But a fixed one may name a period too."""
    releases = [entry for entry, _ in sources if isinstance(entry, Release)]
    as_stored = {release.id: filter_keys(release) for release in releases}
    by_period = {release.id: filter_keys(release, release.period) for release in releases}

    def reading_of(column: str) -> dict[int, dict[str, frozenset[str]]]:
        """The one under which the entries differ less."""
        return min(as_stored, by_period, key=lambda reading: len({filters.get(column) for filters in reading.values()}))

    readings = {column: reading_of(column) for column in set().union(*as_stored.values())}
    return _of_releases(
        sources, lambda entry, _: tuple(by_id[entry.id].get(column) for column, by_id in readings.items())
    )


def _blanks(entry: Release, columns: Sequence[Column]) -> Hashable:
    return frozenset((bool(column.ignore_missing), column.fill_missing) for column in columns)


def _of_releases(
    sources: Sequence[EntryColumns], term: Callable[[Release, Sequence[Column]], Hashable]
) -> list[Hashable]:
    """A record does not state such a term, so only releases can differ in it."""
    return [(term(entry, columns),) if isinstance(entry, Release) else None for entry, columns in sources]


def _bounds_by_label(column: Column) -> dict[LabelKey | None, frozenset[Hashable]]:
    """Return the bounds of each label's band. An earlier entry may have two bands for two spellings of one label."""
    if not column.bounds_by:
        return {None: frozenset([(column.lower, column.upper)])}
    bounds: dict[LabelKey | None, frozenset[Hashable]] = defaultdict(frozenset)
    for group in column.groups or ():
        bounds[Label(column.bounds_by, (group.labels or {})[column.bounds_by]).key] |= {(group.lower, group.upper)}
    return dict(bounds)


def _bounds(sources: Sequence[EntryColumns]) -> list[Hashable]:
    """Bounds that go by group are compared label by label, if there is a label that all the entries have."""
    by_source = [_bounds_by_label(columns[0]) if columns[0].lower is not None else {} for _, columns in sources]
    stated = [by_label for by_label in by_source if by_label]
    if stated and set(stated[0]).intersection(*stated):
        last_stated = {label: bounds for by_label in stated for label, bounds in by_label.items()}
        disputed = list(
            {label for by_label in stated for label, bounds in by_label.items() if bounds != last_stated[label]}
        )
        return [tuple(map(by_label.get, disputed)) if by_label else None for by_label in by_source]
    return [frozenset(by_label.values()) or None for by_label in by_source]


def unlike(
    sources: Sequence[EntryColumns], rests: Mapping[str, list[Hashable]], *, is_theme: bool
) -> dict[str, list[int]]:
    """For each term in which the sources differ, a number for each source: equal numbers mean equal terms.

    `rests` are further terms: for a source that is only a pool or a private (other), whom it leaves out.
    """
    values = {"bounds": _bounds(sources), **rests}
    if is_theme:
        named = [{names.column_key(column.name or ""): column for column in columns} for _, columns in sources]
        values["measures"] = list(map(frozenset, named))
        # The other terms are compared measure by measure.
        shared = sorted(set(named[0]).intersection(*named))
        sources = [
            (entry, [columns[name] for name in shared]) for (entry, _), columns in zip(sources, named, strict=True)
        ]
    values |= {
        "codes": _of_releases(sources, _codes),
        "filters": _filters(sources),
        "blanks": _of_releases(sources, _blanks),
        "person": _of_releases(sources, lambda entry, _: entry.per_person),
    }
    differing = {}
    for term, by_source in values.items():
        distinct = dict.fromkeys(value for value in by_source if value is not None)
        numbers = {value: number for number, value in enumerate(distinct)}
        if len(numbers) > 1:
            differing[term] = [numbers.get(value, -1) for value in by_source]
    return differing
