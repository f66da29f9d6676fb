"""The critic: a fresh context that sees artifacts, assumes a defect, and has no way to write."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any

from pydantic import Field

from engine.core.probe.claim import Claim
from engine.core.probe.ledger import Finding, Gate
from engine.core.probe.subject import Subject
from engine.llm.replies import UnusableReply
from states import excerpts
from states.conversation import MOST_TOKENS, Role
from states.investigation import INVESTIGATING, LOOKING, Answer, consult, programs
from states.probe.parts import diff_room
from states.probe.spelling import spelled
from states.tools import Tools

LIGHT_ROUNDS = 3
LIGHT_TOKENS = 5000
"""For what one round of the light probe's tools may give."""
_FAILURE_MODES = 3
_MOST_FINDINGS = 12
"""This only steers a server's grammar, under which a small model would otherwise never end the list."""

# The evidence comes before the mark, so that it is weighed first.
_KEYS = "defect_class claim requirement? path? quote? case? command? mark level? proposed_action? question?"


class SecondLook(Claim):
    id: str


def find_defects(tools: Tools, subject: Subject) -> list[Claim]:
    """The light probe, or for high-risk work the full one."""
    claims = _consult(tools, subject, _list_of(_KEYS, Claim), _check_substance, settled=tools.run.settled)
    # A small model fills its list with one claim, and each copy would cost a command and a verdict.
    return list(dict.fromkeys(claims))


def look_again(tools: Tools, subject: Subject, suspicions: Sequence[Finding]) -> dict[str, Claim]:
    """New evidence for each suspicion, by its id."""
    ids = [suspicion.id for suspicion in suspicions]

    def check(claims: list[SecondLook]) -> None:
        if any(claim.id not in ids for claim in claims):
            raise UnusableReply(f"Give one finding for each of these ids, and no other: {', '.join(ids)}.")
        _check_substance(claims, need_evidence=False)

    claims = _consult(tools, subject, _list_of(f"id {_KEYS}", SecondLook), check, suspicions=suspicions)
    return {claim.id: Claim(**claim.model_dump(exclude={"id"})) for claim in claims}


@cache
def _list_of(keys: str, kind: type[Claim]) -> Any:
    # A new `Field` equals no earlier one, so pydantic would build the reply model anew for every probe.
    claim = spelled(keys, kind, proposed_action="no_change")
    return Annotated[list[claim], Field(min_length=1, json_schema_extra={"maxItems": _MOST_FINDINGS})]  # type: ignore[valid-type]


def _consult(
    tools: Tools,
    subject: Subject,
    shape: Any,
    check: Any,
    *,
    settled: Sequence[Finding] = (),
    suspicions: Sequence[Finding] = (),
) -> list[Any]:
    """Depth sets the critic's budget, and not its tools."""
    light = not subject.risk and subject.gate is not Gate.IMPASSE
    room = tools.room("critic", 0.2, 4000)
    claims: list[Any]
    claims, _ = consult(
        tools,
        Role("critic", "probe/roles/critic", Answer[shape], INVESTIGATING if subject.runnable else LOOKING),
        snapshot=subject.snapshot,
        rounds=LIGHT_ROUNDS if light else tools.run.task.budget.looks,
        tokens=LIGHT_TOKENS if light else MOST_TOKENS,
        check=check,
        run=tools.run,
        subject=subject,
        programs=programs(tools) if subject.runnable else "",
        excerpts=excerpts.show(tools.workspace, subject.snapshot, subject.sources, room)
        if subject.sources
        else "",
        room=diff_room(tools),
        settled=settled,
        suspicions=suspicions,
    )
    return claims


def _check_substance(claims: Sequence[Claim], *, need_evidence: bool = True) -> None:
    if not all(claim.claim.strip() for claim in claims):
        raise UnusableReply("Each finding needs a `claim`: what you suspected.")
    cited = any(claim.evidence.quote or claim.evidence.command for claim in claims)
    # Requirements alone will do for what is left out, or for a list that goes through the ways to fail.
    argued = len(claims) >= _FAILURE_MODES or any(claim.mark != "pass" for claim in claims)
    if need_evidence and not cited and not (argued and any(claim.evidence.requirement for claim in claims)):
        raise UnusableReply("Saying that all is well is no probe. Cite a quote or a command that shows it.")
