"""A review's states: run the tests on someone else's change, probe it, and decide."""

from engine.core.branch_review.run import ReviewRun
from engine.core.code.kind import TABLE as CODE_TABLE
from engine.core.machine import State
from engine.core.probe.ledger import Gate
from engine.sensors import scope
from states import probe
from states.branch_review import verify_with_real_signal
from states.branch_review.probing import probe_review
from states.branch_review.subject import subject_of
from states.probe.failing_checks import failing_checks
from states.probe.gates import Gates
from states.tools import Step

# An agent that has its own work probed acts on the decision itself, so its packet names a code run's state.
GATES = Gates[ReviewRun](
    subject_of, {Gate.HANDOFF: [scope.paths_out_of_scope, failing_checks]}, probe_review, CODE_TABLE
)
STEPS: dict[State, Step[ReviewRun]] = {
    State.VERIFY_WITH_REAL_SIGNAL: verify_with_real_signal.step,
    **probe.steps(GATES),
}
