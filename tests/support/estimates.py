"""Derived estimates, for the tests of their intervals."""

from ledger.derived import estimates


def average_of(parts):
    return estimates.pooled(parts) if parts[0].has_noisy_count else estimates.plain_average(parts)
