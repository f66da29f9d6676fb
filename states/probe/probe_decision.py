"""PROBE_DECISION: close what was carried out, decide, and write the resume packet. No model is asked."""

from engine.core.advance import blocked, packet_to
from engine.core.events import Decided
from engine.core.kinds import KINDS
from engine.core.machine import State
from engine.core.probe.decision import decide
from engine.core.probe.ledger import Gate
from engine.core.run import AnyRun, Run
from states.probe.gates import Gates
from states.tools import Events, Tools


def step(gates: Gates[AnyRun], tools: Tools[AnyRun]) -> Events:
    run = tools.run
    choice, reason, rollback, question, stop = decide(run, KINDS[run.task.kind].rules)
    packet = packet_to(run, _way_back(run) if stop else gates.table.target(run.state, choice))
    closed = tuple(issue.finding.id for issue in run.issues if run.has_carried_out(issue))
    decided = Decided(decision=choice, reason=reason, packet=packet, closed=closed, rollback=rollback)
    return [decided, blocked(stop, packet, question)] if stop else [decided]


def _way_back(run: Run) -> State:
    """A blocked run decides again with what the user grants. A plan that no critic saw is probed first."""
    only_detected = all(finding.basis == "detector" for finding in run.ledgers[-1].findings)
    return State.ASSUMED_DEFECT_PROBE if run.gate is Gate.PLAN and only_detected else State.PROBE_DECISION
