"""A release by a private label that 0.4.0 made keeps its meaning, though a new one would draw fewer sums."""

import json
from pathlib import Path

import pytest

from tests.support.earlier_releases import printed_by
from tests.support.files import write

# No mean is near a bound, since 0.4.0 showed a narrower interval for a mean that was drawn beyond one.
SURVEY = "team,carer,q1,q2,q3\n" + "x,Yes,4,4,4\nx,No,2,3,2\ny,Yes,4,4,3\ny,No,3,3,2\n" * 200
CODEBOOK = "column,lower,upper,theme\nq1,1,5,Mood\nq2,1,5,Mood\nq3,1,5,Mood\n"
JOBS = """ledger = "${DP_LEDGER}"
[jobs.survey]
source = "survey.csv"
codebook = "codebook.csv"
by_public = "team"
by_private = ["carer=Yes", "carer=No"]
epsilon = 1
group_size = 800
roster = "staff"
every = "year"
start = "2025"
output = "out/{period}.json"
"""
RELEASE = ["release", "survey.csv", "--codebook", "codebook.csv", "--by-public", "team"]
RELEASE += ["--by-private", "carer=Yes", "--by-private", "carer=No"]
RELEASE += ["--epsilon", "1", "--group-size", "800", "--roster", "staff", "--json"]
KEYED_RELEASE = [*RELEASE, "--key", "survey"]
BATCH = ["batch", "run", "jobs.toml", "--json"]
# Each of these pools the three questions, so its intervals depend on whether they share a count.
DERIVED = [
    ["table", "1", "--json"],
    ["table", "1", "--by", "carer", "--json"],
    ["table", "1", "2", "--average", "--json"],
    ["compare", "1", "2", "--by", "carer", "--json"],
]


@pytest.mark.slow
def test_it_upgrades_whole_and_keeps_a_count_for_each_column(nowhere, cli, monkeypatch):
    monkeypatch.setenv("DP_LEDGER", nowhere)
    for name, text in {"survey.csv": SURVEY, "codebook.csv": CODEBOOK, "jobs.toml": JOBS}.items():
        write(Path(name), text)
    _, released, _, export, *derived = printed_by(
        "716fead", [["init"], KEYED_RELEASE, BATCH, ["audit", "export"], *DERIVED]
    )
    entries = [json.loads(line) for line in export.splitlines()]
    outputs = {path: path.read_bytes() for path in Path("out").iterdir()}
    assert {entry["format"] for entry in entries} == {4} and len(entries) == len(outputs) + 1 > 1

    assert cli("upgrade", "--json").json["problems"] == []
    assert cli("audit", "verify", *(f"--receipt={entry['receipt']}" for entry in entries)).code == 0
    for path in [write(Path("released.json"), released), *outputs]:
        assert cli("audit", "verify", "--published", path).code == 0

    replayed = cli(*KEYED_RELEASE).json
    assert (replayed["replayed"], replayed["receipt"], replayed["noise_dimensions"]) == (True, entries[0]["receipt"], 6)
    assert cli(*BATCH).json["epsilon"] == "0" and cli("audit", "export").out == export
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == outputs

    for command, printed in zip(DERIVED, derived, strict=True):
        for row, earlier_row in zip(cli(*command).json["rows"], json.loads(printed)["rows"], strict=True):
            assert {name: row[name] for name in earlier_row} == earlier_row

    new = cli(*RELEASE).json
    assert (new["format"], new["noise_dimensions"]) == (5, 4)
    rows = cli("compare", new["id"], 1, "--by", "carer", "--json").json["rows"]
    assert rows and all(row["differs_in"] == [] and row["difference"] is not None for row in rows)
    assert cli("audit", "verify").code == 0
