"""The folder that holds an evaluation. What is in it is not done again, so an evaluation can be resumed."""

import json
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from engine.api import Client
from engine.core.chat import Message, Reply, Request, Role
from engine.core.events import Options
from engine.core.frozen import Frozen
from engine.core.memory_log import MemoryBlobs
from engine.core.run import Run
from engine.errors import EngineError
from engine.llm import connect
from engine.llm.replies import parse
from engine.llm.shapes import sketch, strict_schema

A = TypeVar("A", bound=Frozen)
Row = dict[str, Any]


class Lab:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.client = Client()
        self.stop = threading.Event()
        self._model = connect(self.client.settings, Options(), MemoryBlobs(), self.stop)
        self._writing = threading.Lock()

    def ask(self, role: Role, question: str, shape: type[A]) -> tuple[A, Reply]:
        """One call, with none of the engine's prompts."""
        text = f"{question}\n\nReply with one JSON object.\n{sketch(shape)}"
        messages = (Message(speaker="user", text=text),)
        request = Request(
            role=role, messages=messages, schema_name=shape.__name__, json_schema=strict_schema(shape)
        )
        reply = self._model.complete(request)
        return parse(reply.text, shape), reply

    def finish(self, name: str, submit: Callable[[], str]) -> Run:
        """The run of this name once it rests. One that an outage or a kill stopped goes on."""
        if run_id := next((row["run"] for row in self.rows("runs") if row["name"] == name), None):
            if _interrupted(self.client.load(run_id)):
                self.client.resume(run_id)
        else:
            run_id = submit()
            self.add("runs", {"name": name, "run": run_id})
        while self.client.wait(run_id, timeout=5).status in ("queued", "running") and not self.stop.is_set():
            pass
        if _interrupted(run := self.client.load(run_id)):
            raise EngineError(f"Run {run_id} has not finished. {run.reason}")
        return run

    def rows(self, name: str) -> list[Row]:
        path = self.folder / f"{name}.jsonl"
        with self._writing:
            data = path.read_bytes() if path.exists() else b""
            whole = data[: data.rfind(b"\n") + 1]
            if whole != data:  # A kill cut the last line short.
                path.write_bytes(whole)
        return [json.loads(line) for line in whole.splitlines()]

    def add(self, name: str, row: Mapping[str, object]) -> None:
        with self._writing, (self.folder / f"{name}.jsonl").open("a", encoding="utf-8") as file:
            file.write(json.dumps(row) + "\n")


def _interrupted(run: Run) -> bool:
    """A provider's outage is no result."""
    return run.live or bool(run.block and (run.block.cause or "").startswith("provider_"))
