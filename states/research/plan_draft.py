"""PLAN_DRAFT: read the sources, and then outline the research as subtopics."""

from engine.core.research.run import ResearchRun
from states.planning import next_origin
from states.research.lookups import read_sources
from states.research.roles.outliner import outline
from states.tools import Events, Tools


def step(tools: Tools[ResearchRun]) -> Events:
    if not tools.run.research.sources_read:
        return [read_sources(tools)]
    return [outline(tools, next_origin(tools.run))]
