"""How the noise in a column's sums enters a total and a count."""

from decimal import Decimal
from typing import Literal, NamedTuple

# Why a count is noisy, if it is.
Hidden = Literal["blanks", "label"] | None


class Weight(NamedTuple):
    """What the noise in one sum is multiplied by, in the total and in the count."""

    in_total: float
    in_count: float = 0.0


# A draw's dimensions, and the weights of those of its sums that have a part in a figure.
WeightedDraw = tuple[int, tuple[Weight, ...]]


def of_sums(lower: Decimal | None, upper: Decimal | None, epsilon: Decimal, hidden: Hidden) -> tuple[Weight, ...]:
    """A weight for each of a column's sums. Below, u is a value's share of the range."""
    low, high, scale = float(lower or 0), float(upper or 0), 1 / float(epsilon)
    if hidden == "blanks":  # The sums are of u and of 1 - u, so they add up to the count.
        return Weight(high * scale, scale), Weight(low * scale, scale)
    if hidden == "label":  # They are of u - 1/2, and of 1/2 for each person who has a value.
        return Weight((high - low) * scale), Weight((low + high) * scale, 2 * scale)
    return (Weight((high - low) * scale),)
