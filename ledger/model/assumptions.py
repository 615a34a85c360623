"""The assumptions of a release or a record, in the words that its entry stores."""

from decimal import Decimal

from ledger.model.requests import RecordRequest, ReleaseRequest
from ledger.values import figures

EXCLUDES = (
    "Membership privacy: who is on the roster is not hidden.",
    "Composition across releases: it is reported, not enforced.",
)


def assumptions(request: ReleaseRequest | RecordRequest, group_size: int | None) -> tuple[str, ...]:
    def amount(value: Decimal) -> str:
        return figures.with_unit(figures.in_full(value), request.unit)

    size = f" ({group_size:,})" if group_size else ""
    said = [f"A public roster of fixed size{size}, one row a person{_how_checked(request)}."]
    if bounds := request.bounds:
        span = f"{figures.in_full(bounds.lower)} to {amount(bounds.upper)}"
        said.append(f"Bounded values: {span}, chosen without looking at the data.")
    said.append("Replace-one adjacency: neighbouring data sets differ in one person's value.")
    said.append(f"A positive epsilon ({figures.in_full(request.epsilon)}).")
    if isinstance(request, RecordRequest):
        return (*said, "Released elsewhere: these figures are as the analyst gave them.")
    if request.group_size == "auto":
        said.append("The source's row count is public.")
    if request.fill_missing is not None:
        said.append(f"A missing value counts as the public stand-in {amount(request.fill_missing)}.")
    if request.by_public:
        said.append(f'Each person\'s "{request.by_public}" is public, so the groups share one epsilon.')
    if request.where_public:
        said.append('Each person\'s "{}" is public; only rows with "{}" are used.'.format(*request.where_public))
    return tuple(said)


def _how_checked(request: ReleaseRequest | RecordRequest) -> str:
    if isinstance(request, RecordRequest):
        return ""
    return f' (checked by "{request.person_column}")' if request.person_column else " (not checked)"
