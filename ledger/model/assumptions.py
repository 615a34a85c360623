"""What an entry says of its request: the scenario, the assumptions in words, and a fingerprint for retries."""

from datetime import datetime
from decimal import Decimal

from ledger.model.entries import Content, canonical, digest
from ledger.model.requests import RecordRequest, ReleaseRequest
from ledger.model.scenario import Accuracy, Bounds
from ledger.values import exact, figures, names, times

EXCLUDES = [
    "Membership privacy: who is on the roster is not hidden.",
    "Composition across releases: it is reported, not enforced.",
]

_MATCHED_LOOSELY = {"roster", "column", "person_column", "by_public", "sheet"}


def fingerprint(request: ReleaseRequest | RecordRequest, source: str | None = None) -> str:
    """Equal for requests that ask the same thing, whoever asks and why. It covers no data.

    Stored fingerprints are compared for ever, so options that were not given are left out: a new option changes none.
    """
    asked: Content = {"source": source}
    for name, value in vars(request).items():
        if value is None or name in ("analyst", "purpose", "key"):
            continue
        if isinstance(value, Bounds):
            value = [exact.plain(value.lower), exact.plain(value.upper)]
        elif isinstance(value, Decimal):
            value = exact.plain(value)
        elif isinstance(value, datetime):
            value = times.stamp(value)
        elif isinstance(value, tuple):
            value = [names.fold(part) for part in value]
        asked[name] = names.fold(value) if name in _MATCHED_LOOSELY else value
    return digest(canonical(asked))


def scenario(
    request: ReleaseRequest | RecordRequest, group_size: int | None, mean: float | None, draws: int = 1
) -> Content:
    """The fields that releases and records share, as far as the request settles them."""
    draft: Content = {
        "roster": request.roster,
        "analyst": request.analyst,
        "purpose": request.purpose,
        "key": request.key,
        "column": request.column,
        "unit": request.unit,
        "epsilon": exact.plain(request.epsilon),
        "group_size": group_size,
        "mean": mean,
        "assumptions": _assumptions(request, group_size),
        "excludes": EXCLUDES,
    }
    if bounds := request.bounds:
        accuracy = Accuracy(bounds.range, request.epsilon, group_size or 1, draws)
        draft |= {
            "lower": exact.plain(bounds.lower),
            "upper": exact.plain(bounds.upper),
            "sensitivity": exact.plain(bounds.range),
            "noise_scale": accuracy.noise_scale,
        }
        if group_size:
            draft |= estimate(accuracy, mean)
    return draft


def estimate(accuracy: Accuracy, mean: float | None) -> Content:
    return {
        "group_size": accuracy.group_size,
        "mean": mean,
        "mean_error": accuracy.mean_error,
        "interval_95": None if mean is None else accuracy.interval_95(mean),
    }


def _assumptions(request: ReleaseRequest | RecordRequest, group_size: int | None) -> list[str]:
    def amount(value: Decimal) -> str:
        return figures.with_unit(figures.in_full(value), request.unit)

    size = f" ({group_size:,})" if group_size else ""
    said = [f"A public roster of fixed size{size}, one row a person."]
    if bounds := request.bounds:
        span = f"{figures.in_full(bounds.lower)} to {amount(bounds.upper)}"
        said.append(f"Bounded values: {span}, chosen without looking at the data.")
    said.append("Replace-one adjacency: neighbouring data sets differ in one person's value.")
    said.append(f"A positive epsilon ({figures.in_full(request.epsilon)}).")
    if isinstance(request, RecordRequest):
        return [*said, "Released elsewhere: these figures are as the analyst gave them."]
    if request.group_size == "auto":
        said.append("The source's row count is public.")
    if request.fill_missing is not None:
        said.append(f"A missing value counts as the public stand-in {amount(request.fill_missing)}.")
    if request.by_public:
        said.append(f'Each person\'s "{request.by_public}" is public, so the groups share one epsilon.')
    if request.where_public:
        said.append('Each person\'s "{}" is public; only rows with "{}" are used.'.format(*request.where_public))
    return said
