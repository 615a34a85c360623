"""What tells a retry from a new request."""

from ledger.model.entries import Json, json_value
from ledger.model.formats import canonical, digest
from ledger.model.requests import RecordRequest, ReleaseRequest
from ledger.model.scenario import Bounds
from ledger.values import names

_NO_PART_OF_IT = {"analyst", "purpose", "key", "reason", "allow_clamping"}
_NAMES = {"roster", "column", "person_column", "by_public", "sheet"}


def fingerprint(request: ReleaseRequest | RecordRequest, source: str | None = None) -> str:
    """A hash that is equal for requests that ask the same thing, whoever asks and why. It covers no data.

    Stored fingerprints are compared for ever, so options that were not given are left out: a new option changes none.
    """
    options: Json = {"source": source}
    for name in request.options():
        if (value := getattr(request, name)) is None or name in _NO_PART_OF_IT:
            continue
        if isinstance(value, Bounds):
            value = (value.lower, value.upper)
        elif isinstance(value, tuple):
            value = [names.fold(part) for part in value]
        options[name] = names.fold(value) if name in _NAMES else json_value(value)
    return digest(canonical(options))
