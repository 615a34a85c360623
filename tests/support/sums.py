"""The exact sums of a scan, before any noise is added."""

from fractions import Fraction

from ledger import sources
from ledger.accounting.codebooks import request_of
from ledger.privacy.grid import GRID_STEPS
from ledger.scanning import exact_sums
from ledger.sources.failures import hiding_raw_values
from tests.support.requests import REQUEST


def sums(data, **options):
    """The exact sums, before any noise: (label, size, steps) for each group. A private label adds its counts."""
    request = request_of(REQUEST | options)
    source = sources.Source(data, request.table)
    with hiding_raw_values(source.typed_name):
        return [
            (
                ("(other)" if group.labels is None else " / ".join(group.labels)) + (group.private_label or ""),
                group.size,
                *(each.steps for each in group.columns),
                *(each.present for each in group.columns if request.private),
            )
            for group in exact_sums(source, request).groups
        ]


def true_mean(data, **options):
    [(_, size, steps)] = sums(data, **options)
    lower, upper = map(Fraction, (REQUEST | options)["bounds"])
    return float(lower + steps * (upper - lower) / GRID_STEPS / size)
