"""The facts channel: how findings stand to remembered conclusions, and which side of a conflict to believe.

Both are neutral questions, so they go to the verifier, or to the critic's model when there is none.
"""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from engine.core import chat
from engine.core.frozen import Frozen
from engine.core.research.conclusions import Conclusion
from engine.core.research.findings import Conflict, Relation, ResearchFinding, Settlement
from engine.llm.replies import UnusableReply
from engine.research.library import Library
from states.conversation import Conversation, Role
from states.research import lookups
from states.tools import Tools

Pair = tuple[ResearchFinding, Conclusion]

_MOST_PAIRS = 30
_TOKENS_FOR_A_PAIR = 1000
"""Far more than a pair takes: a model with a small context also keeps fewer things apart."""


class Compared(Frozen):
    pair: int
    reasoning: str = Field(default="", description="a few words")
    relation: Relation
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


COMPARER = Role("verifier", "research/roles/comparer", Comparison)


def compare(tools: Tools, pairs: Sequence[Pair]) -> list[Compared]:
    """One answer for each pair, in order."""
    role = _role(tools)
    size = max(1, tools.room(role, 1, _MOST_PAIRS * _TOKENS_FOR_A_PAIR) // _TOKENS_FOR_A_PAIR)
    batches = (pairs[start : start + size] for start in range(0, len(pairs), size))
    return [answer for batch in batches for answer in _compare(tools, role, batch)]


def _compare(tools: Tools, role: chat.Role, pairs: Sequence[Pair]) -> list[Compared]:
    numbers = range(1, len(pairs) + 1)

    def check(reply: Comparison) -> None:
        given = [each.pair for each in reply.pairs]
        if wrong := [number for number in numbers if given.count(number) != 1]:
            raise UnusableReply(f"Answer each pair once, from 1 to {len(pairs)}. Pair {wrong[0]} is amiss.")

    reply = Conversation(tools, COMPARER._replace(model=role), pairs=pairs).answer(check)
    answers = {each.pair: each for each in reply.pairs}
    return [answers[number] for number in numbers]


def weigh(tools: Tools, conflict: Conflict) -> Settlement:
    research, role, library = tools.run.research, _role(tools), lookups.library_of(tools)
    # Findings that agreed with the conclusion stand or fall with it.
    agreeing = {
        j.finding for j in research.judgements if j.conclusion == conflict.id and j.relation == "consistent"
    }
    findings = [
        f for f in research.standing if f.topic == conflict.id or f.id in (*conflict.findings, *agreeing)
    ]
    findings = findings or [research.finding(name) for name in conflict.findings]
    ids = [finding.id for finding in findings]

    def check(reply: Weighing) -> None:
        if unknown := [name for name in (*reply.for_earlier, *reply.against_earlier) if name not in ids]:
            raise UnusableReply(f"{unknown[0]!r} is not one of these findings: {', '.join(ids)}.")
        if both := sorted(set(reply.for_earlier) & set(reply.against_earlier)):
            raise UnusableReply(f"{both[0]} cannot be on both sides.")
        if reply.verdict == "superseded" and not reply.against_earlier:
            raise UnusableReply(
                "`superseded` needs the finding that corrects it, first in `against_earlier`."
            )
        if not reply.reason.strip():
            raise UnusableReply("Give the `reason`.")

    conversation = Conversation(
        tools,
        Role(role, "research/roles/weigher", Weighing),
        run=tools.run,
        conflict=conflict,
        today=source_today(library, conflict.conclusion),
        findings=[(finding, *_setting(library, finding)) for finding in findings],
        room=tools.room(role, 0.4, 8000) // len(findings),
    )
    reply = conversation.answer(check)
    backing, against = tuple(reply.for_earlier), tuple(reply.against_earlier)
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


def source_today(library: Library, conclusion: Conclusion) -> Literal["unread", "unchanged", "changed"]:
    source = library.named(conclusion.origin) or library.named(conclusion.source)
    if source is None:
        return "unread"
    return "unchanged" if library.locate(conclusion.quote, [source]) else "changed"


def _setting(library: Library, finding: ResearchFinding) -> tuple[str, str]:
    """How the source opens, which tends to say what it is and how old, and the text around the quote."""
    source = library.named(finding.origin)
    found = library.locate(finding.quote, [source]) if source else None
    return (library.text(found.source).strip()[:300], found.context) if found else ("", "")


def _role(tools: Tools) -> chat.Role:
    return "verifier" if tools.has("verifier") else "critic"
