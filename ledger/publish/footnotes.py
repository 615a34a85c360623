"""The notes below a table or a comparison: the keys to its scales, what it assumes, and last its privacy cost."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import partial
from itertools import islice, takewhile

from ledger.derived.averages import is_of_answers
from ledger.derived.comparisons import Contrast, ContrastLine, Unmatched
from ledger.derived.populations import Population
from ledger.derived.selections import Selection
from ledger.derived.tables import TableLine
from ledger.model import scores
from ledger.model.answers import Column
from ledger.model.entries import Record, Release
from ledger.model.groups import OTHER, is_other
from ledger.publish import comparison_layout, scales, sides
from ledger.publish.table_words import entries_of, join_with_and, origin
from ledger.render.shared.blocks import DASH
from ledger.values import exact, figures

_MEANING_OF_A_MARK = (
    "A mark is not a test of significance: it means only that the 95% interval of the gap, which allows for the added "
    "noise and nothing else, leaves out 0."
)
_MOST_ANSWERS_IN_A_KEY = 7


def of_table(lines: Sequence[TableLine]) -> list[str]:
    """Return the sentences below a table, with only those that apply to it."""
    entries, means = entries_of(line.selection for line in lines), [mean for line in lines for mean in line.means]
    sentences = [*_who_the_others_are(_populations_in(lines)), *_how_values_count(lines)]
    if any(mean.population.size for mean in means) and all(isinstance(entry, Release) for entry in entries):
        has_counts = any(line.present(mean) is not None for line in lines for mean in line.means)
        noisy_counts = ", but how many of them count in a figure is known only roughly" if has_counts else ""
        sentences.append(f"The numbers of people are exact{noisy_counts}.")
    sentences += _average_notes([line for line in lines if line.is_average], entries)
    if any(mean.mark for mean in means):
        sentences.append(_MEANING_OF_A_MARK)
    return [*sentences, *_privacy_notes(entries)]


def of_comparison(lines: Sequence[ContrastLine], names: tuple[str, str], unmatched: Sequence[Unmatched]) -> list[str]:
    """Return the sentences below a comparison, with only those that apply to it. `names` are those of its sides."""
    both = [*(line.a for line in lines), *(line.b for line in lines)]
    contrasts = [contrast for line in lines for contrast in line.contrasts]
    left_out = [(side.selection, group) for side in unmatched for group in side.groups]
    sentences = _ratio_notes(contrasts, names) if comparison_layout.has_ratios(lines) else []
    sentences += [*_who_the_others_are([*_populations_in(both), *left_out]), *_how_values_count(both)]
    if any(contrast.differs_in for contrast in contrasts):
        sentences.append("A difference between figures that are not alike is never marked.")
    if any(contrast.is_marked for contrast in contrasts) and any(line.entry.epsilon for line in both):
        sentences.append(_MEANING_OF_A_MARK)
    return [*sentences, *_privacy_notes(entries_of(line.selection for line in both))]


def _ratio_notes(contrasts: Sequence[Contrast], names: tuple[str, str]) -> list[str]:
    """Return the sentences that say what a ratio and a percentage are, and why a difference may lack them."""
    a, b = sides.in_a_sentence(names)
    sentences = [f"A ratio is {a} divided by {b}, and a percentage is their difference as a share of {b}."]
    shown = [contrast for contrast in contrasts if contrast.difference.value is not None]
    if any(comparison_layout.percentage_cell(contrast).text == DASH for contrast in shown):
        sentences.append(f"Neither is given where {b} cannot be told from 0, nor a percentage for a negative figure.")
    return sentences


def _populations_in(lines: Sequence[TableLine]) -> list[tuple[Selection, Population]]:
    """Return the people that the lines have figures for, each with its selection. A selection's lines all agree."""
    line_by_selection = {line.selection: line for line in lines if not line.is_average}
    return [(selection, mean.population) for selection, line in line_by_selection.items() for mean in line.means]


def _who_the_others_are(populations: Sequence[tuple[Selection, Population]]) -> list[str]:
    """Return sentences that say who is in each of these populations that is called "(other)".

    If its meaning differs between the entries, each sentence says which entries it is true of.
    """
    origins: dict[str, dict[str, None]] = defaultdict(dict)
    for selection, population in populations:
        for meaning in _meanings_of_other(selection.entry, population):
            origins[meaning][origin(Selection(selection.entry))] = None
    every_origin = {name for names in origins.values() for name in names}
    return [f'{_where(list(names), every_origin)}"{OTHER}" {meaning}.' for meaning, names in origins.items()]


def _where(origins: Sequence[str], every_origin: set[str]) -> str:
    """Return the start of a sentence that is true only of these origins, such as "In entry 3, ", or "" if of all."""
    return "" if set(origins) == every_origin else f"In {join_with_and(origins)}, "


def _meanings_of_other(entry: Release | Record, population: Population) -> Iterable[str]:
    """Yield who a population is if it is the pool of small groups, or everyone with no listed label, or both."""
    if not isinstance(entry, Release) or not entry.memberships or OTHER not in (population.name or "").lower():
        return
    memberships = [entry.memberships[index] for index in population.group_indexes]
    if entry.pool_below and all(membership.is_pool for membership in memberships):
        yield f"for {entry.by_public} takes together all the groups of fewer than {entry.pool_below:,} people"
    if entry.by_private and all(membership.is_catch_all for membership in memberships):
        listed = " or ".join(f'"{label}"' for label in entry.by_private.labels if not is_other(label))
        yield f"for {entry.by_private.column} is everyone who does not have the label {listed}, blanks included"


def _how_values_count(lines: Sequence[TableLine]) -> list[str]:
    """Return the sentences that say what goes into the lines' figures: their bounds, bands and themes."""
    sentences = []
    for column in dict.fromkeys(line.columns[0].bounds_by for line in lines if line.columns[0].bounds_by):
        sentences.append(f"Each {column} has a band of its own, and a value outside it counts as its nearer end.")
    if any(scales.range_of([line]) for line in lines):
        sentences.append("A value outside its scale counts as the nearer end.")
    if any(_is_at_a_bound(line) for line in lines):
        sentences.append("If the noise takes a figure beyond the lowest or highest possible value, it is shown there.")
    if any(line.topic.is_theme for line in lines):
        sentences += ["A theme is the average of all the answers to its questions.", *_questions_elsewhere(lines)]
    return sentences


def _is_at_a_bound(line: TableLine) -> bool:
    """Return True if any of a line's noisy means is shown at one of its bounds."""
    noisy = (mean for mean in line.means if mean.shown.low is not None)
    return any(mean.shown.value in (mean.estimate.lower, mean.estimate.upper) for mean in noisy)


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
    withdrawn = " It leaves out those that were withdrawn." if any(entry.withdrawn_by for entry in entries) else ""
    held = " It leaves out those that are held." if any(entry.is_held for entry in entries) else ""
    return [f'What is labelled "average" {how}.{withdrawn}{held}']


def _privacy_notes(entries: Sequence[Release | Record]) -> list[str]:
    """Return the sentences on private labels, corrections and figures with no noise, and last on the total epsilon."""
    sentences = []
    for column in dict.fromkeys(entry.by_private.column for entry in entries if entry.by_private):
        sentences.append(f'"{column}" is private: who has each label is hidden, and so is exactly how many do.')
    for entry in entries:
        if isinstance(entry, Release) and entry.corrects:
            sentences.append(f"Entry {entry.id} corrects entry {entry.corrects}, whose cost is not counted here.")
    noisy = [entry for entry in entries if entry.epsilon]
    if len(noisy) < len(entries):
        sentences.append("No epsilon, the measure of privacy cost, covers a figure that was published with no noise.")
    if noisy:
        epsilon = exact.total(entry.epsilon for entry in noisy if entry.epsilon)
        delta = exact.total(entry.delta for entry in noisy)
        over = f", over {len(noisy)} releases" if len(noisy) > 1 else ""
        which = "these figures" if len(noisy) == len(entries) else "the figures with noise"
        sentences += [
            f"The total privacy cost is {figures.cost(epsilon, delta)}{over}.",
            f"That means that, at worst, {which} turn a 50% guess between two values for one person into "
            f"{figures.chance(epsilon, delta)}%, for someone who already knows everyone else's.",
        ]
    return sentences


def _questions_elsewhere(lines: Sequence[TableLine]) -> list[str]:
    """Return a sentence for each theme that includes questions which are not printed beneath it.

    A question is printed under one theme only, though it may count in several. A drawn theme's questions are never
    printed. Any other theme with no lines beneath it gets no sentence. A sentence that is not true of all the entries
    says which it is true of.
    """
    origins: dict[str, dict[str, None]] = defaultdict(dict)
    every_origin = {origin(Selection(line.entry)) for line in lines}
    for position, line in enumerate(lines):
        if not line.topic.is_theme or line.is_average:
            continue
        beneath = list(takewhile(partial(_is_under, line), islice(lines, position + 1, None)))
        others = set(line.topic.column_indexes).difference(*(child.topic.column_indexes for child in beneath))
        is_drawn = len(line.columns) == 1 and line.columns[0].measures
        if others and (is_drawn or beneath):
            measures = [measure for index in sorted(others) for measure in line.entry.columns[index].measure_columns]
            named = join_with_and([f'"{measure.heading}"' for measure in measures])
            sentence = f'"{line.topic.title}" {"counts" if is_drawn else "also counts"} {named}.'
            is_true_of_all = is_drawn and "measures" not in line.terms
            origins[sentence] |= dict.fromkeys(every_origin if is_true_of_all else [origin(Selection(line.entry))])
    return [_where(list(names), every_origin) + sentence for sentence, names in origins.items()]


def _is_under(theme: TableLine, line: TableLine) -> bool:
    """Return True if `line`, which follows `theme` in a table, is nested more deeply than it."""
    return line.topic.depth > theme.topic.depth


def scale_keys(lines: Sequence[TableLine]) -> list[str]:
    """Return a sentence for each scale that says which figures are on it, such as 'Scale for "age": 18 to 70.'

    If the entries give one topic different bounds, each is named.
    """
    names_by_range: dict[str, dict[str, None]] = defaultdict(dict)
    for line in lines:
        if not line.is_average and (shared_range := scales.range_of([line])):
            where = f" ({origin(line.selection)})" if "bounds" in line.terms or not line.topic.name else ""
            names_by_range[shared_range][f'"{line.topic.name or "the figure"}"{where}'] = None
    return [f"Scale for {join_with_and(list(names))}: {text}." for text, names in names_by_range.items()]


def keys(lines: Sequence[TableLine]) -> list[str]:
    """Return sentences that say what the numbers of each coded scale mean, such as "Key: 1 = No; 2 = Yes."

    Questions that have the same scale share a sentence. Where entries code one column differently, each entry has its
    own key, and is named in it. `by_key` maps a key's text to its questions, with "" for those that have no codes.
    """
    by_key: dict[str, dict[str, None]] = defaultdict(dict)
    lines = [line for line in lines if not line.is_average]
    with_own_line = {(line.entry.id, *line.topic.column_indexes) for line in lines if not line.topic.is_theme}
    for line in lines:
        for index, column in zip(line.topic.column_indexes, line.columns, strict=True):
            if line.topic.is_theme and (line.entry.id, index) in with_own_line:
                continue
            where = f" ({origin(line.selection)})" if "codes" in line.terms else ""
            for measure in column.measure_columns:
                by_key[_scale_key(measure)][f'"{measure.heading}"{where}'] = None
    # The commonest scale need not list its questions, if every other question is listed under another.
    commonest = max(by_key, key=lambda key: len(by_key[key]), default="")
    is_implied = "" not in by_key and (len(by_key) == 1 or len(by_key[commonest]) > 3)
    sentences = [
        f"Key for {join_with_and(list(by_key[key]))}: {key}."
        for key in by_key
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
