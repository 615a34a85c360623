"""SQL that reads in DuckDB the kinds of cell that scanning/cells.py has met, and adds up their numbers.

It has no rule of its own. It takes a plain number as it is written, repeats what Python said of the same text or the
same typed number, or reads other digits in a form that Python has read. Any other cell makes its row odd, which means
that the row goes back to Python.
"""

import bisect
import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ledger.privacy.grid import Grid
from ledger.scanning.causes import BadCell
from ledger.scanning.cells import CellReader, Form
from ledger.scanning.summary import Sums
from ledger.sources import duck, numerals
from ledger.sources.table import CAST_TRAPS, NOT_TEXT_MARK, Piece
from ledger.values import names

_MOST_FORMS, _MOST_WORDS = 16, 128
# The style of 17.583.
_DOUBTFUL = next(style for style in numerals.STYLES["."] if style.doubtful and not style.grouping)


class MeasureSql:
    """Builds the DuckDB SQL that reads one measure's cells in one piece of a table, as `reader` would in Python.

    A query selects `look_up` first, then `read` under the alias `name`, and the other methods build on those. A row is
    odd if SQL cannot be sure of it, and so must leave it to Python.
    """

    def __init__(self, reader: CellReader, piece: Piece, column_index: int, name: str) -> None:
        self._reader, self.name = reader, name
        self._cell = piece.cells[column_index]
        # SQL for the cell as a float if the column has a numeric type, and otherwise None.
        self._float_sql = piece.numbers[column_index]
        # The special characters, such as "." and "_", that may occur in the piece's text.
        self._characters_present = piece.marks
        # The cells worth looking up, by their SQL literals: common texts, or in a numeric column the codes and NaN.
        common_words = [word for word, _ in reader.words.most_common(_MOST_WORDS) if names.is_unicode(word)]
        texts = {duck.literal(word): word for word in common_words if NOT_TEXT_MARK not in word}
        numbers = {duck.double(number): number for number in (*reader.codes.numbers, math.nan)}
        # The value that Python gives each of those. A cell that Python refuses is left out, and so is odd.
        self._meanings: dict[str, float | None] = {}
        for sql, cell in (numbers if self._float_sql else texts).items():
            with suppress(BadCell):
                self._meanings[sql] = reader.known_value(cell)
        # SQL for the cell's position in `_meanings`, which `look_up` selects. It is NULL for a cell that is not there.
        self._position_sql = f"{name}_found" if self._meanings else "NULL"

    def look_up(self) -> list[str]:
        """Return the column to select for the cell's position among those whose meaning Python has given.

        The position is NULL for any other cell. The list is empty if Python has given no meanings.
        """
        position = f"list_position([{', '.join(self._meanings)}], {self._float_sql or self._cell})"
        return [f"{position} AS {self._position_sql}"] if self._meanings else []

    def read(self) -> str:
        """Return SQL for the number that the cell is written as.

        Text is read by a plain cast, or by one of the forms that Python has met, such as "$1,250.50". The result is
        NULL or not finite if SQL cannot tell, or if the text's meaning is looked up instead.
        """
        if self._float_sql:
            return self._float_sql
        reader, cell = self._reader, self._cell
        # Use no form if a coded word has a digit, since a form would read a coded cell such as "(2)" as a number.
        is_safe = not any(
            char.isdigit() for word in (*reader.codes.words, *reader.codes.replaced_words) for char in word
        )
        forms = [form for form, _ in reader.forms.most_common(_MOST_FORMS) if is_safe]
        # If some number has a code, use no form that converts units, which would hide that code.
        forms = [form for form in forms if not (reader.codes.name_numbers and form.meaning.converts)]
        # Leave numbers with two readings, such as 1,250, to Python while it still needs their lines.
        ways = [_by_form(cell, form) for form in forms if not reader.wants_lines_of(form.style, form.meaning.factor)]
        has_seen_a_point = "." in reader.decimal_marks and reader.decimal != ","
        # A trap is a character that makes DuckDB's cast too lenient, as in "1_000". A cell with one is not cast.
        traps = [
            trap for trap in CAST_TRAPS if trap in self._characters_present and not (trap == "." and has_seen_a_point)
        ]
        is_trap = duck.any_of(f"contains({cell}, '{trap}')" for trap in traps)
        cast = f"CASE WHEN NOT {is_trap} THEN TRY_CAST({cell} AS DOUBLE) END"
        # Try the cast first only if the commonest form is a bare number: a failed cast costs more than a pattern.
        is_usually_plain = not forms or (
            forms[0].prefix in ("", "-") and not (forms[0].suffix or forms[0].style.replacements)
        )
        ways = [cast, *ways] if is_usually_plain else [*ways, cast]
        return f"CASE WHEN {self._position_sql} IS NULL THEN coalesce({', '.join(ways)}) END"

    def number(self) -> str:
        """Return SQL for the cell's value, or NULL if it is missing. The value means nothing in an odd row."""
        # A cell that was looked up takes the value at its position in this list. Any other is the number as read.
        value_list = ", ".join(map(duck.double, self._meanings.values()))
        meanings = f"[{value_list}][{self._position_sql}]"
        return (
            f"CASE WHEN {self._position_sql} IS NULL THEN {self.name} ELSE {meanings} END"
            if self._meanings
            else self.name
        )

    def is_odd(self, is_last: bool) -> str:
        """Return SQL that is true if Python must read this cell.

        It must if the number is unreadable, is out of the plain range, may be a code, or has two readings as 17.583
        has; unless its meaning is looked up, or it is an allowed blank. `is_last` means that no odd row follows this
        piece, and that the piece will be taken only if it has none itself.
        """
        reader, cell, read = self._reader, self._cell, self.name
        lowest, highest = map(duck.double, reader.plain_range)
        reasons = [f"NOT {read} BETWEEN {lowest} AND {highest}"]  # In DuckDB, NaN lies above every number.
        reasons += [f"{read} = {duck.double(number)}" for number in reader.codes.numbers]
        reasons += self._suspect_conditions()
        # Only an odd row could still show a decimal comma, and so put a number like 17.583 in doubt.
        is_settled = is_last and reader.decimal_marks - {None} == {"."}
        if (
            not self._float_sql
            and "." in self._characters_present
            and reader.wants_lines_of(_DOUBTFUL)
            and not is_settled
        ):
            # Find numbers like 17.583. The two cheap tests spare most cells the regular expression.
            matches = f"regexp_full_match({cell}, '\\s*[-+]?{_DOUBTFUL.pattern}\\s*|.*\\v.*')"
            reasons.append(f"(abs({read}) < 1000 AND {cell} LIKE '%.___%' AND {matches})")
        is_blank = f"{cell} IS NULL" if reader.measure.allows_missing else "false"
        is_unknown = f"NOT ({is_blank} OR {self._position_sql} IS NOT NULL)"
        return f"CASE WHEN {read} IS NULL OR {duck.any_of(reasons)} THEN {is_unknown} ELSE false END"

    def _suspect_conditions(self) -> list[str]:
        """Return a list of one SQL condition: that the number may stand for no answer, as 999 may.

        The list is empty if the measure refuses no such numbers.
        """
        reader, read = self._reader, self.name
        conversions = {form.meaning for form in reader.forms if form.meaning.converts}
        # The suspects are the codes as they are written, and what they come to under each conversion of units.
        suspects = sorted(reader.suspect_numbers.union(*map(reader.suspect_values, conversions)))
        if not suspects:
            return []
        # Nearly every number lies between the suspects that are nearest to the bounds, and so skips the list.
        split = bisect.bisect(suspects, float(reader.measure.bounds.lower))
        below = duck.double(suspects[split - 1] if split > 0 else -math.inf)
        above = duck.double(suspects[split] if split < len(suspects) else math.inf)
        # DuckDB would turn IN into a join, for which every row pays.
        is_suspect = f"list_contains(CAST('{suspects}' AS DOUBLE[]), {read})"
        return [f"CASE WHEN {read} > {below} AND {read} < {above} THEN false ELSE {is_suspect} END"]

    def may_show_a_mark(self) -> str:
        """Return SQL that is true if the cell may show a decimal mark, which matters even in a row that is left out."""
        return "false" if self._float_sql else f"coalesce(regexp_matches({self._cell}, '[.,]'), false)"


def _by_form(cell: str, form: Form) -> str:
    """Return SQL for the cell's value if it is written in this form, such as "$1,250.50", and NULL if it is not.

    The SQL cuts off the prefix and suffix, makes the digits plain, casts them, and applies the sign and the unit.
    """
    # For the pattern, write each character of the prefix and suffix as an escape, such as \x{24} for "$".
    before, after = ("".join(f"\\x{{{ord(char):x}}}" for char in text) for text in (form.prefix, form.suffix))
    # DuckDB's slices count from 1 and include their end, so [2:-1] drops just the first character.
    digits = f"{cell}[{len(form.prefix) + 1}:{-len(form.suffix) - 1}]" if form.prefix or form.suffix else cell
    for old, new in form.style.replacements:
        digits = f"replace({digits}, {duck.literal(old)}, {duck.literal(new)})"
    number, meaning = f"TRY_CAST({digits} AS DOUBLE)", form.meaning
    if (meaning.factor, meaning.offset) != (1, 0):
        number = f"{number} * {duck.double(meaning.factor)} + {duck.double(meaning.offset)}"
    pattern = duck.literal(f"{before}(?:{form.style.pattern}){after}")
    return f"CASE WHEN regexp_full_match({cell}, {pattern}) THEN {number} END"


def step(grid: Grid, value: str) -> str:
    """Return SQL for `Grid.step`: the value clamped to the bounds, as a whole number of steps above the lower one.

    Scaling keeps the order of values, so it may come before the clamp.
    """
    scaled = f"({value} - {duck.double(grid.lower)}) * {duck.double(grid.steps_per_unit)} + {duck.double(0.5)}"
    top = grid.step(grid.upper)
    return (
        f"CASE WHEN {value} <= {duck.double(grid.lower)} THEN 0 WHEN {scaled} >= {duck.double(top)} THEN {top} "
        f"ELSE CAST(floor({scaled}) AS BIGINT) END"
    )


def sums(grids: Sequence[tuple[int, Grid]]) -> str:
    """Return a SELECT list: the row count, and then the other fields of `Sums` for each (measure's index, grid).

    It reads the measures' values from the columns number0, number1 and so on.
    """
    aggregates = (
        f"count({number}), sum({step(grid, number)}), count_if({number} < {duck.double(grid.lower)}), "
        f"count_if({number} > {duck.double(grid.upper)}), sum({number}), count_if({number} <> 0)"
        for number, grid in ((f"number{measure}", grid) for measure, grid in grids)
    )
    return f"count(*), {', '.join(aggregates)}"


def as_sums(figures: Sequence[Any]) -> list[Sums]:
    """Return a `Sums` for each grid, from a result row that has the shared size and then each grid's other fields."""
    size, *rest = (figure or 0 for figure in figures)
    fields = len(Sums._fields) - 1
    return [Sums(size, *rest[start : start + fields]) for start in range(0, len(rest), fields)]
