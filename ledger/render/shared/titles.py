"""What entries and their figures are called: in a heading, in a list, and at a Python prompt."""

from collections.abc import Iterable, Sequence
from typing import assert_never

from ledger.derived import tables, terms
from ledger.derived.rounding import Shown
from ledger.derived.topics import statistic
from ledger.model import filters
from ledger.model.answers import Column
from ledger.model.entries import Acceptance, AnyEntry, Budget, Declaration, Record, Release, Void, Withdrawal
from ledger.render.shared.blocks import DASH, Cell
from ledger.values import figures, names

TOO_NOISY = "too noisy to publish"


def cell(shown: Shown, unit: str | None = None) -> Cell:
    """Return a table cell for a rounded figure, with its interval as the note. A hidden figure is a dash."""
    interval = "" if shown.low is None else f"{shown.low:,f} to {shown.high:,f}"
    return Cell(DASH if shown.value is None else figures.with_unit(f"{shown.value:,f}", unit), interval)


def alone(line: tables.TableLine, mean: tables.Mean) -> str:
    """Return a mean as text with its unit, for use outside a table.

    A mean that is too noisy is a dash with the reason beside it, since no footnote will explain it.
    """
    return f"{DASH} ({TOO_NOISY})" if mean.estimate.too_noisy else cell(mean.shown, line.unit).text


def overall(entry: AnyEntry) -> Cell | None:
    """Return a cell with the mean over all of an entry's people, and its interval as the note.

    Return None unless the entry has figures for exactly one column. A line's last mean is the one for everyone.
    """
    if not isinstance(entry, Release | Record) or entry.has_several_columns or not entry.has_figures:
        return None
    *_, line = tables.of_entry(entry, with_groups=False)
    return Cell(alone(line, line.means[-1]), cell(line.means[-1].shown).note)


def title(entry: Release | Record) -> str:
    """Return the title of an entry's figures, such as "Mean of salary", followed by any filter or rule for blanks."""
    if entry.has_several_columns:
        return ", ".join([f"Means of {_column_count(entry)}", *qualifiers(entry)])
    return title_of([(entry, entry.columns[0])], entry.columns[0].heading)


def _column_count(entry: Release | Record) -> str:
    """Return how many columns an entry covers, as a phrase such as "3 columns" or "6 themes and 1 other measure"."""
    theme_count = sum(1 for column in entry.stored_columns if column.measures)
    if not theme_count:
        return figures.columns([column.column for column in entry.stored_columns])
    themes, other_count = figures.counted(theme_count, "theme"), len(entry.stored_columns) - theme_count
    return f"{themes} and {figures.counted(other_count, 'other measure')}" if other_count else themes


def title_of(sources: Sequence[tuple[Release | Record, Column]], heading: str) -> str:
    """Return the title of a figure made from one or more columns, such as "Mean of salary, where site=Lyon".

    `sources` pairs each column with its entry, and `heading` names what was measured. The title has only those
    qualifying phrases that are true of all the columns.
    """
    first_entry, _ = sources[0]
    name = statistic(first_entry)
    what = name[0].upper() + name[1:] + (f" of {heading}" if heading else "")
    return ", ".join([what, *shared_qualifiers(sources)])


def shared_qualifiers(sources: Sequence[tuple[Release | Record, Column]]) -> list[str]:
    """Return the qualifiers that are true of every one of these columns, such as "where site=Lyon"."""
    return [
        *_scope_qualifiers([entry for entry, _ in sources]),
        *in_all(_missing_value_qualifiers(column) for _, column in sources),
    ]


def in_all(lists: Iterable[list[str]]) -> list[str]:
    """Return the items of the first list that are also in every other list, in their order."""
    first, *others = lists
    return [item for item in first if all(item in other for other in others)]


def qualifiers(entry: Release | Record) -> list[str]:
    """Return the phrases that a reader needs with any of an entry's means, such as "where site=Lyon".

    The rule for missing values is included only if all the columns have the same one.
    """
    rules = {tuple(_missing_value_qualifiers(column)) for column in entry.stored_columns}
    return [*_scope_qualifiers([entry]), *(rules.pop() if len(rules) == 1 else ())]


def _scope_qualifiers(entries: Sequence[Release | Record]) -> list[str]:
    """Return phrases that say which rows all these entries cover, and how each person's rows were combined.

    Examples are "as each person's total" and "where site=Lyon". If the entries' filters differ, the part that they
    share is given, and a last phrase says that the rest varies. A record of a release made elsewhere states none of
    this, so the list is empty if any entry is a record.
    """
    releases = [entry for entry in entries if isinstance(entry, Release)]
    if len(releases) < len(entries):
        return []
    first, phrases = releases[0], []
    if first.per_person and all(release.per_person == first.per_person for release in releases):
        phrases.append(f"as each person's {'total' if first.per_person == 'sum' else 'average'}")
    return phrases + _filter_qualifiers(releases)


def _filter_qualifiers(releases: Sequence[Release]) -> list[str]:
    """Return a phrase for the row filters that all the releases share, and another if they have others that differ."""
    first = releases[0]
    if all(release.where_public == first.where_public for release in releases):
        return [f"where {first.where_public}"] if first.where_public else []
    # Each release's filters, as a set of (column, condition) pairs that can be compared.
    conditions = [set(terms.filter_keys(release).items()) for release in releases]
    shared = set.intersection(*conditions)
    shared_columns = {column for column, _ in shared}
    kept = [filter for filter in first.applied_filters if names.column_key(filter.column) in shared_columns]
    phrases = [f"where {filters.as_sentence(kept)}"] if kept else []
    if any(release_conditions != shared for release_conditions in conditions):
        phrases.append("with a filter that varies between the entries")
    return phrases


def _missing_value_qualifiers(column: Column) -> list[str]:
    """Return a list with the phrase that says how a column's missing values were treated, or an empty list."""
    if column.fill_missing is not None:
        return [
            f"with {'the answer ' if column.score else ''}{figures.in_full(column.fill_missing)} for a missing value"
        ]
    return ["leaving out blanks"] if column.ignore_missing else []


def labels_of(entry: Release | Record) -> str | None:
    """Return the names of the columns that the entry is grouped by, as in "site / sex", or None if it has no groups."""
    private = entry.by_private.column if entry.by_private else None
    return " / ".join(filter(None, [entry.by_public, private])) or None


def budget(entry: Budget) -> str:
    """Return a budget in words, such as "3 per year" or "10 for life"."""
    return f"{figures.in_full(entry.budget)} {f'per {entry.per}' if entry.per else 'for life'}"


def summary(entry: AnyEntry) -> str:
    """Return a one-line description of an entry of any kind, such as "budget 3 per year"."""
    match entry:
        case Release():
            scope = (f"{word} {text}" for word, text in {"by": labels_of(entry), "for": entry.period}.items() if text)
            return ", ".join([_what_was_published(entry), *qualifiers(entry), *scope])
        case Record():
            return _what_was_published(entry)
        case Budget():
            return f"budget {budget(entry)}"
        case Void():
            return f"voids entry {entry.voids}: {entry.reason}"
        case Withdrawal():
            return f"withdraws entry {entry.withdraws}: {entry.reason}"
        case Acceptance():
            return f"accepts the figures of entry {entry.accepts}"
        case Declaration():
            return f"{_declared(entry)}: {entry.reason}" if entry.reason else _declared(entry)
        case _:
            assert_never(entry)


def _what_was_published(entry: Release | Record) -> str:
    """Return a few words on what an entry published, for its one-line summary.

    Several columns are counted, and the first three named. A single column is given with its statistic and its figure.
    An entry with no figure is described by its statistic, its column or its purpose, whichever is known.
    """
    column_names = [column.name or column.column for column in entry.stored_columns]
    if len(column_names) > 1:
        ellipsis = ", ..." if len(column_names) > 3 else ""
        return f"means of {_column_count(entry)} ({', '.join(map(str, column_names[:3]))}{ellipsis})"
    if mean := overall(entry):
        return " ".join(filter(None, [statistic(entry), column_names[0], mean.text]))
    if statistic(entry) != "mean":
        return title(entry)
    return column_names[0] or entry.purpose or "a release made elsewhere"


def _declared(entry: Declaration) -> str:
    """Return what a declaration says about rosters, such as 'everyone on "sales" is on "staff"'."""
    first, *others = (f'"{name}"' for name in entry.rosters)
    if entry.within:
        return f"everyone on {first} is on {others[0]}"
    if entry.merges_into:
        return f"{first} is another name for {others[0]}"
    return f"nobody is ever on two of {', '.join([first, *others])}"
