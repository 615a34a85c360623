"""A search finds every figure that an entry's table shows, at the digits shown."""

import json
import random
import shutil
from dataclasses import replace

import pytest

from ledger import Ledger
from ledger.derived import tables
from ledger.model.entries import UNDATED
from ledger.model.formats import content_of, digest
from ledger.store import column_uses, table_means
from ledger.values import names
from tests.support.databases import sql
from tests.support.files import ROOT
from tests.support.ledgers import store_of

FROZEN = ROOT / "tests/frozen"
CODEBOOK = [{"column": f"q{n}", "lower": 1, "upper": 5, "theme": ["Mood" if n else "Pay", "Index"]} for n in range(3)]
DESIGNS = [
    {},
    {"by_public": "team"},
    {"by_public": "team", "ignore_missing": True},
    {"by_public": "team", "by_private": {"carer": ["Yes", "No"]}},
    {"by_public": "team", "by_private": {"carer": ["Yes", "No"]}, "ignore_missing": True},
    {"by_public": "team", "themes_only": True, "ignore_missing": True},
    {"by_public": "team", "themes_only": True, "by_private": {"carer": ["Yes", "No"]}},
]


def survey(ledger, **options):
    """Release a survey of two teams, in which everyone gives q0 the top answer."""
    choose = random.Random(1).choices
    data = {"team": ["a-b"] * 70 + ["c"] * 50, "carer": choose(["Yes", "No"], k=120), "q0": [5] * 120}
    data |= {"q1": choose([1, 2, 3], k=120), "q2": choose([2, 5], k=120)}
    return ledger.release(data, codebook=CODEBOOK, epsilon=40, group_size=120, roster="staff", **options).entry


def append(ledger, draft):
    with store_of(ledger).write() as log:
        return log.append(replace(draft, released_at=UNDATED))


def respelled(entry):
    """Return the entry with its teams as two spellings of one label, as an earlier version could store them."""

    def renamed(group):
        return replace(group, labels=group.labels | {"team": "A–B"}) if group.labels["team"] == "c" else group

    columns = (replace(column, groups=tuple(map(renamed, column.groups))) for column in entry.stored_columns)
    return replace(entry, stored_columns=tuple(columns))


def assert_each_figure_is_found(ledger, id):
    """Return how many figures were searched for."""
    lines = tables.of_entry(ledger.entry(id))
    figures = {f"{mean.shown.value:,f}" for line in lines for mean in line.means if mean.shown.value is not None}
    for figure in figures:
        assert id in [entry.id for entry in ledger.entries(figure=figure)], figure
    return len(figures)


@pytest.mark.parametrize("design", DESIGNS, ids=str)
def test_themes_and_pooled_spellings_are_found(file_ledger, design):
    entry = survey(file_ledger, **design)
    assert assert_each_figure_is_found(file_ledger, entry.id) >= 2
    if design:
        pooled = append(file_ledger, respelled(entry))
        assert len(tables.of_entry(pooled)[0].means) < len(tables.of_entry(entry)[0].means)
        assert assert_each_figure_is_found(file_ledger, pooled.id) >= 2


def test_a_withdrawn_theme_is_found_and_named(ledger, cli):
    entry = survey(ledger, by_public="team")
    figure = ledger.table(entry, column="Mood").rows[0].mean
    ledger.withdraw(entry.id, "wrong")
    for option in ("--figure", "--search"):
        assert f"Mood, a-b: {figure}" in cli("audit", "list", option, figure).out


@pytest.mark.parametrize(
    ("bounds", "drawn", "shown", "is_found"),
    [
        ((18_240, 90_000), 15_000.0, "18,240", True),
        ((18_240, 90_000), 18_248.0, "18,240", True),
        ((18_240, 90_000), 18_400.0, "18,240", False),
        ((0, 90_000), 91_000.0, "90,000", True),
        ((-40_000, 50_000), 30.0, "0", True),
        ((-40_000, 50_000), 300.0, "0", False),
    ],
)
def test_a_mean_that_is_shown_at_a_bound_or_at_zero_is_found(ledger, bounds, drawn, shown, is_found):
    """The figures are rounded to hundreds."""
    entry = ledger.release([20_000] * 50, bounds=bounds, epsilon=1, group_size=50, roster="staff").entry
    moved = append(ledger, replace(entry, stored_columns=(replace(entry.stored_columns[0], mean=drawn),)))
    assert (ledger.table(moved).rows[0].mean == shown) == is_found
    assert (moved in ledger.entries(figure=shown)) == is_found


@pytest.mark.parametrize("format", [3, 4, 5])
def test_the_figures_of_earlier_formats_are_found_after_an_upgrade(tmp_path, format):
    Ledger.upgrade(path := shutil.copy(FROZEN / f"format-{format}.db", tmp_path))
    with Ledger(path) as ledger:
        assert sum(assert_each_figure_is_found(ledger, entry.id) for entry in ledger.entries(kind="release")) > 0


@pytest.mark.parametrize(("formats", "expected"), [([1, 2, 3, 4], "e2da39c103ea29be"), ([5], "43b64790cbea3acd")])
def test_what_format_5_stores_for_a_search_never_changes(formats, expected):
    """`audit verify` would call every ledger damaged that was upgraded or written before such a change."""
    lines = [line for format in formats for line in (FROZEN / f"format-{format}.jsonl").read_text().splitlines()]
    stored = [table_means.search_columns(json.loads(line)) for line in lines]
    assert digest(json.dumps(stored))[:16] == expected


def test_the_stored_rule_for_spellings_is_the_one_that_tables_use():
    """If the rule for tables changes, a new format must store the means that it pools."""
    texts = [f"a{chr(code)} b" for code in [*range(0x300), *range(0x2000, 0x2300)]] + ["7.00", "1.10", "−7.0"]
    assert list(map(table_means.label_key, texts)) == list(map(names.label_key, texts))


def test_a_drawn_theme_counts_as_all_its_measures(ledger, location):
    derived, drawn = survey(ledger, by_public="team"), survey(ledger, by_public="team", themes_only=True)
    assert column_uses.columns_of(content_of(drawn)) == (("q0", "q1", "q2"), ("team",))
    assert len(sql(location, "SELECT DISTINCT columns_key FROM entries")) == 1
    assert list(ledger.entries(search="q2")) == [derived, drawn]
    shown = sql(location, 'SELECT name, "column", mean FROM release_columns WHERE id = 2')
    assert set(shown) == {("Pay", None, drawn.columns[0].mean), ("Mood", None, drawn.columns[1].mean)}
    assert len(sql(location, "SELECT * FROM release_groups WHERE id = 2 AND name = 'Mood'")) == 2
