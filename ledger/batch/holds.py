"""Holds a period whose figures jumped from an earlier one. Only noisy figures are compared, so it costs nothing."""

from collections.abc import Hashable
from decimal import Decimal
from typing import NamedTuple

from ledger.derived import tables
from ledger.derived.tables import TableLine
from ledger.model.entries import Release
from ledger.store.log import Log
from ledger.values import figures
from ledger.values.times import Period


class _Change(NamedTuple):
    """One measure's line in a period's table, and its line in an earlier period with the same settings."""

    now: TableLine
    before: TableLine

    @property
    def factor(self) -> Decimal:
        """A lower limit on the jump: the low end of the higher interval over the high end of the lower one."""
        now, before = self.now.everyone.shown, self.before.everyone.shown
        assert now.low is not None and now.high is not None and before.low is not None and before.high is not None
        higher_low, lower_high = max(now.low, before.low), min(now.high, before.high)
        if not lower_high:
            return Decimal("Infinity") if higher_low else Decimal(0)
        return higher_low / lower_high


def entry_jumped_from(log: Log, draft: Release, period: Period, limit: Decimal) -> int | None:
    """Return the id of an earlier entry from which a figure of the draft changed more than `limit` times, or None.

    Each measure is compared with the nearest earlier period that shows it with the same settings, such as bounds.
    So if one measure's settings change, the others are still checked.
    """
    unmatched = _lines_to_compare(draft)
    for _, earlier in log.good_periods_before([str(draft.job), *(draft.earlier_jobs or ())], period):
        for change in _changes(unmatched, earlier):
            if change.factor > limit:
                return earlier.id
            del unmatched[change.now.topic.key]
        if not unmatched:
            break
    return None


def _lines_to_compare(entry: Release) -> dict[Hashable, TableLine]:
    """Return the line of each of the entry's columns whose mean cannot be negative, by its topic's key.

    A theme that is only worked out from other columns is left out, since they are compared themselves. So is a mean
    that is too noisy to show.
    """
    lines = {}
    for line in tables.of_entry(entry, with_groups=False):
        column = line.columns[0]
        is_a_column = not line.topic.is_theme or (len(line.columns) == 1 and bool(column.measures))
        if is_a_column and column.lower is not None and column.lower >= 0 and line.everyone.shown.low is not None:
            lines[line.topic.key] = line
    return lines


def _changes(lines: dict[Hashable, TableLine], earlier: Release) -> list[_Change]:
    """Pair each of these lines with the earlier entry's line for its topic, if their units and settings agree."""
    changes = []
    for key, earlier_line in _lines_to_compare(earlier).items():
        if key in lines:
            now, before = tables.compared([lines[key], earlier_line])
            # `terms` lists only the settings, such as bounds or filters, in which the two lines differ.
            is_comparable = now.unit == before.unit and not now.terms
            if is_comparable:
                changes.append(_Change(now, before))
    return changes


def explanation(entry: Release, earlier: Release, *, redo_command: str, accept_command: str) -> str:
    """Return the message for a held entry: the figures that changed most, and the two commands that settle it.

    `earlier` is the entry that it is held against.
    """
    return (
        f"{_jump(entry, earlier)} Entry {entry.id} is recorded and its epsilon is spent, but no output is written. "
        f"If the data was wrong, mend it and run `{redo_command}`. "
        f"If the figures are right, run `{accept_command}`, and check those of {earlier.period}."
    )


def warning_of_correction(correction: Release, earlier: Release) -> str:
    """Return the message for a held period's correction, whose figures still jump from those of `earlier`."""
    return (
        f"{_jump(correction, earlier)} Entry {correction.id} is a correction, so it is not held, and its outputs are "
        "written. If the data was not yet mended, mend it and run the same command again, with another reason."
    )


def _jump(entry: Release, earlier: Release) -> str:
    """Return the sentence that gives the figure which changed most, in both entries."""
    since = "" if earlier.stands else ", which was later corrected or withdrawn"
    source = f"{earlier.period} (entry {earlier.id}{since})"
    changes = _changes(_lines_to_compare(entry), earlier)
    if not changes:  # The version that held the entry may have rounded, or compared terms, in another way.
        return f"A figure jumped from that of {source}."
    now, before = max(changes, key=lambda change: change.factor)
    return f'The mean of "{now.topic.title}" is {_figure(now)}, and was {_figure(before)} in {source}.'


def _figure(line: TableLine) -> str:
    """Return everyone's mean in a line, such as "4,200 EUR (95% interval 4,150 to 4,250)"."""
    shown = line.everyone.shown
    return f"{figures.with_unit(f'{shown.value:,f}', line.unit)} (95% interval {shown.low:,f} to {shown.high:,f})"
