"""A dry run's advice is held to the table of estimates, and to a second dry run that follows it."""

import random
import re
from decimal import Decimal
from pathlib import Path
from typing import get_args

import pytest

from ledger import Refusal
from ledger.derived import tables
from ledger.model.advice import Change
from ledger.model.planned_interval import is_too_noisy
from tests.support.files import ROOT, write_rows
from tests.support.requests import CHECKED_SALARIES, REQUEST, flags

SURVEY = [ROOT / "config/survey-2026.csv", "--roster", "staff", "--group-size", 1200]
WITH_CODEBOOK = REQUEST | {"column": None, "bounds": None}
LIKERT = {"lower": 1, "upper": 5}


def planned_release(seed):
    """A table and options, with any of themes, bands, blanks, pools and labels of both kinds."""
    chance = random.Random(seed)
    teams = chance.choices(["a", "b", "c", "d", "E", "(other)", ""], [40, 20, 9, 5, 2, 3, 1], k=400)
    data = {"team": teams, "site": chance.choices("xyz", [6, 3, 1], k=400), "sex": chance.choices("FM", k=400)}
    by_public, missing = chance.choice([[], ["team"], ["team"], ["site", "team"]]), chance.choice([None, "ignore"])
    codebook = [
        {"column": f"q{n}", **LIKERT, "missing": missing, "theme": f"t{n // 3}; all"}
        for n in range(chance.choice([1, 4, 7]))
    ]
    has_bands = bool(by_public) and chance.random() < 0.3
    if has_bands or chance.random() < 0.5:
        codebook.insert(chance.choice([0, 1]), {"column": "pay", "lower": 0, "upper": 90, "missing": "ignore"})
    if has_bands:
        codebook.append({"column": "pay", "lower": 2, "upper": 20, "group": "team=a"})
    options = {
        "codebook": codebook,
        "epsilon": chance.choice(["0.05", "0.3", "1", "3"]),
        "by_public": by_public,
        "by_private": chance.choice([None, None, {"sex": ["F", "M", "(other)"]}]),
        "pool_below": chance.choice([None, 2, 12]) if by_public and not has_bands else None,
    }
    return data | {line["column"]: [3] * 400 for line in codebook}, WITH_CODEBOOK | options


def following(options, alternative):
    change, value = alternative["change"], alternative["value"]
    if change == "without_public":
        kept = [column for column in options["by_public"] if column != value]
        return options | {"by_public": kept, "pool_below": options["pool_below"] if kept else None}
    if change == "stand_in":
        codebook = [row | {"missing": 3} if row.get("missing") else row for row in options["codebook"]]
        return options | {"codebook": codebook}
    return options | ({"by_private": None} if change == "without_private" else {change: value})


def widths_in_table(entry):
    """By topic and group, with private labels of equal size."""
    for line in tables.of_entry(entry):
        for mean in line.means:
            estimate = mean.estimate
            width = estimate.planned_half_width * (len(entry.by_private.labels) if estimate.hides_size else 1)
            yield line.topic, mean.population, width, is_too_noisy(width, estimate.lower, estimate.upper)


@pytest.mark.slow
def test_following_each_piece_of_advice_gives_what_it_states(file_ledger):
    followed = set()
    for seed in range(60):
        data, options = planned_release(seed)
        advice = file_ledger.release(data, **options, dry_run=True).to_json()["advice"]
        for alternative in advice["alternatives"]:
            second = file_ledger.release(data, **following(options, alternative), dry_run=True)
            dashes, then = [dash for *_, dash in widths_in_table(second.entry)], second.to_json()["advice"]
            stated = alternative["figures"], alternative["too_noisy"]
            assert stated == (then["figures"], then["too_noisy"]) == (len(dashes), sum(dashes)), (seed, alternative)
            if alternative["change"] in ("themes_only", "stand_in"):
                widths = [(alternative[name], advice[name]) for name in ("question_half_width", "theme_half_width")]
                assert any(after and after < 0.9 * before for after, before in widths)
            else:
                assert sum(dashes) / len(dashes) < advice["too_noisy"] / advice["figures"]
            for topic in ("question", "theme"):
                if then[f"{topic}_scale"] == advice[f"{topic}_scale"]:
                    assert alternative[f"{topic}_half_width"] == pytest.approx(then[f"{topic}_half_width"])
            followed.add(alternative["change"])
    assert followed == set(get_args(Change))


def test_a_dry_run_has_the_intervals_and_the_dashes_of_the_release(file_ledger):
    for seed in range(30):
        data, options = planned_release(seed)
        rehearsal = file_ledger.release(data, **options, dry_run=True)
        advice, labels = rehearsal.advice, 3 if options["by_private"] else 1
        stated = [
            width.planned_half_width
            for alike in advice.intervals
            for width in [*alike.groups * labels, alike.everyone] * len(alike.names)
        ]
        assert sorted(stated) == pytest.approx(sorted(width for _, _, width, _ in widths_in_table(rehearsal.entry)))
        if labels == 1:
            drawn = file_ledger.release(data, **options)
            dashes = sum(mean.estimate.too_noisy for line in tables.of_entry(drawn.entry) for mean in line.means)
            # A noisy count that is drawn low can add a dash, but no draw takes one away.
            has_noisy_counts = any(column.ignore_missing for column in drawn.columns)
            assert dashes >= advice.prospect.too_noisy if has_noisy_counts else dashes == advice.prospect.too_noisy
            assert "advice" not in drawn.to_json()


def test_the_advice_does_not_depend_on_anything_private(file_ledger):
    options = REQUEST | {"by_public": "team", "by_private": {"sex": ["F", "M"]}, "ignore_missing": True}
    first, second = (
        file_ledger.release(
            {"team": list("aaab") * 9, "sex": list(sex) * 9, "salary": pay * 9}, **options, dry_run=True
        )
        for sex, pay in (("FFFF", [1, 2, 3, 4]), ("MFMM", [None, None, 9, None]))
    )
    assert first.advice == second.advice and first.advice.alternatives


def test_a_survey_leads_with_its_dashes_and_with_the_least_change_that_would_help(cli):
    rows = [[f"q{n:02}", 1, 5, "ignore", "Never=1; Rarely=2; Sometimes=3; Often=4; Always=5"] for n in range(1, 21)]
    codebook = write_rows(Path("codebook.csv"), [["column", "lower", "upper", "missing", "codes"], *rows])

    def dry_run(*more):
        return cli("release", *SURVEY, "--codebook", codebook, "--by-public", "department", "--dry-run", *more).out

    out = dry_run("--epsilon", 2)
    assert out.splitlines()[1].startswith("20 of 160 figures would be too noisy") and "+/- 0.46 for a measure" in out
    for row in ("No --by-public department +0 of 20", "--pool-below 91 +0 of 140", "first 14 measures +0 of 112"):
        assert re.search(row, out)
    assert "--epsilon 2.8 " in out and "20 of 160" in dry_run("--epsilon", 2.7)
    assert "20 of 160" in dry_run("--epsilon", 2, "--pool-below", 90)
    assert "15 of 120" in dry_run("--epsilon", 2, *(f"--column=q{n:02}" for n in range(1, 16)))
    enough = dry_run("--epsilon", 2.8)
    assert "All 160 figures could be shown" in enough and "--epsilon" not in enough


def test_the_epsilon_is_the_least_of_two_digits_that_shows_nine_figures_in_ten(file_ledger):
    data = {"team": [n for n in range(1, 40) for _ in range(n + 1)], "salary": [1] * 819}

    def advice(epsilon):
        return file_ledger.release(data, **REQUEST | {"epsilon": epsilon}, by_public="team", dry_run=True).advice

    least = advice("0.1").alternatives[-1]
    assert least.prospect.too_noisy == 4 < advice(least.value - Decimal("0.1")).prospect.too_noisy
    assert advice(least.value).alternatives[-1].prospect.too_noisy == 0


def test_it_does_not_advise_groups_that_would_be_refused_for_having_one_person(file_ledger):
    data = {"team": [*range(12), *["big"] * 60], "site": [*[0] * 12, *range(20), *range(20), *range(20)]}
    data["salary"] = [1] * 72
    for is_vouched, advised in ((False, {"team"}), (True, {"team", "site"})):
        options = REQUEST | {"labels_are_public": is_vouched, "by_public": ["team", "site"], "epsilon": "1.9"}
        alternatives = file_ledger.release(data, **options, dry_run=True).advice.alternatives
        assert {each.value for each in alternatives if each.change == "without_public"} == advised
    with pytest.raises(Refusal, match="one person"):
        file_ledger.release(data, **REQUEST, by_public="team", dry_run=True)


def test_private_labels_are_said_to_be_of_equal_size_with_the_least_that_would_show(cli):
    options = flags(by_private=["department=Sales", "department=(other)"], dry_run=True)
    out = " ".join(cli("release", *CHECKED_SALARIES, *options).out.split())
    least = cli("release", *CHECKED_SALARIES, *options, "--json").json["advice"]["least_label_size"]
    assert "they are of equal size" in out and f"at least about {least}." in out and "each department +/-" in out


def test_one_mean_is_one_line(cli):
    lines = cli("release", *CHECKED_SALARIES, *flags(dry_run=True)).out.splitlines()
    assert lines[1:3] == ["Expect a 95% interval of +/- 600.", ""] and "epsilon" in lines[3]


@pytest.mark.parametrize(("measures", "teams", "labels"), [(1, 10_000, 0), (150, 20, 0), (40, 5, 30)])
@pytest.mark.slow
def test_a_dry_run_of_any_size_fits_in_60_lines_with_its_assumptions(cli, measures, teams, labels):
    columns, public = [f"a long name for question {n}" for n in range(measures)], [f"p{n}" for n in range(6)]
    rows = [[1] * measures + [team] * 6 + ["label 0"] for team in range(teams) for _ in range(2 + team % 3)]
    source = write_rows(Path("a.csv"), [[*columns, *public, "kind"], *rows])
    lines = [[column, 0, 50 + n // 2, f"theme {n // 2}", f"word {n}=1"] for n, column in enumerate(columns)]
    codebook = write_rows(Path("codebook.csv"), [["column", "lower", "upper", "theme", "codes"], *lines])
    private = [f"kind=label {n}" for n in range(labels)]
    options = WITH_CODEBOOK | {"codebook": codebook, "by_public": public, "by_private": private, "dry_run": True}
    result = cli("release", source, *flags(**options))
    assert result.code == 0 and len(result.out.splitlines()) <= 60, result.err
    for said in ("public roster", "Bounded values", "Replace-one", "positive epsilon", "Membership", "Composition"):
        assert said in result.out
    assert "would help" in result.out and "--json has" in result.out


@pytest.mark.parametrize(("teams", "is_advised"), [(4, False), (60, True)])
def test_a_separate_release_for_everyone_is_advised_where_a_quarter_of_the_epsilon_does_better(
    file_ledger, teams, is_advised
):
    data = {"team": list(range(teams)) * (1200 // teams), "salary": [1] * 1200}
    by_team = file_ledger.release(data, **REQUEST, by_public="team", dry_run=True)
    alone = file_ledger.release(data, **REQUEST | {"epsilon": 0.25}, dry_run=True)
    by_groups, on_its_own = (entry.columns[0].planned_half_width for entry in (by_team, alone))
    advised = by_team.to_json()["advice"]["everyone_alone"]
    assert (advised is not None) == (on_its_own < by_groups) == is_advised
    if advised:
        assert advised["epsilon"] == "0.25"
        assert (advised["half_width_by_groups"], advised["half_width_alone"]) == pytest.approx((by_groups, on_its_own))


def test_the_text_gives_the_numbers_and_the_cost_of_each_change_to_fewer_sums(cli):
    survey = [*SURVEY, "--codebook", ROOT / "config/survey-codebook.csv", "--epsilon", 20, "--dry-run"]
    out = " ".join(cli("release", *survey, "--by-public", "department").out.split())
    assert "All 240 figures could be shown" in out
    assert re.search(r"--themes-only 0 of 80 \+/- 0.022 A stand-in for blanks 0 of 240 \+/- 0.028", out)
    assert "each 1% of blanks can move a mean by up to 1% of its range, such as 0.04" in out
    source = write_rows(Path("teams.csv"), [["team", "salary"], *([n % 60, 1] for n in range(1200))])
    out = " ".join(cli("release", source, *flags(by_public="team", dry_run=True)).out.split())
    assert "A separate release with no groups would give +/- 2,000, for a further epsilon of 0.25." in out


@pytest.mark.parametrize(("blanks", "is_warned"), [(["--ignore-missing"], True), (["--fill-missing", 3], False)])
def test_a_dry_run_that_ignores_blanks_says_that_it_assumes_none(cli, blanks, is_warned):
    answers = write_rows(Path("answers.csv"), [["team", "mood"], *[["a", 3]] * 197, *[["b", 3]] * 5])
    options = flags(column="mood", bounds=(1, 5), by_public="team", epsilon=1, roster="staff", group_size=202)
    out = cli("release", answers, *options, *blanks, "--dry-run").out
    assert "1 of 3 figures would be too noisy" in out
    assert ("assumes that everyone answered" in out) == is_warned
