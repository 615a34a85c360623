"""Wording that the terminal and the pages share."""

from decimal import Decimal

from ledger.derived import rounding, tables
from ledger.model.entries import AnyEntry, Record, Release, Spend
from ledger.model.outcome import BudgetUse
from ledger.model.queries import EntryFilter
from ledger.render.shared import titles
from ledger.values import figures, names, units

ERROR_NOTE = "Error and interval cover the noise alone, not the effect of clamping."
BLANKS_NOTE = "Error and interval are for a mean near a bound, and no blanks. They grow with each blank."
NO_ACCUSATION = "That says nothing against the ledger, whose own chain is unbroken."
# What an entry's `excludes` are called.
EXCLUDES = "Does not promise"
_FIGURES_IN_A_LIST = 12


def verdict(use: BudgetUse) -> str:
    return "Over budget" if use.over else "Not covered by the budget" if use.exact_releases else "Within budget"


def budget_use(use: BudgetUse) -> str:
    span = f"per {use.per}, in {use.period}" if use.per else "for life"
    text = f"{figures.in_full(use.spent)} of a budget of {figures.in_full(use.budget)} {span}"
    return text + figures.caveats_for_total(use.delta, use.exact_releases)


def private_note(least_size: int) -> str:
    return f"A measure is shown for a private label only if its noisy count is at least about {least_size:,}."


def scenario(
    sensitivity: Decimal | None, scale: float | None, size: int | None, error: float | None, unit: str | None
) -> dict[str, str]:
    """The figures that are known, by name."""
    difference = units.of_differences(unit)
    texts = {
        "sensitivity": sensitivity and figures.with_unit(figures.in_full(sensitivity), difference),
        "group size": size and f"{size:,}",
        "noise scale": scale and f"{figures.with_unit(figures.rounded(scale, 7), difference)}, on the sum",
        "expected error": error and figures.with_unit(figures.rounded(error), difference),
    }
    return {name: text for name, text in texts.items() if isinstance(text, str)}


def scenario_of(entry: AnyEntry) -> dict[str, str]:
    if not isinstance(entry, Release | Record):
        return {}
    cost = {"epsilon": "none" if entry.epsilon is None else figures.in_full(entry.epsilon)}
    if entry.delta:
        cost["delta"] = figures.small(entry.delta)
    if isinstance(entry, Record) and entry.guarantee and entry.guarantee.mechanism:
        cost["mechanism"] = entry.guarantee.mechanism
    shared = (entry.shared(name) for name in ("sensitivity", "noise_scale", "group_size", "mean_error", "unit"))
    texts = cost | scenario(*shared)
    if isinstance(entry, Record) and entry.mean is not None:
        # It is shown within its bounds, or as a dash, like any other figure.
        stated = figures.to_noise(entry.mean, None)
        texts |= {"published as": f"{stated:,f}"} if tables.of_entry(entry)[0].means[0].shown.value != stated else {}
    if entry.has_several_columns or entry.by_private:
        texts["noise dimensions"] = str(entry.noise_dimensions)
    elif entry.columns[0].present is not None:
        *_, line = tables.of_entry(entry, with_groups=False)
        texts["with a value"] = f"about {rounding.count_shown(line.means[-1].estimate):,}"
    return texts


def error_note(entry: AnyEntry) -> str | None:
    """What the error and the interval leave out. It names only what applies to this entry."""
    if not isinstance(entry, Spend) or not entry.columns[0].mean_error:
        return None
    if isinstance(entry, Record):
        return "Sensitivity, scale, error and interval are derived, for a Laplace mean."
    if not entry.hash and any(column.ignore_missing for column in entry.columns):
        return BLANKS_NOTE
    if any(column.fill_missing is not None for column in entry.columns):
        return "Error and interval cover the noise alone, not clamping or the stand-in."
    return ERROR_NOTE


def status(entry: AnyEntry) -> list[tuple[str, int]]:
    """What has become of an entry, or what it corrects: sentences, each with the other entry that it names."""
    candidates = [
        (f"Voided by entry {entry.voided_by}: it counts in no total.", entry.voided_by),
        (f"Withdrawn by entry {entry.withdrawn_by}: this figure is wrong.", entry.withdrawn_by),
        (f"Corrected by entry {entry.superseded_by}: this figure is wrong.", entry.superseded_by),
    ]
    if isinstance(entry, Release):
        candidates.append(
            (f"Corrects entry {entry.corrects}, whose epsilon stays spent: {entry.reason}", entry.corrects)
        )
    return [(sentence, id) for sentence, id in candidates if id]


def state(entry: AnyEntry) -> str | None:
    """The same in a word, for lists."""
    states = {"voided": entry.voided_by, "corrected": entry.superseded_by, "withdrawn": entry.withdrawn_by}
    return next((word for word, by in states.items() if by), None)


def epsilon_in_list(entry: AnyEntry) -> str:
    if not isinstance(entry, Spend):
        return ""
    return "no noise" if entry.epsilon is None else figures.in_full(entry.epsilon)


def brief(text: str, most: int = 80) -> str:
    return text if len(text) <= most else f"{text[: most - 3]}..."


def in_list(entry: AnyEntry) -> str:
    """Its summary, and its purpose unless that is the summary."""
    summary, purpose = titles.summary(entry), entry.purpose if isinstance(entry, Spend) else None
    return f"{summary} (for: {brief(purpose)})" if purpose and purpose != summary else summary


def figures_in_list(entry: AnyEntry, entry_filter: EntryFilter) -> list[str]:
    """The figures that a search found in an entry, beyond its summary; or else a single column's groups."""
    if not isinstance(entry, Release) or not (entry.has_several_columns or entry.columns[0].groups):
        return []
    text, rounded = names.fold(entry_filter.search or ""), entry_filter.figure or entry_filter.searched_figure
    if entry.has_several_columns and not (text or rounded):
        return []
    named_means = []
    for line in tables.of_entry(entry):
        topic = line.topic.title if entry.has_several_columns else None
        for mean in line.means if topic else line.means[:-1]:
            named_means.append(
                (", ".join(filter(None, [topic, mean.population.name if mean.population.key else None])), line, mean)
            )
    matching = (
        [each for each in named_means if rounded and rounded.matches(each[2].estimate.mean)]
        or [each for each in named_means if text and text in names.fold(each[0])]
        or [each for each in named_means if not each[2].population.key and text == names.fold(each[1].topic.name or "")]
        or ([] if entry.has_several_columns else named_means)
    )
    texts = [f"{name}: {titles.alone(line, mean)}" for name, line, mean in matching[:_FIGURES_IN_A_LIST]]
    return [*texts, f"and {len(matching) - len(texts):,} more"] if len(matching) > len(texts) else texts


def _as_typed(option: str, value: object) -> str:
    return f"--{option.replace('_', '-')}" + ("" if value is True else f" {value}")


def particulars(entry: AnyEntry) -> dict[str, str]:
    """Who, when and from what."""
    details: dict[str, str | None] = {"roster": entry.roster}
    if isinstance(entry, Spend):
        details |= {"released": f"{entry.released_at:%Y-%m-%d %H:%M} UTC", "analyst": entry.analyst}
    details["recorded"] = f"{entry.recorded_at:%Y-%m-%d %H:%M} UTC by {entry.recorded_by}"
    if isinstance(entry, Spend):
        details |= {"purpose": entry.purpose, "source": entry.source, "key": entry.key}
    if isinstance(entry, Release):
        options = (_as_typed(name, value) for name, value in (entry.reading or {}).items())
        details |= {"read with": ", ".join(options), "job": entry.job and f"{entry.job}, period {entry.period}"}
    return {name: text for name, text in details.items() if text}
