"""The views that auditors query. docs/reference.md lists their columns."""

import functools

_LIVE = "NOT EXISTS (SELECT 1 FROM entries AS v WHERE v.voids = entries.id)"
_SPENDS = f"kind IN ('release', 'record') AND {_LIVE}"
_TYPES = {"sqlite": ("TEXT", "REAL"), "postgresql": ("timestamptz", "numeric")}

# For each name that was merged away, the name that is left. The depth only guards against a forged cycle.
_MERGED = (
    "WITH RECURSIVE merges AS "
    "(SELECT roster_key AS wrong, merges_into AS name, merges_into_key AS name_key FROM entries "
    f"WHERE epsilon IS NULL AND merges_into IS NOT NULL AND {_LIVE}), "
    "steps AS (SELECT wrong, name, name_key, 1 AS depth FROM merges UNION ALL "
    "SELECT s.wrong, m.name, m.name_key, depth + 1 FROM steps AS s JOIN merges AS m ON m.wrong = s.name_key "
    "WHERE depth < 1000) "
    "SELECT wrong, coalesce((SELECT r.roster FROM entries AS r WHERE r.roster_key = name_key LIMIT 1), name) AS name "
    "FROM steps WHERE name_key NOT IN (SELECT wrong FROM merges)"
)
# PostgreSQL refuses JSON that holds a NUL or half a surrogate pair, as a label or a file's name may.
_POSTGRESQL_JSON = r"CAST(regexp_replace(content, '\\u0000|(?<!\\ud[89ab]..)\\udc..', '\\ufffd', 'g') AS json)"


def document(dialect: str) -> str:
    """SQL for an entry as JSON."""
    return "content" if dialect == "sqlite" else _POSTGRESQL_JSON


def field_of(dialect: str, json: str, name: str, index: int | None = None) -> str:
    if dialect == "sqlite":
        return f"json_extract({json}, '$.{name}{'' if index is None else f'[{index}]'}')"
    return f"{json} ->> '{name}'" if index is None else f"{json} -> '{name}' ->> {index}"


def queries(dialect: str, format: int) -> dict[str, str]:
    """Each view's query, by its name. Format 1's must stay as it is, for a ledger of that format to verify."""
    instant, number = _TYPES[dialect]
    dated = f"CAST(released_at AS {instant}) AS released_at"
    figures = (
        f"CAST(epsilon AS {number}) AS epsilon, CAST(sensitivity AS {number}) AS sensitivity, "
        "noise_scale, unit, group_size, mean"
    )
    if format == 1:
        return {"releases": f"SELECT id, kind, {dated}, analyst, roster, {figures} FROM entries WHERE {_SPENDS}"}

    content, field = document(dialect), functools.partial(field_of, dialect)
    roster = "coalesce(merged.name, roster) AS roster"
    about = (
        f'{field(content, "column")} AS "column", {field(content, "purpose")} AS purpose, job, period, '
        f"{field(content, 'by_public')} AS by_public, {field(content, 'where_public')} AS where_public, "
        "(SELECT w.id FROM entries AS w WHERE w.withdraws = entries.id) AS withdrawn_by, "
        "(SELECT c.id FROM entries AS c WHERE c.corrects = entries.id) AS superseded_by"
    )
    entries = f"entries LEFT JOIN ({_MERGED}) AS merged ON merged.wrong = roster_key"
    groups = "json_each(content, '$.groups')" if dialect == "sqlite" else f"json_array_elements({content} -> 'groups')"
    of_group = {
        "mean": field("g.value", "mean"),
        "mean_error": field("g.value", "mean_error"),
        "interval_95_low": field("g.value", "interval_95", 0),
        "interval_95_high": field("g.value", "interval_95", 1),
    }
    return {
        "releases": (
            f"SELECT id, kind, {dated}, analyst, {roster}, {figures}, CAST(coalesce(delta, '0') AS {number}) AS delta, "
            f"epsilon IS NULL AS exact, {about} FROM {entries} WHERE {_SPENDS}"
        ),
        # It has no epsilon, which a sum over groups would count many times.
        "release_groups": (
            f'SELECT entries.id, {dated}, {roster}, {field("g.value", "group")} AS "group", '
            f"CAST({field('g.value', 'group_size')} AS bigint) AS group_size, "
            + "".join(f"CAST({sql} AS double precision) AS {name}, " for name, sql in of_group.items())
            + f"unit, {about} FROM {entries} CROSS JOIN {groups} AS g WHERE group_means IS NOT NULL"
        ),
    }
