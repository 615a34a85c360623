"""Entries and plans for a terminal."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING

from ledger.derived import tables
from ledger.derived.topics import statistic
from ledger.model.entries import AnyEntry, Record, Release, Spend
from ledger.model.outcome import Outcome
from ledger.model.scenario import least_label_size
from ledger.publish import scales, table_layout, table_words
from ledger.render.shared import noise_scales, titles, words
from ledger.render.shared.blocks import block_as_text
from ledger.render.shared.terminal import WIDTH, safe, table, wrapped
from ledger.values import figures

if TYPE_CHECKING:
    from ledger.accounting.importing import Imported
    from ledger.model.advice import Advice

# The fewest lines that a dry run tries to give its assumptions: enough for each kind to be named.
_LEAST_ASSUMPTIONS = 14
# A release prints a shorter table if the whole one would take more lines than this.
_MOST_TABLE_LINES = 50
# Matches a list of four or more quoted names at the start of an assumption, as in 'For "a", "b", "c", "d": '.
_MANY_NAMES = re.compile(r'For "((?:[^"]*", "){3,}[^"]*)": ')
_WHY_TOO_NOISY = "an interval would cover at least half of the range between the bounds"


def in_two_columns(texts_by_name: dict[str, str]) -> Iterator[str]:
    """Return the lines of a table that shows names and their values, two pairs to a line."""
    pairs = list(texts_by_name.items())
    left_pairs, right_pairs = pairs[::2], pairs[1::2]
    rows = ((*left, "", *right) for left, right in zip_longest(left_pairs, right_pairs, fillvalue=("", "")))
    return table(rows, align="<<<<<", indent="  ")


def _answer(entry: Release | Record, *, may_shorten: bool = False) -> Iterator[str]:
    """Yield the lines that show an entry's result: any correction, its title, its figures and its noise parameters.

    A single mean goes on the title's line. Several columns, or groups, get a table. Each of `lines` holds the means of
    one column or theme, with the mean over everyone last. `may_shorten` lets a long table give way to a summary.
    """
    for sentence, _ in words.status(entry):
        yield from wrapped(sentence, rest="  ")
    lines = tables.of_entry(entry)
    first_line = lines[0]
    if len(lines) > 1:
        headline = f"{table_words.table_description(lines)}, with 95% intervals:"
        yield from wrapped(headline, rest="  ")
    elif not entry.has_figures:
        what = f": {titles.summary(entry)}" if first_line.topic.name or statistic(entry) != "mean" else ""
        yield from wrapped(f"Entry {entry.id}: a release made elsewhere{what}.")
    else:
        *_, everyone = first_line.means
        cell = titles.cell(everyone.shown, first_line.unit)
        interval = f" (95% interval {cell.note})" if cell.note else ""
        yield from wrapped(f"{titles.title(entry)}: {cell.text}{interval}", rest="  ")
    if len(lines) > 1 or len(first_line.means) > 1:
        yield from _table(entry, lines, may_shorten=may_shorten)
    elif first_line.everyone.estimate.too_noisy:
        yield from wrapped(f"{titles.TOO_NOISY.capitalize()}: {_WHY_TOO_NOISY}.", rest="  ")
    yield from _scales(entry)
    yield from _scenario(entry)


def _scales(entry: Release | Record) -> Iterator[str]:
    """Yield a table of the entry's noise scales, after a blank line, or nothing if it has only one scale."""
    for block in noise_scales.scales(entry):
        yield from ("", *block_as_text(block, "  ", WIDTH))


def _scenario(entry: Release | Record) -> Iterator[str]:
    """Yield an entry's epsilon and noise parameters in two columns, and then any notes and warnings about them."""
    yield ""
    yield from in_two_columns(words.scenario_of(entry))
    for note in filter(None, [words.error_note(entry), figures.weakness(entry.epsilon)]):
        yield from wrapped(note, "  ")


def _dry_run(result: Outcome[Release | Record], entry: Release, advice: "Advice", ledger: str) -> Iterator[str]:
    """Yield the lines of a dry run's report, fitted to one page. `ledger` is the ledger's location.

    The verdict, the parameters and the end get their lines first, and `room` is what is left. To fit in it, the table
    of intervals is shortened first, and then the assumptions. The table of noise scales is shown only if it still fits.
    """
    from ledger.render.text import advice_text

    top = [line for sentence, _ in words.status(entry) for line in advice_text.cut(wrapped(sentence, rest="  "), 2)]
    top += wrapped("Dry run: the source can be read. No noise was drawn, and nothing was recorded.")
    top += [*advice_text.verdict(entry, advice), *advice_text.what_would_help(entry, advice)]
    scenario = [*_scenario(entry), "", "Assumes"]
    excludes = advice_text.cut([line for sentence in entry.excludes for line in wrapped(sentence, "  - ")], 6)
    end = [words.EXCLUDES, *excludes, "", *advice_text.cut(list(standing(result)), 6), *footer(ledger, None)]
    room = advice_text.MOST_LINES - len(top) - len(scenario) - len(end)
    least_table = advice_text.intervals(entry, advice, advice_text.LEAST_TABLE_LINES)
    assumptions = advice_text.fitted(entry.assumptions, max(room - len(least_table), min(room, _LEAST_ASSUMPTIONS)))
    intervals = advice_text.intervals(entry, advice, room - len(assumptions))
    noise_table = list(_scales(entry))
    if len(assumptions) + len(intervals) + len(noise_table) > room:
        noise_table = []
    yield from (*top, *intervals, *noise_table, *scenario, *assumptions, *end)


def _laid_out(entry: Release | Record, lines: Sequence[tables.TableLine]) -> list[str]:
    """Return the text of a table of these lines of an entry, fitted to the terminal's width."""
    blocks = table_layout.of_table(lines, titles.title(entry), explains_dashes=True)
    return [text for block in blocks for text in ("", *block_as_text(block, "  ", WIDTH))]


def _summary(entry: Release | Record, lines: Sequence[tables.TableLine]) -> Iterator[str]:
    """Yield everyone's figures without the groups', and then the command that gives the rest.

    If even those are too many, and the entry has themes, only the themes are shown.
    """
    overall = tables.of_entry(entry, with_groups=False)
    themes = [line for line in overall if line.topic.is_theme]
    shown = themes if themes and len(overall) > _MOST_TABLE_LINES else overall
    yield from ("", *block_as_text(table_layout.in_brief(shown, titles.title(entry)), "  ", WIDTH))
    total = sum(len(line.means) for line in lines)
    if len(shown) < total:
        yield from wrapped(f"These are everyone's figures: {len(shown):,} of {total:,}. For the rest, run:", "  ")
        yield f"    dp-ledger {'table' if entry.stands and not entry.is_held else 'audit show'} {entry.id}"


def _table(entry: Release | Record, lines: Sequence[tables.TableLine], *, may_shorten: bool) -> Iterator[str]:
    """Yield the table of an entry's means, and then notes on figures that are too noisy and on the overall mean."""
    whole = _laid_out(entry, lines)
    is_too_large = len(lines) > 1 and len(whole) > _MOST_TABLE_LINES
    yield from _summary(entry, lines) if may_shorten and is_too_large else whole
    has_groups = len(lines[0].means) > 1
    if noisy := sum(mean.estimate.too_noisy for line in lines for mean in line.means):
        verb = "is" if noisy == 1 else "are"
        why = f"{titles.TOO_NOISY}, since {_WHY_TOO_NOISY}. --json has the figures."
        yield from wrapped(f"{figures.counted(noisy, 'figure')} {verb} {why}", "  ")
    if entry.by_private and entry.epsilon:
        least = least_label_size(entry.noise_dimensions or 2, entry.epsilon)
        yield from wrapped(words.private_note(least), "  ")
    if has_groups:
        yield "  The overall mean is derived from the groups, at no further cost."


def _with_names_counted(entry: Release, assumption: str) -> str:
    """Return an assumption with a count, such as "20 questions", in place of a long list of measures at its start."""
    match = _MANY_NAMES.match(assumption)
    if not match:
        return assumption
    names = set(match[1].split('", "'))
    measures = [measure for column in entry.columns for measure in column.measure_columns if measure.name in names]
    has_one_each = len({measure.column for measure in measures}) == len(names)
    noun = "questions" if has_one_each and all(map(scales.is_of_answers, measures)) else "measures"
    return f"For {len(names)} {noun}: {assumption[match.end() :]}"


def _assumptions_and_exclusions(assumptions: Sequence[str], excludes: Sequence[str]) -> Iterator[str]:
    """Yield two bulleted lists: what an entry's guarantee assumes, and what it does not promise."""
    for title, sentences in (("Assumes", assumptions), (words.EXCLUDES, excludes)):
        yield title
        for sentence in sentences:
            yield from wrapped(sentence, "  - ")


def standing(outcome: Outcome[AnyEntry]) -> Iterator[str]:
    """Yield the lines that give the roster's total epsilon after this entry, and how it compares with the budget.

    They also warn of rosters with similar names, of other rosters that are over budget, and of an earlier entry that
    made the same request. A dry run's outcome has no id, and its total is what the release would make.
    """
    totals = outcome.standing
    total = f"epsilon {figures.in_full(totals.epsilon)}"
    caveats = figures.caveats_for_total(totals.delta, totals.exact_releases)
    text = f'Roster "{outcome.entry.roster}"{" (new)" if totals.first_use else ""}: '
    text += f"{total} so far{caveats}." if outcome.id else f"this would make {total}{caveats}."
    if totals.similar_rosters:
        text += " Similar rosters exist: " + ", ".join(f'"{name}"' for name in totals.similar_rosters) + "."
    if totals.budget:
        text += f" {words.verdict(totals.budget)}: {words.budget_use(totals.budget)}."
    if totals.tighter_budget and totals.tighter_budget not in totals.others_over_budget:
        text += f" It is {words.tighter_budget(*totals.tighter_budget)}."
    for name, use in totals.others_over_budget:
        text += f' "{name}" is over budget: {words.budget_use(use)}.'
    yield from wrapped(text, rest="  ")
    if outcome.repeats:
        yield f"Entry {outcome.repeats} made the same request. Each draw is charged; --key makes retries free."


def footer(ledger: str, receipt: str | None) -> Iterator[str]:
    """Yield the last lines of an output: the ledger's location, and the receipt if there is one."""
    yield f"Ledger  {safe(ledger)}"
    if receipt:
        yield f"Receipt {receipt}"


def _caveat_on_cost(record: Record) -> str | None:
    """Return the record's assumption that says it had no noise, or how its stated cost was converted to an epsilon.

    Return None if its epsilon is counted just as it was stated.
    """
    if not record.guarantee:
        return None
    if record.epsilon is None:
        no_noise_sentence, *_ = record.assumptions
        return no_noise_sentence
    if record.epsilon != record.guarantee.epsilon:
        *_, conversion_sentence, _closing_sentence = record.assumptions
        return conversion_sentence
    return None


def outcome(result: Outcome[Release | Record], ledger: str) -> Iterator[str]:
    """Yield the lines that `release` and `record` print: the figures, the assumptions, the total and the receipt.

    A dry run prints its advice instead. A record of a release made elsewhere prints at most one of its assumptions:
    that it had no noise, or how its stated cost was converted to the epsilon that is counted.
    """
    entry = result.entry
    if result.advice and isinstance(entry, Release):
        yield from _dry_run(result, entry, result.advice, ledger)
        return
    yield from _answer(entry, may_shorten=True)
    if result.replayed:
        unread = "; source not read" if isinstance(entry, Release) else ""
        yield f"  Replayed from entry {entry.id} of {entry.recorded_at:%Y-%m-%d}: nothing spent{unread}."
    yield ""
    if isinstance(entry, Release):
        assumptions = [_with_names_counted(entry, assumption) for assumption in entry.assumptions]
        yield from _assumptions_and_exclusions(assumptions, entry.excludes)
        yield ""
    elif caveat := _caveat_on_cost(entry):
        yield from wrapped(caveat)
    yield from standing(result)
    yield from footer(ledger, entry.receipt)


def entry(stored_entry: AnyEntry, ledger: str) -> Iterator[str]:
    """Yield the lines that `audit show` prints for one entry. `ledger` is the ledger's location."""
    if isinstance(stored_entry, Spend):
        yield from _answer(stored_entry)
    else:
        yield from (sentence for sentence, _ in words.status(stored_entry))
        yield from wrapped(f"Entry {stored_entry.id}: {titles.summary(stored_entry)}")
    yield ""
    for name, value in words.particulars(stored_entry).items():
        yield from wrapped(value, f"  {name:<11}")
    yield ""
    if isinstance(stored_entry, Spend):
        yield from _assumptions_and_exclusions(stored_entry.assumptions, stored_entry.excludes)
        yield ""
    yield from footer(ledger, stored_entry.receipt)


def imported(result: "Imported", ledger: str) -> Iterator[str]:
    """Yield the lines that `record --from` prints: how many rows were recorded or skipped, and any warnings."""
    rows = figures.counted(result.added, "new row")
    verb = "Dry run: would record" if result.dry_run else "Recorded"
    text = f"{verb} {rows}, epsilon {figures.in_full(result.epsilon)} in all."
    if result.already_recorded:
        text += f" Passed over {figures.counted(result.already_recorded, 'row')} already recorded."
    if result.counted_again:
        text += (
            f" Counted again: {figures.counted(result.counted_again, 'row')} equal to earlier ones, which came from"
            " another file or have no date. A key column tells repeats apart, and void corrects them."
        )
    if result.taken_for_add_remove:
        text += (
            f" Counted as add-remove, at twice the epsilon: {figures.counted(result.taken_for_add_remove, 'row')} of"
            " other statistics than a mean. An adjacency column can say replace-one."
        )
    if result.ignored_columns:
        text += f" Columns not used: {', '.join(result.ignored_columns)}."
    yield from wrapped(text)
    yield from footer(ledger, result.receipt)
