"""A code task's states, and the sensors at each of its gates."""

from engine.core.code.kind import TABLE
from engine.core.code.run import CodeRun
from engine.core.machine import State
from engine.core.probe.ledger import Gate
from engine.sensors import scope
from states import probe
from states.code import execute, execute_or_resume, plan_draft, unit_decomposition, verify_with_real_signal
from states.code.probing import probe_code
from states.code.subject import subject_of
from states.probe.failing_checks import failing_checks
from states.probe.gates import Gates
from states.tools import Step

GATES = Gates[CodeRun](
    subject_of,
    {
        Gate.PLAN: [scope.uncovered_requirements, scope.paths_out_of_scope],
        Gate.WRITE: [scope.pending_trespasses],
        Gate.IMPASSE: [failing_checks],
    },
    probe_code,
    TABLE,
)
STEPS: dict[State, Step[CodeRun]] = {
    State.PLAN_DRAFT: plan_draft.step,
    State.UNIT_DECOMPOSITION: unit_decomposition.step,
    **probe.steps(GATES),
    State.EXECUTE_OR_RESUME: execute_or_resume.step,
    State.EXECUTE: execute.step,
    State.VERIFY_WITH_REAL_SIGNAL: verify_with_real_signal.step,
}
