"""How each event of a research run changes what the run knows."""

from typing import assert_never

from engine.core.events import Event, Moved, Resumed, Submitted
from engine.core.machine import State, Trigger
from engine.core.planning.fold import fold as fold_plan
from engine.core.research import events as e
from engine.core.research.findings import Conflict, Research, Source, Unread
from engine.core.research.run import ResearchRun


def start(event: Submitted) -> ResearchRun:
    return ResearchRun.submitted(event, state=State.PLAN_DRAFT)


def fold(run: ResearchRun, event: Event) -> ResearchRun:
    run = fold_plan(run, event)
    research, spent = run.research, run.spent
    match event:
        case Moved(trigger=Trigger.RE_RESEARCH):
            return run.but(research=_reopened(research), spent=spent.but(re_research=spent.re_research + 1))
        case Moved(trigger=Trigger.REWORK) if not research.reviewed:
            return run.but(spent=spent.but(rewrites_for_facts=spent.rewrites_for_facts + 1))
        case Moved(trigger=Trigger.REWORK):
            return run.but(spent=spent.but(rewrites=spent.rewrites + 1))
        case Resumed() if run.block and run.block.afresh and research.searched and not research.has_news:
            return run.but(research=Research())  # Nothing was found, so the sources are read anew.
    return run.but(research=_advanced(research, event)) if isinstance(event, e.Advance) else run


def _advanced(research: Research, event: e.Advance) -> Research:
    match event:
        case e.SourcesRead():
            return _with_sources(research, event.sources, event.unread).but(sources_read=event.complete)
        case e.FindingsRecorded():
            return _with_sources(research, event.sources, event.unread).but(
                findings=(*research.findings, *event.findings),
                searched=research.searched | {event.topic},
                gaps=(*research.gaps, event.gap) if event.gap else research.gaps,
            )
        case e.ConclusionsRechecked():
            return _with_conflicts(_with_sources(research, event.sources, ()), *event.conflicts).but(
                rechecked=True,
                findings=(*research.findings, *event.findings),
                judgements=(*research.judgements, *event.renewals),
                renewed=tuple(each.finding for each in event.renewals),
            )
        case e.ConflictWeighed(settlement=settlement):
            old = next(conflict for conflict in research.conflicts if conflict.id == event.conclusion)
            weighed = old.but(settlement=settlement, question=settlement.question or old.question)
            return _with_conflicts(research, weighed)
        case e.ReportDrafted():
            return research.but(report=event.report, audited=False, reviewed=False)
        case e.FactsReviewed():
            return _with_conflicts(research, *event.conflicts).but(
                compared=len(research.findings), judgements=(*research.judgements, *event.judgements)
            )
        case e.ReportAudited():
            verdicts = (*research.verdicts, *event.verdicts)
            return research.but(audits=(*research.audits, event.faults), verdicts=verdicts, audited=True)
        case e.TextReviewed():
            return research.but(reviews=(*research.reviews, event.faults), reviewed=True)
        case e.Remembered():
            return research.but(remembered=True)
        case _:
            assert_never(event)


def _reopened(research: Research) -> Research:
    """A round of re-research looks into every unresolved conflict anew."""
    unresolved = research.unresolved
    research = _with_conflicts(research, *(conflict.but(settlement=None) for conflict in unresolved))
    return research.but(searched=research.searched - {conflict.id for conflict in unresolved})


def _with_sources(research: Research, sources: tuple[Source, ...], unread: tuple[Unread, ...]) -> Research:
    sources = (*research.sources, *sources)
    read = {source.origin for source in sources}
    failed = {each.origin: each for each in (*research.unread, *unread) if each.origin not in read}
    return research.but(sources=sources, unread=tuple(failed.values()))


def _with_conflicts(research: Research, *conflicts: Conflict) -> Research:
    by_id = {conflict.id: conflict for conflict in (*research.conflicts, *conflicts)}
    return research.but(conflicts=tuple(by_id.values()))
