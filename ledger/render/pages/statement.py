"""What an organisation can publish about its own releases. Every number in it comes from the report.

It is for a reader who has never heard of epsilon, and it stays short however many entries there are.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import pairwise

from ledger.accounting.budgets import Stretch, heaviest
from ledger.accounting.report import Report, RosterTotal, WorstCase
from ledger.audit.chain import Verification
from ledger.model.entries import Json
from ledger.render.shared import report_words, titles, words
from ledger.render.shared.blocks import Block, block_as_markdown, escaped
from ledger.values import figures, names, times
from ledger.values.figures import counted, in_full
from ledger.values.times import Period

TITLE = "How we protect people in the figures that we publish"
OPENING = "This statement covers"
_MOST_ROSTERS, _MOST_YEARS, _MOST_PURPOSES, _MOST_BREACHES, _MOST_CHANGES, _MOST_LABELS = 8, 5, 8, 5, 3, 10

# A paragraph, a list or a table.
Part = str | list[str] | Block


@dataclass(frozen=True, repr=False)
class Statement:
    """A statement for the public, in plain words, of what an organisation released and how people were protected."""

    report: Report
    verification: Verification
    title: str | None = None
    made_on: date = field(default_factory=lambda: times.now().date())

    @property
    def heading(self) -> str:
        """The title that the user gave, once validated, or else the default title."""
        return TITLE if self.title is None else names.text("title", self.title)

    @property
    def sections(self) -> dict[str, list[Part]]:
        """The statement's body: each section's heading, with its paragraphs, lists and tables."""
        # The worst case and the budgets are the chosen rosters' alone: a parent's count people who are not on them.
        covered = self.report.with_parents or self.report
        return {
            "Who is protected": _who_is_protected(),
            "How well": _how_well(self.report),
            "What was spent": _spent(self.report, covered),
            "What was published exactly": [_published_exactly(covered)],
            "What rests on someone's word": [_taken_on_trust(covered)],
            "Corrections and checks": _checks(covered, self.verification),
        }

    @property
    def scope(self) -> str:
        """The opening paragraph, which says which releases, dates and rosters are covered, and when it was made."""
        report, covered = self.report, self.report.with_parents or self.report
        roster_names = _roster_names(report)
        dates = f" (dated {report_words.window(report.window)})" if report.window else ""
        about = f" about these groups of people, which we call rosters: {roster_names}" if roster_names else ""
        sentences = [f"{OPENING} {counted(covered.releases, 'release')} of statistics{dates}{about}."]
        if report.with_parents:
            parents = [roster.roster for roster in _parents(report)]
            sentences.append(
                f"That includes {counted(covered.releases - report.releases, 'release')} about larger groups that "
                f"these people belong to: {_quoted_list(parents, _MOST_ROSTERS)}."
            )
        if _leaves_out_smaller_rosters(report, covered):
            sentences.append(
                f"Releases about smaller groups within {roster_names} count only in budgets and in the worst case."
            )
        return " ".join([*sentences, f"The statement was made on {self.made_on}."])

    def to_markdown(self) -> str:
        """Return the statement as Markdown."""
        return "\n".join(self._markdown())

    def _markdown(self) -> Iterator[str]:
        """Yield the statement's lines in Markdown. A section's part is a table, a paragraph or a bulleted list."""
        yield from (f"# {escaped(self.heading)}", "", escaped(self.scope), "")
        for heading, parts in self.sections.items():
            yield from (f"## {heading}", "")
            for part in parts:
                if isinstance(part, Block):
                    yield from block_as_markdown(part)
                elif isinstance(part, str):
                    yield from (escaped(part), "")
                else:
                    yield from (f"- {escaped(item)}" for item in part)
                    yield ""
        yield f"Receipt `{self.report.receipt}`"

    def to_html(self) -> str:
        """Return the statement as a complete HTML page."""
        from ledger.render.shared.templating import page

        return page("statement.html", statement=self, title=self.heading)

    def to_json(self) -> Json:
        """Return the statement's Markdown and the ledger's receipt, as a dict."""
        return {"markdown": self.to_markdown(), "receipt": self.report.receipt}

    def _repr_markdown_(self) -> str:
        return self.to_markdown()


def _leaves_out_smaller_rosters(report: Report, covered: Report) -> bool:
    """Return True if a roster within one of the report's is not in `covered`, whose releases the statement counts."""
    within = report.policy.rosters.under(roster.key for roster in report.rosters) if report.is_partial else []
    return not set(within) <= {roster.key for roster in covered.rosters}


def _quoted_list(texts: Sequence[str], most: int) -> str:
    """Return the first `most` texts, quoted and joined by commas, followed by "and others" if there are more."""
    quoted = ", ".join(f'"{text}"' for text in texts[:most])
    return f"{quoted} and others" if len(texts) > most else quoted


def _rosters_by_priority(report: Report) -> list[RosterTotal]:
    """Return the report's rosters: those that went over a budget first, and then by epsilon, largest first.

    The statement cuts long lists short, and this order keeps a cut from hiding a breach.
    """
    return sorted(report.rosters, key=lambda roster: (not roster.breaches, -roster.epsilon, roster.roster))


def _roster_names(report: Report) -> str:
    """Return the names of the report's rosters as a list in a sentence."""
    return _quoted_list([roster.roster for roster in _rosters_by_priority(report)], _MOST_ROSTERS)


def _parents(report: Report) -> list[RosterTotal]:
    """Return the rosters that the report's rosters are within, apart from those that are in the report."""
    chosen = {roster.key for roster in report.rosters}
    return [roster for roster in (report.with_parents or report).rosters if roster.key not in chosen]


def _who_is_protected() -> list[Part]:
    """Return the section on who is protected, and from whom. It is the same for every report."""
    return [
        "The unit of protection is one person, with all of their values in a release.",
        [
            "Hidden: each person's own values, such as their pay or their answers.",
            "Not hidden: that a person is on a roster or, for a survey, whether they took part; their public labels, "
            "such as a department that we group figures by; and what is true of a group as a whole.",
            "Who sees the raw data: those who hold it, and those who run a release. The noise is added afterwards, in "
            "one place (the central model). It protects people from whoever reads the figures, not from the holder.",
        ],
    ]


def _how_well(report: Report) -> list[Part]:
    """Return the section that explains differential privacy, gives the worst case, and names what it does not cover."""
    worst = report.worst_case
    parts: list[Part] = [
        "We use differential privacy. Before a mean is published, each value is held within bounds that were set in "
        "advance, and random (Laplace) noise is added. That limits how much likelier any figure becomes if one "
        "person's values are replaced by others. A number called epsilon sets the limit: smaller is more private."
    ]
    if report.worst_off and worst.epsilon:
        parts += _worst_case_paragraphs(worst, report.worst_off.roster)
        if report.with_parents and report.with_parents.worst_case.epsilon > worst.epsilon:
            parts.append("That limit is for these people. Others in the larger groups may have a higher one.")
    if worst.exact_releases:
        exposed = [roster.roster for roster in _rosters_by_priority(report) if roster.worst_case.exact_releases]
        parts.append(
            f"People on {_quoted_list(exposed, _MOST_ROSTERS)} are, or may be, in figures that we published with no "
            "noise. No epsilon covers those figures, and they may reveal a person's values."
        )
    if report.unprotected_columns:
        parts.append(
            f"Not protected: {_quoted_list(report.unprotected_columns, _MOST_LABELS)}. We gave its figures noise, "
            "but also treated it as public and published exact counts by it. The limit above does not hold for it."
        )
    return parts


def _worst_case_paragraphs(worst: WorstCase, roster: str) -> list[str]:
    """Return two paragraphs: the epsilon and delta of the worst-off person, who is on `roster`, and what they mean."""
    delta = f"at most {figures.small(worst.delta)}" if worst.delta else "0, which makes it pure differential privacy"
    who = "Counting only the figures with noise, the" if worst.exact_releases else "The"
    meaning = [
        "To see what that means, think of someone who knows everyone else's values, and has narrowed this person's "
        "down to two that are equally likely. Without our figures, they guess right 50% of the time. "
        f"With {'those that have noise' if worst.exact_releases else 'them'}, "
        f"{figures.chance(worst.epsilon, worst.delta)}% at worst."
    ]
    if worst.delta:
        meaning.append("Delta allows for rare outcomes that may reveal more.")
    if figures.weakness(worst.epsilon):
        meaning.append("At this total, the guarantee says next to nothing.")
    return [
        "Epsilon adds up from one release to the next. We take the plain sum, which holds however the releases were "
        f'chosen. {who} worst-off person is on the roster "{roster}". Over all time, and with any other rosters '
        f"that they may be on, their epsilon is at most {in_full(worst.epsilon)}, and their delta is {delta}.",
        " ".join(meaning),
    ]


def _spent(chosen: Report, report: Report) -> list[Part]:
    """Return the section on what was spent: tables of epsilon by roster and year and by purpose, and then budgets.

    `report` has the rosters in `chosen` and those that they are within. Only the budgets in `chosen` are stated.
    """
    rosters = [*_rosters_by_priority(chosen), *_parents(chosen)]
    verdicts = {roster.key: _verdict(roster) for roster in chosen.rosters}
    if not rosters:
        return ["Nothing."]
    all_years = sorted({year for roster in rosters for year in roster.years})
    years = all_years[-_MOST_YEARS:]
    head = ["Epsilon by roster", "Against its budget", *years, "In these dates" if report.window else "In all"]
    body = [
        [
            roster.roster,
            verdicts.get(roster.key, "Not stated here"),
            *(in_full(roster.years.get(year, 0)) for year in years),
            _total(roster),
        ]
        for roster in rosters[:_MOST_ROSTERS]
    ]
    parts: list[Part] = [Block.of_texts(head, body, text_columns=2)]
    if report.purposes:
        parts.append(report_words.purposes(report, _MOST_PURPOSES))
    who = f"These {len(rosters):,} rosters together" if len(rosters) > 1 else "This roster"
    dates = " in these dates" if report.window else ""
    notes = [f"{who} spent {in_full(report.total_epsilon)}{dates}{report.caveats}."]
    if len(rosters) > _MOST_ROSTERS or len(report.purposes) > _MOST_PURPOSES or years != all_years:
        notes.append("The tables leave out some rosters, purposes or early years, which the totals include.")
    if report.is_partial:
        notes.append("Our ledger has other rosters, which that total leaves out.")
    if chosen.with_parents:
        notes.append("This statement leaves out the budgets of the larger groups, and whether they were kept.")
    return [*parts, " ".join(notes), *_budgets(chosen)]


def _total(roster: RosterTotal) -> str:
    """Return a roster's epsilon in the report's dates as text, with the number of any figures that had no noise."""
    count = roster.exact_releases_in_dates
    return f"{in_full(roster.epsilon)}, plus {count:,} with no noise" if count else in_full(roster.epsilon)


def _verdict(roster: RosterTotal) -> str:
    """Return how a roster did against its budget, in the stretch of time when it came closest or went furthest over."""
    if not roster.stretches:
        return "No release to judge" if roster.budget_use else "No budget"
    stretch = heaviest(roster.stretches)
    return f"{words.verdict(stretch)}: {report_words.stretch(stretch)}"


def _budgets(report: Report) -> list[Part]:
    """Return the paragraphs on budgets: how they are judged, the latest breaches, and any changes to them."""
    rosters = [roster for roster in _rosters_by_priority(report) if roster.budget_use]
    # Beside the larger groups, "this roster" would not say which is meant.
    named = _roster_names(report) if report.with_parents else None
    if not rosters:
        return [f"No budget is set for {named or ('these rosters' if len(report.rosters) > 1 else 'this roster')}."]
    notes = [
        "A budget is a threshold that we report against, and does not stop a release. Each release is judged by the "
        "budget in force when it was made; one that is recorded with only a date counts from the start of that day. "
        "The table shows where each roster came closest, or went furthest over."
    ]
    if report.policy.rosters.parent:
        notes.append("A roster's budget also counts the rosters around it and within it.")
    breaches = sorted(
        (_day_of(breach), f'"{roster.roster}": {report_words.stretch(breach)}.')
        for roster in rosters
        for breach in roster.breaches
    )
    dates = " in these dates" if report.window else ""
    if not breaches:
        notes.append(f"No release{dates} went over the budget of {named or 'a roster that this statement covers'}.")
    elif len(breaches) > _MOST_BREACHES:
        notes.append(f"A budget was exceeded {len(breaches):,} times{dates}. These are the latest:")
    else:
        notes.append(f"These budgets were exceeded{dates}:")
    parts: list[Part] = [" ".join(notes)]
    if breaches:
        parts.append([text for _, text in breaches[-_MOST_BREACHES:]])
    afterwards = _budget_changes(report) + [
        f'For "{roster.roster}", {report_words.over_by_earlier_releases(roster, report)}.'
        for roster in rosters[:_MOST_ROSTERS]
        if roster.is_over_by_earlier_releases
    ]
    return [*parts, " ".join(afterwards)] if afterwards else parts


def _day_of(breach: Stretch) -> date:
    """Return the day by which a breach of a budget is sorted.

    It is the first day of the breach's period, or of the month from which a budget for life was exceeded.
    """
    period = Period.named(breach.period or breach.since or "")
    return period.first_day if period else date.min


def _budget_changes(report: Report) -> list[str]:
    """Return sentences on the latest changes of budget in the report's dates, and on rosters changed after them."""
    first, last = report.window.days
    changes, changed_later = [], {}
    for roster in _rosters_by_priority(report):
        for old, new in pairwise(report.policy.distinct_budgets(roster.key)):
            day = new.recorded_at.date().isoformat()
            if day > last:
                changed_later[roster.roster] = True
            elif day >= first:
                sizes = map(titles.budget, (old, new))
                changes.append((new.id, f'On {day}, the budget of "{roster.roster}" went from {" to ".join(sizes)}.'))
    sentences = [text for _, text in sorted(changes)[-_MOST_CHANGES:]]
    if len(changes) > _MOST_CHANGES:
        sentences.insert(0, f"Budgets were changed {len(changes):,} times, and these are the latest changes.")
    if changed_later:
        sentences.append(
            f"Later, after these dates, we changed the budget of {_quoted_list(list(changed_later), _MOST_ROSTERS)}."
        )
    return sentences


def _published_exactly(report: Report) -> list[str]:
    """Return the list of what was published with no noise: group sizes, counts by public labels, and exact figures."""
    labels = list(dict.fromkeys(label for roster in _rosters_by_priority(report) for label in roster.public_labels))
    when = ", in these dates or at any other time" if report.window else ""
    items = [
        "The number of people behind each mean, unless its table says that this is hidden. No epsilon covers that, "
        "or anything else in this list."
    ]
    items += [f"The number of people by each of these{when}: {_quoted_list(labels, _MOST_LABELS)}."] if labels else []
    count = sum(roster.exact_releases_in_dates for roster in report.rosters)
    if count:
        items.append(f"{counted(count, 'figure')} with no noise at all.")
    if others := sum(roster.exact_releases for roster in report.rosters) - count:
        items.append(f"Outside these dates, {counted(others, 'figure')} with no noise at all.")
    return items


def _taken_on_trust(report: Report) -> list[str]:
    """Return the list of claims that the guarantee depends on, and that the ledger cannot check."""
    counts = report.counts
    items = [
        "That bounds, and any codes, scores and lists of private labels, were chosen without looking at the data; and "
        "that every release was entered in our ledger."
    ]
    if counts.releases_without_ids:
        items.append(
            f"In {counted(counts.releases_without_ids, 'release')}, that each row of data is a different person. "
            "No column was named as their ids there."
        )
    if counts.records:
        items.append(
            f"The protection of {counted(counts.records, 'release')} made with other tools. Each is counted as its "
            "author stated it, and may use another kind of noise."
        )
    if report.declarations:
        items.append("That some rosters have nobody in common, lie within others, or are one roster under two names.")
    return items


def _checks(report: Report, verification: Verification) -> list[Part]:
    """Return the section on corrected, withdrawn and voided releases, and on whether the ledger verified."""
    counts = report.counts
    outcome = "found no entry changed" if not verification.problems else "FAILED, so these totals cannot be relied on"
    voided = "No release was voided."
    if any(roster.voided_releases for roster in report.rosters):
        voided = (
            f"We voided, as entered by mistake, {report_words.voided(report.rosters)}. The totals above leave that out."
        )
    return [
        f"Releases that were later corrected: {counts.corrected:,}. Withdrawn: {counts.withdrawn:,}. "
        f"Their epsilon stays counted. {voided}",
        f"Each release is an entry in a ledger, which is chained by hashes. A check of that chain {outcome}. With the "
        "receipt below, an auditor can later confirm that every entry behind this statement is still there, unchanged.",
    ]
