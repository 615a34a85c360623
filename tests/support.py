"""What the tests share."""

import csv
import ctypes
import json
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import datetime
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import psycopg

from ledger import sources
from ledger.accounting.codebooks import request_of
from ledger.derived import estimates
from ledger.privacy.grid import GRID_STEPS
from ledger.scanning import exact_sums
from ledger.sources.failures import hiding_raw_values

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
SALARIES = ROOT / "config/salaries.csv"
PROGRAM = [sys.executable, "-m", "ledger"]

REQUEST = {"column": "salary", "bounds": (0, 200_000), "epsilon": 1, "group_size": "auto", "roster": "staff"}
REQUEST["one_row_per_person"] = True
# SALARIES has a column that names people, so a word is not enough for it.
BY_EMPLOYEE = REQUEST | {"person_column": "employee"}
CHECKED_SALARIES = (SALARIES, "--person-column", "employee")


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code in (0, 1, 3) and self.out, self.err
        return json.loads(self.out)


class Clock:
    def __init__(self, moment):
        self.set(moment)

    def set(self, moment):
        self.now = datetime.fromisoformat(f"{moment}+00:00" if "T" in moment else f"{moment}T12:00+00:00")

    def __call__(self):
        return self.now


def flags(**options):
    """The command line for REQUEST with these changes. None leaves an option out."""
    words = []
    for name, value in (REQUEST | options).items():
        if value is True:
            words.append(f"--{name.replace('_', '-')}")
        elif isinstance(value, list):
            words += [word for each in value for word in (f"--{name.replace('_', '-')}", each)]
        elif value is not None:
            words += [f"--{name.replace('_', '-')}", *map(str, value if isinstance(value, tuple) else [value])]
    return words


def start(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.Popen([*PROGRAM, *map(str, arguments)], **options)


def finish(process, given=None):
    out, err = process.communicate(given, timeout=300)
    return Result(process.returncode, out, err)


def sums(data, **options):
    """The exact sums, before any noise: (label, size, steps) for each group. A private label adds its counts."""
    request = request_of(REQUEST | options)
    source = sources.Source(data, request.table)
    with hiding_raw_values(source.typed_name):
        return [
            (
                ("(other)" if group.labels is None else " / ".join(group.labels)) + (group.private_label or ""),
                group.size,
                *(each.steps for each in group.columns),
                *(each.present for each in group.columns if request.private),
            )
            for group in exact_sums(source, request).groups
        ]


def true_mean(data, **options):
    [(_, size, steps)] = sums(data, **options)
    lower, upper = map(Fraction, (REQUEST | options)["bounds"])
    return float(lower + steps * (upper - lower) / GRID_STEPS / size)


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def write_rows(path, rows, **dialect):
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def sql(location, statement):
    """Run SQL on a ledger or a source as its owner, behind the product's back."""
    if str(location).startswith("postgresql"):
        with psycopg.connect(location, autocommit=True, client_encoding="utf8") as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []
    with closing(sqlite3.connect(location, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def run_changelog_script(heading):
    section = (ROOT / "CHANGELOG.md").read_text().partition(f"### {heading}")[2]
    exec(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], {})


def drop_trigger(location, name):
    sql(location, f"DROP TRIGGER {name}" + " ON entries" * str(location).startswith("postgresql"))


def without_root_powers():
    """For `preexec_fn`: the process obeys file permissions, even as root."""
    if os.geteuid() == 0:
        for power in (1, 2):  # CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH
            ctypes.CDLL(None).prctl(24, power)  # PR_CAPBSET_DROP


def make_certificate():
    """Write cert.pem and key.pem, for 127.0.0.1."""
    making = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test -addext"
    subprocess.run([*making.split(), "subjectAltName=IP:127.0.0.1"], check=True, capture_output=True)


def store_of(ledger):
    """For its clock, and for the parts of the product that the Ledger class does not show."""
    return ledger._store


def average_of(parts):
    return estimates.pooled(parts) if parts[0].has_noisy_count else estimates.plain_average(parts)
