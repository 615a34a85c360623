"""HTML: the document to hand over, and the templates that the dashboard shares with it."""

import base64
import functools
import hashlib
from collections.abc import Sequence
from importlib import resources
from typing import Any

import jinja2
from markupsafe import Markup

from ledger import limits
from ledger.accounting import composition
from ledger.accounting.report import Report, RosterTotal, cumulative
from ledger.audit import search, verify
from ledger.model.entries import KINDS, SPENDING_KINDS, AnyEntry
from ledger.model.requests import EntryFilter
from ledger.render import words
from ledger.render.chart import Chart, chart
from ledger.render.layout import safe
from ledger.store.store import Store
from ledger.values import figures

_STYLE = resources.files("ledger.render.templates").joinpath("style.css").read_text(encoding="utf-8")
# The one style sheet is allowed by its hash; nothing else may load or run.
POLICY = (
    f"default-src 'none'; style-src 'sha256-{base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()}'; "
    "img-src data:; base-uri 'none'; form-action 'self'"
)


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ledger.render"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: safe(value) if type(value) is str else value,
    )
    environment.globals.update(
        figures=figures, kinds=KINDS, words=words, style=Markup(_STYLE), policy=POLICY, condition=composition.CONDITION
    )
    environment.filters["exact"] = figures.in_full
    return environment


def page(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def chart_of(store: Store, roster: RosterTotal) -> Chart | None:
    with store.read() as log:
        points = cumulative(log, roster.roster, roster.budget_use.per if roster.budget_use else None)
    return chart(points, roster.budget_use, store.clock().date())


def document(store: Store, report: Report) -> str:
    """The report as one page. It lists only what the report's receipt vouches for."""
    beyond = report.receipt.id + 1
    most = max(limits.MAX_DOCUMENT_ENTRIES // max(len(report.rosters), 1), 20)

    def latest(roster: RosterTotal, kinds: Sequence[str], **days: object) -> list[AnyEntry]:
        filters = (EntryFilter.parse({"roster": roster.roster, "kind": kind, **days}) for kind in kinds)
        found = [
            entry
            for wanted in filters
            for entry in search.page(store, wanted, most + 1, beyond=beyond, newest_first=True)
        ]
        return sorted(found, key=lambda entry: entry.id)[-most - 1 :]

    sections = [
        {
            "total": roster,
            "chart": chart_of(store, roster),
            "releases": latest(roster, SPENDING_KINDS, since=report.window.since, until=report.window.until),
            "changes": latest(roster, [kind for kind in KINDS if kind not in SPENDING_KINDS]),
        }
        for roster in report.rosters
    ]
    verification = verify.verify_ledger(store)
    return page(
        "document.html", report=report, sections=sections, most=most, verification=verification, now=store.clock()
    )
