"""One module per state. Each reads the run, uses tools, and returns an outcome."""

from collections.abc import Callable

from engine.core.advance import Outcome, advance, halt
from engine.core.machine import State
from engine.core.ports import RunLog
from engine.errors import Halt
from states.code import execute, execute_or_resume, plan_draft, unit_decomposition, verify_with_real_signal
from states.probe import assumed_defect_probe, evidence_gathering, probe_decision
from states.research import research, review, write_report
from states.tools import Services, Tools

__all__ = ["Services", "take_step"]

STEPS: dict[State, Callable[[Tools], Outcome]] = {
    State.PLAN_DRAFT: plan_draft.step,
    State.ASSUMED_DEFECT_PROBE: assumed_defect_probe.step,
    State.PROBE_DECISION: probe_decision.step,
    State.UNIT_DECOMPOSITION: unit_decomposition.step,
    State.EVIDENCE_GATHERING: evidence_gathering.step,
    State.EXECUTE_OR_RESUME: execute_or_resume.step,
    State.EXECUTE: execute.step,
    State.VERIFY_WITH_REAL_SIGNAL: verify_with_real_signal.step,
    State.RESEARCH: research.step,
    State.WRITE_REPORT: write_report.step,
    State.REVIEW: review.step,
}


def take_step(log: RunLog, services: Services) -> None:
    """Do the work of the run's present state, and commit where it leads."""
    try:
        outcome = STEPS[log.run.state](Tools(log, services))
    except Halt as stop:
        outcome = halt(log.run, str(stop), afresh=stop.afresh)
    log.append(advance(log.run, outcome))
