"""WRITE_REPORT: draft the report from the findings, with a correction note for each settled conflict."""

from engine.core.research.events import ReportDrafted
from engine.core.research.run import ResearchRun
from states.research.roles.writer import write
from states.tools import Events, Tools


def step(tools: Tools[ResearchRun]) -> Events:
    return [ReportDrafted(report=write(tools))]
