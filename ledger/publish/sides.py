"""Names the two sides of a comparison, by their labels or by their purposes and dates."""

from ledger.derived.selections import Selection, labels_apart
from ledger.model.entries import Record, Release
from ledger.model.groups import BLANK
from ledger.render.shared import titles

# The lengths of "2026", "2026-03" and "2026-03-31".
_DATE_LENGTHS = 4, 7, 10
# A longer name than this is given once, above the figures, and its side is then called the first or the second.
_LONGEST_NAME = 40
# The names of the sides when each group is compared with everyone.
EACH_GROUP, EVERYONE = "the group", "everyone"


def shared_column(a: Selection, b: Selection) -> str | None:
    """Return the label column that two selections of one entry are both picked by, such as "sex" for sex=F and sex=M.

    If each is one group picked by its name, return all the entry's label columns, as in "site / sex". Return None if
    the entries or the columns differ, or if either side is a whole entry.
    """
    if a.entry != b.entry or a.condition_column != b.condition_column or None in (a.label, b.label):
        return None
    return a.condition_column or titles.labels_of(a.entry)


def names_of(a: Selection, b: Selection) -> tuple[str, str]:
    """Return a short name for each side of a comparison.

    Groups of one entry are named by their labels, as in ("F", "M"). Different entries are named by what they are and
    when they were made, as in ("Staff survey, 2026", "Staff survey, 2025").
    """
    if column := shared_column(a, b):
        first, second = (str(side.label).removeprefix(f"{column}=") or BLANK for side in (a, b))
        return first, second
    if a.entry == b.entry:
        return label_of(a) or EVERYONE, label_of(b) or EVERYONE
    return _name(a, b), _name(b, a)


def are_long(names: tuple[str, str]) -> bool:
    """Return True if either side's name is too long to repeat in headings and sentences."""
    return max(map(len, names)) > _LONGEST_NAME


def in_a_heading(names: tuple[str, str]) -> tuple[str, str]:
    """Return what to call the two sides at the top of their columns."""
    return ("First side", "Second side") if are_long(names) else names


def in_a_sentence(names: tuple[str, str]) -> tuple[str, str]:
    """Return what to call the two sides in a sentence. A name that comes from the ledger is put in quotes."""
    if are_long(names):
        return "the first side", "the second side"
    a, b = (name if name in (EACH_GROUP, EVERYONE) else f'"{name}"' for name in names)
    return a, b


def label_of(side: Selection) -> str | None:
    """Return a selection's label for use in a sentence, with "sex=F" as "sex F", or None for a whole entry."""
    if side.label and side.condition_column:
        return f"{side.condition_column} {side.label.removeprefix(f'{side.condition_column}=') or BLANK}"
    return side.label


def _name(side: Selection, other: Selection) -> str:
    """Return a name that tells `side` from the `other` side of a comparison, such as "Staff survey, 2026".

    It has the subject, the period or date, and any group label. The date is no finer than it takes to tell the two
    apart. If both subject and date are the same, the entry's id is added.
    """
    what, when = _subject(side, other), side.period or _distinguishing_date(side, other)
    if (what, when) == (_subject(other, side), other.period or _distinguishing_date(other, side)):
        when = f"{when or _day(side)} (entry {side.entry.id})"
    if not what and not when:
        when = _day(side)
    side_label, _other_label = labels_apart([side, other])
    label = label_of(side._replace(label=side_label))
    return ", ".join(filter(None, [what, when, label]))


def _subject(side: Selection, other: Selection) -> str:
    """Return the purpose of a side's entry, with whichever of its job, measure and qualifiers `other` does not share.

    A qualifier is a phrase such as "where site=Lyon".
    """

    def facts(entry: Release | Record) -> list[str | None]:
        measure = None if entry.has_several_columns else entry.columns[0].heading
        return [entry.job if isinstance(entry, Release) else None, measure, *titles.qualifiers(entry)]

    distinct_facts = [fact for fact in facts(side.entry) if fact not in facts(other.entry)]
    return ", ".join(dict.fromkeys(filter(None, [side.entry.purpose, *distinct_facts])))


def _day(side: Selection) -> str:
    return side.entry.released_at.date().isoformat()


def _distinguishing_date(side: Selection, other: Selection) -> str | None:
    """Return the year, month or day of a side's release, whichever first differs from `other`, or else None."""
    day, other_day = _day(side), _day(other)
    return next((day[:length] for length in _DATE_LENGTHS if day[:length] != other_day[:length]), None)
