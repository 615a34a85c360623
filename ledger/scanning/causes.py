"""Why a cell cannot be used, and what to do. Each text follows the column's name, and never quotes the cell."""

_CODES = (
    "Give each of the survey's own answers a number with --code TEXT=NUMBER, and all other text a meaning with "
    "--code-other missing or --code-other NUMBER. Codes are stored for ever, so never make one of someone's own words"
)
NOT_A_NUMBER = f"is not a number. Mend the cell, or use codes. {_CODES}"
IN_BRACKETS = (
    "is a whole number in brackets, which may be a point on a scale or a negative amount. "
    'Say what it means with a code such as --code "(2)=2", or write it with a minus sign'
)
LABELLED_BEYOND = (
    "has a labelled code outside --bounds, which may stand for no answer. "
    "Say what it means with --code NUMBER=missing or --code NUMBER=NUMBER"
)
NOT_TEXT = "has bytes that are not UTF-8. Name the file's encoding with --encoding, such as cp1252"
NO_CODE = f"is text that has no code. {_CODES}"
MISSING = (
    "is blank or marked as missing. For the mean of those who have a value, add --ignore-missing. "
    "For the mean of everyone, fill it in, or declare a public stand-in with --fill-missing VALUE"
)
INFINITE = "is infinite, or too large to compute with. Mend the cell"
DOUBTFUL = 'has two readings, as a decimal and as thousands. State the decimal mark with --decimal "." or --decimal ","'
SECOND_HEADER = "holds the column's name, as a second header would. Delete the row"
ONE_ROW_EACH = "Give each person one row, or combine their rows with --per-person sum or --per-person mean"
BLANK_OR_REPEATED = f"is blank or repeats. {ONE_ROW_EACH}"
BLANK_ID = "is blank, so this may be someone's second row. Fill it in"
TWO_LABELS = "has rows in two groups of --by-public. Give each person one label"
# What a title would be refused for, were it taken for a value.
NO_NUMBER_CAUSES = (NOT_A_NUMBER, NO_CODE, SECOND_HEADER)


class BadCell(Exception):
    """Its text is a cause like those above."""


def about(column: str | None, cause: object) -> str:
    return f'"{column}" {cause}' if column else f"the value {cause}"


def repeats(row_word: str, line: int) -> str:
    return f"is the same as on {row_word} {line}. {ONE_ROW_EACH}"
