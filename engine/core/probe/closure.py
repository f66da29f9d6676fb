"""The closure gate: every issue is bound to an action, and stays open until that is carried out."""

from engine.core.code.scope import out_of_scope
from engine.core.probe.claim import PLAN_PATH, Claim
from engine.core.probe.ledger import Action, Basis, Finding, Gate, Issue
from engine.core.run import Run


def bind(claim: Claim, gate: Gate, basis: Basis | None) -> Action:
    """The action that a confirmed claim commits the run to."""
    if basis == "detector" and gate is Gate.IMPASSE:
        return Action.PASS_CHECK
    reproduced = basis != "located" and bool(claim.evidence.command)
    if claim.question:
        return Action.ASK_USER
    # Only a reproduction may throw away code that has passed its checks.
    if claim.level == "plan" and (reproduced or gate is not Gate.HANDOFF):
        return Action.ROLL_BACK
    if gate is Gate.WRITE:
        return Action.DROP_PENDING
    if reproduced:
        return Action.REPAIR
    return Action.SPLIT if claim.proposed_action == "split_unit" else Action.REVISE


def carried_out(run: Run, issue: Issue) -> bool:
    finding, then = issue.finding, issue.pointer
    replanned = any(finding.id in plan.caused_by for plan in run.plans)
    abandoned = then.plan_version in run.rejected and run.plan.plan_version != then.plan_version
    match finding.action:
        case Action.ASK_USER:
            return len(run.requirements) > len(then.requirements)
        case Action.ROLL_BACK:
            return abandoned and replanned
        case Action.REVISE | Action.SPLIT:
            return replanned or _now_in_scope(run, finding)
        case Action.DROP_PENDING:
            return then.snapshot not in (run.work.pending, run.snapshot)
        case Action.REPAIR:
            return abandoned or _seen_to_pass(run, finding.evidence.command)
        case Action.PASS_CHECK:
            return replanned or run.gate is Gate.HANDOFF
        case None:
            return False


def _now_in_scope(run: Run, finding: Finding) -> bool:
    """Whether the user has since allowed the path that the scope detector objected to."""
    if finding.basis != "detector" or not run.resumed or not (path := finding.evidence.path):
        return False
    return not out_of_scope(run.task, path)


def _seen_to_pass(run: Run, command: str | None) -> bool:
    return bool(command and run.verification and run.verification.proves(command, run.snapshot))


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
