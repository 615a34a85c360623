"""The dashboard's pages and downloads."""

import re
from itertools import chain, islice
from typing import Annotated, NamedTuple
from urllib.parse import parse_qs, quote

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse, StreamingResponse

from ledger.accounting.report import report, with_writers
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
# The filters that a person types into a field, beside which an error can be shown.
_TYPED_FILTERS = ("since", "until", "search", "figure", "period")

Listing = Annotated[Json, query(FILTERS | {"cursor": ""})]


class FilterForm(NamedTuple):
    """The state of a page's filter form. A field whose value is invalid is reported, and the others still apply."""

    # Every value, as it was typed.
    typed: Json
    # Only the valid values, as text and then parsed.
    filters: Json
    wanted: EntryFilter
    # An error message for each invalid field.
    problems: dict[str, str]

    @classmethod
    def of(cls, typed: Json) -> "FilterForm":
        """Parse the query parameters, dropping each invalid typed field and noting its error, and return the form.

        An error in a parameter that has no text field, such as the roster, is raised instead.
        """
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
        """The page's HTTP status: 422 if any field is invalid, and otherwise 200."""
        return 422 if self.problems else 200

    @property
    def dates(self) -> Json:
        """The filters `since` and `until`, if they were given."""
        return {name: self.filters[name] for name in ("since", "until") if name in self.filters}

    @property
    def scope(self) -> Json:
        """The filters that also apply to totals: the roster and the dates. The others only narrow a list."""
        roster = self.filters.get("affecting") or self.filters.get("roster")
        return {"roster": roster, **self.dates} if roster else self.dates

    @property
    def report_filters(self) -> Json:
        """The filters for the report's download, which takes a roster in place of `affecting`."""
        return {name: value for name, value in self.filters.items() if name != "affecting"} | self.scope


def _download_headers(what: str, rosters: list[str], entry_filter: EntryFilter, suffix: str) -> dict[str, str]:
    """Return the header that makes a browser save a response, under a name that says what it covers.

    An example is "entries-staff-all-time.csv". The name is given both in ASCII, for old clients, and in UTF-8.
    """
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
    """Return the named fields of a URL-encoded form, in that order and stripped. A missing field is ""."""
    values = parse_qs(body.decode("latin-1"))
    return {name: values.get(name, [""])[0].strip() for name in fields}


def routes(store: Store, sign_ins: SignIns) -> APIRouter:
    """Return the router of the dashboard's pages and downloads, all of which need a token or a sign-in."""
    router = APIRouter(dependencies=[Depends(sign_ins.caller)])

    @router.get("/")
    def rosters(params: Annotated[Json, query({"since": "", "until": ""})]) -> Response:
        """Return the home page, which lists each roster's total."""
        form = FilterForm.of(params)
        return as_page("rosters.html", form.status, report=report(store, **form.scope, brief=True), form=form)

    @router.get("/roster")
    def roster(params: Listing) -> Response:
        """Return one roster's page: its totals, its chart and a page of its entries, newest first.

        With `affecting` in place of `roster`, the entries are all those that may cover a person on the roster.
        """
        if "roster" not in params and "affecting" not in params:
            return RedirectResponse("/", 303)
        cursor, form = cursor_of(params), FilterForm.of(params)
        totals = report(store, **form.scope, brief=True)
        page = search.newest_first(store, form.wanted, _PAGE_SIZE, cursor)
        with store.read() as log:
            totals = with_writers(log, totals)
            chart = chart_of(store, days_of(log, totals), totals, totals.rosters[0])
        analysts = (report(store, brief=True) if form.wanted.affecting else totals).analyst_names
        return as_page("roster.html", form.status, report=totals, chart=chart, page=page, form=form, analysts=analysts)

    @router.get("/entries")
    def entries(params: Listing) -> Response:
        """Return the search page, with a page of the matching entries, newest first."""
        cursor, form = cursor_of(params), FilterForm.of(params)
        page = search.newest_first(store, form.wanted, _PAGE_SIZE, cursor)
        return as_page(
            "search.html", form.status, page=page, form=form, analysts=report(store, brief=True).analyst_names
        )

    @router.get("/entries/{id}")
    def entry(id: str) -> Response:
        """Return one entry's page. `latest` is its newest correction, or the entry itself if it has none."""
        stored_entry = search.entry(store, id)
        with store.read() as log:
            return as_page("entry.html", entry=stored_entry, latest=log.with_corrections(stored_entry.id)[-1])

    @router.get("/entries.csv")
    def entries_csv(params: Annotated[Json, query(FILTERS)]) -> Response:
        """Stream the matching entries as a CSV download, 1,000 lines at a time."""
        entry_filter = EntryFilter.parse(params)
        lines = json_and_csv.entries_csv(search.stream(store, entry_filter), entry_filter)

        def next_block() -> str:
            return "".join(f"{line}\r\n" for line in islice(lines, 1_000))

        # The first block is read now, while a failure can still set the status. Without the byte-order mark at its
        # start, Excel would read the file in its local encoding.
        blocks = chain([f"\ufeff{next_block()}"], iter(next_block, ""))
        what = f"entries affecting {entry_filter.affecting}" if entry_filter.affecting else "entries"
        headers = _download_headers(what, [entry_filter.roster] if entry_filter.roster else [], entry_filter, ".csv")
        return StreamingResponse(blocks, media_type="text/csv", headers=headers)

    filters_except_rosters = {name: help for name, help in FILTERS.items() if name not in ("roster", "affecting")}

    @router.get("/report.html")
    def report_html(params: Annotated[Json, query(filters_except_rosters | DELTA, {"roster": ""})]) -> Response:
        """Verify the ledger, and return the full report as an HTML download."""
        rosters, delta = params.pop("roster", []), params.pop("delta", None)
        entry_filter = EntryFilter.parse(params)
        totals = report(store, rosters, since=params.get("since"), until=params.get("until"), delta=delta)
        headers = _download_headers("privacy report", rosters, entry_filter, ".html")
        return HTMLResponse(document(store, totals, verify_ledger(store), entry_filter), headers=headers)

    @router.get("/statement.html")
    def statement(params: Annotated[Json, query({"since": "", "until": ""}, {"roster": ""})]) -> Response:
        """Verify the ledger, and return the statement for the public as an HTML download."""
        rosters = params.pop("roster", [])
        page = Statement(report(store, rosters, **params), verify_ledger(store)).to_html()
        return HTMLResponse(
            page, headers=_download_headers("privacy statement", rosters, EntryFilter.parse(params), ".html")
        )

    return router


def _is_a_visit(request: Request) -> bool:
    """Return True if a person opened this URL, so that it may use up the one-time sign-in link.

    It is False for a link scanner's HEAD request, a browser's prefetch, and a URL that is embedded in another page.
    """
    fetches_ahead = any(name in request.headers for name in ("sec-purpose", "purpose", "x-purpose", "x-moz"))
    is_embedded = request.headers.get("sec-fetch-dest", "document") != "document"
    return request.method == "GET" and not fetches_ahead and not is_embedded


def open_routes(sign_ins: SignIns) -> APIRouter:
    """Return the router for signing in and out, which needs no token."""
    router = APIRouter()

    @router.get("/sign-in")
    def sign_in_page(request: Request, code: str | None = None) -> Response:
        """Return the sign-in form or, given the one-time `code` that the server printed, sign in and go home.

        A request that is not a person's visit, such as a prefetch, gets a page that leaves the code unused.
        """
        if code is None:
            return as_page("sign_in.html", problem=None, next="/")
        if not _is_a_visit(request):
            return as_page("sign_in_link.html", code=code)
        home = RedirectResponse("/", 303)
        if sign_ins.with_code(code, home) or sign_ins.is_signed_in(request):
            return home
        return as_page("sign_in.html", 401, problem="That link has been used, or has expired.", next="/")

    @router.post("/sign-in")
    def sign_in(body: Body) -> Response:
        """Sign in with the posted token, and redirect to the page that was asked for. A bad token gets a 401."""
        secret, requested_path = _parse_form(body, "token", "next").values()
        # Only a path on this site: a browser takes //name and /\name for another one.
        next = requested_path if re.fullmatch(r"/(?![/\\])[!-~]*", requested_path) else "/"
        onward = RedirectResponse(next, 303)
        if sign_ins.with_token(secret, onward):
            return onward
        return as_page("sign_in.html", 401, problem="That token is unknown, or was revoked.", next=next)

    @router.post("/sign-out")
    def sign_out(request: Request) -> Response:
        """End the browser's session, and redirect to the sign-in form."""
        away = RedirectResponse("/sign-in", 303)
        sign_ins.end(request, away)
        return away

    return router
