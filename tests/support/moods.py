"""A table of 400 people and their moods, and the requests for it and for the sample survey."""

from tests.support.files import ROOT

SURVEY = {"codebook": ROOT / "config/survey-codebook.csv", "epsilon": 5, "group_size": 1200, "roster": "staff"}
PEOPLE = {
    "team": ["a"] * 200 + ["b"] * 180 + ["c", "d"] * 10,
    "carer": ["Yes", "No"] * 200,
    "mood": [2, 8] * 200,
}
MOOD = {"column": "mood", "bounds": (0, 10), "epsilon": 10, "group_size": 400, "roster": "staff"}
