"""The parts of a dry run that say what to expect and what would help, and how they are fitted to one page."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from ledger.model.advice import Advice, Alike, Alternative, EveryoneAlone, Scale, Width
from ledger.model.entries import Release
from ledger.model.groups import EVERYONE
from ledger.render.shared import titles, words
from ledger.render.shared.blocks import DASH
from ledger.render.shared.terminal import safe, table, wrapped
from ledger.values import exact, figures, units

MOST_LINES = 60
# A table of intervals is worth a shorter list of assumptions only up to this length.
LEAST_TABLE_LINES = 8
_MOST_LABELS_LEFT_OUT = 4
_MOST_ACROSS = 4
_IF_EQUAL = (
    "The private labels' sizes are hidden, so the counts and widths below assume that they are of equal size. "
    "A rarer label gets a wider interval, or a dash."
)
_IF_ALL_ANSWERED = "This dry run assumes that everyone answered. Blanks mean more noise and dashes."
_WITHOUT_A_VALUE = {"themes_only": "--themes-only", "stand_in": "A stand-in for blanks"}
_BY_MEASURE = "Bounded values. Bounds, codes, scores or rules for blanks vary by measure, and are public."


def _plus_or_minus(width: Width, unit: str | None = None) -> str:
    """Return a planned 95% interval as text, such as "+/- 600 USD"."""
    text = f"+/- {figures.noisy(width.planned_half_width, width.mean_error)}"
    return figures.with_unit(text, units.of_differences(unit))


def _word_for_measure(advice: Advice) -> str:
    """Return what to call one released column: "question" if the release has themes, and otherwise "measure"."""
    return "question" if advice.theme_scale else "measure"


def verdict(entry: Release, advice: Advice) -> Iterator[str]:
    """Yield the lines of a dry run that say how many figures would be too noisy, and what interval to expect.

    With several columns or with themes (sets of questions), they give the typical interval of a column and of a theme.
    Otherwise they give the interval of the mean over everyone.
    """
    prospect, first = advice.prospect, advice.intervals[0]
    if entry.by_private:
        yield from wrapped(_IF_EQUAL)
    if prospect.too_noisy:
        count = f"{prospect.too_noisy:,} of {prospect.figures:,} figures" if prospect.figures > 1 else "The figure"
        yield from wrapped(
            f"{count} would be {titles.TOO_NOISY}, since an interval would span half of the bounds or more."
        )
    elif entry.has_several_columns or entry.by_private:
        yield f"All {prospect.figures:,} figures could {'then ' if entry.by_private else ''}be shown."
    if prospect.too_noisy < prospect.figures and any(column.ignore_missing for column in entry.columns):
        yield _IF_ALL_ANSWERED
    if entry.has_several_columns or advice.theme_scale:
        typical = [
            (_word_for_measure(advice), prospect.question, advice.question_scale),
            ("theme", prospect.theme, advice.theme_scale),
        ]
        phrases = (
            f"{_plus_or_minus(width, scale.unit)} for a {what} ({_span(scale)})"
            for what, width, scale in typical
            if width and scale
        )
        yield from wrapped(f"Typical 95% interval{' in a group' if advice.groups else ''}: {', '.join(phrases)}.")
    elif not first.everyone.too_noisy:
        yield f"Expect a 95% interval of {safe(_plus_or_minus(first.everyone, first.scale.unit))}."
    if advice.least_label_size:
        yield from wrapped(words.private_note(advice.least_label_size))


def _span(scale: Scale) -> str:
    """Return a scale's bounds as text, without the unit."""
    return figures.span(scale.lower, scale.upper, None)


def _describe_change(entry: Release, alternative: Alternative, *, is_last_public: bool) -> str:
    """Return a label for a suggested change to a release, such as "--epsilon 2" or "No --by-public site".

    The suggestion's value is a tuple of the measures to keep, a number for an option, or the name of a column to stop
    grouping by. `is_last_public` is True if that column is the only public one that the release is grouped by.
    """
    value = alternative.value
    if alternative.change in _WITHOUT_A_VALUE:
        return _WITHOUT_A_VALUE[alternative.change]
    if isinstance(value, tuple) and any(column.measures for column in entry.columns):
        return "Only the themes, by --column"
    if isinstance(value, tuple):
        return f"Only the first {len(value)} measures" if len(value) > 1 else "Only the first measure"
    if not isinstance(value, str):
        return f"--{alternative.change.replace('_', '-')} {exact.plain(Decimal(value))}"
    if alternative.change == "without_private":
        return f"No --by-private {words.brief(value, 24)}"
    # Without a public label, --pool-below is refused.
    if is_last_public and entry.pool_below:
        return "No --by-public or --pool-below"
    return f"No --by-public {words.brief(value, 24)}"


def what_would_help(entry: Release, advice: Advice) -> Iterator[str]:
    """Yield a dry run's table of changes that would lessen the noise, with what each would achieve.

    Of the changes that stop grouping by a public column, only the few that help most are listed. Sentences follow on
    what the changes cost, and on a separate release for everyone.
    """
    if advice.alternatives:
        yield from _table_of_changes(entry, advice)
    for alternative in advice.alternatives:
        if cost := _cost_of(alternative):
            yield from wrapped(cost, "  ")
    if advice.everyone_alone:
        yield from ("", *wrapped(_everyone_alone(advice, advice.everyone_alone)))


def _cost_of(alternative: Alternative) -> str | None:
    """Return a sentence on what a suggested change gives up, if its row in the table does not show that."""
    if alternative.change == "themes_only":
        return "With --themes-only, a question that is in a theme gets no figure."
    if not isinstance(alternative.value, Decimal):
        return None
    if alternative.change == "stand_in":
        return (
            "With a stand-in, each 1% of blanks can move a mean by up to 1% of its range, such as "
            f'{figures.in_full(alternative.value)}. Put a number in place of "ignore" in the codebook, or '
            "--fill-missing in place of --ignore-missing."
        )
    return figures.weakness(alternative.value)


def _everyone_alone(advice: Advice, separate: EveryoneAlone) -> str:
    """Return the advice to make a separate release for everyone, with both intervals."""
    by_groups, alone = (_plus_or_minus(width, separate.scale.unit) for width in (separate.by_groups, separate.alone))
    what = "theme" if separate.is_theme else _word_for_measure(advice)
    return (
        f"These groups make everyone's figure noisier: {by_groups} for a {what} ({_span(separate.scale)}). A separate "
        f"release with no groups would give {alone}, for a further epsilon of {figures.in_full(separate.epsilon)}."
    )


def _table_of_changes(entry: Release, advice: Advice) -> Iterator[str]:
    """Yield a row for each suggested change, with how many figures it would hide and its typical intervals."""
    dropping_a_label = [alternative for alternative in advice.alternatives if alternative.change == "without_public"]
    dropping_a_label.sort(key=lambda alternative: alternative.prospect.too_noisy)
    least_help = dropping_a_label[_MOST_LABELS_LEFT_OUT:]
    typical = f"a {_word_for_measure(advice)}" if entry.has_several_columns else "typical interval"
    heading = "What would help, if labels are equal" if entry.by_private else "What would help, each on its own"
    rows = [
        [heading, "too noisy", typical if advice.prospect.question else "", "a theme" if advice.theme_scale else ""]
    ]
    for alternative in advice.alternatives:
        if alternative not in least_help:
            change = _describe_change(entry, alternative, is_last_public=alternative.value == entry.by_public)
            prospect = alternative.prospect
            widths = (_plus_or_minus(width) if width else "" for width in (prospect.question, prospect.theme))
            rows.append([f"  {change}", f"{prospect.too_noisy:,} of {prospect.figures:,}", *widths])
    yield from ("", *table(rows, "<>>>", widest=42))


def _heading(advice: Advice, alike: Alike) -> str:
    """Return the heading for measures that have the same intervals: a lone one's name, or a count, as "5 questions"."""
    if len(alike.names) <= 1:
        return words.brief(alike.names[0], 14)
    return figures.counted(len(alike.names), "theme" if alike.is_theme else _word_for_measure(advice))


def _commonest(candidates: Sequence[Alike]) -> list[Alike]:
    """Return the few sets of measures, and then of themes, that get a column in the table: those with most members."""
    ranked = sorted(candidates, key=lambda alike: len(alike.names), reverse=True)
    themes = [alike for alike in ranked if alike.is_theme][: _MOST_ACROSS // 2]
    measures = [alike for alike in ranked if not alike.is_theme][: _MOST_ACROSS - len(themes)]
    return measures + themes


def _header_rows(entry: Release, advice: Advice, across: Sequence[Alike]) -> list[list[str]]:
    """Return the header of the table of intervals. If measures differ, it has the names and bounds in `across`."""
    grouped_by = words.brief(entry.by_public or "", 30)
    if len(advice.intervals) <= 1:
        return [[grouped_by, "People", "95% interval"]]
    return [
        ["95% interval of", "", *(_heading(advice, alike) for alike in across)],
        [grouped_by, "People", *(figures.span(*alike.scale) for alike in across)],
    ]


def _sample_by_size(sizes: Sequence[int], count: int) -> list[int]:
    """Return the indexes of `count` of the sizes, evenly spaced in rank from the largest to the smallest."""
    largest_first = sorted(range(len(sizes)), key=lambda index: sizes[index], reverse=True)
    last_rank = len(sizes) - 1
    return [largest_first[step * last_rank // (count - 1)] for step in range(count)]


def intervals(entry: Release, advice: Advice, room: int) -> list[str]:
    """Return a dry run's table of the 95% interval to expect for each group, in at most `room` lines.

    It has a row for each group, and a last row for everyone. Measures or themes (sets of questions) that have the same
    intervals share a column, and only the commonest get one. If the groups do not all fit, an evenly spaced sample is
    shown, from the largest to the smallest. The list is empty if the release has only one figure, or if not even two
    groups would fit.
    """
    if advice.prospect.figures == 1:
        return []
    across = _commonest(advice.intervals)
    head = _header_rows(entry, advice, across)
    notes = [f"Except for {EVERYONE}, each is the interval of one private label."] if entry.by_private else []
    if hidden := sum(len(alike.names) for alike in advice.intervals if alike not in across):
        notes.append(f"--json has {hidden:,} more of the measures and themes.")
    group_indexes: Sequence[int] = range(len(advice.groups))
    # Two more lines are taken by the blank line above the table and by the row for everyone.
    room_for_groups = room - len(head) - len(notes) - 2
    if len(advice.groups) > room_for_groups:
        count = room_for_groups - 1  # The note below takes a line.
        if count < 2:
            return []
        notes.append(f"These are {count} of {len(advice.groups):,} groups, from largest to smallest. --json has all.")
        group_indexes = _sample_by_size([size for _, size in advice.groups], count)

    def row(name: str, size: int, widths: Sequence[Width]) -> list[str]:
        """Return the cells of one group's row: its name, its size, and an interval for each column."""
        cells = (f"{DASH} too noisy" if width.too_noisy else _plus_or_minus(width) for width in widths)
        return [words.brief(name, 40), f"{size:,}", *cells]

    rows = [row(*advice.groups[index], [alike.groups[index] for alike in across]) for index in group_indexes]
    if entry.by_private and not entry.by_public:
        # The only row stands for every private label. Its name says so, which makes the first note needless.
        _name, _size, *interval_cells = rows[0]
        rows[0] = [f"each {words.brief(entry.by_private.column, 30)}", "", *interval_cells]
        del notes[0]
    rows.append(row(EVERYONE, entry.columns[0].group_size or 0, [alike.everyone for alike in across]))
    return ["", *table([*head, *rows], "<>" + ">" * len(across), "  "), *(f"  {note}" for note in notes)]


def fitted(assumptions: Sequence[str], room: int) -> list[str]:
    """Return a release's assumptions as a bulleted list of at most `room` lines, shortening it if need be.

    First, the sentences about single measures, which start with 'For "', are replaced by one general sentence. Then
    each sentence is cut to three, two or one lines until the list fits. A last line says that it was shortened.
    """
    lines = [line for sentence in assumptions for line in wrapped(sentence, "  - ")]
    if len(lines) <= room:
        return lines
    shared = [sentence for sentence in assumptions if not sentence.startswith('For "')]
    if len(shared) < len(assumptions):
        shared.insert(1, _BY_MEASURE)
    for most in (3, 2, 1):
        lines = [line for sentence in shared for line in cut(wrapped(sentence, "  - "), most)]
        if len(lines) < room:
            break
    return [*lines[: room - 1], "  This list is shortened. --json has every assumption in full."]


def cut(lines: list[str], most: int) -> list[str]:
    """Return at most `most` of the lines. If any were dropped, the last one that is kept ends in "..."."""
    if len(lines) <= most:
        return lines
    *whole_lines, last_line = lines[:most]
    return [*whole_lines, f"{last_line[:76].rstrip()} ..."]
