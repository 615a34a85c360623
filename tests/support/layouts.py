"""Tables and comparisons that are hard to lay out: titles of 200 characters, labels of 40, and 12 groups."""

from pathlib import Path

from tests.support import jobs
from tests.support.files import write_rows

TITLE = "Thinking about the responsibilities that you have been given during the past twelve months, how often did "
TITLE += "your manager explain the reasons for organisational decisions that affected your own daily work"
PURPOSE = (
    "Annual engagement survey of permanent and temporary employees, commissioned by the remuneration committee in "
)
TEAMS = [f"Telecommunications and infrastructure {number:02}" for number in range(14)]
CODEBOOK = [
    {"column": f"q{number}", "title": f"{number} {TITLE}"[:200], "lower": 1, "upper": 5, "theme": theme}
    for number, theme in enumerate(["Leadership and communication"] * 3 + ["Workload"] * 3)
] + [{"column": "pay", "title": "Pay", "lower": 0, "upper": 2_000_000, "unit": "USD"}]


def answers(teams, shift=0):
    """Return a table with 60 people in each team but the last, which is too small to show."""
    people = [(number, team) for number, team in enumerate(teams) for _ in range(60 if team != teams[-1] else 2)]
    questions = {f"q{q}": [2 + (number + q // 3 * shift) % 3 + q // 3 for number, _ in people] for q in range(6)}
    return {"team": [team for _, team in people], "pay": [1_000_000 + 20_000 * n for n, _ in people]} | questions


def release(ledger, teams, year):
    data = answers(teams, shift=year % 2)
    options = {"epsilon": 8, "group_size": len(data["team"]), "roster": "staff", "purpose": f"{PURPOSE}{year}"}
    return ledger.release(data, codebook=CODEBOOK, by_public="team", **options)


def monthly_job(ledger, months):
    """Run a job of two themes in five teams for these months of 2020, and return its name."""
    columns = ["column", "title", "lower", "upper", "theme"]
    write_rows(Path("book.csv"), [columns, *([row[name] for name in columns] for row in CODEBOOK[:-1])])
    job = {"column": None, "bounds": None, "codebook": "book.csv", "epsilon": 8, "by_public": "team", "output": None}
    jobs.configure(mood=job | {"every": "month", "start": "2020-01"})
    for month in months:
        data = answers(TEAMS[:5], shift=month)
        jobs.deliver(f"2020-{month:02}")
        write_rows(Path(f"pay/2020-{month:02}.csv"), [list(data), *zip(*data.values(), strict=True)])
    jobs.run(ledger, f"2020-{max(months) + 1:02}-02", backfill=True)
    return "mood"


def hard_results(ledger):
    """Return each kind of table and comparison, by name."""
    old, new = release(ledger, TEAMS[:13], 2025), release(ledger, TEAMS[1:], 2026)
    many = release(ledger, [*TEAMS, *(f"RESEARCH AND DEVELOPMENT {number}" for number in range(14))], 2027)
    job = monthly_job(ledger, [1, 2, 5, 6])
    return {
        "grid": ledger.table(new),
        "transposed": ledger.table(many),
        "one-measure": ledger.table(new, column="pay"),
        "list": ledger.table(f"{old.id}/{TEAMS[1]}", f"{new.id}/{TEAMS[2]}", average=True),
        "changes-by-team": ledger.compare(new, old, by="team"),
        "changes": ledger.compare(new, old),
        "change-in-pay": ledger.compare(new, old, by="team", column="pay"),
        "against-everyone": ledger.compare(new),
        "job": ledger.table(job=job),
        "job-one-measure": ledger.table(job=job, column="q4"),
    }
