"""Accepts or refuses a table's summary, by the same rules whichever route made it."""

from collections.abc import Iterable, Sequence

from ledger import limits
from ledger.errors import CellRefusal, Named, NotArrived, Refusal, Text, joined, message
from ledger.model.requests import ReleaseRequest
from ledger.privacy.mechanism import GroupSum
from ledger.scanning import groups, labels
from ledger.scanning.causes import MISSING, NO_CODE, NOT_A_NUMBER, ROW_FOR_EACH_ANSWER, BadCell, about, about_value
from ledger.scanning.checks import edges, shapes
from ledger.scanning.layout import Layout
from ledger.scanning.summary import NO_LINE, LinesByCause, Summary, TailRow
from ledger.sources.titles import names_a_person
from ledger.values.names import column_key

_VOUCH = message("if it is a person, state the size with {group_size=N}")
_STATE_THE_SIZE = message(
    "{group_size=N}, where N is the number of people on your roster, checks that there are as many rows."
)
_DROPS_LAST_ROWS = message(
    "has only text columns, so its format loses the last people if they have no value. "
    "State the size with {group_size=N}"
)
_UNDER_A_MERGE = (
    "this row has nothing but a merged cell from above, so it may be a spacer or a person with no value. "
    "Delete it; if it is a person, type NA as their value"
)


def verdict(summary: Summary, request: ReleaseRequest, layout: Layout | None, min_size: int) -> list[GroupSum]:
    """Return each group's exact sums, or raise a Refusal that says what is wrong with the table.

    `layout` is None for a database, whose rows are all records and have no order. A table with fewer than `min_size`
    people raises NotArrived. Empty rows that the stated size shows to be people are added to `summary`.
    """
    # A table that is too short even with its bad rows is reported as not yet arrived, instead of as faulty.
    if summary.problems and not summary.stopped_at and summary.size + summary.bad_rows < min_size:
        raise NotArrived(f"{summary.source} has fewer rows than min_group_size, {min_size:,}.")
    problems = _problems_by_line(summary, layout) if layout else summary.problems
    if problems:
        raise _refusal(summary.source, layout.table.row_word if layout else "", problems)
    if layout and layout.table.drops_empty_last_rows and request.assumes_one_row_per_person and request.allows_missing:
        raise Refusal(message("{} {}.", summary.source, _DROPS_LAST_ROWS))
    if layout and (missing := _empty_rows_that_are_people(summary, layout)):
        labels_of_empty_row = tuple(rule("") for rule in layout.label_rules)
        summary.add(labels_of_empty_row, summary.blank(missing))
    _check_spellings(summary, request)
    _check_size(summary, request, min_size)
    _check_filters(summary, request)
    return groups.of(summary, request)


def _problems_by_line(summary: Summary, layout: Layout) -> LinesByCause:
    """Return `summary.problems`, after adding every other cause for refusal that belongs to a line.

    Those causes are rows that may not be people (a second header, a subtotal, a footer), and empty rows that must be
    people but cannot be used.
    """
    problems = summary.problems
    people_in_empty_rows = _empty_rows_that_are_people(summary, layout)
    # The user has vouched for every row if the size that they stated counts them all as people.
    row_count = summary.size + summary.bad_rows + people_in_empty_rows
    vouched = not summary.stopped_at and layout.request.group_size == row_count
    if layout.checks_each_row:
        _add_doubts(problems, summary, layout)
    elif people_in_empty_rows:
        _add_forbidden_blanks(problems, layout, summary.empty_rows.first[:people_in_empty_rows])
    _add_rows_under_a_merge(problems, summary, layout, people_in_empty_rows)
    if layout.table.free_form:
        _add_second_header(problems, summary, layout, vouched)
    if summary.stopped_at:  # The table's end was not reached, so no footer can be judged.
        problems.drop([line for lines in problems.values() for line in lines if line > summary.stopped_at])
    elif footer := edges.footer(layout, summary, vouched=vouched):
        _replace(problems, _footer_cause(layout, footer, vouched), [row.line for row in footer])
    elif layout.checks_each_row and (last := edges.far_last_row(layout, summary)):
        problems.add(_far_last_row_cause(layout.request), last.line)
    return problems


def _add_forbidden_blanks(problems: LinesByCause, layout: Layout, lines: Sequence[int]) -> None:
    """Add a problem for each value or label that may not be blank. `lines` are empty rows that count as people."""
    for measure in layout.request.measures:
        if not measure.allows_missing:
            problems.add(about(measure.column, MISSING), *lines)
    try:
        for rule in layout.label_rules:
            rule("")
    except BadCell as bad:  # Only a private label can be refused for being blank.
        problems.add(about(layout.request.protected_columns[-1], bad.cause), *lines)


def _add_rows_under_a_merge(
    problems: LinesByCause, summary: Summary, layout: Layout, people_in_empty_rows: int
) -> None:
    """Refuse a sheet's rows that are empty but for a merged cell from above, if they may be people with no value.

    Say "Sales" is merged down five rows, and one has no salary. That row reads as empty, yet with a salary it would
    count in Sales. The group's published size would thus show whether that person has a value.
    """
    may_be_people = people_in_empty_rows or (layout.checks_each_row and layout.columns.person is None)
    if summary.empty_under_a_merge.count and layout.request.allows_missing and may_be_people:
        _replace(problems, _UNDER_A_MERGE, summary.empty_under_a_merge.first)


def _add_second_header(problems: LinesByCause, summary: Summary, layout: Layout, vouched: bool) -> None:
    """Add a problem for the rows at the top that look like a second header, if there are any.

    `vouched` means that the stated size counts every row as a person, so advice to state the size would not help.
    """
    header = edges.extra_header(layout, summary.top, vouched=vouched)
    if not header:
        return
    lines = [line for line, _ in header]
    skip = Named("skip_after_header", (layout.request.skip_after_header or 0) + len(header))
    cause = message("this may be a second header, such as a row of units. Leave it out with {}", skip)
    # If one of these lines was refused for its text, keep that advice too, in case the row is a person.
    if cell_cause := _cause_about_text(problems, layout.request, lines):
        _replace(problems, message("{}; if it is a person, {}", cause, cell_cause), lines)
    else:
        _replace(problems, cause if vouched else message("{}; {}", cause, _VOUCH), lines)


def _cause_about_text(problems: LinesByCause, request: ReleaseRequest, lines: Sequence[int]) -> Text | None:
    """Return the first cause that refuses one of these lines for having text in place of a value, or None."""
    for measure in request.measures:
        for fault in (NOT_A_NUMBER, NO_CODE):
            cause = about_value(measure, fault)
            if not set(lines).isdisjoint(problems.get(cause, [])):
                return cause
    return None


def _footer_cause(layout: Layout, footer: Sequence[TailRow], vouched: bool) -> Text:
    """Return the words that refuse these last rows as totals or notes, and advise --skip-footer.

    They also offer --group-size, in case the rows are people. That is left out where it would not lift the refusal:
    the stated size already counts the rows (`vouched`), or one has a label such as "Total".
    """
    skip = Named("skip_footer", (layout.request.skip_footer or 0) + len(footer))
    cause = message("this looks like a total or a note, not a person. Leave it out with {}", skip)
    is_labelled = any(shapes.is_labelled_total(layout, row.cells) for row in footer)
    return cause if vouched or is_labelled else message("{}; {}", cause, _VOUCH)


def _far_last_row_cause(request: ReleaseRequest) -> Text:
    """Return the words that refuse a last row whose value is so large that it may be a total."""
    return message(
        "this last row lies far above {bounds}, so it may be a total. If it is a person, such as a top earner, "
        "state the size with {group_size=N}. If it is not, leave it out with {}",
        Named("skip_footer", (request.skip_footer or 0) + 1),
    )


def _replace(problems: LinesByCause, cause: Text, lines: Sequence[int]) -> None:
    """Make `cause` the only problem on these lines. A row that is not a person needs no other mending."""
    problems.drop(lines)
    problems.add(cause, *lines)


def _add_doubts(problems: LinesByCause, summary: Summary, layout: Layout) -> None:
    """Add to `problems` the rows that may not be people, and the empty rows that may be.

    This is for a table with no --group-size, where no count would expose such rows. A row with one filled cell may be a
    heading, but if most rows of a fully read table are like that, they are taken for people.
    """
    lone = summary.rows_with_one_cell
    if lone.count and (summary.stopped_at or 2 * lone.count <= summary.over_rows(0).size + summary.bad_rows):
        _replace(problems, shapes.ONE_CELL, lone.first)
    for cause, lines in summary.doubts.items():
        _replace(problems, cause, lines)
    if line := edges.first_subtotal(layout, summary.top):
        problems.drop([line])
        problems.add(shapes.SUBTOTAL, line)
    # With one column, any empty row is in doubt. With more, only those that stand between people are.
    empty = summary.empty_rows if layout.table.has_one_column else summary.empty_between
    if empty.count and summary.top and _empty_row_may_be_a_person(layout):
        cause = message("an empty row may be a person with no value. Delete it, or settle it with {group_size=N}")
        problems.add(cause, *empty.first)


def _empty_row_may_be_a_person(layout: Layout) -> bool:
    """Return True if a person with no value could appear in this table as a wholly empty row.

    That is so if it has one column, or no column but the values and the private label. It is also so if blank values
    are allowed and nothing else must be filled in: there is no --person-column, and the filter would keep an empty row.
    """
    has_no_id = layout.columns.person is None and layout.keeps([""] * layout.width)
    return layout.table.has_one_column or not layout.other_indexes or (layout.request.allows_missing and has_no_id)


def _empty_rows_that_are_people(summary: Summary, layout: Layout) -> int:
    """Return how many empty rows must be people with no value, for the table to have its stated size.

    Return 0 if no size is stated, or if the empty rows cannot make up the difference.
    """
    size, filled = layout.request.group_size, summary.size + summary.bad_rows
    if size == "auto" or summary.stopped_at or not filled or not _empty_row_may_be_a_person(layout):
        return 0
    shortfall = size - filled
    return shortfall if 0 < shortfall <= summary.empty_rows.count else 0


def _refusal(source: str, row_word: str, problems: LinesByCause) -> Refusal:
    """Return a refusal with a sentence for each of the first few causes, in order of their lines.

    A sentence reads as 'pay.csv, line 3, line 9: "salary" is blank.' `row_word` is the format's word for "line".
    """
    most, sentences = limits.MAX_LINES_NAMED, []
    for cause, lines in sorted(problems.items(), key=lambda item: min(item[1]))[:most]:
        locations = [f"{row_word} {line}" for line in sorted(set(lines))[:most] if line != NO_LINE]
        sentences.append(
            message("{}{}: {}.", ", ".join([source, *locations]), " and others" if len(lines) > most else "", cause)
        )
    return CellRefusal(joined("\n", sentences))


def _check_spellings(summary: Summary, request: ReleaseRequest) -> None:
    """Refuse a filter that has kept no row and never could, so that a scheduled job does not wait for ever."""
    for index, (column, wanted) in enumerate(request.filters.items()):
        if not summary.matched_labels[index] and (objection := summary.spellings[index].objection(column, wanted)):
            raise Refusal(message("{}: {}", summary.source, objection))


def _check_size(summary: Summary, request: ReleaseRequest, min_size: int) -> None:
    """Refuse a table that has nobody, has fewer people than `min_size`, or differs from the stated --group-size."""
    name, size, stated = summary.source, summary.size, request.group_size
    either = '" or "'
    which = " and".join(f' where "{column}" is "{either.join(kept)}"' for column, kept in request.filters.items())
    rows = "people" if request.per_person else "rows"
    if not size:
        raise NotArrived(f"{name} has no rows{which}.")
    if size < min_size:
        raise NotArrived(f"{name} has fewer {rows}{which} than min_group_size, {min_size:,}.")
    if stated == "auto" or size == stated:
        return
    # This completes "has more" or "has fewer", as in 'rows where "site" is "A" than --group-size 40'.
    than = message("{}{} than {}", rows, which, Named("group_size", stated))
    if size > stated:
        raise _more_than_stated(name, than, request)
    raise _fewer_than_stated(name, than)


def _more_than_stated(source: str, than: Text, request: ReleaseRequest) -> Refusal:
    """Return the refusal of a table that exceeds its stated size. `than` is like "rows than --group-size 40"."""
    likeliest_cause = (
        "one person under two ids"
        if request.per_person
        else message("several rows a person, which {per_person} combines")
    )
    return Refusal(
        message(
            "{} has more {}. Likely causes: {}; totals, headings "
            "or notes among the rows; people who are not on the roster. {person_column} checks the ids. "
            "{}.",
            source,
            than,
            likeliest_cause,
            ROW_FOR_EACH_ANSWER,
        )
    )


def _fewer_than_stated(source: str, than: Text) -> Refusal:
    """Return the refusal of a table that is short of its stated size. `than` is like "rows than --group-size 40"."""
    return Refusal(
        message(
            "{} has fewer {}. Likely causes: the export was filtered or cut "
            "short; people with no value were dropped; a stray quotation mark has joined rows; the roster has changed.",
            source,
            than,
        )
    )


def _check_filters(summary: Summary, request: ReleaseRequest) -> None:
    """Refuse a filter's label that no row has. With no stated size, nothing else would show that it is mistyped."""
    if request.group_size != "auto":
        return
    for index, (column, wanted) in enumerate(request.filters.items()):
        if unmatched := [f'"{label}"' for label in wanted if labels.key(label) not in summary.matched_labels[index]]:
            raise Refusal(
                message(
                    '{} has no row where "{}" is {}, so the mean would be of the filter\'s other values alone. '
                    "Check the spelling in {where_public}. If nobody has that label, state the size with "
                    "{group_size=N}, which settles it.",
                    summary.source,
                    column,
                    " or ".join(unmatched[: limits.MAX_LINES_NAMED]),
                )
            )


def check_a_row_is_a_person(source: str, titles: Iterable[str], request: ReleaseRequest) -> None:
    """Refuse a release that only assumes one row for each person, and list the ways to show it.

    Each further row of a person would cost them the epsilon again. This reads the column titles alone. The user's word,
    --one-row-per-person, is accepted only if none of these titles seems to name people.
    """
    if not request.assumes_one_row_per_person:
        return
    private_keys = set(map(column_key, request.protected_columns))
    id_titles = (title.strip() for title in titles if names_a_person(title) and column_key(title) not in private_keys)
    if id_title := next(id_titles, None):
        cause = f'{source} has the column "{id_title}", which seems to name people, so it can be checked for repeats'
        raise _unproven_rows(cause, _ways_with_id_column(id_title))
    if not request.one_row_per_person:
        raise _unproven_rows(f"Nothing shows that each row of {source} is another person", _ways_without_id_column())


def _ways_with_id_column(title: str) -> list[Text]:
    """Return the advice for a table whose column `title` seems to hold ids: check them, or state the number of people.

    Either would show that nobody has two rows. --per-person is not offered yet, since only the title has been read:
    a column "patient" may hold just 0 and 1, and combining rows by it would leave two people.
    """
    return [
        message("{} checks the ids.", Named("person_column", title, is_quoted=True)),
        message('{} Choose this if "{}" holds no ids, but a category such as 0 and 1.', _STATE_THE_SIZE, title),
    ]


def _ways_without_id_column() -> list[Text]:
    """Return the advice on how to show that nobody has two rows, for a table in which no column seems to hold ids."""
    return [
        message(
            "{person_column=COLUMN} checks the ids, and with {per_person=sum} or mean it combines a person's rows."
        ),
        _STATE_THE_SIZE,
        message("{one_row_per_person=True} records your word for it."),
    ]


def _unproven_rows(cause: str, ways: list[Text]) -> Refusal:
    """Return a refusal that gives `cause`, and lists the `ways` to show that each row is another person."""
    opening = f"{cause}. A person with two rows would pay the epsilon twice. Give one of these:"
    return Refusal(message("{}\n{}.", joined("\n  ", [opening, *ways]), ROW_FOR_EACH_ANSWER))
