"""Where commands run. A sandbox is only given the folders that hold a snapshot, and the commands."""

from pathlib import Path

from engine.core import sandboxes
from engine.core.task import Task
from engine.sandbox.bubblewrap import Bubblewrap
from engine.sandbox.container import Container
from engine.sandbox.protocol import Call, Sandbox
from engine.sandbox.unconfined import Unconfined

__all__ = ["Call", "Sandbox", "sandbox_for", "sandbox_problem"]


def sandbox_for(name: sandboxes.Sandbox, task: Task | None) -> Sandbox:
    """Chooses the sandbox. The run says whether there is one, and a task's `image` makes it a container."""
    if name == "none":
        return Unconfined()
    return Container(task.image, task.budget) if task and task.image else Bubblewrap()


def sandbox_problem(
    home: Path, name: sandboxes.Sandbox = sandboxes.DEFAULT_SANDBOX, task: Task | None = None
) -> str | None:
    return sandbox_for(name, task).problem(home)
