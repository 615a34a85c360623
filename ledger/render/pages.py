"""The HTML templates, which the dashboard and the documents share."""

import base64
import functools
import hashlib
from importlib import resources
from typing import Any

import jinja2
from markupsafe import Markup

from ledger.model.entries import KINDS
from ledger.render import report_words, words
from ledger.render.layout import safe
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
        figures=figures, kinds=KINDS, words=words, style=Markup(_STYLE), policy=POLICY, report_words=report_words
    )
    environment.filters["exact"] = figures.in_full
    return environment


def page(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)
