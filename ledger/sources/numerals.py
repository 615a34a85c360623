"""The ways in which people write numbers. The patterns are valid both in Python and in DuckDB."""

import functools
import re
from dataclasses import dataclass

from ledger.errors import InvalidOption, message

_SPACERS = " '’\xa0\u202f\u2009"
_LEAD = "[1-9][0-9]{0,2}"
_EXPONENT = "[eE][-+]?[0-9]+"
_SPACED = f"{_LEAD}(?:[{_SPACERS}][0-9]{{3}})+"

# A point that follows a letter ends an abbreviation: "Rs.500" is not a half.
_PARTS = re.compile(
    rf"([^0-9]*?)((?:(?<![^\W\d])[.,])?[0-9](?:[0-9.,{_SPACERS}]*[0-9])?(?:\.?{_EXPONENT})?)(.*)", re.DOTALL
)


@dataclass(frozen=True, eq=False)
class Style:
    """One way of writing the digits of a number, such as 1,234.5 or 1.234,5."""

    # A regular expression for the numerals in this style.
    pattern: str
    # The decimal mark that the style has or implies.
    decimal: str | None = None
    # The characters that may separate thousands.
    grouping: str = ""
    # True if the numeral is another number under the other decimal mark, as 1,234 is.
    doubtful: bool = False

    @functools.cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.pattern)

    @functools.cached_property
    def replacements(self) -> list[tuple[str, str]]:
        """The (old, new) pairs of text that remove the thousands separators and make the decimal mark a point."""
        return [(mark, "") for mark in self.grouping] + ([(",", ".")] if self.decimal == "," else [])

    def plain(self, numeral: str) -> str:
        """Return the numeral as `float` can read it. For example, "1.234,5" gives "1234.5"."""
        for old, new in self.replacements:
            numeral = numeral.replace(old, new)
        return numeral


def _styles(decimal: str, grouping: str) -> list[Style]:
    """Return the styles of numerals that have this decimal mark and this thousands separator.

    With "." and ",", the six styles match, in order: 12.5; .5; 1,234.5 or the Indian 12,34,567; 1 234.5; and the two
    ambiguous forms 1.234 and 1,234.
    """
    point, mark = f"[{decimal}]", f"[{grouping}]"
    # Three decimals after one to three digits may be a thousand, unless the number starts with 0.
    sure = f"[0-9]+{point}(?:[0-9]{{1,2}}|[0-9]{{4,}})|(?:0[0-9]*|[0-9]{{4,}}){point}[0-9]{{3}}"
    thousands = f"{mark}[0-9]{{3}}"
    lakhs = f"[1-9][0-9]?(?:{mark}[0-9]{{2}})+{thousands}" if grouping == "," else f"{_LEAD}(?:{thousands}){{2,}}"
    grouped = f"{_LEAD}{thousands}{point}[0-9]+|(?:{_LEAD}(?:{thousands}){{2,}}|{lakhs})(?:{point}[0-9]+)?"
    return [
        Style(f"{sure}|[0-9]+{point}[0-9]*{_EXPONENT}", decimal),
        # A style of its own, since `split` finds it only where no letter comes before the mark.
        Style(f"{point}[0-9]+(?:{_EXPONENT})?", decimal),
        Style(grouped, decimal, grouping),
        Style(f"{_SPACED}{point}[0-9]+", decimal, _SPACERS),
        Style(f"{_LEAD}{point}[0-9]{{3}}", decimal, doubtful=True),
        Style(f"{_LEAD}{thousands}", decimal, grouping, doubtful=True),
    ]


_WHOLE = [Style(f"[0-9]+(?:{_EXPONENT})?"), Style(_SPACED, None, _SPACERS)]
_POINT, _COMMA = _styles(".", ","), _styles(",", ".")

# By the --decimal option. Within a list no numeral fits two styles.
STYLES: dict[str | None, list[Style]] = {
    ".": _WHOLE + _POINT,
    ",": _WHOLE + _COMMA,
    None: _WHOLE + _POINT + [style for style in _COMMA if not style.doubtful],
}


def split(text: str) -> tuple[str, str, str]:
    """Return the text before the first number, the number with its marks, and the text after it.

    For example, "$1,200.50 net" gives ("$", "1,200.50", " net"). Text with no digits gives (text, "", "").
    """
    parts = _PARTS.fullmatch(text)
    return (parts[1], parts[2], parts[3]) if parts else (text, "", "")


def style_of(numeral: str, decimal: str | None) -> Style | None:
    """Return the style that the numeral is written in, or None. `decimal` is the declared decimal mark, if any."""
    for style in STYLES[decimal]:
        if style.regex.fullmatch(numeral):
            return style
    return None


def looks_numeric(text: str) -> bool:
    """Return whether the text is a number with at most a short sign or unit beside it, such as "$5" or "12 kg"."""
    prefix, numeral, suffix = split(text.strip())
    return (
        len(prefix) <= 5
        and len(suffix) <= 6
        and not re.search("[0-9]{2}", suffix)
        and style_of(numeral, None) is not None
    )


def is_plain_number(text: str) -> bool:
    """Return whether the text is a number with nothing beside it but a leading plus or minus sign."""
    prefix, numeral, suffix = split(text.strip())
    return prefix in ("", "-", "+", "−") and not suffix and style_of(numeral, None) is not None


def plain_number(option: str, text: str, decimal: str | None) -> str:
    """Return an option's number in plain digits: "1,234.5" gives "1234.5". Other text is returned as it is.

    An ambiguous number such as "1,234" is refused, unless `decimal` says which mark is the decimal one.
    """
    prefix, numeral, suffix = split(text)
    style = style_of(numeral, decimal)
    if style is None or suffix or prefix not in ("", "-", "+", "−"):
        return text
    if style.doubtful and not decimal:
        raise InvalidOption(
            option, message('has two readings. State the decimal mark with {decimal="."} or {decimal=","}.')
        )
    return prefix + style.plain(numeral)
