"""What an organisation can publish about its own releases. Every number in it is one of the report's.

It is for a reader who has never heard of epsilon, and it stays short however many entries there are.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ledger.accounting.report import Report, RosterTotal
from ledger.audit.chain import Verification
from ledger.model.entries import Json
from ledger.render import report_words
from ledger.render.blocks import Block, block_as_markdown, escaped
from ledger.values import figures
from ledger.values.figures import counted, in_full

TITLE = "How we protect people in the figures that we publish"
_MOST_ROSTERS, _MOST_YEARS, _MOST_PURPOSES, _MOST_BREACHES, _MOST_LABELS = 8, 5, 8, 5, 10

# A paragraph, a list or a table.
Part = str | list[str] | Block


@dataclass(frozen=True, repr=False)
class Statement:
    report: Report
    verification: Verification

    @property
    def sections(self) -> dict[str, list[Part]]:
        report = self.report
        return {
            "Who is protected": _who(report),
            "How well": _how_well(report),
            "What was spent": _spent(report),
            "What was published exactly": [_exact(report)],
            "What rests on someone's word": [_on_a_word(report)],
            "Corrections and checks": _checks(report, self.verification),
        }

    @property
    def scope(self) -> str:
        report = self.report
        named = _some([f'"{each.roster}"' for each in _largest(report)], _MOST_ROSTERS)
        dates = f", dated {report_words.window(report.window)}" if report.window else ""
        about = f" about these groups of people, which we call rosters: {named}" if named else ""
        return f"This statement covers {counted(report.releases, 'release')} of statistics{dates}{about}."

    def to_markdown(self) -> str:
        return "\n".join(self._markdown())

    def _markdown(self) -> Iterator[str]:
        yield from (f"# {TITLE}", "", escaped(self.scope), "")
        for heading, parts in self.sections.items():
            yield from (f"## {heading}", "")
            for part in parts:
                if isinstance(part, Block):
                    yield from block_as_markdown(part)
                else:
                    yield from [escaped(part)] if isinstance(part, str) else (f"- {escaped(item)}" for item in part)
                    yield ""
        yield f"Receipt `{self.report.receipt}`"

    def to_html(self) -> str:
        from ledger.render.pages import page

        return page("statement.html", statement=self, title=TITLE)

    def to_json(self) -> Json:
        return {"markdown": self.to_markdown(), "receipt": self.report.receipt}

    def _repr_markdown_(self) -> str:
        return self.to_markdown()


def _some(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + " and others" * (len(names) > most)


def _largest(report: Report) -> list[RosterTotal]:
    """Those over their budgets come first, so that no cut hides them."""
    return sorted(report.rosters, key=lambda each: (not each.over_budget, -each.epsilon, each.roster))


def _who(report: Report) -> list[Part]:
    return [
        "The unit of protection is one person, with all of their values in a release.",
        [
            "Hidden: each person's own values, such as their pay or their answers.",
            "Not hidden: that a person is on a roster, and what is true of a group as a whole.",
            "Who sees the raw data: those who hold it, and those who run a release. The noise is added afterwards, in "
            "one place (the central model). It protects people from whoever reads the figures, not from the holder.",
        ],
    ]


def _how_well(report: Report) -> list[Part]:
    worst, roster = report.worst_case, report.worst_off
    said: list[Part] = [
        "We use differential privacy. Before a mean is published, each value is held within bounds that were set in "
        "advance, and random (Laplace) noise is added. That limits how much likelier any figure becomes if one "
        "person's values are replaced by others. A number called epsilon sets the limit: smaller is more private."
    ]
    if not roster:
        return said
    delta = (
        f"delta is {figures.small(worst.delta)}"
        if worst.delta
        else "delta is 0, which makes it pure differential privacy"
    )
    guess = figures.chance(worst.epsilon, worst.delta)
    said += [
        "Epsilon adds up from one release to the next. We take the plain sum, which holds however the releases were "
        f'chosen. The worst-off person is on the roster "{roster.roster}". Over all time, and with any other rosters '
        f"that they may be on, their epsilon is at most {in_full(worst.epsilon)}, and their {delta}.",
        "To see what that means, think of someone who knows everyone else's values, and has narrowed this person's "
        f"down to two that are equally likely. Without our figures, they guess right 50% of the time. "
        f"With them, {guess}% at worst."
        + " Delta allows for rare outcomes that may reveal more." * bool(worst.delta)
        + " At this total, the guarantee says next to nothing." * bool(figures.weakness(worst.epsilon))
        + " That leaves out the figures with no noise, which may reveal more." * bool(worst.exact_releases),
    ]
    return said


def _spent(report: Report) -> list[Part]:
    rosters = _largest(report)
    if not rosters:
        return ["Nothing."]
    years = sorted({year for each in rosters for year in each.years})[-_MOST_YEARS:]
    head = ["Epsilon by roster", "Against its budget", *years, "In all"]
    body = [
        [each.roster, _budget(each), *(in_full(each.years.get(year, 0)) for year in years), in_full(each.epsilon)]
        for each in rosters[:_MOST_ROSTERS]
    ]
    said: list[Part] = [Block.of_texts(head, body, text_columns=2)]
    said += [report_words.purposes(report, _MOST_PURPOSES)] if report.purposes else []
    is_cut = rosters[_MOST_ROSTERS:] or report.purposes[_MOST_PURPOSES:]
    note = (
        f"{'Only the largest are listed. ' * bool(is_cut)}All rosters together spent {in_full(report.total_epsilon)}. "
    )
    note += "A budget is a threshold that we report against, and does not stop a release. "
    note += "It also counts the rosters around its own and within it. " if report.declarations else ""
    breaches = [
        (each.period or each.since or "", f'"{roster.roster}": {each}.')
        for roster in rosters
        for each in roster.breaches
    ]
    if not breaches:
        return [
            *said,
            note + ("No budget has been exceeded." if any(each.budget for each in rosters) else "No budget is set."),
        ]
    which = (
        "These are the latest times that a budget was exceeded:"
        if breaches[_MOST_BREACHES:]
        else "These budgets were exceeded:"
    )
    return [*said, note + which, [text for _, text in sorted(breaches)[-_MOST_BREACHES:]]]


def _budget(roster: RosterTotal) -> str:
    return f"{roster.budget_use.verdict}: {roster.budget_use}" if roster.budget_use else "No budget"


def _exact(report: Report) -> list[str]:
    labels = list(dict.fromkeys(f'"{label}"' for each in _largest(report) for label in each.public_labels))
    said = ["The number of people behind each mean. No epsilon covers that, or anything else in this list."]
    said += [f"The number of people by each of these, now or earlier: {_some(labels, _MOST_LABELS)}."] if labels else []
    if count := sum(each.exact_releases for each in report.rosters):
        said.append(f"{counted(count, 'figure')} with no noise at all, now or earlier.")
    return said


def _on_a_word(report: Report) -> list[str]:
    counts = report.counts
    said = ["That bounds were chosen without looking at the data, and that every release was entered in our ledger."]
    if counts.releases_without_ids:
        said.append(
            f"In {counted(counts.releases_without_ids, 'release')}, that each row of data is a different person. "
            "No ids were checked there."
        )
    if counts.records:
        said.append(
            f"The protection of {counted(counts.records, 'release')} made with other tools. Each is counted as its "
            "author stated it, and may use another kind of noise."
        )
    if report.declarations:
        said.append("That some rosters have nobody in common, lie within others, or are one roster under two names.")
    return said


def _checks(report: Report, verification: Verification) -> list[Part]:
    counts = report.counts
    outcome = "found no entry changed" if not verification.problems else "FAILED, so these totals cannot be relied on"
    return [
        f"Releases that were later corrected: {counts.corrected:,}. Withdrawn: {counts.withdrawn:,}. "
        "Their epsilon stays counted.",
        f"Each release is an entry in a ledger, which is chained by hashes. A check of that chain {outcome}. With the "
        "receipt below, an auditor can later confirm that every entry behind this statement is still there, unchanged.",
    ]
