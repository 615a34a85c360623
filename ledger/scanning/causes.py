"""Why a cell cannot be used, and what to do. Each text follows the column's name, and never quotes the cell."""

NOT_A_NUMBER = "is not a number. Mend the cell"
NOT_TEXT = "has bytes that are not UTF-8. Name the file's encoding with --encoding, such as cp1252"
MISSING = "is blank or marked as missing. Fill it in, or declare a public stand-in with --fill-missing VALUE"
INFINITE = "is infinite, or too large to compute with. Mend the cell"
DOUBTFUL = 'has two readings, as a decimal and as thousands. State the decimal mark with --decimal "." or --decimal ","'
SECOND_HEADER = "holds the column's name, as a second header would. Delete the row"
BLANK_OR_REPEATED = "is blank or repeats. Give each person one row"


class BadCell(Exception):
    """Its text is a cause like those above."""


def about(column: str | None, cause: object) -> str:
    return f'"{column}" {cause}' if column else f"the value {cause}"
