"""The one way into a run's log: an outcome is checked against the table and the promises."""

from collections.abc import Sequence
from typing import NamedTuple

from engine.core.credentials import hide
from engine.core.events import Blocked, Decided, Ended, Event, LedgerRecorded, Moved, Steered
from engine.core.fold import fold
from engine.core.kind import require
from engine.core.kinds import KINDS
from engine.core.machine import BLOCKED, FINAL, IMPOSED, Edge, State, Trigger
from engine.core.probe.ledger import Action, NextAction, ResumePacket, Status
from engine.core.run import Run
from engine.errors import Halt, IllegalMove

_NEXT_ACTION: dict[State, NextAction] = {
    State.PLAN_DRAFT: "revise_plan",
    State.UNIT_DECOMPOSITION: "revise_plan",
    State.ASSUMED_DEFECT_PROBE: "gather_evidence",
    State.EVIDENCE_GATHERING: "gather_evidence",
    State.PROBE_DECISION: "gather_evidence",
}


class Outcome(NamedTuple):
    """What a step found. Where that leads is for the table to say, unless a trigger is imposed on it."""

    events: Sequence[Event] = ()
    imposed: Trigger | None = None


def packet_to(run: Run, state: State) -> ResumePacket:
    pointer = run.pointer
    return ResumePacket(
        return_to=pointer,
        plan_version=pointer.plan_version,
        next_allowed_action=_NEXT_ACTION.get(state, "execute"),
        state=state,
    )


def blocked(stop: Halt, packet: ResumePacket, question: str | None = None) -> Blocked:
    reason = hide(str(stop))  # It may quote a command's output, such as that of `setup`.
    return Blocked(
        reason=reason, cause=stop.cause.name.lower(), packet=packet, question=question, afresh=stop.afresh
    )


def halt(run: Run, stop: Halt) -> Outcome:
    """Block the run where it stands. Resuming returns to the same state."""
    question = str(stop.facts.get("question", "")) or None
    return Outcome([blocked(stop, packet_to(run, run.state), question)], Trigger.HALTED)


def fail(reason: str, detail: str = "") -> Outcome:
    return Outcome([Ended(reason=reason, detail=detail)], Trigger.INTERNAL_ERROR)


def advance(run: Run, outcome: Outcome) -> tuple[Event, ...]:
    """The events to commit for `outcome`. Raises `IllegalMove` rather than break a promise."""
    kind = KINDS[run.task.kind]
    for event in outcome.events:
        _admit(run, event)
        kind.admit(run, event)
        run = fold(run, [event])
    if any(isinstance(event, Steered) for event in outcome.events):
        return tuple(outcome.events)  # The step under way goes on.
    if (edge := kind.table.move(run, *outcome)) is None:
        return tuple(outcome.events)
    _may_take(run, edge)
    if edge.target is State.DONE:
        kind.admit_done(run)
    return (*outcome.events, Moved(source=edge.source, trigger=edge.trigger, target=edge.target))


def _admit(run: Run, event: Event) -> None:
    match event:
        case Moved():
            raise IllegalMove("only the table moves a run")
        case LedgerRecorded(ledger=ledger):
            read_before = ledger.reuse and ledger.reuse.files and not ledger.shown
            nothing_to_settle = ledger.gathered and not run.ledgers[-1].unsettled
            no_critic_needed = run.options.no_model or read_before or nothing_to_settle
            require(ledger.findings or no_critic_needed, "an empty ledger is no probe")
            shown = {name for part in ledger.shown for name in part.requirements}
            # A second look is at the first one's suspicions. An answer given since is for the next plan.
            is_complete = not shown or ledger.gathered or shown == set(ledger.pointer.requirements)
            require(is_complete, "a probe is shown every requirement")
            require(ledger.pointer == run.pointer, "a probe leaves the task pointer as it found it")
            bound = all(finding.action for finding in ledger.with_status(Status.ISSUE))
            require(bound, "every issue needs a binding action")
        case Decided():
            _admit_decision(run, event)


def _admit_decision(run: Run, event: Decided) -> None:
    done = {issue.finding.id for issue in run.issues if run.has_carried_out(issue)}
    require(done.issuperset(event.closed), "an issue closes only when its action was carried out")
    require(event.packet.return_to == run.pointer, "a packet returns to the frozen task pointer")
    if event.decision is Trigger.PASS:
        # A repair or a failing check is carried out by the very work that a pass leads to.
        waiting = {issue.finding.action for issue in run.issues if issue.finding.id not in done}
        require(waiting <= {Action.REPAIR, Action.PASS_CHECK}, "there is no pass over an issue")
    if event.decision in (Trigger.REPAIR, Trigger.PATCH_PLAN, Trigger.SPLIT):
        proved = any(issue.finding.id not in done for issue in run.issues)
        require(proved or run.must_replan, "nothing changes on a suspicion")


def _may_take(run: Run, edge: Edge) -> None:
    if edge.target is BLOCKED:
        require(run.block, "a blocked run needs a resume packet")
    elif edge.source is State.PROBE_DECISION and edge.target not in FINAL and edge.trigger not in IMPOSED:
        packet = run.ledgers[-1].resume_packet
        require(packet and packet.state is edge.target, "a probe returns only to its packet's target")
