"""Three-way merges: of one file, and of a change into a folder as it stands. Nothing is written to it."""

import os
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from engine.files.entries import LINK, File, parents, read_file
from engine.snapshots.git import git


class Replacement(NamedTuple):
    """What becomes of one path. None is no file."""

    before: File | None
    after: File | None


class MergeConflict(Exception):
    pass


def merge_into(
    root: Path, change: Mapping[str, Replacement], scratch: Path
) -> tuple[dict[str, Replacement], list[str]]:
    """The steps that bring the change into the folder, and the paths for which there is none."""
    deleted = {path for path, step in change.items() if not step.after}
    spellings = {path.casefold(): path for path in deleted}
    steps, conflicts = {}, []
    for path, (base, theirs) in sorted(change.items()):
        try:
            ours = _current(root, path, deleted)
            if theirs and (old := spellings.get(path.casefold())) and _is_one_file(root / old, root / path):
                ours = None  # Where case is ignored, deleting the old name takes this file too.
            merged = merge_file(base, ours, theirs, scratch)
        except MergeConflict:
            conflicts.append(path)
            continue
        if merged != ours:
            steps[path] = Replacement(ours, merged)
    return steps, conflicts


def _is_one_file(first: Path, second: Path) -> bool:
    with suppress(OSError):
        return os.path.samestat(first.lstat(), second.lstat())
    return False


def _current(root: Path, path: str, deleted: set[str]) -> File | None:
    """The user's file, once it is sure that nothing else of theirs stands in its way."""
    for parent in parents(path):
        if read_file(root / parent):
            if parent in deleted or (path in deleted and not (root / path).exists()):
                return None
            raise MergeConflict
    place = root / path
    if path not in deleted and place.is_dir() and not place.is_symlink():
        inside = (inner for inner in place.rglob("*") if inner.is_symlink() or not inner.is_dir())
        if any(str(inner.relative_to(root)) not in deleted for inner in inside):
            raise MergeConflict
    return read_file(place)


def merge_file(base: File | None, ours: File | None, theirs: File | None, scratch: Path) -> File | None:
    if ours in (base, theirs):
        return theirs
    if not (base and ours and theirs) or LINK in (base.mode, ours.mode, theirs.mode):
        raise MergeConflict
    mode = theirs.mode if ours.mode == base.mode else ours.mode
    if ours.data in (base.data, theirs.data):
        return File(mode, theirs.data)
    if theirs.data == base.data:
        return File(mode, ours.data)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        sides = {"ours": ours, "base": base, "theirs": theirs}
        for name, side in sides.items():
            Path(folder, name).write_bytes(side.data)
        merged = git("merge-file", "--stdout", *sides, cwd=Path(folder))
    if merged.returncode:
        raise MergeConflict
    return File(mode, merged.stdout)
