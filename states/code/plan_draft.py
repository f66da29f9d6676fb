"""PLAN_DRAFT: run the checks on the base, then draft a plan version: the first, a revision or a rollback."""

from collections import Counter

from engine.core.code.run import CodeRun
from engine.core.events import Baselined
from engine.proof.baseline import Baseline, obstacle
from engine.proof.hindrances import hindrances_on_the_base
from states.code.hindered import halt_if_hindered
from states.code.roles.planner import draft_plan
from states.planning import next_origin
from states.tools import Events, Tools


def step(tools: Tools[CodeRun]) -> Events:
    if tools.run.baseline is not None:
        return [draft_plan(tools, next_origin(tools.run))]
    base = Baseline(tools)
    halt_if_hindered(tools.run, hindrances_on_the_base(tools, base.results))
    if halt := obstacle(tools, base.results):
        raise halt
    counts = Counter[str](
        test.outcome for each in base.results if each.counted for test in each.tests.values()
    )
    return [Baselined(results=tuple(each.result for each in base.results), counts=counts)]
