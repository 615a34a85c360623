"""What an entry's lines are about: its measures, and the themes that gather them."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from ledger.model.answers import Column
from ledger.model.entries import Record, Release
from ledger.values.names import column_key


class Topic(NamedTuple):
    """One measure or one theme: the columns at these places in an entry. `depth` counts the themes that it is under."""

    name: str | None
    title: str
    column_indexes: tuple[int, ...]
    is_theme: bool = False
    depth: int = 0

    @property
    def key(self) -> Hashable:
        return self.is_theme, column_key(self.name or "")


def statistic(entry: Release | Record) -> str:
    return (isinstance(entry, Record) and entry.statistic) or "mean"


# By a theme's key: its name as spelled, and the keys of its measures' names.
Themes = dict[str, tuple[str, set[str]]]


def themes_of(entries: Iterable[Release | Record]) -> Themes:
    """Each theme as the first entry that names it has it."""
    themes: Themes = {}
    for entry in entries:
        entry_themes: Themes = {}
        for column in entry.columns:
            for theme in column.themes or ():
                entry_themes.setdefault(column_key(theme), (theme, set()))[1].add(column_key(column.name or ""))
        themes |= {key: theme for key, theme in entry_themes.items() if key not in themes}
    return themes


def topics_of(entry: Release | Record, others: Themes) -> list[Topic]:
    """A theme that only `others` name is derived too, if the entry has all its measures and they can be added up."""
    columns = entry.columns
    column_indexes = {column_key(column.name or ""): index for index, column in enumerate(columns)}
    themes = [
        Topic(name, name, tuple(sorted(map(column_indexes.__getitem__, measures))), is_theme=True)
        for name, measures in (others | themes_of([entry])).values()
        if measures <= column_indexes.keys() and _can_be_added([columns[column_indexes[key]] for key in measures])
    ]
    measures = [Topic(column.name, column.heading, (index,)) for index, column in enumerate(columns)]
    return in_reading_order([*themes, *measures])


def in_reading_order(topics: Sequence[Topic]) -> list[Topic]:
    """An index first, then each theme with its measures beneath it, and then the other measures."""
    # A topic goes under the smallest theme that holds it; the first of those, if there are several.
    smallest_first = sorted((topic for topic in topics if topic.is_theme), key=lambda theme: len(theme.column_indexes))
    children: dict[Topic | None, list[Topic]] = {}
    for topic in sorted(topics, key=lambda topic: (not topic.is_theme, topic.column_indexes[0])):
        smallest_theme = next((theme for theme in smallest_first if _holds(theme, topic)), None)
        children.setdefault(smallest_theme, []).append(topic)

    def has_no_subthemes(topic: Topic) -> bool:
        return not any(child.is_theme for child in children.get(topic, ()))

    def below(parent: Topic | None, depth: int) -> Iterable[Topic]:
        for topic in sorted(children.get(parent, ()), key=has_no_subthemes):
            yield topic._replace(depth=depth)
            yield from below(topic, depth + 1)

    return list(below(None, 0))


def _holds(theme: Topic, topic: Topic) -> bool:
    return set(topic.column_indexes) < set(theme.column_indexes) or (
        not topic.is_theme and topic.column_indexes == theme.column_indexes
    )


def _can_be_added(columns: Sequence[Column]) -> bool:
    terms = {
        (column.lower, column.upper, column.unit, column.ignore_missing, column.fill_missing) for column in columns
    }
    return len(terms) == 1 and not any(column.bounds_by for column in columns)
