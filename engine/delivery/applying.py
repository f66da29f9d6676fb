"""Bringing a snapshot into the user's checkout, and taking it out again."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from engine.delivery.lineage import Stage, reached, touched
from engine.delivery.merge import Replacement, merge_into
from engine.delivery.transaction import Journal, locked
from engine.errors import EngineError, InputError
from engine.files.entries import read_file
from engine.snapshots.checkout import Checkout
from engine.snapshots.git import is_url
from engine.snapshots.snapshot import Snapshot


class Applied(NamedTuple):
    paths: tuple[str, ...]
    """What was written or deleted. Empty if the checkout had the changes already."""
    differs: bool
    """The result is not the verified tree: the user has changed it too, or a branch leaves their work out."""


def checkout_at(repo: str) -> Path:
    if is_url(repo) or not Path(repo).is_dir():
        raise EngineError(
            f"{repo} is not a checkout on this machine. Pipe `engine diff` into `git apply` in a clone of it."
        )
    return Path(repo)


def start_of_the_lacking(stages: Sequence[Stage], snapshot: Snapshot, repo: str) -> Snapshot:
    """The latest of the stages that the checkout has reached in every file."""
    if len(stages) == 1 or is_url(repo) or not Path(repo).is_dir():
        return stages[0].tree
    with tempfile.TemporaryDirectory() as scratch:
        indexes = [
            reached(stages, path, lambda path: read_file(Path(repo, path)), Path(scratch))
            for path in touched(stages, snapshot)
        ]
    return stages[min(indexes, default=0)].tree


def apply(stages: Sequence[Stage], snapshot: Snapshot, repo: str, home: Path, run_id: str) -> Applied:
    root, journal = checkout_at(repo), Journal.of(home, run_id)
    try:
        with locked(home, root):
            change = {}
            for path in touched(stages, snapshot):
                stage = stages[reached(stages, path, lambda path: read_file(root / path), journal.scratch)]
                if stage.tree.entry(path) != snapshot.entry(path):
                    change[path] = Replacement(stage.tree.file(path), snapshot.file(path))
            steps, conflicts = merge_into(root, change, journal.scratch)
            if conflicts:
                raise EngineError(
                    "Nothing was applied: your own changes conflict with the run's in "
                    f"{', '.join(conflicts)}. "
                    "Set yours aside and apply again, or merge `engine diff` by hand."
                )
            journal.apply(root, steps)
    except OSError as error:
        raise EngineError(f"Could not apply the changes to {root}: {error}") from error
    try:
        now = {path: file.entry for path, file in Checkout(root, home).files()}
    except EngineError:  # The changes are in. A file that cannot be read was not there to be verified.
        return Applied(tuple(steps), differs=True)
    return Applied(tuple(steps), now != {path: snapshot.entry(path) for path in snapshot.paths})


def is_applied(home: Path, run_id: str) -> bool:
    return Journal.of(home, run_id).in_force


def forget(home: Path, run_ids: Iterable[str]) -> None:
    """Removes what `undo` would need for these runs."""
    with locked(home):
        for run_id in run_ids:
            Journal.of(home, run_id).forget()


def undo(repo: str, home: Path, run_id: str) -> tuple[str, ...]:
    """Takes back what `apply` wrote, which leaves what the user had already. Returns the paths changed."""
    root, journal = checkout_at(repo), Journal.of(home, run_id)
    try:
        with locked(home, root):
            if not (applied := journal.applied()):
                raise InputError(
                    f"Nothing to undo: run {run_id} was not applied to {root}, or is undone already. "
                    "A branch that `--branch` made is removed with `git branch -D NAME`."
                )
            steps, conflicts = merge_into(root, applied.reverse, journal.scratch)
            if conflicts:
                raise EngineError(
                    "Nothing was undone: your later edits conflict with the run's in "
                    f"{', '.join(conflicts)}. Set yours aside and undo again, or take the change out by hand."
                )
            journal.undo(applied, steps)
    except OSError as error:
        raise EngineError(f"Could not undo the changes in {root}: {error}") from error
    return tuple(steps)
