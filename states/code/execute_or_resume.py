"""EXECUTE_OR_RESUME: go back to the unit in hand, start the next from a context pack, or finish."""

from engine.causes import Cause
from engine.core.code.plan import ContextPack
from engine.core.code.run import CodeRun
from engine.core.events import Ended, UnitStarted, Verified
from engine.core.snapshot import BASE
from engine.errors import Halt
from engine.present.faults import in_full
from engine.sensors import scope
from states.code import proving
from states.tools import Events, Tools


def step(tools: Tools[CodeRun]) -> Events:
    run = tools.run
    if not run.units_left:
        return [*_late_proof(tools), Ended(reason=_ending(run))]
    if run.work.pack:
        return []
    built = scope.changes(tools.workspace, BASE, run.progress.snapshot)
    pack = ContextPack(
        goal=run.task.goal,
        requirements=run.requirements,
        plan_version=run.plan.plan_version,
        unit=run.unit,
        snapshot=run.progress.snapshot,
        built=tuple(place for change in built for place in change.places),
    )
    return [UnitStarted(pack=pack)]


def _late_proof(tools: Tools[CodeRun]) -> Events:
    """For a run whose last unit was verified by a release that asked for no proof."""
    if tools.run.proof:
        return []
    seen = proving.verify(tools)
    if not seen.passed:
        missing = " ".join(map(in_full, seen.faults))
        raise Halt(Cause.UNPROVED, missing=missing or "They fail when they are run again.")
    return [Verified(verification=seen, kept=seen.snapshot)]


def _ending(run: CodeRun) -> str:
    lacking = (
        [each for each in run.proof.requirements if each.status in ("unproved", "waived")]
        if run.proof
        else []
    )
    if lacking:
        return f"The checks pass, but {', '.join(f'{each.id} is {each.status}' for each in lacking)}."
    return "The engine saw each requirement's proof on the delivered snapshot."
