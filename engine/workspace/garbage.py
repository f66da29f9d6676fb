"""Removing the copies that no run needs any more."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from engine.core.frozen import digest
from engine.core.snapshot import Base
from engine.files.entries import remove, scan
from engine.workspace.base import bases_folder

GRACE_SECONDS = 600
"""A base this young may belong to a run that is being submitted right now."""


def run_folder(home: Path, run_id: str) -> Path:
    return home / "workspace/runs" / digest(run_id)[:12]


def collect_garbage(home: Path, keep: Iterable[Base], live_runs: Iterable[str]) -> int:
    """Removes other bases, and the folders of other runs. Returns the bytes freed."""
    trees = {base.tree for base in keep}
    live = {run_folder(home, run_id).name for run_id in live_runs}
    young = time.time() - GRACE_SECONDS
    garbage = [e for e in scan(bases_folder(home)) if e.name not in trees and e.stat().st_mtime < young]
    garbage += [entry for entry in scan(run_folder(home, "").parent) if entry.name not in live]
    freed = 0
    for entry in garbage:
        # Renamed first, so that a kill cannot leave half a base under a good name.
        doomed = Path(f"{entry.path}.removed")
        with suppress(FileNotFoundError):
            remove(doomed)
            Path(entry).rename(doomed)
            freed += _size(doomed)
            remove(doomed)
    return freed


def _size(folder: Path) -> int:
    return sum(Path(inner, name).lstat().st_size for inner, _, names in os.walk(folder) for name in names)
