"""A diffprivlib accountant that writes each spend to the ledger."""

import math
from typing import Any, Self

from diffprivlib import BudgetAccountant

from ledger import limits
from ledger.api import Ledger
from ledger.errors import InvalidOption
from ledger.model.guarantee import Adjacency
from ledger.model.requests import RecordRequest


class LedgerAccountant(BudgetAccountant):  # type: ignore[misc]
    """Pass it as `accountant=`, or use it in a `with` block. A tool spends, and so records, before it returns.

    diffprivlib does not say which adjacency a tool assumes, so you must: "replace-one" for its means, "add-remove" for
    its histograms. If in doubt, add-remove counts more. Its raw mechanisms call no accountant, and are not recorded.
    `options` are those of `Ledger.record`, such as `purpose`.
    """

    def __init__(self, ledger: Ledger, *, roster: str, adjacency: Adjacency, **options: Any) -> None:
        if "key" in options:
            raise InvalidOption("key", "cannot be used here: each spend is a release of its own.")
        if not adjacency:
            raise InvalidOption("adjacency", 'is required: "replace-one" or "add-remove".')
        self._ledger, self._options = ledger, {"roster": roster, "adjacency": adjacency, **options}
        RecordRequest.parse({"epsilon": 1, **self._options})
        super().__init__()

    def spend(self, epsilon: float, delta: float) -> Self:
        super().spend(epsilon, delta)
        if math.isinf(epsilon) or delta >= 1:
            self._ledger.record(exact=True, **self._options)
        else:
            self._ledger.record(
                epsilon=max(float(epsilon), float(limits.MIN_EPSILON)), delta=float(delta), **self._options
            )
        return self

    def __deepcopy__(self, memo: object) -> Self:
        """scikit-learn copies a model's options for each fold, and every copy must write to the same ledger."""
        return self
