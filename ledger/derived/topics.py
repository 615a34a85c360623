"""The topics of a table's lines: an entry's measures, and its themes, which are named sets of measures."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from ledger.model.answers import Column
from ledger.model.drawing import covering
from ledger.model.entries import Record, Release
from ledger.values.names import column_key


class Topic(NamedTuple):
    """The subject of a table's line: one measure (a released column), or a theme that combines several measures."""

    name: str | None
    title: str
    # The indexes of the entry's columns that it pools. A theme that was released as one figure is one column.
    column_indexes: tuple[int, ...]
    is_theme: bool = False
    # How many themes it is nested under.
    depth: int = 0

    @property
    def key(self) -> Hashable:
        """A key that is equal for the same measure or theme in any entry, ignoring case and spacing."""
        return self.is_theme, column_key(self.name or "")


def statistic(entry: Release | Record) -> str:
    """Return the name of the statistic that an entry gives. It is "mean" unless a record names another."""
    return entry.statistic if isinstance(entry, Record) and entry.statistic else "mean"


# Maps a theme's normalised name to its name as spelled, and the normalised names of its measures.
Themes = dict[str, tuple[str, set[str]]]


def themes_of(entries: Iterable[Release | Record]) -> Themes:
    """Return the themes (named sets of measures) in these entries. If several define one, the first entry wins."""
    themes: Themes = {}
    for entry in entries:
        themes |= {key: theme for key, theme in _themes_in(entry.columns).items() if key not in themes}
    return themes


def _themes_in(columns: Sequence[Column]) -> Themes:
    """Return the name and the measures of each theme (a named set of measures) that an entry's columns define.

    A column lists the `themes` that it is part of. One that has `measures` is itself a theme, released as one figure.
    """
    themes: Themes = {}
    for column in columns:
        drawn_theme = [column.name] if column.measures and column.name else []
        for theme in (*drawn_theme, *(column.themes or ())):
            _name, measures = themes.setdefault(column_key(theme), (theme, set()))
            measures.update(_measure_keys(column))
    return themes


def _measure_keys(column: Column) -> set[str]:
    """Return the normalised names of a column's measures. It has one, unless it is a theme released as one figure."""
    return {column_key(measure.name or "") for measure in column.measures or [column]}


def topics_of(columns: Sequence[Column], others: Themes) -> list[Topic]:
    """Return a topic for each measure and theme (a named set of measures) in an entry's columns, in table order.

    A "drawn" theme was released as one column, which lists its `measures`. Any other theme is added up from columns
    that hold exactly its measures. That includes `others`, the themes of other entries, unless this entry defines the
    same name.
    """
    measure_keys = list(map(_measure_keys, columns))
    drawn_themes = {column_key(column.name or ""): index for index, column in enumerate(columns) if column.measures}
    topics = []
    for key, (name, measures) in (others | _themes_in(columns)).items():
        indexes = (drawn_themes[key],) if key in drawn_themes else covering(measure_keys, measures)
        if indexes and _can_be_added([columns[index] for index in indexes]):
            topics.append(Topic(name, name, indexes, is_theme=True))
    topics += [
        Topic(column.name, column.heading, (index,)) for index, column in enumerate(columns) if not column.measures
    ]
    return in_reading_order(topics)


def in_reading_order(topics: Sequence[Topic]) -> list[Topic]:
    """Return the topics in the order of an outline, each with its `depth` set.

    A theme is followed by the themes and measures that it contains. At each level, themes that contain other themes
    come first, then the other themes, and then single measures.
    """
    # A topic goes under the smallest theme that holds it; the first of those, if there are several.
    smallest_first = sorted((topic for topic in topics if topic.is_theme), key=lambda theme: len(theme.column_indexes))
    children: dict[Topic | None, list[Topic]] = {}
    for topic in sorted(topics, key=lambda topic: (not topic.is_theme, topic.column_indexes[0])):
        smallest_theme = next((theme for theme in smallest_first if _contains(theme, topic)), None)
        children.setdefault(smallest_theme, []).append(topic)

    def has_no_subthemes(topic: Topic) -> bool:
        return not any(child.is_theme for child in children.get(topic, ()))

    def below(parent: Topic | None, depth: int) -> Iterable[Topic]:
        """Yield the topics under `parent`, depth first. A `parent` of None stands for the top level."""
        for topic in sorted(children.get(parent, ()), key=has_no_subthemes):
            yield topic._replace(depth=depth)
            yield from below(topic, depth + 1)

    return list(below(None, 0))


def _contains(theme: Topic, topic: Topic) -> bool:
    """Return True if `topic` belongs under `theme`: it is one of its measures, or a smaller theme wholly within it."""
    return set(topic.column_indexes) < set(theme.column_indexes) or (
        not topic.is_theme and topic.column_indexes == theme.column_indexes
    )


def _can_be_added(columns: Sequence[Column]) -> bool:
    """Return True if the columns can form one mean: they have one unit, one rule for blanks and one pair of bounds."""
    terms = {
        (column.lower, column.upper, column.unit, column.ignore_missing, column.fill_missing) for column in columns
    }
    return len(terms) == 1 and not any(column.bounds_by for column in columns)
