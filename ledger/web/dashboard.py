"""The dashboard's pages and downloads."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated
from urllib.parse import parse_qs

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse, StreamingResponse

from ledger.accounting.report import report
from ledger.audit import search
from ledger.audit.verify import verify_ledger
from ledger.errors import InvalidOption
from ledger.model.entries import Json
from ledger.model.receipt import Receipt
from ledger.model.requests import EntryFilter
from ledger.render import data, pages
from ledger.store.store import Store
from ledger.web.replies import FILTERS, Body, ReceiptsQuery, ReportQuery, as_page, paged, query, wording
from ledger.web.sign_ins import SignIns

_PAGE = 50


def _attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def routes(store: Store, sign_ins: SignIns) -> APIRouter:
    router = APIRouter(dependencies=[Depends(sign_ins.caller)])

    @router.get("/")
    def rosters() -> Response:
        return as_page("rosters.html", report=report(store))

    @router.get("/roster")
    def roster(filters: Annotated[Json, query(FILTERS | {"cursor": ""})]) -> Response:
        cursor = filters.pop("cursor", None)
        if "roster" not in filters:
            return RedirectResponse("/", 303)
        scope = {name: filters[name] for name in ("roster", "since", "until") if name in filters}
        totals = report(store, **scope)
        entries, next_cursor = paged(store, filters, cursor, _PAGE, newest_first=True)
        chart = pages.chart_of(store, totals.rosters[0])
        shown = {"filters": filters, "scope": scope, "cursor": cursor, "next_cursor": next_cursor}
        return as_page("roster.html", report=totals, chart=chart, entries=entries, **shown)

    @router.get("/entries/{id}")
    def entry(id: str) -> Response:
        return as_page("entry.html", entry=search.entry(store, id))

    @router.get("/verify")
    def verify(request: Request, given: ReceiptsQuery) -> Response:
        """Verification can be long, so it waits for the button, which sends `receipt` even if it is blank."""
        receipts = given.get("receipt", [])
        try:
            result = verify_ledger(store, Receipt.parse_each(receipts)) if request.query_params else None
        except InvalidOption as error:
            return as_page("verify.html", 422, receipts=receipts, result=None, problem=wording(error))
        return as_page("verify.html", receipts=receipts, result=result, problem=None)

    @router.get("/entries.csv")
    def entries_csv(filters: Annotated[Json, query(FILTERS)]) -> Response:
        lines = data.entries_csv(search.stream(store, EntryFilter.parse(filters)))

        def blocks() -> Iterator[str]:
            while block := "".join(f"{line}\r\n" for line in islice(lines, 1_000)):
                yield block

        return StreamingResponse(blocks(), media_type="text/csv", headers=_attachment("entries.csv"))

    @router.get("/report.html")
    def document(given: ReportQuery) -> Response:
        return HTMLResponse(pages.document(store, report(store, **given)), headers=_attachment("privacy-report.html"))

    return router


def open_routes(sign_ins: SignIns) -> APIRouter:
    router = APIRouter()

    @router.get("/sign-in")
    def sign_in_page(code: str | None = None) -> Response:
        if code is None:
            return as_page("sign_in.html", problem=None)
        if sign_ins.with_code(code, home := RedirectResponse("/", 303)):
            return home
        return as_page("sign_in.html", 401, problem="That link has been used, or has expired.")

    @router.post("/sign-in")
    def sign_in(body: Body) -> Response:
        secret = parse_qs(body.decode("latin-1")).get("token", [""])[0]
        if sign_ins.with_token(secret.strip(), home := RedirectResponse("/", 303)):
            return home
        return as_page("sign_in.html", 401, problem="That token is unknown, or was revoked.")

    @router.post("/sign-out")
    def sign_out(request: Request) -> Response:
        sign_ins.end(request, away := RedirectResponse("/sign-in", 303))
        return away

    return router
