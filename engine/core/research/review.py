"""What follows a review, and what a passed report teaches. Pure: no model has a say here."""

from engine.causes import Cause
from engine.core.machine import Trigger
from engine.core.research.conclusions import Defence, Lesson, Retirement, Statement
from engine.core.research.findings import (
    Conflict,
    Ending,
    Research,
    ResearchFinding,
    ResearchReport,
    Settlement,
    TextFault,
)
from engine.core.research.run import ResearchRun
from engine.errors import Halt


def open_conflicts(run: ResearchRun) -> list[Conflict]:
    return [conflict for conflict in run.research.unresolved if conflict.id not in run.dismissed]


def open_faults(run: ResearchRun) -> list[TextFault]:
    return [fault for fault in run.research.faults if fault.id not in run.dismissed]


def decide(run: ResearchRun) -> Trigger | Halt:
    """Facts come first, and each channel has its own limit."""
    budget, spent = run.task.budget, run.spent
    if conflicts := open_conflicts(run):
        points = " ".join(f"{each.id} is unresolved: {each.question}" for each in conflicts)
        name, limit, used = "max_re_research", budget.max_re_research, spent.re_research
    elif faults := open_faults(run):
        points = " ".join(f"{fault.id}: {fault.problem}" for fault in faults)
        name, limit, used = "max_rewrites", budget.max_rewrites, spent.rewrites
        used = used if run.research.reviewed else spent.rewrites_for_facts
    else:
        return Trigger.PASS
    # A resume always buys a round, even under a limit of 0.
    if used >= max(limit, run.resumed):
        return Halt(Cause.LIMIT, name=name, limit=limit, detail=points)
    return Trigger.RE_RESEARCH if conflicts else Trigger.REWORK


def missing_notes(research: Research, report: ResearchReport) -> list[str]:
    noted = {note.conclusion for note in report.notes if note.text.strip()}
    return [conflict.id for conflict in research.to_be_noted if conflict.id not in noted]


def passed(run: ResearchRun) -> bool:
    research = run.research
    if research.report is None or missing_notes(research, research.report):
        return False
    both_channels = research.compared == len(research.findings) and research.audited and research.reviewed
    return both_channels and not open_conflicts(run) and not open_faults(run)


def candidates(research: Research) -> list[ResearchFinding]:
    """What the report cites, less what was overruled or is in dispute, and what renews or corrects memory."""
    disputed = {conflict.id for conflict in research.unresolved}
    left_out = {name for conflict in research.unresolved for name in conflict.findings} | research.overruled
    left_out |= disputed | {finding.id for finding in research.findings if finding.topic in disputed}
    gone = _gone(research)
    left_out |= {each.finding for each in research.judgements if each.repeats and each.conclusion in gone}
    kept = {*(research.report.cited if research.report else ()), *research.renewed} - left_out
    kept |= {successor for _, successor in _successors(research)}
    return [finding for finding in research.findings if finding.id in kept]


def lessons(research: Research) -> list[Lesson]:
    """A claim that its quote does not bear out teaches nothing."""
    gone, successors, problems = _gone(research), _successors(research), research.problems
    repeats = {j.finding: j.conclusion for j in research.judgements if j.repeats and j.conclusion not in gone}
    return [
        Lesson(
            statement=statement(research, finding),
            repeats=repeats.get(finding.id),
            supersedes=tuple((old.conclusion, old.reason) for old, new in successors if new == finding.id),
        )
        for finding in candidates(research)
        if finding.id not in problems
    ]


def defences(research: Research) -> list[Defence]:
    return [
        Defence(
            conclusion=name, against=statement(research, research.finding(against[0])), reason=said.reason
        )
        for name, against, said in _settled(research, "upheld")
    ]


def retirements(research: Research) -> list[Retirement]:
    dropped = [Retirement(conclusion=name, reason=s.reason) for name, _, s in _settled(research, "retired")]
    return dropped + [old for old, successor in _successors(research) if successor in research.problems]


def statement(research: Research, finding: ResearchFinding) -> Statement:
    found = any(source.found for source in research.sources if source.origin == finding.origin)
    return Statement(
        claim=finding.claim, source=finding.source, origin=finding.origin, quote=finding.quote, found=found
    )


def _settled(research: Research, *endings: Ending) -> list[tuple[str, tuple[str, ...], Settlement]]:
    """Of the conflicts with memory."""
    return [
        (each.id, each.findings, each.settlement)
        for each in research.conflicts
        if each.settlement and each.ending in endings and not each.between_sources
    ]


def _gone(research: Research) -> set[str]:
    return {name for name, _, _ in _settled(research, "superseded", "retired")}


def _successors(research: Research) -> list[tuple[Retirement, str]]:
    """A correction that lost a later conflict gives way to what beat it."""
    winners = {
        loser: said.believed[0]
        for each in research.conflicts
        if (said := each.settlement) and said.believed and each.between_sources
        for loser in said.overruled
    }
    return [
        (Retirement(conclusion=name, reason=said.reason), winners.get(said.believed[0], said.believed[0]))
        for name, _, said in _settled(research, "superseded")
    ]
