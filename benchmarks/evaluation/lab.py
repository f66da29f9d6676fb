"""The folder that holds an evaluation. What is in it is not done again, so an evaluation can be resumed."""

import json
import os
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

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
from engine.settings import Endpoint

A = TypeVar("A", bound=Frozen)
Row = dict[str, Any]
Outsider = Literal["reader", "grader"]
"""The models that the benchmark asks itself."""

_ROLES: dict[Outsider, Role] = {"reader": "critic", "grader": "verifier"}
"""The role of the engine whose model each one uses."""


class Lab:
    def __init__(self, folder: Path, urls: Mapping[Outsider, str | None], config: Path | None) -> None:
        """`urls` gives an outsider a server of its own. `config` is the `engine.yaml` of every review."""
        self.config = config
        self.folder = folder.resolve()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.client = Client()
        self.stop = threading.Event()
        self.cores = threading.Semaphore(os.cpu_count() or 1)
        """Held by work that only runs tests, so that many cases can wait for a model and few for a core."""
        settings = self.client.settings
        own = {_ROLES[name]: Endpoint(base_url=url) for name, url in urls.items() if url}
        settings = settings.but(endpoints={**settings.endpoints, **own})
        self._model = connect(settings, Options(), MemoryBlobs(), self.stop)
        self._writing = threading.Lock()

    def ask(self, whom: Outsider, question: str, shape: type[A]) -> tuple[A, Reply]:
        """One call, with none of the engine's prompts."""
        text = f"{question}\n\nReply with one JSON object.\n{sketch(shape)}"
        messages = (Message(speaker="user", text=text),)
        request = Request(
            role=_ROLES[whom], messages=messages, schema_name=shape.__name__, json_schema=strict_schema(shape)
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

    def rows_of(self, case: str) -> list[Row]:
        return [row for row in self.rows("results") if row["case"] == case]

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
