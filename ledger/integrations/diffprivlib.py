"""A diffprivlib accountant that writes each spend to the ledger."""

import inspect
import math
from collections.abc import Mapping
from types import FrameType
from typing import Any, NoReturn, Self

from diffprivlib import BudgetAccountant
from diffprivlib.utils import PrivacyLeakWarning, check_random_state

from ledger import limits
from ledger.api import Ledger
from ledger.errors import InvalidOption, LedgerError, Refusal
from ledger.model.guarantee import Adjacency
from ledger.model.requests import RecordRequest
from ledger.values import urls


class LedgerAccountant(BudgetAccountant):  # type: ignore[misc]
    """A diffprivlib accountant that records each spend in a ledger. Pass it to a tool or a model as `accountant=`.

    The tool spends, and so records, before it returns. diffprivlib's raw mechanisms call no accountant, and are not
    recorded.

    Args:
        ledger: The open ledger to record in.
        roster: The population that the data is about.
        adjacency: "replace-one" for diffprivlib's means, or "add-remove" for its histograms. diffprivlib does not say
            which a tool assumes, so you must. If in doubt, "add-remove" counts more.
        **options: Other keywords of `Ledger.record`, such as `purpose`, but neither `key` nor a cost.

    Example:
        >>> from diffprivlib import tools
        >>> ledger = Ledger.create("example.db")
        >>> accountant = LedgerAccountant(ledger, roster="staff", adjacency="replace-one")
        >>> mean = tools.mean([4, 7, 9], epsilon=0.5, bounds=(0, 10), accountant=accountant)
        >>> print(ledger.report().total_epsilon)
        0.5
    """

    def __init__(self, ledger: Ledger, *, roster: str, adjacency: Adjacency, **options: Any) -> None:
        if "key" in options:
            raise InvalidOption("key", "cannot be used here: each spend is a release of its own.")
        if cost_options := options.keys() & {"epsilon", "delta", "rho", "exact"}:
            raise InvalidOption(cost_options.pop(), "cannot be used here: each tool reports its own cost.")
        if not adjacency:
            raise InvalidOption("adjacency", 'is required: "replace-one" or "add-remove".')
        self._options = {"roster": roster, "adjacency": adjacency, **options}
        RecordRequest.parse({"epsilon": 1, **self._options})
        self._open: Ledger | None = ledger
        self._location, self._identity = ledger.location, None
        super().__init__()

    def set_default(self) -> NoReturn:
        """Always raise a LedgerError: this accountant must be passed to each tool, and cannot be the default.

        A `with` block calls this too. Write `tools.mean(values, bounds=(0, 10), accountant=accountant)` instead.
        """
        raise LedgerError(
            "Pass the LedgerAccountant as accountant= to each tool and model. As the default, it would miss models "
            "that were built earlier and all workers, and count a forest once for each tree."
        )

    def __enter__(self) -> NoReturn:
        self.set_default()

    def __getstate__(self) -> dict[str, Any]:
        """Return the state to pickle: the ledger's location and identity, without its open connection.

        This lets a fitted model, which holds its accountant, be pickled.
        """
        return vars(self) | {"_open": None, "_identity": self._open.identity if self._open else self._identity}

    def _open_ledger(self) -> Ledger:
        """Return the open ledger. After unpickling, it is opened again from its path.

        That is refused if the path now holds a different ledger, or if the location is a database URL, which is kept
        without its user and password.
        """
        if self._open is None:
            ledger = None if urls.is_url(self._location) else Ledger(self._location)
            if ledger is None or ledger.identity != self._identity:
                raise LedgerError(
                    f"This accountant was pickled, and cannot reach its ledger, {self._location}, from here. "
                    "Set the model's accountant anew, and fit it in the process that opened the ledger."
                )
            self._open = ledger
        return self._open

    def check(self, epsilon: float, delta: float) -> bool:
        """Check that a spend can be recorded. diffprivlib's tools call this before they compute anything.

        The calling tool's own arguments are read from its stack frame, and any that break its guarantee are refused.

        Args:
            epsilon: The epsilon that the tool is about to spend.
            delta: The delta that it is about to spend.

        Returns:
            True. A spend that cannot go ahead raises an error instead. The ledger's budgets never stop one.

        Example:
            >>> ledger = Ledger.create("example.db")
            >>> accountant = LedgerAccountant(ledger, roster="staff", adjacency="replace-one")
            >>> accountant.check(0.5, 0)
            True
        """
        this_frame = inspect.currentframe()
        caller = this_frame.f_back if this_frame else None
        if caller and _is_in_diffprivlib(caller):
            _check_arguments(caller.f_locals)
        self._open_ledger()  # If the ledger cannot be reached, fail now, before the tool computes anything.
        return bool(super().check(epsilon, delta))

    def spend(self, epsilon: float, delta: float) -> Self:
        """Record a spend in the ledger. diffprivlib's tools call this before they return their result.

        Args:
            epsilon: The epsilon spent. One below the ledger's minimum is rounded up to that.
            delta: The delta spent. A delta of 1, or an infinite epsilon, is recorded as a figure with no noise.

        Returns:
            This accountant.

        Example:
            >>> ledger = Ledger.create("example.db")
            >>> accountant = LedgerAccountant(ledger, roster="staff", adjacency="replace-one")
            >>> accountant.spend(0.5, 0) is accountant
            True
            >>> print(ledger.report().total_epsilon)
            0.5
        """
        super().spend(epsilon, delta)
        if math.isinf(epsilon) or delta >= 1:
            self._open_ledger().record(exact=True, **self._options)
        else:
            self._open_ledger().record(
                epsilon=max(float(epsilon), float(limits.MIN_EPSILON)), delta=float(delta), **self._options
            )
        return self

    def __deepcopy__(self, memo: object) -> Self:
        """Return this same accountant, not a copy.

        scikit-learn copies a model's options for each fold, and every copy must write to the same ledger.
        """
        return self


def _is_in_diffprivlib(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith("diffprivlib.")


def _argument_or_attribute(local_variables: Mapping[str, Any], name: str) -> Any:
    """Return a running function's local variable `name`, or else that attribute of its `self`, or else None.

    A diffprivlib tool takes its settings as arguments, while a model keeps them as attributes.
    """
    if name in local_variables:
        return local_variables[name]
    return getattr(local_variables.get("self"), name, None)


def _has_user_seed(local_variables: Mapping[str, Any]) -> bool:
    """Return True if the user gave a `random_state` to the diffprivlib function that has these local variables.

    Where the user gave none, a tool has by now put in NumPy's global generator, with which its noise is drawn securely.
    """
    random_state = _argument_or_attribute(local_variables, "random_state")
    global_generator = check_random_state(None)
    return random_state is not None and random_state is not global_generator


def _check_arguments(arguments: Mapping[str, Any]) -> None:
    """Refuse the arguments of a tool or a model that break its guarantee, and of which diffprivlib does not warn.

    `arguments` holds the local variables of the diffprivlib function that is running. For a model, "self" is the model.
    """
    ranges = arguments.get("range")  # A histogram in several dimensions has one for each.
    if _has_user_seed(arguments):
        cause = "With random_state, the noise can be drawn again and taken away. Leave it out."
    elif arguments.get("weights") is not None:
        cause = "With weights, one person can move a count by more than the noise hides. Leave them out."
    elif isinstance(arguments.get("bins"), str):
        cause = f'With bins="{arguments["bins"]}", the bins are chosen from the data. Give their number or their edges.'
    elif isinstance(ranges, tuple) and any(axis_range is None for axis_range in ranges):
        cause = "A range of None is taken from the data. Give one for each dimension."
    else:
        return
    raise Refusal(f"No epsilon would cover this result. {cause}")


def _refuse_if_recorded(warning: Warning, *message: object) -> None:
    """Raise a Refusal if the diffprivlib call that is making a PrivacyLeakWarning has a LedgerAccountant.

    When diffprivlib takes its bounds from the data, it only warns, and then reports its epsilon as usual. This function
    replaces that warning's `__init__`, and looks up the call stack for the accountant. The user's filters may hide a
    warning, but Python constructs it first, so this runs whatever the filters say.
    """
    frame = inspect.currentframe()
    while frame:
        if _is_in_diffprivlib(frame):
            accountant = _argument_or_attribute(frame.f_locals, "accountant")
            if isinstance(accountant, LedgerAccountant):
                raise Refusal(f"No epsilon would cover this result. diffprivlib says: {' '.join(map(str, message))}")
        frame = frame.f_back


PrivacyLeakWarning.__init__ = _refuse_if_recorded
