"""One figure reads the same everywhere."""

import csv
import html
import io
import random
import re
from collections import Counter
from pathlib import Path

from ledger.batch import outputs
from ledger.store import tokens
from tests.support.files import write_rows
from tests.support.ledgers import store_of
from tests.support.requests import flags
from tests.support.web_server import Server

NUMBER = r"-?[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?"


def generated_release(draw):
    """Many have a true mean at a bound, or groups that are too small, so that figures are cut or are dashes."""
    lower, upper = draw.choice([(0, 1), (1, 5), (-100, 100), (15_080, 250_000)])
    columns, teams = draw.choice([["a"], ["a"], ["a", "b", "c"]]), ["tiny"] * 2 + ["x"] * 40 + ["y"] * 300
    options = {"column": columns, "bounds": (lower, upper), "epsilon": draw.choice([0.3, 3]), "group_size": len(teams)}
    options |= draw.choice([{}, {"by_public": "team"}, {"by_public": "team", "pool_below": 50}])
    options |= draw.choice([{}, {"ignore_missing": True}, {"fill_missing": lower}])
    values = draw.choice([[lower], [upper], [lower, upper]]) * 3 + [None] * (
        len(options) > 4 and "missing" in str(options)
    )
    rows = ([team, draw.choice("FFM"), *draw.choices(values, k=len(columns))] for team in teams)
    return write_rows(Path("data.csv"), [["team", "sex", *columns], *rows]), options


def figures_in(text):
    """Its intervals, its other numbers, and how many dashes it has."""
    text = html.unescape(re.sub(r"<(style|svg)\b.*?</\1>|<[^>]*>", " ", text, flags=re.DOTALL))
    interval = rf"\+?({NUMBER}) to \+?({NUMBER})"
    return Counter(re.findall(interval, text)), Counter(re.findall(NUMBER, re.sub(interval, "", text))), text.count("–")


def test_generated_entries_show_the_same_figures_in_every_output(file_ledger, cli):
    draw, seen = random.Random(33), Counter()
    with Server() as server, server.client(tokens.create(store_of(file_ledger), "reader", "auditor")) as client:
        for id in range(1, 31):
            path, options = generated_release(draw)
            released = cli("release", path, *flags(**options))
            entry, rows = file_ledger.entry(id), file_ledger.table(id).rows
            cli("table", id, "--html", "table.html")
            for name in ("batch.md", "batch.html"):
                outputs.write(Path(name), entry)
            texts = {
                "release": released.out,
                "audit show": cli("audit", "show", id).out,
                "table": cli("table", id).out,
                "markdown": cli("table", id, "--markdown").out,
                "dashboard": client.get(f"/entries/{id}").text,
                "notebook": entry._repr_html_(),
                "a table in a notebook": file_ledger.table(id)._repr_html_(),
            } | {name: Path(name).read_text() for name in ("table.html", "batch.md", "batch.html")}
            shown = [row for row in rows if row.mean]
            intervals = Counter((row.interval_95_low, row.interval_95_high) for row in shown)
            bounds = tuple(f"{end:,}" for end in options["bounds"])
            for name, text in texts.items():
                found, numbers, dashes = figures_in(text)
                assert found >= intervals and set(found) <= {*intervals, bounds}, (name, options)
                assert numbers >= Counter(row.mean for row in shown) and dashes >= len(rows) - len(shown), name

            as_numbers = [row.mean and float(row.mean.replace(",", "")) for row in rows]
            assert [row["mean"] for row in cli("table", id, "--json").json["rows"]] == as_numbers
            in_csv = csv.DictReader(io.StringIO(cli("table", id, "--csv").out))
            assert [row["mean"] or None for row in in_csv] == [row.mean and row.mean.replace(",", "") for row in rows]
            if not entry.has_several_columns:
                assert f" a {rows[-1].mean or '–'}" in cli("audit", "list", "--limit", 1).out
            if entry.columns[0].groups:
                check_comparison(file_ledger, cli, id, rows)
            lower, upper = options["bounds"]
            assert all(lower <= mean <= upper for mean in as_numbers if mean is not None)
            seen.update(dashes=len(rows) - len(shown), cut=sum(mean in (lower, upper) for mean in as_numbers))
    assert seen["dashes"] >= 10 and seen["cut"] >= 10, seen


def check_comparison(ledger, cli, id, rows):
    group = rows[0].group
    means = {(row.column, row.group): row.mean and float(row.mean.replace(",", "")) for row in rows}
    found, width = ledger.compare(f"{id}/{group}", id), float(ledger.entry(id).sensitivity)
    texts = [cli("compare", f"{id}/{group}", id).out, found.to_markdown(), found.to_html(), found._repr_html_()]
    for row in found.rows:
        a, b = means[row["column"], group], means[row["column"], "(all)"]
        assert (row["a_mean"], row["b_mean"]) == (a, b)
        assert row["difference"] is None if None in (a, b) else abs(row["difference"] - (a - b)) < 1e-9
        if row["interval_95"]:
            assert -width <= row["interval_95"][0] <= row["difference"] <= row["interval_95"][1] <= width
            for text in texts:
                printed = ([float(end.replace(",", "")) for end in ends] for ends in figures_in(text)[0])
                assert row["interval_95"] in list(printed)
