"""The critic: a fresh context that sees artifacts, assumes a defect, and has no way to write."""

from collections.abc import Sequence
from functools import cache
from types import GenericAlias
from typing import Annotated, Any, get_args

from pydantic import Field

from engine.core.probe.claim import Claim, DefectClass
from engine.core.probe.ledger import Finding, Gate
from engine.core.probe.subject import Subject
from engine.llm.replies import UnusableReply
from states import excerpts
from states.conversation import Role
from states.looking import LOOKING, Answer, consult
from states.probe.spelling import spelled
from states.tools import Tools

_CLASSES: tuple[DefectClass, ...] = get_args(DefectClass)
_LIGHT = (3, 3)
_FULL = (len(_CLASSES), 2 * len(_CLASSES))


# The evidence comes before the mark, so that it is weighed first.
_KEYS = "defect_class claim requirement? path? quote? case? mark level? proposed_action question?"
_KEYS_ABOUT_CODE = f"{_KEYS} command? prediction?"


class SecondLook(Claim):
    id: str


def find_defects(tools: Tools, subject: Subject) -> list[Claim]:
    """The light probe, or for high-risk work the full one."""
    keys = _KEYS if subject.gate in (Gate.PLAN, Gate.WRITE) else _KEYS_ABOUT_CODE
    shape = _list_of(keys, *(_FULL if subject.risk else _LIGHT))

    def check(claims: list[Claim]) -> None:
        _check_substance(claims)
        missing = [name for name in _CLASSES if name not in {claim.defect_class for claim in claims}]
        if subject.risk and missing:
            raise UnusableReply(
                f"High-risk work needs a finding in every class. Missing: {', '.join(missing)}."
            )

    # The light probe is one call. What it raises goes to the verifier, who can look further.
    rounds = tools.run.task.budget.looks if subject.risk or subject.gate is Gate.IMPASSE else 0
    claims = _consult(tools, subject, shape, rounds, check, settled=tools.run.settled, suspicions=())
    # A small model fills its list with one claim, and each copy would cost a command and a verdict.
    return list(dict.fromkeys(claims))


def look_again(tools: Tools, subject: Subject, suspicions: Sequence[Finding]) -> dict[str, Claim]:
    """New evidence for each suspicion, by its id."""
    ids = [suspicion.id for suspicion in suspicions]

    def check(claims: list[SecondLook]) -> None:
        if not claims or any(claim.id not in ids for claim in claims):
            raise UnusableReply(f"Give one finding for each of these ids, and no other: {', '.join(ids)}.")
        _check_substance(claims, need_evidence=False)

    rounds = tools.run.task.budget.looks
    shape = GenericAlias(list, spelled(f"{_KEYS_ABOUT_CODE} id", SecondLook))
    claims = _consult(tools, subject, shape, rounds, check, settled=(), suspicions=suspicions)
    return {claim.id: Claim(**claim.model_dump(exclude={"id"})) for claim in claims}


@cache
def _list_of(keys: str, least: int, most: int) -> Any:
    """`most` only steers a server's grammar, under which a small model would otherwise never end the list."""
    # A new `Field` equals no earlier one, so pydantic would build the reply model anew for every probe.
    claim = spelled(keys)
    return Annotated[list[claim], Field(min_length=least, json_schema_extra={"maxItems": most})]  # type: ignore[valid-type]


def _consult(
    tools: Tools, subject: Subject, shape: Any, rounds: int, check: Any, **shown: object
) -> list[Any]:
    source = ""
    if subject.sources:
        room = tools.room("critic", 0.25, 4000 if rounds else 700)
        source = excerpts.show(tools.workspace, subject.snapshot, subject.sources, room)
    claims: list[Any]
    claims, _ = consult(
        tools,
        Role("critic", "probe/roles/critic", Answer[shape], LOOKING),
        snapshot=subject.snapshot,
        rounds=rounds,
        check=check,
        subject=subject,
        excerpts=source,
        room=tools.room("critic", 0.4, 20_000),
        **shown,
    )
    return claims


def _check_substance(claims: Sequence[Claim], *, need_evidence: bool = True) -> None:
    if not all(claim.claim.strip() for claim in claims):
        raise UnusableReply("Each finding needs a `claim`: what you suspected.")
    evidence = [claim.evidence for claim in claims]
    if need_evidence and not any(e.requirement or e.quote or e.command for e in evidence):
        raise UnusableReply(
            "Saying that all is well is no probe. Give each finding a requirement id and a quote."
        )
