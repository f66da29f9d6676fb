"""UNIT_DECOMPOSITION: break the work that is left into smaller units, as a new plan version."""

from engine.core.advance import Outcome
from engine.core.machine import Trigger
from states.code.roles.planner import draft_plan
from states.tools import Tools


def step(tools: Tools) -> Outcome:
    return Outcome(Trigger.PLAN_DRAFTED, (draft_plan(tools, "split"),))
