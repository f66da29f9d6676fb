"""REVIEW: the facts against memory, then the text. Only a report that passes both is remembered."""

from collections import Counter
from collections.abc import Iterator, Sequence
from heapq import nlargest

from engine.core.advance import blocked, packet_to
from engine.core.machine import Trigger
from engine.core.research import review
from engine.core.research.events import FactsReviewed, TextReviewed
from engine.core.research.findings import Conflict, Judgement
from engine.errors import Halt
from engine.research.terms import terms
from states.research import lookups
from states.research.roles import judge
from states.research.roles.reader import find_faults
from states.tools import Events, Tools

_NEAREST = 5


def step(tools: Tools) -> Events:
    run, research = tools.run, tools.run.research
    if research.compared < len(research.findings):
        return [_facts(tools)]
    if research.report and not research.reviewed and not review.open_conflicts(run):
        return [TextReviewed(faults=find_faults(tools, research.report))]
    if isinstance(choice := review.decide(run), Halt):
        return [blocked(choice, packet_to(run, run.state))]
    if choice is not Trigger.PASS:
        return []
    # The pass is in the log by now, and a memory takes in each run once, so a kill from here on is harmless.
    memory = lookups.memory_of(tools)
    return [memory.learn(run.id, review.lessons(research), review.defences(research))]


def _facts(tools: Tools) -> FactsReviewed:
    research = tools.run.research
    new = research.findings[research.compared :]
    recalled = lookups.recall_for(tools, new)
    # An upheld conclusion meets only those findings that its weighing did not see.
    closed = {conflict.id for conflict in research.conflicts if conflict.ending != "upheld"}
    brought = [(finding, old) for finding in new for old in recalled.conclusions.get(finding.id, ())]
    pairs = [
        (finding, old)
        for finding, old in dict.fromkeys((*brought, *_shaken(tools, brought)))
        if finding.id not in research.overruled and old.id not in (finding.topic, *closed)
    ]
    judgements = [
        Judgement(finding=name, conclusion=twin, relation="consistent", repeats=True)
        for name, twin in recalled.twins.items()
    ]
    conflicts: dict[str, Conflict] = {}
    challenged = {conflict.id: conflict.findings for conflict in research.conflicts}
    for (finding, old), answer in zip(pairs, judge.compare(tools, pairs), strict=True):
        same_place = finding.source == old.source and (
            finding.quote in old.quote or old.quote in finding.quote
        )
        repeats = same_place and answer.relation == "consistent"
        judgements.append(
            Judgement(finding=finding.id, conclusion=old.id, relation=answer.relation, repeats=repeats)
        )
        if answer.relation == "conflict":
            question = (answer.question or "").strip() or f"“{old.claim}” / “{finding.claim}”?"
            fresh = Conflict(conclusion=old, findings=challenged.get(old.id, ()), question=question)
            first = conflicts.get(old.id, fresh)
            conflicts[old.id] = first.but(findings=(*first.findings, finding.id))
    return FactsReviewed(judgements=tuple(judgements), conflicts=tuple(conflicts.values()))


def _shaken(tools: Tools, brought: Sequence[judge.Pair]) -> Iterator[judge.Pair]:
    """A conclusion whose quote has left its source is the likeliest to be out of date.

    So it also meets the findings that are nearest to it, whichever of them brought it to mind.
    """
    library = lookups.library_of(tools)
    words = {finding: set(terms(finding.claim)) for finding, _ in brought}
    uses = Counter(term for each in words.values() for term in each)
    for old in dict.fromkeys(old for _, old in brought):
        if judge.source_today(library, old) == "changed":
            own = sorted(set(terms(old.claim)))
            nearness = {f: sum(1 / uses[term] for term in own if term in words[f]) for f in words}
            yield from ((finding, old) for finding in nlargest(_NEAREST, nearness, key=nearness.__getitem__))
