"""PROBE_DECISION: close what was carried out, decide, and write the resume packet. No model is asked."""

from engine.core.advance import Outcome, packet_to
from engine.core.events import Blocked, Decided
from engine.core.machine import State, Trigger, next_state
from engine.core.probe.closure import carried_out
from engine.core.probe.decision import decide
from engine.core.probe.ledger import Gate
from engine.core.run import Run
from states.tools import Tools


def step(tools: Tools) -> Outcome:
    run = tools.run
    choice, reason, rollback, question = decide(run)
    blocked = choice is Trigger.BLOCKED
    packet = packet_to(run, _way_back(run) if blocked else next_state(run.task.kind, run.state, choice))
    closed = tuple(issue.finding.id for issue in run.issues if carried_out(run, issue))
    decided = Decided(decision=choice, reason=reason, packet=packet, closed=closed, rollback=rollback)
    if blocked:
        return Outcome(choice, (decided, Blocked(reason=reason, packet=packet, question=question)))
    return Outcome(choice, (decided,))


def _way_back(run: Run) -> State:
    """A blocked run decides again with what the user grants. A plan that no critic saw is probed first."""
    only_detected = all(finding.basis == "detector" for finding in run.ledgers[-1].findings)
    return State.ASSUMED_DEFECT_PROBE if run.gate is Gate.PLAN and only_detected else State.PROBE_DECISION
