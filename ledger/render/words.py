"""Wording that the terminal and the pages share."""

from decimal import Decimal

from ledger.model.entries import AnyEntry, Group, Release, Spend
from ledger.values import figures, units
from ledger.values.times import Window

ERROR_NOTE = "Error and interval cover the noise alone, around the clamped and filled mean."


def interval(part: Spend | Group) -> str:
    return figures.interval(part.interval_95, part.mean_error)


def scenario(
    epsilon: Decimal,
    sensitivity: Decimal | None,
    scale: float | None,
    size: int | None,
    error: float | None,
    unit: str | None,
) -> dict[str, str]:
    """The figures that are known, by name."""
    difference = units.of_differences(unit)
    known = {
        "epsilon": figures.in_full(epsilon),
        "sensitivity": sensitivity and figures.with_unit(figures.in_full(sensitivity), difference),
        "group size": size and f"{size:,}",
        "noise scale": scale and figures.with_unit(figures.rounded(scale, 7), difference),
        "expected error": error and figures.with_unit(figures.rounded(error), difference),
    }
    return {name: text for name, text in known.items() if isinstance(text, str)}


def scenario_of(entry: AnyEntry) -> dict[str, str]:
    if not isinstance(entry, Spend):
        return {}
    return scenario(entry.epsilon, entry.sensitivity, entry.noise_scale, entry.group_size, entry.mean_error, entry.unit)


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


def window(days: Window) -> str:
    if days.since and days.until:
        return f"{days.since} to {days.until}"
    return f"from {days.since}" if days.since else f"up to {days.until}" if days.until else "all time"
