"""The outliner: plans research as subtopics. A subtopic is a unit that writes nothing and has no check."""

from pydantic import Field

from engine.core.code.plan import Origin, Plan, Unit
from engine.core.events import PlanDrafted
from engine.core.frozen import Frozen
from engine.core.research.run import ResearchRun
from states.conversation import Conversation, Role
from states.investigation import Answer
from states.planning import next_version, without_rejected_text
from states.research import lookups
from states.tools import Tools


class Subtopic(Frozen):
    question: str
    requirements: tuple[str, ...] = Field(description="ids, such as R1")


class Outline(Frozen):
    approach: str
    assumptions: list[str] = Field(default_factory=list)
    subtopics: list[Subtopic] = Field(min_length=1)


OUTLINER = Role("planner", "research/roles/outliner", Answer[Outline])


def outline(tools: Tools[ResearchRun], origin: Origin) -> PlanDrafted:
    run, library = tools.run, lookups.library_of(tools)
    asked = " ".join((run.task.goal, *(requirement.text for requirement in run.requirements)))

    def as_plan(reply: Answer[Outline]) -> Plan:
        units = [
            Unit(id="", goal=each.question, requirements=each.requirements, files=(), check="")
            for each in reply.answer.subtopics
        ]
        return next_version(run, origin, reply.answer.approach, reply.answer.assumptions, units)

    conversation = Conversation(
        tools,
        OUTLINER,
        run=run,
        origin=origin,
        issues=[without_rejected_text(run, issue) for issue in run.outstanding],
        catalogue=lookups.overview(tools, tools.room("planner", 0.2, 3000)),
        passages=lookups.shown(lookups.within(library.search(asked), tools.room("planner", 0.3, 3000))),
    )
    return PlanDrafted(plan=conversation.hold(as_plan))
