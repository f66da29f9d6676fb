"""The one way into a run's log: an outcome is checked against the table and the promises."""

from typing import NamedTuple

from engine.core.events import Blocked, Built, Decided, Ended, Event, LedgerRecorded, Moved, PlanDrafted
from engine.core.fold import fold
from engine.core.machine import BLOCKED, State, Trigger, next_state
from engine.core.probe.closure import carried_out
from engine.core.probe.ledger import Action, NextAction, ResumePacket, Status
from engine.core.research import review
from engine.core.research.events import FindingsRecorded, Remembered, ReportDrafted
from engine.core.run import Run
from engine.core.snapshot import BASE
from engine.errors import IllegalMove

_NEXT_ACTION: dict[State, NextAction] = {
    State.PLAN_DRAFT: "revise_plan",
    State.UNIT_DECOMPOSITION: "revise_plan",
    State.ASSUMED_DEFECT_PROBE: "gather_evidence",
    State.EVIDENCE_GATHERING: "gather_evidence",
    State.PROBE_DECISION: "gather_evidence",
}


class Outcome(NamedTuple):
    """What a step found, and the trigger that follows. Without a trigger, the run stays in its state."""

    trigger: Trigger | None
    events: tuple[Event, ...] = ()


def packet_to(run: Run, state: State) -> ResumePacket:
    pointer = run.pointer
    return ResumePacket(
        return_to=pointer,
        plan_version=pointer.plan_version,
        next_allowed_action=_NEXT_ACTION.get(state, "execute"),
        state=state,
    )


def halt(run: Run, reason: str, *, afresh: bool = False) -> Outcome:
    """Block the run where it stands. Resuming returns to the same state."""
    return Outcome(Trigger.HALTED, (Blocked(reason=reason, packet=packet_to(run, run.state), afresh=afresh),))


def fail(reason: str, detail: str = "") -> Outcome:
    return Outcome(Trigger.INTERNAL_ERROR, (Ended(reason=reason, detail=detail),))


def advance(run: Run, outcome: Outcome) -> tuple[Event, ...]:
    """The events to commit for `outcome`. Raises `IllegalMove` rather than break a promise."""
    for event in outcome.events:
        _admit(run, event)
    if outcome.trigger is None:
        return outcome.events
    named = run.block.packet.state if run.block else None
    target = next_state(run.task.kind, run.state, outcome.trigger, named)
    _may_enter(fold(run, outcome.events), outcome.trigger, target)
    return (*outcome.events, Moved(source=run.state, trigger=outcome.trigger, target=target))


def _admit(run: Run, event: Event) -> None:
    match event:
        case Built():
            _require(run.passed_version == run.plan.plan_version, "a write needs a passed probe of this plan")
        case PlanDrafted(plan=plan):
            _require(plan.plan_version == len(run.plans) + 1, "plan versions are only added")
            _require(plan.parent_plan_version not in run.rejected, "a rejected plan is never a parent")
        case LedgerRecorded(ledger=ledger):
            _require(bool(ledger.findings), "an empty ledger is no probe")
            _require(ledger.pointer == run.pointer, "a probe leaves the task pointer as it found it")
            bound = all(finding.action for finding in ledger.with_status(Status.ISSUE))
            _require(bound, "every issue needs a binding action")
        case Decided():
            _admit_decision(run, event)
        case FindingsRecorded():
            _require(run.passed_version == run.plan.plan_version, "research needs a passed probe of its plan")
        case ReportDrafted(report=report):
            _require(not review.missing_notes(run.research, report), "a settled conflict needs its note")
            known = {finding.id for finding in run.research.findings}
            _require(known.issuperset(report.cited), "every citation resolves")
        case Remembered():
            _require(review.passed(run), "memory takes conclusions only from a report that passed")


def _admit_decision(run: Run, event: Decided) -> None:
    done = {issue.finding.id for issue in run.issues if carried_out(run, issue)}
    _require(done.issuperset(event.closed), "an issue closes only when its action was carried out")
    _require(event.packet.return_to == run.pointer, "a packet returns to the frozen task pointer")
    if event.decision is Trigger.PASS:
        # A repair or a failing check is carried out by the very work that a pass leads to.
        waiting = {issue.finding.action for issue in run.issues if issue.finding.id not in done}
        _require(waiting <= {Action.REPAIR, Action.PASS_CHECK}, "there is no pass over an issue")
    if event.decision in (Trigger.REPAIR, Trigger.PATCH_PLAN, Trigger.SPLIT):
        proved = any(issue.finding.id not in done for issue in run.issues)
        forced = run.work.stuck or bool(run.plan.uncovered(run.requirements))
        _require(proved or forced, "nothing changes on a suspicion")


def _may_enter(run: Run, trigger: Trigger, target: State) -> None:
    if target is BLOCKED:
        _require(run.block is not None, "a blocked run needs a resume packet")
    elif run.state is State.PROBE_DECISION and trigger not in (Trigger.CANCELLED, Trigger.INTERNAL_ERROR):
        packet = run.ledgers[-1].resume_packet
        _require(packet is not None and packet.state is target, "a probe returns only to its packet's target")
    if trigger is Trigger.UNIT_DUE:
        _require(run.passed_version == run.plan.plan_version, "a write needs a passed probe of this plan")
    if target is State.DONE:
        _require(not run.issues, "`done` needs every issue closed")
    if target is State.DONE and run.task.kind == "research":
        _require(review.passed(run) and run.research.remembered, "`done` needs a passed, remembered report")
    if trigger is Trigger.NONE_LEFT:
        seen = run.verification
        verified = seen is not None and all(seen.proves(check, run.snapshot) for check in run.task.verify)
        _require(
            verified and bool(run.task.verify), "`done` needs `verify` to pass on the delivered snapshot"
        )
        _require(run.snapshot != BASE, "`done` needs a diff")


def _require(holds: bool, promise: str) -> None:
    if not holds:
        raise IllegalMove(promise)
