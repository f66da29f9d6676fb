"""The text channel: the critic reads the report. A fault counts only if the engine can locate it."""

from typing import Literal

from pydantic import Field

from engine.core.frozen import Frozen
from engine.core.probe.quotes import find_quote
from engine.core.research.findings import ResearchReport, TextFault, TextFaultKind
from engine.core.research.run import ResearchRun
from engine.llm.replies import UnusableReply
from states.conversation import Conversation, Role
from states.tools import Tools


class Objection(Frozen):
    kind: TextFaultKind
    quote: str | None = Field(default=None, description="from the report, copied exactly")
    requirement: str | None = Field(default=None, description="for missing: its id")
    problem: str = Field(description="what is wrong, and what would mend it")


class Reading(Frozen):
    checked: str = Field(description="briefly: how the report answers each requirement")
    faults: list[Objection] = Field(default_factory=list)
    verdict: Literal["pass", "rework"]


def find_faults(tools: Tools[ResearchRun], report: ResearchReport) -> tuple[TextFault, ...]:
    run, research = tools.run, tools.run.research
    text = "\n\n".join(
        (f"# {report.title}", report.body, *(f"{n.conclusion}: {n.text}" for n in report.notes))
    )
    requirements = [requirement.id for requirement in run.requirements]

    def located(reply: Reading) -> list[Objection]:
        return [
            each
            for each in reply.faults
            if find_quote(each.quote or "", text)
            or (each.kind == "missing" and each.requirement in requirements)
        ]

    def check(reply: Reading) -> None:
        if reply.verdict == "rework" and not located(reply):
            raise UnusableReply(
                "`rework` needs a fault that can be located: an exact `quote` from the report, or for "
                "`missing` a requirement id. If there is none, the verdict is `pass`."
            )

    earlier = [fault for faults in research.reviews for fault in faults]
    conversation = Conversation(
        tools,
        Role("critic", "research/roles/reader", Reading),
        run=run,
        research=research,
        text=text,
        cited=[research.finding(name) for name in report.cited],
        others=[finding for finding in research.standing if finding.id not in report.cited],
        earlier=earlier,
        room=tools.room("critic", 0.35, 30_000),
    )
    reply = conversation.answer(check)
    faults = located(reply) if reply.verdict == "rework" else []
    return tuple(TextFault(id=f"T{n}", **dict(each)) for n, each in enumerate(faults, len(earlier) + 1))
