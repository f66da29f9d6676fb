"""RESEARCH: gather findings on each subtopic, and recheck stale conclusions. Later, on each conflict."""

from engine.causes import Cause
from engine.core.research.events import ConflictWeighed
from engine.core.research.review import open_conflicts
from engine.core.research.run import ResearchRun
from engine.errors import Halt
from states.research import lookups
from states.research.roles import judge
from states.research.roles.rechecker import recheck
from states.research.roles.researcher import research
from states.tools import Events, Tools


def step(tools: Tools[ResearchRun]) -> Events:
    """One question at a time, so that the findings of each are in the log before the next is asked."""
    run, known = tools.run, tools.run.research
    if not known.sources_read:
        return [lookups.read_sources(tools)]
    for unit in run.plan.units:
        if unit.id not in known.searched:
            return [research(tools, unit.id, unit.goal)]
    for conflict in open_conflicts(run):
        if conflict.id not in known.searched:
            return [research(tools, conflict.id, conflict.question, conflict)]
        if conflict.settlement is None:
            settlement = judge.weigh(tools, conflict)
            return [ConflictWeighed(conclusion=conflict.id, settlement=settlement)]
    if not known.rechecked:
        return [recheck(tools)]
    if not known.has_news:
        raise Halt(Cause.NOTHING_FOUND, gaps=" ".join(known.gaps), afresh=True)
    return []
