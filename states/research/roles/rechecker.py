"""Before anything is written: are the quotes behind related conclusions still in their sources?

The verifier looks again at each conclusion that has lost them all, many in one call.
"""

from collections.abc import Sequence
from itertools import chain, islice, zip_longest
from typing import Literal

from pydantic import Field

from engine.core.frozen import Frozen
from engine.core.research.conclusions import Conclusion
from engine.core.research.events import ConclusionsRechecked
from engine.core.research.findings import Conflict, Judgement, Settlement
from engine.core.research.run import ResearchRun
from engine.llm.replies import UnusableReply
from engine.research import staleness
from engine.research.library import Library
from engine.research.passages import Passage
from states.conversation import Conversation, Refused, Role
from states.research import lookups
from states.research.intake import FindingIntake, Offer
from states.research.roles.judge import model_of
from states.tools import Tools

_MOST_STALE = 48
"""The rest wait for a later run."""
_TOKENS_FOR_ONE = 2000


class Fate(Frozen):
    conclusion: str = Field(description="its id, such as C1")
    reason: str = Field(description="what the sources now say of it, in one sentence for the report's reader")
    verdict: Literal["holds", "changed", "dropped", "disputed", "unclear"]
    finding: str | None = Field(default=None, description="an id, such as E1")
    new: Offer | None = None


class Recheck(Frozen):
    conclusions: list[Fate] = Field(min_length=1)


def recheck(tools: Tools[ResearchRun]) -> ConclusionsRechecked:
    research, library = tools.run.research, lookups.library_of(tools)
    disputed = {conflict.id for conflict in research.conflicts}
    related = [old for old in lookups.related(tools) if old.id not in disputed]
    unsure = [old for old in related if staleness.freshness(library, old) == "unknown"]
    lookups.add_sources_of(tools, library, (said for old in unsure for said in old.support))
    today = {old.id: staleness.freshness(library, old) for old in related}
    stale = [old for old in related if today[old.id] == "stale"]

    intake, due = FindingIntake(tools, library), stale[:_MOST_STALE]
    size = max(1, tools.room(model_of(tools), 0.6, 24_000) // _TOKENS_FOR_ONE)
    batches = (due[start : start + size] for start in range(0, len(due), size))
    fates = list(zip(due, chain.from_iterable(_ask(tools, library, intake, b) for b in batches), strict=True))
    quoted = {finding.origin for finding in intake.findings}
    return ConclusionsRechecked(
        standing=tuple(name for name in today if today[name] == "stands"),
        unknown=tuple(name for name in today if today[name] == "unknown"),
        stale=tuple(old.id for old in stale),
        findings=tuple(intake.findings),
        sources=tuple(s for s in library.sources if s.origin in quoted and s not in research.sources),
        renewals=tuple(
            Judgement(finding=fate.finding, conclusion=old.id, relation="consistent", repeats=True)
            for old, fate in fates
            if fate.verdict == "holds" and fate.finding
        ),
        conflicts=tuple(
            _conflict(old, fate) for old, fate in fates if fate.verdict not in ("holds", "unclear")
        ),
    )


def _conflict(old: Conclusion, fate: Fate) -> Conflict:
    against = (fate.finding,) if fate.finding else ()
    settlement = Settlement(
        ending="superseded" if against else "retired", reason=fate.reason, believed=against
    )
    return Conflict(
        conclusion=old,
        findings=against,
        question=f"Is this still so? {old.claim}",
        settlement=None if fate.verdict == "disputed" else settlement,
    )


def _ask(
    tools: Tools[ResearchRun], library: Library, intake: FindingIntake, batch: Sequence[Conclusion]
) -> list[Fate]:
    """A fate for each conclusion, in order. Its evidence, if it needs any, is in `finding`."""
    model, before = model_of(tools), len(intake.findings)
    findings = (*tools.run.research.standing, *intake.findings)
    turns = chain.from_iterable(zip_longest(*(_nearest(library, old) for old in batch)))
    passages = lookups.within(dict.fromkeys(filter(None, turns)), tools.room(model, 0.6, 24_000))

    def with_evidence(fate: Fate) -> Fate:
        if not fate.reason.strip():
            raise Refused("Give the `reason`.")
        if fate.verdict in ("dropped", "unclear"):
            return fate.but(finding=None)
        if any(fate.finding == each.id for each in findings):
            return fate
        if fate.new is None or not fate.new.claim.strip():
            raise Refused(f'"{fate.verdict}" needs the id of a listed `finding`, or a `new` one.')
        return fate.but(finding=intake.take(fate.new, fate.conclusion, passages).id)

    def respond(reply: Recheck) -> list[Fate]:
        del intake.findings[before:]  # Those of a reply that could not be used.
        fates = []
        for old in batch:
            given = [each for each in reply.conclusions if each.conclusion == old.id]
            if len(given) != 1:
                raise UnusableReply(f"Give one entry for each conclusion. {old.id} has {len(given)}.")
            try:
                fates.append(with_evidence(given[0]))
            except Refused as why:
                raise UnusableReply(f"{old.id}: {why}") from None
        return fates

    conversation = Conversation(
        tools,
        Role(model, "research/roles/rechecker", Recheck, background=False),
        run=tools.run,
        conclusions=batch,
        findings=findings,
        passages=lookups.shown(passages),
        room=tools.room(model, 0.2, 8000),
    )
    return conversation.hold(respond)


def _nearest(library: Library, old: Conclusion) -> list[Passage]:
    """Mostly from its own sources, but the text may have moved to another."""
    own = {source.name for said in old.support if (source := staleness.source_of(library, said))}
    ranked = list(library.search(f"{old.claim} {old.quote}"))
    inside = list(islice((each for each in ranked if each.source in own), 3))
    elsewhere = list(islice((each for each in ranked if each.source not in own), 2))
    return [*inside[:1], *elsewhere[:1], *inside[1:], *elsewhere[1:]]
