"""Builds a release's measures from its options and its codebook.

A measure is a column of values with its bounds and its rules for reading cells. A codebook is a table that describes
measures, one to a row, or one row for each group if bounds differ by group. A theme is a set of measures that are
averaged together.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from ledger import limits
from ledger.errors import InvalidOption, Named, Text, message
from ledger.model import options, scores
from ledger.model.groups import PrivateLabels
from ledger.model.measures import Band, Measure
from ledger.model.options import Request, option
from ledger.model.scenario import Bounds
from ledger.values import exact, names, units


def _rule_for_blanks(name: str, raw_value: object) -> Decimal | Literal["ignore"]:
    """Parse a codebook's "missing" cell, and return "ignore" or the number that stands in for a blank."""
    if str(raw_value).strip().lower() == "ignore":
        return "ignore"
    try:
        return exact.number(name, raw_value)
    except InvalidOption:
        raise InvalidOption(name, 'must be "ignore", or a number that stands in for a blank.') from None


def _yes_or_no(name: str, raw_value: object) -> bool:
    """Parse a cell that says yes or no. A spreadsheet's tick box, 1 or 0 is accepted too."""
    answer = names.label_key(str(raw_value))
    if answer in ("yes", "y", "true", "1"):
        return True
    if answer in ("no", "n", "false", "0"):
        return False
    raise InvalidOption(name, 'must be "yes", "no" or blank.')


def _title(name: str, raw_value: Any) -> str:
    """Validate a title, and return it with each run of spaces or line breaks made one space."""
    return " ".join(names.text(name, raw_value).split())


def _themes(name: str, raw_value: Any) -> tuple[str, ...] | None:
    """Parse a list of themes, or text such as "Pay; Culture". Return them without repeats, or None if it is empty."""
    parts = raw_value if isinstance(raw_value, list | tuple) else names.text(name, raw_value).split(";")
    themes = (" ".join(names.name(name, part).split()) for part in parts if str(part).strip())
    return tuple({names.column_key(theme): theme for theme in themes}.values()) or None


@dataclass(frozen=True, kw_only=True)
class CodebookRow(Request):
    """One row of a codebook. docs/reference/codebook.md describes its headers."""

    column: str = option(options.column_name, "", "", required=True)
    name: str | None = option(options.column_name, "", "")
    lower: Decimal | None = option(exact.number, "", "")
    upper: Decimal | None = option(exact.number, "", "")
    unit: str | None = option(units.parse, "", "")
    title: str | None = option(_title, "", "")
    missing: Decimal | Literal["ignore"] | None = option(_rule_for_blanks, "", "")
    codes: dict[str, Decimal | None] | None = option(options.codes, "", "")
    score: scores.Score | None = option(scores.parse, "", "")
    theme: tuple[str, ...] | None = option(_themes, "", "")
    group: tuple[tuple[str, str], ...] | None = option(options.conditions, "", "")
    clamp: bool | None = option(_yes_or_no, "", "")


# A codebook's rows, keyed by their location in the file as error messages give it.
Codebook = dict[str, CodebookRow]


class MeasureOptions(NamedTuple):
    """The parts of a `ReleaseRequest` on which its measures depend, under the same names."""

    codebook: Codebook | None
    column: tuple[str, ...] | None
    bounds: Bounds | None
    unit: str | None
    ignore_missing: bool | None
    fill_missing: Decimal | None
    code: dict[str, Decimal | None] | None
    code_other: Decimal | Literal["missing"] | None
    allow_clamping: bool | None
    decimal: str | None
    per_person: str | None
    group_columns: tuple[str, ...]
    private: PrivateLabels | None
    pool_below: int | None


_ONE_ROW_EACH = 'Only bounds may. For a second measure of one column, give its row another "name".'


def problem(location: str, cause: Text) -> InvalidOption:
    """Return the error to raise for the codebook row at `location`."""
    return InvalidOption("codebook", message("{}: {}", location, cause))


def measures(request: MeasureOptions) -> tuple[Measure, ...]:
    """Return the measures that a release asks for, from its codebook or else from its columns and bounds.

    Raise InvalidOption if the bounds are missing, if there are too many measures, or if a code that applies to all
    columns may be a real value in one of them.
    """
    if request.codebook:
        selected = _from_codebook(request, request.codebook)
    elif request.bounds is None:
        raise InvalidOption("bounds", "is required, unless a codebook gives them.")
    else:
        selected = [_from_options(request, column, request.bounds) for column in request.column or [None]]
    if sum(len(measure.every_bounds) for measure in selected) > limits.MAX_MEASURES:
        too_many = f"gives over {limits.MAX_MEASURES} pairs of a column and its bounds. Make several releases."
        raise InvalidOption("codebook" if request.codebook else "column", too_many)
    _check_shared_codes(request, [measure for measure in selected if measure.codes is request.code])
    return tuple(selected)


def _from_codebook(request: MeasureOptions, codebook: Codebook) -> list[Measure]:
    """Return the codebook's measures that the request selects, or all of them if it names no column.

    Each name in `request.column` is looked up as a measure, then as a source column, and then as a theme (a set of
    measures that are averaged together). A theme is kept and checked only if all its measures are selected.
    """
    # All three are keyed by `column_key`. A dict whose values are None serves as an ordered set of measures' names.
    rows_by_measure: dict[str, Codebook] = defaultdict(dict)
    measures_by_column: dict[str, dict[str, None]] = defaultdict(dict)
    measures_by_theme: dict[str, dict[str, None]] = defaultdict(dict)
    for location, row in codebook.items():
        name = names.column_key(row.name or row.column)
        rows_by_measure[name][location] = row
        measures_by_column[names.column_key(row.column)][name] = None
        for theme in row.theme or ():
            measures_by_theme[names.column_key(theme)][name] = None
    picked: dict[str, None] = {} if request.column else dict.fromkeys(rows_by_measure)
    for wanted in request.column or ():
        key = names.column_key(wanted)
        matches = {key: None} if key in rows_by_measure else measures_by_column.get(key) or measures_by_theme.get(key)
        if not matches:
            choices = (choice for row in codebook.values() for choice in (row.name or row.column, *(row.theme or ())))
            raise InvalidOption(
                "column", f'names "{wanted}", which the codebook lacks.{names.suggestion(wanted, choices)}'
            )
        picked |= matches
    whole_themes = [theme for theme, members in measures_by_theme.items() if members.keys() <= picked.keys()]
    measure_by_name = {name: _from_rows(request, rows_by_measure[name], whole_themes) for name in picked}
    for theme in whole_themes:
        _check_theme(
            theme, {next(iter(rows_by_measure[name])): measure_by_name[name] for name in measures_by_theme[theme]}
        )
    return list(measure_by_name.values())


def _check_theme(key: str, members: dict[str, Measure]) -> None:
    """Refuse a theme whose measures differ in bounds, unit or rule for blanks, or have bounds by group.

    A theme is the mean of all the answers to its questions, so those must be on one scale. `key` is the theme's
    `column_key`, and `members` has its measures, keyed by the location of their first codebook row.
    """
    first = next(iter(members.values()))
    theme = next(spelling for spelling in first.themes if names.column_key(spelling) == key)
    for location, measure in members.items():
        if measure.bands:
            raise problem(
                location, f'"{measure.called}" has bounds by group, so it cannot count in the theme "{theme}".'
            )
        terms = {"bounds": ["bounds"], "unit": ["unit"], "rule for blanks": ["ignore_missing", "fill_missing"]}
        for term, fields in terms.items():
            if any(getattr(measure, field) != getattr(first, field) for field in fields):
                raise problem(
                    location,
                    f'"{measure.called}" and "{first.called}" are both in the theme "{theme}", but differ in their '
                    f"{term}. Make them agree, or give each a theme of its own.",
                )


def _from_options(request: MeasureOptions, column: str | None, bounds: Bounds) -> Measure:
    """Return a measure of `column` with these bounds, which takes all its other settings from the request."""
    return Measure(
        column=column,
        bounds=bounds,
        unit=request.unit,
        ignore_missing=bool(request.ignore_missing),
        fill_missing=request.fill_missing,
        codes=request.code,
        code_other=request.code_other,
        clamp=bool(request.allow_clamping),
    )


def _from_rows(request: MeasureOptions, rows: Codebook, whole_themes: Sequence[str]) -> Measure:
    """Return the measure that these codebook rows describe, or raise InvalidOption if they do not fit together.

    A measure has several rows only if its bounds differ by group. Each row then gives one band: a group's label and its
    bounds. The rows must agree on every other setting, and those settings override the request's. The measure keeps
    only the themes whose keys are in `whole_themes`, which are those that have all their measures in the release.
    """
    first_location, first = next(iter(rows.items()))
    measure_name = first.name or first.column
    settings = _agreed_settings(request, rows, measure_name)
    bands = _bands(request, rows, measure_name, settings.get("score"))
    lowest, highest = min(b.bounds.lower for b in bands), max(b.bounds.upper for b in bands)
    measure = _from_options(request, first.column, Bounds(lowest, highest))
    measure = replace(
        measure,
        **{name: settings[name] for name in ("unit", "title", "codes", "score") if name in settings},
        name=None if names.column_key(measure_name) == names.column_key(first.column) else measure_name,
        themes=tuple(theme for theme in settings.get("theme", ()) if names.column_key(theme) in whole_themes),
        clamp=measure.clamp or bool(settings.get("clamp")),
    )
    if "codes" in settings:
        measure = replace(measure, has_codebook_codes=True, replaced_codes=tuple(request.code or ()))
    if "missing" in settings:
        is_ignored = settings["missing"] == "ignore"
        measure = replace(measure, ignore_missing=is_ignored, fill_missing=None if is_ignored else settings["missing"])
    if measure.score and (number := next(scores.unscored(measure), None)) is not None:
        raise problem(
            first_location, f'"score" gives {number} no score. Add it; or if it is no answer, code it as missing.'
        )
    stand_in = None if measure.fill_missing is None else measure.scored(measure.fill_missing)
    for location, (_, bounds) in zip(rows, bands, strict=True):
        if stand_in is not None and not bounds.lower <= stand_in <= bounds.upper:
            raise problem(location, 'the stand-in for a blank lies outside these bounds. Change it, or use "ignore".')
    return replace(measure, band_column=settings["group"], bands=tuple(bands)) if "group" in settings else measure


def _agreed_settings(request: MeasureOptions, rows: Codebook, measure_name: str) -> dict[str, Any]:
    """Return the settings, other than bounds, that one measure's codebook rows fill in. Refuse rows that disagree.

    The setting "group" is the label column by which the bounds differ.
    """
    first = next(iter(rows.values()))
    settings: dict[str, Any] = {}
    for location, row in rows.items():
        if names.column_key(row.column) != names.column_key(first.column):
            raise problem(
                location, f'an earlier row has the name "{measure_name}" too, for another column. Rename one.'
            )
        row_settings = {
            name: getattr(row, name) for name in ("unit", "title", "missing", "codes", "score", "theme", "clamp")
        }
        if row.group:
            group_column, _ = row.group[0]
            row_settings["group"] = _band_column(request, location, group_column)
        for name, value in row_settings.items():
            if value is None:
                continue
            settings.setdefault(name, value)
            if settings[name] != value:
                raise problem(
                    location, f'"{name}" differs from an earlier row\'s for "{measure_name}". {_ONE_ROW_EACH}'
                )
    return settings


def _bands(request: MeasureOptions, rows: Codebook, measure_name: str, score: scores.Score | None) -> list[Band]:
    """Return a band (a group's label and its bounds) for each of a measure's codebook rows. Refuse a repeated label."""
    bands: dict[str | None, Band] = {}
    for location, row in rows.items():
        _, label = row.group[0] if row.group else (None, None)
        band = Band(label, _bounds(request, location, row, score))
        # A stored request must still parse, so labels that clash only by `label_key` are left for the scan to refuse.
        key = None if label is None else names.id_key(label)
        if key in bands:
            group = " and this group" if row.group else ""
            raise problem(
                location, f'an earlier row has "{measure_name}"{group} too. Remove one, or give it a name of its own.'
            )
        bands[key] = band
    return list(bands.values())


def _band_column(request: MeasureOptions, location: str, column: str) -> str:
    """Return the request's spelling of `column`, whose labels decide a measure's bounds.

    Raise InvalidOption for the codebook row at `location` unless the release groups by that column as a public label,
    and pools no groups.
    """
    if request.pool_below:
        raise problem(
            location, message("bounds by group do not go with {pool_below}, since a pool would have several.")
        )
    if request.private and names.column_key(request.private.column) == names.column_key(column):
        raise problem(
            location, f'its bounds depend on "{column}", which is private. Bounds are public, so give one pair.'
        )
    for group_column in request.group_columns:
        if names.column_key(group_column) == names.column_key(column):
            return group_column
    by_public = Named("by_public", column, is_quoted=True)
    raise problem(location, message('its bounds depend on "{}". If that is public, add {}.', column, by_public))


def _bounds(request: MeasureOptions, location: str, row: CodebookRow, score: scores.Score | None) -> Bounds:
    """Return the bounds for one codebook row, filling in any that it leaves blank, or raise InvalidOption.

    `score` maps each answer to the value that is averaged. With a score, the defaults are its least and greatest
    values, but there are no defaults if each person's rows are summed. Without a score, they are the request's bounds.
    """
    defaults: Sequence[Decimal | None] = (None, None)
    if score and request.per_person != "sum":
        defaults = min(score.values()), max(score.values())
    elif request.bounds and not score:
        defaults = request.bounds.lower, request.bounds.upper
    ends = [default if end is None else end for end, default in zip((row.lower, row.upper), defaults, strict=True)]
    if None in ends:
        remedy = " with those of a person's summed scores" if score else message(", or give {bounds}")
        raise problem(location, message('"{}" lacks a bound. Fill in "lower" and "upper"{}.', row.column, remedy))
    try:
        bounds = Bounds.parse("bounds", ends, '"lower"', '"upper"')
    except InvalidOption as error:
        raise problem(location, message("the bounds {}", error.problem)) from None
    # A person's sum may well have a higher floor than any one score.
    if (
        score
        and request.per_person != "sum"
        and not all(bounds.lower <= value <= bounds.upper for value in score.values())
    ):
        raise problem(
            location, 'a score lies outside "lower" and "upper". Those are the bounds of the scores: leave them blank.'
        )
    return bounds


def _cell_bounds(measure: Measure) -> Bounds:
    """Return the range of the numbers in a measure's cells: the answers that its score maps, or else its bounds."""
    return Bounds(Decimal(min(measure.score)), Decimal(max(measure.score))) if measure.score else measure.bounds


def _check_shared_codes(request: MeasureOptions, sharing: Sequence[Measure]) -> None:
    """Refuse a numeric code that applies to measures on different scales, if it lies within any of those scales.

    For example, 9=missing, meant for a scale of 1 to 5, would also drop nine years of service. `sharing` has the
    measures that use the request's codes, and not codes of their own.
    """
    if len(set(map(_cell_bounds, sharing))) <= 1:
        return
    for text in request.code or ():
        try:
            number = exact.number("code", text.replace(",", ".") if request.decimal == "," else text.replace(",", ""))
        except InvalidOption:
            continue
        for measure in sharing:
            if _cell_bounds(measure).lower <= number <= _cell_bounds(measure).upper:
                raise InvalidOption(
                    "code",
                    f'gives {text} a meaning in every column, but it may be a real value of "{measure.column}". '
                    'Put it under "codes" in the codebook, for the columns that it is meant for.',
                )
