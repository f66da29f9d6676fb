"""UNIT_DECOMPOSITION: break the work that is left into smaller units, as a new plan version."""

from engine.core.code.run import CodeRun
from states.code.roles.planner import draft_plan
from states.tools import Events, Tools


def step(tools: Tools[CodeRun]) -> Events:
    return [draft_plan(tools, "split")]
