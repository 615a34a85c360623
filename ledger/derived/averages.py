"""The average of several entries' figures, or of several groups'."""

from collections.abc import Sequence
from dataclasses import replace

from ledger.derived import estimates
from ledger.derived.tables import Line, Mean, matched
from ledger.derived.topics import Topic, statistic
from ledger.errors import Conflict
from ledger.model.answers import EVERYONE
from ledger.values import names


def of_tables(tables: Sequence[Sequence[Line]]) -> list[Line]:
    """A line for each topic that they all have. It leaves out what was withdrawn."""
    standing = [table for table in tables if not table[0].entry.withdrawn_by]
    if len(standing) < 2:
        raise Conflict("An average needs at least two entries whose figures stand.")
    draws = [(table[0].entry.id, place) for table in standing for place in table[0].means[-1].of.places]
    if len(set(draws)) < len(draws):
        raise Conflict("Those references overlap. Give each entry, or each group, once.")
    return list(map(_of_lines, matched(standing)))


def _of_lines(lines: Sequence[Line]) -> Line:
    _check(lines)
    means = []
    for same in zip(*(line.means for line in lines), strict=True):
        first = same[0].of
        labels = dict.fromkeys(line.selection.label or EVERYONE for line in lines)
        name = first.name if first.key or all(mean.of.name == first.name for mean in same) else " and ".join(labels)
        means.append(Mean(first._replace(name=name, size=None), estimates.average([mean.estimate for mean in same])))
    return replace(lines[0], topic=_topic(lines), means=means, parts=lines, terms=dict.fromkeys(lines[0].terms, -1))


def _check(lines: Sequence[Line]) -> None:
    if len(kinds := dict.fromkeys(names.fold(statistic(line.entry)) for line in lines)) > 1:
        raise Conflict(f"These entries give different statistics, which have no average: {' and '.join(kinds)}.")
    if "blanks" in lines[0].terms or len({bool(line.columns[0].ignore_missing) for line in lines}) > 1:
        raise Conflict(
            f'These entries treat the blanks in "{lines[0].topic.name}" in different ways, so their average would '
            "be a mean of nothing in particular. Average those that share a rule for blanks."
        )
    if any(mean.estimate.has_noisy_count for line in lines for mean in line.means):
        for line in lines:
            if not line.means[0].estimate.noise:
                raise Conflict(
                    f"Entry {line.entry.id} has no noise, so it cannot be averaged with a figure whose number of "
                    "answers is noisy. Compare them instead."
                )


def _topic(lines: Sequence[Line]) -> Topic:
    """Entries of one measure match whatever it is called, so their average names each."""
    distinct = {line.topic.key: line for line in lines}.values()
    if len(distinct) == 1:
        return lines[0].topic
    name = " and ".join(line.topic.name or f"entry {line.entry.id}" for line in distinct)
    title = " and ".join(line.topic.title or f"entry {line.entry.id}" for line in distinct)
    return lines[0].topic._replace(name=name, title=title)
