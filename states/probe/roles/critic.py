"""The critic: a fresh context that sees artifacts, assumes a defect, and has no way to write."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import Field

from engine.core.frozen import Frozen
from engine.core.probe.ledger import Claim, DefectClass, Evidence, Finding, Gate, Level, ProposedAction
from engine.core.probe.subject import Subject
from engine.llm.replies import UnusableReply
from states import excerpts, looking
from states.tools import Tools

_CLASSES: tuple[DefectClass, ...] = get_args(DefectClass)
_LIGHT = (3, 3)
_FULL = (len(_CLASSES), 2 * len(_CLASSES))


class Doubt(Frozen):
    """A claim as a model writes it. The evidence comes before the mark, so that it is weighed first."""

    defect_class: DefectClass
    claim: str
    requirement: str | None = None
    path: str | None = None
    quote: str | None = None
    case: str | None = None
    mark: Literal["pass", "issue", "watchlist"]
    level: Level = "unit"
    proposed_action: ProposedAction
    question: str | None = None

    def as_claim(self) -> Claim:
        given = {name: value for name, value in self if value}
        evidence = Evidence(**{name: given[name] for name in Evidence.model_fields if name in given})
        return Claim(evidence=evidence, **{name: given[name] for name in Claim.model_fields if name in given})


class DoubtAboutCode(Doubt):
    command: str | None = None
    prediction: str | None = None


class SecondLook(DoubtAboutCode):
    id: str


D = TypeVar("D", bound=Doubt)


def find_defects(tools: Tools, subject: Subject, settled: Sequence[Finding]) -> list[Claim]:
    """The light probe, or for high-risk work the full one."""
    doubt: Any = Doubt if subject.gate in (Gate.PLAN, Gate.WRITE) else DoubtAboutCode
    shape: Any = _list_of(doubt, *(_FULL if subject.risk else _LIGHT))

    def check(doubts: list[Doubt]) -> None:
        _check_substance(doubts)
        missing = [name for name in _CLASSES if name not in {doubt.defect_class for doubt in doubts}]
        if subject.risk and missing:
            raise UnusableReply(
                f"High-risk work needs a finding in every class. Missing: {', '.join(missing)}."
            )

    # The light probe is one call. What it raises goes to the verifier, who can look further.
    rounds = tools.run.task.budget.looks if subject.risk or subject.gate is Gate.IMPASSE else 0
    doubts: list[Doubt] = _consult(tools, subject, shape, rounds, check, settled=settled, suspicions=())
    # A small model fills its list with one doubt, and each copy would cost a command and a verdict.
    return list(dict.fromkeys(doubt.as_claim() for doubt in doubts))


def look_again(tools: Tools, subject: Subject, suspicions: Sequence[Finding]) -> dict[str, Claim]:
    """New evidence for each suspicion, by its id."""
    ids = [suspicion.id for suspicion in suspicions]

    def check(doubts: list[SecondLook]) -> None:
        if not doubts or any(doubt.id not in ids for doubt in doubts):
            raise UnusableReply(f"Give one finding for each of these ids, and no other: {', '.join(ids)}.")
        _check_substance(doubts, need_evidence=False)

    rounds = tools.run.task.budget.looks
    doubts = _consult(tools, subject, list[SecondLook], rounds, check, settled=(), suspicions=suspicions)
    return {doubt.id: doubt.as_claim() for doubt in doubts}


@cache
def _list_of(doubt: Any, least: int, most: int) -> Any:
    """`most` only steers a server's grammar, under which a small model would otherwise never end the list."""
    # A new `Field` equals no earlier one, so pydantic would build the reply model anew for every probe.
    return Annotated[list[doubt], Field(min_length=least, json_schema_extra={"maxItems": most})]


def _consult(
    tools: Tools, subject: Subject, shape: type[list[D]], rounds: int, check: Any, **shown: object
) -> list[D]:
    source = ""
    if subject.sources:
        room = tools.room("critic", 0.25, 4000 if rounds else 700)
        source = excerpts.show(tools.workspace, subject.snapshot, subject.sources, room)
    doubts, _ = looking.consult(
        tools,
        "critic",
        "probe/roles/critic",
        shape,
        snapshot=subject.snapshot,
        rounds=rounds,
        check=check,
        subject=subject,
        excerpts=source,
        room=tools.room("critic", 0.4, 20_000),
        **shown,
    )
    return doubts


def _check_substance(doubts: Sequence[Doubt], *, need_evidence: bool = True) -> None:
    if not all(doubt.claim.strip() for doubt in doubts):
        raise UnusableReply("Each finding needs a `claim`: what you suspected.")
    evidence = [doubt.as_claim().evidence for doubt in doubts]
    if need_evidence and not any(e.requirement or e.quote or e.command for e in evidence):
        raise UnusableReply(
            "Saying that all is well is no probe. Give each finding a requirement id and a quote."
        )
