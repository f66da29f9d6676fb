"""The rules by which a probe's findings change a plan."""

from engine.causes import Cause
from engine.core.machine import Trigger
from engine.core.planning.run import PlannedRun
from engine.core.probe.claim import PLAN_PATH
from engine.core.probe.decision import Decision, blocked_by, bound_to, limit_reached, listing
from engine.core.probe.ledger import Action, Finding, Gate
from engine.core.run import Run
from engine.errors import Halt


def roll_back(run: PlannedRun) -> Decision | None:
    if found := bound_to(run, Action.ROLL_BACK):
        return replan(run, Trigger.PATCH_PLAN, f"The approach is wrong: {listing(found)}", rollback=True)
    if found := [finding for finding in bound_to(run, Action.REVISE) if outlived_revision(run, finding)]:
        return replan(run, Trigger.PATCH_PLAN, f"The revised plan still has {listing(found)}", rollback=True)
    return None


def split_or_revise(run: PlannedRun) -> Decision | None:
    if found := bound_to(run, Action.SPLIT):
        return replan(run, Trigger.SPLIT, f"A unit does too much: {listing(found)}")
    if found := bound_to(run, Action.REVISE):
        return replan(run, Trigger.PATCH_PLAN, f"The plan must be revised for {listing(found)}")
    if added := run.plan.uncovered(run.requirements):
        reason = f"The plan must be revised to cover your answer, {added[0].id}."
        return replan(run, Trigger.PATCH_PLAN, reason)
    return None


def wait_for_approval(run: PlannedRun) -> Decision | None:
    if run.options.approve and run.approved_version != run.plan.plan_version:
        return blocked_by(Halt(Cause.APPROVAL, version=run.plan.plan_version))
    return None


def replan(run: PlannedRun, choice: Trigger, reason: str, *, rollback: bool = False) -> Decision:
    limit = run.task.budget.plan_versions
    if run.spent.plan_versions >= limit:
        return limit_reached("plan_versions", limit, reason)
    return Decision(choice, reason, rollback)


def outlived_revision(run: Run, finding: Finding) -> bool:
    """Whether the current plan was a revision for this same defect."""
    answered = (earlier for earlier in run.findings if earlier.id in run.plan.caused_by)
    return (
        run.gate is Gate.PLAN and run.plan.origin == "revision" and _defect(finding) in map(_defect, answered)
    )


def _defect(finding: Finding) -> tuple[str | None, ...]:
    evidence = finding.evidence
    # A revision rewords the plan, so a quote from the plan does not tell one defect from another.
    quote = None if evidence.path == PLAN_PATH else evidence.quote
    return finding.defect_class, evidence.requirement, evidence.path, quote or evidence.case
