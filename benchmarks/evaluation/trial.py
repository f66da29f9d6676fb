"""One run of the real states, workspace and sandbox, whose first replies are given and the rest are live."""

import json
from collections.abc import Callable, Mapping

from benchmarks.evaluation.lab import Lab
from engine.core.chat import Profile, Reply, Request, Role, Usage
from engine.core.events import Submitted
from engine.core.fold import start
from engine.core.memory_log import MemoryBlobs, MemoryLog
from engine.core.run import Run
from engine.core.task import Task
from engine.workspace import Workspace, capture
from states import Services
from states.tools import Tools
from workers.in_process import take_steps


class Trial:
    def __init__(self, lab: Lab, task: Task, files: Mapping[str, str], opening: list[object]) -> None:
        self._lab, self._opening = lab, opening
        home, blobs = lab.folder / "home", MemoryBlobs()
        base = capture(str(lab.repository(files)), home, blobs)
        self.log = MemoryLog(start(Submitted(run_id="trial", task=task, base=base)), blobs)
        self.workspace = Workspace(
            base, home=home, blobs=blobs, run_id="trial", task=task, sandbox="bubblewrap", stop=lab.stop
        )
        self._services = Services(self, self.workspace, None, lab.settings)

    def profile(self, role: Role) -> Profile | None:
        return self._lab.model.profile(role)

    def complete(self, request: Request) -> Reply:
        if self._opening:
            return Reply(text=json.dumps(self._opening.pop(0)), model="given", usage=Usage())
        return self._lab.complete(request)

    def tools(self) -> Tools:
        return Tools(self.log, self._services)

    def advance(self, until: Callable[[Run], object] = lambda _: False) -> Run:
        return take_steps(self.log, self._services, until)
