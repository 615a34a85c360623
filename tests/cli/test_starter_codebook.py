import csv
import gzip
import io
import json
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest

from ledger import Ledger, Refusal

HEADERS = "column,name,title,lower,upper,unit,codes,score,missing,theme,note"
PEOPLE = pd.DataFrame({"who": ["Zelda", "Yusuf"], "q1": [73519, 86427], "pay": [61873.5, 94261.5]})
TEXT = PEOPLE.to_csv(index=False)
SCENARIO = {"epsilon": 1, "group_size": 2, "roster": "staff"}


def zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.csv", TEXT)


WRITERS = {
    "a.csv": lambda path: path.write_text(f"Staff survey 2025\n\n{TEXT}"),
    "a.tsv": lambda path: path.write_text(TEXT.replace(",", "\t")),
    "a.csv.gz": lambda path: path.write_bytes(gzip.compress(TEXT.encode())),
    "a.zip": zipped,
    "a.xlsx": lambda path: PEOPLE.to_excel(path, index=False, startrow=2, startcol=1),
    "a.parquet": PEOPLE.to_parquet,
    "a.json": lambda path: PEOPLE.to_json(path, orient="records"),
    "a.jsonl": lambda path: PEOPLE.to_json(path, orient="records", lines=True),
    "a.sav": lambda path: pyreadstat.write_sav(PEOPLE, path),
    "a.dta": lambda path: pyreadstat.write_dta(PEOPLE, path),
    "a.xpt": lambda path: pyreadstat.write_xport(PEOPLE, path),
}
NAMES_ALONE = [HEADERS, *(f'"{name}"' + ',""' * 10 for name in PEOPLE)]


def columns(text, name="a.csv", **options):
    Path(name).write_text(text)
    return [row["column"] for row in Ledger.codebook(name, **options)]


@pytest.mark.parametrize("marker", [(), ("--column", "pay")])
@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_its_names_and_no_cell(cli, name, marker):
    WRITERS[name](Path(name))
    expected = [HEADERS, *sorted(NAMES_ALONE[1:])] if ".json" in name else NAMES_ALONE
    assert cli("codebook", name, *marker).out.splitlines() == expected


def test_a_database_gives_its_names_and_no_cell(cli):
    with closing(sqlite3.connect("hr.db")) as connection:
        PEOPLE.to_sql("staff", connection, index=False)
    assert cli("codebook", "sqlite:///hr.db", "--table", "staff").out.splitlines() == NAMES_ALONE


def test_standard_input_is_read_in_its_encoding_without_sqlalchemy():
    script = "import sys, ledger.cli; sys.exit(ledger.cli.run() or 'sqlalchemy' in sys.modules)"
    command = [sys.executable, "-c", script, "codebook", "-", "--encoding", "cp1252"]
    done = subprocess.run(command, input="âge\n31\n".encode("cp1252"), capture_output=True, check=True)
    assert '"âge"' in done.stdout.decode()


@pytest.mark.parametrize(
    "text",
    [
        "Zelda,73519\nYusuf,86427\n",
        "Zelda,-5\nYusuf,3\n",
        "Zelda,73519 USD\nYusuf,900 USD\n",
        "Zelda,n/a\nYusuf,86427\n",
        "Zelda,\nYusuf,86427\n",
        "Zelda,Agree\nYusuf,Disagree\n",
        "Zelda,E001,refused\nYusuf,E002,4\n",
        "who,,answer\nZelda,Sales,Agree\nYusuf,Legal,4\n",
        "who,q1,,\nZelda,Agree,carer,Sales\nYusuf,4,no,Legal\n",
        "Zelda,Sales,Prefer not to say\nYusuf,Legal,4\n",
        "who,2024,2025\nZelda,1,2\n",
        "Zelda,Agree\n",
    ],
)
def test_what_may_be_a_persons_row_is_refused(text):
    with pytest.raises(Refusal, match="plainly a header") as refusal:
        columns(text)
    assert "Zelda" not in str(refusal.value)


def test_names_may_hold_digits_and_a_column_marks_any_header():
    assert columns("q1,2025 pay\n1,2\n") == ["q1", "2025 pay"]
    assert columns("who,2024\nZelda,1\n", column="who") == ["who", "2024"]


def test_json_gives_late_keys_but_not_those_of_a_lone_object():
    assert columns('[{"a": 1}, {"a": 2, "b": 3}]', "a.json") == ["a", "b"]
    with pytest.raises(Refusal, match="fewer than two"):
        columns('{"Zelda": 1, "Yusuf": 2}', "a.json")


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", None])
@pytest.mark.parametrize("skipped", [None, "age", "email", "employee"])
def test_nothing_shows_which_key_the_first_person_lacks(file_ledger, name, skipped):
    data = [{"employee": f"e{n}", "age": 30, "email": f"{n}@example.org", "pay": 5} for n in range(2)]
    data[0].pop(skipped, None)
    if name:
        Path(name).write_text(json.dumps(data) if name == "a.json" else "\n".join(map(json.dumps, data)))
    assert [row["column"] for row in Ledger.codebook(name or data)] == ["age", "email", "employee", "pay"]
    entry = file_ledger.release(name or data, column="pay", bounds=(0, 10), **SCENARIO)
    assert '"email" or "employee"' in " ".join(entry.assumptions)
    with pytest.raises(Refusal, match='Did you mean "age"'):
        file_ledger.release(name or data, column="agee", bounds=(0, 10), **SCENARIO)


def test_one_of_several_sheets_must_be_chosen():
    with pd.ExcelWriter("a.xlsx") as book:
        PEOPLE.to_excel(book, sheet_name="All", index=False)
        PEOPLE[["pay"]].to_excel(book, sheet_name="Pay", index=False)
    with pytest.raises(Refusal, match="Choose one"):
        Ledger.codebook("a.xlsx")
    assert [row["column"] for row in Ledger.codebook("a.xlsx", sheet="Pay")] == ["pay"]


def test_labels_become_titles_and_notes_but_not_peoples_names():
    frame = pd.DataFrame({"employee": [1], "a": [1], "b": [1], "q": [1]})
    labels = {"employee": {1: "Zelda"}, "q": {0: "No", 1: "Yes"}}
    pyreadstat.write_sav(frame, "a.sav", column_labels={"q": "Happy?"}, variable_value_labels=labels)
    first, *_, last = Ledger.codebook("a.sav")
    assert (first["note"], last["title"], last["note"]) == (None, "Happy?", "No=0; Yes=1")


def test_awkward_names_stay_text_and_match_when_read_back(cli, file_ledger):
    Path("a.csv").write_text('-a,=b,@c,"two\nlines",\'-d\n1,2,3,4,5\n1,2,3,4,5\n')
    printed = [row["column"] for row in csv.DictReader(io.StringIO(cli("codebook", "a.csv").out))]
    assert printed == ["'-a", "'=b", "'@c", "two lines", "''-d"]
    Path("book.csv").write_text("column,lower,upper\n" + "".join(f"{name},0,10\n" for name in printed))
    dicts = [{"column": row["column"], "lower": 0, "upper": 10} for row in Ledger.codebook("a.csv")]
    for book in ("book.csv", dicts):
        assert len(file_ledger.release("a.csv", codebook=book, **SCENARIO).columns) == 5
