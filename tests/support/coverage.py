"""Checks that intervals, as they are shown, cover the truth at least 94% of the time.

Each check wrongly accuses an interval that covers 94% with probability at most FALSE_ALARM.
"""

from collections import Counter
from decimal import Decimal

from scipy import stats

FALSE_ALARM = 1e-6
# The least and the greatest share of the runs in which a figure has an interval.
NEARLY_ALWAYS, USUALLY, OFTEN, SOMETIMES, RARELY = (0.98, 1), (0.85, 1), (0.55, 1), (0.1, 1), (0, 0.15)


def assert_covers(hits, runs, what):
    print(f"{what}: {hits / runs:.2%} of {runs}")
    assert stats.binomtest(hits, runs, 0.94, alternative="less").pvalue > FALSE_ALARM, (what, hits / runs)


def covers(shown, truth):
    return shown.low is None or shown.low <= Decimal(repr(round(truth, 9))) <= shown.high


def assert_all_cover(checks, runs, what, shown_in):
    """Assert that each kind of figure covers the truth, and that it has an interval as often as it should.

    `checks` makes new draws, and gives each kind of figure as it is shown, with the truth. `shown_in` gives the least
    and the greatest share of the runs in which a kind has an interval. A kind that it leaves out nearly always has one.
    """
    hits, intervals = Counter(), Counter()
    for _ in range(runs):
        for kind, (shown, truth) in checks().items():
            hits[kind] += covers(shown, truth)
            intervals[kind] += shown.low is not None
    for kind, count in hits.items():
        assert_covers(count, runs, f"{what}, {kind}")
        least, most = shown_in.get(kind, NEARLY_ALWAYS)
        assert least <= intervals[kind] / runs <= most, f"{what}, {kind}: shown in {intervals[kind]} of {runs}"
        if intervals[kind]:
            shown_hits = intervals[kind] - (runs - count)
            print(f"  shown in {intervals[kind]}, of which {shown_hits / intervals[kind]:.1%} cover")
            # A figure that is shown as a rule must cover among the draws that show it, too.
            if least >= USUALLY[0]:
                assert_covers(shown_hits, intervals[kind], f"{what}, {kind}, where shown")
