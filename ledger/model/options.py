"""What a request is made of: options, each with its help and the rule that checks what a user gave for it."""

import functools
import io
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from decimal import Decimal
from typing import Any, Literal, Self

from ledger import limits
from ledger.errors import InvalidOption, Named, joined, message
from ledger.model.answers import POOL
from ledger.values import exact, names, times

# Takes the option's name and what was given, and gives the checked value.
Rule = Callable[[str, Any], Any]


@dataclass(frozen=True)
class Option:
    rule: Rule
    metavar: str
    help: str
    required: bool = False
    repeatable: bool = False

    def field(self, *, required: bool = False) -> Any:
        option = replace(self, required=required)
        return field(metadata={"option": option}) if required else field(default=None, metadata={"option": option})


def option(rule: Rule, metavar: str, help: str, *, required: bool = False, repeatable: bool = False) -> Any:
    return Option(rule, metavar, help, repeatable=repeatable).field(required=required)


@dataclass(frozen=True, kw_only=True)
class Request:
    @classmethod
    @functools.cache
    def options(cls) -> dict[str, Option]:
        """By name. The class's own come before those that it inherits."""
        own_first = sorted(fields(cls), key=lambda each: each.name not in cls.__annotations__)
        return {each.name: each.metadata["option"] for each in own_first}

    @classmethod
    def parse(cls, given: Mapping[str, Any], also_required: Collection[str] = ()) -> Self:
        """Check every option. None means that it was not given."""
        options = cls.options()
        for name in given.keys() - options.keys():
            raise InvalidOption(name, f"is not a known option.{names.suggestion(name, options)}")
        values = {name: options[name].rule(name, value) for name, value in given.items() if value is not None}
        required = (name for name, each in options.items() if each.required or name in also_required)
        if missing := [name for name in required if values.get(name) is None]:
            others = [Named(name, options[name].metavar or None, is_placeholder=True) for name in missing[1:]]
            also = message(" These are missing too: {}.", joined(", ", others)) if others else ""
            raise InvalidOption(missing[0], message("{}{}", f"is required. {options[missing[0]].help}".strip(), also))
        return cls(**values)


def one_of(*choices: str) -> Rule:
    def rule(name: str, given: object) -> str:
        if not isinstance(given, str) or given.strip().lower() not in choices:
            raise InvalidOption(name, "must be one of " + ", ".join(f'"{choice}"' for choice in choices) + ".")
        return given.strip().lower()

    return rule


def group_size(name: str, given: object) -> int | Literal["auto"]:
    return "auto" if str(given).strip().lower() == "auto" else exact.count(name, given)


def rows(name: str, given: object) -> int | None:
    return exact.count(name, given, least=0, most=100_000) or None


def _each(given: object) -> list[Any]:
    """A repeatable option takes one value, or a list of them."""
    return list(given) if isinstance(given, list | tuple) else [given]


def _spelled(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def column_name(name: str, given: object) -> str:
    return names.text(name, given, limits.MAX_COLUMN_NAME_CHARS)


def columns(name: str, given: object) -> tuple[str, ...] | None:
    found = {names.column_key(column): column for column in (column_name(name, each) for each in _each(given))}
    return tuple(found.values()) or None


def conditions(name: str, given: object) -> tuple[tuple[str, str], ...] | None:
    if isinstance(given, Mapping):
        if not all(map(_each, given.values())):
            raise InvalidOption(name, "must have at least one value for each of its columns.")
        given = [f"{column}={_spelled(value)}" for column, values in given.items() for value in _each(values)]
    found = []
    for each in _each(given):
        text = names.text(name, each, limits.MAX_COLUMN_NAME_CHARS + limits.MAX_TEXT_CHARS)
        column, equals, value = text.partition("=")
        if not equals:
            raise InvalidOption(name, "must be COLUMN=VALUE, such as site=Leeds.")
        found.append((column_name(name, column), value.strip()))
    return tuple(dict.fromkeys(found)) or None


def private_labels(name: str, given: object) -> tuple[tuple[str, str], ...] | None:
    """Conditions that all name one column, each with another label."""
    if isinstance(given, Mapping) and any(None in _each(labels) for labels in given.values()):
        raise InvalidOption(name, f'has None among its labels. Write "" for a blank, or leave blanks to "{POOL}".')
    found = conditions(name, given) or ()
    if len({names.column_key(column) for column, _ in found}) > 1:
        raise InvalidOption(name, "must name one column. For another private label, make another release.")
    labels = {names.id_key(label): label for _, label in found}
    if found and len(labels) < 2:
        raise InvalidOption(
            name, f'needs at least two labels. "{found[0][0]}={POOL}" stands for all that are not listed.'
        )
    if len(labels) < len(found):
        raise InvalidOption(name, "lists a label twice. Labels match whatever their case and outer spaces.")
    if max(map(len, labels.values()), default=0) > limits.MAX_NAME_CHARS:
        raise InvalidOption(name, f"has a label of over {limits.MAX_NAME_CHARS} characters.")
    return found or None


def meaning(name: str, given: object) -> Decimal | Literal["missing"]:
    return "missing" if str(given).strip().lower() == "missing" else exact.number(name, given)


def codes(name: str, given: object) -> dict[str, Decimal | None] | None:
    """Each text's number, or None if it is missing."""
    if isinstance(given, Mapping):
        given = [f"{_spelled(text)}={'missing' if number is None else number}" for text, number in given.items()]
    # Fingerprints tell codes apart by `id_key`, so each such spelling is kept. A scan matches them by `text_key`.
    spellings: dict[str, tuple[str, Decimal | None]] = {}
    answers: dict[str, tuple[str, Decimal | None]] = {}
    for each in _each(given):
        text, number = code = _code(name, each)
        for earlier_text, earlier_number in (
            spellings.setdefault(names.id_key(text), code),
            answers.setdefault(names.text_key(text), code),
        ):
            if earlier_number != number:
                also = "" if earlier_text == text else f': "{earlier_text}" is the same answer'
                raise InvalidOption(name, f'gives "{text}" two meanings{also}. Keep one.')
    return dict(spellings.values()) or None


def _code(name: str, given: object) -> tuple[str, Decimal | None]:
    code = names.text(name, given)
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


def encoding(name: str, given: object) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(), names.name(name, given)).encoding.lower()
    except LookupError:
        raise InvalidOption(name, "must name a text encoding, such as cp1252 or utf-16.") from None


def flag(name: str, given: object) -> bool | None:
    """The rule for an option that takes no value. One that is off counts as not given."""
    if not isinstance(given, bool):
        raise InvalidOption(name, "must be true or false.")
    return given or None


def period(name: str, given: object) -> str:
    return times.period(name, given).label


def remark(name: str, given: object) -> str | None:
    return None if given == "" else names.text(name, given)
