"""The accounting API. Its JSON is the command line's."""

import json
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from starlette.exceptions import HTTPException

from ledger import limits
from ledger.api import Ledger, Report
from ledger.errors import InvalidOption, LedgerError
from ledger.model.requests import EntryFilter, RecordRequest
from ledger.values import exact
from ledger.web.replies import as_json, paged, query

_PAGE = 100
_FILTERS = {name: option.help for name, option in EntryFilter.options().items()}
_PAGING = {
    "limit": f"Entries a page: {_PAGE} unless given, {limits.MAX_PAGE_ENTRIES} at most.",
    "cursor": "A page's next_cursor.",
}
_REPORT = {"since": _FILTERS["since"], "until": _FILTERS["until"], "delta": "Add the tight bound for this delta."}
_NUMBER = {"type": ["string", "number"]}
_SHAPES: dict[str, dict[str, Any]] = {
    "epsilon": _NUMBER,
    "mean": _NUMBER,
    "group_size": {"type": "integer", "minimum": 1},
    "bounds": {"type": "array", "items": _NUMBER, "minItems": 2, "maxItems": 2},
}
_RECORD = {
    "type": "object",
    "additionalProperties": False,
    "required": [name for name, option in RecordRequest.options().items() if option.required],
    "properties": {
        name: {"description": option.help, **_SHAPES.get(name, {"type": "string"})}
        for name, option in RecordRequest.options().items()
    },
}
_PROBLEM = {"type": "object", "properties": {"error": {"type": "string"}, "field": {"type": ["string", "null"]}}}


def _parameters(described: dict[str, str], place: str = "query", *, repeated: bool = False) -> list[dict[str, Any]]:
    schema = {"type": "array", "items": {"type": "string"}} if repeated else {"type": "string"}
    return [{"name": name, "in": place, "description": text, "schema": schema} for name, text in described.items()]


def routes(ledger: Ledger) -> APIRouter:
    problem = {"description": "Refused; nothing was recorded.", "content": {"application/json": {"schema": _PROBLEM}}}
    router = APIRouter(responses={"4XX": problem})

    @router.post(
        "/api/records",
        status_code=201,
        responses={200: {"description": "A replay: the entry that this key already has."}},
        openapi_extra={
            "requestBody": {"required": True, "content": {"application/json": {"schema": _RECORD}}},
            "parameters": _parameters({"Idempotency-Key": "The same as key in the body."}, "header"),
        },
    )
    def record(request: Request) -> Response:
        """Record a release that was made elsewhere. It is on disk before the answer is sent."""
        token = request.state.caller.token
        if token is None or token.role != "analyst":
            raise HTTPException(403, "Recording needs an analyst's token.")
        query(request, ())
        given = _object(request.state.body)
        for header in request.headers.getlist("idempotency-key"):
            try:
                key = header.encode("latin-1").decode()  # Starlette gives a header's bytes as Latin-1.
            except UnicodeError:
                raise InvalidOption("key", "is not UTF-8 in the Idempotency-Key header. Send it in the body.") from None
            if given.get("key") not in (None, key):
                raise InvalidOption("key", "differs from the Idempotency-Key header.")
            given["key"] = key
        outcome = ledger.record_as(token, RecordRequest.parse(given))
        return as_json(outcome.to_json(), 200 if outcome.replayed else 201)

    @router.get("/api/entries", openapi_extra={"parameters": _parameters(_FILTERS | _PAGING)})
    def entries(request: Request) -> Response:
        """A page of `entries`, oldest first, and `next_cursor`, which is null on the last page."""
        given = query(request, _FILTERS | _PAGING)
        size = exact.count("limit", given.pop("limit", _PAGE), most=limits.MAX_PAGE_ENTRIES)
        cursor = given.pop("cursor", None)
        found, next_cursor = paged(ledger, given, cursor, size, newest_first=False)
        return as_json({"entries": [each.to_json() for each in found], "next_cursor": next_cursor})

    @router.get("/api/entries/{id}")
    def entry(id: str) -> Response:
        """One entry."""
        return as_json(ledger.entry(exact.count("id", id, least=0)).to_json())

    roster = _parameters({"roster": _FILTERS["roster"]}, repeated=True)

    @router.get("/api/report", openapi_extra={"parameters": roster + _parameters(_REPORT)})
    def report(request: Request) -> Response:
        """Exact totals by roster and analyst, beside the budgets."""
        return as_json(ledger.report(**query(request, _REPORT, ["roster"])).to_json())

    @router.get("/api/verify", openapi_extra={"parameters": _parameters({"receipt": "ID:HASH"}, repeated=True)})
    def verify(request: Request) -> Response:
        """Check the chain, the triggers and any receipts. The verdict is in `ok`."""
        return as_json(ledger.verify(**query(request, (), ["receipt"])).to_json())

    @router.get("/metrics", response_class=PlainTextResponse)
    def metrics() -> Response:
        """Spend and budget per roster, for Prometheus."""
        return PlainTextResponse("".join(_metrics(ledger.report())), media_type="text/plain; version=0.0.4")

    @router.get("/healthz", openapi_extra={"security": []})
    def health() -> Response:
        """200 if the ledger can be read, else 503. It needs no token, so it says no more."""
        try:
            return as_json({"ok": bool(ledger.receipt)})
        except LedgerError:
            return as_json({"ok": False}, 503)

    return router


def describe_tokens(app: FastAPI) -> None:
    """The gate checks tokens, not the routes, so FastAPI cannot know of them."""
    document = app.openapi()
    document.setdefault("components", {})["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"token": []}]


def _object(body: bytes) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, value in pairs:
            if name in found:
                raise InvalidOption(name, "is given twice.")
            found[name] = value
        return found

    try:
        given = json.loads(body, parse_float=Decimal, object_pairs_hook=without_repeats)
    except InvalidOption:
        raise
    except (ValueError, ArithmeticError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise InvalidOption("body", 'must be a JSON object, such as {"roster": "staff", "epsilon": "0.5"}.')
    return given


def _metrics(report: Report) -> Iterator[str]:
    described: dict[str, tuple[str, Callable[[Any], Any]]] = {
        "epsilon_spent": ("Lifetime epsilon.", lambda total: total.lifetime_epsilon),
        "releases": ("Releases and unvoided records.", lambda total: total.releases),
        "epsilon_budget": ("The budget, for life or per period.", lambda total: total.budget),
        "epsilon_against_budget": (
            "What the budget is compared with.",
            lambda total: total.budget and total.budget_use.spent,
        ),
        "over_budget": ("1 if the roster is over its budget.", lambda total: int(total.over_budget)),
    }
    for name, (description, read) in described.items():
        yield f"# HELP dp_ledger_{name} {description}\n# TYPE dp_ledger_{name} gauge\n"
        for total in report.rosters:
            label = total.roster.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
            if (value := read(total)) is not None:
                yield f'dp_ledger_{name}{{roster="{label}"}} {exact.plain(Decimal(value))}\n'
