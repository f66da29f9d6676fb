"""The verifier: answers a neutral question, blind to the critic's argument and to the answer hoped for."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, WithJsonSchema, create_model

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
_IF_IT_PASSED_BEFORE = ("intended_change", "worked_before", "too_strict", "unsure")
_IF_IT_NEVER_PASSED = ("required", "contradicts_task", "too_strict", "unspecified", "unsure")
_CERTAIN_TO_HOLD = 10


class IsSound(Frozen):
    reasoning: str
    verdict: Soundness


class IsExpected(Frozen):
    reasoning: str
    verdict: Expectation


class IsWorthHolding(IsExpected):
    harms_stored_data: bool | None = None
    hold: int | None = None


V = TypeVar("V", IsSound, IsExpected, IsWorthHolding)


@cache
def _offering(shape: type[V], *, passed_before: bool) -> type[V]:
    """The reply's shape, with only those verdicts in its schema that the question defines.

    Stored replies and scripts may hold any of the others, or `forbidden`, which once cleared the work under
    both questions.
    """
    offered = _IF_IT_PASSED_BEFORE if passed_before else _IF_IT_NEVER_PASSED
    clearing = "intended_change" if passed_before else "contradicts_task"
    verdict = Annotated[
        Expectation,
        BeforeValidator(lambda said: clearing if said == "forbidden" else said),
        WithJsonSchema({"type": "string", "enum": list(offered)}),
    ]
    return create_model(shape.__name__, __base__=shape, verdict=(verdict, ...))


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
    weighed, passed_before = bool(subject.in_review and now), bool(before and before.passed)
    question = {"command": command, "now": now, "before": before, "weighed": weighed}
    if not weighed:
        shape = _offering(IsExpected, passed_before=passed_before)
        return _ask(tools, subject, shape, places, **question).verdict, None
    # The diff and the command's outcome on both sides settle this, so the verifier reads little else.
    outside = [place for place in places if place.path not in subject.files]
    weighing = _offering(IsWorthHolding, passed_before=passed_before)
    said = _ask(tools, subject, weighing, outside, **question)
    # However few users it hits, they cannot get their data back, so such a fault is never minor.
    return said.verdict, _CERTAIN_TO_HOLD if said.harms_stored_data else said.hold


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
    rounds = 0 if issubclass(shape, IsWorthHolding) else 2
    try:
        return consult(tools, role, snapshot=subject.snapshot, rounds=rounds, **shown)[0]
    except NoAnswer:
        return shape(reasoning="", verdict="unsure")
