"""Reading a query, and answering: in JSON to programs, with a page to people."""

import json
from collections.abc import Iterable
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from ledger.api import Ledger
from ledger.errors import Conflict, InvalidOption, NotFound, Unavailable
from ledger.model.entries import Entry
from ledger.model.requests import EntryFilter
from ledger.render import pages
from ledger.values import exact, names

_STATUSES = {InvalidOption: 422, NotFound: 404, Conflict: 409, Unavailable: 503}


def as_json(content: Any, status: int = 200) -> Response:
    return Response(json.dumps(content), status, media_type="application/json")


def as_page(template: str, status: int = 200, **values: Any) -> Response:
    return HTMLResponse(pages.page(template, **values), status)


def wording(error: Exception) -> str:
    if isinstance(error, InvalidOption):
        return f'"{error.option}" {error.problem}'
    return str(error.detail if isinstance(error, HTTPException) else error)


def failure(path: str, error: Exception) -> Response:
    status = error.status_code if isinstance(error, HTTPException) else _STATUSES.get(type(error), 400)
    if path.startswith("/api/") or path in ("/metrics", "/healthz", "/openapi.json"):
        field = error.option if isinstance(error, InvalidOption) else "key" if status == 409 else None
        response = as_json({"error": wording(error), "field": field}, status)
    elif status == 401:
        response = as_page("sign_in.html", status, problem=None)
    else:
        response = as_page("problem.html", status, problem=wording(error))
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def query(request: Request, single: Iterable[str], repeated: Iterable[str] = ()) -> dict[str, Any]:
    """The parameters that are not blank. An unknown one is refused: ignoring a filter would mislead."""
    known = dict.fromkeys(single, False) | dict.fromkeys(repeated, True)
    given: dict[str, Any] = {}
    for name in request.query_params:
        values = [value for value in request.query_params.getlist(name) if value.strip()]
        if name not in known:
            raise InvalidOption(name, f"is not a known parameter.{names.suggestion(name, known)}")
        if len(values) > 1 and not known[name]:
            raise InvalidOption(name, "is given twice.")
        if values:
            given[name] = values if known[name] else values[0]
    return given


def paged(
    ledger: Ledger, filters: dict[str, Any], cursor: str | None, size: int, *, newest_first: bool
) -> tuple[list[Entry], str | None]:
    """A page of entries, and the cursor of the next page if there is one."""
    beyond = None if cursor is None else exact.count("cursor", cursor, least=0)
    found = ledger.page(EntryFilter.parse(filters), size + 1, beyond=beyond, newest_first=newest_first)
    return found[:size], str(found[size - 1].id) if len(found) > size else None
