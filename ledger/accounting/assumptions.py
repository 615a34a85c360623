"""The assumptions of a release or a record, in the words that its entry stores."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from decimal import Decimal

from ledger.model import scores
from ledger.model.groups import BLANK, OTHER
from ledger.model.measures import Measure
from ledger.model.requests import RecordRequest, ReleaseRequest
from ledger.model.scenario import Bounds
from ledger.values import figures

EXCLUDES = (
    "Membership privacy: who is on the roster is not hidden.",
    "Composition across releases: it is reported, not enforced.",
)
_REPLACE_ONE = "Replace-one adjacency: neighbouring data sets differ in one person's value."
_AS_GIVEN = "Released elsewhere: these figures are as the analyst gave them."
_DERIVED = "Released elsewhere, and taken for a Laplace mean: its sensitivity, scale, error and interval are derived."


def of_release(request: ReleaseRequest, group_size: int, checked_ids: Sequence[str]) -> tuple[str, ...]:
    """Return the sentences that a release's entry stores to say what its privacy guarantee assumes.

    `group_size` is the number of people. `checked_ids` are the columns that were checked for repeats because their
    titles name people.
    """
    measures = request.measures
    adjacency = _REPLACE_ONE if len(measures) == 1 else _REPLACE_ONE.replace("value.", "values, in any or all columns.")
    if request.private:
        adjacency = _REPLACE_ONE.replace("value.", "values, their private label, or both.")
    sentences = [
        _people_sentence(request, group_size, checked_ids),
        *_sentences_by_column(measures, _bounds_sentence),
        adjacency,
        _epsilon_sentence(request.epsilon),
    ]
    if len(measures) > 1:
        per_group = " for each group" if request.by_public or request.private else ""
        sentences.append(
            f"The {figures.columns([measure.column for measure in measures])} share that epsilon. "
            f"One draw of noise{per_group} hides "
            "all of a person's values together: Laplace noise in the maximum norm."
        )
    if themes := [f'"{drawn.theme}"' for drawn in request.drawn if drawn.theme]:
        sentences.append(
            f"These themes are released in place of their questions: {', '.join(themes)}. "
            "Each is the mean of all the answers to its questions."
        )
    if request.group_size == "auto":
        sentences.append(
            "The number of people is public." if request.per_person else "The source's row count is public."
        )
    sentences += [
        *_sentences_by_column(measures, _codes_sentence),
        *_sentences_by_column(measures, _score_sentence),
        *_sentences_by_column(measures, _blanks_sentence),
    ]
    if request.per_person and request.allows_missing:
        sentences.append(
            "A person's blank rows are left out, so their value is missing only if all their rows are blank."
        )
    return (*sentences, *_label_sentences(request))


def _label_sentences(request: ReleaseRequest) -> list[str]:
    """Return the sentences that say what is public and what is private about the columns that group or filter rows."""
    sentences = []
    if request.by_public:
        columns = " and ".join(f'"{column}"' for column in request.by_public)
        verb = "is" if len(request.by_public) == 1 else "are"
        sentences.append(f"Each person's {columns} {verb} public, so the groups share one epsilon.")
    if private := request.private:
        quoted_labels = ", ".join(f'"{label}"' for label in private.labels)
        sentences.append(
            f'Each person\'s "{private.column}" is private: who has which label is hidden, and how many do is noisy. '
            f"The list of labels is public, and was chosen without looking at the data: {quoted_labels}."
        )
    if request.pool_below:
        sentences.append(f"Groups of fewer than {request.pool_below:,} people are drawn as one, {OTHER}.")
    for column, labels in request.filters.items():
        kept_labels = " or ".join(f'"{label}"' for label in labels)
        what_is_public = (
            "Who has such a row is public" if request.per_person else f'Each person\'s "{column}" is public'
        )
        sentences.append(f'Only rows whose "{column}" is {kept_labels} are used. {what_is_public}.')
    return sentences


def _sentences_by_column(measures: Sequence[Measure], sentence: Callable[[Measure], str | None]) -> list[str]:
    """Return each distinct sentence that `sentence` gives for the measures, leaving out None.

    A sentence that is not true of every measure starts with the columns that it is true of, as in 'For "pay", "bonus":
    bounded values...'.
    """
    columns = defaultdict(list)
    for measure in measures:
        columns[sentence(measure)].append(f'"{measure.called}"')
    return [
        text if len(columns) == 1 else f"For {', '.join(column_names)}: {text[0].lower()}{text[1:]}"
        for text, column_names in columns.items()
        if text
    ]


def _bounds_sentence(measure: Measure) -> str:
    """Return the sentence that states a measure's bounds, or each band's bounds if they vary by a public column."""
    if not measure.band_column:
        return _fixed_bounds_sentence(measure.bounds, measure.unit)
    bands = (
        f"{figures.span(band.lower, band.upper, measure.unit)} for {'all others' if label is None else label or BLANK}"
        for label, band in measure.bands
    )
    return (
        f'Bounded values, by "{measure.band_column}": {"; ".join(bands)}. '
        "These bands are public, and were chosen without looking at the data."
    )


def _codes_sentence(measure: Measure) -> str | None:
    """Return the sentence that says which number each text answer stands for, or None if there are no codes."""
    meanings = {f'"{text}"': number for text, number in (measure.codes or {}).items()}
    if measure.code_other is not None:
        meanings["any other text"] = None if measure.code_other == "missing" else measure.code_other
    codes = (f"{text} is {'missing' if n is None else figures.in_full(n)}" for text, n in meanings.items())
    return f"Codes, chosen without looking at the data: {', '.join(codes)}." if meanings else None


def _score_sentence(measure: Measure) -> str | None:
    """Return the sentence that says how answers are turned into scores, or None if they are not."""
    return f"Scores, chosen without looking at the data: {scores.spelled(measure.score)}." if measure.score else None


def _blanks_sentence(measure: Measure) -> str | None:
    """Return the sentence that says how missing values are treated, or None if the measure allows none."""
    if measure.fill_missing is not None and measure.score:
        return (
            f"A missing value counts as the public stand-in {figures.in_full(measure.fill_missing)}, which is scored."
        )
    if measure.fill_missing is not None:
        return f"A missing value counts as the public stand-in {_amount(measure.fill_missing, measure.unit)}."
    return (
        "Missing values are left out. Who has a value is hidden; how many is noisy." if measure.ignore_missing else None
    )


def _people_sentence(request: ReleaseRequest, size: int, checked_ids: Sequence[str]) -> str:
    """Return the sentence that states the number of people, and why each is believed to count only once."""
    if request.per_person:
        rows = f'the {request.per_person} of their rows (by "{request.person_column}")'
        return f"A public roster of fixed size ({size:,}). A person's value is {rows}, which is then clamped."
    if request.person_column:
        return f'{_roster_phrase(size)} (checked by "{request.person_column}").'
    if request.assumes_one_row_per_person:
        basis = "the analyst's word; not checked"
    elif request.one_row_per_person:
        basis = "the stated size matches; the analyst's word for the ids, which are not checked"
    elif checked_ids:
        titles = " or ".join(f'"{title}"' for title in checked_ids)
        basis = f"the stated size matches, and no {titles} repeats"
    else:
        basis = "the stated size matches; ids not checked"
    return f"{_roster_phrase(size)} ({basis})."


def of_record(request: RecordRequest) -> tuple[str, ...]:
    """Return the sentences that state the assumptions of a record, which is a release made with another tool."""
    guarantee, cost = request.guarantee, request.guarantee.cost
    if cost is None:
        return ("Published with no noise: no epsilon covers it.", _AS_GIVEN)
    sentences = [f"{_roster_phrase(request.group_size, one_row=request.bounds is not None)}."]
    if request.bounds:
        sentences.append(_fixed_bounds_sentence(request.bounds, request.unit))
    if guarantee.adjacency == "add-remove":
        sentences.append("Add-remove adjacency: neighbouring data sets differ in whether they hold one person.")
    else:
        sentences.append(_REPLACE_ONE)
    counted = figures.cost(cost.epsilon, cost.delta)
    if guarantee.rho:
        sentences.append(
            f"A rho of {figures.in_full(guarantee.rho)} (zCDP), which counts under replace-one as {counted}."
        )
    elif guarantee.epsilon and guarantee.adjacency == "add-remove":
        stated = figures.cost(guarantee.epsilon, guarantee.delta or Decimal(0))
        sentences.append(f"Stated as {stated}, which counts under replace-one as {counted}.")
    else:
        sentences.append(f"A guarantee of {counted}." if cost.delta else _epsilon_sentence(cost.epsilon))
    if request.assumes_add_remove:
        sentences[-1] += " No adjacency was stated, so add-remove is assumed: --adjacency replace-one states otherwise."
    if request.bounds and request.is_laplace_mean:
        return (*sentences, _DERIVED)
    return (*sentences, _AS_GIVEN)


def _roster_phrase(size: int | None, *, one_row: bool = True) -> str:
    """Return a phrase such as "A public roster of fixed size (1,200), one row a person", with no full stop."""
    size_note = f" ({size:,})" if size else ""
    row_note = ", one row a person" if one_row else ""
    return f"A public roster of fixed size{size_note}{row_note}"


def _amount(value: Decimal, unit: str | None) -> str:
    return figures.with_unit(figures.in_full(value), unit)


def _fixed_bounds_sentence(bounds: Bounds, unit: str | None) -> str:
    return f"Bounded values: {figures.span(bounds.lower, bounds.upper, unit)}, chosen without looking at the data."


def _epsilon_sentence(epsilon: Decimal) -> str:
    return f"A positive epsilon ({figures.in_full(epsilon)})."
