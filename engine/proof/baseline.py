"""What `verify` says before any change."""

import re
from collections.abc import Sequence
from functools import cached_property

from engine.causes import Cause
from engine.core.code.comparison import Results, having, is_named
from engine.core.code.runners import stand_ins
from engine.core.code.scope import named
from engine.core.kinds import KINDS
from engine.core.probe.reproduction import cannot_run
from engine.core.snapshot import BASE
from engine.core.task import Task
from engine.errors import Halt
from engine.llm.context import clip
from engine.proof import reruns
from engine.proof.context import Context
from engine.proof.mishaps import get_past
from engine.proof.suite import Suite

_NO_PACKAGE = re.compile(r"No module named '?(\w+)|Cannot find (?:module|package) '([@\w][^']*)'")
_NO_PLUGIN = re.compile(r"unrecognized arguments: (-[\w-]+).*\n +inifile:")
_NO_NETWORK = re.compile(
    r"(?i)could not resolve|temporary failure in name resolution|network is unreachable|dial (tcp|udp)"
    r"|failed to (fetch|download)|could not transfer artifact|EAI_AGAIN|no matching package named"
)
_MAY_BE_THE_TASK = " If the task is to write that program, name it in write_scope."


class Baseline:
    """A code run's whole run of the base, which the planner is told about."""

    def __init__(self, tools: Context) -> None:
        self._tools = tools
        self.suite = Suite(tools, tools.run.task.verify)
        self.results, self.mishaps = get_past(self.suite, BASE, self.suite.on(BASE, "baseline"))
        self.known = _known_failures(tools.run.task, self.results)
        self._unknown = having("failed", self.results) - self.known

    @cached_property
    def flaky(self) -> set[str]:
        return reruns.flaky(self.suite, BASE, self.results, self._unknown)

    @property
    def red(self) -> set[str]:
        """The tests that fail steadily, and that the task does not excuse."""
        return self._unknown - self.flaky

    @property
    def excused(self) -> set[str]:
        """By the task, or by the verifier's finding. Only the task can excuse a whole command."""
        patterns = self._tools.run.plan.excused
        return self.known | {name for name in self.red - set(self.suite.commands) if is_named(patterns, name)}


def obstacle(tools: Context, on_base: Sequence[Results]) -> Halt | None:
    """Why no change could be judged here. It would fail every plan, so no model need be asked."""
    task = tools.run.task
    known = _known_failures(task, on_base)
    for each in on_base:
        if each.result.passed or each.result.timed_out or each.result.command in known:
            continue
        facts = {"command": each.result.command, "output": clip(each.result.output.strip(), 200)}
        if not having("passed", [each]):
            for link, target in tools.workspace.hidden_links().items():
                return Halt(Cause.LINK_LEADS_OUT, link=link, target=target, afresh=True, **facts)
        if why := _why_nothing_ran(tools, each):
            or_else = _MAY_BE_THE_TASK if KINDS[task.kind].writes_code else ""
            return Halt(Cause.CHECK_CANNOT_RUN, why=why, or_else=or_else, afresh=True, **facts)
    if task.results and all(each.result.passed and not each.counted for each in on_base):
        return Halt(Cause.NO_RESULTS, globs=", ".join(task.results), afresh=True)
    return None


def nothing_passes(tools: Context, on_base: Sequence[Results]) -> Halt | None:
    """If nothing passes here, a change that breaks everything looks like one that breaks nothing."""
    known = _known_failures(tools.run.task, on_base)
    unexcused = [each.result for each in on_base if each.result.command not in known]
    if having("passed", on_base) or not unexcused:
        return None
    command, output = unexcused[0].command, clip(unexcused[0].output.strip(), 200)
    return Halt(Cause.NOTHING_PASSES, command=command, output=output, afresh=True)


def _known_failures(task: Task, on_base: Sequence[Results]) -> set[str]:
    tests = {name for name in having("failed", on_base) if is_named(task.known_failures, name)}
    return tests | (set(task.known_failures) & set(task.verify))


def _why_nothing_ran(tools: Context, results: Results) -> str | None:
    if results.counted and any(test.loads for test in results.tests.values()):
        return None
    task, result, workspace = tools.run.task, results.result, tools.workspace
    words = re.findall(r"[\w/-][\w./-]*", result.command.replace("./", ""))
    paths = (*words, *stand_ins([result.command]))
    if any(named(task, path) and workspace.content(BASE, path) is None for path in paths):
        return None  # The task is to write it.
    if why := cannot_run(result):
        return why
    if found := _NO_NETWORK.search(result.output):
        return f"it needs the network (“{found[0]}”)"
    # What the task speaks of may be the very thing that it asks for.
    asked = " ".join((task.goal, *task.requirements, *task.write_scope)).lower()
    if (found := _NO_PLUGIN.search(result.output)) and found[1].lower() not in asked:
        return f"pytest lacks the plugin for {found[1]}"
    missing = ("".join(groups) for groups in _NO_PACKAGE.findall(result.output))
    return next((f"the module {name} is missing" for name in missing if name.lower() not in asked), None)
