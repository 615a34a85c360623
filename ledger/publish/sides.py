"""What the two sides of a comparison are called: by their labels, or by their purposes and dates."""

from ledger.derived.selections import Selection, labels_apart
from ledger.model.entries import Record, Release
from ledger.render.shared import titles

# The lengths of a year, a month and a day, as they are written.
_DATE_LENGTHS = 4, 7, 10


def shared_column(a: Selection, b: Selection) -> str | None:
    """The column of which each side is one label; or the columns, if each side is one group."""
    if a.entry != b.entry or a.column != b.column or None in (a.label, b.label):
        return None
    return a.column or titles.labels_of(a.entry)


def names_of(a: Selection, b: Selection) -> tuple[str, str]:
    if column := shared_column(a, b):
        return str(a.label).removeprefix(f"{column}="), str(b.label).removeprefix(f"{column}=")
    if a.entry == b.entry:
        return label_of(a) or "everyone", label_of(b) or "everyone"
    return _name(a, b), _name(b, a)


def label_of(side: Selection) -> str | None:
    return side.label and (side.label.replace("=", " ", 1) if side.column else side.label)


def _name(side: Selection, other: Selection) -> str:
    """Such as "Staff survey, 2026". The date is no finer than it takes to tell the two apart."""
    what, when = _subject(side, other), side.period or _distinguishing_date(side, other)
    if (what, when) == (_subject(other, side), other.period or _distinguishing_date(other, side)):
        when = f"{when or _day(side)} (entry {side.entry.id})"
    label = label_of(side._replace(label=labels_apart([side, other])[0]))
    return ", ".join(filter(None, [what, when or (None if what else _day(side)), label]))


def _subject(side: Selection, other: Selection) -> str:
    """Its purpose, and whichever of its job, its measure and its qualifiers the other side does not share."""

    def facts(entry: Release | Record) -> list[str | None]:
        measure = None if entry.has_several_columns else entry.columns[0].heading
        return [entry.job if isinstance(entry, Release) else None, measure, *titles.qualifiers(entry)]

    distinct_facts = [fact for fact in facts(side.entry) if fact not in facts(other.entry)]
    return ", ".join(dict.fromkeys(filter(None, [side.entry.purpose, *distinct_facts])))


def _day(side: Selection) -> str:
    return side.entry.released_at.date().isoformat()


def _distinguishing_date(side: Selection, other: Selection) -> str | None:
    day, other_day = _day(side), _day(other)
    return next((day[:length] for length in _DATE_LENGTHS if day[:length] != other_day[:length]), None)
