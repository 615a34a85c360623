"""The average of several entries' figures, or of several groups'."""

from collections.abc import Sequence
from dataclasses import replace

from ledger.derived import estimates
from ledger.derived.selections import labels_apart
from ledger.derived.tables import Mean, TableLine, joint_topic, matched
from ledger.errors import Conflict
from ledger.model.groups import EVERYONE


def of_tables(tables: Sequence[Sequence[TableLine]]) -> list[TableLine]:
    """Return a line of averages for each topic that all the tables have. Withdrawn and held entries are left out.

    Raise Conflict if fewer than two tables remain, or if a group of an entry is in two tables and would count twice.
    """
    usable = [table for table in tables if counts_in_an_average(table[0])]
    if len(usable) < 2:
        raise Conflict("An average needs at least two entries whose figures stand and are not held.")
    groups = [(table[0].entry.id, index) for table in usable for index in table[0].everyone.population.group_indexes]
    if len(set(groups)) < len(groups):
        raise Conflict("Those references overlap. Give each entry, or each group, once.")
    return list(map(_average_line, matched(usable)))


def counts_in_an_average(line: TableLine) -> bool:
    """Return True unless the line's entry was withdrawn or is held."""
    return not (line.entry.withdrawn_by or line.entry.is_held)


def is_of_answers(lines: Sequence[TableLine]) -> bool:
    """Return True if the lines' average must pool all their answers, in place of weighing each mean equally.

    That is so where a count may be noisy: with private labels, or with blanks ignored. It is decided from the entries,
    not from each mean, so that everyone's average is weighted in the same way as its groups' averages.
    """
    return any(line.entry.by_private or line.columns[0].ignore_missing for line in lines)


def _average_line(lines: Sequence[TableLine]) -> TableLine:
    """Return the line that averages these lines of one topic, which have the same populations in the same order.

    If the lines were narrowed to groups, the overall mean is named for those, as in "Lyon and Paris".
    """
    _check_can_be_averaged(lines)
    average = estimates.pooled if is_of_answers(lines) else estimates.plain_average
    labels = dict.fromkeys(label or EVERYONE for label in labels_apart([line.selection for line in lines]))
    overall_name = " and ".join(labels) if any(line.selection.label for line in lines) else None
    means = []
    for matching in zip(*(line.means for line in lines), strict=True):
        first = matching[0].population
        if first.key:
            name = first.name
        else:  # Only the overall mean has an empty key.
            name = overall_name or next((mean.population.name for mean in matching if mean.population.name), None)
        means.append(Mean(first._replace(name=name, size=None), average([mean.estimate for mean in matching])))
    # `terms` lists only the settings, such as bounds, in which the lines differ. -1 says that the average mixes them.
    mixed = dict.fromkeys(lines[0].terms, -1)
    return replace(lines[0], topic=joint_topic(lines), means=means, parts=lines, terms=mixed)


def _check_can_be_averaged(lines: Sequence[TableLine]) -> None:
    """Raise Conflict if the lines treat blanks differently, or mix a private label with a figure that has no noise.

    `terms` lists the settings in which the lines differ. With a private label, each line is weighted by its count of
    answers, and a figure that was published elsewhere with no noise may have no such count.
    """
    if "blanks" in lines[0].terms or len({bool(line.columns[0].ignore_missing) for line in lines}) > 1:
        raise Conflict(
            f'These entries treat the blanks in "{lines[0].topic.name}" in different ways, so their average would '
            "be a mean of nothing in particular. Average those that share a rule for blanks."
        )
    if is_of_answers(lines):
        exact_line = next((line for line in lines if not line.means[0].estimate.noise), None)
        if exact_line is not None:
            raise Conflict(
                f"Entry {exact_line.entry.id} has no noise, so it cannot be averaged with a release by a private "
                "label. Compare them instead."
            )
