"""The reasons why a cell cannot be used, with advice. Each follows the column's name, and never quotes the cell."""

from ledger.errors import Message, Named, Text, joined, message
from ledger.model.measures import Measure

_CODES = message(
    "If it is one of the survey's own answers, give it a number with {code=TEXT=NUMBER}, or correct "
    "the spelling of its code. If it is someone's own words, never make a code of them, since codes are stored for "
    "ever. Use {code_other=missing} or {code_other=NUMBER} for those, but only once every real answer has its code"
)
NOT_A_NUMBER = message("is not a number. Mend the cell, or use codes. {}", _CODES)
IN_BRACKETS = message(
    "is a whole number in brackets, which may be a point on a scale or a negative amount. "
    'Say what it means with a code such as {code="(2)=2"}, or write it with a minus sign'
)
LABELLED_BEYOND = message(
    "has a labelled code outside {bounds}, which may stand for no answer. "
    "Say what it means with {code=NUMBER=missing} or {code=NUMBER=NUMBER}"
)
LABEL_WITHOUT_CODE = message(
    "has a value label with no code, although a code gives another label a number. "
    "Give every label one, with {code=LABEL=NUMBER} or {code=LABEL=missing}"
)
NUMBER_OR_LABEL = message(
    "has a number that is also another value's label, so its code may be meant for either. "
    "Give every label a code, with {code=LABEL=NUMBER} or {code=LABEL=missing}"
)
LABEL_IS_ANOTHER_NUMBER = message(
    "has a value label that is a number, but not the number that is stored, so either may be meant. "
    "Give every label a code, with {code=LABEL=NUMBER} or {code=LABEL=missing}"
)
CODE_IN_ANOTHER_UNIT = message(
    "has a code as it is written or stored, but not once it is converted to {unit}. "
    "Give {unit} and {bounds} in the unit of that code"
)
PART_OF_A_CODE = (
    'has no code, but is part of an answer that holds ";". If a number was forgotten before that ";", add it. '
    "If not, give this answer a code of its own"
)
_CODE_OR_CLAMP = message(
    "Say what it means with {code=NUMBER=missing} or {code=NUMBER=NUMBER}. Take the codes from the questionnaire, not "
    "from the file: they are published. If it is a real amount that you mean to clamp, add {allow_clamping=True}, "
    'or put yes under "clamp" in the codebook'
)
OFF_THE_SCALE = message(
    'is a whole number outside the bounds of a short scale, so it may stand for an answer such as "Don\'t know". {}',
    _CODE_OR_CLAMP,
)
USUAL_CODE = message(
    "is far outside the bounds, and is a number that surveys often use for no answer, as they do -1, 98 and 9999. "
    "(In a column of 32-bit floats, 99999999 is 100000000.) {}",
    _CODE_OR_CLAMP,
)
SECOND_CURRENCY = message("is in a second currency. Convert the amounts to one, and name it with {unit}")
NO_SCORE = message(
    'is a number that has no score. If the questionnaire has it, add it under "score" in the codebook; or if it stands '
    'for no answer, put NUMBER=missing under "codes"'
)
NOT_LISTED = message(
    "is blank, or is not a label that {by_private} lists. Add the label (other), which takes in all of those. "
    "The list is published, so it must come from the questionnaire, never from the file"
)
TWO_TICKS = message(
    "has a comma between digits, which on a short scale may be two ticked answers. Say what each such pair means, as "
    'with {code="1,2=missing"}. If the comma is a decimal mark, add {decimal=","}'
)
TWO_CODES = (
    "is a number that two codes spell in different ways, as 1.1 and 1.10 do. "
    "Save the column as text, spelled as the codes are, or give both codes one meaning"
)
NOT_TEXT = message("has bytes that are not UTF-8. Name the file's encoding with {encoding}, such as cp1252")
NO_CODE = message("holds text that has no code. {}", _CODES)
_CODE_THE_OPTIONS = (
    "Take the codes from the questionnaire's own options, since they are published; or correct the cells"
)
NUMBER_IN_TEXT = message(
    "is a number with a label or a mark beside it, so {code_other} does not take it. "
    'Give such an answer a code, as in {code="5 (high)=5"}. {}',
    _CODE_THE_OPTIONS,
)
MARKED_AS_MISSING = message(
    "is a usual mark for a missing value, so {code_other} does not give it a number. Make such cells blank; or say "
    "what the mark means, with {code=MARK=missing} or {code=MARK=NUMBER}. {}",
    _CODE_THE_OPTIONS,
)
SEVERAL_TICKS = message(
    "seems to hold several ticked answers, of which one has a code, so {code_other} does not take it. Give each "
    "option a column of its own. If it is one answer, give it a code with {code=TEXT=NUMBER}. {}",
    _CODE_THE_OPTIONS,
)
REPLACED_CODE = message(
    'is named by {code}, which does not apply to a column that has "codes" in the codebook. Add that code to its '
    '"codes". If it is a real value in this column, add it there as itself, as in 9=9'
)
UNIT_NOT_CONVERTED = message(
    "has a unit that is not converted, since it or {unit} may have more than one meaning. "
    "Write every cell in the unit that {unit} names"
)
MISSING = message(
    "is blank or marked as missing. For the mean of those who have a value, add {ignore_missing=True}. "
    "For the mean of everyone, fill it in, or declare a public stand-in with {fill_missing=VALUE}"
)
INFINITE = "is infinite, or too large to compute with. Mend the cell"
DOUBTFUL = message(
    'has two readings, as a decimal and as thousands. State the decimal mark with {decimal="."} or {decimal=","}'
)
SECOND_HEADER = "holds the column's name, as a second header would. Delete the row"
ROW_FOR_EACH_ANSWER = message(
    "If each row is one answer to one question, do not combine them: give each question a column of its own, or "
    "release one question at a time with {where_public=COLUMN=QUESTION}, which makes public who has a row for it"
)
ONE_ROW_EACH = message(
    "Give each person one row, or combine their rows with {per_person=sum} or {per_person=mean}. {}",
    ROW_FOR_EACH_ANSWER,
)
BLANK_ID = "is blank, so this may be someone's second row. Fill it in"
TWO_LABELS = message(
    "has rows in two groups of {by_public} or {by_private}. Give each person one label. {}", ROW_FOR_EACH_ANSWER
)
# Where more than one row in this many repeats an id, the repeats are not taken for namesakes.
_ROWS_FOR_A_NAMESAKE = 50
# A column with fewer different ids than this more likely holds a category, such as 0 and 1.
FEWEST_IDS_TO_COMBINE = 10
_NOT_THE_IDS = message(
    "The column has under {} different values, so it may hold a category, such as 0 and 1, and not people's ids. "
    "If another column holds the ids, give that one to {person_column}. If none does, and nobody has two rows, "
    "leave out {person_column}, give {group_size} the number of people on your roster, and add "
    "{one_row_per_person=True}. If these really are ids, give each person one row in the source. {}",
    FEWEST_IDS_TO_COMBINE,
    ROW_FOR_EACH_ANSWER,
)
# These are for a cell that is certainly an amount, so --code-other never takes it.
OF_AMOUNTS = (USUAL_CODE, CODE_IN_ANOTHER_UNIT, REPLACED_CODE, UNIT_NOT_CONVERTED)
# What a title would be refused for, were it taken for a value.
NO_NUMBER_CAUSES = (NOT_A_NUMBER, NO_CODE, SECOND_HEADER)


class BadCell(Exception):
    """Raised for a cell that cannot be used. `cause` says why, in words that follow the column's name."""

    def __init__(self, cause: Text) -> None:
        super().__init__(cause)
        self.cause = cause


def about(column: str | None, cause: Text) -> Message:
    """Return the cause with its subject in front, as in '"age" is blank', or "the value" if no column is named."""
    return message('"{}" {}', column, cause) if column else message("the value {}", cause)


def about_value(measure: Measure, cause: Text) -> Message:
    """Return the cause for refusing a measure's cell, with the column's name in front.

    If the codebook has codes for this measure, --code does not apply to it. So advice such as "--code TEXT=NUMBER" is
    cut down to "TEXT=NUMBER", and a sentence is added that points to the codebook.
    """
    pieces = message("{}", cause).pieces
    # For each mention of --code in the cause, the example that follows it, such as "TEXT=NUMBER".
    examples = {piece: piece.value for piece in pieces if isinstance(piece, Named) and piece.name == "code"}
    if measure.has_codebook_codes and any(examples.values()):
        advice = joined("", (examples.get(piece, piece) if isinstance(piece, Named) else piece for piece in pieces))
        cause = message('{}. This column\'s codes go under "codes" in the codebook', advice)
    return about(measure.column, cause)


def blank_or_repeated(different_ids: int) -> Message:
    """Return the cause for a database's --person-column that has a blank or a repeat."""
    return message("is blank or repeats. {}", _advice_on_repeats(different_ids))


def repeats(row_word: str, line: int, different_ids: int) -> Message:
    """Return the cause for a file's --person-column, in a row that has the same id as `line`."""
    return message("is the same as on {} {}. {}", row_word, line, _advice_on_repeats(different_ids))


def _advice_on_repeats(different_ids: int) -> Message:
    return _NOT_THE_IDS if different_ids < FEWEST_IDS_TO_COMBINE else ONE_ROW_EACH


def repeated_ids(column: str, most_repeats: int, rows: int, different_ids: int) -> Message:
    """Return the reason to refuse repeats in a column whose title suggests that it holds people's ids.

    The advice depends on the counts. Few `different_ids` suggest a category, and not ids. If even the column of ids
    with the `most_repeats` has few for so many `rows`, they may be different people who share a name.
    """
    if different_ids < FEWEST_IDS_TO_COMBINE:
        return message("is titled as people's ids, and has the same value in several rows. {}", _NOT_THE_IDS)
    cause = message(
        "is titled as people's ids, and has the same id in several rows. A person with several rows would pay the "
        "epsilon for each. Combine them with {} and {per_person=sum} or mean, and give "
        "{group_size} the number of people. {}. If the column holds no ids, but a category such as "
        "Yes or No, give it another title",
        Named("person_column", column, is_quoted=True),
        ROW_FOR_EACH_ANSWER,
    )
    may_be_namesakes = most_repeats <= max(1, rows // _ROWS_FOR_A_NAMESAKE) and 2 * most_repeats < rows
    if may_be_namesakes:
        return message("{}. If these few are different people with one name, add {one_row_per_person=True}", cause)
    return cause
