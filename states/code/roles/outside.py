"""An outside agent as the executor: one command for each attempt, of which only the diff is kept."""

import os
import shlex
from collections.abc import Sequence
from copy import copy

from engine.causes import Cause
from engine.core.blanking import SHORTEST_SECRET, blank
from engine.core.code.outside import OutsideExecutor
from engine.core.code.run import CodeRun
from engine.core.code.scope import matches
from engine.core.credentials import for_a_model
from engine.core.events import Built
from engine.core.memory_log import MemoryBlobs
from engine.core.snapshot import CommandResult, SnapshotId
from engine.errors import Halt
from engine.files.entries import File
from engine.llm.context import clip
from engine.sandbox.environment import secret_values
from engine.sensors import scope
from engine.workspace import Workspace
from states.code.roles import briefing
from states.prompts import opening
from states.tools import Tools

_LONGEST_PACK = 120_000
"""In bytes. Linux takes no longer variable or argument."""
_FORGET_HISTORY = "rm -rf .git/HEAD .git/index .git/refs .git/packed-refs .git/reftable\n"
"""Otherwise `git diff` would show each credential beside its placeholder. This `.git` is a throwaway copy."""
_HAND_OVER = """\
ENGINE_PACK=$(mktemp) && export ENGINE_PACK && printf %s "$ENGINE_PACK_TEXT" >"$ENGINE_PACK" || exit 126
unset ENGINE_PACK_TEXT
exec <"$ENGINE_PACK"
set -- {files}
{command}"""


def delegate(tools: Tools[CodeRun], agent: OutsideExecutor) -> Built:
    """One attempt at the unit in hand. It is verified whatever the agent says of it, even out of time."""
    snapshot, lent = scope.starting_point(tools), copy(tools)
    lent.services = tools.services._replace(workspace=_AgentWorkspace(tools, agent))
    (result,) = lent.shell("outside executor", snapshot, [agent.shell_line], seconds=agent.minutes * 60)
    if result.exit_code and not result.timed_out and result.after == snapshot:
        # Not installed, or refused by its provider: more attempts and a new plan would mend neither.
        raise Halt(
            Cause.AGENT_FAILED,
            code=result.exit_code,
            file=tools.services.settings.file,
            output=clip(result.output.strip(), 300),
            afresh=True,
        )
    return Built(snapshot=result.after, finished=True)


def _pack(tools: Tools[CodeRun]) -> str:
    variables = briefing.variables(tools)
    # The agent can read the files for itself. It could not recover a requirement that was cut.
    for shown in (variables, variables | {"excerpts": "", "diff": ""}):
        text = "\n\n".join(message.text for message in for_a_model(opening("code/roles/outside", **shown)))
        data = text.replace("\0", "").encode(errors="replace")
        if len(data) <= _LONGEST_PACK:
            return data.decode()
    raise Halt(Cause.PACK_TOO_LONG, limit=_LONGEST_PACK)


class _AgentWorkspace(Workspace):
    """Holds all that the agent writes in memory, so that the run stores only what has been sifted."""

    def __init__(self, tools: Tools[CodeRun], agent: OutsideExecutor) -> None:
        run, services = tools.run, tools.services
        self._tools, self._agent = tools, agent
        super().__init__(
            tools.workspace.base,
            home=services.settings.home,
            blobs=MemoryBlobs(behind=tools.workspace.blobs),
            run_id=run.id,
            task=run.task,
            sandbox=run.options.sandbox,
            stop=services.stop,
        )

    def run(
        self, snapshot: SnapshotId, commands: Sequence[str], *, seconds: float, **_: object
    ) -> tuple[CommandResult, ...]:
        """With the agent's access in place of the task's, which unprobed changes must not meet."""
        (command,) = commands
        files = [path for path in scope.writable(self._tools.run) if "*" not in path]
        script = _HAND_OVER.format(files=shlex.join(files), command=command)
        # The agent reads files for itself and sends them to its model, so it works on their placeholders.
        real = self._tools.workspace.open(snapshot)
        hidden = self.open(snapshot).with_placeholders()
        if hidden != snapshot:
            script = _FORGET_HISTORY + script
        env = {"ENGINE_PACK_TEXT": _pack(self._tools)}
        (result,) = super().run(hidden, [script], seconds=seconds, env=env, access=self._agent.access)
        work = self._work(hidden, result.after)
        after = real.with_files({path: file and real.revealed(path, file) for path, file in work.items()})
        return (result.but(command=command, output=blank(result.output, self._keys()), after=after),)

    def _work(self, before: SnapshotId, after: SnapshotId) -> dict[str, File | None]:
        work, planned = {}, scope.writable(self._tools.run)
        keys = [os.fsencode(key) for key in self._keys()]
        for path in self.changed(before, after):
            old, file = self.content(before, path), self.open(after).file(path)
            new = file.data if file else b""
            if old is None and path not in planned and matches(self._agent.own_files, path):
                continue
            if any(key in new + os.fsencode(path) and key not in (old or b"") for key in keys):
                raise Halt(Cause.AGENT_WROTE_KEY, path=blank(path, self._keys()), afresh=True)
            work[path] = file
        return work

    def _keys(self) -> list[str]:
        granted = {name: os.environ[name] for name in self._agent.access.env if name in os.environ}
        return [key for key in secret_values(granted) if len(key) >= SHORTEST_SECRET]
