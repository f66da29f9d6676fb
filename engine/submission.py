"""From task files to queued runs. Whatever can be refused is refused before any run is queued."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, get_args

from engine.core.events import Options, Submitted
from engine.core.kinds import KINDS
from engine.core.sandboxes import Sandbox
from engine.errors import InputError
from engine.files.task import LoadedTask, load_task
from engine.llm import require_model
from engine.llm.replay import read_script
from engine.settings import Settings

if TYPE_CHECKING:
    from engine.store.runs import Store


class NoSandbox(InputError):
    """Commands cannot be confined here. Only the user may choose to go on without."""


class Submission(NamedTuple):
    tasks: Sequence[LoadedTask]
    options: Options
    script: bytes | None

    def commit(self, settings: Settings, store: "Store", queue: str) -> list[str]:
        from engine.workspace import capture

        prepared = []
        for task, user_plan in self.tasks:
            run_id = store.new_run_id()
            blobs = store.blobs(run_id)
            base = capture(task.repo, settings.home, blobs) if KINDS[task.kind].has_repository else None
            options = self.options.but(replay=blobs.put(self.script) if self.script else None)
            prepared.append(
                (Submitted(run_id=run_id, task=task, base=base, options=options, user_plan=user_plan), blobs)
            )
        for event, blobs in prepared:
            store.submit(event, blobs, queue)
        return [event.run_id for event, _ in prepared]


def prepare(
    settings: Settings,
    paths: Sequence[Path],
    model: str | None,
    replay: str | os.PathLike[str] | None,
    sandbox: Sandbox,
) -> Submission:
    if not paths:
        raise InputError("Name at least one task file. `engine init` writes one.")
    submission = Submission(
        tasks=[load_task(path) for path in paths],
        options=Options(model=model, sandbox=known_sandbox(sandbox)),
        script=read_script(Path(replay)) if replay else None,
    )
    if not settings.redis_url:  # Shared workers have their own model and sandbox.
        if not replay:
            require_model(settings, submission.options)
        if any(KINDS[loaded.task.kind].has_repository for loaded in submission.tasks):
            _require_sandbox(settings.home, sandbox)
    return submission


def known_sandbox(name: Sandbox) -> Sandbox:
    if name not in get_args(Sandbox):
        raise InputError(f"The sandbox is {' or '.join(get_args(Sandbox))}, not {name!r}.")
    return name


def _require_sandbox(home: Path, name: Sandbox) -> None:
    from engine.sandbox import sandbox_problem

    if problem := sandbox_problem(home, name):
        raise NoSandbox(
            f"{problem}\nWith `--sandbox none`, a model's commands run with all of your own rights."
        )
