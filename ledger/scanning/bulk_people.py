"""People, in DuckDB: whether each has one row, and with --per-person each one's value."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ledger.scanning import labels
from ledger.scanning.causes import BLANK_ID, TWO_LABELS, BadCell
from ledger.scanning.layout import Layout
from ledger.scanning.summary import Sums
from ledger.sources import duck
from ledger.values import names

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# Printable ASCII with no outer spaces and no point. For these, the label's key is simply the lower case.
_SIMPLE = r"[!-\-/-~](?:[ -\-/-~]*[!-\-/-~])?"


class Kind(NamedTuple):
    """What Python made of the rows that share a `signature`. `value` is for those whose cell SQL could not read."""

    signature: int
    group: tuple[str, ...]
    value: float | None


def with_keys(connection: "DuckDBPyConnection", rows: str, *, is_typed: bool) -> str:
    """A query for `rows`, which has `id`, with `person`: equal for ids that are one, and NULL for a blank.

    SQL folds the simple ids, and Python the others.
    """
    if is_typed:
        return f"SELECT *, CASE WHEN NOT isnan(CAST(id AS DOUBLE)) THEN id END AS person FROM ({rows})"
    is_simple = f"regexp_full_match(id, {duck.literal(_SIMPLE)})"
    others = [id for (id,) in connection.execute(f"SELECT DISTINCT id FROM ({rows}) WHERE NOT {is_simple}").fetchall()]
    if not others:
        return f"SELECT *, lower(id) AS person FROM ({rows})"
    # As hex, so that no id can hold the separator.
    lists = [" ".join(text.encode().hex() for text in texts) for texts in (others, map(labels.key, others))]
    unpacked = "decode(unhex(unnest(string_split(?, ' '))))"
    connection.execute(f"CREATE OR REPLACE TEMP TABLE folded AS SELECT {unpacked} AS id, {unpacked} AS key", lists)
    return f"SELECT *, nullif(coalesce(key, lower(id)), '') AS person FROM ({rows}) LEFT JOIN folded USING (id)"


def per_person(
    connection: "DuckDBPyConnection", layout: Layout, rows: str, kinds: Sequence[Kind], sums: str, *, is_typed: bool
) -> Iterator[tuple[tuple[str, ...], Sums]]:
    """Each group's sums over people. `rows` has `id`, `signature`, `size`, `present` and `total`.

    `sums` is the SQL for the fields of `Sums`, from a column named `number`.
    """
    groups = sorted({kind.group for kind in kinds})
    spelled = {group: index for index, group in enumerate(groups)}
    folded = {tuple(map(names.fold, group)): index for group, index in spelled.items()}
    places = {group: f"{index}, {folded[tuple(map(names.fold, group))]}" for group, index in spelled.items()}
    listed = ", ".join(
        f"({each.signature}::UBIGINT, {places[each.group]}, {duck.double(each.value)})" for each in kinds
    )
    kept = f"SELECT * FROM ({rows}) JOIN (VALUES {listed}) AS kinds(signature, spelling, label, odd) USING (signature)"
    values = "sum(CASE WHEN odd IS NULL THEN present ELSE size END)" if layout.request.per_person == "mean" else "1"
    people = (
        f"SELECT person, min(spelling) AS spelling, min(label) <> max(label) AS is_split, "
        f"sum(coalesce(odd * size, total)) / {values} AS number "
        f"FROM ({with_keys(connection, kept, is_typed=is_typed)}) GROUP BY person"
    )
    query = f"SELECT spelling, bool_or(person IS NULL), bool_or(is_split), {sums} FROM ({people}) GROUP BY spelling"
    for spelling, is_blank, is_split, *figures in connection.execute(query).fetchall():
        if is_blank or is_split:
            raise BadCell(BLANK_ID if is_blank else TWO_LABELS)
        yield groups[spelling], Sums._make(figure or 0 for figure in figures)
