"""How the noise in a column's sums enters a total and a count."""

from decimal import Decimal
from typing import Literal, NamedTuple

# Why a count of people is noisy: blanks are ignored, or a label is private. It is None if the count is exact.
Hidden = Literal["blanks", "label"] | None


class Weight(NamedTuple):
    """The factors by which the noise in one sum enters a mean's total and its count."""

    in_total: float
    in_count: float = 0.0

    def times(self, factor: float) -> "Weight":
        return Weight(in_total=self.in_total * factor, in_count=self.in_count * factor)

    def plus(self, other: "Weight") -> "Weight":
        return Weight(in_total=self.in_total + other.in_total, in_count=self.in_count + other.in_count)


# One draw of noise: how many sums it covers, and the weights of those sums that have a part in a figure.
WeightedDraw = tuple[int, tuple[Weight, ...]]


def why_hidden(ignore_missing: bool | None, *, has_private_label: bool) -> Hidden:
    """Return why a group's count of people is noisy, "label" or "blanks", or None if the count is exact."""
    if has_private_label:
        return "label"
    return "blanks" if ignore_missing else None


def of_sums(lower: Decimal | None, upper: Decimal | None, epsilon: Decimal, hidden: Hidden) -> tuple[Weight, ...]:
    """Return, for each of a column's noisy sums, how much its noise adds to the column's total and to its count.

    There is one sum if the count is exact, and there are two if it is `hidden`. The weights apply to noise of scale 1.
    In the comments below, u is a value's position within the bounds, from 0 to 1.
    """
    low, high, scale = float(lower or 0), float(upper or 0), 1 / float(epsilon)
    if hidden == "blanks":  # The sums are of u and of 1 - u, so they add up to the count.
        return Weight(in_total=high * scale, in_count=scale), Weight(in_total=low * scale, in_count=scale)
    of_values = Weight(in_total=(high - low) * scale)
    if hidden == "label":  # They are of u - 1/2, and of 1/2 for each person who has a value.
        return of_values, Weight(in_total=(low + high) * scale, in_count=2 * scale)
    return (of_values,)
