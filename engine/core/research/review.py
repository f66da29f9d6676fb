"""What follows a review, and what a passed report teaches. Pure: no model has a say here."""

from engine.causes import Cause
from engine.core.machine import Trigger
from engine.core.research.conclusions import Defence, Lesson, Statement
from engine.core.research.findings import Conflict, Report, Research, ResearchFinding, TextFault
from engine.core.run import Run
from engine.errors import Halt


def open_conflicts(run: Run) -> list[Conflict]:
    return [conflict for conflict in run.research.unresolved if conflict.id not in run.dismissed]


def open_faults(run: Run) -> list[TextFault]:
    return [fault for fault in run.research.faults if fault.id not in run.dismissed]


def decide(run: Run) -> Trigger | Halt:
    """Facts come first, and each channel has its own limit."""
    budget, spent = run.task.budget, run.spent
    if conflicts := open_conflicts(run):
        points = " ".join(f"{each.id} is unresolved: {each.question}" for each in conflicts)
        name, limit, used = "max_re_research", budget.max_re_research, spent.re_research
    elif faults := open_faults(run):
        points = " ".join(f"{fault.id}: {fault.problem}" for fault in faults)
        name, limit, used = "max_rewrites", budget.max_rewrites, spent.rewrites
    else:
        return Trigger.PASS
    # A resume always buys a round, even under a limit of 0.
    if used >= max(limit, run.resumed):
        return Halt(Cause.LIMIT, name=name, limit=limit, detail=points)
    return Trigger.RE_RESEARCH if conflicts else Trigger.REWORK


def missing_notes(research: Research, report: Report) -> list[str]:
    noted = {note.conclusion for note in report.notes if note.text.strip()}
    return [conflict.id for conflict in research.settled if conflict.id not in noted]


def passed(run: Run) -> bool:
    research = run.research
    if research.report is None or missing_notes(research, research.report):
        return False
    both_channels = research.compared == len(research.findings) and research.reviewed
    return both_channels and not open_conflicts(run) and not open_faults(run)


def lessons(research: Research) -> list[Lesson]:
    """What the report cites, less what was overruled or is still in dispute, and every successor."""
    replaced: dict[str, list[tuple[str, str]]] = {}
    for conflict in research.conflicts:
        if (settlement := conflict.settlement) and settlement.ending == "superseded":
            replaced.setdefault(settlement.believed[0], []).append((conflict.id, settlement.reason))
    gone = {conflict.id for conflict in research.conflicts if conflict.ending == "superseded"}
    disputed = {conflict.id for conflict in research.unresolved}
    repeats = {each.finding: each.conclusion for each in research.judgements if each.repeats}
    left_out = {name for conflict in research.unresolved for name in conflict.findings} | research.overruled
    left_out |= {finding.id for finding in research.findings if finding.topic in disputed}
    left_out |= {name for name, conclusion in repeats.items() if conclusion in gone}
    kept = set(research.report.cited if research.report else ()) - left_out
    return [
        Lesson(
            statement=statement(finding),
            repeats=None if repeats.get(finding.id) in gone else repeats.get(finding.id),
            supersedes=tuple(replaced.get(finding.id, ())),
        )
        for finding in research.findings
        if finding.id in kept or finding.id in replaced
    ]


def defences(research: Research) -> list[Defence]:
    return [
        Defence(conclusion=each.id, against=statement(research.finding(each.findings[0])), reason=said.reason)
        for each in research.conflicts
        if (said := each.settlement) and said.ending == "upheld"
    ]


def statement(finding: ResearchFinding) -> Statement:
    return Statement(claim=finding.claim, source=finding.source, origin=finding.origin, quote=finding.quote)
