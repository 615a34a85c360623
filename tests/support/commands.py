"""Run dp-ledger's commands and the advisories' scripts, and collect what they print."""

import ctypes
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from tests.support.files import ROOT, write

PROGRAM = [sys.executable, "-m", "ledger"]


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code in (0, 1, 3) and self.out, self.err
        return json.loads(self.out)


def start(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.Popen([*PROGRAM, *map(str, arguments)], **options)


def finish(process, given=None):
    out, err = process.communicate(given, timeout=300)
    return Result(process.returncode, out, err)


def run_advisory_script(heading):
    """Run the script in the section of docs/advisories.md that has this heading."""
    section = (ROOT / "docs/advisories.md").read_text().partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    exec(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], {})


def without_root_powers():
    """For `preexec_fn`: the process obeys file permissions, even as root."""
    if os.geteuid() == 0:
        for power in (1, 2):  # CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH
            ctypes.CDLL(None).prctl(24, power)  # PR_CAPBSET_DROP


def verdicts(cli, texts):
    paths = [write(Path(f"published/{number}"), text) for number, text in enumerate(texts)]
    return cli("audit", "verify", *(word for path in paths for word in ("--published", path)), "--json").json["items"]


SIGNED = ("--key-file", "ledger.key")
