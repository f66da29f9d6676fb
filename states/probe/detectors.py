"""Issues that the engine finds without a model."""

from collections.abc import Iterator

from engine.core.code.scope import refusal
from engine.core.probe.ledger import Action, DefectClass, Evidence, Finding, Gate, Status
from engine.core.snapshot import BASE
from states.code import guards
from states.tools import Tools


def detect(tools: Tools) -> list[Finding]:
    """The findings have no ids yet."""
    match tools.run.gate:
        case Gate.PLAN:
            return list(_in_plan(tools))
        case Gate.WRITE:
            trespasses = guards.trespasses(tools, tools.run.pointer.snapshot)
            return [
                detected("overreach", f"{reason}.", Evidence(), Action.DROP_PENDING) for reason in trespasses
            ]
        case Gate.IMPASSE:
            return list(_in_checks(tools))
        case Gate.HANDOFF:
            return []


def _in_plan(tools: Tools) -> Iterator[Finding]:
    run = tools.run
    for requirement in run.plan.uncovered(run.requirements):
        claim = f"No unit covers {requirement.id}: {requirement.text}"
        yield detected("requirement_loss", claim, Evidence(requirement=requirement.id), Action.REVISE)
    for path in run.plan.files:
        text = guards.text_of(tools.workspace, BASE, path)
        if reason := refusal(run.task, path, text, text):
            yield detected("overreach", f"{reason}.", Evidence(path=path), Action.REVISE)


def _in_checks(tools: Tools) -> Iterator[Finding]:
    if (failed := tools.run.work.failed) is None:
        return
    for fault in failed.faults:
        yield detected("requirement_loss", fault, Evidence(), Action.PASS_CHECK)
    for result in failed.failures:
        claim, evidence = f"`{result.command}` still fails.", Evidence(command=result.command)
        yield detected("requirement_loss", claim, evidence, Action.PASS_CHECK).but(result=result)


def detected(defect_class: DefectClass, claim: str, evidence: Evidence, action: Action) -> Finding:
    return Finding(
        id="",
        status=Status.ISSUE,
        defect_class=defect_class,
        claim=claim,
        evidence=evidence,
        mark="issue",
        proposed_action="split_unit" if action is Action.PASS_CHECK else "patch_plan",
        reason="The engine's own detector fired.",
        basis="detector",
        action=action,
    )
