"""Tells a filter that can never match, because of how its column spells dates, from one whose rows have not arrived.

The labels of a filter's column are public. Even so, a message quotes only one, and only if all are dates or months.
"""

import re
from collections.abc import Iterable, Sequence

from ledger.errors import Message, Named, message
from ledger.scanning import labels

# These patterns match the keys of labels, which are in lower case.
_YEAR = r"(?:19|20)[0-9]{2}"
_DATE = re.compile(
    rf"(?:{_YEAR}[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}|[0-9]{{1,2}}[-/.][0-9]{{1,2}}[-/.]{_YEAR}"
    rf"|{_YEAR}[01][0-9][0-3][0-9])(?P<time>[ t][0-9]{{1,2}}:[0-9]{{2}}.*)?"
)
# A date that a period's placeholders can spell. A later day than the 28th is not in every month.
_EARLY_MIDNIGHT = re.compile(rf"{_YEAR}(?P<separator>[-/.]?)[01][0-9](?P<rest>[-/.]?(?:[01][0-9]|2[0-8])[ t0:.+z]*)")
_PERIOD = re.compile(rf"{_YEAR}(?:[-/.]?[qw]?[0-9]{{1,2}})?|[0-9]{{1,2}}[-/.]{_YEAR}")
# The number of a month or a day, with no leading zero.
_UNPADDED = re.compile(r"[1-9]|[12][0-9]|3[01]")


def _shape(key: str) -> str:
    """Return a text that is equal for dates that are written in the same way, such as 1/3/2026 and 31/12/2027."""
    date = _DATE.fullmatch(key)
    day, time = (key[: date.start("time")], " time") if date and date["time"] else (key, "")
    # Each run of one or two digits becomes "n", so both examples give "n/n/nn".
    return re.sub(r"[0-9]{1,2}", "n", day) + time


def _template(key: str) -> str | None:
    """Return "{year}-{month}-01" for "2026-03-01", to suggest as the filter of a job that runs every month.

    `key` is a cell's normalised text. Return None unless it starts with the year, has a day that every month has (up to
    the 28th), and has no time but midnight. Another date is unlikely to recur each month.
    """
    date = _EARLY_MIDNIGHT.fullmatch(key)
    return f"{{year}}{date['separator']}{{month}}{date['rest']}" if date else None


class Spellings:
    """How one column of --where-public spells its labels. It takes the same small space however many there are."""

    def __init__(self) -> None:
        # Whether all labels so far are dates, and whether all are numbers from 1 to 31 with no leading zero.
        self._are_dates = self._are_unpadded = True
        self._shapes: set[str] = set()
        self._templates: set[str | None] = set()
        # The label to quote: the shortest, and of those the first in sorted order, whatever the order of the rows.
        self._example = ""

    @property
    def may_be_dates(self) -> bool:
        """False once a label was neither a date nor the number of a month or day. No more need then be noted."""
        return self._are_dates or self._are_unpadded

    def note(self, keys: Iterable[str]) -> None:
        """Note how these cells spell dates or the numbers of months. `keys` are their normalised texts."""
        for key in filter(None, keys):
            self._are_dates = self._are_dates and bool(_DATE.fullmatch(key))
            self._are_unpadded = self._are_unpadded and bool(_UNPADDED.fullmatch(key))
            if not self.may_be_dates:
                return
            self._example = min(self._example or key, key, key=lambda label: (len(label), label))
            self._shapes.add(_shape(key))
            if len(self._templates) < 2:  # Two are enough to show that no single template fits.
                self._templates.add(_template(key))

    def objection(self, column: str, wanted: Sequence[str]) -> Message | None:
        """Return why a filter can never match, as "2026-03" cannot match "2026-03-01", or None if it may yet match."""
        keys = [labels.key(label) for label in wanted]
        if self._are_dates and self._example and all(map(self._is_spelled_otherwise, keys)):
            return message(
                '"{}" holds dates, such as "{}", so "{}" can never match. {}',
                column,
                self._example,
                wanted[0],
                self._advice(column),
            )
        # The column has a number such as "3", and every wanted label is padded, as "03" is.
        if self._are_unpadded and len(self._example) == 1 and all(re.fullmatch("0[1-9]", key) for key in keys):
            return message(
                '"{}" holds numbers with no leading zero, so "{}" can never match, though "{}" would. '
                "A scheduled job needs a column of text with two digits, or one that holds the period's name.",
                column,
                wanted[0],
                keys[0].removeprefix("0"),
            )
        return None

    def _is_spelled_otherwise(self, key: str) -> bool:
        """Return whether a wanted label is a date or a period that is written unlike every date in the column."""
        return bool(_DATE.fullmatch(key) or _PERIOD.fullmatch(key)) and _shape(key) not in self._shapes

    def _advice(self, column: str) -> Message:
        """Return how to mend a filter on dates. It suggests a template like "{year}-{month}-01" if all dates fit it."""
        if len(self._templates) == 1 and (template := next(iter(self._templates))):
            return message(
                "If all of a period's rows have one date, write that date in full: in a monthly job, {}.",
                Named("where_public", f"{column}={template}", is_quoted=True),
            )
        return message(
            "A filter keeps one whole date, spelled in that way. To keep a longer period, give {where_public} a column "
            "that holds the period's name, as a view can."
        )
