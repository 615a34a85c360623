"""Parses and converts units with Pint. Its registry is slow to load, so a plain currency never loads it."""

import functools
import re
from typing import TYPE_CHECKING, Any

from ledger.errors import InvalidOption
from ledger.values import currencies, names

if TYPE_CHECKING:
    import pint

# Names joined by / or *, each with at most a one-digit power: nothing that Pint would evaluate as arithmetic.
_TERM = r"(?:%|‰|°?[^\W\d²³]+(?:_?[^\W\d²³]+)?|°)(?:[²³]|(?:\^|\*\*) ?-?[1-9])?"
_UNIT = re.compile(rf"{_TERM}(?: ?[/*·] ?{_TERM}){{0,3}}")
_MAX_UNIT_CHARS = 60

# Pint reads these, but not as their writers mean them.
_FALSE_FRIENDS = {
    "k": "is Boltzmann's constant. For thousands, give the bounds in full",
    "M": "is molar. Write mol/L for that; for millions, give the bounds in full",
    "pct": "is a picocarat. Write percent",
    "C": "is the coulomb. Write degC, or coulomb",
    "F": "is the farad. Write degF, or farad",
}
# In capitals, each of these is a currency. They are listed so that "usd" need not load Pint to find that it is not one.
_ALSO_UNITS = {
    **dict.fromkeys(["kgs", "Kgs", "KGs"], "kg"),
    **dict.fromkeys(["cup", "Cup"], "US cup"),
    "Gbp": "gigapoint",
    "GiP": "gibipoise",
    "Gyd": "gigayard",
    "khr": "kilohour",
    "kyd": "kiloyard",
    "muR": "microR",
    "Myr": "megayear",
    "myr": "milliyear",
    "Php": "petahorsepower",
    "php": "picohorsepower",
    "srd": "survey_rod",
    "TJs": "TJ",
    "Tjs": "jute",
    "TRy": "terarydberg",
    "TTd": "teratownsend",
    "uAh": "microampere_hour",
}
# Only these spellings, and their plurals, are ever converted. Many others mean different things to different people: a
# calorie may be a kilocalorie, a pint or a ton may be British, "gr" may be grams, and "ML" millilitres.
_ONE_MEANING = {
    prefix + unit
    for prefix in ("", "kilo", "hecto", "deci", "centi", "milli", "micro", "nano")
    for unit in ("gram", "meter", "metre", "liter", "litre", "second", "mole", "joule", "watt", "pascal", "hertz")
} | {
    spelling
    for spellings in (
        "km m dm cm mm µm μm um in inch inches ft foot feet yd yard mi mile",
        "ha hectare acre",
        "t tonne metric_ton kg g mg µg μg ug mcg ng lb pound oz ounce stone grain",
        "L l hL hl dL dl cL cl mL ml µL μL uL cc imperial_pint imperial_gallon US_pint US_liquid_gallon",
        "ns µs μs us ms s sec min minute h hr hour d day week month yr year",
        "°C degC celsius degree_Celsius °F degF fahrenheit degree_Fahrenheit K kelvin",
        "% percent ‰ permille ppm fraction ° deg degree rad radian",
        "mph kph knot Hz kHz",
        "J kJ MJ GJ kcal kilocalorie Wh kWh MWh GWh W kW MW",
        "Pa hPa kPa MPa bar mbar psi mmHg",
        "mol mmol µmol μmol umol nmol pmol",
    )
    for spelling in spellings.split()
}


@functools.cache
def registry() -> "pint.UnitRegistry[Any]":
    """Return the shared Pint registry, with the unit "fraction" added, and each currency as a dimension of its own."""
    import pint

    units: pint.UnitRegistry[Any] = pint.UnitRegistry()
    for code in sorted(currencies.CODES):
        units.define(f"{code} = [currency_{code}]")
    units.define("fraction = 100 * percent")
    return units


@functools.lru_cache(maxsize=1024)
def lookup(text: str) -> "pint.Unit | None":
    """Return the Pint unit that `text` names, or None if it names none."""
    if len(text) > _MAX_UNIT_CHARS or not _UNIT.fullmatch(text):
        return None
    try:
        return registry().parse_units(text)
    except Exception:  # Pint raises AssertionError and TokenError as well as its own errors.
        return None


def currency_of(unit: str) -> str | None:
    """Return the currency code in a unit such as USD or USD/year, or None if it has none."""
    return next((word for word in re.findall(r"\w+", unit) if word in currencies.CODES), None)


def parse(option: str, raw_value: object) -> str:
    """Validate a unit, given as text or as a Pint unit, and return it as it will be shown.

    A currency code is put in capitals, so "usd/year" becomes "USD/year". A unit is refused if it is unknown, if it
    could be either a currency or a unit ("cup"), or if Pint would misread it ("k").
    """
    text = names.name(option, str(raw_value) if hasattr(raw_value, "dimensionality") else raw_value)
    word, slash, per = text.partition("/")
    if word.upper() in currencies.CODES:
        as_currency = word.upper() + slash + per
        if word in _ALSO_UNITS:
            as_unit = _ALSO_UNITS[word] + slash + per
            raise InvalidOption(
                option,
                f'"{text}" has two meanings. Write "{as_unit}" for the unit, or "{as_currency}" for the currency.',
            )
        text = as_currency
    text = text.replace("US cup", "cup")  # Pint's cup is the US one.
    if text in currencies.CODES:
        return text
    if text in _FALSE_FRIENDS:
        raise InvalidOption(option, f'"{text}" {_FALSE_FRIENDS[text]}.')
    unit = lookup(text)
    # Pint would read TEUR as 10^12 euros.
    if unit is None or ("currency" in str(unit.dimensionality) and not currency_of(text)):
        raise InvalidOption(
            option, f'"{text}" is not a known unit. Use a code such as USD or a name such as kg, or leave it out.'
        )
    return text


def conversion(source: str, target: str) -> tuple[float, float] | None:
    """Return the (factor, offset) that turn a value in the unit `source` into one in `target`.

    The new value is value x factor + offset, so degC to degF returns (1.8, 32.0). Return None if a unit is unknown or
    misleading, if the two measure different things, if they differ and involve money, or if the conversion is not
    linear.
    """
    old, new = lookup(source), lookup(target)
    if old is None or new is None or source in _FALSE_FRIENDS:
        return None
    if old == new:
        return 1.0, 0.0
    units = registry()
    # Root units keep percent apart from degrees. Pay per hour is not pay per year divided by 8,766.
    if units.get_root_units(old)[1] != units.get_root_units(new)[1] or currency_of(target):
        return None
    try:
        offset = units.Quantity(0.0, old).to(new).magnitude
        factor = (units.Quantity(1e9, old).to(new).magnitude - offset) / 1e9
        halfway = units.Quantity(2.0, old).to(new).magnitude
    except (TypeError, ArithmeticError):
        return None
    if not abs(halfway - (2 * factor + offset)) <= 1e-9 * (abs(factor) + abs(offset)):  # decibels are not linear
        return None
    return float(f"{factor:.14g}"), float(f"{offset:.14g}")


def has_one_meaning(text: str) -> bool:
    """Return True if every unit in `text`, such as "km/h", means the same to everyone, and so may be converted."""
    unit_names = re.findall(r"[^-/*·^\d²³ ]+", text)  # These lie between the operators, powers and spaces.
    return all(name in _ONE_MEANING or _is_plural_with_one_meaning(name) for name in unit_names)


def _is_plural_with_one_meaning(name: str) -> bool:
    """Return True if `name` is the plural of a unit that means the same to everyone, as "hours" is.

    Pint must read both forms as the same unit, since a final "s" can also make another unit.
    """
    singular = name.removesuffix("s")
    return singular in _ONE_MEANING and lookup(name) == lookup(singular)


def of_differences(unit: str | None) -> str | None:
    """Return the unit of a difference between two values, such as a range or an error.

    That is delta_degC for degC, and "percentage points" for percent. Most units stay as they are.
    """
    if unit is None or currency_of(unit):
        return unit
    zero = registry().Quantity(0.0, unit)
    if zero.units == registry().percent:
        return "percentage points"
    if (zero - zero).units == zero.units:
        return unit
    name = str((zero - zero).units)
    return {"delta_degree_Celsius": "delta_degC", "delta_degree_Fahrenheit": "delta_degF"}.get(name, name)
