"""Run an OpenDP measurement, and record its guarantee before its answer is returned."""

from typing import Any

from opendp.mod import Measurement, OpenDPException

from ledger.api import Ledger
from ledger.errors import InvalidOption, LedgerError
from ledger.model.guarantee import Adjacency
from ledger.model.requests import RecordRequest
from ledger.values import exact

# The distance between two data sets in which one row was replaced. A symmetric distance of 1 would be add-remove, and
# on data of a known size it is no change at all, so that the map would give 0.
_ONE_REPLACED = {"SymmetricDistance": 2, "InsertDeleteDistance": 2, "HammingDistance": 1, "ChangeOneDistance": 1}
_ONE_REPLACED |= {f"FrameDistance<{metric}>": distance for metric, distance in _ONE_REPLACED.items()}
_GUARANTEE = ("epsilon", "delta", "rho", "exact", "mechanism")


def run(
    ledger: Ledger,
    measurement: Any,
    data: Any,
    *,
    roster: str,
    rows_per_person: int | None = None,
    d_in: Any = None,
    adjacency: Adjacency | None = None,
    delta: float | None = None,
    **options: Any,
) -> Any:
    """Run an OpenDP measurement, and record its privacy cost in the ledger before returning its answer.

    The cost is read from the measurement. For a measurement on rows, give `rows_per_person`. For any other, give `d_in`
    and `adjacency`.

    Args:
        ledger: The open ledger to record in.
        measurement: The OpenDP `Measurement` to run.
        data: The measurement's input.
        roster: The population that the data is about.
        rows_per_person: The most rows that any one person has.
        d_in: The most that one person can move the input.
        adjacency: "replace-one" or "add-remove", whichever `d_in` holds under.
        delta: The delta to count the cost at. A privacy profile needs one, and a zCDP measurement may have one.
        **options: Other keywords of `Ledger.record`, such as `purpose`, but not `key`, `mechanism` or a cost.

    Returns:
        The measurement's noisy answer, `measurement(data)`.

    Example:
        >>> import opendp.prelude as dp
        >>> dp.enable_features("contrib")
        >>> rows = dp.vector_domain(dp.atom_domain(T=int), size=3), dp.symmetric_distance()
        >>> noisy_sum = rows >> dp.t.then_clamp((0, 10)) >> dp.t.then_sum() >> dp.m.then_laplace(10.0)
        >>> ledger = Ledger.create("example.db")
        >>> answer = run(ledger, noisy_sum, [4, 7, 9], roster="staff", rows_per_person=1, statistic="sum")
        >>> print(ledger.report().total_epsilon)
        1
    """
    if not isinstance(measurement, Measurement):
        raise _unrecordable(f"A {type(measurement).__name__} is not a Measurement, so its guarantee cannot be read")
    if "key" in options:
        raise _not_run("key cannot be used here: a retry would draw a new answer, which must be recorded too")
    if cost_options := options.keys() & _GUARANTEE:
        raise _not_run(f"{cost_options.pop()} cannot be given: the guarantee is read from the measurement")
    metric = str(measurement.input_metric.type)
    d_in, adjacency = _distance_and_adjacency(metric, rows_per_person, d_in, adjacency)
    try:
        record_options = {"roster": roster, "adjacency": adjacency, **_guarantee(measurement, d_in, delta), **options}
        RecordRequest.parse(record_options)  # A bad option should cost no answer.
    except InvalidOption as error:
        if error.option not in _GUARANTEE:
            raise
        raise _unrecordable(f"The measurement's {error.option} {str(error.problem).removesuffix('.')}") from None
    except (OpenDPException, TypeError, ValueError) as error:
        raise _unrecordable(f"OpenDP gives no guarantee for a distance of {d_in} in {metric}") from error
    answer = measurement(data)
    ledger.record(**record_options)
    return answer


def _distance_and_adjacency(
    metric: str, rows_per_person: int | None, d_in: Any, adjacency: Adjacency | None
) -> tuple[Any, Adjacency]:
    """Return the most that one person can move a measurement's input, and the adjacency under which that holds.

    If OpenDP's input `metric` counts rows, both follow from `rows_per_person`. Otherwise the user must give both.
    """
    if metric in _ONE_REPLACED:
        if rows_per_person is None or d_in is not None or adjacency is not None:
            raise _not_run(
                f"This measurement is on rows ({metric}). Give rows_per_person, the most rows that one person has, "
                "and neither d_in nor adjacency, which follow from it"
            )
        return _ONE_REPLACED[metric] * exact.count("rows_per_person", rows_per_person), "replace-one"
    if d_in is None or adjacency is None or rows_per_person is not None:
        raise _not_run(
            f"This measurement is not on rows ({metric}), so it takes no rows_per_person. Give both d_in, the most "
            'that one person can move the input, and adjacency, "replace-one" or "add-remove"'
        )
    return d_in, adjacency


def _guarantee(measurement: Any, d_in: Any, delta: float | None) -> dict[str, Any]:
    """Return a measurement's privacy cost as keywords for `Ledger.record`, such as {"epsilon": 1.0}.

    `d_in` is the most that one person can move the input, and OpenDP maps it to the cost, `d_out`. `delta` is the
    user's choice of delta, for the kinds of guarantee that do not fix one. Any other kind of guarantee is refused.
    """
    measure, d_out = str(measurement.output_measure.type), measurement.map(d_in)
    if measure in ("MaxDivergence", "Approximate<MaxDivergence>"):
        if delta is not None:
            raise _not_run("delta cannot be given: this measurement states its own")
        if measure == "MaxDivergence":
            return {"epsilon": d_out}
        epsilon, stated_delta = d_out
        return {"epsilon": epsilon, "delta": stated_delta}
    if measure == "ZeroConcentratedDivergence":
        return {"rho": d_out, "delta": delta}
    if measure == "Approximate<ZeroConcentratedDivergence>":
        rho, stated_delta = d_out
        if not stated_delta:
            return {"rho": rho, "delta": delta}
    if measure == "SmoothedMaxDivergence" and delta:
        return {"epsilon": d_out.epsilon(delta), "delta": delta}
    raise _unrecordable(
        f"A guarantee in {measure} cannot be recorded as it is. Give delta for a privacy profile, or convert the "
        "measurement with make_zCDP_to_approxDP and make_fix_delta"
    )


def _not_run(cause: str) -> LedgerError:
    """Return an error that gives the cause, and says that the measurement was not run."""
    return LedgerError(f"{cause}. The measurement was not run.")


def _unrecordable(cause: str) -> LedgerError:
    """Return an error for a measurement whose cost cannot be read, with advice on recording it by hand."""
    return _not_run(
        f"{cause}. To count it yourself, call Ledger.record with its cost for one person. For a Context, that is its "
        'whole privacy_loss, once, with adjacency="add-remove" if its unit is contributions'
    )
