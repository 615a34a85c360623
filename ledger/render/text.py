"""Entries, plans and reports for a terminal."""

from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from typing import TYPE_CHECKING

from ledger.accounting import composition
from ledger.model.entries import AnyEntry, Record, Release, Spend
from ledger.model.outcome import BudgetUse, Outcome
from ledger.model.requests import PlanRequest
from ledger.render import words
from ledger.render.layout import safe, table, wrapped
from ledger.values import figures, units

if TYPE_CHECKING:
    from ledger.accounting.importing import Imported
    from ledger.accounting.report import Report
    from ledger.audit.chain import Verification

_BAR = 20


def _in_two_columns(named: dict[str, str]) -> Iterator[str]:
    pairs = list(named.items())
    return table(
        ((*left, "", *right) for left, right in zip_longest(pairs[::2], pairs[1::2], fillvalue=("", ""))), "<" * 5, "  "
    )


def _answer(entry: Release | Record) -> Iterator[str]:
    subject = f"Mean of {entry.column}" if entry.column else "Mean"
    if not entry.hash:
        yield from wrapped("Dry run: the source can be read. No noise was drawn, and nothing was recorded.")
    elif entry.mean is None:
        yield from wrapped(
            f"Entry {entry.id}: a release made elsewhere{f', of {entry.column}' if entry.column else ''}."
        )
    else:
        interval = f" (95% interval {words.interval(entry)})" if entry.interval_95 else ""
        yield from wrapped(f"{subject}: {entry.shown_mean(entry)}{interval}", rest="  ")
    if isinstance(entry, Release) and entry.groups:
        rows = (
            (
                group.group or "(blank)",
                f"{group.group_size:,}",
                entry.shown_mean(group),
                words.interval(group),
                figures.rounded(group.mean_error),
            )
            for group in entry.groups
        )
        yield ""
        yield from table(
            chain([(str(entry.by_public), "size", "mean", "95% interval", "expected error")], rows), "<>>>>", "  "
        )
        yield "  The overall mean is derived from the groups, at no further cost."
    yield ""
    yield from _in_two_columns(words.scenario_of(entry))
    if entry.mean_error:
        yield f"  {words.ERROR_NOTE}"
    if weakness := figures.weakness(entry.epsilon):
        yield f"  {weakness}"


def _terms(entry: Release | Record) -> Iterator[str]:
    for title, sentences in (("Assumes", entry.assumptions), ("Excludes", entry.excludes)):
        yield title
        for sentence in sentences:
            yield from wrapped(sentence, "  - ")


def standing(outcome: Outcome[AnyEntry]) -> Iterator[str]:
    now = outcome.standing
    total = f"epsilon {figures.in_full(now.epsilon)}"
    said = f'Roster "{outcome.entry.roster}"{" (new)" if now.first_use else ""}: '
    said += f"{total} so far." if outcome.id else f"this would make {total}."
    if now.similar_rosters:
        said += " Similar rosters exist: " + ", ".join(f'"{name}"' for name in now.similar_rosters) + "."
    if now.budget:
        said += f" {'Over budget' if now.budget.over else 'Within budget'}: {now.budget}."
    yield from wrapped(said, rest="  ")
    if outcome.repeats:
        yield f"Entry {outcome.repeats} made the same request. Each draw is charged; --key makes retries free."


def footer(ledger: str, receipt: str | None) -> Iterator[str]:
    yield f"Ledger  {safe(ledger)}"
    if receipt:
        yield f"Receipt {receipt}"


def outcome(result: Outcome[Release | Record], ledger: str) -> Iterator[str]:
    entry = result.entry
    yield from _answer(entry)
    if result.replayed:
        unread = "; source not read" if isinstance(entry, Release) else ""
        yield f"  Replayed from entry {entry.id} of {entry.recorded_at:%Y-%m-%d}: nothing spent{unread}."
    yield ""
    if isinstance(entry, Release):
        yield from _terms(entry)
        yield ""
    yield from standing(result)
    yield from footer(ledger, entry.receipt)


def entry(shown: AnyEntry, ledger: str) -> Iterator[str]:
    if shown.voided_by:
        yield f"Voided by entry {shown.voided_by}: it counts in no total."
    yield from _answer(shown) if isinstance(shown, Spend) else wrapped(f"Entry {shown.id}: {shown.summary}")
    yield ""
    for name, value in words.particulars(shown).items():
        yield from wrapped(value, f"  {name:<11}")
    yield ""
    if isinstance(shown, Spend):
        yield from _terms(shown)
        yield ""
    yield from footer(ledger, shown.receipt)


def entries(shown: Iterable[AnyEntry]) -> Iterator[str]:
    rows = (
        (
            str(each.id),
            each.released_at.date().isoformat(),
            "voided" if each.voided_by else each.kind,
            each.roster,
            each.analyst,
            figures.in_full(each.epsilon) if isinstance(each, Spend) else "",
            each.summary,
        )
        for each in shown
    )
    if first := next(rows, None):
        yield from table(
            chain([("id", "date", "kind", "roster", "analyst", "epsilon", "what"), first], rows), "><<<<><"
        )
    else:
        yield "No entries match."


def plan(request: PlanRequest) -> Iterator[str]:
    accuracy, unit = request.accuracy, units.of_differences(request.unit)
    named = words.scenario(
        accuracy.epsilon,
        accuracy.sensitivity,
        accuracy.noise_scale,
        accuracy.group_size,
        accuracy.mean_error,
        request.unit,
    )
    unknown = "epsilon" if not request.epsilon else "group size" if not request.group_size else "expected error"
    yield f"{unknown.capitalize()}: {safe(named[unknown])}"
    yield ""
    named["95% interval"] = "+/- " + figures.with_unit(figures.rounded(accuracy.interval_95(0)[1]), unit)
    if small := request.to_json()["small_group_error"]:
        named[f"error for {request.small_group_size:,}"] = figures.with_unit(figures.rounded(small), unit)
    yield from _in_two_columns(named)
    yield f"  {words.ERROR_NOTE}"
    yield ""
    yield from wrapped(f"{figures.meaning(accuracy.epsilon).capitalize()}. {figures.weakness(accuracy.epsilon) or ''}")


def _bar(use: BudgetUse) -> str:
    filled = min(_BAR, int(_BAR * use.spent / use.budget))
    return f"[{'#' * filled}{'.' * (_BAR - filled)}] {'OVER BUDGET: ' if use.over else ''}{use}"


def report(shown: "Report") -> Iterator[str]:
    yield f"Epsilon spent, {words.window(shown.window)}"
    for roster in shown.rosters:
        total = f"epsilon {figures.in_full(roster.epsilon)} in {figures.counted(roster.releases, 'release')}"
        lifetime = f" (lifetime {figures.in_full(roster.lifetime_epsilon)})" if shown.window else ""
        yield ""
        yield from wrapped(f"{roster.roster}: {total}{lifetime}", rest="  ")
        if roster.budget_use:
            yield from wrapped(_bar(roster.budget_use), "  ", "    ")
        if roster.tight_epsilon is not None:
            yield f"  tight bound at delta {shown.delta:.3g}: epsilon {figures.in_full(roster.tight_epsilon)}"
        if roster.voided_epsilon:
            yield f"  voided, and not counted: epsilon {figures.in_full(roster.voided_epsilon)}"
        analysts = (
            (f"by {a.analyst}", figures.in_full(a.epsilon), f"in {figures.counted(a.releases, 'release')}")
            for a in roster.analysts
        )
        yield from table(analysts, "<><", "  ")
    yield ""
    if not shown.rosters:
        yield "Nothing has been released."
    else:
        yield (
            "For a person on this roster,"
            if len(shown.rosters) == 1
            else f"For a person on all {len(shown.rosters):,} rosters,"
        )
        yield from wrapped(f"{figures.meaning(shown.total_epsilon)}.", "  ")
        if shown.lifetime_epsilon != shown.total_epsilon:
            yield from wrapped(f"Over the ledger's life, {figures.meaning(shown.lifetime_epsilon)}.", "  ")
        yield "Composition is reported, not enforced."
    if shown.delta:
        yield from wrapped(f"The tight bound is never compared with a budget. {composition.CONDITION}")
    yield ""
    yield from footer(shown.ledger, shown.receipt)


def verification(result: "Verification", subject: str) -> Iterator[str]:
    if result.ok:
        yield f"Verified: {safe(subject)}"
        yield f"Its chain of {figures.counted(result.entries, 'entry', 'entries')} is unbroken."
        yield from wrapped(result.scope)
        yield f"Receipt {result.receipt}"
        return
    yield f"NOT VERIFIED: {safe(subject)}"
    if result.receipt_may_be_mistyped:
        yield "Its chain is unbroken, but a receipt does not match."
    for problem in result.problems:
        yield from wrapped(problem, "  - ")


def imported(result: "Imported", ledger: str) -> Iterator[str]:
    rows = figures.counted(result.added, "new row")
    verb = "Dry run: would record" if result.dry_run else "Recorded"
    said = f"{verb} {rows}, epsilon {figures.in_full(result.epsilon)} in all."
    if result.already_recorded:
        said += f" Passed over {figures.counted(result.already_recorded, 'row')} already recorded."
    if result.counted_again:
        said += (
            f" Counted again: {figures.counted(result.counted_again, 'undated row')} equal to earlier ones, because"
            " other rows have changed or gone. A released_at or key column tells repeats apart; void corrects them."
        )
    if result.ignored_columns:
        said += f" Columns not used: {', '.join(result.ignored_columns)}."
    yield from wrapped(said)
    yield from footer(ledger, result.receipt)
