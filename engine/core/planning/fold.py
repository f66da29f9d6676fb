"""How events change the plan, and the progress through it."""

from typing import TypeVar

from engine.core import events as e
from engine.core.machine import Trigger
from engine.core.planning.run import PlannedRun
from engine.core.probe.ledger import Gate

AnyPlannedRun = TypeVar("AnyPlannedRun", bound=PlannedRun)


def fold(run: AnyPlannedRun, event: e.Event) -> AnyPlannedRun:
    match event:
        case e.PlanDrafted():
            return _plan_drafted(run, event)
        case e.Decided(rollback=True):
            progress = run.progress_at[run.plan.plan_version]
            return run.but(progress=progress, snapshot=progress.snapshot)
        case e.Decided(decision=Trigger.PASS) if run.gate is Gate.PLAN:
            return run.but(passed_version=run.plan.plan_version)
        case e.Resumed() if run.awaits_approval and not event.answer:
            return run.but(approved_version=run.plan.plan_version)
    return run


def _plan_drafted(run: AnyPlannedRun, event: e.PlanDrafted) -> AnyPlannedRun:
    plan = event.plan
    finished = tuple(unit for unit in plan.units if any(map(unit.same_work, run.progress.finished)))
    if len(finished) == len(plan.units):
        finished = finished[:-1]  # Some unit has to run `verify` and meet the handoff gate.
    progress = run.progress.but(finished=finished)
    return run.but(
        progress=progress,
        progress_at={**run.progress_at, plan.plan_version: progress},
        snapshot=event.carried or plan.snapshot,
        spent=run.spent.but(plan_versions=run.spent.plan_versions + 1),
    )
