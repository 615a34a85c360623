"""SQL that reads in DuckDB the kinds of cell that cells.py has met, and adds up their numbers."""

from collections.abc import Sequence
from typing import Any

from ledger.privacy.grid import Grid
from ledger.scanning.cells import CellReader, Form
from ledger.scanning.summary import Sums
from ledger.sources import duck, numerals
from ledger.sources.table import CAST_TRAPS, NOT_TEXT_MARK, Piece
from ledger.values import names

_MOST_FORMS, _MOST_WORDS = 16, 40
# The style of 17.583.
_DOUBTFUL = next(style for style in numerals.STYLES["."] if style.doubtful and not style.grouping)


class Column:
    """One measure's cells in one piece. `read` is selected first, as `name`, and the other methods build on that."""

    def __init__(self, reader: CellReader, piece: Piece, place: int, name: str) -> None:
        self._reader, self.name = reader, name
        self._cell, self._typed, self._marks = piece.cells[place], piece.numbers[place], piece.marks
        met = [word for word, _ in reader.words.most_common(_MOST_WORDS) if not self._typed]
        self._words = {
            word: reader.meanings[word]
            for word in met
            if names.is_unicode(word) and NOT_TEXT_MARK not in word
            if reader.meanings[word] is not None or reader.measure.allows_missing
        }

    def _is_word(self) -> str:
        return duck.any_of(f"{self._cell} = {duck.literal(word)}" for word in self._words)

    def read(self) -> str:
        """The number that the cell is written as, before any code. It is NULL or not finite if SQL cannot tell."""
        if self._typed:
            return self._typed
        reader, cell = self._reader, self._cell
        # A form must not read a cell such as "(2)" that has a code.
        is_safe = not any(char.isdigit() for word in reader.coded_words for char in word)
        forms = [form for form, _ in reader.forms.most_common(_MOST_FORMS) if is_safe]
        ways = [_by_form(cell, form) for form in forms if not reader.wants_lines_of(form.style, form.meaning.factor)]
        has_seen_a_point = "." in reader.decimal_marks and reader.decimal != ","
        traps = [trap for trap in CAST_TRAPS if trap in self._marks and not (trap == "." and has_seen_a_point)]
        is_trap = duck.any_of(f"contains({cell}, '{trap}')" for trap in traps)
        cast = f"CASE WHEN NOT {is_trap} THEN TRY_CAST({cell} AS DOUBLE) END"
        # A match costs as much as the scan, but a cast that fails costs more.
        is_usually_plain = not forms or (
            forms[0].prefix in ("", "-") and not (forms[0].suffix or forms[0].style.replacements)
        )
        ways = [cast, *ways] if is_usually_plain else [*ways, cast]
        return f"CASE WHEN NOT {self._is_word()} THEN coalesce({', '.join(ways)}) END"

    def number(self) -> str:
        """The value, or NULL if it is missing. It means nothing in an odd row."""
        cases = [
            f"WHEN {self._cell} = {duck.literal(word)} THEN {duck.double(n)}"
            for word, n in self._words.items()
            if n is not None
        ]
        cases += [
            f"WHEN {self.name} = {duck.double(number)} THEN {duck.double(meant)}"
            for number, meant in self._reader.coded_numbers.items()
        ]
        cases += [f"WHEN isnan({self.name}) THEN NULL"] if self._typed and self._reader.measure.allows_missing else []
        return f"CASE {' '.join(cases)} ELSE {self.name} END" if cases else self.name

    def is_odd(self, is_last: bool) -> str:
        reader, cell, read = self._reader, self._cell, self.name
        is_lacking = f"{self.number()} IS NULL" if None in reader.coded_numbers.values() else "false"
        is_lacking = "false" if reader.measure.allows_missing else is_lacking
        if self._typed:
            is_unread = f"isinf({read})" if reader.measure.allows_missing else f"NOT isfinite({read})"
            return f"(coalesce({is_unread}, {not reader.measure.allows_missing}) OR {is_lacking})"
        # Text that is null, as in a frame, is a blank.
        is_blank = f"{cell} IS NULL" if reader.measure.allows_missing else "false"
        reasons = [f"NOT isfinite({read})", is_lacking]
        # Only an odd row could still show a decimal comma, and so put a number like 17.583 in doubt.
        is_settled = is_last and reader.decimal_marks - {None} == {"."}
        if "." in self._marks and reader.wants_lines_of(_DOUBTFUL) and not is_settled:
            matches = f"regexp_full_match({cell}, '\\s*[-+]?{_DOUBTFUL.pattern}\\s*|.*\\v.*')"
            reasons.append(f"(abs({read}) < 1000 AND {cell} LIKE '%.___%' AND {matches})")
        return (
            f"CASE WHEN {read} IS NULL THEN NOT ({is_blank} OR {self._is_word()}) "
            f"WHEN {duck.any_of(reasons)} THEN true ELSE false END"
        )

    def may_show_a_mark(self) -> str:
        """In a row that is left out, only a decimal mark matters."""
        return "false" if self._typed else f"coalesce(regexp_matches({self._cell}, '[.,]'), false)"


def _by_form(cell: str, form: Form) -> str:
    before, after = ("".join(f"\\x{{{ord(char):x}}}" for char in text) for text in (form.prefix, form.suffix))
    digits = f"{cell}[{len(form.prefix) + 1}:{-len(form.suffix) - 1}]" if form.prefix or form.suffix else cell
    for old, new in form.style.replacements:
        digits = f"replace({digits}, {duck.literal(old)}, {duck.literal(new)})"
    number, meaning = f"TRY_CAST({digits} AS DOUBLE)", form.meaning
    if (meaning.factor, meaning.offset) != (1, 0):
        number = f"{number} * {duck.double(meaning.factor)} + {duck.double(meaning.offset)}"
    pattern = duck.literal(f"{before}(?:{form.style.pattern}){after}")
    return f"CASE WHEN regexp_full_match({cell}, {pattern}) THEN {number} END"


def step(grid: Grid, value: str) -> str:
    """`Grid.step` in SQL. Scaling keeps the order of values, so it may come before the clamp."""
    scaled = f"({value} - {duck.double(grid.lower)}) * {duck.double(grid.steps_per_unit)} + {duck.double(0.5)}"
    top = grid.step(grid.upper)
    return (
        f"CASE WHEN {value} <= {duck.double(grid.lower)} THEN 0 WHEN {scaled} >= {duck.double(top)} THEN {top} "
        f"ELSE CAST(floor({scaled}) AS BIGINT) END"
    )


def sums(grids: Sequence[tuple[int, Grid]]) -> str:
    """SQL for the size, and then for the other fields of each `Sums`, from the columns number0, number1, ..."""
    each = (
        f"count({number}), sum({step(grid, number)}), count_if({number} < {duck.double(grid.lower)}), "
        f"count_if({number} > {duck.double(grid.upper)}), sum({number}), count_if({number} <> 0)"
        for number, grid in ((f"number{measure}", grid) for measure, grid in grids)
    )
    return f"count(*), {', '.join(each)}"


def as_sums(figures: Sequence[Any]) -> list[Sums]:
    """From a row that `sums` selected."""
    size, *rest = (figure or 0 for figure in figures)
    fields = len(Sums._fields) - 1
    return [Sums(size, *rest[start : start + fields]) for start in range(0, len(rest), fields)]
