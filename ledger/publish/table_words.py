"""The titles and notes of tables and comparisons."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import partial
from itertools import islice, takewhile

from ledger.derived.averages import is_of_answers
from ledger.derived.comparisons import ContrastLine
from ledger.derived.selections import Selection
from ledger.derived.tables import TableLine
from ledger.derived.topics import Topic, statistic
from ledger.model import scores
from ledger.model.answers import Column
from ledger.model.entries import Record, Release
from ledger.publish import sides
from ledger.render.shared import titles
from ledger.render.shared.blocks import SIGNS
from ledger.values import exact, figures

AVERAGE = "average"
_DASH_NOTE = "A dash is a figure too noisy to say anything."
_MOST_ANSWERS_IN_A_KEY = 7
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


def entries_of(selections: Iterable[Selection]) -> list[Release | Record]:
    """Return the selections' entries, in order and without repeats."""
    return list(dict.fromkeys(selection.entry for selection in selections))


def _join_with_and(texts: Sequence[str]) -> str:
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
    """Return the full name of a line's figure, such as "Mean of salary, among those who have a value"."""
    return joint_name(line.parts or [line], line.topic)


def qualifiers_of(line: TableLine) -> list[str]:
    """Return what follows the title in a line's `figure_name`, such as ["among those who have a value"]."""
    return titles.shared_qualifiers([(part.entry, part.columns[0]) for part in line.parts or [line]])


def joint_name(lines: Sequence[TableLine], topic: Topic) -> str:
    """Return the full name of a figure made from these lines, with only the qualifiers that are true of them all."""
    return titles.title_of([(line.entry, line.columns[0]) for line in lines], topic.title)


def table_description(selections: Sequence[Selection], picked: Sequence[TableLine] | None) -> str:
    """Return a phrase that describes all of a table's figures, such as "Mean of salary".

    If they have no one name, it is "Means" with the qualifiers that they share, or else "Published figures". `picked`
    are the table's lines if only some measures were asked for, and otherwise None.
    """
    entries = entries_of(selections)
    if title := _shared_title(entries, picked):
        return title
    shared = {tuple(titles.qualifiers(entry)) for entry in entries}
    are_means = all(statistic(entry) == "mean" for entry in entries)
    if are_means and len(shared) == 1 and ((qualifiers := shared.pop()) or picked):
        return ", ".join(["Means", *qualifiers])
    return "Published figures"


def _shared_title(entries: Sequence[Release | Record], picked: Sequence[TableLine] | None) -> str | None:
    """Return the one name that all the `picked` lines have, or all the entries if none were picked, or else None."""
    distinct = set(map(figure_name, picked) if picked else map(titles.title, entries))
    return distinct.pop() if len(distinct) == 1 else None


def comparison_description(
    selections: Sequence[Selection], picked: Sequence[TableLine] | None, names: tuple[str, str]
) -> str:
    """Return a phrase that describes a comparison, such as "Mean of salary, by sex: F against M".

    `names` are those of the two sides. `picked` are the lines compared, if they are only some of the entries' measures.
    With one selection, the phrase says that each group is compared with the second side.
    """
    a, b = selections[0], selections[-1]
    entries = entries_of(selections)
    # Only shared qualifiers are needed here, since the others are in the names of the sides.
    what = _shared_title(entries, picked) or ", ".join(["Differences", *titles.in_all(map(titles.qualifiers, entries))])
    by = f", by {column}" if len(selections) > 1 and (column := sides.shared_column(a, b)) else ""
    a_name, b_name = names
    return f"{what}{by}: {a_name if len(selections) > 1 else 'each group'} against {b_name}"


def table_footnote(lines: Sequence[TableLine]) -> str:
    """Return the paragraph below a table, with only the sentences that apply to it.

    They cover settings that differ, the noise and its cost, the bounds, which counts are exact, averages and dashes.
    """
    entries, means = entries_of(line.selection for line in lines), [mean for line in lines for mean in line.means]
    sentences = [*unlike_notes(lines), *_standard_notes(lines, "mean")]
    if any(mean.population.size for mean in means) and all(isinstance(entry, Release) for entry in entries):
        has_counts = any(line.present(mean) is not None for line in lines for mean in line.means)
        sentences.append(f"The numbers of people are exact{'; how many have a value is noisy' if has_counts else ''}.")
    sentences += _average_notes([line for line in lines if line.is_average], entries)
    if any(mean.estimate.too_noisy for mean in means):
        sentences.append(_DASH_NOTE)
    return " ".join(sentences)


def marks_key(lines: Sequence[TableLine]) -> list[str]:
    """Return the text that explains the marks for above and below everyone, or an empty list if no mean has one.

    It also says how many marks to expect by chance. For that it counts the groups' means that could have been marked:
    those that are shown, in a line that has at least two groups and shows everyone's mean.
    """
    if not any(mean.mark for line in lines for mean in line.means):
        return []
    compared_lines = (line for line in lines if len(line.group_means) > 1 and line.everyone.shown.value is not None)
    compared = sum(mean.shown.value is not None for line in compared_lines for mean in line.group_means)
    return [
        f"{SIGNS['above']} marks a figure above that of all the groups together, and {SIGNS['below']} one below it, "
        f"where the 95% interval of the gap leaves out 0. If no group truly differed, {_by_chance(compared)}."
    ]


def _by_chance(count: int) -> str:
    """Return a clause that says how many of `count` figures the noise alone would mark: up to one in twenty."""
    here = f", or about {round(count / 20):,} of these {count:,}" if count >= 20 else ""
    return f"the noise alone would on average mark up to one figure in twenty{here}"


def _average_notes(averages: Sequence[TableLine], entries: Sequence[Release | Record]) -> list[str]:
    """Return the note that says how a table's averages are weighted, or an empty list if it has none.

    An average either pools all the answers or weighs each figure equally, and one table may have both kinds.
    """
    if not averages:
        return []
    kinds = {is_of_answers(line.parts) for line in averages}
    of_answers = "is the mean of all the answers given, so a figure with more answers weighs more"
    if len(kinds) == 2:
        how = f"weighs its figures equally; but where the number of answers is noisy, it {of_answers}"
    else:
        how = of_answers if True in kinds else "weighs its figures equally"
    withdrawn = " It leaves out the withdrawn." if any(entry.withdrawn_by for entry in entries) else ""
    return [f"The average {how}. It is given only for what they all have.{withdrawn}"]


def comparison_footnote(lines: Sequence[ContrastLine], names: tuple[str, str]) -> str:
    """Return the paragraph below a comparison. `names` are those of its two sides.

    It says which way a difference runs, which settings differ, and what the stars and dashes mean. It ends with the
    notes on noise and bounds that every table has.
    """
    contrasts = [contrast for line in lines for contrast in line.contrasts]
    both = [*(line.a for line in lines), *(line.b for line in lines)]
    unlike = unlike_notes(both)
    a_name, b_name = names
    sentences = [f'A difference is above 0 where "{a_name}" is higher than "{b_name}".', *unlike]
    if alike := [contrast for contrast in contrasts if not contrast.differs_in]:
        sentences.append(
            f"A star marks a difference{' between like figures' if unlike else ''} whose interval leaves out 0. "
            f"If nothing truly differed, {_by_chance(sum(contrast.difference.low is not None for contrast in alike))}."
        )
    if any(contrast.difference.value is None for contrast in contrasts):
        sentences.append(_DASH_NOTE)
    if any(contrast.difference.value is not None and contrast.difference.low is None for contrast in contrasts):
        sentences.append("There is no interval where nobody may have a value.")
    return " ".join([*sentences, *_standard_notes(both, "difference")])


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
        which = f" for {_join_with_and(list(filter(None, named)))}" if len(topics) > 1 and any(named) else ""
        if terms:
            sentences.append(
                f"The figures{which} are not alike: the entries differ in their "
                f"{_join_with_and([_TERMS[term] for term in terms])}, which may itself cause a gap between them."
            )
    return sentences


def _standard_notes(lines: Sequence[TableLine], truth: str) -> list[str]:
    """Return the sentences that any table or comparison of these lines must carry.

    They cover the noise and its privacy cost, the bounds, themes, private labels, figures with no noise, and
    corrections. `truth` is the word for what an interval estimates: "mean" or "difference".
    """
    entries, sentences = entries_of(line.selection for line in lines), []
    if noisy := [entry for entry in entries if entry.epsilon]:
        epsilon = exact.total(entry.epsilon for entry in noisy if entry.epsilon)
        cost = figures.cost(epsilon, exact.total(entry.delta for entry in noisy))
        over = f", over {len(noisy)} releases" if len(noisy) > 1 else ""
        at_least = "at least " if any(line.means[0].estimate.has_noisy_count for line in lines) else ""
        sentences.append(
            f"Random noise was added to protect each person's values, at a total privacy cost of {cost}{over}. An "
            f"interval holds the true {truth} {at_least}95% of the time; it allows for that noise alone."
        )
    if ranges := dict.fromkeys(_bounds_text(line.columns[0]) for line in lines if line.columns[0].lower is not None):
        listed = "; ".join(ranges) if len(ranges) <= 3 else "each column has its own"
        sentences.append(f"Values outside the bounds ({listed}) count as the nearer bound.")
    if any(line.topic.is_theme for line in lines):
        sentences += ["A theme is the mean of all the answers to its questions.", *_questions_elsewhere(lines)]
    for column in dict.fromkeys(entry.by_private.column for entry in entries if entry.by_private):
        sentences.append(f'"{column}" is private: who has each label is hidden, and so is exactly how many do.')
    if len(noisy) < len(entries):
        sentences.append("Some figures were published with no noise, and no epsilon covers them.")
    for entry in entries:
        if isinstance(entry, Release) and entry.corrects:
            sentences.append(f"Entry {entry.id} corrects entry {entry.corrects}, whose cost is not counted here.")
    return sentences


def _questions_elsewhere(lines: Sequence[TableLine]) -> Iterable[str]:
    """Return a sentence for each theme that includes questions which are not printed beneath it.

    A question is printed under one theme only, though it may count in several. A theme with no lines beneath it gets no
    sentence. The result is a dictionary, which serves as a set that keeps its order.
    """
    sentences: dict[str, None] = {}
    for position, line in enumerate(lines):
        if not line.topic.is_theme:
            continue
        beneath = list(takewhile(partial(_is_under, line), islice(lines, position + 1, None)))
        others = set(line.topic.column_indexes).difference(*(child.topic.column_indexes for child in beneath))
        if beneath and others:
            named = [f'"{line.entry.columns[index].heading}"' for index in sorted(others)]
            sentences[f'"{line.topic.title}" also counts {_join_with_and(named)}.'] = None
    return sentences


def _is_under(theme: TableLine, line: TableLine) -> bool:
    """Return True if `line`, which follows `theme` in a table, is nested more deeply than it."""
    return line.topic.depth > theme.topic.depth


def _bounds_text(column: Column) -> str:
    """Return a column's bounds in words: a range with its unit, or the label column by which they vary."""
    if column.bounds_by:
        return f"a band for each {column.bounds_by}"
    return figures.span(column.lower or Decimal(0), column.upper or Decimal(0), column.unit)


def keys(lines: Sequence[TableLine]) -> list[str]:
    """Return sentences that say what the numbers of each coded scale mean, such as "Key: 1 = No; 2 = Yes."

    Questions that have the same scale share a sentence. Where entries code one column differently, each entry has its
    own key, and is named in it. `scales` maps a key's text to its questions, with "" for those that have no codes.
    """
    scales: dict[str, dict[str, None]] = defaultdict(dict)
    lines = [line for line in lines if not line.is_average]
    with_own_line = {(line.entry.id, *line.topic.column_indexes) for line in lines if not line.topic.is_theme}
    for line in lines:
        for index, column in zip(line.topic.column_indexes, line.columns, strict=True):
            if line.topic.is_theme and (line.entry.id, index) in with_own_line:
                continue
            where = f" ({origin(line.selection)})" if "codes" in line.terms else ""
            scales[_scale_key(column)][f'"{column.heading}"{where}'] = None
    # The commonest scale need not list its questions, if every other question is listed under another.
    commonest = max(scales, key=lambda key: len(scales[key]), default="")
    is_implied = "" not in scales and (len(scales) == 1 or len(scales[commonest]) > 3)
    sentences = [
        f"Key for {_join_with_and(list(scales[key]))}: {key}."
        for key in scales
        if key and not (is_implied and key == commonest)
    ]
    if is_implied and commonest:
        sentences.append(f"Key for the rest: {commonest}." if sentences else f"Key: {commonest}.")
    return sentences


def _scale_key(column: Column) -> str:
    """Return what a column's numbers mean, such as "1 = No; 2 = Yes", or "" if it has no codes or scores.

    Codes turn text into numbers, and a score then maps those numbers to others. With a score, each resulting number is
    listed with its answers, as in "0 = Bad or Fair; 1 = Good". If there are many answers, only ranges are given.
    """
    codes = sorted((number, text) for text, number in (column.codes or {}).items() if number is not None)
    if not column.score:
        return "; ".join(f"{figures.in_full(number)} = {text}" for number, text in codes)
    answers: dict[Decimal, list[str]] = defaultdict(list)
    for number, score in sorted(column.score.items(), key=lambda item: int(item[0])):
        answers[score] += [text for coded, text in codes if coded == int(number)] or [f"answer {number}"]
    if sum(map(len, answers.values())) > _MOST_ANSWERS_IN_A_KEY:
        spelled = scores.spelled({int(number): score for number, score in column.score.items()})
        return f"answers are scored {spelled.replace('..', ' to ').replace('=', ' as ')}"
    return "; ".join(f"{figures.in_full(score)} = {' or '.join(answers[score])}" for score in sorted(answers))
