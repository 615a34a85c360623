"""Wording that the terminal and the pages share."""

from decimal import Decimal

from ledger.model.answers import Column, Figure
from ledger.model.entries import AnyEntry, Record, Release, Spend
from ledger.values import figures, units

ERROR_NOTE = "Error and interval cover the noise alone, not the effect of clamping."
BLANKS_NOTE = "Error and interval are for a mean near a bound, and no blanks. They grow with each blank."
NO_ACCUSATION = "That says nothing against the ledger, whose own chain is unbroken."
# What an entry's `excludes` are called.
EXCLUDES = "Does not promise"


def interval(part: Spend | Figure) -> str:
    return figures.interval(part.interval_95, part.mean_error)


def scenario(
    sensitivity: Decimal | None, scale: float | None, size: int | None, error: float | None, unit: str | None
) -> dict[str, str]:
    """The figures that are known, by name."""
    difference = units.of_differences(unit)
    known = {
        "sensitivity": sensitivity and figures.with_unit(figures.in_full(sensitivity), difference),
        "group size": size and f"{size:,}",
        "noise scale": scale and f"{figures.with_unit(figures.rounded(scale, 7), difference)}, on the sum",
        "expected error": error and figures.with_unit(figures.rounded(error), difference),
    }
    return {name: text for name, text in known.items() if isinstance(text, str)}


def scenario_of(entry: AnyEntry) -> dict[str, str]:
    if not isinstance(entry, Spend):
        return {}
    cost = {"epsilon": "none" if entry.epsilon is None else figures.in_full(entry.epsilon)}
    if entry.delta:
        cost["delta"] = figures.small(entry.delta)
    if isinstance(entry, Record) and entry.guarantee and entry.guarantee.mechanism:
        cost["mechanism"] = entry.guarantee.mechanism
    named = cost | scenario(entry.sensitivity, entry.noise_scale, entry.group_size, entry.mean_error, entry.unit)
    if entry.has_several_columns:
        named["noise dimensions"] = str(entry.noise_dimensions)
    if isinstance(entry, Release) and entry.present is not None:
        named["with a value"] = f"about {entry.columns[0].rounded_count:,}"
    return named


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
    said = [
        (f"Voided by entry {entry.voided_by}: it counts in no total.", entry.voided_by),
        (f"Withdrawn by entry {entry.withdrawn_by}: this figure is wrong.", entry.withdrawn_by),
        (f"Corrected by entry {entry.superseded_by}: this figure is wrong.", entry.superseded_by),
    ]
    if isinstance(entry, Release):
        said.append((f"Corrects entry {entry.corrects}, whose epsilon stays spent: {entry.reason}", entry.corrects))
    return [(sentence, id) for sentence, id in said if id]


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
    purpose = entry.purpose if isinstance(entry, Spend) and entry.purpose != entry.summary else None
    return f"{entry.summary} (for: {brief(purpose)})" if purpose else entry.summary


def figure_in_list(entry: Spend, column: Column, figure: Figure) -> str:
    return f"{entry.name_of(column, figure)}: {column.marked(figure)}"


def size(figure: Figure) -> str:
    present = "" if figure.present is None else f", about {figure.rounded_count:,} with a value"
    return f"{figure.group_size:,}{present}"


def _as_typed(option: str, value: object) -> str:
    return f"--{option.replace('_', '-')}" + ("" if value is True else f" {value}")


def particulars(entry: AnyEntry) -> dict[str, str]:
    """Who, when and from what."""
    known: dict[str, str | None] = {"roster": entry.roster}
    if isinstance(entry, Spend):
        known |= {"released": f"{entry.released_at:%Y-%m-%d %H:%M} UTC", "analyst": entry.analyst}
    known["recorded"] = f"{entry.recorded_at:%Y-%m-%d %H:%M} UTC by {entry.recorded_by}"
    if isinstance(entry, Spend):
        known |= {"purpose": entry.purpose, "source": entry.source, "key": entry.key}
    if isinstance(entry, Release):
        options = (_as_typed(name, value) for name, value in (entry.reading or {}).items())
        known |= {"read with": ", ".join(options), "job": entry.job and f"{entry.job}, period {entry.period}"}
    return {name: text for name, text in known.items() if text}
