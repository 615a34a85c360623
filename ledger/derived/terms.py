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
    found: dict[str, frozenset[str]] = defaultdict(frozenset)
    for filter in entry.applied_filters:
        marked = (label.replace(period, "{period}") if period else label for label in filter.labels)
        found[names.column_key(filter.column)] |= frozenset(map(names.label_key, marked))
    return dict(found)


def _filters(sources: Sequence[EntryColumns]) -> list[Hashable]:
    """A job's filter that names its own period is the same in every period. But a fixed one may name a period too."""
    releases = [entry for entry, _ in sources if isinstance(entry, Release)]
    as_stored = {each.id: filter_keys(each) for each in releases}
    by_period = {each.id: filter_keys(each, each.period) for each in releases}

    def reading_of(column: str) -> dict[int, dict[str, frozenset[str]]]:
        """The one under which the entries differ less."""
        return min(as_stored, by_period, key=lambda reading: len({own.get(column) for own in reading.values()}))

    readings = {column: reading_of(column) for column in set().union(*as_stored.values())}
    return _of_releases(sources, lambda entry, _: tuple(own[entry.id].get(column) for column, own in readings.items()))


def _blanks(entry: Release, columns: Sequence[Column]) -> Hashable:
    return frozenset((bool(column.ignore_missing), column.fill_missing) for column in columns)


def _of_releases(
    sources: Sequence[EntryColumns], term: Callable[[Release, Sequence[Column]], Hashable]
) -> list[Hashable]:
    """A record does not state such a term, so only releases can differ in it."""
    return [(term(entry, own),) if isinstance(entry, Release) else None for entry, own in sources]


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
    each = [_bounds_by_label(columns[0]) if columns[0].lower is not None else {} for _, columns in sources]
    known = [own for own in each if own]
    if known and set(known[0]).intersection(*known):
        one_of = {label: bounds for own in known for label, bounds in own.items()}
        disputed = list({label for own in known for label, bounds in own.items() if bounds != one_of[label]})
        return [tuple(map(own.get, disputed)) if own else None for own in each]
    return [frozenset(own.values()) or None for own in each]


def unlike(
    sources: Sequence[EntryColumns], rests: Mapping[str, list[Hashable]], *, is_theme: bool
) -> dict[str, list[int]]:
    """For each term in which the sources differ, a number for each source: equal numbers mean equal terms.

    `rests` are further terms: for a source that is only a pool or a private (other), whom it leaves out.
    """
    values = {"bounds": _bounds(sources), **rests}
    if is_theme:
        named = [{names.column_key(each.name or ""): each for each in own} for _, own in sources]
        values["measures"] = list(map(frozenset, named))
        # The other terms are compared measure by measure.
        shared = sorted(set(named[0]).intersection(*named))
        sources = [(entry, [own[name] for name in shared]) for (entry, _), own in zip(sources, named, strict=True)]
    values |= {
        "codes": _of_releases(sources, _codes),
        "filters": _filters(sources),
        "blanks": _of_releases(sources, _blanks),
        "person": _of_releases(sources, lambda entry, _: entry.per_person),
    }
    found = {}
    for term, own in values.items():
        distinct = dict.fromkeys(value for value in own if value is not None)
        numbers = {value: number for number, value in enumerate(distinct)}
        if len(numbers) > 1:
            found[term] = [numbers.get(value, -1) for value in own]
    return found
