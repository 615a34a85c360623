"""The usual request for a release, as keywords and as a command line."""

from tests.support.files import ROOT

SALARIES = ROOT / "config/salaries.csv"
REQUEST = {"column": "salary", "bounds": (0, 200_000), "epsilon": 1, "group_size": "auto", "roster": "staff"}
REQUEST["one_row_per_person"] = True
# SALARIES has a column that names people, so a word is not enough for it.
BY_EMPLOYEE = REQUEST | {"person_column": "employee"}
CHECKED_SALARIES = (SALARIES, "--person-column", "employee")


def flags(**options):
    """The command line for REQUEST with these changes. None leaves an option out."""
    words = []
    for name, value in (REQUEST | options).items():
        if value is True:
            words.append(f"--{name.replace('_', '-')}")
        elif isinstance(value, list):
            words += [word for each in value for word in (f"--{name.replace('_', '-')}", each)]
        elif value is not None:
            words += [f"--{name.replace('_', '-')}", *map(str, value if isinstance(value, tuple) else [value])]
    return words
