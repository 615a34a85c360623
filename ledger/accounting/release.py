"""A release, from the request to the recorded answer. Only this module calls the scan."""

import importlib
import os
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from ledger.accounting.codebooks import request_of
from ledger.accounting.planned_release import PlannedRelease
from ledger.errors import InvalidOption
from ledger.model.entries import Release
from ledger.model.outcome import Outcome
from ledger.privacy import mechanism
from ledger.scanning import exact_sums
from ledger.sources import Source
from ledger.sources.failures import hiding_raw_values
from ledger.sources.table import Progress, SourceNotes

if TYPE_CHECKING:
    from ledger.store.store import Store

__all__ = ["PlannedRelease", "Progress", "Source", "release", "request_of"]


def release(store: "Callable[[], Store]", planned: PlannedRelease, *, dry_run: bool = False) -> Outcome[Release]:
    """Return the recorded answer, or draw and record a new one. The answer is on disk before this returns.

    `store` is a function that opens the ledger. A new release from a file needs it only at the end, so SQLAlchemy loads
    during the scan. A dry run draws no noise and records nothing.
    """
    request, source = planned.request, planned.source
    if request.key and source.identity is None:
        raise InvalidOption("key", "needs source_label for data in memory, to tell a retry from a new request.")
    may_match_an_entry = request.key or request.corrects or planned.job
    if may_match_an_entry or not (source.path and os.path.isfile(source.path)):
        from ledger.accounting import recording

        if replay := recording.recorded_answer(store(), planned):
            return replay
        job, period = recording.check_before_scan(store(), planned)
        planned = replace(planned, job=job, period=period, is_by_hand=not planned.job)
    elif source.progress:
        source.progress.when_idle = threading.Thread(target=importlib.import_module, args=["sqlalchemy"]).start
    # The source is scanned outside the lock. If another writer takes the key meanwhile, this draw is dropped unseen.
    answers, notes = noisy_answers(planned, draw=not dry_run)
    planned.check_size(_number_of_people(answers))
    from ledger.accounting import recording

    draft = recording.draft_of(planned, answers, notes)
    return recording.dry_run(store(), planned, draft) if dry_run else recording.record(store(), planned, draft)


def _number_of_people(answers: list[mechanism.Answer]) -> int:
    """Return the sum of the public groups' sizes.

    A group's size is repeated in each of its figures, and in its answer for each private label, but counts once.
    """
    size_by_public_group = {answer.labels: answer.figures[0].group_size or 0 for answer in answers}
    return sum(size_by_public_group.values())


def noisy_answers(planned: PlannedRelease, *, draw: bool) -> tuple[list[mechanism.Answer], SourceNotes]:
    """Scan the source, and return its noisy answers and the notes on how it was read.

    Nothing is recorded, so only `release` may show the result. The exact sums are held only by the inner function,
    which `hiding_raw_values` cuts from any traceback.
    """

    def scan_and_add_noise() -> tuple[list[mechanism.Answer], SourceNotes]:
        scan = exact_sums(planned.source, planned.request, planned.min_group_size)
        return [mechanism.answer(group, planned.request, draw=draw) for group in scan.groups], scan.notes

    with hiding_raw_values(planned.source.typed_name):
        return scan_and_add_noise()
