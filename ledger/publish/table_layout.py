"""Lays out a table, the same way for the terminal, Markdown, a page and a notebook."""

from collections.abc import Sequence
from itertools import groupby

from ledger.derived import tables
from ledger.derived.tables import Mean, TableLine
from ledger.derived.topics import statistic
from ledger.model.entries import AnyEntry, Record, Release
from ledger.model.groups import BLANK
from ledger.publish import periods, scales, table_words
from ledger.render.shared import titles
from ledger.render.shared.blocks import DASH, Block, Cell, grid, heading
from ledger.render.shared.titles import cell
from ledger.values import figures

# One column of a table that has a row for each figure: its title and its cells.
_Listed = tuple[str, Sequence[str | Cell]]
# What stands in the place of a period that a job's table lacks.
_NO_FIGURES = "no figures"


def planned(line: TableLine, mean: Mean) -> str:
    """Return the interval that a dry run expects for a mean, as text such as "+/- 0.25".

    For a group with a private label, all the labels are taken to have equally many people.
    """
    private = line.entry.by_private
    plan = mean.estimate.planned.for_one_of(len(private.labels) if private and mean.estimate.hides_size else 1)
    return f"+/- {figures.noisy(plan.half_width, plan.mean_error)}"


def _mean_cell(line: TableLine, mean: Mean, unit: str | None, *, explains_dashes: bool) -> Cell:
    """Return the cell for a mean: the figure with its interval and mark, "withdrawn", "held", or a dash if too noisy.

    A dry run has no mean, so its cell has only the interval to expect. `explains_dashes` puts a note beside a dash.
    """
    if mean.is_withdrawn:
        return Cell("withdrawn")
    if mean.is_held:
        return Cell("held")
    if mean.estimate.too_noisy:
        return Cell(DASH, "too noisy" if explains_dashes else "")
    if mean.estimate.mean is None:
        return Cell("", planned(line, mean))
    return cell(mean.shown, unit)._replace(mark=mean.mark)


def title_cell(line: TableLine, text: str, note: str = "") -> Cell:
    """Return the cell that starts a line's row. It is indented under any themes, and stands out if it is a theme."""
    return Cell(text, note, is_theme=line.topic.is_theme, depth=line.topic.depth)


def scale_note(lines: Sequence[TableLine]) -> str:
    """Return a remark that names the scale of these lines, such as "scale 1 to 5", or "" if they share none."""
    shared_range = scales.range_of(lines)
    return f"scale {shared_range}" if shared_range else ""


def everyone_first(line: TableLine) -> list[Mean]:
    """Return a line's means with everyone's, which is stored last, moved to the front."""
    return [line.everyone, *line.group_means]


def line_heading(line: TableLine, description: str) -> str:
    """Return the heading of a line's row, such as "salary, leaving out blanks".

    The qualifiers after the title are left out if the table's `description` already ends with them. A line that has no
    title, or is not a mean, gets its full name, such as "Median of salary".
    """
    if statistic(line.entry) != "mean" or not line.topic.title:
        return table_words.figure_name(line)
    qualifiers = "".join(f", {qualifier}" for qualifier in table_words.qualifiers_of(line))
    return line.topic.title + ("" if description.endswith(qualifiers) else qualifiers)


def of_table(
    lines: Sequence[TableLine],
    description: str,
    by: Sequence[str] | None = None,
    *,
    names_scales: bool = False,
    explains_dashes: bool = False,
) -> list[Block]:
    """Lay out a table's lines, and return the blocks (ruled tables) to print.

    Several topics with several groups make grids of topics by groups. Anything else makes one list, with a row for each
    figure. `description` is the table's own, which headings need not repeat, and `by` names its label columns.
    `names_scales` gives each row's scale, and `explains_dashes` puts a note beside each dash.
    """
    is_grid = len({line.topic.key for line in lines}) > 1 and any(len(line.means) > 1 for line in lines)
    if is_grid:
        return _grids(lines, description, by, names_scales, explains_dashes)
    return [_as_list(lines, description, by, names_scales, explains_dashes)]


def of_entry(entry: AnyEntry) -> list[Block]:
    """Return the blocks that `table` prints for one entry, or none unless it has a figure or is a dry run."""
    if not isinstance(entry, Release | Record) or not (entry.has_figures or isinstance(entry, Release)):
        return []
    return of_table(tables.of_entry(entry), titles.title(entry))


def in_brief(lines: Sequence[TableLine], description: str) -> Block:
    """Return a narrow table that has one row for each line, with only its overall mean and that mean's interval."""
    body = []
    for line in lines:
        mean = _mean_cell(line, line.everyone, line.unit, explains_dashes=True)
        body.append([title_cell(line, line_heading(line, description)), Cell(mean.text), Cell(mean.note)])
    return Block("", [Cell("Figure"), Cell("Mean"), Cell("95% interval")], body)


def labelled_by(line: TableLine, by: Sequence[str] | None) -> str | None:
    """Return the columns that a line's groups are labelled by, such as "site / sex", or None if it has no groups."""
    return " / ".join(by or ()) or titles.labels_of(line.entry)


def _grids(
    lines: Sequence[TableLine], description: str, by: Sequence[str] | None, names_scales: bool, explains_dashes: bool
) -> list[Block]:
    """Return grids that have a row for each line and a column for each group, with everyone's first.

    Consecutive lines share a grid if they have the same caption, groups and sizes. The caption gives a line's origin
    (its period or entry, and any selected label), and is left empty where a reader does not need it.
    """
    has_origins = len({table_words.origin_of(line) for line in lines}) > 1
    # Entries of one column each share a grid, if their columns tell them apart.
    are_told_apart = len({line.topic.key for line in lines}) == len(lines)
    needs_origins = not are_told_apart or any(line.entry.has_several_columns for line in lines)

    gaps = periods.gaps(lines)

    def shape(line: TableLine) -> tuple[str, str | None, list[Cell]]:
        """Return what lines must share to be in one grid: its caption, its label columns and its column headings."""
        is_named = has_origins and (needs_origins or line.selection.period or line.is_average)
        is_named = is_named or bool(line.selection.label)
        groups = [
            Cell(mean.population.name or "Mean", table_words.people(mean.population.size))
            for mean in everyone_first(line)
        ]
        return table_words.origin_of(line) if is_named else "", labelled_by(line, by), groups

    blocks = []
    for (caption, labels, groups), run in groupby(lines, shape):
        alike = list(run)
        if gap := gaps.pop(alike[0].selection, None):
            blocks.append(Block(caption=gap, head=[Cell(_NO_FIGURES)], body=[]))
        body = [
            [
                title_cell(
                    line,
                    heading(line_heading(line, description), line.unit),
                    scale_note([line]) if names_scales else "",
                ),
                *(_mean_cell(line, mean, None, explains_dashes=explains_dashes) for mean in everyone_first(line)),
            ]
            for line in alike
        ]
        blocks.append(grid(caption[:1].upper() + caption[1:], labels, groups, body, has_everyone=True))
    return blocks


def _without_empty_columns(words: list[_Listed], numbers: list[_Listed]) -> Block:
    """Return a table of the text columns `words` and then the figure columns `numbers`, leaving out empty ones.

    Each column is given as (title, cells). A column is empty if none of the cells below its title has any text.
    """

    def kept(columns: list[_Listed]) -> list[list[Cell]]:
        """Return each column that has any text below its title, as a list of cells that starts with the title."""
        whole = [
            [Cell(item) if isinstance(item, str) else item for item in (title, *items)] for title, items in columns
        ]
        return [cells for cells in whole if any(item.text for item in cells[1:])]

    text_columns, figure_columns = kept(words), kept(numbers)
    head, *body = [list(row) for row in zip(*text_columns, *figure_columns, strict=True)]
    return Block(caption="", head=head, body=body, text_columns=len(text_columns))


def _group_name(line: TableLine, mean: Mean, column_heading: str) -> str:
    """Return the name of a mean's group for a list. Under the heading "site", "site=Lyon" is just "Lyon"."""
    name = mean.population.name or ""
    if line.selection.condition_column == column_heading and name == line.selection.label:
        return name.removeprefix(f"{column_heading}=") or BLANK
    return name


def _as_list(
    lines: Sequence[TableLine], description: str, by: Sequence[str] | None, names_scales: bool, explains_dashes: bool
) -> Block:
    """Return one table that has a row for each mean of each line.

    Every possible column is listed here, and those that come out empty are dropped. For example, "Entry" is filled only
    if there are several entries or an average, and some have no period, and "Figure" only if `description` does not
    name it. An average is marked under "Period" if any row has a period, and otherwise under "Entry".
    """
    rows, entries = [(line, mean) for line in lines for mean in line.means], {line.entry for line in lines}
    labels = {labelled_by(line, by) for line in lines} - {None}
    group_heading = str(next(iter(labels))) if len(labels) == 1 else "Group"
    has_average = any(line.is_average for line in lines)
    is_numbered = (len(entries) > 1 or has_average) and not all(line.selection.period for line in lines)
    has_periods = any(line.selection.period for line in lines)
    average_period, average_entry = (table_words.AVERAGE, "") if has_periods else ("", table_words.AVERAGE)
    is_described = {table_words.figure_name(line) for line in lines} == {description}
    cells = [_mean_cell(line, mean, line.unit, explains_dashes=explains_dashes) for line, mean in rows]
    counts = [line.present(mean) for line, mean in rows]
    words: list[_Listed] = [
        ("Period", [average_period if line.is_average else line.selection.period or "" for line, _ in rows]),
        (
            "Entry",
            [average_entry if line.is_average else str(line.entry.id) for line, _ in rows] if is_numbered else [],
        ),
        ("Figure", [] if is_described else [title_cell(line, line_heading(line, description)) for line, _ in rows]),
        ("Scale", [scales.range_of([line]) or "" for line, _ in rows] if names_scales else []),
        ("Among", [table_words.among(line) or "" for line, _ in rows]),
        (
            "By",
            [(mean.population.name and labelled_by(line, by)) or "" for line, mean in rows] if len(labels) > 1 else [],
        ),
        (group_heading, [_group_name(line, mean, group_heading) for line, mean in rows]),
    ]
    numbers: list[_Listed] = [
        ("People", [f"{mean.population.size:,}" if mean.population.size else "" for _, mean in rows]),
        ("People counted", ["" if count is None else f"about {count:,}" for count in counts]),
        (
            "Mean" if all(statistic(entry) == "mean" for entry in entries) else "Value",
            [mean_cell._replace(note="") for mean_cell in cells],
        ),
        ("95% interval", [mean_cell.note for mean_cell in cells]),
    ]
    return _with_gaps(_without_empty_columns(words, numbers), [line for line, _ in rows])


def _with_gaps(block: Block, lines: Sequence[TableLine]) -> Block:
    """Return a list with a row added for each run of periods that a job's table lacks. `lines` has each row's line."""
    gaps, body = periods.gaps(lines), []
    for line, row in zip(lines, block.body, strict=True):
        if gap := gaps.pop(line.selection, None):
            body.append([Cell(gap), *[Cell("")] * (len(row) - 2), Cell(_NO_FIGURES)])
        body.append(row)
    return block._replace(body=body)
