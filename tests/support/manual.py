"""Runs the examples on a page of the manual, and compares what they print with what the page shows.

The words after a code fence say what is done with the block:

    sh, python      It is run. All of a page's blocks run in order, in one shell and one folder.
    file=NAME       It is saved under that name, and not run.
    text output     The block before it must print this. "..." stands for anything that is left out.
    exit=N          On an output: the block before it must exit with N, not 0.
    noisy           On an output: its figures and marks depend on the noise, so they may differ.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.support.files import ROOT

DOCS = ROOT / "docs"
TIME_OR_HASH = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::[\d.]+)?Z?)?|\b[0-9a-f]{12,}\b"
FIGURE = r"[-+]?\d[\d,]*(?:\.\d+)?|(?<!\S)[-–—](?!\S)"


@dataclass(frozen=True)
class Block:
    language: str
    settings: dict
    text: str


def read_blocks(page):
    blocks = []
    for fence, text in re.findall(r"(?ms)^```(\w[^\n]*)\n(.*?)^```$", page.read_text()):
        language, *settings = fence.split()
        blocks.append(Block(language, dict(setting.partition("=")[::2] for setting in settings), text))
    return blocks


def code_in(page, language):
    """Return the text of each of the page's blocks in that language."""
    return [block.text for block in read_blocks(page) if block.language == language]


def is_run(block):
    return block.language in ("sh", "python") and "file" not in block.settings


def comparable(text, *, noisy):
    """Return the text without what differs from run to run, and without its line breaks and ruled lines."""
    text = re.sub(TIME_OR_HASH, "#", text)
    text = re.sub(r"-{3,}|─+", " ", text)
    if noisy:
        text = re.sub(FIGURE, "#", re.sub("[▲▼]", " ", text))
    return " ".join(text.split())


def matches(shown, printed, *, noisy=False):
    """Say whether the output that a page shows is the printed one, with parts left out at each "..."."""
    parts = [comparable(part, noisy=noisy) for part in shown.split("...")]
    return bool(re.fullmatch(".*?".join(map(re.escape, parts)), comparable(printed, noisy=noisy)))


def shell_command(block):
    if "file" in block.settings:
        return f"printf %s {shlex.quote(block.text)} > {shlex.quote(block.settings['file'])}\n"
    if block.language == "python":
        return f"python -c {shlex.quote(block.text)}\n"
    # .ci/run installs the project, and is what runs this test.
    return re.sub(r"(?m)^(make|source|pip) .*$", ":", block.text)


def run_examples(page, **variables):
    """Run the page's examples in the current folder, with these environment variables, and assert their results."""
    shutil.copytree(ROOT / "config", "config", ignore=shutil.ignore_patterns("*.db", "published"))
    logs = Path(".logs").resolve()
    logs.mkdir()
    blocks = read_blocks(page)
    steps = {index: block for index, block in enumerate(blocks) if is_run(block) or "file" in block.settings}
    outputs = {index - 1: block for index, block in enumerate(blocks) if "output" in block.settings}
    assert outputs.keys() <= steps.keys(), "An output must follow the block that prints it."

    script = "set -uo pipefail\ntrap 'status=$?' ERR\n"
    for index, block in steps.items():
        log = shlex.quote(f"{logs}/{index}")
        errors = "2>&1" if index in outputs else f"2> {log}.errors"
        script += f"status=0\n{{\n{shell_command(block)}}} > {log}.out {errors}\necho $status > {log}.status\n"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1"} | variables
    subprocess.run(["bash", "-c", script], env=environment, stdin=subprocess.DEVNULL)

    for index, block in steps.items():
        printed = (logs / f"{index}.out").read_text()
        errors = "" if index in outputs else (logs / f"{index}.errors").read_text()
        story = f"{block.text}\nprinted:\n{printed}{errors}"
        expected = outputs.get(index, Block("text", {}, "..."))
        assert int((logs / f"{index}.status").read_text()) == int(expected.settings.get("exit", 0)), story
        assert not errors, story
        assert matches(expected.text, printed, noisy="noisy" in expected.settings), story
