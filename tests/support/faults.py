"""Plants a fault in a copy of the source, to show that a test would catch it."""

import shutil
import subprocess
import sys

from tests.support.files import ROOT


def run_with_fault(test, changes, folder):
    """Run one test against a changed copy of the package, and return pytest's output.

    Each change is a file within the package, a text that occurs once in that file, and the text to put in its place.
    """
    shutil.copytree(ROOT / "ledger", folder / "ledger", ignore=shutil.ignore_patterns("__pycache__"))
    for name, right, wrong in changes:
        source = (folder / "ledger" / name).read_text()
        assert source.count(right) == 1
        (folder / "ledger" / name).write_text(source.replace(right, wrong))
    options = ["-x", "--long", "--tb=line", "-p", "no:cacheprovider", "-o", f"pythonpath={folder} {ROOT}"]
    done = subprocess.run([sys.executable, "-m", "pytest", *options, test], capture_output=True, text=True)
    print(done.stdout)
    return done.stdout
