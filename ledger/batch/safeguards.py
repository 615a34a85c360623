"""Checks that stop a job from releasing the wrong data for a period."""

import math
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Literal, NamedTuple

from ledger.errors import InvalidOption, NotArrived, Refusal
from ledger.model.options import Request, flag, option
from ledger.values import exact, figures, names
from ledger.values.times import Period

_MAX_SIZE_CHANGE = Decimal("0.2")
_MAX_FIGURE_CHANGE = Decimal(3)


class PeriodSize(NamedTuple):
    """The number of people in one period's release."""

    period: Period
    people: int


def _job_names(name: str, value: object) -> tuple[str, ...]:
    """Parse the option `name`, which is one job name or a list of them, and return the names."""
    return tuple(names.name(name, job) for job in (value if isinstance(value, list) else [value]))


def _share(name: str, value: object) -> Decimal:
    """Parse the option `name` and return it as a proportion that is not negative, such as 0.5 for a half."""
    if (share := exact.number(name, value)) < 0:
        raise InvalidOption(name, "must not be negative. 0.5 allows a change of a half.")
    return share


def _factor(name: str, value: object) -> Decimal | Literal[False]:
    """Parse the option `name` and return it as a factor of at least 1, or False if it turns its check off."""
    if value is False:
        return False
    if value is True or (factor := exact.number(name, value)) < 1:
        raise InvalidOption(name, "must be a factor of at least 1, or false. 3 allows from a third to three times.")
    return factor


@dataclass(frozen=True, kw_only=True)
class Safeguards(Request):
    """The options of a job that guard against releasing the wrong data. See docs/reference/batches.md."""

    min_group_size: int | None = option(exact.count, "", "")
    max_size_change: Decimal | None = option(_share, "", "")
    max_figure_change: Decimal | Literal[False] | None = option(_factor, "", "")
    allow_unchanged: bool | None = option(flag, "", "")
    renamed_from: tuple[str, ...] | None = option(_job_names, "", "")
    distinct_from: tuple[str, ...] | None = option(_job_names, "", "")

    @property
    def figure_limit(self) -> Decimal | None:
        """The factor by which a figure may change before its period is held, or None if the check is off."""
        return _MAX_FIGURE_CHANGE if self.max_figure_change is None else self.max_figure_change or None

    def check_size(self, size: int, earlier: PeriodSize | None, command: str) -> None:
        """Refuse a number of people that differs from the earlier period's by more than `max_size_change`.

        `earlier` is the nearest earlier period and its size, if there is one. `command` is the command that
        releases this period, for the message.
        """
        most = _MAX_SIZE_CHANGE if self.max_size_change is None else self.max_size_change
        if earlier and abs(size - earlier.people) > most * earlier.people:
            people = figures.counted(size, "person", "people")
            raise Refusal(
                f"It has {people} and {earlier.period.label} had {earlier.people:,}, a change of "
                f"more than max_size_change, {figures.in_full(most)}. The file may be short or doubled. If the size is "
                f"right, state it: `{command} --group-size {size}`."
            )

    def check_changed(
        self, path: Path, display_name: str, period_began: datetime, last_release: datetime | None
    ) -> None:
        """Raise NotArrived unless the source has changed both since the period began and since the job's last release.

        This is for a source that has the same name in every period. A folder is as new as its newest file.
        """
        if self.allow_unchanged:
            return
        try:
            files = [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]
            modified = max(file.stat().st_mtime for file in files)
        except (OSError, ValueError):
            return  # The scan will say why the file cannot be read.
        # An entry's time is in whole seconds.
        if modified < period_began.timestamp() or (last_release and math.floor(modified) <= last_release.timestamp()):
            since = "this period began" if modified < period_began.timestamp() else "the job's last release"
            raise NotArrived(
                f"{display_name} has not changed since {since}. If it need not, set allow_unchanged = true."
            )
