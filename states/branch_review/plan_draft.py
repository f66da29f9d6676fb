"""PLAN_DRAFT: take the author's work as a plan of one unit, which is what the decision rules read."""

from engine.core.code.plan import Plan, Unit
from engine.core.events import PlanDrafted
from engine.core.snapshot import BASE
from states.tools import Events, Tools


def step(tools: Tools) -> Events:
    run = tools.run
    covers = tuple(requirement.id for requirement in run.requirements)
    unit = Unit(id="U1", goal=run.task.goal, requirements=covers, files=run.task.write_scope, check="")
    plan = Plan(
        plan_version=1,
        parent_plan_version=None,
        origin="draft",
        approach=run.user_plan or "",
        assumptions=(),
        units=(unit,),
        snapshot=BASE,
    )
    return [PlanDrafted(plan=plan, carried=run.head)]
