"""Writes the generated parts of reference/command-line.md and reference/python.md. Run it with `make docs`.

Each page keeps its hand-written head, which ends at MARKER.
"""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

import ledger
from ledger.accounting.importing import Imported
from ledger.accounting.report import Report, RosterTotal
from ledger.audit.chain import Verification
from ledger.audit.upgrade import Upgrade
from ledger.cli import cli
from ledger.model.scenario import Plan
from ledger.publish.publications import Comparison, Table
from ledger.render.pages.statement import Statement
from ledger.verify.findings import Findings

REFERENCE = Path(__file__).parent / "reference"
MARKER = "<!-- `make docs` writes the rest of this page from the code. Edit the help text or the docstring. -->"
WIDTH = 100

LEDGER_MEMBERS = {
    "Opening a ledger": "create upgrade close location identity receipt",
    "Publishing figures": "release table compare plan codebook",
    "Keeping the accounts": "record record_from budget withdraw void nest disjoint merge",
    "Seeing what was spent": "report statement entry entries export",
    "Verifying and copying": "verify verify_files verify_export backup copy",
}
_PUBLICATION = "title rows footnote to_frame to_html to_markdown to_xlsx to_json"
# The classes and functions that python.md shows, each with the members that it shows. Whatever is listed here is
# promised to users, so a member is not shown merely because its name has no underscore.
PROMISED: dict[str, dict[Any, str]] = {
    "Results": {
        ledger.Entry: "is_held to_frame to_json",
        ledger.Outcome: "replayed roster_epsilon over_budget to_frame to_json",
        Table: f"missing_periods {_PUBLICATION}",
        Comparison: f"not_compared {_PUBLICATION}",
        Plan: "to_json",
        Imported: "added already_recorded to_json",
        Report: "total_epsilon worst_case_epsilon rosters purposes receipt to_frame to_json",
        RosterTotal: "roster releases epsilon worst_case_epsilon budget budget_spent budget_left over_budget to_json",
        Statement: "to_markdown to_html to_json",
        Verification: "ok problems first_bad_entry to_json",
        Findings: "ok items to_json",
        Upgrade: "upgraded backup problems to_json",
    },
    "Errors": {ledger.LedgerError: "options", ledger.WeakEpsilonWarning: ""},
    "The scenario classes": {
        ledger.LaplaceMeanReleaseScenario: "value_range epsilon group_size small_group_size sensitivity mean_error "
        "small_group_error",
        ledger.Scenarios: "SalaryMeanLaplaceRelease",
        ledger.calc_laplace_scale: "",
        ledger.Laplacian: "sample",
    },
}
SUBCLASSES = {
    ledger.Entry: "Release Record Budget Void Withdrawal Acceptance Declaration",
    ledger.LedgerError: "InvalidOption Refusal Conflict NotFound Unavailable",
}


def link(text: str, heading: str) -> str:
    """Return a Markdown link to a heading on the same page."""
    anchor = re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-"))
    return f"[{text}](#{anchor})"


def table(headings: tuple[str, str], rows: dict[str, str]) -> str:
    """Return a Markdown table of two columns."""
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in [headings, *rows.items()])
    header, *body = (f"| {' | '.join(row)} |" for row in cells)
    return "\n".join([header, "|---|---|", *body])


def command_contexts(command: click.Command = cli, parent: click.Context | None = None) -> Iterator[click.Context]:
    """Yield a Click context for the command and for each command below it, in the order of its help."""
    name = command.name if parent else "dp-ledger"
    context = click.Context(command, parent, name, terminal_width=WIDTH, **command.context_settings)
    yield context
    if isinstance(command, click.Group):
        for name in " ".join(command.sections.values()).split() or sorted(command.commands):
            yield from command_contexts(command.commands[name], context)


def command_line_blocks() -> Iterator[str]:
    """Yield the Markdown blocks of command-line.md: the contents, and then each command's help."""
    contexts = list(command_contexts())
    links: dict[str, list[str]] = {}
    for context in contexts[1:]:
        name = context.command_path.removeprefix("dp-ledger ")
        links.setdefault(name.split()[0], []).append(link(f"`{name}`", context.command_path))
    yield "## Commands"
    for task, names in cli.sections.items():
        commands = ", ".join(command for name in names.split() for command in links[name])
        yield f"**{task}:** {commands}"
    for context in contexts:
        yield f"{'###' if context.parent and context.parent.parent else '##'} {context.command_path}"
        yield f"```text\n{context.get_help()}\n```"


def parse_docstring(documented: object) -> tuple[str, dict[str, str]]:
    """Return a docstring's opening text, and the text of each of its sections, such as "Args", by title."""
    opening, *rest = re.split(r"(?m)^((?:Args|Returns|Example|Attributes)\b.*):\n", inspect.getdoc(documented) or "")
    sections = zip(rest[::2], rest[1::2], strict=True)
    return opening.strip(), {title: textwrap.dedent(text).strip() for title, text in sections}


def parse_items(section: str) -> dict[str, str]:
    """Return the description of each name in an "Args" or "Attributes" section."""
    return dict(re.findall(r"(?m)^([\w*]+): (.*(?:\n .*)*)", section))


def call_of(name: str, function: Callable[..., Any]) -> str:
    """Return how a function is called, with its defaults. Annotations are left out, since they name private aliases."""
    parameters = inspect.signature(function).parameters.values()
    plain = [parameter.replace(annotation=parameter.empty) for parameter in parameters if parameter.name != "self"]
    return f"{name}{inspect.Signature(plain)}"


def with_links(text: str) -> str:
    """Return the text with a link on each name of a result's class."""
    for result in PROMISED["Results"]:
        text = text.replace(f"`{result.__name__}`", link(f"`{result.__name__}`", result.__name__))
    return text


def signature_block(call: str) -> str:
    """Return a code block that shows a call, wrapped to the page's width."""
    return "```text\n" + textwrap.fill(call, WIDTH, subsequent_indent="    ") + "\n```"


def docstring_blocks(call: str, documented: object) -> Iterator[str]:
    """Yield the blocks for Ledger or one of its members: how it is called, and then the whole of its docstring."""
    opening, sections = parse_docstring(documented)
    yield signature_block(call)
    yield with_links(opening)
    if "Args" in sections:
        arguments = parse_items(sections["Args"])
        yield table(("argument", "meaning"), {f"`{name}`": text for name, text in arguments.items()})
    if "Returns" in sections:
        yield f"**Returns:** {with_links(sections['Returns'])}"
    yield f"```pycon\n{sections['Example']}\n```"


def member_row(owner: type, name: str) -> tuple[str, str]:
    """Return a member's name and description, from its class's "Attributes" or else from its own first paragraph."""
    for title, section in parse_docstring(owner)[1].items():
        if title.startswith("Attributes") and name in (attributes := parse_items(section)):
            return f"`{name}`", with_links(attributes[name])
    member = inspect.getattr_static(owner, name)
    description = parse_docstring(getattr(member, "func", member))[0].partition("\n\n")[0]
    if not description:
        raise SystemExit(f"{owner.__name__}.{name} needs a docstring.")
    return f"`{call_of(name, member) if inspect.isfunction(member) else name}`", description


def python_blocks() -> Iterator[str]:
    """Yield the Markdown blocks of python.md: the contents, the Ledger class, and then all else that is promised."""
    yield "## Contents"
    for title, names in LEDGER_MEMBERS.items():
        yield f"**{title}:** " + ", ".join(link(f"`{name}`", f"Ledger.{name}") for name in names.split())
    for title, promised in PROMISED.items():
        yield f"**{title}:** " + ", ".join(link(f"`{item.__name__}`", item.__name__) for item in promised)

    yield "## Ledger"
    yield from docstring_blocks(call_of("Ledger", ledger.Ledger), ledger.Ledger)
    for title, names in LEDGER_MEMBERS.items():
        yield f"## {title}"
        for name in names.split():
            member = getattr(ledger.Ledger, name)
            needs_no_instance = isinstance(vars(ledger.Ledger)[name], classmethod | staticmethod)
            path = f"{'Ledger' if needs_no_instance else 'ledger'}.{name}"
            yield f"### Ledger.{name}"
            yield from docstring_blocks(call_of(path, member) if callable(member) else path, member)

    for title, promised in PROMISED.items():
        yield f"## {title}"
        for item, names in promised.items():
            yield f"### {item.__name__}"
            if title == "The scenario classes" and item is not ledger.Scenarios:
                yield signature_block(call_of(item.__name__, item))
            yield with_links(parse_docstring(item)[0])
            if names:
                yield table(("member", "meaning"), dict(member_row(item, name) for name in names.split()))
            if subclasses := SUBCLASSES.get(item, "").split():
                openings = {f"`{name}`": parse_docstring(getattr(ledger, name))[0] for name in subclasses}
                yield table(("subclass", "meaning"), openings)


PAGES = {"command-line.md": command_line_blocks, "python.md": python_blocks}


def generated(name: str) -> str:
    """Return the text that a page should have: its present head, and then what the code says today."""
    head, _ = (REFERENCE / name).read_text(encoding="utf-8").split(MARKER)
    return head + "\n\n".join([MARKER, *PAGES[name]()]) + "\n"


if __name__ == "__main__":
    for page in PAGES:
        (REFERENCE / page).write_text(generated(page), encoding="utf-8", newline="\n")
