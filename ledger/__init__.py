"""dp-ledger: release means with Laplace noise, and keep a verifiable ledger of the privacy they cost."""

import importlib
from typing import TYPE_CHECKING, Any

from ledger.errors import Conflict, InvalidOption, LedgerError, NotFound, Refusal, Unavailable, WeakEpsilonWarning

if TYPE_CHECKING:
    from pint import Quantity

    from ledger.api import Ledger
    from ledger.model.entries import Acceptance, Budget, Declaration, Entry, Record, Release, Void, Withdrawal
    from ledger.model.outcome import Outcome
    from ledger.model.scenario import LaplaceMeanReleaseScenario, Scenarios, calc_laplace_scale
    from ledger.privacy.sampler import Laplacian

__all__ = [
    "Acceptance",
    "Budget",
    "Conflict",
    "Declaration",
    "Entry",
    "InvalidOption",
    "LaplaceMeanReleaseScenario",
    "Laplacian",
    "Ledger",
    "LedgerError",
    "NotFound",
    "Outcome",
    "Quantity",
    "Record",
    "Refusal",
    "Release",
    "Scenarios",
    "Unavailable",
    "Void",
    "WeakEpsilonWarning",
    "Withdrawal",
    "calc_laplace_scale",
]

# The module that defines each name. It is imported on first use, so that `--help` and `plan` load neither SQLAlchemy
# nor Pint.
_HOMES = {
    "Ledger": "api",
    "Entry": "model.entries",
    "Release": "model.entries",
    "Record": "model.entries",
    "Budget": "model.entries",
    "Void": "model.entries",
    "Withdrawal": "model.entries",
    "Acceptance": "model.entries",
    "Declaration": "model.entries",
    "Outcome": "model.outcome",
    "Laplacian": "privacy.sampler",
    "LaplaceMeanReleaseScenario": "model.scenario",
    "Scenarios": "model.scenario",
    "calc_laplace_scale": "model.scenario",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Return a public name of the package, importing its module on first use."""
        if name == "Quantity":
            return importlib.import_module("ledger.values.units").registry().Quantity
        if name in _HOMES:
            return getattr(importlib.import_module(f"ledger.{_HOMES[name]}"), name)
        raise AttributeError(f"module 'ledger' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
