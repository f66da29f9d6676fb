"""A code task: its table, and the promises that are its own."""

from engine.core.code import ratchet
from engine.core.code.audit import audit_checks, audit_proof
from engine.core.code.decision import RULES
from engine.core.code.fold import fold, start
from engine.core.code.run import CodeRun
from engine.core.events import Built, Event, UnitStarted, Verified
from engine.core.kind import Kind, require
from engine.core.machine import State, Trigger
from engine.core.planning import promises
from engine.core.snapshot import BASE
from engine.core.table import PLANNING, PROBING, Move, Table, on_decision, otherwise


def _unit_left(step: Move[CodeRun]) -> bool:
    return bool(step.run.units_left)


def _gave_up(step: Move[CodeRun]) -> bool:
    return step.run.work.obstacle is not None


def _pending(step: Move[CodeRun]) -> bool:
    return step.run.work.pending is not None


def _passed(step: Move[CodeRun]) -> bool:
    return any(isinstance(event, Verified) and event.verification.passed for event in step.events)


def _no_try_left(step: Move[CodeRun]) -> bool:
    work, budget = step.run.work, step.run.task.budget
    return work.repairs >= budget.repairs if work.repair_from else work.attempts >= budget.attempts


TABLE = Table(
    *PLANNING,
    *PROBING,
    on_decision(Trigger.PASS, State.EXECUTE_OR_RESUME),
    on_decision(Trigger.REPAIR, State.EXECUTE_OR_RESUME),
    (State.EXECUTE_OR_RESUME, Trigger.UNIT_DUE, State.EXECUTE, _unit_left),
    (State.EXECUTE_OR_RESUME, Trigger.NONE_LEFT, State.DONE, otherwise),
    (State.EXECUTE, Trigger.WRITE_PENDING, State.ASSUMED_DEFECT_PROBE, _pending),
    (State.EXECUTE, Trigger.CANNOT_PROCEED, State.ASSUMED_DEFECT_PROBE, _gave_up),
    (State.EXECUTE, Trigger.UNIT_FINISHED, State.VERIFY_WITH_REAL_SIGNAL, otherwise),
    (State.VERIFY_WITH_REAL_SIGNAL, Trigger.CHECKS_PASSED, State.ASSUMED_DEFECT_PROBE, _passed),
    (State.VERIFY_WITH_REAL_SIGNAL, Trigger.ATTEMPTS_SPENT, State.ASSUMED_DEFECT_PROBE, _no_try_left),
    (State.VERIFY_WITH_REAL_SIGNAL, Trigger.CHECKS_FAILED, State.EXECUTE, otherwise),
)


def _admit(run: CodeRun, event: Event) -> None:
    promises.admit(run, event)
    match event:
        case UnitStarted() | Built():
            require(run.passed_version == run.plan.plan_version, "a write needs a passed probe of this plan")
        case Verified(verification=verification):
            audit_checks(run, verification)
            if verification.proof and verification.passed:
                audit_proof(run, verification.proof)
            kept = ratchet.kept(run, passed=verification.passed)
            require(event.kept == kept, "a repair is kept only if it passes")


def _admit_done(run: CodeRun) -> None:
    require(not run.issues, "`done` needs every issue closed")
    seen = run.verification
    verified = seen and run.task.verify and all(seen.proves(check, run.snapshot) for check in run.task.verify)
    require(verified, "`done` needs `verify` to pass on the delivered snapshot")
    require(run.snapshot != BASE, "`done` needs a diff")
    settled = {
        each.id
        for each in (run.proof.requirements if run.proof else ())
        if each.status != "unproved" or run.task.proof == "report"
    }
    require(all(each.id in settled for each in run.requirements), "`done` needs each requirement's proof")


CODE = Kind(
    TABLE,
    start,
    fold,
    RULES,
    _admit,
    _admit_done,
    has_repository=True,
    writes_code=True,
    required_keys={"verify": "is required for a code task: the command that tests the work."},
    unused_keys={},
)
