"""One run of the real states, workspace and sandbox, whose first replies are given and the rest are live."""

import json
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from engine.core.chat import Profile, Reply, Request, Role, Usage
from engine.core.events import Options, Submitted
from engine.core.fold import start
from engine.core.frozen import digest
from engine.core.memory_log import MemoryBlobs, MemoryLog
from engine.core.run import Run
from engine.core.task import Task
from engine.errors import EngineError, Halt
from engine.llm import connect
from engine.settings import Settings
from engine.workspace import Workspace, capture
from states import Services, take_step
from states.tools import Tools


class Lab:
    """The folder that holds an evaluation, and the model, which is asked each question only once.

    So an evaluation can be resumed, and two arms that put the same question get the same answer.
    """

    def __init__(self, folder: Path, settings: Settings) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder.resolve()
        self.settings = settings
        self.model = connect(settings, Options(), MemoryBlobs())
        self._replies = {row["key"]: Reply(**row["reply"]) for row in self.rows("replies")}

    def complete(self, request: Request) -> Reply:
        key = digest(self.model.profile(request.role), request.role, *request.messages)
        if key not in self._replies:
            try:
                reply = self._replies[key] = self.model.complete(request)
            except Halt as stop:  # A provider's outage is no result.
                raise EngineError(f"{stop} Run the same command again to go on.") from None
            self.add("replies", {"key": key, "role": request.role, "reply": reply.model_dump()})
        return self._replies[key]

    def rows(self, name: str) -> list[dict[str, Any]]:
        path = self.folder / f"{name}.jsonl"
        data = path.read_bytes() if path.exists() else b""
        whole = data[: data.rfind(b"\n") + 1]
        if whole != data:  # A kill cut the last line short.
            path.write_bytes(whole)
        return [json.loads(line) for line in whole.splitlines()]

    def add(self, name: str, row: Mapping[str, object]) -> None:
        with (self.folder / f"{name}.jsonl").open("a", encoding="utf-8") as file:
            file.write(json.dumps(row) + "\n")


class Trial:
    def __init__(self, lab: Lab, task: Task, files: Mapping[str, str], opening: list[object]) -> None:
        self._lab, self._opening = lab, opening
        # Tracebacks name this path, and prompts that hold them must be the same in a resumed evaluation.
        repo, home, blobs = lab.folder / "repo", lab.folder / "home", MemoryBlobs()
        shutil.rmtree(repo, ignore_errors=True)
        for path, text in files.items():
            (repo / path).parent.mkdir(parents=True, exist_ok=True)
            (repo / path).write_text(text, encoding="utf-8")
        base = capture(str(repo), home, blobs)
        self.log = MemoryLog(start(Submitted(run_id="trial", task=task, base=base)), blobs)
        self.workspace = Workspace(
            base, home=home, blobs=blobs, run_id="trial", task=task, sandbox="bubblewrap"
        )
        self.workspace.discard()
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
        while self.log.run.live and not until(self.log.run):
            take_step(self.log, self._services)
        return self.log.run
