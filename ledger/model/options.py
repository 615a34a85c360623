"""The options that requests are made of, and the rules that validate what a user gives for them."""

import functools
import io
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import date
from decimal import Decimal
from itertools import islice
from numbers import Real
from typing import Any, Literal, Self

from ledger import limits
from ledger.errors import InvalidOption, Named, joined, message
from ledger.model.groups import OTHER
from ledger.values import exact, names, times

# A rule takes an option's name and the user's raw value. It returns the parsed value, or raises InvalidOption.
Rule = Callable[[str, Any], Any]

_MAX_CONDITION_CHARS = limits.MAX_COLUMN_NAME_CHARS + limits.MAX_TEXT_CHARS
_QUOTED_COLUMN = re.compile(r'"([^"=]*=[^"]*)"\s*=(.*)', re.DOTALL)
_COLUMN_WITH_BRACKETS = re.compile(r"((?:\([^()]*\)|\[[^][]*\]|[^=])++)=(.*)", re.DOTALL)


@dataclass(frozen=True)
class Option:
    """The definition of one option: the rule that validates it, and its help on the command line."""

    rule: Rule
    metavar: str
    help: str
    required: bool = False
    repeatable: bool = False

    def field(self, *, required: bool = False) -> Any:
        """Return a dataclass field that carries this option in its metadata. Unless required, it defaults to None."""
        option = replace(self, required=required)
        return field(metadata={"option": option}) if required else field(default=None, metadata={"option": option})


def option(rule: Rule, metavar: str, help: str, *, required: bool = False, repeatable: bool = False) -> Any:
    """Define an option, and return the dataclass field that declares it in a `Request` class."""
    return Option(rule, metavar, help, repeatable=repeatable).field(required=required)


@dataclass(frozen=True, kw_only=True)
class Request:
    """The base class of validated, frozen requests. Each field of a subclass is declared with `option`."""

    @classmethod
    @functools.cache
    def options(cls) -> dict[str, Option]:
        """Return the request's options by name. The class's own come before those that it inherits."""
        members = sorted(fields(cls), key=lambda member: member.name not in cls.__annotations__)
        return {member.name: member.metadata["option"] for member in members}

    @classmethod
    def parse(cls, raw_values: Mapping[str, Any], also_required: Collection[str] = ()) -> Self:
        """Validate each raw value by its option's rule, and return the request. None means that it was not given.

        Raise InvalidOption for an option that is unknown, invalid, or required and missing. `also_required` names
        options that this caller requires, although the class does not.
        """
        options = cls.options()
        if unknown := raw_values.keys() - options.keys():
            name = next(iter(unknown))
            raise InvalidOption(name, f"is not a known option.{names.suggestion(name, options)}")
        values = {name: options[name].rule(name, value) for name, value in raw_values.items() if value is not None}
        required = (name for name, definition in options.items() if definition.required or name in also_required)
        if missing := [name for name in required if values.get(name) is None]:
            others = [Named(name, options[name].metavar or None, is_placeholder=True) for name in missing[1:]]
            also = message(" These are missing too: {}.", joined(", ", others)) if others else ""
            raise InvalidOption(missing[0], message("{}{}", f"is required. {options[missing[0]].help}".strip(), also))
        return cls(**values)


def one_of(*choices: str) -> Rule:
    """Return a rule that accepts only these lower-case choices, ignoring the case and outer spaces of its input."""

    def rule(name: str, raw_value: object) -> str:
        if not isinstance(raw_value, str) or raw_value.strip().lower() not in choices:
            raise InvalidOption(name, "must be one of " + ", ".join(f'"{choice}"' for choice in choices) + ".")
        return raw_value.strip().lower()

    return rule


def group_size(name: str, raw_value: object) -> int | Literal["auto"]:
    """Parse a number of people, or the word "auto"."""
    return "auto" if str(raw_value).strip().lower() == "auto" else exact.count(name, raw_value)


def rows(name: str, raw_value: object) -> int | None:
    """Parse a number of rows to skip. Return None for 0, so that it counts as not given."""
    return exact.count(name, raw_value, least=0, most=100_000) or None


def is_collection(value: object) -> bool:
    """Return True for anything that holds several values, such as a list, a set, a range, an array or a Series."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) > 0


def as_list(name: str, raw_value: Any) -> list[Any]:
    """Return the values of a repeatable option, which takes one value or any collection of them.

    A set has no order, so its values are sorted.
    """
    if isinstance(raw_value, list | tuple):
        return list(raw_value)
    if isinstance(raw_value, Mapping) or not is_collection(raw_value):
        return [raw_value]
    # A Series of 32-bit floats gives its 0.1 as 0.10000000149011612, but its NumPy array gives 0.1.
    if str(getattr(raw_value, "dtype", getattr(raw_value, "type", ""))).lower() in (
        "float32",
        "float16",
        "float",
        "halffloat",
    ):
        raw_value = raw_value.__array__()
    values = (
        raw_value.to_pylist() if hasattr(raw_value, "to_pylist") else list(islice(raw_value, limits.MAX_FIGURES + 1))
    )
    if len(values) > limits.MAX_FIGURES:
        raise InvalidOption(name, f"has over {limits.MAX_FIGURES:,} values.")
    if getattr(raw_value, "ndim", 1) > 1 or not all(map(_has_one_spelling, values)):
        raise InvalidOption(
            name,
            "must be a flat collection of texts or numbers, with no missing values. "
            'Write a blank label as "", and a time as text, such as "2026-03-01 09:00:00".',
        )
    return sorted(values, key=str) if isinstance(raw_value, set | frozenset) else values


def _has_one_spelling(value: object) -> bool:
    """Return True if a value can be matched to cells by its text: a string, a number, a date or a boolean.

    A time or a NaN cannot, since a cell that holds one may spell it differently.
    """
    is_number = isinstance(value, Real | Decimal) and value == value
    return is_number or isinstance(value, str) or type(value) is date or str(value) in ("True", "False")


def _as_text(value: object) -> str:
    """Return the value as text, with booleans in lower case."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def column_name(name: str, raw_value: object) -> str:
    """Validate the name of a column, and return it without its outer spaces."""
    return names.text(name, raw_value, limits.MAX_COLUMN_NAME_CHARS)


def columns(name: str, raw_value: object) -> tuple[str, ...] | None:
    """Parse one or several column names. Return them without repeats, or None if there are none."""
    by_key = {
        names.column_key(column): column for column in (column_name(name, value) for value in as_list(name, raw_value))
    }
    return tuple(by_key.values()) or None


def conditions(name: str, raw_value: object) -> tuple[tuple[str, str], ...] | None:
    """Return pairs of a column and a label, from texts such as "site=Leeds" or from a dict of each column's labels."""
    pairs = []
    if isinstance(raw_value, Mapping):
        for column, values in raw_value.items():
            labels = as_list(name, values)
            if not labels or any(map(is_collection, labels)):
                raise InvalidOption(name, "must have one value, or a flat list of values, for each of its columns.")
            pairs += [(str(column), _as_text(label)) for label in labels]
    else:
        for condition in as_list(name, raw_value):
            text = names.text(name, condition, _MAX_CONDITION_CHARS)
            if "=" not in text:
                raise InvalidOption(name, "must be COLUMN=VALUE, such as site=Leeds.")
            pairs.append(split_condition(text))
    checked = ((column_name(name, column), _label(name, label)) for column, label in pairs)
    return tuple(dict.fromkeys(checked)) or None


def split_condition(text: str) -> tuple[str, str]:
    """Split COLUMN=VALUE at the first "=" that is not inside brackets or double quotes.

    So `Carer (1=yes)=1` is for the column `Carer (1=yes)`, and `"Pay >= 50k"=Yes` is for the column `Pay >= 50k`.
    """
    parts = _QUOTED_COLUMN.fullmatch(text) or _COLUMN_WITH_BRACKETS.fullmatch(text)
    column, _, label = text.partition("=")
    return (parts[1], parts[2]) if parts else (column, label)


def _label(name: str, text: str) -> str:
    """Check a label, which may be blank, and return it without its outer spaces."""
    return names.text(name, text, _MAX_CONDITION_CHARS) if names.fold(text) else text.strip()


def private_labels(name: str, raw_value: object) -> tuple[tuple[str, str], ...] | None:
    """Parse --by-private, and return its (column, label) pairs, or None if there are none.

    The pairs must all name one column, and must give at least two labels, with none repeated.
    """
    if isinstance(raw_value, Mapping):
        raw_value = {column: as_list(name, labels) for column, labels in raw_value.items()}
        if any(label is None for labels in raw_value.values() for label in labels):
            raise InvalidOption(name, f'has None among its labels. Write "" for a blank, or leave blanks to "{OTHER}".')
    pairs = conditions(name, raw_value) or ()
    if len({names.column_key(column) for column, _ in pairs}) > 1:
        raise InvalidOption(name, "must name one column. For another private label, make another release.")
    labels = {names.id_key(label): label for _, label in pairs}
    if pairs and len(labels) < 2:
        raise InvalidOption(
            name, f'needs at least two labels. "{pairs[0][0]}={OTHER}" stands for all that are not listed.'
        )
    if len(labels) < len(pairs):
        raise InvalidOption(name, "lists a label twice. Labels match whatever their case and outer spaces.")
    if max(map(len, labels.values()), default=0) > limits.MAX_NAME_CHARS:
        raise InvalidOption(name, f"has a label of over {limits.MAX_NAME_CHARS} characters.")
    return pairs or None


def meaning(name: str, raw_value: object) -> Decimal | Literal["missing"]:
    """Parse what a code stands for, and return a number or the word "missing"."""
    return "missing" if str(raw_value).strip().lower() == "missing" else exact.number(name, raw_value)


def codes(name: str, raw_value: object) -> dict[str, Decimal | None] | None:
    """Parse codes such as "Yes=1" and "-99=missing", or a dict of them, and refuse a text that has two meanings.

    Return each cell text with the number that it counts as, or with None if it means missing. With no codes, return
    None.
    """
    if isinstance(raw_value, Mapping):
        raw_value = [
            f"{_as_text(text)}={'missing' if number is None else number}" for text, number in raw_value.items()
        ]
    # Fingerprints tell codes apart by `id_key`, so each such spelling is kept. A scan matches them by `text_key`, and
    # it is the scan that refuses two that clash only under that wider rule.
    spellings: dict[str, tuple[str, Decimal | None]] = {}
    for code in as_list(name, raw_value):
        text, number = _code(name, code)
        earlier_text, earlier_number = spellings.setdefault(names.id_key(text), (text, number))
        if earlier_number != number:
            also = "" if earlier_text == text else f': "{earlier_text}" is the same answer'
            raise InvalidOption(name, f'gives "{text}" two meanings{also}. Keep one.')
    return dict(spellings.values()) or None


def _code(name: str, raw_value: object) -> tuple[str, Decimal | None]:
    """Parse one code. "Yes=1" returns ("Yes", 1), and "NA=missing" returns ("NA", None).

    A code that is written backwards, such as "1=Yes", is refused with advice on how to write it.
    """
    code = names.text(name, raw_value)
    text, _, value = (part.strip() for part in code.rpartition("="))
    if not text:
        raise InvalidOption(name, "must be TEXT=NUMBER or TEXT=missing, such as Yes=1. A blank takes no code.")
    try:
        meant = meaning(name, value)
    except InvalidOption:
        number, _, answer = (part.strip() for part in code.partition("="))
        if _is_number(number) and any(map(str.isalpha, answer)):
            raise InvalidOption(
                name,
                f'has the number first, in "{code}". Write what the cell holds, then what it counts as: '
                f'"{answer}={number}". If it marks a missing answer, write "{answer}=missing" or "{number}=missing".',
            ) from None
        raise
    return text, None if meant == "missing" else meant


def _is_number(text: str) -> bool:
    try:
        exact.number("", text)
    except InvalidOption:
        return False
    return True


def encoding(name: str, raw_value: object) -> str:
    """Validate the name of a text encoding, and return it in lower case."""
    try:
        return io.TextIOWrapper(io.BytesIO(), names.name(name, raw_value)).encoding.lower()
    except LookupError:
        raise InvalidOption(name, "must name a text encoding, such as cp1252 or utf-16.") from None


def flag(name: str, raw_value: object) -> bool | None:
    """Validate an option that is on or off. Return True if it is on, and None if off, which counts as not given."""
    if not isinstance(raw_value, bool):
        raise InvalidOption(name, "must be true or false.")
    return raw_value or None


def period(name: str, raw_value: object) -> str:
    """Parse a calendar period, and return its standard label, such as "2027-Q1"."""
    return times.period(name, raw_value).label


def remark(name: str, raw_value: object) -> str | None:
    """Validate optional free text, and return it. Return None for an empty string."""
    return None if raw_value == "" else names.text(name, raw_value)
