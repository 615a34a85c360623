"""The titles of tables and comparisons, and the names of what is in them."""

from collections.abc import Iterable, Sequence

from ledger.derived.selections import Selection
from ledger.derived.tables import TableLine
from ledger.derived.topics import Topic, statistic
from ledger.model.entries import Record, Release
from ledger.publish import scales, sides
from ledger.render.shared import titles
from ledger.values import figures

AVERAGE = "average"


def entries_of(selections: Iterable[Selection]) -> list[Release | Record]:
    """Return the selections' entries, in order and without repeats."""
    return list(dict.fromkeys(selection.entry for selection in selections))


def join_with_and(texts: Sequence[str]) -> str:
    """Return one or more texts as a list in English, such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(texts[:-1]), texts[-1]]))


def origin(selection: Selection) -> str:
    """Return where a selection's figures come from, such as "2026-03", "entry 7" or "entry 7, sex=F"."""
    return ", ".join(filter(None, [selection.period or f"entry {selection.entry.id}", selection.label]))


def origin_of(line: TableLine) -> str:
    """Return where a line's figures come from, such as "2026-03" or "entry 7", or "average" for an average."""
    return AVERAGE if line.is_average else origin(line.selection)


def among(line: TableLine) -> str | None:
    """Return the name of the subset that a line's groups divide, such as "sex=F".

    Return None if the line covers whole entries, or has no groups.
    """
    is_narrowed = any(part.selection.label for part in line.parts or [line])
    return line.everyone.population.name if is_narrowed and len(line.means) > 1 else None


def figure_name(line: TableLine) -> str:
    """Return the full name of a line's figure, such as "Mean of salary, leaving out blanks"."""
    return joint_name(line.parts or [line], line.topic)


def qualifiers_of(line: TableLine) -> list[str]:
    """Return what follows the title in a line's `figure_name`, such as ["leaving out blanks"]."""
    return titles.shared_qualifiers([(part.entry, part.columns[0]) for part in line.parts or [line]])


def joint_name(lines: Sequence[TableLine], topic: Topic) -> str:
    """Return the full name of a figure made from these lines, with only the qualifiers that are true of them all."""
    return titles.title_of([(line.entry, line.columns[0]) for line in lines], topic.title)


def people(size: int | None) -> str:
    """Return a number of people in words, such as "1,200 people", or an empty string if it is not known."""
    return figures.counted(size, "person", "people") if size else ""


def table_description(lines: Sequence[TableLine]) -> str:
    """Return a phrase that describes all of a table's figures, such as "Mean of salary".

    If they have no one name, it is "Averages", or for a survey "Average answers", with the qualifiers that they share.
    If they are not all means, it is "Published figures".
    """
    if name := _shared_name(lines):
        return name
    if not are_means(lines):
        return "Published figures"
    are_answers = all(scales.is_of_answers(column) for line in lines for column in line.columns)
    return ", ".join(["Average answers" if are_answers else "Averages", *_shared_qualifiers(lines)])


def are_means(lines: Sequence[TableLine]) -> bool:
    """Return True if every line is a mean. A record may give another statistic, such as a median."""
    return all(statistic(line.entry) == "mean" for line in lines)


def _shared_name(lines: Sequence[TableLine]) -> str | None:
    """Return the one name that all the lines have, or None if they have several."""
    distinct = set(map(figure_name, lines))
    return distinct.pop() if len(distinct) == 1 else None


def _shared_qualifiers(lines: Sequence[TableLine]) -> list[str]:
    """Return the qualifiers that every line has, such as ["where site=Lyon"]."""
    return titles.in_all(map(qualifiers_of, lines))


def comparison_description(selections: Sequence[Selection], lines: Sequence[TableLine], names: tuple[str, str]) -> str:
    """Return a phrase that describes a comparison of these lines, such as "Mean of salary, by sex: F against M".

    `names` are those of the two sides. Long names are left out, since the introduction gives them. With one selection,
    the phrase says that each group is compared with the second side.
    """
    a, b = selections[0], selections[-1]
    # Only shared qualifiers are needed here, since the others are in the names of the sides.
    what = _shared_name(lines) or ", ".join(["Differences", *_shared_qualifiers(lines)])
    by = f", by {column}" if len(selections) > 1 and (column := sides.shared_column(a, b)) else ""
    if sides.are_long(names):
        return f"{what}{by}"
    a_name, b_name = names
    return f"{what}{by}: {a_name if len(selections) > 1 else 'each group'} against {b_name}"
