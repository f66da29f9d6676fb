"""UNIT_DECOMPOSITION: break the outline into more subtopics, as a new plan version."""

from engine.core.research.run import ResearchRun
from states.research.roles.outliner import outline
from states.tools import Events, Tools


def step(tools: Tools[ResearchRun]) -> Events:
    return [outline(tools, "split")]
