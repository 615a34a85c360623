"""What a list says about a search: the figures that it found in each entry, and what it does not cover."""

from typing import NamedTuple

from ledger.derived import tables
from ledger.model.entries import AnyEntry, Release
from ledger.model.queries import EntryFilter
from ledger.model.receipt import Receipt, bare_hash_in
from ledger.render.shared import titles
from ledger.values import names
from ledger.values.figures import Rounded

_FIGURES_IN_A_LIST = 12


class _NamedMean(NamedTuple):
    """A mean, with its name in a list and the line of the entry's table that it is in."""

    name: str
    line: tables.TableLine
    mean: tables.Mean


def notes_on_search(entry_filter: EntryFilter) -> list[str]:
    """Return the sentences to print with a search's results, even if it found nothing."""
    notes = []
    if entry_filter.figure or entry_filter.searched_figure:
        notes.append(
            "A search for a figure does not cover margins, differences and averages. "
            "If the figure is on a published page, search for that page's receipt."
        )
    if Receipt.start_in(entry_filter.search) or bare_hash_in(entry_filter.search):
        notes.append(
            "A receipt vouches for its entry and for every entry before it. A report or a statement carries the "
            "receipt of the ledger's last entry at the time, which may be about something else."
        )
    return notes


def figures_in_list(entry: AnyEntry, entry_filter: EntryFilter) -> list[str]:
    """Return the means to print below a release in a list of entries, as texts such as "Sales: 51,200 USD".

    These are the means that match the search: by their value, or else by their displayed name, or else by the name of
    their measure. If none matches, a release of one column lists all its groups, and one of several columns lists
    nothing. A long list is cut, and ends with "and N more".
    """
    if not isinstance(entry, Release) or not (entry.has_several_columns or entry.columns[0].groups):
        return []
    text, rounded = names.fold(entry_filter.search or ""), entry_filter.figure or entry_filter.searched_figure
    if entry.has_several_columns and not (text or rounded):
        return []
    means = _named_means(entry)
    matching = [named for named in means if rounded and _is_figure(named.mean, rounded)]
    if not matching and text:
        matching = [named for named in means if text in names.fold(named.name)]
    if not matching:
        overall_means = [named for named in means if not named.mean.population.key]
        matching = [named for named in overall_means if text == names.fold(named.line.topic.name or "")]
    if not matching and not entry.has_several_columns:
        matching = means
    texts = [f"{name}: {titles.alone(line, mean)}" for name, line, mean in matching[:_FIGURES_IN_A_LIST]]
    if len(matching) > _FIGURES_IN_A_LIST:
        texts.append(f"and {len(matching) - _FIGURES_IN_A_LIST:,} more")
    return texts


def _is_figure(mean: tables.Mean, rounded: Rounded) -> bool:
    """Return True if a mean rounds to the figure, either as it was drawn or as it is shown, which may be at a bound."""
    shown = mean.shown.value
    return rounded.matches(mean.estimate.mean) or (shown is not None and rounded.matches(float(shown)))


def _named_means(entry: Release) -> list[_NamedMean]:
    """Return a release's means, each named by its group and, if the release has several columns, by its column."""
    named_means = []
    for line in tables.of_entry(entry):
        topic = line.topic.title if entry.has_several_columns else None
        # The last mean is everyone's. For a single column, the entry's summary shows it already.
        means = line.means if topic else line.means[:-1]
        for mean in means:
            group = mean.population.name if mean.population.key else None
            named_means.append(_NamedMean(", ".join(filter(None, [topic, group])), line, mean))
    return named_means
