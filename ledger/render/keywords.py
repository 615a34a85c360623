"""In Python, a message names keywords, not the command line's options."""

import functools
import re
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from ledger.errors import LedgerError
from ledger.model.options import flag
from ledger.model.queries import CompareRequest, EntryFilter, TableRequest
from ledger.model.requests import PlanRequest, RecordRequest, ReleaseRequest

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_REQUESTS = (EntryFilter, TableRequest, CompareRequest, PlanRequest, RecordRequest, ReleaseRequest)
_IS_A_FLAG = {name: option.rule is flag for request in _REQUESTS for name, option in request.options().items()}
_IS_A_FLAG |= dict.fromkeys(["dry_run", "count_again", "same_rows"], True) | {"source_label": False, "limit": False}
# An option, and perhaps a value: in quotes, in capitals, a number, or a word that options take.
_OPTION = re.compile(r"""(?<![\w"/-])--([a-z][a-z-]*)(?: ("[^"]*"|[A-Z][A-Z=]*\b|[0-9]+\b|(auto|sum|mean)\b))?""")


def as_keywords(message: str) -> str:
    def keyword(found: re.Match[str]) -> str:
        name, value = found[1].replace("-", "_"), f'"{found[3]}"' if found[3] else found[2]
        if name not in _IS_A_FLAG:
            return found[0]
        if _IS_A_FLAG[name]:
            return name + "=True" * bool(found.start()) + (f" {found[2]}" if found[2] else "")
        return f"{name}={value}" if value else name

    return _OPTION.sub(keyword, message)


def naming_keywords(method: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @functools.wraps(method)
    def call(*given: Arguments.args, **named: Arguments.kwargs) -> Result:
        try:
            return method(*given, **named)
        except LedgerError as error:
            error.respell = as_keywords
            raise

    return call
