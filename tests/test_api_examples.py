"""What `help()` shows for the Python API is complete, and its examples give the output that they show."""

import doctest
import inspect
import re

import pytest

from ledger import Ledger
from ledger.integrations.diffprivlib import LedgerAccountant
from ledger.integrations.opendp import run

PUBLIC = {
    "Ledger": Ledger,
    **{f"Ledger.{name}": getattr(Ledger, name) for name in vars(Ledger) if not name.startswith("_")},
    "LedgerAccountant": LedgerAccountant,
    "LedgerAccountant.check": LedgerAccountant.check,
    "LedgerAccountant.spend": LedgerAccountant.spend,
    "opendp.run": run,
}


@pytest.mark.parametrize("name", PUBLIC)
def test_there_is_an_example_and_it_gives_the_output_shown(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    imported = {"Ledger": Ledger, "LedgerAccountant": LedgerAccountant, "run": run}
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]) or "", imported, name, None, 0)
    report = []
    result = doctest.DocTestRunner(verbose=False).run(example, out=report.append)
    assert result.attempted, f"{name} has no example."
    assert not result.failed, "".join(report)


@pytest.mark.parametrize("name", [name for name in PUBLIC if callable(PUBLIC[name])])
def test_the_docstring_explains_every_parameter_and_the_result(name):
    docstring, signature = inspect.getdoc(PUBLIC[name]), inspect.signature(PUBLIC[name])
    explained = re.findall(r"^    \*{0,2}(\w+): \S", docstring, re.MULTILINE)
    assert sorted(explained) == sorted(signature.parameters.keys() - {"self"})
    if signature.return_annotation is not None:
        assert "\nReturns:\n" in docstring
