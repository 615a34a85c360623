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

_PAGE = 50
_WITH_A_FIELD = ("since", "until", "search", "figure", "period")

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
                if error.option not in _WITH_A_FIELD:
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


def _attachment(what: str, rosters: list[str], wanted: EntryFilter, suffix: str) -> dict[str, str]:
    about = [what, *(rosters or ["all rosters"]), report_words.window(wanted.window), report_words.narrowing(wanted)]
    name = re.sub(r"\W+", "-", " ".join(about)).strip("-")[:120] + suffix
    plain = name.encode("ascii", "ignore").decode()
    return {"Content-Disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name)}"}


def _form(body: bytes, *fields: str) -> dict[str, str]:
    given = parse_qs(body.decode("latin-1"))
    return {name: given.get(name, [""])[0].strip() for name in fields}


def routes(store: Store, sign_ins: SignIns) -> APIRouter:
    router = APIRouter(dependencies=[Depends(sign_ins.caller)])

    @router.get("/")
    def rosters(given: Annotated[Json, query({"since": "", "until": ""})]) -> Response:
        form = FilterForm.of(given)
        return as_page("rosters.html", form.status, report=report(store, **form.scope, brief=True), form=form)

    @router.get("/roster")
    def roster(given: Listing) -> Response:
        if "roster" not in given:
            return RedirectResponse("/", 303)
        cursor, form = cursor_of(given), FilterForm.of(given)
        totals, page = report(store, **form.scope, brief=True), search.newest_first(store, form.wanted, _PAGE, cursor)
        with store.read() as log:
            chart = chart_of(store, days_of(log, totals), totals, totals.rosters[0])
        return as_page("roster.html", form.status, report=totals, chart=chart, page=page, form=form)

    @router.get("/entries")
    def entries(given: Listing) -> Response:
        cursor, form = cursor_of(given), FilterForm.of(given)
        page = search.newest_first(store, form.wanted, _PAGE, cursor)
        return as_page(
            "search.html", form.status, page=page, form=form, analysts=report(store, brief=True).analyst_names
        )

    @router.get("/entries/{id}")
    def entry(id: str) -> Response:
        found = search.entry(store, id)
        with store.read() as log:
            return as_page("entry.html", entry=found, latest=log.with_corrections(found.id)[-1])

    @router.get("/entries.csv")
    def entries_csv(given: Annotated[Json, query(FILTERS)]) -> Response:
        wanted = EntryFilter.parse(given)
        lines = json_and_csv.entries_csv(search.stream(store, wanted))

        def next_block() -> str:
            return "".join(f"{line}\r\n" for line in islice(lines, 1_000))

        # The first is read now, while a failure can still set the status. Without the mark at its start, Excel takes
        # the file for one in its local encoding.
        blocks = chain([f"\ufeff{next_block()}"], iter(next_block, ""))
        name = _attachment("entries", [wanted.roster] if wanted.roster else [], wanted, ".csv")
        return StreamingResponse(blocks, media_type="text/csv", headers=name)

    others = {name: help for name, help in FILTERS.items() if name != "roster"}

    @router.get("/report.html")
    def report_html(given: Annotated[Json, query(others | DELTA, {"roster": ""})]) -> Response:
        rosters, delta = given.pop("roster", []), given.pop("delta", None)
        wanted = EntryFilter.parse(given)
        totals = report(store, rosters, since=given.get("since"), until=given.get("until"), delta=delta)
        name = _attachment("privacy report", rosters, wanted, ".html")
        return HTMLResponse(document(store, totals, verify_ledger(store), wanted), headers=name)

    @router.get("/statement.html")
    def statement(given: Annotated[Json, query({"since": "", "until": ""}, {"roster": ""})]) -> Response:
        rosters = given.pop("roster", [])
        page = Statement(report(store, rosters, **given), verify_ledger(store)).to_html()
        return HTMLResponse(page, headers=_attachment("privacy statement", rosters, EntryFilter.parse(given), ".html"))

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
        secret, wanted = _form(body, "token", "next").values()
        # Only a path on this site: a browser takes //name and /\name for another one.
        next = wanted if re.fullmatch(r"/(?![/\\])[!-~]*", wanted) else "/"
        if sign_ins.with_token(secret, onward := RedirectResponse(next, 303)):
            return onward
        return as_page("sign_in.html", 401, problem="That token is unknown, or was revoked.", next=next)

    @router.post("/sign-out")
    def sign_out(request: Request) -> Response:
        sign_ins.end(request, away := RedirectResponse("/sign-in", 303))
        return away

    return router
