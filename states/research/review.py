"""REVIEW: the facts, against memory and their evidence, then the text. What passes both is remembered."""

from collections.abc import Iterator, Sequence

from engine.core.advance import blocked, packet_to
from engine.core.machine import Trigger
from engine.core.research import review
from engine.core.research.events import FactsReviewed, TextReviewed
from engine.core.research.findings import Conflict, Judgement, ResearchFinding
from engine.core.research.run import ResearchRun
from engine.errors import Halt
from states.research import lookups
from states.research.roles import judge
from states.research.roles.auditor import audit
from states.research.roles.reader import find_faults
from states.tools import Events, Tools


def step(tools: Tools[ResearchRun]) -> Events:
    run, research = tools.run, tools.run.research
    if research.compared < len(research.findings):
        return [_compare(tools)]
    if research.report and not review.open_conflicts(run):
        if not research.audited:
            return [audit(tools, research.report)]
        if not research.reviewed and not review.open_faults(run):
            return [TextReviewed(faults=find_faults(tools, research.report))]
    if isinstance(choice := review.decide(run), Halt):
        return [blocked(choice, packet_to(run, run.state))]
    if choice is not Trigger.PASS:
        return []
    # The pass is in the log by now, and a memory takes in each run once, so a kill from here on is harmless.
    taught = review.lessons(research), review.defences(research), review.retirements(research)
    return [lookups.memory_of(tools).learn(run.id, *taught)]


def _compare(tools: Tools[ResearchRun]) -> FactsReviewed:
    research = tools.run.research
    new = research.findings[research.compared :]
    recalled = lookups.recall_for(tools, new)
    # An upheld conclusion meets only those findings that its weighing did not see.
    closed = {conflict.id for conflict in research.conflicts if conflict.ending != "upheld"}
    pairs = [
        (finding, old)
        for finding in new
        for old in recalled.conclusions.get(finding.id, ())
        if finding.id not in (*research.overruled, *research.renewed)
        and old.id not in (finding.topic, *closed)
    ]
    judgements = [
        Judgement(finding=name, conclusion=twin, relation="consistent", repeats=True)
        for name, twin in recalled.twins.items()
    ]
    conflicts: dict[str, Conflict] = {}
    challenged = {conflict.id: conflict.findings for conflict in research.conflicts}
    for (finding, old), answer in _answers(tools, pairs):
        relation = "consistent" if answer.relation == "same" else answer.relation
        repeats = answer.relation == "same"
        judgements.append(
            Judgement(finding=finding.id, conclusion=old.id, relation=relation, repeats=repeats)
        )
        if relation == "conflict":
            question = (answer.question or "").strip() or f"“{old.claim}” / “{finding.claim}”?"
            fresh = Conflict(conclusion=old, findings=challenged.get(old.id, ()), question=question)
            first = conflicts.get(old.id, fresh)
            conflicts[old.id] = first.but(findings=(*first.findings, finding.id))
    # What agrees with a challenged conclusion is weighed together with it.
    taken = {j.finding for j in judgements if j.relation == "consistent" and j.conclusion in conflicts}
    between = _between_sources(tools, [each for each in research.standing if each.id not in taken])
    return FactsReviewed(judgements=tuple(judgements), conflicts=(*conflicts.values(), *between))


def _answers(
    tools: Tools[ResearchRun], pairs: Sequence[judge.Pair]
) -> Iterator[tuple[judge.Pair, judge.Compared]]:
    """A finding with a conclusion's own quote is likely its paraphrase. It meets others only if not."""
    likely = {pair[0] for pair in pairs if _share_a_quote(pair)}
    first = [pair for pair in pairs if pair[0] not in likely or _share_a_quote(pair)]
    answers = list(zip(first, judge.compare(tools, first), strict=True))
    known = {finding for (finding, _), answer in answers if answer.relation == "same"}
    rest = [pair for pair in pairs if pair not in first and pair[0] not in known]
    yield from (*answers, *zip(rest, judge.compare(tools, rest), strict=True))


def _share_a_quote(pair: judge.Pair) -> bool:
    finding, old = pair
    return any(finding.quote in each.quote or each.quote in finding.quote for each in old.support)


def _between_sources(tools: Tools[ResearchRun], findings: Sequence[ResearchFinding]) -> list[Conflict]:
    """Once: what research on a conflict adds later is weighed with that conflict."""
    several = len({finding.origin for finding in findings}) > 1
    if not several or tools.run.research.compared:
        return []
    return judge.crosscheck(tools, findings)
