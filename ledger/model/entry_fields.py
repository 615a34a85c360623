"""The types of an entry's fields, for type checkers and editors. docs/reference/json.md says what each means."""

from datetime import datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Literal

from ledger.model.answers import Column, Group
from ledger.model.filters import Filter
from ledger.model.groups import PrivateLabels
from ledger.model.guarantee import Guarantee
from ledger.model.receipt import Receipt

Per = Literal["month", "quarter", "year"]
PerPerson = Literal["sum", "mean"]


class EntryFields:
    """Every entry, and every outcome, has all of these as attributes. One that does not apply to it is None.

    This class only declares them. Each kind of entry supplies the values, and narrows the types of those that it has.
    """

    recorded_at: datetime
    released_at: datetime
    analyst: str
    recorded_by: str
    roster: str
    running_epsilon: Decimal
    format: int
    previous_hash: str
    voided_by: int | None
    withdrawn_by: int | None
    superseded_by: int | None
    accepted_by: int | None

    # A release or a record has these.
    purpose: str | None
    key: str | None
    request: str | None
    source: str | None
    epsilon: Decimal | None
    delta: Decimal | None
    assumptions: tuple[str, ...] | None
    excludes: tuple[str, ...] | None

    # These belong to its columns, and are None unless all of its columns agree.
    column: str | None
    lower: Decimal | None
    upper: Decimal | None
    unit: str | None
    sensitivity: Decimal | None
    noise_scale: float | None
    group_size: int | None
    mean: float | None
    mean_error: float | None
    interval_95: tuple[float, float] | None
    ignore_missing: bool | None
    fill_missing: Decimal | None
    codes: dict[str, Decimal | None] | None
    present: float | None
    centred_sum: float | None

    # A release has these.
    per_person: PerPerson | None
    pool_below: int | None
    by_public: str | None
    by_private: PrivateLabels | None
    where_public: str | None
    filters: tuple[Filter, ...] | None
    reading: dict[str, str | bool | int] | None
    job: str | None
    period: str | None
    earlier_jobs: tuple[str, ...] | None
    held_against: int | None
    corrects: int | None

    # A record has these.
    guarantee: Guarantee | None
    statistic: str | None
    import_file: str | None
    import_row: str | None
    import_version: str | None

    # Budgets, voids, withdrawals, acceptances and declarations have these. A correction has a reason too.
    budget: Decimal | None
    per: Per | None
    voids: int | None
    withdraws: int | None
    accepts: int | None
    within: str | None
    disjoint_from: tuple[str, ...] | None
    merges_into: str | None
    reason: str | None

    if TYPE_CHECKING:  # These are worked out from the others, so they are read-only.

        @property
        def receipt(self) -> Receipt | None: ...

        @property
        def stands(self) -> bool: ...

        @property
        def is_held(self) -> bool: ...

        @property
        def columns(self) -> tuple[Column, ...] | None: ...

        @property
        def groups(self) -> tuple[Group, ...] | None: ...

        @property
        def too_noisy(self) -> bool | None: ...

        @property
        def noise_dimensions(self) -> int | None: ...
