"""PLAN_DRAFT: run the checks on the base, then draft a plan version: the first, a revision or a rollback."""

import re

from engine.causes import Cause
from engine.core.code.runners import stand_ins
from engine.core.code.scope import named
from engine.core.events import Baselined
from engine.core.probe.reproduction import cannot_run
from engine.core.snapshot import BASE
from engine.errors import Halt
from engine.llm.context import clip
from states.code.roles.planner import draft_plan
from states.planning import next_origin
from states.tools import Events, Tools


def step(tools: Tools) -> Events:
    if tools.run.baseline is None:
        return [_baseline(tools)]
    return [draft_plan(tools, next_origin(tools.run))]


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
                Cause.CHECK_CANNOT_RUN,
                command=result.command,
                why=reason,
                output=clip(result.output.strip(), 200),
                afresh=True,
            )
    return Baselined(results=results)
