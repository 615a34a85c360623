"""The sentences above a table or a comparison: how to read it, and what it leaves out."""

from collections import defaultdict
from collections.abc import Sequence

from ledger.derived.averages import counts_in_an_average
from ledger.derived.comparisons import ContrastLine, Unmatched
from ledger.derived.selections import Selection
from ledger.derived.tables import TableLine
from ledger.model.groups import OTHER
from ledger.publish import scales, sides
from ledger.publish.table_words import are_means, entries_of, join_with_and, people
from ledger.render.shared.blocks import SIGNS

_MARKS = f"{SIGNS['above']} and {SIGNS['below']}"
_TOO_FEW = "rests on too few people to stand out from the noise"
# How a note words each setting in which releases can differ.
_TERMS = {
    "bounds": "bounds",
    "measures": "choice of questions",
    "labels": "list of private labels",
    "pool": "choice of groups to pool",
    "codes": "codes or scores",
    "filters": "filters",
    "blanks": "rule for blanks",
    "person": "rule for combining a person's rows",
}


def of_table(lines: Sequence[TableLine]) -> list[str]:
    """Return the sentences that say how to read a table: what a figure is, and what a range, a mark and a dash mean."""
    means = [mean for line in lines for mean in line.means]
    subject = "Each figure is" if len(means) > 1 else "The figure is"
    sentences = [_what_figures_are([[line] for line in lines], subject)]
    if any(mean.shown.low is not None for mean in means):
        sentences.append(_meaning_of_a_range("figure"))
    if any(mean.estimate.noise is None and mean.shown.value is not None for mean in means):
        sentences.append("A figure with no range may be far from what it would be without the noise.")
    sentences += marks_in_table(lines)
    if any(mean.estimate.too_noisy and not (mean.is_withdrawn or mean.is_held) for mean in means):
        sentences.append(f"A dash stands for a figure that {_TOO_FEW}.")
    if any(mean.is_held for mean in means):
        sentences.append('A period is "held" while a large change in its figures awaits a check.')
    return sentences


def long_names(names: tuple[str, str]) -> list[str]:
    """Return the sentences that name a comparison's sides if their names are too long to repeat, or else none."""
    a_name, b_name = names
    return [f'The first side is "{a_name}".', f'The second side is "{b_name}".'] if sides.are_long(names) else []


def of_comparison(lines: Sequence[ContrastLine], names: tuple[str, str]) -> list[str]:
    """Return the sentences that say how to read a comparison, starting with which way a difference runs.

    `names` are those of its two sides.
    """
    contrasts = [contrast for line in lines for contrast in line.contrasts]
    a, b = sides.in_a_sentence(names)
    sentences = [
        f"A difference is {a} minus {b}, so a plus sign means that {a} is higher.",
        _what_figures_are([(line.a, line.b) for line in lines], "Each figure compared is"),
    ]
    if any(contrast.has_noise and contrast.difference.low is not None for contrast in contrasts):
        sentences.append(_meaning_of_a_range("difference"))
    sentences += marks_in_comparison(lines)
    if any(contrast.difference.value is None for contrast in contrasts):
        sentences.append(f"A dash stands for a figure that {_TOO_FEW}, or for a comparison with such a figure.")
    return sentences


def _what_figures_are(rows: Sequence[Sequence[TableLine]], subject: str) -> str:
    """Return the sentence that says what the figures are, on what scale, and whether they have noise.

    `rows` has the lines behind each row: one in a table, and two in a comparison. `subject` starts the sentence.
    """
    lines = [line for row in rows for line in row]
    what = "an average" if are_means(lines) else "a statistic"
    if shared_range := scales.range_of(lines):
        what += f" on a scale of {shared_range}"
    elif all(map(scales.range_of, rows)):
        what += " on the scale that is stated for it"
    has_noise = {bool(line.entry.epsilon) for line in lines}
    if has_noise == {True}:
        return f"{subject} {what}, with random noise added to protect each person's privacy."
    if has_noise == {False}:
        return f"{subject} {what}, published with no added noise."
    return f"{subject} {what}; some have random noise added to protect each person's privacy, and some have none."


def _meaning_of_a_range(what: str) -> str:
    """Return the sentence that explains the interval of a "figure" or of a "difference"."""
    return f"About 19 times in 20, the range given with a {what} holds what it would be without the noise."


def marks_in_table(lines: Sequence[TableLine]) -> list[str]:
    """Return the sentence that explains a table's marks, or an empty list if no figure has one."""
    if not any(mean.mark for line in lines for mean in line.means):
        return []
    return [
        f"{_MARKS} mark a group that is above or below all the groups together by a gap that the noise does not "
        f"explain; {_other_causes(lines)}."
    ]


def marks_in_comparison(lines: Sequence[ContrastLine]) -> list[str]:
    """Return the sentence that explains a comparison's marks, or an empty list if no difference has one."""
    marked = [contrast for line in lines for contrast in line.contrasts if contrast.is_marked]
    if not marked:
        return []
    causes = _other_causes([side for line in lines for side in (line.a, line.b)])
    if not any(contrast.has_noise for contrast in marked):
        return [f"{_MARKS} show which way a difference runs; {causes}."]
    return [f"{_MARKS} mark a difference that the noise does not explain; {causes}."]


def _other_causes(lines: Sequence[TableLine]) -> str:
    """Return the clause that says what else, besides the noise, may be behind a gap."""
    are_answers = all(scales.is_of_answers(column) for line in lines for column in line.columns)
    return f"groups also differ by chance, and by who {'replied' if are_answers else 'is in them'}"


def missing_periods(gaps: Sequence[str]) -> list[str]:
    """Return the sentence that names the periods which a job's table lacks, or an empty list if it lacks none."""
    return [f"This table has no figures for {join_with_and(gaps)}."] if gaps else []


def what_entries_are(selections: Sequence[Selection]) -> list[str]:
    """Return a sentence with each entry's purpose and date, if those tell apart entries that a table only numbers."""
    entries = entries_of(selections)
    are_alike = len({(entry.purpose, entry.released_at.date()) for entry in entries}) == 1
    if are_alike or all(selection.period for selection in selections):
        return []
    sentences = []
    for entry in entries:
        purpose = f', "{entry.purpose}",' if entry.purpose else ""
        sentences.append(f"Entry {entry.id}{purpose} was released on {entry.released_at:%Y-%m-%d}.")
    return sentences


def not_averaged(lines: Sequence[TableLine]) -> list[str]:
    """Return the sentence that names the groups and topics that a table's averages leave out, or an empty list."""
    averages = [line for line in lines if line.is_average]
    if not averages:
        return []
    topic_keys = {part.topic.key for line in averages for part in line.parts}
    group_keys = {mean.population.key for mean in averages[0].means}
    standing = [line for line in lines if not line.is_average and counts_in_an_average(line)]
    groups = [mean.population.name for line in standing for mean in line.means if mean.population.key not in group_keys]
    topics = [line.topic.title for line in standing if line.topic.key not in topic_keys]
    left_out = [f'"{name}"' for name in dict.fromkeys([*groups, *topics])]
    return [f"Not averaged, since not every entry has the same: {join_with_and(left_out)}."] if left_out else []


def not_compared(unmatched: Sequence[Unmatched], names: tuple[str, str]) -> list[str]:
    """Return sentences that name the groups and the topics that only one side has, with their sizes."""
    if not unmatched:
        return []
    sentences = []
    for side, name in zip(unmatched, sides.in_a_sentence(names), strict=True):
        if side.groups:
            groups = [f'"{group.name}" ({people(group.size) or "size private"})' for group in side.groups]
            sentences.append(f"Not compared, since only {name} has such a group: {join_with_and(groups)}.")
        if side.topics:
            topics = [f'{"the theme " if topic.is_theme else ""}"{topic.title}"' for topic in side.topics]
            size = f" ({people(side.size)})" if side.size else ""
            sentences.append(f"Not compared, since only {name}{size} has such a figure: {join_with_and(topics)}.")
    if all(any(OTHER in (group.name or "").lower() for group in side.groups) for side in unmatched):
        sentences.append(f'"{OTHER}" need not mean the same people on the two sides.')
    if any(side.groups for side in unmatched):
        sentences.append("Each side's overall figure still includes all of its groups.")
    return sentences


def unlike_notes(lines: Sequence[TableLine]) -> list[str]:
    """Return warnings that figures are not alike, because their releases differ in settings such as bounds.

    There is one sentence for each set of differing settings. It names its topics unless all the lines have that set.
    The inner dictionaries serve as sets that keep their order.
    """
    topics: dict[tuple[str, ...], dict[str, None]] = defaultdict(dict)
    for line in lines:
        topics[tuple(line.terms)][f'"{line.topic.name}"' if line.topic.name else ""] = None
    sentences = []
    for terms, named in topics.items():
        which = f" for {join_with_and(list(filter(None, named)))}" if len(topics) > 1 and any(named) else ""
        if terms:
            sentences.append(
                f"The figures{which} are not alike: the entries differ in their "
                f"{join_with_and([_TERMS[term] for term in terms])}, which may itself cause a gap between them."
            )
    return sentences
