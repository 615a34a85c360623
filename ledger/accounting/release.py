"""A release, from the request to the recorded answer."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from ledger import sources
from ledger.errors import InvalidOption
from ledger.model import assumptions
from ledger.model.entries import Content, Entry, Outcome, Standing, signed
from ledger.model.requests import ReleaseRequest
from ledger.model.scenario import Accuracy
from ledger.privacy.mechanism import Answer, noisy_answer
from ledger.store.appending import Position, replay
from ledger.store.store import Store
from ledger.values import exact
from ledger.values.times import Clock

_READING_OPTIONS = ("person_column", "sheet", "table", "decimal", "encoding", "skip_after_header", "skip_footer")


@dataclass(frozen=True)
class Release:
    """A request on a source, perhaps as one period of a scheduled job."""

    source: sources.Source
    request: ReleaseRequest
    job: str | None = None
    period: str | None = None
    earlier_jobs: tuple[str, ...] = ()
    min_group_size: int = 1

    @cached_property
    def fingerprint(self) -> str:
        return assumptions.fingerprint(self.request, self.source.identity)

    @cached_property
    def fingerprints(self) -> tuple[str, ...]:
        """Those under which the ledger may hold this request."""
        return self.fingerprint, assumptions.fingerprint(self.request, self.source.first_release_identity)

    @property
    def marks(self) -> Content:
        """The fields by which a retry finds its entry."""
        return {"key": self.request.key, "job": self.job, "period": self.period, "request": self.fingerprint}


def recorded(store: Store, asked: Release) -> Outcome | None:
    if store.is_unborn():
        return None
    with store.read() as log:
        return replay(log, asked.marks, asked.fingerprints)


def release(store: Store, asked: Release, recorded_by: str, clock: Clock, *, dry_run: bool) -> Outcome:
    request = asked.request
    if request.key and asked.source.identity is None:
        raise InvalidOption("key", "needs source_label for data in memory, to tell a retry from a new request.")
    if known := recorded(store, asked):
        return known
    # The source is scanned outside the lock. If another writer takes the key meanwhile, this draw is dropped unseen.
    answer = noisy_answer(asked.source, request, asked.min_group_size, draw=not dry_run)
    draft = asked.marks | _described(asked, answer)
    if dry_run:
        return _rehearsal(store, signed("release", draft, recorded_by, clock()))
    with store.write() as log:
        return log.spend(signed("release", draft, recorded_by, clock()))


def _described(asked: Release, answer: Answer) -> Content:
    request = asked.request
    groups = [
        {"group": group.label}
        | assumptions.estimate(Accuracy(request.bounds.range, request.epsilon, group.size), group.mean)
        for group in answer.groups
    ]
    return assumptions.scenario(request, answer.size, answer.mean, draws=len(groups)) | {
        "source": asked.source.name,
        "fill_missing": None if request.fill_missing is None else exact.plain(request.fill_missing),
        "by_public": request.by_public,
        "where_public": request.where_public and "=".join(request.where_public),
        "groups": groups if request.by_public else None,
        "reading": {name: value for name in _READING_OPTIONS if (value := getattr(request, name))} or None,
        "earlier_jobs": list(asked.earlier_jobs) or None,
    }


def _rehearsal(store: Store, draft: Content) -> Outcome:
    """What the release would cost. It has no mean, no id and no receipt."""
    cost = Decimal(draft["epsilon"])
    if store.is_unborn():
        return Outcome(Entry(draft, None), Standing(cost, first_use=True))
    with store.read() as log:
        standing = Position(log, draft["roster"]).standing(draft, pending=cost)
        return Outcome(Entry(draft, None), standing, repeats=log.latest_for(draft["request"]))
