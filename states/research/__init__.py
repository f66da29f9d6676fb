"""A research task's states."""

from engine.core.machine import State
from engine.core.probe.ledger import Gate
from engine.core.research.kind import TABLE
from engine.core.research.run import ResearchRun
from engine.sensors import scope
from states import probe
from states.probe.assumed_defect_probe import criticized_unless_detected
from states.probe.gates import Gates
from states.research import plan_draft, research, review, unit_decomposition, write_report
from states.research.subject import subject_of
from states.tools import Step

GATES = Gates[ResearchRun](
    subject_of, {Gate.PLAN: [scope.uncovered_requirements]}, criticized_unless_detected, TABLE
)
STEPS: dict[State, Step[ResearchRun]] = {
    State.PLAN_DRAFT: plan_draft.step,
    State.UNIT_DECOMPOSITION: unit_decomposition.step,
    **probe.steps(GATES),
    State.RESEARCH: research.step,
    State.WRITE_REPORT: write_report.step,
    State.REVIEW: review.step,
}
