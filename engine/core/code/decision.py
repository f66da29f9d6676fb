"""What follows a probe in a code run."""

from engine.causes import Cause
from engine.core.code.run import CodeRun
from engine.core.machine import Trigger
from engine.core.planning.decision import replan, roll_back, split_or_revise, wait_for_approval
from engine.core.probe.decision import (
    Decision,
    DecisionRule,
    ask_the_user,
    blocked_by,
    bound_to,
    limit_reached,
    listing,
    look_again,
)
from engine.core.probe.ledger import Action, Gate
from engine.errors import Halt


def _send_pending_changes_back(run: CodeRun) -> Decision | None:
    if not (found := bound_to(run, Action.DROP_PENDING)):
        return None
    just_resumed = run.decision is not None and run.decision.decision is Trigger.BLOCKED
    if run.work.attempts + 1 >= run.task.budget.attempts and not just_resumed:
        return limit_reached("attempts", run.task.budget.attempts, listing(found))
    return Decision(Trigger.REPAIR, f"The changes must be mended before they are kept: {listing(found)}")


def _repair(run: CodeRun) -> Decision | None:
    verified = run.gate is Gate.HANDOFF or (run.gate is Gate.IMPASSE and run.work.repair_from is not None)
    found = [finding for finding in bound_to(run, Action.REPAIR) if finding in run.repairs_due]
    if not (verified and found):
        return None
    if run.work.repairs >= run.task.budget.repairs:
        evidence = f"{listing(found)} Reproduction: {found[0].evidence.command}"
        return limit_reached("repairs", run.task.budget.repairs, evidence)
    return Decision(Trigger.REPAIR, f"Reproduced {listing(found)}")


def _split_a_stuck_unit(run: CodeRun) -> Decision | None:
    if not run.work.stuck:
        return None
    if unproved := run.only_unproved:
        # The checks pass, so smaller units would not help.
        missing = " ".join(f"{each.id}: {each.missing}" for each in unproved)
        return blocked_by(Halt(Cause.UNPROVED, missing=missing))
    why = run.work.obstacle.claim if run.work.obstacle else listing(bound_to(run, Action.PASS_CHECK))
    if run.unit.id in run.split_units:
        return blocked_by(Halt(Cause.STUCK, unit=run.unit.id, why=why))
    return replan(run, Trigger.SPLIT, f"Unit {run.unit.id} is stuck. {why}")


RULES: tuple[DecisionRule[CodeRun], ...] = (
    ask_the_user,
    roll_back,
    _send_pending_changes_back,
    _repair,
    split_or_revise,
    _split_a_stuck_unit,
    look_again,
    wait_for_approval,
)
