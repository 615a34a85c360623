"""The HTTP API for recording and reading. It returns the same JSON as the command line.

The docstrings of the routes are published in /openapi.json.
"""

import json
from decimal import Decimal
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, HTTPException, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, ConfigDict, Field, create_model

from ledger import limits
from ledger.accounting import records
from ledger.accounting.report import report
from ledger.audit import search
from ledger.audit.integrity import verify_ledger
from ledger.errors import InvalidOption, LedgerError
from ledger.model import formats
from ledger.model.entries import Json
from ledger.model.queries import EntryFilter
from ledger.model.receipt import Receipt
from ledger.model.requests import RecordRequest
from ledger.render.data import metrics
from ledger.store.store import Store
from ledger.store.tokens import Token
from ledger.values import exact
from ledger.web.replies import DELTA, FILTERS, Body, ReceiptsQuery, as_json, cursor_of, query
from ledger.web.sign_ins import SignIns

_PAGE_SIZE = 100
_PAGING = {
    "limit": f"Entries a page: {_PAGE_SIZE} unless given, {limits.MAX_PAGE_ENTRIES} at most.",
    "cursor": "A page's next_cursor.",
}
_REPORT = {"since": FILTERS["since"], "until": FILTERS["until"], **DELTA}
_Number = str | float
_TYPES = {
    **dict.fromkeys(["epsilon", "delta", "rho", "mean"], _Number),
    "exact": bool,
    "group_size": int,
    "bounds": tuple[_Number, _Number],
}
_FIELDS: dict[str, Any] = {
    name: (_TYPES.get(name, str), Field(... if option.required else None, description=option.help))
    for name, option in RecordRequest.options().items()
}
# This schema only describes the body. `_parse_json_object` reads the body, since Pydantic would round a number and
# drop a repeated field.
_RECORD = create_model("Record", __config__=ConfigDict(extra="forbid"), **_FIELDS).model_json_schema()


# The body of an error response. A docstring here would be published in /openapi.json.
class Problem(BaseModel):
    error: str
    field: str | None


def routes(store: Store, sign_ins: SignIns) -> APIRouter:
    """Return the router of /api/... and /metrics, all of which need a token or a sign-in."""
    refused = {"description": "Refused; nothing was recorded.", "model": Problem}
    router = APIRouter(responses={"4XX": refused}, dependencies=[Depends(sign_ins.caller)])

    @router.post(
        "/api/records",
        status_code=201,
        responses={200: {"description": "A replay: the entry that this key already has."}},
        openapi_extra={"requestBody": {"required": True, "content": {"application/json": {"schema": _RECORD}}}},
        dependencies=[query({})],
    )
    def record(
        token: Annotated[Token | None, Depends(sign_ins.caller)],
        body: Body,
        keys: Annotated[list[str] | None, Header(alias="Idempotency-Key", description="The same as key.")] = None,
    ) -> Response:
        """Record a release that was made elsewhere. It is on disk before the answer is sent."""
        if token is None or token.role != "analyst":
            raise HTTPException(403, "Recording needs an analyst's token.")
        fields = _parse_json_object(body)
        for key in map(_header_text, keys or []):
            if fields.get("key") not in (None, key):
                raise InvalidOption("key", "differs from the Idempotency-Key header.")
            fields["key"] = key
        outcome = records.record(store, RecordRequest.parse(fields), token.name)
        return as_json(outcome.to_json(), 200 if outcome.replayed else 201)

    @router.get("/api/entries")
    def entries(params: Annotated[Json, query(FILTERS | _PAGING)]) -> Response:
        """A page of `entries`, oldest first, and `next_cursor`, which is null on the last page."""
        size = exact.count("limit", params.pop("limit", _PAGE_SIZE), most=limits.MAX_PAGE_ENTRIES)
        cursor = cursor_of(params)
        page, last_id = search.oldest_first(store, EntryFilter.parse(params), size, cursor)
        return as_json({"entries": [entry.to_json() for entry in page], "next_cursor": last_id and str(last_id)})

    @router.get("/api/entries/{id}")
    def entry(id: str) -> Response:
        """One entry."""
        return as_json(search.entry(store, id).to_json())

    @router.get("/api/report")
    def totals(params: Annotated[Json, query(_REPORT, {"roster": FILTERS["roster"]})]) -> Response:
        """Exact totals by roster and analyst, beside the budgets."""
        return as_json(report(store, **params).to_json())

    @router.get("/api/verify")
    def verify(params: ReceiptsQuery) -> Response:
        """Check the chain, the triggers and any receipts. The verdict is in `ok`."""
        return as_json(verify_ledger(store, Receipt.parse_all(params.get("receipt"))).to_json())

    @router.get("/metrics", response_class=PlainTextResponse)
    def gauges() -> Response:
        """Spend and budget per roster, for Prometheus."""
        return Response(metrics.of_report(report(store, brief=True)), media_type=CONTENT_TYPE_LATEST)

    return router


def open_routes(store: Store) -> APIRouter:
    """Return the router of the health check, which needs no token."""
    router = APIRouter()

    @router.get("/healthz")
    def health() -> Response:
        """200 if the ledger can be read, else 503. It needs no token, so it says no more."""
        try:
            with store.read() as log:
                log.head()
        except LedgerError:
            return as_json({"ok": False}, 503)
        return as_json({"ok": True})

    return router


def _header_text(header: str) -> str:
    """Return the value of an Idempotency-Key header, decoded as UTF-8. Refuse one that is not UTF-8."""
    try:
        return header.encode("latin-1").decode()  # Starlette gives a header's bytes as Latin-1.
    except UnicodeError:
        raise InvalidOption("key", "is not UTF-8 in the Idempotency-Key header. Send it in the body.") from None


def _parse_json_object(body: bytes) -> dict[str, Any]:
    """Return a request's body as a dict, with exact decimals. Refuse a repeated field, or anything but an object."""
    try:
        parsed = json.loads(body, parse_float=Decimal, object_pairs_hook=formats.without_repeats)
    except formats.RepeatedName as name:
        raise InvalidOption(str(name), "is given twice.") from None
    except (ValueError, ArithmeticError, RecursionError):
        parsed = None
    if not isinstance(parsed, dict):
        raise InvalidOption("body", 'must be a JSON object, such as {"roster": "staff", "epsilon": "0.5"}.')
    return parsed
