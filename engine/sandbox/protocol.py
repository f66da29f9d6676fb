"""What every sandbox does: run these commands on this snapshot with this access."""

import threading
from collections.abc import Collection, Generator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from engine.core.task import Access
from engine.sandbox.mounts import Mount
from engine.sandbox.process import Outcome


@dataclass(frozen=True)
class Call:
    """A snapshot on disk, and what its commands may reach."""

    target: Path
    """The repository's own path, where commands expect it."""
    checkout: Path | None
    """The user's folder, if this host has it."""
    root: Path
    """The folder that commands write to. Without an overlay, it is a whole copy of the snapshot."""
    mounts: Sequence[Mount]
    """The mounts that show the snapshot at `target`."""
    monorepo: Sequence[Mount]
    """The mounts that show the rest of the repository, if `target` is a subfolder."""
    interpreters: Sequence[Path]
    """The interpreters of the project's own virtual environments."""
    access: Access
    env: Mapping[str, str]
    engine_home: Path
    scratch: Path
    """Removed after the call. What `setup` leaves in its `outside` folder is kept in `layer`."""
    layer: Path | None
    layered: bool
    """Whether writes to toolchains must succeed and land in `scratch`, as `setup` needs."""
    stop: threading.Event | None
    builds: Sequence[Path] = ()
    """The folders that hold what the task's `build` has written. They lie over `layer`, in this order."""


class Sandbox(Protocol):
    isolates: bool
    """A sandbox that does not isolate can mount nothing, and its commands run in `Call.root`."""
    shares_programs: bool
    """Whether commands use this machine's programs, and so the packages that were installed for them."""

    def problem(self, engine_home: Path) -> str | None:
        """Why this sandbox cannot run here, with the remedy. None if it can."""

    def can_overlay(self, engine_home: Path, lower: Path, folder: Path) -> bool:
        """Whether it can mount an overlay on `lower` that writes into `folder`."""

    def environment(self, access: Access) -> dict[str, str]:
        """The variables that commands start with."""

    def installed(self, programs: Collection[str], env: Mapping[str, str]) -> Collection[str]:
        """Which of these programs a command finds on its PATH."""

    def run(self, call: Call, commands: Sequence[str], seconds: float) -> Generator[Outcome, None, None]:
        """Starts each command only when its outcome is asked for: the caller reads the files in between."""
