"""Run an OpenDP measurement, and record its guarantee before its answer is returned."""

from typing import Any

from ledger.api import Ledger
from ledger.errors import InvalidOption, LedgerError
from ledger.model.guarantee import Adjacency
from ledger.model.requests import RecordRequest

# The distance between two data sets in which one person's row was replaced. A symmetric distance of 1 would be
# add-remove, and on data of a known size it is no change at all, so that the map would give 0.
_ONE_REPLACED = {"SymmetricDistance": 2, "InsertDeleteDistance": 2, "HammingDistance": 1, "ChangeOneDistance": 1}


def run(
    ledger: Ledger,
    measurement: Any,
    data: Any,
    *,
    roster: str,
    d_in: Any = None,
    adjacency: Adjacency | None = None,
    delta: float | None = None,
    **options: Any,
) -> Any:
    """Give `measurement(data)`, once its cost is on disk. `options` are those of `Ledger.record`, such as `purpose`.

    For a measurement on rows, one row a person, the adjacency follows from its metric. For any other, give `d_in`, the
    most that one person can move the input, and the `adjacency` under which that holds.
    """
    if "key" in options:
        raise InvalidOption("key", "cannot be used here: a retry would draw a new answer, which must be recorded too.")
    metric = str(measurement.input_metric.type)
    if d_in is None and adjacency is None and metric in _ONE_REPLACED:
        d_in, adjacency = _ONE_REPLACED[metric], "replace-one"
    if d_in is None or adjacency is None:
        raise LedgerError(
            f"For this measurement's {metric}, give both d_in, the most that one person can move the input, and "
            'adjacency, "replace-one" or "add-remove". The measurement was not run.'
        )
    stated = {"roster": roster, "adjacency": adjacency, **_guarantee(measurement, d_in, delta), **options}
    RecordRequest.parse(stated)  # A bad option should cost no answer.
    answer = measurement(data)
    ledger.record(**stated)
    return answer


def _guarantee(measurement: Any, d_in: Any, delta: float | None) -> dict[str, Any]:
    measure, d_out = str(measurement.output_measure.type), measurement.map(d_in)
    if measure == "MaxDivergence":
        return {"epsilon": d_out}
    if measure == "Approximate<MaxDivergence>":
        return {"epsilon": d_out[0], "delta": d_out[1]}
    if measure == "ZeroConcentratedDivergence":
        return {"rho": d_out, "delta": delta}
    if measure == "Approximate<ZeroConcentratedDivergence>" and not d_out[1]:
        return {"rho": d_out[0], "delta": delta}
    if measure == "SmoothedMaxDivergence" and delta:
        return {"epsilon": d_out.epsilon(delta), "delta": delta}
    raise LedgerError(
        f"A guarantee in {measure} cannot be recorded as it is. Give delta for a privacy profile, or convert the "
        "measurement with make_zCDP_to_approxDP and make_fix_delta. The measurement was not run."
    )
