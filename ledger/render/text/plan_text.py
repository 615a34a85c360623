"""The result of `plan`, for a terminal."""

from collections.abc import Iterator

from ledger.model.requests import PlanRequest
from ledger.render.shared import words
from ledger.render.shared.terminal import safe, wrapped
from ledger.render.text.entry_text import in_two_columns
from ledger.values import figures, units


def plan(request: PlanRequest) -> Iterator[str]:
    """Yield the lines that `plan` prints: the quantity that was solved for, the other parameters, and their meaning."""
    accuracy, unit = request.solved(), units.of_differences(request.unit)
    texts = {"epsilon": figures.in_full(accuracy.epsilon)} | words.scenario(
        accuracy.sensitivity,
        accuracy.noise_scale,
        accuracy.group_size,
        accuracy.mean_error,
        request.unit,
    )
    if not request.epsilon:
        unknown = "epsilon"
    elif not request.group_size:
        unknown = "group size"
    else:
        unknown = "expected error"
    yield f"{unknown.capitalize()}: {safe(texts[unknown])}"
    yield ""
    texts["95% interval"] = "+/- " + figures.with_unit(figures.rounded(accuracy.planned_half_width), unit)
    if request.columns:
        texts["columns"] = str(request.columns)
    if theme := accuracy.theme_half_width:
        texts[f"a theme of {request.theme_size}"] = "+/- " + figures.with_unit(figures.rounded(theme), unit)
    if small := accuracy.small_group_error:
        texts[f"error for {request.small_group_size:,}"] = figures.with_unit(figures.rounded(small), unit)
    yield from in_two_columns(texts)
    yield f"  {words.ERROR_NOTE}"
    if request.themes_only:
        yield from wrapped(
            "They are for a theme, whose columns would have no figures of their own. They assume that every column is "
            f"in a theme of {request.theme_size}. A measure in no theme costs as much as a further theme.",
            "  ",
        )
    if request.ignore_missing:
        yield from wrapped(words.BLANKS_NOTE, "  ")
    if least := accuracy.least_label_size:
        yield from wrapped(f"These widths assume that the labels are of equal size. {words.private_note(least)}", "  ")
    yield ""
    yield from wrapped(
        f"For this release alone, {figures.meaning(accuracy.epsilon)}. {figures.weakness(accuracy.epsilon) or ''}"
    )
