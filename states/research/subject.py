"""What the plan gate puts before the critic."""

from engine.core.probe import risk
from engine.core.probe.subject import Subject
from engine.core.research.run import ResearchRun
from states.research import lookups
from states.tools import Tools


def subject_of(tools: Tools[ResearchRun]) -> Subject:
    return Subject.of(tools.run).but(
        questions="research/questions.j2",
        runnable=False,
        # Reading about payments or passwords changes neither, so only the user can make research high risk.
        risk=risk.assess(tools.run.task, ()),
        checks=lookups.overview(tools, tools.room("critic", 0.15, 1500)),
    )
