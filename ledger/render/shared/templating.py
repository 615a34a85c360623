"""The HTML templates, which the dashboard and the documents share."""

import base64
import functools
import hashlib
import re
from decimal import Decimal
from importlib import resources
from typing import Any

import jinja2
from markupsafe import Markup, escape

from ledger.model.entries import KINDS
from ledger.render.shared import coverage_words, noise_scales, paper, report_words, search_words, titles, words
from ledger.render.shared.terminal import safe
from ledger.values import figures

_STYLE = resources.files("ledger.render.templates").joinpath("style.css").read_text(encoding="utf-8")
# The one style sheet is allowed by its hash; nothing else may load or run.
POLICY = (
    f"default-src 'none'; style-src 'sha256-{base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()}'; "
    "img-src data:; base-uri 'none'; form-action 'self'"
)


def _brief(figure: Decimal | str) -> Markup:
    """Return a number as HTML, cutting a long run of decimals: 0.123456789 becomes "0.12345…".

    The whole number is then in a tooltip. Templates use this in tables and headlines.
    """
    whole = figure if isinstance(figure, str) else figures.in_full(figure)
    cut = re.sub(r"(\.0*[0-9]{5})[0-9]{3,}", r"\1…", whole)
    return escape(whole) if cut == whole else Markup('<span title="{}">{}</span>').format(whole, cut)


@functools.cache
def _templates() -> jinja2.Environment:
    """Return the Jinja environment, which escapes HTML and control characters in the text that it prints."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ledger.render"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: safe(value) if type(value) is str else value,
    )
    environment.globals.update(
        noise_scales=noise_scales,
        coverage_words=coverage_words,
        figures=figures,
        kinds=KINDS,
        paper=paper,
        search_words=search_words,
        titles=titles,
        words=words,
        style=Markup(_STYLE),
        policy=POLICY,
        report_words=report_words,
    )
    environment.filters.update(exact=figures.in_full, brief=_brief)
    return environment


def page(template: str, **values: Any) -> str:
    """Return the HTML of a template, rendered with these variables."""
    return _templates().get_template(template).render(values)
