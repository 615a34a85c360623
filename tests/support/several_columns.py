"""A small table, its codebook, and the request that releases all its columns by grade and sex."""

import random

from tests.support.requests import REQUEST

_draw = random.Random(24)
HEADER = ["id", "grade", "sex", "pay", "mood", "years"]
ROWS = [
    [n // 2, "AB"[n // 2 % 2], "FM"[n // 2 % 3 % 2], _draw.randrange(60), _draw.choice(["Low", "High", None]), n % 13]
    for n in range(600)
]
DATA = {name: [row[at] for row in ROWS] for at, name in enumerate(HEADER)}
CODEBOOK = [
    {"column": "pay", "lower": 10, "upper": 30, "unit": "EUR", "title": "Hourly pay", "group": "grade=a"},
    {"column": "pay", "lower": 20, "upper": 50},
    {"column": "mood", "lower": 0, "upper": 1, "missing": "ignore", "codes": "Low=0; High=1"},
    {"column": "years", "lower": 0, "upper": 40, "missing": 3, "codes": "9=missing"},
]
TABLE = REQUEST | {"column": None, "bounds": None, "codebook": CODEBOOK, "by_public": ["grade", "sex"]}
