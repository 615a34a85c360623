"""Estimates across groups that each have bounds of their own."""

import pytest

from ledger.derived import tables
from ledger.derived.selections import Selection

BANDS = {grade: (20_000 + 25_000 * at, 30_000 + 25_000 * at) for at, grade in enumerate("ABCDEFGH")}
PAY = {
    "grade": list(BANDS) * 100,
    "sex": ["F"] * 400 + ["M"] * 400,
    "pay": [low + 5_000 for low, _ in BANDS.values()] * 100,
}
BY_BAND = {
    "codebook": [{"column": "pay", "group": f"grade={at}", "lower": a, "upper": b} for at, (a, b) in BANDS.items()],
    "by_public": "grade",
    "epsilon": 1,
    "group_size": 800,
    "roster": "staff",
}


def test_across_bands_a_label_that_nobody_has_is_rarely_shown(file_ledger):
    """It is shown in under 1 draw of 40, so this fails by chance less than once in a million runs."""
    shown = 0
    for _ in range(60):
        entry = file_ledger.release(PAY, **BY_BAND, by_private={"sex": ["F", "M", "X"]})
        women, _, nobody, _ = file_ledger.table(entry, by="sex").rows
        assert women.mean and nobody.group == "X"
        shown += bool(nobody.mean)
    assert shown <= 11


@pytest.mark.parametrize("private", [None, {"sex": ["F", "M"]}])
def test_across_bands_the_planned_interval_allows_for_the_noisy_count(file_ledger, private):
    options = BY_BAND | {"ignore_missing": True, "by_private": private}
    [advised] = file_ledger.release(PAY, **options, dry_run=True).advice.intervals
    entry = file_ledger.release(PAY, **options)
    [line] = tables.lines_of(Selection(entry.entry), ["grade"], with_groups=False)
    low, high = entry.interval_95
    planned = entry.columns[0].planned_half_width
    assert advised.everyone.planned_half_width == pytest.approx(planned)
    assert line.means[-1].estimate.planned_half_width == pytest.approx(planned)
    # The mean is in the middle, where the noise is about half of what it is at a bound.
    assert 0.4 * planned < (high - low) / 2 < 0.7 * planned
