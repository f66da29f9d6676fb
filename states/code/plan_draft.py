"""PLAN_DRAFT: draft a plan version: the first, a revision, or a rollback.

Before the first, run the checks on the base, or for research read the sources.
"""

import re

from engine.core.advance import Outcome
from engine.core.code.plan import Origin
from engine.core.code.runners import stand_ins
from engine.core.code.scope import named
from engine.core.events import Baselined
from engine.core.machine import Trigger
from engine.core.probe.reproduction import cannot_run
from engine.core.run import Run
from engine.core.snapshot import BASE
from engine.errors import Halt
from engine.llm.context import clip
from states.code.roles.planner import draft_plan
from states.research.sources import read_sources
from states.tools import Tools


def step(tools: Tools) -> Outcome:
    if tools.run.task.kind == "research" and not tools.run.research.sources_read:
        return Outcome(None, (read_sources(tools),))
    if tools.run.task.kind == "code" and tools.run.baseline is None:
        return Outcome(None, (_baseline(tools),))
    return Outcome(Trigger.PLAN_DRAFTED, (draft_plan(tools, _origin(tools.run)),))


def _origin(run: Run) -> Origin:
    if not run.plans:
        return "draft"
    return "rollback" if run.plan.plan_version in run.rejected else "revision"


def _baseline(tools: Tools) -> Baselined:
    """Failing tests are evidence for the planner. A command that cannot run would fail every plan."""
    task = tools.run.task
    results = tools.shell("baseline", BASE, task.verify)
    for result in results:
        words = re.findall(r"[\w/-][\w./-]*", result.command.replace("./", ""))
        paths = (*words, *stand_ins([result.command]))
        to_be_written = any(
            named(task, path) and tools.workspace.content(BASE, path) is None for path in paths
        )
        if (reason := cannot_run(result)) and not to_be_written:
            raise Halt(
                f"`{result.command}` cannot run on the base: {reason}. Install what is missing and resume, "
                "or submit again with a `setup`. If the task is to write that program, name it in "
                "write_scope.\n"
                f"{clip(result.output.strip(), 200)}",
                afresh=True,
            )
    return Baselined(results=results)
