"""Builds the SQL of the views that auditors query. docs/reference/views.md lists their columns.

Verification compares this SQL with the views that a ledger holds, so a released format's SQL must never change.
"""

import functools
from json import dumps, loads

from ledger.store import shorthand

_LIVE = "NOT EXISTS (SELECT 1 FROM entries AS v WHERE v.voids = entries.id)"
_SPENDS = f"kind IN ('release', 'record') AND {_LIVE}"
# The columns in which a later entry ends a hold.
_SETTLING_LINKS = ("accepts", "corrects", "withdraws")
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


def document(dialect: str, format: int) -> str:
    """Return an SQL expression for an entry's stored text as JSON, for the views of a ledger of this format.

    In a PostgreSQL database that is not UTF-8, one letter outside its encoding would make a whole query fail. So from
    format 3, such a database gets JSON whose strings keep their Unicode escapes.
    """
    if dialect == "sqlite":
        return "content"
    if format == 2:
        return _POSTGRESQL_JSON
    return f"CASE getdatabaseencoding() WHEN 'UTF8' THEN {_POSTGRESQL_JSON} ELSE {ascii_document(dialect)} END"


def ascii_document(dialect: str) -> str:
    r"""Return an SQL expression for an entry's stored text as JSON whose strings keep their Unicode escapes.

    A field read from it has `\u00e9` in place of "é", which a database in any encoding can hold. `unescaped` turns such
    a field back into the real text.
    """
    text = r"replace(replace(content, '\\', '\u005c'), '\u', '\\u')"
    return text if dialect == "sqlite" else f"CAST({text} AS json)"


def unescaped(text: str | None) -> str | None:
    r"""Return the real text of a field that was read from `ascii_document`. None stays None.

    Stock phrases that were shortened for storage are expanded, and escapes such as `\u00e9` are decoded.
    """
    if not text:
        return text
    expanded = shorthand.expanded(text, [None] * len(shorthand.COLUMNS))
    # Writing JSON doubles the backslash of each escape. With that undone, reading the JSON decodes the escapes.
    return str(loads(dumps(expanded).replace("\\\\u", "\\u")))


def field_of(dialect: str, json: str, name: str, index: int | None = None) -> str:
    """Return SQL for the field `name` of the SQL expression `json`, or for item `index` of that field's list."""
    if dialect == "sqlite":
        path = name if index is None else f"{name}[{index}]"
        return f"json_extract({json}, '$.{path}')"
    return f"{json} ->> '{name}'" if index is None else f"{json} -> '{name}' ->> {index}"


def text_of(dialect: str, format: int, json: str, *path: str) -> str:
    """Return SQL for a field that holds a user's text, at `path` within the SQL expression `json`.

    Stock phrases are stored as short marks, even within a user's text. From format 5, this SQL expands them. It expands
    only the one field: expanding the whole entry made the views ten times as slow.
    """
    if dialect == "sqlite":
        field = f"'$.{'.'.join(path)}'"
        if format < 5:
            return f"json_extract({json}, {field})"
        # Given two paths, SQLite returns a JSON array, in which the text keeps its escapes.
        as_array = f"json_extract({json}, {field}, {field})"
        return f"json_extract({shorthand.expanding_sql(dialect, as_array)}, '$[0]')"
    parent = json + "".join(f" -> '{name}'" for name in path[:-1])
    if format < 5:
        return f"{parent} ->> '{path[-1]}'"
    stored = f"CAST({parent} -> '{path[-1]}' AS text)"
    return f"CAST({shorthand.expanding_sql(dialect, stored)} AS json) #>> '{{}}'"


def columns_of(dialect: str, entry: str) -> str:
    """Return SQL for a table `c` that has a row for each column of a release, with the column's JSON in `value`.

    `entry` is an SQL expression for the release's JSON. If that has no `columns` list, it is itself the only row.
    """
    if dialect == "sqlite":
        return f"json_each(coalesce(json_extract({entry}, '$.columns'), '[' || {entry} || ']')) AS c"
    return f"json_array_elements(coalesce({entry} -> 'columns', json_build_array({entry}))) AS c"


def queries(dialect: str, format: int) -> dict[str, str]:
    """Return the SELECT statement of each view, by the view's name, for a ledger of this format.

    Format 1 has `releases`, format 2 adds `release_groups`, and format 3 adds `release_columns`. The SQL for an earlier
    format must stay as it is, or ledgers of that format would fail verification.
    """
    instant, number = _TYPES[dialect]
    dated = f"CAST(released_at AS {instant}) AS released_at"
    figures = (
        f"CAST(epsilon AS {number}) AS epsilon, CAST(sensitivity AS {number}) AS sensitivity, "
        "noise_scale, unit, group_size, mean"
    )
    if format == 1:
        return {"releases": f"SELECT id, kind, {dated}, analyst, roster, {figures} FROM entries WHERE {_SPENDS}"}

    content, field = document(dialect, format), functools.partial(field_of, dialect)
    text = functools.partial(text_of, dialect, format)
    roster = "coalesce(merged.name, roster) AS roster"
    entries = f"entries LEFT JOIN ({_MERGED}) AS merged ON merged.wrong = roster_key"

    def descriptive_columns(column: str) -> str:
        """Return the SELECT items that describe a figure and its status. `column` is SQL for its column's JSON."""
        return (
            f'{text(column, "column")} AS "column", {text(content, "purpose")} AS purpose, job, period, '
            f"{text(content, 'by_public')} AS by_public, {text(content, 'where_public')} AS where_public, "
            "(SELECT w.id FROM entries AS w WHERE w.withdraws = entries.id) AS withdrawn_by, "
            "(SELECT c.id FROM entries AS c WHERE c.corrects = entries.id) AS superseded_by"
        )

    def estimate(json: str) -> str:
        """Return the SELECT items for the group size, mean, error and 95% interval in a JSON expression."""
        ends = {f"interval_95_{end}": field(json, "interval_95", index) for index, end in enumerate(["low", "high"])}
        fields = {"mean": field(json, "mean"), "mean_error": field(json, "mean_error"), **ends}
        floats = (f"CAST({sql} AS double precision) AS {name}" for name, sql in fields.items())
        return f"CAST({field(json, 'group_size')} AS bigint) AS group_size, {', '.join(floats)}"

    def groups_of(json: str) -> str:
        """Return SQL for a table with a row for each item in the `groups` list of a JSON expression."""
        return f"json_each({json}, '$.groups')" if dialect == "sqlite" else f"json_array_elements({json} -> 'groups')"

    def scale(*jsons: str) -> str:
        """Return the SELECT items for the bounds, sensitivity and noise scale, each from the first JSON that has it."""
        types = {"lower": number, "upper": number, "sensitivity": number, "noise_scale": "double precision"}
        candidates = {name: ", ".join(field(json, name) for json in jsons) for name in types}
        return ", ".join(
            f'CAST(coalesce({candidates[name]}, NULL) AS {sql_type}) AS "{name}"' for name, sql_type in types.items()
        )

    releases = (
        f"SELECT id, kind, {dated}, analyst, {roster}, {figures}, CAST(coalesce(delta, '0') AS {number}) AS delta, "
        f"epsilon IS NULL AS exact, {descriptive_columns(content)}"
    )
    # The other views have no epsilon, which a sum over their rows would count many times.
    groups = f'SELECT entries.id, {dated}, {roster}, {text("g.value", "group")} AS "group", {estimate("g.value")}'
    if format == 2:
        return {
            "releases": f"{releases} FROM {entries} WHERE {_SPENDS}",
            "release_groups": f"{groups}, unit, {descriptive_columns(content)} "
            f"FROM {entries} CROSS JOIN {groups_of(content)} AS g WHERE group_means IS NOT NULL",
        }
    has_one_sum = f"{field(content, 'ignore_missing')} IS NULL"
    # PostgreSQL can replace a view only if its new columns come last.
    private = named = ""
    if format >= 4:
        has_one_sum += f" AND {field(content, 'by_private')} IS NULL"
        private = f", {text(content, 'by_private', 'column')} AS by_private"
        named = f"{private}, coalesce({text('c.value', 'name')}, {text('c.value', 'column')}) AS name"
    held = ""
    if format >= 5:
        later = (f"NOT EXISTS (SELECT 1 FROM entries AS s WHERE s.{link} = entries.id)" for link in _SETTLING_LINKS)
        held = f", (held_against IS NOT NULL AND {' AND '.join(later)}) AS held"
    dimensions = (
        f"CASE WHEN kind = 'release' THEN coalesce(CAST({field(content, 'noise_dimensions')} AS integer), "
        f"CASE WHEN {has_one_sum} THEN 1 ELSE 2 END) END AS noise_dimensions"
    )
    of_column = (
        f"{text('c.value', 'unit')} AS unit, {descriptive_columns('c.value')}, {text('c.value', 'title')} AS title"
    )
    columns = f"{entries} CROSS JOIN {columns_of(dialect, content)}"
    return {
        "releases": f"{releases}, {dimensions}{private}{held} FROM {entries} WHERE {_SPENDS}",
        "release_columns": f"SELECT entries.id, {dated}, {roster}, {estimate('c.value')}, {of_column}, "
        f"{scale('c.value')}{named}{held} FROM {columns} WHERE kind = 'release'",
        "release_groups": f"{groups}, {of_column}, {scale('g.value', 'c.value')}{named}{held} "
        f"FROM {columns} CROSS JOIN {groups_of('c.value')} AS g WHERE group_means IS NOT NULL",
    }
