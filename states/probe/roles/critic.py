"""The critic: a fresh context that sees artifacts, assumes a defect, and has no way to write."""

import sys
from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any

from pydantic import Field, WithJsonSchema

from engine.core.code.diffs import is_prose
from engine.core.code.plan import Locator
from engine.core.probe.claim import CHECKS_PATH, PLAN_PATH, TASK_PATH, Claim, DefectClass
from engine.core.probe.ledger import Finding, Gate, Shown
from engine.core.probe.subject import Subject
from engine.llm.context import estimate_tokens
from engine.llm.replies import UnusableReply
from states import excerpts
from states.conversation import Role
from states.investigation import INVESTIGATING, LOOKING, Answer, Look, TryCommand, consult, outcomes, programs
from states.probe.carried_over import CarriedOver
from states.probe.import_folders import import_folders
from states.probe.parts import Part, diff_room
from states.probe.roles.uses import uses_outside_the_diff
from states.probe.spelling import spelled
from states.tools import Tools

LIGHT_ROUNDS = 3
LOOK_TOKENS = 30_000
"""For what one round of looking may give. A read that is cut short costs another round, and so more."""
_FAILURE_MODES = 3
_MOST_TRIES = 10
_MOST_FINDINGS = 12
"""This only steers a server's grammar, under which a small model would otherwise never end the list."""

# The evidence comes before the mark, so that it is weighed first.
_KEYS = "defect_class claim requirement? path? quote? case? command? mark level? proposed_action? question?"
_KEYS_IN_A_REVIEW = "defect_class claim requirement? path? quote? command? mark"
_LINES_AROUND_CODE = 30
_LINES_AROUND_PROSE = 3

_ClassInAReview = Annotated[
    DefectClass, WithJsonSchema({"type": "string", "enum": ["regression", "requirement_loss"]})
]


class ReviewClaim(Claim):
    """In a review of a change there is no plan to revise, so the finer classes would decide nothing."""

    defect_class: _ClassInAReview


class SecondLook(Claim):
    id: str


class ReviewSecondLook(SecondLook):
    defect_class: _ClassInAReview


def find_defects(tools: Tools, part: Part, carried: CarriedOver) -> tuple[list[Claim], Shown]:
    """The light probe, or for high-risk work the full one. It also gives all that the critic has seen."""
    calls: list[object] = []
    subject, paths = part.subject, [change.path for change in part.shown.changes]
    if _reviews_a_change(subject):
        subject, shape = _with_more_context(tools, subject, paths), _list_of(_KEYS_IN_A_REVIEW, ReviewClaim)
    else:
        shape = _list_of(_KEYS, Claim)
    room = tools.room("critic", 0.05, 800)
    uses = uses_outside_the_diff(tools.workspace, subject, paths, room) if paths else ""
    claims = _consult(
        tools,
        subject,
        shape,
        _check_substance,
        settled=tools.run.settled,
        carried=carried,
        uses=uses,
        on_calls=calls.extend,
    )
    tried = (each for call in calls if isinstance(call, TryCommand) for each in call.tries)
    shown = part.shown.but(read=_places_read(tools, part.subject, calls), tried=tuple(dict.fromkeys(tried)))
    # A small model fills its list with one claim, and each copy would cost a command and a verdict.
    return list(dict.fromkeys(claims)), shown


def _reviews_a_change(subject: Subject) -> bool:
    return subject.in_review and subject.gate is Gate.HANDOFF


def _with_more_context(tools: Tools, subject: Subject, paths: Sequence[str]) -> Subject:
    """The lines around a short diff cost far less than a round in which the critic asks for them."""
    if subject.elsewhere:
        return subject
    context = {path: _LINES_AROUND_PROSE if is_prose(path) else _LINES_AROUND_CODE for path in paths}
    diff = "".join(
        tools.workspace.diff(subject.before, subject.snapshot, paths=[path], context=lines)
        for path, lines in context.items()
    )
    return subject.but(diff=diff) if estimate_tokens(diff) <= diff_room(tools) // 4 else subject


def _places_read(tools: Tools, subject: Subject, calls: Sequence[object]) -> tuple[Locator, ...]:
    reads = (call for call in calls if isinstance(call, Look) and call.tool == "read")
    asked = (Locator(path=each.path, start=each.start or 1, end=each.end or sys.maxsize) for each in reads)
    existing = (excerpts.resolve(tools.workspace, subject.snapshot, place) for place in asked)
    return tuple(dict.fromkeys(filter(None, existing)))


def look_again(
    tools: Tools, subject: Subject, suspicions: Sequence[Finding], first_look: Sequence[Shown]
) -> dict[str, Claim]:
    """New evidence for each suspicion, by its id. The critic starts from what its first look has seen."""
    ids = [suspicion.id for suspicion in suspicions]

    def check(claims: list[SecondLook]) -> None:
        if any(claim.id not in ids for claim in claims):
            raise UnusableReply(f"Give one finding for each of these ids, and no other: {', '.join(ids)}.")
        _check_substance(claims, need_evidence=False)

    in_files = (each for each in suspicions if each.evidence.path not in (PLAN_PATH, CHECKS_PATH, TASK_PATH))
    quoted = (excerpts.around(each.evidence.path or "", each.line, 20) for each in in_files if each.line)
    read = (place for part in first_look for place in part.read)
    subject = subject.but(sources=(*quoted, *read, *subject.sources))
    tries = [each for part in first_look for each in part.tried][-_MOST_TRIES:]
    tried = outcomes(tools, "critic", subject.snapshot, tries, tools.room("critic", 0.1, 3000))
    if _reviews_a_change(subject):
        shape = _list_of(f"id {_KEYS_IN_A_REVIEW}", ReviewSecondLook)
    else:
        shape = _list_of(f"id {_KEYS}", SecondLook)
    claims = _consult(tools, subject, shape, check, suspicions=suspicions, tried=tried)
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
    carried: CarriedOver | None = None,
    uses: str = "",
    **more: Any,
) -> list[Any]:
    """Depth sets how many rounds of looking the critic has, and not its tools."""
    light = not subject.risk and subject.gate is not Gate.IMPASSE
    room = tools.room("critic", 0.2, 12_000 if suspicions else 4000)
    claims: list[Any]
    claims, _ = consult(
        tools,
        Role("critic", "probe/roles/critic", Answer[shape], INVESTIGATING if subject.runnable else LOOKING),
        snapshot=subject.snapshot,
        rounds=LIGHT_ROUNDS if light else tools.run.task.budget.looks,
        tokens=LOOK_TOKENS,
        check=check,
        run=tools.run,
        subject=subject,
        reviews_a_change=_reviews_a_change(subject),
        uses=uses,
        programs=programs(tools) if subject.runnable else "",
        import_folders=import_folders(subject.files, tools.workspace.files(subject.snapshot))
        if subject.runnable
        else {},
        excerpts=excerpts.show(tools.workspace, subject.snapshot, subject.sources, room)
        if subject.sources
        else "",
        room=diff_room(tools),
        settled=settled,
        dismissed=[each for each in subject.dismissals if each.is_about(subject.files)],
        suspicions=suspicions,
        carried=carried or CarriedOver(),
        **more,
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
