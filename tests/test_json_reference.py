"""docs/reference/json.md has every field that the commands print, in the right section and with the right type.

The test follows the page as a reader does. The table of commands links to a section, a field's type links to the
section of a nested object, and a paragraph that starts "It also has the fields of" links to further sections.
"""

import re
from pathlib import Path

from docs.generate import command_contexts
from tests.support import jobs
from tests.support.files import write
from tests.support.manual import DOCS

PAGE = (DOCS / "reference/json.md").read_text(encoding="utf-8")
LINK = r"\]\(#([\w-]+)\)"
SECTIONS = {
    re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")): text
    for heading, text in re.findall(r"(?ms)^##+ (.*?)\n(.*?)(?=^##|\Z)", PAGE)
}
# The type of each field, by section.
FIELDS = {name: dict(re.findall(r"(?m)^\| `(\w+)` \| (.*?) \| .+ \|$", text)) for name, text in SECTIONS.items()}
# The type of each command's output.
COMMANDS = {
    command: output.replace("A list of", "list of")
    for commands, output in re.findall(r"(?m)^\| (`.*`) \| (.*) \|$", SECTIONS["what-each-command-prints"])
    for command in re.findall(r"`(.*?)`", commands)
}
PYTHON_TYPES = {"integer": [int], "number": [int, float], "boolean": [bool], "map": [dict], "interval": [list]}
TEXT_PATTERNS = {"text": r"(?s).*", "decimal": r"-?\d+(\.\d+)?", "date": r"\d{4}-\d\d-\d\d", "time": r"[\d-]+T[\d:.]+Z"}


def with_included(section):
    """Return the section, and all those whose fields it also has."""
    paragraph = "".join(re.findall(r"(?ms)^It also has the fields of .*?\n\n", SECTIONS[section]))
    return [section, *(name for included in re.findall(LINK, paragraph) for name in with_included(included))]


def documented_fields(value, kind, path):
    """Assert that the value is of this documented type, and yield the section and the name of each field in it."""
    if value is None or kind == "any":
        return
    if kind.startswith("list of "):
        assert isinstance(value, list), path
        for item in value:
            yield from documented_fields(item, kind.removeprefix("list of "), path)
    elif link := re.search(LINK, kind):
        assert isinstance(value, dict), path
        candidates = with_included(link[1])
        for name, item in value.items():
            sections = [section for section in candidates if name in FIELDS[section]]
            assert sections, f"{path} has the field {name}, which json.md lacks under #{link[1]}."
            for section in sections:
                yield section, name
                yield from documented_fields(item, FIELDS[section][name], f"{path} > {name}")
    elif kind in PYTHON_TYPES:
        assert type(value) in PYTHON_TYPES[kind], f"{path} is not of the type {kind}."
    else:
        assert isinstance(value, str) and re.fullmatch(TEXT_PATTERNS[kind], value), f"{path} is not of the type {kind}."


def test_the_page_lists_every_command_that_prints_json():
    with_json = [context for context in command_contexts() if any("--json" in p.opts for p in context.command.params)]
    assert {context.command_path for context in with_json} == {f"dp-ledger {name.split(' --')[0]}" for name in COMMANDS}


def test_the_commands_print_exactly_the_documented_fields(file_ledger, cli):
    printed, commands_run = set(), set()

    def run(command, arguments=""):
        result = cli(*command.split(), *arguments.split(), "--json")
        printed.update(documented_fields(result.json, COMMANDS[command], command))
        commands_run.add(command)
        return result

    people = (f"{number},site{number % 20},{'FM'[number % 3 % 2]},yes,3,4\n" for number in range(400))
    write(Path("survey.csv"), "id,site,sex,staff,q1,q2\n" + "".join(people))
    write(Path("codebook.csv"), "column,lower,upper,theme\nq1,1,5,Mood\nq2,1,5,Mood\n")
    survey = "survey.csv --epsilon 5 --group-size 400 --roster staff --person-column id"
    by_site = f"{survey} --codebook codebook.csv --by-public site"
    run("init")
    run("release", f"{by_site} --themes-only --by-private sex=F --by-private sex=M --where-public staff=yes")
    run("release", f"{survey} --column q1 --bounds 1 5 --ignore-missing --by-public site")
    run("release", f"{survey} --column q1 --column q2 --bounds 1 5")
    run("release", f"{by_site} --ignore-missing --dry-run")
    run("record", "--roster lyon --rho 0.02 --mechanism gaussian")
    run("void", "4 --reason Mistaken")
    run("budget", "staff 1 --per year")
    run("record --from", str(write(Path("earlier.csv"), "roster,epsilon\nlyon,0.5\nporto,0.5\nstaf,0.5\n")))
    run("roster merge", "staf --into staff")
    run("roster disjoint", "lyon porto")
    run("roster nest", "interns --within staff --reason Contracts")
    run("plan", "--bounds 1 5 --epsilon 1 --group-size 400 --small-group-size 10 --columns 2 --theme-size 2")
    write(Path("table.json"), run("table", "2").out)
    run("compare", "2 3")
    run("withdraw", "3 --reason Wrong")

    jobs.configure(pay={"roster": "payroll", "start": "2020", "every": "year", "end": "2021"})
    jobs.deliver("2020", "2021")
    run("budget", "payroll 1")
    run("batch run", "jobs.toml --backfill")
    run("batch redo", "jobs.toml --job pay --period 2021 --reason Wrong")
    run("batch status", f"jobs.toml --until {file_ledger.entry(1).recorded_at.year + 1} --delta 1e-6")

    run("report", "--roster lyon --delta 1e-6")
    run("report", "--since 2020")
    run("roster list")
    run("audit list", "--affecting lyon")
    run("audit show", "1")
    run("audit export")
    write(Path("verifier.txt"), cli("audit", "keygen", "example.org/ledger", "--key-file", "ledger.key").out)
    write(Path("proof.txt"), cli("audit", "prove", 2, "--key-file", "ledger.key").out)
    write(Path("export.jsonl"), cli("audit", "export").out)
    assert run("audit verify", f"table.json proof.txt verifier.txt export.jsonl --receipt {file_ledger.receipt}").json[
        "ok"
    ]

    run("token create", "nightly --role analyst")
    run("token revoke", "nightly")
    run("token list")
    run("upgrade")
    run("backup", "backup.db")
    run("copy", "copy.db")

    assert commands_run == COMMANDS.keys()
    assert {(section, name) for section, fields in FIELDS.items() for name in fields} - printed == set()
