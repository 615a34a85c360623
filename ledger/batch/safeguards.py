"""What stops a job from releasing the wrong data for a period."""

import math
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from pathlib import Path

from ledger.errors import InvalidOption, NotArrived, Refusal
from ledger.model.options import Request, flag, option
from ledger.values import exact, figures, names

_MAX_SIZE_CHANGE = Decimal("0.5")


def _job_names(name: str, value: object) -> tuple[str, ...]:
    return tuple(names.name(name, job) for job in (value if isinstance(value, list) else [value]))


def _share(name: str, value: object) -> Decimal:
    if (share := exact.number(name, value)) < 0:
        raise InvalidOption(name, "must not be negative. 0.5 allows a change of a half.")
    return share


@dataclass(frozen=True, kw_only=True)
class Safeguards(Request):
    """docs/batches.md describes these."""

    min_group_size: int | None = option(exact.count, "", "")
    max_size_change: Decimal | None = option(_share, "", "")
    allow_unchanged: bool | None = option(flag, "", "")
    renamed_from: tuple[str, ...] | None = option(_job_names, "", "")
    distinct_from: tuple[str, ...] | None = option(_job_names, "", "")

    def check_size(self, size: int, earlier: tuple[str, int] | None, command: str) -> None:
        """`earlier` is the nearest earlier period and its size. `command` releases this period."""
        limit = _MAX_SIZE_CHANGE if self.max_size_change is None else self.max_size_change
        if earlier and abs(size - earlier[1]) > limit * earlier[1]:
            raise Refusal(
                f"It has {figures.counted(size, 'person', 'people')} and {earlier[0]} had {earlier[1]:,}, a change of "
                f"more than max_size_change, {figures.in_full(limit)}. The file may be short or doubled. If the size is "
                f"right, state it: {command} --group-size {size}."
            )

    def check_changed(
        self, path: Path, display_name: str, period_began: datetime, last_release: datetime | None
    ) -> None:
        """Check that the source has been updated, where its file has the same name in every period."""
        if self.allow_unchanged:
            return
        try:
            files = [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]
            changed = max(file.stat().st_mtime for file in files)
        except (OSError, ValueError):
            return  # The scan will say why the file cannot be read.
        # An entry's time is in whole seconds.
        if changed < period_began.timestamp() or (last_release and math.floor(changed) <= last_release.timestamp()):
            since = "this period began" if changed < period_began.timestamp() else "the job's last release"
            raise NotArrived(
                f"{display_name} has not changed since {since}. If it need not, set allow_unchanged = true."
            )
