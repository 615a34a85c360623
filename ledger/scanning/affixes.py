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
    before, after = (
        unicodedata.normalize("NFKC", text.replace("º", "°")).translate(_PLAINER).strip() for text in (prefix, suffix)
    )
    after = re.sub(r"^[.,][-—]{1,2}|^\.(?= |$)", "", after).strip()  # 52.- and 52. are whole amounts.
    signs = re.findall(r"[-+(]", before) + re.findall(r"\)|^-(?= |$)|(?<=.)-$", after)
    if signs not in ([], ["+"], ["-"], ["(", ")"]):
        raise BadCell(NOT_A_NUMBER)
    before = re.sub(r"[-+(\s]", "", before)
    after = re.sub(r"\)|^-(?= |$)|-$", "", after).strip()
    scaled = _currency_meaning(before, after, unit) or _unit_meaning(before, after, unit)
    return Meaning(scaled.factor * (1 if signs in ([], ["+"]) else -1), scaled.offset, scaled.currencies)


def _currency_meaning(before: str, after: str, unit: str | None) -> Meaning | None:
    """Return the currencies that the text before and after a number may stand for, or None if it is not money.

    Raise BadCell if the currency, or a rate such as "/hour", does not fit `unit`.
    """
    wanted = unit and units.currency_of(unit)
    sign, rate = (
        (after, "") if currencies.meant_by(after) else (*re.split(r"\s*(?:/|\bper )\s*", after, maxsplit=1), "")[:2]
    )
    written = [text for text in (before, sign) if text]
    if not written or not all(map(currencies.meant_by, written)):
        return None
    # Unless a currency is expected, "ft" and "Top" are not the forint and the pa'anga.
    if not wanted and not any(text in currencies.CODES or "Sc" in map(unicodedata.category, text) for text in written):
        return None
    possible = frozenset.intersection(*map(currencies.meant_by, written))
    if not possible or (unit and wanted not in possible):
        other = message("is in a currency other than {}. Convert the amount", Named("unit", unit))
        raise BadCell(other if unit else NOT_A_NUMBER)
    if rate and not (unit and units.conversion(f"{wanted}/{rate}", unit)):
        raise BadCell(
            message("is an amount per something that {unit} does not name. Convert it, or give a unit such as USD/hour")
        )
    return Meaning(currencies=possible)


def _is_in_another_case(written: str, unit: str) -> bool:
    """Return True if `written` is `unit`, perhaps in another case. People write ML for mL, but never mW for MW."""
    if written.lower() != unit.lower():
        return False
    return written == unit or written[0].isupper() or units.conversion(written, unit) in (None, (1.0, 0.0))


def _unit_meaning(before: str, after: str, unit: str | None) -> Meaning:
    """Return the conversion to `unit` from the unit written beside a number, which changes nothing if there is none.

    Raise BadCell if the written unit is unknown or ambiguous, or cannot be converted to `unit`.
    """
    if before and (before != "%" or after):  # Turkish puts the percent sign first.
        raise BadCell(NOT_A_NUMBER)
    written = re.sub(r"(?<=[a-z])([23])\b", r"^\1", before or after).removesuffix(".")
    if not written or _is_in_another_case(written, unit or ""):
        return Meaning()
    # Pint sees only a single unit name, never the digits. A name in capitals is tried in lower case, unless it is
    # one letter: 5M is rarely five metres.
    spellings = [_MEANT.get(written, written), *([written.lower()] if len(written) > 1 and written.isupper() else [])]
    if not any(map(units.lookup, spellings)):
        raise BadCell(NOT_A_NUMBER)
    if unit is None:
        raise BadCell(
            message("has a unit or a percent sign. Say what the bounds are in, such as {unit=cm} or {unit=percent}")
        )
    for spelling in spellings:
        if conversion := units.conversion(spelling, unit):
            is_same_unit = units.lookup(spelling) == units.lookup(unit)
            if not (is_same_unit or (units.has_one_meaning(spelling) and units.has_one_meaning(unit))):
                raise BadCell(UNIT_NOT_CONVERTED)
            return Meaning(*conversion)
    raise BadCell(message("has a unit that does not fit {}. Mend the cell or the option", Named("unit", unit)))
