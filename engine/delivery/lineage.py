"""A follow-up's base holds earlier runs' work. A checkout that lacks that work gets it with the follow-up."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from engine.core.ports import Blobs
from engine.core.snapshot import BASE, Base, Start
from engine.delivery.merge import MergeConflict, merge_file
from engine.files.entries import File
from engine.snapshots.base import base_of, open_base, rebased
from engine.snapshots.git import is_url
from engine.snapshots.snapshot import Snapshot


class Stage(NamedTuple):
    """A tree that some run of the line started from."""

    tree: Snapshot
    applied: bool = False
    """Whether the work that led to it was applied to the checkout, which may have been edited since."""


def base_after(run_id: str, base: Base, result: Snapshot, home: Path, blobs: Blobs) -> Base:
    """The result as a base. `blobs` gets all that is needed, so the earlier run may be deleted."""
    starts = (*base.starts, Start(run_id=run_id, snapshot=BASE))
    trees = [Snapshot(result.base, blobs, start.snapshot) for start in starts]
    files = ((path, file) for path in result.paths if (file := result.file(path)))
    if is_url(base.path):
        cloned = {path: entry for path in trees[0].paths if (entry := trees[0].entry(path))}
        new = rebased(base, files, result.rules, cloned, home, blobs)
    else:
        new = base_of(files, result.rules, Path(base.path), base.commit, home, blobs)
    top = Snapshot(open_base(new, home, blobs), blobs, BASE)
    top.base.credentials.keep(tree.file(path) for tree in trees for path in result.changed_since(tree))
    return new.but(
        starts=[
            start.but(snapshot=top.with_files({path: tree.file(path) for path in result.changed_since(tree)}))
            for start, tree in zip(starts, trees, strict=True)
        ]
    )


def touched(stages: Sequence[Stage], result: Snapshot) -> list[str]:
    return sorted({path for stage in stages for path in result.changed_since(stage.tree)})


def merge_base(
    versions: Sequence[File | None], ours: File | None, applied: Sequence[bool], scratch: Path
) -> int:
    """Which of a file's versions, the oldest first, is the latest whose changes `ours` has already."""

    def has(index: int) -> bool:
        version = versions[index]
        try:
            # Against every older one, since a version may take back a part of the one before it.
            return all(
                old == version or merge_file(old, ours, version, scratch) == ours for old in versions[:index]
            )
        except MergeConflict:
            return applied[index]

    return next(index for index in reversed(range(len(versions))) if has(index))


def reached(stages: Sequence[Stage], path: str, current: Callable[[str], File | None], scratch: Path) -> int:
    """The latest stage that the `current` file has reached."""
    if len(stages) == 1:
        return 0
    versions, applied = [stage.tree.file(path) for stage in stages], [stage.applied for stage in stages]
    return merge_base(versions, current(path), applied, scratch)
