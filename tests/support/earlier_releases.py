"""Runs the code of an earlier release, taken from the repository's history."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile

import pytest

from tests.support.files import ROOT


def printed_by(commit, commands):
    """Return what each command prints when that commit's code runs it. One that the commit lacks prints nothing.

    The code is unpacked into the current folder.
    """
    archive = subprocess.run(["git", "-C", ROOT, "archive", commit, "ledger", "migrations"], capture_output=True)
    if archive.returncode:
        pytest.skip(f"this clone does not have commit {commit}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(commit, filter="data")
    shutil.move(f"{commit}/migrations", f"{commit}/ledger")
    script = "import json, sys; from ledger.cli import run\nfor each in json.load(sys.stdin): run(each); print('\\0')"
    done = subprocess.run(
        [sys.executable, "-c", script],
        input=json.dumps(commands),
        env=os.environ | {"PYTHONPATH": os.path.abspath(commit)},
        capture_output=True,
        text=True,
        check=True,
    )
    return done.stdout.split("\0\n")[:-1]
