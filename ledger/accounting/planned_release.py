"""A release that is about to be made: its source, its request, and its job and period if it is scheduled."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from ledger.model.entries import Release
from ledger.model.fingerprints import fingerprint
from ledger.model.requests import ReleaseRequest
from ledger.sources import Source

if TYPE_CHECKING:
    from ledger.store.log import Log


@dataclass(frozen=True)
class PlannedRelease:
    """A request on a source, perhaps as one period of a scheduled job."""

    source: Source
    request: ReleaseRequest
    job: str | None = None
    period: str | None = None
    # The job's former names.
    earlier_jobs: tuple[str, ...] = ()
    # True if no job makes this release: it has the job and period of the entry that it corrects.
    is_by_hand: bool = False
    min_group_size: int = 1
    # Called after the scan with the public number of people. It may raise an error to refuse the release.
    check_size: Callable[[int], None] = lambda size: None
    # Called under the write lock with the draft entry. It returns the id of the entry to hold it against, or None.
    held_against: Callable[["Log", Release], int | None] = lambda log, draft: None

    @cached_property
    def fingerprints(self) -> tuple[str, str]:
        """Two hashes that identify this request: the one that a new entry stores, and the one that 0.1.0 stored.

        A retry may match either, so that old keys still replay.
        """
        request, source = self.request, self.source
        return fingerprint(request, source.identity), fingerprint(request, source.first_release_identity)

    @property
    def stored_fingerprint(self) -> str:
        """The hash of this request that a new entry stores."""
        current, _as_first_version_stored = self.fingerprints
        return current
