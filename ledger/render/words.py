"""Wording that the terminal and the pages share."""

from decimal import Decimal

from ledger.model.entries import Entry, Group
from ledger.values import figures, units
from ledger.values.times import Window

ERROR_NOTE = "Error and interval cover the noise alone, around the clamped and filled mean."


def interval(part: Entry | Group) -> str:
    return " to ".join(figures.noisy(end, part.mean_error) for end in part.interval_95 or ())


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


def scenario_of(entry: Entry) -> dict[str, str]:
    if entry.epsilon is None:
        return {}
    return scenario(entry.epsilon, entry.sensitivity, entry.noise_scale, entry.group_size, entry.mean_error, entry.unit)


def particulars(entry: Entry) -> dict[str, str]:
    """Who, when and from what."""
    known = {
        "roster": entry.roster,
        "released": f"{entry.released_at:%Y-%m-%d %H:%M} UTC" if entry.epsilon else None,
        "analyst": entry.analyst if entry.epsilon else None,
        "recorded": f"{entry.recorded_at:%Y-%m-%d %H:%M} UTC by {entry.recorded_by}",
        "purpose": entry.purpose,
        "source": entry.source,
        "read with": ", ".join(f"--{name.replace('_', '-')} {value}" for name, value in (entry.reading or {}).items()),
        "job": entry.job and f"{entry.job}, period {entry.period}",
        "key": entry.key,
    }
    return {name: text for name, text in known.items() if text}


def window(days: Window) -> str:
    if days.since and days.until:
        return f"{days.since} to {days.until}"
    return f"from {days.since}" if days.since else f"up to {days.until}" if days.until else "all time"
