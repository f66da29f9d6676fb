"""UNIT_DECOMPOSITION: break the outline into more subtopics, as a new plan version."""

from states.research.roles.outliner import outline
from states.tools import Events, Tools


def step(tools: Tools) -> Events:
    return [outline(tools, "split")]
