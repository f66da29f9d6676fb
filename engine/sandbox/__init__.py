"""Where commands run. A sandbox is given a snapshot that is already on disk, and knows no more of it."""

from collections.abc import Mapping
from pathlib import Path

from engine.core import events
from engine.sandbox.bubblewrap import Bubblewrap
from engine.sandbox.protocol import Call, Sandbox
from engine.sandbox.unconfined import Unconfined

__all__ = ["SANDBOXES", "Call", "Sandbox", "sandbox_problem"]

SANDBOXES: Mapping[events.Sandbox, Sandbox] = {"bubblewrap": Bubblewrap(), "none": Unconfined()}


def sandbox_problem(home: Path, name: events.Sandbox = "bubblewrap") -> str | None:
    return SANDBOXES[name].problem(home)
