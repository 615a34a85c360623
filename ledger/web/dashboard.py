"""The dashboard's pages and downloads."""

import re
from itertools import chain, islice
from typing import Annotated, NamedTuple
from urllib.parse import parse_qs, quote

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse, StreamingResponse

from ledger.accounting.report import report
from ledger.accounting.trend import days_of
from ledger.audit import search
from ledger.audit.integrity import verify_ledger
from ledger.errors import InvalidOption, in_json
from ledger.model.entries import Json
from ledger.model.queries import EntryFilter
from ledger.render.data import json_and_csv
from ledger.render.pages.document import chart_of, document
from ledger.render.pages.statement import Statement
from ledger.render.shared import report_words
from ledger.store.store import Store
from ledger.web.replies import DELTA, FILTERS, Body, as_page, cursor_of, query
from ledger.web.sign_ins import SignIns

_PAGE_SIZE = 50
_TYPED_FILTERS = ("since", "until", "search", "figure", "period")

Listing = Annotated[Json, query(FILTERS | {"cursor": ""})]


class FilterForm(NamedTuple):
    """What was typed into the filters. A field with one of the `problems` is left out of `filters` and `wanted`."""

    typed: Json
    filters: Json
    wanted: EntryFilter
    problems: dict[str, str]

    @classmethod
    def of(cls, typed: Json) -> "FilterForm":
        filters = dict(typed)
        problems: dict[str, str] = {}
        while True:
            try:
                return cls(typed, filters, EntryFilter.parse(filters), problems)
            except InvalidOption as error:
                if error.option not in _TYPED_FILTERS:
                    raise
                problems[error.option] = f"This {error.problem.spelled(in_json)} It was not applied."
                del filters[error.option]

    @property
    def status(self) -> int:
        return 422 if self.problems else 200

    @property
    def scope(self) -> Json:
        """The filters that a total follows."""
        return {name: self.filters[name] for name in ("roster", "since", "until") if name in self.filters}


def _download_headers(what: str, rosters: list[str], entry_filter: EntryFilter, suffix: str) -> dict[str, str]:
    name_parts = [
        what,
        *(rosters or ["all rosters"]),
        report_words.window(entry_filter.window),
        report_words.narrowing(entry_filter),
    ]
    name = re.sub(r"\W+", "-", " ".join(name_parts)).strip("-")[:120] + suffix
    ascii_name = name.encode("ascii", "ignore").decode()
    return {"Content-Disposition": f"attachment; filename=\"{ascii_name}\"; filename*=UTF-8''{quote(name)}"}


def _parse_form(body: bytes, *fields: str) -> dict[str, str]:
    values = parse_qs(body.decode("latin-1"))
    return {name: values.get(name, [""])[0].strip() for name in fields}


def routes(store: Store, sign_ins: SignIns) -> APIRouter:
    router = APIRouter(dependencies=[Depends(sign_ins.caller)])

    @router.get("/")
    def rosters(params: Annotated[Json, query({"since": "", "until": ""})]) -> Response:
        form = FilterForm.of(params)
        return as_page("rosters.html", form.status, report=report(store, **form.scope, brief=True), form=form)

    @router.get("/roster")
    def roster(params: Listing) -> Response:
        if "roster" not in params:
            return RedirectResponse("/", 303)
        cursor, form = cursor_of(params), FilterForm.of(params)
        totals, page = (
            report(store, **form.scope, brief=True),
            search.newest_first(store, form.wanted, _PAGE_SIZE, cursor),
        )
        with store.read() as log:
            chart = chart_of(store, days_of(log, totals), totals, totals.rosters[0])
        return as_page("roster.html", form.status, report=totals, chart=chart, page=page, form=form)

    @router.get("/entries")
    def entries(params: Listing) -> Response:
        cursor, form = cursor_of(params), FilterForm.of(params)
        page = search.newest_first(store, form.wanted, _PAGE_SIZE, cursor)
        return as_page(
            "search.html", form.status, page=page, form=form, analysts=report(store, brief=True).analyst_names
        )

    @router.get("/entries/{id}")
    def entry(id: str) -> Response:
        stored_entry = search.entry(store, id)
        with store.read() as log:
            return as_page("entry.html", entry=stored_entry, latest=log.with_corrections(stored_entry.id)[-1])

    @router.get("/entries.csv")
    def entries_csv(params: Annotated[Json, query(FILTERS)]) -> Response:
        entry_filter = EntryFilter.parse(params)
        lines = json_and_csv.entries_csv(search.stream(store, entry_filter))

        def next_block() -> str:
            return "".join(f"{line}\r\n" for line in islice(lines, 1_000))

        # The first is read now, while a failure can still set the status. Without the mark at its start, Excel takes
        # the file for one in its local encoding.
        blocks = chain([f"\ufeff{next_block()}"], iter(next_block, ""))
        headers = _download_headers(
            "entries", [entry_filter.roster] if entry_filter.roster else [], entry_filter, ".csv"
        )
        return StreamingResponse(blocks, media_type="text/csv", headers=headers)

    filters_except_roster = {name: help for name, help in FILTERS.items() if name != "roster"}

    @router.get("/report.html")
    def report_html(params: Annotated[Json, query(filters_except_roster | DELTA, {"roster": ""})]) -> Response:
        rosters, delta = params.pop("roster", []), params.pop("delta", None)
        entry_filter = EntryFilter.parse(params)
        totals = report(store, rosters, since=params.get("since"), until=params.get("until"), delta=delta)
        headers = _download_headers("privacy report", rosters, entry_filter, ".html")
        return HTMLResponse(document(store, totals, verify_ledger(store), entry_filter), headers=headers)

    @router.get("/statement.html")
    def statement(params: Annotated[Json, query({"since": "", "until": ""}, {"roster": ""})]) -> Response:
        rosters = params.pop("roster", [])
        page = Statement(report(store, rosters, **params), verify_ledger(store)).to_html()
        return HTMLResponse(
            page, headers=_download_headers("privacy statement", rosters, EntryFilter.parse(params), ".html")
        )

    return router


def _is_a_visit(request: Request) -> bool:
    """False for a scanner's HEAD, for a browser that fetches ahead, and for a link that is embedded in a page."""
    fetches_ahead = any(name in request.headers for name in ("sec-purpose", "purpose", "x-purpose", "x-moz"))
    is_embedded = request.headers.get("sec-fetch-dest", "document") != "document"
    return request.method == "GET" and not fetches_ahead and not is_embedded


def open_routes(sign_ins: SignIns) -> APIRouter:
    router = APIRouter()

    @router.get("/sign-in")
    def sign_in_page(request: Request, code: str | None = None) -> Response:
        if code is None:
            return as_page("sign_in.html", problem=None, next="/")
        if not _is_a_visit(request):
            return as_page("sign_in_link.html", code=code)
        if sign_ins.with_code(code, home := RedirectResponse("/", 303)) or sign_ins.is_signed_in(request):
            return home
        return as_page("sign_in.html", 401, problem="That link has been used, or has expired.", next="/")

    @router.post("/sign-in")
    def sign_in(body: Body) -> Response:
        secret, requested_path = _parse_form(body, "token", "next").values()
        # Only a path on this site: a browser takes //name and /\name for another one.
        next = requested_path if re.fullmatch(r"/(?![/\\])[!-~]*", requested_path) else "/"
        if sign_ins.with_token(secret, onward := RedirectResponse(next, 303)):
            return onward
        return as_page("sign_in.html", 401, problem="That token is unknown, or was revoked.", next=next)

    @router.post("/sign-out")
    def sign_out(request: Request) -> Response:
        sign_ins.end(request, away := RedirectResponse("/sign-in", 303))
        return away

    return router
