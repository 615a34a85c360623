"""Recognises the label of a row of totals, and the title of a column of people's ids, in several languages.

These words are only hints. The shape of a row and the sums of its columns decide more.
"""

import re

from ledger.values import names

_TOTALS = (
    "totals?|totale[ns]?|totaal|totalt|totaux|summe|gesamt|gesamtsumme|gesamtergebnis|razem|celkem|yhteensä|összesen"
    "|итого|всего|[合总總総小][计計]|합계|소계"
)
# These mean "total" too, but they are also people's names, so they never count beside another word.
_ALSO_NAMES = "suma|summa|somme|sum|count"
_STARTS = rf"^\W*(?:(?:sub|sous|zwischen|grand)[- ]?)?(?:{_TOTALS})"
# These two patterns are valid in DuckDB too. The second is found in each text that a function below accepts.
TOTAL = rf"{_STARTS}(?: g[eé]n[eé]rale?| geral)?\W*(?:\(.*\))?\s*$|\stotals?\W*$"
MAY_BE_TOTAL = rf"total|{_STARTS}|^\W*(?:{_ALSO_NAMES})\W*$"
_TOTAL = re.compile(TOTAL)
_TOTAL_OR_NAME = re.compile(rf"\W*(?:{_ALSO_NAMES})\W*")
_HAS_TOTAL_WORD = re.compile(rf"total|^\W*(?:{_TOTALS})")  # A surname comes last.
# For a quick look at many cells at once.
ANY_TOTAL_WORD = re.compile(f"{_TOTALS}|{_ALSO_NAMES}")
_LONGEST_LABEL = 100

_PERSON = (
    "employee|emp|staff|worker|person|individual|participant|respondent|patient|subject|student|pupil|member|customer"
    "|client|user|payroll|personnel|personal|mitarbeiter|employ[eé]|salari[eé]|empleado|funcion[aá]rio|medewerker"
)
_ID = "id|ids|identifier|no|nr|num|number|nummer|ref|code|key|uuid"
_NAMES_A_PERSON = re.compile(
    rf"(?:{_PERSON})(?:{_ID}|name|fullname|email)?|(?:{_ID})(?:de|du|do)?(?:{_PERSON})"
    "|ssn|nino|ninumber|matr[ií]cul[ae]|emplid|pid|email(?:address)?"
)


def is_total(label: str) -> bool:
    """Return True for a label such as "Total", "Sales total" or "Summe:", but not "Total Rewards" or "Anna Summe"."""
    return len(label) < _LONGEST_LABEL and _TOTAL.search(label.strip().lower()) is not None


def is_total_or_name(label: str) -> bool:
    """Return whether the label is one word that can mean "total" but can also be a person's name, such as "Suma"."""
    return _TOTAL_OR_NAME.fullmatch(label.lower()) is not None


def has_total_word(label: str) -> bool:
    """Return whether a short label contains "total", or starts with a word for it in another language."""
    return len(label) < _LONGEST_LABEL and _HAS_TOTAL_WORD.search(label.lower()) is not None


def names_a_person(title: str) -> bool:
    """Return whether a column's title suggests that it identifies people, as "employee" and "staff_no" do.

    A bare "id" or "name" does not, since it may be a row's or a shop's.
    """
    return _NAMES_A_PERSON.fullmatch(re.sub(r"[\W_]", "", names.fold(title))) is not None
