"""Reading a request's query and body, and building responses: JSON for programs, and pages for people."""

import json
from collections.abc import Mapping
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Depends, Query
from pydantic import Field, create_model
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from ledger.errors import Conflict, InvalidOption, LedgerError, NotFound, Unavailable, in_json
from ledger.model.entries import Json
from ledger.model.queries import EntryFilter
from ledger.publish.publications import Table
from ledger.render.shared import templating
from ledger.values import exact, names

_STATUSES = {InvalidOption: 422, NotFound: 404, Conflict: 409, Unavailable: 503}


async def _body(request: Request) -> bytes:
    return await request.body()


Body = Annotated[bytes, Depends(_body)]


def as_json(content: Any, status: int = 200) -> Response:
    return Response(json.dumps(content), status, media_type="application/json")


def as_page(template: str, status: int = 200, **values: Any) -> Response:
    """Return an HTML response made from a template and its variables."""
    return HTMLResponse(templating.page(template, table_as_released=Table.as_released, **values), status)


def wording(error: Exception) -> str:
    """Return an error's message for an HTTP client, with any options spelled as JSON fields, not as flags."""
    if isinstance(error, LedgerError):
        return error.message.spelled(in_json)
    return str(error.detail if isinstance(error, HTTPException) else error)


def _path_and_query(request: Request) -> str:
    """Return the request's URL without its host, such as "/roster?roster=staff", to come back to after sign-in."""
    query = request.scope["query_string"].decode("latin-1")
    return quote(request.scope["path"]) + (f"?{query}" if query else "")


def failure(request: Request, error: Exception) -> Response:
    """Return the response for an error, with the HTTP status that fits its kind.

    A program's endpoint gets JSON that names the field at fault; a conflict (409) is put down to "key". A browser gets
    an error page, or the sign-in form for a 401.
    """
    path = request.scope["path"]
    ledger_status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)
    status = error.status_code if isinstance(error, HTTPException) else ledger_status
    if path.startswith("/api/") or path in ("/metrics", "/healthz", "/openapi.json"):
        field = "key" if status == 409 else None
        if isinstance(error, InvalidOption):
            field = error.option
        response = as_json({"error": wording(error), "field": field}, status)
    elif status == 401:
        response = as_page("sign_in.html", status, problem=None, next=_path_and_query(request))
    else:
        response = as_page("problem.html", status, problem=wording(error))
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def query(single: Mapping[str, str], repeated: Mapping[str, str] | None = None) -> Any:
    """Return a FastAPI dependency that gives a route the query's parameters as a dict, leaving out blank ones.

    Both arguments map parameters' names to their help. One in `single` gives a string, and one in `repeated` gives a
    list. An unknown parameter is refused, and so is a second value for a single one: ignoring a filter would mislead.
    """
    help_by_name = {**single, **(repeated or {})}
    fields: dict[str, Any] = {
        name: (str if name in single else list[str], Field(None, description=help))
        for name, help in help_by_name.items()
    }
    query_model = create_model("Query", **fields)

    async def read_query(request: Request, _: Annotated[query_model, Query()]) -> dict[str, Any]:  # type: ignore[valid-type]
        """Return the parameters that are not blank. The unused argument makes FastAPI list them in /openapi.json."""
        params: dict[str, Any] = {}
        for name in request.query_params:
            values = [value for value in request.query_params.getlist(name) if value.strip()]
            if name not in help_by_name:
                raise InvalidOption(name, f"is not a known parameter.{names.suggestion(name, help_by_name)}")
            if len(values) > 1 and name in single:
                raise InvalidOption(name, "is given twice.")
            if values:
                params[name] = values[0] if name in single else values
        return params

    return Depends(read_query)


FILTERS = {name: option.help for name, option in EntryFilter.options().items()}
DELTA = {"delta": "Add the tight and anytime bounds for this delta."}
ReceiptsQuery = Annotated[Json, query({}, {"receipt": "ID:HASH, from earlier."})]


def cursor_of(params: Json) -> int | None:
    """Remove the paging cursor from a query's parameters, and return it as a number, or None if there is none."""
    return exact.count("cursor", params.pop("cursor"), least=0) if "cursor" in params else None
