"""What may enter the log of a run that follows a plan."""

from engine.core.events import Decided, Event, PlanDrafted
from engine.core.kind import require
from engine.core.machine import Trigger
from engine.core.planning.run import PlannedRun


def admit(run: PlannedRun, event: Event) -> None:
    match event:
        case PlanDrafted(plan=plan):
            require(plan.plan_version == len(run.plans) + 1, "plan versions are only added")
            require(plan.parent_plan_version not in run.rejected, "a rejected plan is never a parent")
        case Decided(decision=Trigger.PASS):
            approved = not run.options.approve or run.approved_version == run.plan.plan_version
            require(approved, "a plan that is to be approved waits for the user")
