"""Locks on folders. They leave no file, so they work on a full disk, and they end with their process."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


@contextmanager
def flock(folder: Path, kind: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, kind)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def workspaces_locked(home: Path, kind: int = fcntl.LOCK_SH) -> Iterator[None]:
    """Keeps `engine gc` from deleting a workspace that no stored run names yet. Only `gc` locks it alone."""
    with ExitStack() as held:
        with suppress(OSError):  # Whoever has to write there reports that.
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            (home / "workspace").mkdir(exist_ok=True)
            held.enter_context(flock(home / "workspace", kind))
        yield
