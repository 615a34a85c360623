"""Fingerprints: hashes of requests, which tell a retry from a new request."""

from collections.abc import Sequence
from typing import Any

from ledger.model.entries import json_value
from ledger.model.formats import canonical, digest
from ledger.model.measures import Measure
from ledger.model.requests import RecordRequest, ReleaseRequest
from ledger.values import names

# A fingerprint leaves out who asks and why, and the options that only decide whether a release is refused.
_IGNORED_OPTIONS = {"analyst", "purpose", "key", "reason"}
_IGNORED_OPTIONS |= {"allow_clamping", "labels_are_public", "one_row_per_person", "public_column"}
# It also leaves out a codebook's path, titles and themes. The rest of a codebook enters through the measures.
_IGNORED_OPTIONS |= {"codebook"}


def fingerprint(request: ReleaseRequest | RecordRequest, source: str | None = None) -> str:
    """Return a hash that is equal for requests that ask the same thing, whoever asks and why. It covers no data.

    Stored fingerprints are compared for ever, so options that were not given are left out: a new option changes none.
    """
    values = {name: value for name in request.options() if (value := getattr(request, name)) is not None}
    values |= _measure_options(request.measures) if isinstance(request, ReleaseRequest) else {}
    if isinstance(request, ReleaseRequest) and request.themes_only:  # The themes then decide what is drawn.
        values["themes_only"] = {
            names.column_key(measure.called or ""): sorted(map(names.column_key, measure.themes))
            for measure in request.measures
        }
    options = _normalized_options({name: value for name, value in values.items() if name not in _IGNORED_OPTIONS})
    return digest(canonical({"source": source, **options}))


def _normalized_options(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options that are not None, each in the form in which a fingerprint hashes it."""
    return {name: _normalized(name, value) for name, value in options.items() if value is not None}


def _measure_options(measures: Sequence[Measure]) -> dict[str, Any]:
    """Return the options that describe a release's measures (its value columns), to be hashed in its fingerprint.

    One measure is described under the options' own names, so it does not matter whether a codebook gave them. For
    several measures, those names are all None, and "columns" has the sorted description of each.
    """
    per_measure: list[dict[str, Any]] = [
        {
            "column": measure.column,
            "name": measure.name,
            "score": measure.score and {str(number): score for number, score in measure.score.items()},
            "bounds": measure.bounds,
            "unit": measure.unit,
            "ignore_missing": measure.ignore_missing or None,
            "fill_missing": measure.fill_missing,
            "code": measure.codes,
            "code_other": measure.code_other,
            "band_column": measure.band_column,
            "bands": measure.bands or None,
        }
        for measure in measures
    ]
    if len(per_measure) == 1:
        return per_measure[0]
    return dict.fromkeys(per_measure[0]) | {"columns": sorted(map(_normalized_options, per_measure), key=canonical)}


def _normalized(name: str, value: Any) -> Any:
    """Return the value of the option `name` as JSON data, in the form in which a fingerprint hashes it.

    Names and labels lose their case and outer spaces, and lists whose order means nothing are sorted. A single
    `by_public` or `where_public` is not wrapped in a list, so that it matches fingerprints that were stored before
    those options could be repeated.
    """
    if name in ("roster", "column", "name", "person_column", "sheet", "band_column"):
        return names.fold(value)
    if name == "bounds":
        return json_value((value.lower, value.upper))
    if name == "bands":
        bands = ([label and names.id_key(label), _normalized("bounds", bounds)] for label, bounds in value)
        return sorted(bands, key=canonical)
    if name == "code":
        return {names.id_key(text): json_value(number) for text, number in value.items()}
    if name == "by_private":
        return [names.fold(value[0][0]), sorted(names.id_key(label) for _, label in value)]
    if name == "by_public":
        values: list[Any] = [names.fold(column) for column in value]
    elif name == "where_public":
        values = sorted([names.fold(column), names.fold(label)] for column, label in value)
    else:
        return json_value(value)
    return values[0] if len(values) == 1 else values
