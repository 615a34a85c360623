"""From a source to its noisy answer. Only this module calls the scan, and it needs no ledger."""

import importlib
import os
import threading

from ledger.model.requests import ReleaseRequest
from ledger.privacy import mechanism
from ledger.privacy.mechanism import Answer
from ledger.scanning import exact_sums
from ledger.sources import Source
from ledger.sources.failures import hiding_raw_values
from ledger.sources.table import Progress

__all__ = ["Answer", "Progress", "Source", "answer_ahead", "noisy_answer"]


def noisy_answer(source: Source, request: ReleaseRequest, min_size: int = 1, *, draw: bool = True) -> Answer:
    """The data goes down once and the answer comes back once. No variable here holds a sum, for a traceback to show."""
    with hiding_raw_values(source.typed_name):
        return mechanism.answer(exact_sums(source, request, min_size), request, draw=draw)


def answer_ahead(source: Source, request: ReleaseRequest, *, draw: bool) -> Answer | None:
    """For a new process: scan a file while SQLAlchemy is still loading. Hand the answer to `release`, unseen.

    It gives None if the ledger must be asked first, or if the source can be read only once.
    """
    if request.key or request.corrects or not (source.progress and source.path and os.path.isfile(source.path)):
        return None
    source.progress.before_long_query = lambda: threading.Thread(
        target=importlib.import_module, args=["ledger.accounting.release"]
    ).start()
    return noisy_answer(source, request, draw=draw)
