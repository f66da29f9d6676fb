"""The verifier: answers a neutral question, blind to the critic's argument and to the answer hoped for."""

from collections.abc import Sequence
from typing import Any, TypeVar

from engine.core.code.plan import Locator
from engine.core.frozen import Frozen
from engine.core.probe.claim import Claim
from engine.core.probe.grading import Expectation, Soundness
from engine.core.probe.ledger import Gate
from engine.core.probe.subject import Subject
from engine.core.snapshot import CommandResult
from states import excerpts
from states.conversation import NoAnswer, Role
from states.investigation import LOOKING, Answer, consult
from states.tools import Tools

_LONGEST_CASE = 300
"""Room for an input, and too little for an argument."""


class IsSound(Frozen):
    reasoning: str
    verdict: Soundness


class IsExpected(Frozen):
    reasoning: str
    verdict: Expectation


class IsWorthHolding(IsExpected):
    hold: int | None = None


V = TypeVar("V", IsSound, IsExpected, IsWorthHolding)


def soundness(tools: Tools, subject: Subject, claim: Claim, places: Sequence[Locator]) -> Soundness:
    """Whether the work is sound in the respect, and at the place, that a claim points to."""
    about = "impasse" if subject.gate is Gate.IMPASSE else claim.defect_class
    return _ask(tools, subject, IsSound, places, about=about, **_pointed_at(claim)).verdict


def coherence(tools: Tools, subject: Subject, claim: Claim, places: Sequence[Locator]) -> Soundness:
    """Whether the requirements can be met together, at the place that a claim points to."""
    return _ask(tools, subject, IsSound, places, about="requirements", **_pointed_at(claim)).verdict


def expectation(
    tools: Tools,
    subject: Subject,
    command: str,
    places: Sequence[Locator],
    now: CommandResult | None = None,
    before: CommandResult | None = None,
) -> tuple[Expectation, int | None]:
    """Whether what a reproduction expects is asked for or worked before, and in a review what it weighs."""
    question = {"command": command, "now": now, "before": before}
    if subject.in_review and now:
        said = _ask(tools, subject, IsWorthHolding, places, **question)
        return said.verdict, said.hold
    return _ask(tools, subject, IsExpected, places, **question).verdict, None


def _pointed_at(claim: Claim) -> dict[str, str | None]:
    evidence = claim.evidence
    case = (evidence.case or "")[:_LONGEST_CASE]
    return {"requirement": evidence.requirement, "quote": evidence.quote, "case": case, "command": None}


def _ask(tools: Tools, subject: Subject, shape: type[V], places: Sequence[Locator], **question: Any) -> V:
    room = tools.room("verifier", 0.3, 6000)
    source = excerpts.show(tools.workspace, subject.snapshot, places, room // 2) if places else ""
    shown = {"subject": subject, "excerpts": source, "room": room, **question}
    reply: Any = shape
    role: Role[Answer[V]] = Role("verifier", "probe/roles/verifier", Answer[reply], LOOKING)
    try:
        return consult(tools, role, snapshot=subject.snapshot, rounds=2, tokens=3000, **shown)[0]
    except NoAnswer:
        return shape(reasoning="", verdict="unsure")
