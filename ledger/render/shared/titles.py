"""What entries and their figures are called: in a heading, in a list, and at a Python prompt."""

from collections.abc import Iterable, Sequence
from typing import assert_never

from ledger.derived import tables, terms
from ledger.derived.rounding import Shown
from ledger.derived.topics import statistic
from ledger.model import filters
from ledger.model.answers import Column
from ledger.model.entries import AnyEntry, Budget, Declaration, Record, Release, Void, Withdrawal
from ledger.render.shared.blocks import DASH, Cell
from ledger.values import figures, names

TOO_NOISY = "too noisy to publish"


def cell(shown: Shown, unit: str | None = None) -> Cell:
    """A figure, with its interval as the note."""
    interval = "" if shown.low is None else f"{shown.low:,f} to {shown.high:,f}"
    return Cell(DASH if shown.value is None else figures.with_unit(f"{shown.value:,f}", unit), interval)


def alone(line: tables.TableLine, mean: tables.Mean) -> str:
    """A mean where it stands alone, with no note below it to explain a dash."""
    return f"{DASH} ({TOO_NOISY})" if mean.estimate.too_noisy else cell(mean.shown, line.unit).text


def overall(entry: AnyEntry) -> Cell | None:
    """Everyone's mean and its interval, for an entry that has exactly one."""
    if not isinstance(entry, Release | Record) or entry.has_several_columns or not entry.has_figures:
        return None
    *_, line = tables.of_entry(entry, with_groups=False)
    return Cell(alone(line, line.means[-1]), cell(line.means[-1].shown).note)


def title(entry: Release | Record) -> str:
    """What its figures are, such as "Mean of salary"."""
    if entry.has_several_columns:
        return ", ".join([f"Means of {_column_count(entry)}", *qualifiers(entry)])
    return title_of([(entry, entry.columns[0])], entry.columns[0].heading)


def _column_count(entry: Release | Record) -> str:
    return figures.columns([column.column for column in entry.stored_columns])


def title_of(sources: Sequence[tuple[Release | Record, Column]], heading: str) -> str:
    """For a figure that is made of these columns. It has only the qualifiers that are true of them all."""
    name = statistic(sources[0][0])
    what = name[0].upper() + name[1:] + (f" of {heading}" if heading else "")
    return ", ".join([what, *shared_qualifiers(sources)])


def shared_qualifiers(sources: Sequence[tuple[Release | Record, Column]]) -> list[str]:
    """Return the qualifiers that are true of every one of these columns, such as "where site=Lyon"."""
    return [
        *_scope_qualifiers([entry for entry, _ in sources]),
        *in_all(_missing_value_qualifiers(column) for _, column in sources),
    ]


def in_all(lists: Iterable[list[str]]) -> list[str]:
    first, *others = lists
    return [item for item in first if all(item in other for other in others)]


def qualifiers(entry: Release | Record) -> list[str]:
    """What anyone who reads any of the entry's means must know of what it is a mean of."""
    rules = {tuple(_missing_value_qualifiers(column)) for column in entry.stored_columns}
    return [*_scope_qualifiers([entry]), *(rules.pop() if len(rules) == 1 else ())]


def _scope_qualifiers(entries: Sequence[Release | Record]) -> list[str]:
    """A record does not state its scope, so nothing can be said of them all if one is among them."""
    releases = [entry for entry in entries if isinstance(entry, Release)]
    if len(releases) < len(entries):
        return []
    first, phrases = releases[0], []
    if first.per_person and all(release.per_person == first.per_person for release in releases):
        phrases.append(f"as each person's {'total' if first.per_person == 'sum' else 'average'}")
    if all(release.where_public == first.where_public for release in releases):
        return [*phrases, f"where {first.where_public}"] if first.where_public else phrases
    keys = list(map(terms.filter_keys, releases))
    shared = dict(set(keys[0].items()).intersection(*(entry_keys.items() for entry_keys in keys)))
    kept = [filter for filter in first.applied_filters if names.column_key(filter.column) in shared]
    phrases += [f"where {filters.as_sentence(kept)}"] if kept else []
    return (
        phrases
        if all(entry_keys == shared for entry_keys in keys)
        else [*phrases, "with a filter that varies between the entries"]
    )


def _missing_value_qualifiers(column: Column) -> list[str]:
    if column.fill_missing is not None:
        return [
            f"with {'the answer ' if column.score else ''}{figures.in_full(column.fill_missing)} for a missing value"
        ]
    return ["among those who have a value"] if column.ignore_missing else []


def labels_of(entry: Release | Record) -> str | None:
    """The columns by which the entry has groups."""
    private = entry.by_private.column if entry.by_private else None
    return " / ".join(filter(None, [entry.by_public, private])) or None


def budget(entry: Budget) -> str:
    return f"{figures.in_full(entry.budget)} {f'per {entry.per}' if entry.per else 'for life'}"


def summary(entry: AnyEntry) -> str:
    """The gist, in a few words."""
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
        case Declaration():
            return f"{_declared(entry)}: {entry.reason}" if entry.reason else _declared(entry)
        case _:
            assert_never(entry)


def _what_was_published(entry: Release | Record) -> str:
    column_names = [column.name or column.column for column in entry.stored_columns]
    if column_names[1:]:
        return f"means of {_column_count(entry)} ({', '.join(map(str, column_names[:3]))}{', ...' if column_names[3:] else ''})"
    if mean := overall(entry):
        return " ".join(filter(None, [statistic(entry), column_names[0], mean.text]))
    return (
        title(entry) if statistic(entry) != "mean" else column_names[0] or entry.purpose or "a release made elsewhere"
    )


def _declared(entry: Declaration) -> str:
    first, *others = (f'"{name}"' for name in entry.rosters)
    if entry.within:
        return f"everyone on {first} is on {others[0]}"
    if entry.merges_into:
        return f"{first} is another name for {others[0]}"
    return f"nobody is ever on two of {', '.join([first, *others])}"
