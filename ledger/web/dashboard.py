"""The dashboard's pages and downloads."""

from collections.abc import Iterator
from itertools import islice
from urllib.parse import parse_qs

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse, StreamingResponse

from ledger.api import Ledger
from ledger.errors import InvalidOption
from ledger.model.requests import EntryFilter
from ledger.render import data, pages
from ledger.values import exact
from ledger.web.replies import as_page, paged, query, wording
from ledger.web.sign_ins import SignIns

_PAGE = 50


def _attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def routes(ledger: Ledger, sign_ins: SignIns) -> APIRouter:
    router = APIRouter()

    @router.get("/")
    def rosters() -> Response:
        return as_page("rosters.html", report=ledger.report())

    @router.get("/roster")
    def roster(request: Request) -> Response:
        filters = query(request, [*EntryFilter.options(), "cursor"])
        cursor = filters.pop("cursor", None)
        if "roster" not in filters:
            return RedirectResponse("/", 303)
        scope = {name: filters[name] for name in ("roster", "since", "until") if name in filters}
        report = ledger.report(**scope)
        entries, next_cursor = paged(ledger, filters, cursor, _PAGE, newest_first=True)
        chart = pages.chart_of(ledger, report.rosters[0])
        shown = {"filters": filters, "scope": scope, "cursor": cursor, "next_cursor": next_cursor}
        return as_page("roster.html", report=report, chart=chart, entries=entries, **shown)

    @router.get("/entries/{id}")
    def entry(id: str) -> Response:
        return as_page("entry.html", entry=ledger.entry(exact.count("id", id, least=0)))

    @router.get("/verify")
    def verify(receipt: str | None = None) -> Response:
        """Verification can be long, so it waits for the button."""
        try:
            result = None if receipt is None else ledger.verify(receipt.strip() or None)
        except InvalidOption as error:
            return as_page("verify.html", 422, receipt=receipt, result=None, problem=wording(error))
        return as_page("verify.html", receipt=receipt or "", result=result, problem=None)

    @router.get("/entries.csv")
    def entries_csv(request: Request) -> Response:
        lines = data.entries_csv(ledger.stream(EntryFilter.parse(query(request, EntryFilter.options()))))

        def blocks() -> Iterator[str]:
            while block := "".join(f"{line}\r\n" for line in islice(lines, 1_000)):
                yield block

        return StreamingResponse(blocks(), media_type="text/csv", headers=_attachment("entries.csv"))

    @router.get("/report.html")
    def report(request: Request) -> Response:
        totals = ledger.report(**query(request, ("since", "until", "delta"), ["roster"]))
        return HTMLResponse(pages.document(ledger, totals), headers=_attachment("privacy-report.html"))

    @router.get("/sign-in")
    def sign_in_page(code: str | None = None) -> Response:
        if code is None:
            return as_page("sign_in.html", problem=None)
        if sign_ins.with_code(code, home := RedirectResponse("/", 303)):
            return home
        return as_page("sign_in.html", 401, problem="That link has been used, or has expired.")

    @router.post("/sign-in")
    def sign_in(request: Request) -> Response:
        secret = parse_qs(request.state.body.decode("latin-1")).get("token", [""])[0]
        if sign_ins.with_token(secret.strip(), home := RedirectResponse("/", 303)):
            return home
        return as_page("sign_in.html", 401, problem="That token is unknown, or was revoked.")

    @router.post("/sign-out")
    def sign_out(request: Request) -> Response:
        sign_ins.end(request, away := RedirectResponse("/sign-in", 303))
        return away

    return router
