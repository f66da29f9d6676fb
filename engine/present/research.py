"""A research run in a few rows, and each of its events in one."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from engine.core.research import events as e
from engine.core.research.run import ResearchRun
from engine.present import words
from engine.present.text import Row, one_line

if TYPE_CHECKING:
    from engine.store.runs import Store

LISTED_FILES = 12


def rows(run: ResearchRun) -> Iterator[Row]:
    research = run.research
    if research.report:
        yield Row("report", one_line(research.report.title) + " (a draft)" * (run.status != "done"))
    if research.sources:
        found, read = (
            words.count(len(research.findings), "finding"),
            words.count(len(research.sources), "source"),
        )
        yield Row("evidence", f"{found}, from {read}")
    for reason, names in research.skipped.items():
        more = f" and {len(names) - LISTED_FILES} more, listed in the report" * (len(names) > LISTED_FILES)
        yield Row("unread", f"{', '.join(names[:LISTED_FILES])}{more}: {reason}", "warn")
    for conflict in research.conflicts:
        yield Row("conflict", f"{conflict.id} is {conflict.ending}: {conflict.conclusion.claim}", "warn")
        yield Row("", conflict.settlement.reason if conflict.settlement else conflict.question, ink="quiet")
    for fault in research.faults:
        yield Row(
            "facts" if fault in research.misstatements else "text", f"{fault.id}: {fault.problem}", "warn"
        )


def links(store: "Store", run: ResearchRun) -> Iterator[tuple[str, str | None]]:
    """The runs whose conclusions this one has corrected, and those that have corrected its own."""
    for conflict in run.research.conflicts:
        if conflict.ending in ("superseded", "retired") and not conflict.between_sources:
            yield "Corrects run", conflict.conclusion.run_id
    if run.research.remembered:
        from engine.research.staleness import corrected_since

        for correction in corrected_since(store.redis, run):
            ends = (each for each in correction.conclusion.changes if each.kind in ("superseded", "retired"))
            yield from (("Corrected by run", each.run_id) for each in ends)


def told(event: e.ResearchEvent) -> Row:
    row = _told(event)
    return row._replace(text=one_line(row.text))


def _told(event: e.ResearchEvent) -> Row:
    match event:
        case e.LookedUp():
            verb = {"search": "Searched the web for", "fetch": "Asked for", "recall": "Consulted the memory"}
            return Row("look-up", f"{verb[event.kind]} {event.query}")
        case e.SourcesRead():
            unread = f"; {len(event.unread)} could not be read" if event.unread else ""
            return Row("research", f"Read {words.count(len(event.sources), 'source')}{unread}", "busy")
        case e.FindingsRecorded():
            found = words.count(len(event.findings), "finding")
            return Row("research", f"{event.topic}: {found} whose quote is in the source", "busy")
        case e.ConclusionsRechecked():
            endings = {each.id: each.ending for each in event.conflicts}
            endings |= {each.conclusion: "upheld" for each in event.renewals}
            stale = ", ".join(f"{name} ({endings.get(name, 'left as it is')})" for name in event.stale)
            figures = f"{len(event.standing)} stand, {len(event.unknown)} unknown, stale: {stale or 'none'}"
            return Row("memory", f"Quotes behind related conclusions: {figures}", "warn" if stale else "busy")
        case e.ReportAudited():
            faults = " ".join(f"{fault.id}: {fault.problem}" for fault in event.faults)
            wrong = [each.statement for each in event.verdicts if each.problem and " " not in each.statement]
            left_out = f" These will not be added to the memory: {', '.join(wrong)}." * bool(wrong)
            unjudged = " The script has no verdicts, so no model judged it." * (not event.judged)
            return Row("review", f"Facts: {faults or 'the report fits its evidence.'}{left_out}{unjudged}")
        case e.ConflictWeighed(settlement=settlement):
            return Row("conflict", f"{event.conclusion} is {settlement.ending}: {settlement.reason}", "warn")
        case e.ReportDrafted(report=report):
            notes = f", with {words.count(len(report.notes), 'correction note')}" if report.notes else ""
            return Row("write", f"Drafted “{report.title}”{notes}", "busy")
        case e.FactsReviewed(conflicts=()):
            counts = Counter(judgement.relation for judgement in event.judgements)
            pairs = ", ".join(f"{count} {relation}" for relation, count in counts.items())
            return Row("review", f"Facts: no conflict ({pairs or 'nothing to compare'})")
        case e.FactsReviewed():
            named = "; ".join(f"{each.id} ({each.conclusion.claim})" for each in event.conflicts)
            return Row("review", f"Facts: in conflict with {named}")
        case e.TextReviewed():
            faults = " ".join(f"{fault.id}: {fault.problem}" for fault in event.faults)
            return Row("review", f"Text: {faults or 'no fault'}")
        case e.Remembered():
            kinds = ("added", "confirmed", "superseded", "upheld", "retired")
            changes = ", ".join(f"{len(ids)} {kind}" for kind in kinds if (ids := getattr(event, kind)))
            return Row("memory", f"Memory {event.memory}: {changes or 'no change'}", "good")
