"""The assumptions of a release or a record, in the words that its entry stores."""

from decimal import Decimal

from ledger.model.entries import POOL
from ledger.model.requests import RecordRequest, ReleaseRequest
from ledger.values import figures

EXCLUDES = (
    "Membership privacy: who is on the roster is not hidden.",
    "Composition across releases: it is reported, not enforced.",
)
_REPLACE_ONE = "Replace-one adjacency: neighbouring data sets differ in one person's value."
_AS_GIVEN = "Released elsewhere: these figures are as the analyst gave them."
_DERIVED = "Released elsewhere, and taken for a Laplace mean: its sensitivity, scale, error and interval are derived."


def of_release(request: ReleaseRequest, group_size: int) -> tuple[str, ...]:
    said = [_people(request, group_size), *_bounded(request), _REPLACE_ONE, _positive(request.epsilon)]
    if request.group_size == "auto":
        said.append("The number of people is public." if request.per_person else "The source's row count is public.")
    meanings = {f'"{text}"': number for text, number in (request.code or {}).items()}
    if request.code_other is not None:
        meanings["any other text"] = None if request.code_other == "missing" else request.code_other
    if meanings:
        codes = (f"{text} is {'missing' if n is None else figures.in_full(n)}" for text, n in meanings.items())
        said.append(f"Codes, chosen without looking at the data: {', '.join(codes)}.")
    if request.fill_missing is not None:
        said.append(f"A missing value counts as the public stand-in {_amount(request.fill_missing, request.unit)}.")
    if request.ignore_missing:
        said.append("Missing values are left out. Who has a value is hidden; how many is noisy.")
    if request.by_public:
        columns = " and ".join(f'"{column}"' for column in request.by_public)
        verb = "is" if len(request.by_public) == 1 else "are"
        said.append(f"Each person's {columns} {verb} public, so the groups share one epsilon.")
    if request.pool_below:
        said.append(f"Groups of fewer than {request.pool_below:,} people are drawn as one, {POOL}.")
    for column, labels in request.filters.items():
        kept = " or ".join(f'"{label}"' for label in labels)
        public = "Who has such a row is public" if request.per_person else f'Each person\'s "{column}" is public'
        said.append(f'Only rows whose "{column}" is {kept} are used. {public}.')
    return tuple(said)


def _people(request: ReleaseRequest, size: int) -> str:
    if request.per_person:
        rows = f'the {request.per_person} of their rows (by "{request.person_column}")'
        return f"A public roster of fixed size ({size:,}). A person's value is {rows}, which is then clamped."
    if request.person_column:
        return f'{_roster(size)} (checked by "{request.person_column}").'
    basis = "the analyst's word; not checked" if request.rests_on_a_word else "the stated size matches; ids not checked"
    return f"{_roster(size)} ({basis})."


def of_record(request: RecordRequest) -> tuple[str, ...]:
    guarantee, cost = request.guarantee, request.guarantee.cost
    if cost is None:
        return ("Published with no noise: no epsilon covers it.", _AS_GIVEN)
    said = [f"{_roster(request.group_size, one_row=request.bounds is not None)}.", *_bounded(request)]
    if guarantee.adjacency == "add-remove":
        said.append("Add-remove adjacency: neighbouring data sets differ in whether they hold one person.")
    else:
        said.append(_REPLACE_ONE)
    counted = figures.cost(cost.epsilon, cost.delta)
    if guarantee.rho:
        said.append(f"A rho of {figures.in_full(guarantee.rho)} (zCDP), which counts under replace-one as {counted}.")
    elif guarantee.epsilon and guarantee.adjacency == "add-remove":
        stated = figures.cost(guarantee.epsilon, guarantee.delta or Decimal(0))
        said.append(f"Stated as {stated}, which counts under replace-one as {counted}.")
    else:
        said.append(f"A guarantee of {counted}." if cost.delta else _positive(cost.epsilon))
    if request.assumes_add_remove:
        said[-1] += " No adjacency was stated, so add-remove is assumed: --adjacency replace-one states otherwise."
    if request.bounds and request.is_laplace_mean:
        return (*said, _DERIVED)
    return (*said, _AS_GIVEN)


def _roster(size: int | None, *, one_row: bool = True) -> str:
    return f"A public roster of fixed size{f' ({size:,})' if size else ''}{', one row a person' if one_row else ''}"


def _amount(value: Decimal, unit: str | None) -> str:
    return figures.with_unit(figures.in_full(value), unit)


def _bounded(request: ReleaseRequest | RecordRequest) -> list[str]:
    if not request.bounds:
        return []
    span = f"{figures.in_full(request.bounds.lower)} to {_amount(request.bounds.upper, request.unit)}"
    return [f"Bounded values: {span}, chosen without looking at the data."]


def _positive(epsilon: Decimal) -> str:
    return f"A positive epsilon ({figures.in_full(epsilon)})."
