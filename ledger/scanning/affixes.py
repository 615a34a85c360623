"""Works out what the text around a number means: its sign, its currency and its unit."""

import re
import unicodedata
from dataclasses import dataclass

from ledger.errors import Named, message
from ledger.scanning.causes import NOT_A_NUMBER, NOT_TEXT, UNIT_NOT_CONVERTED, BadCell
from ledger.values import currencies, names, units

_PLAINER = str.maketrans("−–‒", "---", names.INVISIBLE)
# What people write, where Pint would read something else.
_MEANT = {"C": "degC", "F": "degF", "pct": "percent", "º": "degree"}


@dataclass(frozen=True)
class Meaning:
    """What the text around a number says. The cell's value is number x factor + offset.

    `currencies` are those that the cell may be in. There are none if it names no currency.
    """

    factor: float = 1.0
    offset: float = 0.0
    currencies: frozenset[str] = frozenset()

    @property
    def converts(self) -> bool:
        """True if the number is converted to another unit, and does not merely change its sign."""
        return (abs(self.factor), self.offset) != (1, 0)


def meaning(prefix: str, suffix: str, unit: str | None) -> Meaning:
    """Return the sign, currency and conversion to `unit` that a number's prefix and suffix stand for.

    For "-5 cm" and the unit "m", the factor is -0.01. Brackets, as in "($5)", and a trailing minus also mean a negative
    amount. Raise BadCell for text that is not understood, or that does not fit `unit`.
    """
    if not names.is_unicode(prefix + suffix):
        raise BadCell(NOT_TEXT)
    sign, before, after = _split_off_sign(_normalised(prefix), _without_empty_decimals(_normalised(suffix)))
    # With the sign removed, what is left can only be a currency or a unit.
    scaled = _currency_meaning(before, after, unit) or _unit_meaning(before, after, unit)
    return Meaning(factor=scaled.factor * sign, offset=scaled.offset, currencies=scaled.currencies)


def _normalised(text: str) -> str:
    """Return the stripped text in Unicode's compatibility form, with plain hyphens and no invisible characters."""
    return unicodedata.normalize("NFKC", text.replace("º", "°")).translate(_PLAINER).strip()


def _without_empty_decimals(suffix: str) -> str:
    """Return a number's suffix without the ".-" or "." that marks a whole amount, as in "52.-" and "52."."""
    return re.sub(r"^[.,][-—]{1,2}|^\.(?= |$)", "", suffix).strip()


def _split_off_sign(before: str, after: str) -> tuple[int, str, str]:
    """Return a number's sign as 1 or -1, and the texts before and after the number without it.

    A sign is "+" or "-" before the number, "-" after it, or a pair of brackets around it. Raise BadCell for a mixture.
    """
    signs = re.findall(r"[-+(]", before) + re.findall(r"\)|^-(?= |$)|(?<=.)-$", after)
    if signs not in ([], ["+"], ["-"], ["(", ")"]):
        raise BadCell(NOT_A_NUMBER)
    sign = 1 if signs in ([], ["+"]) else -1
    return sign, re.sub(r"[-+(\s]", "", before), re.sub(r"\)|^-(?= |$)|-$", "", after).strip()


def _currency_meaning(before: str, after: str, unit: str | None) -> Meaning | None:
    """Return the currencies that the text before and after a number may stand for, or None if it is not money.

    For "$12/hour", `before` is "$" and `after` is "/hour", and the result has every currency that is written "$".
    Raise BadCell if the currency, or what the amount is per, does not fit `unit`, which is the unit of the bounds.
    """
    # This is "USD" for the unit "USD/hour". It is empty or None if there is no unit, or the unit is not money.
    unit_currency = unit and units.currency_of(unit)
    symbol_after, per_unit = _split_at_per(after)
    symbols = [text for text in (before, symbol_after) if text]
    if not symbols or not all(map(currencies.meant_by, symbols)):
        return None
    # Unless a currency is expected, "ft" and "Top" are not the forint and the pa'anga.
    if not unit_currency and not any(map(_is_surely_a_currency, symbols)):
        return None
    # With a symbol on each side, as in "$12 CAD", the currency must fit both.
    possible = frozenset.intersection(*map(currencies.meant_by, symbols))
    if not possible or (unit and unit_currency not in possible):
        wrong_currency = message("is in a currency other than {}. Convert the amount", Named("unit", unit))
        raise BadCell(wrong_currency if unit else NOT_A_NUMBER)
    if per_unit and not (unit and units.conversion(f"{unit_currency}/{per_unit}", unit)):
        raise BadCell(
            message("is an amount per something that {unit} does not name. Convert it, or give a unit such as USD/hour")
        )
    return Meaning(currencies=possible)


def _split_at_per(text: str) -> tuple[str, str]:
    """Return ("EUR", "hour") for "EUR/hour" or "EUR per hour", and (text, "") if there is nothing to split."""
    if currencies.meant_by(text):  # A currency's symbol may itself hold a slash.
        return text, ""
    symbol, *rest = re.split(r"\s*(?:/|\bper )\s*", text, maxsplit=1)
    return symbol, "".join(rest)


def _is_surely_a_currency(text: str) -> bool:
    """Return True for a code such as "USD", or text with a character such as "$" (Unicode's category "Sc")."""
    return text in currencies.CODES or "Sc" in map(unicodedata.category, text)


def _is_in_another_case(written: str, unit: str) -> bool:
    """Return True if `written` is `unit`, perhaps in another case. People write ML for mL, but never mW for MW."""
    if written.lower() != unit.lower():
        return False
    # A change of case is harmless unless it starts with a small letter and names a unit of another size, as mW does.
    # `conversion` gives None if there is no way to convert, and the factor 1 and offset 0 for the same size.
    return written == unit or written[0].isupper() or units.conversion(written, unit) in (None, (1.0, 0.0))


def _unit_meaning(before: str, after: str, unit: str | None) -> Meaning:
    """Return the conversion to `unit` from the unit written beside a number, which changes nothing if there is none.

    Raise BadCell if the written unit is unknown or ambiguous, or cannot be converted to `unit`.
    """
    # The only unit that may come before the number is a lone percent sign, as in the Turkish "%5".
    if before and (before != "%" or after):
        raise BadCell(NOT_A_NUMBER)
    # "m2" becomes "m^2", and "kg." becomes "kg".
    written = re.sub(r"(?<=[a-z])([23])\b", r"^\1", before or after).removesuffix(".")
    if not written or _is_in_another_case(written, unit or ""):
        return Meaning()
    spellings = _unit_spellings(written)
    if not any(map(units.lookup, spellings)):
        raise BadCell(NOT_A_NUMBER)
    if unit is None:
        raise BadCell(
            message("has a unit or a percent sign. Say what the bounds are in, such as {unit=cm} or {unit=percent}")
        )
    return _conversion(spellings, unit)


def _unit_spellings(written: str) -> list[str]:
    """Return the unit names to try for what a cell has, such as "degC" for "C", or "KG" and then "kg" for "KG".

    A single capital is not tried in lower case, since 5M is rarely five metres.
    """
    in_lower_case = [written.lower()] if len(written) > 1 and written.isupper() else []
    return [_MEANT.get(written, written), *in_lower_case]


def _conversion(spellings: list[str], unit: str) -> Meaning:
    """Return the conversion to `unit` from the first of these unit names that has one.

    Raise BadCell if none has, or if it would convert to or from a unit whose size varies, as a pint's does.
    """
    for spelling in spellings:
        if conversion := units.conversion(spelling, unit):
            is_same_unit = units.lookup(spelling) == units.lookup(unit)
            if not (is_same_unit or (units.has_one_meaning(spelling) and units.has_one_meaning(unit))):
                raise BadCell(UNIT_NOT_CONVERTED)
            factor, offset = conversion
            return Meaning(factor, offset)
    raise BadCell(message("has a unit that does not fit {}. Mend the cell or the option", Named("unit", unit)))
