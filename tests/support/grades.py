"""A table of four graded answers, and a request with so little noise that a mean shows which rows it is of."""

from tests.support.requests import REQUEST

SURVEY = REQUEST | {"column": "q", "bounds": (0, 100), "epsilon": 1000}
GRADES = {"grade": [1, 2, 3, 3], "q": [10, 20, 30, 30]}
