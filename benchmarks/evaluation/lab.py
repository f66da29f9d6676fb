"""The folder that holds an evaluation, and the model, which is asked each question only once.

So an evaluation can be resumed, and two arms that put the same question get the same answer.
"""

import json
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from engine.core.chat import Reply, Request
from engine.core.events import Options
from engine.core.frozen import digest
from engine.core.memory_log import MemoryBlobs
from engine.errors import EngineError, Halt, InputError
from engine.llm import connect
from engine.settings import Settings


class Lab:
    def __init__(self, folder: Path, settings: Settings) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder} cannot be the folder for the results: {error.strerror}.") from None
        self.folder = folder.resolve()
        self.settings = settings
        self.stop = threading.Event()
        self.model = connect(settings, Options(), MemoryBlobs(), self.stop)
        self._writing = threading.Lock()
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

    def repository(self, files: Mapping[str, str]) -> Path:
        """Named by its content. Tracebacks show the path, so it must neither vary nor give the case away."""
        repo = self.folder / "repos" / digest(*sorted(files.items()))[:8]
        with self._writing:
            for name, text in files.items():
                path, data = repo / name, text.encode()
                if not (path.exists() and path.read_bytes() == data):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(data)
        return repo

    def rows(self, name: str) -> list[dict[str, Any]]:
        path = self.folder / f"{name}.jsonl"
        data = path.read_bytes() if path.exists() else b""
        whole = data[: data.rfind(b"\n") + 1]
        if whole != data:  # A kill cut the last line short.
            path.write_bytes(whole)
        return [json.loads(line) for line in whole.splitlines()]

    def add(self, name: str, row: Mapping[str, object]) -> None:
        with self._writing, (self.folder / f"{name}.jsonl").open("a", encoding="utf-8") as file:
            file.write(json.dumps(row) + "\n")
