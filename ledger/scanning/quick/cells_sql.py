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
# The style of 17.583, whose point may be a decimal mark or may separate thousands.
_AMBIGUOUS_STYLE = next(style for style in numerals.STYLES["."] if style.doubtful and not style.grouping)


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
        self._meanings = self._known_meanings()
        # SQL for the cell's position in `_meanings`, which `look_up` selects. It is NULL for a cell that is not there.
        self._position_sql = f"{name}_found" if self._meanings else "NULL"

    def _cells_to_look_up(self) -> dict[str, str | float]:
        """Return the cells worth looking up, by their SQL literals: common texts, or coded numbers and NaN."""
        if self._float_sql:  # The column has a numeric type.
            return {duck.double(number): number for number in (*self._reader.codes.numbers, math.nan)}
        common_words = [word for word, _ in self._reader.words.most_common(_MOST_WORDS) if names.is_unicode(word)]
        return {duck.literal(word): word for word in common_words if NOT_TEXT_MARK not in word}

    def _known_meanings(self) -> dict[str, float | None]:
        """Return the value that Python gives each cell worth looking up, by its SQL literal. Omit any it refuses."""
        meanings = {}
        for literal, cell in self._cells_to_look_up().items():
            with suppress(BadCell):
                meanings[literal] = self._reader.known_value(cell)
        return meanings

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
        forms = self._safe_forms()
        # Leave numbers with two readings, such as 1,250, to Python while it still needs their lines.
        by_forms = [
            _by_form(self._cell, form)
            for form in forms
            if not self._reader.wants_lines_of(form.style, form.meaning.factor)
        ]
        # Try the cast first only if the commonest form is a bare number: a failed cast costs more than a pattern.
        is_usually_bare = not forms or _is_bare_number(forms[0])
        attempts = [self._cast(), *by_forms] if is_usually_bare else [*by_forms, self._cast()]
        return f"CASE WHEN {self._position_sql} IS NULL THEN coalesce({', '.join(attempts)}) END"

    def _safe_forms(self) -> list[Form]:
        """Return the commonest ways of writing a number that Python has met, such as "$1,250.50", for SQL to copy.

        Leave out any that could misread a code, which is a meaning that the user gave a cell, as in 999=missing.
        """
        codes = self._reader.codes
        # A form would read a coded word that has a digit, such as "(2)", as a number.
        if any(char.isdigit() for word in (*codes.words, *codes.replaced_words) for char in word):
            return []
        forms = [form for form, _ in self._reader.forms.most_common(_MOST_FORMS)]
        # A form that converts units would turn a coded number, such as 999, into one that has no code.
        return [form for form in forms if not (codes.has_coded_number and form.meaning.converts)]

    def _cast(self) -> str:
        """Return SQL that casts the cell's text to a number, or gives NULL if the text has a trap.

        A trap is a character that DuckDB accepts too readily, as in "1_000", "+-5" or the ambiguous "17.583". The point
        stops being a trap once Python has met it as the decimal mark.
        """
        has_seen_a_point = "." in self._reader.decimal_marks and self._reader.decimal != ","
        traps = [
            trap for trap in CAST_TRAPS if trap in self._characters_present and not (trap == "." and has_seen_a_point)
        ]
        has_trap = duck.any_of(f"contains({self._cell}, '{trap}')" for trap in traps)
        return f"CASE WHEN NOT {has_trap} THEN TRY_CAST({self._cell} AS DOUBLE) END"

    def number(self) -> str:
        """Return SQL for the cell's value, or NULL if it is missing. The value means nothing in an odd row."""
        if not self._meanings:
            return self.name
        # A cell that was looked up takes the value at its position in this list. Any other is the number as read.
        value_list = ", ".join(map(duck.double, self._meanings.values()))
        looked_up = f"[{value_list}][{self._position_sql}]"
        return f"CASE WHEN {self._position_sql} IS NULL THEN {self.name} ELSE {looked_up} END"

    def is_odd(self, is_last: bool) -> str:
        """Return SQL that is true if Python must read this cell.

        It must if SQL read no number, or one that needs a closer look: one outside `plain_range`, a code such as 999,
        or 17.583, which may mean 17583. An allowed blank, or a cell whose meaning is looked up, never needs Python.
        `is_last` promises that the result is used only if no row is odd from here to the end of the table.
        """
        reader, cell, read = self._reader, self._cell, self.name
        lowest, highest = map(duck.double, reader.plain_range)
        reasons = [f"NOT {read} BETWEEN {lowest} AND {highest}"]  # In DuckDB, NaN lies above every number.
        reasons += [f"{read} = {duck.double(number)}" for number in reader.codes.numbers]
        reasons += self._suspect_conditions()
        reasons += self._two_readings_conditions(is_last)
        is_blank = f"{cell} IS NULL" if reader.measure.allows_missing else "false"
        is_unknown = f"NOT ({is_blank} OR {self._position_sql} IS NOT NULL)"
        return f"CASE WHEN {read} IS NULL OR {duck.any_of(reasons)} THEN {is_unknown} ELSE false END"

    def _two_readings_conditions(self, is_last: bool) -> list[str]:
        """Return a list of one SQL condition: that the text is like 17.583, which may also mean 17583.

        Python notes the lines of such cells, to name them in a refusal if the decimal mark proves doubtful. The list is
        empty if the column is already numeric, or Python needs no more such lines. `is_last` means that no later row
        can show a decimal comma.
        """
        if self._float_sql or "." not in self._characters_present:
            return []
        is_surely_a_decimal_point = is_last and self._reader.decimal_marks - {None} == {"."}
        if is_surely_a_decimal_point or not self._reader.wants_lines_of(_AMBIGUOUS_STYLE):
            return []
        matches = f"regexp_full_match({self._cell}, '\\s*[-+]?{_AMBIGUOUS_STYLE.pattern}\\s*|.*\\v.*')"
        # The two cheap tests spare most cells the regular expression.
        return [f"(abs({self.name}) < 1000 AND {self._cell} LIKE '%.___%' AND {matches})"]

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

    def may_show_decimal_mark(self) -> str:
        """Return SQL that is true if the cell may show a decimal mark, which matters even in a row that is left out."""
        return "false" if self._float_sql else f"coalesce(regexp_matches({self._cell}, '[.,]'), false)"


def _is_bare_number(form: Form) -> bool:
    """Return True if numbers in this form look like 12.5 or -3: no unit, no currency, and no mark to replace."""
    return form.prefix in ("", "-") and not (form.suffix or form.style.replacements)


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
