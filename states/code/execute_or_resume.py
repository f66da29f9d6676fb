"""EXECUTE_OR_RESUME: go back to the unit in hand, start the next from a context pack, or finish."""

from engine.core.code.plan import ContextPack
from engine.core.events import Ended, UnitStarted
from engine.core.snapshot import BASE
from engine.sensors import scope
from states.tools import Events, Tools


def step(tools: Tools) -> Events:
    run = tools.run
    if not run.units_left:
        return [Ended(reason="The checks passed on the delivered snapshot.")]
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
