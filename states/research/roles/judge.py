"""The facts channel: how findings stand to remembered conclusions, and which side of a conflict to believe.

Both are neutral questions, so they go to the verifier, or to the critic's model when there is none.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from pydantic import Field

from engine.core import chat
from engine.core.frozen import Frozen
from engine.core.research.conclusions import Conclusion, Statement
from engine.core.research.findings import Conflict, ResearchFinding, Settlement
from engine.core.research.review import statement
from engine.core.research.run import ResearchRun
from engine.llm.replies import UnusableReply
from engine.research import staleness
from engine.research.library import Library
from states.conversation import Conversation, Role
from states.research import lookups
from states.tools import Tools

Pair = tuple[ResearchFinding, Conclusion]

_MOST_PAIRS = 60
_MOST_SOURCES = 3
_TOKENS_FOR_A_PAIR = 1000
"""Far more than a pair takes: a model with a small context also keeps fewer things apart."""


class Compared(Frozen):
    pair: int
    reasoning: str = Field(default="", description="a few words; none if unrelated")
    relation: Literal["same", "consistent", "conflict", "unrelated"]
    question: str | None = Field(
        default=None, description="for a conflict: one question that would settle it"
    )


class Comparison(Frozen):
    pairs: list[Compared] = Field(min_length=1)


class Weighing(Frozen):
    for_earlier: list[str] = Field(default_factory=list, description="ids of findings that assert it")
    against_earlier: list[str] = Field(
        default_factory=list, description="ids of findings that contradict it, the best correction first"
    )
    reason: str = Field(description="which side is better founded and why, in two or three sentences")
    verdict: Literal["superseded", "upheld", "compatible", "unresolved"]
    question: str | None = Field(default=None, description="for unresolved: a new question to research")


class Disagreement(Frozen):
    finding: str = Field(description="an id, such as E1")
    contradicted_by: list[str] = Field(min_length=1, description="ids of findings from other sources")
    question: str = Field(description="one question that would settle it")


class Crosscheck(Frozen):
    disagreements: list[Disagreement] = Field(description="empty if there are none")


COMPARER = Role("verifier", "research/roles/comparer", Comparison, background=False)


def compare(tools: Tools[ResearchRun], pairs: Sequence[Pair]) -> list[Compared]:
    """One answer for each pair, in order."""
    role = model_of(tools)
    size = max(1, tools.room(role, 1, _MOST_PAIRS * _TOKENS_FOR_A_PAIR) // _TOKENS_FOR_A_PAIR)
    batches = (pairs[start : start + size] for start in range(0, len(pairs), size))
    return [answer for batch in batches for answer in _compare(tools, role, batch)]


def _compare(tools: Tools[ResearchRun], role: chat.Role, pairs: Sequence[Pair]) -> list[Compared]:
    numbers = range(1, len(pairs) + 1)

    def check(reply: Comparison) -> None:
        given = [each.pair for each in reply.pairs]
        if wrong := [number for number in numbers if given.count(number) != 1]:
            raise UnusableReply(f"Answer each pair once, from 1 to {len(pairs)}. Pair {wrong[0]} is amiss.")

    reply = Conversation(tools, COMPARER._replace(model=role), pairs=pairs).answer(check)
    answers = {each.pair: each for each in reply.pairs}
    return [answers[number] for number in numbers]


def crosscheck(tools: Tools[ResearchRun], findings: Sequence[ResearchFinding]) -> list[Conflict]:
    """The conflicts between the findings of different sources."""
    by_id = {finding.id: finding for finding in findings}

    def check(reply: Crosscheck) -> None:
        for each in reply.disagreements:
            if unknown := [name for name in (each.finding, *each.contradicted_by) if name not in by_id]:
                raise UnusableReply(f"{unknown[0]!r} is not one of these findings.")
            if each.finding in each.contradicted_by or not each.question.strip():
                raise UnusableReply(f"{each.finding} needs other findings against it, and a `question`.")

    role = Role(model_of(tools), "research/roles/crosschecker", Crosscheck, background=False)
    conflicts: list[Conflict] = []
    for each in Conversation(tools, role, findings=findings).answer(check).disagreements:
        # The same disagreement may be given from both of its sides.
        if not any(
            each.finding == c.id or (each.finding in c.findings and c.id in each.contradicted_by)
            for c in conflicts
        ):
            side = statement(tools.run.research, by_id[each.finding])
            first = Conclusion(**dict(side), id=each.finding, date="", run_id=tools.run.id)
            conflicts.append(
                Conflict(conclusion=first, findings=tuple(each.contradicted_by), question=each.question)
            )
    return conflicts


def weigh(tools: Tools[ResearchRun], conflict: Conflict) -> Settlement:
    research, role, library = tools.run.research, model_of(tools), lookups.library_of(tools)
    # Findings that agreed with the conclusion stand or fall with it.
    agreeing = {
        j.finding for j in research.judgements if j.conclusion == conflict.id and j.relation == "consistent"
    }
    findings = [
        f for f in research.standing if f.topic == conflict.id or f.id in (*conflict.findings, *agreeing)
    ]
    findings = findings or [research.finding(name) for name in conflict.findings]
    own = (conflict.id,) * conflict.between_sources
    ids = [*own, *(finding.id for finding in findings)]
    support = conflict.conclusion.support[-_MOST_SOURCES:]
    lookups.add_sources_of(tools, library, support)

    def check(reply: Weighing) -> None:
        if unknown := [name for name in (*reply.for_earlier, *reply.against_earlier) if name not in ids]:
            raise UnusableReply(f"{unknown[0]!r} is not one of these findings: {', '.join(ids)}.")
        if both := sorted({*own, *reply.for_earlier} & set(reply.against_earlier)):
            raise UnusableReply(f"{both[0]} cannot be on both sides.")
        if reply.verdict == "superseded" and not reply.against_earlier:
            raise UnusableReply(
                "`superseded` needs the finding that corrects it, first in `against_earlier`."
            )
        if not reply.reason.strip():
            raise UnusableReply("Give the `reason`.")

    conversation = Conversation(
        tools,
        Role(role, "research/roles/weigher", Weighing, background=False),
        run=tools.run,
        conflict=conflict,
        support=[_setting(library, each) for each in support],
        findings=[(each, _setting(library, statement(research, each))) for each in findings],
        room=tools.room(role, 0.4, 8000) // (len(findings) + len(support)),
    )
    reply = conversation.answer(check)
    backing, against = tuple(dict.fromkeys((*own, *reply.for_earlier))), tuple(reply.against_earlier)
    match reply.verdict:
        case "superseded":
            return Settlement(ending="superseded", reason=reply.reason, believed=against, overruled=backing)
        case "upheld":
            lost = tuple(
                name for name in dict.fromkeys((*conflict.findings, *against)) if name not in backing
            )
            return Settlement(ending="upheld", reason=reply.reason, believed=backing, overruled=lost)
        case "compatible":
            return Settlement(ending="upheld", reason=reply.reason, believed=backing)
        case "unresolved":
            return Settlement(ending="unresolved", reason=reply.reason, question=reply.question or None)


class _Setting(NamedTuple):
    statement: Statement
    today: staleness.Freshness
    opens: str = ""
    """How the source opens, which tends to say what it is and how old."""
    context: str = ""
    """The text around the quote or, if that is gone, the passage that is most like it."""


def _setting(library: Library, said: Statement) -> _Setting:
    if (source := staleness.source_of(library, said)) is None:
        return _Setting(said, "unknown")
    opens = library.text(source).strip()[:300]
    if found := staleness.still_there(library, source, said):
        return _Setting(said, "stands", opens, found.context)
    nearest = (
        each.text for each in library.search(f"{said.claim} {said.quote}") if each.source == source.name
    )
    return _Setting(said, "stale", opens, next(nearest, ""))


def model_of(tools: Tools[ResearchRun]) -> chat.Role:
    return "verifier" if tools.has("verifier") else "critic"
