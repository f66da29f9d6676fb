"""Removing the copies that no run needs any more."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from engine.core.frozen import digest
from engine.core.snapshot import Base
from engine.environment.go_library import libraries_folder
from engine.files.entries import remove, scan
from engine.snapshots.stored import UNDER, bases_folder, latest_file


def run_folder(home: Path, run_id: str) -> Path:
    return home / "workspace/runs" / digest(run_id)[:12]


def reproductions_folder(home: Path) -> Path:
    """Holds the scripts that reviews have printed the names of. Showing a review writes its own again."""
    return home / "reproductions"


def surveys_folder(home: Path) -> Path:
    """Holds the hashes of each project's installed files. Without them, the next review reads those again."""
    return home / "workspace/surveys"


def collect_garbage(home: Path, keep: Iterable[Base], live_runs: Iterable[str]) -> int:
    """Removes other bases, and the folders of other runs. Returns the bytes freed.

    The caller holds `workspaces_locked` alone, from before it lists the runs.
    """
    trees = set()
    for base in keep:
        folder = bases_folder(home) / base.tree
        while folder.exists():
            trees.add(folder.resolve().name)
            folder /= UNDER
    live = {run_folder(home, run_id).name for run_id in live_runs}
    garbage = [Path(entry) for entry in scan(bases_folder(home)) if entry.name not in trees]
    garbage += [Path(entry) for entry in scan(run_folder(home, "").parent) if entry.name not in live]
    garbage += map(Path, (*scan(reproductions_folder(home)), *scan(surveys_folder(home))))
    garbage += map(Path, scan(libraries_folder(home)))
    for file in map(Path, scan(latest_file(home, "").parent)):
        if os.fsdecode(file.read_bytes().partition(b"\n")[0]) not in trees:
            garbage.append(file)
    freed = 0
    for place in garbage:
        # Renamed first, so that a kill cannot leave half a base under a good name.
        doomed = Path(f"{place}.removed")
        with suppress(FileNotFoundError):
            remove(doomed)
            place.rename(doomed)
            freed += _size(doomed)
            remove(doomed)
    return freed


def _size(place: str | Path) -> int:
    """On the disk, without the files that another base has too."""
    found = os.lstat(place)
    if stat.S_ISDIR(found.st_mode):
        return 512 * found.st_blocks + sum(_size(entry.path) for entry in scan(Path(place)))
    return 512 * found.st_blocks if found.st_nlink == 1 else 0
