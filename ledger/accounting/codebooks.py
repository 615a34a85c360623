"""Reads a codebook, the table that describes each column to release, from a file, a frame or a list of dicts."""

from collections.abc import Iterator, Mapping
from typing import Any

from ledger import limits, sources
from ledger.errors import InvalidOption, Refusal, message
from ledger.model.codebook import Codebook, CodebookRow, problem
from ledger.model.options import as_list, is_collection
from ledger.model.requests import FileOptions, ReleaseRequest
from ledger.sources import numerals
from ledger.sources.failures import hiding_raw_values
from ledger.sources.table import Reading, SourceTable, as_text, no_shortcut
from ledger.values import formulas, names


def request_of(
    options: Mapping[str, Any], *, needs_a_column: bool = False, codebook_alias: str | None = None
) -> ReleaseRequest:
    """Return the validated request for a release's options, reading its codebook if it names one.

    Without a codebook, `bounds` is required, and so is `column` if `needs_a_column`: only data in memory may go without
    one. `codebook_alias` is what messages call the codebook, in place of its path.
    """
    if options.get("codebook") is None:
        return ReleaseRequest.parse(options, ["column", "bounds"] if needs_a_column else ["bounds"])
    try:
        source = sources.Source(options["codebook"], alias=codebook_alias)
        codebook = _read(source, FileOptions.parse({"decimal": options.get("decimal")}))
    except Refusal as refusal:
        raise InvalidOption("codebook", message("cannot be used. {}", refusal.args[0])) from None
    return ReleaseRequest.parse({**options, "codebook": codebook})


def _read(source: sources.Source, options: FileOptions) -> Codebook:
    """Return the codebook's parsed rows, keyed by where each one is, such as "book.csv, line 3".

    Empty rows are skipped. Any other row that cannot be used is refused.
    """
    codebook: Codebook = {}
    with (
        hiding_raw_values(source.typed_name),
        sources.open_table(source, Reading(("column",), options, whole_rows=True)) as table,
    ):
        indexes = _header_indexes(table)
        for number, cells in table.rows(no_shortcut):
            if not any(map(as_text, cells)):
                continue
            location = table.describe_lines([number])
            if table.free_form:
                cells = [formulas.unguarded(cell) if isinstance(cell, str) else cell for cell in cells]
            if len(cells) != len(table.header):
                raise problem(
                    location, "the row has more or fewer fields than the header. Put quotes around its codes."
                )
            untitled = [cell for title, cell in zip(table.header, cells, strict=True) if not names.column_key(title)]
            if any(map(as_text, untitled)):
                raise problem(
                    location, 'a cell has no header. If it is only for people to read, head its column "note".'
                )
            if len(codebook) == limits.MAX_COLUMNS:
                raise problem(location, f"a codebook may have {limits.MAX_COLUMNS:,} rows at most.")
            try:
                codebook[location] = CodebookRow.parse(
                    {name: _parse_cell(name, cells[index], options) for name, index in indexes.items()}
                )
            except InvalidOption as error:
                raise problem(location, error.as_field) from None
    if not codebook:
        raise Refusal(f"{source.typed_name} has no rows.")
    return codebook


def _header_indexes(table: SourceTable) -> dict[str, int]:
    """Return the column index of each codebook header in the table. Headers that start with "note" are skipped.

    An unknown header, such as "reverse", is refused, since ignoring it would silently give another figure.
    """
    indexes = {}
    for title in table.header:
        key = names.column_key(title)
        if key in CodebookRow.options():
            indexes[key] = table.index(key)  # Refuses one that is there twice.
        elif key and not key.startswith("note"):
            raise problem(
                table.name,
                f'the header "{title}" is not known.{names.suggestion(title, CodebookRow.options())} '
                f"The headers are {', '.join(CodebookRow.options())} and note. "
                f'If its column is only for people to read, rename it to "note {title}".',
            )
    return indexes


def _split_codes(text: str) -> Iterator[str]:
    """Yield each "answer=number" in a cell of codes.

    A semicolon ends a code only after its "=", so an answer may hold one: "Yes; often=2;No=0" gives "Yes; often=2" and
    "No=0". A line break always ends a code.
    """
    for line in text.split("\n"):
        parts: list[str] = []
        for part in line.split(";"):
            if parts or part.strip():
                parts.append(part)
            if "=" in part:
                yield ";".join(parts)
                parts = []
        if parts:
            yield ";".join(parts)


def _parse_cell(name: str, cell: Any, options: FileOptions) -> Any:
    """Return a codebook cell as a value for the option `name`, or None if the cell is blank.

    Codes become a list, and numbers typed as text are rewritten plainly, using the file's decimal mark. A cell of data
    in memory may already be a list or a dict.
    """
    if is_collection(cell):
        if name not in ("codes", "score", "theme"):
            raise InvalidOption(name, "must be one text or one number, not several.")
        return cell if isinstance(cell, Mapping) else as_list(name, cell)
    if not (text := as_text(cell)):
        return None
    if not names.is_unicode(text):
        raise InvalidOption(name, "holds bytes that are not text. Save the codebook as UTF-8.")
    if name == "codes":
        return list(_split_codes(text))
    if name in ("lower", "upper", "missing") and isinstance(cell, str):
        return numerals.plain_number(name, text, options.decimal)
    return text
