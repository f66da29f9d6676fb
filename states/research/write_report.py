"""WRITE_REPORT: draft the report from the findings, with a correction note for each settled conflict."""

from engine.core.advance import Outcome
from engine.core.machine import Trigger
from engine.core.research.events import ReportDrafted
from states.research.roles.writer import write
from states.tools import Tools


def step(tools: Tools) -> Outcome:
    return Outcome(Trigger.REPORT_DRAFTED, (ReportDrafted(report=write(tools)),))
